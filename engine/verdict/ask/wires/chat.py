"""OpenAI's chat completions, which say nothing of a given text. So the model is asked to write the answer."""

from dataclasses import dataclass
from typing import Any

from ....errors import UserError
from ..queries import Features
from ..texts import text_parts
from .base import Body, Wire

FEWEST_TOKENS, MOST_TOKENS = 64, 1024
_TAKER = "A chat endpoint"


@dataclass(frozen=True)
class Chat(Wire):
    singly = True
    limit: str = "max_tokens"

    def serves(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def request(self, rows: Features) -> list[Body]:
        prompts, answers = text_parts(rows, _TAKER)
        if rows.shape[1] < 2:
            raise UserError(
                "A chat endpoint is sent a prompt and scored on its answer, and these texts have no prompts. "
                "Make the canaries with --prompt and --answer."
            )
        # No token is shorter than a byte.
        rooms = (min(FEWEST_TOKENS + len(answer.encode()), MOST_TOKENS) for answer in answers)
        return [
            {"messages": [{"role": "user", "content": prompt}], "temperature": 0, self.limit: room}
            for prompt, room in zip(prompts, rooms, strict=True)
        ]

    def replies(self, body: Any, rows: Features) -> Any:
        return [_said(each) for each in body]

    def after(self, status: int, said: str, rows: Features) -> Wire | None:
        newer = "max_completion_tokens"
        return Chat(newer) if status == 400 and newer in said and self.limit != newer else None


def _said(body: Any) -> str:
    try:
        choice = body["choices"][0]
        content = choice["message"].get("content") or ""  # A refusal has none.
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    except (KeyError, TypeError, IndexError, AttributeError):
        raise UserError(f"The reply is no chat completion. Check --url and --api. It is: {body!r}") from None
    if choice.get("finish_reason") == "length" and not text:
        raise UserError(
            "The model used up its tokens before it began to answer, as one that reasons first does. Turn "
            "that off on the server, or ask it from a --function that returns its final text."
        )
    return text
