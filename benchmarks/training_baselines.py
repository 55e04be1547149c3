"""The ways that one would train surrogates without this project. Each yields after every epoch."""

import copy
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap
from torch.nn.functional import cross_entropy

from engine.models.training.trainer import epoch_rate
from engine.study.training import TrainSettings


def _epochs(optimiser: torch.optim.Optimizer, train: TrainSettings) -> Iterator[None]:
    for epoch in range(train.epochs):
        optimiser.param_groups[0]["lr"] = epoch_rate(train, epoch)
        yield


def plain_loop(
    module: nn.Module, inputs: Tensor, labels: Tensor, rows: Tensor, train: TrainSettings
) -> Iterator[None]:
    """One model in float32 under `torch.optim.SGD`, with the data already on the device."""
    optimiser = torch.optim.SGD(module.parameters(), momentum=train.momentum, weight_decay=train.weight_decay)
    for _ in _epochs(optimiser, train):
        for batch in rows[torch.randperm(len(rows), device=rows.device)].split(train.batch_size):
            optimiser.zero_grad()
            cross_entropy(module(inputs[batch]), labels[batch]).backward()
            optimiser.step()
        yield


def vmap_ensemble(
    modules: Sequence[nn.Module], inputs: Tensor, labels: Tensor, rows: Tensor, train: TrainSettings
) -> Iterator[None]:
    """`torch.func`'s ensembling with a fused optimiser, and bfloat16 autocast on a GPU."""
    parameters, buffers = stack_module_state(list(modules))
    template = copy.deepcopy(modules[0]).to("meta")
    ensemble = vmap(lambda own, batch: functional_call(template, own, (batch,)))
    optimiser = torch.optim.SGD(
        parameters.values(), momentum=train.momentum, weight_decay=train.weight_decay, fused=True
    )
    for _ in _epochs(optimiser, train):
        order = rows.gather(1, torch.rand(rows.shape, device=rows.device).argsort(1))
        for batch in order.split(train.batch_size, dim=1):
            optimiser.zero_grad()
            with torch.autocast("cuda", torch.bfloat16, enabled=rows.is_cuda):
                logits = ensemble(parameters | buffers, inputs[batch])
            loss = cross_entropy(logits.flatten(0, 1).float(), labels[batch].flatten())
            (len(modules) * loss).backward()
            optimiser.step()
        yield
