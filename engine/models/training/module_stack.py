"""Any torch module, G times over."""

import copy
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from ...seeds import derive_seed
from .stack import Stack, Tensors


class ModuleStack(Stack):
    """All models in one call through `vmap` where that works and pays, else one after another."""

    @cached_property
    def convolutional(self) -> bool:
        return any(isinstance(layer, nn.Conv2d) for layer in self.template.modules())

    @cached_property
    def random(self) -> bool:
        """Whether a training step draws random numbers, as dropout does."""
        before = self._generator.get_state()
        with torch.no_grad():
            inputs = torch.ones((2, *self.architecture.shape), device=self.device)
            copy.deepcopy(self.template).train()(inputs)
        return not torch.equal(before, self._generator.get_state())

    @cached_property
    def vectorises(self) -> bool:
        """`vmap` refuses dropout and control flow on data, and makes convolutions slower grouped ones."""
        if self.convolutional:
            return False
        tensors = {name: value[:1].clone() for name, value in self.tensors.items()}
        leaves = [tensors[name].requires_grad_() for name in self.trainable]
        inputs = torch.ones((1, 2, *self.architecture.shape), device=self.device)
        try:
            for training in (False, True):
                self.template.train(training)
                torch.autograd.grad(vmap(self._call)(tensors, inputs).sum(), leaves, allow_unused=True)
        except Exception:  # A real fault comes up again, with a plainer traceback, one model at a time.
            return False
        return True

    def forward(self, tensors: Tensors, inputs: Tensor, draw: int | None = None) -> Tensor:
        vectorises = self.vectorises
        self.template.train(draw is not None)
        if vectorises:
            return vmap(self._call)(tensors, inputs)
        # One `unbind` has one backward step; G indexings would each fill a whole stack with zeros. And
        # through `data`, a change to one model's buffers does not spoil the backward pass of the others.
        apart = {
            name: value.unbind() if value.requires_grad else [own.data for own in value]
            for name, value in tensors.items()
        }
        logits = []
        with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
            for index, seed in enumerate(self.seeds):
                self._generator.manual_seed(derive_seed(seed, "module", draw or 0))
                own = {name: values[index] for name, values in apart.items()}
                logits.append(self._call(own, inputs[index]))
        return torch.stack(logits).float()

    def logits(self, inputs: Tensor) -> Tensor:
        if self.convolutional and self.device.type == "cuda":
            # float16 has the precision of the TensorFloat-32 that convolutions use anyway, but less range.
            with torch.autocast("cuda", torch.float16):
                logits = super().logits(inputs)
            if logits.isfinite().all():
                return logits
        return super().logits(inputs)

    @property
    def _generator(self) -> torch.Generator:
        if self.device.type == "cuda":
            return torch.cuda.default_generators[torch.cuda.current_device()]
        return torch.default_generator

    def _call(self, tensors: Tensors, inputs: Tensor) -> Tensor:
        return functional_call(self.template, tensors, (inputs,))
