"""The built-in methods, one a file. `method.py` says what a file holds."""

from ....study.training import is_user_code
from ..method import Method
from ..user_method import user_method
from . import bad_teacher, finetune, ga, neggrad_plus, random_labels, retrain, salun, scrub

BUILT_IN = {
    "bad_teacher": Method(bad_teacher.PUBLISHED_RATE, bad_teacher.unlearn),
    "finetune": Method(finetune.PUBLISHED_RATE, finetune.unlearn),
    "ga": Method(ga.PUBLISHED_RATE, ga.unlearn),
    "neggrad_plus": Method(neggrad_plus.PUBLISHED_RATE, neggrad_plus.unlearn),
    "random_labels": Method(random_labels.PUBLISHED_RATE, random_labels.unlearn),
    "retrain": Method(retrain.PUBLISHED_RATE, at_eta=retrain.at_eta),
    "salun": Method(salun.PUBLISHED_RATE, salun.unlearn),
    "scrub": Method(scrub.PUBLISHED_RATE, scrub.unlearn),
}


def find_method(name: str) -> Method:
    return user_method(name) if is_user_code(name) else BUILT_IN[name]
