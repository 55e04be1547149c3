"""The shadow models' outputs that Privacy Meter and TensorFlow Privacy's LiRA save. Nothing was unlearned."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import limits
from ..data.unpacking import read_npy
from ..errors import UserError, abridge
from ..tasks.imports import ImportedArrays
from .long_tables import natural_order

_SIGNALS = ("rmia_signals.npy", "loss_signals.npy", "signals.npy")


def read_folder(folder: Path) -> ImportedArrays:
    if memberships := _first(folder, ["models/memberships.npy", "memberships.npy"]):
        return read_privacy_meter(folder, memberships)
    if experiments := [path for path in folder.glob("experiment-*") if path.is_dir()]:
        return read_lira(folder, sorted(experiments, key=lambda path: natural_order(path.name)))
    raise UserError(
        f"{folder} is neither Privacy Meter's log_dir (models/memberships.npy and signals/) nor LiRA's "
        "logdir (experiment-0_16/keep.npy and scores/). Give one of those, an .npz file, or a table of "
        "responses."
    )


def read_privacy_meter(folder: Path, memberships: Path) -> ImportedArrays:
    """`folder` is a run's `log_dir`. Memberships are models × samples; signals are samples × models."""
    path = _first(folder, [f"{place}{name}" for name in _SIGNALS for place in ("signals/", "")])
    if path is None:
        raise UserError(
            f"{folder} has Privacy Meter's memberships.npy but no signals/rmia_signals.npy or "
            "loss_signals.npy. Let its audit run to the end, and import its log_dir."
        )
    member, signals = read_npy(memberships), read_npy(path)
    if (
        member.ndim != 2
        or signals.ndim != 2
        or len(signals) != member.shape[1]
        or signals.shape[1] > len(member)
    ):
        raise UserError(
            f"{path.name} has the shape {signals.shape} and memberships.npy {member.shape}; they should be "
            "samples × models and models × samples. With audit.data_size set, Privacy Meter does not "
            "record which samples it drew: delete the signals, and run it again on all samples."
        )
    # When it reloads fewer models than it once trained, it takes the first ones.
    models = signals.shape[1]
    note = (
        f"Privacy Meter: {path.name}, for {models:,} of {len(member):,} models and {len(signals):,} samples."
    )
    # Since January 2025 it saves probabilities under the name loss_signals.npy too.
    losses = path.name == "loss_signals.npy" and signals.dtype.kind == "f" and (signals > 1 + 1e-6).any()
    if path.name == "loss_signals.npy" and not losses:
        note += " No value is above 1; if they are losses all the same, add --responses losses."
    return ImportedArrays(
        _arrays(signals.T, member[:models]), "losses" if losses else "probabilities", (note,)
    )


def read_lira(folder: Path, experiments: list[Path]) -> ImportedArrays:
    """Each model's last scores, which are margins, samples × augmentations, and its `keep.npy`."""
    limits.check_count(len(experiments), limits.MODELS, "models", str(folder))
    last = {
        experiment: max(files, key=lambda path: natural_order(path.name))
        for experiment in experiments
        if (files := list(experiment.glob("scores/*.npy")))
    }
    if not last:
        raise UserError(
            f"No experiment in {folder} has scores/EPOCH.npy. Run LiRA's inference.py and score.py first."
        )
    limits.check_bytes(sum(path.stat().st_size for path in last.values()), f"The scores in {folder}")
    margins: list[NDArray[Any]] = []
    member = []
    for experiment, path in last.items():
        scores, keep = read_npy(path), read_npy(experiment / "keep.npy")
        if scores.dtype.kind != "f" or scores.ndim not in (1, 2) or keep.ndim != 1 or not scores.size:
            raise UserError(
                f"{path} should hold samples × augmentations numbers, and keep.npy a bit a sample."
            )
        if len(keep) < len(scores) or (margins and len(scores) != len(margins[0])):
            raise UserError(
                f"{path} scores {len(scores):,} samples, which does not match its keep.npy or the other "
                "models. Score all models on the same samples."
            )
        margins.append(scores.reshape(len(scores), -1).mean(1))
        member.append(keep[: len(scores)])
    arrays = _arrays(np.array(margins), np.array(member))
    if (folder / "y_train.npy").is_file():
        arrays["label"] = read_npy(folder / "y_train.npy").ravel()[: len(margins[0])]
    epochs = sorted({path.stem.lstrip("0") or "0" for path in last.values()}, key=natural_order)
    warnings = [f"The models' last scores are from different epochs: {abridge(epochs)}."] * (len(epochs) > 1)
    if unscored := [experiment.name for experiment in experiments if experiment not in last]:
        warnings.append(f"Left out, as they have no scores: {abridge(unscored)}.")
    note = f"LiRA: {len(last):,} models at epoch {epochs[-1]}; each score is averaged over its augmentations."
    return ImportedArrays(arrays, "margins", (note,), tuple(warnings))


def _first(folder: Path, names: list[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _arrays(responses: NDArray[Any], member: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {
        "honest": np.ascontiguousarray(responses),
        "member": member,
        "role": np.full(member.shape[1], "retained"),
    }
