"""Imported designs, faulty and sound, as membership and a trait of each model that its responses follow."""

import numpy as np
from scipy.special import expit

from tests.cubes import balanced


def coins(rng, chances, models, secrets):
    return rng.random((models, secrets)) < chances


def _repeats(times, order, changed=0.0):
    def make(rng, models, secrets):
        sets = order(np.arange(models // times), times)
        member = coins(rng, 0.5, models // times, secrets)[sets] ^ coins(rng, changed, len(sets), secrets)
        return member, rng.normal(size=(models // times, 12))[sets]

    return make


def _sizes(draw, effect):
    def make(rng, models, secrets):
        member = coins(rng, draw(rng, (models, 1)), models, secrets)
        return member, effect(member.mean(1, keepdims=True))

    return make


def _drift(shape, strength=1.0, drifting=None):
    def make(rng, models, secrets):
        trait, slopes = shape(rng, np.linspace(-1, 1, models))[:, None], strength * rng.normal(size=secrets)
        if drifting:
            slopes = np.where(np.arange(secrets) < drifting, strength, 0)
        return coins(rng, expit(trait * slopes), models, secrets), trait

    return make


FAULTY = {
    "listed twice": _repeats(2, np.tile),
    "four seeds": _repeats(4, np.repeat),
    "nearly the same sets": _repeats(2, np.tile, 0.05),
    "even sizes": _sizes(lambda rng, shape: rng.uniform(0.2, 0.8, shape), lambda size: size),
    "close sizes": _sizes(lambda rng, shape: rng.uniform(0.4, 0.6, shape), lambda size: size),
    "three sizes": _sizes(lambda rng, shape: rng.choice([0.1, 0.5, 0.9], shape), np.log1p),
    "a learning curve": _sizes(
        lambda rng, shape: rng.uniform(0.05, 0.9, shape), lambda size: (size + 0.02) ** -0.5
    ),
    "steady drift": _drift(lambda _, time: time, 1.5),
    "faint drift": _drift(lambda _, time: time, 0.5),
    "a few secrets drift": _drift(lambda _, time: time, 4, drifting=4),
    "waves": _drift(lambda _, time: np.sin(20 * time)),
    "two batches": _drift(lambda _, time: np.sign(time - 0.3)),
    "shuffled drift": _drift(lambda rng, time: rng.permutation(time), 1.5),
}


def _complements(rng, models, secrets):
    half = coins(rng, 0.5, models // 2, secrets)
    return np.vstack([half, ~half])


def _sorted_by_one(rng, models, secrets):
    member = coins(rng, 0.5, models, secrets)
    return member[np.argsort(member[:, 0])]


SOUND = {
    "coins": lambda rng, models, secrets: coins(rng, 0.5, models, secrets),
    "rare": lambda rng, models, secrets: coins(rng, 0.08, models, secrets),
    "uneven": lambda rng, models, secrets: coins(rng, rng.uniform(0.05, 0.95, secrets), models, secrets),
    "equal sizes": lambda rng, models, secrets: rng.random((models, secrets)).argsort(1) < secrets / 2,
    "half of the models": lambda rng, models, secrets: balanced(rng, models, secrets, models),
    "blocks": balanced,
    "reordered blocks": lambda rng, models, secrets: rng.permutation(balanced(rng, models, secrets)),
    "pairs": lambda rng, models, secrets: balanced(rng, models, secrets, 2),
    "complements": _complements,
    "households": lambda rng, models, secrets: coins(rng, 0.5, models, secrets).repeat(5, axis=1),
    "sorted by one secret": _sorted_by_one,
}


def imported(rng, member, trait=None, noise=0.5, leak=0.0):
    """Import arrays with 12 probes. Members of the last secret respond higher by `leak`."""
    mean = leak * member[:, -1:] + (0 if trait is None else (trait - trait.mean()) / trait.std())
    honest, dishonest = (mean + shift + noise * rng.normal(size=(len(member), 12)) for shift in (0, 1))
    return {"honest": honest, "dishonest": dishonest[None], "eta": np.array([0.5]), "member": member}
