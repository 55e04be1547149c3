"""The way in to a verdict, on a deployed model's responses or on its weights."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...audit.defence.outputs import release
from ...errors import UserError
from ...models.learner import MismatchedWeights
from ...models.learners import registration
from ...progress import SILENT, Progress
from ...seeds import generator
from ...store.reader import Results
from ...study.training import is_user_code
from ..ask.ask import Asking, answers
from ..ask.queries import plan_queries
from ..responses import Responses, Source, source_name
from .plan import AuditPlan, Choice, make_plan
from .setup import AuditSetup, Terms
from .study_data import read_study_data
from .verify import NO_PLAN, Verdict, agreed_setup, judge, verify_responses

_ENCODING = (
    "Weights are run on the study's own encoding of the table: its order of columns, its one-hot categories "
    "and its scaling. Weights that were trained on another encoding give meaningless responses. In that case "
    "query the model through its own preprocessing, with --function FILE.py:NAME."
)


@dataclass(frozen=True)
class Deployed:
    """One of `responses`, `weights` and `asking`."""

    responses: Source | None = None
    weights: Path | None = None
    asking: Asking | None = None
    scale: str | None = None
    study_file: str | None = None
    """Where the study's data and code are, for `weights`, or for `asking` with no plan."""

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.responses, self.weights, self.asking)) != 1:
            raise UserError(
                "A verdict needs the model's answers. Give one of --url, --function, --checkpoint, "
                "--responses and --weights."
            )

    @property
    def name(self) -> str:
        if self.asking:
            return self.asking.model.name
        return f"the weights in {self.weights.name}" if self.weights else source_name(self.responses)


def verify_model(
    results: Results, model: Deployed, terms: Terms, plan: AuditPlan | None, progress: Progress = SILENT
) -> tuple[Verdict, Source]:
    """The verdict, and what it was given on. With no plan, a model is asked what one would hold."""
    if model.responses is not None:
        return verify_responses(results, model.responses, terms, plan, model.scale), model.responses
    setup = agreed_setup(results, terms, plan)  # A mistake in the terms must not cost any queries.
    asked = plan or make_plan(results, terms, Choice(), model.study_file, features=not model.weights)[0]
    source: Source
    if model.asking is not None:
        source = answers(plan_queries(asked, model.asking.classes), model.asking, progress)
        verdict = verify_responses(results, source, terms, asked)
    else:
        assert model.weights is not None
        source = model.weights
        verdict = _verify_weights(results, source, setup, asked, model.study_file)
    return verdict if plan else replace(verdict, plan=None, warnings=[*verdict.warnings, NO_PLAN]), source


def _verify_weights(
    results: Results, path: Path, setup: AuditSetup, asked: AuditPlan, study_file: str | None
) -> Verdict:
    found = read_study_data(results, study_file)
    kind = found.study.model.kind
    if is_user_code(kind) and study_file is None:
        raise UserError(
            "The study's model is your own code, which a results file may not start. Name the study's file "
            "with --study."
        )
    learner = registration(kind).load(found.study, found.data, "cpu")
    encoded = learner.task.has_cells and found.data.dataset.table is not None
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
    return replace(
        verdict, warnings=[_ENCODING] * (encoded and verdict.reason == "unlike") + verdict.warnings
    )
