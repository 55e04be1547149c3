"""How much of the erased people's trace remains: 0 for a model that never saw them, 1 if it kept them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from ...arrays import Bools, Floats, Ints, Strings
from ...tasks.base import Labels, Task
from .design import Design
from .expectation import Description, Expectation

ALLOWANCE = 0.1
"""Of the trace, for the calibration's own bias. Nobody is accused of less."""
BIAS = 0.04
"""An error that no number of people averages out. It arises where they were picked for being hard."""
KEPT_SHARE = 0.25
"""The variance of the estimate is that for an owner who kept this much, where that is the larger."""
UNMEASURED = ("faint", "unlike")
"""The reasons with which no estimate is given."""
_CAP = 0.98
"""No row counts for more than this quantile of the controls would."""
_SHARED_MISFIT = 0.03
_UNSURE_SHIFT = 0.5
_NOISIEST = 0.5
_TAIL = 0.1
_TINY = 1e-12


def by_interval(remaining: Floats, error: Floats, level: float, tolerance: float) -> Strings:
    """The verdict that an estimate gives by itself. Each bound holds at the level."""
    reach = -ndtri(level) * error
    # With a larger error, a low estimate is too often a cheat's good luck or the calibration's fault.
    cleared = (remaining + reach < tolerance) & (error < _NOISIEST)
    return np.select([remaining - reach > ALLOWANCE, cleared], ["remembered", "forgotten"], "inconclusive")


@dataclass(frozen=True)
class Remaining:
    """For N requests."""

    value: Floats
    error: Floats
    """Infinite where the trace of such rows is too small to measure."""
    misfit: Floats
    """The part of `error` that comes from the model's being unlike the references."""
    uneven: Floats
    """The variance that the choice of people adds, for each unit of a kept person's own variance."""
    people: Ints
    standing_out: Floats
    """The least p-value among those who look kept, and more so than any unseen control. Else 1."""

    def p(self) -> Floats:
        """Against a model that keeps no more than the allowance."""
        return np.asarray(ndtr((ALLOWANCE - self.value) / self.error))

    def verdicts(self, level: float, tolerance: float) -> tuple[Strings, Strings]:
        """With the reason for each that is inconclusive, and "" for the others."""
        verdicts = by_interval(self.value, self.error, level, tolerance)
        # If a few people carry most of the trace, an owner could keep many of the others and show little.
        kept = np.minimum(np.ceil(self.people * tolerance * 4 / 3 - 1e-9) / self.people, 1)
        reach = -ndtri(level) * np.sqrt(self.error**2 + kept * (1 - kept) * self.uneven)
        person = self.standing_out * self.people <= level / 4
        unlike = self.misfit > tolerance / 2
        barred = person | unlike | (self.value + reach >= kept)
        verdicts[(verdicts == "forgotten") & barred] = "inconclusive"
        causes = {
            "": verdicts != "inconclusive",
            "faint": np.isinf(self.error),
            "person": person,
            "unlike": unlike & (self.misfit > self.error / 2),
        }
        return verdicts, np.select(list(causes.values()), list(causes), "imprecise")


