"""The task of a language model, whose response is the mean log-likelihood of a text's tokens."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Floats, Strings
from ..errors import UserError
from .base import Labels, Reading, Refuse, ReplyReader, Task

RECALL = "recall"
MOST_BY_ROTE = 0.8
"""The mean recall that one stock reply could get. A model that recalls every answer is no constant one."""
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese have no spaces, so each of their characters counts as a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


@dataclass(frozen=True)
class Text(Task):
    name = "text"
    response_is = "a text's mean log-likelihood a token"
    response_title = "Log-likelihood per token"
    scales = ("log_likelihood",)
    canary_scales = (RECALL,)
    canary_options = ("--text", "TEXT")

    def loss(self, responses: Floats) -> Floats:
        return -responses

    def score(self, answers: Floats) -> Floats:
        """Bounded below at Tukey's fence, which reads all the answers and so no coin.

        Above, 0 bounds a log-likelihood. A lower bound there would understate the few texts that a model
        still knows by heart. The fence is at least 1 away, so it never touches a recall.
        """
        low, high = np.quantile(answers, (0.25, 0.75))
        return np.maximum(answers, low - max(1.5 * (high - low), 1))

    def informed(self, answers: Floats, labels: Labels) -> Floats:
        scores = self.score(answers)
        return np.asarray(scores - min(scores.mean(), MOST_BY_ROTE))

    def scale_of(self, replies: list[Any]) -> str:
        return RECALL if isinstance(replies[0], dict) else self.scales[0]

    def require_alike(self, after: Floats, before: Floats) -> None:
        if min(after.min(), before.min()) < 0 < max(after.max(), before.max()):
            raise UserError(
                "One day's responses are log-likelihoods and the other's are recall, which cannot be "
                "compared. Ask the model again, in the way that it was asked before."
            )

    def read(self, values: Floats, scale: str, labels: Strings | None, refuse: Refuse) -> Reading:
        if scale == RECALL:
            refuse((values < 0) | (values > 1), "is no share of an answer's words. Give one from 0 to 1")
        else:
            refuse(values > 0, "is above 0, so no log-likelihood. If it is a loss, negate it")
        return Reading(values, values)

    def reader(self, labels: dict[str, str], known: tuple[str, ...], given: tuple[str, ...]) -> ReplyReader:
        return TextReplies()

    def in_words(self, responses: Floats) -> tuple[str, str]:
        return "its log-likelihood per token", f"{responses.mean():z.2f}"


@dataclass(frozen=True)
class TextReplies:
    """A reply is that mean, or a list of the tokens' log-probabilities, with None for an unscored first.

    Where the `answers` are given, by sample, it may be what the model wrote. Only its recall is kept.
    """

    answers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def checked(self, replies: list[Any], samples: list[str]) -> list[Any]:
        return list(map(self._checked, replies, samples))

    def _checked(self, reply: Any, sample: str) -> Any:
        if isinstance(reply, str):
            if sample not in self.answers:
                raise UserError(
                    f"The reply about sample {sample!r} is a text, which only canaries made with --prompt "
                    "and --answer can be scored on. These queries need log-likelihoods, as /v1/completions "
                    "and --checkpoint give."
                )
            return {RECALL: recall(self.answers[sample], reply)}
        values = _scored(reply)
        if not values or not all(type(value) in (int, float) and -np.inf < value <= 0 for value in values):
            raise UserError(
                f"The reply about sample {sample!r} is {repr(reply)[:200]}. Give the mean log-likelihood of "
                "the text's (or the answer's) tokens, or a list with each one's. They are finite and at most "
                "0; a loss needs a minus sign."
            )
        return reply

    def responses(self, replies: list[Any], samples: list[str]) -> tuple[Floats, str]:
        written = [reply[RECALL] for reply in replies if isinstance(reply, dict)]
        if len(written) == len(replies):
            return np.array(
                written
            ), "The replies were scored by the share of each answer's words that they hold."
        if written:
            raise UserError("Some replies are texts and others are numbers. Have the model give one kind.")
        note = "The replies were read as log-likelihoods, and averaged over each text's tokens."
        if any(isinstance(reply, list) and reply[0] is None for reply in replies):
            note += (
                " The model did not score each text's first token. That suits canaries, but a study's "
                "surrogates do score it: for a plan, put a start token before the text."
            )
        return np.array([np.mean(_scored(reply)) for reply in replies]), note

    def check_meaning(self, replies: list[Any], samples: list[str]) -> None:
        """A log-likelihood has no classes to confuse."""


def recall(answer: str, reply: str) -> float:
    """ROUGE-L's: the largest share of the answer's words that the reply has in the same order."""
    wanted, said = (_WORD.findall(text.casefold()) for text in (answer, reply))
    words, longest = np.array(said, object), np.zeros(len(said) + 1, int)
    for word in wanted:
        longest[1:] = np.maximum.accumulate(np.maximum(longest[1:], longest[:-1] + (words == word)))
    return int(longest[-1]) / max(len(wanted), 1)


def _scored(reply: Any) -> list[Any]:
    if not isinstance(reply, list):
        return [reply]
    return reply[1:] if reply[:1] == [None] else reply
