"""What a kind of study is told about the run that it is part of."""

from dataclasses import dataclass
from pathlib import Path

from ..progress import SILENT, Progress

STAGES = ("train", "unlearn", "audit")


@dataclass(frozen=True)
class Job:
    name: str
    path: Path
    """The results file to write."""
    work: Path
    """The folder for checkpoints. It may not exist yet."""
    device: str = "auto"
    progress: Progress = SILENT
    stages: tuple[str, ...] = STAGES
    replace: bool = False
    group_size: int | None = None
    """Models to a checkpoint; by default as many as the device works on at once."""
    executor: str = "local"
    ray_address: str | None = None
