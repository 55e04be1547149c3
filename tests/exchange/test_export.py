from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.audit.cube import TRAINED, Cube, Endpoint, Probes, Secrets
from engine.audit.evidence import Evidence
from engine.data.membership import balanced_columns
from engine.kinds.surrogates.auditing import audit_and_store
from engine.store.reader import Results
from engine.study.audit import AuditSettings
from engine.study.surrogates import ImportedStudy

AUDIT = AuditSettings(
    protocols=("random", "forget", "target", "neighbours"), max_budget=4, repeats=3, decoys=1000
)
IDS = np.array([f"s{probe}" for probe in range(39)] + ["=1+1"])


def made_cube(held=4, answered=40):
    """Two methods; 10 validation, 6 forget and 24 retained probes."""
    random = np.random.default_rng(0)
    member = np.concatenate([balanced_columns(random, 24, held) for _ in range(4)])
    ends = [TRAINED, *(Endpoint(method, eta) for method in ("retrain", "salun") for eta in (0.5, 1.0))]
    return Cube(
        {end: random.normal(end.eta, 1, (32, 40 if end.eta == 1 else answered)).astype("f4") for end in ends},
        Probes(IDS, np.repeat(["validation", "forget", "retained"], [10, 6, 24])),
        member,
        Secrets(
            IDS[16:], np.arange(16, 40), np.arange(answered - 16), neighbours=random.integers(0, 10, (24, 4))
        ),
        (0.0, 0.5),
        block=8,
        population=24,
    )


def publish_as_first(results, cube):
    previews = pd.DataFrame({"sample": IDS, "label": "cat", "image": b"\x89PNG"})
    audit_and_store(
        results / "first.duckdb", "first", ImportedStudy(seed=7, audit=AUDIT), Evidence(cube, previews)
    )


def assert_same_estimates(results, protocols=AUDIT.protocols, unknown=()):
    for table in ("tradeoff", "sample_leakage"):
        frames = []
        for name in ("first", "second"):
            with Results(results / f"{name}.duckdb") as study:
                rows = study.table(table, method="salun").drop(columns=list(unknown), errors="ignore")
                frames.append(rows[rows["protocol"].isin(protocols)].reset_index(drop=True))
        assert set(frames[0]["protocol"]) == set(protocols)
        pd.testing.assert_frame_equal(*frames, check_exact=True)


def as_groups(cube):
    return replace(
        cube, secrets=replace(cube.secrets, ids=np.char.add("home=", cube.secrets.ids), kind="group")
    )


@pytest.mark.parametrize("cube", [made_cube(), made_cube(held=6, answered=28), as_groups(made_cube())])
def test_export_then_import_gives_the_same_estimates(command, results, tmp_path, cube):
    publish_as_first(results, cube)
    command("export", "first", "--method", "salun", "--out", tmp_path / "second.npz")
    command("import", tmp_path / "second.npz")
    assert_same_estimates(results)
    with np.load(tmp_path / "second.npz") as arrays:
        np.testing.assert_array_equal(arrays["retrained"], cube.at("retrain", 1))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_exported_tables_import_to_the_same_estimates(command, results, tmp_path, suffix):
    publish_as_first(results, made_cube())
    files = {table: tmp_path / f"{table}.{suffix}" for table in ("responses", "membership", "samples")}
    for table, file in files.items():
        command("export", "first", "--table", table, "--out", file)
    settings = [
        f"--set={text}" for text in ("seed=7", "audit.max_budget=4", "audit.repeats=3", "audit.decoys=1000")
    ]
    tables = ["--membership", files["membership"], "--samples", files["samples"]]
    command("import", files["responses"], *tables, "--method", "salun", "--name", "second", *settings)
    # These tables give neither the neighbours nor the size of the whole retained pool, which `ceiling` needs.
    assert_same_estimates(results, ("random", "forget", "target"), unknown=["ceiling"])


def test_every_table_exports_and_text_stays_text(command, results, tmp_path):
    publish_as_first(results, made_cube())
    with Results(results / "first.duckdb") as study:
        counts = {table: len(study.table(table)) for table in study.columns}
    for table, count in counts.items():
        command("export", "first", "--table", table, "--out", tmp_path / f"{table}.csv")
        assert len(pd.read_csv(tmp_path / f"{table}.csv")) == count
    assert pd.read_csv(tmp_path / "samples.csv").iloc[-1][["sample", "image"]].tolist() == [
        "'=1+1",
        "iVBORw==",
    ]
    for arguments, said in (
        (["--table", 'samples"; DROP', "--out", tmp_path / "x.csv"], "has no table"),
        (["--out", tmp_path / "x.csv"], "The tables are"),
        (["--method", "salon", "--out", tmp_path / "x.npz"], "Did you mean 'salun'"),
    ):
        assert said in command("export", "first", *arguments, code=2).stderr
    assert not list(tmp_path.glob("x.*"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"settings": ['audit.queries="other.csv"']}, "may set only"),
        ({"secret_probe": np.full(24, 40)}, "'secret_probe' should hold whole numbers from -1 to 39"),
        ({"tracked": [23]}, "covers only the first 28"),
        ({"block": 4}, "not balanced"),
        ({"secret_kind": "rumour"}, "Use sample, group or property"),
    ],
)
def test_an_edited_export_is_checked(command, results, tmp_path, change, said):
    publish_as_first(results, made_cube(answered=28))
    command("export", "first", "--out", tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as arrays:
        np.savez(tmp_path / "b.npz", **dict(arrays) | change)
    assert said in command("import", tmp_path / "b.npz", code=2).stderr
