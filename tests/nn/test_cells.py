"""The layers and connections, against values worked out by hand and what their callers rely on."""

import math

import pytest
import torch
from torch.testing import assert_close

from arcspan.nn.cells import Connection, recurrent_layer

CELLS = ["elman", "scrn", "gru", "lstm"]
STEPS = 300  # over twice as many as the slow units of an SCRN take in one product


def random_layer(cell):
    torch.manual_seed(0)
    return recurrent_layer(cell, 5, 8), torch.randn(3, STEPS, 5)


def zeroed(module):
    for parameter in module.parameters():
        parameter.detach().zero_()
    return module


@pytest.mark.parametrize("cell", CELLS)
def test_a_sequence_can_be_read_in_parts_by_passing_the_state_on(cell):
    layer, inputs = random_layer(cell)
    whole, last = layer(inputs)
    assert whole.shape == (3, STEPS, 8)
    assert [part.shape for part in last] == [(1, 3, size) for size in layer.state_sizes]
    state, parts = tuple(map(torch.zeros_like, last)), []
    for part in inputs.split([1, 2, 140, STEPS - 143], dim=1):
        outputs, state = layer(part, state)
        parts.append(outputs)
    assert_close(torch.cat(parts, dim=1), whole)
    assert_close(state, last)


@pytest.mark.parametrize("cell", CELLS)
def test_an_input_reaches_only_the_later_outputs_of_its_own_sequence(cell):
    layer, inputs = random_layer(cell)
    before = layer(inputs)[0]
    inputs[1, 4] += 1
    changed = (layer(inputs)[0] != before).any(dim=2)
    assert changed[1, 4:7].all()
    assert not changed[1, :4].any() and not changed[[0, 2]].any()


@pytest.mark.parametrize(
    ("cell", "outputs", "last"),
    [
        ("elman", [[0] * 4, [0] * 4], [0]),
        ("scrn", [[0, 0, 0, 2 * 0.95], [0, 0, 0, 2 * 0.95**2]], [0, 2 * 0.95**2]),
        ("gru", [[1 / 2] * 4, [1 / 4] * 4], [1 / 4]),
        (
            "lstm",
            [[math.tanh(1) / 2] * 4, [math.tanh(1 / 2) / 2] * 4],
            [math.tanh(1 / 2) / 2, 1 / 2],
        ),
    ],
)
def test_without_weights_each_cell_forgets_at_its_own_rate(cell, outputs, last):
    """Every gate is then 1/2. The first part of the state starts at 1, and any second at 2."""
    layer = zeroed(recurrent_layer(cell, 3, 4))
    state = tuple(torch.full((1, 1, size), 1.0 + at) for at, size in enumerate(layer.state_sizes))
    found, state = layer(torch.ones(1, 2, 3), state)
    assert_close(found[0], torch.tensor(outputs, dtype=torch.float32))
    assert [part.mean().item() for part in state] == pytest.approx(last)


def test_an_scrn_follows_its_equations_one_step_at_a_time():
    layer, inputs = random_layer("scrn")
    h, s = torch.randn(3, 6), torch.randn(3, 2)
    outputs, last = layer(inputs, (h[None], s[None]))
    a, p = layer.fast.weight_ih_l0.split([5, 2], dim=1)
    r, bias = layer.fast.weight_hh_l0, layer.fast.bias_ih_l0 + layer.fast.bias_hh_l0
    expected = []
    for x in inputs.unbind(1):
        s = 0.05 * x @ layer.slow.weight.T + 0.95 * s
        h = (x @ a.T + s @ p.T + h @ r.T + bias).tanh()
        expected.append(torch.cat([h, s], dim=1))
    assert_close(outputs, torch.stack(expected, dim=1))
    assert_close(last, (h[None], s[None]))


def joined(connection, inputs, outputs):
    result = connection(torch.tensor([[inputs]]).float(), torch.tensor([[outputs]]).float())
    assert result.shape == (1, 1, connection.size)
    return result[0, 0].tolist()


@pytest.mark.parametrize(
    ("kind", "inputs", "expected"),
    [
        ("plain", [1, 2], [10, 20]),
        ("plain", [1, 2, 3], [10, 20]),
        ("residual", [1, 2], [11, 22]),
        ("dense", [1, 2], [1, 2, 10, 20]),
        ("dense", [1, 2, 3], [1, 2, 3, 10, 20]),
    ],
)
def test_connections_without_weights(kind, inputs, expected):
    connection = Connection(kind, len(inputs), 2)
    assert not list(connection.parameters())
    assert joined(connection, inputs, [10, 20]) == expected


def test_a_highways_gate_reads_the_input_and_opens_to_the_output():
    connection = zeroed(Connection("highway", 3, 3))
    connection.gate.weight.detach()[:2, 0] = torch.tensor([50, -50])  # open, and shut
    connection.gate.bias.detach()[2] = math.log(3)  # three quarters open
    assert joined(connection, [1, 2, 4], [10, 20, 40]) == pytest.approx([10, 2, 31])
    assert joined(connection, [-1, 2, 4], [10, 20, 40]) == pytest.approx([-1, 20, 31])


@pytest.mark.parametrize(("kind", "expected"), [("residual", [14, 23]), ("highway", [7, 11.5])])
def test_an_input_of_another_size_passes_through_a_linear_shortcut(kind, expected):
    connection = zeroed(Connection(kind, 3, 2))
    connection.shortcut.weight.detach()[:] = torch.tensor([[0, 0, 1], [1, 1, 0]])
    assert joined(connection, [1, 2, 4], [10, 20]) == pytest.approx(expected)
