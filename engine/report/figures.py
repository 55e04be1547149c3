"""The paper's figures, drawn from a study, each with its data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

from ..charts import export
from ..charts.catalog import SHOWS_ROWS, Subject, chart_names, draw
from ..charts.methods import has_estimates, intervals_chart
from ..charts.theme import Chart
from ..errors import UserError, suggest
from ..files import atomic
from ..reading.comparison import Question
from ..reading.pooling import pool
from ..reading.view import View, checked, choices
from ..spreadsheet import to_csv
from ..store.reader import Results
from ..study.own_data import is_public
from ..tasks.known import utilities
from ..wording.comparison import caveats

_FORMS = {"svg": lambda chart: export.to_svg(chart).encode(), "png": export.to_png, "pdf": export.to_pdf}
_FOR_EACH_AUDIT = {
    "estimated": {"fig1": "tradeoff-paper", "fig1-held-out": "tradeoff"},
    "exact": {"fig2": "pareto", "fig2-collapse": "collapse"},
}
_ONCE = {
    "fig2a": "decision-surface",
    "fig3a": "alignment-eta",
    "fig3b": "alignment-target",
    "fig3c": "alignment-queries",
    "fig3d": "alignment-forget",
    **{name: name for name in ("ppv-over-k", "ppv-over-known", "ppv-private", "ppv-over-eta", "neurons")},
}
_COMPARED = (*(each.key for each in utilities()), "loss", "forget", "retained", "error", "leak")


def write_figures(
    studies: Sequence[Results],
    folder: Path,
    form: str,
    view: View,
    sample: str | None = None,
    content: bool = False,
) -> Iterator[Path | str]:
    """Yields each picture's path once it and the CSV of its data are written, or a remark.

    Of several studies, only their pooled comparison of methods is drawn. Figures of the user's own data
    name nobody and show no row without `content`.
    """
    if form not in _FORMS:
        raise UserError(f"{form!r} is no format of a figure. {suggest(form, _FORMS)}")
    first, several = studies[0], len(studies) > 1
    content = content or is_public(first.record.settings.root)
    figures = [] if several else [_figures(Subject(first, view, sample), content)]
    if several or (first.kind.estimated and view.method is None and len(first.record.facts.methods) > 1):
        pooled = pool(studies, Question(view))
        yield from (f"Figures of methods: {sentence}" for sentence in caveats(pooled))
        figures.append(
            (f"methods-{name}", intervals_chart(pooled.rows, name))
            for name in _COMPARED
            if has_estimates(pooled.rows, name)
        )
    for stem, chart in chain(*figures):
        if isinstance(chart, str):
            yield f"Left out {stem}: {chart}"
            continue
        chart = chart if content else export.nameless(chart)
        data = to_csv(export.chart_data(chart)).encode()
        for suffix, written in ((form, _FORMS[form](chart)), ("csv", data)):
            with atomic(folder / f"{stem}.{suffix}") as partial:
                partial.write_bytes(written)
        yield folder / f"{stem}.{form}"


def _figures(subject: Subject, content: bool) -> Iterator[tuple[str, Chart | str]]:
    results, available = subject.results, chart_names(subject.results)
    if results.kind.audits:
        asked, offered = checked(results, subject.asked), choices(results)
        methods, etas = (
            [value] if value is not None else offered[axis]
            for axis, value in (("method", asked.method), ("eta", asked.eta))
        )
        panels = _FOR_EACH_AUDIT["exact" if "pareto" in available else "estimated"]
        for method, eta, (stem, name) in product(methods, etas, panels.items()):
            if name in available:
                panel = replace(subject, asked=replace(asked, method=method, eta=eta))
                yield f"{stem}-{re.sub(r'[^A-Za-z0-9_]+', '-', method)}-eta{eta:g}", draw(name, panel)
    for stem, name in _ONCE.items():
        if name in available and name in SHOWS_ROWS and not content:
            yield stem, "It shows the samples themselves, so it needs --content."
        elif name in available:
            try:
                yield stem, draw(name, subject)
            except UserError as error:
                yield stem, str(error)
