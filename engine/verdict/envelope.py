"""A file whose hash commits both sides to it: an audit plan, or the canaries' coins."""

import hashlib
import json
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import UserError
from ..files import atomic


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Envelope(Part):
    """A field that is added later has the default None. It is then left out, so old files keep their hash."""

    WHAT: ClassVar[str]
    """Completes "… is not", as "an audit plan"."""
    COMMAND: ClassVar[str]
    """The command that writes it."""
    SORTED_KEYS: ClassVar[bool] = True

    def content(self) -> dict[str, Any]:
        fields = type(self).model_fields
        absent = {name for name in fields if fields[name].default is None and getattr(self, name) is None}
        return self.model_dump(mode="json", exclude=absent)

    @property
    def hash(self) -> str:
        """SHA-256 of everything else, as JSON with no spaces."""
        text = json.dumps(self.content(), sort_keys=self.SORTED_KEYS, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    def as_dict(self) -> dict[str, Any]:
        return {"hash": self.hash, **self.content()}

    def write(self, path: Path) -> None:
        lines = ",\n".join(f' "{name}": {_json(value)}' for name, value in self.as_dict().items())
        with atomic(path) as partial:
            partial.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path, committed: str | None = None) -> Self:
        """`committed` is the hash that both sides noted down beforehand."""
        remedy = f"Give what `unlearn-audit {cls.COMMAND}` wrote, unchanged."
        try:
            content = json.loads(path.read_bytes())
            written = content.pop("hash")
            found = cls.model_validate(content)
        except OSError as error:
            raise UserError(f"Could not read {path}: {error.strerror}. {remedy}") from error
        except (ValidationError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise UserError(f"{path.name} is not {cls.WHAT} that this release can read. {remedy}") from error
        if written != (actual := found.hash):
            raise UserError(
                f"{path.name} was changed after it was written: its hash no longer fits. Use the original."
            )
        if committed is not None and committed.strip().lower() != actual:
            raise UserError(
                f"{path.name} is not the one that was agreed: its hash is {actual}, and --hash is "
                f"{committed}. Use the agreed one."
            )
        return found


def _json(value: Any) -> str:
    """A line for each record of a list. Indenting would give every pixel its own."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n  " + ",\n  ".join(map(_json, value)) + "\n ]"
    return json.dumps(value, ensure_ascii=False)
