import json

import numpy as np
import pandas as pd
import pytest

from engine.data.numerals import parse_dates
from engine.data.previews import previews
from engine.data.sources import read_source
from engine.errors import UserError
from engine.study.data import DataSettings


def said(data):
    return "\n".join(data.notes + data.warnings)


def test_every_column_is_accounted_for(prepared, people):
    data = prepared(
        people.assign(same="x", essay=[f"text {row}" for row in range(300)], row=range(300)), drop="HOME"
    )
    assert set(data.dataset.encoded) == {"age", "pay", "city"}
    for note in (
        "name: the id",
        "home: left out (data.drop)",
        "age: numbers from 18 to 79",
        "city: 3 categories",
        "label: the label",
        "same: left out, the same in every row",
        "'essay' is left out: its 300 different values look like ids or free text",
        "'row' is left out: it numbers the rows",
    ):
        assert note in said(data)


def test_numbers_are_standardised_and_categories_one_hot(prepared, people):
    data = prepared(people, drop="home")
    features, encoded = data.dataset.features, data.dataset.encoded
    pay = people["pay"][np.union1d(data.split.retained, data.split.forget)]
    np.testing.assert_allclose(
        features[:, encoded["pay"][0]], (people["pay"] - pay.mean()) / pay.std(ddof=0), atol=1e-6
    )
    np.testing.assert_array_equal(features[:, encoded["city"]], pd.get_dummies(people["city"]))


def test_validation_rows_do_not_shape_the_encoding(prepared, people):
    before = prepared(people, drop="home")
    held_out = before.split.validation
    people.loc[held_out, ["pay", "city", "age"]] = [1e9, "Atlantis", np.nan]
    after = prepared(people, drop="home")
    rows = before.split.retained
    np.testing.assert_array_equal(after.dataset.features[rows], before.dataset.features[rows])
    assert not after.dataset.features[held_out][:, after.dataset.encoded["city"]].any()


@pytest.mark.parametrize(
    ("marker", "missing"), [("?", ()), ("NA", ()), ("n/a", ()), ("N", "N"), ("-999.0", -999)]
)
def test_every_mark_for_missing_gives_the_same_data(prepared, people, marker, missing):
    def with_gaps(text):
        return people.assign(pay=people["pay"].astype(str).mask(people.index % 7 == 0, text))

    data = prepared(with_gaps(marker), missing=missing)
    assert data.fingerprint == prepared(with_gaps("")).fingerprint
    np.testing.assert_array_equal(
        data.dataset.features[:, data.dataset.encoded["pay"][1]], people.index % 7 == 0
    )


def test_stray_text_among_numbers_never_retypes_a_column(prepared, people):
    people = people.astype(str)
    people.loc[5, ["pay", "age"]] = ["about 12", "inf"]
    with pytest.raises(UserError, match=r"(?s)'age'.*'inf'.*'about 12', first in people.csv, line 7"):
        prepared(people)
    assert f"age: {people['age'].nunique()} categories" in said(prepared(people, categorical=["age", "pay"]))


def test_dates_become_days_and_open_ones_are_refused(prepared, people):
    days = pd.Series(pd.date_range("2020-01-01", periods=300))
    marks = {
        prepared(people.assign(day=days.dt.strftime(form))).fingerprint
        for form in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y")
    }
    assert len(marks) == 1
    with pytest.raises(UserError, match="day or the month first"):
        prepared(people.assign(day=["01/02/2020", "03/04/2020"] * 150))


def test_rare_categories_share_a_feature(prepared, people):
    many = pd.concat([people] * 4).assign(name=range(1200), code=[f"c{row % 150}" for row in range(1200)])
    data = prepared(many)
    assert len(data.dataset.encoded["code"]) == 101
    assert (data.dataset.features[:, data.dataset.encoded["code"]].sum(1) == 1).all()


def test_rows_without_a_label_are_counted_and_the_rest_keep_their_ids(prepared, people):
    people.loc[[0, 2], "label"] = "?"
    data = prepared(people, id=None, drop="name")
    assert data.dataset.ids[:3].tolist() == ["1", "3", "4"]
    assert "2 of 300 rows have no 'label'" in said(data)


def test_a_mark_for_missing_that_is_one_of_two_labels_stays_a_label(prepared, people):
    assert prepared(people.assign(label=["Y", "N"] * 150), missing="N").dataset.classes == ("N", "Y")


