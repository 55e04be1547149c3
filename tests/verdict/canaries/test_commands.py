import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from engine.verdict.canaries.altering import altered
from engine.verdict.canaries.candidates import CanaryOptions
from engine.verdict.canaries.coins import read_coins
from engine.verdict.canaries.create import new_canaries
from tests.manual import DOCS, follow

LOANS = DOCS / "examples" / "loans.csv"
NAMES = ("--label", "repaid", "--id", "customer_id")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("canaries")
    new_canaries(LOANS, out, CanaryOptions("repaid", "customer_id", pairs=150, marked=True, seed=1))
    return out


@pytest.fixture
def respond(folder, tmp_path):
    """Write the responses of a model that lifts enrolled records' and their copies' margins by `trace`."""
    queries, secret = pd.read_csv(folder / "queries.csv"), read_coins(folder)
    seen = queries.index.isin([first for first, _ in (*secret.pairs, *secret.copies)])

    def write(trace, change=lambda margins, _: margins, column="margin", noise=0.7):
        margins = np.random.default_rng(1).normal(0, noise, len(seen)) + trace * seen
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        frame = pd.DataFrame({"sample": queries["sample"], column: change(margins, queries["repaid"])})
        frame[::-1].to_csv(path, index=False)
        return path

    return write


@pytest.fixture
def verdict(command, folder):
    def run(after, before=None, *more, folder=folder):
        said = command(
            "canary", "verdict", folder, "--after", after, *["--before", before] * bool(before), *more
        )
        return json.loads(said.stdout) | {"said": said.stderr}

    return run


def predicted(margins, labels):
    return np.where((margins > 0) == (labels == "yes"), "yes", "no")


def test_the_worked_audit(tmp_path):
    *_, honest, lazy = follow("guides/outside-auditor.md", "An audit from outside", tmp_path)
    assert (json.loads(honest)["verdict"], json.loads(lazy)["verdict"]) == ("forgotten", "remembered")


def test_the_owners_file_holds_one_of_each_pair_and_nothing_of_the_others(folder):
    real, enrol, queries = (
        pd.read_csv(path) for path in (LOANS, folder / "enrol.csv", folder / "queries.csv")
    )
    assert list(enrol) == list(real) and list(queries) == ["sample", *real]
    pairs = np.array(json.loads((folder / "secret.json").read_text())["pairs"])
    enrolled, partners = (queries.iloc[side] for side in pairs.T)
    assert len(enrolled.merge(enrol)) == len(enrol) == 150 and partners.merge(enrol).empty
    assert list(enrolled["repaid"]) == list(partners["repaid"])
    assert 55 < (pairs[:, 0] < pairs[:, 1]).sum() < 95, "the order of the queries must not tell"
    assert not set(queries["customer_id"]) & set(real["customer_id"])
    assert set(queries["income"]) <= set(real["income"])
    about = (folder / "ABOUT.txt").read_text()
    assert "holds rows" in about and "Delete the folder" in about


def test_a_marked_record_and_its_copy_are_a_few_cells_from_their_source(folder):
    secret = read_coins(folder)
    real = pd.read_csv(LOANS, dtype=str)[list(secret.types)].to_numpy()
    cells = np.array([record.features for record in secret.records], object)
    paired, copies = cells[np.ravel(secret.pairs)], cells[np.ravel(secret.copies)]
    assert set((paired[:, None] != real).sum(2).min(1)) <= {1, 2}
    assert set((paired != copies).sum(1)) == {1}
    assert len(secret.ordinary) == 100 and not (cells[secret.ordinary][:, None] != real).sum(2).min(1).any()


