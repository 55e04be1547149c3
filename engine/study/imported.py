"""The settings of a study whose responses were made elsewhere."""

from typing import Literal

from pydantic import Field

from .audit import AuditSettings, StoreSettings
from .defence import DefenceSettings
from .section import Section


class ImportedStudy(Section):
    kind: Literal["imported"] = "imported"
    seed: int = Field(0, strict=True)
    """Draws the query sets and the decoys."""
    fingerprint: str = ""
    """The fingerprint of the imported arrays; `import` fills it in."""
    audit: AuditSettings = AuditSettings()
    defence: DefenceSettings = DefenceSettings()
    store: StoreSettings = StoreSettings()
