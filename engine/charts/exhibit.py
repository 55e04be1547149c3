"""A chart that can be asked for by name, and what it is drawn of."""

from collections.abc import Callable
from dataclasses import dataclass

from ..reading.comparison import Question
from ..reading.geometry import usual_target
from ..reading.selection import ranked
from ..reading.tradeoff import Lens
from ..reading.view import View, completed
from ..store.reader import Results
from .theme import Chart


@dataclass(frozen=True)
class Subject:
    """What a chart is drawn of."""

    results: Results
    asked: View = View()  # noqa: RUF009 (a View is frozen)
    sample: str | None = None

    @property
    def view(self) -> View:
        return completed(self.results, self.asked)

    @property
    def curve(self) -> View:
        return self.view.without("budget")

    @property
    def secret(self) -> str:
        """The named sample; else the target of an exact study, or the most leaked one."""
        if self.sample is not None:
            return self.sample
        if self.results.kind.exact:
            return usual_target(self.results)
        return str(ranked(self.results, self.view, "advantage")["sample"].iloc[0])

    @property
    def question(self) -> Question:
        return Question(self.asked.without("method"))

    def lens(self, paper: bool = False) -> Lens:
        return Lens(paper=paper, sample=self.sample)


@dataclass(frozen=True)
class Exhibit:
    title: str
    suits: Callable[[Results], object]
    draw: Callable[[Subject], Chart]
    caption: Callable[[Subject], object] = lambda _: None
