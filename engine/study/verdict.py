"""The [verdict] section."""

from pydantic import Field, field_validator

from .section import Section

FEWEST_REFERENCES = 20


def reference_size(retained: int) -> int:
    """Each leaves out a random hundredth of the rows, so that a deterministic recipe's models differ."""
    return retained - max(1, retained // 100)


class VerdictSettings(Section):
    references: int = Field(0, ge=0, le=65_536, strict=True)
    """More models, each on 99% of the retained samples, for verdicts on an owner who trained on all."""

    @field_validator("references")
    @classmethod
    def _enough(cls, references: int) -> int:
        if 0 < references < FEWEST_REFERENCES:
            raise ValueError(
                f"{references} models allow no verdict at the level 0.05. Use at least {FEWEST_REFERENCES}, "
                "and better 128."
            )
        return references
