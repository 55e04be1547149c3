"""A canary audit in plain words."""

from pathlib import Path

from ..verdict.canaries.candidates import MOST_PAIRS, Forecast
from ..verdict.canaries.coins import ENROL_FILE, QUERIES_FILE, SECRET_FILE
from ..verdict.canaries.create import Made
from ..verdict.canaries.judge import LEAST_RESEMBLANCE, CanaryVerdict

_DESIGNS = {
    "natural": (
        "Natural canaries must be rows that the owner does not hold. If it holds them, the partners stay in "
        "its model, and the audit can clear nobody. When in doubt, use marked ones (--marked)."
    ),
    "marked": (
        "Marked canaries are real rows with a few cells changed and a random label, or made-up texts. An "
        "owner who looks for them can pick some out."
    ),
    "controls": (
        "No coins were tossed, so the test assumes that deleted and control records are alike, and that the "
        "owner never had the controls. Only differences in the files' columns can be checked."
    ),
}
_SEEDED = (
    "The coins come from --seed, so anyone who guesses it can work them out. Leave it out in a real audit."
)
_NO_COPIES = (
    "This folder is from a release that asked no near copies, so a filter that imitates a retrained model on "
    "just the deleted records would not be seen. New canaries test for that."
)
_SIGNS = {
    "copies": " It shows on near copies of them, as when a filter hides only the records themselves.",
    "spread": " Its replies about them are more or less uniform than about the others, as behind a filter.",
}


