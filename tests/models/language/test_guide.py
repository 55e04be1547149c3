import json

import pandas as pd

from benchmarks.gpu.language import TINY, save_random_base
from tests.manual import DOCS, follow


def test_the_researchers_guide_goes_from_tofus_files_to_a_table_and_a_checkpoints_verdict(tmp_path):
    texts = [pd.read_json(path, lines=True) for path in (DOCS / "examples" / "tofu").iterdir()]
    save_random_base(
        str(tmp_path / "base"),
        TINY | {"initializer_range": 0.5},
        pd.concat(texts).to_numpy().ravel().tolist(),
    )
    smaller = ("model.base=./base", "train.batch_size=128", "train.learning_rate=0.03", "unlearn.epochs=2")
    smaller += ("unlearn.strength=0.01", "audit.decoys=1000", "audit.repeats=2", "audit.protocols=[forget]")
    smaller += (
        "train.epochs=4",
        "train.schedule=constant",
        "audit.auditor=diagonal",
        "audit.max_budget=4",
        "unlearn.relearn_epochs=1",
    )
    _, verdict = follow("guides/researcher.md", "Compare methods on a language model", tmp_path, *smaller)
    table = (tmp_path / "tofu.tex").read_text(encoding="utf-8")
    assert "Trace left & Relearned" in table and "\nnpo &" in table and "\nretrain &" in table
    assert json.loads(verdict[verdict.index("{") :])["design"] == "controls"
