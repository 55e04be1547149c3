"""Start a private Ray that stays on loopback, or join the user's cluster; and contact nothing else."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.parse import urlsplit

from ....errors import UserError

_QUIET = {
    # Despite its name this holds on Linux too. Without it Ray finds its own address by connecting a socket
    # to a public DNS server, and a Ray that it starts listens on every interface.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}
_PATIENCE_SECONDS = 10


@contextmanager
def ray_session(address: str | None) -> Iterator[None]:
    """Ray as the caller has started it already; else the cluster at `address`; else a private one."""
    if find_spec("ray") is None:
        raise UserError(
            "Ray is not installed. Run `pip install 'unlearn-audit[ray]'`, or use --executor local."
        )
    # Ray opens its own folder, of logs and spilled data, to every user. So that goes inside a private one.
    private = TemporaryDirectory(prefix="", dir=os.environ.get("RAY_TMPDIR"), ignore_cleanup_errors=True)
    with patch.dict(os.environ, _QUIET), private as folder:
        import ray
        from ray._private import node, ray_constants

        if ray.is_initialized():
            yield
            return
        try:
            with (
                # Read from the environment on import, which may have happened before now.
                patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
                # With the dashboard and usage reports off, Ray still starts its API server, which at once
                # asks three clouds' metadata addresses. No setting stops that, and no task needs the server.
                patch.object(node.Node, "start_api_server"),
            ):
                if address in (None, "local"):
                    # Ray would ask Google's metadata address about a TPU that it found.
                    ray.init(
                        "local",
                        include_dashboard=False,
                        resources={"TPU": 0},
                        logging_level=logging.ERROR,
                        _temp_dir=f"{folder}/r",
                    )
                else:
                    _join(str(address))
            yield
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    import ray

    try:
        target = urlsplit(address if "://" in address else f"//{address}")
        if target.port:
            # Ray itself would go on trying for many minutes.
            socket.create_connection((target.hostname, target.port), _PATIENCE_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        raise UserError(
            f"Could not join a Ray cluster at {address}: {str(error).strip().rstrip('.')}. Run this on "
            "one of the cluster's machines, with --ray-address as the HOST:PORT of its head."
        ) from error
