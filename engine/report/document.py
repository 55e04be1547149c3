"""The report: one HTML file with no script, which asks for nothing from anywhere."""

from dataclasses import dataclass
from pathlib import Path

from ..charts.catalog import CHARTS, SHOWS_ROWS, Subject, chart_names
from ..charts.export import NoRenderer, nameless, to_svg
from ..data.messages import without_private
from ..reading.replication import top_band
from ..reading.samples import steadiest
from ..reading.view import View, completed
from ..store.reader import Results
from ..wording.chart_guides import OF_THE_AUDIT, OF_THE_PAPER
from ..wording.findings import answers, summary, what_to_do
from ..wording.headlines import on_other_models
from ..wording.key_figures import audit_figures
from ..wording.terms import DECOYS
from . import tables
from .tables import recipe
from .templates import TEMPLATES, check_name, save


@dataclass(frozen=True)
class Picture:
    title: str
    address: str
    guide: str
    caption: str


def write_report(
    results: Results, out: Path, view: View | None = None, content: bool = False, top: int = 20
) -> str | None:
    """Only with `content` does it name anyone: the `top` samples, with their labels, rows and images.

    Returns why the charts were left out, if they were.
    """
    check_name(out)
    chosen = completed(results, view) if results.kind.audits or (view and view.given()) else None
    listed = (
        chosen is not None
        and content
        and top > 0
        and results.record.facts.secrets > 1
        and not results.record.facts.failed_checks
    )
    subject, band, no_pictures = Subject(results, chosen or View(), named=content), top_band(results), None
    try:
        pictures, papers_pictures = (
            _pictures(subject, each, content) for each in (OF_THE_AUDIT, OF_THE_PAPER)
        )
    except NoRenderer as problem:
        pictures, papers_pictures, no_pictures = [], [], str(problem)
    page = TEMPLATES.get_template("report.html").render(
        record=results.record,
        name=results.name,
        summary=summary(results),
        view=chosen,
        estimated=chosen is not None and results.kind.estimated,
        answers=answers(results, chosen),
        steps=what_to_do(results, chosen),
        figures=audit_figures(results, chosen) if chosen else [],
        decoys=DECOYS,
        pictures=pictures,
        papers_pictures=papers_pictures,
        no_pictures=no_pictures,
        exposed=tables.most_exposed(results, chosen, top) if chosen and listed else None,
        replication=on_other_models(results, chosen, steadiest(results), band) if chosen and listed else None,
        share=100 - band.low,
        content=content,
        warnings=results.record.warnings if content else without_private(results.record.warnings),
        details=tables.details(results, chosen),
        recipe=recipe(results.record, content),
    )
    save(page, out)
    return no_pictures


def _pictures(subject: Subject, guides: dict[str, str], content: bool) -> list[Picture]:
    available = chart_names(subject.results)

    def drawn(name: str) -> bytes:
        chart = CHARTS[name].draw(subject)
        return to_svg(chart if content else nameless(chart)).encode()

    return [
        Picture(
            CHARTS[name].title,
            # As an image, an SVG can run nothing, whatever text a study put in it.
            tables.data_address("image/svg+xml", drawn(name)),
            guide,
            str(CHARTS[name].caption(subject) or ""),
        )
        for name, guide in guides.items()
        if name in available and (content or name not in SHOWS_ROWS)
    ]
