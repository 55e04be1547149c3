"""The [data], [forget] and [secrets] sections."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from ..tasks.base import Task
from ..tasks.known import task_named
from .section import Formerly, Section

BUILT_IN = (
    "digits",
    "adult",
    "purchase100",
    "purchase100-synthetic",
    "cifar10",
    "fashion-mnist",
    "biographies",
)
CLASS_PREFIX = "class:"


def _count_or_share(value: Any) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e12:
        raise ValueError("give a count, such as 500, or a share below 1, such as 0.2")
    if value >= 1 and not isinstance(value, int):
        raise ValueError("a share must be below 1, and a count a whole number")
    return value


def _amount_or_path(value: Any) -> int | float | str:
    return value if isinstance(value, str) and value else _count_or_share(value)


def _text(value: Any) -> Any:
    # TOML reads `--set data.label=3` as a number, though a column or a cell is always text.
    return str(value) if isinstance(value, int | float) else value


def _texts(value: Any) -> Any:
    return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))


Amount = Annotated[int | float, PlainValidator(_count_or_share)]
Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
Share = Annotated[float, Field(ge=0, le=1)]


class DataSettings(Section):
    source: Texts = Field(("digits",), min_length=1)
    """A built-in name, a path, `file.py:function`, or a list or `*` pattern of tables of the same columns."""
    validation: Annotated[int | float | str, PlainValidator(_amount_or_path)] = 0.2
    """Samples in no training set, for random queries: a count, a share, or your table of test rows."""
    tuning: Amount = 0
    """Samples that early stopping is judged on, never trained on or queried: a count, or a share."""
    subsample: int | None = Field(None, ge=1, strict=True)
    """Use only this many samples, drawn at random. They keep their ids."""
    exclude: str | None = None
    """A file of retained samples' ids to keep out of every training set. The other roles stay as they are."""
    label: Text | None = None
    """The column to predict; by default the one called `label`, or `income` in Adult."""
    task: str | None = None
    """`regression` if the label is a quantity. By default `classification`, or `text` for columns of text."""
    label_above: float | None = None
    """Predict whether the label column is above this number."""
    text: Text | None = None
    """The column of texts that a language model learns."""
    prompt: Text | None = None
    """With `answer`, in place of `text`: the column that a language model reads, and is not scored on."""
    answer: Text | None = None
    """The column that a language model learns to write after the prompt."""
    author_rows: int | None = Field(None, ge=1, strict=True)
    """Texts come in runs of this many for each person, as TOFU's 20 do. It adds a column `author`."""
    id: Text | None = None
    """The column that names each row's person, and may repeat. By default ids are zero-based rows."""
    drop: Texts = ()
    """Columns that the model does not see."""
    missing: Texts = ()
    """More cell values that mean "missing", beside an empty cell, `?`, `NA`, `N/A`, `NaN` and `null`."""
    categorical: Texts = ()
    """Columns to read as categories, whatever they look like."""
    numeric: Texts = ()
    """Columns to read as numbers; any other text in them is an error."""
    columns: Texts = ()
    """The columns' names, for a table that has no header."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the table leaves it open."""
    encoding: str | None = None
    """The table's text encoding, where it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: Text | None = None
    """A workbook's sheet; by default the one that has the label in its header."""
    scale: bool = True
    """`false` leaves an array's values as they are, such as token ids for an embedding."""
    image_size: int = Field(32, ge=8, le=256, strict=True)
    """The side, in pixels, that the pictures in a folder are brought to."""
    folder: str | None = None
    """Where Purchase-100, CIFAR-10 or Fashion-MNIST is kept; by default ~/.cache/unlearn-audit."""
    download: bool = False
    """Let torchvision download CIFAR-10 or Fashion-MNIST into that folder when it is not there."""

    @property
    def text_columns(self) -> dict[str, str]:
        """By key, the columns that a language model reads. The last is the one that it learns."""
        return {key: name for key in ("text", "prompt", "answer") if (name := getattr(self, key))}

    @property
    def named_task(self) -> Task:
        return task_named(self.task, bool(self.text_columns))

    @property
    def validation_file(self) -> Path | None:
        return Path(self.validation) if isinstance(self.validation, str) else None


class ForgetSettings(Section):
    size: int = Field(50, ge=1, strict=True)
    """Samples in the forget set, D_u. A file of ids sets its own size."""
    select: str = "random"
    """`random`, `class:LABEL`, or a file of sample ids."""
    sizes: tuple[Annotated[int, Field(ge=1, strict=True)], ...] = ()
    """Sizes of subsets of D_u that are each unlearned on their own, for γ_Q over D_u."""
    repeats: int = Field(3, ge=1, le=100, strict=True)
    """Subsets drawn of each size."""
    copies: Annotated[int, Formerly(0)] = Field(2, ge=0, le=100, strict=True)
    """Near copies of each sample of D_u to ask about, which the owner is never shown. Text has none."""
    copy_change: Annotated[float, Formerly(0.2)] = Field(0.1, gt=0, le=0.5, strict=True)
    """How far a near copy lies from its original, as a share of the way to a random validation sample."""

    @property
    def file(self) -> Path | None:
        return Path(self.select) if names_path("forget.select", self.select) else None


class SecretsSettings(Section):
    """Left empty, the secrets are the retained samples' memberships."""

    group: Text | None = None
    """A column. Rows with the same value in it are in or out of a training set together."""
    hold_out: Literal["groups", "rows"] = "groups"
    """Whether validation and forget samples are drawn as whole groups, or as rows from every group."""
    column: Text | None = None
    """With `value` and `shares`, a property: the column that marks the subpopulation."""
    value: Texts = ()
    """The value, or values, that the subpopulation has in that column."""
    shares: tuple[Share, Share] | None = None
    """The subpopulation's share of a training set when the secret is 1, and when it is 0."""
    size: int | None = Field(None, ge=1, strict=True)
    """Retained rows in each training set, for a property; by default `train.share` of the most possible."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = [self.column is not None, bool(self.value), self.shares is not None]
        if self.group is not None and any(given):
            raise ValueError(
                "a study has one kind of secret: give `group`, or `column`, `value` and `shares`"
            )
        if (any(given) or self.size is not None) and not all(given):
            raise ValueError("a property needs all of `column`, `value` and `shares`, such as [0.3, 0.05]")
        return self

    @property
    def kind(self) -> Literal["sample", "group", "property"]:
        return "group" if self.group is not None else "property" if self.column is not None else "sample"


def names_path(key: str, value: str) -> bool:
    """Whether this value (or list item) of a dotted key is a path, and not a built-in word."""
    if key == "model.base":
        return value.startswith((".", "~")) or Path(value).is_absolute()
    if key == "forget.select":
        return value != "random" and not value.startswith(CLASS_PREFIX)
    if key == "data.source":
        return value not in BUILT_IN
    return key in ("data.folder", "data.exclude", "data.validation")
