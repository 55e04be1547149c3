import io

import numpy as np
import pandas as pd
import pytest

STUDY = """
data = {source = "clinics.csv", validation = 100}
forget = {size = 10}
model = {hidden = []}
train = {models = 64, epochs = 3, batch_size = 128}
unlearn = {methods = ["ga"], etas = [0.5], epochs = 2, strength = 0.01}
audit = {protocols = ["random"], repeats = 5, decoys = 1000}
"""


@pytest.fixture
def leakage(command, tmp_path):
    """Runs a study where clinic 0 alone gives its patients the label 1, and nothing else matters."""
    random = np.random.default_rng(0)
    clinic = np.append(random.integers(0, 6, 898), [6, 6, 6])
    label = (clinic == 0) | (random.random(901) < 0.2)
    table = pd.DataFrame({"clinic": clinic, "x": random.normal(size=901), "label": label})
    table.to_csv(tmp_path / "clinics.csv", index=False)

    def run(secrets):
        (tmp_path / "s.toml").write_text(f"{STUDY}secrets = {secrets}\n")
        command(
            "run", tmp_path / "s.toml", "--set=data.drop=clinic", "--set=store.previews=true", "--device=cpu"
        )
        return pd.read_csv(io.StringIO(command("samples", "s", "--format", "csv").stdout), index_col="sample")

    return run


def test_the_group_that_moves_the_model_leaks_and_a_tiny_one_does_not(leakage):
    rows = leakage('{group = "clinic", hold_out = "rows"}')
    assert rows.loc["clinic=0", "advantage"] > 0.8
    assert rows.loc["clinic=6", "q_value"] > 0.05


@pytest.mark.parametrize(("shares", "leaks"), [([0.3, 0.05], True), ([0.3, 0.3], False)])
def test_a_property_leaks_only_when_its_shares_differ(leakage, shares, leaks):
    rows = leakage(f'{{column = "clinic", value = 0, shares = {shares}}}')
    assert (rows["q_value"].item() < 0.05) == leaks
