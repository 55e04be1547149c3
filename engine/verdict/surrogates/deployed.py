"""The way in to a verdict, on a deployed model's responses or on its weights."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...audit.defence.outputs import release
from ...errors import UserError
from ...models.learner import MismatchedWeights
from ...models.learners import registration
from ...seeds import generator
from ...store.reader import Results
from ...study.training import is_user_code
from ..responses import Responses
from .plan import AuditPlan, Choice, make_plan
from .setup import Terms
from .study_data import read_study_data
from .verify import NO_PLAN, Verdict, agreed_setup, judge, verify_responses

_ENCODING = (
    "Weights are run on the study's own encoding of the table: its order of columns, its one-hot categories "
    "and its scaling. Weights that were trained on another encoding give meaningless responses. In that case "
    "query the model through its own preprocessing, with `unlearn-audit ask PLAN --function FILE.py:NAME`."
)


@dataclass(frozen=True)
class Deployed:
    responses: Path | None = None
    weights: Path | None = None
    scale: str | None = None
    study_file: str | None = None
    """Where the study's data and code are, for `weights`."""

    @property
    def path(self) -> Path:
        given = [path for path in (self.responses, self.weights) if path]
        if len(given) != 1:
            raise UserError("A verdict needs the model's answers. Give either --responses or --weights.")
        return given[0]


def verify_model(results: Results, model: Deployed, terms: Terms, plan: AuditPlan | None) -> Verdict:
    if model.responses:
        return verify_responses(results, model.path, terms, plan, model.scale)
    return _verify_weights(results, model.path, terms, plan, model.study_file)


def _verify_weights(
    results: Results, path: Path, terms: Terms, plan: AuditPlan | None, study_file: str | None
) -> Verdict:
    """Asks the plan's queries, or else those that a plan would hold by default."""
    setup, found = agreed_setup(results, terms, plan), read_study_data(results, study_file)
    kind = found.study.model.kind
    if is_user_code(kind) and study_file is None:
        raise UserError(
            "The study's model is your own code, which a results file may not start. Name the study's file "
            "with --study."
        )
    asked = plan or make_plan(results, terms, Choice(), study_file)[0]
    learner = registration(kind).load(found.study, found.data, "cpu")
    encoded = learner.scale.name == "margin" and found.data.dataset.table is not None
    try:
        values = learner.respond_saved(path, found.rows(asked.ids)).astype(np.float64)
    except MismatchedWeights as error:
        raise UserError(f"{error} {_ENCODING}" if encoded else str(error)) from error
    if not np.isfinite(values).all():
        raise UserError(
            f"The model in {path.name} gives responses that are not finite. Save its weights again."
        )
    # The surrogates' stored responses went through the study's defence, so these must too.
    budget = results.record.facts.defence_budget or len(values)
    random = generator(0, setup.digest, values.tobytes().hex())
    values = release(values, results.record.settings.defence, budget, random).astype(np.float64)
    verdict = judge(results, setup, Responses(setup.find(asked.ids), values), asked, asked.designed_on)
    warnings = [_ENCODING] * (encoded and verdict.reason == "unlike") + verdict.warnings
    return replace(verdict, plan=plan.hash if plan else None, warnings=warnings + [NO_PLAN] * (not plan))
