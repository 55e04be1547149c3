"""A study's own defence, applied to all that the audit will see."""

from dataclasses import replace

from ...arrays import Floats
from ...seeds import generator
from ...study.defence import DefenceSettings
from ...study.imported import ImportedStudy
from ...study.surrogates import SurrogateStudy
from ..cube import Cube
from ..evidence import Evidence
from ..listed import listed_queries
from .outputs import describe, release
from .restriction import allowed_probes, restricted


def longest_transcript(study: SurrogateStudy | ImportedStudy) -> int:
    """The number of answers that output DP is composed over."""
    listed = listed_queries(study.audit)
    return study.audit.max_budget if listed is None else len(listed)


def released(cube: Cube, defence: DefenceSettings, budget: int, seed: int) -> Cube:
    """Each endpoint's answers through an output defence, with noise of its own."""
    responses = {
        endpoint: release(
            margins, defence, budget, generator(seed, "release", endpoint.method, f"{endpoint.eta:g}")
        )
        for endpoint, margins in cube.responses.items()
    }
    return replace(cube, responses=responses)


def defended(evidence: Evidence, study: SurrogateStudy | ImportedStudy) -> Evidence:
    defence, budget = study.defence, longest_transcript(study)
    if not defence.active:
        return evidence

    def through(margins: Floats, *purpose: str | int) -> Floats:
        return release(margins, defence, budget, generator(study.seed, "release", *purpose))

    cube = released(evidence.cube, defence, budget, study.seed)
    if defence.allowed is not None:
        cube = restricted(cube, allowed_probes(cube, defence.allowed, study.audit))
        return replace(evidence, cube=cube, subsets=(), retrained=None)
    subsets = tuple(
        replace(part, honest=through(part.honest, place, 1), dishonest=through(part.dishonest, place, 0))
        for place, part in enumerate(evidence.subsets)
    )
    retrained = None if evidence.retrained is None else through(evidence.retrained, "retrained")
    return replace(evidence, cube=cube, subsets=subsets, retrained=retrained)


def defence_facts(study: SurrogateStudy | ImportedStudy) -> dict[str, object]:
    """`defence` is the sentence that every command and page shows beside a defended study's numbers."""
    facts: dict[str, object] = {"defence_budget": longest_transcript(study)}
    if study.defence.active:
        facts["defence"] = (
            f"This study's errors and leaks are of the defended responses, with {describe(study.defence)}."
        )
    return facts
