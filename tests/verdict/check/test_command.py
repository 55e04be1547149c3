import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import unlearn_audit as ua
from engine.user_code.loading import load_function
from engine.verdict.check import fits
from tests.verdict.check.conftest import write_tables

FIXTURE = Path(__file__).parents[2] / "fixtures" / "checks-format-1"
AMOUNTS = {"task": "regression", "label": "amount", "drop": "y", "model": "regressor"}


def edit(file, change, out=None):
    change(pd.read_csv(file)).to_csv(out or file, index=False)


@pytest.mark.parametrize("size", [1, 3])
def test_references_clear_a_retrained_model_and_catch_the_old_one(check, size):
    write_tables(40, size)
    honest, lazy = check(0), check(1, function="stale")
    assert (honest["method"], honest["people"], honest["rows"], honest["fits"]) == (
        "references",
        40,
        40 * size,
        16,
    )
    assert honest["remaining_low"] < 0 < honest["remaining_high"] < 0.25 and honest["p"] > 0.05
    assert lazy["remaining_low"] < 1 < lazy["remaining_high"] and lazy["p"] < 1e-6


def test_a_regressor_is_checked_by_references_and_by_its_rounded_replies(check):
    assert check(0, function="amounts", **AMOUNTS)["method"] == "references"
    assert check(0, function="amounts", seed=99, **AMOUNTS)["method"] == "replay"
    assert check(1, function="stale_amounts", **AMOUNTS)["remaining"] == pytest.approx(1, abs=0.15)


def test_a_replay_decides_for_one_person_and_another_seed_accuses_nobody(check):
    write_tables(1)
    Path("ids.txt").write_text("MARKER0\n")
    by_ids = {"erased": "ids.txt", "before": "before.csv", "seed": 99}
    assert [check(0, **by_ids)[name] for name in ("method", "fits", "people")] == ["replay", 2, 1]
    assert check(1, function="stale", **by_ids)["method"] == "replay"
    assert check(0, model="linear", function="linear_retrained")["method"] == "replay"
    assert check(1, model="linear", function="linear_stale")["method"] == "replay"
    write_tables(40)
    edit("table.csv", lambda rows: rows.assign(note="?"))
    other = check(0, seed=5)
    assert (other["method"], other["fits"]) == ("references", 18)
    assert "the seed 5 did not give" in other["said"] and "The cells of 'note' were read" in other["said"]


def test_a_replay_works_over_http_in_single_precision(check):
    write_tables(1)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            rows = pd.DataFrame(
                **json.loads(self.rfile.read(int(self.headers["Content-Length"])))["dataframe_split"]
            )
            replies = load_function(f"owner.py:linear_{self.path.split('/')[1]}")(rows).astype("float32")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"predictions": replies.tolist()}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for code, model in enumerate(("retrained", "stale")):
            url = f"http://127.0.0.1:{server.server_port}/{model}/invocations"
            assert check(code, model="linear", function=None, url=url)["method"] == "replay"
        server.shutdown()
    assert "127.0.0.1" in check(2, function=None, url=url, retries=0)


def test_someone_who_is_still_in_the_table_is_found_without_a_fit(check):
    found = check(1, table="before.csv", function="failing")
    assert (found["method"], found["fits"], found["queries"]) == (
        "table",
        0,
        0,
    ) and "before.csv, line" in found["said"]
    erased = pd.read_csv("erased.csv")
    edit("table.csv", lambda rows: pd.concat([rows, erased[:1].assign(who=erased["who"][0].lower())]))
    assert check(1, function="failing")["method"] == "table"


@pytest.mark.parametrize("spelling", ["marker0", "00MARKER0"])
def test_another_row_under_a_respelt_id_is_never_cleared(check, spelling):
    edit("table.csv", lambda rows: rows.assign(who=[spelling, *rows["who"][1:]]))
    for _ in range(2):
        found = check(3, seed=99)
        assert found["reason"] == "person" and "table.csv, line 2, where the id" in found["said"]


