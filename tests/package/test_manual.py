"""The manual's commands, Python and SQL, run from its own text."""

import re

import pytest

import unlearn_audit
from engine.locations import EXAMPLES
from pipelines.main import COMMANDS
from tests.manual import DOCS, blocks, follow, run_python

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]


def test_the_researchers_guide(tmp_path):
    printed = follow("guides/researcher.md", "Read a study", tmp_path)
    follow("guides/researcher.md", "Compare your method on a classifier", tmp_path, "unlearn.strength=0.02")
    assert "advantage" in printed[0]
    assert "noise_floor" in printed[2]
    assert (tmp_path / "queries.csv").read_text().startswith("sample")
    assert (tmp_path / "report.html").is_file()
    assert "blur" in (tmp_path / "table.tex").read_text(encoding="utf-8")


def test_the_readmes_check_clears_the_retrained_model_and_the_guides_catches_the_old_one(tmp_path):
    (tmp_path / "data").symlink_to(DOCS.parent / "data")
    (printed,) = follow("../README.md", "Check a deletion", tmp_path)
    assert '"verdict": "forgotten"' in printed and (tmp_path / "certificate.html").is_file()
    retrained, old, listed = follow("guides/model-owner.md", "Every month: check the deletion", tmp_path)
    assert '"method": "replay"' in retrained and '"verdict": "remembered"' in old and "remembered" in listed


def test_reports_and_figures(tmp_path):
    follow("how-to/dashboard.md", "Reports and figures", tmp_path)
    assert "What to do" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "figures" / "fig2a.pdf").is_file()


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Read a study", "honest owner"),
        ("Run a study", r"0\.5 +random"),
        ("Audit arrays", r"\n0 +7 +0\.[6-9]"),
    ],
)
def test_the_python_examples(tmp_path, heading, expected):
    (script,) = blocks("reference/python.md", heading, "python")
    assert re.search(expected, run_python(script, tmp_path))


def test_the_example_sql_finds_rows():
    with unlearn_audit.open("example-quick") as study:
        assert all(
            len(study.sql(query)) > 1 for query in blocks("reference/results-file.md", "Example SQL", "sql")
        )


def test_every_table_and_command_is_documented():
    schema, commands = (
        (DOCS / page).read_text(encoding="utf-8")
        for page in ("reference/results-file.md", "reference/commands.md")
    )
    for path in EXAMPLES.glob("*.duckdb"):
        with unlearn_audit.open(path) as study:
            assert [table for table in study.tables if f"`{table}`" not in schema] == []
    assert [name for name in COMMANDS if not re.search(rf"`{name}[ `]", commands)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.relative_to(DOCS).as_posix()}" not in readme
    ] == []
