"""A solved convex study as tables, and back."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ...store.lists import lists, matrix
from ...store.reader import Results
from ...study.convex import ConvexAudit, ConvexModel
from .endpoints import Endpoints, whiten
from .objective import Objective
from .problem import Problem, Rows, Space
from .solution import Solution
from .trials import Trials

_TRAINING = "training"


def sample_table(problem: Problem, previews: pd.DataFrame | None, labelled: bool) -> pd.DataFrame:
    training = problem.training
    rows = pd.DataFrame({"sample": training.ids, "role": np.where(problem.forget, "forget", "retained")})
    rows["label"] = np.array(problem.space.classes)[training.labels] if labelled else None
    return rows if previews is None else rows.merge(previews, "left", "sample")


def solution_tables(solution: Solution) -> dict[str, pa.Table]:
    problem, weights = solution.problem, []
    inputs = [
        pa.table(
            {
                "part": pa.repeat(part, len(rows)),
                "position": np.arange(len(rows), dtype=np.int32),
                "sample": pa.array(rows.ids, pa.string()),
                "class": rows.labels.astype(np.int32),
                "inputs": lists(rows.inputs),
            }
        )
        for part, rows in {_TRAINING: problem.training, **problem.pools}.items()
    ]
    for method, ends in solution.endpoints.items():
        stack = np.concatenate([[ends.trained, ends.honest], ends.absent])
        columns = {
            "method": pa.repeat(method, len(stack)),
            "endpoint": ["trained", "honest", *["absent"] * len(ends.absent)],
            "position": pa.array([None, None, *problem.targets.tolist()], pa.int32()),
            "weights": lists(stack.reshape(len(stack), -1)),
        }
        weights.append(pa.table(columns))
    classes = pa.table(
        {"class": np.arange(len(problem.space.classes), dtype=np.int32), "label": problem.space.classes}
    )
    return {"classes": classes, "inputs": pa.concat_tables(inputs), "weights": pa.concat_tables(weights)}


def load_solution(results: Results) -> Solution:
    """Of a convex study that was stored with its previews."""
    facts, model = results.record.facts, results.record.settings.section("model", ConvexModel)
    classes = tuple(results.query("SELECT label FROM classes ORDER BY class")["label"])
    space = Space(classes, model.loss, facts.plane)
    training = _rows(results, _TRAINING)
    forget = np.isin(
        training.ids, results.table("samples", ["sample"], role="forget")["sample"].to_numpy(str)
    )
    objective = Objective(space.samples(training.inputs, training.labels), model.l2)
    endpoints = {}
    for method in facts.methods:
        rows = results.arrow("FROM weights WHERE method = ? ORDER BY endpoint DESC, position", [method])
        stack, targets = (
            matrix(rows["weights"]).reshape(-1, *objective.shape),
            rows["position"][2:].to_numpy(),
        )
        root = whiten(objective, stack[0])
        endpoints[method] = Endpoints(objective.samples, forget, targets, stack[0], stack[1], stack[2:], root)
    pools = {protocol: _rows(results, protocol) for protocol in facts.protocols}
    audit, seed = results.record.settings.section("audit", ConvexAudit), results.record.settings.seed
    trials = Trials(audit.trials, audit.fitting_draws, seed)
    return Solution(Problem(space, training, forget, targets, pools, seed), endpoints, trials, audit.repeats)


def _rows(results: Results, part: str) -> Rows:
    rows = results.arrow("FROM inputs WHERE part = ? ORDER BY position", [part])
    return Rows(np.array(rows["sample"].to_pylist()), matrix(rows["inputs"]), rows["class"].to_numpy())
