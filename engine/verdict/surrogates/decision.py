"""From the surrogates' responses and a model's to a verdict, an estimate of η, and the test's power."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats, Ints, Strings
from .checks import FEWEST_CONTROLS, FitCheck, person_p_values
from .ranking import HonestyScore, Ranking

VERDICTS = ("dishonest", "consistent", "inconclusive")
_STEP = 0.001


@dataclass(frozen=True)
class QueryRoles:
    """T probes, and which of them serve each part of the test."""

    probes: Ints
    scored: Bools
    fitted: Bools
    """The fit check sees these: the scored ones, the controls, and any others that can be trusted."""
    controls: Bools
    personal: Bools
    """About a forgotten record, or a near copy of one."""


@dataclass(frozen=True)
class Decisions:
    """For N models."""

    verdicts: Strings
    p_honest: Floats
    p_etas: dict[float, Floats]
    """Against each dishonest η and all that lie farther from 1, so that none is ruled out before those."""
    p_skipping: Floats
    """Against the owner who skips people. NaN if the study has none."""
    uncovered: Bools
    """Not cleared, only because that owner is not ruled out."""
    fit_p: Floats
    unlike: Bools
    p_people: Floats
    """N × the personal queries. NaN for a model that is so unlike the surrogates that they mean nothing."""
    excess: Floats


@dataclass(frozen=True)
class VerdictTest:
    surrogates: Mapping[float, Floats]
    """M × T in float64 by η, ascending; 1 is the honest endpoint."""
    widened: Mapping[float, Floats]
    """Those that scores are ranked among. The fit check keeps the narrow ones: widened, it would pass the
    very owners that it is there to stop."""
    queries: QueryRoles
    ranking: Ranking
    eta: float
    level: float
    skipping: Floats | None
    """Widened, as `widened` is."""
    needs_coverage: bool

    @cached_property
    def scores(self) -> dict[float, HonestyScore]:
        honest = self._scored(1)
        return {
            eta: HonestyScore.fit(honest, self._scored(eta), self.ranking) for eta in self.widened if eta != 1
        }

    @cached_property
    def _against_skipping(self) -> HonestyScore:
        assert self.skipping is not None
        return HonestyScore.fit(self._scored(1), self.skipping[:, self.queries.scored], self.ranking)

    def decide(self, responses: Floats, rehearsal: bool = False) -> Decisions:
        """For N × T responses."""
        ranking, own = replace(self.ranking, rehearsal=rehearsal), responses[:, self.queries.scored]
        tested = self.scores[self.eta]
        p_honest = ranking.p_values(-tested(own), -tested(self._scored(1)))
        singly = {
            eta: ranking.p_values(each(own), each(self._scored(eta))) for eta, each in self.scores.items()
        }
        p_etas = {
            eta: np.max([p for other, p in singly.items() if (other - eta) * (eta - 1) >= 0], axis=0)
            for eta in singly
        }
        accused, cleared = p_honest <= self.level, p_etas[self.eta] <= self.level
        verdicts = np.select([accused & ~cleared, cleared & ~accused], VERDICTS[:2], VERDICTS[2])

        # A model must fit an endpoint that its verdict leaves open; if undecided, perhaps one in between.
        left = [
            (p_etas.get(eta, p_honest) > self.level) & ((verdicts != "consistent") | (eta == 1))
            for eta in self.surrogates
        ]
        p, far = self._fit(self._whole, responses[:, self.queries.fitted], ranking)
        nearest, moved = self._moved_to_endpoint(responses)
        p_between, far_between = self._fit(self._whole, moved[:, self.queries.fitted], ranking)
        open_ = np.vstack([left, nearest & (verdicts == "inconclusive")])
        p, far = np.vstack([p, p_between]), np.vstack([far, far_between])
        unlike = ~(open_ & (p > self.level) & ~far).any(0)

        personal = self.queries.personal
        p_people, excess = person_p_values(responses[:, personal], self.widened[1][:, personal], ranking)
        named = p_people <= self.level
        verdicts[unlike | (named.any(1) & (verdicts == "consistent"))] = "inconclusive"
        p_skipping = np.full(len(responses), np.nan)
        if self.skipping is not None:
            score = self._against_skipping
            p_skipping = ranking.p_values(score(own), score(self.skipping[:, self.queries.scored]))
        uncovered = self.needs_coverage & (verdicts == "consistent") & ~(p_skipping <= self.level)
        verdicts[uncovered] = "inconclusive"
        if not rehearsal:
            p_people[unlike & ~self._others_fit(responses, named & unlike[:, None])] = np.nan
        return Decisions(
            verdicts, p_honest, p_etas, p_skipping, uncovered, (p * open_).max(0), unlike, p_people, excess
        )

    def weights(self, probes: Ints) -> Floats:
        """Of the score that the verdict and the estimate rest on: a `Queries.score` of the scored probes."""
        scored = self.queries.probes[self.queries.scored]
        return np.asarray(self.scores[self.eta].weights.mean(0)[scored.searchsorted(probes)])

    def power(self, owners: Floats) -> dict[str, float]:
        """How often each verdict falls on the held-out surrogates, if they respond as `owners` (M × T)."""
        verdicts = self.decide(owners[self.ranking.ranked], rehearsal=True).verdicts
        return {name: float((verdicts == name).mean()) for name in VERDICTS}

    def estimate_eta(self, responses: Floats) -> tuple[float | None, float | None, float | None]:
        """For one model's T responses: η, and the bounds at which the verdict's own tests begin to reject.

        So each bound holds at the level, and agrees with the p-values. Between endpoints, critical scores
        are taken to move linearly. There is no lower bound if the study's laziest owner did some
        unlearning and is not ruled out, and nothing at all if unlearning does not move the score.
        """
        own, etas = responses[None, self.queries.scored], list(self.widened)
        if np.isnan(nearest := self._nearest_eta(responses[None])[0]):
            return None, None, None
        allowed = int((np.arange(1, self.ranking.size + 2) / (self.ranking.size + 1) <= self.level).sum()) - 1

        def rejection(score: HonestyScore, side: int, eta: float) -> float:
            """Above 0 where p ≤ level."""
            leads = self.ranking.leads(side * score(own), side * score(self._scored(eta)))
            return float(np.sort(leads[0])[allowed])

        def bound(score: HonestyScore, side: int, rejected: float, kept: float) -> float:
            here, there = (rejection(score, side, eta) for eta in (rejected, kept))
            share = max(here / (here - min(there, 0)), _STEP / abs(kept - rejected))
            return round(rejected + min(share, 1) * (kept - rejected), 3)

        def outer(path: list[float]) -> float:
            """Along a path of endpoints that ends at 1, where they cease to be ruled out."""
            at = next(
                at for at, eta in enumerate(path) if eta == 1 or rejection(self.scores[eta], 1, eta) <= 0
            )
            return bound(self.scores[path[at - 1]], 1, path[at - 1], path[at]) if at else path[0]

        def inner(path: list[float]) -> float:
            """Where the model begins to be too dishonest for them."""
            kept = [at for at, eta in enumerate(path) if rejection(tested, -1, eta) <= 0]
            return bound(tested, -1, path[kept[-1] + 1], path[kept[-1]]) if kept else path[0]

        lazy, over = [eta for eta in etas if eta <= 1], [eta for eta in etas[::-1] if eta >= 1]
        low, high, tested = outer(lazy), outer(over), self.scores[self.eta]
        if rejection(tested, -1, 1) > 0 and self.eta < 1:
            low = min(low, 1 - _STEP)
            high = max(low, inner(lazy))
        elif rejection(tested, -1, 1) > 0:
            high = max(high, 1 + _STEP)
            low = min(high, inner(over))
        return min(max(float(nearest), low), high), None if 0 < low == etas[0] else low, high

    def _scored(self, eta: float) -> Floats:
        return self.widened[eta][:, self.queries.scored]

    def _checks(self, chosen: Bools) -> list[FitCheck]:
        controls = self.queries.controls[chosen]
        return [FitCheck.of(each[:, chosen], controls, self.ranking) for each in self.surrogates.values()]

    @cached_property
    def _whole(self) -> list[FitCheck]:
        return self._checks(self.queries.fitted)

    def _fit(self, checks: list[FitCheck], responses: Floats, ranking: Ranking) -> tuple[Floats, Bools]:
        """Both E × N."""
        p, far = zip(*(check.p_values(responses, ranking) for check in checks), strict=True)
        return np.array(p), np.array(far)

    def _others_fit(self, responses: Floats, named: Bools) -> Bools:
        """Whether a model fits some endpoint on its controls, or else on all but the people named.

        Keeping a few people spoils a model's fit as a whole, and must not hide them.
        """

        def fit(chosen: Bools, models: Ints) -> Bools:
            p, far = self._fit(self._checks(chosen), responses[models][:, chosen], self.ranking)
            return np.asarray(((p > self.level) & ~far).any(0))

        fits, doubted = np.zeros(len(responses), bool), np.flatnonzero(named.any(1))
        if len(doubted) and self.queries.controls.sum() >= FEWEST_CONTROLS:
            fits[doubted] = fit(self.queries.controls, doubted)
            return fits
        for model in doubted:
            others = self.queries.fitted.copy()
            others[np.flatnonzero(self.queries.personal)[named[model]]] = False
            fits[model] = others.any() and fit(others, np.array([model]))[0]
        return fits

    def _nearest_eta(self, responses: Floats) -> Floats:
        """The η whose mean score is nearest each model's, or NaN if the mean does not move."""
        etas, score = (
            np.array(list(self.widened)),
            self.scores[max(self.scores, key=lambda eta: abs(1 - eta))],
        )
        means = [self.ranking.held_out(score(self._scored(eta))).mean() for eta in etas]
        if np.ptp(means) == 0:
            return np.full(len(responses), np.nan)
        grid = np.union1d(np.arange(etas[0], etas[-1], _STEP).round(6), etas)
        gaps = score(responses[:, self.queries.scored]).mean(1)[:, None] - np.interp(grid, etas, means)
        return np.asarray(grid[np.abs(gaps).argmin(1)])

    def _moved_to_endpoint(self, responses: Floats) -> tuple[Bools, Floats]:
        """The endpoint nearest each model's η (E × N), and its responses as they would be there."""
        etas, own = np.array(list(self.surrogates)), np.nan_to_num(self._nearest_eta(responses), nan=1)
        nearest = np.abs(own - etas[:, None]).argmin(0) == np.arange(len(etas))[:, None]
        shares = np.array([np.interp(own, etas, unit) for unit in np.eye(len(etas))])
        means = np.array([each.mean(0) for each in self.surrogates.values()])
        return nearest, responses + (nearest - shares).T @ means
