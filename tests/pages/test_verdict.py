"""The Verdict page, without a browser."""

import numpy as np
import pytest

from tests.cubes import generated
from tests.pages.studies import import_arrays
from tests.pages.test_pages import words


@pytest.fixture
def studies(tmp_path):
    """None to begin with."""
    return tmp_path


def test_uploaded_responses_get_a_verdict_and_a_wrong_file_is_named(page, tmp_path):
    arrays, folder = generated(models=64, secrets=4, validation=10, shift=3), tmp_path / "results"
    rows = "\n".join(
        f"q{at},{value}" for at, value in enumerate(arrays["dishonest"][0, :, :20].mean(0) + 0.1)
    )
    import_arrays(folder, "study", arrays | {"train_size": np.array(100)})
    test = page("verdict", folder, study="study")
    assert "an honest owner is cleared" in words(test) and "--cheats" not in words(test)
    test.file_uploader[0].upload("mine.csv", f"sample,margin\n{rows}".encode()).run()
    assert "Dishonest (uncalibrated)" in words(test) and "--train-size" not in words(test)
    test.number_input[0].set_value(100).run()
    assert "Dishonest: the model was not" in words(test) and len(test.dataframe[0].value) == 10
    for kind in ("canaries", "surrogates"):
        test.query_params["test"] = kind
        test.run()
    assert "Dishonest: the model was not" in words(test) and test.query_params["size"] in ("100", ["100"])
    test.file_uploader[0].set_value(("other.csv", b"sample,margin\nnobody,1", "text/csv")).run()
    assert "other.csv, line 2: 'nobody' is not a sample" in words(test)
    assert "With this plan" in words(test.button(key="remove-Responses").click().run())


def test_canaries_need_no_study(page, tmp_path):
    test = page("verdict", tmp_path)
    test.file_uploader[0].upload("secret.json", b"{}")
    test.file_uploader[1].upload("after.csv", b"sample,response\nq1,0.5").run()
    assert "\nsecret.json is not a file of canaries" in words(test)
