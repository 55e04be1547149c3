"""What the guides add for each kind of estimator: `python -m benchmarks.estimator_guides ACS FOLDER`.

The figure is the mean advantage over the retained people, with 16 surrogates and 30 random queries.
"""

import argparse
from pathlib import Path

import unlearn_audit

from .acs_owner import EXAMPLES, write_study

MODELS = {
    "logistic": "logistic",
    "forest": "forest",
    "boosted": "boosted",
    "own-loop": f"{EXAMPLES / 'own_loop.py'}:build",
}
SETTINGS = {"train.models": 16, "unlearn.etas": [0], "audit.protocols": ["random"], "audit.auditor": "guided"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acs", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    for name, kind in MODELS.items():
        path = write_study(arguments.acs, arguments.folder, kind)
        with unlearn_audit.run(path, SETTINGS, name=name, results=arguments.folder, progress=False) as study:
            point = study.pareto().set_index("budget").loc[30]
        print(
            f"{name}: guided {point['advantage']:.3f} ({point['advantage_low']:.3f} to "
            f"{point['advantage_high']:.3f}), diagonal {point['advantage_diagonal']:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
