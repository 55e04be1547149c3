"""CUDA graphs and streams, imitated on a CPU: a graph replays its operations on fixed memory."""

from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from engine.models.training import graph_descent


class RecordedGraph(TorchDispatchMode):
    """As in torch 2.11, a spoilt capture leaves the allocator and the generator capturing."""

    def __init__(self, card):
        super().__init__()
        self.card, self.operations, self.spoilt = card, [], False

    def capture_begin(self, pool):
        self.pool, self.card.generator_capturing = pool, True
        self.card.capturing_pools.add(pool)
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)
        if self.spoilt:
            raise RuntimeError("CUDA error: operation failed due to a previous error during capture")
        self.card.generator_capturing = False
        self.card.capturing_pools.remove(self.pool)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, schema = kwargs or {}, operation._schema
        if schema.name == "aten::_local_scalar_dense":
            self.spoilt = True
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        if schema.is_mutable:  # A capture runs nothing, so nothing may change.
            self.operations.append((operation, args, kwargs, None))
            return kwargs.get("out", args[0]) if schema.returns else None
        result = operation(*args, **kwargs)
        if not operation.is_view:
            self.operations.append((operation, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, result in self.operations:
            fresh = operation(*args, **kwargs)
            if result is not None:
                for fixed, value in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                    if fixed is not None:
                        fixed.data.copy_(value)


def imitate_cuda(monkeypatch):
    card = SimpleNamespace(capturing_pools=set(), generator_capturing=False)
    generator = Mock(graphsafe_set_state=lambda _: setattr(card, "generator_capturing", False))
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: RecordedGraph(card))
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", object)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "default_generators", [generator])
    monkeypatch.setattr(
        torch._C, "_cuda_endAllocateToPool", lambda _, pool: card.capturing_pools.remove(pool), raising=False
    )
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", Mock)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    monkeypatch.setattr(graph_descent, "_stream", lambda *_: Mock())
    return card
