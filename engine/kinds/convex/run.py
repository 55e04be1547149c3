"""`run` for a convex study: fit, refit, unlearn, measure and publish."""

import platform
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...progress import SILENT, Progress
from ...seeds import generator
from ...store.record import StoredSettings, StudyFacts, StudyRecord
from ...store.writer import write_results
from ...study.convex import ConvexStudy
from ...study.own_data import keeps_labels, keeps_rows
from ...workfolder.job import Job
from . import sweeps, targets
from .endpoints import Endpoints, Fits, fit, unlearn
from .objective import Objective
from .outcomes import endpoint_table, health, undefined
from .preparation import prepare
from .problem import Problem
from .removal import Removal, residual_budget
from .solution import Solution
from .tables import sample_table, solution_tables
from .trials import Trials


def run(study: ConvexStudy, job: Job) -> None:
    started, prepared = time.perf_counter(), prepare(study)
    problem, sigmas = prepared.problem, prepared.sigmas
    for note in (*prepared.notes, *prepared.warnings):
        job.progress.note(note)
    fits = fit_methods(problem, study, job.progress)
    fitted = time.perf_counter()
    endpoints = unlearn_methods(problem, fits, study, job.progress)
    unlearned = time.perf_counter()
    solution = _solution(problem, endpoints, study)
    tables = _audit(solution, study, prepared.budgets, sigmas, job.progress)
    varied = _over_forget(problem, fits, study, prepared.budgets, job.progress)
    tables["alignment"] = pd.concat([tables["alignment"], *varied], ignore_index=True).astype(
        {"repeat": "Int32"}
    )
    tables["endpoints"] = endpoint_table(problem, fits, endpoints, study.unlearn.etas, removals(study))
    checked = health(problem, endpoints)
    facts = StudyFacts(
        failed_checks=list(checked.failed),
        methods=list(endpoints),
        etas=list(study.unlearn.etas),
        protocols=list(problem.pools),
        budgets=prepared.budgets,
        sigmas=list(sigmas),
        secrets=len(problem.targets),
        secret_kind="sample",
        train_size=len(problem.training),
        forget=int(problem.forget.sum()),
        plane=problem.space.plane,
        continuous=["eta", "budget", "sigma"],
    )
    record = StudyRecord(
        name=job.name,
        kind=study.kind,
        settings=StoredSettings.of(study),
        source=prepared.source,
        fingerprint=prepared.fingerprint,
        facts=facts,
        warnings=(
            *checked.warnings,
            *prepared.warnings,
            *undefined(tables["tradeoff"], problem.forget.sum()),
        ),
        notes=prepared.notes,
        hardware=f"CPU ({platform.machine()})",
        timings={
            "train": fitted - started,
            "unlearn": unlearned - fitted,
            "audit": time.perf_counter() - unlearned,
        },
    )
    whole = keeps_rows(study)
    tables["samples"] = sample_table(problem, prepared.previews if whole else None, keeps_labels(study))
    write_results(job.path, record, {**tables, **(solution_tables(solution) if whole else {})})


def solve(study: ConvexStudy) -> Solution:
    """What `run` found, again from the data, for a results file that holds no samples and weights."""
    problem = prepare(study).problem
    endpoints = unlearn_methods(problem, fit_methods(problem, study), study)
    return _solution(problem, endpoints, study)


def _solution(problem: Problem, endpoints: dict[str, Endpoints], study: ConvexStudy) -> Solution:
    trials = Trials(study.audit.trials, study.audit.fitting_draws, study.seed)
    return Solution(problem, endpoints, trials, study.audit.repeats)


def removals(study: ConvexStudy) -> dict[str, Removal]:
    budget = residual_budget(study.unlearn.noise, study.unlearn.epsilon, study.unlearn.delta)
    return {method: Removal(method, budget) for method in study.unlearn.methods}


def fit_methods(problem: Problem, study: ConvexStudy, progress: Progress = SILENT) -> dict[str, Fits]:
    """By method. `certified` trains on a perturbed loss, with one b for every endpoint."""
    plain = Objective(problem.samples, study.model.l2)
    tilt = study.unlearn.noise * generator(study.seed, "perturbation").normal(size=plain.shape)
    objectives = {False: plain, True: Objective(plain.samples, plain.l2, tilt)}
    needed = {method == "certified" for method in study.unlearn.methods}
    progress.start("Refitting", len(needed) * len(problem.targets))
    fits = {perturbed: fit(objectives[perturbed], problem.targets, progress) for perturbed in needed}
    return {method: fits[method == "certified"] for method in study.unlearn.methods}


def unlearn_methods(
    problem: Problem, fits: dict[str, Fits], study: ConvexStudy, progress: Progress = SILENT
) -> dict[str, Endpoints]:
    progress.start("Unlearning", len(fits) * len(problem.targets))
    return {name: unlearn(fits[name], problem.forget, how, progress) for name, how in removals(study).items()}


def _audit(
    solution: Solution,
    study: ConvexStudy,
    budgets: dict[str, list[int]],
    sigmas: Sequence[float],
    progress: Progress,
) -> dict[str, pd.DataFrame]:
    etas, middle = study.unlearn.etas, sigmas[(len(sigmas) - 1) // 2]
    parts: dict[str, list[pd.DataFrame]] = {
        "tradeoff": [],
        "sample_leakage": [],
        "alignment": [],
        "transcripts": [],
    }
    progress.start("Auditing", len(solution.endpoints) * len(budgets))
    for method in solution.endpoints:
        for protocol, asked in budgets.items():
            parts["tradeoff"].append(solution.tradeoff(method, etas, protocol, asked, sigmas))
            for eta in etas:
                found = solution.geometry(method, eta, protocol, asked[-1])
                parts["sample_leakage"].append(targets.at_noise(found, middle))
            for varies in ("eta", "queries"):
                parts["alignment"].append(solution.alignment(varies, method, etas, protocol, asked[-1]))
            parts["transcripts"].append(
                _transcripts(solution, method, sorted({0.0, *etas, 1.0}), protocol, asked[-1])
            )
            progress.advance()
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}


def _transcripts(
    solution: Solution, method: str, etas: Sequence[float], protocol: str, budget: int
) -> pd.DataFrame:
    """F_Q at each endpoint, before noise."""
    endpoints, queries = solution.endpoints[method], solution.queries(protocol, budget)
    return pd.DataFrame(
        {
            "method": method,
            "eta": np.repeat(etas, budget),
            "protocol": protocol,
            "position": np.tile(np.arange(1, budget + 1), len(etas)),
            "sample": np.tile(solution.problem.pools[protocol].ids[:budget], len(etas)),
            "response": queries.respond(np.stack([endpoints.dishonest(eta) for eta in etas])).ravel(),
        }
    )


def _over_forget(
    problem: Problem,
    fits: dict[str, Fits],
    study: ConvexStudy,
    budgets: dict[str, list[int]],
    progress: Progress,
) -> list[pd.DataFrame]:
    """For the first method, and at η = 0 too, as in Fig. 3d."""
    # Queries from D_u would change with the forget set as well.
    steady = {protocol: asked for protocol, asked in budgets.items() if protocol != "forget"}
    if not steady:
        return []
    method, etas = study.unlearn.methods[0], sorted({0.0, *study.unlearn.etas})
    progress.start(
        "Other forget sets",
        len(sweeps.forget_sizes(study.forget, len(problem.training))) * study.forget.repeats,
    )
    found = sweeps.over_forget(
        fits[method], removals(study)[method], problem, study.forget, steady, etas, progress
    )
    return [frame.assign(varies="forget", method=method) for frame in found]
