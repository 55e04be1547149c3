"""Everything that runs on a GPU, under CUDA's rules: on a pretend card always, and on a real one if any."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

from engine.kinds.surrogates.samples import load_data
from engine.models.guide.gradients import sketched_gradients
from engine.models.learner import Request
from engine.models.learners import registration
from engine.models.training import feed
from engine.models.training.devices import group_size
from engine.models.training.factory import make_feed, make_stack
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained, unlearn_group
from engine.models.unlearning.methods import BUILT_IN
from engine.progress import SILENT
from engine.study.loading import load_study
from engine.study.privacy import PrivateSettings
from engine.study.unlearning import UnlearnSettings
from tests.manual import DOCS
from tests.models.training.imitation import imitate_cuda
from tests.models.training.pretend_gpu import PlacementError, pretend_gpu
from tests.models.training.toys import needs_gpu, toy_group, toy_setup

pytestmark = pytest.mark.filterwarnings("ignore:CUDA is not available")
PROBES = np.arange(20)
PRIVATE = PrivateSettings(epsilon=8)
RECURRENT = """
class own(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.rows, self.head = nn.{}(32, 6, batch_first=True), nn.Linear(6, classes)

    def forward(self, x):
        return self.head(self.rows(x.reshape(len(x), 4, 32))[0][:, -1])
"""
FLAT_WEIGHTS = """
from torch.nn.utils import parameters_to_vector, prune, vector_to_parameters
def own(model):
    vector_to_parameters(0.9 * parameters_to_vector(model.parameters()), model.parameters())
    prune.l1_unstructured(model[0], "weight", 0.5)
    prune.remove(model[0], "weight")
"""


@pytest.fixture(params=["pretend", pytest.param("real", marks=needs_gpu)])
def card(request):
    return pretend_gpu if request.param == "pretend" else nullcontext


def margins(setup, methods, **unlearn):
    """After training, and at each method's endpoints: stopped early, honest, and scaled past that."""
    group = toy_group(setup, (30, 7))
    settings = UnlearnSettings(**{"epochs": 2, "etas": (0.5, 1.5), "batch_size": 32} | unlearn)
    assert group_size(setup) >= 1
    weights = train_group(setup, group).weights
    found = [measure_trained(setup, group, weights, PROBES)]
    for method in methods:
        found += unlearn_group(setup, group, weights, settings, method, 0.01, PROBES, len(PROBES)).values()
    return np.stack([outcome.responses for outcome in found])


def on_both(card, setup, methods, **unlearn):
    with card() as operations:
        there = margins(replace(setup, device="cuda"), methods, **unlearn)
    assert operations is None or operations.on_gpu > 100
    return there, margins(setup, methods, **unlearn)


def assert_as_on_the_cpu(card, setup, methods, **unlearn):
    tolerance = 1e-3 if card is pretend_gpu else 0.1  # A real card multiplies in 16 bits.
    np.testing.assert_allclose(*on_both(card, setup, methods, **unlearn), atol=tolerance)


def small(kind="mlp", **train):
    return toy_setup(kind, **{"samples": 240, "epochs": 1, "batch_size": 32, "learning_rate": 0.01} | train)


@pytest.mark.parametrize(
    ("setup", "methods"),
    [
        (small(), BUILT_IN),
        (small("cnn", augment=("flip", "shift")), ["ga", "salun"]),
        (small(optimizer="adam", target_accuracy=0.9, learning_rate=1e-3), []),
    ],
    ids=["every method", "convolutions", "adam and early stopping"],
)
def test_built_in_models_and_methods_give_the_cpus_responses(card, setup, methods):
    assert_as_on_the_cpu(card, setup, methods)


def test_private_training_and_unlearning_run(card):
    pytest.importorskip("opacus")
    there, here = on_both(card, small(private=PRIVATE), ["salun"], private=PRIVATE)
    assert np.abs(there - here).mean() < 0.1  # A real card draws other noise.


def test_the_manuals_model_and_method_give_the_cpus_responses(card, code):
    model, method = (f"{DOCS}/examples/{name}" for name in ("my_model.py:network", "my_method.py:blur"))
    assert_as_on_the_cpu(card, small(model), ["salun", method])


def test_a_model_with_dropout_runs(card, code):
    model = code("def own(): return nn.Sequential(nn.Flatten(), nn.Dropout(0.1), nn.Linear(128, 4))")
    there, here = on_both(card, small(model), ["finetune"])
    assert np.abs(there - here).mean() < 0.1


def test_a_users_method_can_flatten_and_prune_convolutions(card, code):
    assert_as_on_the_cpu(card, small("cnn"), [code(FLAT_WEIGHTS)])


@pytest.mark.parametrize(("layer", "method"), [("LSTM", "ga"), ("GRU", "salun")])
def test_recurrent_models_take_gradients_in_evaluation_mode(card, code, layer, method):
    assert_as_on_the_cpu(card, small(code(RECURRENT.format(layer))), [method])
    assert torch.backends.cudnn.enabled


@pytest.mark.parametrize("kind", ["mlp", "cnn", "LSTM"])
def test_the_guides_gradients_are_the_cpus(card, code, kind):
    def gradients(setup):
        models = make_stack(setup, toy_group(setup))
        return sketched_gradients(models, 0, make_feed(setup))(np.arange(4)).features

    setup = small(code(RECURRENT.format(kind)) if kind == "LSTM" else kind)
    with card():
        there = gradients(replace(setup, device="cuda"))
    here = gradients(setup)
    assert np.linalg.norm(there - here) < 0.1 * np.linalg.norm(here)


def test_a_language_model_and_its_methods_give_the_cpus_responses(card, code, tmp_path):
    pytest.importorskip("transformers")
    from tests.models.language import tiny

    own = code("""
        def own(model, forget):
            (-model(**next(iter(forget))).loss).backward()
            torch.optim.SGD([each for each in model.parameters() if each.requires_grad], 0.01).step()
    """)
    brief = ["train.epochs=1", "train.batch_size=32", "train.learning_rate=1e-3", "unlearn.epochs=1"]
    study = load_study(tiny.study_file(tmp_path), [*brief, "unlearn.etas=[0]"])[0]
    data, registered = load_data(study), registration("language")

    def responses(device):
        learner, forget = registered.load(study, data, device), data.split.forget
        group = learner.pilots()
        weights = learner.train(group, SILENT).weights
        asked = [Request(method, (), 1e-3, forget, forget, 0) for method in (*registered.methods, own)]
        return np.stack([learner.unlearn(group, weights, each, SILENT)[1].responses for each in asked])

    with card():
        there = responses("cuda")
    np.testing.assert_allclose(there, responses("cpu"), atol=1e-3 if card is pretend_gpu else 0.1)


def test_the_graph_path_keeps_its_tensors_on_the_card(monkeypatch):
    imitate_cuda(monkeypatch)
    with pretend_gpu(capability=(9, 0)):
        setup = small("cnn", device="cuda")
        assert not train_group(setup, toy_group(setup, (30, 7))).warnings


def test_a_tensor_left_on_the_cpu_fails(monkeypatch):
    def left_behind(seeds, counters, *purpose):
        return random_bits(seeds, counters, *purpose).cpu()

    random_bits = feed.random_bits
    monkeypatch.setattr(feed, "random_bits", left_behind)
    margins(small(), [])
    with pretend_gpu(), pytest.raises(PlacementError, match="mixes the GPU with a CPU tensor"):
        margins(small(device="cuda"), [])


@pytest.mark.parametrize(
    "slip",
    [
        lambda there: there + torch.ones(3),
        lambda there: torch.ones(3)[there.long()],
        lambda there: there.clone().numpy(),
        lambda there: there.normal_(generator=torch.Generator()),
        lambda there: torch.nn.GRU(3, 2).to("cuda").eval()(there[None])[0].sum().backward(),
    ],
    ids=["arithmetic", "index", "numpy", "generator", "cudnn"],
)
def test_the_card_refuses_what_cuda_refuses(card, slip):
    with card(), pytest.raises((RuntimeError, TypeError), match=r"(?i)cpu|device|numpy|training mode"):
        slip(torch.ones(3, device="cuda"))
