"""Dividing a table into the training set and, for each run, candidates and known sets."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints
from ...data.dataset import Dataset, Split
from ...data.encoding import encode
from ...data.fingerprint import fingerprint
from ...data.messages import Message
from ...data.sources import read_source
from ...data.splitting import subsample
from ...errors import UserError, abridge
from ...seeds import generator
from ...study.attribute import AttributeSettings, AttributeStudy, Distribution
from .proxies import determining_columns
from .sensitive import Sensitive, find_sensitive
from .skew import Skew, find_skew

SIDES = ("inside", "outside")


@dataclass(frozen=True)
class Knowledge:
    """What the attacker knows."""

    distribution: Distribution
    size: int


@dataclass(frozen=True)
class Draw:
    """One run's rows."""

    candidates: Ints
    """C from inside the training set, then C from outside it."""
    tiebreak: Floats
    known: dict[Knowledge, Ints]
    """Only the known sets that can be learned from. A smaller one is part of a larger one."""
    gaps: dict[Knowledge, str]
    """Why each of the others can't."""


@dataclass(frozen=True)
class Population:
    dataset: Dataset
    sensitive: Sensitive
    training: Ints
    """Every target model's rows."""
    held_out: Ints
    draws: tuple[Draw, ...]
    knowledge: tuple[Knowledge, ...]
    fingerprint: str
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def candidates(self) -> int:
        return len(self.draws[0].candidates) // 2

    def side(self, name: str) -> slice:
        """Where the candidates from `inside` or `outside` are among a run's."""
        start = SIDES.index(name) * self.candidates
        return slice(start, start + self.candidates)

    def runs_with(self, knowledge: Knowledge) -> list[int]:
        return [run for run, draw in enumerate(self.draws) if knowledge in draw.known]

    def gap(self, knowledge: Knowledge) -> str | None:
        reasons = [draw.gaps[knowledge] for draw in self.draws if knowledge in draw.gaps]
        if not reasons:
            return None
        return f"{len(reasons)} of {len(self.draws)} runs are left out: {'; '.join(dict.fromkeys(reasons))}"

    @property
    def split(self) -> Split:
        """For unlearning: D_u is every training row that has t*."""
        forget = self.sensitive.has_value(self.training)
        return Split(self.held_out, self.training[forget], self.training[~forget], self.held_out[:0])


def divide_table(study: AttributeStudy) -> Population:
    settings = study.attribute
    source = subsample(read_source(study.data), study.data.subsample, study.seed)
    sensitive = find_sensitive(source, settings)

    order = generator(study.seed, "attribute", "split").permutation(len(source.ids))
    size = min(round(study.train.share * len(order)), settings.max_train)
    training, held_out = np.sort(order[:size]), np.sort(order[size:])
    count = min(settings.candidates, size, len(held_out) // 2)
    if count < settings.k[0]:
        raise UserError(
            f"{source.name} has {len(order):,} rows, which give {count:,} candidates: fewer than "
            f"k = {settings.k[0]:,}. Lower attribute.k or bring more data."
        )
    marked = int(sensitive.has_value(training).sum())
    if marked in (0, size):
        raise UserError(
            f"{'No' if marked == 0 else 'Every'} row of the training set has {sensitive.name} = "
            f"{settings.value!r}, so the model can learn nothing of it. Choose another attribute.value."
        )

    dataset = encode(source, training)
    sensitive = replace(sensitive, proxies=determining_columns(source, dataset, sensitive))
    skew = find_skew(source, settings.skew, sensitive.columns) if "skewed" in settings.distributions else None
    streams = (generator(study.seed, "attribute", "run", run) for run in range(study.train.models))
    draws = tuple(_draw(random, settings, training, held_out, count, sensitive, skew) for random in streams)
    knowledge = tuple(Knowledge(kind, rows) for kind in settings.distributions for rows in settings.known)
    if not any(draw.known for draw in draws):
        raise UserError(
            f"No run has a known set to learn from: {'; '.join(dict.fromkeys(draws[0].gaps.values()))}. "
            "Change attribute.known, choose a commoner attribute.value, or bring more data."
        )

    sought = f"{sensitive.name} = {settings.value}"
    text = (
        f"The models train on {size:,} rows, {marked:,} of them with {sought}. Each run attacks {count:,} of "
        f"those rows and {count:,} others."
    )
    notes: list[str] = [Message(text, [sought])]
    if skew is not None:
        notes.append(
            f"Skewed known sets come from the {skew.groups:,} smallest of the {skew.of_groups:,} groups in "
            f"{skew.column}, where {sensitive.has_value(np.flatnonzero(skew.rows)).mean():.1%} of rows have "
            f"the value, against {sensitive.has_value(order).mean():.1%} overall."
        )
    warnings = list(source.warnings)
    if sensitive.proxies:
        warnings.append(
            f"{sensitive.name!r} is determined by {abridge(map(repr, sensitive.proxies), 20)}. An attacker "
            "who knew those columns would need no model, so they are left out of the attack too."
        )
    if count < settings.candidates:
        lost = ", ".join(f"{k:,}" for k in settings.k if k > count)
        warnings.append(
            f"The table supplies {count:,} candidates a side, not {settings.candidates:,}."
            + (f" There is no PPV at k = {lost}." if lost else "")
        )
    return Population(
        dataset, sensitive, training, held_out, draws, knowledge,
        fingerprint(source, training), tuple(notes), tuple(warnings),
    )  # fmt: skip


def _draw(
    random: np.random.Generator,
    settings: AttributeSettings,
    training: Ints,
    held_out: Ints,
    count: int,
    sensitive: Sensitive,
    skew: Skew | None,
) -> Draw:
    outside, pool = np.split(random.permutation(held_out), [count])
    candidates = np.concatenate([random.permutation(training)[:count], outside])
    # From the far end, so that small known sets of the two distributions are not the same rows.
    pools = {"same": pool, "skewed": pool[:0] if skew is None else pool[skew.rows[pool]][::-1]}
    known, gaps = {}, {}
    for distribution in settings.distributions:
        for size in settings.known:
            knowledge, rows = Knowledge(distribution, size), pools[distribution][:size]
            marked = sensitive.has_value(rows)
            if distribution == "skewed" and skew is None:
                gaps[knowledge] = "no column divides the table into groups to skew by (set attribute.skew)"
            elif len(rows) < size:
                gaps[knowledge] = f"the table has too few spare rows for a known set of {size:,}"
            elif marked.all() or not marked.any():
                gaps[knowledge] = f"{'every' if marked.any() else 'no'} known row has the sensitive value"
            else:
                known[knowledge] = rows
    return Draw(candidates, random.random(len(candidates)), known, gaps)