def test_a_class_whose_last_rows_were_erased_is_no_obstacle(check):
    edit("before.csv", lambda rows: rows.assign(y=rows["y"].mask(rows["who"] == "MARKER0", "rare")))
    by_ids = {"before": "before.csv", "seed": 99}
    assert check(0, **by_ids)["method"] == check(1, function="stale", **by_ids)["method"] == "replay"


def test_rows_without_a_label_are_no_obstacle_and_no_misreading(check):
    edit("test.csv", lambda rows: rows.assign(y=rows["y"].mask(rows.index < 5), note=rows["who"]))
    found = check(0, references=8)
    assert found["queries"] == 40 + 300 + 295 and "read in another way" not in found["said"]


def test_twins_are_left_out_unless_they_are_many(check):
    twins = pd.read_csv("erased.csv").assign(who=[f"new{each}" for each in range(40)])
    edit("table.csv", lambda rows: pd.concat([rows, twins]), "all.csv")
    assert check(3, table="all.csv")["reason"] == "twins"
    edit("table.csv", lambda rows: pd.concat([rows, twins[:39]]), "most.csv")
    assert "line 604 and 36 more" in check(3, table="most.csv", function="failing")["said"]
    edit("table.csv", lambda rows: pd.concat([rows, twins[:6]]))
    assert "6 of the erased rows equal" in check(0)["said"]


def test_what_cannot_be_told_is_inconclusive_and_says_what_would_settle_it(check):
    blind = check(3, function="constant")
    assert blind["reason"] in ("faint", "unlike") and blind["remaining"] is None and "--seed" in blind["said"]
    edit("test.csv", lambda rows: rows[:30], "few.csv")
    assert check(3, validation="few.csv")["reason"] == "few_controls"
    said = check(3, model="linear", function="constant")["said"]
    assert "barely remembers" in said and "barely" not in blind["said"]


def test_people_who_come_back_are_noticed_until_they_are_readmitted(check, results):
    check(0, seed=99)
    old, table = pd.read_csv("erased.csv"), pd.read_csv("table.csv")
    table[:2].to_csv("erased.csv", index=False)
    pd.concat([table[2:], old[:3]]).to_csv("table.csv", index=False)
    found = check(3, seed=99)
    assert (found["reason"], found["fits"]) == ("returned", 0) and "3 people erased earlier" in found["said"]
    check(0, seed=99, name="another")
    old[:2][["who"]].to_csv("back.csv", index=False)
    assert "1 person erased earlier" in check(3, seed=99, readmit="back.csv")["said"]
    old[2:3][["who"]].to_csv("back.csv", index=False)
    check(0, seed=99, readmit="back.csv")
    check(0, seed=99)
    (results / "certificate.key").unlink()
    assert "is not the key" in check(2)


def test_nothing_of_the_erased_people_is_written_or_said(check, results, tmp_path, monkeypatch, capfd):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(fits, "cpu_count", lambda: 2)
    inputs = set(tmp_path.iterdir())
    said = check(0, report="page.html", about="<b>v7</b>", model="loud")["said"]
    printed = capfd.readouterr()
    assert "fitting" in printed.err and not printed.out
    written = [file for file in tmp_path.rglob("*") if file.is_file() and file not in inputs]
    assert {file.suffix for file in written} >= {".json", ".html", ".key"} and "MARKER" not in said
    assert not any(b"MARKER" in file.read_bytes() or file.stat().st_mode & 0o077 for file in written)
    page = (tmp_path / "page.html").read_text()
    assert "the 40 erased people are gone" in page and "&lt;b&gt;v7" in page and "owner.py:retrained" in page


