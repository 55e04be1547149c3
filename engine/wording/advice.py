"""What to do about a study: each step with the gain that was measured, its cost, and its commands."""

import math
import shlex
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from ..design.design import Design, Request
from ..design.kinds import design
from ..errors import UserError
from ..levels import LEVEL
from ..locations import EXAMPLE_PREFIX, work_folder
from ..reading.attribute import focus
from ..reading.convex import recomputable
from ..reading.replication import decoy_percentiles
from ..reading.samples import per_view
from ..reading.tradeoff import pareto
from ..reading.view import View, completed
from ..store.attributes import attribute_table
from ..store.reader import Results
from . import attribute
from .answers import FAIR_ERROR, GOOD_ERROR, USELESS_ERROR, Step, cheat
from .coverage import untested
from .terms import counted, duration, figure, method_name, queries

GAMEABLE = (
    "Some of the queries are forgotten samples or copies of them. An owner who can recognise those can fake "
    "the answers, so keep the list secret until the model is fixed."
)
_MOST_TO_DESIGN = 2_000_000
"""Surrogates × secrets. Past this a design takes too long to make unasked."""
_MOST_LEFT_OUT = 0.1
"""The share of the retained data that it is reasonable to give up."""
_CANARIES = "unlearn-audit canary new ROWS.csv --label LABEL --pairs 200 --marked --out canaries"


def of_surrogates(results: Results, view: View) -> list[Step]:
    point, secrets = pareto(results, view).iloc[0], per_view(results, view, "sample_leakage")
    named = secrets["q_value"] < LEVEL
    steps = [] if math.isnan(point["error"]) else _about_the_audit(results, view, point)
    if untested(results):
        steps.append(_test_everyone(results))
    elif named.any():
        steps.append(_protect(results, view, secrets, named))
    elif secrets["advantage"].notna().any():
        steps.append(_more_surrogates(results, view))
    return steps or [
        Step("Mend what the warnings name.", "This view measures neither the audit nor its leak.")
    ]


def _about_the_audit(results: Results, view: View, point: pd.Series) -> list[Step]:
    useless = point["error"] >= USELESS_ERROR or point["error_high"] >= 1
    designed = _designed(results, view, point)
    if useless or (designed is None and point["error"] > FAIR_ERROR):
        return [_distrust(results, view, point, designed is None), *filter(None, [designed])]
    return [designed or _commit(results, view, point)]


def _distrust(results: Results, view: View, point: pd.Series, canaries: bool) -> Step:
    gain = f"It misjudges {point['error'] / 2:.0%} of owners, where a coin misjudges 50%."
    others = pareto(results, View(protocol=view.protocol, budget=view.budget)).query(f"error <= {FAIR_ERROR}")
    if len(lazier := others[others["method"] == view.method]):
        row = lazier.loc[(lazier["eta"] - view.eta).abs().idxmin()]
        gain += f" It does catch {cheat(row['eta'])}, with an error of {row['error']:.2f}."
    if len(easier := others[others["eta"] == view.eta]):
        row = easier.loc[easier["error"].idxmin()]
        gain += f" If the owner unlearns by {method_name(row['method'])}, the error is {row['error']:.2f}."
    if not canaries:
        return Step("Do not rely on this audit.", gain)
    return Step(
        "Do not rely on this audit.",
        f"{gain} A canary audit tests the deployed model in another way, with planted records.",
        "the owner must train on those records, and then delete them.",
        (_CANARIES,),
    )


def _designed(results: Results, view: View, point: pd.Series) -> Step | None:
    """Designed queries, if they are shown to be more accurate than this audit, or to leak less."""
    if (made := _design(results, view, point)) is None:
        return None
    rows = made.comparison.set_index("protocol")
    own, gains = rows.loc["designed"], []
    sharper = own["error_high"] < point["error_low"]
    if sharper or own["error_low"] <= point["error_high"]:
        gains.append(
            f"Picked to show unlearning, they have an error of {own['error']:.2f}, against "
            f"{point['error']:.2f} now."
        )
    rival = rows.loc[view.protocol if view.protocol in rows.index else rows.index[-1]]
    safer = rival["advantage_low"] > own["advantage_high"]
    if not gains or not (sharper or safer):
        return None
    gains.append(
        f"Their mean advantage is {own['advantage']:z.3f}, against {rival['advantage']:z.3f} for "
        f"{rival['budget']:,} {rival.name} queries{'' if safer else ', which is no clear difference'}."
    )
    if rival["significant"] and safer:
        gains.append(
            f"On half of the surrogates they expose {own['significant']:,}, where those expose "
            f"{rival['significant']:,}."
        )
    gameable = GAMEABLE if (made.queries["role"] != "validation").any() else ""
    audit = ("--method", str(view.method), "--eta", f"{view.eta:g}")
    return Step(
        f"Use designed queries: {len(made.queries):,} will do.",
        " ".join(gains),
        f"no training, but they suit only this method and this cheat. {gameable}".strip(),
        (
            _command(
                "design", results.name, *audit, "--max-error", f"{made.max_error:g}", "--out", "queries.csv"
            ),
            _command("plan", results.name, *audit, "--queries", "queries.csv", "--out", "plan.json"),
        ),
    )


