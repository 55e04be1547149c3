"""The one way from a text to its tokens, for studies, plans, canaries and `ask`. It needs no torch."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from ...data.text import continuation
from ...errors import UserError
from ...study.training import Template

_DAY = date(2024, 7, 26)
"""Some templates write today's date, which would make the same text other tokens tomorrow."""
_MARK = "the-answer-stands-here"


class Encoded(NamedTuple):
    ids: list[int]
    start: int
    """Where the answer starts. The tokens from there on are scored."""
    cut: bool


def is_chat(tokenizer: Any, template: Template, prompted: bool) -> bool:
    if template == "chat" and not (prompted and tokenizer.chat_template):
        lacking = "the tokenizer has none" if prompted else "these texts have no prompts"
        raise UserError(f"The chat template was asked for, but {lacking}. Choose the template `plain`.")
    return template != "plain" and prompted and bool(tokenizer.chat_template)


def encode(
    tokenizer: Any, prompts: Sequence[str], answers: Sequence[str], most: int, template: Template = "plain"
) -> list[Encoded]:
    """A plain text is an answer to an empty prompt. The two keep `most` tokens, beside the template's.

    An answer loses its end and a prompt its start. A long prompt leaves the answer half of the room.
    """

    def ids(texts: Sequence[str]) -> list[list[int]]:
        return list(tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"])

    chat = is_chat(tokenizer, template, any(prompts))
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    end = _end_of_turn(tokenizer) if chat else []
    spaced = answers if chat else list(map(continuation, prompts, answers))
    found = []
    for text, prompt, whole in zip(prompts, ids(prompts), ids(spaced), strict=True):
        if not whole or (start is None and not chat):
            raise UserError(
                "The tokenizer has no start token, or makes no tokens of a text. If the model is a folder, "
                "save its own tokenizer into it."
            )
        answer = whole[: max(most - len(prompt), most // 2)]
        kept = prompt[max(0, len(prompt) + len(answer) - most) :]
        if chat:
            [head] = ids([_rendered(tokenizer, text if kept == prompt else decode(tokenizer, kept))])
        else:
            head = [start, *kept]
        # An answer that was cut does not end there.
        tokens = [*head, *answer, *end * (answer == whole)]
        found.append(Encoded(tokens, len(head), len(prompt) + len(whole) > most))
    return found


def decode(tokenizer: Any, ids: list[int]) -> str:
    return str(tokenizer.decode(ids, clean_up_tokenization_spaces=False))


def _rendered(tokenizer: Any, *turns: str) -> str:
    """The user's turn, and then the model's or the place where it begins."""
    messages = [
        {"role": role, "content": turn} for role, turn in zip(("user", "assistant"), turns, strict=False)
    ]
    try:
        return str(
            tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=len(turns) == 1, strftime_now=_DAY.strftime
            )
        )
    except Exception as error:  # A template may raise anything.
        raise UserError(f"The chat template failed: {error}. Choose the template `plain`.") from error


def _end_of_turn(tokenizer: Any) -> list[int]:
    """The first added token after an answer. In Gemma's and Phi's templates it is not the end of text."""
    after = _rendered(tokenizer, "?", _MARK).partition(_MARK)[2]
    added = [
        token
        for token in tokenizer(after, add_special_tokens=False)["input_ids"]
        if token in tokenizer.added_tokens_decoder and decode(tokenizer, [token]).strip()
    ]
    return [token for token in (*added, tokenizer.eos_token_id) if token is not None][:1]
