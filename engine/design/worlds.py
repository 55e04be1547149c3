"""Convex surrogates: the owner's problem, solved again on retained sets that the auditor draws."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from ..kinds.convex.endpoints import Endpoints
from ..kinds.convex.plane import Gaussians, fit_gaussians, quadrants
from ..kinds.convex.problem import Problem, Rows, Space
from ..kinds.convex.run import fit_methods, unlearn_methods
from ..seeds import generator
from ..study.convex import ConvexStudy

WORLDS = 32
TARGETS = 160
CANDIDATES = 20_000
_MOST_WORK = 2e9
"""Multiply-adds for the Hessians of one world. Larger problems get fewer worlds and targets."""


@dataclass(frozen=True)
class Knowledge:
    """All that the auditor has. The owner's retained set is not in it (Remark 3.2), only its size."""

    study: ConvexStudy
    method: str
    space: Space
    forget: Rows
    retained: int
    own: Rows
    """The auditor's samples: for points, D_u among them."""
    distribution: Gaussians | None = None
    """Where it is public."""

    def candidates(self) -> Rows:
        if not self.space.plane:
            return self.own[: len(self.own) // 2]
        distribution = self.distribution or self._fitted(self.own)
        points, labels = distribution.draw(CANDIDATES, generator(self.study.seed, "design candidates"))
        return Rows(np.arange(CANDIDATES).astype(str), points, labels)

    def retained_set(self, world: int) -> Rows:
        random = generator(self.study.seed, "design world", world)
        if not self.space.plane:
            return self.own[random.integers(len(self.own) // 2, len(self.own), self.retained)]
        distribution = self.distribution
        if distribution is None:
            # Fitted again to a draw from the fit, so that the worlds differ as much as the auditor is unsure.
            points = self._fitted(self.own).points(self.own.labels, random)
            distribution = self._fitted(replace(self.own, inputs=points))
        points, labels = distribution.draw(self.retained, random)
        return Rows(np.arange(self.retained).astype(str), points, labels)

    def _fitted(self, rows: Rows) -> Gaussians:
        return fit_gaussians(rows.inputs, rows.labels, len(self.space.classes))


def papers_distribution(own: Rows, classes: int) -> Gaussians | None:
    """The paper's four Gaussians, in any order of classes, if the points' means and spread fit them at 1%.

    That distribution is public, and a few dozen points estimate it too roughly to design with.
    """
    paper, counts = quadrants(), np.bincount(own.labels, minlength=classes)
    means = fit_gaussians(own.inputs, own.labels, classes).means
    nearest = np.linalg.norm(means[:, None] - paper.means, axis=2).argmin(1)
    if sorted(nearest) != list(range(4)):
        return None
    variance = paper.covariances[0, 0, 0]
    centred = chdtrc(8, counts @ np.square(means - paper.means[nearest]).sum(1) / variance)
    spread = chdtrc(2 * len(own), np.square(own.inputs - paper.means[nearest][own.labels]).sum() / variance)
    fits = centred > 0.01 and 0.005 < spread < 0.995
    return replace(paper, means=paper.means[nearest]) if fits else None


def joined(parts: list[Rows]) -> Rows:
    return Rows(
        *map(np.concatenate, zip(*((part.ids, part.inputs, part.labels) for part in parts), strict=True))
    )


def solve_worlds(knowledge: Knowledge) -> list[Endpoints]:
    """The endpoints of each of the auditor's retained sets, with the real D_u."""
    space, forget, method = knowledge.space, knowledge.forget, knowledge.method
    unlearn = knowledge.study.unlearn.model_copy(update={"methods": (method,)})
    study = knowledge.study.model_copy(update={"unlearn": unlearn})
    weights = len(space.classes) * space.samples(forget.inputs, forget.labels).features.shape[1]
    large = TARGETS * knowledge.retained * weights**2 > _MOST_WORK
    count, targets = (WORLDS // 4, TARGETS // 2) if large else (WORLDS, TARGETS)
    worlds = []
    for world in range(count):
        training = joined([knowledge.retained_set(world), forget])
        forgotten = np.arange(len(training)) >= knowledge.retained
        problem = Problem(
            space, training, forgotten, np.arange(min(targets, knowledge.retained)), {}, study.seed
        )
        worlds.append(unlearn_methods(problem, fit_methods(problem, study), study)[method])
    return worlds
