"""What a verdict's reader must know before acting on it."""

from ..arrays import Ints
from ..store.reader import Results
from .terms import SIZE_TOLERANCE, Hearing


def calibration_problem(hearing: Hearing) -> str | None:
    """Why the level cannot be relied on, if it cannot."""
    risk = (
        "Surrogates of another size accuse honest owners, or clear dishonest ones, more often than the level."
    )
    if hearing.widening > 1 and not hearing.sizes_differ:
        return (
            "Uncalibrated: the owner has other data than the surrogates. That is allowed for, but honest "
            "owners are still accused more often than the level. Do not accuse anyone on this verdict "
            "alone."
        )
    if hearing.surrogate_size is None:
        return (
            "Uncalibrated: the study does not say how many samples its surrogates were trained on (the "
            f"import file's `train_size`). {risk}"
        )
    if hearing.train_size is None:
        return (
            f"Uncalibrated: --train-size was not given, so the owner's may differ from the surrogates' "
            f"{hearing.surrogate_size:,} samples. {risk}"
        )
    if hearing.sizes_differ:
        return (
            f"Uncalibrated, so no verdict is given: the owner trained on {hearing.train_size:,} samples and "
            f"the surrogates on {hearing.surrogate_size:,}, over {SIZE_TOLERANCE:.0%} apart. {risk} Run the "
            "study with a train.share that matches; 0.99 does for an owner who trained on all of its data."
        )
    return None


def caveats(results: Results, hearing: Hearing, probes: Ints) -> list[str]:
    roles, found = hearing.cube.probes.roles[probes], [calibration_problem(hearing)]
    if hearing.widening == 1:
        found.append(
            "This assumes that the owner trained on the study's own samples. If it has others, give "
            "--other-data: without that, honest owners are accused far more often than the level."
        )
    if results.record.facts.get("defence"):
        found.append("The surrogates answered through the study's defence. The owner must use the same.")
    if "forget" in roles and "copy" in roles:
        found.append("There are near copies among the queries, so the answers on D_u itself do not count.")
    elif "forget" in roles:
        found.append(
            "The owner knows D_u, and can pass by altering the answers on it. Near copies (forget.copies) "
            "make that harder."
        )
    if retained := int((roles == "retained").sum()):
        found.append(f"{retained:,} answers about retained samples do not count, though they leak the most.")
    return [sentence for sentence in found if sentence]