def _design(results: Results, view: View, point: pd.Series) -> Design | None:
    facts = results.record.facts
    if facts.models * facts.secrets > _MOST_TO_DESIGN or facts.designed_on:
        return None
    if point["error"] <= GOOD_ERROR and not point["advantage_low"] > 0:
        return None
    for error in (
        (GOOD_ERROR, FAIR_ERROR) if point["error"] > GOOD_ERROR else (max(round(point["error"], 2), 0.05),)
    ):
        with suppress(UserError):
            return design(results, Request(error, method=view.method, eta=view.eta))
    return None


def _commit(results: Results, view: View, point: pd.Series) -> Step:
    source = ("--protocol", str(view.protocol)) if view.protocol in ("random", "forget") else ()
    audit = ("--method", str(view.method), "--eta", f"{view.eta:g}", *source, "--budget", str(view.budget))
    return Step(
        "Agree on this audit before the model is tested.",
        f"Its {queries(int(point['budget']))} judge {1 - point['error'] / 2:.0%} of owners rightly. A plan "
        "fixes the queries and the test, so that neither side can choose them after seeing the answers.",
        "no training.",
        (_command("plan", results.name, *audit, "--out", "plan.json"),),
    )


def _protect(results: Results, view: View, secrets: pd.DataFrame, named: pd.Series) -> Step:
    facts, count = results.record.facts, int(named.sum())
    gain = f"{'Its' if count == 1 else 'Their mean'} advantage is {secrets['advantage'][named].mean():.2f}"
    if pd.notna(rest := secrets["advantage"][~named].mean()):
        gain += f", against {figure(rest)} for the rest"
    listing = _command("samples", results.name, *_options(results, view), "--significant", "--format", "csv")
    action, commands = (
        f"Protect what is exposed: {counted(count, facts.secret_kind)}.",
        (f"{listing} > exposed.csv",),
    )
    if not results.kind.trains or facts.secret_kind != "sample" or count > _MOST_LEFT_OUT * len(secrets):
        return Step(
            action,
            f"{gain}. Answer no more queries than the audit needs, and compare how far each defence lowers "
            "the leak at equal audit error.",
            "most defences need more queries for the same error.",
            (*commands, *([_command("defences", results.name)] if facts.etas else [])),
        )
    later = f"{results.name.removeprefix(EXAMPLE_PREFIX)}-without"
    return Step(
        action,
        f"{gain}. Leaving them out of training ends their leak, but may expose others, so check who is next.",
        f"{count / len(secrets):.1%} of the retained data, and another run{_time(results, 1)}."
        + _study_file(results),
        (
            *commands,
            _command("run", study_to_run(results), "--name", later, "--set", "data.exclude=exposed.csv"),
            _command("exposed", results.name, later),
        ),
    )


def _test_everyone(results: Results) -> Step:
    facts, name = results.record.facts, f"{results.name.removeprefix(EXAMPLE_PREFIX)}-everyone"
    settings = ("--set", "train.share=0.5", "--set", f"verdict.references={facts.models}")
    return Step(
        "Test everyone.",
        f"This study tests {facts.secrets:,} retained samples and leaves out {untested(results):,}. "
        "Half-size surrogates test them all, and full-size references still give a verdict.",
        f"another run{_time(results, 2)}.{_study_file(results)}",
        (_command("run", study_to_run(results), "--name", name, *settings),),
    )