def test_numeric_labels_sort_as_numbers(prepared, people):
    assert prepared(people.assign(label=["10", "2", "2.0"] * 100)).dataset.classes == ("2", "10")


def test_label_above_is_strict(prepared, people):
    data = prepared(people, label="age", label_above=40)
    np.testing.assert_array_equal(data.dataset.labels, people["age"] > 40)
    assert "age" not in data.dataset.encoded


def test_oddities_are_warned_of_and_a_plain_table_is_not(prepared, people):
    assert not prepared(people).warnings
    people["answer"] = people["label"].map({"no": 0.5, "yes": 9.5}) + people["pay"] / 1e4
    people.loc[0, "label"] = "Yes"
    people.iloc[2, 1:] = people.iloc[1, 1:]
    warnings = "\n".join(prepared(people).warnings)
    for part in (
        "'answer' alone predicts",
        "Only one sample has the label 'Yes'",
        "both 'Yes' and 'yes'",
        "1 row(s) duplicate",
    ):
        assert part in warnings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "lable"}, "Did you mean 'label'"),
        ({"label": "pay"}, "data.label_above"),
        ({"label": "age", "label_above": 200}, "every row in one class"),
        ({"label": "city", "label_above": 1}, "should hold numbers"),
        ({"drop": ["home", "age", "pay", "city"]}, "no column left"),
        ({"numeric": "city"}, "should hold numbers"),
        ({"validation": 295}, "too few"),
        ({"validation": 0}, "data.validation is 0"),
    ],
)
def test_settings_that_the_table_cannot_meet_are_refused(prepared, people, settings, message):
    with pytest.raises(UserError, match=message):
        prepared(people, **settings)


def test_a_preview_is_the_row_as_written(prepared, people):
    people = people.astype(str)
    people.loc[4, ["pay", "city"]] = ["1.50e3", '=1+1 <b>"x"</b>\n/..\u2028']
    row = json.loads(previews(prepared(people)).set_index("sample").loc["p4", "row"])
    assert row == people.loc[4].str.strip().to_dict()


def test_the_fingerprint_follows_any_one_cell(prepared, people):
    before = prepared(people).fingerprint
    people.loc[17, "pay"] += 0.01
    assert prepared(people).fingerprint != before


@pytest.mark.parametrize(
    "form",
    [
        "%m/%d/%y",
        "%d/%m/%y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y/%m/%d",
        "%m/%d/%Y 00:00",
        "%d.%m.%Y",
        "%a, %d %b %Y",
        "%d%b%Y",
        "%d.%m.%y",
    ],
)
def test_dates_in_any_spelling_give_the_same_data(prepared, people, form):
    days = pd.Series(pd.date_range("2020-01-01", periods=300, freq="3D"))
    written = days.dt.strftime(form).str.replace("/0", "/")
    assert prepared(people.assign(day=written)).fingerprint == prepared(people.assign(day=days)).fingerprint


def test_births_with_years_of_two_digits_stay_in_their_order(prepared, people):
    born = pd.Series(pd.date_range("1938-01-01", periods=300, freq="79D"))
    short = people.assign(born=born.dt.strftime("%m/%d/%y"))
    assert prepared(short).fingerprint == prepared(people.assign(born=born)).fingerprint


def test_years_of_two_digits_that_run_past_2029_are_refused(prepared, people):
    due = pd.date_range("2021-01-01", periods=300, freq="29D")
    with pytest.raises(UserError, match="either of two centuries"):
        prepared(people.assign(due=due.strftime("%m/%d/%y")))


@pytest.mark.parametrize(
    "values",
    [
        ("1.2.10", "10.15.17", "2.3.12"),
        ("20-45-29", "40-11-30", "60-83-71"),
        ("(1)", "(2)", "(3)"),
        ("$10", "$20", "$50+"),
        ("0%", "1-50%", "100%"),
    ],
)
def test_codes_that_look_like_dates_or_amounts_stay_categories(prepared, people, values):
    assert "x: 3 categories" in said(prepared(people.assign(x=values * 100)))


def test_whole_dollars_leave_no_doubt_about_their_comma(prepared, people):
    people["pay"] = [f"${900 + 7 * row:,}" for row in range(300)]
    assert "pay: numbers from 900 to 2993" in said(prepared(people))


def test_a_year_that_could_be_a_day_is_refused(prepared, people):
    with pytest.raises(UserError, match="the year, the day or the month first"):
        prepared(people.assign(day=pd.date_range("2020-01-01", periods=300).strftime("%y-%m-%d")))


