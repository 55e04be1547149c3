"""What every part of a study file has in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Seed = Annotated[int, Field(ge=0, lt=2**63, strict=True)]


class Formerly:
    """Marks a key's earlier defaults, oldest first: `copies: Annotated[int, Formerly(0)] = 3`.

    For a new key, the first is the value that means what studies did before there was such a key.
    """

    def __init__(self, *defaults: Any) -> None:
        self.defaults = defaults


class Section(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def defaults(cls, key: str) -> list[Any]:
        """Every default that the key has had, ending with today's."""
        field = cls.model_fields[key]
        former = [value for mark in field.metadata if isinstance(mark, Formerly) for value in mark.defaults]
        return [*former, field.get_default(call_default_factory=True)]

    def is_chosen(self, key: str) -> bool:
        """Whether the value can only be the user's, because it never was a default."""
        return getattr(self, key) not in self.defaults(key)

    def identity(self, *without: str) -> dict[str, Any]:
        """What names a checkpoint. A key at its first default is left out, so that neither a new key nor a
        new default changes the name of the same settings."""
        return {
            key: value.identity() if isinstance(value := getattr(self, key), Section) else dumped
            for key, dumped in self.model_dump(mode="json", exclude=set(without)).items()
            if getattr(self, key) != self.defaults(key)[0]
        }
