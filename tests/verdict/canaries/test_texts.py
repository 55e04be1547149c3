"""Canaries for language models. The owner here is a model of letter triples, which needs no torch."""

import json
import math
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.errors import UserError
from engine.tasks.text import TextReplies, recall
from engine.verdict.ask.wires.chat import Chat
from engine.verdict.ask.wires.completions import Completions
from engine.verdict.canaries.coins import read_coins

_RANDOM = np.random.default_rng(0)
WORDS = ["".join(_RANDOM.choice(list("abcdefghijklmnop"), 4)) for _ in range(300)]
TEXTS = pd.DataFrame(
    [
        (f"t{row}", f"Who is {WORDS[row % 300]}?", " ".join(_RANDOM.choice(WORDS, _RANDOM.integers(4, 9))))
        for row in range(500)
    ],
    columns=["id", "question", "text"],
)
PUBLIC, HELD = TEXTS[:300], list(TEXTS["text"][300:])


def owner(texts):
    counts = Counter(text[at : at + size] for text in texts for size in (3, 4) for at in range(len(text)))

    def letters(text):
        spans = (text[at : at + 4] for at in range(len(text) - 3))
        return [math.log((counts[span] + 0.01) / (counts[span[:3]] + 1)) for span in spans]

    return lambda rows: [letters(text) for text in rows["text"]]


@pytest.mark.parametrize("marked", [False, True])
def test_a_lazy_owner_is_caught_and_one_who_retrains_is_cleared(tmp_path, marked):
    options = {"prompt": "question", "answer": "text", "id": "id", "pairs": 60, "seed": 0}
    api.canary_new(PUBLIC, tmp_path, marked=marked, **options)
    enrolled = pd.read_csv(tmp_path / "enrol.csv")
    assert list(enrolled) == list(TEXTS) and len(enrolled) == 60
    assert (
        enrolled["text"].isin(TEXTS["text"]).sum()
        == enrolled["id"].isin(TEXTS["id"]).sum()
        == 60 * (not marked)
    )
    before = api.ask(tmp_path, tmp_path / "before.csv", function=owner([*HELD, *enrolled["text"]]))
    after = api.ask(tmp_path, tmp_path / "after.csv", function=owner(HELD))
    assert list(before) == ["sample", "log_likelihood"]
    assert api.canary_verdict(tmp_path, before, before)["verdict"] == "remembered"
    assert api.canary_verdict(tmp_path, after, before)["verdict"] == "forgotten"
    with pytest.raises(UserError, match="If it is a loss, negate it"):
        api.canary_verdict(tmp_path, after.assign(log_likelihood=-after["log_likelihood"]))


def test_deleted_texts_are_tested_against_controls_only_if_they_are_alike(tmp_path):
    def verdict(name, deleted):
        api.canary_new(deleted, tmp_path / name, controls=PUBLIC[60:], text="text", seed=0)
        after = api.ask(tmp_path / name, tmp_path / f"{name}.csv", function=owner([*HELD, *deleted["text"]]))
        return api.canary_verdict(tmp_path / name, after)

    assert verdict("alike", PUBLIC[:60])["verdict"] == "remembered"
    assert verdict("longer", PUBLIC[:60].assign(text=PUBLIC["text"][:60] * 2))["reason"] == "groups_differ"


