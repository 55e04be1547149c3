"""The [defence] section: what the owner does to the answers before the auditor sees them."""

from typing import Self

from pydantic import Field, model_validator

from ..tasks.classification.task import MOST_DECIMALS
from .section import Section


class OutputPrivacy(Section):
    epsilon: float = Field(1.0, gt=0, le=500, strict=True)
    """ε for one whole transcript, at the study's largest budget."""
    delta: float = Field(1e-5, ge=1e-30, lt=1, strict=True)
    """δ for that transcript."""
    clip: float = Field(4.0, gt=0, le=1e6, strict=True)
    """C: each response is clipped to [−C, C] before the noise is added."""


class DefenceSettings(Section):
    noise: float = Field(0.0, ge=0, le=1e6, strict=True)
    """The standard deviation of Gaussian noise on each response. It guarantees nothing."""
    decimals: int | None = Field(None, ge=1, le=MOST_DECIMALS, strict=True)
    """Round each true-class probability to this many decimals. It guarantees nothing."""
    labels_only: bool = False
    """Say only whether the true class has more than half of the probability. It guarantees nothing."""
    private: OutputPrivacy | None = None
    """Differential privacy at output: clipped responses, with noise calibrated to the whole transcript."""
    allowed: str | None = None
    """A table with a `sample` column: the only queries that the owner answers."""
    score_only: bool = False
    """Whoever runs the audit hands over its one score, and no response. It guarantees nothing."""
    compare: bool = False
    """Store the comparison of defences, so that `defences` and its page need not compute it."""

    @property
    def alters_answers(self) -> bool:
        return any(self._outputs())

    @property
    def binds_the_owner(self) -> bool:
        """Whether the deployed model must answer differently for it."""
        return self.alters_answers or self.allowed is not None

    @property
    def active(self) -> bool:
        return self.binds_the_owner or self.score_only

    def _outputs(self) -> list[bool]:
        return [self.noise > 0, self.decimals is not None, self.labels_only, self.private is not None]

    @model_validator(mode="after")
    def _one_output_defence(self) -> Self:
        if sum(self._outputs()) > 1:
            raise ValueError("give one of `noise`, `decimals`, `labels_only` and `private`, not several")
        return self
