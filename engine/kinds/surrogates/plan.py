"""The checkpoints that a study consists of."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...audit.cube import Secrets
from ...data.splitting import Subset, draw_subsets
from ...study.surrogates import SurrogateStudy
from ...study.training import BLOCK
from ...workfolder.checkpoints import Series
from ...workfolder.layout import Layout
from .contents import read_strength
from .probes import ProbeOrder
from .roster import Roster


@dataclass(frozen=True)
class Part:
    """A series that must hold the first `models` models."""

    series: Series
    models: int

    def missing(self) -> list[range]:
        return self.series.missing(self.models)

    def left(self) -> int:
        return sum(map(len, self.missing()))


@dataclass(frozen=True)
class Plan:
    layout: Layout
    roster: Roster
    order: ProbeOrder

    @property
    def study(self) -> SurrogateStudy:
        return self.layout.study

    def secrets(self) -> Secrets:
        roster, order = self.roster, self.order
        return Secrets(roster.secret_ids, order.own_probes(roster), order.tracked, roster.secret_kind)

    def trained(self) -> Part:
        return Part(self.layout.trained(), self.study.train.models)

    def answered(self) -> Part:
        return Part(self.layout.answered(self.order.key), self.study.train.models)

    def unlearned(self, method: str) -> Part:
        return Part(self.layout.unlearned(method, self.order.key), self.study.train.models)

    @property
    def subset_endpoint(self) -> tuple[str, float]:
        """Subsets of D_u are unlearned with the first method, and compared at the middle η."""
        unlearn = self.study.unlearn
        return unlearn.methods[0], unlearn.etas[(len(unlearn.etas) - 1) // 2]

    @property
    def subset_order(self) -> ProbeOrder:
        return replace(self.order, rows=self.order.rows[: self.order.prefix])

    def subsets(self) -> list[tuple[Subset, Part]]:
        """They use a quarter of the blocks, and at least two."""
        models = BLOCK * max(2, self.study.train.models // BLOCK // 4)
        method, probes = self.subset_endpoint[0], self.subset_order.key
        return [
            (subset, Part(self.layout.subset(method, probes, subset.size, subset.repeat), models))
            for subset in draw_subsets(self.roster.forget, self.study.forget, self.study.seed)
        ]

    def responses(self) -> list[Part]:
        """All that the `unlearn` stage records."""
        methods = map(self.unlearned, self.study.unlearn.methods)
        return [self.answered(), *methods, *(part for _, part in self.subsets())]

    def calibrated(self) -> bool:
        return all(read_strength(self.layout.strength(method)) for method in self.study.unlearn.methods)

    def paths(self) -> set[Path]:
        """Every file or folder of checkpoints that the study can use."""
        layout = self.layout
        return {
            *(part.series.folder for part in (self.trained(), *self.responses())),
            *map(layout.strength, self.study.unlearn.methods),
            *(layout.pilots(), layout.roster(), layout.previews(), layout.neighbours()),
        }
