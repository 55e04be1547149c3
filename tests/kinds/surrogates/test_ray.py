import ipaddress
import socket
import sys
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest

from engine.errors import UserError
from engine.kinds.surrogates import calls
from engine.kinds.surrogates.ray.executor import RayExecutor
from engine.kinds.surrogates.ray.start import ray_session
from engine.kinds.surrogates.samples import load_data
from engine.models.networks import NetworkLearner
from engine.study.loading import load_study
from tests.kinds.surrogates.mishaps import train_and_die_once
from tests.kinds.surrogates.studies import TINY, published, sets


def test_two_workers_equal_a_local_run_though_one_is_killed(tiny, results, unbroken, tmp_path, monkeypatch):
    # Ray keeps a token in the home folder.
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2, "GPU": 0}')
    monkeypatch.setattr(calls, "train", partial(train_and_die_once, tmp_path / "killed"))
    earlier = set(psutil.Process().children(recursive=True))
    with ray_session(None):
        tiny("run", "--executor", "ray")
        assert_private(set(psutil.Process().children(recursive=True)) - earlier)
        mistake = tiny(
            "train", "--executor", "ray", "--name", "bad", *sets(train__learning_rate=1e30), code=2
        )
        assert "train.learning_rate" in mistake.stderr and "Traceback" not in mistake.stderr
        assert "no GPU" in tiny("train", "--executor", "ray", "--device", "cuda", code=2).stderr
        assert_code_travels(tmp_path)

    assert int((tmp_path / "killed").read_text()) != psutil.Process().pid
    remote, local = published(results / "tiny.duckdb"), published(unbroken / "tiny.duckdb")
    pd.testing.assert_frame_equal(remote["membership"], local["membership"])
    # A worker has one thread, so its sums may round differently.
    np.testing.assert_allclose(remote["responses"]["response"], local["responses"]["response"], atol=1e-5)


def assert_code_travels(folder):
    """A worker that cannot see the user's files gets them with the call."""
    code, sibling = folder / "net.py", folder / "engine.py"
    code.write_text("import engine\n\ndef build():\n    engine.fail()\n")
    sibling.write_text("def fail():\n    raise ValueError('the worker ran this')\n")
    study, _ = load_study(TINY, [f"model.kind={code}:build"])
    executor = RayExecutor(NetworkLearner(study, load_data(study), "cpu"))
    code.unlink()
    sibling.unlink()
    with pytest.raises(UserError, match="the worker ran this"):
        executor.call(calls.check)


def assert_private(processes):
    """Ray's sockets are all on loopback, and its API server, which asks cloud metadata addresses, is off."""
    alive = [process for process in processes if process.is_running() and process.status() != "zombie"]
    assert not any("dashboard.py" in " ".join(process.cmdline()) for process in alive)
    sockets = [each for process in alive for each in process.net_connections()]
    hosts = {end.ip.removeprefix("::ffff:") for each in sockets for end in (each.laddr, each.raddr) if end}
    assert hosts and all(ipaddress.ip_address(host).is_loopback for host in hosts), hosts


def test_without_ray_the_message_says_how_to_get_it(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "unlearn-audit[ray]" in tiny("run", "--executor", "ray", code=2).stderr


def test_an_address_where_no_cluster_listens_is_refused_at_once(tiny):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert (
            f"Could not join a Ray cluster at {address}"
            in tiny("run", "--ray-address", address, code=2).stderr
        )


def test_an_address_does_not_go_with_the_local_executor(tiny):
    assert "--executor ray" in tiny("run", "--executor", "local", "--ray-address", "auto", code=2).stderr
