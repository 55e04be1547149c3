"""Every chart by name, with the studies that it suits: for the report, the figures and the Python API."""

from collections.abc import Callable
from dataclasses import dataclass

from ..assessment.attribute import assess_attribute, leading
from ..errors import UserError, suggest
from ..reading import comparison as compared
from ..reading.alignment import alignment_view
from ..reading.comparison import Question
from ..reading.convex import recomputable
from ..reading.defences import at_error, curves, defence_view, is_stored, usual_error
from ..reading.geometry import usual_target
from ..reading.replication import top_band
from ..reading.selection import ranked
from ..reading.tradeoff import Lens
from ..reading.view import View, completed
from ..store.attributes import AttackView
from ..store.reader import Results
from ..wording import attribute as attacks
from ..wording.defences import about_noise, defence_headline
from ..wording.headlines import against_decoys, alignment_headline, on_other_models, tradeoff_headline
from . import attributes, certificates, convex_alignment, convex_target, methods, secret_detail
from .alignment import alignment_chart
from .convex_plane import plane_chart
from .defences import defence_curves, noise_and_repeats
from .samples import halves_chart, histogram_chart
from .theme import Chart
from .tradeoff import budget_chart, tradeoff_chart


@dataclass(frozen=True)
class Subject:
    """What a chart is drawn of."""

    results: Results
    asked: View = View()  # noqa: RUF009 (a View is frozen)
    sample: str | None = None
    named: bool = True
    """Whether a caption may give a sample's id."""

    @property
    def view(self) -> View:
        return completed(self.results, self.asked)

    @property
    def curve(self) -> View:
        return self.view.without("budget")

    @property
    def secret(self) -> str:
        """The named sample; else the target of an exact study, or the most leaked one."""
        if self.sample is not None:
            return self.sample
        if self.results.kind.exact:
            return usual_target(self.results)
        return str(ranked(self.results, self.view, "advantage")["sample"].iloc[0])

    @property
    def question(self) -> Question:
        return Question(self.asked.without("method"))

    def lens(self, paper: bool = False) -> Lens:
        return Lens(paper=paper, sample=self.sample)


@dataclass(frozen=True)
class Exhibit:
    title: str
    suits: Callable[[Results], object]
    draw: Callable[[Subject], Chart]
    caption: Callable[[Subject], object] = lambda _: None


def _audited(results: Results) -> bool:
    return results.kind.audits


def _estimated(results: Results) -> bool:
    return results.kind.estimated


def _exact(results: Results) -> bool:
    return recomputable(results) if results.kind.closed_form else results.kind.exact


def _unlearned(results: Results) -> bool:
    return _audited(results) and bool(results.remembered("tradeoff", "error")["error"].count())


def _comparable(results: Results) -> bool:
    return results.kind.estimated and _unlearned(results)


def _many(results: Results) -> bool:
    return _audited(results) and results.record.facts.secrets > 1


def _aligned(results: Results, over: str) -> bool:
    if "alignment" not in results.columns:
        return False
    rows = results.remembered("alignment", "varies", "gamma").dropna()
    return bool(len(rows) and (_many(results) if over == "target" else (rows["varies"] == over).any()))


def _alignment(over: str, title: str, exactly: Callable[[Subject], Chart]) -> Exhibit:
    def view(of: Subject) -> View:
        return alignment_view(of.results, over, of.asked.without("eta") if over == "eta" else of.asked)

    return Exhibit(
        f"Alignment γ_Q over {title}",
        lambda results: _aligned(results, over),
        lambda of: exactly(of) if recomputable(of.results) else alignment_chart(of.results, over, view(of)),
        lambda of: None if recomputable(of.results) else alignment_headline(of.results, over, view(of)),
    )


def _of_secret(title: str, suits: Callable[[Results], object], draw: Callable[..., Chart]) -> Exhibit:
    return Exhibit(
        title,
        suits,
        lambda of: draw(of.results, of.view, of.secret),
        lambda of: f"The target z* is {of.secret if of.named else 'one retained sample'}.",
    )


def _of_attack(title: str, draw: Callable[..., Chart], say: Callable[..., object]) -> Exhibit:
    """An attribute study has the chart if it has something to say about it."""

    def caption(results: Results) -> object:
        said = say(results, leading(results))
        return " ".join(said) if isinstance(said, list) else said

    return Exhibit(
        title,
        lambda results: not results.kind.audits and caption(results),
        lambda of: draw(of.results, leading(of.results)),
        lambda of: caption(of.results),
    )


def _if_ahead(results: Results, chosen: AttackView) -> str | None:
    return (
        None
        if assess_attribute(results, chosen).guessing is None
        else attacks.earlier_attacks(results, chosen)
    )


def _of_methods(name: str) -> Exhibit:
    return Exhibit(
        f"Methods compared: {name}",
        lambda results: results.kind.estimated and methods.has_estimates(compared.compare(results), name),
        lambda of: methods.estimates_chart(of.results, of.question, name),
    )


def _roc_of_methods(role: str) -> Exhibit:
    return Exhibit(
        f"Each method's ROC curve on {role} samples",
        lambda results: results.kind.estimated and len(compared.roc(results, role)),
        lambda of: methods.roc_chart(of.results, role),
    )


def _best_defence(of: Subject) -> str:
    rows = curves(of.results, defence_view(of.results, of.asked))
    return defence_headline(rows, at_error(rows, error := usual_error(rows)), error)


