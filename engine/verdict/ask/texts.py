"""A language model's queries: as prompts and answers, and as the tokens that it is to score."""

from collections.abc import Sequence
from typing import Any, get_args

import pandas as pd

from ...errors import UserError, suggest
from ...models.language.encoding import Encoded, encode, is_chat
from ...progress import Progress
from ...study.training import Template
from .queries import Features, Questionnaire

MOST_TOKENS = 512
"""Of a canary. A plan's texts are cut as its study's were."""


def text_parts(rows: Features, taker: str) -> tuple[list[str], list[str]]:
    """The prompts, or "" for each, and the answers."""
    if not isinstance(rows, pd.DataFrame) or rows.shape[1] > 2 or not rows.map(type).eq(str).all(axis=None):
        raise UserError(f"{taker} takes texts, and these queries are not. Check which model they are for.")
    *prompts, answers = rows.to_numpy().T.tolist()
    return prompts[0] if prompts else [""] * len(answers), answers


def tokens_at(rows: Features, tokens: Sequence[Encoded]) -> list[Encoded]:
    """A batch's own, out of those of all the queries."""
    return [tokens[place] for place in pd.DataFrame(rows).index]


def tokens_of(
    queries: Questionnaire, tokenizer: Any, template: Template | None, progress: Progress
) -> list[Encoded] | None:
    """Each text's: those that its plan fixes, or else the tokenizer's if there is one."""
    if template not in (None, *get_args(Template)):
        raise UserError(f"There is no template {template!r}. {suggest(str(template), get_args(Template))}")
    if template and (queries.tokens or tokenizer is None):
        cause = (
            "The plan fixes each text's tokens" if queries.tokens else "Without --tokenizer, texts go plain"
        )
        raise UserError(f"{cause}. Leave out --template.")
    tokens, (prompts, answers) = queries.tokens, text_parts(queries.rows, "A completions endpoint")
    if tokens is None and tokenizer is not None:
        tokens = encode(tokenizer, prompts, answers, MOST_TOKENS, template or "auto")
        if is_chat(tokenizer, template or "auto", any(prompts)):
            progress.note(
                "The prompts are in the chat template. If the model learned them bare, give --template plain."
            )
        if cut := sum(text.cut for text in tokens):
            progress.note(f"{cut:,} texts are longer than {MOST_TOKENS} tokens, and were cut.")
    return tokens
