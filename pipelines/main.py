"""The `unlearn-audit` command group."""

from importlib import import_module
from typing import Any

import click
from click.shell_completion import CompletionItem

from engine.errors import UserError
from unlearn_audit import __version__

# Each command's module is imported only when it is asked for, so that training needs no DuckDB. The
# summaries stand here so that --help and tab completion load none of them.
COMMANDS = {
    "check": ("checking:check", "Show that a retrained model is rid of the erased people."),
    "checks": ("checking:checks", "List the checks' certificates, and pool their requests."),
    "init": ("init:init", "Write a commented study file for your own data."),
    "run": ("stages:run", "Train, unlearn and audit a study, or resume it."),
    "train": ("stages:train", "Fit a study's surrogates."),
    "unlearn": ("stages:unlearn", "Unlearn on trained surrogates, and record their responses."),
    "audit": ("stages:audit", "Audit recorded responses, and write the results file."),
    "import": ("importing:import_", "Audit responses that were made elsewhere."),
    "export": ("export:export", "Write a study as an import file, a table or an adapter."),
    "list": ("listing:list_", "List the studies, finished or not, and the bundled examples."),
    "pareto": ("reading:pareto", "Show audit error against leakage, for each budget."),
    "samples": ("reading:samples", "List the secrets, most leaked first."),
    "alignment": ("reading:alignment", "Show the alignment γ_Q beside its noise floor."),
    "compare": ("comparing:compare", "Compare methods: utility, forgetting, audit and leaks."),
    "design": ("designing:design", "Choose accurate queries that leak little."),
    "plan": ("verdicts:plan", "Fix an audit's queries and test beforehand."),
    "verify": ("verdicts:verify", "Give the verdict on a deployed model."),
    "canary": ("canaries:canary", "Audit a deletion with canaries, assuming nothing of the model."),
    "ask": ("asking:ask", "Ask a deployed model a plan's or canaries' queries."),
    "defend": ("defending:defend", "Audit a finished study again, behind a defence."),
    "defences": ("defending:defences", "Compare what each defence leaks at equal audit error."),
    "exposed": ("defending:exposed", "Show who is exposed once the most exposed are left out."),
    "attributes": ("attributes:attributes", "Show attribute attacks beside imputation."),
    "report": ("documents:report", "Write one HTML page about a study, to read offline or print."),
    "figures": ("documents:figures", "Draw the paper's figures from a study, each with a CSV of its data."),
    "clean": ("listing:clean", "Remove a study's checkpoints, or with --all its results too."),
    "app": ("dashboard:app", "Open the dashboard."),
}


class Mistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, function = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(f"{__package__}.{module}"), function)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [
            CompletionItem(name, help=COMMANDS[name][1]) for name in COMMANDS if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise Mistake(str(error)) from error
        except KeyboardInterrupt:
            # Click would exit with 1, which is a verdict.
            raise click.exceptions.Exit(130) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="unlearn-audit")
def cli() -> None:
    """Measure how accurate an audit of machine unlearning is, what it leaks, and about whom."""
