import io
import json

import numpy as np
import pandas as pd
import pytest

from engine.exchange.arrays import evidence_from
from engine.kinds.surrogates.auditing import audit_and_store
from engine.reading.replication import replication
from engine.reading.samples import Band
from engine.reading.secret_detail import secret_detail
from engine.reading.view import View
from engine.store.reader import Results
from engine.study.audit import AuditSettings
from engine.study.surrogates import ImportedStudy
from tests.cubes import generated

ODD_ID = "=1+1'; DROP TABLE samples; [bold]\x1b[31m"


def make(folder, name, budget, planted=(4, 3, 3), previews=True):
    arrays = generated(models=128, secrets=300, validation=8, planted=planted, own=1.0)
    arrays["eta"], arrays["dishonest"] = np.array([0.2, 0.6]), np.stack([arrays["dishonest"][0]] * 2)
    for name_of_ids in ("sample_id", "secret_id"):
        arrays[name_of_ids] = np.where(arrays[name_of_ids] == "s0", ODD_ID, arrays[name_of_ids])
    arrays["label"] = np.array([f"class {i % 3}" for i in range(318)])
    protocols = ["random", "target", "strongest"]
    # `auto` chooses at a study's largest budget, so it may choose differently for a shorter one.
    study = ImportedStudy(
        audit=AuditSettings(
            max_budget=budget, repeats=3, decoys=2000, protocols=protocols, auditor="covariance"
        ),
        store={"previews": previews},
    )
    audit_and_store(folder / f"{name}.duckdb", name, study, evidence_from(arrays, study, "generated"))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    make(folder, "study", 8)
    make(folder, "short", 3, previews=False)
    make(folder, "null", 8, planted=())
    return folder


@pytest.fixture
def rows(command):
    return lambda *arguments: pd.DataFrame(json.loads(command(*arguments, "--format", "json").stdout))


def test_the_top_percent_are_the_planted_samples_highest_first(rows):
    top = rows("samples", "study", "--by", "advantage", "--percentile", "99")
    assert top["sample"][0] == ODD_ID
    assert set(top["sample"]) == {ODD_ID, "s1", "s2"}
    assert top["advantage"].is_monotonic_decreasing
    assert (top["percentile"] >= 99).all()
    assert top["label"][0] == "class 0"


def test_a_percentile_range_keeps_ties_at_both_ends(rows):
    everyone = rows("samples", "study", "--by", "exposure")
    low, high = np.percentile(everyone["exposure"], [40, 60])
    kept = rows("samples", "study", "--by", "exposure", "--percentile", "40:60")
    assert set(kept["sample"]) == set(everyone.loc[everyone["exposure"].between(low, high), "sample"])
    assert len(kept) > 62


def test_defaults_are_announced_and_the_output_stays_clean(command):
    outcome = command("samples", "study", "--percentile", "99", "--format", "csv")
    assert "Using method imported, η = 0.2, protocol random, T = 8." in outcome.stderr
    assert "replicates at" in outcome.stderr
    assert "among decoys" in outcome.stderr
    assert len(pd.read_csv(io.StringIO(outcome.stdout))) == 3


def test_users_text_stays_text(command):
    assert "\n'=1+1" in command("samples", "study", "--format", "csv").stdout
    shown = command("samples", "study").stdout
    assert "DROP TABLE samples; [bold]" in shown
    assert "\x1b" not in shown


def test_the_mean_curve_ends_at_the_mean_of_the_samples(rows):
    for protocol in ("random", "target"):
        view = "--eta", "0.6", "--protocol", protocol
        end, each = rows("pareto", "study", *view).iloc[-1], rows("samples", "study", *view)
        for column in ("advantage", "signal", "gamma", "advantage_in_sample"):
            assert end[column] == pytest.approx(each[column].mean(), abs=1e-5)


@pytest.mark.parametrize("protocol", ["random", "target", "strongest"])
def test_one_secrets_curve_ends_at_its_stored_row(rows, protocol):
    view = "--eta", "0.6", "--protocol", protocol
    end = rows("pareto", "study", "--secret", "s2", *view).iloc[-1]
    stored = rows("samples", "study", *view).set_index("sample").loc["s2"]
    for column in ("advantage", "signal", "gamma", "advantage_in_sample"):
        assert end[column] == pytest.approx(stored[column], abs=1e-5)
    assert end["advantage_low"] == pytest.approx(stored["advantage_low"], abs=0.02)


@pytest.mark.parametrize("protocol", ["random", "target", "strongest"])
@pytest.mark.parametrize("reading", [("samples",), ("alignment", "--over", "queries")])
def test_a_smaller_budget_on_demand_equals_a_study_with_that_budget(rows, reading, protocol):
    asked = rows(reading[0], "study", *reading[1:], "--budget", "3", "--protocol", protocol)
    stored = rows(reading[0], "short", *reading[1:], "--protocol", protocol)
    pd.testing.assert_frame_equal(
        *(frame.drop(columns="label", errors="ignore") for frame in (asked, stored))
    )


def test_without_previews_no_label_is_stored(rows):
    assert rows("samples", "short")["label"].isna().all()


def test_a_real_top_list_replicates_and_a_lucky_one_does_not(results):
    with Results(results / "study.duckdb") as real, Results(results / "null.duckdb") as null:
        found, luck = (replication(study, View(), "advantage", Band(99)) for study in (real, null))
    assert found.holds
    assert found.overlap > 0.9
    assert luck.shown > 0.25
    assert not luck.holds


def test_the_detail_names_the_query_that_gives_a_sample_away(results):
    with Results(results / "study.duckdb") as study:
        detail = secret_detail(study, "s1")
    assert detail.queries.loc[detail.queries["p_value"] < 0.05, "sample"].tolist() == ["q1"]
    by_group = detail.models.groupby("member")["response"].mean()
    assert by_group[True] - by_group[False] == pytest.approx(1, abs=0.5)


def test_alignment_has_a_row_for_each_thing_that_varies(rows):
    for over, count in (("target", 300), ("queries", 3), ("eta", 2)):
        found = rows("alignment", "study", "--over", over)
        assert len(found) == count
        assert found[["gamma", "gamma_floor"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("pareto", "stdy"), "Did you mean 'study'"),
        (("pareto", "study", "--eta", "0.3"), "0.2, 0.6"),
        (("pareto", "study", "--secret", "nobody"), "no secret 'nobody'"),
        (("pareto", "study", "--sigma", "0.1"), "--sigma does not apply"),
        (("samples", "study", "--budget", "9"), "1 to 8"),
        (("samples", "study", "--by", "gama"), "Did you mean 'gamma'"),
        (("samples", "study", "--percentile", "101"), "no range"),
        (("samples", "study", "--percentile", "top"), "no percentile"),
        (("alignment", "study", "--over", "forget"), "forget.sizes"),
    ],
)
def test_a_mistake_exits_with_2_and_names_the_remedy(command, arguments, said):
    assert said in command(*arguments, code=2).stderr
