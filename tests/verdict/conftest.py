import numpy as np
import pytest

from tests.cubes import LIGHT, generated, skipping


@pytest.fixture
def arrays():
    """64 surrogates and one more block, whose models stand in for deployed ones. Margins are near 3."""
    made = generated(models=72, secrets=20, validation=20, forget=30, shift=1.5)
    made |= {name: made[name] + 3 for name in ("honest", "dishonest")}
    return made | {"train_size": np.array(1000), "skipping": skipping(made)}


@pytest.fixture(scope="session")
def imports():
    """The results file of each set of arrays that a test has imported."""
    return {}


@pytest.fixture
def study(arrays, command, results, tmp_path, imports):
    first = {
        "honest": arrays["honest"][:64],
        "dishonest": arrays["dishonest"][:, :64],
        "skipping": arrays["skipping"][:64],
        "member": arrays["member"][:64],
    }
    np.savez(tmp_path / "study.npz", **arrays | first)
    content = b"".join(np.asarray(array).tobytes() for array in arrays.values())
    if content not in imports:
        command("import", tmp_path / "study.npz", "--name", "study", *LIGHT)
        imports[content] = (results / "study.duckdb").read_bytes()
    results.mkdir(exist_ok=True)
    (results / "study.duckdb").write_bytes(imports[content])
    return "study"


@pytest.fixture
def answers(arrays, tmp_path):
    """Write a deployed model's responses file; by default its margins on 20 validation samples and D_u."""

    def write(endpoint, probes=range(50), change=lambda margins: margins, header="sample,response"):
        margins = arrays[endpoint].reshape(72, -1)[65].astype(float)[list(probes)]
        rows = zip(arrays["sample_id"][list(probes)], change(margins), strict=True)
        path = tmp_path / "answers.csv"
        path.write_text("\n".join([header, *(f"{sample},{value}" for sample, value in rows)]))
        return path

    return write
