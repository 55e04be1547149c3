"""An attribute study's results in plain words. Only what clears sampling error is called a difference."""

from dataclasses import replace

import pandas as pd

from ..assessment.attribute import AttributeLeak, assess_attribute, leading
from ..kinds.attribute.names import CONTROL, NEURON, PAPERS_IMPUTER
from ..levels import LEVEL
from ..reading.comparison import interval
from ..reading.view import View
from ..store.attributes import AttackView, attribute_table, farthest_ahead
from ..store.reader import Results
from .answers import UNRELIABLE, Answer
from .terms import attack_name


def answers(results: Results, view: View) -> list[Answer]:
    question = "Does the model give away more than an attacker could guess without it?"
    chosen = leading(results)
    leak = assess_attribute(results, chosen)
    if results.record.facts.failed_checks and leak.lead is None:
        return [Answer(question, UNRELIABLE)]
    sizes = attribute_table(results, "ppv", chosen.without("known"))["known"].tolist()
    details = [
        "An imputer guesses from other people's records, without the model. PPV is the share of an "
        "attacker's most confident guesses that are right.",
        *(against_imputers(results, replace(chosen, known=size)) for size in sizes),
        earlier_attacks(results, chosen),
    ]
    whom = exposure(results, chosen), membership(results, chosen)
    found = [
        Answer.of(question, headline(results, chosen), details=details),
        Answer.of("Whom does it expose?", _whom(results, leak), details=whom),
    ]
    if said := [*privacy(results, chosen), *unlearning(results, replace(chosen, method=view.method))]:
        found.append(Answer.of("Does a defence help?", said[0], details=said[1:]))
    return found


def _whom(results: Results, leak: AttributeLeak) -> str:
    if (best := leak.ranking) is not None:
        return (
            f"People with {_sought(results)}. At worst, {best['ppv']:.0%} of an attacker's top {best['k']} "
            f"guesses are right, against {best['ppv'] - best['advantage']:.0%} without the model."
        )
    if (best := leak.guessing) is not None:
        return (
            f"Anyone whose other columns are known: {best['accuracy']:.1%} of the guesses are right, "
            f"against {best['accuracy'] - best['advantage']:.1%} without the model."
        )
    return "No one is shown to be exposed by the model. That does not show that they are safe."


def headline(results: Results, chosen: AttackView) -> str:
    """Whether any attack, with any known set, beats what needs no model, once their number is allowed for."""
    leak, model = assess_attribute(results, chosen), "the private model" if chosen.private else "the model"
    task = (
        f"guessing everyone's {results.record.facts.column}"
        if leak.by_guessing_alone
        else f"finding {_sought(results)}"
    )
    if leak.lead is not None:
        attack = attack_name(leak.lead["attack"])
        return f"Yes. In {task}, the {attack} attack on {model} beats the best guess without it."
    if results.record.facts.failed_checks:
        return UNRELIABLE
    if not leak.measured:
        return "Too few runs had a usable known set to tell whether the model adds anything to imputation."
    return f"Not detectably. In {task}, no attack on {model} is shown to beat the best imputer."


def against_imputers(results: Results, chosen: AttackView) -> str:
    rows = _by_attack(results, chosen)
    own = rows.loc[chosen.attack]
    if not own["runs"]:
        return f"With {_known(chosen)} nothing was measured: {own['gap']}."
    said = f"With {_known(chosen)}, the {_attack(chosen)} attack's PPV is {own['ppv']:.2f} (base rate "
    said += f"{own['base_rate']:.2f}). The paper's imputer has {rows['ppv'][PAPERS_IMPUTER]:.2f}: "
    said += f"{_judged(own, 'over_mlp')}."
    if (best := own["best_imputer"]) == PAPERS_IMPUTER:
        return f"{said} That is also the best imputer here."
    return (
        f"{said} The best, the {attack_name(best)}, has {rows['ppv'][best]:.2f}: {_judged(own, 'advantage')}."
    )


def control(results: Results, chosen: AttackView) -> str | None:
    rows = _by_attack(results, chosen)
    if not rows.loc[NEURON, "runs"]:
        return None
    return (
        f"On a network that was never trained, the neuron attack with {_known(chosen)} has a PPV of "
        f"{rows.loc[CONTROL, 'ppv']:.2f}. On the trained one {_judged(rows.loc[NEURON], 'over_untrained')}."
    )


def membership(results: Results, chosen: AttackView) -> str | None:
    inside, outside = (
        _by_attack(results, replace(chosen, candidates=side)).loc[chosen.attack]
        for side in ("inside", "outside")
    )
    if not inside["runs"]:
        return None
    return (
        f"With {_known(chosen)}, the {_attack(chosen)} attack's PPV is {inside['ppv']:.2f} on training "
        f"rows and {outside['ppv']:.2f} on others: {_judged(inside, 'over_outside')}."
    )


