"""One surrogate's weights at one endpoint. Only trained ones are kept, so its unlearning is done again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...data.preparation import StudyData
from ...errors import UserError, abridge, suggest
from ...models.learner import Request
from ...models.learners import registration
from ...study.paths import short_name
from ...study.surrogates import SurrogateStudy
from ...study.training import is_user_code
from ...workfolder.layout import Layout
from ...workfolder.manifest import read_manifest
from .checkpoint_format import read_outcomes, read_strength, read_weights
from .plan import Plan
from .samples import Samples, order_probes

ROUNDING = 1e-3


@dataclass(frozen=True)
class Wanted:
    surrogate: int
    method: str | None
    eta: float
    runs_code: bool
    """Whether the user named the study's file. A results file alone may start no code."""


def save_surrogate(study: SurrogateStudy, data: StudyData, work: Path, wanted: Wanted, folder: Path) -> str:
    """Write it into `folder`, and say how closely it gives the study's responses."""
    method, (number, eta) = _checked(study, wanted), (wanted.surrogate, wanted.eta)
    if folder.is_file() or any(folder.glob("*")):
        raise UserError(f"{folder} is not an empty folder. Choose another --out.")
    manifest, samples = read_manifest(work), Samples.of(data)
    layout = Layout(work, study, data.fingerprint, manifest.code if manifest else {})
    plan, strength = (
        Plan(layout, samples, order_probes(samples, study)),
        read_strength(layout.strength(method)),
    )
    trained, answered = plan.trained(), plan.unlearned(method) if eta else plan.trained_responses()
    if strength is None or number in trained.missing() | answered.missing():
        raise UserError(
            f"{work} does not hold this surrogate's checkpoints. Run the study again to make them."
        )
    learner = registration(study.model.kind).load(study, data, "auto").settled(trained.series.precision())
    probes, alone = plan.shared.rows, range(number, number + 1)
    request = Request(method, study.unlearn.etas, strength.rate, samples.forget, probes, len(probes))
    stored = read_outcomes(answered.series, alone)[eta].responses[0, : len(probes)]
    # Rounding depends on a model's companions, and training can magnify it. Alone is far quicker, though.
    for models in (alone, next(held for held in answered.series.held() if number in held)):
        group, weights = learner.group(models), read_weights(trained.series, models)
        found = learner.save_endpoint(group, weights, request, eta, models.index(number), folder)
        if (off := np.abs(found - stored).max()) <= ROUNDING:
            return f"Wrote {folder}. It gives the study's responses, within {ROUNDING}."
    return (
        f"Wrote {folder}. Warning: its responses are up to {off:.2g} from the study's. Its unlearning was "
        "done again, and other hardware, threads or code take another path, as another seed would."
    )


def _checked(study: SurrogateStudy, wanted: Wanted) -> str:
    """The method, as the study names it."""
    if not study.model.base:
        raise UserError("Only a language model's surrogates can be exported. Leave out --surrogate.")
    if not 0 <= wanted.surrogate < study.train.models:
        raise UserError(f"--surrogate is {wanted.surrogate}. Give 0 to {study.train.models - 1}.")
    if wanted.eta not in (etas := sorted({0, 1, *study.unlearn.etas})):
        raise UserError(f"--eta is {wanted.eta:g}. The study has {abridge(f'{eta:g}' for eta in etas)}.")
    methods = {short_name(method): method for method in study.unlearn.methods}
    if (name := wanted.method or next(iter(methods))) not in methods:
        raise UserError(f"The study has no method {name!r}. {suggest(name, methods)}")
    if wanted.eta and is_user_code(name) and not wanted.runs_code:
        raise UserError(
            f"{name} is your own code, which a results file may not start. Name the study's file with "
            "--study."
        )
    return methods[name]
