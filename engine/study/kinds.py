"""The settings of each kind of study. `engine/kinds/launch.py` runs them."""

from .attribute import AttributeStudy
from .convex import ConvexStudy
from .section import Section
from .surrogates import SurrogateStudy
from .twins import TwinsStudy

DEFAULT_KIND = "surrogates"
KINDS: dict[str, type[Section]] = {
    "surrogates": SurrogateStudy,
    "convex": ConvexStudy,
    "twins": TwinsStudy,
    "attribute": AttributeStudy,
}
