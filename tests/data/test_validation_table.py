import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from engine.errors import UserError
from engine.kinds.surrogates.samples import load_data
from engine.study.loading import load_study
from pipelines.main import cli


@pytest.fixture
def owner(tmp_path, monkeypatch):
    """The study that `init` writes for 64 training rows, 3 of them to be deleted, and 20 test rows."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(84, 2)).round(2), columns=["x", "y"])
    table = table.assign(id=[f"p{row}" for row in table.index], label=["no", "yes"] * 42)
    table[:64].to_csv("train.csv", index=False)
    table[64:].iloc[:, ::-1].to_csv("test.csv", index=False, sep=";")
    table[["id"]][:3].to_csv("request.csv", index=False)
    given = "init train.csv --validation test.csv --forget request.csv --model m.py:build --out in/s.toml"
    assert CliRunner().invoke(cli, given.split(), catch_exceptions=False).exit_code == 0
    return lambda *overrides: load_study("in/s.toml", overrides)[0]


@pytest.mark.parametrize("share", [0.5, 0.375])
def test_every_training_row_is_forgotten_or_tested_and_no_test_row_is_trained_on(owner, tmp_path, share):
    study = owner(f"train.share={share}")
    assert study.verdict.references and study.model.kind == f"{tmp_path}/in/../m.py:build"
    data = load_data(study)
    assert data.split.forget.tolist() == [0, 1, 2]
    assert data.split.validation.tolist() == list(range(64, 84))
    assert data.membership.ids.tolist() == [f"p{row}" for row in range(3, 64)]
    bits = data.membership.bits(range(16))
    assert (bits.mean(0) == share).all()
    for member, rows in zip(bits, data.training_rows(range(16)), strict=True):
        assert set(rows) == {0, 1, 2, *data.membership.own_rows[member]}


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("data.validation=train.csv", "in both data.source and data.validation"),
        ("data.validation=20%", "a share such as 0.2"),
        ("data.validation=request.csv", "lacks the column"),
        ("forget.select=test.csv", "were never trained on"),
    ],
)
def test_a_wrong_test_table_is_refused(owner, override, cause):
    with pytest.raises(UserError, match=cause):
        load_data(owner(override))


def test_a_test_table_needs_a_source_that_is_a_table(owner):
    with pytest.raises(UserError, match="digits is not a table"):
        load_data(load_study("quick", ["data.validation=test.csv"])[0])
