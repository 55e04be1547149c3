"""Every server here is started by the test itself, on the loopback interface."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from engine.errors import UserError
from engine.tasks.classification.replies import ClassReplies
from engine.verdict.ask import server as client
from engine.verdict.ask.wires import WIRES
from engine.verdict.canaries.candidates import CanaryOptions
from engine.verdict.canaries.create import new_canaries
from tests.manual import DOCS

TOKEN = "s3cret/t0ken"
FEATURES = ["household", "age", "income", "loan", "home", "region"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("canaries")
    rows = pd.read_csv(DOCS / "examples" / "loans.csv", dtype=str)
    # Too few to spare ordinary rows, so there are few queries.
    rows.sort_values("income")[-30:].to_csv(out / "rows.csv", index=False)
    new_canaries(out / "rows.csv", out, CanaryOptions("repaid", "customer_id", pairs=10, seed=0))
    return out


@pytest.fixture
def waits(monkeypatch):
    waited = []
    clock = SimpleNamespace(sleep=waited.append, monotonic=time.monotonic, time=time.time)
    monkeypatch.setattr(client, "time", clock)
    return waited


class Handler(BaseHTTPRequestHandler):
    """P(yes) is the age in hundredths, except where the server's `faults` has an entry for the request."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.headers, body))
        fault = self.server.faults.get(len(self.server.seen))
        rows = body["dataframe_split"]["data"] if "dataframe_split" in body else body["instances"]
        ages = [row["age" if isinstance(row, dict) else 1] / 100 for row in rows]
        with suppress(OSError):
            fault(self) if fault else self.send(200, {"predictions": [[1 - age, age] for age in ages]})

    def send(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(faults=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.seen, server.faults, server.url = [], faults or {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def ask(command, folder, tmp_path, waits):
    def run(*arguments, code=0):
        said = command(
            "ask", folder, "--out", tmp_path / "out.csv", "--batch", 8, *arguments, code=code
        ).output
        if code:
            assert not (tmp_path / "out.csv").exists()
            return said
        queries, written = pd.read_csv(folder / "queries.csv"), pd.read_csv(tmp_path / "out.csv")
        assert list(written["sample"]) == list(queries["sample"])
        expected = np.where(queries["repaid"] == "yes", queries["age"], 100 - queries["age"]) / 100
        assert written["probability"].to_numpy() == pytest.approx(expected)
        assert not list(tmp_path.glob("*.unfinished"))
        return said

    return run


def reply(status, body="", **headers):
    return lambda handler: handler.send(status, body, **headers)


def hang(_handler):
    time.sleep(3)


def trickle(handler):
    handler.send(200, "")
    for _ in range(200):
        handler.wfile.write(b" ")
        time.sleep(0.05)


def test_each_format_sends_typed_features_alone(ask, serve, folder):
    server = serve()
    for path, *more in (["/invocations"], ["/v1/models/m:predict"], ["/", "--api", "lists"]):
        ask("--url", server.url + path, *more)
    # Some income in loans.csv is "?". The queries alone do not show that, but `fit` got floats.
    rows = pd.read_csv(folder / "queries.csv", na_values="?", dtype={"income": float})[FEATURES][:8]
    cells = rows.astype(object).where(rows.notna(), None)
    assert json.dumps([body for _, body in server.seen[:: len(server.seen) // 3]]) == json.dumps(
        [
            {"dataframe_split": {"columns": FEATURES, "data": rows.to_numpy().tolist()}},
            {"instances": cells.to_dict("records")},
            {"instances": cells.to_numpy().tolist()},
        ]
    )


def test_failures_and_throttling_are_waited_out(ask, serve, waits):
    later = formatdate(time.time() + 60, usegmt=True)
    never = "Wed, 21 Oct 99999 07:28:00 GMT"
    faults = [
        reply(500, Retry_After=never),
        lambda _: None,
        reply(429, Retry_After="7"),
        reply(503, Retry_After=later),
    ]
    ask("--url", serve(dict(enumerate(faults, 2))).url)
    assert waits[:3] == [0.5, 1, 7] and 30 < waits[3] <= 60


@pytest.mark.parametrize("fault", [hang, trickle])
def test_a_server_that_hangs_times_out(ask, serve, fault):
    server = serve({1: fault, 2: fault})
    said = ask("--url", server.url, "--timeout", 0.2, "--retries", 1, code=2)
    assert "Gave up after 2 tries" in said and "timed out after 0.2 s" in said


def test_a_broken_run_resumes_and_keeps_no_token(ask, serve, tmp_path, monkeypatch):
    def echo(handler):
        handler.send(500, "x" * 280 + handler.headers["Authorization"])

    server = serve({2: echo, 3: echo})
    said = ask("--url", server.url, "--header", f"Authorization: Bearer {TOKEN}", "--retries", 1, code=2)
    assert "8 of 40 replies are kept" in said
    assert TOKEN[:5] not in said + "".join(path.read_text() for path in tmp_path.iterdir())
    monkeypatch.setenv("UNLEARN_AUDIT_TOKEN", TOKEN)
    assert "Resuming after 8" in ask("--url", server.url)
    assert {headers["Authorization"] for headers, _ in server.seen} == {f"Bearer {TOKEN}"}


def test_a_malformed_header_is_not_quoted(ask, serve):
    said = ask("--url", serve().url, "--header", f"Bearer {TOKEN}", code=2)
    said += ask("--url", serve().url, "--header", "Authorization:", "Bearer", TOKEN, code=2)
    assert said.count("'Name: value'") == 2 and TOKEN not in said


def test_cookies_and_tokens_in_the_address_are_hidden_when_echoed(ask, serve):
    server = serve({1: lambda handler: handler.send(400, f"{handler.path} {handler.headers}")})
    url = server.url.replace("//", "//me:s3cret@") + "/?key=s3cret%2Bkey"
    said = ask("--url", url, "--header", "Cookie: a=s3cretA; b=s3cretB", code=2)
    assert "Basic [hidden]" in said and "a=[hidden]" in said and "s3cret" not in said


def test_an_infinite_feature_is_refused():
    with pytest.raises(UserError, match="infinite"):
        WIRES["mlflow"].request(pd.DataFrame({"town": ["a"], "income": [np.inf]}))


def test_another_model_starts_anew_and_no_responses_are_lost(ask, serve, tmp_path):
    ask("--url", serve({1: reply(200, {"predictions": [[0.5, 0.5]] * 8}), 2: reply(400)}).url, code=2)
    (tmp_path / "out.csv").write_text("earlier")
    assert "asked anew" in ask("--url", serve().url)
    assert (tmp_path / "out.old1.csv").read_text() == "earlier"


def test_no_other_address_is_contacted(ask, serve, monkeypatch):
    other = serve()
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    server = serve({1: reply(307, Location=other.url)})
    assert "redirect is never followed" in ask("--url", server.url, code=2)
    ask("--url", server.url)
    assert other.seen == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (reply(401), "Give a valid token"),
        (reply(429, Retry_After="3600"), "wait of 3,600 s"),
        (reply(200, "<html>"), "is not JSON"),
        (reply(200, {"outputs": TOKEN}), "has no `predictions`"),
        (reply(200, {"predictions": [[0.5, 0.5]] * 7}), "replied with 7 rows"),
        (reply(200, {"predictions": [[0.2, 0.3, 0.5]] * 8}), "3 value(s) for the 2 classes ('no', 'yes')"),
        (reply(200, {"predictions": [{"cat": 0.5, "dog": 0.5}] * 8}), "names 'cat', 'dog'"),
        (reply(200, {"predictions": [TOKEN] * 8}), "is none of the classes"),
        (reply(200, {"predictions": [[-1.5, 2.5]] * 8}), "-1.5, which is out of range"),
        (reply(200, {"predictions": [[float("nan"), 1]] * 8}), "nan, which is out of range"),
        (reply(200, {"predictions": [[0.9, 0.9]] * 8}), "sums to 1.8"),
    ],
)
def test_wrong_replies_are_refused_by_name(ask, serve, fault, message):
    server = serve({1: fault})
    said = ask("--url", server.url, "--header", f"X-Key: {TOKEN}", code=2)
    assert message in said and TOKEN not in said and len(server.seen) == 1


@pytest.mark.parametrize(
    ("replies", "order", "expected"),
    [
        ([[0.8, 0.2], [0.3, 0.7]], (), [0.8, 0.7]),
        ([[0.2, 0.8], [0.7, 0.3]], ("10", "9"), [0.8, 0.7]),
        ([{"10": 0.2, "9.0": 0.8}, {"classes": [10, 9], "scores": [0.7, 0.3]}], (), [0.8, 0.7]),
        ([0.2, [0.7]], (), [0.8, 0.7]),
        ([9, {"prediction": "9"}], (), [1, 0]),
        ([{"label": 9, "probability": 0.8}, {"label": "10", "probability": 0.7}], (), [0.8, 0.7]),
        ([{"result": 9, "probability": 0.2}, {"result": 9, "probability": 0.4}], (), [0.8, 0.4]),
        (
            [{"classes": [9], "probabilities": [0.8, 0.2]}, {"classes": 10, "scores": [0.3, 0.7]}],
            (),
            [0.8, 0.7],
        ),
    ],
)
def test_forms_of_reply(replies, order, expected):
    reader, samples = ClassReplies.of({"a": "9", "b": "10"}, (), order), ["a", "b"]
    assert reader.responses(reader.checked(replies, samples), samples)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("classes", "replies", "said"),
    [
        ("xy", [{"label": "y", "probability": 0.3}, {"label": "y", "probability": 0.9}], "both sides of 0.5"),
        ("xy", [{"label": "LABEL_0", "probability": 0.9}] * 2, "a label and one probability"),
        ("xyz", [{"label": "x", "probability": 0.9}] * 2, "a label and one probability"),
        ("xyz", [[0.5, 0.5]] * 2, "2 value.s. for the 3 classes"),
        ("xy", [{"y": 0.7}] * 2, "sums to 0.7"),
    ],
)
def test_a_reply_that_could_mean_two_things_is_refused(classes, replies, said):
    with pytest.raises(UserError, match=said):
        ClassReplies.of({"a": "x", "b": "y"}, tuple(classes), ()).checked(replies, ["a", "b"])


@pytest.mark.parametrize(("reply", "order"), [({"z": 0.3, "x": 0.7}, ()), ([0.7, 0.3], ("x", "z"))])
def test_a_class_that_the_model_lost_has_probability_0(reply, order):
    reader, samples = ClassReplies.of({"a": "x", "b": "y"}, ("x", "y", "z"), order), ["a", "b"]
    values, note = reader.responses(reader.checked([reply] * 2, samples), samples)
    assert list(values) == [0.7, 0] and "no output for 'y'" in note
    with pytest.raises(UserError, match="--classes lacks 'y'"):
        ClassReplies.of({"a": "x", "b": "y"}, ("x", "y", "z"), ("x", "Y", "z"))


def test_a_function(ask, folder, tmp_path):
    (tmp_path / "owner.py").write_text(
        "import pandas as pd\n"
        "def broken(rows): return rows['repaid']\n"
        "def predict(rows): return pd.DataFrame({'yes': rows['age'] / 100, 'no': 1 - rows['age'] / 100})\n"
    )
    assert "KeyError: 'repaid'" in ask("--function", f"{tmp_path}/owner.py:broken", code=2)
    ask("--function", f"{tmp_path}/owner.py:predict")
    script = (
        "import sys; from pipelines.main import cli; import engine.wording.canaries\n"
        "cli(sys.argv[1:], standalone_mode=False); assert 'torch' not in sys.modules"
    )
    arguments = ["ask", folder, "--function", f"{tmp_path}/owner.py:predict", "--out", tmp_path / "again.csv"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, cwd=DOCS.parent)
