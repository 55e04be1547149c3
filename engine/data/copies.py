"""Near copies of D_u: queries that an owner cannot recognise by looking them up in the deletion request."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Bools, Ints
from ..errors import UserError
from ..seeds import generator
from ..study.data import ForgetSettings
from .dataset import Dataset, Split


def with_copies(dataset: Dataset, split: Split, forget: ForgetSettings, seed: int) -> tuple[Dataset, Split]:
    """Append `forget.copies` rows for each sample of D_u, with its label and the ids `ID~1`, `ID~2`, …

    Each moves a share `forget.copy_change` of the way to a random validation sample, so it holds nothing
    of a retained one. Pictures are blended; anything else takes whole cells, and so stays a valid row.
    """
    if not forget.copies:
        return dataset, split
    rounds = range(1, forget.copies + 1)
    ids = np.concatenate([np.char.add(dataset.ids[split.forget], f"~{count}") for count in rounds])
    if len(taken := np.intersect1d(ids, dataset.ids)):
        raise UserError(f"forget.copies needs the id {str(taken[0])!r}, which a sample has. Rename it.")
    originals = np.tile(split.forget, forget.copies)
    donors = _donors(dataset, originals, split.validation, seed)
    own, lent, table = dataset.features[originals], dataset.features[donors], dataset.table
    frame = dataset.frame
    if own.ndim > 2:
        blend = (1 - forget.copy_change) * own + forget.copy_change * lent
        features = (blend.round() if own.dtype.kind == "u" else blend).astype(own.dtype)
    else:
        cells = list(dataset.encoded.values()) or list(np.arange(own.shape[1])[:, None])
        swapped = _swaps(own != lent, cells, forget.copy_change, seed)
        features = own.copy()
        for place, cell in enumerate(cells):
            features[:, cell] = np.where(swapped[:, [place]], lent[:, cell], own[:, cell])
        sources = dict(zip(dataset.encoded, np.where(swapped.T, donors, originals), strict=False))
        table, frame = (_extended(each, originals, sources) for each in (table, frame))
    extended = replace(
        dataset,
        features=np.concatenate([dataset.features, features]),
        labels=np.concatenate([dataset.labels, dataset.labels[originals]]),
        ids=np.concatenate([dataset.ids, ids]),
        table=table,
        frame=frame,
    )
    return extended, replace(split, copies=len(dataset.ids) + np.arange(len(ids)))


def _extended(table: pd.DataFrame | None, originals: Ints, sources: dict[str, Ints]) -> pd.DataFrame | None:
    """`sources` gives, for the columns in which copies differ, the row that each takes its cell from."""
    if table is None:
        return None
    own = np.arange(len(table))
    rows = {name: np.append(own, sources.get(name, originals)) for name in table}
    return pd.DataFrame({name: table[name].iloc[rows[name]].reset_index(drop=True) for name in table})


def _donors(dataset: Dataset, originals: Ints, validation: Ints, seed: int) -> Ints:
    """A donor that equals its original is drawn again: the owner would recognise that copy."""
    random, flat = generator(seed, "copy donors"), dataset.features.reshape(len(dataset.features), -1)
    donors = random.choice(validation, len(originals))
    for at in np.flatnonzero((flat[originals] == flat[donors]).all(1)):
        if len(others := validation[(flat[validation] != flat[originals[at]]).any(1)]):
            donors[at] = random.choice(others)
    return donors


def _swaps(differs: Bools, cells: list[Ints], share: float, seed: int) -> Bools:
    """For each copy, a random `share` of the cells in which the donor differs, and at least one."""
    open_cells = np.column_stack([differs[:, cell].any(1) for cell in cells])
    swapped, random = np.zeros_like(open_cells), generator(seed, "copy cells")
    for row, places in zip(swapped, map(np.flatnonzero, open_cells), strict=True):
        row[random.permutation(places)[: math.ceil(share * len(places))]] = True
    return swapped
