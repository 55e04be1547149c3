"""Verdicts against reference models, on a learner whose responses are log-likelihoods."""

import json
from functools import cache

import numpy as np
import pytest

from engine.models.learners import LEARNERS, Registration
from tests.kinds.surrogates.studies import sets
from tests.models.test_toy_learner import TOY, Memory


@pytest.fixture
def plan(command, monkeypatch, tmp_path):
    monkeypatch.setitem(LEARNERS, "memory", Registration(Memory, {"erase": 0}))

    @cache
    def run(references):
        command("run", *TOY, *sets(train__models=24, verdict__references=references, forget__copies=0))

    def make(name, references, *options):
        run(references)
        command("plan", "tiny", "--out", tmp_path / name, *options)
        return json.loads((tmp_path / name).read_text())

    return make


def test_references_stand_in_for_the_surrogates_unless_only_those_fit(command, plan, tmp_path):
    def verify(name, kept, column="response", sign=1, code=0):
        queries = json.loads((tmp_path / name).read_text())["queries"]
        forget = [query["sample"] for query in queries if query["role"] == "forget"]
        noise = np.random.default_rng(0).permutation(np.linspace(0.01, 0.09, len(queries)))
        rows = [
            f"{query['sample']},{sign * ((query['sample'] in forget[:kept]) - 1 - own)}"
            for query, own in zip(queries, noise, strict=True)
        ]
        (tmp_path / "answers.csv").write_text("\n".join([f"sample,{column}", *rows]))
        said = command(
            "verify", "tiny", "--responses", tmp_path / "answers.csv", "--plan", tmp_path / name, code=code
        )
        return said.stderr if code else json.loads(said.stdout)

    plan("early.json", 0)
    plan("full.json", 60, "--train-size", 120)
    plan("half.json", 60, "--train-size", 65)
    honest, lazy, sly = (verify("full.json", kept) for kept in (0, 10, 1))
    assert (honest["verdict"], honest["surrogates"], honest["calibrated"]) == ("consistent", 60, True)
    assert (lazy["verdict"], lazy["eta"], len(lazy["people"])) == ("dishonest", 0, 10)
    assert (sly["verdict"], len(sly["people"])) == ("inconclusive", 1)
    assert (
        verify("early.json", 0)["surrogates"] == verify("half.json", 0, "log_likelihood")["surrogates"] == 24
    )
    plan("fewer.json", 60, "--train-size", 114)
    assert not verify("fewer.json", 0)["calibrated"]
    assert "negate it" in verify("full.json", 0, sign=-1, code=2)
    assert "mean log-likelihood" in verify("full.json", 0, "margin", code=2)
