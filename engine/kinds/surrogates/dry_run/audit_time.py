"""Time a study's audit on a slice of made-up responses, and say what it could detect."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

from ....audit.alignment import alignment
from ....audit.batches import BATCH, Memberships, threads
from ....audit.cube import TRAINED, Cube, Endpoint, Probes, Secrets
from ....audit.curves import CURVE_DECOYS, curves
from ....audit.leakage import leakage
from ....audit.listed import listed_queries
from ....audit.protocols import draw_orders, plans
from ....data.membership import balanced_columns
from ....levels import LEVEL
from ....seeds import generator
from ....study.training import BLOCK
from ..plan import Plan


@dataclass(frozen=True)
class Detectable:
    """The smallest advantages that would stand out from the decoys'. Above 1, nothing would."""

    spread: float
    """The standard deviation of a decoy's advantage under one set of queries."""
    lone: float
    """Of a secret that is the only one to leak."""
    among_many: float
    """Of a secret, when a tenth of them are found."""
    mean: float


def detectable(models: int, share: float, secrets: int) -> Detectable:
    """From the binomial spread of TPR − FPR and Benjamini–Hochberg's thresholds."""
    spread = 0.5 / math.sqrt(models * share * (1 - share))
    return Detectable(
        spread=spread,
        lone=-ndtri(LEVEL / secrets) * spread,
        among_many=-ndtri(LEVEL * max(0.1, 1 / secrets)) * spread,
        mean=-ndtri(LEVEL / 2) * spread / math.sqrt(secrets),
    )


def audit_seconds(plan: Plan) -> float:
    """The estimators' time does not depend on the values, and is linear in the secrets."""
    study, cube = plan.study, _made_up(plan)
    listed = listed_queries(study.audit)
    fixed = None if listed is None else np.resize(cube.probes.ids, len(listed))
    orders, _ = draw_orders(cube, study.audit, study.seed, fixed)
    decoys, columns = Memberships.decoys(cube, BATCH, study.seed), len(cube.secrets.ids)
    tracked = (len(plan.order.tracked) + CURVE_DECOYS) / (columns + BATCH)
    # Each secret is scored on all the models and on both halves; a decoy, once.
    every = (2 * len(plan.samples.secret_ids) + study.audit.decoys) / (2 * columns + BATCH)

    def trial(_thread: int) -> float:
        seconds = 0.0
        for audited in plans(cube, orders, study.audit.max_budget):
            started = time.perf_counter()
            curves(cube, audited, cube.secrets.tracked, decoys)
            alignment(cube, audited, decoys, ())
            halfway = time.perf_counter()
            leakage(cube, audited, decoys)
            seconds += (halfway - started) * tracked + (time.perf_counter() - halfway) * every
        return seconds

    # The audit gives each thread a chunk, and threads slow one another down.
    with threadpool_limits(1), ThreadPoolExecutor(threads()) as pool:
        each = list(pool.map(trial, range(threads())))
    return float(np.mean(each)) / len(each) * len(study.unlearn.methods)


def _made_up(plan: Plan) -> Cube:
    study, samples, random = plan.study, plan.samples, generator(0, "trial")
    models, shared = study.train.models, len(samples.validation) + len(samples.forget)
    counts = [len(samples.validation), len(samples.forget), BATCH]
    probes = Probes(
        np.arange(shared + BATCH).astype(str), np.repeat(["validation", "forget", "retained"], counts)
    )
    secrets = Secrets(probes.ids[shared:], shared + np.arange(BATCH), np.arange(BATCH))
    nearest = random.integers(counts[0], size=(BATCH, min(counts[0], study.audit.max_budget)))
    endpoints = [TRAINED, *(Endpoint("trial", eta) for eta in {*study.unlearn.etas, 1.0} if eta)]
    return Cube(
        {endpoint: random.standard_normal((models, shared + BATCH), np.float32) for endpoint in endpoints},
        probes,
        np.vstack([balanced_columns(random, BATCH, BLOCK // 2) for _ in range(models // BLOCK)]),
        replace(secrets, neighbours=nearest),
        study.unlearn.etas,
        BLOCK,
    )
