import pandas as pd

from tests.manual import DOCS, follow


def test_the_manual_leads_from_a_table_to_a_leakage_list(tmp_path):
    initial, _, _ = follow("how-to/data.md", "Worked example", tmp_path, "audit.repeats=2")
    assert "'customer_id' looks like the rows' ids" in initial
    customers, erased = (
        set(pd.read_csv(DOCS / "examples" / name)["customer_id"]) for name in ("loans.csv", "erase.csv")
    )
    leakage = pd.read_csv(tmp_path / "leakage.csv")
    assert set(leakage["sample"]) <= customers - erased
    assert len(leakage) == len(customers) - len(erased) - 80
    assert leakage["exposure"].is_monotonic_decreasing
    assert leakage["exposure"].mean() > 0
