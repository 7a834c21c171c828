"""A matrix product on the calling thread.

BLAS would start threads that fight the pool's, and its thread limit belongs to the whole process. Here, too, an entry
is always summed in the same order, so it doesn't depend on which other rows or columns are computed with it.
"""

import numpy as np
from numpy.typing import NDArray

from dac_core.explain.vectors import full, load, multiply_add, store
from dac_core.kernels import kernel

# A tile of 6 rows by 16 columns fills AVX2's registers.
TILE_ROWS = 6
PANEL = 16

Floats = NDArray[np.float32]


def in_strips(matrix: Floats, height: int) -> Floats:
    """``matrix`` (rows, depth) as (strips, depth, height), padded with zero rows: the order that a product reads."""
    rows, depth = matrix.shape
    strips = -(-rows // height)
    padded = np.zeros((strips * height, depth), dtype=np.float32)
    padded[:rows] = matrix
    return np.ascontiguousarray(padded.reshape(strips, height, depth).transpose(0, 2, 1))


@kernel
def multiply(left: Floats, right: Floats, out: Floats, first_column: int) -> None:
    """Write ``a @ b.T`` to ``out[:, first_column:]``, given ``in_strips(a, TILE_ROWS)`` and ``in_strips(b, PANEL)``."""
    depth, columns = left.shape[1], out.shape[1]
    for panel in range(right.shape[0]):
        for strip in range(left.shape[0]):
            row0 = row1 = row2 = row3 = row4 = row5 = full(PANEL, np.float32(0))
            for step in range(depth):
                values = load(right, (panel * depth + step) * PANEL, PANEL)
                row0 = multiply_add(left[strip, step, 0], values, row0)
                row1 = multiply_add(left[strip, step, 1], values, row1)
                row2 = multiply_add(left[strip, step, 2], values, row2)
                row3 = multiply_add(left[strip, step, 3], values, row3)
                row4 = multiply_add(left[strip, step, 4], values, row4)
                row5 = multiply_add(left[strip, step, 5], values, row5)
            corner = strip * TILE_ROWS * columns + first_column + panel * PANEL
            store(out, corner, row0)
            store(out, corner + columns, row1)
            store(out, corner + 2 * columns, row2)
            store(out, corner + 3 * columns, row3)
            store(out, corner + 4 * columns, row4)
            store(out, corner + 5 * columns, row5)
