import shlex
import subprocess

from tests.kinds.surrogates.studies import record
from tests.manual import blocks


def test_the_example_of_auditing_elsewhere_runs_as_written(command, results, monkeypatch):
    monkeypatch.chdir(results.parent)
    [script] = blocks("how-to/running.md", "Train on one machine, audit on another")
    # In this process, because each new one would spend longer importing torch than training.
    for line in script.splitlines():
        program, *arguments = shlex.split(line)
        if program == "unlearn-audit":
            command(*arguments)
        else:
            subprocess.run(line, shell=True, check=True)
    assert record(results.parent / "laptop" / "small.duckdb").facts.models == 16
