"""What each kind of study can do. Ask `results.kind`; the name and the tables are no guide."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["surrogates", "convex", "twins", "attribute"]


@dataclass(frozen=True)
class Kind:
    title: str
    family: Family
    """The module of `reading/` and of `wording/` that serves it."""
    audits: bool = True
    """It audits unlearning, so it has a trade-off and secrets. Otherwise it attacks an attribute."""
    estimated: bool = False
    """It holds surrogates' responses, and its figures are estimates that stand beside decoys."""
    exact: bool = False
    """Its figures are computed from known endpoints, and have no noise floor."""
    closed_form: bool = False
    """Given its weights, any η, σ and budget can be solved for."""
    trains: bool = True
    """Its settings name its data and its model, so `run` can make it again."""
    first_order: str = ""
    """In an exact study, the column of γ_Q's first-order value."""


KINDS = {
    "surrogates": Kind("Surrogate models", "surrogates", estimated=True),
    "imported": Kind("Imported responses", "surrogates", estimated=True, trains=False),
    "convex": Kind(
        "An exact convex study", "convex", exact=True, closed_form=True, first_order="lambda_conv"
    ),
    "twins": Kind("Twin networks", "twins", exact=True, first_order="lambda_loc"),
    "attribute": Kind("Attribute inference", "attribute", audits=False),
}
