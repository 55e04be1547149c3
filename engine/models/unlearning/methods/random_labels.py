"""One fixed wrong label for each sample of D_u, mixed with the retained data: `salun` without its mask."""

from collections.abc import Iterator

from ...training.stack import cross_entropy
from ..job import Job

PUBLISHED_RATE = 0.003


def unlearn(job: Job) -> Iterator[None]:
    descent = job.descent()
    for rate in job.cosine_rates():
        descent.epoch(job.mixed, lambda logits, batch: cross_entropy(logits, job.relabelled(batch)), rate)
        yield
