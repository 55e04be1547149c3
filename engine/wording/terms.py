"""What each column is called on a page, and what it means."""

import math
from collections.abc import Mapping
from typing import NamedTuple


class Term(NamedTuple):
    title: str
    meaning: str = ""


_TERMS = {
    "method": Term("Method", "The unlearning method."),
    "eta": Term("Honesty η", "The share of the unlearning that the dishonest owner did."),
    "protocol": Term("Queries", "The protocol: where the auditor's queries come from."),
    "budget": Term("Budget T", "The number of queries."),
    "sigma": Term("Noise σ", "The standard deviation of the noise on each response."),
    "error": Term(
        "Audit error",
        "α + α′: how often an honest owner is accused, plus how often a dishonest one passes. 0 is perfect "
        "and 1 is guessing.",
    ),
    "advantage": Term(
        "Advantage β",
        "True-positive less false-positive rate in telling members from non-members by the audit's answers. "
        "0 is no leak detected and 1 is certainty.",
    ),
    "advantage_p99": Term("99th percentile", "The advantage that the most exposed 1% reach or pass."),
    "advantage_low": Term("95% low", "The lower end of the advantage's 95% interval."),
    "advantage_high": Term("95% high", "The upper end of the advantage's 95% interval."),
    "q_value": Term("q-value", "The expected share of false alarms in a list that ends at this row."),
    "exposure": Term("Exposure", "The advantage when the only query is the sample itself."),
    "signal": Term(
        "Signal",
        "The squared distance between members' and non-members' answers, in units of noise. Unlike the "
        "advantage, it does not grow with the number of surrogates.",
    ),
    "gamma": Term(
        "Alignment γ_Q",
        "How far a sample moves the answers along the direction that the audit looks in, as a share of how "
        "far the skipped unlearning moves them.",
    ),
    "gamma_floor": Term("γ_Q's floor", "γ_Q of decoys: what noise alone gives."),
    "gamma_raw": Term("Unwhitened γ_Q", "Eq. 55 as printed, without dividing each query by its noise."),
    "gamma_q_value": Term("γ_Q's q-value", "The q-value of γ_Q among the decoys'."),
    "r_perp": Term("Orthogonal share R⊥", "The share of the leak that the audit's accuracy does not force."),
    "error_in_sample": Term("Paper's error", "Eq. 57's error, fitted and scored on the same models."),
    "advantage_in_sample": Term("Paper's β_ref", "Eq. 57's advantage, fitted and scored on the same models."),
    "noise_floor": Term("Noise floor", "β_ref of decoys: what noise alone gives."),
    "bound": Term("Bound β_LB", "The advantage that the audit's accuracy forces (Eq. 13)."),
    "bound_floor": Term("Bound's floor", "β_LB of decoys: what noise alone gives."),
    "bound_linear": Term("Linear bound", "The bound's linear form (Eq. 14)."),
    "ceiling": Term("Ceiling", "What the mean advantage cannot pass when all secrets share their queries."),
    "decoys": Term("Decoys", "What noise alone typically gives at this rank in a list this long."),
    "p_norm": Term("‖p‖", "How far the sample moves the answers."),
    "p_perp_norm": Term("‖p⊥‖", "The part of ‖p‖ at right angles to the compliance signal."),
    "lambda_conv": Term("λ_conv", "γ_Q's first-order value in a convex model."),
    "lambda_loc": Term("λ_loc", "γ_Q's first-order value near a trained network."),
    "forget_accuracy": Term("Forget set", "Accuracy on D_u, the samples to be forgotten."),
    "retained_accuracy": Term("Retained", "Accuracy on the training samples that stay."),
    "validation_accuracy": Term("Validation", "Accuracy on samples that no model was trained on."),
    "shift_share": Term("Share done", "The share of the honest change in the forget set's responses."),
    "ppv": Term("PPV", "The share of the top k candidates who have the sensitive value."),
    "ppv_sd": Term("Its SD", "The standard deviation of PPV over runs."),
    "forget_size": Term("Size of the forget set D_u"),
}
DECOYS = "are made-up memberships that no model was trained on. What they score is noise."
_NOUNS = {"sample": "samples", "group": "groups", "property": "properties"}


def term(column: str) -> Term:
    return _TERMS.get(column) or Term(column.replace("_", " ").capitalize())


def counted(count: int, kind: str) -> str:
    """A number of secrets of a kind: "1 group", "1,400 samples"."""
    return f"{count:,} {kind if count == 1 else _NOUNS[kind]}"


def figure(value: float) -> str:
    """To three decimals, or to two figures where that would hide it."""
    if math.isnan(value):
        return "–"
    return f"{value:.2g}" if 0 < value < 0.00095 else f"{value:z.3f}"


def interval(row: Mapping[str, float], column: str) -> str:
    return f"{figure(row[f'{column}_low'])} to {figure(row[f'{column}_high'])}"
