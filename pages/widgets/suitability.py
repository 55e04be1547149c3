"""Which pages apply to a study: for the navigation, and for the page that does not."""

from engine.reading.convex import recomputable
from engine.store.reader import Results

from .text import NotApplicable

_QUICK = "unlearn-audit run quick"
_OF_AUDITS = ("tradeoff", "alignment", "samples", "sample", "defences")


def obstacle(address: str, study: Results) -> NotApplicable | None:
    """Why the page has nothing to show for this study, and the command that makes one that it suits."""
    kind, facts, name = study.kind, study.record.facts, f"“{study.name}”"
    if address in _OF_AUDITS and not kind.audits:
        return NotApplicable(f"{name} attacks a sensitive column, and audits no unlearning.", _QUICK)
    if address == "attributes" and kind.audits:
        return NotApplicable(f"{name} did not attack a sensitive column.", "unlearn-audit run attribute")
    if address == "methods" and not kind.estimated:
        return NotApplicable(f"{name} has no surrogates to compare methods on.", "unlearn-audit run methods")
    if address == "geometry" and not kind.exact:
        return NotApplicable(f"It needs exact endpoints, and {name} has none.", "unlearn-audit run convex")
    if address == "geometry" and kind.closed_form and not recomputable(study):
        command = "unlearn-audit run convex --set store.previews=true"
        return NotApplicable(
            f"{name} was stored without its samples and weights, and its data is not at hand.", command
        )
    if address == "alignment" and not kind.closed_form and not _has_alignment(study):
        because = f"γ_Q compares an honest owner's answers with a cheat's, and in {name} none differ."
        return NotApplicable(because, _QUICK)
    if address == "defences" and facts.failed_checks:
        return NotApplicable(f"{name} failed its health check, so no defence can be judged on it.", _QUICK)
    if address == "defences" and not kind.closed_form and not (kind.estimated and set(facts.etas) - {1}):
        return NotApplicable(f"{name} has no surrogates of a cheating owner to audit.", _QUICK)
    return None


def _has_alignment(study: Results) -> bool:
    return "alignment" in study.columns and bool(study.remembered("alignment", "gamma")["gamma"].count())
