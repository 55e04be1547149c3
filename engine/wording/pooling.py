"""What a comparison's intervals cover, and what its times mean."""

from collections.abc import Sequence

from ..errors import abridge
from ..reading.pooling import Pooled
from ..store.reader import Results
from . import comparison

FEW_SEEDS = 5


def pooled_findings(studies: Sequence[Results], pooled: Pooled) -> list[str]:
    """The intervals' meaning first. If any study failed its health check, the findings are that one's."""
    speaking = next((study for study in studies if study.record.facts.failed_checks), studies[0])
    found = comparison.findings(speaking, pooled.rows, pooled.question)
    warned = [(study.name, study.record.warnings_about(pooled.rows["method"])) for study in studies]
    if len(studies) > 1:
        # A method may fail at one seed only, and a warning's figures are that seed's.
        found += [f"In {name}, {warning}" for name, warnings in warned for warning in warnings]
    elif not speaking.record.facts.failed_checks:
        found = [*warned[0][1], *found]
    return [*caveats(pooled), *found, *_times(pooled)]


def caveats(pooled: Pooled) -> list[str]:
    found = [about_intervals(int(pooled.rows["studies"].max()))]
    if pooled.differing:
        found.append(
            f"Warning: the studies differ in {abridge(pooled.differing)}, and not only in their seed. The "
            "means and intervals mix those settings."
        )
    if pooled.left_out:
        found.append(f"Left out, because some study lacks them: {abridge(pooled.left_out)}.")
    return found


def about_intervals(studies: int) -> str:
    if studies == 1:
        return (
            "This is only one study, at one seed. Its intervals leave out how much another forget set and "
            "split would change each figure, which can be far more. Before citing it, run with --seeds and "
            "compare those studies together."
        )
    few = " With so few the intervals are wide; five or more seeds narrow them." * (studies < FEW_SEEDS)
    return (
        f"Each figure is the mean over {studies} seeds, with Student's 95% interval from their spread.{few}"
    )


def _times(pooled: Pooled) -> list[str]:
    timed = pooled.rows.dropna(subset=["seconds", "retrain_seconds"]).query("method != 'retrain'")
    if timed.empty:
        return []
    each = (f"{row.method} {row.seconds / row.retrain_seconds:.0%}" for row in timed.itertuples())
    return [
        f"Retraining takes {timed['retrain_seconds'].iloc[0]:.2g} s a model. As a share of that, unlearning "
        f"takes: {abridge(each, 12)}. These are wall-clock times, so other work on the machine adds to them."
    ]
