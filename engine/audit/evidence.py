"""What the earlier stages, or an import, hand to the audit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ..arrays import Floats
from ..tasks.base import Health
from .cube import Cube, Endpoint


@dataclass(frozen=True)
class ForgetSubset:
    """A part of D_u unlearned on its own, for γ_Q over D_u."""

    size: int
    repeat: int
    endpoint: Endpoint
    honest: Floats
    """The first M′ models (whole blocks) × at least the probes up to the last validation one."""
    dishonest: Floats


@dataclass(frozen=True)
class References:
    """Models on nearly all the data, for verdicts. No secret varies among them, so they are not audited."""

    responses: Mapping[Endpoint, Floats]
    """R × the cube's first probes: all that are not retained."""
    train_size: int
    skipping: Mapping[str, Floats]
    """As the cube's."""
    owner_train_size: int | None


@dataclass(frozen=True)
class Evidence:
    cube: Cube
    previews: pd.DataFrame | None = None
    """`sample` and any of `label`, `row` (a JSON object, as text) and `image` (PNG bytes)."""
    utilities: pd.DataFrame | None = None
    """A row an endpoint: `method`, `eta`, `strength`, and the task's utility on each role."""
    retrained: Floats | None = None
    """M × P margins of models trained without D_u, for a cube that has no method `retrain`."""
    subsets: tuple[ForgetSubset, ...] = ()
    references: References | None = None
    health: Health = field(default_factory=Health)
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """How the data was read."""
    source: str = ""
    """What to call the data."""
    fingerprint: str = ""
    train_size: int | None = None
    """Samples in one surrogate's training set, D_u included."""
    person_of: Mapping[str, str] = field(default_factory=dict)
    """By the ids of D_u, where a person can have several rows."""
    hardware: str = ""
    timings: Mapping[str, float] = field(default_factory=dict)
    """Seconds by stage."""
