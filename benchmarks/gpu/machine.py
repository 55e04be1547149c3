"""The table's first rows: the card and the software. They need torch alone."""

import platform
from importlib.metadata import PackageNotFoundError, version

import torch

from .__main__ import ROW

LIBRARIES = (
    "torch",
    "triton",
    "torchvision",
    "transformers",
    "peft",
    "opacus",
    "duckdb",
    "pydantic",
    "pytest",
)


def row(what: str, result: object) -> None:
    print(f"{ROW}{what}\t{' '.join(str(result).split())}")


def _version(library: str) -> str:
    try:
        return f"{library} {version(library)}"
    except PackageNotFoundError:
        return f"no {library}"


if __name__ == "__main__":
    row("software", ", ".join([f"Python {platform.python_version()}", *map(_version, LIBRARIES)]))
    row("processor", f"{platform.machine()}, threads: {torch.get_num_threads()}")
    if torch.cuda.is_available():
        card = torch.cuda.get_device_properties(torch.cuda.current_device())
        size = f"{card.total_memory / 2**30:.0f} GiB, capability {card.major}.{card.minor}"
        row("card", f"{card.name}, {size}, CUDA {torch.version.cuda}")
    else:
        row("card", "none, so no figure below is a GPU's")
