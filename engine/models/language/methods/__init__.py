"""One file a method. Constants, but RMU's, are open-unlearning's (Dorna et al., arXiv:2506.12618)."""

from ....study.training import is_user_code
from ..method import Method
from ..user_method import user_method
from . import ga, grad_diff, npo, retrain, rmu, simnpo

METHODS = {
    "ga": Method(ga.PUBLISHED_RATE, ga.unlearn),
    "grad_diff": Method(grad_diff.PUBLISHED_RATE, grad_diff.unlearn),
    "npo": Method(npo.PUBLISHED_RATE, npo.unlearn),
    "retrain": Method(None, at_eta=retrain.at_eta),
    "rmu": Method(rmu.PUBLISHED_RATE, rmu.unlearn),
    "simnpo": Method(simnpo.PUBLISHED_RATE, simnpo.unlearn),
}


def find_method(name: str) -> Method:
    return user_method(name) if is_user_code(name) else METHODS[name]
