"""An exact study, convex or of twins: one target's geometry, its trade-off, and the certificates."""

from dataclasses import replace

import streamlit as st

from engine.charts import certificates, convex_target
from engine.charts.convex_plane import plane_chart
from engine.reading.convex import recomputable
from engine.reading.geometry import settings_on_offer, target_row, targets, trial_points
from engine.reading.view import View, completed
from engine.store.reader import Results
from engine.wording import convex as findings
from engine.wording.terms import term

from .sections.target import choose_target, picking_chart
from .widgets.address import choice, parsed, row, switch
from .widgets.exhibits import chart, table
from .widgets.memory import once
from .widgets.text import explain, headline, section, sentences
from .widgets.views import view_controls

_SAMPLE = {"sample": "Sample", "advantage": "β", "gamma": "γ_Q", "lambda_conv": "λ_Q", "lambda_loc": "λ_Q"}
_CERTIFICATE = {
    "uncertainty": "U_Q",
    "certificate": "Certificate",
    "certified_bound": "Eq. 23",
    "certified_bound_linear": "Eq. 24",
    "error_threshold": "Needs error under",
}
_KINDS = {"tight": "Tightest", "lipschitz": "From L_Q"}


def show(study: Results) -> None:
    opening = st.container()
    view, secret = _choose(study)
    with opening:
        headline(findings.target(target_row(study, view, secret)))
    _geometry(study, view, secret)
    _tradeoff(study, view, secret)
    _certificates(study, view, secret)
    if study.kind.closed_form and (removal := once(findings.removal, study)):
        section("Against retraining")
        sentences(removal)


def _choose(study: Results) -> tuple[View, str]:
    with row():
        view = completed(study, view_controls(study, "method", "protocol"))
        secret = choose_target(study)
        offered = once(settings_on_offer, study, view.protocol)
        for axis in ("eta", "sigma", "budget"):
            title, meaning = term(axis)
            usual, options = getattr(view, axis), offered[axis]
            if recomputable(study):
                options = sorted({*options, parsed(axis, type(usual), usual)})
            value = choice(axis, title, options, usual, form="slider", help=meaning, width=150)
            view = replace(view, **{axis: value})
    return view, secret


def _geometry(study: Results, view: View, secret: str) -> None:
    left, right = st.columns([11, 9], gap="medium")
    with left:
        if study.record.facts.plane:
            picking_chart("decision-surface", plane_chart, study, view, secret)
            about = "The shading is stronger where the unlearned model is less sure."
        else:
            picking_chart("first-order", certificates.first_order_chart, study, view, secret)
            about = "On the dashed line its first-order value equals its exact γ_Q."
        explain({"Click a retained sample": f"to make it the target z\\*. {about}"})
    with right:
        chart("decomposition", convex_target.decomposition_chart, study, view, secret)
        chart("bounds", convex_target.ladder_chart, study, view, secret)
    explain(
        {
            "c": (
                "is how the answers change between an honest and a dishonest owner; **p** is how they "
                "change with and without z\\*. The length of c over σ sets the audit's error, and that of "
                "p the advantage."
            ),
            "γ_Q·c": (
                "is the part of p along c. An audit that sees c cannot help seeing it: that is the *forced* "
                "advantage. The rest, **p⊥**, leaks as well."
            ),
        }
    )


def _tradeoff(study: Results, view: View, secret: str) -> None:
    section("The trade-off over σ and T")
    points = trial_points(study, view.without("sigma"), secret)
    played = recomputable(study)
    fitted = played and switch("fitted", "Show trials of a rule fitted on other transcripts")
    left, right = st.columns(2, gap="medium")
    with left:
        chart("pareto", convex_target.pareto_chart, study, view, secret, "fitted" if fitted else "trial")
    with right:
        chart("collapse", convex_target.collapse_chart, study, view, secret, "fitted" if fitted else "trial")
    sentences([findings.trials(points)])
    rule = (
        "estimates the endpoints' mean answers from noisy ones"
        if fitted
        else "knows the endpoints' exact answers"
    )
    explain(
        {"Lines": "are Eq. 12 and 16 as σ varies; the dotted one is Eq. 13. The ring is your choice."}
        | {"On the right,": "the curves would coincide if every query told equally much about this sample."}
        | ({"Dots": f"are Monte Carlo trials of a rule that {rule}."} if played else {})
    )
    if played:
        with st.expander("p against c, query by query"):
            chart("queries", convex_target.shifts_chart, study, view, secret)
            explain({"The line": "is the part of p along c. Its slope is γ_Q, up to sign."})


def _certificates(study: Results, view: View, secret: str) -> None:
    section("Certificates")
    rows, proxy, convex = targets(study, view), study.kind.first_order, study.kind.closed_form
    if rows["gamma"].isna().all():
        sentences(["With c = 0 the audit's accuracy forces nothing, so every certificate is vacuous."])
        return
    picking_chart("certificates", certificates.bounds_chart, study, view, secret)
    sentences([findings.first_order(rows, proxy), *findings.certificates(rows)])
    tight = choice("certificate", "Certificate", list(_KINDS), shown=_KINDS.__getitem__) == "tight"
    columns = {name + "_tight" * tight: title for name, title in _CERTIFICATE.items()}
    table("certificates-by-sample", rows, _SAMPLE | columns, height=280)
    source = (
        "a bound derived from the model"
        if convex
        else "an **estimate** from sampled points, which may be too low"
    )
    explain(
        {
            "A certificate": (
                "bounds β from below with first-order vectors alone (Lemma 3.3). λ_Q is their γ_Q, and U_Q "
                "is how wrong they may be. It proves a leak only for an audit whose error is under "
                "the last column's value (Cor. 3.4), and is otherwise *vacuous*."
            ),
            "From L_Q": (
                f"takes U_Q from the Jacobian's Lipschitz constant L_Q, here {source}. **Tightest** takes it "
                "from the true errors, which only an exact study knows."
            ),
        }
    )
