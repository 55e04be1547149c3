"""From a path to the reader of its import format."""

from dataclasses import dataclass
from pathlib import Path

from ..data.unpacking import read_npz
from ..errors import UserError
from ..tasks.imports import ImportedArrays
from .long_tables import read_long
from .responses import as_responses
from .shadow_models import read_folder


@dataclass(frozen=True)
class ImportOptions:
    responses: str | None = None
    """What the responses are; by default margins, unless the format or their shape says otherwise."""
    membership: Path | None = None
    """For a long table: the table of `model, sample, member`."""
    samples: Path | None = None
    """For a long table: the table of `sample, role, label`."""
    method: str | None = None
    """For a long table with a `method` column: the one to import."""
    task: str | None = None
    """By default the file's, or else classification."""


def read_import(path: Path, options: ImportOptions) -> ImportedArrays:
    """The arrays of an import file, with responses in them, from any format."""
    if path.is_dir() or path.suffix.lower() in (".npz", ".npy"):
        if options.membership or options.samples or options.method:
            raise UserError(
                f"--membership, --samples and --method are for a table, not {path.name}. Leave them out."
            )
        imported = read_folder(path) if path.is_dir() else ImportedArrays(read_npz(path))
    else:
        imported = read_long(path, options.membership, options.samples, options.method)
    return as_responses(imported, options.responses, options.task)
