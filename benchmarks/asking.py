"""How often `ask` refuses a noisy model wrongly, and a reordering one rightly: `python -m benchmarks.asking`.

A model is 200 probabilities, asked in batches of 64. The one that reorders reverses each batch.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.verdict.ask.repeats import Repeats

RUNS, QUERIES, BATCH = 1000, 200, 64
Noise = Callable[[Floats, np.random.Generator], Floats]
NOISES: dict[str, Noise] = {
    "none": lambda p, _: p,
    "rounding by batch size": lambda p, _: (p + 0.005 * np.sin(1000 * p + len(p))).round(3),
    "normal, sd 0.02": lambda p, random: p + random.normal(0, 0.02, len(p)),
    "normal, sd 0.1": lambda p, random: p + random.normal(0, 0.1, len(p)),
    "normal, sd 0.5": lambda p, random: p + random.normal(0, 0.5, len(p)),
    "labels": lambda p, _: p.round(),
    "labels, 1% flipped": lambda p, random: np.abs(p.round() - (random.random(len(p)) < 0.01)),
    "labels, 10% flipped": lambda p, random: np.abs(p.round() - (random.random(len(p)) < 0.1)),
}


def refusals(noise: Noise, random: np.random.Generator) -> dict[str, bool]:
    model = random.beta(2, 0.7, QUERIES)

    def serving(probabilities: Floats, step: int = 1) -> Repeats:
        def ask(rows: Ints, size: int) -> Floats:
            parts = np.split(rows, range(size, len(rows), size))
            return np.concatenate([noise(probabilities[part], random)[::step] for part in parts])

        return Repeats(ask, BATCH)

    honest, reversing = serving(model), serving(model, -1)
    retrained = serving((model + random.normal(0, 0.1, QUERIES)).clip(0, 1))
    responses, backwards = (each.ask(np.arange(QUERIES), BATCH) for each in (honest, reversing))
    return {
        "honest, refused": honest.reordered(responses),
        "reordering, refused": reversing.reordered(backwards),
        "same model, resumed": (since := honest.model_since(responses[:BATCH])) == "same",
        "same model, refused": since == "changed",
        "other model, resumed": retrained.model_since(responses[:BATCH]) == "same",
    }


def main() -> None:
    random = np.random.default_rng(0)
    rates = {
        name: pd.DataFrame([refusals(noise, random) for _ in range(RUNS)]).mean()
        for name, noise in NOISES.items()
    }
    print((100 * pd.DataFrame(rates).T).round(1).to_string())


if __name__ == "__main__":
    main()
