"""Reading an attribute study. It needs no torch."""

from dataclasses import replace

from ..kinds.attribute.names import NEURON
from ..store.attributes import AttackView, attribute_table
from ..store.reader import Results


def focus(results: Results) -> AttackView:
    """The setting that findings speak of, fixed before any result is seen.

    It is the middle known-set size (the lower of two), from the same distribution where that was measured.
    """
    chosen = AttackView(NEURON, candidates="inside", private=False, k=results.record.facts.k)
    rows = attribute_table(results, "ppv", chosen)
    measured = rows[rows["runs"] >= min(2, rows["runs"].max())]
    distribution = measured["distribution"].min()
    sizes = sorted(measured.loc[measured["distribution"] == distribution, "known"].unique().tolist())
    return replace(chosen, distribution=distribution, known=sizes[(len(sizes) - 1) // 2])
