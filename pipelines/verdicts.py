"""`plan` and `verify`."""

import json
from pathlib import Path
from typing import Any

import click
import pandas as pd

from engine.assessment.audit import cheat_of
from engine.assessment.rehearsal import Rehearsal
from engine.report.templates import check_name
from engine.report.verdict import verdict_document
from engine.tasks.known import scales
from engine.verdict.ask.ask import Asking
from engine.verdict.certificate import Digester, exit_code
from engine.verdict.surrogates.deployed import Deployed, verify_model
from engine.verdict.surrogates.plan import CONTROL, PROTOCOLS, Choice, agreed_plan, make_plan
from engine.verdict.surrogates.setup import CHEATS, Terms
from engine.wording.verdict import (
    explain,
    exposure,
    next_steps,
    prospects,
    runner_and_reader,
    wrongly_cleared,
)

from .asking import TAKES_HEADERS, model_options
from .opening import open_study
from .options import Command, certificate_options, format_option, name_argument, results_option
from .printing import ConsoleProgress, note, show

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _terms_options(command: Command) -> Command:
    for option in (
        click.option(
            "--study",
            "study_file",
            metavar="FILE",
            help="The study's TOML file, if its data or its model's code is not in the working folder.",
        ),
        click.option(
            "--other-data",
            is_flag=True,
            default=None,
            help="The owner's retained set is not among the study's samples, only like them.",
        ),
        click.option(
            "--cheats",
            type=click.Choice(CHEATS),
            help=(
                "`work` lets an owner who skips people pass, and tests only how much was done.  [default: "
                "all]"
            ),
        ),
        click.option("--train-size", type=int, help="Samples that the owner trained on, D_u included."),
        click.option("--level", type=float, help="How often a verdict may be wrong.  [default: 0.05]"),
        click.option("--eta", type=float, help="The dishonest owner to tell from the honest one."),
        click.option("--method", help="The unlearning method that the owner was to run."),
    ):
        command = option(command)
    return command


@click.command()
@name_argument
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The plan, as JSON."
)
@click.option("--queries", type=_FILE, help="A table with a `sample` column, such as `design` writes.")
@click.option(
    "--protocol",
    type=click.Choice(PROTOCOLS),
    help="Where else the queries come from.  [default: the first of these that the study has]",
)
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    help="The number of queries to score, besides the controls.  [default: about everyone; else 30]",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Another seed draws other queries.")
@_terms_options
@format_option
@results_option
def plan(
    name: str,
    out: Path,
    queries: Path | None,
    protocol: str | None,
    budget: int | None,
    seed: int,
    study_file: str | None,
    form: str,
    results: Path,
    **terms: Any,
) -> None:
    """Fix an audit's queries and test beforehand."""
    asked = Terms(**terms)
    with open_study(results, name) as study:
        made, remarks = make_plan(study, asked, Choice(queries, protocol, budget, seed), study_file)
        leak = Rehearsal(study, asked, made, remarks).leak
        who = cheat_of(study, made.method, made.eta)
    made.write(out)
    note(
        f"Using method {made.method}, η = {made.eta:g}, level {made.level:g}. Verdicts on held-out "
        "surrogates:"
    )
    show(pd.DataFrame([row.model_dump() for row in made.power]), form)
    for sentence in (
        prospects(made, who),
        wrongly_cleared(made, who),
        *([runner_and_reader(leak)] if leak else []),
        *(f"Warning: {remark}" for remark in remarks),
    ):
        note(sentence)
    note(
        f"Wrote {len(made.queries):,} queries, {len(made.having(CONTROL))} of them controls, to {out}. "
        f"{made.notice or 'Keep it private.'} Give the owner its hash now:"
    )
    note(made.hash)


@click.command(context_settings=TAKES_HEADERS)
@name_argument
@model_options
@click.option("--responses", type=_FILE, help="Or the model's answers: a table of `sample,response`.")
@click.option(
    "--weights",
    type=click.Path(exists=True, path_type=Path),
    help="Or the model itself: a safetensors file, or a PEFT adapter's folder.",
)
@click.option(
    "--scale",
    type=click.Choice(scales()),
    help="What a response is.  [default: whichever is evident]",
)
@click.option(
    "--plan", "plan_file", type=_FILE, help="The plan to follow; it fixes the queries and the test."
)
@click.option("--hash", "committed", metavar="HEX", help="The plan's hash, as agreed beforehand.")
@certificate_options
@_terms_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "table", "csv"]),
    default="json",
    show_default=True,
    help="One JSON object, or its single values as one row.",
)
@results_option
def verify(
    name: str,
    asking: Asking | None,
    responses: Path | None,
    weights: Path | None,
    scale: str | None,
    plan_file: Path | None,
    committed: str | None,
    report: Path | None,
    details: bool,
    about: str | None,
    gate: bool,
    study_file: str | None,
    form: str,
    results: Path,
    **terms: Any,
) -> None:
    """Give the verdict on a deployed model."""
    agreed = agreed_plan(plan_file, committed)
    deployed = Deployed(responses, weights, asking, scale, study_file)
    if report:
        check_name(report)
    with open_study(results, name) as study, ConsoleProgress() as progress:
        verdict, source = verify_model(study, deployed, Terms(**terms), agreed, progress)
        if report:
            document = verdict_document(study, verdict, deployed.name, source, Digester(results), about)
            document.write(report, details)
    fields = verdict.as_dict()
    if form == "json":
        click.echo(json.dumps(fields, ensure_ascii=False, indent=1))
    else:
        fields["rules_out"] = " ".join(f"{eta:g}" for eta in verdict.rules_out)
        fields["people"] = " ".join(person.sample for person in verdict.people)
        show(pd.DataFrame([{k: v for k, v in fields.items() if not isinstance(v, list | dict)}]), form)
    if not agreed and None in (terms["method"], terms["eta"]):
        note(f"Using method {verdict.method}, η = {verdict.eta_tested:g}.")
    for sentence in (
        *explain(verdict),
        *exposure(verdict),
        *next_steps(verdict)[:1],
        *(f"Warning: {warning}" for warning in verdict.warnings),
    ):
        note(sentence)
    if report:
        note(f"Wrote {report}.")
    if gate:
        raise click.exceptions.Exit(exit_code(verdict.verdict))
