"""One deployed network, from a safetensors file of its `state_dict`."""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ...arrays import Floats, Ints
from ...data.dataset import Dataset
from ...errors import UserError, abridge
from ...study.training import ModelSettings
from ..learner import MismatchedWeights
from .architectures import Architecture

_BATCH = 256
_WRAPPERS = ("module", "_module", "_orig_mod")
"""What DataParallel (and our wrapper of a user's model), Opacus and torch.compile add to the names."""


def saved_responses(path: Path, model: ModelSettings, dataset: Dataset, rows: Ints) -> Floats:
    module = Architecture.of(model, dataset).build().eval()
    module.load_state_dict(_matched(_read(path), module.state_dict(), path.name))
    task, responses = dataset.supervised, []
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        with torch.no_grad():
            logits = module(torch.from_numpy(dataset.inputs(batch))).float()
        labels = torch.from_numpy(task.targets(dataset.labels[batch]))
        responses.append(task.network_responses(logits.T[None], labels[None])[0].numpy())
    return np.concatenate(responses)


def _read(path: Path) -> dict[str, torch.Tensor]:
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise UserError(
            f"{path.name} is not a readable safetensors file ({error}). Pickled checkpoints can run code, "
            "and are never opened: save the model with safetensors.torch.save_file(model.state_dict(), "
            "FILE)."
        ) from error


def _bare(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in _WRAPPERS)


def _matched(
    given: dict[str, torch.Tensor], wanted: dict[str, torch.Tensor], file: str
) -> dict[str, torch.Tensor]:
    """`given` under the model's names. Names may differ where the shapes leave no doubt which is which."""
    bare = {_bare(name): tensor for name, tensor in given.items()}
    # Tied weights are saved under only one of their names.
    shared = {wanted[name].data_ptr(): bare[_bare(name)] for name in wanted if _bare(name) in bare}
    if bare.keys() <= set(map(_bare, wanted)) and all(each.data_ptr() in shared for each in wanted.values()):
        given = {name: bare.get(_bare(name), shared[each.data_ptr()]) for name, each in wanted.items()}
    shapes = [sorted(tuple(tensor.shape) for tensor in side.values()) for side in (given, wanted)]
    if given.keys() == wanted.keys() and all(given[name].shape == wanted[name].shape for name in wanted):
        return given
    if given.keys() != wanted.keys() and shapes[0] == shapes[1] and len(set(shapes[0])) == len(given):
        by_shape = {tensor.shape: tensor for tensor in given.values()}
        return {name: by_shape[tensor.shape] for name, tensor in wanted.items()}

    def listed(side: dict[str, torch.Tensor]) -> str:
        return abridge((f"{name} {list(tensor.shape)}" for name, tensor in side.items()), 6)

    raise MismatchedWeights(
        f"{file} does not fit the study's model. It holds {listed(given) or 'nothing'}; the model needs "
        f"{listed(wanted)}. Rename the tensors, or query the model yourself and give --responses."
    )
