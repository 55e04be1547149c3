"""The division of a source into validation, tuning, forget and retained samples."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Ints
from ..errors import UserError, abridge, suggest
from ..seeds import generator
from ..study.data import CLASS_PREFIX, DataSettings, ForgetSettings
from .dataset import Source, Split

FEWEST_RETAINED = 8


@dataclass(frozen=True)
class Subset:
    """A part of D_u that is unlearned on its own."""

    size: int
    repeat: int
    rows: Ints


def subsample(source: Source, count: int | None, seed: int, keep: Ints | None = None) -> Source:
    """`count` samples at random, the rows in `keep` among them, in the source's order."""
    if count is None or count >= len(source.ids):
        return source
    order = generator(seed, "subsample").permutation(len(source.ids))
    if keep is not None:
        order = np.concatenate([keep, order[~np.isin(order, keep)]])
    return source.take(np.sort(order[: max(count, 0 if keep is None else len(keep))]))


def split_rows(
    source: Source,
    data: DataSettings,
    forget: ForgetSettings,
    seed: int,
    *,
    requested: Ints | None = None,
    groups: Ints | None = None,
) -> Split:
    """Give every row a role. `requested` is D_u when the user listed it.

    With `groups`, a number for each row, no group is partly held out, and D_u touches few groups.
    """
    total = len(source.ids)
    people = np.arange(total) if source.people is None else np.unique(source.people, return_inverse=True)[1]
    groups = people if groups is None else groups
    rank = generator(seed, "split").permutation(int(groups.max()) + 1)[groups]
    order = np.argsort(rank, kind="stable")
    tied = np.zeros(total, bool) if requested is None else np.isin(groups, groups[requested])
    held_out = _held_out(source, data, requested)
    free: Ints = order[~(tied | held_out)[order]]
    amount = int(held_out.sum()) if isinstance(data.validation, str) else data.validation
    wanted = [as_count(amount, total), as_count(data.tuning, total)]
    forgotten = forget.size if requested is None else len(requested)
    if wanted[0] < 1:
        raise UserError(
            "data.validation is 0, but the audit draws its queries there. Give a count or a share."
        )
    if sum(wanted) + forgotten + FEWEST_RETAINED > total:
        raise UserError(
            f"{source.name} has {total:,} samples: too few for {wanted[0]:,} in data.validation, "
            f"{wanted[1]:,} in data.tuning, {forgotten:,} to forget and at least {FEWEST_RETAINED} to "
            "retain. Lower data.validation or forget.size, or bring more data."
        )
    validation, free = (np.flatnonzero(held_out), free) if held_out.any() else _cut(free, wanted[0], rank)
    # From the far end, so that asking for tuning samples changes neither the validation set nor D_u.
    tuning, free = _cut(free[::-1], wanted[1], -rank)
    chosen = requested
    if chosen is None:
        chosen = free[np.isin(people[free], people[_choose(source, free[::-1], forget)])]
    retained = np.setdiff1d(order, np.concatenate([validation, tuning, chosen]))
    whose = None if source.people is None else source.people[np.sort(chosen)]
    return Split(np.sort(validation), np.sort(chosen), retained, np.sort(tuning), people=whose)


def _held_out(source: Source, data: DataSettings, requested: Ints | None) -> Bools:
    if data.validation_file is None:
        return np.zeros(len(source.ids), bool)
    name = data.validation_file.name
    if source.held_out is None:
        raise UserError(
            f"data.validation names {name}, but {source.name} is not a table. Give a count or a share."
        )
    if not source.held_out.any():
        raise UserError(f"No row of {name} is left for data.validation. Label them, or raise data.subsample.")
    if requested is not None and len(untrained := requested[source.held_out[requested]]):
        raise UserError(
            f"forget.select lists {abridge(source.ids[untrained])}, found in {name}, whose rows were never "
            "trained on. Take those ids off the list: the model has nothing of theirs to forget."
        )
    return source.held_out


def draw_subsets(forget_rows: Ints, forget: ForgetSettings, seed: int) -> tuple[Subset, ...]:
    """`forget.repeats` random subsets for each of `forget.sizes` that is smaller than D_u."""
    return tuple(
        Subset(size, repeat, np.sort(generator(seed, "subset", size, repeat).permutation(forget_rows)[:size]))
        for size in sorted(set(forget.sizes))
        if size < len(forget_rows)
        for repeat in range(forget.repeats)
    )


def as_count(amount: float, total: int) -> int:
    """A count as it is, or a share below 1 of `total`."""
    return max(1, round(amount * total)) if 0 < amount < 1 else int(amount)


def _cut(rows: Ints, count: int, rank: Ints) -> tuple[Ints, Ints]:
    """The first `count` rows and the rest of the last one's group; and the others. `rank[rows]` ascends."""
    if 0 < count < len(rows):
        count = int(np.searchsorted(rank[rows], rank[rows[count - 1]], side="right"))
    return rows[:count], rows[count:]


def _choose(source: Source, free: Ints, forget: ForgetSettings) -> Ints:
    where = "are left"
    if forget.select.startswith(CLASS_PREFIX):
        name = forget.select.removeprefix(CLASS_PREFIX).strip()
        free = free[source.labels[free] == class_index(source, name)]
        where = f"of class {name!r} are left"
    if len(free) < forget.size:
        raise UserError(
            f"forget.size is {forget.size:,}, but only {len(free):,} samples {where} after the validation "
            "samples are set aside. Lower forget.size or data.validation."
        )
    return free[: forget.size]


def class_index(source: Source, name: str) -> int:
    """A class by its label or, where no label is a number, by its place."""
    if not source.classes:
        raise UserError('forget.select names a class, and this label is a number. Use "random", or a file.')
    if name in source.classes:
        return source.classes.index(name)
    if name.isdecimal() and int(name) < len(source.classes) and not any(map(str.isdecimal, source.classes)):
        return int(name)
    raise UserError(
        f"forget.select names class {name!r}, which no sample has. {suggest(name, source.classes)}"
    )
