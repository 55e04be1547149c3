"""From `data.source` to the reader that understands it."""

import glob
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import UserError, suggest
from ..locations import BUNDLED
from ..study.data import BUILT_IN, DataSettings
from ..study.paths import names_function
from . import published
from .array_files import is_tar, read_array_file, read_bit_rows
from .dataset import Source
from .labels import class_warnings, label_note
from .pictures import read_pictures
from .tabular import read_tables, table_source
from .text import read_texts

TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".ndjson"}
TABLE_KEYS = ("label", "label_above", "id", "drop", "missing", "categorical", "numeric", "columns", "sheet")


def read_source(data: DataSettings) -> Source:
    """All of the source; `splitting.subsample` applies `data.subsample`."""
    if data.text_columns or data.source == ("biographies",):
        return read_texts(data, lambda: source_paths(data))
    built_in = len(data.source) == 1 and data.source[0] in BUILT_IN
    source = _built_in(data.source[0], data) if built_in else _files(source_paths(data), data)
    if source.classes and not data.named_task.has_classes:
        raise UserError(
            f"{source.name} is divided into classes, and data.task = {data.task!r} needs a number for each "
            "sample. Use a table or an .npz file, or remove that key."
        )
    if source.table is None and (
        unused := [key for key in TABLE_KEYS if getattr(data, key) not in (None, ())]
    ):
        warning = f"{source.name} is not a table, so data.{', data.'.join(unused)} had no effect."
        source = replace(source, warnings=(*source.warnings, warning))
    if not data.scale and source.table is None:
        note = "data.scale: the values are left as they are."
        source = replace(source, scale=1.0, notes=(*source.notes, note))
    elif not data.scale:
        warning = f"{source.name} is a table, whose columns are always encoded, so data.scale had no effect."
        source = replace(source, warnings=(*source.warnings, warning))
    return replace(
        source,
        task=data.named_task,
        notes=(label_note(source), *source.notes),
        warnings=source.warnings + class_warnings(source),
    )


def source_paths(data: DataSettings) -> list[Path]:
    """The files or the folder that `data.source` names; a pattern's matches are in order of name."""
    paths = []
    for item in data.source:
        path = Path(item).expanduser()
        # Only `*` is special: brackets and question marks are common in real names.
        pattern = "*".join(map(glob.escape, str(path).split("*")))
        found = [path] if path.exists() or names_function(path) else sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207
        if not found:
            hint = (
                "Check the path." if path.suffix else f"Is it a built-in name? {suggest(path.name, BUILT_IN)}"
            )
            raise UserError(f"data.source names {item}, but there is no such file or folder. {hint}")
        paths += found
    return paths


def holds_table(path: Path) -> bool:
    return not (path.is_dir() or path.suffix.lower() == ".npz" or is_tar(path))


def are_tables(paths: list[Path], data: DataSettings) -> bool:
    """One text file with no table's suffix and no `data.label` is in Purchase-100's format instead."""
    if not all(map(holds_table, paths)):
        return False
    suffixes = {suffix.lower() for suffix in paths[0].suffixes}
    named = names_function(paths[0]) or bool(TABLE_SUFFIXES & suffixes)
    return named or data.label is not None or len(paths) > 1


def _built_in(name: str, data: DataSettings) -> Source:
    match name:
        case "digits":
            return _digits()
        case "adult":
            data = data.model_copy(update={"label": data.label or "income"})
            table = read_tables([BUNDLED / "adult" / "adult.csv.gz"], data)
            return table_source(replace(table, name="Adult", notes=()), data)
        case "purchase100":
            return replace(_files([published.purchase_file(data)], DataSettings()), name="Purchase-100")
        case "purchase100-synthetic":
            return published.synthetic_purchases()
        case "cifar10":
            return published.find_cifar(data)
        case _:
            return published.find_fashion(data)


def _digits() -> Source:
    from sklearn.datasets import load_digits  # Slow to load, and most commands read no data.

    digits = load_digits()
    pixels = digits.images.astype(np.uint8)[:, None]
    ids = np.arange(len(pixels)).astype(str)
    return Source("digits", pixels, digits.target.astype(np.int64), tuple("0123456789"), ids, scale=16.0)


def _files(paths: list[Path], data: DataSettings) -> Source:
    path = paths[0]
    if are_tables(paths, data):
        return table_source(read_tables(paths, data), data)
    if len(paths) > 1:
        raise UserError(
            "Only tables can be read together. Give data.source one folder, archive or .npz file."
        )
    if not path.is_dir():
        return (
            read_array_file(path, data.scale, data.named_task)
            if path.suffix.lower() == ".npz"
            else read_bit_rows(path)
        )
    if binary := published.cifar_layout(path):
        return published.read_cifar(binary)
    if idx := published.idx_layout(path):
        return published.read_idx(idx, path.resolve().name)
    return read_pictures(path, data.image_size)
