"""The kinds of study: where each one's settings and its computation are."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from .section import Section

DEFAULT_KIND = "surrogates"


@dataclass(frozen=True)
class Kind:
    """Both are `module:name` in the engine, imported on use, because only some kinds may load torch."""

    settings: str
    run: str
    """A function of the settings and a `Job` that computes the study and writes its results file."""

    def settings_class(self) -> type[Section]:
        found: type[Section] = _find(self.settings)
        return found

    def runner(self) -> Any:
        return _find(self.run)


KINDS = {
    "surrogates": Kind("study.surrogates:SurrogateStudy", "kinds.surrogates.stages:run"),
    "convex": Kind("study.convex:ConvexStudy", "kinds.convex.run:run"),
    "twins": Kind("study.twins:TwinsStudy", "kinds.twins.run:run"),
    "attribute": Kind("study.attribute:AttributeStudy", "kinds.attribute.run:run"),
}


def _find(address: str) -> Any:
    module, name = address.split(":")
    return getattr(import_module(f"..{module}", __package__), name)
