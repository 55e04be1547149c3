"""The charts, and the tables behind them."""

import numpy as np
import pandas as pd
import pytest

from engine.charts.alignment import alignment_chart
from engine.charts.export import chart_data, styled, to_svg
from engine.charts.samples import halves_chart, histogram_chart
from engine.charts.secret_detail import effects_chart, responses_chart, roc_chart
from engine.charts.tradeoff import budget_chart, paired_chart, tradeoff_chart
from engine.reading.samples import Band
from engine.reading.selection import Selection, histogram
from engine.reading.tradeoff import (
    BOUND,
    REFERENCE,
    TRIALS,
    Lens,
    ellipses,
    fronts,
    paired_fronts,
    pareto,
    query_sets,
)
from engine.reading.view import View, completed
from engine.store.catalog import open_study
from tests.pages.studies import HOSTILE


@pytest.fixture(scope="module")
def reference(studies):
    with open_study(studies, "reference") as study:
        yield study


def test_every_chart_is_valid_titled_and_drawn_beside_its_floor(studies, reference):
    view = completed(reference)
    with open_study(studies, "hostile") as hostile:
        own = hostile, completed(hostile), HOSTILE[0]
        charts = [
            (tradeoff_chart(reference, view), "Noise floor"),
            (tradeoff_chart(reference, view, Lens(paper=True, level="p90", across="eta")), "Noise floor"),
            (budget_chart(reference, view, Lens(paper=True), "advantage"), "Noise floor"),
            (paired_chart((reference, view), own[:2]), "Noise floor"),
            (alignment_chart(reference, "target", view), "Noise floor"),
            (alignment_chart(reference, "queries", view, "_p99"), "Noise floor"),
            (histogram_chart(reference, view, Selection(band=Band(99))), "Noise floor"),
            (halves_chart(reference, view, "advantage", Band(99)), "second half"),
            (responses_chart(*own), "Trained without it"),
            (roc_chart(*own), "Chance"),
            (effects_chart(*own), "Within noise"),
        ]
    for chart, expected in charts:
        assert "tooltip" in str(chart.to_dict(validate=True))
        picture = to_svg(chart)
        assert expected in picture and picture.count("role-axis-title") == 2
        assert len(chart_data(chart)) and "url" not in str(styled(chart).get("data", ""))


def test_the_papers_view_pairs_each_estimate_with_its_own_floor(reference):
    view = completed(reference)
    stored = pareto(reference, view).iloc[0]
    ends = fronts(reference, view, Lens(paper=True)).query("budget == 30").set_index("curve")
    assert ends[["error", "advantage", "floor"]].T.to_dict("list") == {
        TRIALS: stored[["trial_error", "trial_advantage", "trial_floor"]].tolist(),
        REFERENCE: stored[["error_in_sample", "advantage_in_sample", "noise_floor"]].tolist(),
        BOUND: stored[["trial_error", "trial_bound", "trial_bound_floor"]].tolist(),
    }


@pytest.mark.parametrize(
    "lens", [Lens(), Lens(paper=True), Lens(sample="522"), Lens(paper=True, sample="522")]
)
def test_the_curve_runs_through_the_centroids_of_its_points(reference, lens):
    centroids = query_sets(reference, View(), lens).groupby("budget")[["error", "advantage"]].mean()
    curve = fronts(reference, View(), lens).head(30)[["error", "advantage"]]
    np.testing.assert_allclose(centroids, curve, atol=1e-5)


def test_an_ellipse_is_one_standard_deviation_in_every_direction():
    cloud = np.random.default_rng(0).multivariate_normal([0.5, 0.1], [[4e-2, -3e-3], [-3e-3, 4e-4]], 50)
    outline = ellipses(pd.DataFrame(cloud, columns=["error", "advantage"]).assign(budget=1))
    offsets = outline[["error", "advantage"]].to_numpy() - cloud.mean(0)
    np.testing.assert_allclose((offsets @ np.linalg.inv(np.cov(cloud.T)) * offsets).sum(1), 1)


def test_with_no_leak_the_histogram_follows_the_decoys(reference):
    bins = histogram(reference, completed(reference), Selection(band=Band(90)))
    assert bins["secrets"].sum() == 1000 == pytest.approx(bins["decoys"].sum())
    assert 100 <= bins["selected"].sum() <= 105
    assert (bins["secrets"].cumsum() - bins["decoys"].cumsum()).abs().max() < 60


@pytest.mark.parametrize("budget", [3, 7, 20])
def test_a_convex_curve_in_a_comparison_runs_up_to_any_budget(studies, reference, budget):
    with open_study(studies, "convex") as convex:
        rows = paired_fronts((reference, View()), (convex, View(budget=budget)))
    assert rows.loc[rows["study"].str.startswith("B: convex (method influence"), "budget"].max() == budget
