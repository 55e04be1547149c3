"""What each column is called on a page, and what it means."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from ..audit.intervals import Interval
from ..reading.view import View
from ..tasks.known import utilities


class Term(NamedTuple):
    title: str
    meaning: str = ""


_MEASURED_ON = (
    ("Validation", "samples that no model was trained on"),
    ("Retained", "the training samples that stay"),
    ("Forget set", "the samples to be forgotten"),
)
_TERMS = {
    "sample": Term("Sample", "The id of a record: from the data's id column, or else its row number from 0."),
    "label": Term("Label", "What the model learns to predict for it."),
    "attack": Term("Attack", "An attack that uses the model, an imputer that does not, or a control."),
    "method": Term("Method", "The unlearning method."),
    "eta": Term(
        "Work done η", "The share of the unlearning work that the owner ran. 1 is honest, 0 is none."
    ),
    "protocol": Term(
        "Queries",
        "Where the auditor's queries come from. Random ones are unseen data, forget ones are forgotten "
        "samples, and target ones include the sample itself.",
    ),
    "budget": Term("Budget T", "The number of queries."),
    "sigma": Term("Noise σ", "The standard deviation of the noise on each response."),
    "error": Term(
        "Audit error",
        "How often an honest owner is accused, plus how often a cheat passes. 0 is perfect and 1 is "
        "guessing.",
    ),
    "advantage": Term(
        "Advantage β",
        "How well the answers tell whether a sample was trained on. 0 is a coin toss, 0.4 means guessing "
        "right 70% of the time, and 1 is certainty.",
    ),
    "advantage_p90": Term("90th percentile", "The advantage that the most exposed 10% reach or pass."),
    "advantage_p99": Term("99th percentile", "The advantage that the most exposed 1% reach or pass."),
    "advantage_low": Term("95% low", "The lower end of the advantage's 95% interval."),
    "advantage_high": Term("95% high", "The upper end of the advantage's 95% interval."),
    "advantage_steady": Term(
        "Steady advantage",
        "The advantage, estimated after taking out what the other samples do to the answers. It is less "
        "noisy, so its ranking is more alike from run to run.",
    ),
    "evidence": Term(
        "Evidence", "How clearly the answers follow a sample's membership. Noise alone gives about ±1."
    ),
    "advantage_diagonal": Term("Paper's auditor", "The advantage of the paper's own, diagonal auditor."),
    "auditor": Term("Auditor", "The way of guessing membership from the answers that was scored."),
    "predicted": Term(
        "Predicted advantage",
        "The advantage expected from the models' gradients. It ranks the samples, and is no "
        "evidence of a leak.",
    ),
    "q_value": Term(
        "q-value",
        "If everyone with this q-value or less is called exposed, this share of them are expected to be "
        "false alarms.",
    ),
    "exposure": Term("Exposure", "The advantage of an auditor who may ask about the sample itself."),
    "exposure_q_value": Term(
        "Exposure's q", "The q-value of the exposure. Under 0.05, chance does not explain it."
    ),
    "floor": Term("Noise floor", "What decoys score: the value that noise alone gives."),
    "percentile": Term("Percentile", "The share of all secrets that rank lower."),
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
    "gamma_q_value": Term("γ_Q's q-value", "The q-value of γ_Q. Under 0.05, chance does not explain it."),
    "r_perp": Term("Orthogonal share R⊥", "The share of the leak that the audit's power does not force."),
    "skipping_error": Term(
        "Error against skipping",
        "The audit error against an owner who unlearns honestly, but skips a quarter of the people.",
    ),
    "error_in_sample": Term("Paper's error", "Eq. 57's error, fitted and scored on the same models."),
    "advantage_in_sample": Term("Paper's β_ref", "Eq. 57's advantage, fitted and scored on the same models."),
    "noise_floor": Term("Noise floor", "β_ref of decoys: what noise alone gives."),
    "bound": Term("Bound", "The advantage that the audit's accuracy forces (Eq. 13)."),
    "bound_floor": Term("Bound's floor", "The bound of decoys: what noise alone gives."),
    "bound_linear": Term("Linear bound", "The bound's linear form (Eq. 14)."),
    "ceiling": Term("Ceiling", "What the mean advantage cannot pass when all secrets share their queries."),
    "decoys": Term("Decoys", "What noise alone typically gives at this rank in a list this long."),
    "p_norm": Term("‖p‖", "How far the sample moves the answers."),
    "p_perp_norm": Term("‖p⊥‖", "The part of ‖p‖ at right angles to the compliance signal."),
    "lambda_conv": Term("λ_conv", "γ_Q's first-order value in a convex model."),
    "kappa": Term("κ", "γ_Q's first-order value when the queries are not known."),
    "gamma_p50": Term("Median γ_Q"),
    "gamma_p90": Term("p90 of γ_Q"),
    "gamma_p99": Term("p99 of γ_Q"),
    "gamma_floor_p50": Term("Median's floor"),
    "gamma_floor_p90": Term("p90's floor"),
    "gamma_floor_p99": Term("p99's floor"),
    "gamma_raw_floor": Term("Unwhitened floor"),
    "floor_p90": Term("Noise floor", "The same percentile of the decoys."),
    "floor_p99": Term("Noise floor", "The same percentile of the decoys."),
    "lambda_loc": Term("λ_loc", "γ_Q's first-order value near a trained network."),
    **{
        name: Term(title, f"{utility.heading} on {samples}.")
        for utility in utilities()
        for name, (title, samples) in zip(utility.columns, _MEASURED_ON, strict=True)
    },
    "forget_loss": Term("Forget loss", "The loss on the samples to be forgotten. Forgetting them raises it."),
    "retained_loss": Term("Retained loss", "The loss on the training samples that stay."),
    "validation_loss": Term("Validation loss", "The loss on samples that no model was trained on."),
    "strength": Term("Strength", "The learning rate of the unlearning."),
    "shift_share": Term(
        "Effect",
        "How far the owner's work moved the responses to the forget set, as a share of the honest change.",
    ),
    "base_rate": Term("Base rate", "The share of all candidates who have the value: a blind guess's PPV."),
    "ppv": Term("PPV", "The share of the top k candidates who have the sensitive value."),
    "ppv_sd": Term("Its SD", "The standard deviation of PPV over runs."),
    "forget_size": Term("Forget set size"),
}
NO_GAMMA = "γ_Q is undefined here: the dishonest owner answers these queries as the honest one does (c = 0)."
DECOYS = "are made-up memberships that no model was trained on. What they score is noise."
_QUERIES = {
    "random": "chosen at random from unseen data",
    "forget": "chosen from the forget set",
    "target": "that include the sample itself",
    "neighbours": "chosen nearest to the sample",
    "strongest": "chosen for how well they show unlearning",
    "fixed": "from your list",
}
_METHODS = {
    "ga": "gradient ascent",
    "salun": "saliency unlearning",
    "finetune": "fine-tuning on the retained data",
    "random_labels": "training on random labels",
    "neggrad_plus": "gradient ascent with fine-tuning",
    "bad_teacher": "imitating an untrained model",
    "scrub": "selective distillation",
    "retrain": "retraining from scratch",
    "grad_diff": "gradient difference",
    "npo": "negative preference optimisation",
    "simnpo": "simple negative preference optimisation",
    "influence": "an influence-function step",
    "newton": "a Newton step",
    "certified": "certified removal",
}
_ATTACKS = {
    "impute_logistic": "logistic imputer",
    "impute_forest": "forest imputer",
    "impute_mlp": "paper's imputer",
    "neuron_untrained": "untrained network",
    "most_common": "commonest value",
}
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


def with_interval(row: Mapping[str, float], column: str) -> str:
    return f"{figure(row[column])} ({interval(row, column)})"


def spanned(values: pd.Series) -> str:
    low, high = figure(values.min()), figure(values.max())
    return f"is {low}" if low == high else f"runs from {low} to {high}"


def span(estimate: Interval) -> str:
    return f"{figure(estimate.value)} (95% interval {figure(estimate.low)} to {figure(estimate.high)})"


def error_limits(error: Interval) -> str:
    """Chance can take an error past 1, which is no worse than guessing."""
    high = "guessing" if error.high >= 1 else f"{error.high:.2f}"
    return high if error.low >= 1 else f"{error.low:.2f} to {high}"


def error_range(error: Interval) -> str:
    if error.value >= 1:
        return "no lower than that of guessing"
    limits = f" (95% interval {error_limits(error)})" if error.low < error.high else ""
    return f"{error.value:.3f}{limits}"


def rate(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def asked(view: View) -> str:
    noise = f", and noise of σ = {view.sigma:g} on each answer" if view.sigma else ""
    return f"{queries(view.budget or 0)} {_QUERIES.get(str(view.protocol), view.protocol)}{noise}"


def method_name(method: str) -> str:
    return f"{_METHODS[method]} ({method})" if method in _METHODS else method


def attack_name(attack: str) -> str:
    """`blackbox_times_forest` is the black-box attack's score times the forest imputer's."""
    joined = attack.replace("_times_", " × ").replace("_tree_", " + ")
    return _ATTACKS.get(attack, joined + " (tree)" * ("_tree_" in attack))


def queries(budget: int) -> str:
    return "1 query" if budget == 1 else f"{budget:,} queries"


def guessed_right(advantage: float) -> str:
    """How often membership is guessed right, where members and others are equally likely."""
    rate = (1 + advantage) / 2
    return f"{rate:.1%}" if rate < 0.55 or 0.99 < rate < 0.9995 else f"{rate:.0%}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
