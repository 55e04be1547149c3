"""Limits on the settings that multiply time or memory, so that a slip of the finger is refused at once.

They are checked when a study is loaded, and not by its sections, so that any stored study still opens.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

LARGEST = {
    "model.max_tokens": 100_000,
    "train.epochs": 100_000,
    "train.batch_size": 5_000_000,
    "unlearn.batch_size": 5_000_000,
    "unlearn.etas": 100,
    "audit.decoys": 1_000_000,
    "audit.repeats": 10_000,
    "audit.max_budget": 100_000,
    "audit.tracked": 5_000_000,
    "audit.fitting_draws": 100_000,
    "attribute.neurons": 100_000,
}
"""The largest value, or the largest item of a list. Keys that count rows are bounded by the data."""
LONGEST = dict.fromkeys(
    (
        *("unlearn.methods", "unlearn.etas", "forget.sizes"),
        *("audit.budgets", "audit.sigmas", "attribute.known", "attribute.k"),
    ),
    200,
)
HIDDEN_WEIGHTS = 100_000_000


def past_limits(settings: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each key that is past its limit."""

    def items(dotted: str) -> list[Any]:
        section, key = dotted.split(".")
        value = settings.get(section, {}).get(key, ())
        return list(value) if isinstance(value, list | tuple) else [value]

    for key, limit in LARGEST.items():
        if (value := max(items(key), default=0)) > limit:
            yield f"{key} has the value {value:,}; the limit is {limit:,}. Lower it."
    for key, limit in LONGEST.items():
        if len(items(key)) > limit:
            yield f"{key} lists {len(items(key)):,} values; the limit is {limit:,}. List fewer."
    if (weights := sum(a * b for a, b in pairwise(items("model.hidden")))) > HIDDEN_WEIGHTS:
        yield (
            f"model.hidden gives each model {weights:,} weights between its layers; the limit is "
            f"{HIDDEN_WEIGHTS:,}. Use narrower layers."
        )
