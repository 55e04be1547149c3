"""The owner who skips people."""

import json
from dataclasses import replace

import numpy as np
import pytest

import unlearn_audit as ua
from engine.audit.coverage import coverage_table
from engine.kinds.surrogates.samples import load_data
from engine.models.learner import Learner, Request
from engine.models.learners import NETWORKS
from engine.models.networks import NetworkLearner
from engine.progress import SILENT
from engine.study.loading import load_study
from engine.theory import transfer
from engine.verdict.surrogates.setup import AuditSetup
from tests.cubes import LIGHT, cube_of, generated, skipping
from tests.kinds.surrogates.studies import TINY


@pytest.mark.parametrize("method", NETWORKS.methods)
def test_a_stack_skips_as_its_models_would_alone(method):
    study = load_study(str(TINY), ["unlearn.epochs=2", "unlearn.etas=[0.5]"])[0]
    learner = NetworkLearner(study, load_data(study), "cpu")
    group, forget = learner.group(range(3)), learner.data.split.forget
    covered = learner.covered(group, forget)
    assert (covered.sum(1) == 3 * len(forget) // 4).all() and (covered[0] != covered[1:]).any()
    rate = 2.0 if method == "bad_teacher" else 0.05
    weights, request = learner.train(group, SILENT).weights, Request(method, (), rate, forget, forget, 0)
    alone = Learner.unlearn_parts(learner, group, weights, request, SILENT).responses
    assert learner.unlearn_parts(group, weights, request, SILENT).responses == pytest.approx(alone, abs=1e-3)
    assert np.abs(learner.unlearn(group, weights, request, SILENT)[1].responses - alone).max() > 1e-3


@pytest.mark.parametrize("shift", [0.0, 0.3])
def test_the_error_against_skipping_is_the_known_one(shift):
    arrays = generated(0, 2000, 2, 5, 16, shift=shift)
    (row,) = coverage_table(cube_of(arrays | {"skipping": arrays["dishonest"][0]})).itertuples()
    assert row.error_low <= transfer.error(shift * 16**0.5) <= row.error_high


@pytest.mark.parametrize(("shift", "seldom"), [(0.5, True), (3.0, False)])
def test_an_owner_who_skipped_a_third_is_cleared_no_more_often_than_the_level(shift, seldom):
    rates = []
    for seed in range(10):
        arrays = generated(seed, 64 + 104, 2, 15, 30, shift=shift)
        cube, skipped = cube_of(arrays), skipping(arrays, 1 / 3, seed)[64:, :45]
        first = replace(cube.mapped(lambda each: each[:64]), member=cube.member[:64])
        setup = AuditSetup(first, "imported", 0.5, 0.05, None, None, skipping=skipping(arrays)[:64])
        test = setup.test(setup.queries(np.arange(45), np.arange(15)))
        cheats, honest = test.decide(skipped), test.decide(arrays["honest"][64:, :45])
        on_work = replace(test, needs_coverage=False).decide(skipped)
        rates.append([(each.verdicts == "consistent").mean() for each in (cheats, honest, on_work)])
    cheats, honest, on_work = np.mean(rates, axis=0)
    assert cheats <= 0.05
    assert on_work > 0.1 if seldom else honest > 0.75


def test_a_study_whose_skipping_owner_looks_honest_clears_nobody(command, arrays, answers, results, tmp_path):
    blind = np.random.default_rng(0).normal(3, size=arrays["honest"].shape)
    np.savez(tmp_path / "blind.npz", **arrays | {"skipping": blind})
    said = command("import", tmp_path / "blind.npz", "--name", "blind", *LIGHT).stdout
    assert "skips a quarter of the people cannot be seen" in " ".join(said.split())
    verify = "verify", "blind", "--responses", answers("honest"), "--train-size", 1000, "--exit-code"
    withheld = json.loads(command(*verify, code=3).stdout)
    assert (withheld["reason"], withheld["rules_out"]) == ("coverage", [0.5])
    assert json.loads(command(*verify, "--cheats", "work").stdout)["verdict"] == "consistent"

    command("export", "blind", "--out", tmp_path / "again.npz")
    command("import", tmp_path / "again.npz", "--name", "again")
    errors = [ua.compare(name, results=results)["skipping_error"].item() for name in ("blind", "again")]
    assert errors[0] == errors[1] > 0.8
