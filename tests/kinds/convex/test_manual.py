import re
from functools import reduce
from importlib import import_module

from tests.manual import DOCS, follow

THEORY = (DOCS / "reference/theory.md").read_text(encoding="utf-8")


def test_every_function_that_the_map_of_the_paper_names_exists():
    named = set(re.findall(r"`((?:theory|kinds\.convex|kinds\.twins|audit|charts)\.\w+\.[\w.]+)`", THEORY))
    assert len(named) > 40
    for address in named:
        folder, module, *path = address.removeprefix("kinds.").split(".")
        folder = f"kinds.{folder}" if address.startswith("kinds.") else folder
        assert callable(reduce(getattr, path, import_module(f"engine.{folder}.{module}"))), address


def test_the_map_covers_every_equation_of_the_paper():
    first_cells = " ".join(
        line.split("|")[1] for line in THEORY.split("## Figures")[0].splitlines() if line[:1] == "|"
    )
    covered = {1, 2}
    for listed in re.findall(r"Eq\. ([\d–, ]+)", first_cells):
        for start, end in re.findall(r"(\d+)(?:–(\d+))?", listed):
            covered |= set(range(int(start), int(end or start) + 1))
    assert covered == set(range(1, 75))


def test_the_example_of_a_table_runs_as_printed(tmp_path):
    (printed,) = follow("how-to/convex.md", "Your own data", tmp_path)
    assert "288 samples" in " ".join(printed.split())
