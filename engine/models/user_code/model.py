"""A user's model: a function that returns an untrained torch module."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from ...errors import UserError
from ...study.paths import short_name
from ...user_code.failures import blaming
from ..torch_flags import flag
from .calling import MODEL_OFFER, UserFunction, kind_of, model_arguments

_WHOLE_NUMBERS = (
    "reads its inputs as whole numbers, and these are not: they were scaled, or saved as floats. Save them "
    "as integers in a .npz file, and set data.scale = false."
)
_SQUASHING = ("SigmoidBackward", "SoftmaxBackward")
_MAKING_LOGITS = ("Log", "Mm", "Addmm", "Convolution")
_input_types: WeakKeyDictionary[object, dict[object, torch.dtype | None]] = WeakKeyDictionary()
"""For each function that has been examined, by the form of the data."""


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """The global generators of torch, NumPy and Python, as a user's code draws from them; then as before."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    on_gpu = device is not None and device.type == "cuda"
    try:
        with torch.random.fork_rng(devices=[device] if on_gpu else []), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            if on_gpu:
                torch.cuda.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002


class UserModel(nn.Module):
    """Gives `module` a logit for each class, or one number. Its tensors' names begin with `module.`."""

    def __init__(self, name: str, module: nn.Module, classes: int, input_type: torch.dtype | None) -> None:
        super().__init__()
        self.name, self.module, self.classes = name, module, classes
        self.input_type = input_type
        """What `module` needs in place of floats, if anything."""
        self.recurrent = any(isinstance(layer, nn.RNNBase) for layer in module.modules())

    def forward(self, inputs: Tensor) -> Tensor:
        # cuDNN's recurrent layers have no backward pass in evaluation mode, where `ga` and `salun` take one.
        # They also move their weights into one buffer, away from the stack's.
        kernels = flag(torch.backends.cudnn, "enabled", False) if self.recurrent else nullcontext()
        # 16 bits suit a training step, but would round the margins: this model has no float32 head.
        exact = (
            nullcontext() if torch.is_grad_enabled() else torch.autocast(inputs.device.type, enabled=False)
        )
        try:
            with kernels, exact:
                output = self.module(inputs.to(self.input_type or inputs.dtype))
        except Exception:
            mode = "training" if self.training else "evaluation"
            with blaming(self.name, lambda: f"in {mode} mode on a batch of shape {tuple(inputs.shape)}"):
                raise
        count = len(inputs)
        if not isinstance(output, Tensor) or not output.is_floating_point():
            found = f"{output.dtype} values" if isinstance(output, Tensor) else kind_of(output)
            raise UserError(
                f"The model of {short_name(self.name)} answers with {found}. Make its `forward` return one "
                "tensor of logits."
            )
        if self.classes == 2 and output.shape in ((count,), (count, 1)):
            # Softmax over (0, z) is the sigmoid of z, so the loss and the margin are the binary model's own.
            return nn.functional.pad(output.reshape(count, 1), (1, 0)).to(inputs.dtype)
        if self.classes == 1:
            if output.shape not in ((count,), (count, 1)):
                raise UserError(
                    f"The model of {short_name(self.name)} answers a batch of {count} with shape "
                    f"{tuple(output.shape)}. The label is a number, so give it one output."
                )
            return output.reshape(count, 1).to(inputs.dtype)
        if output.shape != (count, self.classes):
            single = f", or ({count}, 1) for a single logit" if self.classes == 2 else ""
            raise UserError(
                f"The model of {short_name(self.name)} answers a batch of shape {tuple(inputs.shape)} with "
                f"shape {tuple(output.shape)}. The data has {self.classes} classes, so it should be "
                f"({count}, {self.classes}){single}."
            )
        return output.to(inputs.dtype)


