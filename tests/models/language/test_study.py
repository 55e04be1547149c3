"""A study of text, through the commands."""

import io
import json
import pickle
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from peft import LoraConfig, get_peft_model

from engine import api
from engine.errors import UserError
from engine.kinds.surrogates.samples import load_data
from engine.models.language.learner import LanguageLearner
from engine.models.language.loading import load_base
from engine.models.learner import Request
from engine.progress import SILENT
from engine.store.cubes import load_cube
from engine.store.reader import Results
from engine.study.loading import load_study
from pipelines.main import cli
from tests.kinds.surrogates.studies import checkpoints, record, sets
from tests.models.language import tiny
from tests.tasks.owners import assert_survives_export


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return tiny.study_file(tmp_path_factory.mktemp("texts"))


@pytest.fixture(scope="module")
def finished(study):
    arguments = ["run", str(study), "--results", str(study.parent / "results")]
    outcome = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return study.parent / "results"


@pytest.fixture
def results(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "results")


def learner_of(study, **overrides):
    settings, _ = load_study(str(study), sets(**overrides)[1::2])
    return LanguageLearner(settings, load_data(settings), "cpu")


def test_a_study_finds_the_texts_that_adapters_learned_and_stores_losses(results):
    with Results(results / "texts.duckdb") as study:
        cube, endpoints = load_cube(study), study.table("endpoints").sort_values("eta")
        own = study.table("sample_leakage", ["advantage"], protocol="target")
    assert cube.task.name == "text"
    assert own["advantage"].mean() > 0.6
    assert endpoints["validation_accuracy"].isna().all()
    assert endpoints["forget_loss"].diff().dropna().gt(0).all() and len(endpoints) == 3
    assert (endpoints["retained_loss"] < endpoints["validation_loss"] - 0.5).all()


