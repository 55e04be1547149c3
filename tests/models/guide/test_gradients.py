import numpy as np
import pytest
import torch

from engine.models.guide.gradients import sketched_gradients
from engine.models.training.factory import make_feed, make_stack
from engine.models.training.trainer import train_group
from tests.models.training.toys import toy_group, toy_setup

OWN = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, recurrent):
        super().__init__()
        self.read = nn.GRU(16, 24, batch_first=True) if recurrent else nn.Linear(128, 24)
        self.rest = nn.Sequential(nn.BatchNorm1d(24), nn.Dropout(0.2), nn.Linear(24, 4))
        self.unused = nn.Linear(2, 2)

    def forward(self, x):
        if isinstance(self.read, nn.GRU):
            return self.rest(self.read(x.reshape(-1, 8, 16))[0][:, -1])
        return self.rest(self.read(x.flatten(1) if x.isfinite().all() else None))

def recurrent():
    return Net(True)

def branching():
    return Net(False)
"""


@pytest.mark.parametrize("kind", ["mlp", "cnn", "own.py:recurrent", "own.py:branching"])
def test_folding_keeps_the_dot_products_of_whole_gradients(tmp_path, kind):
    (tmp_path / "own.py").write_text(OWN)
    setup = toy_setup(kind.replace("own.py", str(tmp_path / "own.py")), epochs=1)
    group, feed, rows = toy_group(setup, (100,)), make_feed(setup), np.arange(24)
    models = make_stack(setup, group, train_group(setup, group).weights)
    before = models.weights()
    found = sketched_gradients(models, 0, feed)(rows)

    module, whole, sure = models.module(0).eval(), [], []
    for row in rows:
        right = module(feed.inputs(torch.tensor([row]))).softmax(1)[0, feed.labels[row]]
        parts = torch.autograd.grad(right.logit(), list(module.parameters()), materialize_grads=True)
        whole.append(torch.cat([part.flatten() for part in parts]).numpy())
        sure.append(right.item())
    lengths = np.linalg.norm(whole, axis=1)
    error = (found.features @ found.features.T - np.inner(whole, whole)) / np.outer(lengths, lengths)
    # Folding to k numbers leaves an error of about √(2/k), or 0.044, in a cosine.
    assert np.sqrt(np.mean(error**2)) < 0.09
    np.testing.assert_allclose(found.residual, 1 - np.array(sure), atol=1e-5)
    assert all(np.array_equal(before[name], value) for name, value in models.weights().items())
