"""A design for a convex study, made on the auditor's own retained sets and judged on the owner's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import UserError, abridge
from ..kinds.convex.endpoints import Endpoints
from ..kinds.convex.plane import quadrants
from ..kinds.convex.problem import Problem, Rows
from ..kinds.convex.sources import read_queries
from ..reading.convex import solution
from ..reading.view import View, completed
from ..seeds import generator
from ..store.reader import Results
from ..study.convex import MOST_ETA, SIGMA_RANGE, ConvexStudy
from ..theory import transfer
from .design import Design, Goal
from .search import LEAST_NOISE, search
from .worlds import Knowledge, joined, papers_distribution, solve_worlds

_REPEATS = 50
_ENOUGH_POINTS = 200


def design(results: Results, request: Goal) -> Design:
    solved, view = solution(results), completed(results, View(request.method, request.eta))
    method, eta, problem = str(view.method), float(view.eta or 0), solved.problem
    if eta == 1 or not 0 <= eta <= MOST_ETA or not problem.forget.any():
        raise UserError(
            f"At η = {eta:g}, with {problem.forget.sum()} samples to forget, there is no dishonest owner to "
            f"catch. Choose an --eta from 0 to {MOST_ETA:g} other than 1, in a study with a forget set."
        )
    settings = results.record.settings.given
    knowledge = auditors_knowledge(problem, ConvexStudy.model_validate(settings), method, request)
    candidates = knowledge.candidates()
    worlds, asked = solve_worlds(knowledge), problem.space.samples(candidates.inputs, candidates.labels)
    chosen = candidates[search(worlds, asked, eta, request.budget, request.max_error)]
    strength = np.square([world.compliance(asked, eta) for world in worlds]).mean(0)

    # Only from here on is the owner's model used: to set the noise, and to judge.
    count, random = request.budget, generator(problem.seed, "design rivals")
    pool, forget = problem.pools.get("random", candidates), knowledge.forget
    protocols = {
        "designed": [chosen],
        "random": [pool[random.permutation(len(pool))[:count]] for _ in range(_REPEATS)],
        "forget": [forget[random.permutation(len(forget))[:count]] for _ in range(_REPEATS)],
        "strongest": [candidates[np.argsort(-strength, kind="stable")[:count]]],
    }
    rows = [
        pd.DataFrame(
            [judged(problem, solved.endpoints[method], one, eta, request.max_error) for one in sets]
        ).mean()
        for sets in protocols.values()
    ]
    comparison = pd.DataFrame(rows, index=pd.Index(protocols, name="protocol")).astype({"budget": int})
    sigma, share = comparison["sigma"].iloc[0], comparison["sigma"].iloc[0] / comparison["sigma"].iloc[1]
    if not sigma >= SIGMA_RANGE[0]:
        raise UserError("Unlearning moves no answer here, so no noise is small enough. Choose another --eta.")
    basis = (
        f"Designed on {len(worlds)} retained sets drawn {_origin(knowledge)}, and judged on the study's, "
        "which the design never saw."
    )
    warnings = []
    if share < LEAST_NOISE:
        warnings.append(f"It tolerates only {share:.0%} of the noise that random queries do.")
    if problem.space.plane and knowledge.distribution is None and len(knowledge.own) < _ENOUGH_POINTS:
        warnings.append("So few points say little about the data. Give a few hundred with --own-data.")
    return Design(
        _table(problem, chosen).assign(sigma=sigma),
        comparison.reset_index().assign(as_accurate=True),
        method,
        eta,
        request.max_error,
        basis,
        tuple(warnings),
    )


def auditors_knowledge(problem: Problem, study: ConvexStudy, method: str, request: Goal) -> Knowledge:
    """Random queries are the auditor's only if held out: others come from a fit to the retained set too."""
    space, forget = problem.space, problem.training[problem.forget]
    held_out = not space.plane or bool(study.data.validation)
    parts = [forget if space.plane else forget[:0]]
    parts += [problem.pools["random"]] if held_out and "random" in problem.pools else []
    if request.own_data is not None:
        if not space.plane:
            raise UserError("--own-data holds points, and this study's data is no points. Leave it out.")
        parts.append(read_queries(request.own_data, space, forget)[0])
    knowledge = Knowledge(study, method, space, forget, int((~problem.forget).sum()), joined(parts))
    if not study.data.source:
        return replace(knowledge, distribution=quadrants())
    if lacking := [name for label, name in enumerate(space.classes) if label not in knowledge.own.labels]:
        remedy = "Give points of your own with --own-data, or run" if space.plane else "Run"
        raise UserError(
            "A design may not use the retained set, and without it there is no sample of class "
            f"{abridge(lacking)}. {remedy} the study with data.validation and the random protocol."
        )
    if not space.plane:
        return knowledge
    return replace(knowledge, distribution=papers_distribution(knowledge.own, len(space.classes)))


def _origin(knowledge: Knowledge) -> str:
    if not knowledge.space.plane:
        return "from the validation samples"
    if knowledge.distribution is None:
        return f"from Gaussians fitted to {len(knowledge.own):,} points that are not retained"
    return "from the paper's four Gaussians" + (", which D_u fits" if knowledge.study.data.source else "")


def judged(
    problem: Problem, endpoints: Endpoints, queries: Rows, eta: float, error: float
) -> dict[str, float]:
    """Eq. 12 for every target, at the σ that gives these queries exactly that error."""
    asked = problem.space.samples(queries.inputs, queries.labels)
    sigma = np.linalg.norm(endpoints.compliance(asked, eta)) / transfer.separation(error)
    beta = transfer.advantage(np.linalg.norm(endpoints.curiosity(asked), axis=1) / (sigma or np.nan))
    return {
        "budget": len(queries),
        "sigma": float(sigma),
        "error": error,
        "advantage": float(beta.mean()),
        "advantage_p99": float(np.percentile(beta, 99)),
    }


def _table(problem: Problem, chosen: Rows) -> pd.DataFrame:
    if not problem.space.plane:
        return pd.DataFrame({"sample": chosen.ids})
    labels = np.array(problem.space.classes)[chosen.labels]
    return pd.DataFrame({"x1": chosen.inputs[:, 0], "x2": chosen.inputs[:, 1], "label": labels})
