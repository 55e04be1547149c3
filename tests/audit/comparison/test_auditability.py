import numpy as np
import pandas as pd
import pytest

from engine.reading.auditability import at_error, at_share, usual_error


def curve(errors, eta=0.5, share=0.5):
    errors, leak = np.array(errors), 0.01 * np.arange(1, len(errors) + 1)
    columns = {"budget": np.arange(1, len(errors) + 1), "eta": eta, "shift_share": share}
    columns |= {"error": errors, "error_low": errors - 0.05, "error_high": errors + 0.05}
    return pd.DataFrame(columns | {"advantage": leak, "advantage_low": leak / 2, "advantage_high": 2 * leak})


@pytest.mark.parametrize(("error", "budget"), [(0.9, 0.5), (0.6, 2), (0.5, 2.5), (0.3, np.nan)])
def test_the_leak_is_read_where_the_error_is_met_exactly(error, budget):
    found = at_error(curve([0.8, 0.6, 0.4]), error)
    assert list(found.values())[:2] == pytest.approx([budget, budget / 100], nan_ok=True)


def test_the_leaks_interval_allows_for_the_errors():
    found = at_error(curve([0.8, 0.6, 0.4]), 0.6)
    assert list(found.values())[2:] == pytest.approx([1.75 / 200, 2.25 / 50])


def test_an_audit_that_only_guesses_reaches_no_error():
    guessing = curve([1.01, 0.97])
    assert np.isnan(at_error(guessing, 0.98)["budget_at_error"])
    assert np.isnan(usual_error([guessing]))
    assert usual_error([guessing, curve([0.11]), curve([0.32]), curve([0.8])]) == 0.35


def test_equal_share_lies_between_the_first_owners_that_enclose_it():
    owners = pd.concat([curve([0.2], 0.1, 0.2), curve([0.8], 0.5, 1.1), curve([0.9], 0.9, 0.4)])
    found = at_share(owners, 0.5)[["shift_share", "error", "error_low", "error_high"]].iloc[0]
    assert found.tolist() == pytest.approx([0.5, 0.4, 0.15, 0.85])
    assert at_share(owners, 0.1).empty
