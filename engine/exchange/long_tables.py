"""Responses as a long table, a row for each model, η and sample, with a table of memberships."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, Strings
from ..audit.comparison.attacks import REFERENCE
from ..audit.cube import TRAINED
from ..data import limits
from ..data.tables import Table, read_table
from ..errors import UserError, abridge, suggest
from ..tasks.imports import ImportedArrays

_VALUE_COLUMNS: dict[str, str | None] = {
    "response": None,
    "margin": "margins",
    "probability": "probabilities",
    "loss": "losses",
    "logit": "logits",
    "prediction": "predictions",
    "residual": "residuals",
}
_BITS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no"), False)


def read_long(
    path: Path, membership: Path | None, samples: Path | None, method: str | None
) -> ImportedArrays:
    whole = read_table(path, ("model", "eta", "sample", "response"))
    table, named, notes = _one_method(whole, method)
    # In order of name, not of appearance: sorting a table's rows must not break up its blocks of models.
    models = np.array(sorted(table.distinct("model")[1].tolist(), key=natural_order))
    limits.check_count(len(models), limits.MODELS, "models", table.name)
    if membership is None and not table.has("member"):
        raise UserError(
            f"{table.name} does not say which models were trained on which samples. Give --membership FILE, "
            "a table with the columns model, sample and member, or add a `member` column."
        )
    members = _stated(table) if membership is None else read_table(membership, ("model", "sample", "member"))
    secrets, member = _membership(members, models, table.name, repeats=membership is None)
    probes = table.distinct("sample")[1]
    about = table if samples is None else read_table(samples, ("sample", "role", "label"))
    described = {name: _by_sample(about, name, probes) for name in ("role", "label") if about.has(name)}
    warnings: tuple[str, ...] = ()
    if "role" not in described:
        described["role"] = np.where(np.isin(probes, secrets), "retained", "validation")
        warnings = (
            f"With no `role` column, the {np.sum(described['role'] == 'validation'):,} samples that have no "
            "membership were taken for validation samples. If some are forget samples, give each sample a "
            "role.",
        )
    kind, etas, grid = _responses(table, models, probes)
    arrays = {"honest": grid[etas == 1][0], "member": member, "sample_id": probes, "secret_id": secrets}
    # Every model was also trained on D_u, whether or not the memberships list it.
    forget = probes[np.char.lower(described["role"]) == "forget"]
    if size := round(member[:, ~np.isin(secrets, forget)].sum(1).mean()) + len(forget):
        arrays["train_size"] = np.array(size)
        notes.append(
            f"Training size: {size:,}, if the memberships and forget samples are all that a model had."
        )
    if len(etas) > 1:
        arrays |= {"dishonest": grid[etas != 1], "eta": etas[etas != 1]}
    if named and named["method"] != REFERENCE:
        reference = whole.take((whole.column("method") == REFERENCE).to_numpy())
        if len(reference):
            _, etas, grid = _responses(reference, models, probes)
            arrays["retrained"] = grid[etas == 1][0]
    return ImportedArrays(arrays | described | named, kind, (*table.notes, *notes), warnings)


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts model 2 before model 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]


def _one_method(table: Table, method: str | None) -> tuple[Table, dict[str, NDArray[Any]], list[str]]:
    if not table.has("method"):
        if method is not None:
            raise UserError(f"{table.name} has no `method` column. Leave out --method.")
        return table, {}, []
    methods = [name for name in table.distinct("method")[1].tolist() if name != TRAINED.method]
    candidates = [name for name in methods if name != REFERENCE] or methods
    if method is None and len(candidates) != 1:
        raise UserError(
            f"An import holds one method. Choose one of {table.name}'s with --method: {abridge(methods)}."
        )
    method = method or candidates[0]
    if method not in methods:
        raise UserError(f"{table.name} has no method {method!r}. {suggest(method, methods)}")
    rows = table.column("method").isin([method, TRAINED.method]).to_numpy()
    return table.take(rows), {"method": np.array(method)}, [f"Method: {method}."]


def _stated(table: Table) -> Table:
    stated = table.take((table.column("member") != "").to_numpy())
    if not len(stated):
        raise UserError(f"The `member` column of {table.name} is empty. Fill in 0 or 1 for retained samples.")
    return stated


def _membership(table: Table, models: Strings, other: str, *, repeats: bool) -> tuple[Strings, Bools]:
    """Without a `member` column, the rows list the members."""
    model = table.positions("model", models, what=f"a model in {other}", repeats=True)
    secret, secrets = table.distinct("sample")
    limits.check_count(len(models) * len(secrets), limits.CELLS, "pairs of a model and a sample", table.name)
    cell = model * len(secrets) + secret
    if not repeats:
        table.refuse_repeats(cell, "model", "sample")
    member = np.full(len(models) * len(secrets), -1 if table.has("member") else 0, np.int8)
    member[cell] = bits = _bits(table) if table.has("member") else np.ones(len(cell), bool)
    if (clash := member[cell] != bits).any():
        raise UserError(
            f"{table.where(clash.argmax())}: `member` differs from another row of that model and sample."
        )
    if len(gaps := np.flatnonzero(member < 0)):
        row, column = divmod(gaps[0], len(secrets))
        raise UserError(
            f"{table.name} does not say whether model {models[row]} has sample {secrets[column]} "
            f"({len(gaps):,} such pairs). Give every pair a row, or list only the members and leave out the "
            "`member` column."
        )
    if len(idle := np.setdiff1d(np.arange(len(models)), model)):
        raise UserError(f"{table.name} has no rows for model {abridge(models[idle])}. Add them.")
    return secrets, member.reshape(len(models), -1).astype(bool)


def _bits(table: Table) -> Bools:
    codes, words = table.distinct("member")
    for index, word in enumerate(words.tolist()):
        if word.lower() not in _BITS:
            raise UserError(f"{table.where((codes == index).argmax())}: `member` is {word!r}. Write 0 or 1.")
    return np.array([_BITS[word.lower()] for word in words])[codes]


def _by_sample(table: Table, name: str, probes: Strings) -> Strings:
    pairs = pd.DataFrame({"sample": table.text("sample"), "value": table.column(name)}).drop_duplicates()
    if (again := pairs["sample"].duplicated()).any():
        raise UserError(
            f"{table.where(again.idxmax())}: that sample has another {name} in an earlier row. Give it one."
        )
    values = pairs.set_index("sample")["value"].reindex(probes)
    if values.isna().any():
        raise UserError(
            f"{table.name} has no row for the sample {abridge(values.index[values.isna()])}. Add it."
        )
    return values.to_numpy(object).astype(str)


def _values(table: Table) -> tuple[str | None, Floats]:
    """One value a row, or one for each class from columns such as logit_0, logit_1, …"""
    for name, kind in _VALUE_COLUMNS.items():
        if table.has(name):
            return kind, table.numbers(name)
        columns = [column for column in table.columns if re.fullmatch(rf"{name}_[0-9]+", column.lower())]
        if kind in ("logits", "probabilities") and columns:
            columns.sort(key=lambda column: natural_order(column.lower()))
            return kind, np.stack([table.numbers(column) for column in columns], axis=1)
    raise UserError(
        f"{table.name} needs a column called 'response', or logit_0, logit_1, … and 'label'. Its columns "
        f"are: {abridge(table.columns, 12)}."
    )


def _responses(table: Table, models: Strings, probes: Strings) -> tuple[str | None, Floats, Floats]:
    """The kind of the responses, the E values of η, and E × M × P (× classes) responses."""
    kind, values = _values(table)
    etas, endpoint = np.unique(
        table.numbers("eta") if table.has("eta") else np.ones(len(table)), return_inverse=True
    )
    if 1 not in etas:
        raise UserError(
            f"{table.name} has η = {abridge(etas)}, but not 1. Add the honestly unlearned models as η = 1."
        )
    shape = (len(etas), len(models), len(probes))
    model = table.positions("model", models, what="a model", repeats=True)
    probe = table.positions("sample", probes, what="a sample of the imported method", repeats=True)
    cell: Ints = np.ravel_multi_index((endpoint, model, probe), shape)
    table.refuse_repeats(cell, *(name for name in ("model", "eta", "sample") if table.has(name)))
    order = np.argsort(cell)
    if lacking := int(np.prod(shape)) - len(cell):
        first = np.searchsorted(cell[order] - np.arange(len(cell)), 1)
        eta, row, column = np.unravel_index(first, shape)
        raise UserError(
            f"{table.name} has no response of model {models[row]} at η = {etas[eta]:g} to sample "
            f"{probes[column]} ({lacking:,} are lacking). Every model must answer every sample at every η: "
            "add those rows, or remove that model or sample."
        )
    return kind, etas, values[order].reshape(*shape, *values.shape[1:])
