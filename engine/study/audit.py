"""The [audit] and [store] sections."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from .section import Formerly, Section

Protocol = Literal["random", "forget", "target", "neighbours", "strongest", "fixed"]
Previews = Annotated[bool | None, Formerly(True)]
"""See `own_data.keeps_rows`."""


class AuditSettings(Section):
    protocols: tuple[Protocol, ...] = Field(("random", "forget", "target"), min_length=1)
    """Where the queries come from."""
    max_budget: int = Field(30, ge=1, strict=True)
    """The largest number of queries, T."""
    repeats: int = Field(30, ge=1, strict=True)
    """Query sets drawn for each protocol."""
    queries: str | None = None
    """A table with a `sample` column: the `fixed` protocol, which replaces the others."""
    response: Literal["margin", "posterior"] = "margin"
    """What the auditor scores: the response as it is, or a classifier's true-class posterior."""
    auditor: str = "auto"
    """Who infers membership: `diagonal`, `covariance`, `guided`, `itself`, or the best (`auto`)."""
    decoys: int = Field(10_000, ge=1_000, strict=True)
    """Membership columns that no model was trained on; they give every noise floor."""
    tracked: int = Field(1_000, ge=1_000, strict=True)
    """Secrets in the random subset that the curves over all budgets use."""

    @field_validator("protocols")
    @classmethod
    def _distinct(cls, protocols: tuple[Protocol, ...]) -> tuple[Protocol, ...]:
        return tuple(dict.fromkeys(protocols))


class StoreSettings(Section):
    previews: Previews = None
    """Store each sample's row or image; by default only for public data. `false` leaves out labels too."""
    decimals: int | None = Field(None, ge=0, le=6, strict=True)
    """Round the responses to this many decimals before the audit, for a smaller file."""
