"""With `store.previews = false`, no results file or report keeps a cell."""

import re

import numpy as np
import pandas as pd
import pytest

from engine.data.messages import without_private
from engine.report import document
from engine.store.cubes import VIEWS
from engine.store.reader import Results
from engine.verdict.surrogates.study_data import read_study_data
from tests.kinds.surrogates.studies import TINY, record, sets
from tests.models.language import tiny


@pytest.fixture
def options(tmp_path):
    random = np.random.default_rng(0)
    table = {
        "dx": random.choice(["ZZ flu", "zz flu", "ZZ cold"], 120),
        "pay": random.normal(size=120),
        "label": ["ZZ rare", *random.choice(["ZZ no", "ZZ yes"], 119)],
    }
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    return [TINY, *sets(data__source=tmp_path / "t.csv", data__validation=30), "--device=cpu"]


@pytest.mark.parametrize("first_release", [False, True])
def test_a_work_folder_is_audited_with_or_without_its_cells(command, results, options, first_release):
    command("train", *options)
    command("unlearn", *options)
    if first_release:
        (roster,) = results.glob("*.work/roster-*.npz")
        np.savez(roster, **{name: array for name, array in np.load(roster).items() if name != "private"})
    command("audit", "tiny")
    whole = record(results / "tiny.duckdb")
    assert all(cell in " ".join(whole.warnings) for cell in ("'ZZ rare'", "'zz flu'"))
    command("audit", "tiny", "--set=store.previews=false")
    public = record(results / "tiny.duckdb")
    assert "zz" not in " ".join(public.warnings + public.notes).lower()
    assert "The column 'dx' has both [not stored], which" in " ".join(public.warnings)
    assert public.warnings == without_private(whole.warnings)
    assert any(note.startswith("Roles") for note in public.notes) != first_release


MARKER = re.compile(r"zzqxj|7319\.?7319", re.IGNORECASE)
"""Long enough not to turn up by chance among a file's bytes."""
NETWORKS = [
    *("model.hidden=[4]", "train.epochs=2", "unlearn.methods=['ga']", "unlearn.etas=[0.5]"),
    *("unlearn.epochs=2", "unlearn.strength=0.1"),
]
FORGET = ["data.validation=40", "forget.size=4", "forget.select=class:ZZQXJ yes"]
STUDIES = {
    "sample": [TINY, *FORGET, "data.subsample=240"],
    "group": [TINY, *FORGET, "data.subsample=240", "secrets.group=home"],
    "property": [
        TINY,
        *FORGET,
        "data.subsample=240",
        "secrets.column=dx",
        "secrets.value=ZZQXJ cold",
        "secrets.shares=[0.4, 0.1]",
    ],
    "estimator": [
        *(TINY, *FORGET, "data.subsample=240", "model.kind=logistic", "verdict.references=24"),
        *("unlearn.methods=['retrain']",),
    ],
    "language": [
        *(TINY, *FORGET, "data.subsample=240", "model.kind=language", "model.base=./base", "model.rank=2"),
        *("data.prompt=dx", "data.answer=pay", "train.epochs=1"),
    ],
    "twins": ["twins", *FORGET, *NETWORKS, "twins.targets=2", "audit.budgets=[5]"],
    "convex": [
        "convex",
        *FORGET,
        "forget.sizes=[]",
        "audit.budgets=[5]",
        "audit.trials=100",
        "audit.sigmas=[0.1]",
        "audit.max_targets=5",
        "unlearn.methods=['newton']",
    ],
    "attribute": [
        *("attribute", *NETWORKS, "attribute.column=dx", "attribute.value=ZZQXJ cold", "attribute.known=15"),
        *("attribute.k=10", "attribute.combine=[]", "attribute.private=false", "attribute.unlearn=false"),
        *("attribute.distributions=skewed", "attribute.skew=town", "train.models=2"),
    ],
}


@pytest.fixture
def marked(tmp_path):
    """A marker in every cell, and each oddity that a warning or a note quotes."""
    random = np.random.default_rng(0)
    table = {
        "name": [f"ZZQXJ person {row}" for row in range(240)],
        "home": [f"ZZQXJ home {row // 3}" for row in range(240)],
        "town": random.choice([f"ZZQXJ {town}" for town in "abcd"], 240),
        "dx": random.choice(["ZZQXJ flu", "zzqxj flu", "ZZQXJ cold"], 240),
        "pay": ["073197319", "ZZQXJ refused", *(f"{row % 50}7319.7319" for row in range(238))],
        "label": ["ZZQXJ rare", *random.choice(["ZZQXJ no", "ZZQXJ yes"], 238), "ZZQXJ refused"],
    }
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    return [
        f"data.source={tmp_path / 't.csv'}",
        "data.label=label",
        "data.missing=ZZQXJ refused",
        "data.drop=home",
    ]


def markers_in(path):
    """In the file's bytes, and in its tables, which may be compressed there."""
    with Results(path) as study:
        tables = [
            str(study.arrow(f'FROM "{name}"').to_pydict()) for name in study.columns if name not in VIEWS
        ]
    return MARKER.findall("".join([path.read_bytes().decode("latin-1"), *tables]))


@pytest.mark.parametrize("kind", STUDIES)
def test_without_previews_no_cell_is_stored_or_reported(
    command, results, tmp_path, monkeypatch, marked, kind
):
    monkeypatch.chdir(tmp_path)
    study, *settings = STUDIES[kind]
    if kind == "language":
        tiny.saved(tmp_path / "base")
    run = ["run", study, "--name=s", *(f"--set={each}" for each in (*settings, *marked))]
    said = command(*run, "--set=store.previews=false").stderr
    assert MARKER.search(said) or kind == "language"  # Its notes quote no cell.
    assert not markers_in(results / "s.duckdb")
    # A chart's specification holds all that its picture could, and takes no time to draw.
    charts = []
    monkeypatch.setattr(document, "to_svg", lambda chart: charts.append(chart.to_json(validate=False)) or "")
    command("report", "s", "--no-content", "--out", tmp_path / "report.html")
    assert charts
    assert not MARKER.findall("".join([(tmp_path / "report.html").read_text(encoding="utf-8"), *charts]))
    if kind == "language":
        command(*run)
        assert markers_in(results / "s.duckdb")
    if kind == "group":
        # The stored settings lack values, but it is still the same study, and its data can be found.
        with Results(results / "s.duckdb") as published:
            assert read_study_data(published).study.data.missing == ("ZZQXJ refused",)
        command(*run)
        assert markers_in(results / "s.duckdb")
        command("defend", "s", "--name=d", "--set=defence.noise=1", "--set=store.previews=false")
        assert not markers_in(results / "d.duckdb")
