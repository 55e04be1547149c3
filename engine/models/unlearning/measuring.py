"""Measuring a stack at one endpoint."""

import numpy as np
import torch

from ...arrays import Ints
from ..training.feed import Feed
from ..training.responses import respond
from ..training.setup import Group, Setup
from ..training.stack import Stack
from .outcome import RETAINED_SAMPLE, VALIDATION_SAMPLE, Outcome, spread, strata_weights


class Meter:
    def __init__(self, setup: Setup, group: Group, feed: Feed, forget: Ints) -> None:
        self.feed, self.forget = feed, forget
        self.validation = spread(setup.split.validation, VALIDATION_SAMPLE)
        strata = feed.task.strata(setup.dataset.labels)
        self.mix = strata_weights(strata[self.validation], strata[forget])
        forgotten = np.isin(np.arange(len(strata)), forget)
        retained = [spread(rows[~forgotten[rows]], RETAINED_SAMPLE) for rows in group.rows]
        counts = np.array([len(rows) for rows in retained])
        self.counted = np.arange(counts.max()) < counts[:, None]
        self.retained_mix = np.zeros(self.counted.shape, np.float32)
        for mix, rows in zip(self.retained_mix, retained, strict=True):
            mix[: len(rows)] = strata_weights(strata[rows], strata[forget])
        self.retained = np.stack([np.resize(rows, counts.max()) for rows in retained]).astype(np.int64)

    def read(self, models: Stack, probes: Ints) -> Outcome:
        # The probes often hold all the other samples already: ask about each row once.
        rows, places = np.unique(np.concatenate([probes, self.forget, self.validation]), return_inverse=True)
        asked, forget, validation = np.split(places, [len(probes), len(probes) + len(self.forget)])
        responses, utility = respond(models, self.feed, torch.tensor(rows, device=self.feed.device).long())
        place = np.full(len(self.feed.labels), -1)
        place[rows] = np.arange(len(rows))
        if (own := place[self.retained]).min(initial=0) >= 0:
            retained = [np.take_along_axis(each, own, 1) for each in (responses, utility)]
        else:
            retained = list(respond(models, self.feed, torch.tensor(self.retained, device=self.feed.device)))
        retained_responses, retained_utility = retained
        loss = self.feed.task.loss
        with np.errstate(invalid="ignore"):
            return Outcome(
                responses.take(asked, axis=1),
                utility[:, forget].mean(axis=1, dtype=np.float32),
                retained_utility.mean(axis=1, where=self.counted, dtype=np.float32),
                utility[:, validation].mean(axis=1, dtype=np.float32),
                loss(responses[:, forget]).mean(axis=1),
                loss(responses[:, validation]) @ self.mix,
                (loss(retained_responses) * self.retained_mix).sum(axis=1),
            )
