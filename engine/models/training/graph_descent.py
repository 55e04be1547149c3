"""The GPU's path for convolutional models: each in CUDA graphs of its own, on a stream of its own.

A step is two graphs, the forward pass and the backward pass with the update. The loss runs between them as
ordinary torch code, so that any method's can.
"""

import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from ..torch_flags import flag
from .descent import Descent, Optimizer, Rule
from .devices import fall_back
from .feed import Batch, Feed
from .module_stack import ModuleStack
from .stack import Loss, logit_gradient, named_tensors

Result = TypeVar("Result")
Forward = Callable[[nn.Module, Tensor], Tensor]

COMPILE_FROM_ROWS = 10_000
"""Compiling takes about half a minute, which a smaller data set would not win back."""


def _forward(module: nn.Module, inputs: Tensor) -> Tensor:
    with torch.autocast(inputs.device.type, torch.bfloat16, cache_enabled=False):
        return module(inputs).float()


@cache
def _compiled_forward() -> Forward:
    return torch.compile(_forward, dynamic=False)


@cache
def _stream(device: torch.device, index: int) -> torch.cuda.Stream:
    """The allocator and cuBLAS keep memory for each stream, so every descent uses the same ones."""
    return torch.cuda.Stream(device)


class Lane:
    """One model. It has its own copy of the weights: compiled kernels need them aligned."""

    def __init__(self, models: ModuleStack, index: int, rule: Rule, rate: Tensor) -> None:
        self.module = models.module(index).train(not rule.frozen_statistics)
        tensors = named_tensors(self.module)
        self.stacked = [value.data for value in tensors.values()]
        for value in tensors.values():
            value.data = value.data.clone()
        self.own = [value.data for value in tensors.values()]
        self.leaves = [tensors[name] for name in models.trainable]
        mask = {name: value[index][None] for name, value in rule.mask.items()} if rule.mask else None
        parameters = {name: tensors[name].data[None] for name in models.trainable}
        self.optimizer, self.rate = Optimizer(parameters, replace(rule, mask=mask)), rate
        self.layout = torch.channels_last if models.architecture.built_in else torch.contiguous_format
        self.stream = _stream(models.device, index)
        self.graphs: dict[int, Graphs] = {}


class Graphs:
    """A lane's step at one batch size."""

    def __init__(self, lane: Lane, inputs: Tensor, forward: Forward) -> None:
        self.inputs = inputs.clone(memory_format=lane.layout)
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        before = [value.clone() for value in lane.own]
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(lane.stream), flag(torch.backends.cudnn, "benchmark", True):
                # cuDNN's search and the compiler must finish before the capture.
                logits = forward(lane.module, self.inputs)
                self.error = torch.zeros_like(logits)
                self._gradients(lane, logits)
                del logits
                pool = torch.cuda.graph_pool_handle()
                logits = _captured(self.forward, lambda: forward(lane.module, self.inputs), pool)
                self.logits = logits.detach()
                _captured(
                    self.backward,
                    lambda: lane.optimizer.apply(self._gradients(lane, logits), lane.rate),
                    pool,
                )
        finally:
            torch.cuda.synchronize()
            torch._foreach_copy_(lane.own, before)

    def play_forward(self, inputs: Tensor) -> None:
        """Fills `logits`."""
        self.inputs.copy_(inputs)
        self.forward.replay()

    def play_backward(self, error: Tensor) -> None:
        """Takes a step, given the loss's gradient with respect to `logits`."""
        self.error.copy_(error)
        self.backward.replay()

    def _gradients(self, lane: Lane, logits: Tensor) -> list[Tensor]:
        found = torch.autograd.grad(logits, lane.leaves, self.error, materialize_grads=True)
        return [gradient[None] for gradient in found]


def _captured(graph: torch.cuda.CUDAGraph, work: Callable[[], Result], pool: Any) -> Result:
    """`torch.cuda.graph` would empty the allocator's cache for each of the many graphs."""
    # Collecting an old graph in the middle of a capture would spoil it.
    gc.disable()
    try:
        graph.capture_begin(pool=pool)
        try:
            result = work()
        except BaseException:
            with suppress(RuntimeError):  # The first error names the cause.
                _end_capture(graph, pool)
            raise
        _end_capture(graph, pool)
        return result
    finally:
        gc.enable()


def _end_capture(graph: torch.cuda.CUDAGraph, pool: Any) -> None:
    """If the capture was spoilt, also do the tidying that torch skips (pytorch#180395).

    Without it the allocator asserts when it next frees memory, and the generator refuses to draw.
    """
    try:
        graph.capture_end()
    except RuntimeError:
        device = torch.cuda.current_device()
        end = getattr(torch._C, "_cuda_endAllocateToPool", None)  # Older releases have the second name.
        with suppress(RuntimeError):  # A mended torch has ended it already.
            (end or vars(torch._C)["_cuda_endAllocateCurrentStreamToPool"])(device, pool)
        generator = torch.cuda.default_generators[device]
        generator.graphsafe_set_state(generator.clone_state())
        raise


class GraphDescent(Descent):
    def __init__(self, models: ModuleStack, feed: Feed, rule: Rule, purpose: str) -> None:
        super().__init__(models, feed, rule, purpose)
        self.rate = torch.zeros((), device=models.device)
        self.lanes = [Lane(models, index, rule, self.rate) for index in range(len(models))]
        # Before 2.5 torch compiles afresh for each copy of a module.
        pays = len(feed.labels) >= COMPILE_FROM_ROWS and not rule.frozen_statistics
        self.compiles = pays and torch.__version__ >= "2.5"

    def run(self, batches: Iterable[Batch], loss: Loss, rate: float) -> None:
        self.rate.fill_(rate)
        for lane in self.lanes:
            torch._foreach_copy_(lane.own, lane.stacked)
        for batch in batches:
            self._replay(batch, loss)
        for lane in self.lanes:
            torch._foreach_copy_(lane.stacked, lane.own)

    def state(self) -> list[Tensor]:
        return [value for lane in self.lanes for value in lane.optimizer.state()]

    def _replay(self, batch: Batch, loss: Loss) -> None:
        size = batch.rows.shape[1]
        if size not in self.lanes[0].graphs:
            self._capture(batch.inputs[0])
        busy = [(index, lane) for index, lane in enumerate(self.lanes) if index not in batch.idle]
        main = torch.cuda.current_stream()

        def at_once(play: Callable[[int, Graphs], None]) -> None:
            for index, lane in busy:
                lane.stream.wait_stream(main)
                with torch.cuda.stream(lane.stream):
                    play(index, lane.graphs[size])
            for _, lane in busy:
                main.wait_stream(lane.stream)

        at_once(lambda index, graphs: graphs.play_forward(batch.inputs[index]))
        error = logit_gradient(torch.stack([lane.graphs[size].logits for lane in self.lanes]), batch, loss)
        at_once(lambda index, graphs: graphs.play_backward(error[index]))

    def _capture(self, inputs: Tensor) -> None:
        # Earlier graphs' memory comes back only here: the allocator cannot free any during a capture.
        torch.cuda.empty_cache()
        size = len(inputs)
        for lane in self.lanes:
            if self.compiles and size >= self.rule.batch_size:
                with fall_back("Compiling the model", "it runs uncompiled", self.models.warnings):
                    lane.graphs[size] = Graphs(lane, inputs, _compiled_forward())
                self.compiles = size in lane.graphs
            if size not in lane.graphs:
                lane.graphs[size] = Graphs(lane, inputs, _forward)
