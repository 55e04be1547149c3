"""From the options of a command, or of its Python twin, to the model that they name."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ...errors import UserError
from .ask import BATCH, Asking, Model
from .checkpoint import Checkpoint
from .function import Function
from .server import Server

WHERE = "Say where the model is, with either --url or --function, or a language model's --checkpoint."


def asking_of(
    url: str | None = None,
    function: str | Callable[[Any], Any] | None = None,
    checkpoint: str | Path | None = None,
    classes: Sequence[object] = (),
    batch: int = BATCH,
    **options: Any,
) -> Asking:
    """`options` are the fields of a `Server`."""
    if unknown := options.keys() - {each.name for each in fields(Server)}:
        raise UserError(f"{min(unknown)!r} is no argument. Check its spelling.")
    if sum(each is not None for each in (url, function, checkpoint)) != 1:
        raise UserError(WHERE)
    tokens = options.get("tokenizer"), options.get("template")
    model: Model
    if function is not None:
        if any(tokens):
            raise UserError("A --function makes its own tokens. Leave out --tokenizer and --template.")
        model = Function(function)
    elif checkpoint is not None:
        model = Checkpoint(checkpoint, *tokens)
    else:
        model = Server(str(url), **options)
        batch = min(batch, 1) if model.singly else batch
    return Asking(model, tuple(map(str, classes)), batch)
