"""Honest unlearning of a convex model. Each method takes one objective, or a batch of left-out ones."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats
from .objective import Objective
from .refits import LeftOut


def influence(problem: Objective | LeftOut, weights: Floats, forget: Bools) -> Floats:
    """Eq. 35 as printed: it leaves out the share of the regulariser that D_u carried."""
    whole = problem.whole if isinstance(problem, LeftOut) else problem
    return weights + problem.solve(weights, whole.samples[forget].total_gradient(weights))


def newton(problem: Objective | LeftOut, weights: Floats, forget: Bools) -> Floats:
    """One Newton step on the retained objective."""
    retained = problem.without(forget)
    return weights - retained.solve(weights, retained.gradient(weights))


def residual(problem: Objective | LeftOut, weights: Floats, forget: Bools) -> Floats:
    """n·‖∇(mean retained objective)‖, summed over classes: what Guo et al.'s noise has to mask."""
    return np.linalg.norm(problem.without(forget).gradient(weights), axis=-1).sum(axis=-1)


def residual_budget(noise: float, epsilon: float, delta: float) -> float:
    """The largest residual that b ~ N(0, noise²·I) masks at (ε, δ), by Guo et al.'s theorem."""
    return noise * epsilon / float(np.sqrt(2 * np.log(1.5 / delta)))


def certified(problem: Objective | LeftOut, weights: Floats, forget: Bools, budget: float) -> Floats:
    """Guo et al.'s removal: the Newton step where its residual is within `budget`, else retraining."""
    stepped = newton(problem, weights, forget)
    spent = residual(problem, stepped, forget) > budget
    if not spent.any():
        return stepped
    return np.where(spent[..., None, None], problem.without(forget).minimise(stepped), stepped)


@dataclass(frozen=True)
class Removal:
    """A method by name: `influence`, `newton` or `certified`, which alone has a budget."""

    method: str
    budget: float = np.inf

    def __call__(self, problem: Objective | LeftOut, weights: Floats, forget: Bools) -> Floats:
        # A Newton step with nothing to forget is rounding error, and γ_Q would divide by it.
        if not forget.any():
            return weights
        if self.method == "certified":
            return certified(problem, weights, forget, self.budget)
        return {"influence": influence, "newton": newton}[self.method](problem, weights, forget)
