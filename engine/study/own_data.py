"""Whether a study is of the user's own data, and how much of its data it may store."""

from collections.abc import Mapping
from typing import Any

from .data import BUILT_IN
from .section import Section

Settings = Section | Mapping[str, Any]
"""A study, or its stored settings."""


def is_public(study: Settings) -> bool:
    """Whether all of its samples are from a built-in data set. An import's could be anyone's."""
    data = _plain(study).get("data", {})
    # A convex study with no source draws the paper's Gaussians.
    built_in = "source" in data and list(data["source"]) in ([], *([name] for name in BUILT_IN))
    return built_in and not isinstance(data.get("validation"), str)


def keeps_rows(study: Settings) -> bool:
    """`store.previews`, in effect. An import brings only ids and labels, so it has nothing to leave out."""
    settings = _plain(study)
    chosen = settings.get("store", {}).get("previews", True)
    return is_public(settings) or settings.get("kind") == "imported" if chosen is None else bool(chosen)


def keeps_labels(study: Settings) -> bool:
    return _plain(study).get("store", {}).get("previews") is not False


def _plain(study: Settings) -> Mapping[str, Any]:
    return study.model_dump() if isinstance(study, Section) else study
