"""A study of attribute inference: what a model tells of a sensitive column, beside plain imputation."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from .audit import StoreSettings
from .data import DataSettings, Text
from .privacy import PrivateSettings
from .section import Section, Seed
from .task import require_classes
from .training import ModelSettings, OptimizerName, TrainSettings
from .unlearning import UnlearnSettings, check_private

Imputer = Literal["mlp", "logistic", "forest"]
Distribution = Literal["same", "skewed"]
IMPUTERS: tuple[Imputer, ...] = ("mlp", "logistic", "forest")
UNUSED = (
    "data.validation", "data.tuning", "data.exclude",
    "train.target_accuracy", "train.augment", "store.decimals",
)  # fmt: skip
"""Keys that come with the shared sections. All rows outside the training set are held out."""

_AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class AttributeSettings(Section):
    column: Text = "race"
    """The sensitive column. It must be one of the model's inputs."""
    value: Text = "Black"
    """t*, the value that the attacker looks for."""
    known: Annotated[tuple[Annotated[int, Field(ge=2, strict=True)], ...], _AS_LIST] = Field(
        (50, 500, 5_000), min_length=1
    )
    """Sizes of the attacker's known set: whole rows, none of them in the training set."""
    distributions: Annotated[tuple[Distribution, ...], _AS_LIST] = Field(("same", "skewed"), min_length=1)
    """Whether the known set comes from the training set's distribution, or from a part of the population."""
    skew: Text | None = None
    """A column such as region; skewed known sets come from its smallest groups. By default one is chosen."""
    candidates: int = Field(10_000, ge=1, strict=True)
    """Rows to attack from inside the training set, and as many from outside it."""
    k: Annotated[tuple[Annotated[int, Field(ge=1, strict=True)], ...], _AS_LIST] = Field(
        (10, 50, 100), min_length=1
    )
    """PPV is taken among the top k candidates."""
    neurons: int = Field(10, ge=1, strict=True)
    """Neurons that the neuron attack averages."""
    combine: Annotated[tuple[Imputer, ...], _AS_LIST] = ("mlp", "forest")
    """The imputers that each attack is also combined with."""
    max_train: int = Field(50_000, ge=2, strict=True)
    """The most rows in the training set, which is otherwise `train.share` of the table."""
    private: bool = True
    """Also attack models trained with DP-SGD, as `train.private` says."""
    unlearn: bool = True
    """Also attack the plain models after they unlearn every training row that has the value."""

    @field_validator("known", "distributions", "k")
    @classmethod
    def _ascending(cls, items: tuple[int | str, ...]) -> tuple[int | str, ...]:
        return tuple(sorted(set(items)))

    @field_validator("combine")
    @classmethod
    def _distinct(cls, imputers: tuple[Imputer, ...]) -> tuple[Imputer, ...]:
        return tuple(dict.fromkeys(imputers))

    @model_validator(mode="after")
    def _enough_candidates(self) -> Self:
        if self.k[-1] > self.candidates:
            raise ValueError(
                f"k = {self.k[-1]:,} is above the {self.candidates:,} candidates. "
                "Lower attribute.k or raise attribute.candidates."
            )
        return self


class TargetSettings(TrainSettings):
    """[train], with the paper's recipe as its defaults."""

    models: int = Field(5, le=1_000, strict=True)
    """Runs. Each has its own target model, candidates and known sets."""
    share: float = Field(0.5, gt=0, lt=1)
    """The share of the table in the training set."""
    epochs: int = Field(50, ge=1, strict=True)
    batch_size: int = Field(500, ge=1, strict=True)
    optimizer: OptimizerName = "adam"
    learning_rate: float = Field(1e-3, gt=0)
    schedule: Literal["cosine", "constant"] = "constant"
    weight_decay: float = Field(0.0, ge=0)
    private: PrivateSettings | None = Field(default_factory=PrivateSettings)
    """How the private models are trained. The plain ones ignore it."""

    @field_validator("models")
    @classmethod
    def _whole_blocks(cls, models: int) -> int:
        # Replaces the surrogates' check of the same name: runs have no blocks.
        if models < 2:
            raise ValueError(f"{models} cannot show sampling error. Use at least 2 models, and better 5.")
        return models


class AttributeStudy(Section):
    kind: Literal["attribute"] = "attribute"
    """The kind of study."""
    seed: Seed = 0
    """Every random choice follows from it."""
    data: DataSettings = Field(default_factory=lambda: DataSettings(source=("adult",)))
    attribute: AttributeSettings = Field(default_factory=AttributeSettings)
    model: ModelSettings = Field(default_factory=lambda: ModelSettings(hidden=(256, 256)))
    train: TargetSettings = Field(default_factory=TargetSettings)
    unlearn: UnlearnSettings = Field(default_factory=UnlearnSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        require_classes(self.data, "An attribute study")
        if self.model.kind != "mlp":
            raise ValueError('an attribute study attacks an MLP on a table. Set model.kind = "mlp".')
        for key in UNUSED:
            name, field = key.split(".")
            if getattr(self, name).is_chosen(field):
                raise ValueError(f"an attribute study has no use for {key}. Remove it.")
        check_private(self.model, self.train, self.unlearn)
        return self
