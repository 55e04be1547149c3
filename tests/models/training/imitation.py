"""CUDA graphs and streams, imitated on a CPU: a graph replays its operations on fixed memory."""

from contextlib import nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from engine.models.training import graph_descent


class RecordedGraph(TorchDispatchMode):
    def capture_begin(self, pool=None):
        self.operations = []
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)

    def pool(self):
        return None

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, schema = kwargs or {}, operation._schema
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
    monkeypatch.setattr(torch.cuda, "CUDAGraph", RecordedGraph)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", Mock)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    monkeypatch.setattr(graph_descent, "_stream", lambda *_: Mock())
