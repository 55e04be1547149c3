"""A model's files, in a folder or on the Hub. Only this imports transformers; it needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...errors import UserError
from ...study.training import ModelSettings
from .encoding import Encoded, encode

BASE, CHECKPOINT, TOKENIZER = "model.base", "--checkpoint", "--tokenizer"
"""Where a user may name one."""


def located(name: str | Path) -> str:
    """A folder by its absolute path, and a name on the Hub as it is."""
    path = Path(name).expanduser()
    is_folder = isinstance(name, Path) or path.exists() or name.startswith((".", "~"))
    return str(path.absolute() if is_folder else name)


def load_tokenizer(name: str, key: str = BASE) -> Any:
    if Path(name).is_absolute() and not [*Path(name).glob("tokenizer*"), *Path(name).glob("vocab*")]:
        raise UserError(
            f"{key} names the folder {name}, but there is no tokenizer in it. Write the model's own there, "
            "with `save_pretrained`" + (", or name it with --tokenizer." if key == CHECKPOINT else ".")
        )
    with library(name, key) as transformers:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def study_tokens(model: ModelSettings, texts: NDArray[Any]) -> list[Encoded]:
    """Of rows of a prompt and an answer, as the study's surrogates read them."""
    prompts, answers = texts.T.tolist()
    return encode(load_tokenizer(str(model.base)), prompts, answers, model.max_tokens, model.template)


def find_file(name: str, file: str) -> Path | None:
    """One file of a folder, or of a model on the Hub."""
    if Path(name).is_absolute():
        return Path(name, file) if Path(name, file).is_file() else None
    with library(name, BASE) as transformers:
        try:
            return Path(transformers.utils.cached_file(name, file))
        except (OSError, ValueError, TypeError):
            return None


@contextmanager
def library(name: str, key: str) -> Iterator[Any]:
    """transformers, whose failures to load `name` then say what to do."""
    try:
        import transformers
    except ImportError as error:
        raise UserError(
            "A language model needs the transformers library, which is not installed. Run "
            "`pip install 'transformers>=5'`, or install unlearn-audit with its extra [language]."
        ) from error
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        raise UserError(_why_not(name, key, error)) from error


def _why_not(name: str, key: str, error: Exception) -> str:
    said = str(error).strip().splitlines()[0]
    if "trust_remote_code" in str(error):
        return (
            f"{name} needs Python code from its own repository, which is never run here. Give {key} a model "
            "whose architecture is part of transformers."
        )
    if "safetensors" in said:
        return (
            f"{name} has no weights in the safetensors format, and pickled weights are never opened because "
            "they can run code. If you trust it, load it yourself, write it to a folder with "
            f"`save_pretrained`, and give that folder as {key}."
        )
    if isinstance(error, ValueError) or Path(name).is_dir():
        return f"{name} is not a causal language model that transformers can load. Check {key}. {said}"
    return (
        f"Could not get {name} from the Hugging Face Hub or from this machine's cache. Check the spelling of "
        f"{key}, and run `hf auth login` if the model is gated or private. Without a network, run "
        f"`hf download {name} --local-dir base` on another machine, copy the folder here, and give ./base "
        f"as {key}. transformers said: {said}"
    )