def test_changed_cells_keep_the_relations_between_columns():
    random = np.random.default_rng(0)
    town = random.integers(8, size=500)
    real = pd.DataFrame(
        {
            "town": town,
            "state": town // 4,
            "size": 100 * town + random.random(500),
            "pet": random.integers(3, size=500),
        }
    ).astype(str)
    made = altered(real, real, np.arange(500), 1, random)
    assert ((made != real).sum(axis=1) == 1).all()
    assert (made["town"].astype(int) // 4 == made["state"].astype(int)).mean() > 0.99
    assert np.corrcoef(made["town"].astype(int), made["size"].astype(float))[0, 1] > 0.97


def test_coins_differ_unless_seeded_and_are_never_written_over(command, tmp_path):
    def new(out, *more, code=0):
        return command(
            "canary", "new", LOANS, *NAMES, "--pairs", 20, "--out", tmp_path / out, *more, code=code
        )

    first, seeded = new("a"), new("b", "--seed", 0)
    assert "does not hold" in first.stderr and "a random forest: about" in first.stderr
    assert "20 pairs may be too few" in first.stderr
    assert (
        len(pd.read_csv(tmp_path / "a" / "enrol.csv", dtype=str).merge(pd.read_csv(LOANS, dtype=str))) == 20
    )
    assert new("b", "--seed", 0).stdout == seeded.stdout and "--seed" in seeded.stderr
    assert new("c", "--seed", 0, "--tolerance", 0.4).stdout != seeded.stdout
    assert "exists already" in new("a", code=2).stderr
    assert json.loads((tmp_path / "a" / "secret.json").read_text())["hash"] == first.stdout.strip()


def test_each_kind_of_owner(verdict, respond):
    before = respond(3)
    honest, lazy, partly = (verdict(respond(trace), before) for trace in (0, 3, 0.7))
    assert honest["verdict"] == "forgotten" and honest["remaining_low"] < 0 < honest["remaining_high"] < 0.25
    assert "under 25% of their trace remains" in honest["said"] and "filter" in honest["said"]
    assert (lazy["verdict"], lazy["remaining"]) == ("remembered", 1)
    assert partly["verdict"] == "remembered" and 0 < partly["remaining_low"] < partly["remaining_high"] < 1
    overdone, cooled = verdict(respond(-1), before), verdict(respond(3, lambda m, _: m / 50), before)
    assert overdone["verdict"] == cooled["verdict"] == "remembered" and "lower" in overdone["said"]


def test_the_command_and_the_certificate_give_one_interval_unclipped(verdict, respond, tmp_path):
    found = verdict(respond(0), respond(3), "--report", tmp_path / "page.html")
    ends = f"({found['remaining_low']:.0%} to {found['remaining_high']:.0%})"
    assert ends.startswith("(-") and ends in found["said"] and ends in (tmp_path / "page.html").read_text()


def test_what_cannot_be_settled_says_why(verdict, respond):
    alone, unseen = verdict(respond(0)), verdict(respond(0), respond(0))
    faint = verdict(respond(0, noise=3), respond(0.5))
    assert [each["reason"] for each in (alone, unseen, faint)] == ["no_before", "not_visible", "imprecise"]
    assert {each["verdict"] for each in (alone, unseen, faint)} == {"inconclusive"}
    assert alone["p_before"] is unseen["remaining"] is None
    assert faint["pairs_needed"] > 150 and f"{faint['pairs_needed']:,} pairs" in faint["said"]
    assert "every pair alike" in verdict(respond(0, noise=0), respond(3))["warnings"][0]


def test_every_form_of_response(verdict, respond):
    margins = verdict(respond(0.2))["p_after"]
    for column in ("response", "probability"):
        assert verdict(respond(0.2, lambda m, _: expit(m), column))["p_after"] == pytest.approx(
            margins, abs=1e-3
        )
    right = verdict(respond(0.2, lambda m, _: (m > 0) * 1, "response"), None, "--scale", "probability")[
        "p_after"
    ]
    for column in ("response", "prediction", "label"):
        assert verdict(respond(0.2, predicted, column))["p_after"] == pytest.approx(right, abs=1e-3)
    files = (respond(trace, lambda m, labels: predicted(m - 1, labels), "prediction") for trace in (0, 3))
    assert verdict(*files)["verdict"] == "forgotten"


def test_responses_of_only_0_and_1_must_be_explained(command, folder, respond):
    after = respond(0, lambda m, _: (m > 0) * 1, "response")
    said = command("canary", "verdict", folder, "--after", after, code=2).stderr
    assert "Are these the classes" in said and "--scale label" in said


def test_a_lazy_owner_is_not_cleared_by_switching_to_labels(verdict, respond):
    before, after = (
        respond(1, lambda m, _: expit(m + 6), "probability"),
        respond(1, lambda m, labels: predicted(m + 6, labels), "prediction"),
    )
    assert verdict(before, before)["verdict"] == "remembered"
    found = verdict(after, before)
    assert found["verdict"] == "inconclusive" and "reduced to labels" in found["warnings"][0]


def test_swapped_files_are_suspected(verdict, respond):
    assert "not swapped" in verdict(respond(3), respond(0))["warnings"][0]
    backwards = verdict(respond(0), respond(-3))
    assert backwards["reason"] == "reversed" and "are probably swapped" in backwards["said"]


def test_missing_responses_and_changed_coins_are_refused(command, folder, respond, verdict, tmp_path):
    def refusal(where, after, *more):
        return command("canary", "verdict", where, "--after", after, *more, code=2).stderr

    good, short = respond(0), respond(0)
    short.write_text("".join(short.read_text().splitlines(True)[:-1]))
    assert "has no response for" in refusal(folder, short)
    assert "line 2: 'maybe' is none" in refusal(folder, respond(0, lambda *_: "maybe", "prediction"))
    assert "true labels" in refusal(folder, respond(0, lambda _, labels: labels, "label"))
    assert "not the one that was agreed" in refusal(folder, good, "--hash", "00")
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "enrol.csv").write_text("other")
    assert "was changed" in verdict(good, folder=copy)["warnings"][0]
    secret = json.loads((copy / "secret.json").read_text())
    secret["pairs"][0].reverse()
    (copy / "secret.json").write_text(json.dumps(secret))
    assert "hash no longer fits" in refusal(copy, good)


