"""A verdict in plain words."""

from ..errors import abridge
from ..levels import LEVEL
from ..verdict.verify import Leak, Verdict


def explain(verdict: Verdict) -> list[str]:
    """The verdict first."""
    sentences = [_outcome(verdict)]
    ruled_out = ", ".join(f"{eta:g}" for eta in verdict.rules_out)
    left = ", ".join(f"{row['eta']:g}" for row in verdict.p_by_eta if row["eta"] not in verdict.rules_out)
    but = f", but not η = {left}" if left else ""
    sentences.append(f"It rules out η = {ruled_out}{but}." if ruled_out else "It rules out no η.")
    if verdict.eta is not None and verdict.eta_low is None:
        sentences.append(
            f"The answers are most like η = {verdict.eta:.2f}, but the study has "
            "no lazier owner to rule out: "
            f"its {1 - verdict.level:.0%} interval has an upper end, {verdict.eta_high:.2f}, "
            "and no lower one."
        )
    elif verdict.eta is not None:
        sentences.append(
            f"The answers are most like η = {verdict.eta:.2f} ({1 - verdict.level:.0%} interval "
            f"{verdict.eta_low:.2f} to {verdict.eta_high:.2f}), within the range that the study covers."
        )
    return [*sentences, *_leak(verdict.leak)]


def _outcome(verdict: Verdict) -> str:
    name = verdict.verdict.capitalize() + ("" if verdict.calibrated else " (uncalibrated)")
    if verdict.unlike_surrogates:
        return (
            f"{name}: these answers are unlike every surrogate's, honest or not. Check the model, the "
            "method, the ids, and that each response is the true class's margin or probability."
        )
    honest, owner = f"honest unlearning (p = {verdict.p_honest:.3g})", f"η = {verdict.eta_tested:g}"
    dishonest, level = f"{owner} (p = {verdict.p_dishonest:.3g})", f"at the level {verdict.level:g}"
    if verdict.verdict == "dishonest":
        return f"{name}: {level}, the answers reject {honest} and fit {dishonest}."
    if verdict.verdict == "consistent":
        return (
            f"{name}: {level}, the answers reject {dishonest} and fit {honest}. That assumes unaltered "
            "answers, and does not show that anything is forgotten."
        )
    rejected = [p <= verdict.level for p in (verdict.p_honest, verdict.p_dishonest)]
    if rejected[0] != rejected[1]:
        return f"{name}: the surrogates were trained on another number of samples, so they are no yardstick."
    if rejected[0]:
        return f"{name}: {level}, the answers reject both {honest} and {dishonest}. They lie in between."
    return f"{name}: {level}, the answers reject neither {honest} nor {dishonest}. More queries may tell."


def _leak(leak: Leak) -> list[str]:
    mean = (
        f"The same answers give a curious auditor a mean advantage of {leak.advantage:z.3f} "
        f"({leak.advantage_low:z.3f} to {leak.advantage_high:z.3f}) over the study's {leak.secrets:,} "
        "secrets."
    )
    if not leak.significant:
        return [mean, f"None stands out from the decoys (q < {LEVEL}), which means not detected, not safe."]
    named = abridge(f"{each.sample} ({each.advantage:.2f})" for each in leak.exposed[:5])
    return [mean, f"{leak.significant:,} of them leak significantly (q < {LEVEL}), most of all {named}."]
