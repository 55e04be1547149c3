"""The audit plan: a file that fixes the queries and the test, and the hash that commits to it."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import UserError
from ..files import atomic
from .terms import Terms


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Query(_Record):
    sample: str
    role: str
    label: str | None = None
    features: Any = None


class Power(_Record):
    """The shares of held-out surrogates at one η that get each verdict."""

    eta: float
    dishonest: float
    consistent: float
    inconclusive: float
    consistent_if_altered: float | None
    """The same owners, when they alter their answers on D_u to look honest."""


class AuditPlan(_Record):
    format: Literal[1] = 1
    study: str
    surrogates: str
    """`Hearing.digest`. The owner cannot guess it, so the plan's hash gives no query away."""
    method: str
    eta: float
    level: float
    train_size: int | None
    other_data: bool
    designed_on: int = Field(ge=0)
    power: list[Power]
    queries: list[Query] = Field(min_length=1)

    @property
    def hash(self) -> str:
        """SHA-256 of everything else, as JSON with sorted keys and no spaces."""
        text = json.dumps(self.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def ids(self) -> list[str]:
        return [query.sample for query in self.queries]

    def terms(self, asked: Terms) -> Terms:
        """The plan's terms, provided that nothing else was asked for."""
        own = Terms(self.method, self.eta, self.level, self.train_size, self.other_data)
        for name, value in asdict(asked).items():
            if value not in (None, getattr(own, name)):
                flag = f"--{name.replace('_', '-')}"
                fixed = "leaves it unknown" if getattr(own, name) is None else f"fixes {getattr(own, name)}"
                raise UserError(f"{flag} is {value}, but the plan {fixed}. Leave {flag} out.")
        return own

    def write(self, path: Path) -> None:
        content = {"hash": self.hash, **self.model_dump(mode="json")}
        # A line for each query: indenting would give every pixel its own.
        queries = ",\n  ".join(json.dumps(query, ensure_ascii=False) for query in content.pop("queries"))
        head = json.dumps(content, ensure_ascii=False, indent=1).removesuffix("\n}")
        with atomic(path) as partial:
            partial.write_text(f'{head},\n "queries": [\n  {queries}\n ]\n}}\n', encoding="utf-8")


def read_plan(path: Path, committed: str | None = None) -> AuditPlan:
    """`committed` is the hash that both sides noted down before the queries were asked."""
    try:
        content = json.loads(path.read_bytes())
        written = content.pop("hash")
        plan = AuditPlan.model_validate(content)
    except OSError as error:
        raise UserError(f"Could not read {path}: {error.strerror}. Check the path.") from error
    except (ValidationError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{path.name} is not an audit plan that this release can read. Give the file that "
            "`unlearn-audit plan` wrote, unchanged."
        ) from error
    if written != plan.hash:
        raise UserError(
            f"{path.name} was changed after it was written: its hash no longer fits. Use the original."
        )
    if committed is not None and committed.strip().lower() != plan.hash:
        raise UserError(
            f"{path.name} is not the plan that was agreed: its hash is {plan.hash}, and --hash is "
            f"{committed}. Use the agreed plan."
        )
    return plan
