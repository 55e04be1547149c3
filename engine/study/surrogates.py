"""A study of surrogate models, trained and unlearned here or imported, whose responses are audited."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from .audit import AuditSettings, StoreSettings
from .data import DataSettings, ForgetSettings, SecretsSettings
from .defence import DefenceSettings
from .language import check_language
from .paths import short_name
from .section import Section, Seed
from .task import check_task
from .training import ModelSettings, TrainSettings
from .unlearning import UnlearnSettings, check_private
from .verdict import VerdictSettings


class SurrogateStudy(Section):
    kind: Literal["surrogates"] = "surrogates"
    """The kind of study."""
    seed: Seed = 0
    """Every random choice follows from it."""
    data: DataSettings = Field(default_factory=DataSettings)
    secrets: SecretsSettings = Field(default_factory=SecretsSettings)
    forget: ForgetSettings = Field(default_factory=ForgetSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    unlearn: UnlearnSettings = Field(default_factory=UnlearnSettings)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    verdict: VerdictSettings = Field(default_factory=VerdictSettings)
    defence: DefenceSettings = Field(default_factory=DefenceSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)

    @model_validator(mode="before")
    @classmethod
    def _text_has_no_copies(cls, given: Any) -> Any:
        match given:
            case {"model": {"kind": "language"}} if isinstance(forget := given.get("forget", {}), dict):
                return given | {"forget": {"copies": 0} | forget}
        return given

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if "fixed" in self.audit.protocols and self.audit.queries is None:
            raise ValueError("audit.protocols has `fixed`, which needs a table of queries in audit.queries.")
        check_language(self)
        check_task(self.data.named_task, self)
        if self.train.target_accuracy is not None and not self.data.tuning:
            raise ValueError(
                "train.target_accuracy is judged on samples that are never queried. Set data.tuning to a "
                "count or a share of them, such as 0.05."
            )
        names = [short_name(method) for method in self.unlearn.methods]
        if len(set(names)) < len(names):
            raise ValueError("unlearn.methods has two files of the same name and function. Rename one.")
        check_private(self.model, self.train, self.unlearn)
        return self


class ImportedStudy(Section):
    kind: Literal["imported"] = "imported"
    seed: int = Field(0, strict=True)
    """Draws the query sets and the decoys."""
    fingerprint: str = ""
    """The fingerprint of the imported arrays; `import` fills it in."""
    audit: AuditSettings = AuditSettings()
    defence: DefenceSettings = DefenceSettings()
    store: StoreSettings = StoreSettings()
