"""A language model's queries: as prompts and answers, and as the tokens that it is to score."""

from dataclasses import replace
from typing import Any, get_args

import pandas as pd

from ...errors import UserError, suggest
from ...models.language.encoding import Encoded, encode, is_chat
from ...progress import Progress
from ...study.training import Template
from .queries import Features, Questionnaire

MOST_TOKENS = 512
"""Of a canary. A plan's texts are cut as its study's were."""
_TOKENS = ("tokens",)
"""The name of the column that holds them, which no user's column can have."""


def text_parts(rows: Features, taker: str) -> tuple[list[str], list[str]]:
    """The prompts, or "" for each, and the answers."""
    texts = rows[[name for name in rows if name != _TOKENS]] if isinstance(rows, pd.DataFrame) else None
    if texts is None or texts.shape[1] > 2 or not texts.map(type).eq(str).all(axis=None):
        raise UserError(f"{taker} takes texts, and these queries are not. Check which model they are for.")
    *prompts, answers = texts.to_numpy().T.tolist()
    return prompts[0] if prompts else [""] * len(answers), answers


def encoded(rows: Features) -> list[Encoded] | None:
    return list(rows[_TOKENS]) if isinstance(rows, pd.DataFrame) and _TOKENS in rows else None


def with_tokens(
    queries: Questionnaire, tokenizer: Any, template: Template | None, progress: Progress
) -> Questionnaire:
    """Each row also holds its tokens: those that its plan fixes, or else the tokenizer's if there is one."""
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
    if tokens is None:
        return queries
    rows = pd.DataFrame(queries.rows, copy=True)
    rows[_TOKENS] = pd.Series(tokens, rows.index, object)
    return replace(queries, rows=rows)
