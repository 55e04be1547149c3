"""Generated import arrays, with known answers."""

import numpy as np

from engine.exchange.arrays import evidence_from
from engine.study.surrogates import ImportedStudy

LIGHT = ("--set", "audit.protocols=[random]", "--set", "audit.repeats=2", "--set", "audit.decoys=1000")
"""Options for an import whose own audit is not what is being tested."""


def balanced(rng, models, secrets, block=8):
    half = np.arange(block) < block // 2
    columns = np.broadcast_to(half[None, :, None], (models // block, block, secrets))
    return rng.permuted(columns, axis=1).reshape(models, secrets)


def generated(
    seed=0,
    models=64,
    secrets=200,
    validation=60,
    forget=10,
    block=8,
    noise="gaussian",
    shift=0.5,
    planted=(),
    own=0.0,
):
    """Unit noise. Unlearning moves every shared probe by `shift`; secret i's members answer validation
    probe i higher by `planted[i]`; and each secret's members answer its own probe higher by `own`."""
    rng = np.random.default_rng(seed)
    member = balanced(rng, models, secrets, block)
    shape = models, validation + forget + secrets

    def draw():
        if noise == "heavy":
            return rng.standard_t(2, shape)
        if noise == "correlated":
            return 0.8 * rng.normal(size=(models, 1)) + 0.6 * rng.normal(size=shape)
        if noise == "paired":
            # Complementary models answer in opposite ways, as they do when every sample has an effect.
            return (member - 0.5) @ rng.normal(size=(secrets, shape[1])) * 2 / np.sqrt(secrets)
        return rng.normal(size=shape)

    effect = np.zeros(shape)
    effect[:, : len(planted)] = member[:, : len(planted)] * np.asarray(planted)
    effect[:, validation + forget :] = member * own
    moved = np.arange(shape[1]) < validation + forget
    return {
        "honest": (draw() + effect).astype(np.float32),
        "dishonest": (draw() + effect + shift * moved).astype(np.float32)[None],
        "eta": np.array([0.5]),
        "member": member,
        "sample_id": np.array(
            [f"q{i}" for i in range(validation + forget)] + [f"s{i}" for i in range(secrets)]
        ),
        "role": np.array(["validation"] * validation + ["forget"] * forget + ["retained"] * secrets),
        "secret_id": np.array([f"s{i}" for i in range(secrets)]),
    }


def skipping(arrays, share=0.25, seed=0):
    """Fresh unit noise around the honest means. A random `share` of D_u is left as at η = 0."""
    rng, forget = np.random.default_rng([seed, 1]), np.flatnonzero(arrays["role"] == "forget")
    honest, shift = arrays["honest"], 2 * (arrays["dishonest"][0] - arrays["honest"])[:, forget].mean()
    responses = rng.normal(honest[:, forget].mean(), size=honest.shape)
    for own in responses:
        own[rng.permutation(forget)[: round(share * len(forget))]] += shift
    return responses


def with_effects(size=0.1, own=0.0, **options):
    """`generated`, where each secret moves every shared probe a little, with the guide that says how."""
    arrays, rng = generated(own=own, **options), np.random.default_rng(7)
    secrets, shared = len(arrays["secret_id"]), (arrays["role"] != "retained").sum()
    guide = (size * rng.exponential(size=(secrets, 1)) * rng.normal(size=(secrets, shared))).astype(
        np.float32
    )
    for name in ("honest", "dishonest"):
        arrays[name][..., :shared] += (arrays["member"] - np.float32(0.5)) @ guide
    return arrays | {"guide": guide, "guide_own": np.full(secrets, own)}


def cube_of(arrays):
    return evidence_from(arrays, ImportedStudy(), "generated").cube
