import gzip
import io
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data import limits
from engine.data.joining import join_tables
from engine.data.numerals import parse_numbers
from engine.data.tables import read_table
from engine.errors import UserError

CLEAN = "sample,response,city\na,1.5,Köln\nb,-1234.25,Paris\nc,3,Café – Süd\n"
EUROPEAN = "sample;response;city\na;1,5;Köln\nb;-1.234,25;Paris\nc;3;Café – Süd\n"
FRAME = pd.DataFrame(
    {"sample": list("abc"), "response": [1.5, -1234.25, 3], "city": ["Köln", "Paris", "Café – Süd"]}
)


def workbook(startrow=0, **sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=startrow)
    return file.getvalue()


SAVED = {
    "clean": CLEAN.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "decimal commas": EUROPEAN.encode(),
    "separator line": f"sep=;\n{EUROPEAN}".encode("cp1252"),
    "thousands commas": CLEAN.replace("-1234.25", '"−1,234.25"').encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n").encode(),
    "title": f"Responses, March\nMade by,me,\n\n{CLEAN}".encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "letter case": CLEAN.replace("sample,response", "Sample,RESPONSE").encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": FRAME.to_parquet(),
    "runs of spaces": 'sample response  city \n a  1.5 Köln\nb -1234.25 Paris \nc 3 "Café – Süd"\n'.encode(),
    "workbook": workbook(data=FRAME),
    "workbook with notes": workbook(2, about=pd.DataFrame({"Made by": ["me"]}), data=FRAME),
    "JSON Lines": FRAME.to_json(orient="records", lines=True).encode(),
    "JSON array": FRAME.to_json(orient="records", indent=2).encode(),
    "JSON columns": FRAME.to_json().encode(),
    "JSON, split": FRAME.to_json(orient="split").encode(),
    "JSON in an object": f'{{"count": 3, "data": {FRAME.to_json(orient="records")}}}'.encode(),
    "repeated column": FRAME[["sample", "response", "city", "response"]].to_csv(index=False).encode(),
}