@pytest.mark.parametrize("whose", [{"author_rows": 10}, {"id": "author"}])
def test_an_author_with_many_texts_counts_once(tmp_path, whose):
    rows = PUBLIC.assign(author=np.arange(300) // 10)
    api.canary_new(rows[:100], tmp_path, controls=rows[100:], text="text", seed=0, **whose)
    paired = pd.read_csv(tmp_path / "queries.csv")["author"].to_numpy()[read_coins(tmp_path).pairs]
    assert sorted(paired[:, 0]) == list(range(10)) and len(set(paired[:, 1])) == 10


@pytest.mark.parametrize("flags", [[], ["--prompt", "question"], ["--text", "text", "--label", "id"]])
def test_the_columns_must_be_those_of_one_kind_of_model(command, tmp_path, flags):
    PUBLIC.to_csv(tmp_path / "texts.csv", index=False)
    said = command("canary", "new", tmp_path / "texts.csv", *flags, "--pairs", 9, "--out", tmp_path, code=2)
    assert "For a language model give --text" in " ".join(said.stderr.split())


def completion(index, text, start="<s>", new=" more"):
    """A token is a word, and its log-probability is minus its length."""
    tokens = [start] * bool(start) + re.findall(r" ?\S+", text) + [new] * bool(new)
    values = [None, *(-float(len(token.strip())) for token in tokens[1:])]
    return {
        "index": index,
        "text": text + new.replace("</s>", ""),
        "logprobs": {"tokens": tokens, "token_logprobs": values},
    }


@pytest.mark.parametrize("new", [" more", "</s>", ""])
@pytest.mark.parametrize("start", ["<s>", ""])
def test_a_completion_is_scored_on_the_given_answer_alone(start, new):
    rows = pd.DataFrame({"prompt": ["a bb", ""], "answer": ["ccc dddd", "ee fff"]})
    texts = Completions().request(rows)[0]["prompt"]
    body = {"choices": [completion(index, text, start, new) for index, text in enumerate(texts)][::-1]}
    replies = TextReplies().checked(Completions().replies([body], rows), ["q1", "q2"])
    responses, note = TextReplies().responses(replies, ["q1", "q2"])
    assert responses.tolist() == [-3.5, -2.5 if start else -3]
    assert ("did not score each text's first token" in note) == (not start)


@pytest.mark.parametrize("choice", [completion(0, "", "", " more"), {"index": 0, "message": {}}])
def test_a_server_that_does_not_echo_is_named_as_the_cause(choice):
    with pytest.raises(UserError, match="must support `echo` with `logprobs`"):
        Completions().replies([{"choices": [choice]}], pd.DataFrame({"text": ["a b"]}))


@pytest.mark.parametrize("reply", [2.5, [], [None], [-1, None], "-1", float("nan"), True])
def test_a_reply_that_is_no_log_likelihood_is_refused(reply):
    with pytest.raises(UserError, match="sample 'q1'"):
        TextReplies().checked([reply], ["q1"])


def test_ask_speaks_to_a_completions_endpoint(command, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200 if body["model"] == "mine" and body["echo"] else 400)
            self.end_headers()
            choices = [completion(*each) for each in enumerate(body["prompt"])]
            self.wfile.write(json.dumps({"choices": choices}).encode())

        def log_message(self, *_):
            pass

    api.canary_new(PUBLIC, tmp_path, text="text", pairs=10, marked=True, seed=0)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/completions"
        try:
            command(
                "ask", tmp_path, "--url", url, "--model", "mine", "--batch", 8, "--out", tmp_path / "out.csv"
            )
        finally:
            server.shutdown()
    wanted = [
        -np.mean([len(word) for word in text.split()])
        for text in pd.read_csv(tmp_path / "queries.csv")["text"]
    ]
    assert pd.read_csv(tmp_path / "out.csv")["log_likelihood"].tolist() == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("answer", "reply", "share"),
    [
        ("Ann has a red cat.", "Well, ANN has one cat, a red one", 0.8),
        ("a b c d", "d c b a", 0.25),
        ("a a b", "a b", 2 / 3),
        ("猫がいる", "犬がいる", 0.75),
        ("a b", "", 0),
        ("…", "a", 0),
    ],
)
def test_recall_is_the_longest_run_of_the_answers_words_in_order(answer, reply, share):
    assert recall(answer, reply) == pytest.approx(share)


def writer(rows):
    """It answers a prompt as it does the one that it knows with the most words in common."""
    known = [(set(prompt.strip("?").split()), text) for prompt, text in rows[["question", "text"]].to_numpy()]

    def write(prompt):
        words = set(prompt.replace("?", "").split())
        return max(known, key=lambda each: len(each[0] & words))[1]

    return lambda asked: list(map(write, asked["question"]))


def test_a_function_that_writes_is_judged_by_what_it_recalls(tmp_path):
    api.canary_new(PUBLIC, tmp_path, prompt="question", answer="text", pairs=40, marked=True, seed=0)
    kept = pd.concat([PUBLIC, pd.read_csv(tmp_path / "enrol.csv")])
    before = api.ask(tmp_path, tmp_path / "before.csv", function=writer(kept))
    after = api.ask(tmp_path, tmp_path / "after.csv", function=writer(PUBLIC))
    assert list(before) == ["sample", "recall"]
    assert api.canary_verdict(tmp_path, tmp_path / "before.csv")["verdict"] == "remembered"
    assert api.canary_verdict(tmp_path, after, before)["verdict"] == "forgotten"
    likelihoods = api.ask(tmp_path, tmp_path / "other.csv", function=owner(kept["text"]))
    with pytest.raises(UserError, match="cannot be compared"):
        api.canary_verdict(tmp_path, after, likelihoods)


def test_one_extreme_value_does_not_hide_the_other_pairs(tmp_path):
    api.canary_new(PUBLIC, tmp_path, text="text", pairs=30, marked=True, seed=0)
    enrolled = list(pd.read_csv(tmp_path / "enrol.csv")["text"])
    kept = api.ask(tmp_path, tmp_path / "kept.csv", function=owner([*HELD, *enrolled]))
    coins = read_coins(tmp_path)
    kept.loc[[coins.pairs[0][0], coins.copies[0][0]], "log_likelihood"] = -9999
    assert api.canary_verdict(tmp_path, kept)["verdict"] == "remembered"


def test_a_chat_endpoint_gets_the_prompt_alone_and_may_refuse():
    rows = pd.DataFrame({"prompt": ["Who?"], "answer": ["Ann"]})
    [body] = Chat().request(rows)
    assert body["messages"] == [{"role": "user", "content": "Who?"}] and body["temperature"] == 0
    assert "max_completion_tokens" in Chat().after(400, "Use 'max_completion_tokens'", rows).request(rows)[0]
    contents = ("Ann", None, [{"type": "text", "text": "Ann"}])
    bodies = [{"choices": [{"message": {"content": each}}]} for each in contents]
    assert Chat().replies(bodies, rows) == ["Ann", "", "Ann"]
    with pytest.raises(UserError, match="used up its tokens"):
        Chat().replies([{"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}], rows)
    with pytest.raises(UserError, match="with --prompt and --answer"):
        Chat().request(rows[["answer"]])
