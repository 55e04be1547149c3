"""Whether two Ray nodes give a local run's results, though the second sees no file and dies halfway.

python -m benchmarks.ray_nodes

Both nodes are on loopback. The second has a mount namespace of its own, in which the user's folder, with the
data, the code and the results, is empty. That takes Linux's `unshare`.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from engine.kinds.surrogates.ray.start import ray_session
from engine.store.reader import Results

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
MODELS, GROUP = 32, 2
STUDY = f"""
data = {{source = "loans.csv", id = "customer_id", label = "repaid", drop = ["household"], validation = 80}}
train.models = {MODELS}
forget.size = 20
audit = {{protocols = ["random"], repeats = 2, max_budget = 5, decoys = 1000}}
"""
CODE = """
import os, time
from pathlib import Path
from widths import WIDTH

def sign():
    with open({witness!r}, "a") as file:
        print(os.environ.get("NODE", "first"), Path({data!r}).exists(), file=file)
    if "second" not in Path({witness!r}).read_text():
        time.sleep(1)  # Or the first node would be done before the second has loaded its libraries.

def network(features, classes):
    from torch import nn
    sign()
    hidden = nn.Linear(features, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(WIDTH, classes))

def estimator(seed):
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    sign()
    numbers = make_column_transformer((SimpleImputer(), make_column_selector(dtype_include="number")))
    return make_pipeline(numbers, StandardScaler(), LogisticRegression(C=WIDTH))
"""
UNLEARNING = {
    "network": 'unlearn = {methods = ["ga"], etas = [0.5], strength = 0.1}',
    "estimator": 'unlearn = {methods = ["retrain"], etas = [0.75]}',
}
# As for a private Ray, a TPU is ruled out so that Ray asks no metadata address about one.
SECOND_NODE = """
import signal, sys
from ray._private import node, parameter
given = parameter.RayParams(
    gcs_address=sys.argv[1], node_ip_address="127.0.0.1", num_cpus=1, num_gpus=0, resources={"TPU": 0},
    object_store_memory=2**28, node_manager_port=0, min_worker_port=0, max_worker_port=0,
    include_log_monitor=False,
)
started = node.Node(given, head=False)
signal.pause()
"""


@contextmanager
def second_node(address: str, hidden: Path) -> Iterator[None]:
    """At the end all its processes are killed at once, as if the machine had lost its power."""
    import ray

    hiding = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(hidden)]
    node = psutil.Popen(
        [*hiding, sys.executable, "-c", SECOND_NODE, address], env=os.environ | {"NODE": "second"}
    )
    try:
        while sum(each["Alive"] for each in ray.nodes()) < 2:
            if node.poll() is not None:
                raise SystemExit("The second node did not start.")
            time.sleep(0.2)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (node, *node.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def start(home: Path, name: str, *options: str) -> subprocess.Popen[bytes]:
    command = ["run", "study.toml", "--name", name, "--group-size", str(GROUP), "--device", "cpu", *options]
    return subprocess.Popen(
        [sys.executable, "-m", "unlearn_audit", *command], cwd=home, stdout=subprocess.DEVNULL
    )


def compare(kind: str, address: str, home: Path, witness: Path) -> bool:
    (home / "study.toml").write_text(f'{STUDY}model.kind = "mine.py:{kind}"\n{UNLEARNING[kind]}\n')
    witness.write_text("")
    with second_node(address, home):
        run = start(home, kind, "--ray-address", address)
        work = home / "results" / f"{kind}.work"
        while run.poll() is None and len(list(work.glob("unlearned-*/*.safetensors"))) < MODELS // GROUP // 2:
            time.sleep(0.01)
        left = MODELS - GROUP * len(list(work.glob("unlearned-*/*.safetensors")))
    if run.wait() or start(home, "local", "--replace").wait():
        return False
    found = []
    for name in (kind, "local"):
        with Results(home / "results" / f"{name}.duckdb") as study:
            found.append(study.query("FROM responses ORDER BY ALL")["response"].to_numpy())
    signs, gap = witness.read_text().splitlines(), np.abs(found[0] - found[1]).max()
    print(
        f"{kind}: the second node built {signs.count('second False')} models without the user's files, and "
        f"died with {left} of {MODELS} left to unlearn. The {len(found[0]):,} responses differ by at most "
        f"{gap:.2g}."
    )
    return bool("second False" in signs and "second True" not in signs and left and gap < 1e-5)


def main() -> None:
    with TemporaryDirectory() as folder:
        home, witness = Path(folder, "user"), Path(folder, "witness")
        home.mkdir()
        data = shutil.copy(EXAMPLES / "loans.csv", home)
        (home / "mine.py").write_text(CODE.format(witness=str(witness), data=str(data)))
        (home / "widths.py").write_text("WIDTH = 64\n")
        # Ray keeps a token in the home folder. Rounding depends on the number of threads.
        os.environ.update(HOME=folder, RAY_OVERRIDE_RESOURCES='{"CPU": 1, "GPU": 0}', OMP_NUM_THREADS="1")
        with ray_session(None):
            import ray

            address = ray.get_runtime_context().gcs_address
            passed = [compare(kind, address, home, witness) for kind in UNLEARNING]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
