"""From a convex study's settings to its samples in their roles."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints, Strings
from ...data.dataset import Dataset, Source
from ...data.encoding import encode
from ...data.fingerprint import fingerprint
from ...data.id_lists import listed_rows
from ...data.previews import content, shown
from ...data.splitting import as_count, class_index, subsample
from ...errors import UserError
from ...seeds import generator
from ...study.convex import SIGMAS, ConvexStudy
from ...study.data import CLASS_PREFIX, names_path
from .plane import fit_gaussians
from .problem import Problem, Rows, Space, draw_forget
from .sources import Origin, read_origin, read_queries

MOST_WEIGHTS = 4_000


@dataclass(frozen=True)
class Prepared:
    problem: Problem
    previews: pd.DataFrame
    """`sample`, and `row` or `image`, for each target."""
    budgets: dict[str, list[int]]
    """By protocol, ascending."""
    sigmas: tuple[float, ...]
    source: str
    fingerprint: str
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def prepare(study: ConvexStudy) -> Prepared:
    origin, audit, seed = read_origin(study.data, study.seed), study.audit, study.seed
    source, listed = _listed(origin, study)
    keep = None if listed is None else np.flatnonzero(np.isin(origin.source.ids, listed))
    source = subsample(source, study.data.subsample, seed, keep)
    training, held_out = _hold_out(source, origin.plane, listed, study)
    source, training, forget = _without_excluded(
        source, training, _choose_forget(source.take(training), listed, study), study
    )
    space = Space(source.classes, study.model.loss, origin.plane)
    dataset, inputs = _encoded(source, origin.plane, training)
    rows = Rows(source.ids, inputs, source.labels)
    retained, notes, warnings = np.flatnonzero(~forget), list(source.notes), list(source.warnings)
    if len(retained) < 2:
        raise UserError(
            f"{source.name} has {len(training):,} training samples and {forget.sum():,} are to be "
            "forgotten, but at least 2 must be retained. Forget fewer, lower data.validation, or bring "
            "more data."
        )
    targets = np.sort(generator(seed, "targets").permutation(retained)[: audit.max_targets])
    if len(targets) < len(retained):
        warnings.append(
            f"Only {len(targets):,} of {len(retained):,} retained samples, drawn at random, were refitted; "
            "the most exposed may be among the others. Raise audit.max_targets to cover them."
        )
    if origin.flagged is not None and listed is origin.flagged:
        notes.append(f"D_u is the {forget.sum():,} samples that the column 'forget' marks.")

    pools, sigma = {}, None
    if audit.queries is not None:
        pools["fixed"], sigma = read_queries(audit.queries, space, rows)
    for protocol in () if pools else dict.fromkeys(audit.protocols):
        pool = rows[training[forget] if protocol == "forget" else held_out]
        if protocol == "random" and origin.plane and not len(pool):
            pool = _fresh_points(origin, _pool_size(study), seed)
            notes += (
                [] if origin.distribution else ["Random queries come from a Gaussian fitted to each class."]
            )
        pools[protocol] = _shuffled(pool, protocol, study)
        if len(pool) < audit.budgets[-1]:
            warnings.append(
                f"The {protocol} protocol has {len(pool):,} samples to query, so its budgets stop there."
            )
    budgets = {
        protocol: [len(pool)]
        if protocol == "fixed"
        else sorted({min(most, len(pool)) for most in audit.budgets})
        for protocol, pool in pools.items()
    }
    return Prepared(
        Problem(space, rows[training], forget, targets, pools, seed),
        pd.DataFrame({"sample": source.ids[training[targets]], **content(shown(dataset), training[targets])}),
        budgets,
        audit.sigmas or (SIGMAS if sigma is None else (sigma,)),
        source.name,
        fingerprint(source, training, training[forget]),
        tuple(notes),
        tuple(warnings),
    )


def _listed(origin: Origin, study: ConvexStudy) -> tuple[Source, Strings | None]:
    """The ids of D_u, where the user gave them: in a file or, unless a class is selected, in a column."""
    select, ids = study.forget.select, origin.source.ids
    if names_path("forget.select", select):
        source, rows = listed_rows(Path(select), study.data, origin.source, "forget.select")
        return source, ids[rows]
    return origin.source, origin.flagged if select == "random" else None


def _hold_out(source: Source, plane: bool, listed: Strings | None, study: ConvexStudy) -> tuple[Ints, Ints]:
    """The training rows and the validation rows."""
    amount = (0 if plane else 0.2) if study.data.validation is None else study.data.validation
    order = generator(study.seed, "split").permutation(len(source.ids))
    free = order if listed is None else order[~np.isin(source.ids[order], listed)]
    held_out = np.sort(free[: as_count(amount, len(order))])
    if len(held_out) + 2 > len(order):
        raise UserError(
            f"{source.name} has {len(order):,} samples: too few to hold out "
            f"{as_count(amount, len(order)):,} and train on the rest. Lower data.validation."
        )
    return np.setdiff1d(order, held_out), held_out


def _encoded(source: Source, plane: bool, training: Ints) -> tuple[Dataset, Floats]:
    """The data set, and its inputs in float64."""
    if plane:
        points = np.asarray(source.inputs)
        written = pd.DataFrame(np.char.mod("%.7g", points), columns=["x1", "x2"])
        return Dataset(source.name, points, source.labels, source.classes, source.ids, table=written), points
    dataset = encode(source, training)
    if (weights := len(source.classes) * (dataset.features[0].size + 1)) > MOST_WEIGHTS:
        raise UserError(
            f"A linear model of {source.name} has {weights:,} weights, and exact Hessians allow "
            f"{MOST_WEIGHTS:,}. Leave columns out with data.drop, or run a study of surrogates on it."
        )
    return dataset, dataset.inputs(slice(None)).reshape(len(source.ids), -1).astype(float)


def _choose_forget(training: Source, listed: Strings | None, study: ConvexStudy) -> Bools:
    if listed is not None:
        return np.isin(training.ids, listed)
    settings, eligible, where = study.forget, np.arange(len(training.ids)), ""
    if settings.select.startswith(CLASS_PREFIX):
        name = settings.select.removeprefix(CLASS_PREFIX).strip()
        eligible, where = (
            np.flatnonzero(training.labels == class_index(training, name)),
            f" of class {name!r}",
        )
    if settings.size > len(eligible):
        raise UserError(
            f"forget.size is {settings.size:,}, but there are {len(eligible):,} training samples{where}. "
            "Lower it."
        )
    drawn = draw_forget(
        training.labels[eligible], settings.size, settings.balanced, generator(study.seed, "forget")
    )
    return np.isin(np.arange(len(training.ids)), eligible[drawn])


def _without_excluded(
    source: Source, training: Ints, forget: Bools, study: ConvexStudy
) -> tuple[Source, Ints, Bools]:
    if study.data.exclude is None:
        return source, training, forget
    source, rows = listed_rows(
        Path(study.data.exclude), study.data, source, "data.exclude", training[~forget]
    )
    kept = ~np.isin(training, rows)
    return source, training[kept], forget[kept]


def _pool_size(study: ConvexStudy) -> int:
    """γ_Q over Q draws its query sets from the pool, so that is kept larger than any budget."""
    return max(2_000, 2 * study.audit.budgets[-1])


def _shuffled(pool: Rows, protocol: str, study: ConvexStudy) -> Rows:
    if not len(pool):
        remedy = "forget.size" if protocol == "forget" else "data.validation"
        raise UserError(
            f"The {protocol} protocol has no samples to query. Raise {remedy}, or set audit.queries."
        )
    return pool[generator(study.seed, "pool").permutation(len(pool))[: _pool_size(study)]]


def _fresh_points(origin: Origin, count: int, seed: int) -> Rows:
    source = origin.source
    distribution = origin.distribution or fit_gaussians(
        np.asarray(source.inputs), source.labels, len(source.classes)
    )
    points, labels = distribution.draw(count, generator(seed, "queries"))
    return Rows(np.char.add("query-", np.arange(count).astype(str)), points, labels)
