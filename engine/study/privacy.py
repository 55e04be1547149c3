"""The [train.private] and [unlearn.private] sections, and what they guarantee."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from .section import Section

if TYPE_CHECKING:
    from .training import ModelSettings, TrainSettings
    from .unlearning import UnlearnSettings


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


def check_private(model: "ModelSettings", train: "TrainSettings", unlearn: "UnlearnSettings") -> None:
    """Raise a ValueError, for a study's validator, where DP-SGD would not be what runs."""
    for stage, private in (("train", train.private), ("unlearn", unlearn.private)):
        if private is not None and model.kind != "mlp":
            raise ValueError(
                f"{stage}.private clips each sample's gradient, which is implemented for MLPs only (batch "
                f'norm would mix samples). Set model.kind = "mlp", or remove {stage}.private.'
            )
    if train.augment and (train.private or unlearn.private):
        raise ValueError("private steps take the samples as they are. Remove train.augment.")
    if unlearn.private is None:
        return
    if "retrain" in unlearn.methods:
        raise ValueError(
            "`retrain` trains afresh as [train] says, so unlearn.private would not apply to it. Use "
            "train.private for it, in a study without unlearn.private."
        )
    if any(":" in method for method in unlearn.methods):
        raise ValueError(
            "unlearn.private cannot clip and noise the steps of a method of your own. Remove one of the two."
        )
