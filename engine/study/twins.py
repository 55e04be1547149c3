"""A study of twins: one smooth network, and copies trained alike but each without one sample (Cor. 3.5)."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .audit import Previews
from .convex import SIGMAS, Budgets, Sigmas
from .data import DataSettings, ForgetSettings, Texts
from .section import Section, Seed
from .task import require_classes
from .training import ModelSettings, TrainSettings, is_user_code
from .unlearning import UnlearnSettings

MOST_TWINS = 4_096
_UNUSED = {
    "train": ("models", "share", "target_accuracy", "private"),
    "unlearn": ("private",),
    "forget": ("sizes", "repeats", "copies", "copy_change"),
}


class TwinsSettings(Section):
    targets: int = Field(64, ge=1, le=MOST_TWINS, strict=True)
    """Retained samples, drawn at random, that each get a twin trained without them."""
    samples: Texts = Field((), max_length=MOST_TWINS)
    """The ids of the targets, in place of a random draw."""
    segments: int = Field(4, ge=1, le=64, strict=True)
    """Pieces that the line to each endpoint is cut into, to estimate L_Q."""


class TwinsAudit(Section):
    budgets: Budgets = (10, 50, 100)
    """Numbers of random queries, T."""
    sigmas: Sigmas = SIGMAS
    """The observation noise."""


class TwinsStore(Section):
    previews: Previews = None
    """Store each target's row or image; by default only for public data. `false` leaves out labels too."""


class TwinsStudy(Section):
    kind: Literal["twins"] = "twins"
    """The kind of study."""
    seed: Seed = 0
    """Every random choice follows from it."""
    data: DataSettings = Field(default_factory=DataSettings)
    forget: ForgetSettings = Field(default_factory=ForgetSettings)
    model: ModelSettings = Field(default_factory=lambda: ModelSettings(activation="tanh"))
    train: TrainSettings = Field(default_factory=TrainSettings)
    unlearn: UnlearnSettings = Field(default_factory=UnlearnSettings)
    twins: TwinsSettings = Field(default_factory=TwinsSettings)
    audit: TwinsAudit = Field(default_factory=TwinsAudit)
    store: TwinsStore = Field(default_factory=TwinsStore)

    @model_validator(mode="after")
    def _suits_the_corollary(self) -> Self:
        require_classes(self.data, "A study of twins")
        if self.model.kind != "mlp" or (self.model.hidden and self.model.activation == "relu"):
            raise ValueError(
                'Cor. 3.5 needs a Lipschitz Jacobian. Use model.kind = "mlp" with model.activation "tanh", '
                '"gelu" or "softplus".'
            )
        if any(map(is_user_code, self.unlearn.methods)):
            raise ValueError("twins cannot keep a sample from your own code. Use built-in unlearn.methods.")
        for name, keys in _UNUSED.items():
            for key in keys:
                if getattr(self, name).is_chosen(key):
                    raise ValueError(f"{name}.{key} does not apply to twins. Remove it.")
        return self
