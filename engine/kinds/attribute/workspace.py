"""An attribute study's checkpoints. Each is keyed by all that it depends on, so a killed run resumes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...seeds import derive_seed
from ...study.attribute import IMPUTERS, AttributeStudy
from ...workfolder.checkpoints import Checkpoint, Series
from .imputers import Imputation, Imputations, impute_run
from .population import Population


@dataclass(frozen=True)
class Workspace:
    folder: Path
    study: AttributeStudy
    population: Population

    def series(self, what: str, *inputs: Any) -> Series:
        key = json.dumps([self.population.fingerprint, inputs], sort_keys=True)
        return Series(self.folder / f"{what}-{derive_seed(self.study.seed, key):016x}")

    def imputations(self, run: int) -> Imputations:
        """The run's imputations, made now unless an earlier command saved them."""
        chosen = {"column", "known", "distributions", "skew", "candidates", "value", "combine"}
        known = self.population.draws[run].known
        rows = derive_seed(0, *(str(rows.tolist()) for rows in known.values()))
        series = self.series(
            "imputed",
            self.study.attribute.model_dump(mode="json", include=chosen),
            run,
            rows,
            *self.population.sensitive.proxies,
        )
        names = {
            (knowledge, imputer): f"{knowledge.distribution}/{knowledge.size}/{imputer}"
            for knowledge in known
            for imputer in IMPUTERS
        }
        if not series.held():
            made = impute_run(self.study, self.population, run)
            arrays = {
                f"{name}/{part}": array[None]
                for (knowledge, imputer), name in names.items()
                for part, array in vars(made[knowledge][imputer]).items()
                if array is not None
            }
            series.save(range(1), Checkpoint(arrays))
            return made
        saved = {name: array[0] for name, array in series.read(range(1)).items()}
        found: Imputations = {knowledge: {} for knowledge in known}
        for (knowledge, imputer), name in names.items():
            found[knowledge][imputer] = Imputation(saved[f"{name}/candidates"], saved.get(f"{name}/known"))
        return found
