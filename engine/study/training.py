"""The [model] and [train] sections."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from .data import names_path
from .privacy import PrivateSettings
from .section import Formerly, Section

BLOCK = 8

Activation = Literal["relu", "tanh", "gelu", "softplus"]
OptimizerName = Literal["sgd", "adam", "adamw"]
Augmentation = Literal["flip", "shift"]
Precision = Literal["auto", "float32", "bfloat16"]
Template = Literal["auto", "chat", "plain"]


def is_user_code(name: str) -> bool:
    """Whether a model's or a method's name has the form `file.py:function`."""
    return name.rpartition(":")[0].endswith(".py")


class ModelSettings(Section):
    kind: str = "mlp"
    """`mlp`, `cnn`, `resnet18`, `linear` (or `logistic`), `forest`, `boosted`, or `file.py:function`."""
    hidden: tuple[Annotated[int, Field(ge=1, le=65_536, strict=True)], ...] = Field((64,), max_length=64)
    """The widths of an MLP's hidden layers. With none it is a linear model."""
    activation: Activation = "relu"
    """What follows each of an MLP's hidden layers."""
    base: str | None = None
    """For `language`: a causal language model, by its Hugging Face name or as a folder such as `./base`."""
    rank: int = Field(8, ge=1, le=1_024, strict=True)
    """The rank of a language model's LoRA adapters."""
    alpha: float = Field(16.0, gt=0)
    """LoRA's α: an adapter's change to a layer is scaled by α / rank."""
    target_modules: tuple[str, ...] = ()
    """The layers that are adapted, named as for PEFT; by default every linear one but the output layer."""
    max_tokens: int = Field(128, ge=2, strict=True)
    """A longer text, or prompt and answer, is cut to this many tokens."""
    template: Annotated[Template, Formerly("plain")] = "auto"
    """`chat` adds the base's chat template and end token. `auto` does if it has one and there are prompts."""

    @property
    def base_folder(self) -> Path | None:
        return Path(self.base) if self.base and names_path("model.base", self.base) else None


class TrainSettings(Section):
    models: int = Field(512, le=65_536, strict=True)
    """Surrogates, in whole blocks of 8."""
    share: float = Field(0.5, gt=0, lt=1)
    """The share of the retained pool in each surrogate's training set."""
    epochs: int = Field(20, ge=1, strict=True)
    """Passes over a surrogate's training set."""
    batch_size: int = Field(64, ge=1, strict=True)
    """Samples in one step of one model."""
    optimizer: OptimizerName = "sgd"
    """SGD with momentum, Adam, or AdamW, whose weight decay is apart from the gradient."""
    learning_rate: float = Field(0.1, gt=0)
    """The peak rate."""
    schedule: Literal["cosine", "constant"] = "cosine"
    """How the rate changes from epoch to epoch."""
    warmup_epochs: int = Field(0, ge=0, strict=True)
    """The first epochs, over which the rate climbs to its peak."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """SGD's momentum, or Adam's β₁."""
    weight_decay: float = Field(5e-4, ge=0)
    """The L2 penalty's coefficient."""
    augment: tuple[Augmentation, ...] = ()
    """For images: `flip` mirrors half of them, `shift` moves each by up to an eighth of its side."""
    target_accuracy: float | None = Field(None, gt=0, le=1)
    """Stop each model after the first epoch at which it reaches this accuracy on the tuning samples."""
    precision: Annotated[Precision, Formerly("float32")] = "auto"
    """Of a CPU's products in training and unlearning. `auto` takes `bfloat16` where that pays and is safe."""
    private: PrivateSettings | None = None
    """Train with DP-SGD."""

    @field_validator("models")
    @classmethod
    def _whole_blocks(cls, models: int) -> int:
        if models < 2 * BLOCK:
            raise ValueError(
                f"{models} models are too few: the audit fits on one block of {BLOCK} and scores on "
                f"another. Use at least {2 * BLOCK}."
            )
        if models % BLOCK:
            below = models - models % BLOCK
            raise ValueError(
                f"membership is balanced in blocks of {BLOCK} models, and {models} is not whole blocks. "
                f"Use {below} or {below + BLOCK}."
            )
        return models
