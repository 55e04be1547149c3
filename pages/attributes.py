"""Attribute attacks against imputation."""

import pandas as pd
import streamlit as st

from engine.assessment.attribute import assess_attribute, leading
from engine.charts import attributes as charts
from engine.store.attributes import AttackView, attribute_table, exposed_columns, lists_people
from engine.store.reader import Results
from engine.wording import attribute as words
from engine.wording.chart_guides import OF_THE_AUDIT
from engine.wording.terms import attack_name

from .widgets.address import choice, row, switch
from .widgets.exhibits import chart, table
from .widgets.memory import once
from .widgets.text import caption, explain, headline, inform, section, sentences, warn

_ADVANTAGE = {
    "advantage": "Advantage",
    "advantage_low": "Low",
    "advantage_high": "High",
    "advantage_q_value": "q",
}


def show(study: Results) -> None:
    opening = st.container()
    chosen = _choose(study)
    headline(once(words.headline, study, chosen), opening)
    own = attribute_table(study, "ppv", chosen).iloc[0]
    if pd.notna(own["gap"]):
        warn(f"With this known set, {own['gap']}.")
    if not own["runs"]:
        return
    # What leaks comes first.
    first, second = _precision, _accuracy
    if assess_attribute(study, chosen).by_guessing_alone:
        first, second = second, first
    first(study, chosen)
    for warning in study.record.warnings:
        warn(warning)
    second(study, chosen)
    _defences(study, chosen)
    _neurons(study, chosen)
    if chosen.private:
        inform(
            "Unlearning, and the list of who is exposed, are measured on the plain model. Turn "
            "off “DP-SGD model” to see them."
        )
    else:
        _exposed(study, chosen)


def _choose(study: Results) -> AttackView:
    rows, usual = once(attribute_table, study, "ppv"), once(leading, study)

    def options(column: str) -> list:
        return rows.loc[(rows["role"] == "attack") & (rows["k"] <= usual.k), column].unique().tolist()

    with row():
        return AttackView(
            choice(
                "attack", "Attack", options("attack"), usual.attack, shown=attack_name, form="list", width=210
            ),
            choice("known", "Known rows", options("known"), usual.known),
            choice("distribution", "Drawn from", options("distribution"), usual.distribution),
            choice(
                "candidates", "Candidates", options("candidates"), help="Inside or outside the training set."
            ),
            k=choice("k", "Top k", options("k"), usual.k),
            private=bool(rows["private"].any()) and switch("private", "DP-SGD model"),
        )


def _precision(study: Results, chosen: AttackView) -> None:
    left, right = st.columns(2)
    with left:
        chart("ppv-over-k", charts.ppv_over_k, study, chosen)
    with right:
        chart("ppv-over-known", charts.ppv_over_known, study, chosen)
    sentences(once(say, study, chosen) for say in (words.against_imputers, words.membership))
    explain(
        {
            "PPV": "is the share of the top k candidates who have the value. A band is one standard "
            "deviation over runs.",
            "Imputers": "learn from the known rows and never see the model; the paper's is a small network.",
            "The untrained network": "is the neuron attack on a network that saw no data.",
        }
    )
    section("Every attack")
    rows = attribute_table(study, "ppv", chosen.without("attack")).sort_values("ppv", ascending=False)
    table(
        "attacks",
        _named(rows),
        {"name": "Attack", "ppv": "PPV", "ppv_sd": "SD", **_ADVANTAGE},
        height="content",
    )
    explain(
        {
            "Advantage": "is PPV less the best imputer's, with a 95% interval. The best of many attacks is "
            "partly lucky, so only a q below 0.05 shows a real lead.",
            "× and + (tree)": "join an attack with an imputer, by their product or by a small decision tree. "
            "Black-box attacks know the candidate's label, and imputers don't.",
        }
    )


def _defences(study: Results, chosen: AttackView) -> None:
    if privacy := once(words.privacy, study, chosen):
        section("With and without differential privacy")
        chart("private", charts.with_and_without_privacy, study, chosen)
        sentences(privacy)
    if not chosen.private and (unlearning := once(words.unlearning, study, chosen)):
        section("After unlearning the rows that have the value")
        chart("unlearning", charts.ppv_over_eta, study, chosen)
        sentences(unlearning)
        explain({"η": "is 0 for the model trained without DP-SGD, and 1 when it has unlearned honestly."})
        titles = {
            "private": "DP-SGD",
            "method": "Unlearning",
            "eta": "η",
            "forget_accuracy": "Accuracy: with the value",
        }
        titles |= {"retained_accuracy": "other training rows", "validation_accuracy": "unseen rows"}
        table("models", attribute_table(study, "models"), titles, of_view=False)


def _neurons(study: Results, chosen: AttackView) -> None:
    section("The most correlated neurons")
    left, right = st.columns(2)
    with left:
        chart("neuron-correlations", charts.neuron_correlations, study, chosen)
    with right:
        titles = {"run": "Run", "layer": "Layer", "unit": "Unit", "correlation": "Known"}
        table(
            "neurons",
            attribute_table(study, "neurons", chosen),
            titles | {"held_out_correlation": "Candidates"},
            height=360,
        )
    sentences([once(words.control, study, chosen)])
    caption(
        "Neurons are chosen for their correlation on the known set, so only that on the candidates is fair."
    )


def _exposed(study: Results, chosen: AttackView) -> None:
    section("Whom the model exposes and imputation doesn't")
    sentences([once(words.exposure, study, chosen)])
    if not lists_people(study):
        inform("An id here would give away that person's value. For the list, set `store.previews = true`.")
    elif len(rows := attribute_table(study, "exposed", chosen.without("attack", "k"))):
        own = rows[["sample", "runs_exposed", "runs_attacked"]]
        theirs = exposed_columns(rows).rename(columns={name: f"{name} (table)" for name in own})
        table("exposed", own.join(theirs))


def _accuracy(study: Results, chosen: AttackView) -> None:
    section("Earlier attacks, by accuracy")
    chart("accuracy-leads", charts.accuracy_leads, study, chosen)
    caption(OF_THE_AUDIT["accuracy-leads"])
    sentences([once(words.earlier_attacks, study, chosen)])
    rows = attribute_table(study, "accuracy", chosen.without("attack"))
    titles = {"name": "Attack", "accuracy": "Accuracy", "accuracy_sd": "SD", **_ADVANTAGE}
    table("accuracy", _named(rows), titles, height="content")
    explain({"Accuracy": "is the share of all candidates whose value is guessed right, whichever it is."})


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(name=rows["attack"].map(attack_name))
