"""Reading a study of twins. It needs no torch."""

import pandas as pd

from ..errors import UserError
from ..kinds.convex.targets import at_noise
from ..kinds.twins.tables import tradeoff
from ..store.reader import Results
from .view import View, choices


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
