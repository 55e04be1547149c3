"""What every HTML report shares: its templates, and how it is saved."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..errors import UserError
from ..files import atomic

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def check_name(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise UserError(
            f"The report is an HTML page, but its file is to be {out.name!r}. End the name in .html."
        )


def save(page: str, out: Path) -> None:
    check_name(out)
    with atomic(out) as partial:
        partial.write_text(page, encoding="utf-8")
