"""A CUDA device played by the CPU. The numbers are real, and whatever CUDA would refuse raises.

Each storage remembers which side it lies on. Python code is told that side when it asks, and every
operation is checked as it is dispatched. Nothing here says how fast or how precise a real card is.
"""

from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from engine.models.training import devices

GPU = torch.device("cuda", 0)
_CROSSING = {"aten::copy_", "aten::_foreach_copy_"}
_INDEXING = {"aten::index", "aten::index_put", "aten::index_put_", "aten::_index_put_impl_"}
_RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}
_DEVICE, _IS_CUDA = Tensor.device.__get__, Tensor.is_cuda.__get__


class PlacementError(RuntimeError):
    pass


def _memory(tensor):
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    with torch._C.DisableTorchFunction():
        return vars(tensor.untyped_storage())


def _on_gpu(tensor):
    return _memory(tensor).get("on_gpu", False)


def _placed(tensor, on_gpu):
    _memory(tensor)["on_gpu"] = on_gpu
    return tensor


def _tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _is_place(value):
    return isinstance(value, str | torch.device)


def _names_gpu(place):
    return _on_gpu(place) if isinstance(place, Tensor) else torch.device(place).type == "cuda"


def _moved(tensor, *arguments, device=None, **options):
    """`Tensor.to`, whose first argument may be a device, a type, or a tensor that stands for both."""
    if arguments and not isinstance(arguments[0], torch.dtype):
        device, *rest = arguments
        arguments = (device.dtype if isinstance(device, Tensor) else "cpu", *rest)
    result = tensor.to(*arguments, **options)
    if device is None or _names_gpu(device) == _on_gpu(tensor):
        return result
    return _placed(result.clone(), _names_gpu(device))


class _Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.on_gpu = _names_gpu(device)
        return generator

    def __init__(self, device="cpu"):
        pass


def _refuse_backward(_gradient):
    raise PlacementError("cudnn RNN backward can only be called in training mode")


class _PythonCalls(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if function in (_DEVICE, _IS_CUDA) and _on_gpu(args[0]):
            return GPU if function == _DEVICE else True
        if any(str(place) == "meta" for place in (*args[1:2], kwargs.get("device")) if _is_place(place)):
            return function(*args, **kwargs)
        if function is Tensor.to:
            return _moved(*args, **kwargs)
        if name in ("cpu", "cuda"):
            return _moved(args[0], name)
        if name in ("numpy", "__array__") and _on_gpu(args[0]):
            raise PlacementError("a tensor on the GPU cannot become a NumPy array")
        if kwargs.get("device") is not None and name != "_parse_to":
            result = function(*args, **kwargs | {"device": "cpu"})
            shared = any(_memory(result) is _memory(given) for given in _tensors(args))
            result = (
                _moved(result, kwargs["device"]) if shared else _placed(result, _names_gpu(kwargs["device"]))
            )
        elif name == "new_tensor":
            result = _placed(function(*args, **kwargs), _on_gpu(args[0]))
        else:
            result = function(*args, **kwargs)
        if (generator := kwargs.get("generator")) and getattr(generator, "on_gpu", False) != _on_gpu(result):
            raise PlacementError(f"{name} was given a generator of another device")
        if name in _RECURRENT and torch.backends.cudnn.enabled and _on_gpu(args[0]):
            training = args[6] if isinstance(args[3], bool) else args[7]  # The second form is a packed one.
            if result[0].requires_grad and not training:
                for output in result:
                    output.register_hook(_refuse_backward)
        return result


class _Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.on_gpu = 0
        """How many ran there."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operation._schema.name
        sides = [(tensor, _on_gpu(tensor)) for tensor in _tensors((*args, *kwargs.values()))]
        if name == "aten::zeros" and "SplitWithSizesBackward" in str(torch._C._current_autograd_node()):
            # The gradient of an unused part, which autograd makes on the device of the whole.
            return _placed(operation(*args, **kwargs), True)
        if name in _CROSSING or not any(side for _, side in sides):
            return operation(*args, **kwargs)
        # Single numbers may stay on the CPU, and so may the indices into a tensor on the GPU.
        free = list(_tensors(args[1])) if name in _INDEXING and sides[0][1] else []
        for tensor, side in sides:
            if not side and tensor.ndim and tensor.numel() and not any(tensor is index for index in free):
                raise PlacementError(f"{name} mixes the GPU with a CPU tensor of shape {tuple(tensor.shape)}")
        self.on_gpu += 1
        result = operation(*args, **kwargs)
        for tensor in _tensors([result]):
            _placed(tensor, True)
        return result


@contextmanager
def pretend_gpu(capability=(7, 5)):
    """Makes `device="cuda"` work. By default the card has no bfloat16, so that the plain paths run."""
    card = {
        "current_device": lambda: 0,
        "default_generators": [torch.default_generator],
        "get_device_capability": lambda *_: capability,
        "get_device_name": lambda *_: "a pretend GPU",
        "get_device_properties": lambda *_: SimpleNamespace(total_memory=2**28),
        "mem_get_info": lambda *_: (2**28, 2**28),
        "memory_allocated": int,
        "memory_reserved": int,
        "manual_seed": lambda _: None,
    }
    fork = partial(torch.random.fork_rng, devices=[])
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **card))
        stack.enter_context(patch.object(torch, "Generator", _Generator))
        stack.enter_context(patch.object(torch.random, "fork_rng", lambda devices=None: fork()))
        stack.enter_context(patch.object(torch.backends.cudnn, "is_acceptable", lambda _: False))
        stack.enter_context(patch.object(devices, "_gpu_problem", lambda: None))
        stack.enter_context(_PythonCalls())
        yield stack.enter_context(_Operations())
