import json
import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest

from engine.errors import UserError
from engine.exchange.arrays import evidence_from
from engine.kinds.surrogates.auditing import audit_and_store
from engine.store import reader
from engine.store.cubes import load_cube
from engine.store.reader import Results
from engine.store.record import StudyRecord
from engine.store.sql import attach
from engine.store.writer import write_results
from engine.study.surrogates import ImportedStudy
from tests.cubes import generated

ARRAYS = generated(models=16, secrets=12, validation=6, forget=3)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    path = tmp_path_factory.mktemp("it's a folder") / "good.duckdb"
    study = ImportedStudy(audit={"max_budget": 3, "repeats": 2, "decoys": 1000})
    audit_and_store(path, "good", study, evidence_from(ARRAYS, study, "generated"))
    return path


def test_the_stored_cube_is_the_one_that_was_audited(published):
    with Results(published) as study:
        cube = load_cube(study)
    assert np.array_equal(cube.at("imported", 1), ARRAYS["honest"])
    assert np.array_equal(cube.at("imported", 0.5), ARRAYS["dishonest"][0])
    assert np.array_equal(cube.member, ARRAYS["member"])
    assert cube.probes.ids[cube.secrets.probe].tolist() == ARRAYS["secret_id"].tolist()


def test_plain_sql_reads_responses_membership_and_transcripts(published):
    with duckdb.connect(published, read_only=True) as connection:
        responses = connection.sql(
            "SELECT response FROM responses WHERE eta = 1 AND sample = 'q2' ORDER BY model"
        )
        assert np.array_equal(responses.df()["response"], ARRAYS["honest"][:, 2])
        member = connection.sql("SELECT member FROM membership WHERE sample = 's3' ORDER BY model").df()
        assert np.array_equal(member["member"], ARRAYS["member"][:, 3])
        transcript = connection.sql(
            "FROM transcripts WHERE protocol = 'forget' AND repeat = 1 AND eta = 0.5 AND model = 5"
        ).df()
    expected = dict(zip(["q6", "q7", "q8"], ARRAYS["dishonest"][0, 5, 6:9], strict=True))
    assert transcript.set_index("sample")["response"].to_dict() == expected


def test_an_open_file_can_neither_be_changed_nor_reach_other_files(published, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    with Results(published) as study:
        for query in (
            "DROP TABLE samples",
            f"FROM '{tmp_path / 'other.csv'}'",
            "SET enable_external_access = true",
        ):
            with pytest.raises(duckdb.Error):
                study.query(query)


def test_broken_files_are_named_as_such_and_the_others_still_open(command, results, published):
    results.mkdir()
    shutil.copy(published, results / "good.duckdb")
    whole = published.read_bytes()
    for name, content in {"half": whole[: len(whole) // 2], "nearly": whole[:-100], "empty": b""}.items():
        (results / f"{name}.duckdb").write_bytes(content)
    (results / "text.duckdb").write_text("this is not a database")
    with duckdb.connect(results / "other.duckdb") as connection:
        connection.execute("CREATE TABLE orders AS SELECT 1 AS id")
    write_results(
        results / "later.duckdb", StudyRecord(format_version=99, name="x", kind="y", settings={}), {}
    )

    listed = {row["name"]: row for row in json.loads(command("list", "--format", "json").stdout)}
    causes = {"half": "truncated", "nearly": "truncated", "empty": "truncated", "later": "newer format"}
    for name, cause in (causes | dict.fromkeys(["text", "other"], "not a results file")).items():
        assert cause in listed[name]["problem"]
        assert cause in command("samples", name, code=2).stderr
    assert listed["good"]["status"] == "finished"
    command("samples", "good")


def test_a_reader_keeps_its_snapshot_while_the_file_is_replaced(tmp_path):
    path = tmp_path / "study.duckdb"

    def write(value):
        write_results(path, StudyRecord(name="s", kind="k", settings={}), {"t": pd.DataFrame({"x": [value]})})

    write(1.0)
    with Results(path) as old:
        write(np.nan)
        with Results(path) as new:
            assert old.table("t")["x"].tolist() == [1]
            assert new.query("SELECT x IS NULL AS missing FROM t")["missing"].all()


@pytest.mark.parametrize("change", ["removed", "shrunk", "grown"])
def test_a_file_that_changes_while_it_opens_is_not_called_damaged(change, published, tmp_path, monkeypatch):
    path, other = tmp_path / "study.duckdb", tmp_path / "other.duckdb"
    large, small = (other, path) if change == "grown" else (path, other)
    shutil.copy(published, large)
    write_results(small, StudyRecord(name="small", kind="k", settings={}), {})
    assert small.stat().st_size < large.stat().st_size

    def attach_meanwhile(*arguments):
        if change == "grown":
            other.replace(path)
        connection = attach(*arguments)
        if change == "shrunk":
            other.replace(path)
        if change == "removed":
            path.unlink()
        return connection

    monkeypatch.setattr(reader, "attach", attach_meanwhile)
    with Results(path) as study:
        assert np.array_equal(load_cube(study).member, ARRAYS["member"])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path, record = tmp_path / "study.duckdb", StudyRecord(name="s", kind="k", settings={})
    write_results(path, record, {})
    before = path.read_bytes()
    with pytest.raises(duckdb.Error):
        write_results(path, record, {"t": pd.DataFrame({"x": [1]})}, {"v": "FROM nowhere"})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before
    with pytest.raises(UserError, match="Could not write"):
        write_results(path / "below a file.duckdb", record, {})


def test_rounded_margins_make_a_smaller_file_and_come_back_exactly(tmp_path):
    arrays = generated(models=256, secrets=4, validation=2000)
    audit = {"max_budget": 1, "repeats": 1, "decoys": 1000, "protocols": ["random"]}
    for name, decimals in (("whole", None), ("rounded", 1)):
        study = ImportedStudy(audit=audit, store={"decimals": decimals})
        audit_and_store(tmp_path / f"{name}.duckdb", name, study, evidence_from(arrays, study, "generated"))
    with Results(tmp_path / "rounded.duckdb") as rounded:
        assert np.array_equal(load_cube(rounded).at("imported", 1), arrays["honest"].round(1))
        viewed = rounded.query(
            "SELECT response FROM responses WHERE eta = 1 AND sample = 'q2' ORDER BY model"
        )
    assert np.array_equal(viewed["response"], arrays["honest"][:, 2].round(1))
    saved = (tmp_path / "whole.duckdb").stat().st_size - (tmp_path / "rounded.duckdb").stat().st_size
    assert saved > 0.7 * (arrays["honest"].nbytes + arrays["dishonest"].nbytes)


def test_an_imported_retrained_array_survives_export(command, tmp_path):
    np.savez(tmp_path / "in.npz", **ARRAYS, retrained=ARRAYS["honest"] - 1)
    command("import", tmp_path / "in.npz", "--set=audit.max_budget=2", "--set=audit.repeats=1")
    command("export", "in", "--out", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as exported:
        assert np.array_equal(exported["retrained"], ARRAYS["honest"] - 1)


def test_a_file_that_cannot_be_replaced_names_the_program_that_may_hold_it(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    path, record = tmp_path / "s.duckdb", StudyRecord(name="s", kind="k", settings={})
    write_results(path, record, {})
    before = path.read_bytes()
    monkeypatch.setattr("pathlib.Path.replace", refuse)
    with pytest.raises(UserError, match="open in another program, such as the dashboard"):
        write_results(path, record, {})
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
