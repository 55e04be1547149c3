import numpy as np
import pytest

from engine.errors import UserError
from engine.models.training.factory import make_stack
from engine.models.training.setup import weights_of
from engine.models.unlearning.methods import find_method
from engine.models.unlearning.strength import choose_strength, try_user_methods
from engine.study.unlearning import UnlearnSettings
from tests.models.unlearning.methods.toy import endpoints, gap, group, toy

SETUP, GROUP = toy(), group()
WEIGHTS = make_stack(SETUP, GROUP).weights()
ASCENT = """
def own(model, forget, lr, epochs):
    optimizer = torch.optim.SGD(model.parameters(), lr, momentum=0.9, weight_decay=5e-4)
    for _ in range(epochs):
        for inputs, labels in forget:
            optimizer.zero_grad()
            (-nn.functional.cross_entropy(model(inputs), labels)).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            optimizer.step()
"""


@pytest.mark.parametrize("ending", ["", "        yield\n"], ids=["returning", "yielding"])
def test_a_users_gradient_ascent_matches_ours_at_every_eta(code, ending):
    name, etas = code(ASCENT + ending), (0.25, 0.75, 1.5)
    ours, theirs = (endpoints(SETUP, GROUP, WEIGHTS, method, etas=etas) for method in ("ga", name))
    assert list(theirs) == [0.25, 0.75, 1.0, 1.5]
    assert all(gap(ours[eta], theirs[eta]) < 1e-6 for eta in ours)
    assert gap(theirs[0.25], WEIGHTS) > 1e-3


def test_a_method_without_epochs_runs_once_and_its_change_is_scaled(code):
    name = code("""
        def own(net, untrained):
            untrained.load_state_dict({key: value + 1 for key, value in net.state_dict().items()})
            return untrained
    """)
    for eta, weights in endpoints(SETUP, GROUP, WEIGHTS, name, etas=(0.3,)).items():
        assert gap(weights, {key: value + eta for key, value in WEIGHTS.items()}) < 1e-6
    strength = choose_strength(SETUP, UnlearnSettings(), name, None)
    assert strength.rate is None
    assert "η times its change" in strength.notes[0]


def test_what_follows_the_last_yield_belongs_to_the_honest_owner_alone(code):
    name = code("""
        def own(model, epochs):
            yield from range(epochs)
            model[-1].bias.data += 1
    """)
    found = endpoints(SETUP, GROUP, WEIGHTS, name, etas=(0.75,))
    assert gap(found[0.75], WEIGHTS) == 0
    assert gap(found[1.0], WEIGHTS) == pytest.approx(1)


def test_the_loaders_hold_the_models_own_rows_and_no_batch_of_one(code):
    name = code("""
        def own(model, retain, forget):
            sizes = [len(labels) for _, labels in retain]
            assert len(sizes) == len(retain) and min(sizes) == 2
            assert not torch.equal(next(iter(forget))[0], next(iter(forget))[0])
            seen = torch.cat([inputs for inputs, _ in retain]).unique(dim=0)
            model[-1].bias.data = torch.tensor([seen.sum(), len(retain.dataset), len(forget.dataset)])
    """)
    found = endpoints(SETUP, GROUP, WEIGHTS, name)[1.0]["3.bias"]
    expected = [[SETUP.dataset.features[rows[:-10]].sum(), len(rows) - 10, 10] for rows in GROUP.rows]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_users_method_gets_their_own_model_and_its_own_random_numbers(code):
    model = code(
        "def own(): return nn.Sequential(nn.BatchNorm1d(12), nn.Dropout(), nn.Linear(12, 1))", "net.py"
    )
    name = code("""
        import numpy
        def own(model, retain):
            assert model(next(iter(retain))[0]).shape == (16, 1)
            model[0].bias.data = torch.randn(12) + numpy.random.rand()
    """)
    setup, last = toy(model, classes=2), slice(2, 3)
    weights = make_stack(setup, GROUP).weights()
    together = endpoints(setup, GROUP, weights, name)[1.0]
    alone = endpoints(setup, GROUP.part(last), weights_of(weights, last), name)[1.0]
    assert gap(alone, weights_of(together, last)) == 0
    assert len(np.unique(together["module.0.bias"])) == 36
    assert together["module.0.running_mean"].all()


def test_the_published_rate_is_the_default_of_lr(code):
    assert find_method(code("def own(model, lr=0.3): pass")).published_rate == 0.3
    unlearn = UnlearnSettings(methods=(code(ASCENT, "other.py"),), strength="published")
    with pytest.raises(UserError, match="default of `lr`"):
        try_user_methods(SETUP, unlearn)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def own(model): return dict(model.state_dict())", "returned a dict"),
        ("def own(retain): pass", "takes no argument `model`"),
        ("def own(model, validation): pass", "needs an argument 'validation'.*model, retain, forget"),
        ("def own(model): yield", "must take `epochs`"),
        ("def own(model, epochs): yield from range(3)", "yielded 3 times with epochs=10"),
        ("def own(model, epochs):\n while True: yield", "yielded more often"),
        ("def own(model): model[-1] = nn.Linear(32, 4)", "reshaped tensors of the model: 3.bias, 3.weight"),
    ],
)
def test_a_faulty_method_is_refused_in_its_trial(code, text, message):
    with pytest.raises(UserError, match=message):
        try_user_methods(SETUP, UnlearnSettings(methods=(code(text),)))
