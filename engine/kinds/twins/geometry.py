"""The exact γ_Q of each twin, beside Corollary 3.5's λ_loc and its certificate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...theory.local import local_certificate
from ...theory.vectors import displacement
from ..convex.targets import Vectors
from .experiment import Owner, Twin


def geometry(owner: Owner, twins: Sequence[Twin], eta: float, budget: int) -> pd.DataFrame:
    """A row a twin, of all that does not depend on σ."""
    honest, dishonest, absent = owner.endpoints[1.0], owner.endpoints[eta], [twin.endpoint for twin in twins]
    found = Vectors(
        displacement(honest.responses, np.stack([end.responses for end in absent]))[:, :budget],
        displacement(honest.responses, dishonest.responses)[:budget],
        displacement(honest.linear, np.stack([end.linear for end in absent]))[:, :budget],
        displacement(honest.linear, dishonest.linear)[:budget],
    )
    lipschitz = max(end.lipschitz[budget - 1] for end in (*owner.endpoints.values(), *absent))
    certificate = local_certificate(
        found.curiosity_proxy,
        found.compliance_proxy,
        lipschitz,
        honest=honest.distance,
        dishonest=dishonest.distance,
        member=honest.distance,
        absent=np.array([end.distance for end in absent]),
    )
    return pd.DataFrame(found.columns()).assign(
        own_shift=[twin.own_shift for twin in twins],
        lambda_loc=certificate.coefficient,
        uncertainty=certificate.uncertainty,
        lipschitz_estimate=lipschitz,
    )
