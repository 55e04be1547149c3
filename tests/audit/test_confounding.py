import io

import numpy as np
import pandas as pd
import pytest

from engine.audit.confounding import repaired
from engine.audit.protocols import draw_orders
from engine.audit.tables import audit
from engine.data.membership import balanced_columns
from engine.errors import UserError
from engine.exchange.arrays import evidence_from
from engine.study.audit import AuditSettings
from engine.study.surrogates import ImportedStudy
from tests.audit.designs import FAULTY, SOUND, imported

LIGHT = ("audit.protocols=[random]", "audit.repeats=1", "audit.max_budget=10", "audit.decoys=1000")


def evidence(arrays):
    return evidence_from(arrays, ImportedStudy(), "generated")


def largest_z(cube):
    """Of any secret's link to the mean response, in decoys' deviations. By chance it is about 3 of 200."""
    response, member = cube.at("imported", 1).mean(1), cube.member - cube.member.mean(0)
    decoys = np.random.default_rng(0).permuted(np.tile(member, 20), axis=0)
    return np.abs(response @ member).max() / (response @ decoys).std()


@pytest.mark.parametrize("design", FAULTY)
def test_no_secret_follows_the_responses_of_a_repaired_design(design):
    draws = map(np.random.default_rng, range(4))
    given = [evidence(imported(rng, *FAULTY[design](rng, 128, 200))) for rng in draws]
    mended = list(map(repaired, given))
    assert all(len(new.warnings) > len(old.warnings) for old, new in zip(given, mended, strict=True))
    before, after = (np.mean([largest_z(each.cube) for each in some]) for some in (given, mended))
    # By chance the mean of four is 3.0 ± 0.2.
    assert after < min(3.6, before)


@pytest.mark.parametrize("design", SOUND)
def test_a_sound_design_is_left_alone_even_when_it_leaks(design):
    rng = np.random.default_rng(0)
    for shape in ((8, 300), (16, 12), (64, 1), (128, 8), (128, 20), (64, 1000)):
        given = evidence(imported(rng, SOUND[design](rng, *shape)[:, ::-1], leak=2))
        assert repaired(given) is given, shape


@pytest.mark.parametrize(("models", "secrets"), [(32, 16), (128, 16), (32, 24)])
def test_our_own_design_is_left_alone_when_it_has_few_secrets(models, secrets):
    for rng in map(np.random.default_rng, range(20)):
        member = np.vstack([balanced_columns(rng, secrets, 4) for _ in range(models // 8)])
        given = evidence(imported(rng, member))
        assert repaired(given) is given


@pytest.mark.parametrize("design", ["steady drift", "two batches"])
def test_a_drifting_secrets_advantage_varies_no_more_than_a_decoys(design):
    spreads = []
    for rng in map(np.random.default_rng, range(6)):
        cube = repaired(evidence(imported(rng, *FAULTY[design](rng, 128, 200)))).cube
        settings = AuditSettings(protocols=("random",), repeats=1, max_budget=10, decoys=1000)
        tables = audit(cube, settings, 0, draw_orders(cube, settings, 0, None)[0]).tables
        floor = tables["decoy_leakage"].set_index("percentile")["advantage"]
        spreads.append(np.mean(tables["sample_leakage"]["advantage"] > floor[95]))
    assert np.mean(spreads) <= 0.055


@pytest.mark.parametrize("design", ["even sizes", "steady drift"])
def test_a_second_repair_changes_nothing(design):
    rng = np.random.default_rng(0)
    once = repaired(evidence(imported(rng, *FAULTY[design](rng, 128, 200))))
    assert np.array_equal(repaired(once).cube.at("imported", 1), once.cube.at("imported", 1))


def test_models_listed_twice_give_the_cube_of_those_listed_once():
    rng = np.random.default_rng(0)
    once = imported(rng, SOUND["blocks"](rng, 32, 3))
    twice = once | {name: np.repeat(once[name], 2, axis=-2) for name in ("honest", "dishonest", "member")}
    mended, plain = repaired(evidence(twice | {"retrained": twice["honest"]})), evidence(once).cube
    assert (mended.cube.block, len(mended.retrained)) == (plain.block, 32)
    assert all(np.array_equal(mended.cube.responses[key], plain.responses[key]) for key in plain.responses)


def test_many_seeds_on_few_training_sets_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(UserError, match="only 4 different training sets"):
        repaired(evidence(imported(rng, SOUND["coins"](rng, 4, 200).repeat(16, axis=0))))


@pytest.mark.parametrize(
    ("design", "said"),
    [("listed twice", "count as one unit"), ("even sizes", "differ in size"), ("steady drift", "drifts")],
)
def test_an_import_finds_the_true_leak_and_says_what_was_wrong(command, tmp_path, design, said):
    rng = np.random.default_rng(1)
    np.savez(tmp_path / "faulty.npz", **imported(rng, *FAULTY[design](rng, 128, 200), leak=3))
    assert said in command("import", tmp_path / "faulty.npz", *(f"--set={each}" for each in LIGHT)).output
    found = pd.read_csv(io.StringIO(command("samples", "faulty", "--format", "csv").stdout))
    # A false discovery rate of 5% allows the odd chance one beside it.
    assert found["sample"][0] == 199 and (found["q_value"] < 0.05).sum() in (1, 2)
    assert abs(found["advantage"].median()) < 0.03
    assert set(found.query("gamma_q_value < 0.05")["sample"]) <= {199}
