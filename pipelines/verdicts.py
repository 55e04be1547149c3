"""`plan` and `verify`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import pandas as pd

from engine.errors import UserError
from engine.verdict.plan import Choice, make_plan, read_plan
from engine.verdict.setup import Terms
from engine.verdict.verify import verify_responses
from engine.wording.verdict import explain

from .opening import open_study
from .options import Command, format_option, name_argument, results_option
from .printing import note, show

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
    type=click.Choice(["copies", "forget", "random", "designed"]),
    help="Where else the queries come from.  [default: the first of these that the study has]",
)
@click.option("--budget", type=click.IntRange(min=1), help="The number of queries.  [default: 30]")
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
    with open_study(results, name) as study:
        made, remarks = make_plan(study, Terms(**terms), Choice(queries, protocol, budget, seed), study_file)
    made.write(out)
    note(
        f"Using method {made.method}, η = {made.eta:g}, level {made.level:g}. Verdicts on held-out "
        "surrogates:"
    )
    show(pd.DataFrame([row.model_dump() for row in made.power]), form)
    for remark in remarks:
        note(f"Warning: {remark}")
    note(f"Wrote {len(made.queries):,} queries to {out}. Keep the file, and give the owner its hash now:")
    note(made.hash)


@click.command()
@name_argument
@click.option("--responses", type=_FILE, help="The model's answers: a table of `sample,response`.")
@click.option("--weights", type=_FILE, help="Or the model itself, as a safetensors file.")
@click.option(
    "--scale",
    type=click.Choice(["margin", "probability"]),
    help="What a response is, for the true class.  [default: whichever is evident]",
)
@click.option(
    "--plan", "plan_file", type=_FILE, help="The plan to follow; it fixes the queries and the test."
)
@click.option("--hash", "committed", metavar="HEX", help="The plan's hash, as agreed beforehand.")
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
    responses: Path | None,
    weights: Path | None,
    scale: str | None,
    plan_file: Path | None,
    committed: str | None,
    study_file: str | None,
    form: str,
    results: Path,
    **terms: Any,
) -> None:
    """Give the verdict on a deployed model."""
    if committed is not None and plan_file is None:
        raise UserError("--hash is checked against a plan. Name that with --plan.")
    agreed = read_plan(plan_file, committed) if plan_file else None
    with open_study(results, name) as study:
        if responses and not weights:
            verdict = verify_responses(study, responses, Terms(**terms), agreed, scale)
        elif weights and not responses:
            from engine.verdict.weights import verify_weights

            verdict = verify_weights(study, weights, Terms(**terms), agreed, study_file)
        else:
            raise UserError("A verdict needs the model's answers. Give either --responses or --weights.")
    fields = asdict(verdict)
    if form == "json":
        click.echo(json.dumps(fields, ensure_ascii=False, indent=1))
    else:
        fields["rules_out"] = " ".join(f"{eta:g}" for eta in verdict.rules_out)
        show(pd.DataFrame([{k: v for k, v in fields.items() if not isinstance(v, list | dict)}]), form)
    if not agreed and None in (terms["method"], terms["eta"]):
        note(f"Using method {verdict.method}, η = {verdict.eta_tested:g}.")
    for sentence in (*explain(verdict), *(f"Warning: {warning}" for warning in verdict.warnings)):
        note(sentence)
