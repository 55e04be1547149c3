"""Stacked LoRA adapters against PEFT's, trained one at a time: tokens a second, and peak memory.

python -m benchmarks.language language
"""

import argparse
import copy
import resource
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model

from engine.arrays import Floats, Ints
from engine.kinds.surrogates.samples import load_data
from engine.models.language.learner import LanguageLearner
from engine.models.language.stack import Stack
from engine.models.language.training import batches, fit, make_optimizer
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy
from engine.study.training import TrainSettings

from .training import race

ROUNDS = 5


def peft_model(stack: Stack, index: int = 0) -> Any:
    """PEFT's own adapter on a copy of the base, with the weights of one in the stack."""
    base = stack.base
    targets = [layer.name for layer in base.layers]
    alpha: Any = base.scale * base.rank  # PEFT annotates it as an int, and takes any number.
    config = LoraConfig(r=base.rank, lora_alpha=alpha, target_modules=targets)
    model = get_peft_model(copy.deepcopy(base.model), config).eval()
    for name, matrix in base.matrices(stack.adapters[index]).items():
        model.get_parameter(f"base_model.model.{name}.default.weight").data.copy_(matrix)
    return model


def peft_loop(model: Any, stack: Stack, train: TrainSettings, rows: Ints, seed: int) -> Iterator[None]:
    """The usual loop, at a constant rate, on the batches that the stack would take. It yields each epoch."""
    optimizer = make_optimizer(train, [each for each in model.parameters() if each.requires_grad])
    for epoch in range(train.epochs):
        for batch in batches([rows], train.batch_size, [seed], "train", epoch):
            model(**stack.tokens.model_inputs(batch.rows, stack.base.device), use_cache=False).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        yield


def speeds(learner: LanguageLearner, adapters: int) -> tuple[Floats, Floats]:
    """Tokens a second, for PEFT and then the stack, by round; and each round's ratio.

    A round is one step of every adapter, and both sides take the same steps.
    """
    train, seeds, tokens = _brief(learner), range(adapters), learner.tokens
    rows = [np.random.default_rng(seed).permutation(len(tokens.ends))[: train.batch_size] for seed in seeds]
    stack = learner.untrained(seeds)
    loops = [peft_loop(peft_model(stack, seed), stack, train, rows[seed], seed) for seed in seeds]
    seconds = race([zip(*loops, strict=True), fit(stack, train, rows, seeds)], train.epochs)[:, 1:]
    rates = tokens.counts[np.concatenate(rows)].sum() / seconds
    return rates, rates[1] / rates[0]


def _brief(learner: LanguageLearner) -> TrainSettings:
    return learner.study.train.model_copy(update={"epochs": ROUNDS + 1, "schedule": "constant"})


def _memory(learner: LanguageLearner, counts: Sequence[int]) -> None:
    """After a step. The process's peak only rises, so the stacks come in order of size."""
    base = sum(each.nbytes for each in learner.base.model.parameters()) / 2**20
    print(f"The base takes {base:,.0f} MiB and an adapter {learner.base.size * 4 / 2**20:.2f} MiB.")
    for count in sorted(counts):
        rows = [learner.data.split.forget[:2]] * count
        next(fit(learner.untrained(range(count)), _brief(learner), rows, range(count)))
        on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 2**10
        peak = (torch.cuda.max_memory_allocated() if learner.on_gpu() else on_host) / 2**20
        print(f"{count:>4} adapters: peak {peak:,.0f} MiB; a base each would add {base * (count - 1):,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--stack", type=int, default=8, help="adapters at once")
    parser.add_argument("--memory", type=int, nargs="*", default=[16, 64, 256], help="sizes of stack")
    options = parser.parse_args()
    study, _ = load_study(options.study, options.set)
    assert isinstance(study, SurrogateStudy)
    learner = LanguageLearner(study, load_data(study), options.device).settled()
    print(f"{learner.hardware()}, torch {torch.__version__}; {study.model.base}, {learner.data.dataset.name}")
    _memory(learner, options.memory)
    rates, ratios = speeds(learner, options.stack)
    print(f"{options.stack} adapters, batch {study.train.batch_size}, {ROUNDS} rounds")
    print(f"PEFT in turn {np.median(rates[0]):,.0f} tokens/s, stacked {np.median(rates[1]):,.0f} tokens/s")
    print(f"{np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})")


if __name__ == "__main__":
    main()
