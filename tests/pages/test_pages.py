"""What the pages say, without a browser."""

import io
import re
import shutil

import duckdb
import pandas as pd
import pytest

from engine.locations import work_folder
from engine.progress import SILENT
from engine.store.reader import Results
from engine.workfolder.lock import locked
from engine.workfolder.status import RecordedProgress
from pages.widgets.links import PLACES
from pages.widgets.text import SPACER
from tests.cubes import generated
from tests.pages.studies import HOSTILE, LOANS, call, import_arrays

OF_CLASSIFIERS = r'accuracy|\bclass(es)?\b|(?<!response = ")margin'


def words(test):
    """All that the page says, as the reader sees it."""
    parts = [
        each.value
        for kind in ("markdown", "caption", "warning", "info", "error", "code", "toast")
        for each in test.get(kind)
    ]
    return re.sub(r"\\(.)", r"\1", "\n".join(parts).replace(SPACER, ""))


def copied(studies, folder, *names):
    folder.mkdir()
    for name in names:
        shutil.copy(studies / f"{name}.duckdb", folder)
    return folder


@pytest.mark.parametrize("study", ["groups", "property", "regression", "shadows", "hostile"])
def test_every_page_draws_on_the_rarer_studies(page, study):
    for address in PLACES:
        said = words(page(address, study=study))
        assert said and not re.search(r"\b(nan|inf)\b", said), (address, said)
        assert study != "regression" or not re.search(OF_CLASSIFIERS, said, re.I), address


@pytest.mark.parametrize(
    ("address", "parameters", "expected"),
    [
        ("tradeoff", {"study": "digits", "across": "method", "level": "p99"}, "where noise alone gives"),
        ("tradeoff", {"study": "digits", "across": "protocol", "estimate": "paper"}, "by Eq. 57"),
        ("tradeoff", {"study": "digits", "level": "sample", "estimate": "paper"}, "noise floor"),
        ("tradeoff", {"study": "convex", "across": "eta", "level": "sample"}, "does not depend on η"),
        ("tradeoff", {"study": "convex", "eta": 0.37}, "is exactly"),
        ("tradeoff", {"study": "shadows", "estimate": "paper"}, "noise floor"),
        ("alignment", {"study": "digits", "over": "forget"}, "Over 3 forget sets"),
        (
            "alignment",
            {"study": "digits", "over": "queries", "summary": "p90", "budget": 3},
            "Noise alone gives",
        ),
        ("alignment", {"study": "twins", "over": "eta"}, "These values are exact"),
        ("samples", {"study": "digits", "by": "gamma", "percentile": "90:99"}, "among decoys"),
        ("samples", {"study": "reference", "significant": 1}, "None of the 1,000 samples passes"),
        ("samples", {"study": "reference", "percentile": 99}, "treat this list as noise"),
        ("overview", {"study": "reference"}, "Do not rely on these queries"),
        ("samples", {"study": "digits", "by": "q_value"}, "Over 350 samples"),
        ("samples", {"study": "digits", "by": "signal"}, "names no one as exposed"),
        ("methods", {"study": "digits", "topic": "retained"}, "salun did nothing"),
        ("alignment", {"study": "convex", "budget": 7}, "only for η = "),
        ("defences", {"study": "digits"}, "No audit here can tell this cheat"),
        ("sample", {"study": "reference", "sample": "00522"}, "holds no sample"),
        ("compare", {"study": "digits", "other": "hostile"}, "compares the signal"),
        ("compare", {"study": "digits", "other": "convex"}, "cannot be ranked"),
        ("compare", {"study": "digits", "other": "digits"}, "Neither is shown to leak more"),
        ("compare", {"study": "shadows", "other": "hostile"}, "the mean advantage"),
    ],
)
def test_each_view_says_what_it_shows(page, address, parameters, expected):
    test = page(address, **parameters)
    assert expected in words(test)
    assert not test.toast


