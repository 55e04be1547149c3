"""Runs the worked examples of a page in docs/ from the page's own text, as a reader would type them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, heading, language="sh"):
    """The code blocks under a heading of docs/PAGE, down to the next heading of its level or above."""
    found, level = [], None
    pattern = r"^```(?P<language>\w*)\n(?P<code>.*?)^```$|^(?P<hashes>#+) (?P<title>[^\n]*)"
    for match in re.finditer(pattern, (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL):
        if match["title"] == heading:
            level = len(match["hashes"])
        elif level and match["hashes"] and len(match["hashes"]) <= level:
            break
        elif level and match["language"] == language:
            found.append(match["code"])
    assert found, f"docs/{page} has no {language} block under {heading!r}"
    return found


def follow(page, heading, folder):
    """Run a section's `sh` blocks in order in `folder`, and return what each wrote to standard output.

    `folder` gets a copy of docs/examples, as a checkout has. Results go to `folder/results`.
    """
    shutil.copytree(DOCS / "examples", folder / "docs" / "examples", dirs_exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if name != "UNLEARN_AUDIT_RESULTS"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = []
    for script in blocks(page, heading):
        done = subprocess.run(
            ["bash", "-e", "-c", script], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        printed.append(done.stdout)
    return printed
