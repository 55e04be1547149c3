"""What a study of twins found, in plain words."""

from ..reading.samples import per_view
from ..reading.view import View, completed
from ..store.reader import Results
from . import convex


def findings(results: Results, view: View) -> list[str]:
    view = completed(results, view)
    twins = per_view(results, view, "sample_leakage")
    found = [
        convex.accuracy(view, twins["error"].iloc[0]),
        convex.leak(twins),
        "That auditor also knows the seed and the batch order. A study of surrogates measures one who does "
        "not.",
        convex.forced(twins),
        convex.first_order(twins, "lambda_loc"),
        *convex.certificates(twins),
    ]
    return [sentence for sentence in found if sentence]
