"""A new task is one class. This one's response is the logarithm of how far a prediction misses."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from engine import api
from engine.tasks.base import Task, Utility
from engine.tasks.known import TASKS
from engine.tasks.regression import NumberReplies, Regression
from tests.tasks.owners import assert_survives_export, canary_verdicts, verdicts


class Misses(NumberReplies):
    def responses(self, replies, samples):
        return -np.abs(super().responses(replies, samples)[0]), "The replies were read as misses."


@dataclass(frozen=True)
class Darts(Regression):
    name, scales, utility = "darts", ("miss",), Utility("hits", "hit rate", 0)
    health = Task.health

    def response(self, residuals):
        return -np.log1p(np.abs(residuals))

    def answers(self, predictions, labels):
        return -np.abs(labels - predictions)

    def measure(self, predictions, labels):
        responses, _, loss = super().measure(predictions, labels)
        return responses, responses > -0.5, loss

    def informed(self, answers, labels):
        return answers - self.answers(self.centre, labels)

    def reader(self, labels, known, given):
        return Misses({sample: float(label) for sample, label in labels.items()}, self.spread)


def test_a_toy_task_runs_a_study_a_verdict_and_a_canary_audit(people, command, results, monkeypatch):
    monkeypatch.setitem(TASKS, Darts.name, Darts)
    with api.run("study.toml", {"data.task": "darts"}, results=results, progress=False) as study:
        assert study.table("responses")["response"].max() <= 0
        assert study.samples()["advantage"].mean() > 0.5
        assert study.compare()["retained_hits"].min() == 1
        honest, lazy = verdicts(study, people)
    assert honest["verdict"] != "dishonest" == lazy["verdict"]
    assert "validation hit rate is" in " ".join(command("compare", "study").stdout.split())
    assert_survives_export(command, results, "study")
    honest, lazy = canary_verdicts(people, "darts")
    assert honest["verdict"] != "remembered" == lazy["verdict"] and lazy["task"] == "darts"
    assert list(pd.read_csv("before.csv")) == ["sample", "miss"]


def test_no_code_outside_the_tasks_asks_which_task_it_has():
    names = "|".join([*TASKS, *(task.scales[-1] for task in TASKS.values())])
    classes = "|".join(task.__name__ for task in TASKS.values())
    asks = re.compile(
        rf'task(\.name)? (==|!=|in \()|(task|scale)\S* (==|!=) "({names})"|isinstance\(.*\b({classes})\)'
    )
    root = Path(__file__).parents[2]
    files = [path for top in ("engine", "pages", "pipelines") for path in (root / top).rglob("*.py")]
    assert len(files) > 200
    assert [
        p for p in files if p.is_relative_to(root / "engine/tasks") < bool(asks.search(p.read_text()))
    ] == []
