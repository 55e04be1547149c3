"""What a plan would achieve and leak, worked out on the study's own models."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..reading.surrogates import is_small
from ..store.reader import Results
from ..verdict.surrogates.leak import Leak
from ..verdict.surrogates.plan import AuditPlan, Choice, make_plan, plan_leak
from ..verdict.surrogates.setup import Terms


@dataclass(frozen=True)
class Rehearsal:
    results: Results
    terms: Terms
    plan: AuditPlan
    remarks: list[str]
    """The warnings that `plan` will give."""

    @classmethod
    def of(cls, results: Results, terms: Terms, choice: Choice) -> "Rehearsal":
        return cls(results, terms, *make_plan(results, terms, choice, features=False))

    @cached_property
    def leak(self) -> Leak | None:
        """Of the whole plan, controls included. It takes seconds, so a large study has none."""
        measured = is_small(self.results) and not self.results.record.facts.failed_checks
        return plan_leak(self.results, self.plan) if measured else None


@lru_cache(maxsize=32)
def rehearse(results: Results, terms: Terms, choice: Choice | None = None) -> Rehearsal:
    return Rehearsal.of(results, terms, choice or Choice())


def advised_terms(results: Results, method: str | None, eta: float | None) -> Terms:
    """With the training size at which the study is calibrated, unless a plan finds that by itself."""
    facts = results.record.facts
    size = None if facts.owner_train_size else facts.reference_train_size or facts.train_size
    return Terms(method, eta, train_size=size)
