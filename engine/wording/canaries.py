"""A canary audit for whoever runs it: what was made, the evidence behind its certificate, and what to do."""

from pathlib import Path

from ..assessment.deletion import pairs_wanting
from ..verdict.canaries.candidates import MOST_PAIRS, Forecast
from ..verdict.canaries.coins import COINS_FILE, ENROL_FILE, QUERIES_FILE
from ..verdict.canaries.create import Made
from ..verdict.canaries.judge import CanaryVerdict
from .certificate import DESIGNS, SEEDED, statement

_UNLIKE = (
    "The deleted and the control records differ in {}, so a model could treat them differently without "
    "having seen either."
)
_SIGNS = {
    "copies": "It shows on near copies of them, as when a filter hides only the records themselves.",
    "spread": "Its replies about them are more or less uniform than about the others, as behind a filter.",
}
_NEXT = {
    "remembered": f"Show the owner {COINS_FILE} and the responses, for it to check the hash and the test. "
    "Ask it to retrain without the records, and then audit it with new ones.",
    "forgotten": f"Keep {COINS_FILE} and the responses as evidence. Use new records for the next audit.",
    "groups_differ": "Find controls from the same source and time as the deleted records, or enrol canaries.",
    "reversed": "Correct the responses from before the deletion, and give the verdict again.",
    "other_model": "Check that both files are from the model that the owner really serves, and ask it again. "
    "Marked records can also change a model this much, if they are a large share of its rows.",
    "no_before": "Add the responses from before the deletion (--before). Only then can it clear.",
    "not_visible": "Check that the owner trained on the records, and that each response is for its label.",
}


def announce(made: Made, out: Path) -> list[str]:
    """What `canary new` says, up to the hash."""
    coins = made.coins
    count, tossed = len(coins.pairs), coins.design != "controls"
    warnings = [*made.warnings, *[f"{SEEDED} Leave it out in a real audit."] * (coins.seeded and tossed)]
    if coins.unlike_in is not None:
        warnings.append(f"{_UNLIKE.format(coins.unlike_in)} Any verdict would be withheld. Find others.")
    if tossed and (advised := pairs_wanting(made)):
        warnings.append(
            f"{count:,} pairs may be too few to clear an honest owner, even with a random forest. Before you "
            f"hand anything over, start again in another folder with --pairs {min(advised, MOST_PAIRS)}"
            + (", or use --marked." if coins.design == "natural" else ".")
        )
    steps = f"Ask the model about {out / QUERIES_FILE}, with `unlearn-audit ask`."
    if tossed:
        steps = (
            f"Give the owner {out / ENROL_FILE} to train on, and keep {QUERIES_FILE} and {COINS_FILE} from "
            "it. Ask the model (`unlearn-audit ask`), have those records deleted, and ask again."
        )
    return [
        *made.notes,
        f"Made {count:,} pairs of {coins.design if tossed else 'deleted and control'} records. {steps}",
        *(_forecasts(made.forecasts) if coins.stored_task.has_cells else ()),
        DESIGNS[coins.design] + " When in doubt, use --marked." * (coins.design == "natural"),
        f"{out} holds rows of your table. Delete it once nobody needs to repeat the verdict.",
        *(f"Warning: {warning}" for warning in warnings),
        "Give the owner this hash now. It fixes the pairs, the level and the tolerance, and reveals none:",
    ]


def _forecasts(forecasts: tuple[Forecast, ...]) -> list[str]:
    if not forecasts:
        return [
            "Too few rows are left to rehearse the audit. A random forest usually needs hundreds of pairs, a "
            "network more, and a linear model may show no trace with any number."
        ]
    return [
        "Pairs likely to be needed, from a rehearsal on your rows. Boosted trees and networks tend to lie "
        "between these two, and an owner with far more rows needs more:",
        *(
            f"  {each.model}: no trace showed, so more pairs may not help"
            if each.to_catch is None or each.to_clear is None
            else f"  {each.model}: {_about(each.to_catch)} to catch an owner who deletes nothing, and "
            f"{_about(each.to_clear)} to clear one who retrains"
            for each in forecasts
        ),
    ]


def _about(pairs: int) -> str:
    return f"about {pairs:,}" if pairs <= MOST_PAIRS else f"over {MOST_PAIRS:,}"


def explain(verdict: CanaryVerdict) -> list[str]:
    """The certificate's words first."""
    said = statement(verdict.certificate())
    before = "" if verdict.p_before is None else f"p = {verdict.p_before:.2g} before the deletion, and "
    evidence = f"The test of whether the model tells the deleted records from the others gives {before}"
    evidence += f"p = {verdict.p_after:.2g} after {'it' if before else 'the deletion'}."
    how = _SIGNS.get(str(verdict.detected_in))
    if verdict.detected_in == "records" and verdict.pairs["gap_after"].sum() < 0:
        how = "It scores them lower, as after too strong an unlearning or behind a filter."
    if verdict.unlike_in is not None:
        how = _UNLIKE.format(verdict.unlike_in)
    opening = f"{verdict.verdict.capitalize()}: {said.opening[0].lower()}{said.opening[1:]}"
    return [opening, *said.findings[1:], evidence, *filter(None, [how])]


def assumptions(verdict: CanaryVerdict) -> list[str]:
    return statement(verdict.certificate()).assumptions


def next_steps(verdict: CanaryVerdict) -> list[str]:
    if verdict.reason == "reversed" and verdict.detected_in is not None:
        return [
            "The owner may hold the other records, which then stay in an honest model. Audit again with "
            "marked canaries, which no owner can hold already."
        ]
    steps = list(filter(None, [_NEXT.get(verdict.reason or verdict.verdict)]))
    if verdict.reason not in ("no_before", "not_visible", "imprecise"):
        return steps
    if verdict.pairs_needed is None:
        steps.append("These responses show no trace at all, so they suggest no number of pairs.")
    else:
        steps.append(f"A new audit with {_about(verdict.pairs_needed)} pairs would probably settle it.")
    return steps + ["Marked canaries leave a stronger trace."] * (verdict.design != "marked")
