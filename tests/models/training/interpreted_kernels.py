"""Runs the Triton kernels on the CPU against the plain step. Triton reads TRITON_INTERPRET as it loads,
so test_fast_paths.py starts this as a process of its own."""

import json

import numpy as np
import torch
import triton.language as tl
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from engine.data.dataset import Dataset, Split
from engine.models.training.descent import Descent, Rule
from engine.models.training.factory import make_feed, make_stack
from engine.models.training.feed import RowSets
from engine.models.training.fused_descent import FusedDescent
from engine.models.training.self_check import self_checked
from engine.models.training.setup import Group, Setup
from engine.models.training.stack import label_loss
from engine.study.training import ModelSettings, TrainSettings
from tests.models.training.pretend_gpu import pretend_gpu


def widened(handle):
    return (handle.data.astype(np.uint32) << 16).view(np.float32)


# The interpreter keeps bfloat16 as raw bits, and would multiply and compare those.
def bfloat16_dot(self, left, right, total, *_):
    return TensorHandle(widened(left) @ widened(right) + total.data, tl.float32)


InterpreterBuilder.create_dot = bfloat16_dot

random = np.random.default_rng(0)
features = random.normal(size=(200, 70)).astype(np.float32)
dataset = Dataset("blobs", features, features[:, :5].argmax(1), tuple("abcde"), np.arange(200).astype(str))
none = np.arange(0)
setup = Setup(
    dataset, Split(none, none, none, none), ModelSettings(hidden=(130, 64)), TrainSettings(), 0, "cuda"
)
group = Group(range(2), [np.arange(200), np.arange(90)])
with pretend_gpu():
    feed, start = make_feed(setup), make_stack(setup, group)
    torch.manual_seed(0)
    mask = {name: torch.rand_like(value) < 0.5 for name, value in start.parameters.items()}
    report = {}
    for case, rule in {"plain": Rule(2, 100, weight_decay=0.05), "masked": Rule(2, 100, mask=mask)}.items():
        plain, fused = start.copy(), start.copy()
        for descent in (
            Descent(plain, feed, rule, "test"),
            self_checked(FusedDescent(fused, feed, rule, "test")),
        ):
            for rate in (0.1, 0.05):
                descent.epoch(RowSets.of(group.rows, feed.device), label_loss, rate)
        report[case] = max(
            float((fused.tensors[name][i] - wanted[i]).norm() / (wanted[i] - start.tensors[name][i]).norm())
            for name, wanted in plain.tensors.items()
            for i in range(2)
        )
    report["moved_outside_mask"] = sum(
        int((fused.tensors[name] != start.tensors[name])[~mask[name]].sum()) for name in mask
    )
print(json.dumps(report))
