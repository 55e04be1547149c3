"""What whole studies say and store about their training and their methods."""

import time
import tomllib
from pathlib import Path

import numpy as np
import pytest

from engine.errors import UserError
from engine.models.training.factory import make_stack
from engine.models.unlearning.endpoints import unlearn_group
from engine.store.reader import Results
from engine.study.assignments import assignments
from engine.study.loading import build_study, load_study
from engine.study.paths import portable
from engine.study.unlearning import UnlearnSettings
from engine.workfolder.layout import Layout
from tests.manual import DOCS
from tests.models.unlearning.methods.toy import FORGET, group, toy

TINY = Path(__file__).parents[1] / "kinds" / "surrogates" / "tiny.toml"
OWN = "/some/where/mine.py:own"


def sets(*assigned):
    return [word for each in assigned for word in ("--set", each)]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_weights_that_explode_and_stay_finite_are_no_result(command, results):
    output = command("run", TINY, *sets("train.learning_rate=1e4"), code=2).output
    assert "Training diverged" in output
    assert "unlearn.strength" not in output
    assert not list(results.glob("*.duckdb"))


def test_retraining_that_loses_a_step_an_epoch_says_so_and_names_no_rate(command, results):
    command("run", DOCS / "examples" / "own-code.toml", *sets("unlearn.methods=[retrain]", "audit.repeats=1"))
    with Results(results / "own-code.duckdb") as study:
        (warning,) = (text for text in study.record.warnings if text.startswith("retrain"))
    assert "25% fewer steps" in warning
    assert "strength" not in warning
    assert " rate" not in warning


def test_each_method_has_its_own_strength_and_time(command, results):
    table = sets("unlearn.strength={ga=0.3, finetune='published'}", "unlearn.methods=[ga,finetune,retrain]")
    command("run", TINY, *table, *sets("forget.sizes=[]"))
    with Results(results / "tiny.duckdb") as study:
        rates = study.table("endpoints", eta=1.0).set_index("method")["strength"]
        timings = study.record.timings
    assert rates.dropna().to_dict() == {"ga": 0.3, "finetune": 0.01}
    assert 0 < sum(timings[f"method {name}"] for name in ("ga", "finetune", "retrain")) < timings["unlearn"]


def test_a_methods_time_leaves_out_the_other_owners_runs_and_the_answering(code, monkeypatch):
    clock = np.zeros(1)
    monkeypatch.setattr(time, "perf_counter", clock.item)
    monkeypatch.setattr(time, "sleep", clock.__iadd__)
    name = code("import time\ndef own(model, epochs): time.sleep(epochs)")
    setup, members, settings = toy(), group(2), UnlearnSettings(etas=(0.25, 0.5, 2), epochs=4)
    weights = make_stack(setup, members).weights()
    assert unlearn_group(setup, members, weights, settings, name, None, FORGET, 1)[1].seconds == 2 * 4
    assert clock.item() == 2 * (4 + 1 + 2)


def test_a_table_of_strengths_gives_the_checkpoint_keys_of_its_values():
    def key(strength, method):
        study = load_study(TINY, ["unlearn.methods=[ga,salun]", f"unlearn.strength={strength}"])[0]
        return Layout(Path(), study, "", {}).strength(method)

    assert key("{ga=1}", "ga") == key("1.0", "ga") != key("auto", "ga")
    assert key("{ga=1}", "salun") == key("auto", "salun")


@pytest.mark.parametrize("given", [".own=2", ".mine.py:own=2", f'={{"{OWN}"=2}}'])
def test_a_users_method_is_found_in_the_table_and_written_back(given):
    study = load_study(TINY, [f'unlearn.methods=["ga","{OWN}"]', f"unlearn.strength{given}"])[0]
    assert [study.unlearn.strength_of(method) for method in study.unlearn.methods] == ["auto", 2]
    written = "\n".join(
        f"{key} = {value}" for key, value in assignments({"unlearn": portable(study)["unlearn"]})
    )
    assert "where" not in written
    assert build_study(tomllib.loads(written)).unlearn.strength == study.unlearn.strength


@pytest.mark.parametrize(
    ("given", "message"), [("gaa=1", "Did you mean 'ga'"), ("ga=-1", "-1 is no strength")]
)
def test_a_wrong_entry_of_the_table_is_named(given, message):
    with pytest.raises(UserError, match=message):
        load_study(TINY, [f"unlearn.strength.{given}"])
