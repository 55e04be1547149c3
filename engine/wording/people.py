"""A sample that is no secret: its role, and if it was to be forgotten, how well it was."""

import pandas as pd
from scipy.special import stdtrit

from ..levels import LEVEL
from ..reading.people import BEFORE, HONEST, NEVER
from ..store.reader import Results

_ROLES = {
    "forget": "is in the forget set: the models are trained on it, and then unlearn it.",
    "validation": "is in the validation set. No model is trained on it, so it has no membership to leak. The "
    "audit may use it as a query.",
    "copy": "is a slightly changed copy of a forgotten sample, which the audit may use as a query. No model "
    "is trained on it.",
    "retained": "is retained, but the study did not test it by itself. That does not show that it is safe.",
}


def role_headline(sample: str, role: str) -> str:
    return f"Sample {sample} {_ROLES.get(role, f'has the role “{role}”, and is no secret of this study.')}"


def response_name(results: Results) -> str:
    return results.record.task.response_title


def how_forgotten(results: Results, responses: pd.DataFrame) -> list[str]:
    """Of `own_responses`. Only retrained models can say what forgetting should look like."""
    task = results.record.task
    shown = {stage: task.in_words(own.to_numpy())[1] for stage, own in responses.items()}
    measure = task.in_words(responses[HONEST].to_numpy())[0]
    said = f"After honest unlearning, {measure} is {shown[HONEST]} on average"
    said += f"; it was {shown[BEFORE]} before." if BEFORE in shown else "."
    if NEVER not in responses:
        how = "Add `retrain` to unlearn.methods" if results.kind.trains else "Import them as `retrained`"
        return [
            said,
            "Whether that is forgotten cannot be judged without models that were never trained on it, since "
            f"they may know the answer too. {how} to measure it.",
        ]
    return [
        f"{said} Models that were never trained on it give {shown[NEVER]}.",
        _against_retrained(responses),
    ]


def _against_retrained(responses: pd.DataFrame) -> str:
    left = responses[HONEST] - responses[NEVER]
    if not left.any():
        return "This method retrains without it, so it is forgotten by construction."
    if not _clear(left):
        return (
            f"Over {len(left):,} surrogates that is within sampling error, so no trace of it was detected. "
            "That is no proof of forgetting."
        )
    if left.mean() < 0:
        return (
            "It is over-unlearned: the models answer worse than if they had never seen it, which shows too."
        )
    trace = responses[BEFORE] - responses[NEVER] if BEFORE in responses else None
    if trace is None or not _clear(trace) or trace.mean() < 0:
        return "It is not fully forgotten: the difference is beyond sampling error."
    return (
        f"It is not fully forgotten: {left.mean() / trace.mean():.0%} of its trace on the response remains."
    )


def _clear(differences: pd.Series) -> bool:
    return bool(abs(differences.mean()) > stdtrit(len(differences) - 1, 1 - LEVEL / 2) * differences.sem())
