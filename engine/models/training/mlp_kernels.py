"""Triton kernels for stacked ReLU MLPs. Every width is a multiple of its tile, and arrays are contiguous.

A stacked step is bound by memory traffic over the weights, so these keep that small. A float32 weight is
held as its nearest bfloat16 (`high`), which the products read, and the 16 bits that it leaves over
(`low`). The weights' gradient never reaches memory: the product that makes it applies it.
"""

import triton
import triton.language as tl


@triton.jit
def layer_product(
    signal: tl.tensor,
    high: tl.tensor,
    extra: tl.tensor,
    out: tl.tensor,
    batch: tl.tensor,
    DEPTH: tl.constexpr,
    WIDTH: tl.constexpr,
    BACKWARD: tl.constexpr,
    RELU: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """From `signal` (G × B × DEPTH) to `out` (G × B × WIDTH).

    Forward it is signal · Wᵀ plus the bias, `extra`. Backward it is signal · W, where `extra` is positive.
    """
    model = tl.program_id(2).to(tl.int64)
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    inner = tl.arange(0, STEP)
    real = rows[:, None] < batch
    left = signal + model * batch * DEPTH + rows[:, None] * DEPTH + inner[None, :]
    if BACKWARD:
        right = high + model * DEPTH * WIDTH + inner[:, None] * WIDTH + columns[None, :]
    else:
        right = high + model * DEPTH * WIDTH + inner[:, None] + columns[None, :] * DEPTH
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(DEPTH // STEP):
        total = tl.dot(tl.load(left, real, 0.0), tl.load(right), total)
        left += STEP
        right += STEP * WIDTH if BACKWARD else STEP
    places = rows[:, None] * WIDTH + columns[None, :]
    if BACKWARD:
        total = tl.where(tl.load(extra + model * batch * WIDTH + places, real, 0.0) > 0, total, 0.0)
    else:
        total += tl.load(extra + model * WIDTH + columns)[None, :]
        if RELU:
            total = tl.where(total < 0, 0.0, total)
    tl.store(out + model * batch * WIDTH + places, total.to(out.dtype.element_ty), real)


@triton.jit
def layer_update(
    signal: tl.tensor,
    error: tl.tensor,
    high: tl.tensor,
    low: tl.tensor,
    velocity: tl.tensor,
    mask: tl.tensor,
    bias: tl.tensor,
    bias_velocity: tl.tensor,
    bias_mask: tl.tensor,
    batch: tl.tensor,
    rate: tl.tensor,
    momentum: tl.tensor,
    decay: tl.tensor,
    OUTPUTS: tl.constexpr,
    INPUTS: tl.constexpr,
    MASKED: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """An SGD step along errorᵀ · signal, for `signal` G × B × INPUTS and `error` G × B × OUTPUTS."""
    model = tl.program_id(2).to(tl.int64)
    rows = tl.program_id(1) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    error += model * batch * OUTPUTS
    signal += model * batch * INPUTS
    gradient = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, batch, STEP):
        samples = start + tl.arange(0, STEP)
        left = tl.load(error + rows[:, None] + samples[None, :] * OUTPUTS, samples[None, :] < batch, 0.0)
        right = tl.load(signal + samples[:, None] * INPUTS + columns[None, :], samples[:, None] < batch, 0.0)
        gradient = tl.dot(left, right, gradient)

    high += model * OUTPUTS * INPUTS
    low += model * OUTPUTS * INPUTS
    velocity += model * OUTPUTS * INPUTS
    places = rows[:, None] * INPUTS + columns[None, :]
    bits = (tl.load(high + places).to(tl.int32) << 16) + tl.load(low + places).to(tl.int32)
    weight = bits.to(tl.float32, bitcast=True)
    change = momentum * tl.load(velocity + places).to(tl.float32) + gradient + decay * weight
    if MASKED:
        change = tl.where(tl.load(mask + model * OUTPUTS * INPUTS + places) != 0, change, 0.0)
    bits = (weight - rate * change).to(tl.int32, bitcast=True)
    tl.store(velocity + places, change.to(tl.bfloat16))
    tl.store(high + places, ((bits + 0x8000) >> 16).to(tl.int16))
    tl.store(low + places, bits.to(tl.int16))

    if tl.program_id(0) == 0:
        own = model * OUTPUTS + rows
        offset = tl.load(bias + own)
        step = momentum * tl.load(bias_velocity + own) + decay * offset
        for start in range(0, batch, STEP):
            samples = start + tl.arange(0, STEP)
            errors = tl.load(
                error + samples[:, None] * OUTPUTS + rows[None, :], samples[:, None] < batch, 0.0
            )
            step += tl.sum(errors.to(tl.float32), axis=0)
        if MASKED:
            step = tl.where(tl.load(bias_mask + own) != 0, step, 0.0)
        tl.store(bias_velocity + own, step)
        tl.store(bias + own, offset - rate * step)
