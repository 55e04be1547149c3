"""The task of a language model, whose response is the mean log-likelihood of a text's tokens."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Strings
from ..errors import UserError
from .base import Reading, Refuse, ReplyReader, Task


@dataclass(frozen=True)
class Text(Task):
    name = "text"
    response_is = "a text's mean log-likelihood a token"
    response_title = "Log-likelihood per token"
    scales = ("log_likelihood",)
    canary_options = ("--text", "TEXT")

    def loss(self, responses: Floats) -> Floats:
        return -responses

    def score(self, answers: Floats) -> Floats:
        """A mean over many tokens needs no floor."""
        return answers

    def read(self, values: Floats, scale: str, labels: Strings | None, refuse: Refuse) -> Reading:
        refuse(values > 0, "is above 0, so no log-likelihood. If it is a loss, negate it")
        return Reading(values, values)

    def reader(self, labels: dict[str, str], known: tuple[str, ...], given: tuple[str, ...]) -> ReplyReader:
        return LikelihoodReplies()

    def in_words(self, responses: Floats) -> tuple[str, str]:
        return "its log-likelihood per token", f"{responses.mean():z.2f}"


@dataclass(frozen=True)
class LikelihoodReplies:
    """A reply is that mean, or a list of the tokens' log-probabilities, with None for an unscored first."""

    def checked(self, replies: list[Any], samples: list[str]) -> list[Any]:
        for reply, sample in zip(replies, samples, strict=True):
            values = _scored(reply)
            if not values or not all(
                type(value) in (int, float) and -np.inf < value <= 0 for value in values
            ):
                raise UserError(
                    f"The reply about sample {sample!r} is {repr(reply)[:200]}. Give the mean "
                    "log-likelihood of the text's (or the answer's) tokens, or a list with each one's. They "
                    "are finite and at most 0; a loss needs a minus sign."
                )
        return replies

    def responses(self, replies: list[Any], samples: list[str]) -> tuple[Floats, str]:
        note = "The replies were read as log-likelihoods, and averaged over each text's tokens."
        if any(isinstance(reply, list) and reply[0] is None for reply in replies):
            note += (
                " The model did not score each text's first token. That suits canaries, but a study's "
                "surrogates do score it: for a plan, have the server put a start token before the text."
            )
        return np.array([np.mean(_scored(reply)) for reply in replies]), note

    def check_meaning(self, replies: list[Any], samples: list[str]) -> None:
        """A log-likelihood has no classes to confuse."""


def _scored(reply: Any) -> list[Any]:
    if not isinstance(reply, list):
        return [reply]
    return reply[1:] if reply[:1] == [None] else reply