CHARTS = {
    "tradeoff": Exhibit(
        "Audit error against leakage",
        _audited,
        lambda of: tradeoff_chart(of.results, of.curve, of.lens()),
        lambda of: tradeoff_headline(of.results, of.curve, of.lens()),
    ),
    "tradeoff-paper": Exhibit(
        "The trade-off as the paper estimates it",
        lambda results: _estimated(results) and _unlearned(results),
        lambda of: tradeoff_chart(of.results, of.curve, of.lens(paper=True)),
        lambda of: tradeoff_headline(of.results, of.curve, of.lens(paper=True)),
    ),
    "error-by-budget": Exhibit(
        "Error by number of queries",
        _unlearned,
        lambda of: budget_chart(of.results, of.curve, of.lens(), "error"),
    ),
    "advantage-by-budget": Exhibit(
        "Advantage by number of queries",
        _audited,
        lambda of: budget_chart(of.results, of.curve, of.lens(), "advantage"),
    ),
    "histogram": Exhibit(
        "Advantage over the secrets",
        _many,
        lambda of: histogram_chart(of.results, of.view),
        lambda of: against_decoys(of.results, of.view, "advantage", top_band(of.results)),
    ),
    "replication": Exhibit(
        "The top of the list on two halves of the models",
        lambda results: _estimated(results) and _many(results),
        lambda of: halves_chart(of.results, of.view, "advantage", top_band(of.results)),
        lambda of: on_other_models(of.results, of.view, "advantage", top_band(of.results)),
    ),
    "alignment-eta": _alignment(
        "eta", "honesty η", lambda of: convex_alignment.eta_chart(of.results, of.view, of.secret)
    ),
    "alignment-target": _alignment(
        "target", "targets", lambda of: convex_alignment.targets_chart(of.results, of.view)
    ),
    "alignment-queries": _alignment(
        "queries", "query sets", lambda of: convex_alignment.queries_chart(of.results, of.view, of.secret)
    ),
    "alignment-forget": _alignment(
        "forget", "forget sets", lambda of: convex_alignment.forget_chart(of.results, of.view)
    ),
    "members": _of_secret(
        "Models trained with a sample, and without", _estimated, secret_detail.responses_chart
    ),
    "roc": _of_secret("One sample's ROC curve", _estimated, secret_detail.roc_chart),
    "queries": _of_secret("p against c, query by query", _estimated, secret_detail.effects_chart),
    "decision-surface": _of_secret(
        "The decision surface",
        lambda results: recomputable(results) and results.record.facts.plane,
        plane_chart,
    ),
    "decomposition": _of_secret("p along and across c", _exact, convex_target.decomposition_chart),
    "shifts": _of_secret("p against c, query by query", recomputable, convex_target.shifts_chart),
    "bounds": _of_secret("One sample's advantage and its bounds", _exact, convex_target.ladder_chart),
    "pareto": _of_secret("The trade-off over σ and T", _exact, convex_target.pareto_chart),
    "collapse": _of_secret("The curves' collapse on √T/σ", _exact, convex_target.collapse_chart),
    "first-order": _of_secret("γ_Q against its first-order value", _exact, certificates.first_order_chart),
    "certificates": _of_secret("Lower bounds against the exact advantage", _exact, certificates.bounds_chart),
    **{f"methods-{name}": _of_methods(name) for name in methods.ESTIMATES},
    "methods-roc-forget": _roc_of_methods("forget"),
    "methods-roc-retained": _roc_of_methods("retained"),
    "methods-error-by-share": Exhibit(
        "Each method's audit error, by the share of the unlearning done",
        _comparable,
        lambda of: methods.error_by_share_chart(of.results, of.question),
    ),
    "methods-tradeoff": Exhibit(
        "Each method's trade-off",
        _comparable,
        lambda of: methods.leak_by_error_chart(of.results, of.question),
    ),
    "defences": Exhibit(
        "Defended audits against the plain one",
        lambda results: is_stored(results) and not results.record.facts.failed_checks,
        lambda of: defence_curves(of.results, defence_view(of.results, of.asked)),
        _best_defence,
    ),
    "defences-noise": Exhibit(
        "Plain noise, and repeated queries",
        lambda results: is_stored(results) and about_noise(curves(results, defence_view(results, View()))),
        lambda of: noise_and_repeats(of.results, defence_view(of.results, of.asked)),
    ),
    "accuracy-leads": _of_attack("Guessing everyone's value", attributes.accuracy_leads, _if_ahead),
    "ppv-over-k": _of_attack("Precision among the top k", attributes.ppv_over_k, attacks.against_imputers),
    "ppv-over-known": _of_attack(
        "Precision by size of the known set", attributes.ppv_over_known, attacks.headline
    ),
    "ppv-private": _of_attack(
        "With and without DP-SGD", attributes.with_and_without_privacy, attacks.privacy
    ),
    "ppv-over-eta": _of_attack(
        "After unlearning the rows with the value", attributes.ppv_over_eta, attacks.unlearning
    ),
    "neurons": _of_attack("The most correlated neurons", attributes.neuron_correlations, attacks.control),
}


SHOWS_ROWS = ("decision-surface",)
"""The charts that draw the samples themselves."""


def chart_names(results: Results) -> list[str]:
    return [name for name, exhibit in CHARTS.items() if exhibit.suits(results)]


def draw(name: str, subject: Subject) -> Chart:
    if name not in CHARTS or not CHARTS[name].suits(subject.results):
        raise UserError(
            f"The study {subject.results.name!r} has no chart {name!r}. "
            f"{suggest(name, chart_names(subject.results))}"
        )
    return CHARTS[name].draw(subject)
