"""The checkpoints that a study consists of, and all that can be checked before any of them is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from ...audit.auditors.choice import allowed, uses_guide
from ...audit.cube import Cube, Endpoint, Secrets
from ...audit.defence.applying import answered_probes, restricted
from ...audit.listed import read_listed
from ...audit.protocols import draw_orders
from ...data.preparation import StudyData
from ...data.splitting import Subset, draw_subsets
from ...errors import UserError
from ...models.learners import check_methods, registration
from ...study.own_data import keeps_rows
from ...study.paths import code_hash, portable, short_name
from ...study.surrogates import SurrogateStudy
from ...study.training import BLOCK, is_user_code
from ...study.unlearning import COVERED, snapshot_epoch
from ...workfolder.changes import changes
from ...workfolder.checkpoints import Part, cached_arrays
from ...workfolder.claim import require_same_data
from ...workfolder.job import Job
from ...workfolder.layout import EXTRA_INPUTS, Layout
from ...workfolder.manifest import Manifest, read_manifest
from .checkpoint_format import read_strength
from .samples import ProbeOrder, Samples, order_probes

_DATA_KEYS = ("kind", "seed", "data.", "secrets.", "forget.size", "forget.select", "train.share")


@dataclass(frozen=True)
class Plan:
    layout: Layout
    samples: Samples
    order: ProbeOrder

    @property
    def study(self) -> SurrogateStudy:
        return self.layout.study

    @property
    def models(self) -> int:
        return self.study.verdict.references if self.layout.references else self.study.train.models

    def references(self) -> "Plan":
        """The reference models go through the same stages, and answer only the probes that a verdict uses."""
        return Plan(replace(self.layout, references=True), self.samples, self.shared)

    @property
    def shared(self) -> ProbeOrder:
        """The probes that are not retained."""
        count = len(self.samples.validation) + len(self.samples.forget) + len(self.samples.copies)
        return replace(self.order, rows=self.order.rows[:count], prefix=count)

    def families(self) -> list["Plan"]:
        return [self, self.references()] if self.study.verdict.references else [self]

    def secrets(self) -> Secrets:
        samples, order = self.samples, self.order
        return Secrets(samples.secret_ids, order.own_probes(samples), order.tracked, samples.secret_kind)

    def trained(self) -> Part:
        return Part(self.layout.trained(), self.models)

    def trained_responses(self) -> Part:
        return Part(self.layout.trained_responses(self.order.key), self.models)

    def unlearned(self, method: str) -> Part:
        return Part(self.layout.unlearned(method, self.order.key), self.models)

    def skips_as(self, method: str) -> float | None:
        """The η that is already the owner who skips people, if one is."""
        unlearn = self.study.unlearn
        if not snapshot_epoch(COVERED, len(self.samples.forget)):
            return 0.0
        counts_people = method == "retrain" and unlearn.dishonesty == "epochs"
        return COVERED if counts_people and COVERED in unlearn.etas else None

    def skipping(self) -> dict[str, Part]:
        """For each method whose skipping owner takes a run of its own."""
        return {
            method: Part(self.layout.skipping(method, self.shared.key), self.models)
            for method in self.study.unlearn.methods
            if self.skips_as(method) is None
        }

    @property
    def subset_endpoint(self) -> tuple[str, float]:
        """Subsets of D_u are unlearned with the first method, and compared at the middle η."""
        unlearn = self.study.unlearn
        return unlearn.methods[0], unlearn.etas[(len(unlearn.etas) - 1) // 2]

    def subsets(self) -> list[tuple[Subset, Part]]:
        """They use a quarter of the blocks, and at least two."""
        if self.layout.references:
            return []
        models = BLOCK * max(2, self.study.train.models // BLOCK // 4)
        method, probes = self.subset_endpoint[0], self.order.shortened().key
        return [
            (subset, Part(self.layout.subset(method, probes, subset.size, subset.repeat), models))
            for subset in draw_subsets(self.samples.forget, self.study.forget, self.study.seed)
        ]

    def responses(self) -> list[Part]:
        """All that an audit needs of the `unlearn` stage. It can do without the skipping owners."""
        methods = map(self.unlearned, self.study.unlearn.methods)
        return [self.trained_responses(), *methods, *(part for _, part in self.subsets())]

    def parts(self) -> list[Part]:
        return [
            part
            for family in self.families()
            for part in (family.trained(), *family.responses(), *family.skipping().values())
        ]

    def complete(self) -> bool:
        calibrated = all(read_strength(self.layout.strength(method)) for method in self.study.unlearn.methods)
        left = any(part.left() for part in self.parts())
        return calibrated and not left and not self.lacks_guide()

    def lacks_guide(self) -> bool:
        return uses_guide(self.study.audit.auditor) and not is_zipfile(self.layout.guide())

    def paths(self) -> set[Path]:
        """Every file or folder of checkpoints that the study can use."""
        layout = self.layout
        return {
            *(part.series.folder for part in self.parts()),
            *map(layout.strength, self.study.unlearn.methods),
            *(layout.pilots(), layout.guide(), layout.samples(), layout.previews(), layout.neighbours()),
        }


def plan_study(study: SurrogateStudy, job: Job, data: Callable[[], StudyData]) -> Plan:
    """Writes nothing. The `audit` stage reads neither the data nor the user's code unless it must."""
    check_methods(study.model.kind, study.unlearn.methods)
    allowed(study.audit.auditor)  # A wrong name must not cost the training.
    manifest, audit_only = read_manifest(job.work), job.stages == ("audit",)
    code = _code_hashes(study, manifest.code if manifest and audit_only else {})
    if manifest and audit_only and not _changes_data(manifest, study):
        code |= {key: value for key, value in manifest.code.items() if key == EXTRA_INPUTS}
        layout = Layout(job.work, study, manifest.fingerprint, code)
        again = partial(same_data, data, layout, "because the work folder has lost its list of samples")
        made = cached_arrays(layout.samples(), lambda: Samples.of(again()).fit_to_store(study).packed())
        samples = Samples.unpacked(made)
        if keeps_rows(study) and not samples.has_cells:
            samples = Samples.of(same_data(data, layout, "for the previews, unless store.previews is false"))
    else:
        if study.model.base_folder or (is_user_code(study.model.kind) and data().dataset.unencoded):
            extra = registration(study.model.kind).load(study, data(), job.device).extra_inputs()
            code |= {EXTRA_INPUTS: extra} if extra else {}
        layout, samples = Layout(job.work, study, data().fingerprint, code), Samples.of(data())
        if not job.replace:
            require_same_data(job.work.parent, job.name, samples.source, layout.fingerprint)
    plan = Plan(layout, samples, order_probes(samples, study))
    _check_protocols(plan)
    return plan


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


def _check_protocols(plan: Plan) -> None:
    """Draw the audit's queries from a cube with no models, which fails just as the real one would."""
    study, secrets = plan.study, plan.secrets()
    if (secrets.probe >= 0).all():
        secrets = replace(secrets, neighbours=np.zeros((len(secrets.ids), 1), np.intp))
    responses = {Endpoint(study.unlearn.methods[0], 1.0): np.empty((0, len(plan.order.rows)), np.float32)}
    member = np.empty((0, len(secrets.ids)), bool)
    cube = Cube(responses, plan.order.probes(plan.samples), member, secrets, study.unlearn.etas, block=0)
    listed = read_listed(study.audit, plan.models).ids
    if (kept := answered_probes(cube, study.defence, listed)) is not None:
        cube = restricted(cube, kept)
    if listed is None:
        draw_orders(cube, study.audit, study.seed)
