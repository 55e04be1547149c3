"""Pairs of a deleted record and a control, where no coin was tossed."""

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ...errors import UserError
from .candidates import MOST_PAIRS, CanaryOptions
from .references import FEW_VALUES, as_numbers
from .statistics import fewest_pairs, p_value

UNLIKE_BELOW = 0.01
"""The p-value at or under which the groups count as different."""
SHUFFLES = 999
DIFFUSE = "many columns together"


def with_controls(
    traits: pd.DataFrame,
    labels: Ints,
    scores: Floats,
    deleted: Bools,
    options: CanaryOptions,
    random: np.random.Generator,
) -> tuple[Ints, str | None]:
    """The rows of the pairs, one after another; and the trait in which the groups differ, if they do."""
    pairs = matched(labels, scores, deleted, random)
    if len(pairs) < (needed := options.pairs or fewest_pairs(options.level)):
        raise UserError(
            f"Only {len(pairs):,} deleted records have a control of the same label, and {needed:,} pairs are "
            "needed. Give more records, and spell the labels alike in both files."
        )
    chosen = random.permutation(pairs)[: options.pairs or MOST_PAIRS].ravel()
    return chosen, unlike_in(traits, labels, deleted, random)


def matched(labels: Ints, scores: Floats, deleted: Bools, random: np.random.Generator) -> Ints:
    """Pair at random within bands of like label and score; a row a pair, the deleted record first.

    The bands are cut without looking at who was deleted. So if the groups are alike, either record of a pair
    is as likely to be the deleted one, as after a coin toss. Nearest neighbours would not give that.
    """
    pairs: list[tuple[int, int]] = []
    for label in np.unique(labels):
        rows = random.permutation(np.flatnonzero(labels == label))
        rows = rows[np.argsort(scores[rows], kind="stable")]
        gone, kept = int(deleted[rows].sum()), int((~deleted[rows]).sum())
        # As many bands as leave each a surplus of controls of 3.5 standard deviations.
        bands = max(kept - gone, 0) ** 2 * len(rows) // max(49 * gone * kept, 1)
        for band in np.array_split(rows, max(1, min(bands, gone // 4))):
            band = random.permutation(band)
            pairs += zip(band[deleted[band]], band[~deleted[band]], strict=False)
    return np.array(pairs, np.int64).reshape(-1, 2)


def unlike_in(
    features: pd.DataFrame, labels: Ints, deleted: Bools, random: np.random.Generator
) -> str | None:
    """Where deleted records differ from controls of their label by more than chance, if anywhere.

    A permutation test of the largest difference, and of all the differences together.
    """
    names, columns = [], []
    for name, cells in features.items():
        common = cells.value_counts().sort_index().nlargest(FEW_VALUES).index
        ranks = as_numbers(cells).rank(pct=True).fillna(0.5).to_numpy(np.float32)
        parts = [*((cells == value).to_numpy(np.float32) for value in common), ranks, np.abs(ranks - 0.5)]
        names += [repr(name)] * len(parts)
        columns += parts
    values, groups = np.column_stack(columns), np.tile(deleted, (SHUFFLES + 1, 1))
    for label in np.unique(labels):
        values[labels == label] -= values[labels == label].mean(0)
        groups[1:, labels == label] = random.permuted(groups[1:, labels == label], axis=1)
    sums = groups.astype(np.float32) @ values
    # Sums of rare values are too skewed to compare by their deviation alone, so that has a floor.
    sizes = np.abs(sums) / np.sqrt((sums**2).mean(0) + 2)
    if 2 * p_value(sizes.max(1)) <= UNLIKE_BELOW:
        return names[sizes[0].argmax()]
    return DIFFUSE if 2 * p_value((sizes**2).sum(1)) <= UNLIKE_BELOW else None
