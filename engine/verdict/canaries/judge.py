"""The verdict of a canary audit."""

import hashlib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...data.tables import Table
from ...errors import UserError, abridge
from ...seeds import generator
from ...tasks.base import Labels
from ...tasks.classification.replies import class_key, same_class
from ..certificate import Certificate, Estimate
from ..responses import Source, read_responses, responses_table
from .coins import ENROL_FILE, Coins, Pairing, read_coins
from .statistics import Flips, distances, gaps, pairs_to_clear, pairs_to_detect, resemblance

PREDICTIONS = ("prediction", "predicted", "label")
"""Names of a responses file's column of labels alone."""
_A_QUERY = "one of the canaries' queries"
_LABELS_AFTER = (
    "The responses after the deletion are labels alone, so those before it were reduced to labels too. "
    "Probabilities would tell more."
)
_SWAPPED = "No trace was seen before the deletion, yet one is after it. Check that the files are not swapped."

_BACKWARDS = (
    "Before the deletion, the model scored the enrolled records below their partners, which training does "
    "not do. The rows, or a classifier's outputs, are probably swapped in those responses. Check that each "
    "response stands beside its own sample, and any --classes."
)
LEAST_RESEMBLANCE = 0.5

Reason = Literal["groups_differ", "reversed", "no_before", "other_model", "not_visible", "imprecise"]
Sign = Literal["records", "copies", "spread"]
_AFTER: dict[Sign, int] = {"records": 0, "copies": 2, "spread": 4}
"""Each statistic's column of gaps. The next column has the same before the deletion."""


@dataclass(frozen=True)
class CanaryVerdict:
    verdict: Literal["remembered", "forgotten", "inconclusive"]
    p_after: float
    """Of all the statistics together."""
    p_before: float | None
    remaining: float | None
    """The mean gap after over the mean gap before. None unless they were visible before, in a like model."""
    remaining_low: float | None
    remaining_high: float | None
    reason: Reason | None
    """Why it is inconclusive."""
    detected_in: Sign | None
    """What told the deleted records from the others after the deletion, if anything did."""
    resemblance: float | None
    """How like the earlier responses on ordinary rows the later ones are: 1 if the same, 0 if unrelated."""
    near_copies: bool
    """Whether the folder has any to ask about."""
    pairs_needed: int | None
    """About how many pairs would settle an inconclusive audit."""
    level: float
    tolerance: float
    task: str
    design: Pairing
    commitment: str
    seeded: bool
    unlike_in: str | None
    warnings: tuple[str, ...]
    pairs: pd.DataFrame = field(repr=False, compare=False)
    """A row a pair: `enrolled`, `partner`, `label`, `gap_before` and `gap_after`."""
    notes: tuple[str, ...] = field(default=(), repr=False)

    def as_dict(self) -> dict[str, Any]:
        shown = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return shown | {"warnings": list(self.warnings), "pairs": len(self.pairs)}

    def certificate(self, model: str = "", about: str | None = None, **digests: str) -> Certificate:
        """`digests` are of the responses `before` and `after`."""
        estimate = None
        if self.remaining is not None and self.reason in (None, "imprecise"):
            estimate = Estimate(value=self.remaining, low=self.remaining_low, high=self.remaining_high)
        terms = ("design", "level", "tolerance", "seeded", "near_copies")
        return Certificate(
            test="canaries",
            task=self.task,
            verdict=self.verdict,
            reason=self.reason,
            model=model,
            about=about,
            estimate=estimate,
            terms={name: getattr(self, name) for name in terms},
            counts={"pairs": len(self.pairs)},
            warnings=[*self.warnings, *dict.fromkeys(self.notes)],
            digests={"canaries": f"SHA-256 {self.commitment}"} | digests,
        )


def canary_verdict(
    folder: Path,
    after: Source,
    before: Source | None = None,
    scale: str | None = None,
    committed: str | None = None,
) -> CanaryVerdict:
    """`folder` may also be its secret file. `committed` is the hash that was handed over beforehand."""
    coins = read_coins(folder, committed)
    read = [
        _read(responses_table(source, *PREDICTIONS, name=name), coins, scale)
        for name, source in (("after", after), ("before", before))
        if source is not None
    ]
    found = judge(coins, *(values for values, _ in read))
    enrol, warnings = folder / ENROL_FILE, found.warnings
    if enrol.is_file() and hashlib.sha256(enrol.read_bytes()).hexdigest() != coins.enrol_hash:
        warnings = (f"{enrol} was changed after it was written. Check what the owner was given.", *warnings)
    return replace(found, warnings=warnings, notes=tuple(note for _, notes in read for note in notes))


