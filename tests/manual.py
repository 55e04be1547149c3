"""Runs the worked examples of a page in docs/ from the page's own text, as a reader would type them."""

import os
import re
import runpy
import shutil
from contextlib import chdir
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

import click
from click.testing import CliRunner

from pipelines.main import cli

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


# Bash runs the block. It passes each command of ours to this process, which has the libraries loaded already.
_PRELUDE = r"""
exec 3>&1 >"$SCRATCH/printed"
ours() {
  printf '%s\t' "$PWD" "$@" >&3 && echo >&3 && read -r code
  cat "$SCRATCH/out" && cat "$SCRATCH/err" >&2 && return "$code"
}
unlearn-audit() { ours unlearn-audit "$@"; }
python() { ours python "$@"; }
"""


def follow(page, heading, folder, *smaller):
    """Run a section's `sh` blocks in order in `folder`, and return what each wrote to standard output.

    `folder` gets a copy of docs/examples, as a checkout has. Results go to `folder/results`. Each `run` and
    `train` is also given the keys in `smaller`.
    """
    shutil.copytree(DOCS / "examples", folder / "docs" / "examples", dirs_exist_ok=True)
    return [_follow(script, folder, smaller) for script in blocks(page, heading)]


def _follow(script, folder, smaller):
    command, pipes = (
        ["bash", "-e", "-c", _PRELUDE + script],
        dict.fromkeys(("stdin", "stdout", "stderr"), PIPE),
    )
    with (
        TemporaryDirectory() as scratch,
        Popen(command, cwd=folder, env=os.environ | {"SCRATCH": scratch}, encoding="utf-8", **pipes) as bash,
    ):
        for line in bash.stdout:
            where, program, *words = line.split("\t")[:-1]
            if words[0] in ("run", "train"):
                words += [f"--set={key}" for key in smaller]
            outcome = _invoke(cli if program == "unlearn-audit" else _python, words, where)
            Path(scratch, "out").write_text(outcome.stdout, encoding="utf-8")
            Path(scratch, "err").write_text(outcome.stderr[-5_000:], encoding="utf-8")
            print(outcome.exit_code, file=bash.stdin, flush=True)
        printed, errors = Path(scratch, "printed").read_text(encoding="utf-8"), bash.stderr.read()
        assert bash.wait() == 0, f"{script}\n{printed}\n{errors}"
    return printed


def run_python(script, folder):
    """What a `python` block prints."""
    (folder / "example.py").write_text(script, encoding="utf-8")
    return _invoke(_python, ["example.py"], folder).stdout


@click.command()
@click.argument("file")
def _python(file):
    runpy.run_path(file, run_name="__main__")


def _invoke(program, words, where):
    # No worker processes, which take seconds to start.
    environment = {"UNLEARN_AUDIT_RESULTS": None, "LOKY_MAX_CPU_COUNT": "1"}
    with chdir(where):
        return CliRunner().invoke(program, words, env=environment, catch_exceptions=False)
