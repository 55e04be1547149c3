"""What should be done about a study, the most pressing first, with the figures that speak for each step."""

from dataclasses import dataclass, replace
from functools import lru_cache

import pandas as pd

from ..errors import UserError
from ..locations import work_folder
from ..models.estimators.recipes import BUILT_IN
from ..reading.convex import recomputable
from ..reading.replication import decoy_percentiles
from ..reading.tradeoff import pareto
from ..reading.view import View
from ..store.attributes import attribute_table
from ..store.reader import Results
from ..store.record import StoredSettings
from ..study.loading import load_study, presets
from ..study.training import is_user_code
from ..study.unlearning import method_timing
from ..verdict.surrogates.leak import Leak
from ..verdict.surrogates.plan import SELDOM
from .attribute import assess_attribute, leading
from .audit import FAIR_ERROR, Audit, Cheat, Grade, assess_audit, cheat_of
from .exposure import Exposure, assess_exposure
from .rehearsal import Rehearsal, advised_terms, rehearse

STUDY_FILE = "study.toml"
_MOST_LEFT_OUT = 0.1
"""The share of the retained data that it is reasonable to give up."""


@dataclass(frozen=True)
class Mend:
    """The study failed its health check, or measured nothing."""


@dataclass(frozen=True)
class Check:
    """An owner who retrains has a cheaper and sharper test than any study's verdict."""


@dataclass(frozen=True)
class Certify:
    rehearsal: Rehearsal
    cheat: Cheat
    leak: Leak | None = None


@dataclass(frozen=True)
class NoVerdict:
    because: str


@dataclass(frozen=True)
class Distrust:
    audit: Audit
    canaries: bool
    """No plan of this study would do better."""
    lazier: Cheat | None = None
    """The nearest cheat whom these queries do catch."""


@dataclass(frozen=True)
class Protect:
    exposure: Exposure
    leave_out: bool


@dataclass(frozen=True)
class LimitQueries:
    exposure: Exposure


@dataclass(frozen=True)
class CoverEveryone:
    exposure: Exposure


@dataclass(frozen=True)
class MoreSurrogates:
    noise: float
    """The advantage that one decoy in a hundred reaches."""


@dataclass(frozen=True)
class DesignQueries:
    error: float
    advantage: float
    forced: float


@dataclass(frozen=True)
class UseSurrogates:
    """An exact study's auditor knows more than real ones do."""


@dataclass(frozen=True)
class LimitModel:
    table: str
    attack: pd.Series


@dataclass(frozen=True)
class ProtectColumns:
    imputer: pd.Series


Advice = (
    Mend | Check | Certify | NoVerdict | Distrust | Protect | LimitQueries | CoverEveryone | MoreSurrogates
    | DesignQueries | UseSurrogates | LimitModel | ProtectColumns
)  # fmt: skip


@lru_cache(maxsize=32)
def advise(results: Results, view: View, leak: bool = False) -> tuple[Advice, ...]:
    """For a completed view. A plan's `leak` takes seconds to measure."""
    if results.record.facts.failed_checks:
        return (Mend(),)
    if not results.kind.audits:
        return (_of_attribute(results),)
    audit = assess_audit(results, view)
    if results.kind.exact:
        return *([] if audit is None else _of_exact(results, view, audit)), UseSurrogates()
    steps = [] if audit is None else _about_the_audit(results, view, audit)
    if leak and steps and isinstance(last := steps[-1], Certify):
        steps[-1] = replace(last, leak=last.rehearsal.leak)
    return tuple(steps + _about_the_leak(results, view)) or (Mend(),)


def _about_the_audit(results: Results, view: View, audit: Audit) -> list[Advice]:
    step: Advice
    try:
        rehearsal = rehearse(results, advised_terms(results, view.method, view.eta))
    except UserError as error:
        works, step = False, NoVerdict(str(error))
    else:
        plan = rehearsal.plan
        works = max(plan.cleared_on_work_alone or 0, plan.at(plan.eta).dishonest) >= SELDOM
        step = Certify(rehearsal, audit.cheat) if plan.calibrated else NoVerdict(rehearsal.remarks[0])
    works |= audit.grade <= Grade.FAIR
    if view.method == "retrain" and _can_check(results):
        return [Check(), step] if works and isinstance(step, Certify) else [Check()]
    distrust = Distrust(audit, not works, _lazier(results, view))
    return [distrust] if not works else [distrust, step] if audit.grade >= Grade.USELESS else [step]


def _can_check(results: Results) -> bool:
    """Whether the study is an owner's: of a real deletion request, with a recipe that `check` can fit."""
    settings = results.record.settings
    if not (results.kind.trains and settings.given["data"]["label"]):
        return False
    kind, request = settings.given["model"]["kind"], settings.given["forget"]["select"]
    owners = results.record.facts.owner_train_size is not None or request in settings.files
    return owners and (kind in BUILT_IN or is_user_code(kind))


def _lazier(results: Results, view: View) -> Cheat | None:
    caught = pareto(results, view.without("eta")).query(f"error <= {FAIR_ERROR}")["eta"]
    if caught.empty:
        return None
    return cheat_of(results, str(view.method), caught[(caught - view.eta).abs().idxmin()])


def _about_the_leak(results: Results, view: View) -> list[Advice]:
    exposure, steps = assess_exposure(results, view), list[Advice]()
    if exposure.named:
        few = exposure.named <= _MOST_LEFT_OUT * exposure.tested
        steps.append(Protect(exposure, few and can_leave_out(results)))
    if exposure.worse_directly:
        steps.append(LimitQueries(exposure))
    if exposure.untested:
        steps.append(CoverEveryone(exposure))
    elif not exposure.named and (decoys := decoy_percentiles(results, view, "advantage")) is not None:
        steps.append(MoreSurrogates(decoys.set_index("percentile").loc[99, "value"]))
    return steps


def _of_exact(results: Results, view: View, audit: Audit) -> list[Advice]:
    if audit.grade >= Grade.USELESS:
        return [Distrust(audit, False)]
    if not (recomputable(results) and results.record.facts.plane):
        return []
    point = pareto(results, view).iloc[0]
    return [DesignQueries(point["error"], point["advantage"], point["bound"])]


def _of_attribute(results: Results) -> Advice:
    chosen = leading(results)
    if (lead := (leak := assess_attribute(results, chosen)).lead) is not None:
        return LimitModel("accuracy" if leak.by_guessing_alone else "ppv", lead)
    rows = attribute_table(results, "ppv", chosen.without("attack")).query("role == 'imputer' and ppv == ppv")
    return ProtectColumns(rows.loc[rows["ppv"].idxmax()]) if len(rows) else Mend()


def can_leave_out(results: Results) -> bool:
    """A second list would replace the study's own `data.exclude`, and bring those samples back."""
    record = results.record
    return (
        results.kind.trains
        and record.facts.secret_kind == "sample"
        and not record.settings.given["data"].get("exclude")
    )


def study_to_run(results: Results) -> str:
    """What `run` takes for this study. A preset's name means the preset, whatever was set beside it."""
    if results.name in presets():
        same = StoredSettings.of(load_study(results.name)[0]).given == results.record.settings.given
        return results.name if same else STUDY_FILE
    return results.name if work_folder(results.path.parent, results.name).is_dir() else STUDY_FILE


def seconds_to_run(results: Results) -> float:
    repeated = set(map(method_timing, results.record.facts.methods))
    return sum(each for stage, each in results.record.timings.items() if stage not in repeated)
