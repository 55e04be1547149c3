import base64
import html
import re
import shlex
import subprocess
import sys
import tomllib
from html.parser import HTMLParser

import pandas as pd
import pytest

from engine.charts.catalog import Subject, draw
from engine.charts.export import to_svg
from engine.reading.samples import samples
from engine.report.tables import recipe
from engine.store.reader import Results
from engine.store.record import StoredSettings
from engine.study.loading import build_study
from engine.study.paths import FILES
from engine.wording.findings import answers, what_to_do
from tests.pages.studies import HOSTILE, KINDS, RUNS


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(command, studies, tmp_path):
    def write(name, *options):
        command("report", name, "--results", studies, "--out", tmp_path / "report.html", *options)
        return Page(tmp_path / "report.html")

    return write


@pytest.mark.parametrize("name", KINDS)
def test_the_report_of_every_kind_opens_with_its_findings_and_needs_nothing_else(report, studies, name):
    page = report(name, "--content")
    with Results(studies / f"{name}.duckdb") as study:
        found, steps, warnings = answers(study), what_to_do(study), study.record.warnings
    places = [page.text.index(each) for each in (found[0].lead, steps[0].action, "The evidence", "Charts")]
    assert places == sorted(places)
    said = [
        *(line for answer in found for line in (answer.lead, *answer.caveats, *answer.details)),
        *warnings,
    ]
    said += [line for step in steps for line in (step.command or "", *step.reasons, *step.then)]
    assert all(line in page.text for line in said)
    assert page.text.count("How to read it.") == sum("svg+xml" in address for address in page.addresses)
    assert any(address.startswith("data:image/svg+xml") for address in page.addresses)
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert not page.tags & {"script", "link", "iframe"}
    assert not re.search(r"\bnan\b", page.text, re.IGNORECASE)
    assert str(studies) not in page.text
    if name == "hostile":
        assert all(text in page.text for text in HOSTILE)


def test_content_is_left_out_unless_it_is_asked_for(report, studies):
    def pictures(page):
        return [
            base64.b64decode(each.split(",")[1])
            for each in page.addresses
            if each.startswith("data:image/png")
        ]

    with Results(studies / "digits.duckdb") as study:
        top = samples(study, by="advantage_steady")["sample"][:3].tolist()
        stored = study.table("samples").set_index("sample").loc[top, "image"].tolist()
    assert pictures(report("digits", "--content", "--top", "3")) == stored
    bare = report("digits")
    assert not pictures(bare)
    assert "Label" not in bare.text
    assert "The most exposed" not in bare.text and "The highest scores" not in bare.text


@pytest.mark.parametrize("name", RUNS)
def test_the_reports_study_file_gives_the_same_settings(studies, name):
    with Results(studies / f"{name}.duckdb") as study:
        settings, written = study.record.settings.root, recipe(study.record).study_file
    again = StoredSettings.of(build_study(tomllib.loads(written))).root
    assert again | {FILES: None} == settings | {FILES: None}


def test_a_report_never_overwrites_a_file_of_another_kind(command, studies, tmp_path):
    (tmp_path / "data.csv").write_text("kept")
    said = command("report", "digits", "--results", studies, "--out", tmp_path / "data.csv", code=2).stderr
    assert ".html" in said
    assert (tmp_path / "data.csv").read_text() == "kept"


def test_figures_of_a_surrogate_study_come_with_their_data(command, studies, tmp_path):
    command("figures", "digits", "--results", studies, "--out", tmp_path, "--method", "ga", "--format", "svg")
    names = {path.stem for path in tmp_path.glob("*.svg")}
    assert names == {f"fig1{view}-ga-eta{eta}" for view in ("", "-held-out") for eta in (0.25, 0.5)} | {
        f"fig3{panel}" for panel in "abcd"
    }
    assert "Noise floor" in html.unescape((tmp_path / "fig1-ga-eta0.5.svg").read_text(encoding="utf-8"))
    with Results(studies / "digits.duckdb") as study:
        curve = study.table("tradeoff", method="ga", eta=0.5, protocol="random")["advantage"]
    drawn = pd.read_csv(tmp_path / "fig1-held-out-ga-eta0.5.csv")["advantage"].round(9)
    assert curve.round(9).isin(drawn).all()


def test_figures_of_a_convex_study_are_pdfs(command, studies, tmp_path):
    command(
        "figures", "convex", "--results", studies, "--out", tmp_path, "--method", "influence", "--eta", "0.5"
    )
    assert {"fig2a", "fig2-influence-eta0.5", "fig3a", "fig3d"} <= {
        path.stem for path in tmp_path.glob("*.pdf")
    }
    assert (tmp_path / "fig2a.pdf").read_bytes().startswith(b"%PDF")
    with Results(studies / "convex.duckdb") as study:
        assert "linearGradient" in to_svg(draw("decision-surface", Subject(study))), "no colour scale"


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_under_a_limit_on_virtual_memory_there_is_still_a_report(studies, tmp_path):
    words = [sys.executable, "-m", "unlearn_audit", "report", "shadows", "--results", str(studies)]
    done = subprocess.run(
        f"ulimit -v 6291456; {shlex.join(words)}", shell=True, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    page = Page(tmp_path / "shadows.html")
    assert "What to do" in page.text
    assert ("ulimit -v" in done.stderr) != any("svg+xml" in address for address in page.addresses)
