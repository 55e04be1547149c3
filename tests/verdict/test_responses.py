import numpy as np
import pandas as pd
import pytest

from engine.errors import UserError
from engine.tasks.known import DEFAULT
from engine.verdict.responses import read_responses, responses_table

IDS = np.array(["1", "2", "c"])


def read(source, scale=None):
    return read_responses(responses_table(source), IDS, "a query", DEFAULT, scale)


def test_a_frame_reads_as_its_file_does(tmp_path):
    frame = pd.DataFrame({"Sample": ["c", 2, " 1"], "margin": [1 / 3, -2e-9, 7]})
    frame.to_csv(tmp_path / "same.csv", index=False)
    for source in (frame, frame.set_index("Sample"), frame.set_axis([9, 9, 4]), tmp_path / "same.csv"):
        found = read(source)
        assert list(found.queries) == [2, 1, 0] and list(found.values) == [1 / 3, -2e-9, 7]
    with pytest.raises(UserError, match="`responses`, row 2: 'margin' should be a finite number"):
        read(frame.assign(margin=[1, np.nan, 2]))


def test_only_0_and_1_could_be_labels_or_probabilities():
    frame = pd.DataFrame({"sample": IDS, "response": [0, 1, 1]})
    with pytest.raises(UserError, match="Are these the classes"):
        read(frame)
    named = read(frame.rename(columns={"response": "probability"}))
    assert list(read(frame, "probability").values) == list(named.values)
