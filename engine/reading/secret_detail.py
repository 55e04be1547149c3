"""All that a surrogate or imported study can say about one secret."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ..audit import blocks
from ..audit.auditors.choice import auditor_of
from ..audit.protocols import exposure_plan
from ..audit.secret_detail import held_out_scores, query_effects, roc
from ..errors import UserError
from ..store.reader import Results
from .surrogates import stored_audit
from .view import View, completed


@dataclass(frozen=True)
class SecretDetail:
    models: pd.DataFrame
    """A row a surrogate: `member`, the `response` to the sample itself (NaN if it was not asked), and the
    audit's held-out `score`, averaged over query sets."""
    roc: pd.DataFrame
    """`queries` (the audit's, or the sample itself), `fpr`, `tpr`; held out."""
    queries: pd.DataFrame
    """See `query_effects`."""
    scores: pd.DataFrame
    """A row a surrogate and query set: `member` and the held-out `score`. One audit sees one of these; their
    mean over query sets separates the groups far better than any audit of this budget does."""


@lru_cache(maxsize=8)
def secret_detail(results: Results, secret: str, view: View | None = None) -> SecretDetail:
    cube, (plan,) = stored_audit(results, completed(results, view), secret)
    honest, member, own = cube.at(plan.method, 1), cube.member[:, 0], cube.secrets.probe[0]
    auditor = auditor_of(cube, plan)
    if not blocks.can_fit(cube.member, auditor.folds)[0]:
        raise UserError(
            f"Too few surrogates hold {secret!r}, or too few lack it, to fit a rule. Use more models."
        )
    if not plan.queries.answered(honest)[0]:
        raise UserError(f"The study has no responses to {secret!r} itself. Choose another protocol.")
    scores = {"audit": held_out_scores(auditor, member)}
    if own >= 0:
        scores["sample itself"] = held_out_scores(auditor_of(cube, exposure_plan(cube, plan)), member)
    response = (
        honest[:, own] + (results.record.settings.audit.response == "posterior") if own >= 0 else np.nan
    )
    return SecretDetail(
        models=pd.DataFrame({"member": member, "response": response, "score": scores["audit"].mean(1)}),
        roc=pd.concat(
            [roc(values, member).assign(queries=name) for name, values in scores.items()],
            ignore_index=True,
        ),
        queries=query_effects(cube, plan),
        scores=pd.DataFrame(
            {"member": member.repeat(plan.queries.repeats), "score": scores["audit"].ravel()}
        ),
    )
