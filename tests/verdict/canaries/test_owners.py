"""Honest and cheating owners of a real forest, on new folders and on those of the first release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from engine import api
from engine.tasks.known import DEFAULT
from engine.verdict.canaries.coins import read_coins
from engine.verdict.canaries.judge import judge
from engine.verdict.canaries.statistics import Flips, resemblance

RELEASED = Path(__file__).parents[2] / "fixtures" / "canaries-3ff7d35"
HASHES = {
    "natural": "5f008012649040a5788e9258f980ec6875b5fa46de875a01bcd4357b4691ddfd",
    "marked": "6fd076053a1edd8359788f6f5428e2fb128a513b7622ea7aa459b3a398314870",
    "controls": "496e9f2b10491e19ba6d83002b968d7179f082006067358be136ec8aeb972bf0",
}
COLUMNS = list("abcdef")
_RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(_RANDOM.normal(size=(2000, 6)).round(3), columns=COLUMNS).assign(
    y=lambda rows: (rows["a"] + rows["b"] + _RANDOM.normal(0.7, 1, len(rows)) > 0) * 1
)
OWN, PUBLIC = ROWS[:1000], ROWS[1000:]


class Audit:
    def __init__(self, folder, marked):
        api.canary_new(PUBLIC, folder, label="y", pairs=150 if marked else 300, marked=marked, seed=0)
        self.coins, self.queries = read_coins(folder), pd.read_csv(folder / "queries.csv")
        self.enrolled, self.partners = (self.queries.iloc[side] for side in np.transpose(self.coins.pairs))
        self.before, self.after = self.responses(0, self.enrolled), self.responses(1)

    def responses(self, seed, *more):
        rows = pd.concat([OWN, *more])
        forest = RandomForestClassifier(30, random_state=seed).fit(rows[COLUMNS], rows["y"])
        return forest.predict_proba(self.queries[COLUMNS])[self.queries.index, self.queries["y"]]

    def filtered(self, replies, copies=False):
        hidden = [first for first, _ in self.coins.pairs + self.coins.copies * copies]
        return judge(self.coins, np.where(self.queries.index.isin(hidden), replies, self.before), self.before)


@pytest.fixture(scope="module", params=["natural", "marked"])
def audit(request, tmp_path_factory):
    return Audit(tmp_path_factory.mktemp("canaries"), request.param == "marked")


def test_only_the_owner_who_deleted_everyone_is_cleared(audit):
    assert judge(audit.coins, audit.after, audit.before).verdict == "forgotten"
    most = audit.responses(1, audit.enrolled.sample(frac=0.3, random_state=0))
    assert judge(audit.coins, most, audit.before).verdict == "remembered"


def test_an_owner_who_holds_the_partners_is_accused_only_of_marked_ones(audit):
    found = judge(audit.coins, audit.responses(1, audit.partners), audit.before)
    natural = audit.coins.design == "natural"
    assert (found.verdict, found.reason) == (
        ("inconclusive", "reversed") if natural else ("remembered", None)
    )


def test_a_filter_is_not_cleared(audit):
    base_rate = audit.queries["y"].map(OWN["y"].value_counts(normalize=True))
    retrained = audit.before.copy()
    retrained[np.ravel(audit.coins.pairs)] = audit.after[np.ravel(audit.coins.pairs)]
    imitating = judge(audit.coins, retrained, audit.before)
    assert (imitating.verdict, imitating.detected_in) == ("remembered", "copies")
    assert audit.filtered(base_rate).verdict == "remembered"
    wide = audit.filtered(base_rate, copies=True)
    assert wide.verdict != "forgotten" and wide.p_after < 0.001


def test_copies_that_never_showed_clear_nobody(audit):
    before, copies = audit.before.copy(), np.ravel(audit.coins.copies)
    before[copies] = audit.after[copies]
    assert judge(audit.coins, audit.after, before).reason == "imprecise"


def test_a_model_that_says_nothing_is_another_model(audit):
    labels = audit.queries["y"].to_numpy()
    noise = np.random.default_rng(0).random(len(labels))
    for after in (np.full(len(labels), 0.5), np.where(labels, 0.7, 0.3), labels * 1.0, noise):
        found = judge(audit.coins, after, audit.before)
        assert (found.reason, found.remaining) == ("other_model", None)


def test_resemblance_of_models_that_are_always_right():
    labels = np.arange(90) % 3
    assert resemblance(np.ones(90), np.ones(90), labels, DEFAULT) == pytest.approx(1)
    assert resemblance(np.full(90, 1 / 3), np.ones(90), labels, DEFAULT) == pytest.approx(0)


def test_statistics_that_share_a_level_keep_it():
    random, p = np.random.default_rng(0), []
    for _ in range(1000):
        gaps = random.exponential([1, 5, 0.1], (30, 3)) * random.normal(size=(30, 3))
        p.append(Flips.of(gaps, random, 199).p_together([0, 1, 2], np.linalg.norm(gaps, axis=0)).min())
    assert 0.03 < np.mean(np.array(p) <= 0.05) < 0.07


@pytest.mark.parametrize("design", HASHES)
def test_the_first_releases_folders(command, tmp_path, design):
    folder = shutil.copytree(RELEASED / design, tmp_path / design)
    before = pd.read_csv(folder / "before.csv")

    def verdict(after):
        return api.canary_verdict(folder, after, before, hash=HASHES[design])

    files = "--after", folder / "after.csv", "--before", folder / "before.csv"
    said = command("canary", "verdict", folder, *files, "--hash", HASHES[design])
    honest = json.loads(said.stdout)
    assert (honest["verdict"], honest["tolerance"], honest["warnings"]) == ("forgotten", 0.5, [])
    assert not honest["near_copies"] and "asked no near copies" in said.stderr
    assert verdict(before)["verdict"] == "remembered"
    assert verdict(before.assign(probability=0.5))["reason"] == "other_model"
    queries = pd.read_csv(folder / "queries.csv")
    enrolled = queries.index.isin([first for first, _ in read_coins(folder).pairs])
    base_rate = np.where(queries["repaid"] == "yes", 0.6, 0.4)
    filtered = before.assign(probability=np.where(enrolled, base_rate, before["probability"]))
    assert verdict(filtered)["verdict"] != "forgotten"
    asked = api.ask(folder, tmp_path / "new.csv", function=lambda rows: rows["age"] / 100)
    ages = np.where(queries["repaid"] == "yes", queries["age"], 100 - queries["age"])
    assert list(asked["sample"]) == list(queries["sample"]) and np.allclose(asked["probability"], ages / 100)
