"""Under the defaults, no file that we write holds a cell of the user's data but ids and labels."""

import base64
import io
import json
import os
import re
import stat

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from engine.data.messages import without_private
from engine.reading.content import load_previews, why_no_content
from engine.report import document
from engine.store.cubes import VIEWS
from engine.store.reader import Results
from engine.verdict.surrogates.study_data import read_study_data
from tests.kinds.surrogates.studies import TINY, record, sets
from tests.models.language import tiny


@pytest.fixture
def options(tmp_path):
    random = np.random.default_rng(0)
    table = {
        "dx": random.choice(["ZZ flu", "zz flu", "ZZ cold"], 120),
        "pay": random.normal(size=120),
        "label": ["ZZ rare", *random.choice(["ZZ no", "ZZ yes"], 119)],
    }
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    return [
        TINY,
        *sets(data__source=tmp_path / "t.csv", data__validation=30),
        "--device=cpu",
        "--set=store.previews=true",
    ]


@pytest.mark.parametrize("first_release", [False, True])
def test_a_work_folder_is_audited_with_or_without_its_cells(command, results, options, first_release):
    command("train", *options)
    command("unlearn", *options)
    if first_release:
        (roster,) = results.glob("*.work/roster-*.npz")
        np.savez(roster, **{name: array for name, array in np.load(roster).items() if name != "private"})
    command("audit", "tiny")
    whole = record(results / "tiny.duckdb")
    assert all(cell in " ".join(whole.warnings) for cell in ("'ZZ rare'", "'zz flu'"))
    command("audit", "tiny", "--set=store.previews=false")
    public = record(results / "tiny.duckdb")
    assert "zz" not in " ".join(public.warnings + public.notes).lower()
    assert "The column 'dx' has both [not stored], which" in " ".join(public.warnings)
    assert public.warnings == without_private(whole.warnings)
    assert any(note.startswith("Roles") for note in public.notes) != first_release


MARKER = re.compile(r"zzqxj|7319\.?7319", re.IGNORECASE)
"""Long enough not to turn up by chance among a file's bytes."""
NETWORKS = [
    *("model.hidden=[4]", "train.epochs=2", "unlearn.methods=['ga']", "unlearn.etas=[0.5]"),
    *("unlearn.epochs=2", "unlearn.strength=0.1"),
]
FORGET = ["data.validation=40", "forget.size=4", "forget.select=class:LBWVK yes"]
STUDIES = {
    "sample": [TINY, *FORGET, "data.subsample=240"],
    "group": [TINY, *FORGET, "data.subsample=240", "secrets.group=home"],
    "property": [
        TINY,
        *FORGET,
        "data.subsample=240",
        "secrets.column=ward",
        "secrets.value=TYPED cold",
        "secrets.shares=[0.4, 0.1]",
    ],
    "estimator": [
        *(TINY, *FORGET, "data.subsample=240", "model.kind=logistic", "verdict.references=24"),
        *("unlearn.methods=['retrain']",),
    ],
    "language": [
        *(TINY, *FORGET, "data.subsample=240", "model.kind=language", "model.base=./base", "model.rank=2"),
        *("data.prompt=dx", "data.answer=pay", "train.epochs=1"),
    ],
    "twins": ["twins", *FORGET, *NETWORKS, "twins.targets=2", "audit.budgets=[5]"],
    "convex": [
        "convex",
        *FORGET,
        "forget.sizes=[]",
        "audit.budgets=[5]",
        "audit.trials=100",
        "audit.sigmas=[0.1]",
        "audit.max_targets=5",
        "unlearn.methods=['newton']",
    ],
    "attribute": [
        *("attribute", *NETWORKS, "attribute.column=dx", "attribute.value=ZZQXJ cold", "attribute.known=15"),
        *("attribute.k=10", "attribute.combine=[]", "attribute.private=false", "attribute.unlearn=false"),
        *("attribute.distributions=skewed", "attribute.skew=town", "train.models=2"),
    ],
}


@pytest.fixture
def marked(tmp_path):
    """A marker in every cell, and each oddity that a warning or a note quotes.

    Ids, labels, and the values that the user types into the settings have markers of their own.
    """
    random = np.random.default_rng(0)
    table = {
        "id": [f"IDWVK{row}" for row in range(240)],
        "ward": random.choice(["TYPED cold", "ZZQXJ hot"], 240),
        "name": [f"ZZQXJ person {row}" for row in range(240)],
        "home": [f"ZZQXJ home {row // 3}" for row in range(240)],
        "town": random.choice([f"ZZQXJ {town}" for town in "abcd"], 240),
        "dx": random.choice(["ZZQXJ flu", "zzqxj flu", "ZZQXJ cold"], 240),
        "pay": ["073197319", "TYPED refused", *(f"{row % 50}7319.7319" for row in range(238))],
    }
    told = np.where(table["town"] < "ZZQXJ c", "LBWVK no", "LBWVK yes")
    table["label"] = ["LBWVK rare", *told[1:-1], "TYPED refused"]
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    return [
        f"data.source={tmp_path / 't.csv'}",
        "data.label=label",
        "data.id=id",
        "data.missing=TYPED refused",
        "data.drop=home",
    ]


def text_of(path):
    """The file's bytes, and whatever it holds in a compressed or wider form."""
    held = []
    if path.suffix == ".duckdb":
        with Results(path) as study:
            held = [study.arrow(f'FROM "{name}"').to_pydict() for name in study.columns if name not in VIEWS]
    elif path.suffix in (".npz", ".safetensors"):
        arrays = np.load(path) if path.suffix == ".npz" else load_file(path)
        held = [array.tolist() if array.dtype.kind == "U" else array.tobytes() for array in arrays.values()]
    elif path.suffix == ".html":
        held = list(map(base64.b64decode, re.findall(r'base64,([^"]+)', path.read_text(encoding="utf-8"))))
    return path.read_bytes().decode("latin-1") + str(held)


