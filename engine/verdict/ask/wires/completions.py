"""OpenAI's completions, as vLLM also serves them: with `echo`, the log-probabilities of a given text."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ....data.text import continuation
from ....errors import UserError
from ....models.language.encoding import Encoded
from ..queries import Features
from ..texts import text_parts, tokens_at
from .base import Body, Wire


@dataclass(frozen=True)
class Completions(Wire):
    """It sends a text's tokens where they are known.

    Otherwise the server makes them, and a prompt is also sent alone to count its own: servers' character
    offsets are not reliable.
    """

    tokens: list[Encoded] | None = None
    """Of all the queries."""
    as_text: bool = False
    """The server has refused them."""

    def serves(self, path: str) -> bool:
        return path.endswith("/completions")

    def request(self, rows: Features) -> list[Body]:
        sent: list[Any] = [text.ids for text in tokens_at(rows, self.tokens)] if self.tokens else _texts(rows)
        # llama-cpp-python takes one text a request. Some servers read `max_tokens` = 0 as no limit.
        prompts = [[text] for text in sent] if len(rows) == 1 else [sent]
        return [
            {"prompt": each, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
            for each in prompts
        ]

    def after(self, status: int, said: str, rows: Features) -> Wire | None:
        return Completions(as_text=True) if self.tokens and "valid string" in said else None

    def caution(self, rows: pd.DataFrame) -> str | None:
        if self.tokens:
            return None
        if self.as_text:
            return (
                "Warning: the server takes no tokens, so it got the texts, without a chat template or a cut. "
                "Its responses may then be unlike a study's. --checkpoint gives the exact ones."
            )
        return "The texts are sent as they are. --tokenizer adds the model's start token or chat template."

    def replies(self, body: Any, rows: Features) -> Any:
        texts, tokens = _texts(rows), self.tokens and tokens_at(rows, self.tokens)
        try:
            choices = [one for each in body for one in sorted(each["choices"], key=lambda one: one["index"])]
            if tokens:
                return [_scored(choice, text) for choice, text in zip(choices, tokens, strict=True)]
            echoed = [_echoed(choice, text) for choice, text in zip(choices, texts, strict=True)]
        except (KeyError, TypeError, ValueError, IndexError, AttributeError):
            raise UserError(
                "The server did not return each text with its tokens' log-probabilities. It must support "
                "`echo` with `logprobs` at /v1/completions. For canaries, its /v1/chat/completions will also "
                f"do. Its reply is: {body!r}"
            ) from None
        prompts, replies = iter(echoed[len(rows) :]), []
        for (prompt, _), (first, values) in zip(_parts(rows), echoed, strict=False):
            if prompt:
                values = values[len(next(prompts)[1]) :]
            elif not first:
                values = values[1:]
            replies.append(values)
        return replies


def _parts(rows: Features) -> list[tuple[str, str]]:
    """Each prompt, or "", and its answer."""
    return list(zip(*text_parts(rows, "A completions endpoint"), strict=True))


def _scored(choice: dict[str, Any], text: Encoded) -> list[Any]:
    """The new token comes last, unless the server leaves it out."""
    values = choice["logprobs"]["token_logprobs"]
    if len(values) - len(text.ids) not in (0, 1):
        raise ValueError("The tokens were not echoed.")
    return list(values[text.start : len(text.ids)])


def _texts(rows: Features) -> list[str]:
    parts = _parts(rows)
    return [prompt + continuation(prompt, answer) for prompt, answer in parts] + [
        prompt for prompt, _ in parts if prompt
    ]


def _echoed(choice: dict[str, Any], text: str) -> tuple[bool, list[Any]]:
    """Whether the first token is the text's own and no start token; and the given tokens' values."""
    tokens, values = choice["logprobs"]["tokens"], choice["logprobs"]["token_logprobs"]
    if text not in choice["text"] or len(tokens) < 2:
        raise ValueError("The text was not echoed.")
    # The new token is dropped. A server may leave it out when it ends the text.
    absent = choice["text"].endswith(text) and bool(tokens[-1]) and text.endswith(tokens[-1])
    first = tokens[0].strip(" ▁Ġ")
    return bool(first) and text.startswith(first), list(values if absent else values[:-1])
