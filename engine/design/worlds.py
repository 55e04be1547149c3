"""Convex surrogates: the owner's problem, solved again on retained sets that the auditor draws."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..convex.plane import Gaussians, fit_gaussians
from ..convex.problem import Problem, Rows, Space
from ..convex.run import fit_methods, unlearn_methods
from ..seeds import generator
from ..study.convex import ConvexStudy

WORLDS = 32
TARGETS = 160
CANDIDATES = 6_000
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


def joined(parts: list[Rows]) -> Rows:
    return Rows(
        *map(np.concatenate, zip(*((part.ids, part.inputs, part.labels) for part in parts), strict=True))
    )


def squared_vectors(knowledge: Knowledge, candidates: Rows, eta: float) -> tuple[Floats, Floats]:
    """Each candidate's c² (W × J) and p² (W × S × J) in each of W worlds."""
    forget, method = knowledge.forget, knowledge.method
    study = knowledge.study.model_copy(
        update={"unlearn": knowledge.study.unlearn.model_copy(update={"methods": (method,)})}
    )
    queries = knowledge.space.samples(candidates.inputs, candidates.labels)
    large = TARGETS * knowledge.retained * (queries.classes * queries.features.shape[1]) ** 2 > _MOST_WORK
    worlds, targets = (WORLDS // 4, TARGETS // 2) if large else (WORLDS, TARGETS)
    compliance, curiosity = [], []
    for world in range(worlds):
        retained = knowledge.retained_set(world)
        training = joined([retained, forget])
        problem = Problem(
            knowledge.space,
            training,
            np.arange(len(training)) >= len(retained),
            np.arange(min(targets, len(retained))),
            {},
            study.seed,
        )
        endpoints = unlearn_methods(problem, fit_methods(problem, study), study)[method]
        compliance.append(np.square(endpoints.compliance(queries, eta)))
        curiosity.append(np.square(endpoints.curiosity(queries)).astype(np.float32))
    return np.array(compliance, np.float32), np.array(curiosity)
