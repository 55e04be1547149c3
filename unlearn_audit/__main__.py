"""The `unlearn-audit` launcher."""

import atexit
import ctypes
import gc
import os
import platform
import sys

from ._source import ROOT

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def _keep_freed_memory() -> None:
    """glibc would return each step's arrays to the system, and fault their pages in again at the next."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in {_TRIM_THRESHOLD: 2**27, _TOP_PAD: 2**26, _MMAP_THRESHOLD: 2**25}.items():
            ctypes.CDLL(None).mallopt(option, size)


def main() -> None:
    # The collector would walk through all the libraries many times as they load, and again at the end.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    _keep_freed_memory()
    # After a product, OpenBLAS's idle threads would spin for 2²⁶ cycles on the cores that torch needs next.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # First on the path, so that a user's own engine.py or pipelines/ cannot stand in for ours.
    sys.path.insert(0, str(ROOT))
    from pipelines.main import cli

    cli(prog_name="unlearn-audit")


if __name__ == "__main__":
    main()