@pytest.fixture
def read(tmp_path):
    def run(content, expect=("sample", "response"), name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, expect, **options)

    return run


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    table = read(SAVED[form])
    assert len(table.columns) == 3
    assert table.text("sample").tolist() == ["a", "b", "c"]
    assert table.numbers("response").tolist() == [1.5, -1234.25, 3]
    assert table.text("city").tolist() == ["Köln", "Paris", "Café – Süd"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_late_accent_decides_the_encoding(read, encoding):
    table = read(("sample,response\n" + "a,1\n" * 20_000 + "é,2\n").encode(encoding))
    assert table.text("sample")[-1] == "é"


def test_valid_utf_8_is_never_taken_for_windows_1252(read):
    rows = "".join(f"{row},own,yes,₹{row * 37}\n" for row in range(200))
    assert read(f"age,home,repaid,pay\n{rows}", ["pay"]).text("pay")[1] == "₹37"


_WORDS = st.text(st.sampled_from(list("ab1 ,;\t|\"'=éß€Ж漢🙂<*")), min_size=1, max_size=8).map(
    lambda text: f"x{text}x"
)


@given(
    st.lists(st.tuples(_WORDS, st.floats(allow_nan=False, allow_infinity=False)), min_size=1, max_size=6),
    st.sampled_from(",\t"),
)
def test_what_pandas_writes_is_read_back_exactly(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    pd.DataFrame(rows, columns=["sample", "response"]).to_csv(path, index=False, sep=separator)
    table = read_table(path, ("sample", "response"))
    assert list(zip(table.text("sample"), table.numbers("response"), strict=True)) == rows


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ("sample,response\n", "no rows"),
        ("sample,response\n\na,1\nb,oops\n", "line 4: 'response' should be a finite number, but is 'oops'"),
        ("sample,response\na,nan\n", "line 2: 'response' should be a finite"),
        ("sample,response\na,1\nb,1,5\n", "line 3 has 3 cell"),
        ("sample,response,x\na,1,x\nb,1\n", "line 3 has 2 cell"),
        ('sample,response,x\na,1,"x\nb,2,x\n', "line 2 opens a quote"),
        ('sample,response,x\na,1,"x\nb,2,x\nc,3,x"\n', "line 2 opens a quote"),
        ("sample;response\na;1,234\n", "line 2: '1,234' in 'response' could have a decimal mark"),
        ("sample;response\na;1,5\nb;2,5\nc;3.5\n", "line 4"),
        ("sample,answer\na,1\n", "needs one column called 'response'"),
        ("sample,response,response\na,1,2\n", "several columns called 'response'"),
        ("sample,response\na,1\nTotal,1\n", "line 3 looks like a row of totals"),
        (b"PK\x03\x04rest", "workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
        pytest.param(workbook(a=FRAME, b=FRAME), "several sheets that could be the table", id="two sheets"),
        pytest.param(workbook(2, a=FRAME.assign(response="x")), "t.csv, row 4: 'response'", id="sheet row"),
        ('{"sample": "a", "response": 1}\n{"sample": "b"}\n', "record 2: 'response' should be"),
        ('{"sample": "a", "response": 1}\n{"sample": "b",\n', "not a table in JSON.*line 3"),
        ('{"sample": ["a", "b"], "response": ["973", "1.705"]}', "record 2: '1.705' .* a thousands mark"),
        (b"PAR1 nonsense PAR1", "not a readable Parquet"),
        (b"sample,response\n\x81\x8d,1\n", "not text"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(read, content, said):
    with pytest.raises(UserError, match=said):
        read(content).numbers("response")


def test_an_open_decimal_mark_is_settled_by_another_column_or_by_the_user(read):
    assert read("sample;response;x\na;1,234;0,5\n").numbers("response") == [1.234]
    assert read("sample;response\na;1,234\n", decimal=".").numbers("response") == [1234]


def test_misplaced_thousands_marks_make_no_number():
    assert np.isnan(parse_numbers(pd.Series(["1,23.5", "1.2.3", "12 34", "0x10", "1_000"]), ".")).all()


def test_a_quoted_cell_may_span_lines_and_later_lines_keep_their_numbers(read):
    table = read('sample,response,note\na,1,"two\nlines"\nb,2,x\n')
    assert table.text("note")[0] == "two\nlines"
    assert table.where(1) == "t.csv, line 4"
    assert "1 quoted cell(s) of several lines" in table.notes[0]


@pytest.mark.parametrize(
    "content", ["7\n3\n", "Sample\n7\n3", "To erase\n\nsample\n7.0\n3.0\n", "x,sample\na,7\nb,3\n"]
)
def test_ids_are_found_with_or_without_a_header(read, content):
    assert read(content, ["sample"]).positions("sample", np.array(["3", "7"]), what="known").tolist() == [
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("3\n9\n", "line 2: '9' is not known"),
        ("3\n7\n3\n", "line 3: sample '3' is a duplicate of t.csv, line 1"),
    ],
)
def test_unknown_and_repeated_ids_are_refused(read, content, said):
    with pytest.raises(UserError, match=said):
        read(content, ["sample"]).positions("sample", np.array(["3", "7"]), what="known")


def test_names_stand_in_for_a_header(read):
    assert read("|a comment\n1, x\n2, y\n", names=["n", "word"]).numbers("n").tolist() == [1, 2]


def test_joined_tables_match_columns_by_name_and_cite_their_own_file(read):
    first, second = read(CLEAN), read("CITY,response,sample\nRome,4,d\n", name="u.csv")
    joined = join_tables([first, second])
    assert joined.cells.iloc[3].tolist() == ["d", "4", "Rome"]
    assert joined.where(3) == "u.csv, line 2"
    with pytest.raises(UserError, match="lacks the column 'city'"):
        join_tables([first, read("sample,response\na,1\n")])


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("BYTES", 1000, gzip.compress(b"a,1\n" * 1000, mtime=0)),
        ("BYTES", 50_000, pd.DataFrame({"sample": ["x" * 1000] * 100}).to_parquet()),
        ("CELLS", 8, SAVED["clean"]),
        ("CELLS", 8, SAVED["Parquet"]),
        ("COLUMNS", 2, SAVED["clean"]),
    ],
    ids=["gzip", "repeated text", "cells", "Parquet cells", "columns"],
)
def test_a_table_past_a_limit_is_refused(read, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UserError, match="limit"):
        read(content)


@pytest.mark.parametrize("form", ["clean", "Parquet"])
def test_the_limit_on_rows_does_not_count_the_header(read, form):
    assert len(read(SAVED[form], most_rows=3)) == 3
    with pytest.raises(UserError, match="3 rows; the limit is 2"):
        read(SAVED[form], most_rows=2)


def test_parquet_keeps_every_plain_type_and_names_what_it_cannot(read):
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(["u", None]),
            "code": pd.Categorical([7, 8]),
            "count": pd.array([None, 2], "Int64"),
            "flag": [True, False],
            "day": pd.to_datetime(["2024-01-31", None]).date,
            "list": [[1], [2]],
        },
        index=[5, 3],
    )
    table = read(frame.to_parquet())
    assert table.cells.to_numpy().tolist() == [
        ["u", "7", "", "true", "2024-01-31"],
        ["", "8", "2", "false", ""],
    ]
    assert "neither numbers nor text: list" in table.notes[0]


def test_columns_that_share_a_name_and_differ_are_both_kept(read):
    table = read("sample,x,x\na,1,2\n")
    assert table.cells.to_dict("records") == [{"sample": "a", "x": "1", "x (column 3)": "2"}]
    assert "several columns called 'x'" in table.notes[1]


def test_a_file_of_spaces_without_a_header_takes_given_names(read):
    assert read("A11 6 1 \nA12 48 2 \n", names=["status", "months", "risk"]).numbers("months").tolist() == [
        6,
        48,
    ]


@pytest.mark.parametrize("ids", [["Ann Lee", "Bo Ek"], ["Mary Ann Lee", "Bo van Ek"]])
def test_ids_with_spaces_stay_whole(read, ids):
    assert read("\n".join(ids), ["sample"]).text("sample").tolist() == ids


def test_json_keeps_long_ids_and_flattens_objects(read):
    table = read('{"sample": 9007199254740993, "home": {"city": "Rome"}}\n{"sample": null, "ok": true}')
    assert table.cells.to_dict("list") == {
        "sample": ["9007199254740993", ""],
        "home.city": ["Rome", ""],
        "ok": ["", "true"],
    }


def test_a_workbook_with_one_far_cell_is_refused_before_it_is_loaded(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "sample", "x"
    book.save(file)
    with pytest.raises(UserError, match="empty ones included; the limit"):
        read(file.getvalue())


def test_the_note_on_a_guessed_encoding_names_the_key_that_corrects_it(read):
    content = "sample,response\nда,1\n".encode("cp1251")
    assert "data.encoding" in read(content).notes[0]
    assert read(content, encoding="cp1251").text("sample").tolist() == ["да"]
