"""Trying a user's methods before any long work, so that a slip costs seconds and not the training."""

from ...study.training import is_user_code
from ...study.unlearning import UnlearnSettings
from ..training.paths import make_stack
from ..training.setup import Setup
from ..unlearning.endpoints import visit_endpoints
from ..unlearning.job import Job, find_method
from ..unlearning.strength import pilot_group


def try_methods(setup: Setup, unlearn: UnlearnSettings) -> None:
    """Each of the user's methods, once through on one untrained model."""
    honest = unlearn.model_copy(update={"etas": (1.0,)})
    for name in filter(is_user_code, unlearn.methods):
        method, group = find_method(name), pilot_group(setup).part(slice(1))
        rate = method.published_rate if isinstance(unlearn.strength, str) else unlearn.strength
        job = Job.of(setup, honest, group, make_stack(setup, group).weights(), rate)
        list(visit_endpoints(job, method))
