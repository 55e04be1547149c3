"""Owners of four kinds, trained apart from 128 MLPs on digits. Only `alike` ones match those."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.verdict.surrogates.setup import AuditSetup
from tests.cubes import cube_of

FOLDER = Path(__file__).parents[1] / "reference" / "owners"


@pytest.mark.parametrize("planned", [True, False])
def test_verdicts_are_right_or_withheld(planned):
    cube = cube_of(dict(np.load(FOLDER / "surrogates.npz")))
    setup = AuditSetup(cube, cube.methods[0], 0.5, 0.05, 450, 450, cheats="work")
    # A plan does not score its controls; a file without a plan is scored whole.
    queries = setup.queries(np.arange(90), cube.probes.having("validation") if planned else ())
    test = setup.test(queries, setup.designed_on(queries.probes))
    assert test.ranking.size == 128, "asking about every probe is no design"
    owners = pd.read_csv(FOLDER / "owners.csv.gz", dtype={"sample": str})
    owners = owners.pivot(index=["kind", "eta", "owner"], columns="sample", values="response")
    decided = test.decide(owners[cube.probes.ids].to_numpy())
    honest = owners.index.get_level_values("eta") == 1
    shares = (
        pd.DataFrame(
            {
                "right": decided.verdicts == np.where(honest, "consistent", "dishonest"),
                "wrong": decided.verdicts == np.where(honest, "dishonest", "consistent"),
                "cleared by the score": ~honest & (decided.p_etas[0.5] <= 0.05) & (decided.p_honest > 0.05),
            },
            owners.index,
        )
        .groupby("kind")
        .mean()
    )
    assert len(shares) == 4 and shares["wrong"].max() <= 0.06
    assert shares.loc["alike", "right"] >= 0.6
    assert shares.loc["cooled", "cleared by the score"] > 0.3, "so it is the fit check that stops them"
