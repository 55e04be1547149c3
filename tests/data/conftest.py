import numpy as np
import pandas as pd
import pytest

from engine.data.preparation import prepare
from engine.study.data import DataSettings, ForgetSettings, SecretsSettings


@pytest.fixture
def people():
    """300 rows with no relation between the columns, in households of various sizes."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "name": [f"p{row}" for row in range(300)],
            "home": [f"h{home}" for home in random.integers(0, 130, 300)],
            "age": random.integers(18, 80, 300),
            "pay": random.normal(3000, 900, 300).round(2),
            "city": random.choice(["Köln", "Paris", "São Paulo"], 300, p=[0.2, 0.4, 0.4]),
            "label": random.choice(["no", "yes"], 300),
        }
    )


@pytest.fixture
def prepared(tmp_path):
    """Prepare a study of a data frame."""

    def run(frame, forget=None, secrets=None, share=0.5, **data):
        frame.to_csv(tmp_path / "people.csv", index=False)
        return prepare(
            DataSettings(**{"source": str(tmp_path / "people.csv"), "id": "name", "validation": 40} | data),
            ForgetSettings(**{"size": 10, "copies": 0} | (forget or {})),
            SecretsSettings(**secrets or {}),
            seed=0,
            share=share,
        )

    return run