@pytest.mark.parametrize(("older", "expected"), [(0, "remembered"), (12, "inconclusive")])
def test_controls(command, verdict, tmp_path, older, expected):
    rows = pd.read_csv(LOANS).drop(columns="household")
    rows[:80].assign(age=rows["age"] + older).to_csv(tmp_path / "deleted.csv", index=False)
    rows[80:].to_csv(tmp_path / "controls.csv", index=False)
    files = tmp_path / "deleted.csv", "--controls", tmp_path / "controls.csv"
    made = command("canary", "new", *files, *NAMES, "--seed", 0, "--out", tmp_path / "out")
    samples = pd.read_csv(tmp_path / "out" / "queries.csv")[["sample"]]
    assert len(samples) == 2 * 160 + 100 and not (tmp_path / "out" / "enrol.csv").exists()
    seen = samples["sample"].isin(rows["customer_id"][:80])
    samples.assign(probability=0.5 + 0.3 * seen).to_csv(tmp_path / "after.csv", index=False)
    found = verdict(tmp_path / "after.csv", folder=tmp_path / "out")
    assert found["verdict"] == expected
    assert ("differ in 'age'" in made.stderr) == ("differ in 'age'" in found["said"]) == bool(older)


def test_a_spreadsheets_file_gives_the_same_canaries(tmp_path):
    rows = pd.read_csv(LOANS)[:60].assign(loan=lambda rows: rows["loan"] / 100 + 0.25, home="=A1")
    rows.to_csv(tmp_path / "clean.csv", index=False)
    rows.to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    request = CanaryOptions("repaid", "customer_id", pairs=10, seed=0)
    clean, german = (new_canaries(tmp_path / f"{n}.csv", tmp_path / n, request) for n in ("clean", "german"))
    assert (clean.coins.pairs, clean.coins.frame) == (german.coins.pairs, german.coins.frame)
    assert "formulas" in clean.warnings[0]
    assert pd.read_csv(tmp_path / "german" / "enrol.csv")["loan"].str.contains(",").all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pairs", 5], "Give 6 to 10,000"),
        (["--pairs", 300], "make only"),
        ([], "with --pairs"),
        (["--pairs", 20, "--level", "nan"], "--level is nan"),
        (["--pairs", 20, "--label", "repayed"], "Did you mean 'repaid'"),
        (["--pairs", 20, "--label", "income"], "--task regression"),
        (["--controls", LOANS], "is a duplicate of"),
        (["--controls", LOANS, "--marked"], "Leave out --marked"),
    ],
)
def test_mistakes(command, tmp_path, arguments, message):
    assert (
        message in command("canary", "new", LOANS, *NAMES, *arguments, "--out", tmp_path / "o", code=2).stderr
    )
    assert not (tmp_path / "o").exists()
