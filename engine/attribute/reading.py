"""The findings of an attribute study. Reading one needs no torch."""

from dataclasses import replace

from ..reading.view import View
from ..store.attributes import AttackView, attribute_table
from ..store.reader import Results
from . import sentences
from .names import NEURON


def focus(results: Results) -> AttackView:
    """The setting that findings speak of, fixed before any result is seen.

    It is the middle known-set size (the lower of two), from the same distribution where that was measured.
    """
    chosen = AttackView(NEURON, candidates="inside", private=False, k=results.record.facts["k"])
    rows = attribute_table(results, "ppv", chosen)
    measured = rows[rows["runs"] >= min(2, rows["runs"].max())]
    distribution = measured["distribution"].min()
    sizes = sorted(measured.loc[measured["distribution"] == distribution, "known"].unique().tolist())
    return replace(chosen, distribution=distribution, known=sizes[(len(sizes) - 1) // 2])


def findings(results: Results, view: View) -> list[str]:
    chosen = focus(results)
    every_size = attribute_table(results, "ppv", chosen.without("known"))
    found = [
        sentences.headline(results, chosen),
        *(
            sentences.against_imputers(results, replace(chosen, known=size))
            for size in every_size["known"].tolist()
        ),
        sentences.control(results, chosen),
        sentences.membership(results, chosen),
        sentences.privacy(results, chosen),
        *sentences.unlearning(results, replace(chosen, method=view.method)),
        sentences.earlier_attacks(results, chosen),
    ]
    return [sentence for sentence in found if sentence]
