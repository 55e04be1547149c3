"""Check all that can be wrong with a study before any training, then make the work folder its own."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...audit.cube import Cube, Endpoint
from ...audit.defence.restriction import allowed_probes, restricted
from ...audit.protocols import draw_orders
from ...data.preparation import StudyData, prepare
from ...errors import UserError
from ...study.paths import FILES, code_hash, portable, short_name
from ...study.surrogates import SurrogateStudy
from ...study.training import is_user_code
from ...workfolder.changes import changes
from ...workfolder.claim import require_same_data
from ...workfolder.job import Job
from ...workfolder.layout import Layout
from ...workfolder.manifest import Manifest, read_manifest
from .inputs import keep_inputs
from .plan import Plan
from .probes import order_probes
from .roster import Roster, kept

_DATA_KEYS = ("kind", "seed", "data.", "secrets.", "forget.size", "forget.select", "train.share")


def data_loader(study: SurrogateStudy) -> Callable[[], StudyData]:
    """Reads the data at its first call, if there is one."""
    return cache(
        lambda: prepare(study.data, study.forget, study.secrets, seed=study.seed, share=study.train.share)
    )


def plan_study(study: SurrogateStudy, job: Job, data: Callable[[], StudyData]) -> Plan:
    """Writes nothing. The `audit` stage reads neither the data nor the user's code unless it must."""
    manifest, audit_only = read_manifest(job.work), job.stages == ("audit",)
    code = _code_hashes(study, manifest.code if manifest and audit_only else {})
    if manifest and audit_only and not _changes_data(manifest, study):
        layout = Layout(job.work, study, manifest.fingerprint, code)
        again = partial(same_data, data, layout, "because the work folder has lost its list of samples")
        roster = Roster.unpacked(kept(layout.roster(), lambda: Roster.of(again()).packed()))
    else:
        layout, roster = Layout(job.work, study, data().fingerprint, code), Roster.of(data())
        if not job.replace:
            require_same_data(job.work.parent, job.name, roster.source, layout.fingerprint)
    plan = Plan(layout, roster, order_probes(roster, study))
    _check_protocols(plan)
    return plan


def adopt(plan: Plan, job: Job) -> None:
    """Record the study in its work folder. Until now the folder was as the last command left it."""
    layout, earlier = plan.layout, read_manifest(job.work)
    settings = _with_known_hashes(portable(plan.study), earlier.settings if earlier else {})
    kept(layout.roster(), plan.roster.packed)
    keep_inputs(plan.study, job.work)
    replaces = job.replace or (earlier is not None and earlier.replaces)
    manifest = Manifest(
        settings=settings, fingerprint=layout.fingerprint, code=dict(layout.code), replaces=replaces
    )
    manifest.save(job.work)


def close(plan: Plan, job: Job) -> None:
    """Once the results file is written, drop the checkpoints of the study that it replaced."""
    manifest = read_manifest(job.work)
    if manifest is not None and manifest.replaces:
        for path in set(job.work.glob("*-" + "[0-9a-f]" * 16 + "*")) - plan.paths():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        manifest.model_copy(update={"replaces": False}).save(job.work)


def same_data(data: Callable[[], StudyData], layout: Layout, purpose: str) -> StudyData:
    """The data, for what an `audit` needs and the work folder lacks."""
    try:
        data()
    except UserError as error:
        raise UserError(f"The data is needed {purpose}. {error}") from error
    if data().fingerprint != layout.fingerprint:
        raise UserError(
            "data.source no longer holds the data that the surrogates were trained on. Restore it, or use "
            "`run --replace` to train them anew."
        )
    return data()


def _changes_data(manifest: Manifest, study: SurrogateStudy) -> bool:
    found = changes(manifest.settings, portable(study))
    return any(change.key.startswith(_DATA_KEYS) and change.key != "forget.sizes" for change in found)


def _code_hashes(study: SurrogateStudy, known: dict[str, str]) -> dict[str, str]:
    hashes = {}
    for name in filter(is_user_code, (study.model.kind, *study.unlearn.methods)):
        content = code_hash(name) or known.get(short_name(name))
        if content is None:
            raise UserError(
                f"Could not read {name.rpartition(':')[0]}, which the study names as {short_name(name)}. A "
                "path in a study file is relative to that file; one in --set, to the working folder."
            )
        hashes[short_name(name)] = content
    return hashes


def _with_known_hashes(settings: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    """Files that are not at hand keep the hashes that they had."""
    for key, files in settings.get(FILES, {}).items():
        for name in files:
            files[name] = files[name] or earlier.get(FILES, {}).get(key, {}).get(name)
    return settings


def _check_protocols(plan: Plan) -> None:
    """Draw the audit's queries from a cube with no models, which fails just as the real one would."""
    study, secrets = plan.study, plan.secrets()
    if (secrets.probe >= 0).all():
        secrets = replace(secrets, neighbours=np.zeros((len(secrets.ids), 1), np.intp))
    responses = {Endpoint(study.unlearn.methods[0], 1.0): np.empty((0, len(plan.order.rows)), np.float32)}
    member = np.empty((0, len(secrets.ids)), bool)
    cube = Cube(responses, plan.order.probes(plan.roster), member, secrets, study.unlearn.etas, block=0)
    if study.defence.allowed is not None:
        cube = restricted(cube, allowed_probes(cube, study.defence.allowed, study.audit))
    if study.audit.queries is None:
        draw_orders(cube, study.audit, study.seed)
