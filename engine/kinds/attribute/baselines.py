"""One run's imputations: every imputer, on every known set."""

from ...seeds import derive_seed
from ...study.attribute import IMPUTERS, AttributeStudy, Imputer
from .column import without_column
from .imputers import Imputation, impute
from .population import Knowledge, Population

Imputations = dict[Knowledge, dict[Imputer, Imputation]]


def impute_run(study: AttributeStudy, population: Population, run: int) -> Imputations:
    dataset, sensitive, draw = population.dataset, population.sensitive, population.draws[run]
    candidates = without_column(dataset, sensitive, draw.candidates)
    return {
        knowledge: {
            imputer: impute(
                imputer,
                without_column(dataset, sensitive, rows),
                sensitive.codes[rows],
                candidates,
                values=sensitive.values,
                seed=derive_seed(study.seed, "impute", run),
                crossed=imputer in study.attribute.combine,
            )
            for imputer in IMPUTERS
        }
        for knowledge, rows in draw.known.items()
    }