def announce(made: Made, out: Path) -> list[str]:
    """What `canary new` says, up to the hash."""
    coins = made.coins
    count, tossed = len(coins.pairs), coins.design != "controls"
    warnings = [*made.warnings, *[_SEEDED] * (coins.seeded and tossed)]
    if coins.unlike_in is not None:
        warnings.append(f"{_unlike(coins.unlike_in)} Any verdict would be withheld. Find better controls.")
    advised = made.forecasts[0].to_clear if made.forecasts else None
    # The advice has a margin, and differs from one rehearsal to the next.
    if tossed and advised is not None and count < 2 * advised / 3:
        warnings.append(
            f"{count:,} pairs may be too few to clear an honest owner, even with a random forest. Before you "
            f"hand anything over, start again in another folder with --pairs {min(advised, MOST_PAIRS)}"
            + (", or use --marked." if coins.design == "natural" else ".")
        )
    steps = f"Ask the model about {out / QUERIES_FILE}, with `unlearn-audit ask`."
    if tossed:
        steps = (
            f"Give the owner {out / ENROL_FILE} to train on, and keep {QUERIES_FILE} and {SECRET_FILE} from "
            "it. Ask the model (`unlearn-audit ask`), have those records deleted, and ask again."
        )
    return [
        *made.notes,
        f"Made {count:,} pairs of {coins.design if tossed else 'deleted and control'} records. {steps}",
        *(_forecasts(made.forecasts) if coins.stored_task.has_cells else ()),
        _DESIGNS[coins.design],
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
    lines = [
        f"  {each.model}: no trace showed, so more pairs may not help"
        if each.to_catch is None or each.to_clear is None
        else f"  {each.model}: {_about(each.to_catch)} to catch an owner who deletes nothing, and "
        f"{_about(each.to_clear)} to clear one who retrains"
        for each in forecasts
    ]
    return [
        "Pairs likely to be needed, from a rehearsal on your rows. Boosted trees and networks tend to lie "
        "between these two, and an owner with far more rows needs more:",
        *lines,
    ]


def _about(pairs: int) -> str:
    return f"about {pairs:,}" if pairs <= MOST_PAIRS else f"over {MOST_PAIRS:,}"


def explain(verdict: CanaryVerdict) -> list[str]:
    """The verdict first."""
    sentences = [_outcome(verdict)]
    if verdict.remaining is not None and verdict.reason != "groups_differ":
        seen = f"The records were visible before the deletion (p = {verdict.p_before:.2g})"
        sentences.append(f"{seen}, and {_remaining(verdict, verdict.remaining)}.")
    if verdict.verdict == "forgotten" and not verdict.near_copies:
        sentences.append(_NO_COPIES)
    if verdict.verdict == "forgotten" and (verdict.remaining_high or 0) >= verdict.tolerance:
        sentences.append(
            "The verdict's test is one-sided, so this two-sided interval reaches a little further."
        )
    return sentences


def _remaining(verdict: CanaryVerdict, share: float) -> str:
    low, high = verdict.remaining_low, verdict.remaining_high
    if high is not None and high < 0:
        return "after it the model leans the other way, by more than chance explains"
    amount = "none" if share <= 0 else "all" if share >= 1 else f"{share:.0%}"
    ends = "" if low is None or high is None else f"{min(max(low, 0), 1):.0%} to {min(high, 1):.0%}"
    interval = f" ({100 * (1 - verdict.level):g}% interval {ends})" if ends and (low or 0) < 1 else ""
    return f"{amount} of that trace is estimated to remain{interval}"


def _outcome(verdict: CanaryVerdict) -> str:
    others = "the controls" if verdict.design == "controls" else "their unseen partners"
    evidence = f"p = {verdict.p_after:.2g}, from {len(verdict.pairs):,} pairs"
    share = {0.5: "half", 0.25: "a quarter"}.get(verdict.tolerance, f"{100 * verdict.tolerance:g}%")
    if verdict.verdict == "remembered":
        start = f"Remembered: the model still tells the deleted records from {others} ({evidence})."
        chance = (
            f"A model with no trace of them gets this verdict at most {100 * verdict.level:g}% of the time."
        )
        how = _SIGNS.get(str(verdict.detected_in), "")
        if verdict.detected_in == "records" and verdict.pairs["gap_after"].sum() < 0:
            how = " It scores them lower, as after too strong an unlearning or behind a filter."
        return f"{start}{how} {chance}"
    if verdict.verdict == "forgotten":
        return (
            f"Forgotten: less than {share} of the trace remains. The model no longer tells the deleted "
            f"records from {others} ({evidence}). This verdict is approximate, and does not show that "
            "nothing remains."
        )
    if verdict.unlike_in is not None:
        return f"Inconclusive: the verdict is withheld. {_unlike(verdict.unlike_in)}"
    if verdict.reason == "reversed" and verdict.detected_in is not None:
        return (
            f"Inconclusive: the model treats the deleted records otherwise than {others} ({evidence}), but "
            "does not favour them. Either the owner holds the other records, which then stay in an honest "
            "model, or it unlearned too strongly or hides the deleted ones behind a filter. This test cannot "
            "tell which."
        )
    start = f"Inconclusive: no trace was detected after the deletion ({evidence}), but"
    if verdict.reason == "no_before":
        return f"{start} without responses from before it, nothing shows that the test could have seen one."
    if verdict.reason == "reversed":
        return f"{start} before it the model favoured {others} (p = {verdict.p_before:.2g})."
    if verdict.reason == "other_model":
        return (
            f"{start} the responses on other rows no longer resemble the earlier ones (resemblance "
            f"{verdict.resemblance:z.2f}, where clearing takes {LEAST_RESEMBLANCE:g}). A broken or unrelated "
            "model shows no trace either, so this clears nobody."
        )
    if verdict.reason == "not_visible":
        return f"{start} none was seen before it either (p = {verdict.p_before:.2g}), so this clears nobody."
    return f"{start} the test is too noisy to show that less than {share} of it remains."


def _unlike(where: str) -> str:
    return (
        f"The deleted and the control records differ in {where}, so a model could treat them differently "
        "without having seen either."
    )


def assumptions(verdict: CanaryVerdict) -> list[str]:
    return [
        "The verdict speaks for the tested records. It holds for other people only if the owner cannot tell "
        "the two apart.",
        "It tests the model's responses. A filter that recognises every query about the deleted records, and "
        "imitates a retrained model on them, can pass.",
        _DESIGNS[verdict.design],
        *[_SEEDED] * (verdict.seeded and verdict.design != "controls"),
    ]


def next_steps(verdict: CanaryVerdict) -> list[str]:
    if verdict.verdict == "remembered":
        return [
            f"Show the owner {SECRET_FILE} and the responses, for it to check the hash and the test. Ask "
            "it to retrain without the records, and then audit it with new ones."
        ]
    if verdict.verdict == "forgotten":
        return [f"Keep {SECRET_FILE} and the responses as evidence. Use new records for the next audit."]
    if verdict.reason == "groups_differ":
        return ["Find controls from the same source and time as the deleted records, or enrol new canaries."]
    if verdict.reason == "reversed" and verdict.detected_in is not None:
        return ["Audit again with marked canaries, which no owner can hold already."]
    if verdict.reason == "reversed":
        return ["Correct the responses from before the deletion, and give the verdict again."]
    if verdict.reason == "other_model":
        return [
            "Check that both files are from the model that the owner really serves, and ask it again.",
            *["Marked records can also change a model this much, if they are a large share of its rows."]
            * (verdict.design == "marked"),
        ]
    steps = []
    if verdict.reason == "no_before":
        steps.append("Add the responses from before the deletion (--before). Only then can it clear.")
    if verdict.reason == "not_visible":
        steps.append(
            "Check that the owner trained on the records, and that each response is for its own label."
        )
    if verdict.pairs_needed is None:
        steps.append("These responses show no trace at all, so they suggest no number of pairs.")
    else:
        steps.append(f"A new audit with {_about(verdict.pairs_needed)} pairs would probably settle it.")
    return steps + ["Marked canaries leave a stronger trace."] * (verdict.design != "marked")
