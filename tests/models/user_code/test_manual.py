import pytest

from engine.models.unlearning.user_method import OFFER
from engine.models.user_code.calling import MODEL_OFFER
from engine.store.reader import Results
from tests.manual import DOCS, blocks, follow


@pytest.mark.parametrize(("heading", "offer"), [("A model", MODEL_OFFER), ("A method", OFFER)])
def test_the_page_shows_the_example_files_and_every_argument(heading, offer):
    (shown,) = blocks("how-to/own-code.md", heading, "python")
    assert shown == (DOCS / "examples" / f"my_{heading[2:]}.py").read_text()
    page = (DOCS / "how-to/own-code.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in page for word, others in offer.items() for name in (word, *others))


def test_the_example_model_learns_the_digits(tmp_path):
    follow("how-to/own-code.md", "A model", tmp_path)
    with Results(tmp_path / "results" / "my-model.duckdb") as study:
        assert study.record.settings.root["model"]["kind"] == "my_model.py:network"
        assert study.table("endpoints")["validation_accuracy"].min() > 0.85


def test_the_example_method_is_calibrated_and_compared_with_retraining(tmp_path):
    (printed,) = follow("how-to/own-code.md", "A method", tmp_path)
    assert "U-LiRA against retrain" in printed
    with Results(tmp_path / "results" / "my-method.duckdb") as study:
        assert any(note.startswith("my_method.py:blur reached its") for note in study.record.notes)
        assert study.table("endpoints", method="my_method.py:blur", eta=0.5)["shift_share"].item() not in (
            0,
            1,
        )
