from tests.kinds.surrogates.studies import record
from tests.manual import follow


def test_the_example_of_auditing_elsewhere_runs_as_written(tmp_path):
    smaller = "data.subsample=600", "data.validation=100", "train.epochs=3", "unlearn.strength=0.02"
    follow(
        "how-to/running.md", "Train on one machine, audit on another", tmp_path, *smaller, "audit.repeats=1"
    )
    assert record(tmp_path / "laptop" / "small.duckdb").facts.models == 16
