import numpy as np
import pandas as pd

from tests.manual import follow


def test_the_manual_leads_from_three_tables_to_a_study_and_back(tmp_path):
    _, listed = follow("how-to/import.md", "Worked example", tmp_path)
    assert "exposure" in listed
    written = pd.read_csv(tmp_path / "responses.csv").query("eta == 1")
    with np.load(tmp_path / "mine.npz") as arrays:
        np.testing.assert_allclose(
            arrays["honest"], written["response"].to_numpy().reshape(32, 300), rtol=1e-6
        )
        assert (arrays["role"] == "forget").sum() == 20
