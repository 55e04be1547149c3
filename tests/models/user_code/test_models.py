import numpy as np
import pytest
import torch

from engine.data.preparation import prepare
from engine.errors import UserError
from engine.models.training.factory import make_stack
from engine.models.training.setup import Group, Setup, weights_of
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained
from engine.study.data import DataSettings, ForgetSettings, SecretsSettings
from engine.study.training import ModelSettings, TrainSettings
from tests.models.unlearning.methods.toy import FORGET, endpoints, gap, group, toy

GROUP = group()
CLASS = """
class own(nn.Module):
    def __init__(self, features, classes, width=8):
        super().__init__()
        self.first, self.last = nn.Linear(features, width), nn.Linear(width, classes)

    def forward(self, x):
        return {}
"""


def around(layer):
    return f"def own(): return nn.Sequential(nn.Linear(12, 8), {layer}, nn.Linear(8, 3))"


def test_a_users_copy_of_the_mlp_trains_to_the_same_answers(code):
    name = code("own = lambda num_classes, in_features: nn.Sequential(nn.Linear(in_features, 32), nn.ReLU(), "
                "nn.Linear(32, num_classes))")  # fmt: skip
    ours, theirs = (
        measure_trained(setup, GROUP, train_group(setup, GROUP).weights, FORGET)
        for setup in (toy(), toy(name))
    )
    np.testing.assert_allclose(theirs.responses, ours.responses, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "stacked"),
    [
        (around("nn.BatchNorm1d(8)"), True),
        (around("nn.LazyLinear(8)"), True),
        (around("nn.Dropout(0.3)"), False),
        (around("nn.BatchNorm1d(8, momentum=None), nn.Dropout()"), False),
        (CLASS.format("self.last(self.first(x if x.isfinite().all() else 0 * x))"), False),
    ],
    ids=["batch norm", "lazy", "dropout", "both", "control flow"],
)
def test_models_are_stacked_where_they_can_be_and_never_depend_on_their_companions(code, text, stacked):
    setup, last = toy(code(text), epochs=2), slice(2, 3)
    assert make_stack(setup, GROUP).vectorises == stacked
    together, alone = train_group(setup, GROUP).weights, train_group(setup, GROUP.part(last)).weights
    assert gap(alone, weights_of(together, last)) < 1e-4
    untrained = make_stack(setup, GROUP).weights()
    assert all((together[name] != untrained[name]).any() for name in together)
    together = endpoints(setup, GROUP, together, "bad_teacher")[1.0]
    assert (
        gap(endpoints(setup, GROUP.part(last), alone, "bad_teacher")[1.0], weights_of(together, last)) < 1e-4
    )


@pytest.mark.parametrize("tail", ["", ", nn.Flatten(0)"])
def test_a_single_logit_is_the_margin_of_the_second_class(code, tail):
    setup = toy(code(f"def own(shape): return nn.Sequential(nn.Linear(shape[0], 1){tail})"), classes=2)
    weights = train_group(setup, GROUP).weights
    outcome = measure_trained(setup, GROUP, weights, FORGET)
    logit = weights["module.0.weight"][:, 0] @ setup.dataset.features[FORGET].T + weights["module.0.bias"]
    np.testing.assert_allclose(outcome.responses, logit * (2 * setup.dataset.labels[FORGET] - 1), atol=1e-5)
    assert outcome.retained_utility.mean() > 0.75


