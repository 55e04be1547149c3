"""A model gives the same responses behind each server as it does in a function.

The mocks decode a request as the real servers do on pandas 2, and refuse what those refuse. See `served`.
"""

import json
import os
import socket
import subprocess
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from engine.data.tables import read_table
from engine.data.typed_table import feature_frame
from engine.errors import UserError
from engine.progress import SILENT
from engine.tasks.known import DEFAULT
from engine.verdict.ask.ask import Asking, answers
from engine.verdict.ask.function import Function
from engine.verdict.ask.queries import Questionnaire
from engine.verdict.ask.server import Server
from tests.verdict.ask import served

MODEL = served.fitted()
REAL = os.environ.get("SERVERS_PYTHON")
TRITON = [
    {"name": "debt", "datatype": "FP32", "shape": [-1, 1]},
    {"name": "owns", "datatype": "BOOL", "shape": [-1, 1]},
]


class Refusal(Exception):
    pass


def standard_json(text):
    def refuse(_word):
        raise Refusal(400, "Unrecognized request format: unexpected character")

    return json.loads(text, parse_constant=refuse)


def as_pandas_2(rows):
    """It leaves text as objects, and None among them as None."""
    return rows.apply(lambda cells: cells if cells.map(type).eq(str).any() else pd.Series(cells.tolist()))


def mlflow(text):
    split = json.loads(text)["dataframe_split"]
    rows = as_pandas_2(pd.DataFrame(split["data"], columns=split["columns"], dtype=object))
    return {"predictions": MODEL.predict_proba(rows).tolist()}


def kserve(text):
    try:
        parts = [as_pandas_2(pd.DataFrame(each, dtype=object)) for each in standard_json(text)["instances"]]
    except ValueError as error:
        raise Refusal(500, f"ValueError : {error}") from error
    return {"predictions": MODEL.predict_proba(pd.concat(parts)).tolist()}


def tensors(body):
    for each in body["inputs"]:
        assert len(each["data"]) == np.prod(each["shape"])
    return as_pandas_2(pd.DataFrame({each["name"]: each["data"] for each in body["inputs"]}, dtype=object))


def outputs(**arrays):
    return {"outputs": [{"name": n, "shape": a.shape, "data": a.ravel().tolist()} for n, a in arrays.items()]}


def kserve_v2(text):
    body = json.loads(text)
    assert body["parameters"] == {"content_type": "pd"}
    return outputs(output=MODEL.predict_proba(tensors(body)))


def mlserver(text):
    given = MODEL.predict_proba(tensors(standard_json(text)).fillna(np.nan))
    return outputs(yes=given[:, 1:], no=given[:, :1])


def of_debt(debt):
    chance = np.nan_to_num(np.array(debt, float) / 250, nan=0.125)
    return np.c_[1 - chance, chance]


def triton(text):
    inputs = json.loads(text)["inputs"]
    if [each | {"shape": [-1, *each["shape"][1:]], "data": 0} for each in inputs] != [
        each | {"data": 0} for each in TRITON
    ]:
        raise Refusal(400, "unexpected inference input")
    given = of_debt(inputs[0]["data"])
    return outputs(label=given.argmax(1), probabilities=given)


def tensorflow(text):
    rows = json.loads(text)["instances"]
    if any(None in row.values() for row in rows):
        raise Refusal(400, "JSON Value: null Type: Null is not of expected type: float")
    given = of_debt([row["debt"] for row in rows])
    return {"predictions": [{"classes": [str(p.argmax())], "probabilities": p.tolist()} for p in given]}


def llama(text):
    (prompt,) = json.loads(text)["prompt"]
    words = [*prompt.split(), "."]
    values = {"tokens": words, "token_logprobs": [None, *(-len(word) for word in words[1:])]}
    return {"choices": [{"index": 0, "text": f"{prompt}.", "logprobs": values}]}


MOCKS = {
    "/plain/invocations": mlflow,
    "/signed/invocations": mlflow,
    "/v1/models/m:predict": kserve,
    "/v2/models/m/infer": kserve_v2,
    "/v2/models/mlserver/infer": mlserver,
    "/v2/models/triton/infer": triton,
    "/v1/models/tensorflow:predict": tensorflow,
    "/v1/completions": llama,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"inputs": TRITON if self.path == "/v2/models/triton" else []})

    def do_POST(self):
        try:
            self.send(200, MOCKS[self.path](self.rfile.read(int(self.headers["Content-Length"]))))
        except Refusal as refusal:
            self.send(refusal.args[0], {"error": refusal.args[1]})

    def send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def mocks():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def servers(mocks, tmp_path_factory):
    if not REAL:
        yield mocks
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder, quiet = tmp_path_factory.mktemp("served"), {"MLFLOW_DISABLE_TELEMETRY": "true"}
    with subprocess.Popen([REAL, served.__file__, str(port), folder], env=quiet, cwd=folder) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    path, count = tmp_path_factory.mktemp("table") / "t.csv", 200 if REAL else 8
    served.table().to_csv(path, index=False)
    table = read_table(path)
    labels = {str(row): label for row, label in enumerate(table.cells["y"][:count])}
    rows = feature_frame(table, table.columns[:-1])[:count]
    assert rows[["branch", "cover", "paid", "debt"]].isna().any().all()
    return Questionnaire(list(labels), rows, DEFAULT, DEFAULT.reader(labels, ("no", "yes"), ()), "")


def asked(queries, model, batch):
    """The rows are asked once only: the order's check would take most of the time."""
    with model.opened(queries, SILENT) as reply_to:
        parts = (queries.rows[at : at + batch] for at in range(0, len(queries.rows), batch))
        replies = [reply for part in parts for reply in reply_to(part)]
    return queries.reader.responses(queries.reader.checked(replies, queries.samples), queries.samples)[0]


@pytest.mark.parametrize("batch", [1, 64])
@pytest.mark.parametrize("path", list(MOCKS)[: 4 if REAL else 5])
def test_a_pipeline_answers_alike_behind_each_server(servers, queries, path, batch):
    expected = asked(queries, Function(MODEL.predict_proba), 64)
    server = Server(servers + path, retries=0)
    found = (
        answers(queries, Asking(server, batch=batch))["probability"]
        if REAL
        else asked(queries, server, batch)
    )
    assert list(found) == list(expected) and np.ptp(expected) > 0


@pytest.mark.parametrize("batch", [1, 64])
@pytest.mark.parametrize("path", ["/v2/models/triton/infer", "/v1/models/tensorflow:predict"])
def test_servers_of_tensors(mocks, queries, path, batch):
    expected = asked(queries, Function(lambda rows: of_debt(rows["debt"])), 64)
    assert list(answers(queries, Asking(Server(mocks + path), batch=batch))["probability"]) == list(expected)


def test_the_mocks_refuse_what_the_real_servers_do(mocks, queries):
    with pytest.raises(UserError, match="Unrecognized request format"):
        asked(queries, Server(f"{mocks}/v1/models/m:predict", "tensorflow"), 64)
    cells = queries.rows.astype(object).where(queries.rows.notna(), None)
    with pytest.raises(ValueError, match="unknown categories"):
        mlflow(json.dumps({"dataframe_split": cells.to_dict("split")}))


def test_a_server_that_takes_one_prompt_a_request(mocks, queries):
    rows = pd.DataFrame({"prompt": ["Who is"], "answer": ["Ann Leeds"]})
    with Server(f"{mocks}/v1/completions").opened(replace(queries, rows=rows), SILENT) as reply_to:
        assert reply_to(rows) == [[-3, -5]]
