"""OpenAI's completions, as vLLM also serves them: with `echo`, the log-probabilities of a given text."""

from typing import Any

import pandas as pd

from ....data.text import continuation
from ....errors import UserError
from ..queries import Rows
from .base import Body, Wire


class Completions(Wire):
    """A prompt is also sent alone, to count its tokens: servers' character offsets are not reliable."""

    def serves(self, path: str) -> bool:
        return path.endswith("/completions")

    def request(self, rows: Rows) -> list[Body]:
        # llama-cpp-python takes one text a request. Some servers read `max_tokens` = 0 as no limit.
        prompts = [[text] for text in _texts(rows)] if len(rows) == 1 else [_texts(rows)]
        return [
            {"prompt": each, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
            for each in prompts
        ]

    def replies(self, body: Any, rows: Rows) -> Any:
        texts = _texts(rows)
        try:
            choices = [one for each in body for one in sorted(each["choices"], key=lambda one: one["index"])]
            echoed = [_echoed(choice, text) for choice, text in zip(choices, texts, strict=True)]
        except (KeyError, TypeError, ValueError, IndexError, AttributeError):
            raise UserError(
                "The server did not return each text with its tokens' log-probabilities. It must support "
                "`echo` with `logprobs` at /v1/completions, which chat endpoints do not. Otherwise use "
                f"--function. Its reply is: {body!r}"
            ) from None
        prompts, replies = iter(echoed[len(rows) :]), []
        for (prompt, _), (first, values) in zip(_parts(rows), echoed, strict=False):
            if prompt:
                values = values[len(next(prompts)[1]) :]
            elif not first:
                values = values[1:]
            replies.append(values)
        return replies


def _parts(rows: Rows) -> list[tuple[str, str]]:
    """Each prompt, or "", and its answer."""
    if not isinstance(rows, pd.DataFrame) or rows.shape[1] > 2 or not rows.map(type).eq(str).all(axis=None):
        raise UserError(
            "A completions endpoint takes texts, and these queries are not. Check --url and --api."
        )
    return [(row[0] if len(row) > 1 else "", row[-1]) for row in rows.to_numpy()]


def _texts(rows: Rows) -> list[str]:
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
