"""What to do about a study: each step with the gain that was measured, its cost, and its commands."""

import math
import shlex
from dataclasses import replace

import pandas as pd

from ..errors import UserError
from ..levels import LEVEL
from ..locations import EXAMPLE_PREFIX, work_folder
from ..reading.attribute import focus
from ..reading.convex import recomputable
from ..reading.replication import decoy_percentiles
from ..reading.samples import per_view
from ..reading.surrogates import is_small
from ..reading.tradeoff import pareto
from ..reading.view import View, completed
from ..store.attributes import attribute_table
from ..store.reader import Results
from ..study.unlearning import method_timing
from ..verdict.surrogates.plan import SELDOM, AuditPlan, Choice, make_plan, plan_leak
from ..verdict.surrogates.setup import Terms
from . import attribute
from .answers import FAIR_ERROR, USELESS_ERROR, Step, cheat
from .coverage import untested
from .surrogates import direct_leak
from .terms import counted, duration, figure, method_name, queries
from .verdict import advised_terms, plan_command, prospects, runner_and_reader

_MOST_LEFT_OUT = 0.1
"""The share of the retained data that it is reasonable to give up."""


def of_surrogates(results: Results, view: View) -> list[Step]:
    point, secrets = pareto(results, view).iloc[0], per_view(results, view, "sample_leakage")
    named = secrets["q_value"] < LEVEL
    steps = [] if math.isnan(point["error"]) else _about_the_audit(results, view, point)
    if named.any():
        steps.append(_protect(results, view, secrets, named))
    elif (direct := direct_leak(secrets)) and direct > point["advantage_high"]:
        steps.append(_refuse_other_queries(results, view, point, direct))
    if untested(results):
        steps.append(_test_everyone(results))
    elif not named.any() and secrets["advantage"].notna().any():
        steps.append(_more_surrogates(results, view))
    return steps or [Step("Mend what the warnings name.", "Until then, this view supports no advice.")]


def _about_the_audit(results: Results, view: View, point: pd.Series) -> list[Step]:
    terms = advised_terms(results, view.method, view.eta)
    try:
        plan, remarks = make_plan(results, terms, Choice(), features=False)
    except UserError as error:
        plan, remarks = None, [str(error)]
    works = plan is not None and (plan.cleared_on_work_alone or 0) >= SELDOM
    if not works and point["error"] > FAIR_ERROR:
        return [_distrust(results, view, point, True)]
    if plan is None or not plan.calibrated:
        step = Step("Ask this study for no verdict yet.", remarks[0])
    else:
        step = _certify(results, terms, plan)
    useless = point["error"] >= USELESS_ERROR or point["error_high"] >= 1
    return [*[_distrust(results, view, point, False)] * bool(useless), step]


def _certify(results: Results, terms: Terms, plan: AuditPlan) -> Step:
    gain = f"A plan fixes the test beforehand, with {queries(len(plan.queries))}. {prospects(plan)}"
    if is_small(results):
        gain += f" {runner_and_reader(plan_leak(results, plan))}"
    cost = "the reader must trust whoever runs the audit."
    if terms.train_size:
        cost += (
            f" The verdict holds only if the owner trained on {terms.train_size:,} samples: give the true "
            "number."
        )
    asking = ("--function", "FILE.py:NAME") if results.kind.trains else ("--responses", "FILE.csv")
    verify = _command("verify", results.name, "--plan", "plan.json", *asking, "--report", "certificate.html")
    commands = plan_command(results.name, terms, Choice()), verify
    return Step("Hand over a certificate, not the responses.", gain, cost, commands)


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
        return Step("Do not rely on these queries.", gain)
    learnt = results.record.task.canary_options
    return Step(
        "Do not rely on this audit.",
        f"{gain} A canary audit tests the deployed model in another way, with planted records made from a "
        "table of rows like the owner's.",
        "the owner must train on those records, and then delete them.",
        (_command("canary", "new", "ROWS.csv", *learnt, "--pairs", "200", "--marked", "--out", "canaries"),),
    )


