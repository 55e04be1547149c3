"""A user's unlearning method: a function that changes one plain torch module. It runs on each in turn."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from ...errors import UserError, abridge
from ...seeds import derive_seed
from ...study.paths import short_name
from ...study.unlearning import snapshot_epoch
from ...user_code.failures import blaming
from ..training.feed import RowSets
from ..training.stack import Tensors, named_tensors
from ..user_code.calling import UserFunction, kind_of
from ..user_code.model import UserModel, seeded
from .method import Context, Method

OFFER = {
    "model": ("net",),
    "retain": ("retained", "retain_loader"),
    "forget": ("forget_loader",),
    "lr": ("rate", "learning_rate"),
    "epochs": ("num_epochs",),
    "untrained": (),
    "classes": ("num_classes", "n_classes"),
    "device": (),
}
FIRST_RATE = 0.01
"""Where the calibration starts if `lr` has no default."""


def user_method(name: str) -> Method:
    function, short = UserFunction.of(name, OFFER), short_name(name)
    if "model" not in function.parameters:
        raise UserError(f"{short} takes no argument `model`. Begin it as `(model, retain, forget)`.")
    if inspect.isgeneratorfunction(function.function) and "epochs" not in function.parameters:
        raise UserError(f"{short} yields, so it must take `epochs`, and yield once after each of them.")
    notes = []
    if "epochs" not in function.parameters:
        notes.append(
            f"{short} takes no `epochs`, so its dishonest owners apply η times its change in weights."
        )
    if "lr" not in function.parameters:
        notes.append(f"{short} takes no `lr`, so it runs as written, whatever unlearn.strength is.")
    rate = (_default_rate(function) or FIRST_RATE) if "lr" in function.parameters else None
    return Method(rate, unlearn=lambda context: _unlearn(function, context), notes=tuple(notes))


def _default_rate(function: UserFunction) -> float | None:
    default = function.parameters["lr"].default
    return float(default) if isinstance(default, int | float) and default > 0 else None


def _unlearn(function: UserFunction, context: Context) -> Iterator[None]:
    """Each model runs to its end before the next starts, so that no state of theirs can interleave."""
    if (
        context.settings.strength_of(function.name) == "published"
        and "lr" in function.parameters
        and not _default_rate(function)
    ):
        raise UserError(
            f'unlearn.strength = "published" takes the default of `lr`, and {short_name(function.name)} has '
            'none. Give it one, or set the strength to "auto" or a rate.'
        )
    early = [eta for eta in context.settings.etas if 0 < eta < 1 and context.settings.dishonesty == "epochs"]
    due = {snapshot_epoch(eta, context.epochs): eta for eta in early}
    snapshots = {
        epoch: {name: value.to("cpu", copy=True) for name, value in context.trained.tensors.items()}
        for epoch in (*due, context.epochs)
    }
    for index in range(len(context.models)):
        for epoch, tensors in _Run(function, context, index).snapshots(due):
            for name, value in tensors.items():
                snapshots[epoch][name][index] = value.detach()
    for epoch in range(1, context.epochs + 1):
        if epoch in snapshots:
            context.models.load(snapshots[epoch])
        yield


@dataclass(frozen=True)
class _Run:
    """The function on one model."""

    function: UserFunction
    context: Context
    index: int

    def snapshots(self, due: dict[int, float]) -> list[tuple[int, Tensors]]:
        """The weights after each epoch that is `due` for an η, and after the last."""
        found = self._call(self.context.epochs, set(due))
        for epoch in due.keys() - found.keys():
            if "epochs" in self.function.parameters:
                with self.context.stopwatch.paused():
                    found[epoch] = self._call(epoch, set())[epoch]
            else:
                found[epoch] = self._scaled(found[self.context.epochs], due[epoch])
        return list(found.items())

    def _call(self, epochs: int, wanted: set[int]) -> dict[int, Tensors]:
        context, found, name = self.context, {}, short_name(self.function.name)
        seed = derive_seed(context.models.seeds[self.index], "user's method")
        model = self._plain(context.trained.module(self.index))
        arguments = self._arguments(model, epochs, seed)
        with seeded(seed, context.feed.device), blaming(name, lambda: self.function.called_with(arguments)):
            result = self.function(arguments)
            if inspect.isgenerator(result):
                steps, done = result, 0
                while done <= epochs:
                    try:
                        result = next(steps)
                    except StopIteration as end:
                        result = model if end.value is None else end.value
                        break
                    # Anything else that is yielded, such as a loss, only marks the epoch's end.
                    model, done = result if isinstance(result, nn.Module) else model, done + 1
                    if done in wanted:
                        found[done] = self._read(model)
                if done != epochs:
                    count = "more often" if done > epochs else f"{done} times"
                    raise UserError(
                        f"{name} yielded {count} with epochs={epochs}. Yield once after each epoch."
                    )
        if result is not None and not isinstance(result, nn.Module):
            raise UserError(
                f"{name} returned {kind_of(result)}. Change `model` in place and return nothing, or return "
                "the unlearned model."
            )
        return found | {epochs: self._read(model if result is None else result)}

    def _arguments(self, model: nn.Module, epochs: int, seed: int) -> dict[str, object]:
        context = self.context
        costly: dict[str, Callable[[], object]] = {
            "retain": lambda: Loader(context, context.retained, self.index, derive_seed(seed, "retain")),
            "forget": lambda: Loader(context, context.forget, self.index, derive_seed(seed, "forget")),
            "untrained": lambda: self._plain(
                context.models.architecture.build(derive_seed(seed, "untrained"))
            ),
        }
        cheap = {
            "lr": context.rate,
            "epochs": epochs,
            "classes": context.feed.classes,
            "device": context.feed.device,
        }
        asked = {word: make() for word, make in costly.items() if word in self.function.parameters}
        return {"model": model} | cheap | asked

    def _plain(self, module: nn.Module) -> nn.Module:
        """The module as its author wrote it, in memory of its own: `view` fails on channels-last weights."""
        device = self.context.feed.device
        for value in named_tensors(module).values():
            value.data = value.data.to(device, copy=True, memory_format=torch.contiguous_format)
        return (module.module if isinstance(module, UserModel) else module).train()

    def _read(self, model: nn.Module) -> Tensors:
        prefix = "module." if isinstance(self.context.models.template, UserModel) else ""
        found = {prefix + name: value.detach().clone() for name, value in named_tensors(model).items()}
        shapes = {(name, value.shape[1:]) for name, value in self.context.models.tensors.items()}
        if changed := shapes ^ {(name, value.shape) for name, value in found.items()}:
            names = sorted({name.removeprefix(prefix) for name, _ in changed})
            raise UserError(
                f"{short_name(self.function.name)} added, removed or reshaped tensors of the model: "
                f"{abridge(names)}. Only their values are kept, so fold masks and adapters into the weights."
            )
        return found

    def _scaled(self, honest: Tensors, eta: float) -> Tensors:
        """Eq. 36."""
        start = {name: value[self.index] for name, value in self.context.trained.tensors.items()}
        return {
            name: at.lerp(honest[name].to(at), eta) for name, at in start.items() if at.is_floating_point()
        }


class Loader(DataLoader[tuple[Tensor, ...]]):
    """Batches of (inputs, labels) on the device, shuffled and augmented as the built-in methods' are."""

    def __init__(self, context: Context, sets: RowSets, index: int, seed: int) -> None:
        feed, size, template = context.feed, context.settings.batch_size, context.models.template
        self._type = (template.input_type if isinstance(template, UserModel) else None) or torch.float32
        count = int(sets.counts[index])
        rows = sets.table[index, :count]
        super().__init__(TensorDataset(feed.inputs(rows).to(self._type), feed.labels[rows]), size)
        self._feed, self._size, self._seed = feed, size, seed
        self._rows = RowSets(rows[None], sets.counts[index : index + 1])
        self._passes = 0

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:  # type: ignore[override]
        self._passes += 1
        left = int(self._rows.counts[0])
        for batch in self._feed.epoch(self._rows, self._size, [self._seed], "loader", self._passes):
            # Batch norm cannot train on a last batch of one, so that one keeps a sample of its padding.
            yield batch.inputs[0, : max(left, 2)].to(self._type), batch.labels[0, : max(left, 2)]
            left -= self._size
