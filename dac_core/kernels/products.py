"""A matrix product in which a row's result never depends on the other rows.

BLAS changes its order of summation with the number of rows, so a report's scores would differ in their last digits from
batch to batch. Its threads would also compete with those of the kernels.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import kernel
from dac_core.kernels.vectors import LANES, full, load, multiply_add, store

Floats = NDArray[np.float32]


def aligned(*shape: int) -> Floats:
    """An unfilled array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.empty(size + LANES, dtype=np.float32)
    start = -(buffer.ctypes.data // buffer.itemsize) % LANES
    return buffer[start : start + size].reshape(shape)


def as_panels(weight: Floats) -> Floats:
    """Lay ``weight`` (outputs, depth) out as (panels, depth, LANES), with zeros past the last output."""
    panels = aligned(math.ceil(len(weight) / LANES), weight.shape[1], LANES)
    panels[-1] = 0
    for panel, first in zip(panels, range(0, len(weight), LANES), strict=True):
        outputs = weight[first : first + LANES]
        panel[:, : len(outputs)] = outputs.T
    return panels


def multiply(rows: Floats, panels: Floats, out: Floats | None = None) -> Floats:
    """``rows`` (count, depth) times ``panels`` (panels, depth, LANES), as (count, panels × LANES)."""
    out = aligned(len(rows), len(panels) * LANES) if out is None else out
    _multiply(np.ascontiguousarray(rows), panels, out)
    return out


@kernel
def _multiply(rows: Floats, panels: Floats, out: Floats) -> None:
    count, depth = rows.shape
    stride, last = out.shape[1], count - 1
    # Six sums at once fill the registers and hide the latency of each. The last block repeats the last row.
    for a in range(0, count, 6):
        b, c, d, e, f = min(a + 1, last), min(a + 2, last), min(a + 3, last), min(a + 4, last), min(a + 5, last)
        for panel in range(len(panels)):
            sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = full(LANES, np.float32(0))
            for step in range(depth):
                weights = load(panels, (panel * depth + step) * LANES, LANES)
                sum_a = multiply_add(rows[a, step], weights, sum_a)
                sum_b = multiply_add(rows[b, step], weights, sum_b)
                sum_c = multiply_add(rows[c, step], weights, sum_c)
                sum_d = multiply_add(rows[d, step], weights, sum_d)
                sum_e = multiply_add(rows[e, step], weights, sum_e)
                sum_f = multiply_add(rows[f, step], weights, sum_f)
            store(out, a * stride + panel * LANES, sum_a)
            store(out, b * stride + panel * LANES, sum_b)
            store(out, c * stride + panel * LANES, sum_c)
            store(out, d * stride + panel * LANES, sum_d)
            store(out, e * stride + panel * LANES, sum_e)
            store(out, f * stride + panel * LANES, sum_f)
