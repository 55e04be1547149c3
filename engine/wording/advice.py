"""Each step of the advice as a line and a command, with its reasons."""

import shlex

from ..assessment import advice as steps
from ..assessment.advice import STUDY_FILE, Advice, seconds_to_run, study_to_run
from ..locations import EXAMPLE_PREFIX
from ..reading.view import View, completed
from ..store.reader import Results
from ..verdict.surrogates.plan import SELDOM, Choice
from .answers import Step, cheat, command
from .terms import counted, duration, figure, queries
from .verdict import plan_command, prospects, runner_and_reader, wrongly_cleared


def in_words(results: Results, view: View, advice: Advice) -> Step:
    match advice:
        case steps.Mend():
            return Step("Do not rely on this study. Mend what its warnings name, and run it again.")
        case steps.Check():
            return _check(results)
        case steps.Certify():
            return _certify(results, advice)
        case steps.NoVerdict(because):
            return Step(
                "Ask this study for no verdict yet: its error rate could not be trusted.", None, (because,)
            )
        case steps.Distrust():
            return _distrust(results, advice)
        case steps.Protect():
            return _protect(results, view, advice)
        case steps.LimitQueries(exposure):
            named = exposure.named_directly
            ranking = {"--by": "exposure", "--significant": named > 0}
            return Step(
                "Answer only the agreed queries, and none about the people who stay.",
                command("samples", results.name, options=_other(results, view) | ranking),
                (
                    "Questions about the samples themselves reveal more than this audit's. The command "
                    + (f"lists the {named:,} that they expose." if named else "ranks the samples by that."),
                    "This protects no one from people who can query the model freely.",
                ),
            )
        case steps.CoverEveryone(exposure):
            run = command("run", study_to_run(results), "--name", f"{_stem(results)}-everyone")
            why = "Half-size surrogates test everyone, and full-size references still give a verdict."
            return Step(
                f"Test the {exposure.untested:,} retained samples that this study leaves out.",
                f"{run} --set train.share=0.5 --set verdict.references={results.record.facts.models}",
                (why, *_rerun(results, 2)),
            )
        case steps.MoreSurrogates(noise):
            return _more_surrogates(results, noise)
        case steps.DesignQueries(error, advantage, forced):
            goal = {"--max-error": f"{max(error, 0.01):.2f}", "--out": "queries.csv"}
            return Step(
                "Design queries that leak less at the same audit error.",
                command("design", results.name, options=_audited(view) | goal),
                (
                    f"Of the mean advantage of {figure(advantage)}, the audit's accuracy forces only "
                    f"{figure(forced)}. A design needs no training, and measures its own gain.",
                ),
            )
        case steps.UseSurrogates():
            return Step(
                "Judge a real model by a study of surrogates.",
                "unlearn-audit init TABLE.csv --label LABEL",
                ("These figures are for an auditor who knows every other sample, which few real ones do.",),
                (f"unlearn-audit run {STUDY_FILE}",),
            )
        case steps.LimitModel(table, row):
            chosen = {f"--{axis}": row[axis] for axis in ("attack", "known", "distribution")}
            return Step(
                "Limit who can query or download this model.",
                command("attributes", results.name, "--table", table, options=chosen),
                ("The command gives the figures of the attack that leaks most.",),
            )
        case steps.ProtectColumns(best):
            return Step(
                "Protect the other columns, not only the model.",
                command("attributes", results.name),
                (
                    f"With {best['known']:,} known rows and no model at all, {best['ppv']:.0%} of an "
                    f"attacker's top {best['k']} guesses are right, where blind guesses get "
                    f"{best['base_rate']:.0%}. Neither unlearning nor private training changes that.",
                ),
            )


def _check(results: Results) -> Step:
    given = results.record.settings.given
    data, source = given["data"], given["data"]["source"]
    options = {
        "--erased": given["forget"]["select"],
        "--before": source[0] if len(source) == 1 else "OLD_TABLE",
        "--validation": data["validation"] if isinstance(data["validation"], str) else "TEST_TABLE",
        "--label": data["label"],
        "--label-above": data["label_above"],
        "--task": data.get("task"),
        "--id": data["id"] or "ID_COLUMN",
        "--drop": ",".join(data["drop"]) or None,
        "--model": given["model"]["kind"],
        "--function": "FILE.py:NAME",
    }
    return Step(
        "Test the deletion itself with `check`, and hand over its certificate. "
        "NEW_TABLE is the table after the deletion.",
        command("check", "NEW_TABLE", options=options),
        (
            "It takes under 20 fits, and gives a certificate that exposes nobody. If the deployed model "
            "was trained with a fixed seed, it is exact even for one person.",
            "FILE.py:NAME is a function that asks the deployed model; `--url` can take its place.",
        ),
    )