def privacy(results: Results, chosen: AttackView) -> list[str]:
    """Of the chosen attack, after any that leaks by its accuracy."""
    if (spent := results.record.facts.privacy) is None:
        return []
    both = [replace(chosen, private=on) for on in (False, True)]
    plain, private = (_by_attack(results, each).loc[chosen.attack] for each in both)
    if not plain["runs"]:
        return []
    dp, said = f"DP-SGD (ε = {spent['epsilon']:.3g}, δ = {spent['delta']:g})", []
    if (best := assess_attribute(results, both[0]).guessing) is not None:
        its = replace(both[1], attack=best["attack"], known=best["known"], distribution=best["distribution"])
        after = attribute_table(results, "accuracy", its).iloc[0]
        said.append(
            f"{dp} takes the {best['attack']} attack's accuracy from {best['accuracy']:.3f} to "
            f"{after['accuracy']:.3f}. Against the best guess without the model, "
            f"{_judged(after, 'advantage')}."
        )
    models = attribute_table(results, "models")
    accuracy = models[models["method"].isna()].set_index("private")["validation_accuracy"].to_dict()
    return [
        *said,
        f"{dp} takes the {_attack(chosen)} attack's PPV with {_known(chosen)} from {plain['ppv']:.2f} to "
        f"{private['ppv']:.2f}: {_judged(private, 'change')}. The model's accuracy goes from "
        f"{accuracy[False]:.3f} to {accuracy[True]:.3f}.",
    ]


def unlearning(results: Results, chosen: AttackView) -> list[str]:
    rows = attribute_table(results, "unlearning", chosen.without("private")).dropna(subset="ppv")
    return [
        f"Honestly unlearning the {results.record.facts.sensitive_rows:,} training rows with the value by "
        f"{method} takes the {_attack(chosen)} attack's PPV with {_known(chosen)} "
        f"from {by_eta.loc[0, 'ppv']:.2f} to {by_eta.loc[1, 'ppv']:.2f}: {_judged(by_eta.loc[1], 'change')}."
        for method, by_eta in rows.set_index("eta").groupby("method")
    ]


def earlier_attacks(results: Results, chosen: AttackView) -> str | None:
    rows = attribute_table(results, "accuracy", chosen.without("attack")).set_index("attack")
    if rows.empty:
        return None
    attacks, baselines = rows[rows["role"] == "attack"], rows[rows["role"] != "attack"]
    lead = "none" if (best := farthest_ahead(attacks)) is None else best.name
    return (
        f"With {_known(chosen)}, the five earlier attacks guess the value with an accuracy of "
        f"{attacks['accuracy'].min():.3f} to {attacks['accuracy'].max():.3f}, and the best guess without the "
        f"model has {baselines['accuracy'].max():.3f}: {lead} beats it by more than sampling error."
    )


def exposure(results: Results, chosen: AttackView) -> str | None:
    rows = attribute_table(results, "exposure", chosen.without("attack", "k"))
    if rows.empty:
        return None
    own = rows.to_dict("records")[0]
    return (
        f"In a run with {_known(chosen)}, the {attack_name(own.get('attack', NEURON))} attack's top "
        f"{own['k']} holds on average "
        f"{own['model_only']:.1f} training rows with the value that are in no imputer's. Any two "
        f"rankings differ: an untrained network finds {own['untrained_only']:.1f} such rows, and the best "
        f"imputer finds {own['imputer_only']:.1f} that the attack misses."
    )


def _by_attack(results: Results, chosen: AttackView) -> pd.DataFrame:
    return attribute_table(results, "ppv", chosen.without("attack")).set_index("attack")


def _sought(results: Results) -> str:
    return f"{results.record.facts.column} = {results.record.facts.value}"


def _known(chosen: AttackView) -> str:
    return f"{chosen.known:,} known rows" + (
        " from a skewed distribution" if chosen.distribution == "skewed" else ""
    )


def _judged(row: pd.Series, name: str) -> str:
    """Where the attack stands against a rival; or, with no q-value, whether a figure changed."""
    digits, q_value = 3 if "accuracy" in row else 2, row.get(f"{name}_q_value")
    _, low, high = found = interval(row, name)
    shown = "({}, 95% interval {} to {})".format(*(f"{each:+z.{digits}f}" for each in found))
    if pd.isna(low):
        return "one run cannot show whether the difference is chance"
    if q_value is not None and q_value < LEVEL:
        return f"the attack is ahead {shown}"
    if low > 0 and pd.notna(q_value):
        return f"the attack's lead {shown} could be chance, given how many were compared"
    if high < 0 and q_value is not None:
        return f"the attack is behind {shown}"
    return f"the difference is {'within' if low <= 0 <= high else 'beyond'} sampling error {shown}"


def _attack(chosen: AttackView) -> str:
    return attack_name(str(chosen.attack))
