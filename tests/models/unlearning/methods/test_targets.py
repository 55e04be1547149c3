import pytest

from engine.data.preparation import prepare
from engine.models.training.setup import Group, Setup
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained, unlearn_group
from engine.models.unlearning.strength import choose_strength, pilot_group
from engine.study.loading import load_study

SMALL = [
    "data.subsample=400",
    "data.validation=150",
    "model.hidden=[24]",
    "unlearn.epochs=4",
    "unlearn.etas=[0]",
]
STUDY = load_study("methods", SMALL)[0]


@pytest.fixture(scope="module")
def digits():
    data = prepare(STUDY.data, STUDY.forget, STUDY.secrets, seed=0, share=0.5)
    setup = Setup(data.dataset, data.split, STUDY.model, STUDY.train)
    group = Group(range(16), list(data.training_rows(range(16))))
    return setup, group, train_group(setup, group).weights, train_group(setup, pilot_group(setup)).weights


@pytest.mark.parametrize("method", STUDY.unlearn.methods[2:])
def test_on_digits_each_method_takes_other_models_than_its_pilots_to_the_target_or_warns(digits, method):
    setup, group, weights, pilots = digits
    strength, forget = choose_strength(setup, STUDY.unlearn, method, pilots), setup.split.forget
    before = measure_trained(setup, group, weights, forget)
    after = unlearn_group(setup, group, weights, STUDY.unlearn, method, strength.rate, forget, 1)[1.0]
    way = (after.forget_loss - before.forget_loss).mean() / (
        before.forgetting_target() - before.forget_loss.mean()
    )
    warned = any("did not reach its forgetting target" in warning for warning in strength.warnings)
    # Pilots and surrogates are different models, so they agree only roughly.
    assert warned != (way > 0.6)
