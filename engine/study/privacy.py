"""The [train.private] and [unlearn.private] sections, and what they guarantee."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from .section import Section


class PrivateSettings(Section):
    epsilon: float = Field(1.0, gt=0, le=1_000, strict=True)
    """ε for the whole stage. The noise is the least that Opacus's accountant allows for it."""
    delta: float = Field(1e-5, gt=0, lt=1, strict=True)
    """δ for the whole stage; keep it well below one over the number of training samples."""
    clip: float = Field(4.0, gt=0, strict=True)
    """The largest norm that one sample's gradient may have."""


@dataclass(frozen=True)
class Spend:
    """An (ε, δ) guarantee against adding or removing one sample."""

    epsilon: float
    delta: float


def spent(settings: Mapping[str, Any], stage: Literal["train", "unlearn"]) -> Spend | None:
    """What a stage spends at most, from a study's stored settings; None if it is not private."""
    private = (settings.get(stage) or {}).get("private")
    if private is None:
        return None
    section = PrivateSettings.model_validate(private)
    return Spend(section.epsilon, section.delta)