@pytest.mark.parametrize(
    ("address", "parameters"),
    [
        ("tradeoff", {"study": "attribute"}),
        ("alignment", {"study": "shadows"}),
        ("alignment", {"study": "reference", "over": "forget"}),
    ],
)
def test_a_page_that_does_not_apply_says_why_and_gives_a_command(page, address, parameters):
    test = page(address, **parameters)
    assert "does not apply" in words(test) and parameters["study"] in words(test)
    assert test.code[0].value.startswith("unlearn-audit run ")


def test_with_no_studies_every_page_says_how_to_make_one(page, tmp_path):
    # A canary verdict and a check need no study.
    for address in PLACES.keys() - {"verdict", "checks"}:
        assert page(address, tmp_path / "absent").code[0].value == "unlearn-audit run quick"


def test_the_filters_combine_and_percentiles_stay_those_of_all_secrets(page, studies):
    top = pd.read_csv(
        io.StringIO(
            call(studies, "samples", "digits", "--by=advantage_steady", "--percentile=75", "--format=csv")
        ),
        dtype=str,
    )
    shown = page("samples", study="digits", percentile=75, label=["3", "8"]).dataframe[0].value
    assert list(shown["sample"]) == list(top.loc[top["label"].isin(["3", "8"]), "sample"]) != []
    planted = page("samples", study="hostile", significant=1, label=HOSTILE[0]).dataframe[0].value
    assert set(planted["sample"]) == {HOSTILE[0], HOSTILE[2]}


@pytest.mark.parametrize(
    "stale",
    [
        {"method": "gone"},
        {"eta": "nan"},
        {"budget": "999"},
        {"by": "x"},
        {"percentile": "9:1"},
        {"label": "x"},
        {"significant": "y"},
    ],
)
def test_a_stale_address_is_named_and_shows_the_default(page, stale):
    test = page("samples", study="digits", **stale)
    assert f"There is no {next(iter(stale))}" in words(test)
    assert len(test.dataframe[0].value) == 350


def test_an_address_reaches_no_other_study_sample_or_file(page, studies, tmp_path):
    assert "Did you mean 'digits'" in words(page("tradeoff", study="digit"))
    assert "holds no sample with the id “nobody”" in words(page("sample", study="digits", sample="nobody"))
    assert "There is no study" in words(page("samples", tmp_path, study=studies / "digits.duckdb"))


def test_a_choice_goes_into_the_address_and_outlasts_a_change_of_study(page):
    test = page("samples", study="digits", method="salun", protocol="forget")
    test.selectbox(key="address-by").set_value("gamma").run()
    assert test.query_params["by"] in ("gamma", ["gamma"]) and "alignment γ_Q" in words(test)
    test.selectbox(key="study").set_value("reference").run()
    assert set(test.query_params) == {"key", "study", "by", "protocol"} and "1,000 samples" in words(test)


