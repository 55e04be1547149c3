"""The `unlearn-audit` command group."""

from importlib import import_module
from typing import Any

import click

from engine.errors import UserError
from unlearn_audit import __version__

# Each command's module is imported only when it is asked for, so that training needs no DuckDB.
COMMANDS = {
    "init": "init:init",
    "run": "stages:run",
    "train": "stages:train",
    "unlearn": "stages:unlearn",
    "audit": "stages:audit",
    "import": "importing:import_",
    "export": "export:export",
    "list": "listing:list_",
    "pareto": "reading:pareto",
    "samples": "reading:samples",
    "alignment": "reading:alignment",
    "compare": "comparing:compare",
    "design": "designing:design",
    "plan": "verdicts:plan",
    "verify": "verdicts:verify",
    "defend": "defending:defend",
    "defences": "defending:defences",
    "exposed": "defending:exposed",
    "attributes": "attributes:attributes",
    "report": "documents:report",
    "figures": "documents:figures",
    "clean": "clean:clean",
    "app": "dashboard:app",
}


class Mistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, function = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"{__package__}.{module}"), function)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise Mistake(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="unlearn-audit")
def cli() -> None:
    """Measure how accurate an audit of machine unlearning is, what it leaks, and about whom."""
