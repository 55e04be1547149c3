"""A study's own defence, applied to all that the audit will see."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...arrays import Floats, Ints, Strings
from ...data.tables import read_table
from ...errors import UserError, abridge
from ...seeds import generator
from ...study.defence import DefenceSettings
from ...study.surrogates import ImportedStudy, SurrogateStudy
from ..cube import Cube, Probes
from ..evidence import Evidence
from ..guide import Guide
from ..listed import Listed
from ..scoring import guided_through
from .outputs import coarsened, describe, release


def released(cube: Cube, defence: DefenceSettings, budget: int, seed: int) -> Cube:
    """Each endpoint's answers through an output defence, with noise of its own."""
    responses = {
        endpoint: release(
            margins, defence, budget, generator(seed, "release", endpoint.method, f"{endpoint.eta:g}")
        )
        for endpoint, margins in cube.responses.items()
    }
    skipping = {
        method: release(margins, defence, budget, generator(seed, "release", method, "skipping"))
        for method, margins in cube.skipping.items()
    }
    return replace(cube, responses=responses, skipping=skipping, guide=_guide_behind(cube, defence))


def _guide_behind(cube: Cube, defence: DefenceSettings) -> Guide | None:
    """With the first method's gains multiplied in, because a results file keeps one guide and no gains."""
    guide = guided_through(cube, lambda margins: coarsened(margins, defence)).guide
    if guide is None:
        return None
    gains = guide.gains[cube.methods[0]]
    own = guide.own * np.append(gains[cube.secrets.probe], np.ones(len(guide.unvaried)))
    scaled = Guide.of(
        guide.shared * gains[cube.probes.roles != "retained"].astype(np.float16), own, guide.unvaried
    )
    return replace(scaled, scale=scaled.scale * guide.scale, from_pilots=guide.from_pilots)


def defended(evidence: Evidence, study: SurrogateStudy | ImportedStudy, listed: Listed) -> Evidence:
    defence, budget = study.defence, listed.budget(study.audit)
    if not defence.active:
        return evidence

    def through(margins: Floats, *purpose: str | int) -> Floats:
        return release(margins, defence, budget, generator(study.seed, "release", *purpose))

    cube = released(evidence.cube, defence, budget, study.seed)
    if (kept := answered_probes(cube, defence, listed.ids)) is not None:
        cube = replace(restricted(cube, kept), score_only=defence.score_only)
        return replace(evidence, cube=cube, subsets=(), retrained=None)
    subsets = tuple(
        replace(part, honest=through(part.honest, place, 1), dishonest=through(part.dishonest, place, 0))
        for place, part in enumerate(evidence.subsets)
    )
    retrained = None if evidence.retrained is None else through(evidence.retrained, "retrained")
    return replace(evidence, cube=cube, subsets=subsets, retrained=retrained)


def defence_facts(study: SurrogateStudy | ImportedStudy, listed: Listed) -> dict[str, object]:
    """`defence` is the sentence that every command and page shows beside a defended study's numbers."""
    facts: dict[str, object] = {"defence_budget": listed.budget(study.audit)}
    if study.defence.score_only:
        facts["defence"] = (
            f"This study's held-out advantages are the reader's, with {describe(study.defence)}. Whoever "
            "runs the audit still sees the responses, which the paper's estimates and `compare`'s "
            "transcripts describe."
        )
    elif study.defence.active:
        facts["defence"] = (
            f"This study's errors and leaks are of the defended responses, with {describe(study.defence)}."
        )
    return facts


def answered_probes(cube: Cube, defence: DefenceSettings, listed: Strings | None) -> Ints | None:
    """Where they are not all. The reader of a score chooses no query, so cannot ask about a secret."""
    if defence.allowed is not None:
        return allowed_probes(cube, defence.allowed, listed)
    if not defence.score_only:
        return None
    kept = np.flatnonzero(cube.probes.roles != "retained")
    if not len(kept) or not set(cube.etas) - {1}:
        raise UserError(
            "defence.score_only needs a score: a dishonest owner, and queries that are not retained samples. "
            "Add those to the study, or remove the key."
        )
    if listed is not None and len(refused := np.setdiff1d(listed, cube.probes.ids[kept])):
        raise UserError(f"A score cannot rest on {abridge(refused)}. Remove them from audit.queries.")
    return kept


def allowed_probes(cube: Cube, allowed: str, listed: Strings | None) -> Ints:
    """Those that the owner answers, ascending."""
    table = read_table(Path(allowed), ("sample",))
    kept = np.unique(table.positions("sample", cube.probes.ids, what="a probe of this study", repeats=True))
    if len(retained := kept[cube.probes.roles[kept] == "retained"]):
        raise UserError(
            f"defence.allowed lists retained samples ({abridge(cube.probes.ids[retained])}), which is what "
            "the list is there to prevent. Remove them."
        )
    if listed is not None and len(refused := np.setdiff1d(listed, cube.probes.ids[kept])):
        raise UserError(
            f"audit.queries has samples that defence.allowed does not: {abridge(refused)}. Add them to the "
            "one list, or remove them from the other."
        )
    return kept


def restricted(cube: Cube, kept: Ints) -> Cube:
    """Without any other probe, so that no secret can be asked about itself or through its neighbours."""
    columns = np.cumsum(cube.probes.roles != "retained")[kept] - 1
    return replace(
        cube.mapped(lambda margins: margins[:, kept]),
        probes=Probes(cube.probes.ids[kept], cube.probes.roles[kept]),
        secrets=replace(cube.secrets, probe=np.full_like(cube.secrets.probe, -1), neighbours=None),
        guide=cube.guide and replace(cube.guide, shared=cube.guide.shared[:, columns]),
    )
