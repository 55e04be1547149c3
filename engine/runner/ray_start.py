"""Start a private Ray that stays on loopback, or join the user's cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from unittest.mock import patch

from ..errors import UserError

LOOPBACK_ONLY = {
    # Despite its name this holds on Linux too. Without it Ray finds its address by connecting a socket
    # to a public DNS server, and then listens on every interface.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}


@contextmanager
def ray_session(address: str | None) -> Iterator[None]:
    """Ray as the caller has started it already; else the cluster at `address`; else a private one."""
    if find_spec("ray") is None:
        raise UserError(
            "Ray is not installed. Run `pip install 'unlearn-audit[ray]'`, or use --executor local."
        )
    with patch.dict(os.environ, {} if address else LOOPBACK_ONLY):
        import ray

        if ray.is_initialized():
            yield
            return
        try:
            _join(address) if address else _start_private()
            yield
        finally:
            ray.shutdown()


def _start_private() -> None:
    import ray
    from ray._private import node, ray_constants

    # With the dashboard and usage reports off, Ray still starts its API server, which at once asks the
    # metadata addresses of three clouds where it is. No setting stops that, and no task needs that server.
    # The constant is read from the environment on import, which may have happened before now.
    with (
        patch.object(node.Node, "start_api_server"),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        ray.init(
            "local",
            include_dashboard=False,
            # Ray would ask Google's metadata address about a TPU that it found.
            resources={"TPU": 0},
            logging_level=logging.ERROR,
        )


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        raise UserError(
            f"Could not join a Ray cluster at {address}: {str(error).strip()} Give --ray-address as "
            "HOST:PORT on one of its machines, or as ray://HOST:10001 from outside it."
        ) from error
