"""The `unlearn-audit` launcher."""

import atexit
import gc
import sys

from ._source import ROOT


def main() -> None:
    # The collector would walk through all the libraries many times as they load, and again at the end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # First on the path, so that a user's own engine.py or pipelines/ cannot stand in for ours.
    sys.path.insert(0, str(ROOT))
    from pipelines.main import cli

    cli(prog_name="unlearn-audit")


if __name__ == "__main__":
    main()
