"""32 real ResNet-18s on CIFAR-10, against values computed apart from the product."""

import io
from pathlib import Path

import pandas as pd
import pytest

REFERENCE = Path(__file__).parents[1] / "reference" / "cifar10-salun"


def table(outcome):
    return pd.read_csv(io.StringIO(outcome.stdout))


def test_fixed_queries_give_the_expected_value_for_every_target(command):
    command(
        "import",
        REFERENCE / "responses.npz",
        "--name",
        "ref",
        "--set",
        f"audit.queries={REFERENCE / 'queries.csv'}",
    )
    expected = pd.read_csv(REFERENCE / "expected.csv", index_col="sample")
    found = table(command("samples", "ref", "--eta", "0.5", "--format", "csv")).set_index("sample")
    assert len(found) == len(expected)
    assert (found[expected.columns] - expected).abs().max(axis=None, skipna=False) < 1e-4
    assert found["exposure"].mean() == pytest.approx(0.35, abs=0.01)
    assert found["exposure"].quantile(0.9) == pytest.approx(0.9, abs=0.02)


def test_drawn_queries_give_the_papers_estimate_and_show_it_to_be_noise(command):
    said = command("import", REFERENCE / "responses.npz", "--set", "audit.protocols=[random,forget]").stdout
    assert "No leak was detected" in said
    rows = table(command("pareto", "responses", "--budget", "30", "--format", "csv")).set_index(
        ["protocol", "eta"]
    )
    assert rows["error"].tolist() == pytest.approx([0.11, 0.86, 0.99, 0.00, 0.31, 0.99], abs=0.03)
    middle = rows.xs(0.5, level="eta")
    assert middle["advantage"].tolist() == pytest.approx([0, 0], abs=0.005)
    assert middle[["advantage_in_sample", "noise_floor"]].to_numpy() == pytest.approx(0.67, abs=0.01)