def test_an_interruption_leaves_no_certificate(check, command, results, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(fits, "_answers", interrupt)
    with pytest.raises(json.JSONDecodeError):
        check(130)
    assert not (results / "checks").exists()


def test_an_unforeseen_failure_does_not_exit_as_remembered(check, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(fits, "_answers", fail)
    assert "MemoryError" in check(2)


def test_a_users_own_class_and_a_downloaded_files_name_will_do(check, results):
    shutil.copy("table.csv", "table (1).csv")
    assert check(0, table="table (1).csv", model="Wrapper", seed=99)["method"] == "replay"
    assert (results / "checks" / "table _1_").is_dir()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"erased": "unknown.csv", "before": "before.csv"},
            "'nobody' is not a person of before.csv or table.csv",
        ),
        ({"erased": "ids.csv"}, "--before"),
        ({"erased": "empty.csv"}, "no rows"),
        ({"erased": "narrow.csv"}, "lacks the column 'b'"),
        ({"validation": "table.csv"}, "also in table.csv"),
        ({"validation": "renamed.csv"}, "under another id"),
        ({"model": "fitted"}, "fitted already"),
        ({"model": "calibrated"}, "fitted already"),
        ({"model": "regressor"}, "regression"),
        ({"model": "linear", "seed": 1}, "takes no `seed`"),
        ({"function": "failing"}, "failed when called"),
        ({"function": None}, "--url or --function"),
        ({"id": "y"}, "the same column"),
        ({"report": "table.csv/page.html"}, "Cannot write in table.csv"),
        ({"references": 9}, "even number"),
        ({"name": "../up"}, "cannot name"),
        ({"set": "data.subsample=10"}, "does not apply"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_certificate(check, results, options, cause):
    Path("unknown.csv").write_text("who\nMARKER1\nnobody\n")
    edit("erased.csv", lambda rows: rows[["who"]], "ids.csv")
    edit("erased.csv", lambda rows: rows[:0], "empty.csv")
    edit("erased.csv", lambda rows: rows.drop(columns="b"), "narrow.csv")
    edit("table.csv", lambda rows: rows[:200].assign(who=range(200)), "renamed.csv")
    assert cause in check(2, **options) and not (results / "checks").exists()


@pytest.mark.usefixtures("check")
def test_python_takes_frames_and_callables(results):
    table, erased, test = (
        pd.read_csv(f"{name}.csv").drop(columns="note") for name in ("table", "erased", "test")
    )
    deployed = LogisticRegression().fit(table[list("abcd")], table["y"])
    how = {"label": "y", "id": "who", "validation": test, "drop": ["amount"], "results": results}
    found = ua.check(
        table, erased, model=lambda: LogisticRegression(), function=deployed.predict_proba, **how
    )
    assert (found["verdict"], found["method"]) == ("forgotten", "replay")
    assert ua.checks(results=results)[["name", "people"]].to_numpy().tolist() == [["table", 40]]
    with pytest.raises(ua.UserError, match="your own recipe"):
        ua.check(table, erased, model="forest", seed=1, function=deployed.predict_proba, **how)
    with pytest.raises(ua.UserError, match="function that returns"):
        ua.check(table, erased, model=deployed, function=deployed.predict_proba, **how)


def test_small_requests_are_pooled_once_each(check, command):
    erased = pd.read_csv("erased.csv")
    for rows in (erased[:20], erased[20:], erased[20:], erased[10:30]):
        rows.to_csv("part.csv", index=False)
        check(1, erased="part.csv", function="stale", references=8)
    listed = command("checks", "--format=json")
    rows = pd.DataFrame(json.loads(listed.stdout))
    assert (
        rows["pooled_requests"].tolist() == [1, 2, 2, 2]
        and "not all of the deletions worked" in listed.stderr
    )
    weights = (rows["remaining_high"] - rows["remaining_low"])[:2] ** -2
    assert rows["pooled"][3] == pytest.approx(rows["remaining"][:2] @ weights / weights.sum())
    assert rows["pooled_high"][3] - rows["pooled_low"][3] == pytest.approx(weights.sum() ** -0.5, rel=0.02)
    assert "Did you mean 'table'" in command("checks", "--name", "tabel", code=2).stderr


def test_the_first_formats_checks_are_listed_and_their_register_holds(check, command, results):
    shutil.copytree(FIXTURE, results, dirs_exist_ok=True)
    assert json.loads(command("checks", "--format=json").stdout)[0]["verdict"] == "forgotten"
    write_tables(41)
    edit("erased.csv", lambda rows: rows[rows["who"] == "MARKER40"])
    edit("before.csv", lambda rows: rows[rows["who"] != "MARKER40"], "table.csv")
    assert check(3)["reason"] == "returned"
