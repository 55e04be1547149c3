"""One pipeline over odd columns. As a script, it is served by the real MLflow and KServe, on loopback.

They need an environment of their own: `pip install mlflow-skinny kserve scikit-learn "pandas<3" flask`.
Then `SERVERS_PYTHON=ENV/bin/python pytest tests/verdict/ask/test_servers.py` asks them, and not the mocks.
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

WORDS = {
    "branch": ["007", "012", "104", np.nan],
    "cover": ["None", "Full", np.nan],
    "paid": ["TRUE", "FALSE", np.nan],
    "day": ["2024-01-31", "2023-06-01"],
}


def table():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({name: random.choice(np.array(cells, object), 200) for name, cells in WORDS.items()})
    rows["debt"] = np.where(random.random(200) < 0.2, np.nan, random.integers(1000, size=200) / 4)
    rows["card"] = 2**60 + random.integers(3, size=200)
    rows["owns"] = random.random(200) < 0.5
    return rows.assign(y=random.choice(["no", "yes"], 200))


def fitted():
    # An encoder for each column, which refuses None and fails on a column that has lost its type.
    encoders = [(OneHotEncoder(sparse_output=False), [name]) for name in (*WORDS, "card", "owns")]
    columns = make_column_transformer(*encoders, (SimpleImputer(add_indicator=True), ["debt"]))
    rows = table()
    forest = RandomForestClassifier(3, random_state=0)
    return make_pipeline(columns, forest).fit(rows.drop(columns="y"), rows["y"])


def serve(port, folder):
    import kserve
    import mlflow.sklearn
    import uvicorn
    from kserve.model_server import app
    from kserve.protocol.dataplane import DataPlane
    from kserve.protocol.model_repository_extension import ModelRepositoryExtension
    from kserve.protocol.rest.server import RESTServer
    from kserve.utils.utils import get_predict_input, get_predict_response
    from mlflow.pyfunc import scoring_server

    model, rows = fitted(), table().drop(columns="y")
    for name, signature in {"plain": False, "signed": mlflow.models.infer_signature(rows)}.items():
        how = {"pip_requirements": [], "pyfunc_predict_fn": "predict_proba", "serialization_format": "pickle"}
        mlflow.sklearn.save_model(model, f"{folder}/{name}", signature=signature, **how)
        app.mount(f"/{name}", scoring_server.init(mlflow.pyfunc.load_model(f"{folder}/{name}")))

    class Model(kserve.Model):
        def predict(self, payload, headers=None):
            return get_predict_response(payload, model.predict_proba(get_predict_input(payload)), self.name)

    models, own = kserve.ModelRepository(), Model("m")
    own.ready = True
    models.update(own)
    # Its own `start` would listen on every interface.
    RESTServer("", DataPlane(models), ModelRepositoryExtension(models), port).create_application()
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    import sys

    serve(int(sys.argv[1]), sys.argv[2])
