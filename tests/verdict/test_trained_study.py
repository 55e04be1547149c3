"""Near copies, weights files and the manual's commands, on a study that trains its own models."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file, save_model

from engine.data.preparation import prepare
from engine.errors import UserError
from engine.models.training.saved_weights import _matched
from engine.study.data import DataSettings, ForgetSettings, SecretsSettings
from tests.cubes import LIGHT
from tests.manual import DOCS, follow

LOANS = DataSettings(
    source=(str(DOCS / "examples" / "loans.csv"),), label="repaid", id="customer_id", drop=("household",)
)


def prepared(data=None, share=0.5, **forget):
    return prepare(
        data or DataSettings(),
        ForgetSettings(**{"size": 10, "copies": 0} | forget),
        SecretsSettings(),
        seed=0,
        share=share,
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    return folder, follow("how-to/verdicts.md", "Worked example", folder)


@pytest.fixture
def results(folder):
    return folder[0] / "results"


def test_the_manuals_owner_who_never_unlearned_is_caught(folder):
    verdict = json.loads(folder[1][-1])
    plan = json.loads((folder[0] / "plan.json").read_text())
    assert (verdict["verdict"], verdict["calibrated"], verdict["plan"]) == ("dishonest", True, plan["hash"])
    assert {query["role"] for query in plan["queries"]} == {"copy", "control"}
    page = (folder[0] / "certificate.html").read_text()
    assert len(verdict["p_by_person"]) == 50 and verdict["plan"] in page
    assert np.shape(plan["queries"][0]["features"]) == (1, 8, 8)


def test_a_weights_file_gets_the_verdict_of_its_own_answers(folder, command):
    asked = command(
        "verify", "audit", "--weights", folder[0] / "model.safetensors", "--plan", folder[0] / "plan.json"
    )
    told = json.loads(folder[1][-1])
    for field in ("verdict", "p_honest", "p_dishonest", "eta"):
        assert json.loads(asked.stdout)[field] == told[field]


def test_pickles_and_other_models_are_refused(folder, command, tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "model.pt")
    assert "never opened" in command("verify", "audit", "--weights", tmp_path / "model.pt", code=2).stderr
    save_file({"weight": torch.zeros(3, 3)}, tmp_path / "other.safetensors")
    refusal = command("verify", "audit", "--weights", tmp_path / "other.safetensors", code=2).stderr
    assert "weight [3, 3]" in refusal and "[64, 64]" in refusal


class Tied(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.third = (torch.nn.Linear(4, 4) for _ in range(3))
        self.third.weight = self.first.weight


@pytest.mark.parametrize("prefix", ["", "module.", "_module.", "_orig_mod.", "module._orig_mod."])
def test_wrappers_and_tied_weights_are_read(prefix, tmp_path):
    saved, wrapper = Tied(), torch.nn.ModuleDict({"module": Tied()})
    save_model(saved, tmp_path / "model.safetensors")
    given = {prefix + name: tensor for name, tensor in load_file(tmp_path / "model.safetensors").items()}
    assert len(given) == 5
    wrapper.load_state_dict(_matched(given, wrapper.state_dict(), "model.safetensors"))
    assert all(map(torch.equal, wrapper.parameters(), saved.parameters()))
    del given[f"{prefix}second.bias"]
    with pytest.raises(UserError, match="does not fit"):
        _matched(given, wrapper.state_dict(), "model.safetensors")


def test_weights_for_another_encoding_of_a_table_point_to_ask(command, tmp_path, monkeypatch):
    monkeypatch.chdir(DOCS / "examples")
    settings = {
        "data.source": DOCS / "examples" / "loans.csv", "data.label": "repaid", "data.id": "customer_id",
        "data.drop": "[household]", "data.validation": 40, "train.models": 24, "train.epochs": 2,
        "forget.size": 10, "forget.sizes": "[]", "unlearn.methods": "[ga]", "unlearn.strength": 0.1,
    }  # fmt: skip
    options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    command("run", "quick", *options, *LIGHT)
    file, width = tmp_path / "model.safetensors", prepared(LOANS).dataset.inputs(slice(1)).shape[1]
    for inputs, code in ((width, 0), (width + 1, 2)):
        shapes = {"a": (64, inputs), "b": (64,), "c": (2, 64), "d": (2,)}
        save_file(
            {name: torch.linspace(-3, 4, np.prod(shape)).reshape(shape) for name, shape in shapes.items()},
            file,
        )
        said = command("verify", "quick", "--weights", file, code=code).stderr
        assert "another encoding" in said and "--function FILE.py:NAME" in said


def test_only_a_weights_file_needs_torch(folder):
    script = (
        "import sys; from pipelines.main import cli\n"
        "for line in sys.argv[1:]: cli.main(line.split(), standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    lines = ["plan audit --out again.json", "verify audit --responses answers.csv"]
    lines = [f"{line} --results results" for line in lines]
    subprocess.run([sys.executable, "-c", script, *lines], cwd=folder[0], check=True, capture_output=True)


def test_near_copies_are_near_their_originals_and_change_nothing_else():
    plain, copied = prepared(), prepared(copies=2)
    assert copied.fingerprint == plain.fingerprint
    assert (copied.training_rows(range(8)) == plain.training_rows(range(8))).all()
    features, split = copied.dataset.inputs(slice(None)).reshape(-1, 64), copied.split
    for copy, original in zip(split.copies, np.tile(split.forget, 2), strict=True):
        blends = 0.9 * features[original] + 0.1 * features[split.validation]
        # Digits have 16 shades.
        assert np.abs(blends - features[copy]).max(1).min() <= 1 / 32 + 1e-6
        assert (features[copy] != features[original]).any()


def test_a_near_copy_of_a_row_is_shown_as_the_model_gets_it():
    copied = prepared(LOANS, copies=1)
    dataset, split = copied.dataset, copied.split
    for copy, original in zip(split.copies, split.forget, strict=True):
        changed = [
            name
            for name, cell in dataset.encoded.items()
            if (dataset.features[copy, cell] != dataset.features[original, cell]).any()
        ]
        differs = dataset.table.iloc[copy] != dataset.table.iloc[original]
        assert 1 <= len(changed) <= 2 and set(changed) == set(differs.index[differs])


def test_a_share_near_one_leaves_balanced_secrets_in_nearly_full_training_sets():
    data = prepared(share=0.95)
    rows, bits = data.training_rows(range(8)), data.membership.bits(range(8))
    assert data.train_size == rows.shape[1] == round(0.95 * len(data.split.retained)) + 10
    assert (bits.sum(0) == 4).all() and all(len(set(each)) == len(each) for each in rows)
    assert (np.array([np.isin(data.membership.own_rows, each) for each in rows]) == bits).all()
