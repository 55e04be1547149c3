import pytest
from streamlit.testing.v1 import AppTest

from engine.charts import attributes as charts
from engine.charts.export import chart_data
from engine.dashboard_key import dashboard_key
from engine.reading.attribute import focus
from engine.store.attributes import attribute_table
from engine.store.reader import Results


@pytest.mark.parametrize(
    "address", [{}, {"attack": "blackbox_tree_forest", "private": "1", "candidates": "outside"}]
)
def test_the_page_opens_with_what_the_model_adds(planted, address, monkeypatch):
    monkeypatch.setenv("UNLEARN_AUDIT_RESULTS", str(planted.parent))
    page = AppTest.from_string("from pages.frame import draw\ndraw('attributes')", default_timeout=120)
    page.query_params.update({"study": "planted", "key": dashboard_key(planted.parent), **address})
    page.run()
    assert not page.exception
    opening = next(text.value for text in page.markdown if text.value.startswith(("Yes", "Not detectably")))
    assert ("the private model" in opening) == bool(address)
    assert len(page.subheader) == (4 if address else 6)


def test_charts_draw_the_stored_figures(planted):
    with Results(planted) as results:
        chosen = focus(results)
        stored = attribute_table(results, "ppv", chosen)["ppv"].item()
        for build, series, axis, place in [
            (charts.ppv_over_k, "neuron", "k", chosen.k),
            (charts.ppv_over_known, "neuron", "known", chosen.known),
            (charts.with_and_without_privacy, "plain", "known", chosen.known),
            (charts.ppv_over_eta, "retrain", "eta", 0),
        ]:
            drawn = chart_data(build(results, chosen))
            point = drawn.loc[(drawn["series"] == series) & (drawn[axis] == place), "ppv"]
            assert point.unique().item() == pytest.approx(stored)