def _more_surrogates(results: Results, view: View) -> Step:
    models, decoys = results.record.facts.models, decoy_percentiles(results, view, "advantage")
    noise = 0.0 if decoys is None else decoys.set_index("percentile").loc[99, "value"]
    gain = (
        f"With {models:,}, chance alone gives some samples an advantage of {noise:.2f}, so a smaller leak "
        f"cannot be named. With {4 * models:,} that falls to about {noise / 2:.2f}."
    )
    action = "Train more surrogates before you call anyone safe."
    if not results.kind.trains:
        command = _command("import", "FILE", "--name", results.name.removeprefix(EXAMPLE_PREFIX), "--replace")
        return Step(action, gain, f"{3 * models:,} more models, whose responses go into FILE.", (command,))
    command = _command("run", study_to_run(results), "--set", f"train.models={4 * models}")
    return Step(
        action, gain, f"{3 * models:,} more models{_time(results, 3)}.{_study_file(results)}", (command,)
    )


def of_exact(results: Results, view: View) -> list[Step]:
    point, steps = pareto(results, view).iloc[0], []
    if point["error"] >= USELESS_ERROR:
        gain = f"It misjudges {point['error'] / 2:.0%} of owners, where a coin misjudges 50%."
        steps.append(Step("Do not rely on this audit.", gain))
    elif recomputable(results) and results.record.facts.plane:
        audit = ("--method", str(view.method), "--eta", f"{view.eta:g}")
        error = f"{max(point['error'], 0.01):.2f}"
        steps.append(
            Step(
                "Design the queries.",
                f"Of the mean advantage of {figure(point['advantage'])}, this accuracy forces "
                f"{figure(point['bound'])} with these queries. A design looks for ones that leak less at the "
                "same error, and measures its gain.",
                "no training.",
                (_command("design", results.name, *audit, "--max-error", error, "--out", "queries.csv"),),
            )
        )
    realistic = Step(
        "Judge a real model by a study of surrogates.",
        "These figures are for an auditor who knows every other sample, which few real ones do.",
        "training a few hundred models like yours.",
        ("unlearn-audit init TABLE.csv --label LABEL", "unlearn-audit run study.toml"),
    )
    return [*steps, realistic]


def of_attribute(results: Results, view: View) -> list[Step]:
    chosen = focus(results)
    if attribute.beats_imputers(results, chosen):
        rows = attribute_table(results, "ppv", chosen.without("attack", "known", "distribution"))
        best = rows.loc[rows["advantage"].where(rows["advantage_q_value"] < LEVEL).idxmax()]
        private = attribute.privacy(
            results,
            replace(
                chosen, attack=best["attack"], known=int(best["known"]), distribution=best["distribution"]
            ),
        )
        gain = f"It raises the share of right guesses by up to {best['advantage']:.2f} over the best imputer."
        return [
            Step(
                "Limit who can query or download this model.",
                f"{gain} {private or ''}".strip(),
                commands=(_command("attributes", results.name, "--attack", best["attack"]),),
            )
        ]
    rows = (
        attribute_table(results, "ppv", chosen.without("attack"))
        .query("role == 'imputer'")
        .dropna(subset="ppv")
    )
    if rows.empty:
        return [Step("Give the attacker more known rows.", "Too few had the value. Raise attribute.known.")]
    best = rows.loc[rows["ppv"].idxmax()]
    return [
        Step(
            "Protect the other columns, not only the model.",
            f"With {best['known']:,} known rows and no model at all, {best['ppv']:.0%} of an attacker's top "
            f"{best['k']} guesses are right, where blind guesses get {best['base_rate']:.0%}. Neither "
            "unlearning nor private training changes that.",
            commands=(_command("attributes", results.name),),
        )
    ]


def study_to_run(results: Results) -> str:
    """What `run` takes for this study: its name while its work folder is there, else its study file."""
    return results.name if work_folder(results.path.parent, results.name).is_dir() else "study.toml"


def _time(results: Results, runs: int) -> str:
    seconds = sum(results.record.timings.values())
    return f" (about {duration(runs * seconds)})" if seconds else ""


def _study_file(results: Results) -> str:
    where = " The report and the dashboard's Overview end with the text of study.toml."
    return "" if study_to_run(results) == results.name else where


def _options(results: Results, view: View) -> list[str]:
    """Those that choose this view, where it is not the default."""
    usual = completed(results).given()
    return [
        word
        for axis, value in view.given().items()
        if value != usual[axis]
        for word in (f"--{axis}", str(value))
    ]


def _command(*words: str) -> str:
    return shlex.join(["unlearn-audit", *words])
