import numba
import numpy as np
import pytest

from dac_core.kernels import vectors

BITS = np.array([0, -1, 1, -(2**63), 0x1234_5678_9ABC_DEF0, 0, 96, -7], dtype=np.int64)


def test_integer_operations_equal_their_plain_forms():
    @numba.njit
    def apply(left, right, out):
        a, b = vectors.load(left, 0, 8), vectors.load(right, 0, 8)
        vectors.store(out, 0, a & b)
        vectors.store(out, 8, a | b)
        vectors.store(out, 16, a ^ b)
        vectors.store(out, 24, vectors.where_nonzero(a, 5))
        return vectors.any_nonzero(a), vectors.count_ones(left[4]), vectors.lowest_one(right[1])

    right, out = BITS[::-1].copy(), np.empty((4, 8), dtype=np.int64)
    assert apply(BITS, right, out) == (True, 32, 5)
    np.testing.assert_array_equal(out, [BITS & right, BITS | right, BITS ^ right, np.where(BITS, 5, 0)])
    assert not apply(np.zeros_like(BITS), right, out)[0]
    assert all(apply(single, right, out)[0] for single in np.eye(8, dtype=np.int64))


def test_float_operations_equal_their_plain_forms():
    @numba.njit
    def apply(bits, values, out):
        vector, two = vectors.load(values, 1, 16), np.float32(2)
        vectors.store(out, 0, vectors.full(16, two) + vector)
        vectors.store(out, 16, vectors.fill_where(bits, 0, two, vector))
        vectors.store(out, 32, vectors.fill_where(bits, 48, two, vector))

    values, out = np.arange(10, 27, dtype=np.float32), np.empty((3, 16), dtype=np.float32)
    for bits in BITS:
        apply(bits, values, out)
        filled = [np.where(bits >> (first + np.arange(16)) & 1, 2, values[1:]) for first in (0, 48)]
        np.testing.assert_array_equal(out, [values[1:] + 2, *filled])


def test_bounds_checks_cover_the_last_lane():
    @numba.njit(boundscheck=True)
    def any_from(values, start):
        return vectors.any_nonzero(vectors.load(values, start, 8))

    assert any_from(BITS, 0)
    with pytest.raises(IndexError):
        any_from(BITS, 1)
