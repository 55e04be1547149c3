"""Near copies, weights files and the manual's commands, on a study that trains its own models."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from engine.data.preparation import prepare
from engine.study.data import DataSettings, ForgetSettings, SecretsSettings
from tests.manual import DOCS, follow


def prepared(data=None, share=0.5, **forget):
    return prepare(
        data or DataSettings(), ForgetSettings(size=10, **forget), SecretsSettings(), seed=0, share=share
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
    assert {query["role"] for query in plan["queries"]} == {"copy"}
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
        blends = 0.8 * features[original] + 0.2 * features[split.validation]
        # Digits have 16 shades.
        assert np.abs(blends - features[copy]).max(1).min() <= 1 / 32
        assert (features[copy] != features[original]).any()


def test_a_near_copy_of_a_row_is_shown_as_the_model_gets_it():
    data = DataSettings(
        source=(str(DOCS / "examples" / "loans.csv"),), label="repaid", id="customer_id", drop=("household",)
    )
    copied = prepared(data, copies=1)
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
