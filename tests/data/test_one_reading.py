"""A deployed model is asked about exactly the cells that `fit` got, in every format."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.data.joining import join_tables
from engine.data.sources import read_source
from engine.data.tables import read_table
from engine.errors import UserError
from engine.kinds.surrogates.samples import load_data
from engine.models.estimators.recipes import Recipe
from engine.study.data import DataSettings
from engine.study.loading import build_study
from engine.verdict.cells import packed, types_of, unpacked
from engine.verdict.surrogates.study_data import StudyRows

ROWS = 60
WRITTEN = {
    "codes": ["007", "012", "104"],
    "words": ["None", "NA", "null", "Basic", "?", "Full"],
    "truths": ["TRUE", "FALSE"],
    "long": [str(2**62 + each) for each in (1, 2, 5)],
    "amounts": ["$1,200.50", "$30.00", "($5.25)"],
    "shares": ["37%", "12.5%"],
    "dates": ["2024-01-31", "2023-06-01"],
    "padded": [" Private", " Gov", "Köln "],
    "whole": ["1.0", "2.0", "30.0"],
}
TYPED = {
    "ints": [3, 4, 10**15 + 400],
    "floats": [1.705, 973.0, 0.1],
    "bools": [True, False],
    "moments": [pd.Timestamp("2024-01-31 10:00"), pd.Timestamp("2023-06-01")],
}
RICH = {
    "kinds": lambda cells: pd.Categorical(cells["codes"], ["104", "012", "007", "unused"], ordered=True),
    "bands": lambda cells: pd.cut(cells["x"], 3),
    "nullable": lambda cells: cells["ints"].astype("Int64"),
    "small": lambda cells: cells["x"].astype("float32"),
    "zoned": lambda cells: cells["moments"].dt.tz_localize("Europe/Berlin"),
    "days": lambda cells: cells["bools"].map({True: datetime.date(2024, 1, 31), False: None}),
    "money": lambda cells: cells["bools"].map({True: Decimal("1.50"), False: Decimal("20.25")}),
    "nones": lambda cells: cells["words"].astype(object).where(cells["words"].notna(), None),
}
FORMATS = {
    "t.csv": lambda rows, path: rows.to_csv(path, index=False),
    "t.tsv": lambda rows, path: rows.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "t.parquet": lambda rows, path: rows.drop(columns="bands").to_parquet(path),
    "t.jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "t.xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "t.py:rows": lambda rows, path: path.with_name("t.py").write_text(
        f"import pickle\ndef rows(): return pickle.loads({pickle.dumps(rows.set_index('id'))!r})"
    ),
}


def saved(folder, form, seed):
    """Odd columns, of which a random half have blanks."""
    random, columns = np.random.default_rng(seed), {}
    for name, values in (WRITTEN | ({} if form[-2:] == "sv" else TYPED)).items():
        pool = [*values, *[np.nan] * (random.random() < 0.5)]
        columns[name] = pd.Series([pool[at] for at in random.integers(len(pool), size=ROWS)])
    rows = pd.DataFrame(columns).assign(x=random.normal(size=ROWS).round(6))
    if form == "t.jsonl":
        rows = rows.drop(columns="moments")
    rows = rows.assign(**RICH) if form in ("t.parquet", "t.py:rows") else rows
    FORMATS[form](
        rows.assign(id=[f"C{row}" for row in range(ROWS)], y=["a", "b"] * (ROWS // 2)), folder / form
    )
    return rows.drop(columns="bands") if form == "t.parquet" else rows


def assert_same(found, expected):
    """To the cell: pandas' own check lets None pass for NaN, and 1 for True."""
    assert list(found.dtypes.items()) == list(expected.dtypes.items())
    for name in expected:
        assert list(map(repr, found[name].tolist())) == list(map(repr, expected[name].tolist())), name


