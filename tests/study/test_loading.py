import pytest

from engine.errors import UserError
from engine.study.audit import AuditSettings
from engine.study.loading import load_settings, load_study, presets
from engine.study.paths import portable


def problem(*arguments):
    with pytest.raises(UserError) as caught:
        load_study(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("name", presets())
def test_every_preset_loads_and_says_what_it_is(name):
    assert load_study(name)[1] == name
    assert presets()[name].read_text(encoding="utf-8").startswith("# ")


def test_an_override_is_a_toml_value_and_a_bare_word_is_text():
    study, _ = load_study(
        "quick",
        ["train.models = 64", "forget.select=class:3", "unlearn.methods=[salun,ga]", "model={hidden=[3, 4]}"],
    )
    assert (study.train.models, study.train.epochs) == (64, 20)
    assert study.forget.select == "class:3"
    assert study.unlearn.methods == ("salun", "ga")
    assert (study.model.kind, study.model.hidden) == ("mlp", (3, 4))


def test_the_last_override_of_a_key_wins():
    assert load_settings(AuditSettings, ["repeats=2", "repeats=3"]).repeats == 3


def test_paths_in_a_file_start_from_it_and_those_in_overrides_from_the_working_folder(tmp_path, monkeypatch):
    folder = tmp_path / "studies"
    folder.mkdir()
    (folder / "mine.toml").write_text(
        'data.source = ["a.csv", "./digits"]\nmodel.kind = "net.py:build"\nforget.select = "ids.txt"'
    )
    monkeypatch.chdir(tmp_path)
    study, name = load_study(
        "studies/mine.toml", ["audit.queries=q.csv", "unlearn.methods=[ga, m.py:forget]"]
    )
    assert name == "mine"
    assert study.data.source == (str(folder / "a.csv"), str(folder / "digits"))
    assert study.model.kind == f"{folder / 'net.py'}:build"
    assert study.forget.select == str(folder / "ids.txt")
    assert study.audit.queries == str(tmp_path / "q.csv")
    assert study.unlearn.methods == ("ga", f"{tmp_path / 'm.py'}:forget")
    shared = portable(study)
    assert shared["data"]["source"] == ["a.csv", "./digits"]
    assert shared["unlearn"]["methods"] == ["ga", "m.py:forget"]
    assert str(tmp_path) not in str(shared)


def test_every_problem_is_reported_at_once():
    wrong = ["train.modles=16", "trian.batch_size=8", "seed=x", "model.hidden=64", "audit.protocols=[rndom]"]
    message = problem("quick", wrong)
    assert "5 problems" in message
    assert "train.modles is not a key of this kind of study. Did you mean 'train.models'?" in message
    assert "Did you mean 'train.batch_size'?" in message
    assert 'seed should be a whole number; got "x"' in message
    assert "model.hidden should be a list" in message
    assert "'random'" in message and '"rndom"' in message


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("train.models", "KEY=VALUE"),
        ("train..models=3", "KEY=VALUE"),
        ("kind=convx", "Did you mean 'convex'?"),
        ("kind=[1]", "not a kind"),
        ("train=3", "should be a section"),
        ("train.models.more=3", "train.models should be a whole number"),
        ("train.learning_rate=nan", "train.learning_rate should be a finite number"),
        ("unlearn.methods=[]", "unlearn.methods should have at least 1"),
        ("train.target_accuracy=0.8", "data.tuning"),
    ],
)
def test_a_wrong_override_names_its_cause(override, cause):
    assert cause in problem("quick", [override])


def test_a_file_as_notepad_saves_it_loads(tmp_path):
    (tmp_path / "a.toml").write_bytes("# é\r\n[train]\r\nmodels = 24\r\n".encode("utf-8-sig"))
    assert load_study(tmp_path / "a.toml")[0].train.models == 24


def test_what_is_no_study_file_is_named_as_such(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "a.npz").write_bytes(b"PK\x03\x04\xff\xfe")
    (tmp_path / "a.toml").touch()
    assert "empty" in problem(tmp_path / "a.toml")
    assert "line 1" in problem(tmp_path / "a.csv")
    assert "UTF-8" in problem(tmp_path / "a.npz")
    assert "neither a study file nor a preset" in problem(tmp_path)
    assert "quick" in problem("quik")
