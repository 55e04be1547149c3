"""Finding the rate at which something starts to hold."""

import math
from collections.abc import Callable

STRIDE = 4.0
MOST_STRIDES = 9
BISECTIONS = 4
"""They narrow one stride to 9%."""


def threshold(holds: Callable[[float], bool], start: float) -> tuple[float | None, float | None]:
    """A rate at which `holds` is false, and one just above at which it is true.

    Either is None if there is no such rate within reach of `start`; the other is then the last one tried.
    """
    downward = holds(start)
    near = start
    for _ in range(MOST_STRIDES):
        far = near / STRIDE if downward else near * STRIDE
        if holds(far) != downward:
            break
        near = far
    else:
        return (None, near) if downward else (near, None)
    low, high = sorted((near, far))
    for _ in range(BISECTIONS):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high