def test_broken_files_are_named_and_the_others_still_open(page, studies, results):
    copied(studies, results, "hostile")
    whole = (results / "hostile.duckdb").read_bytes()
    (results / "cut.duckdb").write_bytes(whole[: len(whole) // 2])
    (results / "notes.duckdb").write_text("These are not the results.")
    (results / "next.duckdb").write_bytes(whole)
    with duckdb.connect(results / "next.duckdb") as connection:
        connection.execute("UPDATE study SET format_version = 99")
    said = words(page("overview", results))
    for expected in (
        "cut.duckdb is truncated",
        "notes.duckdb is not a results file",
        "next.duckdb has a newer",
    ):
        assert expected in said
    assert "the 200 samples tested" in said
    assert "cut.duckdb is truncated" in words(page("samples", results, study="cut"))


def test_running_new_and_replaced_studies_show_without_a_restart(page, studies, results):
    test = page("overview", copied(studies, results, "shadows"), study="fresh")
    work_folder(results, "fresh").mkdir()
    with locked(results, "fresh"):
        RecordedProgress(SILENT, work_folder(results, "fresh"), "surrogates").start("Training", 10, 4)
        assert "is not finished" in words(test.run())
        assert test.dataframe[-1].value.iloc[0][["status", "done"]].tolist() == ["running: Training", 0.4]
        assert "Training" in test.get("progress")[0].proto.text
    assert "was stopped" in words(test.run())
    for secrets in (20, 30):
        import_arrays(results, "fresh", generated(secrets=secrets))
        assert f"of {secrets} samples" in words(test.run())


def test_a_group_is_found_by_its_value_or_any_member_and_shown_with_its_row(page, studies):
    loans = pd.read_csv(LOANS, dtype=str, keep_default_na=False).set_index("customer_id", drop=False)
    with Results(studies / "groups.duckdb") as study:
        groups = study.table("secrets")["sample"]
    homes = loans["household"][groups.str.removeprefix("group of ")]
    named, home = next((row, home) for row, home in homes.items() if (loans["household"] == home).sum() > 1)
    for typed in (home.lower(), *loans.index[loans["household"] == home]):
        assert (
            page("sample", study="groups", sample=typed).main.get("page_link")[0].proto.label.endswith(named)
        )
    shown = page("sample", study="groups", sample=f"group of {named}").main.get("html")[-1].proto.body
    assert f"<dt>household</dt><dd>{home}</dd>" in shown


def test_an_address_keeps_what_a_page_cannot_show(page):
    test = page("alignment", study="digits", over="forget", method="salun", eta=0.5)
    assert test.query_params["method"] in ("salun", ["salun"]) and "only with method ga" in words(test)
    assert "is not one of this study's" in words(page("geometry", study="convex", sample="nobody"))
    assert "under influence and" in words(page("alignment", study="convex", method="newton"))


def test_the_navigation_marks_the_pages_that_do_not_apply(page):
    labels = [each.proto.label for each in page("compare", study="attribute").sidebar.get("page_link")]
    unsuited = {label.split(" :")[0] for label in labels if "does not apply" in label}
    assert unsuited >= {"Trade-off", "Samples", "Geometry"} and not unsuited & {"Attributes", "Overview"}


def test_a_study_that_is_run_again_is_starting_and_its_old_figures_are_marked(page, studies, results):
    folder = work_folder(copied(studies, results, "shadows"), "shadows")
    folder.mkdir()
    RecordedProgress(SILENT, folder, "surrogates").finish("Finished", published=True)
    with locked(results, "shadows"):
        test = page("overview", results, study="shadows")
    assert "Starting" in test.get("progress")[0].proto.text and "being run again" in words(test)


def test_a_canary_verdict_carries_no_warning_of_the_open_study(page, studies, results):
    with duckdb.connect(copied(studies, results, "hostile") / "hostile.duckdb") as connection:
        connection.execute(
            """UPDATE study SET facts = json_merge_patch(facts, '{"failed_checks": ["Ill"]}')"""
        )
    assert "Ill" in words(page("verdict", results, study="hostile"))
    assert "Ill" not in words(page("verdict", results, study="hostile", test="canaries"))


def test_a_table_of_texts_shows_each_beside_its_leak(page, studies, results):
    with duckdb.connect(copied(studies, results, "hostile") / "hostile.duckdb") as connection:
        connection.execute(
            """UPDATE study SET settings = json_merge_patch(settings, '{"data": {"text": "T"}}')"""
        )
        connection.execute("ALTER TABLE samples ADD COLUMN IF NOT EXISTS row VARCHAR")
        connection.execute("UPDATE samples SET row = json_object('id', 0, 't', 'About ' || sample)")
    shown = page("samples", results, study="hostile", significant=1).dataframe[0].value
    assert list(shown["text"]) == [f"About {each}" for each in shown["sample"]] != []


def test_only_studies_that_fit_are_offered_beside_the_defences(page):
    offered = page("defences", study="digits").selectbox(key="address-against").options
    assert set(offered) == {"–", "groups", "property", "regression"}