def build_user_model(name: str, shape: tuple[int, ...], classes: int, seed: int, whole: bool) -> UserModel:
    """`whole` inputs are given as int64 to a model that fails on floats, as an embedding does."""
    function = UserFunction.of(name, MODEL_OFFER)
    arguments = model_arguments(shape, classes)

    def build(seed: int, input_type: torch.dtype | None) -> UserModel:
        with seeded(seed):
            with blaming(name, lambda: function.called_with(arguments)):
                module = function(arguments)
            if not isinstance(module, nn.Module):
                raise UserError(f"{short_name(name)} returned {kind_of(module)}. Return a torch.nn.Module.")
            model = UserModel(name, module.cpu(), classes, input_type)
            if any(map(nn.parameter.is_lazy, model.parameters())):
                model.eval()(torch.zeros((2, *shape)))
            return model.train()

    def runs(input_type: torch.dtype | None, inputs: Tensor) -> bool:
        try:
            with seeded(0):
                build(0, input_type).eval()(inputs)
        except UserError:
            return False
        return True

    known, form = _input_types.setdefault(function.function, {}), (shape, classes, whole)
    if form not in known:
        numbers = torch.randn((2, 5, *shape), generator=torch.Generator().manual_seed(0))
        bits = (numbers > 0).float()  # Every embedding has the rows 0 and 1.
        inputs, input_type = bits if whole else numbers, None
        if not runs(None, inputs[0]) and runs(torch.int64, bits[0]):
            if not whole:
                raise UserError(f"The model of {short_name(name)} {_WHOLE_NUMBERS}")
            input_type = torch.int64
        _examine(build(0, input_type), build(1, input_type), inputs, whole)
        known[form] = input_type
    return build(seed, known[form])


def _examine(model: UserModel, other: UserModel, inputs: Tensor, whole: bool) -> None:
    """Refuse what would fail later, or would run and give numbers that mean nothing, given two batches."""
    name = f"The model of {short_name(model.name)}"
    trainable = [value for value in model.parameters() if value.requires_grad]
    if not trainable:
        raise UserError(f"{name} has no parameters to train. Keep lists of layers in an nn.ModuleList.")
    if any(ours is theirs for ours, theirs in zip(trainable, other.parameters(), strict=False)):
        raise UserError(f"{name} is the same object at each call. Build its layers inside the function.")
    with blaming(model.name, lambda: "when its model was copied"):
        model = copy.deepcopy(model)
    inputs[1, 0] = inputs[0, 0]
    answers = []
    for batch in inputs:
        with seeded(0):
            answers.append(model.eval()(batch)[0].detach())
    if not torch.allclose(answers[0], answers[1], rtol=1e-3, atol=1e-5, equal_nan=True):
        raise UserError(
            f"{name} lets its answer to one sample depend on the others in the batch, even in evaluation "
            "mode. Keep the batch on the first axis, and let batch norm track its running statistics."
        )
    if not whole and _looks_up_inputs(model, inputs):
        raise UserError(f"{name} {_WHOLE_NUMBERS}")
    with seeded(0):
        logits = model.train()(inputs[0])
        if _gives_probabilities(model.module(inputs[0].to(model.input_type or inputs.dtype))):
            why = (
                ": it is trained on standardised labels, which can be negative"
                if model.classes == 1
                else ", and return the logits: the loss applies its own, and probabilities round margins"
            )
            raise UserError(f"{name} ends in a softmax or sigmoid. Remove that{why}.")
        with blaming(model.name, lambda: "in its model's backward pass"):
            logits.sum().backward()


def _looks_up_inputs(model: UserModel, inputs: Tensor) -> bool:
    """Whether an embedding's rows follow the inputs' whole parts, which a clamp lets pass for any numbers."""

    def rows(batch: Tensor) -> list[object]:
        twin = copy.deepcopy(model).eval()
        asked: list[object] = []
        for layer in twin.modules():
            if isinstance(layer, nn.Embedding | nn.EmbeddingBag):
                layer.register_forward_pre_hook(
                    lambda _, given: asked.extend(each.tolist() for each in given)
                )
        with seeded(0):
            twin(batch)
        return asked

    first = rows(inputs[0])
    return first != rows(inputs[1]) and first in (rows(inputs[0].trunc()), rows(inputs[0].round()))


def _gives_probabilities(output: Tensor) -> bool:
    """Values from 0 to 1 that sum to 1, or that a sigmoid or softmax made, however they were then trimmed."""
    if output.min() < -1e-3 or output.max() > 1 + 1e-3:
        return False
    if output[0].numel() > 1 and ((output.sum(1) - 1).abs() < 1e-2).all():
        return True
    step = output.grad_fn
    while step is not None and not step.name().startswith(_SQUASHING + _MAKING_LOGITS):
        sources = [source for source, _ in step.next_functions if source is not None]
        step = sources[0] if len(sources) == 1 else None
    return step is not None and step.name().startswith(_SQUASHING)