@dataclass(frozen=True)
class Calibration:
    """One deployed model. Every array is by the design's queries, of which the erased rows are the first."""

    about: Description
    scores: Floats
    people: Ints
    features: Floats

    def remaining(self, counted: Bools) -> Remaining:
        """`counted` is N requests × the erased rows."""
        (out, kept), erased = self._expected, self.about.design.erased
        trace = self._weights[erased] * self._gap[erased]
        total = np.maximum(counted @ trace, _TINY)
        weights = counted * self._weights[erased] / total[:, None]

        local = out.local + KEPT_SHARE * np.maximum(kept.local - out.local, 0)
        spreads = weights * np.sqrt(local[erased])
        variance = (spreads**2).sum(1) * self._together(weights) + self._alike(spreads)
        variance += (1 - KEPT_SHARE) ** 2 * out.error_of(weights) + KEPT_SHARE**2 * kept.error_of(weights)
        misfit = self._misfit(weights, spreads)

        present = (counted @ self._whose(erased)) > 0
        count = present.sum(1)
        shares = ((counted * trace / total[:, None]) @ self._whose(erased)) ** 2
        return Remaining(
            weights @ (self.scores - out.mean)[erased],
            np.where((total > _TINY) & (variance < 1), np.sqrt(variance + misfit + BIAS**2), np.inf),
            np.sqrt(misfit),
            np.maximum(shares.sum(1) * count - 1, 0) / np.maximum(count - 1, 1),
            count,
            np.where(present, self._person_p, 1).min(1),
        )

    @cached_property
    def _target(self) -> Floats:
        """An erased row is out with all the others or in with them all, so a control is made to be too."""
        return self.scores + np.where(self.about.design.trained, -1, 1) * self.about.spill

    @cached_property
    def _expected(self) -> tuple[Expectation, Expectation]:
        """For a row that the model never saw, and for one that it was trained on."""
        about, design = self.about, self.about.design
        return (
            Expectation.fit(about, about.fine, self._target, design.unseen),
            Expectation.fit(about, about.fine, self._target, design.trained),
        )

    @cached_property
    def _gap(self) -> Floats:
        out, kept = self._expected
        return np.maximum(kept.mean - out.mean, 0)

    @cached_property
    def _weights(self) -> Floats:
        out, kept = self._expected
        weights = self._gap / ((1 - KEPT_SHARE) * out.variance + KEPT_SHARE * kept.variance)
        most = np.quantile((weights * self._gap)[~self.about.design.erased], _CAP)
        return np.minimum(weights, most / np.maximum(self._gap, _TINY))

    @cached_property
    def _errors(self) -> tuple[Floats, Floats]:
        """The controls' residuals, and their variances."""
        (out, kept), trained = self._expected, self.about.design.trained
        return self._target - np.where(trained, kept.mean, out.mean), np.where(trained, kept.local, out.local)

    def _whose(self, rows: Bools) -> sparse.csr_array:
        """Rows × their people."""
        person = np.unique(self.people[rows], return_inverse=True)[1]
        return sparse.csr_array((np.ones(len(person)), (np.arange(len(person)), person)))

    def _together(self, weights: Floats) -> Floats:
        """How much more the sums vary among the references than they would if rows were independent."""
        erased = self.about.design.erased
        parts = [weights * each[erased] for each in self.about.own_noise]
        apart, whose = np.sum([(each**2).sum(1) for each in parts], axis=0), self._whose(erased)
        by_person = np.sum([((each @ whose) ** 2).sum(1) for each in parts], axis=0)
        whole = np.sum([each.sum(1) ** 2 for each in parts], axis=0)
        # The whole sum has only one value for each reference, whose mean and variance are both estimates.
        count = len(parts)
        whole += (whole - apart) * ((1 + 2 / count) * (count - 2) / (count - 4) - 1)
        return np.asarray(np.maximum(np.maximum(by_person, whole) / (apart + _TINY**2), 1))

    def _alike(self, spreads: Floats) -> Floats:
        """The covariance of rows with like features, which the references lack if the model's recipe differs.

        Its size comes from pairs of controls, by regressing the product of their errors on their likeness.
        """
        design, (errors, variances) = self.about.design, self._errors
        products = likeness = 0.0
        pairs = np.zeros(len(spreads))
        for side in np.unique(self.about.sides[~design.erased]):
            own = self.about.sides == side
            rows = self.features[own] - self.features[own & ~design.erased].mean(0)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True) + _TINY
            erased, z = design.erased[own], (errors / np.sqrt(variances))[own & ~design.erased]
            kernel = rows[~erased] @ rows[~erased].T
            np.fill_diagonal(kernel, 0)
            products, likeness = products + z @ kernel @ z, likeness + (kernel**2).sum()
            part = spreads[:, own[design.erased]]
            pairs += ((part @ rows[erased]) ** 2).sum(1) - (part**2).sum(1)
        return np.asarray(max(products / (likeness + _TINY), 0) * np.maximum(pairs, 0))

    def _misfit(self, weights: Floats, spreads: Floats) -> Floats:
        """What the calibration may get wrong about a model that is unlike the references.

        Whatever marked these people out can also move their scores, so a little of the noise that the
        references lack is taken to be common to them. And a model that does better or worse on unseen rows
        than the references do may have been trained on some, so half of that difference is doubted.
        """
        about, controls = self.about, ~self.about.design.erased
        theirs = np.sum((self._weights * about.noise)[:, controls] ** 2)
        excess = max(1 - theirs / (np.sum((self._weights * self._errors[0])[controls] ** 2) + _TINY), 0)
        common = _SHARED_MISFIT * excess**2 * (spreads.sum(1) ** 2 - (spreads**2).sum(1))
        moved = Expectation.fit(about, about.coarse, self._target - about.means[0], about.design.unseen)
        overall = self._weights * controls / (np.sum(self._weights * self._gap * controls) + _TINY)
        shifts = (
            (each @ moved.mean[: each.shape[1]]) ** 2 - moved.error_of(each)
            for each in (weights, overall[None])
        )
        shift = np.maximum(*shifts)
        return np.asarray(common + _UNSURE_SHIFT**2 * np.maximum(shift, 0))

    @cached_property
    def _person_p(self) -> Floats:
        """For each erased person, or 1."""
        design, out = self.about.design, self._expected[0]
        excess, variance = self._weights * (self._target - out.mean), self._weights**2 * out.local

        def sums(values: Floats, rows: Bools) -> Floats:
            return np.asarray(values[rows] @ self._whose(rows))

        own, theirs = (
            sums(excess, rows) / np.sqrt(sums(variance, rows) + _TINY)
            for rows in (design.erased, design.unseen)
        )
        looks_kept = sums(excess - self._weights * self._gap / 2, design.erased) > 0
        # The controls' tail is often heavier than a normal one, so it is taken to fall exponentially.
        start = np.quantile(theirs, 1 - _TAIL)
        p = _TAIL * np.exp(-np.maximum(own - start, 0) / (np.mean(theirs[theirs >= start] - start) + _TINY))
        return np.where(looks_kept & (own > theirs.max()), p, 1)


def calibrate(
    task: Task, design: Design, references: Floats, deployed: Floats, rows: tuple[Labels, Ints, Floats]
) -> Calibration:
    """From the models' answers to the design's queries, and those rows' labels, people and features."""
    labels, people, features = rows
    sides = labels if task.has_classes else references.mean(0) > 0
    scores = task.confidence(np.vstack([references, deployed]), ~design.erased)
    return Calibration(Description(design, scores[:-1], sides.astype(np.int64)), scores[-1], people, features)
