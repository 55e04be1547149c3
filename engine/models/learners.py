"""Which learner serves each `model.kind`, and which methods it has. Reading this needs no torch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ..data.preparation import StudyData
from ..errors import UserError, suggest
from ..study.surrogates import SurrogateStudy
from ..study.training import is_user_code
from .learner import Learner


@dataclass(frozen=True)
class Registration:
    load: Callable[[SurrogateStudy, StudyData, str], Learner]
    methods: Mapping[str, int]
    """The built-in ones, each with its revision. Raise that when a change to the method changes its results:
    it enters the checkpoints' key, so that stale ones are not reused."""


def _networks(study: SurrogateStudy, data: StudyData, device: str) -> Learner:
    from .networks import NetworkLearner

    return NetworkLearner(study, data, device)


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


LANGUAGE = Registration(_language, {"ga": 0, "grad_diff": 0, "npo": 0, "retrain": 0, "simnpo": 0})

LEARNERS = {"mlp": NETWORKS, "cnn": NETWORKS, "resnet18": NETWORKS, "language": LANGUAGE}


def registration(kind: str) -> Registration:
    if is_user_code(kind):
        return NETWORKS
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
            raise UserError(
                f"unlearn.methods: there is no method {method!r}. {suggest(method, known)} "
                "Name a method of your own as file.py:function."
            )


def revised(kind: str, method: str) -> str:
    """A method's name as a checkpoint's key holds it. Revision 0 adds nothing."""
    revision = registration(kind).methods.get(method)
    return f"{method}@{revision}" if revision else method
