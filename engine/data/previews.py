"""What a results file keeps of each sample, so that a drill-down can show it."""

import io
import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from ..arrays import Ints
from .dataset import Dataset
from .groups import GroupMembership
from .preparation import StudyData

LARGEST_SIDE = 64
CELLS_KEPT = 20_000_000
"""A larger table keeps only its first columns."""
VALUES_KEPT = 24


def previews(data: StudyData) -> pd.DataFrame:
    """`sample`, `label`, and `row` or `image`, for every sample and every secret: see `Evidence.previews`."""
    dataset, split, membership = data.dataset, data.split, data.membership
    own = membership.own_rows[membership.own_rows >= 0]
    rows = np.unique(np.concatenate([split.validation, split.forget, split.copies, own]))
    labels = np.array(dataset.written_labels(rows), dtype=object)
    samples = pd.DataFrame({"sample": dataset.ids[rows], "label": labels, **content(shown(dataset), rows)})
    if not isinstance(membership, GroupMembership):
        return samples
    sizes = np.bincount(membership.secret_of[membership.secret_of >= 0])
    about = [
        json.dumps({"retained rows": int(size), "queried through sample": str(sample)}, ensure_ascii=False)
        for size, sample in zip(sizes, dataset.ids[own], strict=True)
    ]
    return pd.concat([samples, pd.DataFrame({"sample": membership.ids, "row": about})], ignore_index=True)


def shown(dataset: Dataset) -> pd.DataFrame | NDArray[Any]:
    return dataset.features if dataset.table is None else dataset.table


def content(features: pd.DataFrame | NDArray[Any], rows: Ints) -> dict[str, Any]:
    """The `row` or the `image` of these rows, of a table or an array."""
    if isinstance(features, pd.DataFrame):
        return {"row": _records(features.iloc[rows], max(VALUES_KEPT, CELLS_KEPT // len(rows)))}
    if features.ndim == 4:
        low, high = float(features.min()), float(features.max())
        gain = 255 / (high - low or 1)
        return {"image": [_png(((features[row] - low) * gain).round().astype(np.uint8)) for row in rows]}
    if features.dtype == np.uint8 and features.max() <= 1:
        packed = np.packbits(features, axis=1)[rows]
        return {
            "row": [
                f'{{"bits set":{count},"bits in hex":"{bits.tobytes().hex()}"}}'
                for count, bits in zip(np.bitwise_count(packed).sum(1).tolist(), packed, strict=True)
            ]
        }
    first = pd.DataFrame(features[rows, :VALUES_KEPT].astype(str)).add_prefix("feature ")
    return {"row": _records(first, VALUES_KEPT, features.shape[1])}


def _records(frame: pd.DataFrame, most: int, columns: int | None = None) -> list[str]:
    """Each row's first `most` cells, of `columns` in all, as a JSON object."""
    if (more := (columns or frame.shape[1]) - most) > 0:
        frame = frame.iloc[:, :most].assign(**{"…": f"{more:,} more"})
    return frame.to_json(orient="records", lines=True, force_ascii=False).split("\n")[: len(frame)]


def _png(pixels: NDArray[np.uint8]) -> bytes:
    picture = Image.fromarray(pixels[:3].transpose(1, 2, 0) if len(pixels) >= 3 else pixels[0])
    picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()
