"""Files in TOFU's shape: JSON lines of a question and an answer, with no ids and no authors."""

import pandas as pd
import pytest

from engine.data.preparation import prepare
from engine.errors import UserError
from engine.study.data import DataSettings, ForgetSettings, SecretsSettings

FULL = pd.DataFrame(
    {"question": [f"Who is {row}?" for row in range(80)], "answer": ["A cook.", "A clerk."] * 40}
)


def prepared(folder, request, full=FULL, **keys):
    for name, rows in (("full", full), ("forget", request)):
        rows.to_json(folder / f"{name}.json", orient="records", lines=True)
    data = DataSettings(source=str(folder / "full.json"), prompt="question", answer="answer", **keys)
    secrets = SecretsSettings(group="author" if keys else None)
    return prepare(data, ForgetSettings(select=str(folder / "forget.json"), copies=0), secrets, seed=0)


def test_a_request_of_whole_rows_is_matched_by_text_with_every_copy(tmp_path):
    request = FULL.iloc[[9, 3, 3]].assign(
        note="x", question=lambda rows: rows["question"].str.replace(" ", "  ")
    )
    assert prepared(tmp_path, request, pd.concat([FULL, FULL[3:4]])).split.forget.tolist() == [3, 9, 80]


def test_a_row_that_the_data_lacks_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"2: no row of full\.json has this text \(1 of 2"):
        prepared(tmp_path, FULL[:2].assign(answer="A cook."))
    with pytest.raises(UserError, match="needs one column called 'answer'"):
        prepared(tmp_path, FULL[["question"]][:2])


def test_a_sheet_of_texts_that_was_not_read_is_warned_of(tmp_path):
    FULL.to_csv(tmp_path / "full.csv", index=False)
    with pd.ExcelWriter(tmp_path / "forget.xlsx") as book:
        FULL[:2].to_excel(book, sheet_name="March", index=False)
        FULL[2:4].to_excel(book, sheet_name="April", index=False, header=False)
    data = DataSettings(source=str(tmp_path / "full.csv"), prompt="question", answer="answer")
    forget = ForgetSettings(select=str(tmp_path / "forget.xlsx"), copies=0)
    assert "Only the sheet 'March' of 2" in prepare(data, forget, SecretsSettings(), seed=0).warnings[0]


def test_runs_of_rows_are_authors(tmp_path):
    data = prepared(tmp_path, FULL[72:], author_rows=4)
    assert data.membership.kind == "group" and set(data.membership.sizes) == {4}
    assert data.split.whose(data.split.forget).tolist() == [0] * 4 + [1] * 4 and not data.warnings
    assert "have 3 more text(s)" in prepared(tmp_path, FULL[75:], author_rows=4).warnings[0]
    with pytest.raises(UserError, match="ends within a run"):
        prepared(tmp_path, FULL[72:], author_rows=7)
