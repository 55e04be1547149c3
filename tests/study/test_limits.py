import pytest

from engine.study.limits import LARGEST, LONGEST
from engine.study.loading import KINDS, load_study
from engine.study.problems import keys


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("setting", "limit"),
    [
        ("audit.decoys=1000000000", "1,000,000"),
        ("audit.repeats=1000000000", "10,000"),
        ("model.hidden=[65536,65536]", "100,000,000"),
        ("train.epochs=1000000000", "100,000"),
        ("unlearn.etas=[0.5,1e9]", "100"),
        (f"forget.sizes={list(range(1, 202))}", "200"),
    ],
    ids=lambda text: text[:20],
)
def test_a_setting_past_its_limit_is_refused_before_any_work(command, results, setting, limit, options):
    said = command("run", "quick", "--set", setting, *options, code=2).stderr
    assert setting.partition("=")[0] in said
    assert f"the limit is {limit}." in " ".join(said.split())
    assert not results.exists()


def test_a_setting_at_its_limit_is_accepted():
    study, _ = load_study("quick", ["audit.decoys=1000000", "model.hidden=[10000,10000]"])
    assert study.audit.decoys == 1_000_000


def test_every_limit_names_a_key():
    assert {*LARGEST, *LONGEST} <= {key for kind in KINDS.values() for key, _ in keys(kind)}
