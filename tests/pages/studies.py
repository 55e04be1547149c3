"""A small study of every kind."""

from pathlib import Path

import numpy as np
from click.testing import CliRunner

from pipelines.main import cli
from tests.cubes import generated

_TESTS = Path(__file__).parents[1]
LOANS = _TESTS.parent / "docs/examples/loans.csv"
_LOANS = f"data.source={LOANS} data.label=repaid data.id=customer_id"
_SMALL = (
    "train.models=32 train.epochs=3 unlearn.epochs=4 unlearn.etas=[0.25,0.5] unlearn.strength=0.02 "
    "audit.max_budget=6 audit.repeats=4"
)
_TABLE = f"{_SMALL} {_LOANS} data.validation=60 forget.size=20 forget.sizes=[] unlearn.methods=['ga']"
RUNS = {
    "digits": (
        "quick",
        f"{_SMALL} data.subsample=500 data.validation=100 forget.sizes=[10] forget.repeats=2",
    ),
    "groups": ("quick", f"{_TABLE} secrets.group=household"),
    "property": (
        "quick",
        f"{_TABLE} data.drop=['household'] secrets.column=home secrets.value=own secrets.shares=[0.5,0.1]",
    ),
    "regression": (
        "adult-hours",
        f"{_SMALL} data.source={LOANS} data.label=income data.validation=60 forget.size=20 train.epochs=10 "
        "unlearn.methods=['ga'] audit.protocols=['random'] audit.decoys=1000",
    ),
    "convex": ("convex", "data.per_class=30 forget.size=8 forget.sizes=[0.1] audit.budgets=[5,20]"),
    "twins": ("twins", "data.subsample=500 data.validation=120 train.epochs=3 twins.targets=6"),
    "attribute": (
        "attribute",
        "data.subsample=3000 attribute.known=[50] attribute.candidates=200 attribute.k=[10] "
        "model.hidden=[16] train.models=2 train.epochs=2 unlearn.methods=['ga'] unlearn.strength=0.01",
    ),
}
HOSTILE = (
    "<img src=/fetched onerror=alert(1)>",
    "![x](/fetched) **b** `c` $d$ :red[e] :smile: www.x.invalid",
    "=1+1&study=x#'\"\\",
)
KINDS = (*RUNS, "reference", "shadows", "hostile")


def make_studies(results: Path) -> None:
    for name, (preset, settings) in RUNS.items():
        call(results, "run", preset, "--name", name, *(f"--set={each}" for each in settings.split()))
    call(results, "import", _TESTS / "reference/cifar10-salun/responses.npz", "--name", "reference")
    arrays = generated(own=1.0)
    import_arrays(results, "shadows", {key: arrays[key] for key in arrays.keys() - {"dishonest", "eta"}})
    import_arrays(results, "hostile", _hostile())


def import_arrays(results: Path, name: str, arrays: dict) -> None:
    results.mkdir(exist_ok=True)
    np.savez(file := results / f"{name}.npz", **arrays)
    call(results, "import", file, "--name", name, "--replace", "--set=audit.repeats=4")


def call(results: Path, *arguments: object) -> str:
    outcome = CliRunner().invoke(cli, [*map(str, arguments), f"--results={results}"], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def _hostile() -> dict:
    """The secrets that leak, the queries that give them away and the labels are all markup."""
    arrays = generated(validation=30, planted=[6, 5, 4], own=1.0)
    # With labels, the models' accuracy is checked.
    arrays |= {owner: arrays[owner] + 3 for owner in ("honest", "dishonest")}
    ids = arrays["sample_id"].tolist()
    ids[:3], ids[40:43] = [f"q {text}" for text in HOSTILE], HOSTILE
    labels = [HOSTILE[place % 2] for place in range(len(ids))]
    return arrays | {"sample_id": np.array(ids), "secret_id": np.array(ids[40:]), "label": np.array(labels)}
