"""Query restriction: the owner answers only an allowed list."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...arrays import Ints
from ...data.tables import read_table
from ...errors import UserError, abridge
from ...study.audit import AuditSettings
from ..cube import Cube, Probes
from ..listed import listed_queries


def allowed_probes(cube: Cube, allowed: str, audit: AuditSettings) -> Ints:
    """Ascending."""
    table = read_table(Path(allowed), ("sample",))
    kept = np.unique(table.positions("sample", cube.probes.ids, what="a probe of this study", repeats=True))
    if len(retained := kept[cube.probes.roles[kept] == "retained"]):
        raise UserError(
            f"defence.allowed lists retained samples ({abridge(cube.probes.ids[retained])}), which is what "
            "the list is there to prevent. Remove them."
        )
    listed = listed_queries(audit)
    if listed is not None and len(refused := np.setdiff1d(listed, cube.probes.ids[kept])):
        raise UserError(
            f"audit.queries has samples that defence.allowed does not: {abridge(refused)}. Add them to the "
            "one list, or remove them from the other."
        )
    return kept


def restricted(cube: Cube, kept: Ints) -> Cube:
    """Without any other probe, so that no secret can be asked about itself or through its neighbours."""
    return replace(
        cube.mapped(lambda margins: margins[:, kept]),
        probes=Probes(cube.probes.ids[kept], cube.probes.roles[kept]),
        secrets=replace(cube.secrets, probe=np.full_like(cube.secrets.probe, -1), neighbours=None),
    )
