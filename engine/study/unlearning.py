"""The [unlearn] section."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ..errors import suggest
from .paths import short_name
from .privacy import PrivateSettings
from .section import Formerly, Section
from .training import ModelSettings, TrainSettings

MOST_EPOCHS = 10_000
COVERED = 0.75
"""The share of D_u that the skipping owner unlearns, by the honest procedure. It skips the rest."""

Rate = Literal["auto", "published"] | float


def snapshot_epoch(eta: float, epochs: int) -> int:
    """⌊ηK⌋, for the decimal that the user wrote: 0.29 × 100 is 28.99… in floats."""
    return math.floor(round(eta * epochs, 9))


def method_timing(method: str) -> str:
    """The key of a method's own time among a results file's `timings`."""
    return f"method {short_name(method)}"


def _clash(etas: list[float], epochs: int) -> str | None:
    """Why `epochs` cannot give each η in (0, 1) a snapshot of its own."""
    taken = {0: "which is the trained model", epochs: "which is the honest model"}
    for eta in etas:
        epoch = snapshot_epoch(eta, epochs)
        if epoch in taken:
            return f"η = {eta:g} lands on epoch {epoch} of {epochs}, {taken[epoch]}"
        taken[epoch] = f"as η = {eta:g} does"
    return None


def _word_or_rate(strength: Any) -> Any:
    is_rate = isinstance(strength, int | float) and not isinstance(strength, bool)
    if not (0 < strength < math.inf if is_rate else strength in ("auto", "published")):
        raise ValueError(f'{strength!r} is no strength. Use "auto", "published" or a rate above 0.')
    return strength


def _undotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`--set` takes the dot of `file.py:function` for the start of an inner table."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _undotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _listed(key: str, methods: list[str]) -> str:
    """The method that a key of the table means. A user's may go by its function's name alone."""
    name = short_name(key)
    same_function = [method for method in methods if method.rpartition(":")[2] == name]
    if name in methods or not methods:  # With no methods, their own error is the one to show.
        return name
    if len(same_function) != 1:
        raise ValueError(f"{key!r} names no single method of unlearn.methods. {suggest(name, methods)}")
    return same_function[0]


class UnlearnSettings(Section):
    methods: tuple[str, ...] = Field(("ga", "salun"), min_length=1)
    """Built-in methods, or `file.py:function` for your own."""
    etas: tuple[Annotated[float, Field(strict=True)], ...] = Field((0.1, 0.5, 0.9), min_length=1)
    """The dishonest owners: 0 does nothing, 1 is honest, and above 1 over-unlearns."""
    epochs: int = Field(10, ge=1, le=MOST_EPOCHS, strict=True)
    """K, the honest owner's epochs."""
    batch_size: int = Field(128, ge=1, strict=True)
    """Samples in one step of one model."""
    strength: Rate | dict[str, Rate] = "auto"
    """The learning rate: `auto` calibrates it, `published` takes the recipe's. Or a table of these."""
    dishonesty: Literal["epochs", "interpolate"] = "epochs"
    """Whether a dishonest owner stops after ⌊ηK⌋ epochs, or applies η times the honest change in weights."""
    relearn_epochs: Annotated[int, Formerly(0)] = Field(2, ge=0, le=MOST_EPOCHS, strict=True)
    """For `language`: passes over retained texts after unlearning, to see whether the forgetting lasts."""
    private: PrivateSettings | None = None
    """Clip and noise the unlearning steps."""

    @field_validator("methods")
    @classmethod
    def _distinct(cls, methods: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(methods))

    @field_validator("etas")
    @classmethod
    def _ascending(cls, etas: tuple[float, ...]) -> tuple[float, ...]:
        if min(etas) < 0:
            raise ValueError(
                f"η = {min(etas):g} is impossible: it is the share of the unlearning that was done. "
                "Use 0 or more."
            )
        return tuple(sorted(set(etas)))

    @field_validator("strength", mode="before")
    @classmethod
    def _words_or_rates(cls, strength: Any, info: ValidationInfo) -> Any:
        """A table comes out whole, under the methods' short names, so that equal tables compare equal."""
        if not isinstance(strength, Mapping):
            return _word_or_rate(strength)
        names = [short_name(method) for method in info.data.get("methods", ())]
        given = {_listed(key, names): _word_or_rate(value) for key, value in _undotted(strength)}
        return dict.fromkeys(names, "auto") | given

    def strength_of(self, method: str) -> Rate:
        table = self.strength
        return table.get(short_name(method), "auto") if isinstance(table, dict) else table

    def for_method(self, method: str) -> Self:
        """The settings that one method's results depend on."""
        return self.model_copy(update={"methods": (method,), "strength": self.strength_of(method)})

    @model_validator(mode="after")
    def _own_snapshots(self) -> Self:
        partial = [eta for eta in self.etas if 0 < eta < 1]
        if self.dishonesty == "epochs" and (clash := _clash(partial, self.epochs)):
            works = next((k for k in range(self.epochs, MOST_EPOCHS + 1) if not _clash(partial, k)), None)
            more = f"unlearn.epochs = {works}, or " if works else ""
            raise ValueError(f'{clash}. Set {more}unlearn.dishonesty = "interpolate".')
        return self


def check_private(model: ModelSettings, train: TrainSettings, unlearn: UnlearnSettings) -> None:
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
