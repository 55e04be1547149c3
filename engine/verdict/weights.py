"""The verdict on a weights file. Only this part of a verdict needs torch."""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ..arrays import Floats
from ..audit.defence.outputs import release
from ..errors import UserError, abridge
from ..models.training.architectures import Architecture
from ..models.training.responses import true_class_margin
from ..seeds import generator
from ..store.reader import Results
from ..study.training import is_user_code
from .plan import AuditPlan, Choice, make_plan
from .responses import Responses
from .setup import Terms
from .study_data import StudyRows, read_study_data
from .verify import Verdict, agreed_setup, judge

_BATCH = 256


def verify_weights(
    results: Results, path: Path, terms: Terms, plan: AuditPlan | None = None, study_file: str | None = None
) -> Verdict:
    """Asks the plan's queries, or else those that a plan would hold by default."""
    setup, data = agreed_setup(results, terms, plan), read_study_data(results, study_file)
    if is_user_code(data.study.model.kind) and study_file is None:
        raise UserError(
            "The study's model is your own code, which a results file may not start. Name the study's file "
            "with --study."
        )
    asked = plan or make_plan(results, terms, Choice(), study_file)[0]
    margins = _ask(path, data, asked.ids)
    # The surrogates' stored answers went through the study's defence, so these must too.
    defence = results.record.settings.defence
    budget = results.record.facts.defence_budget or len(margins)
    margins = release(margins, defence, budget, generator(0, setup.digest, margins.tobytes().hex()))
    responses = Responses(setup.find(asked.ids), margins.astype(np.float64))
    return judge(results, setup, responses, asked.designed_on, plan)


def _ask(path: Path, data: StudyRows, ids: list[str]) -> Floats:
    """The true-class margins of the study's model, with the `state_dict` in a safetensors file."""
    module = Architecture.of(data.study.model, data.dataset).build().eval()
    module.load_state_dict(_matched(_read(path), module.state_dict(), path.name))
    rows, margins = data.rows(ids), []
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        with torch.no_grad():
            logits = module(torch.from_numpy(data.dataset.inputs(batch))).float()
        labels = torch.from_numpy(data.dataset.labels[batch]).long()
        margins.append(true_class_margin(logits.T[None], labels[None])[0].numpy())
    found = np.concatenate(margins).astype(np.float64)
    if not np.isfinite(found).all():
        raise UserError(
            f"The model in {path.name} gives answers that are not finite. Save its weights again."
        )
    return found


def _read(path: Path) -> dict[str, torch.Tensor]:
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise UserError(
            f"{path.name} is not a readable safetensors file ({error}). Pickled checkpoints can run code, "
            "and are never opened: save the model with safetensors.torch.save_file(model.state_dict(), "
            "FILE)."
        ) from error


def _matched(
    given: dict[str, torch.Tensor], wanted: dict[str, torch.Tensor], file: str
) -> dict[str, torch.Tensor]:
    """`given` under the model's names. Names may differ where the shapes leave no doubt which is which."""
    # A user's own module is wrapped, and so is one saved from DataParallel.
    bare = {name.removeprefix("module."): tensor for name, tensor in given.items()}
    if bare.keys() == {name.removeprefix("module.") for name in wanted}:
        given = {name: bare[name.removeprefix("module.")] for name in wanted}
    shapes = [sorted(tuple(tensor.shape) for tensor in side.values()) for side in (given, wanted)]
    if given.keys() == wanted.keys() and all(given[name].shape == wanted[name].shape for name in wanted):
        return given
    if given.keys() != wanted.keys() and shapes[0] == shapes[1] and len(set(shapes[0])) == len(given):
        by_shape = {tensor.shape: tensor for tensor in given.values()}
        return {name: by_shape[tensor.shape] for name, tensor in wanted.items()}

    def listed(side: dict[str, torch.Tensor]) -> str:
        return abridge((f"{name} {list(tensor.shape)}" for name, tensor in side.items()), 6)

    raise UserError(
        f"{file} does not fit the study's model. It holds {listed(given) or 'nothing'}; the model needs "
        f"{listed(wanted)}. Rename the tensors, or query the model yourself and give --responses."
    )
