"""Measuring a stack at one endpoint."""

import numpy as np
import torch

from ...arrays import Floats, Ints
from ..training.feed import Feed
from ..training.responses import respond
from ..training.setup import Group, Setup
from ..training.stack import Stack
from .outcome import RETAINED_SAMPLE, VALIDATION_SAMPLE, Outcome, class_weights, spread


class Meter:
    def __init__(self, setup: Setup, group: Group, feed: Feed, forget: Ints) -> None:
        self.feed, self.forget = feed, forget
        self.validation = spread(setup.split.validation, VALIDATION_SAMPLE)
        labels = setup.dataset.labels
        self.class_mix = class_weights(labels[self.validation], labels[forget], feed.classes)
        forgotten = np.isin(np.arange(len(labels)), forget)
        retained = [spread(rows[~forgotten[rows]], RETAINED_SAMPLE) for rows in group.rows]
        counts = np.array([len(rows) for rows in retained])
        self.counted = np.arange(counts.max()) < counts[:, None]
        self.retained_mix = np.zeros(self.counted.shape, np.float32)
        for mix, rows in zip(self.retained_mix, retained, strict=True):
            mix[: len(rows)] = class_weights(labels[rows], labels[forget], feed.classes)
        table = np.stack([np.resize(rows, counts.max()) for rows in retained])
        self.retained = torch.tensor(table, dtype=torch.int64, device=feed.device)

    def read(self, models: Stack, probes: Ints) -> Outcome:
        # The probes mostly hold D_u and the validation samples already: ask about each row once.
        rows, places = np.unique(np.concatenate([probes, self.forget, self.validation]), return_inverse=True)
        asked, forget, validation = np.split(places, [len(probes), len(probes) + len(self.forget)])
        margins, right = respond(models, self.feed, torch.tensor(rows, device=self.feed.device).long())
        retained_margins, retained_right = respond(models, self.feed, self.retained)
        with np.errstate(invalid="ignore"):
            return Outcome(
                margins.take(asked, axis=1),
                right[:, forget].mean(axis=1, dtype=np.float32),
                retained_right.mean(axis=1, where=self.counted, dtype=np.float32),
                right[:, validation].mean(axis=1, dtype=np.float32),
                _loss(margins[:, forget]).mean(axis=1),
                _loss(margins[:, validation]) @ self.class_mix,
                (_loss(retained_margins) * self.retained_mix).sum(axis=1),
            )


def _loss(margins: Floats) -> Floats:
    """The cross-entropy is log(1 + e^−margin)."""
    return np.logaddexp(np.float32(0), -margins)
