"""What a stack's models answer on given samples."""

import numpy as np
import torch
from torch import Tensor

from ...arrays import Floats
from .devices import footprint
from .feed import Feed
from .module_stack import ModuleStack
from .stack import Stack


def respond(models: Stack, feed: Feed, rows: Tensor) -> tuple[Floats, Floats]:
    """G × P responses, and the utility of each. `rows` is P, or G × P where each has its own."""
    rows = torch.atleast_2d(rows)
    shape = (len(models), rows.shape[1])
    responses, utility = np.empty(shape, np.float32), np.empty(shape, np.float32)
    together = 1 if isinstance(models, ModuleStack) and not models.vectorises else len(models)
    size = max(32, _chunk_bytes(feed.device) // (together * footprint(models.architecture)[1]))
    size = 1 << min(size, 8192).bit_length() - 1
    for start in range(0, shape[1], size):
        chunk = (slice(None), slice(start, start + size))
        inputs = feed.inputs(rows[chunk])
        labels = feed.labels[rows[chunk]].expand(len(models), -1)
        logits = models.logits(inputs.expand(len(models), *inputs.shape[1:])).mT
        responses[chunk] = feed.task.network_responses(logits, labels).cpu().numpy()
        utility[chunk] = feed.task.network_utility(logits, labels).cpu().numpy()
    return responses, utility


def _chunk_bytes(device: torch.device) -> int:
    """Of layer outputs at a time: what keeps a GPU busy, or suits a CPU's cache."""
    return torch.cuda.get_device_properties(device).total_memory // 8 if device.type == "cuda" else 2**24
