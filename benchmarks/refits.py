"""All of a convex study's leave-one-out refits in batches, against one Newton fit after another.

python -m benchmarks.refits [--sizes 480 1200 2400 4800] [--looped 448]
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from engine.arrays import Floats
from engine.kinds.convex.endpoints import fit
from engine.kinds.convex.objective import Objective
from engine.kinds.convex.preparation import prepare
from engine.kinds.convex.refits import LeftOut
from engine.study.convex import ConvexStudy


def timed(work: Callable[[], Floats]) -> tuple[float, Floats]:
    """Processor seconds, which other work on the machine disturbs least."""
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def measure(size: int, looped: int) -> str:
    """The loops fit `looped` evenly spaced targets, and their times are scaled up to all of them."""
    settings = {
        "data": {"per_class": size // 4},
        "forget": {"size": size // 15},
        "audit": {"max_targets": size},
    }
    study = ConvexStudy.model_validate(settings)
    problem = prepare(study).problem
    objective, count = Objective(problem.samples, study.model.l2), len(problem.targets)
    left_out, trained = LeftOut(objective, problem.targets), objective.minimise()
    chosen = np.unique(np.linspace(0, count - 1, min(looped, count)).astype(int))

    batched, weights = timed(lambda: fit(objective, problem.targets).absent)
    cold, exact = timed(lambda: np.stack([left_out.one(index).minimise() for index in chosen]))
    warm, _ = timed(lambda: np.stack([left_out.one(index).minimise(trained) for index in chosen]))
    cold, warm = (seconds * count / len(chosen) for seconds in (cold, warm))
    tracemalloc.start()
    fit(objective, problem.targets)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return (
        f"| {size:,} | {count:,} | {batched:.3f} s | {peak:.1f} MiB | {cold:.2f} s | {cold / batched:.0f}× "
        f"| {warm:.2f} s | {warm / batched:.0f}× | {np.abs(weights[chosen] - exact).max():.0e} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[480, 1200, 2400, 4800])
    parser.add_argument("--looped", type=int, default=448, help="targets that each loop really fits")
    options = parser.parse_args()
    print(
        "| n | refits | batched | its peak memory | cold loop | ratio | warm loop | ratio | largest "
        "difference |"
    )
    print("|---" * 9 + "|")
    with threadpool_limits(1):
        for size in options.sizes:
            print(measure(size, options.looped), flush=True)


if __name__ == "__main__":
    main()
