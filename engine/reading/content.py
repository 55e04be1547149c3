"""A sample's row or picture: from the results file, or from the user's data if that is unchanged."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from ..audit.cube import GROUP_OF
from ..data.dataset import Source, written
from ..data.previews import content
from ..data.sources import read_source
from ..errors import UserError
from ..kinds.convex.sources import read_origin
from ..store import previews as stored
from ..store.reader import Results
from ..workfolder.origin import Origin, origins


def unchanged_origins(results: Results) -> list[Origin]:
    """Looked for at each call, so that a row which is erased from the data is shown no longer."""
    if results.record.settings.previews:
        return []
    return [each for each in origins(results.path.parent, results.record.fingerprint) if each.unchanged()]


def why_no_content(results: Results) -> str:
    if results.record.settings.previews or unchanged_origins(results):
        return "The study has no picture or row of it."
    if notes := origins(results.path.parent, results.record.fingerprint):
        if all(note.runs_code for note in notes):
            return "Its row is not shown, as that would run your function. store.previews = true keeps rows."
        return (
            f"Its row cannot be shown: the results file holds none, and {results.record.source} has been "
            "changed, moved or deleted since the study."
        )
    return "Its row cannot be shown: the results file holds none, and its data is not known to be here."


def load_previews(results: Results, ids: Sequence[str]) -> pd.DataFrame:
    """`role`, `label`, `row` (JSON) and `image` (PNG), indexed by `ids`; None where there is none.

    A group is shown by the row that it is named after.
    """
    rows = stored.load_previews(results, ids)
    if (source := unchanged_source(results)) is None:
        return rows
    groups = results.record.facts.secret_kind == "group"
    own = [each.removeprefix(GROUP_OF) if groups else each for each in ids]
    places = pd.Index(source.ids).get_indexer(own)
    if not (known := places >= 0).any():
        return rows
    found = content(source.inputs if source.table is None else source.table, places[known])
    for name, cells in {"label": written(source.labels[places[known]], source.classes), **found}.items():
        rows.loc[known, name] = np.array(list(cells), object)
    return rows


def picture_bytes(results: Results) -> int:
    """The size of a typical picture; 0 if there are none."""
    if size := stored.picture_bytes(results):
        return size
    # Large tables are not read only to learn that they are no pictures.
    if (
        results.record.settings.given.get("data", {}).get("label")
        or (source := unchanged_source(results)) is None
    ):
        return 0
    return len(load_previews(results, source.ids[:1].tolist())["image"].iloc[0] or b"")


def unchanged_source(results: Results) -> Source | None:
    found = unchanged_origins(results)
    return _read(found[0].model_dump_json()) if found else None


@lru_cache(maxsize=1)
def _read(note: str) -> Source | None:
    origin = Origin.model_validate_json(note)
    try:
        convex = origin.convex
        return read_origin(convex.data, convex.seed).source if convex else read_source(origin.data)
    except UserError:
        return None
