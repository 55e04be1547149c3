"""From a study's settings to everything that its later stages need to know about the data."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Ints
from ..errors import UserError, abridge
from ..seeds import generator
from ..study.data import DataSettings, ForgetSettings, SecretsSettings
from .copies import with_copies
from .dataset import Dataset, Source, Split
from .encoding import encode
from .fingerprint import fingerprint
from .groups import group_membership, read_grouping
from .id_lists import listed_rows, people_count, requested_rows
from .membership import BLOCK, Membership, eighths, nearly_full_membership, sample_membership, team_size
from .properties import property_membership
from .sources import read_source
from .splitting import FEWEST_RETAINED, Subset, draw_subsets, split_rows, subsample


@dataclass(frozen=True)
class StudyData:
    dataset: Dataset
    split: Split
    membership: Membership
    subsets: tuple[Subset, ...]
    fingerprint: str
    """Of the samples, their roles and the secrets."""
    notes: tuple[str, ...]
    """How the data was read and divided."""
    warnings: tuple[str, ...]

    @property
    def train_size(self) -> int:
        return self.membership.size + len(self.split.forget)

    def training_rows(self, models: range, *, pilot: bool = False) -> Ints:
        """len(models) × `train_size` rows of the data set: each model's retained rows, then D_u."""
        forget = np.tile(self.split.forget, (len(models), 1))
        return np.hstack([self.membership.retained_rows(models, pilot=pilot), forget])


def prepare(
    data: DataSettings, forget: ForgetSettings, secrets: SecretsSettings, *, seed: int, share: float = 0.5
) -> StudyData:
    """Read, divide and encode the data. `share` is the part of the retained rows that each model holds."""
    nearly_full = secrets.kind == "sample" and 1 - 1 / BLOCK < share < 1
    held = BLOCK if nearly_full else eighths(share)
    source, requested = _sample(read_source(data), data, forget, secrets.group, seed)
    if secrets.kind != "sample" and source.table is None:
        raise UserError(
            f"[secrets] names a column, but {source.name} is not a table. Remove that section, or use a "
            "table."
        )
    grouping = None if secrets.group is None else read_grouping(source.table, secrets.group, data.missing)
    whole = grouping.codes if grouping and secrets.hold_out == "groups" else None
    split = split_rows(source, data, forget, seed, requested=requested, groups=whole)
    source, split, excluded = _exclude(split, source, data)
    membership: Membership
    if grouping:
        membership, notes = group_membership(grouping, split, secrets, held, seed)
    elif secrets.kind == "property":
        membership, notes = property_membership(source.table, split.retained, secrets, share, seed)
    elif nearly_full:
        membership = nearly_full_membership(source.ids, split.retained, share, seed)
        notes = [
            f"train.share: {len(membership.ids):,} retained samples are secrets; all models have the rest."
        ]
    else:
        # The owner trained on every row of the source, so none may join its own validation rows.
        split, notes = (split, []) if data.validation_file else _even_out(split, team_size(held), seed)
        membership = sample_membership(source.ids, split.retained, held, seed)
    warnings = list(source.warnings)
    if source.people is not None and secrets.kind == "sample":
        warnings.append(
            f"Each row is a secret of its own, but a person with several leaks more. Set secrets.group = "
            f"{data.id!r} to measure that."
        )
    if skipped := [size for size in forget.sizes if size >= len(split.forget)]:
        warnings.append(
            f"forget.sizes {abridge(skipped)}: skipped, as D_u has only {len(split.forget):,} samples."
        )
    source = replace(source, task=source.task.fitted(source.labels[split.validation]))
    return StudyData(
        *with_copies(encode(source, np.union1d(split.retained, split.forget)), split, forget, seed),
        membership,
        draw_subsets(split.forget, forget, seed),
        fingerprint(source, split.validation, split.forget, split.tuning, *membership.basis, *excluded),
        (*source.notes, _split_note(split), *notes),
        tuple(warnings),
    )


def _sample(
    source: Source, data: DataSettings, forget: ForgetSettings, group: str | None, seed: int
) -> tuple[Source, Ints | None]:
    """The part of the source that the study uses, and in it the rows that a deletion request lists."""
    requested = None
    if forget.file is not None:
        source, requested = requested_rows(forget.file, data, source, "forget.select", group)
    part = subsample(source, data.subsample, seed, keep=requested)
    if part is not source:
        note = f"data.subsample: {len(part.ids):,} of them are used, drawn at random."
        part = replace(part, notes=(*part.notes, note))
    return part, None if requested is None else np.flatnonzero(np.isin(part.ids, source.ids[requested]))


def _exclude(split: Split, source: Source, data: DataSettings) -> tuple[Source, Split, list[Ints]]:
    """The split without the retained rows that `data.exclude` lists; and those rows, if it is set."""
    if data.exclude is None:
        return source, split, []
    source, listed = listed_rows(Path(data.exclude), data, source, "data.exclude", split.retained)
    if len(split.retained) - len(listed) < FEWEST_RETAINED:
        raise UserError(f"data.exclude leaves fewer than {FEWEST_RETAINED} retained samples. List fewer.")
    return source, replace(split, retained=np.setdiff1d(split.retained, listed)), [np.sort(listed)]


def _even_out(split: Split, multiple: int, seed: int) -> tuple[Split, list[str]]:
    spare = generator(seed, "spare").permutation(split.retained)[: len(split.retained) % multiple]
    evened = replace(
        split, validation=np.union1d(split.validation, spare), retained=np.setdiff1d(split.retained, spare)
    )
    note = f"{len(spare)} sample(s) joined the validation set, so that all training sets have the same size."
    return evened, [note] if len(spare) else []


def _split_note(split: Split) -> str:
    tuning = f", {len(split.tuning):,} tuning" if len(split.tuning) else ""
    whose = "" if split.people is None else f" (of {people_count(len(set(split.people)))})"
    return (
        f"Roles: {len(split.retained):,} retained, {len(split.forget):,} forget{whose}, "
        f"{len(split.validation):,} validation{tuning}."
    )
