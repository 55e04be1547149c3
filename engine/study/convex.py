"""A convex study: logistic regression, where every endpoint is exact (§3.4, §4.3)."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .audit import Previews
from .data import Amount, DataSettings, Texts
from .section import Section, Seed
from .task import require_classes

SIGMAS = (0.005, 0.007, 0.01, 0.014, 0.02, 0.03, 0.05, 0.07, 0.1, 0.14, 0.2, 0.3, 0.5)
"""Fig. 2's range."""
MOST_ETA = 100.0
MOST_BUDGET = 10_000
SIGMA_RANGE = (1e-9, 1e6)

Eta = Annotated[float, Field(ge=0, le=MOST_ETA, strict=True)]
Sigma = Annotated[float, Field(ge=SIGMA_RANGE[0], le=SIGMA_RANGE[1], strict=True)]
Budget = Annotated[int, Field(ge=1, le=MOST_BUDGET, strict=True)]


def _ascending(values: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(sorted(set(values)))


Etas = Annotated[tuple[Eta, ...], Field(min_length=1), AfterValidator(_ascending)]
Sigmas = Annotated[tuple[Sigma, ...], Field(min_length=1), AfterValidator(_ascending)]
Budgets = Annotated[tuple[Budget, ...], Field(min_length=1), AfterValidator(_ascending)]


class ConvexData(DataSettings):
    source: Texts = ()
    """A table of points `x1,x2,label[,forget]`, or any other source. Left out: the paper's four Gaussians."""
    per_class: int = Field(120, ge=1, le=100_000, strict=True)
    """Points in each class of the paper's data."""
    validation: Amount | None = None  # type: ignore[assignment]
    """Samples held out as the pool of random queries. Left out: 0.2 of a table, and no points."""

    @model_validator(mode="after")
    def _nothing_to_tune(self) -> Self:
        require_classes(self, "A convex study")
        if self.tuning:
            raise ValueError(
                "a convex model is fitted to convergence, so `tuning` does not apply. Remove it."
            )
        return self


class ConvexForget(Section):
    size: int = Field(32, ge=0, strict=True)
    """Samples in the forget set, D_u. A `forget` column or a file of ids sets its own size."""
    select: str = "random"
    """`random`, `class:LABEL`, or a file of sample ids."""
    balanced: bool = True
    """Draw random forget sets evenly from the classes."""
    sizes: tuple[Amount, ...] = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
    """Other forget sets, for γ_Q over D_u: counts, or shares of the training set."""
    repeats: int = Field(3, ge=1, le=100, strict=True)
    """Forget sets drawn of each of those sizes."""


class ConvexModel(Section):
    l2: float = Field(5e-3, ge=1e-12, le=1e6, strict=True)
    """λ of Eq. 32, on every weight."""
    loss: Literal["softmax", "one_vs_rest"] = "softmax"
    """`one_vs_rest` also scales each row to unit length: the setting of Guo et al.'s theorem."""


class ConvexUnlearn(Section):
    methods: tuple[Literal["influence", "newton", "certified"], ...] = Field(
        ("influence", "newton", "certified"), min_length=1
    )
    """Eq. 35; a Newton step on the retained objective; or that step with Guo et al.'s perturbed loss."""
    etas: Etas = (0.1, 0.5, 0.9)
    """The dishonest owners of Eq. 36: 0 does nothing, 1 is honest, and above 1 over-unlearns."""
    noise: float = Field(3.0, ge=0, le=1e3, strict=True)
    """For `certified`: s, the standard deviation of the perturbation b."""
    epsilon: float = Field(1.0, gt=0, strict=True)
    """For `certified`: ε."""
    delta: float = Field(1e-4, gt=0, lt=1, strict=True)
    """For `certified`: δ."""

    @field_validator("methods")
    @classmethod
    def _distinct(cls, methods: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(methods))


class ConvexAudit(Section):
    protocols: tuple[Literal["random", "forget", "fixed"], ...] = Field(("random",), min_length=1)
    """Where the queries come from."""
    queries: str | None = None
    """A table of points `x1,x2,label`, or with a `sample` column: the `fixed` protocol, asked whole."""
    budgets: Budgets = (10, 50, 100, 500)
    """Numbers of queries, T."""
    sigmas: Sigmas | None = None
    """The observation noise. Left out: the queries' `sigma` column, else 13 levels from 0.005 to 0.5."""
    repeats: int = Field(50, ge=1, le=1_000, strict=True)
    """Query sets drawn for γ_Q over Q. Everything else uses the first."""
    trials: int = Field(5_000, ge=100, le=100_000, strict=True)
    """Monte Carlo transcripts from each of a game's two endpoints."""
    fitting_draws: int = Field(64, ge=1, strict=True)
    """Transcripts of each endpoint that the fitted rule learns its means from."""
    max_targets: int = Field(5_000, ge=1, strict=True)
    """Refit for at most this many retained samples, drawn at random."""

    @model_validator(mode="after")
    def _fixed_has_queries(self) -> Self:
        if "fixed" in self.protocols and self.queries is None:
            raise ValueError("`fixed` in audit.protocols needs a table of queries in audit.queries.")
        return self


class ConvexStore(Section):
    previews: Previews = None
    """Store the samples and weights, for any other η, T or z*; by default only for public data."""


class ConvexStudy(Section):
    kind: Literal["convex"] = "convex"
    """The kind of study."""
    seed: Seed = 0
    """Every random choice follows from it."""
    data: ConvexData = Field(default_factory=ConvexData)
    forget: ConvexForget = Field(default_factory=ConvexForget)
    model: ConvexModel = Field(default_factory=ConvexModel)
    unlearn: ConvexUnlearn = Field(default_factory=ConvexUnlearn)
    audit: ConvexAudit = Field(default_factory=ConvexAudit)
    store: ConvexStore = Field(default_factory=ConvexStore)
