"""Sources that are arrays already: .npz files, and Purchase-100's text format."""

import io
import tarfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Strings
from ..errors import UserError, abridge
from ..tasks.base import Task
from ..tasks.known import DEFAULT
from . import limits
from .dataset import Source
from .labels import index_labels, read_labels
from .unpacking import read_bytes, read_npz, reading

FEATURES = ("features", "x", "data", "images")
LABELS = ("labels", "y", "target", "targets", "label")
IDS = ("ids", "sample_id")
LARGEST_WHOLE = 2**24
"""Up to here float32 holds every whole number."""


def read_array_file(path: Path, scaled: bool = True, task: Task = DEFAULT) -> Source:
    arrays = {name.lower(): array for name, array in read_npz(path).items()}
    features, labels = (_find(arrays, names, path) for names in (FEATURES, LABELS))
    if features.dtype.kind not in "biuf" or not 2 <= features.ndim <= 4 or not features.size:
        raise UserError(
            f"The features in {path.name} are {features.dtype} of shape {features.shape}. Save numbers, as "
            "samples × features, or as images: samples × height × width, with channels first or last."
        )
    limits.check_count(len(features), limits.ROWS, "samples", path.name)
    features, scale, form = _inputs(features, path.name, scaled)
    codes, classes = read_labels(
        _flat_labels(labels, len(features), path.name), f"The labels in {path.name}", task
    )
    ids = _ids(next((arrays[name] for name in IDS if name in arrays), None), len(features), path.name)
    return Source(path.name, features, codes, classes, ids, scale, notes=(f"{path.name}: {form}.",))


def read_bit_rows(path: Path) -> Source:
    """Lines of a label and then bits, with no header: plain, gzipped, or the largest file of a .tgz."""
    content = _largest_member(path) if is_tar(path) else read_bytes(path)
    limits.check_count(content.count(b"\n"), limits.ROWS, "rows", path.name)
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    try:
        if not content.strip():
            raise ValueError("it is empty")
        rows = np.loadtxt(
            filter(str.strip, text), np.int16, delimiter=",", quotechar='"', comments=None, ndmin=2
        )
        if rows.shape[1] < 2 or rows[:, 1:].min() < 0 or rows[:, 1:].max() > 1:
            raise ValueError("the values after the label must be 0 or 1")
    except ValueError as error:
        raise UserError(
            f"{path.name} is not in Purchase-100's format, lines of a label and then bits: "
            f"{str(error)[:200]}. If it is a table with a header, set data.label to the column to predict."
        ) from error
    labels, classes = index_labels(rows[:, 0], f"The first column of {path.name}")
    note = f"{path.name}: no header; a label, then {rows.shape[1] - 1} bits."
    ids = np.arange(len(rows)).astype(str)
    return Source(path.name, rows[:, 1:].astype(np.uint8), labels, classes, ids, 1.0, notes=(note,))


def is_tar(path: Path) -> bool:
    return path.name.lower().endswith((".tgz", ".tar.gz", ".tar"))


def _largest_member(path: Path) -> bytes:
    with reading(path), tarfile.open(path) as archive:
        size = 0
        for member in archive:
            size += member.size
            limits.check_bytes(size, f"{path}, unpacked,")
        members = [member for member in archive if member.isfile()]
        file = archive.extractfile(max(members, key=lambda member: member.size)) if members else None
        return file.read() if file else b""


def _find(arrays: dict[str, NDArray[Any]], names: tuple[str, ...], path: Path) -> NDArray[Any]:
    for name in names:
        if name in arrays:
            return arrays[name]
        parts = [arrays[key] for key in (f"{name}_train", f"{name}_test") if key in arrays]
        if parts and len({part.shape[1:] for part in parts}) == 1:
            return np.concatenate(parts)
    raise UserError(
        f"{path.name} has no array {names[0]!r}, only: {abridge(arrays) or 'nothing'}. Save it with "
        "numpy.savez(path, features=…, labels=…)."
    )


def _inputs(features: NDArray[Any], file: str, scaled: bool) -> tuple[NDArray[Any], float | None, str]:
    """The features in the type and layout that models take, their scale, and a description."""
    if features.ndim == 3:
        features = features[:, None]
    elif features.ndim == 4 and features.shape[1] > 4 >= features.shape[3]:
        features = features.transpose(0, 3, 1, 2)
    shape = " × ".join(map(str, features.shape[1:]))
    if np.count_nonzero(features) == np.count_nonzero(features == 1):
        return np.ascontiguousarray(features, np.uint8), 1.0, f"{shape} bits"
    if not scaled and features.dtype.kind in "iu" and features.dtype != np.uint8:
        if not -LARGEST_WHOLE <= int(features.min()) <= int(features.max()) <= LARGEST_WHOLE:
            raise UserError(
                f"{file} has whole numbers beyond ±{LARGEST_WHOLE:,}, which would be rounded on their way to "
                "the model. If they are ids, number them from 0; otherwise save them as floats."
            )
        return np.ascontiguousarray(features, np.int32), 1.0, f"{shape} whole numbers"
    with np.errstate(over="ignore"):
        features = np.ascontiguousarray(features, np.uint8 if features.dtype == np.uint8 else np.float32)
    bad = np.flatnonzero(~np.isfinite(features).reshape(len(features), -1).all(1))
    if len(bad):
        raise UserError(
            f"The features in {file} are NaN or infinite in row(s) {abridge(bad)}. Fill them in, or save a "
            "CSV table, which may have gaps."
        )
    if not scaled:
        return features, 1.0, f"{shape} numbers"
    return features, None, f"{shape} numbers, standardised by {'channel' if features.ndim > 2 else 'feature'}"


def _flat_labels(labels: NDArray[Any], count: int, file: str) -> NDArray[Any]:
    if labels.shape in ((count,), (count, 1), (1, count)):
        return labels.ravel()
    if labels.ndim == 2 and len(labels) == count and labels.dtype.kind in "biuf":
        if ((labels == 1).sum(1) == 1).all() and np.count_nonzero(labels) == count:
            return labels.argmax(1)
        raise UserError(f"The labels in {file} are a matrix but not one-hot. Give each sample one class.")
    raise UserError(
        f"The labels in {file} have shape {labels.shape}, but there are {count:,} samples. They should have "
        f"shape ({count},), ({count}, 1) or, one-hot, ({count}, classes)."
    )


def _ids(given: NDArray[Any] | None, count: int, file: str) -> Strings:
    ids = (np.arange(count) if given is None else given.ravel()).astype(str)
    if given is not None and not len(ids) == count == len(np.unique(ids)):
        raise UserError(f"The ids in {file} should be {count:,} different values, one for each sample.")
    return ids
