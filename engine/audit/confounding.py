"""Faults in an imported design that would pass for leakage, and their repair.

Folds and decoys assume that each model's training set was drawn on its own, in one and the same way. The
repairs restore that before any auditor sees the cube. Each needs strong evidence, so a sound design is
returned as it came.
"""

from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import linalg, stats

from ..arrays import Bools, Floats, Ints
from ..errors import UserError
from ..seeds import generator
from . import blocks
from .evidence import Evidence

FALSE_ALARM = 1e-4
"""The level of each test."""
FEWEST_MODELS = 8
SAME_SET = 0.5
"""The correlation of membership above which two training sets can count as one."""
_CELLS, _SHUFFLES, _CHUNK = 2**20, 15, 4_096


def repaired(evidence: Evidence) -> Evidence:
    """One model for each training set, and responses free of whatever else moves with membership."""
    return _adjusted(_without_repeats(evidence))


def _without_repeats(evidence: Evidence) -> Evidence:
    """Averaging a set's models instead would remove training noise, and so overstate the leak."""
    cube = evidence.cube
    kept = ~(
        _repeated_sets(_varied(cube.member)) | _repeated_models(cube.member, cube.at(cube.methods[0], 1))
    )
    if kept.all():
        return evidence
    found = f"The {cube.models:,} models have only {kept.sum():,} different training sets"
    if kept.sum() < FEWEST_MODELS:
        raise UserError(
            f"{found}, too few to tell a sample's effect from chance. Train on at least {FEWEST_MODELS} "
            "sets, each drawn afresh; more seeds on the same set do not help."
        )
    return replace(
        _of_models(evidence, kept),
        warnings=(
            *evidence.warnings,
            f"{found}; the others repeat one, exactly or nearly. Repeats would look like leakage, so models "
            "with the same training set count as one unit, and the first of each is audited.",
        ),
    )


def _of_models(evidence: Evidence, models: Bools | Ints) -> Evidence:
    cube, member = evidence.cube, evidence.cube.member[models]
    return replace(
        evidence,
        cube=replace(cube.mapped(lambda each: each[models]), member=member, block=blocks.infer_block(member)),
        retrained=None if evidence.retrained is None else evidence.retrained[models],
    )