def judge(coins: Coins, after: Floats, before: Floats | None = None) -> CanaryVerdict:
    """From the model's answers, in the order of `coins.records`."""
    level, tolerance, pairs = coins.level, coins.tolerance, np.array(coins.pairs)
    records = pd.DataFrame([(each.sample, each.label) for each in coins.records], columns=["sample", "label"])
    task = coins.stored_task
    labels = task.labels_of(records["label"].to_numpy(str))
    warnings: tuple[str, ...] = ()
    if before is not None:
        task.require_alike(after, before)
    if before is not None and task.has_classes and _labels_alone(after) and not _labels_alone(before):
        # A trace that never changed a label would pass for deleted.
        before = (before > 0.5).astype(float)
        warnings = (_LABELS_AFTER,)
    columns = np.zeros((len(pairs), 2 * len(_AFTER)))
    columns[:, ::2] = _gaps(coins, after, labels)
    if before is not None:
        columns[:, 1::2] = _gaps(coins, before, labels)
    late, early = columns.T[:2]
    flips = Flips.of(columns, generator(0, "flips", coins.salt))
    (p_after, signs), (_, signs_before) = (_signs(flips, columns, level, step) for step in (0, 1))
    p_before = flips.p_either(0, 1)
    visible = bool(p_before <= level and early.sum() > 0)
    backwards = bool(p_before <= level and early.sum() < 0)
    # A filter leaves the copies' responses as they were, so it is caught just if those showed before.
    sighted = visible and (coins.copies is None or signs_before.get("copies", False))
    small = max(flips.p_above(1, tolerance), flips.p_above(-1, tolerance)) <= level
    # An owner may hold real partners itself. Then only a higher score is the deleted records' doing.
    accusing = [
        sign for sign, higher in signs.items() if coins.design == "marked" or (higher and sign != "spread")
    ]
    alike = None
    if before is not None:
        usual = np.array(coins.ordinary or pairs[:, 1])
        alike = resemblance(after[usual], before[usual], labels[usual], task)
    reason: Reason | None = None
    if coins.unlike_in is not None:
        reason = "groups_differ"
    elif accusing:
        pass
    elif signs or backwards:
        reason = "reversed"
    elif alike is None:
        reason = "no_before"
    elif alike < LEAST_RESEMBLANCE:
        reason = "other_model"
    elif not (sighted and small):
        reason = "imprecise" if visible else "not_visible"
    needed = None
    if reason == "no_before":
        needed = pairs_to_detect(late * np.sign(late.sum()), level)
    elif reason == "imprecise" and small:
        needed = pairs_to_detect(columns[:, _AFTER["copies"] + 1], level / len(_AFTER))
    elif reason in ("imprecise", "not_visible"):
        needed = pairs_to_clear(early, late, level, tolerance)
    comparable = visible and reason != "other_model"
    low, high = flips.ratio_interval(level) if comparable else (None, None)
    swapped = before is not None and bool(accusing) and p_before > level
    return CanaryVerdict(
        verdict="inconclusive" if reason else "remembered" if accusing else "forgotten",
        p_after=p_after,
        p_before=None if before is None else p_before,
        remaining=float(late.sum() / early.sum()) if comparable else None,
        remaining_low=low,
        remaining_high=high,
        reason=reason,
        detected_in=next(iter(accusing or signs), None),
        resemblance=alike,
        near_copies=coins.copies is not None,
        # A near miss can be bad luck, but a second audit of the same size would risk it again.
        pairs_needed=None if needed is None else max(needed, 2 * len(pairs)),
        level=level,
        tolerance=tolerance,
        task=task.name,
        design=coins.design,
        commitment=coins.hash,
        seeded=coins.seeded,
        unlike_in=coins.unlike_in,
        warnings=warnings + _doubts(after, before, late) + (_SWAPPED,) * swapped + (_BACKWARDS,) * backwards,
        pairs=pd.DataFrame(
            {
                "enrolled": records["sample"].to_numpy()[pairs[:, 0]],
                "partner": records["sample"].to_numpy()[pairs[:, 1]],
                "label": records["label"].to_numpy()[pairs[:, 0]],
                "gap_before": np.nan if before is None else early,
                "gap_after": late,
            }
        ),
    )


