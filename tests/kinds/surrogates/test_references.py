import numpy as np

from engine.kinds.surrogates.samples import load_data
from engine.models.networks import NetworkLearner
from engine.store.cubes import load_cube
from engine.store.margins import load_references
from engine.store.reader import Results
from engine.study.loading import load_study
from tests.kinds.surrogates.studies import TINY, assert_same_results, checkpoints, sets


def test_references_are_added_to_a_finished_study_and_change_none_of_its_results(tiny, finished, unbroken):
    before = checkpoints(finished / "tiny.work")
    assert "20 of the 36" in tiny("audit", *sets(verdict__references=20), code=2).stderr
    tiny("run", *sets(verdict__references=20))
    assert before.items() < checkpoints(finished / "tiny.work").items()
    assert_same_results(finished / "tiny.duckdb", unbroken / "tiny.duckdb")
    with Results(finished / "tiny.duckdb") as study, Results(unbroken / "tiny.duckdb") as plain:
        references, cube = load_references(study, "ga"), load_cube(study)
        assert load_references(plain, "ga") is None
        assert study.record.facts.reference_train_size == 119
    assert {eta: each.shape for eta, each in references.items()} == dict.fromkeys((0, 0.5, 1), (20, 70))
    forget, validation = cube.probes.having("forget"), cube.probes.having("validation")
    assert (
        references[0][:, forget].mean() > references[0.5][:, forget].mean() > references[1][:, forget].mean()
    )
    assert references[0][:, validation].mean() > cube.at("ga", 0)[:, validation].mean()


def test_each_reference_holds_the_forget_set_and_leaves_out_retained_rows_of_its_own():
    study, _ = load_study(TINY)
    data = load_data(study)
    held = [set(rows) for rows in NetworkLearner(study, data).group(range(8), references=True).rows]
    everything = set(np.append(data.split.retained, data.split.forget))
    assert all(set(data.split.forget) < rows < everything for rows in held)
    assert {len(everything - rows) for rows in held} == {1}
    assert len(set(map(frozenset, held))) > 4
