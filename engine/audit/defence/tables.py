"""What a study stores about defences."""

import pandas as pd

from ...progress import SILENT, Progress
from ...study.imported import ImportedStudy
from ...study.paths import portable
from ...study.surrogates import SurrogateStudy
from ..cube import Cube
from .applying import longest_transcript
from .comparison import Baseline, comparable, compare, own_case, usual_cases
from .restriction import allowed_probes


def defence_tables(
    plain: Cube, study: SurrogateStudy | ImportedStudy, progress: Progress = SILENT
) -> dict[str, pd.DataFrame]:
    """A defended study keeps no plain response, so it is set against them now, or never."""
    defence = study.defence
    if not (defence.active or defence.compare) or not comparable(plain):
        return {}
    baseline, own = Baseline(plain, portable(study), longest_transcript(study)), []
    if defence.active:
        allowed = None if defence.allowed is None else allowed_probes(plain, defence.allowed, study.audit)
        own = [own_case(baseline, defence, allowed)]
    frames = [
        compare(
            baseline,
            method,
            plain.etas,
            own + (usual_cases(baseline, method) if defence.compare else []),
            progress,
        )
        for method in plain.methods
    ]
    return {"defences": pd.concat(frames, ignore_index=True)}
