"""More training on the retained data alone, so that D_u fades."""

from collections.abc import Iterator

from ...training.stack import label_loss
from ..job import Job

PUBLISHED_RATE = 0.01


def unlearn(job: Job) -> Iterator[None]:
    descent = job.descent()
    for rate in job.cosine_rates():
        descent.epoch(job.retained, label_loss, rate)
        yield