def _certify(results: Results, advice: steps.Certify) -> Step:
    rehearsal, trains = advice.rehearsal, results.kind.trains
    plan, size = rehearsal.plan, rehearsal.terms.train_size
    action = "Hand over a certificate, not the responses."
    if size:
        action += f" This plan is for a model that was trained on {size:,} samples."
    if plan.cleared < SELDOM:
        action += " It will seldom clear an honest owner."
    reasons = [
        f"The plan fixes the test beforehand, with {queries(len(plan.queries))} of its own. "
        f"{prospects(plan, advice.cheat)}",
        wrongly_cleared(plan, advice.cheat),
        runner_and_reader(advice.leak) if advice.leak else None,
        "The certificate's reader must trust whoever runs the audit.",
        *rehearsal.remarks,
        None if trains else "The plan gives the queries' ids only, because an import has no rows.",
    ]
    asking = ("--function", "FILE.py:NAME") if trains else ("--responses", "FILE.csv")
    verify = command("verify", results.name, "--plan", "plan.json", *asking, "--report", "certificate.html")
    return Step(
        action, plan_command(results.name, rehearsal.terms, Choice()), tuple(filter(None, reasons)), (verify,)
    )


def _distrust(results: Results, advice: steps.Distrust) -> Step:
    reasons = [f"These queries seldom tell {cheat(advice.audit.cheat)} from an honest owner."]
    if advice.lazier:
        reasons.append(f"They do catch {cheat(advice.lazier)}.")
    if not advice.canaries:
        return Step("Do not rely on these queries.", None, tuple(reasons))
    return Step(
        "Do not rely on this audit. Test the model with canaries.",
        command("canary", "new", "ROWS.csv", *results.record.task.canary_options)
        + " --id ID_COLUMN --pairs 200 --marked --out canaries",
        (
            *reasons,
            "Canaries are planted records, made from a table of rows like the owner's, which it must train "
            "on and then delete. The command warns if 200 pairs may be too few.",
        ),
    )


def _protect(results: Results, view: View, advice: steps.Protect) -> Step:
    found, later = advice.exposure, f"{_stem(results)}-without"
    # Named for the study, or it could overwrite the list that the study itself leaves out.
    listed = f"{_stem(results)}-exposed.csv"
    action = f"Protect what this audit exposes: {counted(found.named, results.record.facts.secret_kind)}."
    listing = command("samples", results.name, options=_other(results, view))
    listing += f" --significant --format csv > {shlex.quote(listed)}"
    gain = f"{'Its' if found.named == 1 else 'Their mean'} advantage is {figure(found.of_named)}"
    gain += f", against {figure(found.of_rest)} for the rest." if found.named < found.tested else "."
    if not advice.leave_out:
        how = "Answer no more queries than the audit needs, and treat the responses as personal data."
        compared = (
            () if view.eta in (None, 1) else (command("defences", results.name, options=_audited(view)),)
        )
        return Step(action, listing, (gain, how), compared)
    how = (
        f"They are {found.named / found.tested:.1%} of the retained data. Leaving them out of training ends "
        "their leak, but may expose others, so check who is next. Other queries would expose other people."
    )
    run = command("run", study_to_run(results), "--name", later, "--set", f"data.exclude={listed}")
    exposed = command("exposed", results.name, later, options=_other(results, view))
    return Step(action, listing, (gain, how, *_rerun(results, 1)), (run, exposed))


def _more_surrogates(results: Results, noise: float) -> Step:
    models, study = results.record.facts.models, study_to_run(results)
    action = "Train more surrogates before you call anyone safe."
    gain = (
        f"With {models:,}, chance alone gives some samples an advantage of {noise:.2f}, so a smaller leak "
        f"cannot be named. With {4 * models:,} that falls to about {noise / 2:.2f}."
    )
    if not results.kind.trains:
        again = command("import", "FILE", "--name", _stem(results), "--replace")
        return Step(action, again, (gain, f"FILE is to hold the responses of all {4 * models:,}."))
    named = ("--name", _stem(results)) * (study != results.name)
    again = command("run", study, *named, "--set", f"train.models={4 * models}")
    return Step(action, again, (gain, *_rerun(results, 3)))


def _rerun(results: Results, runs: int) -> list[str]:
    said = []
    if seconds := seconds_to_run(results):
        said.append(f"The run takes about {duration(runs * seconds)}.")
    if study_to_run(results) == STUDY_FILE:
        said.append(f"The text of {STUDY_FILE} is at the end of the report, and of the dashboard's Overview.")
    return said


def _stem(results: Results) -> str:
    return results.name.removeprefix(EXAMPLE_PREFIX)


def _other(results: Results, view: View) -> dict[str, object]:
    """The options that choose this view, where it is not the default."""
    usual = completed(results).given()
    return {f"--{axis}": value for axis, value in view.given().items() if value != usual[axis]}


def _audited(view: View) -> dict[str, object]:
    return {"--method": view.method, "--eta": f"{view.eta:g}"}