def _refuse_other_queries(results: Results, view: View, point: pd.Series, direct: float) -> Step:
    return Step(
        "Answer only the agreed queries.",
        f"An auditor who may ask about a sample itself gains a mean advantage of {direct:.2f}, against "
        f"{figure(point['advantage'])} from this audit. The command ranks the samples by that.",
        "it protects no one from people who can query the model freely.",
        (_command("samples", results.name, *_options(results, view), "--by", "exposure"),),
    )


def _protect(results: Results, view: View, secrets: pd.DataFrame, named: pd.Series) -> Step:
    facts, count = results.record.facts, int(named.sum())
    gain = f"{'Its' if count == 1 else 'Their mean'} advantage is {secrets['advantage'][named].mean():.2f}"
    if pd.notna(rest := secrets["advantage"][~named].mean()):
        gain += f", against {figure(rest)} for the rest"
    listing = _command("samples", results.name, *_options(results, view), "--significant", "--format", "csv")
    # Named for the study, or it could overwrite the list that the study itself leaves out.
    stem = results.name.removeprefix(EXAMPLE_PREFIX)
    listed, later = f"{stem}-exposed.csv", f"{stem}-without"
    action = f"Protect what is exposed: {counted(count, facts.secret_kind)}."
    commands = (f"{listing} > {shlex.quote(listed)}",)
    if not can_leave_out(results) or count > _MOST_LEFT_OUT * len(secrets):
        return Step(
            action,
            f"{gain}. Answer no more queries than the audit needs, and compare how far each defence lowers "
            "the leak at equal audit error.",
            "most defences need more queries for the same error.",
            (
                *commands,
                *([] if view.eta in (None, 1) else [_command("defences", results.name, *_audited(view))]),
            ),
        )
    return Step(
        action,
        f"{gain}. Leaving them out of training ends their leak, but may expose others, so check who is next. "
        "Other queries than these would expose other people.",
        f"{count / len(secrets):.1%} of the retained data, and another run{_time(results, 1)}."
        + _study_file(results),
        (
            *commands,
            _command("run", study_to_run(results), "--name", later, "--set", f"data.exclude={listed}"),
            _command("exposed", results.name, later, *_options(results, view)),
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
        goal = ("--max-error", f"{max(point['error'], 0.01):.2f}", "--out", "queries.csv")
        steps.append(
            Step(
                "Design the queries.",
                f"Of the mean advantage of {figure(point['advantage'])}, this audit's power forces "
                f"{figure(point['bound'])} with these queries. A design looks for ones that leak less at the "
                "same error, and measures its gain.",
                "no training.",
                (_command("design", results.name, *_audited(view), *goal),),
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
    if (best := attribute.strongest_lead(results, chosen)) is not None:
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


def can_leave_out(results: Results) -> bool:
    """A second list would replace the study's own `data.exclude`, and bring those samples back."""
    record = results.record
    return (
        results.kind.trains
        and record.facts.secret_kind == "sample"
        and not record.settings.given["data"].get("exclude")
    )


def study_to_run(results: Results) -> str:
    """What `run` takes for this study: its name while its work folder is there, else its study file."""
    return results.name if work_folder(results.path.parent, results.name).is_dir() else "study.toml"


def _time(results: Results, runs: int) -> str:
    repeated = set(map(method_timing, results.record.facts.methods))
    seconds = sum(each for stage, each in results.record.timings.items() if stage not in repeated)
    return f" (about {duration(runs * seconds)} of computing)" if seconds else ""


def _study_file(results: Results) -> str:
    where = " The text of study.toml is at the end of the report, and of the dashboard's Overview."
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


def _audited(view: View) -> tuple[str, ...]:
    return "--method", str(view.method), "--eta", f"{view.eta:g}"


def _command(*words: str) -> str:
    return shlex.join(["unlearn-audit", *words])
