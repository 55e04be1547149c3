"""A language model whose weights are at hand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import UserError
from ...models.language.encoding import decode
from ...models.language.hub import CHECKPOINT, TOKENIZER, load_tokenizer, located
from ...progress import Progress
from ...study.training import Template
from .queries import Features, Questionnaire
from .texts import text_parts, tokens_at, tokens_of

if TYPE_CHECKING:
    from ...models.language.checkpoint import Loaded


@dataclass(frozen=True)
class Checkpoint:
    checkpoint: str | Path
    """A folder, or a name on the Hugging Face Hub."""
    tokenizer: str | Path | None = None
    template: Template | None = None

    @property
    def identity(self) -> str:
        return f"{located(self.checkpoint)} {self.tokenizer} {self.template}"

    @property
    def name(self) -> str:
        place = located(self.checkpoint)
        return f"the checkpoint {Path(place).name if Path(place).is_absolute() else place}"

    @contextmanager
    def opened(self, queries: Questionnaire, progress: Progress) -> Iterator[Callable[[Features], Any]]:
        answers = text_parts(queries.rows, CHECKPOINT)[1]
        if self.tokenizer:
            tokenizer = load_tokenizer(located(self.tokenizer), TOKENIZER)
        else:
            tokenizer = load_tokenizer(self._loaded.origin, CHECKPOINT)
        # By their first letters, since a tokenizer may tidy a text, and a long one is cut.
        misread = [
            answer[:3].strip().lower() not in decode(tokenizer, text.ids[text.start :]).lower()
            for text, answer in zip(queries.tokens or (), answers, strict=False)
        ]
        if 2 * sum(misread) > len(misread):
            raise UserError(
                "The checkpoint has another vocabulary than the study's base, so the surrogates say nothing "
                "about it. Run the study with its base, or use canaries."
            )
        tokens = tokens_of(queries, tokenizer, self.template, progress) or []
        # Rounding can leave a text that was learned by heart just above 0.
        yield lambda rows: self._loaded.responses(tokens_at(rows, tokens)).clip(max=0).tolist()

    @cached_property
    def _loaded(self) -> "Loaded":
        from ...models.language.checkpoint import Loaded

        return Loaded.of(located(self.checkpoint))
