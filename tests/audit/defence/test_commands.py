import io

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from engine.dashboard_key import dashboard_key
from tests.cubes import LIGHT, generated
from tests.manual import follow


def frame(outcome):
    return pd.read_csv(io.StringIO(getattr(outcome, "stdout", outcome)), dtype={"sample": str})


@pytest.fixture
def source(command, tmp_path):
    """The study `plain`, in which every answer leaks. Returns the command that imports it again."""
    np.savez(tmp_path / "plain.npz", **generated(models=256, secrets=40, noise="paired", shift=0.6, own=2.0))
    arguments = "import", tmp_path / "plain.npz", *LIGHT, "--set", "audit.protocols=[random,target]"
    command(*arguments, "--name", "plain")
    return arguments


def test_a_results_file_alone_gives_what_a_defended_import_does(command, source):
    command(*source, "--name", "imported", "--set", "defence.noise=3")
    command("defend", "plain", "--set", "defence.noise=3")
    plain, imported, stored = (
        frame(command("pareto", name, "--format", "csv")) for name in ("plain", "imported", "plain-defended")
    )
    assert stored.equals(imported)
    assert (stored["error"] > plain["error"]).all() and stored["advantage"].mean() < plain[
        "advantage"
    ].mean() / 2


def test_a_list_of_queries_is_kept_without_its_file_unless_another_is_given(command, source, tmp_path):
    listed, noise = tmp_path / "listed.csv", ("--set", "defence.noise=1")
    listed.write_text("sample,designed_on\nq3,64\nq1,64\nq2,64\n")
    command(*source, "--name", "fixed", "--set", f"audit.queries={listed}")
    command(*source, "--name", "imported", "--set", f"audit.queries={listed}", *noise)
    listed.write_text("sample\nq1\n")
    command("defend", "fixed", "--name", "other", "--set", f"audit.queries={listed}", *noise)
    assert "designed on the first 64" in command("defend", "fixed", *noise).output
    imported, stored, other = (
        frame(command("pareto", name, "--format", "csv")) for name in ("imported", "fixed-defended", "other")
    )
    assert stored.equals(imported) and stored["budget"].tolist() == [1, 2, 3]
    assert other["budget"].tolist() == [1]


def test_every_surface_says_that_its_numbers_are_defended(command, source, results, tmp_path, monkeypatch):
    said = "of the defended responses, with labels only"
    assert said in command("defend", "plain", "--name", "labels", "--set", "defence.labels_only=true").stdout
    for reading in ("pareto", "samples", "alignment"):
        assert said in command(reading, "labels").stderr
    assert "defended" not in command("pareto", "plain").output
    assert "defended responses only" in command("defend", "labels", "--set", "defence.noise=1", code=2).stderr
    monkeypatch.setenv("UNLEARN_AUDIT_RESULTS", str(results))
    page = AppTest.from_string("from pages.frame import draw\ndraw('defences')", default_timeout=120)
    page.query_params.update(study="labels", key=dashboard_key(results))
    assert not page.run().exception and "defended responses" in page.info[0].value
    assert page.dataframe[0].value["label"].tolist() == ["No defence", "This study: labels only"]


def test_an_allowed_list_refuses_the_sample_itself_and_all_else(command, source, results, tmp_path):
    (tmp_path / "allowed.csv").write_text("sample\nq1\nq2\nq3\n")
    allowed = "--set", f"defence.allowed={tmp_path / 'allowed.csv'}"
    assert "target protocol was left out" in command("defend", "plain", "--name", "few", *allowed).stdout
    assert frame(command("pareto", "few", "--format", "csv"))["budget"].tolist() == [1, 2, 3]
    assert frame(command("samples", "few", "--format", "csv"))["exposure"].isna().all()
    (tmp_path / "allowed.csv").write_text("sample\nq1\ns0\n")
    assert "retained samples (s0)" in command("defend", "plain", "--name", "bad", *allowed, code=2).stderr


def test_noise_moves_along_the_curve_and_repeats_undo_it(command, tmp_path):
    # As the paper assumes: independent noise on each answer, and enough surrogates to learn each effect.
    arrays = generated(models=2048, secrets=4, validation=30, forget=0, shift=0.5)
    effects = arrays["member"] @ np.random.default_rng(0).choice([-0.4, 0.4], (4, 30))
    for name in ("honest", "dishonest"):
        arrays[name][..., :30] += effects
    np.savez(tmp_path / "plain.npz", **arrays)
    command("import", tmp_path / "plain.npz", "--name", "plain", *LIGHT)
    compared = command("defences", "plain", "--curves", "--format", "csv")
    rows = frame(compared)
    plain = rows[rows["defence"] == "none"].set_index("budget")
    noisy, averaged = rows[rows["defence"] == "noise"].iloc[-1], rows[rows["defence"] == "repeated"].iloc[-1]
    on_curve = np.interp(noisy["error"], plain["error"][::-1], plain["advantage"][::-1])
    assert noisy["advantage"] < 0.75 * plain.loc[noisy["budget"], "advantage"]
    assert noisy["advantage"] == pytest.approx(on_curve, abs=0.04)
    measures = ["error", "advantage"]
    assert averaged[measures].tolist() == pytest.approx(
        plain.loc[averaged["budget"], measures].tolist(), abs=0.03
    )
    assert set(rows.dropna(subset="bound")["defence"]) == {"output_dp"}
    assert (rows["advantage_p99"] <= rows["bound"].fillna(1)).all()


def test_mistakes_leave_the_plain_study_alone(command, source, results):
    before = (results / "plain.duckdb").read_bytes()
    for options, message in (
        ((), "No defence is set"),
        (("--name", "plain", "--replace", "--set", "defence.noise=1"), "would overwrite"),
        (("--set", "seed=3"), "new surrogates"),
        (("--set", "defence.noise=1", "--set", "defence.decimals=2"), "not several"),
        (("--set", "defence.nois=1"), "noise"),
    ):
        assert message in command("defend", "plain", *options, code=2).stderr
    assert (results / "plain.duckdb").read_bytes() == before


def test_who_is_next_is_told_from_chance(command, tmp_path):
    for seed, planted in enumerate(([3, 0, 2], [0, 3, 2])):
        arrays = generated(seed, 256, 100, 3, 0, planted=planted)
        np.savez(
            tmp_path / "run.npz",
            **arrays | {"member": arrays["member"][:, seed:], "secret_id": arrays["secret_id"][seed:]},
        )
        command("import", tmp_path / "run.npz", "--name", f"run{seed}", *LIGHT)
    outcome = command("exposed", "run0", "run1", "--format", "csv")
    rows = frame(outcome)
    assert rows["sample"][:2].tolist() == ["s1", "s2"]
    assert rows.loc[rows["change_q_value"] < 0.05, "sample"].tolist() == ["s1"]
    assert "is not" in command("exposed", "run1", "run0", code=2).stderr


QUICKER = "train.epochs=5", "unlearn.strength=0.02", "unlearn.etas=[0.5]", "audit.auditor=diagonal"


def test_the_manuals_commands_compare_defences_and_drop_the_tail(tmp_path):
    _, table, _, after = follow("how-to/defences.md", "Worked example", tmp_path, *QUICKER)
    assert "Output DP" in table
    dropped = frame((tmp_path / "top.csv").read_text())["sample"]
    rows = frame(after)
    assert len(dropped) and len(rows) > 1000 and not rows["sample"].isin(dropped).any()