def test_an_export_is_imported_as_text_with_the_same_numbers(command, results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_survives_export(command, results, "texts")


def test_it_grows_from_checkpoints_of_adapters_alone_wherever_the_base_lies(
    study, command, results, tmp_path
):
    moved = shutil.copytree(study.parent, tmp_path / "moved", ignore=shutil.ignore_patterns("results"))
    before = checkpoints(results / "texts.work")
    command("train", moved / study.name, *sets(train__models=24))
    assert before.items() < checkpoints(results / "texts.work").items()
    assert record(results / "texts.duckdb").settings.given["model"]["base"] == "./base"
    size = sum(path.stat().st_size for path in results.glob("texts.work/trained-*/*.safetensors"))
    assert size < 1.1 * 24 * 4 * learner_of(study).base.size
    tiny.saved(moved / "base", "gpt2")
    assert learner_of(moved / study.name).extra_inputs() != learner_of(study).extra_inputs()


def test_a_worker_gets_no_base_and_an_adapter_ignores_its_companions(study):
    learner = learner_of(study, train__epochs=1, secrets__group="person", model__max_tokens=7)
    trained = learner.train(learner.group(range(3)), SILENT)
    assert "texts are longer than model.max_tokens = 7 and were cut" in trained.warnings[0]
    assert (
        f"{sum(len(text.split()) > 7 for text in learner.data.dataset.texts[:, 1])} of 56"
        in trained.warnings[0]
    )
    sent = pickle.dumps(learner)
    assert b"transformers" not in sent
    worker = pickle.loads(sent)
    alone = worker.train(worker.group(range(2, 3)), SILENT)
    np.testing.assert_allclose(alone.weights["adapters"][0], trained.weights["adapters"][2], atol=2e-3)


def test_automatic_strength_takes_the_forget_set_to_the_loss_of_unseen_texts(study):
    learner = learner_of(study, unlearn__strength="auto")
    group, forget = learner.pilots(), learner.data.split.forget
    weights = learner.train(group, SILENT).weights
    strength = learner.calibrate("grad_diff", weights)
    assert "reached its forgetting target" in strength.notes[0] and "validation loss" in strength.notes[0]
    after = learner.unlearn(
        group, weights, Request("grad_diff", (), strength.rate, forget, forget, 0), SILENT
    )
    target = learner.respond(group, weights, forget).forgetting_target()
    assert abs(after[1].forget_loss.mean() - target) < 0.3


OWN = """
import copy
import torch

def ascend(model, forget, lr=0.01, epochs=1):
    assert copy.deepcopy(model).base is model.base
    optimizer = torch.optim.Adam(model.parameters(), lr)
    for _ in range(epochs):
        for batch in forget:
            (-model(**batch).loss).backward()
            optimizer.step()
            optimizer.zero_grad()
        yield

def counted(model, forget, lr, epochs):
    list(ascend(model, forget, lr, epochs))

def whole(model, forget):
    counted(model, forget, 0.005, 2)

def broken(model):
    model.head
"""


def test_a_users_function_gives_what_the_built_in_method_does(study, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    learner = learner_of(study, train__epochs=1)
    group, forget = learner.group(range(2)), learner.data.split.forget
    weights = learner.train(group, SILENT).weights

    def responses(method):
        outcomes = learner.unlearn(group, weights, Request(method, (0.5,), 0.005, forget, forget, 8), SILENT)
        return np.array([outcome.responses for outcome in outcomes.values()])

    wanted = responses("ga")
    for name in ("ascend", "counted"):
        np.testing.assert_allclose(responses(f"{tmp_path}/own.py:{name}"), wanted, atol=2e-3)
    scaled = responses(f"{tmp_path}/own.py:whole")
    np.testing.assert_allclose(scaled[1], wanted[1], atol=2e-3)
    assert scaled[1].mean() < scaled[0].mean() < learner.respond(group, weights, forget).responses.mean()
    with pytest.raises(UserError, match=r"(?s)own.py:broken failed.*line \d+, in broken"):
        learner_of(study, unlearn__methods=f"['{tmp_path}/own.py:broken']").check()


def owner(folder, **options):
    config = LoraConfig(
        r=3, lora_alpha=5, target_modules=["q_proj", "up_proj"], init_lora_weights=False, **options
    )
    model = get_peft_model(type(tiny.model()).from_pretrained(folder.parent / "base"), config).eval()
    model.save_pretrained(folder)
    return model


@pytest.mark.parametrize("options", [{}, {"use_rslora": True}])
def test_a_peft_adapter_responds_as_it_does_in_peft(study, options):
    model, learner = owner(study.parent / "adapter", **options), learner_of(study)
    wanted = [-model(**learner.tokens.model_inputs(np.array([row]), "cpu")).loss.item() for row in range(5)]
    for path in (study.parent / "adapter", study.parent / "adapter" / "adapter_model.safetensors"):
        np.testing.assert_allclose(learner.respond_saved(path, np.arange(5)), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_dora": True}, "sets use_dora to True"),
        ({"modules_to_save": ["lm_head"]}, "does not fit .* in lm_head"),
    ],
)
def test_an_adapter_that_is_more_than_lora_is_refused(study, options, message):
    owner(study.parent / "adapter", **options)
    with pytest.raises(UserError, match=message):
        learner_of(study).respond_saved(study.parent / "adapter", np.arange(5))


def test_verify_calls_an_adapter_that_never_saw_the_data_unlike_the_surrogates(study, command):
    owner(study.parent / "adapter")
    said = command("verify", "texts", "--weights", study.parent / "adapter", "--study", study, "--level", 0.2)
    verdict = json.loads(said.stdout)
    assert verdict["verdict"] == "inconclusive" and verdict["unlike_surrogates"]


def test_the_commands_read_a_study_of_text(command):
    compared = pd.read_csv(io.StringIO(command("compare", "texts", "--format", "csv").stdout))
    assert compared["validation_loss"].between(3, 9).all()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ("unlearn.methods=[salun]", "'salun'"),
        ("defence.labels_only=true", "defence.labels_only does not apply to text"),
        ("defence.decimals=2", "defence.decimals does not apply to text"),
        ("audit.response=posterior", "audit.response does not apply to text"),
        ("forget.copies=1", "forget.copies does not apply to text"),
        ("data.prompt=question", "either the column in data.text, or data.answer after data.prompt"),
        ("model.kind=mlp", "data.text is for a language model"),
        ("data.source=digits", "reads its texts from a table"),
        ("model.base=./nowhere", "no config.json"),
    ],
)
def test_what_makes_no_sense_for_text_is_refused_by_name(study, command, wrong, message):
    said = command("run", study, "--set", wrong, "--name", "other", code=2).stderr
    assert message in " ".join(said.split())


def test_pickled_weights_and_a_repositorys_code_are_never_loaded(tmp_path):
    base = tiny.saved(tmp_path / "base")
    (base / "model.safetensors").unlink()
    torch.save(tiny.model().state_dict(), base / "pytorch_model.bin")
    with pytest.raises(UserError, match="no weights in the safetensors format"):
        load_base(str(base), "cpu")
    (base / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (base / "config.json").write_text(
        json.dumps({"model_type": "new", "auto_map": {"AutoConfig": "code.Config"}})
    )
    with pytest.raises(UserError, match="needs Python code from its own repository"):
        load_base(str(base), "cpu")
    assert not (tmp_path / "ran").exists()


def test_a_base_that_cannot_be_had_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"Check the spelling.*`hf download nobody/nothing --local-dir base`"):
        load_base("nobody/nothing", "cpu")


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=r"extra \[language\]"):
        load_base("any/name", "cpu")


def test_a_plan_is_asked_through_a_function_and_judged(study, command, tmp_path):
    command("plan", "texts", "--study", study, "--level", 0.2, "--out", tmp_path / "plan.json")
    learner = learner_of(study)
    owner = learner.pilots().part(slice(1))
    lazy = learner.respond(owner, learner.train(owner, SILENT).weights, np.arange(56)).responses[0]
    by_text = dict(zip(learner.data.dataset.texts[:, 1], lazy.tolist(), strict=True))
    api.ask(tmp_path / "plan.json", tmp_path / "out.csv", function=lambda rows: rows["text"].map(by_text))
    said = command("verify", "texts", "--plan", tmp_path / "plan.json", "--responses", tmp_path / "out.csv")
    assert json.loads(said.stdout)["verdict"] != "consistent"
