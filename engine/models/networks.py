"""The learner for torch models, built in or the user's, which trains a group of them as one stack."""

from pathlib import Path

from ..arrays import Floats, Ints
from ..progress import Progress
from ..study.training import Precision
from .guide.gradients import sketched_gradients
from .guide.influence import PILOTS, Pilot
from .learner import Group, Learner, Outcome, Request, Strength, Trained, Weights
from .training import devices
from .training.architectures import Architecture
from .training.factory import make_feed, make_stack
from .training.precision import choose_precision
from .training.saved_weights import saved_responses
from .training.setup import Setup
from .training.trainer import train_group
from .unlearning.endpoints import measure_trained, unlearn_group
from .unlearning.strength import choose_strength, pilot_group, try_user_methods

_LARGE_MODEL_BYTES = 2**22
"""Of weights. Half the pilots give nearly as good a guide, and above this size their time matters."""


class NetworkLearner(Learner):
    @property
    def setup(self) -> Setup:
        study, data = self.study, self.data
        return Setup(data.dataset, data.split, study.model, study.train, study.seed, self.device)

    def train(self, group: Group, progress: Progress) -> Trained:
        return train_group(self.setup, group, progress)

    def respond(self, group: Group, weights: Weights, probes: Ints) -> Outcome:
        return measure_trained(self.setup, group, weights, probes)

    def unlearn(
        self, group: Group, weights: Weights, request: Request, progress: Progress
    ) -> dict[float, Outcome]:
        settings = self.study.unlearn.model_copy(update={"etas": request.etas})
        asked = request.method, request.rate, request.probes, request.prefix, request.forget
        return unlearn_group(self.setup, group, weights, settings, *asked, progress)

    def unlearn_parts(self, group: Group, weights: Weights, request: Request, progress: Progress) -> Outcome:
        settings = self.study.unlearn.model_copy(update={"etas": ()})
        asked = request.method, request.rate, request.probes, request.prefix, request.forget
        covered = self.covered(group, request.forget)
        return unlearn_group(self.setup, group, weights, settings, *asked, progress, covered)[1.0]

    def respond_saved(self, path: Path, rows: Ints) -> Floats:
        return saved_responses(path, self.study.model, self.data.dataset, rows)

    def check(self) -> int:
        try_user_methods(self.setup, self.study.unlearn)
        return devices.group_size(self.setup)

    def precision(self) -> Precision:
        return choose_precision(self.setup)

    def pilots(self) -> Group:
        return pilot_group(self.setup)

    def calibrate(self, method: str, pilots: Weights | None) -> Strength:
        return choose_strength(self.setup, self.study.unlearn, method, pilots)

    def guide_pilots(self, progress: Progress) -> list[Pilot]:
        setup = self.setup
        large = devices.footprint(Architecture.of(setup.model, setup.dataset))[0] > _LARGE_MODEL_BYTES
        group = self.guide_group(PILOTS // 2 if large else PILOTS)
        models, feed = make_stack(setup, group, self.train(group, progress).weights), make_feed(setup)
        return [Pilot(rows, sketched_gradients(models, index, feed)) for index, rows in enumerate(group.rows)]

    def hardware(self) -> str:
        return devices.describe_hardware(self.device, self.study.train.precision)

    def on_gpu(self) -> bool:
        return devices.choose_device(self.device) == "cuda"

    def stacks(self) -> bool:
        return self.on_gpu() or self.study.model.kind == "mlp"

    def model_bytes(self) -> int:
        return devices.model_bytes(self.setup)
