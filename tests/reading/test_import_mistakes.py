import numpy as np
import pytest

from tests.cubes import generated

GOOD = generated(models=16, secrets=5, validation=6, forget=3)
WITH_NAN = GOOD["dishonest"].copy()
WITH_NAN[0, 3, 2] = np.nan
FOUR_MODELS = {
    "honest": GOOD["honest"][:4],
    "dishonest": GOOD["dishonest"][:, :4],
    "member": GOOD["member"][:4],
}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"member": None}, ["'member'", "models × secrets"]),
        ({"eta": None}, ["'eta'"]),
        ({"member": GOOD["member"].T}, ["'member'", "(5, 16)", "16 × S"]),
        ({"dishonest": GOOD["dishonest"][0]}, ["'dishonest'", "1 × 16 × 14"]),
        ({"dishonest": WITH_NAN}, ["'dishonest'", "NaN", "[0, 3, 2]"]),
        ({"member": GOOD["member"] * 2}, ["'member'", "only 0 and 1"]),
        ({"eta": np.array([-0.5])}, ["'eta'", "impossible"]),
        ({"eta": np.array([1.0])}, ["η = 1", "'honest'"]),
        ({"role": np.array(["valid"] * 14)}, ["'role'", "validation"]),
        ({"secret_id": np.zeros(5, int)}, ["'secret_id'", "repeats"]),
        ({"orignal": GOOD["honest"]}, ["Did you mean 'original'"]),
        (FOUR_MODELS, ["4 models are too few"]),
    ],
)
def test_a_wrong_array_exits_with_2_and_is_named(command, results, tmp_path, changes, said):
    np.savez(
        tmp_path / "bad.npz", **{name: array for name, array in (GOOD | changes).items() if array is not None}
    )
    message = command("import", tmp_path / "bad.npz", code=2).stderr
    assert all(part in message for part in said), message
    assert not list(results.glob("*.duckdb"))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_import_never_unpickles(command, tmp_path):
    np.savez(tmp_path / "trap.npz", **GOOD, label=np.array([Trap(tmp_path / "sprung")] * 14))
    assert "'label'" in command("import", tmp_path / "trap.npz", code=2).stderr
    assert not (tmp_path / "sprung").exists()


def test_other_responses_under_a_used_name_need_replace(command, tmp_path):
    small = "--name", "same", "--set", "audit.max_budget=2", "--set", "audit.repeats=2"
    np.savez(tmp_path / "first.npz", **GOOD)
    np.savez(tmp_path / "second.npz", **GOOD | {"honest": -GOOD["honest"]})
    command("import", tmp_path / "first.npz", *small)
    assert "--replace" in command("import", tmp_path / "second.npz", *small, code=2).stderr
    command("import", tmp_path / "second.npz", *small, "--replace")


def test_a_repeated_query_is_refused_with_its_line(command, tmp_path):
    np.savez(tmp_path / "good.npz", **GOOD)
    (tmp_path / "queries.csv").write_text("sample\nq0\nq1\nq0\n")
    said = command(
        "import", tmp_path / "good.npz", "--set", f"audit.queries={tmp_path / 'queries.csv'}", code=2
    )
    assert "line 4 repeats the query 'q0'" in said.stderr
