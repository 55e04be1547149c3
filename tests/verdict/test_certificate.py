"""What is handed over, and what it tells."""

import hashlib
import hmac
import re

import numpy as np
import pandas as pd

from engine.audit import blocks
from engine.audit.auditors.choice import AUDITORS, leaks, make_auditor
from engine.audit.batches import Memberships
from engine.audit.queries import Queries
from engine.locations import EXAMPLES
from engine.report.verdict import Document
from engine.store.reader import Results
from engine.verdict.responses import Responses
from engine.verdict.surrogates import verify
from engine.verdict.surrogates.plan import CONTROL, Choice, make_plan, plan_leak
from engine.verdict.surrogates.setup import AuditSetup, Terms, open_setup


def test_a_certificate_has_keyed_digests_and_nothing_per_person(command, study, answers, results, tmp_path):
    kept = answers("honest", change=lambda margins: margins + 7 * np.isin(np.arange(50), [23, 31]))
    options = "--responses", kept, "--about", "<b>v7</b>", "--report", tmp_path / "page.html"
    command("verify", study, *options, "--exit-code", code=3)
    page = (tmp_path / "page.html").read_text()
    assert "at least one of them appears to be still in it" in page and "&lt;b&gt;v7" in page
    assert not re.search(r"\bq\d\d\b|p = ", page)
    key = (results / "certificate.key").read_bytes()
    assert hmac.new(key, kept.read_bytes(), "sha256").hexdigest() in page
    assert hashlib.sha256(kept.read_bytes()).hexdigest() not in page and key.decode() not in page
    assert (results / "certificate.key").stat().st_mode & 0o077 == 0

    command("verify", study, *options, "--details")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<td>detected</td>") == 2 and page.count("<td>not detected</td>") == 28
    assert "give a mean advantage of" in page


def figures(page):
    """Each number by the words before it, and each sentence without its numbers."""
    text = re.sub(r"<style>.*</style>|<dt>Made</dt>.*?</dd>", "", page, flags=re.DOTALL)
    number = r"-?\d+(?:[.,]\d+)*"
    found = {}
    for line in text.splitlines():
        words = re.sub(number, "#", line)
        found[words] = 1.0
        for place, each in enumerate(re.findall(number, line)):
            found[f"{words[:40]} {place}"] = float(each.replace(",", ""))
    return found


def test_every_number_of_a_certificate_tells_the_strongest_auditor_of_nobody(monkeypatch):
    with Results(EXAMPLES / "example-quick.duckdb") as results:
        plan, _ = make_plan(results, Terms(train_size=750), Choice(), features=False)
        setup, leak = open_setup(results, plan.terms(Terms())), plan_leak(results, plan)
        cube, asked = setup.cube, setup.find(plan.ids)
        test = setup.test(setup.queries(asked, setup.find(plan.having(CONTROL))))
        # These are the same for every model.
        monkeypatch.setattr(AuditSetup, "test", lambda *_: test)
        monkeypatch.setattr(verify, "measure_leak", lambda *_: leak)
        honest = cube.at(plan.method, 1)
        verdicts = [verify.judge(results, setup, Responses(asked, own[asked]), plan, 0) for own in honest]
        pages = [Document(each.certificate(results, "model", None, "")).html() for each in verdicts]
    shown = pd.DataFrame(map(figures, pages)).fillna(0).astype("float32")
    shown = shown.loc[:, shown.nunique() > 1].to_numpy()
    assert shown.shape[1] >= 4, "the verdict, the estimate and its bounds"

    # The auditor's guide: how each figure follows the scores that it is made from.
    scored = test.queries.probes[test.queries.scored]
    scores = np.transpose([each.weights.mean(0) for each in (*test.scores.values(), test._against_skipping)])
    along = honest[:, scored] @ scores
    slopes = np.linalg.lstsq(along - along.mean(0), shown - shown.mean(0), rcond=1e-2)[0]
    guide = (cube.effects(plan.method)(np.arange(1400), scored[None]) @ scores @ slopes).astype("f4")
    queries = Queries.for_all(cube, np.arange(shown.shape[1])[None])
    given = shown, queries, blocks.folds(np.arange(cube.models), cube.block)
    auditors = [
        make_auditor(name, *given, lambda rows, columns: np.take_along_axis(guide[rows], columns, 1))
        for name in AUDITORS
    ]
    predicted = (
        cube.predicted(plan.method).at(scored).mapped(lambda each: (each @ scores @ slopes).astype("f4"))
    )
    columns = Memberships.secrets(cube), Memberships.decoys(cube, 20_000, 0)
    found = leaks(auditors, *columns, [queries.budget], predicted)
    (summary,) = found.summary().itertuples()
    assert summary.significant == 0 and summary.advantage <= 0.01
    assert leak.details.significant > 100 and leak.details.advantage > 0.04, "each person's result does tell"
