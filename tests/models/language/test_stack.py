"""Stacked adapters against PEFT's, and the methods against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, logsigmoid

from benchmarks.language import peft_loop, peft_model
from engine.errors import UserError
from engine.models.language import head
from engine.models.language import stack as stack_module
from engine.models.language.base import Base
from engine.models.language.encoding import encode
from engine.models.language.guide import sketched_gradients
from engine.models.language.hub import load_tokenizer
from engine.models.language.loading import load_base
from engine.models.language.method import Context, visit_endpoints
from engine.models.language.methods import METHODS
from engine.models.language.stack import Stack
from engine.models.language.tokens import Tokens
from engine.models.language.training import fit
from engine.models.learners import LANGUAGE
from engine.study.training import ModelSettings, TrainSettings
from engine.study.unlearning import UnlearnSettings
from tests.models.language import tiny

pytestmark = pytest.mark.filterwarnings("ignore:fan_in_fan_out")
TRAIN = TrainSettings(epochs=2, batch_size=4, optimizer="adam", learning_rate=0.003, schedule="constant")
ROWS = [np.arange(10), np.arange(5, 20), np.array([0, 1, 2, 19])]


def flat(model, stack):
    names = (f"base_model.model.{name}.default.weight" for name in stack.base.shapes)
    return torch.cat([model.get_parameter(name).detach().flatten() for name in names])


def summed(model, stack, rows):
    """Each text's log-likelihood, from the model's own logits."""
    inputs = stack.tokens.model_inputs(rows, "cpu")
    logits = model(inputs["input_ids"], inputs["attention_mask"]).logits
    return -cross_entropy(logits[:, :-1].mT, inputs["labels"][:, 1:], reduction="none").sum(1)


@pytest.mark.parametrize(
    ("architecture", "optimizer"),
    [("gpt2", "adam"), ("gpt_neox", "adam"), ("llama", "adam"), ("llama", "sgd"), ("gemma2", "sgd")],
)
def test_each_adapter_takes_the_steps_that_peft_takes(architecture, optimizer):
    stack, train = tiny.stack(architecture), TRAIN.model_copy(update={"optimizer": optimizer})
    assert (stack.base.head is None) == (architecture == "gemma2")
    start, plain = stack.adapters.clone(), [peft_model(stack, index) for index in range(3)]
    loops = [peft_loop(model, stack, train, ROWS[seed], seed) for seed, model in enumerate(plain)]
    for _ in zip(fit(stack, train, ROWS, range(3)), *loops, strict=True):
        theirs = torch.stack([flat(model, stack) for model in plain])
        assert ((stack.adapters - theirs).norm(dim=1) < 1e-3 * (theirs - start).norm(dim=1)).all()


@pytest.mark.parametrize("architecture", ["gpt2", "gemma2"])
def test_bfloat16_rounds_the_steps_and_never_the_responses(architecture):
    plain = tiny.stack(architecture, moved=True)
    fast, start = replace(plain.copy(), autocast=True), plain.adapters.clone()
    assert np.array_equal(fast.responses(ROWS[0]), plain.responses(ROWS[0]))
    for stack in (plain, fast):
        list(fit(stack, TRAIN.model_copy(update={"optimizer": "sgd", "epochs": 1}), ROWS, range(3)))
    assert 1e-4 < (fast.adapters - plain.adapters).norm() / (plain.adapters - start).norm() < 0.1


@pytest.mark.parametrize("architecture", ["gpt2", "gpt_neox", "llama"])
def test_a_response_is_that_of_the_text_alone_whatever_its_batch(architecture, monkeypatch):
    stack = tiny.stack(architecture, moved=True)
    together = stack.responses(np.arange(20))
    model = peft_model(stack, 1)
    alone = [-model(**stack.tokens.model_inputs(np.array([row]), "cpu")).loss.item() for row in range(20)]
    assert together.dtype == np.float32
    assert np.abs(together[0] - together[1]).mean() > 0.05
    np.testing.assert_allclose(together[1], alone, atol=1e-5)
    monkeypatch.setattr(stack_module, "free_bytes", lambda _: 0)
    np.testing.assert_allclose(stack.responses(np.array([7, 2])), together[:, [7, 2]], atol=1e-5)


def test_a_pretrained_model_gives_the_responses_that_peft_gives():
    model, tokenizer = load_base("EleutherAI/pythia-14m", "cpu"), load_tokenizer("EleutherAI/pythia-14m")
    texts = ["The cat sat on the mat.", "mat the on. sat The cat", "Why was my card declined at the shop?"]
    base = Base(model, ModelSettings())
    stack = Stack(base, Tokens.of(encode(tokenizer, [""] * 3, texts, 32)), base.new_adapter(0)[None])
    before = stack.responses(np.arange(3))[0]
    list(fit(stack, TRAIN, [np.array([2])], [0]))
    after = stack.responses(np.arange(3))[0]
    assert base.head is not None and before[0] > before[1] + 1 and after[2] > before[2] + 1
    theirs = summed(peft_model(stack), stack, np.arange(3)).detach().numpy() / stack.tokens.counts
    np.testing.assert_allclose(after, theirs, atol=2e-3)


@pytest.mark.parametrize("onednn", {False, torch.backends.mkldnn.is_available()})
def test_the_head_gives_the_values_and_gradients_of_a_softmax(monkeypatch, onednn):
    monkeypatch.setattr(head, "CPU_LOGITS", 300 * 256)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: onednn)
    random = torch.Generator().manual_seed(0)
    hidden, weight = 8 * torch.randn(300, 16, generator=random), torch.randn(1100, 16, generator=random)
    tokens, exact = torch.randint(1100, (300,), generator=random), hidden.double().requires_grad_()
    wanted = -cross_entropy(exact @ weight.double().T, tokens, reduction="none")
    (slope,) = torch.autograd.grad(wanted.sum(), exact)
    close = {"atol": 2e-4, "rtol": 0, "check_dtype": False}
    torch.testing.assert_close(head.log_probabilities(hidden, weight, tokens), wanted, **close)
    found = head.log_probabilities(hidden.requires_grad_(), weight, tokens)
    torch.testing.assert_close(found, wanted, **close)
    torch.testing.assert_close(torch.autograd.grad(found.sum(), hidden)[0], slope, **close)


def test_a_base_in_bfloat16_trains_adapters_that_stay_in_float32():
    stack = tiny.stack(moved=True)
    model = type(stack.base.model)(stack.base.model.config).eval().requires_grad_(False)
    model.load_state_dict(stack.base.model.state_dict())
    low = replace(stack.copy(), base=Base(model.bfloat16(), ModelSettings(rank=2, alpha=6)))
    for each in (stack, low):
        list(fit(each, TRAIN, ROWS, range(3)))
    assert low.base.head.dtype == low.adapters.dtype == torch.float32
    np.testing.assert_allclose(low.responses(ROWS[0]), stack.responses(ROWS[0]), atol=0.1)


def context_of(stack, forget, **settings):
    unlearn = UnlearnSettings(**{"epochs": 4, "etas": (0.5, 2.0)} | settings)
    return Context(TRAIN, unlearn, stack, stack.copy(), ROWS[: len(stack)], range(len(stack)), forget, 0.002)


FORGETTING = {
    "ga": lambda sums, before, counts: sums.sum() / counts.sum(),
    "grad_diff": lambda sums, before, counts: sums.sum() / counts.sum(),
    "npo": lambda sums, before, counts: (-2 / 0.1 * logsigmoid(-0.1 * (sums - before))).mean(),
    "simnpo": lambda sums, before, counts: 0.125 * (-2 / 4.5 * logsigmoid(-4.5 * sums / counts)).mean(),
}


@pytest.mark.parametrize("name", FORGETTING)
def test_a_method_descends_its_published_loss_and_stops_early_at_a_lower_eta(name):
    stack, forget, retained = tiny.stack(adapters=2), np.array([7, 5, 6]), np.array([0, 1, 2, 3, 4, 8, 9])
    # SimNPO's gradient vanishes on texts that are unlikely already.
    list(fit(stack, TRAIN.model_copy(update={"epochs": 12, "learning_rate": 0.03}), [forget] * 2, range(2)))
    context, model = context_of(stack, forget), peft_model(stack)
    found = {eta: context.stack.adapters[0].clone() for eta in visit_endpoints(context, METHODS[name])}
    optimizer = torch.optim.Adam([each for each in model.parameters() if each.requires_grad], context.rate)
    before, counts, steps = (
        summed(model, stack, forget).detach(),
        torch.tensor(stack.tokens.counts[forget]),
        [],
    )
    for _ in range(4):
        kept = model(**stack.tokens.model_inputs(retained, "cpu")).loss * (name != "ga")
        (FORGETTING[name](summed(model, stack, forget), before, counts) + kept).backward()
        optimizer.step()
        optimizer.zero_grad()
        steps.append(flat(model, stack))
    start = stack.adapters[0]
    for eta, wanted in {0.5: steps[1], 1: steps[3], 2: 2 * steps[3] - start}.items():
        assert (found[eta] - wanted).norm() < 1e-3 * (wanted - start).norm()


def test_rmu_turns_the_forgotten_texts_states_to_one_direction_and_holds_the_others():
    stack, forget, retained = tiny.stack(adapters=1, moved=True), np.array([5, 6]), np.array([0, 1, 2])
    context = replace(context_of(stack, forget, epochs=40), rows=[np.r_[retained, forget]], rate=0.02)
    list(METHODS["rmu"].unlearn(context))

    def states(stack, rows):
        inputs = stack.tokens.model_inputs(rows, "cpu")
        found = peft_model(stack)(inputs["input_ids"], output_hidden_states=True).hidden_states[1]
        return torch.nn.functional.normalize(found[:, :-1][inputs["labels"][:, 1:] >= 0].detach())

    assert states(stack, forget).mean(0).norm() < 0.6 < states(context.stack, forget).mean(0).norm()
    kept, moved = (
        (states(stack, rows) * states(context.stack, rows)).sum(1).mean() for rows in (retained, forget)
    )
    assert kept > 0.8 and moved < 0.5


def test_relearning_reads_retained_texts_alone_and_leaves_the_endpoint_as_it_is():
    stack, forget = tiny.stack(adapters=1, moved=True), np.arange(4)
    context = context_of(stack, forget)
    relearned = context.relearned()
    assert torch.equal(context.stack.adapters, stack.adapters)
    assert torch.equal(relearned.adapters, replace(context, rows=[np.arange(4, 10)]).relearned().adapters)
    assert (relearned.responses(np.arange(4, 10)) > stack.responses(np.arange(4, 10))).all()


def test_retraining_drops_the_owners_share_of_the_forget_set():
    stack, forget = tiny.stack(adapters=1), np.arange(4)
    train = TRAIN.model_copy(update={"epochs": 30, "batch_size": 16, "learning_rate": 0.03})
    context = replace(context_of(stack, forget, etas=(0.5,)), train=train)
    learned = {
        eta: context.stack.responses(ROWS[0])[0] > -2 for eta in visit_endpoints(context, METHODS["retrain"])
    }
    assert [learned[eta][:4].sum() for eta in (0.5, 1)] == [2, 0]
    assert learned[1][4:].all()


def test_the_guide_gets_each_texts_own_gradient_folded():
    stack, rows = tiny.stack(moved=True), np.arange(20)
    model, whole = peft_model(stack, 1), []
    for row in rows:
        loss = model(**stack.tokens.model_inputs(np.array([row]), "cpu")).loss
        parts = torch.autograd.grad(loss, [each for each in model.parameters() if each.requires_grad])
        whole.append(torch.cat([part.flatten() for part in parts]).numpy())
    folded = [sketched_gradients(stack, 1, seed)(rows).features for seed in range(8)]
    wanted = np.array(whole) @ np.array(whole).T
    found = np.mean([each @ each.T for each in folded], axis=0)
    assert np.linalg.norm(found - wanted) < 0.15 * np.linalg.norm(wanted)


def test_the_registered_methods_are_those_that_exist():
    assert LANGUAGE.methods.keys() == METHODS.keys()


def test_long_answers_lose_their_end_and_long_prompts_their_start():
    prompts, answers = (
        ["", "w0 w1 w2 w3 w4 w5", "w0", "w0 w1"],
        ["w1 w2 w3 w4 w5", "w6 w7 w8", "w1 w2 w3 w4", "w2"],
    )
    tokens = Tokens.of(encode(tiny.tokenizer(), prompts, answers, 4))
    ids, scored = tokens.batch(np.arange(4), "cpu")
    words = tiny.tokenizer().decode
    assert [words(row[mask]) for row, mask in zip(ids, scored, strict=True)] == [
        "w1 w2 w3 w4",
        "w6 w7",
        "w1 w2 w3",
        "w2",
    ]
    assert words(ids[1]) == "<s> w4 w5 w6 w7"
    assert tokens.cut.tolist() == [True, True, True, False]


def test_target_modules_choose_layers_as_peft_does():
    base = Base(tiny.model(), ModelSettings(target_modules=("q_proj", "1.mlp.up_proj")))
    assert [layer.name.removeprefix("model.layers.") for layer in base.layers] == [
        "0.self_attn.q_proj",
        "1.self_attn.q_proj",
        "1.mlp.up_proj",
    ]
    with pytest.raises(UserError, match=r"no such layer\. Did you mean 'q_proj'"):
        Base(tiny.model(), ModelSettings(target_modules=("qproj",)))


def test_a_model_that_reads_ahead_is_refused():
    with pytest.raises(UserError, match="reads a text in both directions"):
        Base(tiny.model("bert"), ModelSettings())
