"""Calling a user's function with the arguments that it asks for by name."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...errors import UserError
from ...study.paths import short_name
from ...user_code.loading import load_function

Offer = Mapping[str, tuple[str, ...]]
"""Each argument's name, and its other common spellings."""
MODEL_OFFER: Offer = {
    "shape": ("input_shape",),
    "features": ("in_features", "num_features", "n_features", "input_dim", "input_size"),
    "classes": ("num_classes", "n_classes", "out_features", "output_dim"),
}


@dataclass(frozen=True)
class UserFunction:
    name: str
    function: Callable[..., Any]
    parameters: Mapping[str, inspect.Parameter]
    """By our name for each argument that it takes."""

    @classmethod
    def of(cls, name: str, offer: Offer, given: Callable[..., Any] | None = None) -> "UserFunction":
        """`given` is the function itself, where it was not named as `file.py:function`."""
        function = given or load_function(name)
        if hasattr(function, "state_dict") and not isinstance(function, type):
            raise UserError(f"{short_name(name)} is a model that is built already. Name a function instead.")
        ours = {spelling: word for word, others in offer.items() for spelling in (word, *others)}
        parameters = {}
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            word = ours.get(parameter.name)
            if word and word not in parameters and parameter.kind != parameter.POSITIONAL_ONLY:
                parameters[word] = parameter
            elif parameter.default is parameter.empty:
                raise UserError(
                    f"{short_name(name)} needs an argument {parameter.name!r}, and nothing is passed under "
                    f"that name. Give it a default, or take any of these by name: {', '.join(offer)}."
                )
        return cls(name, function, parameters)

    def __call__(self, arguments: Mapping[str, object]) -> Any:
        """An argument that is left out keeps the function's own default."""
        taken = {each.name: arguments[word] for word, each in self.parameters.items() if word in arguments}
        return self.function(**taken)

    def called_with(self, arguments: Mapping[str, object]) -> str:
        """For a failure's message: those of the arguments that are plain numbers."""
        plain = [
            f"{each.name}={arguments[word]:g}" if word == "lr" else f"{each.name}={arguments[word]}"
            for word, each in self.parameters.items()
            if isinstance(arguments.get(word), int | float | tuple)
        ]
        return f"when called with {', '.join(plain)}" if plain else "when called"


def model_arguments(shape: tuple[int, ...], classes: int) -> dict[str, object]:
    return {"shape": tuple(shape), "features": math.prod(shape), "classes": classes}


def kind_of(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"
