"""Which learner serves each `model.kind`, and which methods it has. Reading this needs no torch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ..data.preparation import StudyData
from ..errors import UserError, suggest
from ..study.surrogates import SurrogateStudy
from ..study.training import is_user_code
from .estimators.recipes import BUILT_IN, Recipe, require_estimator
from .learner import Learner


@dataclass(frozen=True)
class Registration:
    load: Callable[[SurrogateStudy, StudyData, str], Learner]
    methods: Mapping[str, int]
    """The built-in ones, each with its revision. Raise that when a change to the method changes its results:
    it enters the checkpoints' key, so that stale ones are not reused."""


def _networks(study: SurrogateStudy, data: StudyData, device: str) -> Learner:
    from .networks import NetworkLearner

    task = data.dataset.task
    if not task.has_classes and (refused := [name for name in study.unlearn.methods if name in NEED_CLASSES]):
        others = ", ".join(name for name in NETWORKS.methods if name not in NEED_CLASSES)
        raise UserError(
            f"unlearn.methods: {refused[0]} works on wrong labels or on probabilities, and {task.name} has "
            f"neither. Choose from {others}, or name a function of your own as file.py:function."
        )
    return NetworkLearner(study, data, device)


def _estimators(study: SurrogateStudy, data: StudyData, device: str) -> Learner:
    from .estimators.learner import EstimatorLearner

    if study.model.kind == "logistic" and not (task := data.dataset.task).has_classes:
        raise UserError(f'A logistic model needs classes. For {task.name}, set model.kind = "linear".')
    for method in study.unlearn.methods:
        if _needs_a_network(method):
            raise UserError(
                f"unlearn.methods: {method} changes a network's weights, and model.kind is an estimator. Set "
                'unlearn.methods = ["retrain"], or name a function of your own as file.py:function.'
            )
    return EstimatorLearner(study, data, device)


def _users(study: SurrogateStudy, data: StudyData, device: str) -> Learner:
    """A function may return a torch module or an estimator. One that is both goes by the study's methods."""
    found = Recipe.of(study, data.dataset).build(0)
    module = hasattr(found, "named_parameters") and hasattr(found, "forward")
    estimator = hasattr(found, "fit") and hasattr(found, data.dataset.supervised.predicts_by)
    if module and (not estimator or any(map(_needs_a_network, study.unlearn.methods))):
        return _networks(study, data, device)
    require_estimator(study.model.kind, found, data.dataset.supervised)
    return _estimators(study, data, device)


def _needs_a_network(method: str) -> bool:
    return method in NETWORKS.methods and method not in ESTIMATORS.methods


NEED_CLASSES = ("bad_teacher", "random_labels", "salun", "scrub")
ESTIMATORS = Registration(_estimators, {"retrain": 0})
NETWORKS = Registration(
    _networks,
    {
        "bad_teacher": 1,
        "finetune": 0,
        "ga": 0,
        "neggrad_plus": 0,
        "random_labels": 0,
        "retrain": 0,
        "salun": 0,
        "scrub": 0,
    },
)


def _language(study: SurrogateStudy, data: StudyData, device: str) -> Learner:
    from .language.learner import LanguageLearner

    return LanguageLearner(study, data, device)


LANGUAGE = Registration(_language, dict.fromkeys(("ga", "grad_diff", "npo", "retrain", "rmu", "simnpo"), 0))

LEARNERS = {"mlp": NETWORKS, "cnn": NETWORKS, "resnet18": NETWORKS, "language": LANGUAGE}
LEARNERS |= dict.fromkeys(BUILT_IN, ESTIMATORS)


def registration(kind: str) -> Registration:
    if is_user_code(kind):
        return Registration(_users, NETWORKS.methods)
    if kind not in LEARNERS:
        raise UserError(
            f"model.kind: there is no model {kind!r}. {suggest(kind, LEARNERS)} "
            "Name a model of your own as file.py:function."
        )
    return LEARNERS[kind]


def check_methods(kind: str, methods: Iterable[str]) -> None:
    known = registration(kind).methods
    for method in methods:
        if method not in known and not is_user_code(method):
            elsewhere = any(method in each.methods for each in LEARNERS.values())
            cause = f"the model {kind!r} has no method" if elsewhere else "there is no method"
            raise UserError(
                f"unlearn.methods: {cause} {method!r}. {suggest(method, known)} "
                "Name a method of your own as file.py:function."
            )


def revised(kind: str, method: str) -> str:
    """A method's name as a checkpoint's key holds it. Revision 0 adds nothing."""
    revision = registration(kind).methods.get(method)
    return f"{method}@{revision}" if revision else method
