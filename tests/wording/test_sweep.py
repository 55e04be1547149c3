"""Everything that is said of a study, over its views, must be true and must agree."""

import re
from itertools import product

import pytest

from engine.assessment.trace import assess_trace
from engine.locations import EXAMPLES
from engine.reading.people import BEFORE, NEVER, own_responses
from engine.reading.replication import top_band
from engine.reading.samples import samples, steadiest
from engine.reading.selection import Selection
from engine.reading.surrogates import is_small
from engine.reading.tradeoff import Lens
from engine.reading.view import View, choices, completed
from engine.report.tables import recipe
from engine.store.reader import Results
from engine.wording import headlines
from engine.wording.findings import answers, summary, what_to_do
from engine.wording.key_figures import audit_figures
from engine.wording.people import how_forgotten

ODD = ("forest", "one", "leaking", "blind")
NAMES = [*(path.stem for path in sorted(EXAMPLES.glob("*.duckdb"))), *ODD, "groups", "regression", "property"]
OF_OTHER_TASKS = {
    "classification": r"R²|log-likelihood",
    "regression": r"accuracy|\bclass(es)?\b|margin|log-likelihood",
    "text": r"accuracy|\bclass(es)?\b|margin|--label|model\.hidden|R²",
}
NOBODY = r"No leak was detected|None stands out|as noise|too little about any one"


@pytest.fixture(params=NAMES)
def study(request):
    name = request.param
    if name.startswith("example-"):
        folder = EXAMPLES
    else:
        folder = (
            request.getfixturevalue("odd") / "results" if name in ODD else request.getfixturevalue("studies")
        )
    with Results(folder / f"{name}.duckdb") as results:
        yield results


def views(study):
    """Each stored audit. Of an exact or a large study, whose plans are slow, only the outermost η."""
    if not study.kind.audits:
        return [View()]
    offered = choices(study)
    etas = (
        offered["eta"]
        if study.kind.estimated and is_small(study)
        else dict.fromkeys([offered["eta"][0], offered["eta"][-1]])
    )
    return [completed(study, View(*each)) for each in product(offered["method"], etas, offered["protocol"])]


def said_of(study, view):
    lines = [line for each in answers(study, view) for line in (each.lead, *each.caveats, *each.details)]
    lines += [
        line
        for step in what_to_do(study, view, False)
        for line in (step.action, step.command or "", *step.reasons)
    ]
    if study.kind.audits:
        by = steadiest(study)
        lines += [f"{each.title}: {each.value} {each.beside}" for each in audit_figures(study, view)]
        lines += [
            headlines.tradeoff_headline(study, view, Lens()),
            headlines.selection_headline(study, view, Selection(by)),
            headlines.on_other_models(study, view, by, top_band(study)) or "",
        ]
    return "\n".join(lines)


def assert_in_range(said):
    assert not re.search(r"\b(nan|inf|None)\b(?! stands)", said), said
    assert all(0 <= float(each) <= 100 for each in re.findall(r"(-?[\d.]+)%", said)), said
    errors = re.findall(
        r"(?:error(?: is|:| goes from)|it is) (\d\.\d+)(?: \(?95%\D*([\d.]+\d) to ([\d.]+\d)?)?", said
    )
    assert all(float(each) <= 1 for found in errors for each in found if each), said


def test_every_view_is_told_truly_and_in_its_tasks_words(study):
    foreign = OF_OTHER_TASKS[study.record.task.name]
    assert not re.search(
        foreign, f"{summary(study)} {recipe(study.record).study_file}".replace("target_accuracy", "")
    )
    for view in views(study):
        said = said_of(study, view)
        assert_in_range(said)
        assert not re.search(foreign, said), said
        if (error := re.search(r"Audit error: ([\d.]+)", said)) and "A verdict" not in said:
            assert not re.match("Yes|Mostly", said) or float(error[1]) <= 0.3, said
        if not study.kind.estimated or study.record.facts.failed_checks:
            continue
        count = int((samples(study, view)["q_value"] < 0.05).sum())
        assert f"Exposed: {count:,} of" in said
        assert bool(re.search(NOBODY, said)) == (count == 0), said
        assert (f"Protect what this audit exposes: {count:,} " in said) == (count > 0)
        assert not ("Do not rely" in said and re.match("Yes|Mostly", said)), said


def test_no_share_of_a_trace_is_stated_without_a_trace(study):
    erased = study.table("samples", role="forget")["sample"][:6] if study.kind.estimated else []
    for sample in erased:
        view = completed(study)
        said, own = (
            " ".join(how_forgotten(study, assess_trace(study, sample, view))),
            own_responses(study, sample, view),
        )
        assert_in_range(said)
        if "trace remains" in said:
            assert (own[BEFORE] - own[NEVER]).mean() > 0
