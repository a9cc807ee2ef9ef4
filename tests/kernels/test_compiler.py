"""What the compiler writes in place of numba's own code does what Python does.

These also fail when one of numba's private names that it uses has gone.
"""

import sys
from itertools import product

import numpy as np

from arcspan.kernels.compiled import compiled


@compiled
def walk(start, stop, step):
    count = total = 0
    for value in range(start, stop, step):
        count, total = count + 1, total * 3 + value
    return count, total


def test_ranges():
    for limits in product(range(-4, 5), range(-4, 5), (-3, -2, -1, 1, 2, 3)):
        assert walk(*limits) == walk.py_func(*limits)


@compiled
def mix(matrix, row, column):
    matrix[row, -1] = max(matrix[row, column], matrix[0][column], -1) // 2
    return min(matrix[-1, column] % 3, row, 1.5), matrix[:, column][row] ** 2


def test_indexing_and_arithmetic():
    matrix = np.random.default_rng(0).integers(-9, 9, (3, 4), np.int32)
    for row, column, order in product(range(-3, 3), range(-4, 4), "CF"):
        ours, plain = matrix.copy(order), matrix.copy(order)
        assert mix(ours, row, column) == mix.py_func(plain, row, column)
        assert ours.tolist() == plain.tolist()


@compiled
def tail(values):
    return values[1:]


@compiled
def doubled(values):
    out = np.empty(len(values), np.float64)
    for index in range(len(values)):
        out[index] = 2 * values[index]
    return out


@compiled
def last(values):
    return values[-1]


@compiled
def nested(values):
    return last(doubled(tail(values))) + last(tail(values))


def test_references_are_counted_where_an_array_is_made_or_returned():
    values = np.arange(3.0)
    before = sys.getrefcount(values)
    assert (nested(values), last(values)) == (6, 2)
    assert sys.getrefcount(values) == before
    view = tail(values)
    assert sys.getrefcount(values) == before + 1
    del values
    assert view.tolist() == [1, 2]
