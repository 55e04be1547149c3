"""Methods and defences are ranked only where their intervals are apart."""

import pandas as pd
import pytest

from engine.assessment.defences import best_defence
from engine.assessment.methods import Contest, adds_most, hides_skipping
from engine.reading.comparison import Question
from engine.wording.comparison import equal_error


def rows(name, **figures):
    """Each is a value, and its interval's half-width."""
    return pd.DataFrame(
        [(method, value, value - half, value + half) for method, (value, half) in figures.items()],
        columns=["method", name, f"{name}_low", f"{name}_high"],
    )


@pytest.mark.parametrize(("half", "ranked"), [(0.09, True), (0.11, False)])
def test_methods_are_ranked_only_where_their_intervals_are_apart(half, ranked):
    found = Contest.of(rows("x", trained=(0.9, 0.1), b=(0.3, half), a=(0.1, half)), "x")
    assert list(found.figures) == ["a", "b"] and found.before.value == 0.9
    assert found.ranked == ranked and found.above(0) == ["a", "b"][not ranked :]
    assert found.below(0.3) == ["a"] and not Contest.of(rows("x", a=(0.1, half)), "absent")


def test_the_largest_of_several_gains_must_pass_a_wider_interval():
    assert adds_most(Contest.of(rows("x", a=(0.12, 0.1)), "x")) == "a"
    assert adds_most(Contest.of(rows("x", a=(0.12, 0.1), b=(0, 0.1)), "x")) is None
    assert adds_most(Contest.of(rows("x", a=(0.12, 0.1), b=(0.1, 0.01)), "x")) == "b"


def test_skipping_is_hidden_where_the_overview_says_so():
    assert hides_skipping(Contest.of(rows("x", a=(0.25, 0.1), b=(0.35, 0.1)), "x")) == ["b"]


def test_a_leak_at_an_equal_error_is_not_written_as_an_error():
    found = rows("advantage_at_error", a=(0.97, 0.03)).assign(error=0.1, budget_at_error=3)
    assert "0.970 (0.940 to 1.000)" in equal_error(found, Question(error=0.1))[0]


def test_a_defence_wins_only_at_the_same_error_and_if_a_verdict_can_use_it():
    leaks = {"none": (0.3, 0.05), "noise": (0.22, 0.05), "designed": (0, 0.05), "output_dp": (0, 0.05)}
    table = rows("advantage", **leaks, score_only=(0.1, 0.05)).rename(columns={"method": "defence"})
    table["reached"] = table["defence"] != "output_dp"
    assert best_defence(table)["defence"] == "score_only" and best_defence(table[:-1]) is None
