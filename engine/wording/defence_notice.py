"""What a defended study says before any of its numbers."""

from ..audit.defence.guarantees import guarantee
from ..store.reader import Results
from ..study.defence import DefenceSettings


def study_defence(results: Results, method: str) -> list[str]:
    """Whose responses a study's numbers are of, and what is promised about them. Empty for a plain study."""
    settings, facts = results.record.settings, results.record.facts
    defence = DefenceSettings.model_validate(settings.get("defence", {}))
    if not defence.active and not any(
        settings.get(stage, {}).get("private") for stage in ("train", "unlearn")
    ):
        return []
    promise = guarantee(settings, method, facts["secret_kind"], defence, facts.get("defence_budget", 1))
    return [*filter(None, [facts.get("defence")]), promise.statement]
