"""A guide as arrays of an import file, and back."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..audit.cube import Cube, Probes
from ..audit.guide import Guide
from ..errors import UserError

GUIDE_SHAPES = {"guide": "SG", "guide_own": "S", "guide_pilots": ""}


def guide_arrays(cube: Cube) -> dict[str, NDArray[Any]]:
    """`guide_pilots` is a digest, so that it vouches for no guide that is put in the place of this one."""
    if (guide := cube.guide) is None:
        return {}
    count = len(cube.secrets.ids)
    arrays: dict[str, NDArray[Any]] = {"guide": guide.shared[:count] * guide.scale[:count, None]}
    if not np.isnan(guide.own).all():
        arrays["guide_own"] = guide.own[:count]
    return arrays | ({"guide_pilots": np.array(_digest(arrays))} if guide.from_pilots else {})


def guide_from(arrays: Mapping[str, NDArray[Any]], probes: Probes) -> Guide | None:
    given = {name: arrays[name] for name in ("guide", "guide_own") if name in arrays}
    if not given:
        return None
    if "guide" not in given:
        raise UserError("The import file has 'guide_own' but no 'guide'. Add that array, or remove this one.")
    if (columns := given["guide"].shape[1]) != (wanted := int((probes.roles != "retained").sum())):
        raise UserError(
            f"The array 'guide' has {columns:,} columns. It should have {wanted:,}: one for each probe whose "
            "role is not 'retained', in their order."
        )
    for name, array in given.items():
        if array.dtype.kind not in "fiu" or not -1e30 < float(array.min()) <= float(array.max()) < 1e30:
            raise UserError(
                f"The array {name!r} should hold finite real numbers. Use 0 for an unknown effect."
            )
    guide = Guide.of(given["guide"], given.get("guide_own", np.full(len(given["guide"]), np.nan)))
    return replace(guide, from_pilots=str(arrays.get("guide_pilots")) == _digest(given))


def _digest(arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
