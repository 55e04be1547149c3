import numpy as np

from engine.models.learners import NETWORKS
from engine.progress import SILENT
from engine.workfolder.checkpoints import Checkpoint, Part, Series, fill
from tests.kinds.surrogates.studies import checkpoints


def numbered(models):
    return Checkpoint({"model": np.array(models)})


def test_filling_computes_each_missing_model_once_for_all_the_parts_that_lack_it(tmp_path):
    long, short = Part(Series(tmp_path / "long"), 10), Part(Series(tmp_path / "short"), 4)
    long.series.save(range(1, 3), numbered(range(1, 3)))
    asked = []

    def compute(gaps):
        asked.extend(gaps)
        return [(gap, [numbered(gap.models)] * len(gap.parts)) for gap in reversed(asked)]

    fill("Filling", [long, short], 4, compute, SILENT)
    assert [(list(gap.models), gap.parts) for gap in asked] == [
        ([0], (long, short)),
        ([1, 2], (short,)),
        ([3], (long, short)),
        ([4, 5, 6, 7], (long,)),
        ([8, 9], (long,)),
    ]
    for part in (long, short):
        assert part.series.read(range(part.models))["model"].tolist() == list(range(part.models))


def test_a_revised_method_is_done_again_on_the_same_trained_models(tiny, finished, monkeypatch):
    before = checkpoints(finished / "tiny.work")
    monkeypatch.setitem(NETWORKS.methods, "ga", NETWORKS.methods["ga"] + 1)
    assert "Run `unlearn` first" in tiny("audit", code=2).stderr
    tiny("run")
    added = checkpoints(finished / "tiny.work").keys() - before
    assert {path.parent.name.partition("-")[0] for path in added} == {"unlearned", "skipping", "subset"}