def study_of(source):
    data = {"source": str(source), "label": "y", "id": "id", "validation": 20}
    given = {"model": {"kind": "model.py:build"}, "unlearn": {"methods": ["retrain"]}, "forget": {"size": 5}}
    return build_study(given | {"data": data})


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", FORMATS)
def test_a_plans_queries_are_the_cells_that_fit_got(tmp_path, form, seed):
    own = saved(tmp_path, form, seed)
    study = study_of(tmp_path / form)
    data = load_data(study)
    fit = Recipe.of(study, data.dataset).inputs
    # One row shows nothing of its columns' types. Near copies are made of several rows' cells.
    for rows in (np.array([seed]), np.append(data.split.copies, data.split.validation)):
        frame = StudyRows(study, data).frame(data.dataset.ids[rows].tolist())
        assert_same(unpacked(packed(frame), pd.DataFrame(), types_of(frame)), fit(rows))
    if form == "t.parquet":
        assert_same(fit(np.arange(ROWS)), pd.read_parquet(tmp_path / form).drop(columns=["id", "y"]))
    elif form == "t.py:rows":
        assert_same(fit(np.arange(ROWS)), own)
    elif form[-2:] != "sv":
        pd.testing.assert_frame_equal(fit(np.arange(ROWS)), own, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("form", FORMATS)
def test_canaries_are_asked_as_a_study_fits_and_enrolled_as_written(tmp_path, form):
    own, seen = saved(tmp_path, form, 2), []

    def spy(rows):
        seen.append(rows)
        return [[0.5, 0.5]] * len(rows)

    api.canary_new(tmp_path / form, tmp_path / "c", label="y", id="id", pairs=10, seed=0)
    samples = api.ask(tmp_path / "c", tmp_path / "r.csv", function=spy, batch=500)["sample"]
    source = read_source(study_of(tmp_path / form).data)
    places = pd.Index(source.ids).get_indexer(samples)
    assert (places >= 0).sum() == 20
    assert_same(seen[0][places >= 0], source.frame.iloc[places[places >= 0]])
    enrolled = pd.read_csv(tmp_path / "c" / "enrol.csv", dtype=str, keep_default_na=False)
    written = own[list(WRITTEN)].fillna("").iloc[enrolled["id"].str[1:].astype(int)]
    assert enrolled[list(WRITTEN)].to_numpy().tolist() == written.to_numpy().tolist()


def test_what_a_csvs_cells_become_and_where_pandas_differs(tmp_path):
    pd.DataFrame({name: np.resize(cells, 12) for name, cells in WRITTEN.items()}).assign(
        gaps=["TRUE", "FALSE", ""] * 4, y=["a", "b"] * 6
    ).to_csv(tmp_path / "t.csv", index=False)
    source = read_source(DataSettings(source=str(tmp_path / "t.csv"), label="y"))
    first = ["007", "None", True, 2**62 + 1, 1200.5, 0.37, "2024-01-31", "Private", 1.0, "TRUE"]
    assert [repr(source.frame[name].tolist()[0]) for name in source.frame] == list(map(repr, first))
    (note,) = (note for note in source.notes if "read_csv" in note)
    named = [name for name in source.frame if repr(name) in note]
    assert named == ["codes", "words", "amounts", "shares", "padded", "gaps"] and "file.py:function" in note


def test_a_csv_beside_a_typed_table_takes_its_types(tmp_path):
    first = pd.DataFrame(
        {"zip": ["10", "20"], "n": [1, 2], "ok": [True, False], "kind": pd.Categorical(["b", "a"])}
    )
    (tmp_path / "t.csv").write_text("kind,n,ok,zip\nc,?,True,30\n")
    joined = join_tables([read_table(first), read_table(tmp_path / "t.csv")]).typed
    assert list(map(repr, joined.astype(object).iloc[2])) == ["'30'", "nan", "True", "'c'"]
    assert list(joined["kind"].cat.categories) == ["a", "b", "c"]
    bands = pd.DataFrame({"band": pd.cut([1, 5, 9], [0, 4, 10])})
    bands[1:].to_csv(tmp_path / "t.csv", index=False)
    joined = join_tables([read_table(bands), read_table(tmp_path / "t.csv", ["band"])]).typed
    assert_same(joined, bands.iloc[[0, 1, 2, 1, 2]])


def test_a_function_runs_only_where_the_user_names_it_and_must_return_a_frame(tmp_path):
    (tmp_path / "t.py").write_text("def rows(): return [1]")
    with pytest.raises(UserError, match="There is no file"):
        read_table(f"{tmp_path}/t.py:rows")
    with pytest.raises(UserError, match="returned a list"):
        read_table(f"{tmp_path}/t.py:rows", run_code=True)
