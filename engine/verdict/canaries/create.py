"""Toss the coins, and write the canary folder."""

import hashlib
import secrets
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.tables import TableSource
from ...errors import UserError
from ...files import atomic
from ...seeds import generator
from ...spreadsheet import to_csv
from ..cells import packed
from .altering import new_ids
from .candidates import FEWEST_ORDINARY, CanaryOptions, Candidates, Forecast
from .coins import ABOUT_FILE, COINS_FILE, ENROL_FILE, QUERIES_FILE, Coins, Record, read_coins
from .tables import table_candidates
from .texts import text_candidates

_ABOUT = f"""\
This folder is a canary audit, made by `unlearn-audit canary new`.

It holds rows of the table that it was made from, whole or with a few cells changed.
If those are about people, treat the folder as you treat that table.

{ENROL_FILE}, if it is here, is for the model's owner. Keep {QUERIES_FILE} and
{COINS_FILE} from the owner until the verdict is given.

Delete the folder, and the files of responses, once the verdict is given and nobody
needs to repeat the test. Without it the audit cannot be finished or repeated.
"""


@dataclass(frozen=True)
class Made:
    coins: Coins
    forecasts: tuple[Forecast, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def new_canaries(file: TableSource, out: Path, options: CanaryOptions) -> Made:
    """Write the owner's records, the queries and the secret into the folder `out`."""
    seed = secrets.randbits(256) if options.seed is None else options.seed
    candidates = text_candidates if options.text_columns else table_candidates
    found = candidates(file, options, generator(seed, "candidates"))
    count, random = len(found.cells), generator(seed, "order")
    asked = _asked(found, random)
    order = random.permutation(len(asked))
    places = np.argsort(order)
    pairs = np.arange(count).reshape(-1, 2)
    files = {ABOUT_FILE: _ABOUT.encode()}
    if options.controls is None:
        # Not from NumPy's generators, whose next draws can be worked out from those that the owner sees.
        tosses = np.frombuffer(hashlib.shake_256(f"{seed}/coins".encode()).digest(len(pairs)), np.uint8) & 1
        pairs = np.where(tosses[:, None], pairs[:, ::-1], pairs)
        files[ENROL_FILE] = _csv(_spelt(found, found.cells.iloc[random.permutation(pairs[:, 0])]))
    queries = asked.iloc[order]
    samples = (
        [f"q{place + 1}" for place in range(len(order))] if found.id is None else list(queries[found.id])
    )
    files[QUERIES_FILE] = _csv(
        _spelt(found, pd.DataFrame({"sample": samples, **{name: list(queries[name]) for name in queries}}))
    )
    coins = Coins(
        salt=hashlib.sha256(f"{seed}/salt".encode()).hexdigest(),
        seeded=options.seed is not None,
        design=options.design,
        level=options.level,
        tolerance=options.tolerance,
        task=found.task.stored(),
        classes=list(found.classes),
        types=found.types,
        unlike_in=found.unlike_in,
        enrol_hash=hashlib.sha256(files[ENROL_FILE]).hexdigest() if ENROL_FILE in files else None,
        pairs=places[pairs].tolist(),
        copies=places[count + pairs].tolist(),
        ordinary=sorted(places[2 * count :].tolist()) or None,
        records=_records(found, queries, order, samples),
        frame=packed(found.typed(queries)) if found.typed else None,
    )
    _write(out, coins, files)
    return Made(coins, found.forecasts, found.notes, found.warnings + _formula_warnings(asked))


def _asked(found: Candidates, random: np.random.Generator) -> pd.DataFrame:
    """The paired records, then their copies, then the ordinary rows. Only the first keep their ids."""
    copies = found.cells.copy()
    copies[list(found.copies)] = found.copies
    ordinary = found.ordinary if len(found.ordinary) >= FEWEST_ORDINARY else found.ordinary[:0]
    others = pd.concat([copies, ordinary])
    if found.id is not None:
        others[found.id] = new_ids(found.cells[found.id], len(others), random)
    return pd.concat([found.cells, others])


def _records(found: Candidates, cells: pd.DataFrame, order: np.ndarray, samples: list[str]) -> list[Record]:
    scores = dict(enumerate(found.references.round(5).tolist()))
    labels = [""] * len(cells) if found.label is None else cells[found.label]
    features = cells[list(found.types)].to_numpy().tolist()
    return [
        Record(sample=sample, label=label, features=own, references=scores.get(row, []))
        for sample, label, own, row in zip(samples, labels, features, order, strict=True)
    ]


def _spelt(found: Candidates, cells: pd.DataFrame) -> pd.DataFrame:
    if found.label is None:
        return cells
    return cells.assign(**{found.label: [found.spelling.get(label, label) for label in cells[found.label]]})


def _csv(cells: pd.DataFrame) -> bytes:
    """The cells as they are. An apostrophe for a spreadsheet's sake would change what the model is given."""
    return str(cells.to_csv(index=False, lineterminator="\n")).encode()


def _formula_warnings(cells: pd.DataFrame) -> tuple[str, ...]:
    if to_csv(cells).encode() == _csv(cells):
        return ()
    return (
        "Some cells start with =, +, - or @, which a spreadsheet would run as formulas. They are written "
        "unchanged, as the model must see them, so do not open these files in a spreadsheet.",
    )


def _write(out: Path, coins: Coins, files: dict[str, bytes]) -> None:
    """The secret comes first, so that records are never handed over whose coins were lost."""
    same = (out / COINS_FILE).is_file() and read_coins(out).hash == coins.hash
    if not same and (taken := [name for name in (COINS_FILE, *files) if (out / name).exists()]):
        raise UserError(
            f"{out / taken[0]} exists already, and an audit that loses its files cannot be finished. Choose "
            "another --out."
        )
    coins.write(out / COINS_FILE)
    for name, content in files.items():
        with atomic(out / name) as partial:
            partial.write_bytes(content)
