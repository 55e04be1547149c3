import os
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pipelines.main import cli
from tests.cubes import generated, skipping
from tests.pages.conftest import studies
from tests.pages.studies import call, import_arrays

__all__ = ["studies"]
OWNER = """
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

def build(seed=0):
    return ExtraTreesClassifier(3, random_state=seed)

def predict(rows):
    kept = pd.read_csv("kept.csv")
    return build().fit(kept[list("abc")], kept["y"]).predict_proba(rows)
"""
_QUICK = (
    "forget.copies=0",
    "audit.repeats=2",
    "audit.decoys=1000",
    "audit.max_budget=10",
    "audit.protocols=[forget,target]",
)


@pytest.fixture(scope="session")
def odd(tmp_path_factory):
    """An owner's working folder, with small and odd studies in its `results`."""
    folder, random = tmp_path_factory.mktemp("odd"), np.random.default_rng(0)
    results, rows = (
        folder / "results",
        pd.DataFrame(random.normal(size=(260, 3)).round(3), columns=list("abc")),
    )
    rows = rows.assign(
        y=(rows["a"] + random.normal(0, 0.7, 260) > 0).astype(int), id=[f"P{at}" for at in rows.index]
    )
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "LOKY_MAX_CPU_COUNT", "1")
        (folder / "owner.py").write_text(OWNER)
        for name, part in {"train": rows[:160], "kept": rows[60:160], "test": rows[160:]}.items():
            part.to_csv(f"{name}.csv", index=False)
        for name, erased, models, references in (("forest", 60, 16, 64), ("one", 1, 32, 0)):
            rows["id"][:erased].to_csv(f"{name}.csv", index=False)
            files = (
                "--validation=test.csv",
                f"--forget={name}.csv",
                "--model=owner.py:build",
                f"--out={name}.toml",
            )
            CliRunner().invoke(cli, ["init", "train.csv", "--label=y", "--id=id", *files])
            settings = *_QUICK, f"train.models={models}", f"verdict.references={references}"
            call(results, "run", f"{name}.toml", *(f"--set={each}" for each in settings))
    leaking = generated(models=128, validation=20, planted=[8] * 10, shift=1.0, own=1.0)
    import_arrays(results, "leaking", leaking | {"train_size": np.array(100), "skipping": skipping(leaking)})
    import_arrays(results, "blind", generated(shift=0.0))
    return folder
