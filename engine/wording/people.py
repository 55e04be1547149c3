"""A sample that is no secret: its role, and if it was to be forgotten, how well it was."""

import numpy as np

from ..assessment.trace import Trace
from ..reading.people import BEFORE, HONEST, NEVER
from ..store.reader import Results

_ROLES = {
    "forget": "is in the forget set: the models are trained on it, and then unlearn it.",
    "validation": "was held out of this study's models, so it was not tested. If the real model was trained "
    "on it, it may be exposed there.",
    "copy": "is a slightly changed copy of a forgotten sample, which the audit may use as a query. No model "
    "is trained on it.",
    "retained": "is retained, but the study did not test it by itself. That does not show that it is safe.",
}
_STANDINGS = {
    "no_reference": "Whether that is forgotten cannot be judged without models that were never trained on "
    "it, since they may know the answer too.",
    "retrained": "This method retrains without it, so it is forgotten by construction.",
    "no_controls": "The study has too few validation samples to tell its trace from a change in the whole "
    "model.",
    "no_trace": "Even before the unlearning, it left no trace that stands out among unseen samples like it, "
    "so there is none to measure.",
    "undetected": "It does not stand out among unseen samples like it, so no trace of it was detected. That "
    "is no proof of forgetting.",
    "overshot": "It is over-unlearned: the models answer worse about it than about unseen samples like it, "
    "which can give it away too.",
    "remains": "It is not fully forgotten: it still stands out among unseen samples like it.",
}


def role_headline(sample: str, role: str) -> str:
    return f"Sample {sample} {_ROLES.get(role, f'has the role “{role}”, and is no secret of this study.')}"


def how_forgotten(results: Results, trace: Trace) -> list[str]:
    """The judgement, then the responses."""
    # Each is the mean response put into words, and so moves as the tested one does.
    words = {stage: results.record.task.in_words(np.array([mean])) for stage, mean in trace.means.items()}
    judged = _STANDINGS[trace.standing]
    said = f"After honest unlearning, {' is typically '.join(words[HONEST])}"
    said += f"; it was {words[BEFORE][1]} before." if BEFORE in words else "."
    if trace.share is not None:
        judged += f" About {trace.share:.0%} of its trace remains."
    if NEVER in words:
        return [judged, f"{said} Models that were never trained on it give {words[NEVER][1]}."]
    how = "Add `retrain` to unlearn.methods" if results.kind.trains else "Import them as `retrained`"
    return [f"{judged} {how} to measure it.", said]
