import shutil

import numpy as np
import pandas as pd
import pytest

from engine.store.reader import Results
from tests.kinds.surrogates.studies import assert_same_results, checkpoints, published, record, sets


@pytest.fixture
def table_study(tmp_path):
    """A study file beside its table, its list of queries and its file of ids to forget."""
    folder, random = tmp_path / "private-folder", np.random.default_rng(0)
    folder.mkdir()
    table = pd.DataFrame(random.normal(size=(2300, 2)).round(3), columns=["x", "y"])
    table.assign(id=[f"p{row}" for row in table.index], label=table["x"] > 0).to_csv(
        folder / "t.csv", index=False
    )
    (folder / "erase.csv").write_text("sample\np1\np2\np3\n")
    (folder / "ask.csv").write_text("sample\n" + "".join(f"p{row}\n" for row in range(1, 13)))
    (folder / "mine.toml").write_text(
        'data = {source = "t.csv", id = "id", label = "label", validation = 40}\n'
        'forget.select = "erase.csv"\n'
        "model.hidden = []\n"
        "train = {models = 16, epochs = 1, batch_size = 512}\n"
        'unlearn = {methods = ["ga"], etas = [0.5], epochs = 2, strength = 0.5}\n'
        'audit = {queries = "ask.csv", decoys = 1000}\n'
    )
    return folder / "mine.toml"


def test_the_stages_in_turn_equal_one_run(tiny, results, unbroken):
    assert "`train` first" in tiny("unlearn", code=2).stderr
    tiny("train")
    assert "`unlearn` first" in tiny("audit", code=2).stderr
    tiny("unlearn")
    assert "Findings" in tiny("audit").stdout
    assert_same_results(results / "tiny.duckdb", unbroken / "tiny.duckdb")


def test_a_work_folder_is_audited_elsewhere_without_the_data(command, results, table_study, tmp_path):
    command("run", table_study, *sets(store__previews="true"))
    elsewhere = tmp_path / "elsewhere"
    shutil.copytree(results / "mine.work", elsewhere / "mine.work")
    shutil.rmtree(table_study.parent)
    command("audit", elsewhere / "mine.work")
    assert_same_results(elsewhere / "mine.duckdb", results / "mine.duckdb")
    with Results(elsewhere / "mine.duckdb") as study:
        assert study.table("samples", ["row"])["row"].notna().all()
        assert "private-folder" not in study.record.model_dump_json()
    assert "private-folder" not in (results / "mine.work" / "study.json").read_text()


def test_listed_retained_samples_are_answered_at_every_endpoint(command, results, table_study):
    command("run", table_study)
    with Results(results / "mine.duckdb") as study:
        dishonest = set(study.table("responses", ["sample"], eta=0.5, model=0)["sample"])
        assert len(dishonest) < len(study.table("responses", ["sample"], eta=1.0, model=0)) == 2300 + 6
    assert {f"p{row}" for row in range(1, 13)} <= dishonest


def test_data_is_known_by_its_content_and_not_by_its_place(command, results, table_study, tmp_path):
    command("train", table_study)
    before, table = checkpoints(results / "mine.work"), tmp_path / "renamed.csv"
    (table_study.parent / "t.csv").rename(table)
    command("train", table_study, *sets(data__source=table))
    assert checkpoints(results / "mine.work") == before
    table.write_text(table.read_text().replace("True", "False", 1))
    message = command("train", table_study, *sets(data__source=table), code=2).stderr
    assert 'data.source: the content of "renamed.csv" has changed' in message


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("train.epoch=3", "Did you mean 'train.epochs'?"),
        ("train.epochs=many", 'train.epochs should be a whole number; got "many"'),
        ("train.models=8", "too few"),
        ("unlearn.etas=[0.1]", "unlearn.epochs = 10"),
        ("unlearn.etas=[-1]", "impossible"),
        ("audit.protocols=[fixed]", "audit.queries"),
        ("audit.queries=absent.csv", "absent.csv"),
        ("audit.queries=ask.csv", "nobody"),
        ("unlearn.methods=[absent.py:forget]", "absent.py"),
    ],
)
def test_a_mistake_exits_with_2_before_any_training(tiny, results, tmp_path, monkeypatch, wrong, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ask.csv").write_text("sample\nnobody\n")
    outcome = tiny("run", "--set", wrong, code=2)
    assert cause in outcome.stderr
    assert not (results / "tiny.work").exists()


def test_lazy_and_over_eager_owners_are_endpoints_too(tiny, results):
    tiny("run", *sets(unlearn__etas="[0, 2]"))
    tables = published(results / "tiny.duckdb")
    assert set(tables["tradeoff"]["eta"]) == {0, 2}
    over_forget = tables["alignment"].query("varies == 'forget'")
    assert set(over_forget["eta"]) == {0} and set(over_forget["forget_size"]) == {4, 10}


def test_unlearning_that_does_nothing_is_warned_of(tiny, results):
    tiny("run", *sets(unlearn__strength=1e-9))
    assert any("did nothing" in warning for warning in record(results / "tiny.duckdb").warnings)
