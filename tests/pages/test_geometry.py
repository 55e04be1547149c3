import re

import numpy as np
import pytest

from engine.charts import certificates, convex_alignment, convex_target
from engine.charts.convex_plane import plane_chart
from engine.charts.export import chart_data, to_svg
from engine.reading.geometry import smooth_curves, target_row, trial_points, usual_target
from engine.reading.view import View
from engine.store.reader import Results
from tests.pages.studies import call

SMALL = (
    "forget.size=4 forget.sizes=[4] forget.repeats=1 audit.trials=100 audit.repeats=2 audit.budgets=[5] "
    "unlearn.methods=['newton']"
)
SEPARABLE = "\n".join(
    [
        "x1,x2,label",
        "0,9,owl",
        *(f"{side * (2 + i / 10)},{i % 3},{side}" for i in range(8) for side in (-1, 1)),
    ]
)
EDGES = {
    "honest": "unlearn.etas=[1]",
    "empty": "forget.size=0",
    "blind": "audit.queries={folder}/far.csv",
    "separable": "data.source={folder}/separable.csv",
    "hidden": "store.previews=false",
}
VIEW = View("newton", 0.35, "random", 7, 0.13)


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edges")
    (folder / "far.csv").write_text("x1,x2,label\n900,900,0\n")
    (folder / "separable.csv").write_text(SEPARABLE)
    for name, override in (EDGES | {"plain": "seed=0"}).items():
        settings = [*SMALL.split(), "data.per_class=8", override.format(folder=folder)]
        call(folder, "run", "convex", "--name", name, *(f"--set={each}" for each in settings))
    return folder


def words(test):
    kinds = (test.markdown, test.caption, test.info, test.warning, test.metric)
    return " ".join(str(each.value) for kind in kinds for each in kind).replace("\\", "")


@pytest.mark.parametrize("study", EDGES)
def test_no_page_of_an_edge_case_shows_nan(page, edges, study):
    general = ("overview", "tradeoff", "samples", "sample") if study == "honest" else ()
    for address in (*general, "alignment", "geometry"):
        said = words(page(address, edges, study=study))
        assert said
        assert not re.search(r"(?i)\b(nan|inf)\b", said), address
    assert ("γ_Q is undefined" in said) == (study in ("honest", "empty", "blind"))


def test_the_page_follows_its_address_off_the_studys_grid(page, edges):
    with Results(edges / "plain.duckdb") as study:
        secret = usual_target(study)
        row = target_row(study, VIEW, secret)
    said = words(page("geometry", edges, study="plain", sample=secret, **VIEW.given()))
    assert (
        f"error {row['error']:.3f} and gives an advantage of {row['advantage']:.3f} about sample {secret}"
        in said
    )


def test_the_drawn_curves_pass_through_the_exact_values(edges):
    with Results(edges / "plain.duckdb") as study:
        secret = usual_target(study)
        points = trial_points(study, VIEW.without("sigma"), secret)
        ends = smooth_curves(points).merge(points, on=["budget", "sigma"])
        assert len(ends) == 4
        for name in ("error", "advantage", "bound"):
            assert ends[f"{name}_x"].tolist() == pytest.approx(ends[f"{name}_y"].tolist())
        row, arrows = (
            target_row(study, VIEW, secret),
            chart_data(convex_target.decomposition_chart(study, VIEW, secret)),
        )
        assert np.hypot(*arrows.set_index("vector").loc["p", ["along", "across"]]) == pytest.approx(
            row["p_norm"] / 0.13
        )


@pytest.mark.parametrize("study", ["plain", "honest"])
def test_every_chart_renders_without_nan(edges, study):
    view = View("newton", 0.5 if study == "plain" else 1.0, "random", 5, 0.05)
    builds = [
        plane_chart,
        convex_target.decomposition_chart,
        convex_target.ladder_chart,
        convex_target.shifts_chart,
    ]
    builds += [convex_target.pareto_chart, convex_target.collapse_chart]
    if study == "plain":
        builds += [certificates.first_order_chart, certificates.bounds_chart]
        builds += [convex_alignment.eta_chart, convex_alignment.queries_chart]
    with Results(edges / f"{study}.duckdb") as results:
        for build in builds:
            drawn = re.sub(r'base64,[^"]*', "", to_svg(build(results, view, usual_target(results))))
            assert "role-mark" in drawn
            assert "NaN" not in drawn, build.__name__