def test_each_model_starts_from_its_own_seed_whichever_generator_draws_it(code):
    name = code("""
        import random, numpy
        def own():
            layer = nn.Linear(12, 3)
            layer.bias.data = torch.tensor([random.random(), numpy.random.rand(), torch.rand(()).item()])
            return layer
    """)
    before = torch.get_rng_state()
    first, again = (make_stack(toy(name), GROUP).weights()["module.bias"] for _ in range(2))
    assert (first == again).all()
    assert len(np.unique(first)) == first.size
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def own(): nn.Linear(12, 3)", "returned None. Return a torch.nn.Module"),
        ("def own(): return nn.Linear(12, 1)", r"with shape \(5, 1\).*3 classes.*should be \(5, 3\)"),
        ("def own(): return nn.Linear(64, 3)", r"(?s)on a batch of shape \(5, 12\).*cannot be multiplied"),
        ("def own(width): pass", "needs an argument 'width'.*shape, features, classes"),
        ("def owl(): pass", "no function 'own'. Did you mean 'owl'"),
        ("own = nn.Linear(12, 3)", "built already"),
        ("one = nn.Linear(12, 3)\ndef own(): return one", "same object at each call"),
        ("def own(): return nn.Flatten()", "no parameters to train"),
        (CLASS.format("self.last(self.first(x)), x"), "answers with a tuple"),
        (CLASS.format("self.last(self.first(x)).argmax(1)"), "answers with torch.int64 values"),
        (CLASS.format("self.last(self.first(x)).softmax(1)"), "ends in a softmax or sigmoid"),
        (CLASS.format("self.last(self.first(x)).sigmoid().squeeze(1)"), "ends in a softmax or sigmoid"),
        (CLASS.format("self.last(self.first(x)).softmax(1).clamp(1e-7, 1)"), "ends in a softmax"),
        (CLASS.format("self.last(self.first(x)).log_softmax(1).exp()"), "ends in a softmax"),
        (CLASS.format("0.98 * self.last(self.first(x)).sigmoid() + 0.01"), "ends in a softmax or sigmoid"),
        (CLASS.format("self.last(self.first(x).tanh().mul_(2))"), "(?s)backward pass.*inplace"),
        (around("nn.BatchNorm1d(8, track_running_stats=False)"), "depend on the others in the batch"),
    ],
)
def test_a_faulty_model_is_refused_when_it_is_first_built(code, text, message):
    with pytest.raises(UserError, match=message):
        make_stack(toy(code(text)), GROUP)


@pytest.mark.parametrize(
    "logits", ["z.softmax(1).clamp(min=1e-7).log()", "z.log_softmax(1)", "z * z.sigmoid()"]
)
def test_logits_that_passed_through_a_softmax_or_sigmoid_are_accepted(code, logits):
    name = code(CLASS.format(f"(lambda z: {logits})(self.last(self.first(x)))"))
    assert len(make_stack(toy(name), GROUP)) == len(GROUP)


TOKENS = """
class own(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.table, self.places, self.head = nn.Embedding(50, 8), nn.Embedding(4, 8), nn.Linear(8, classes)

    def forward(self, x):
        return self.head(({} + self.places(torch.arange(4))).mean(1))

def step(model, forget):
    model(next(iter(forget))[0])
    model(forget.dataset[:2][0])
"""
LOOKUPS = ["self.table(x)", "self.table(x.long())", "self.table(x.long().clamp(0, 49))"]


def tokens(folder, kind, scale, offset=0):
    """The class is whether the ids are odd, which no standardised value shows."""
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    np.savez(folder / "ids.npz", x=offset + 2 * random.integers(0, 25, (200, 4)) + labels[:, None], y=labels)
    settings = DataSettings(source=str(folder / "ids.npz"), scale=scale)
    data = prepare(settings, ForgetSettings(size=10), SecretsSettings(), seed=0)
    train = TrainSettings(epochs=10, batch_size=32, optimizer="adamw", learning_rate=0.05)
    return Setup(data.dataset, data.split, ModelSettings(kind=kind), train), Group(
        [0], data.training_rows(range(1))
    )


@pytest.mark.parametrize("lookup", LOOKUPS)
def test_token_ids_reach_an_embedding_as_they_are_or_the_key_is_named(code, tmp_path, lookup):
    name = code(TOKENS.format(lookup))
    with pytest.raises(UserError, match=r"data\.scale = false"):
        make_stack(*tokens(tmp_path, name, scale=True))
    setup, one = tokens(tmp_path, name, scale=False)
    weights = train_group(setup, one).weights
    assert measure_trained(setup, one, weights, FORGET).validation_utility.item() > 0.95
    assert gap(endpoints(setup, one, weights, name.replace(":own", ":step"))[1.0], weights) == 0


def test_an_embedding_of_places_takes_scaled_inputs_and_float_models_take_whole_numbers(code, tmp_path):
    assert make_stack(*tokens(tmp_path, code(TOKENS.format("x[..., None]")), scale=True))
    for kind in ("mlp", code("def own(): return nn.Linear(4, 2)", "linear.py")):
        setup, one = tokens(tmp_path, kind, scale=False)
        assert np.isfinite(
            measure_trained(setup, one, make_stack(setup, one).weights(), FORGET).responses
        ).all()


def test_whole_numbers_that_would_be_rounded_are_refused(tmp_path):
    with pytest.raises(UserError, match="beyond ±16,777,216"):
        tokens(tmp_path, "mlp", scale=False, offset=2**24)
