"""What defines each method, against one model trained by torch.optim where that is the definition."""

import copy

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, kl_div

from engine.models.training.descent import cosine
from engine.models.training.factory import make_stack
from engine.models.training.setup import weights_of
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained
from engine.models.unlearning.methods import retrain
from engine.study.privacy import PrivateSettings
from tests.models.unlearning.methods.toy import FORGET, endpoints, gap, group, toy, with_other

SETUP, GROUP = toy(), group()
METHODS = ["finetune", "random_labels", "neggrad_plus", "bad_teacher", "scrub", "retrain"]
INPUTS, LABELS = torch.tensor(SETUP.dataset.features), torch.tensor(SETUP.dataset.labels)
KEPT = GROUP.rows[0][: -len(FORGET)]


@pytest.fixture(scope="module")
def weights():
    return train_group(SETUP, GROUP).weights


def label_loss(model, rows):
    return cross_entropy(model(INPUTS[rows]), LABELS[rows])


def divergence(model, teacher, rows, temperature=1):
    taught = (teacher(INPUTS[rows]).detach() / temperature).softmax(1)
    return kl_div((model(INPUTS[rows]) / temperature).log_softmax(1), taught, reduction="batchmean")


def agrees(weights, method, steps, rate=0.2):
    """Whether the method, in whole batches, takes the `steps(trained, epoch)`: losses of a model."""
    model = make_stack(SETUP, GROUP, weights).module(0)
    trained = copy.deepcopy(model)
    optimizer = torch.optim.SGD(model.parameters(), rate, momentum=0.9, weight_decay=5e-4)
    for epoch in range(4):
        optimizer.param_groups[0]["lr"] = rate * cosine(epoch, 4)
        for loss in steps(trained, epoch):
            optimizer.zero_grad()
            loss(model).backward()
            optimizer.step()
    found = endpoints(SETUP, GROUP, weights, method, rate, batch_size=500)[1.0]
    expected = {name: value.numpy() for name, value in model.state_dict().items()}
    return gap(expected, {name: value[0] for name, value in found.items()}) < 2e-6


def test_finetune_descends_on_retained_data_and_never_reads_the_forget_set(weights):
    assert agrees(weights, "finetune", lambda *_: [lambda model: label_loss(model, KEPT)])
    other = with_other(SETUP, "features", FORGET)
    assert gap(*(endpoints(each, GROUP, weights, "finetune")[1.0] for each in (SETUP, other))) == 0


def test_neggrad_plus_descends_and_ascends_in_one_loss(weights):
    def loss(model):
        return 0.95 * label_loss(model, KEPT) - 0.05 * label_loss(model, FORGET)

    assert agrees(weights, "neggrad_plus", lambda *_: [loss])


def test_scrub_leaves_its_teacher_on_the_forget_set_in_the_first_two_epochs_only(weights):
    def steps(trained, epoch, ascents=2):
        if epoch < ascents:
            yield lambda model: -16 * divergence(model, trained, FORGET, 4)
        yield lambda model: 0.016 * divergence(model, trained, KEPT, 4) + 0.99 * label_loss(model, KEPT)

    assert agrees(weights, "scrub", steps)
    assert not any(agrees(weights, "scrub", lambda *given, n=n: steps(*given, ascents=n)) for n in (1, 3))


def test_bad_teacher_copies_an_untrained_model_on_the_forget_set_and_the_trained_one_elsewhere(weights):
    bad = make_stack(SETUP, GROUP).architecture.build(GROUP.seeds(0, "bad teacher")[0])
    share = len(FORGET) / len(GROUP.rows[0])

    def steps(trained, _epoch):
        # torch's default reduction, as in the authors' code, also averages over the three classes.
        yield lambda m: (share * divergence(m, bad, FORGET) + (1 - share) * divergence(m, trained, KEPT)) / 3

    assert agrees(weights, "bad_teacher", steps)


def test_random_labels_teaches_fixed_wrong_labels_through_every_weight(weights):
    after = endpoints(SETUP, GROUP, weights, "random_labels", 0.1, epochs=30)[1.0]
    outcome = measure_trained(SETUP, GROUP, after, FORGET)
    assert outcome.forget_utility.max() == 0
    assert outcome.retained_utility.min() > 0.95
    # Labels drawn afresh at each step would leave the two wrong classes at about a half each.
    sure = make_stack(SETUP, GROUP, after).logits(INPUTS[FORGET].expand(3, -1, -1)).softmax(2).amax(2)
    assert sure.median() > 0.9
    assert all((after[name] != weights[name]).all() for name in weights)


def test_retraining_owes_nothing_to_the_forget_set_or_the_trained_weights(weights):
    honest = endpoints(SETUP, GROUP, weights, "retrain")
    zeros = {name: 0 * value for name, value in weights.items()}
    other = endpoints(with_other(SETUP, "labels", FORGET), GROUP, zeros, "retrain")
    assert gap(honest[1.0], other[1.0]) == 0
    assert gap(honest[0.5], other[0.5]) > 0.01
    before, after = (measure_trained(SETUP, GROUP, each, FORGET) for each in (weights, honest[1.0]))
    assert after.retained_utility.mean() == pytest.approx(before.retained_utility.mean(), abs=0.1)
    assert after.forget_loss.mean() > 1.5 * before.forget_loss.mean()


def test_a_dishonest_retrainer_keeps_its_own_share_of_the_forget_set(weights, monkeypatch):
    kept = []

    def record(_setup, _models, _feed, rows):
        own = zip(rows.table.numpy(), rows.counts, strict=True)
        kept.append([frozenset(line[:count]) & frozenset(FORGET) for line, count in own])
        return ()

    monkeypatch.setattr(retrain, "fit", record)
    endpoints(SETUP, GROUP, weights, "retrain", etas=(0.3, 0.8), epochs=10)
    assert [{len(own) for own in at_eta} for at_eta in kept] == [{7}, {2}, {0}]
    assert all(fewer < more for more, fewer in zip(kept[0], kept[1], strict=True))
    assert len(set(kept[0])) == len(GROUP)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_is_unlearned_alike_alone_and_in_a_stack(weights, method):
    together, first = endpoints(SETUP, GROUP, weights, method, batch_size=4, rate=0.01), slice(1)
    alone = endpoints(SETUP, GROUP.part(first), weights_of(weights, first), method, batch_size=4, rate=0.01)
    for eta in (0.5, 1.0):
        assert gap(alone[eta], weights_of(together[eta], first)) < 1e-5
    assert gap(together[0.5], together[1.0]) > 1e-3


@pytest.mark.parametrize("method", METHODS[:-1])
def test_private_unlearning_noises_the_steps(weights, method):
    plain, private = (
        endpoints(SETUP, GROUP, weights, method, 0.01, private=each)[1.0]
        for each in (None, PrivateSettings())
    )
    assert all(np.isfinite(value).all() for value in private.values())
    assert gap(private, weights) > 2 * gap(plain, weights)
