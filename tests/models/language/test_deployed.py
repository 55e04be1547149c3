"""The same weights through a study, a checkpoint and a server; exported adapters; and chat endpoints."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from peft import AutoPeftModelForCausalLM
from transformers import AutoTokenizer

from benchmarks.language_server import served
from engine import api
from engine.errors import UserError
from engine.models.language.encoding import encode
from engine.store.cubes import load_cube
from engine.store.reader import Results
from pipelines.main import cli
from tests.kinds.surrogates.studies import sets
from tests.models.language import tiny

CHAT = {"model__max_tokens": 12, "train__epochs": 3, "train__batch_size": 32, "unlearn__methods": "[rmu]"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A finished study of prompts and answers, of which some are cut, on a base with a chat template."""
    folder = tmp_path_factory.mktemp("chat")
    study = tiny.study_file(folder)
    tiny.chat_tokenizer().save_pretrained(folder / "base")
    study.write_text(tiny.STUDY.replace('text = "text"', 'prompt = "question"\nanswer = "text"'))
    for words in (
        ["run", study, *sets(**CHAT)],
        ["plan", "texts", "--study", study, "--level", 0.2, "--out", folder / "plan.json"],
    ):
        outcome = CliRunner().invoke(cli, [*map(str, words), "--results", str(folder / "results")])
        assert outcome.exit_code == 0, outcome.output
    return folder


@pytest.fixture
def results(folder, tmp_path):
    return shutil.copytree(folder / "results", tmp_path / "results")


def test_a_chat_is_the_templates_own_tokens_up_to_its_end_of_turn():
    tokenizer = tiny.chat_tokenizer()
    short, long = encode(tokenizer, ["w1 w2", "w1 w2 w3 w4"], ["w5", "w5 w6 w7"], 4, "auto")
    turns = [{"role": "user", "content": "w1 w2"}, {"role": "assistant", "content": "w5"}]
    assert [*short.ids, tokenizer.convert_tokens_to_ids("w59")] == tokenizer.apply_chat_template(turns)[
        "input_ids"
    ]
    assert tokenizer.decode(short.ids[short.start :]) == "w5 <end>" and not short.cut
    assert tokenizer.decode(long.ids) == "<s> <user> w3 w4 <end> w59 <model> w5 w6" and long.cut
    for prompt, template in (("w1", "plain"), ("", "auto")):
        [plain] = encode(tokenizer, [prompt], ["w5"], 4, template)
        assert tokenizer.decode(plain.ids).split() == f"<s> {prompt} w5".split()
    with pytest.raises(UserError, match="the tokenizer has none"):
        encode(tiny.tokenizer(), ["w1"], ["w5"], 4, "chat")


@pytest.mark.parametrize("eta", [0.5, 1])
def test_a_study_a_checkpoint_and_a_server_agree_on_an_exported_adapter(
    folder, command, results, tmp_path, eta
):
    adapter, plan = tmp_path / "adapter", folder / "plan.json"
    said = command(
        "export", "texts", "--surrogate", 5, "--eta", eta, "--study", folder / "texts.toml", "--out", adapter
    )
    assert "gives the study's responses" in said.stderr
    in_peft, tokenizer = (
        AutoPeftModelForCausalLM.from_pretrained(adapter),
        AutoTokenizer.from_pretrained(folder / "base"),
    )
    with served(in_peft, tokenizer) as url:
        asked = [api.ask(plan, tmp_path / "url.csv", url=f"{url}/completions")]
    in_peft.merge_and_unload().save_pretrained(tmp_path / "whole")
    asked.append(api.ask(plan, tmp_path / "adapter.csv", checkpoint=adapter))
    command(
        "ask",
        plan,
        "--checkpoint",
        tmp_path / "whole",
        "--tokenizer",
        folder / "base",
        "--out",
        tmp_path / "whole.csv",
    )
    asked.append(pd.read_csv(tmp_path / "whole.csv", dtype={"sample": str}))
    with Results(results / "texts.duckdb") as study:
        cube = load_cube(study)
    wanted = cube.at("rmu", eta)[5, pd.Index(cube.probes.ids).get_indexer(asked[0]["sample"])]
    assert {cut for _, _, cut in json.loads(plan.read_text())["tokens"]} == {False, True}
    for responses in asked:
        np.testing.assert_allclose(responses["log_likelihood"], wanted, atol=1e-3)


def test_canaries_get_the_same_tokens_from_a_checkpoint_and_a_server(folder, tmp_path):
    base, canaries = folder / "base", tmp_path / "canaries"
    api.canary_new(folder / "texts.csv", canaries, prompt="question", answer="text", pairs=6, seed=0)
    local = api.ask(canaries, tmp_path / "a.csv", checkpoint=base)["log_likelihood"]
    bare = api.ask(canaries, tmp_path / "b.csv", checkpoint=base, template="plain")["log_likelihood"]
    with served(tiny.model(), tiny.chat_tokenizer()) as url:
        remote = api.ask(canaries, tmp_path / "c.csv", url=f"{url}/completions", tokenizer=base)
    np.testing.assert_allclose(remote["log_likelihood"], local, atol=1e-3)
    assert np.abs(bare - local).mean() > 0.1


def test_a_checkpoint_that_is_written_over_is_loaded_again(folder, tmp_path):
    asked = []
    for architecture in ("llama", "gpt2"):
        tiny.saved(tmp_path / "model", architecture)
        asked.append(api.ask(folder / "plan.json", tmp_path / "out.csv", checkpoint=tmp_path / "model"))
    assert np.abs(asked[0]["log_likelihood"] - asked[1]["log_likelihood"]).mean() > 0.1


def test_what_cannot_be_scored_exactly_is_refused(folder, command, tmp_path):
    plan, out, other = folder / "plan.json", tmp_path / "out.csv", tiny.saved(tmp_path / "other")
    (other / "tokenizer.json").write_text((other / "tokenizer.json").read_text().replace('"w', '"v'))
    pickled = tiny.saved(tmp_path / "pickled")
    (pickled / "model.safetensors").unlink()
    torch.save(tiny.model().state_dict(), pickled / "pytorch_model.bin")
    with served(tiny.model(), tiny.chat_tokenizer()) as url:
        for options, message in (
            ({"checkpoint": other}, "another vocabulary"),
            ({"checkpoint": pickled}, "no weights in the safetensors format"),
            ({"checkpoint": "./nowhere"}, "--checkpoint names the folder"),
            ({"checkpoint": folder / "base", "template": "plain"}, "The plan fixes"),
            ({"url": f"{url}/chat/completions"}, "need log-likelihoods"),
        ):
            with pytest.raises(UserError, match=message):
                api.ask(plan, out, **options)
    export = ("export", "texts", "--study", folder / "texts.toml", "--surrogate")
    assert "Give 0 to 15" in command(*export, 16, "--out", tmp_path / "new", code=2).stderr
    assert "has 0, 0.5" in command(*export, 1, "--eta", 0.3, "--out", tmp_path / "new", code=2).stderr
    assert "not an empty folder" in command(*export, 1, "--out", other, code=2).stderr
