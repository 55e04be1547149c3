"""Reading a study of twins. It needs no torch."""

import pandas as pd

from ..convex import findings as sentences
from ..convex.targets import at_noise
from ..errors import UserError
from ..reading.samples import per_view
from ..reading.view import View, choices, completed
from ..store.reader import Results
from .summaries import tradeoff


def findings(results: Results, view: View) -> list[str]:
    view = completed(results, view)
    twins = per_view(results, view, "sample_leakage")
    found = [
        sentences.accuracy(view, twins["error"].iloc[0]),
        sentences.leak(twins),
        "That auditor also knows the seed and the batch order. A study of surrogates measures one who does "
        "not.",
        sentences.forced(twins),
        sentences.first_order(twins, "lambda_loc"),
        *sentences.certificates(twins),
    ]
    return [sentence for sentence in found if sentence]


def secret_tradeoff(results: Results, secret: str, view: View) -> pd.DataFrame:
    rows = results.table("sample_leakage", sample=secret, **view.without("sigma").given())
    if rows.empty:
        raise UserError(
            f"The study {results.name!r} trained no twin without {secret!r}. `samples` lists its targets."
        )
    return tradeoff(rows, choices(results)["sigma"] if view.sigma is None else [view.sigma])


def leakage(results: Results, view: View, table: str) -> pd.DataFrame:
    if table == "alignment":
        raise UserError(
            "Twins answer one set of queries, so γ_Q varies only over `target` and `eta`. For the others run "
            "`unlearn-audit run convex`."
        )
    assert view.sigma is not None
    return at_noise(results.table(table, **view.without("sigma").given()), view.sigma, "lambda_loc")
