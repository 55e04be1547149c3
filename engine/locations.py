"""Where bundled data, results files and work folders are."""

import os
import re
from pathlib import Path

from .errors import UserError

BUNDLED = Path(__file__).resolve().parents[1] / "data"
EXAMPLES = BUNDLED / "examples"
EXAMPLE_PREFIX = "example-"
RESULTS_VARIABLE = "UNLEARN_AUDIT_RESULTS"


def results_folder(given: str | Path | None = None) -> Path:
    """`given`, else $UNLEARN_AUDIT_RESULTS, else ./results."""
    return Path(given or os.environ.get(RESULTS_VARIABLE) or "results").expanduser()


def is_file_name(name: str) -> bool:
    """On every system."""
    return bool(re.fullmatch(r"\w[\w .+=-]{0,99}", name)) and not name.endswith((".", " "))


def check_new_name(name: str) -> str:
    """Refuse a name that could not be a file's on every system, or that is kept for examples."""
    if not is_file_name(name):
        raise UserError(
            f"{name!r} cannot name a study. Give --name with up to 100 letters, digits, spaces "
            "and . _ - + =, starting with a letter or a digit."
        )
    if name.lower().startswith(EXAMPLE_PREFIX):
        raise UserError(
            f"Names that start with {EXAMPLE_PREFIX!r} are kept for the bundled examples, which are "
            "read-only. Choose another with --name."
        )
    return name


def results_file(results: Path, name: str) -> Path:
    return results / f"{name}.duckdb"


def work_folder(results: Path, name: str) -> Path:
    return results / f"{name}.work"
