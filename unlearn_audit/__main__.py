"""The `unlearn-audit` launcher."""

import sys

from ._source import ROOT


def main() -> None:
    # First on the path, so that a user's own engine.py or pipelines/ cannot stand in for ours.
    sys.path.insert(0, str(ROOT))
    from pipelines.main import cli

    cli(prog_name="unlearn-audit")


if __name__ == "__main__":
    main()