def assert_private(*folders):
    for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
        assert path.is_dir() or not MARKER.findall(text_of(path)), path


@pytest.fixture
def run(command, tmp_path, monkeypatch, marked):
    """With a umask that hides nothing."""

    def run_kind(kind, *more):
        study, *settings = STUDIES[kind]
        return command("run", study, "--name=s", *(f"--set={each}" for each in (*settings, *marked, *more)))

    monkeypatch.chdir(tmp_path)
    # A chart's specification holds all that its picture could, and takes no time to draw.
    monkeypatch.setattr(document, "to_svg", lambda chart: chart.to_json(validate=False))
    usual = os.umask(0)
    yield run_kind
    os.umask(usual)


@pytest.mark.parametrize("kind", STUDIES)
def test_no_file_holds_a_cell_or_is_open_to_others(run, command, results, tmp_path, kind):
    if kind == "language":
        tiny.saved(tmp_path / "base")
    assert MARKER.search(run(kind).stderr) or kind == "language"  # Its notes quote no cell.
    out = tmp_path / "out"
    command("report", "s", "--out", out / "report.html")
    if kind == "group":
        command("defend", "s", "--set=defence.noise=1")
        command("export", "s", "--out", out / "s.npz")
        command("init", "t.csv", "--label=label", "--drop=name,pay", "--out", out / "study.toml")
    assert_private(results, out)
    report, stored = text_of(out / "report.html"), text_of(results / "s.duckdb")
    assert "vega" in report and not re.findall("IDWVK|LBWVK|TYPED", report)
    assert "TYPED" not in stored or kind == "language"  # It reads every label as it is.
    assert str(tmp_path) not in stored
    if kind != "attribute":
        assert "IDWVK" in stored and "LBWVK" in stored
    if kind == "estimator":
        command("report", "s", "--content", "--out", out / "report.html")
        assert all(each in text_of(out / "report.html") for each in ("IDWVK", "LBWVK", "ZZQXJ"))


def test_only_plans_and_canary_folders_hold_rows_and_they_say_so(run, command, results, tmp_path):
    run("estimator")
    (tmp_path / "owner.py").write_text("def predict(rows):\n    return [[0.5, 0.1, 0.4]] * len(rows)\n")
    held, out, model = tmp_path / "held", tmp_path / "out", "--function=owner.py:predict"
    command("plan", "s", "--out", held / "plan.json")
    before = set(tmp_path.rglob("*"))
    command("verify", "s", "--plan", held / "plan.json", model, "--report", out / "verdict.html")
    assert set(tmp_path.rglob("*")) - before == {out, out / "verdict.html", results / "certificate.key"}
    assert not re.findall("IDWVK|LBWVK|TYPED", text_of(out / "verdict.html"))
    command("verify", "s", model, "--details", "--report", out / "details.html")
    command("ask", held / "plan.json", model, "--out", out / "responses.csv")
    command("canary", "new", "t.csv", "--label=label", "--id=id", "--pairs=20", "--out", held / "canaries")
    assert_private(results, out)
    for path in held.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    for rows, notice in (("plan.json", "plan.json"), ("canaries/enrol.csv", "canaries/ABOUT.txt")):
        assert MARKER.search(text_of(held / rows))
        assert re.search("(?is)holds.*rows.*delete .*once the verdict is given", text_of(held / notice))


def test_previews_can_be_stored_and_are_removed_again(run, results):
    run("group", "store.previews=true")
    for path in (results / "s.duckdb", *results.glob("s.work/previews-*"), *results.glob("s.work/roster-*")):
        assert MARKER.search(text_of(path)), path
    run("group", "store.previews=false")
    assert_private(results)
    assert "LBWVK" not in text_of(results / "s.duckdb")
    # The stored settings lack values, but it is still the same study, and its data can be found.
    with Results(results / "s.duckdb") as published:
        assert read_study_data(published).study.data.missing == ("TYPED refused",)


def test_a_row_is_read_from_the_data_while_that_is_unchanged(run, command, results, tmp_path):
    run("estimator")
    command("clean", "s")
    rows = pd.read_csv(tmp_path / "t.csv", dtype=str)
    with Results(results / "s.duckdb") as study:
        person = study.table("secrets")["sample"][5]
        shown = load_previews(study, [person, "nobody"])["row"]
        assert json.loads(shown[person]) == rows[rows["id"] == person].iloc[0].to_dict()
        assert shown["nobody"] is None
        rows[rows["id"] != person].to_csv(tmp_path / "t.csv", index=False)
        assert load_previews(study, [person])["row"].isna().all()
        assert "t.csv has been changed" in why_no_content(study)
    command("clean", "s", "--all")
    assert [path.name for path in results.iterdir() if path.suffix != ".lock"] == []


def test_a_convex_study_answers_from_its_data_as_from_stored_weights(run, command, results, tmp_path):
    asked = ("samples", "s", "--eta=0.37", "--format=csv")
    run("convex", "store.previews=true")
    stored = pd.read_csv(io.StringIO(command(*asked).stdout))
    run("convex")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(command(*asked).stdout)), stored)
    (tmp_path / "t.csv").unlink()
    assert "unchanged" in command(*asked, code=2).stderr
