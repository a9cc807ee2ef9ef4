import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcspan.kernels import matmul, tiles
from arcspan.kernels.compiled import compiles_for
from arcspan.kernels.matmul import COARSE, FINE, MAX_INPUTS, Dense, Precision, Rows
from arcspan.kernels.softmax import argmax_and_softmax
from arcspan.store.weights import quantise

# Rows, inputs and outputs, around the sizes of a tile and of a block of rows.
SHAPES = [(0, 5, 3), (1, 1, 1), (3, 17, 33), (4, 48, 64), (7, 50, 96), (101, 130, 160)]


def check_against_integers(affine, dtype):
    """With scales of 1 and whole biases, the floats are the exact sums."""
    random = np.random.default_rng(0)
    for rows, inputs, outputs in SHAPES:
        weight, values = (random.integers(-127, 128, (n, inputs)) for n in (outputs, rows))
        weight[0], values[:1] = 127, -127  # the sum that is farthest from 0
        bias = random.integers(-9, 9, outputs)
        layer = Dense.of(weight, np.ones(outputs), bias, Precision(127.0, dtype))
        stored = np.pad(values, ((0, 0), (0, layer.inputs - inputs))) + 128 * (dtype is np.uint8)
        out = np.full((rows + 1, layer.width), 0.5, np.float32)
        affine(stored.astype(dtype), np.ones(rows, np.float32), layer.panels, out, rows)
        assert out[:rows, :outputs].tolist() == (values @ weight.T + bias).tolist()
        assert (out[rows] == 0.5).all()


@pytest.mark.parametrize("tile", tiles.TILES, ids=lambda tile: tile.name)
def test_each_tile_gives_the_sums_of_plain_integers(tile, monkeypatch):
    if not all(map(compiles_for, tile.needs)):
        pytest.skip(f"this processor lacks {tile.needs}")
    monkeypatch.setitem(tiles.CHOSEN, tile.bits, tile)
    uncached = numba.njit(matmul.affine.py_func)
    check_against_integers(uncached, np.uint8 if tile.bits == 8 else np.int16)


GENERIC = """
from tests.kernels.test_matmul import COARSE, check_against_integers, matmul, tiles
check_against_integers(matmul.affine, COARSE.dtype)
print(*(tile.name for tile in tiles.CHOSEN.values()))
"""


@pytest.mark.parametrize("setting", [{"NUMBA_CPU_NAME": "generic"}, {"NUMBA_ENABLE_AVX": "0"}])
def test_a_generic_processor_gets_the_portable_tile(setting, request):
    environment = os.environ | setting
    environment.pop("NUMBA_CPU_FEATURES", None)
    command, root = [sys.executable, "-c", GENERIC], request.config.rootpath
    assert subprocess.check_output(command, env=environment, cwd=root, text=True) == "portable\n"


@given(st.integers(0, 140), st.integers(1, 70), st.integers(1, 40), st.sampled_from([FINE, COARSE]))
def test_a_layer_errs_only_by_rounding_and_not_by_its_batch(rows, inputs, outputs, precision):
    random = np.random.default_rng([rows, inputs, outputs])
    weight, scales = quantise(random.standard_normal((outputs, inputs), np.float32))
    bias = random.standard_normal(outputs, np.float32)
    values = random.standard_normal((rows, inputs), np.float32)
    layer = Dense.of(weight, scales, bias, precision)
    steps = abs(values).max(axis=1, keepdims=True) / precision.levels
    error = abs(layer(values) - (values @ (weight.T * scales) + bias))
    assert (error <= steps / 2 * abs(weight.T * scales).sum(axis=0) + 1e-4).all()
    assert (layer(values[1:2]) == layer(values)[1:2]).all()


def test_bytes_and_pairs_give_the_same_outputs():
    """So a model parses alike with VNNI and without."""
    random = np.random.default_rng(0)
    weight = quantise(random.standard_normal((40, 96), np.float32))
    values = random.standard_normal((9, 96), np.float32)
    pairs = Dense.of(*weight, None, COARSE._replace(dtype=np.int16))
    assert Dense.of(*weight)(values).tolist() == pairs(values).tolist()


@pytest.mark.parametrize("precision", [FINE, COARSE], ids=["fine", "coarse"])
def test_the_largest_sum_does_not_overflow(precision):
    layer = Dense.of(np.full((1, MAX_INPUTS), 127, np.int8), np.ones(1), None, precision)
    assert layer(np.ones((1, MAX_INPUTS), np.float32))[0, 0] == pytest.approx(127 * MAX_INPUTS)


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Dense.of(np.ones((1, 64), np.int8), np.ones(1))(Rows.of(np.ones((1, 48), np.float32)))


@pytest.mark.parametrize("width", [1, 15, 16, 50])
def test_the_softmax_is_numpys(width):
    logits = np.random.default_rng(width).integers(-40, 40, (30, width)).astype(np.float32) / 3
    logits[1, 1:] = -np.inf
    weights = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
    best, probabilities = argmax_and_softmax(logits)
    assert best.tolist() == logits.argmax(axis=1).tolist()  # of equal ones, the first
    np.testing.assert_allclose(probabilities, weights / weights.sum(axis=1)[:, None], 1e-5, 1e-12)
