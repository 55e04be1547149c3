"""With `store.previews = false`, no warning or note keeps a cell."""

import numpy as np
import pandas as pd
import pytest

from engine.data.messages import without_private
from tests.kinds.surrogates.studies import TINY, record, sets


@pytest.fixture
def options(tmp_path):
    random = np.random.default_rng(0)
    table = {
        "dx": random.choice(["ZZ flu", "zz flu", "ZZ cold"], 120),
        "pay": random.normal(size=120),
        "label": ["ZZ rare", *random.choice(["ZZ no", "ZZ yes"], 119)],
    }
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    return [TINY, *sets(data__source=tmp_path / "t.csv", data__validation=30), "--device=cpu"]


@pytest.mark.parametrize("first_release", [False, True])
def test_a_work_folder_is_audited_with_or_without_its_cells(command, results, options, first_release):
    command("train", *options)
    command("unlearn", *options)
    if first_release:
        (roster,) = results.glob("*.work/roster-*.npz")
        np.savez(roster, **{name: array for name, array in np.load(roster).items() if name != "private"})
    command("audit", "tiny")
    whole = record(results / "tiny.duckdb")
    assert all(cell in " ".join(whole.warnings) for cell in ("'ZZ rare'", "'zz flu'"))
    command("audit", "tiny", "--set=store.previews=false")
    public = record(results / "tiny.duckdb")
    assert "zz" not in " ".join(public.warnings + public.notes).lower()
    assert "The column 'dx' has both [not stored], which" in " ".join(public.warnings)
    assert public.warnings == without_private(whole.warnings)
    assert any(note.startswith("Roles") for note in public.notes) != first_release