def _repeated_sets(member: Bools) -> Bools:
    """The models whose training set overlaps an earlier one's far more than chance allows.

    Among few secrets some are equal by chance, so the test is on how many such models there are.
    """
    models, secrets = member.shape
    repeated, places = np.zeros(models, bool), np.arange(models)
    if secrets < 2:
        return repeated
    # A few sets allow so few different columns that the test below would take every repeat for chance.
    if len(sets := _distinct(member.T, constant=True)) < min(secrets, models // 2 + 1):
        return ~np.isin(places, sets)
    unit = _centred(member)
    unit -= unit.mean(1, keepdims=True)
    unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1e-6)
    nearest = np.concatenate(
        [
            np.where(places < part[:, None], unit[part] @ unit.T, -2).argmax(1)
            for part in np.array_split(places, -(-models // 512))
        ]
    )
    closeness = (unit * unit[nearest]).sum(1)
    close = np.flatnonzero((closeness > SAME_SET) & (places > 0))
    chance = close * _chance_of_overlap(member[close], member[nearest[close]], member.mean(0))
    seen, expected = np.arange(1, len(close) + 1), np.sort(chance) * models
    beyond = (2 * expected < seen) & (stats.poisson.sf(seen - 1, expected) < FALSE_ALARM)
    close = close[chance <= np.sort(chance)[beyond].max(initial=-1)]
    least = closeness[close].min(initial=1) - 1e-4
    # Where each set grows out of the last, one is kept whenever it is far enough from those that were.
    for model in close:
        repeated[model] = ((unit[:model] @ unit[model])[~repeated[:model]] >= least).any()
    return repeated


def _chance_of_overlap(one: Bools, other: Bools, shares: Floats) -> Floats:
    """For each row, the larger of two: among sets of these sizes, and among coins with these `shares`."""
    sized = stats.hypergeom.sf((one & other).sum(1) - 1, one.shape[1], one.sum(1), other.sum(1))
    unlike, differences = np.abs(one - shares), (one ^ other).sum(1)
    # Chernoff's bound on so few differences.
    bounds = [t * differences + np.log1p(unlike * np.expm1(-t)).sum(1) for t in (0.5, 1, 2, 3, 5, 20)]
    return np.asarray(np.maximum(sized, np.exp(np.min(bounds, axis=0).clip(max=0))))


def _repeated_models(member: Bools, responses: Floats) -> Bools:
    """Those with an earlier one's membership and responses, unless these could agree by chance."""
    some = responses[:, :256]
    ties = [np.square(np.unique(column, return_counts=True)[1] / len(some)).sum() for column in some.T]
    repeated = np.full(len(some), np.prod(ties) * len(some) ** 2 < FALSE_ALARM)
    rows = np.ascontiguousarray(np.c_[np.packbits(member, axis=1), some.copy().view(np.uint8)])
    repeated[np.unique(rows.view(f"V{rows.shape[1]}").ravel(), return_index=True)[1]] = False
    return repeated


def _adjusted(evidence: Evidence, dealt: bool = False) -> Evidence:
    """`dealt` says that the models were dealt out to the folds in turn, because their membership drifts."""
    cube, faults = evidence.cube, []
    member, sizes = _varied(cube.member), cube.member.sum(1)
    if not member.size:
        return evidence
    turns = np.argsort(np.arange(cube.models) % blocks.FOLDS, kind="stable")
    # The export of a repaired study is dealt already, and has not even the trend that chance would give.
    first = cube.at(cube.methods[0], 1)[:, :256].astype(np.float64)
    first -= first.mean(0)
    dealt |= cube.models >= 24 and bool(np.abs(_curves(turns).T @ first).max() < 1e-5 * np.abs(first).max())
    rows, order = _unpaired(member), _curves(turns if dealt else np.arange(cube.models))
    basis: Floats = np.ones((cube.models, 1))
    if _sizes_vary(cube.member[rows]):
        basis = _curves(sizes)
        faults.append(f"The training sets differ in size, from {sizes.min():,} to {sizes.max():,} secrets")
    if dealt or _drifts(cube.member[rows], cube.at(cube.methods[0], 1)[rows], order[rows], basis[rows]):
        if not dealt and cube.block == cube.models:
            # In a run of models a drifting secret is nearly always in, or out. Its advantage would then
            # vary more than those of its decoys, and pass for a finding.
            return _adjusted(_of_models(evidence, turns), dealt=True)
        basis = linalg.orth(np.c_[basis, order])
        faults.append("Membership drifts with the models' order")
    if (factors := _shared_factors(member, rows, basis, cube.block)).size:
        basis = linalg.orth(np.c_[basis, factors])
        faults += ["Many secrets are in or out together, as if the models came in groups"] * (not faults)
    if not faults:
        return evidence
    directions = _within_folds(basis, member, cube.block, turns if dealt else None).astype(np.float32)
    # The regression takes some of the noise with it, which would flatter the audit's error.
    spread = np.float32(np.sqrt((cube.models - 1) / max(cube.models - directions.shape[1], 1)))

    def adjust(responses: Floats) -> Floats:
        mean = responses.mean(0)
        followed = directions @ (directions.T @ (responses - mean))
        if np.abs(followed).max() < 1e-4 * np.abs(responses - mean).max():
            return responses  # The export of a study that was repaired already.
        return np.asarray(mean + spread * (responses - mean - followed))

    warning = (
        f"{'. '.join(faults)}. Responses that follow this would look like leakage about many samples, so it "
        "was regressed out of them. That hides any true leakage that moves with it, and may leave one or two "
        "false findings. To be sure, draw every training set afresh, in the same way and at the same size."
    )
    return replace(
        evidence,
        cube=cube.mapped(adjust),
        retrained=None if evidence.retrained is None else adjust(evidence.retrained),
        warnings=(*evidence.warnings, warning),
    )


def _within_folds(basis: Floats, member: Bools, block: int, first_order: Ints | None) -> Floats:
    """`basis`, and each fold's own copy of the directions in it that membership follows most.

    With one slope for all, what is left in one fold mirrors the others, and the advantage comes out negative.
    Runs of the models' `first_order` get copies too, for a sudden change that curves follow badly.
    """
    models, centred = len(member), _centred(member)
    vectors, strengths, _ = np.linalg.svd(basis.T @ centred, full_matrices=False)
    count = min(np.sum(strengths**2 > 2 * np.square(centred).sum() / models), (models + 16) // 32)
    followed = np.c_[np.ones(models), basis @ vectors[:, :count]]
    orders = [order for order in (np.arange(models), first_order) if order is not None]
    folds = [np.isin(order, fold.test) for order in orders for fold in blocks.folds(np.arange(models), block)]
    return np.asarray(
        linalg.orth(np.column_stack([basis, *(followed * fold[:, None] for fold in folds)]), 1e-5)
    )


def _unpaired(member: Bools) -> Ints | slice:
    """One model of each pair where every set is paired with its complement, which is no second draw."""
    first = _distinct((member ^ member[:, :1]).T, constant=True)
    paired = 2 * len(first) == len(member) == len(_distinct(member.T, constant=True))
    return first if paired else slice(None)


def _sizes_vary(member: Bools) -> bool:
    """By more than independent draws of the secrets would. Secrets that always go together count as one."""
    member = member[:, _distinct(member)]
    share, freedom = member.mean(0), len(member) - 1
    ratio = member.sum(1).var() / max((share * (1 - share)).sum(), 1e-9)
    return bool(stats.chi2.sf(ratio * freedom, freedom) < FALSE_ALARM)


def _drifts(member: Bools, responses: Floats, curves: Floats, known: Floats) -> bool:
    """Whether many secrets follow the models' order, or a few do and the responses too.

    Models that are merely sorted by one secret are sound: given that secret, their responses have no trend.
    """
    member = member[:, _distinct(member ^ member[0])]
    if not member.size:
        return False
    line, curve = (_trend_p(member, trend, known) for trend in (curves[:, :2], curves))
    for p in (line.clip(1e-3), curve.clip(1e-3)):
        # Fisher's terms average 1 by chance, and a little more in a balanced design that was reordered.
        if stats.combine_pvalues(p).pvalue < FALSE_ALARM**1.5 and -np.log(p).mean() > 1.2:
            return True
    drifting = member[:, np.minimum(line, curve) * len(line) < 100 * FALSE_ALARM][:, : len(member) // 4]
    if not drifting.size:
        return False
    trends = _trend_p(responses, curves, np.c_[known, drifting])
    return bool(trends.min() * len(trends) < 100 * FALSE_ALARM)


def _trend_p(columns: Floats | Bools, trend: Floats, known: Floats) -> Floats:
    """Each column's p-value for following `trend` beyond what `known` explains."""
    known = linalg.orth(known)
    extra = linalg.orth(np.c_[known, trend])
    added, left = extra.shape[1] - known.shape[1], len(columns) - extra.shape[1]
    found = []
    for start in range(0, columns.shape[1], _CHUNK):
        part = columns[:, start : start + _CHUNK].astype(np.float64)
        total, before, after = (np.square(each).sum(0) for each in (part, known.T @ part, extra.T @ part))
        found.append((after - before) / np.maximum(total - before, 1e-9 * total + 1e-30))
    return np.nan_to_num(stats.chi2.sf(np.concatenate(found) * (added + left), added), nan=1)


def _shared_factors(member: Bools, rows: Ints | slice, known: Floats, block: int) -> Floats:
    """M × K: the principal components of membership that stand out from those of shuffled columns."""
    known, centred, random = linalg.orth(known), _centred(member), generator(0, "factors")
    if min(centred[rows].shape) < FEWEST_MODELS:
        return np.empty((len(member), 0))
    shuffles = [lambda: random.permuted(centred[rows], axis=0)]
    if 2 * block <= len(member):
        # Secrets that take turns within a block are sound, as long as each block pairs them afresh.
        parts = np.array_split(centred, len(member) // block)
        shuffles.append(lambda: np.vstack([random.permutation(part, axis=1) for part in parts])[rows])
    shuffled = max(([_components(make())[0][0] for _ in range(_SHUFFLES)] for make in shuffles), key=sum)
    left = centred - known @ (known.T @ centred)
    strengths, loadings = _components(left[rows])
    # Balancing every 4 models, which is sound, raises all components by √(4/3).
    count = np.sum(strengths > max(1.16 * np.mean(shuffled), np.mean(shuffled) + 7 * np.std(shuffled)))
    return np.asarray(left @ loadings[:, : min(count, len(member) // 4)])


def _components(matrix: Floats) -> tuple[Floats, Floats]:
    """Singular values, largest first, and a column of loadings for each, up to scale."""
    wide = len(matrix) < matrix.shape[1]
    squares, vectors = np.linalg.eigh(matrix @ matrix.T if wide else matrix.T @ matrix)
    loadings = matrix.T @ vectors[:, ::-1] if wide else vectors[:, ::-1]
    return np.sqrt(squares[::-1].clip(0)), loadings / np.maximum(np.linalg.norm(loadings, axis=0), 1e-9)


def _curves(values: Ints) -> Floats:
    """Orthonormal polynomials in `values`, the constant first; of a higher degree with more models."""
    degree = min(int(np.clip(len(values) // 12, 1, 5)), len(np.unique(values)) - 1)
    return np.linalg.qr(legvander(2 * (values - values.min()) / np.ptp(values) - 1, degree))[0]


def _varied(member: Bools) -> Bools:
    """One of each different column, complements being the same, and no more than the tests need."""
    columns = _distinct(member ^ member[0])
    return member[:, generator(0, "columns").permutation(columns)[: max(512, _CELLS // len(member))]]


def _distinct(member: Bools, *, constant: bool = False) -> Ints:
    """The first of each different column; by default only of those that vary."""
    packed = np.ascontiguousarray(np.packbits(member, axis=0).T)
    first = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True)[1]
    return np.intersect1d(first, np.flatnonzero(constant | (member.any(0) & ~member.all(0))))


def _centred(member: Bools) -> Floats:
    return np.asarray(member - member.mean(0), np.float32)
