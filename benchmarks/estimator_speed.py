"""Forests as surrogates, on every core, against a plain loop: `python -m benchmarks.estimator_speed`.

Both fit each model on half of 16,000 Adult rows, with and without the forget set, and ask it the same probes.
The study's time includes starting its workers and saving the responses, and leaves out the guide. The plain
loop is timed on some models before the study and some after, since a shared machine's speed drifts.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from engine.arrays import Floats
from engine.data.preparation import StudyData
from engine.kinds.surrogates.calls import check
from engine.kinds.surrogates.plan import Plan, plan_study
from engine.kinds.surrogates.run import open_executor
from engine.kinds.surrogates.samples import load_data
from engine.kinds.surrogates.stages import Stages
from engine.progress import SILENT
from engine.study.loading import load_settings
from engine.study.surrogates import SurrogateStudy
from engine.workfolder.checkpoints import cached_arrays
from engine.workfolder.job import Job

SETTINGS = ("data.source=adult", "data.subsample=16000", "data.validation=1000", "model.kind=forest")


def plain_loop(data: StudyData, plan: Plan, models: range) -> Floats:
    """Seconds in all, and for the fits alone."""
    inputs, labels = data.dataset.inputs(slice(None)), data.dataset.labels
    fitting, started = 0.0, time.perf_counter()
    with threadpool_limits(1):
        for rows in data.training_rows(models):
            retained = np.setdiff1d(rows, data.split.forget)
            for kept, probes in ((rows, plan.order.shortened().rows), (retained, plan.order.rows)):
                before = time.perf_counter()
                forest = RandomForestClassifier().fit(inputs[kept], labels[kept])
                fitting += time.perf_counter() - before
                forest.predict_proba(inputs[probes])
    return np.array([time.perf_counter() - started, fitting])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=128)
    parser.add_argument("--timed", type=int, default=32, help="Models that the plain loop is timed on.")
    arguments = parser.parse_args()
    models, timed = arguments.models, arguments.timed
    retraining = ("unlearn.methods=[retrain]", "unlearn.etas=[0]", f"train.models={models}")
    study = load_settings(SurrogateStudy, [*SETTINGS, *retraining])
    data = load_data(study)
    with TemporaryDirectory() as folder:
        job = Job("speed", Path(folder, "speed.duckdb"), Path(folder, "speed.work"))
        plan = plan_study(study, job, lambda: data)
        cached_arrays(plan.layout.guide(), dict)
        before = plain_loop(data, plan, range(timed // 2))
        started = time.perf_counter()
        with open_executor(study, data, job) as executor:
            Stages(plan, executor, SILENT, executor.call(check)).until_trained()
        ours = time.perf_counter() - started
        plain, fitting = (before + plain_loop(data, plan, range(timed // 2, timed))) * models / timed
    print(f"study: {ours:.1f} s for {2 * models} fits on {executor.workers} cores")
    print(f"plain loop: {plain:.1f} s, {plain / ours:.2f} times as long")
    print(f"its fits alone: {fitting:.1f} s, {fitting / ours:.2f} times as long")


if __name__ == "__main__":
    main()
