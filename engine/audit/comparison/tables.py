"""The comparison's tables in a results file. They are made once, when the study is published."""

from collections.abc import Sequence

import pandas as pd

from ...arrays import Floats
from ...study.audit import AuditSettings
from ..cube import Cube
from ..protocols import Plan
from ..scoring import as_scored
from .attacks import attack_tables
from .transcripts import transcript_table


def comparison_tables(
    cube: Cube, retrained: Floats | None, plans: Sequence[Plan], settings: AuditSettings, seed: int
) -> dict[str, pd.DataFrame]:
    """The attacks read margins, as their papers do; the transcripts are scored as the audit's are."""
    transcripts = transcript_table(as_scored(cube, settings), plans, seed)
    return attack_tables(cube, retrained, seed) | {"comparison_transcripts": transcripts}
