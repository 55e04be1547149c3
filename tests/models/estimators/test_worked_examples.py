import json
import shlex
import shutil
import subprocess

import pandas as pd
import pytest

from engine.verdict.ask.queries import read_queries
from tests.kinds.surrogates.studies import sets
from tests.manual import DOCS, blocks

FEWER_FITS = sets(train__models=16, verdict__references=24, unlearn__etas="[0]", audit__protocols="[forget]")


@pytest.mark.parametrize("recipe", ["forest.py", "own_loop.py"])
def test_the_owners_guide_leads_to_a_leakage_list_and_a_verdict(
    command, found, tmp_path, monkeypatch, recipe
):
    shutil.copytree(DOCS / "examples", tmp_path / "docs" / "examples")
    forest = tmp_path / "docs/examples/owner/forest.py"
    forest.write_text(forest.read_text().replace("Classifier(random_state", "Classifier(15, random_state"))
    monkeypatch.chdir(tmp_path)
    # All in this process, because each new one would spend longer importing than fitting.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    script = "".join(blocks("guides/model-owner.md", "Worked example")).replace("forest.py", recipe)
    printed = {}
    for line in script.replace("\\\n", "").splitlines():
        program, *words = shlex.split(line.partition(" > ")[0])
        if program == "unlearn-audit":
            printed.setdefault(words[0], command(*words, *FEWER_FITS * (words[0] == "run")).stdout)
        else:
            subprocess.run(line, shell=True, check=True)

    assert "tests 310 samples, which is everyone retained" in found("owner")
    (tmp_path / "leakage.csv").write_text(printed["samples"])
    leakage = pd.read_csv("leakage.csv")
    trained, deleted = (set(pd.read_csv(name)["customer_id"]) for name in ("train.csv", "request.csv"))
    assert set(leakage["sample"]) == trained - deleted
    assert leakage["exposure"].mean() > 0
    # Some incomes are "?". The deployed model must get numbers, as the study's models did.
    assert read_queries(tmp_path / "plan.json").rows["income"].dtype == float
    verdict = json.loads(printed["verify"])
    assert not verdict["unlike_surrogates"]
    assert verdict["surrogates"] == 24 and verdict["p_honest"] > verdict["p_dishonest"]
    page = (tmp_path / "certificate.html").read_text(encoding="utf-8")
    assert verdict["verdict"] in page.lower()
    assert not any(each in page for each in trained)