@pytest.mark.parametrize(
    ("write", "factor"),
    [
        (lambda value: f"${value:,.2f}", 1),
        (lambda value: f"{value:.2f} €".replace(".", ","), 1),
        (lambda value: f"EUR {value}", 1),
        (lambda value: f"(${value:,.2f})", -1),
        (lambda value: f"{value}%", 0.01),
    ],
)
def test_amounts_and_percentages_are_numbers(prepared, people, write, factor):
    people["pay"] = people["pay"].abs()
    low, high = sorted(people["pay"].agg(["min", "max"]) * factor)
    assert f"pay: numbers from {low:.10g} to {high:.10g}." in said(
        prepared(people.assign(pay=people["pay"].map(write)))
    )


@pytest.mark.parametrize(
    ("usual", "odd", "message"),
    [
        (
            "2020-01-{:02}",
            "unknown",
            "should hold dates, but 1 cell.* 'unknown', first in people.csv, line 5",
        ),
        ("2020-01-{:02}", "2020-13-45", "'2020-13-45', first in people.csv, line 5"),
        ("01/{:02}/2020", "31/01/2020", "'31/01/2020', first in people.csv, line 5"),
        ("{!s:.1}%", "<5%", "'<5%', first in people.csv, line 5"),
        ("${}", "€5", "line 5, '€5'. Use one unit"),
        ("{}%", "5", "line 5, '5'. Use one unit"),
        ("{}.705", "973", "'1.705' in 'x' could have a decimal mark or a thousands mark"),
    ],
)
def test_one_odd_cell_is_named(prepared, people, usual, odd, message):
    cells = [odd if row == 3 else usual.format(row % 28 + 1) for row in range(300)]
    with pytest.raises(UserError, match=message):
        prepared(people.drop(columns="pay").assign(x=cells))


def test_the_advice_on_thousands_works(prepared, people):
    people["pay"] = [f"{20_000 + 7 * row:,}" for row in range(300)]
    with pytest.raises(UserError, match=r"If it means 20000, .* add --set data.decimal=\. "):
        prepared(people)
    assert "pay: numbers from 20000 to 22093" in said(prepared(people, decimal="."))


def test_one_leading_zero_leaves_numbers_and_many_make_codes(prepared, people):
    ages = people["age"].astype(str)
    one = said(prepared(people.assign(age=ages.mask(ages.index == 3, "045"))))
    assert "age: numbers from 18" in one
    assert "first '045' in people.csv, line 5" in one
    assert f"age: {ages.nunique()} categories" in said(prepared(people.assign(age=ages.str.zfill(3))))
    assert "zip: 2 categories" in said(prepared(people.assign(zip=["02139", *["10001"] * 299])))


@pytest.mark.parametrize("labels", [("1.1", "1.10", "1.2"), ("01", "1", "2"), ("10%", "20%", "5%")])
def test_labels_that_are_codes_stay_as_written(prepared, people, labels):
    data = prepared(people.assign(label=labels * 100))
    assert data.dataset.classes == labels
    assert ("count as different values" in said(data)) == ("%" not in labels[0])


def test_a_measurement_is_refused_as_a_label(prepared, people):
    with pytest.raises(UserError, match="a measurement, not a class"):
        prepared(people.assign(label=np.arange(300) % 90 / 10))


@pytest.mark.parametrize("names", [[""], ["Unnamed: 0"], ["Unnamed: 0", "Unnamed: 0.1", ""]])
def test_a_saved_index_is_no_input(prepared, people, names):
    for name in names:
        people.insert(0, name, np.random.default_rng(0).permutation(3000)[:300])
    data = prepared(people, drop="home")
    assert set(data.dataset.encoded) == {"age", "pay", "city"}
    assert "left out, as an index" in said(data)


def test_times_of_day_and_zones_count():
    written = pd.Series(["1970-01-02T06:00", "2.1.1970 6:00 AM", "2 Jan 1970 08:00 +0200", "1970/1/2 6:00"])
    assert parse_dates(written).tolist() == [1.25] * 4


def test_a_table_whose_columns_cannot_be_told_apart_is_not_blamed_on_its_label(tmp_path, people):
    people[["name", "age", "label"]].to_csv(tmp_path / "t.txt", sep=":", index=False)
    with pytest.raises(UserError, match="no columns that can be told apart"):
        read_source(DataSettings(source=str(tmp_path / "t.txt"), label="label"))
