"""A user's method of unlearning text: a function that trains one adapter as it would any causal model."""

import inspect
from collections.abc import Generator
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ...arrays import Ints
from ...errors import UserError
from ...seeds import derive_seed
from ...study.paths import short_name
from ...study.unlearning import snapshot_epoch
from ...user_code.failures import blaming
from ..user_code.calling import UserFunction, kind_of
from ..user_code.model import seeded
from .base import Base
from .method import FIRST_RATE, Context, Method
from .stack import Stack

OFFER = {
    "model": (),
    "retain": ("retained", "retain_loader"),
    "forget": ("forget_loader",),
    "lr": ("rate", "learning_rate"),
    "epochs": ("num_epochs",),
    "device": (),
}


class AdaptedModel(nn.Module):
    """Called as a transformers model is. Its one parameter is the adapter, and its copies share the base."""

    def __init__(self, base: Base, adapter: Tensor) -> None:
        super().__init__()
        self.base, self.adapter = base, nn.Parameter(adapter.detach().clone())

    def forward(self, *arguments: Any, **options: Any) -> Any:
        with self.base.adapted(self.adapter[None]):
            return self.base.model(*arguments, **{"use_cache": False} | options)

    def __deepcopy__(self, _memo: object) -> Self:
        return type(self)(self.base, self.adapter)


def user_method(name: str) -> Method:
    function = UserFunction.of(name, OFFER)
    if "model" not in function.parameters:
        raise UserError(
            f"{short_name(name)} takes no argument `model`. Begin it as `(model, retain, forget)`."
        )
    rate = None
    if lr := function.parameters.get("lr"):
        rate = float(lr.default) if isinstance(lr.default, int | float) and lr.default > 0 else FIRST_RATE
    return Method(rate, at_eta=partial(_at_eta, function))


def _at_eta(function: UserFunction, context: Context, eta: float) -> None:
    """A dishonest owner stops a generator early, or passes fewer `epochs`, or else scales the change."""
    stack, name, epochs = context.stack, short_name(function.name), context.settings.epochs
    counts, yields = "epochs" in function.parameters, inspect.isgeneratorfunction(function.function)
    done = snapshot_epoch(eta, epochs)
    for adapter, retained, seed in zip(stack.adapters, context.retained, context.seeds, strict=True):
        loader = partial(_loader, stack, context.settings.batch_size)
        model = AdaptedModel(stack.base, adapter)
        arguments = {
            "model": model,
            "retain": loader(retained),
            "forget": loader(context.forget),
            "lr": context.rate,
            "epochs": epochs if yields else done,
            "device": stack.base.device,
        }
        with (
            seeded(derive_seed(seed, "user's method"), stack.base.device),
            blaming(name, partial(function.called_with, arguments)),
        ):
            result = function(arguments)
            if isinstance(result, Generator):
                seen = len(list(islice(result, done + (eta == 1) if counts else None)))
                if counts and seen != done:
                    raise UserError(f"{name} must yield once after each of its {epochs} epochs, and did not.")
                result = None
        if not isinstance(result, AdaptedModel | None):
            raise UserError(
                f"{name} returned {kind_of(result)}. Change `model` in place and return nothing, or return "
                "the unlearned model."
            )
        adapter.lerp_((result or model).adapter.detach(), 1.0 if counts else eta)


def _loader(stack: Stack, size: int, rows: Ints) -> DataLoader[Any]:
    def collate(chosen: list[int]) -> dict[str, Tensor]:
        return stack.tokens.model_inputs(np.array(chosen), stack.base.device)

    return DataLoader(rows.tolist(), size, shuffle=True, collate_fn=collate)
