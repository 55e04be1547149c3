import gc
import io

import pandas as pd
import pytest

import unlearn_audit
from tests.cubes import generated
from tests.pages.studies import KINDS

SMALL = {"audit.max_budget": 3, "audit": {"repeats": 2, "decoys": 1000}}


@pytest.mark.parametrize("name", KINDS)
def test_every_listed_chart_of_every_kind_draws(studies, name):
    with unlearn_audit.open(name, results=studies) as study:
        assert study.charts
        for chart in study.charts:
            assert study.chart(chart).to_dict(validate=False)["datasets"], chart


def test_frames_equal_the_command_lines(command, studies):
    options = "--by", "gamma", "--percentile", "90:99", "--method", "salun", "--format", "csv"
    printed = command("samples", "digits", "--results", studies, *options).stdout
    with unlearn_audit.open(studies / "digits.duckdb") as study:
        rows = study.samples("gamma", (90, 99), method="salun")
    expected = pd.read_csv(io.StringIO(printed), dtype={"sample": str, "label": str})
    pd.testing.assert_frame_equal(rows, expected, check_dtype=False)


def test_audited_arrays_leave_no_file_unless_named(tmp_path):
    arrays = generated(secrets=20, own=5.0)
    study = unlearn_audit.audit(**arrays, settings=SMALL, progress=False)
    assert study.samples()["exposure"].min() > 0.8
    assert study.pareto()["budget"].max() == 3
    path = study.path
    del study
    gc.collect()
    assert not path.parent.exists()
    unlearn_audit.audit(**arrays, settings=SMALL, name="kept", results=tmp_path, progress=False)
    assert "kept" in unlearn_audit.studies(results=tmp_path)["name"].tolist()


def test_mistakes_raise_the_exported_error(studies):
    with pytest.raises(unlearn_audit.UserError, match=r"train\.models"):
        unlearn_audit.run("quick", {"train.modles": 16})
    with unlearn_audit.open("digits", results=studies) as study:
        with pytest.raises(unlearn_audit.UserError, match="Did you mean 'tradeoff'"):
            study.chart("tradeof")
        with pytest.raises(TypeError, match="Did you mean 'method'"):
            study.pareto(metod="ga")
