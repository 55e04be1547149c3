import numpy as np
import pandas as pd
import pytest

from engine.kinds.attribute.population import divide_table
from engine.kinds.attribute.sensitive import with_value, without_column
from engine.study.loading import load_study


@pytest.fixture
def divided(small):
    return lambda table, *more: divide_table(load_study("attribute", small(table, *more))[0])


def test_the_rest_of_a_one_hot_group_reaches_neither_an_imputer_nor_a_query(people, divided):
    table = pd.get_dummies(people, columns=["region"], dtype=int)
    population = divided(table, "attribute.column=region_N", "attribute.value=1")
    dataset, sensitive, rows = population.dataset, population.sensitive, np.arange(200)
    assert sensitive.proxies == ("region_C", "region_E", "region_S", "region_W")
    assert "'region_N' is determined by 'region_C', 'region_E'" in " ".join(population.warnings)
    assert without_column(dataset, sensitive, rows).shape[1] == dataset.features.shape[1] - 5
    assert not np.ptp(with_value(dataset, sensitive, rows, 1)[:, sensitive.features(dataset)], axis=0).any()


def test_a_code_or_a_threshold_determines_a_column_and_a_strong_predictor_does_not(people, divided):
    assert divided(people).sensitive.proxies == ()
    code = people["group"].map({"other": 1, "rare": 2, "usual": 3})
    assert divided(people.assign(code=code, total=people["a"] + people["b"])).sensitive.proxies == (
        "code",
        "total",
    )
