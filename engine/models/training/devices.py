"""Where the work runs, and how much of it fits there at once."""

import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import psutil
import torch
from torch import Tensor

from ...errors import UserError
from ...user_code.failures import out_of_memory
from .architectures import Architecture
from .setup import Setup

Result = TypeVar("Result")

WEIGHT_COPIES = 10
"""Trained, current and snapshot weights, gradients, two moments, a mask and the scratch space for it."""
CPU_CACHE_BYTES = 48 * 2**20


def choose_device(wanted: str = "auto") -> str:
    problem = None if wanted == "cpu" else _gpu_problem()
    if wanted == "auto":
        return "cpu" if problem else "cuda"
    if problem:
        raise UserError(f"{problem} To run without it, use --device cpu.")
    return wanted


def device_warnings(wanted: str) -> list[str]:
    """Why `auto` passed over a GPU that is there."""
    problem = _gpu_problem() if wanted == "auto" and torch.cuda.is_available() else None
    return [f"{problem} The CPU was used."] if problem else []


def has_bfloat16() -> bool:
    """Whether this CPU multiplies in it. Before `get_capabilities`, torch has no public way to tell."""
    found: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.backends.mkldnn.is_available() and any(map(found.get, ("avx512_bf16", "amx_bf16")))


def precision_warnings() -> list[str]:
    warning = (
        "This study trains in bfloat16, which this CPU can only imitate, more slowly. To start again without "
        "it, use --replace --set train.precision=float32."
    )
    return [] if has_bfloat16() else [warning]


def _gpu_problem() -> str | None:
    if not torch.cuda.is_available():
        return f"torch {torch.__version__} finds no CUDA device here."
    return _kernel_problem()


@cache
def _kernel_problem() -> str | None:
    """torch also calls a card available that it has no kernels for."""
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except RuntimeError as error:
        advice = (
            "Free some of its memory" if "out of memory" in str(error) else "Install a build that suits it"
        )
        return f"torch {torch.__version__} cannot run on this GPU ({_first_line(error)}). {advice}."
    return None


def synchronised_clock() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def describe_hardware(device: str, precision: str = "float32") -> str:
    if choose_device(device) == "cuda":
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    threads = torch.get_num_threads()
    return f"{names[0] if names else platform.machine()}, {threads} thread{'s' * (threads > 1)}" + (
        ", bfloat16" * (precision == "bfloat16")
    )


@cache
def footprint(architecture: Architecture) -> tuple[int, int]:
    """The bytes of one model's parameters, and of the layers' outputs for one sample."""
    module = architecture.build().eval()
    sample = torch.zeros((2, *architecture.shape))
    outputs: list[object] = [sample]
    for layer in module.modules():
        if not list(layer.children()):
            layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output))
    with torch.no_grad():
        module(sample)
    signals = sum(output.nbytes for output in outputs if isinstance(output, Tensor)) // len(sample)
    return sum(value.nbytes for value in module.parameters()), signals


def model_bytes(setup: Setup) -> int:
    """About the most memory that one model of a group takes."""
    weights, signals = footprint(Architecture.of(setup.model, setup.dataset))
    rows = len(setup.dataset.labels)
    return WEIGHT_COPIES * weights + 2 * signals * min(max(setup.train.batch_size, 128), rows) + 48 * rows


def group_size(setup: Setup) -> int:
    """How many models to stack: a power of 2, enough to keep the device busy, in half its free memory."""
    weights, signals = footprint(Architecture.of(setup.model, setup.dataset))
    mlp = setup.model.kind == "mlp"
    if choose_device(setup.device) == "cuda":
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        free = torch.cuda.mem_get_info()[0] + cached
        useful = min(512, 2**31 // weights) if mlp else 8
    else:
        free = psutil.virtual_memory().available
        step = 3 * weights + 2 * signals * setup.train.batch_size
        useful = min(128, max(8, CPU_CACHE_BYTES // step))
    return 1 << max(1, min(useful, free // 2 // model_bytes(setup))).bit_length() - 1


def in_parts(models: int, work: Callable[[slice], Result]) -> list[Result]:
    """`work` on all the models at once or, each time that memory runs out, on half as many."""
    results: list[Result] = []
    start, size = 0, models
    while start < models:
        try:
            results.append(work(slice(start, min(start + size, models))))
            start += size
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
            if size == 1:
                raise UserError(
                    "Memory ran out with a single model. Lower train.batch_size or unlearn.batch_size, or "
                    "use a smaller model."
                ) from error
            size //= 2
    return results


@contextmanager
def fall_back(attempt: str, instead: str, warnings: list[str]) -> Iterator[None]:
    """Turn a fast path's failure to start into a warning. Running out of memory is `in_parts`'s to handle."""
    try:
        yield
    except Exception as error:  # Compilers and drivers raise errors of every kind.
        if out_of_memory(error):
            raise
        warnings.append(f"{attempt} failed, so {instead}, more slowly: {_first_line(error)}.")


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
