"""A request forgets the people that it names, or is refused: it never selects others in silence."""

import openpyxl
import pandas as pd
import pytest

from engine.errors import UserError


@pytest.fixture
def forgotten(prepared, people, tmp_path):
    """Customer n is in row 299 − n, so a row number taken for an id is someone else."""
    table = people.assign(customer_id=range(299, -1, -1))

    def run(content, file="request.csv", id="customer_id"):
        if isinstance(content, str):
            (tmp_path / file).write_text(content)
        elif isinstance(content, openpyxl.Workbook):
            content.save(tmp_path / file)
        else:
            content.to_excel(tmp_path / file, index=False)
        data = prepared(table, {"select": str(tmp_path / file)}, id=id)
        return sorted(table["customer_id"][data.split.forget]), "\n".join(data.notes), data.warnings

    return run


@pytest.mark.parametrize(
    ("content", "file"),
    [
        ("7\n40\n", "a.txt"),
        ("Customer ID\n7.0\n40.0\n", "a.csv"),
        ("id,customer_id\n1,7\n2,40\n", "a.csv"),
        ("customer_id,name\n7,p292\n40,p259\n", "a.csv"),
        ("[7, 40]", "a.json"),
        ('{"customer_id": [7, 40]}', "a.json"),
        ('{"id": 1, "customer_id": 7}\n{"id": 2, "customer_id": 40}\n', "a.jsonl"),
        (pd.DataFrame({"id": [1, 2], "customer_id": [7, 40]}), "a.xlsx"),
    ],
)
def test_the_people_named_are_forgotten_and_the_note_says_who(forgotten, content, file):
    customers, notes, warnings = forgotten(content, file)
    assert customers == [7, 40]
    assert f"forget.select: {file} lists 2 ids" in notes
    assert ": 7, 40." in notes
    assert not [warning for warning in warnings if file in warning]


@pytest.mark.parametrize(
    ("content", "id", "said"),
    [
        ("customer_id\n1.000\n2.000\n", "customer_id", "line 2: '1.000' .* a thousands mark"),
        ("7, 40, 73\n", "customer_id", "one id a line"),
        ("7 40 73\n", "customer_id", "one id a line"),
        ("1,200\n", "customer_id", "one id a line"),
        ("id,customer\n1,7\n2,40\n", "customer_id", "both 'id' and 'customer'"),
        ("id,user\n1,7\n2,7\n3,40.0\n4,99999\n", "customer_id", "both 'id' and 'user'"),
        ("id,user\n900,7\n901,99999\n", None, "Set data.id = 'customer_id'"),
        ("sample,customer_id\n1,7\n2,40\n", "customer_id", "both 'sample' and 'customer_id'"),
        ("id,name\n1,p292\n2,p259\n", "customer_id", "line 2: 'id' and 'name' name different samples"),
        ("ticket,when\n1,May\n2,June\n", "customer_id", "no column of ids"),
        ("id,customer_id\n1,7\n2,40\n", None, "Set data.id = 'customer_id'"),
        ("id,name\n1,p292\n2,p259\n", None, "Set data.id = 'name'"),
        ("7\n40\n", None, "Set data.id = 'customer_id'"),
    ],
)
def test_a_request_that_could_mean_other_people_is_refused(forgotten, content, id, said):
    with pytest.raises(UserError, match=said):
        forgotten(content, id=id)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("0\n7\n40\n", "It may be a header"),
        ("7\nsample\n40\n", "has 7 above its header"),
        ("customer_id,erase\n7,yes\n40,no\n", "whatever 'erase' says"),
        ("customer_id,status\n7,Approved\n40,Rejected\n", "whatever 'status' says"),
        ("id,when\n7,May\n40,June\n", "does not number the requests"),
    ],
)
def test_a_doubt_is_warned_of(forgotten, content, said):
    assert said in " ".join(forgotten(content)[2])


def test_what_a_workbook_does_not_show_or_is_not_read_is_warned_of(forgotten):
    book = openpyxl.Workbook()
    for cell in ("customer_id", 7, 40):
        book.active.append([cell])
    book.active.row_dimensions[3].hidden = True
    book.create_sheet("April").append([73])
    customers, _, warnings = forgotten(book, "a.xlsx")
    assert customers == [7, 40]
    assert all(said in " ".join(warnings) for said in ("hidden or filtered rows", "sheet 'Sheet' of 2"))


def test_row_numbers_are_taken_when_the_header_says_so(forgotten):
    customers, notes, _ = forgotten("sample\n7\n40\n", id=None)
    assert customers == [259, 292]
    assert "lists 2 zero-based rows, in its column 'sample'" in notes
