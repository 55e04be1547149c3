"""From a study's settings to everything that its later stages need to know about the data."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Ints
from ..errors import UserError, abridge
from ..seeds import generator
from ..study.data import DataSettings, ForgetSettings, SecretsSettings
from .dataset import Dataset, Source, Split
from .encoding import encode
from .fingerprint import fingerprint
from .groups import group_membership, read_grouping
from .membership import Membership, eighths, sample_membership, team_size
from .properties import property_membership
from .sources import read_source
from .splitting import Subset, draw_subsets, split_rows, subsample
from .tables import read_table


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
    held = eighths(share)
    source, requested = _sample(read_source(data), data, forget, seed)
    if secrets.kind != "sample" and source.table is None:
        raise UserError(
            f"[secrets] names a column, but {source.name} is not a table. Remove that section, or use a "
            "table."
        )
    grouping = None if secrets.group is None else read_grouping(source.table, secrets.group, data.missing)
    whole = grouping.codes if grouping and secrets.hold_out == "groups" else None
    split = split_rows(source, data, forget, seed, requested=requested, groups=whole)
    membership: Membership
    if grouping:
        membership, notes = group_membership(grouping, split, secrets, held, seed)
    elif secrets.kind == "property":
        membership, notes = property_membership(source.table, split.retained, secrets, share, seed)
    else:
        split, notes = _even_out(split, team_size(held), seed)
        membership = sample_membership(source.ids, split.retained, held, seed)
    warnings = list(source.warnings)
    if skipped := [size for size in forget.sizes if size >= len(split.forget)]:
        warnings.append(
            f"forget.sizes {abridge(skipped)}: skipped, as D_u has only {len(split.forget):,} samples."
        )
    return StudyData(
        encode(source, np.union1d(split.retained, split.forget)),
        split,
        membership,
        draw_subsets(split.forget, forget, seed),
        fingerprint(source, split.validation, split.forget, split.tuning, *membership.basis),
        (*source.notes, _split_note(split), *notes),
        tuple(warnings),
    )


def _sample(
    source: Source, data: DataSettings, forget: ForgetSettings, seed: int
) -> tuple[Source, Ints | None]:
    """The part of the source that the study uses, and in it the rows that a deletion request lists."""
    requested = None
    if forget.file is not None:
        if not forget.file.exists():
            raise UserError(
                f"forget.select names {forget.select}, but there is no such file. Give `random`, "
                "`class:LABEL`, or the path of a file of sample ids."
            )
        names = [name for name in ("sample", data.id, "id", "sample_id") if name]
        table = read_table(forget.file, names)
        column = next(filter(table.has, names), "sample")
        requested = table.positions(column, source.ids, what=f"the id of a labelled sample in {source.name}")
    part = subsample(source, data.subsample, seed, keep=requested)
    if part is not source:
        note = f"data.subsample: {len(part.ids):,} of them are used, drawn at random."
        part = replace(part, notes=(*part.notes, note))
    return part, None if requested is None else np.flatnonzero(np.isin(part.ids, source.ids[requested]))


def _even_out(split: Split, multiple: int, seed: int) -> tuple[Split, list[str]]:
    spare = generator(seed, "spare").permutation(split.retained)[: len(split.retained) % multiple]
    evened = replace(
        split, validation=np.union1d(split.validation, spare), retained=np.setdiff1d(split.retained, spare)
    )
    note = f"{len(spare)} sample(s) joined the validation set, so that all training sets have the same size."
    return evened, [note] if len(spare) else []


def _split_note(split: Split) -> str:
    tuning = f", {len(split.tuning):,} tuning" if len(split.tuning) else ""
    return (
        f"Roles: {len(split.retained):,} retained, {len(split.forget):,} forget, "
        f"{len(split.validation):,} validation{tuning}."
    )
