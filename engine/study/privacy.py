"""The [train.private] and [unlearn.private] sections, and what they guarantee."""

from pydantic import Field

from .section import Section


class PrivateSettings(Section):
    epsilon: float = Field(1.0, gt=0, le=1_000, strict=True)
    """ε for the whole stage. The noise is the least that Opacus's accountant allows for it."""
    delta: float = Field(1e-5, gt=0, lt=1, strict=True)
    """δ for the whole stage; keep it well below one over the number of training samples."""
    clip: float = Field(4.0, gt=0, strict=True)
    """The largest norm that one sample's gradient may have."""
