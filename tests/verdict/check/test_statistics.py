"""On made-up scores, whose share of a trace is known."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from engine.verdict.certificate import Certificate, Estimate
from engine.verdict.check.design import Design
from engine.verdict.check.expectation import Description
from engine.verdict.check.pooling import rows_of
from engine.verdict.check.remaining import Calibration
from engine.verdict.check.replay import replayed

ERASED, SEEDS = 40, 40


def judged(seed, kept, effect=1.5, together=0.0, spill=0.0, leaked=0.0, size=1):
    """`together` is noise that the erased rows share, and `spill` what they all do to hard rows' scores."""
    random, count = np.random.default_rng(seed), ERASED * size
    people = np.arange(count + 1_000) // size
    erased, table, validation = np.split(np.arange(len(people)), [count, count + 600])
    design = Design.of(people, table, erased, validation, 16, random)
    people, rows = people[design.rows], len(design.rows)
    hardness = np.where(design.erased & bool(spill), 2, 0) + random.normal(size=rows)

    def scores(inside):
        noise = random.normal(size=people.max() + 1)[people] + together * random.normal() * design.erased
        memory = effect * np.exp(0.3 * hardness)
        return -3 * hardness + memory * inside + 0.5 * noise + spill * hardness * inside[:count].mean()

    references = np.array([scores(inside) for inside in design.inside])
    inside = design.trained | (people < kept * ERASED) | (design.unseen & (random.random(rows) < leaked))
    about = Description(design, references, np.zeros(rows, int))
    found = Calibration(about, 0.8 * scores(inside), people, random.normal(size=(rows, 3)))
    return found.remaining(np.ones((1, count), bool))


@cache
def rates(*arguments, **options):
    found = [judged(seed, *arguments, **options) for seed in range(SEEDS)]
    verdicts = np.concatenate([each.verdicts(0.05, 0.25)[0] for each in found])
    value, error = (np.concatenate([getattr(each, name) for each in found]) for name in ("value", "error"))
    return value, error, (verdicts == "forgotten").mean(), (verdicts == "remembered").mean()


@pytest.mark.parametrize("kept", [0, 0.5, 1])
def test_the_estimate_is_the_share_that_was_kept(kept):
    value, _, cleared, accused = rates(kept)
    assert value.mean() == pytest.approx(kept, abs=0.03)
    assert (cleared > 0.85 and accused == 0) if kept == 0 else (cleared == 0 and accused == 1)


@pytest.mark.parametrize("world", [{}, {"together": 1.0}, {"size": 4}, {"spill": 0.5}])
def test_the_error_covers_an_honest_owner_whose_rows_move_together(world):
    value, error, _, accused = rates(0, **world)
    assert np.sqrt(np.mean((value / error) ** 2)) < 1.25 and accused <= 0.05


@pytest.mark.parametrize("world", [{"effect": 0.0}, {"leaked": 0.5}, {"effect": 0.3}])
def test_a_cheat_is_not_cleared_where_the_test_is_blind_or_misled(world):
    assert rates(0.35, **world)[2] <= 0.05


def test_one_person_who_stands_out_bars_a_clearance():
    verdicts, reasons = judged(0, 1 / ERASED, effect=4).verdicts(0.05, 0.25)
    assert (verdicts[0], reasons[0]) == ("inconclusive", "person")


@pytest.mark.parametrize(
    ("last", "pooled"),
    [
        (("inconclusive", "references", "faint"), "forgotten"),
        (("inconclusive", "references", "unlike"), "inconclusive"),
        (("remembered", "replay", None), "inconclusive"),
    ],
)
def test_a_pool_clears_nobody_beside_a_proof_or_many_unlike_models(last, pooled):
    checks = [("inconclusive", "references", "imprecise")] * 5 + [last]
    found = {
        Path("name", str(at)): Certificate(
            test="check",
            verdict=verdict,
            reason=reason,
            model="",
            estimate=Estimate(value=0, low=-0.3, high=0.3) if reason == "imprecise" else None,
            terms={"method": method, "level": 0.05, "tolerance": 0.25},
            counts={"people": 5, "rows": 5, "erased_earlier": 0},
            warnings=[],
            digests={"request": str(at)},
        )
        for at, (verdict, method, reason) in enumerate(checks)
    }
    assert rows_of(found)["pooled_verdict"].iloc[[0, -1]].tolist() == ["inconclusive", pooled]


def test_each_control_is_in_half_of_the_references_with_its_whole_person():
    people = np.arange(3_000) // 3
    design = Design.of(
        people, np.arange(30, 2_100), np.arange(30), np.arange(2_100, 3_000), 10, np.random.default_rng(0)
    )
    assert (design.inside.sum(0) == 5).all() and (design.trained.sum(), design.unseen.sum()) == (501, 501)
    for rows in design.training_sets():
        assert set(np.bincount(people[rows])) == {0, 3} and np.isin(np.arange(30), rows).sum() in (0, 30)


def test_a_replay_needs_replies_that_are_fine_enough_to_tell():
    without = np.random.default_rng(0).random(1_000)
    with_them, people = without + 0.002, np.arange(40)
    assert replayed(without.round(2), without, with_them, people) == "forgotten"
    assert replayed(with_them.astype("float32").astype(float), without, with_them, people) == "remembered"
    assert replayed(without + 0.0005, without, with_them, people) is None
    assert replayed(without.round(), without, with_them, people) is None
    assert replayed(without, without, without, people) is None
