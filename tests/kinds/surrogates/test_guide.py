import numpy as np

from engine.kinds.surrogates import guide
from engine.kinds.surrogates.samples import load_data
from engine.models.learners import registration
from engine.progress import SILENT
from engine.study.loading import load_study
from tests.kinds.surrogates.studies import TINY


def learner(*overrides):
    study, _ = load_study(TINY, overrides)
    return registration(study.model.kind).load(study, load_data(study), "cpu")


def stored(tmp_path, made):
    np.savez(tmp_path / "guide.npz", **guide.compute(made, SILENT))
    return guide.read_guide(tmp_path / "guide.npz")


def test_it_points_the_way_that_surrogates_move(tmp_path):
    made = learner("train.epochs=30", "model.hidden=[16]")
    found, warnings = stored(tmp_path, made)
    group, split = made.group(range(256)), made.data.split
    probes = np.concatenate([split.validation, split.forget, split.copies])
    responses = made.respond(group, made.train(group, SILENT).weights, probes).responses
    measured = (made.data.membership.bits(range(256)) - 0.5).T @ (responses - responses.mean(0))
    guided = found.shared * found.scale[:, None]
    assert not warnings and (found.own > 0).all()
    assert np.corrcoef(guided.ravel(), measured.ravel())[0, 1] > 0.25
    assert abs(np.corrcoef(guided[::-1].ravel(), measured.ravel())[0, 1]) < 0.1


def test_samples_that_no_surrogate_varies_follow_the_secrets(tmp_path):
    made = learner("train.share=0.95")
    found, _ = stored(tmp_path, made)
    retained = made.data.dataset.ids[made.data.split.retained]
    assert sorted([*made.data.membership.ids, *found.unvaried]) == sorted(retained)
    assert found.shared.shape == (len(retained), 70)


def test_a_group_has_one_row(tmp_path):
    rows = "".join(f"{row % 7},{row % 11},h{row // 3},{row % 2}\n" for row in range(150))
    (tmp_path / "t.csv").write_text("a,b,home,y\n" + rows)
    made = learner(
        f"data.source={tmp_path / 't.csv'}", "data.label=y", "secrets.group=home", "data.subsample=150"
    )
    found, _ = stored(tmp_path, made)
    assert len(found.shared) == len(made.data.membership.ids) and found.scale.all()


def test_one_that_is_too_large_or_absent_is_warned_of(tmp_path, monkeypatch):
    assert "Use `run`" in guide.read_guide(tmp_path / "none.npz")[1][0]
    monkeypatch.setattr(guide, "MOST_BYTES", 100)
    found, [warning] = stored(tmp_path, learner())
    assert found is None and "data.validation" in warning