def _gaps(coins: Coins, responses: Floats, labels: Labels) -> Floats:
    """A row a pair, and a column for each of `_AFTER`. Turning a pair round changes only its row's sign."""
    score, paired = coins.stored_task.score, np.ravel(coins.pairs)
    scores = score(responses[paired])
    pairs = np.arange(len(paired)).reshape(-1, 2)
    references = np.array([coins.records[place].references for place in paired])
    copies = np.zeros(len(paired)) if coins.copies is None else score(responses[np.ravel(coins.copies)])
    far = distances(scores, coins.stored_task.strata(labels[paired]))
    return np.column_stack(
        [
            gaps(scores, references, pairs),
            gaps(copies, references, pairs),
            gaps(far, references[:, :0], pairs),
        ]
    )


def _signs(flips: Flips, columns: Floats, level: float, step: int) -> tuple[float, dict[Sign, bool]]:
    """The p-value of all the statistics together, and for each that is significant whether it is positive.

    `step` is 0 for after the deletion, and 1 for before.
    """
    places = [place + step for place in _AFTER.values()]
    p = flips.p_together(places, np.linalg.norm(columns, axis=0))
    found = zip(_AFTER, p, flips.sums[0, places], strict=True)
    return float(p.min()), {sign: bool(total > 0) for sign, each, total in found if each <= level}


def _labels_alone(responses: Floats) -> bool:
    return bool(np.isin(responses, (0, 1)).all())


def _doubts(after: Floats, before: Floats | None, late: Floats) -> tuple[str, ...]:
    doubts = []
    if not late.any():
        doubts.append(
            "After the deletion, the model answered both records of every pair alike. Check that it still "
            "works, and that no filter stands in front of it."
        )
    elif before is not None and np.array_equal(after, before):
        doubts.append(
            "The responses before and after are identical. Check that they are from different days."
        )
    elif before is not None and _labels_alone(before) and not _labels_alone(after):
        doubts.append("Only the responses before are labels alone, so `remaining` compares unlike scales.")
    return tuple(doubts)


def _read(table: Table, coins: Coins, scale: str | None) -> tuple[Floats, tuple[str, ...]]:
    samples = np.array([record.sample for record in coins.records])
    notes: tuple[str, ...] = ()
    if coins.classes and (column := _column_of_labels(table, coins, scale)):
        places = table.positions("sample", samples, what=_A_QUERY)
        values = _correct(table, column, coins, places)
        notes = (f"{table.name} was read as the labels that the model predicts.",)
    else:
        task, labels = coins.stored_task, np.array([record.label for record in coins.records])
        read = read_responses(table, samples, _A_QUERY, task, scale, labels=labels, also=task.canary_scales)
        places, values, notes = read.queries, read.answers, read.notes
    if len(missing := np.delete(samples, places)):
        raise UserError(
            f"{table.name} has no response for {abridge(missing.tolist())}. Every query needs one, as "
            "leaving some out could hide the trace. Ask the model for the rest."
        )
    return values[np.argsort(places)], notes


def _column_of_labels(table: Table, coins: Coins, scale: str | None) -> str | None:
    """A `response` of only 0 and 1 is left to the reader of numbers, which asks what it is."""
    if scale not in (None, "label") or (scale is None and any(map(table.has, coins.stored_task.scales))):
        return None
    if not table.has("response"):
        return next(filter(table.has, PREDICTIONS), "response" if scale else None)
    said = set(map(class_key, table.column("response")))
    evident = said <= set(map(class_key, coins.classes)) and not said <= {0, 1}
    return "response" if scale or evident else None


def _correct(table: Table, column: str, coins: Coins, places: Ints) -> Floats:
    """1 where the model predicts the record's label, else 0."""
    said, known = table.text(column).tolist(), set(map(class_key, coins.classes))
    for row, name in enumerate(said):
        if class_key(name) not in known:
            raise UserError(
                f"{table.where(row)}: {name!r} is none of the classes ({abridge(coins.classes, 12)}). Spell "
                "the model's predictions as the data does."
            )
    right = [same_class(name, coins.records[place].label) for name, place in zip(said, places, strict=True)]
    if column == "label" and all(right):
        raise UserError(f"{table.name} holds the true labels. Put the model's in a column `prediction`.")
    return np.array(right, float)
