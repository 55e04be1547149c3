"""A study's guide: computed beside training and kept in the work folder, so that `audit` needs no model."""

from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from ...arrays import Strings
from ...audit.guide import Guide
from ...data.preparation import StudyData
from ...errors import UserError
from ...models.guide.influence import Sources
from ...models.learner import Learner
from ...progress import Progress
from ...workfolder.checkpoints import Arrays, cached_arrays

MOST_BYTES = 2 * 2**30
_WITHOUT = (
    "so the guided auditor cannot run, and the leakage that this study finds may be several times too low"
)


def compute(learner: Learner, _progress: Progress) -> Arrays:
    """A call. It gives a guide's arrays, a `warning`, or nothing where the learner or secret has none."""
    sources, unvaried = _sources(learner.data)
    count, probes = len(sources.own), len(sources.shared)
    if 2 * count * probes > MOST_BYTES:
        return _warning(
            f"A guide for {count:,} secrets and {probes:,} queries would exceed {MOST_BYTES / 2**30:g} GiB, "
            f"{_WITHOUT}. Lower data.validation."
        )
    arrays: Arrays = {
        "shared": np.empty((count, probes), np.float16),
        "scale": np.empty(count, np.float32),
        "own": np.empty(count, np.float32),
    }
    try:
        start = 0
        for part in (Guide.of(*each) for each in (learner.guide(sources) if count else ())):
            for name, array in arrays.items():
                array[start : start + len(part.own)] = getattr(part, name)
            start += len(part.own)
    except (UserError, RuntimeError, np.linalg.LinAlgError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        return _warning(f"The model's gradients could not be taken ({cause}), {_WITHOUT}.")
    return arrays | {"unvaried": unvaried} if start else {}


def read_guide(path: Path) -> tuple[Guide | None, list[str]]:
    """The guide, if there is one, and any warning that there is not."""
    if not is_zipfile(path):
        return None, [
            f"The work folder has no guide, {_WITHOUT}. Use `run` with the same options to add one."
        ]
    arrays = cached_arrays(path, dict)
    if "shared" not in arrays:
        return None, [str(text) for text in arrays.values()]
    return Guide(arrays["shared"], arrays["scale"], arrays["own"], arrays["unvaried"]), []


def _sources(data: StudyData) -> tuple[Sources, Strings]:
    """The secrets, then each retained sample that no surrogate varies; and the ids of those."""
    split, membership = data.split, data.membership
    rows, secret = membership.sources()
    unvaried = rows[secret < 0]
    source = np.where(secret < 0, len(membership.ids) + np.cumsum(secret < 0) - 1, secret)
    order = np.argsort(source, kind="stable")
    own = np.append(membership.own_rows, unvaried) if len(rows) else rows
    shared = np.concatenate([split.validation, split.forget, split.copies])
    return Sources(rows[order], source[order], own, shared), data.dataset.ids[unvaried]


def _warning(text: str) -> Arrays:
    return {"warning": np.array(text)}
