"""The report: one HTML file with no script, which asks for nothing from anywhere."""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..charts.catalog import CHARTS, TOP, Subject, chart_names
from ..charts.export import to_svg
from ..data.messages import without_private
from ..errors import UserError
from ..files import atomic
from ..reading.view import View, completed
from ..store.reader import Results
from ..wording.description import summary
from ..wording.findings import findings
from ..wording.headlines import on_other_models
from ..wording.key_figures import audit_figures
from ..wording.terms import DECOYS
from . import tables
from .tables import recipe

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SHOWN = (
    "tradeoff", "histogram", "replication", "tradeoff-paper", "decision-surface", "pareto", "certificates",
    "alignment-target", "methods-forget", "defences",
    "ppv-over-k", "ppv-over-known", "ppv-private", "ppv-over-eta",
)  # fmt: skip
_SHOWS_CONTENT = ("decision-surface",)


@dataclass(frozen=True)
class Picture:
    title: str
    address: str
    caption: str


def write_report(
    results: Results, out: Path, view: View | None = None, content: bool = True, top: int = 20
) -> None:
    """`content` is the listed samples' labels, rows and images. Their ids are always given."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise UserError(
            f"The report is an HTML page, but its file is to be {out.name!r}. End the name in .html."
        )
    chosen = completed(results, view) if results.kind.audits or (view and view.given()) else None
    listed = chosen is not None and top > 0 and results.record.facts.secrets > 1
    page = _TEMPLATES.get_template("report.html").render(
        record=results.record,
        name=results.name,
        summary=summary(results),
        view=chosen,
        estimated=chosen is not None and results.kind.estimated,
        findings=findings(results, chosen),
        figures=audit_figures(results, chosen) if chosen else [],
        decoys=DECOYS,
        pictures=_pictures(Subject(results, chosen or View()), content),
        exposed=tables.most_exposed(results, chosen, top, content) if chosen and listed else None,
        replication=on_other_models(results, chosen, "advantage", TOP) if chosen and listed else None,
        content=content,
        warnings=results.record.warnings if content else without_private(results.record.warnings),
        details=tables.details(results, chosen),
        recipe=recipe(results.record),
    )
    with atomic(out) as partial:
        partial.write_text(page, encoding="utf-8")


def _pictures(subject: Subject, content: bool) -> list[Picture]:
    available = chart_names(subject.results)
    return [
        Picture(
            CHARTS[name].title,
            # As an image, an SVG can run nothing, whatever text a study put in it.
            tables.data_address("image/svg+xml", to_svg(CHARTS[name].draw(subject)).encode()),
            str(CHARTS[name].caption(subject) or ""),
        )
        for name in _SHOWN
        if name in available and (content or name not in _SHOWS_CONTENT)
    ]
