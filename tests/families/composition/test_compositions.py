"""Each network against its paper's equations, written out for one node at a time."""

import numpy as np
import pytest
import torch
from torch.func import functional_call

from arcspan.families.composition.compositions import Deep, NeuralTensor, Plain, TreeLSTM
from arcspan.families.composition.dependency_tree import DependencyTree, ranking_loss

EMBEDDING, SIZE, WORDS = 4, 3, 9
# Three trees: ((0 1) (2 3)), (4 (5 (6 7))), and the word 8 alone.
PAIRS = np.array([[0, 1], [2, 3], [9, 10], [6, 7], [5, 12], [4, 13]])
HEADS = np.array([2, 2, 3, -1, 3, 7, 7, 4, -1])
RELATIONS = np.array([1, 2, 0, 0, 2, 1, 1, 0, 0])


def drawn(network):
    torch.manual_seed(0)
    for parameter in network.double().parameters():
        torch.nn.init.normal_(parameter, std=0.6)
    return network, torch.randn(WORDS, EMBEDDING, dtype=torch.float64)


def plain(network, words):
    join, leaf = network.composer.join, network.leaf
    nodes = [torch.tanh(leaf.weight @ x + leaf.bias) for x in words]
    for left, right in PAIRS:
        both = torch.cat([nodes[left], nodes[right]])
        total = join.weight @ both + join.bias
        if isinstance(network, NeuralTensor):
            slices = network.scale * network.slices.weight.view(SIZE, 2 * SIZE, 2 * SIZE)
            total = total + torch.stack([both @ each @ both for each in slices])
        nodes.append(total.tanh())
    return nodes


def deep(network, words):
    word_left, word_right, word_up = network.from_words.weight.chunk(3)
    below = None
    for layer, (join, bias) in enumerate(zip(network.joins, network.biases, strict=True)):
        phrase_left, phrase_right = join.weight.chunk(2, dim=1)
        nodes = []
        for node in range(WORDS + len(PAIRS)):
            if layer == 0 and node < WORDS:
                nodes.append(words[node])
                continue
            total = bias
            if layer:
                untied = layer == 1 and node < WORDS
                total = (
                    total + (word_up if untied else network.lifts[layer - 1].weight) @ below[node]
                )
            if node >= WORDS:
                left, right = PAIRS[node - WORDS]
                total = (
                    total + (word_left if not layer and left < WORDS else phrase_left) @ nodes[left]
                )
                untied = layer == 0 and right < WORDS
                total = total + (word_right if untied else phrase_right) @ nodes[right]
            nodes.append(total.relu())
        below = nodes
    return below


def tree_lstm(network, words):
    names = ("u", "i", "o", "left", "right")
    w = dict(zip(names, network.leaf.weight.chunk(3), strict=False))
    u = dict(zip(names, network.join.weight.chunk(5), strict=True))
    b = dict(zip(names, network.join.bias.chunk(5), strict=True))
    outputs, cells = [], []
    for node in range(WORDS + len(PAIRS)):
        if node < WORDS:
            gate, kept = {name: w[name] @ words[node] + b[name] for name in w}, 0
        else:
            left, right = PAIRS[node - WORDS]
            gate = {x: u[x] @ torch.cat([outputs[left], outputs[right]]) + b[x] for x in names}
            kept = gate["left"].sigmoid() * cells[left] + gate["right"].sigmoid() * cells[right]
        cells.append(gate["i"].sigmoid() * gate["u"].tanh() + kept)
        outputs.append(gate["o"].sigmoid() * cells[-1].tanh())
    return outputs


def dependency_tree(network, words):
    matrices, nodes = network.relations.view(-1, EMBEDDING, EMBEDDING), {}
    for node in (0, 1, 2, 5, 6, 7, 4, 3, 8):  # dependents first
        total = network.word @ words[node] + network.bias
        for dependent in np.flatnonzero(node == HEADS):
            total = total + matrices[RELATIONS[dependent]] @ nodes[dependent]
        nodes[node] = total.tanh() / total.tanh().norm()
    return [nodes[node] for node in range(WORDS)]


CASES = {
    "plain": (lambda: Plain(EMBEDDING, SIZE), plain, (PAIRS,)),
    "tensor": (lambda: NeuralTensor(EMBEDDING, SIZE), plain, (PAIRS,)),
    "deep": (lambda: Deep(EMBEDDING, SIZE, 3), deep, (PAIRS,)),
    "tree-lstm": (lambda: TreeLSTM(EMBEDDING, SIZE), tree_lstm, (PAIRS,)),
    "dependency": (lambda: DependencyTree(EMBEDDING, 3), dependency_tree, (HEADS, RELATIONS)),
}
each_network = pytest.mark.parametrize(("make", "equations", "shape"), CASES.values(), ids=CASES)


@each_network
def test_every_node_follows_the_equations(make, equations, shape):
    network, words = drawn(make())
    expected = torch.stack(equations(network, words))
    assert expected[-3:].abs().sum() > 0.1
    torch.testing.assert_close(network(words, *shape), expected)


@each_network
def test_gradients_through_structure_match_finite_differences(make, equations, shape):
    network, words = drawn(make())
    names, values = zip(*network.named_parameters(), strict=True)

    def run(words, *values):
        return functional_call(network, dict(zip(names, values, strict=True)), (words, *shape))

    assert torch.autograd.gradcheck(run, (words.requires_grad_(), *values), fast_mode=True)


@each_network
def test_a_lone_word_and_mixed_precision(make, equations, shape):
    network, words = drawn(make())
    alone = (PAIRS[:0],) if len(shape) == 1 else (HEADS[-1:], RELATIONS[-1:])
    exact = network(words, *shape)
    torch.testing.assert_close(network(words[-1:], *alone)[0], exact[WORDS - 1])
    with torch.autocast("cpu", torch.bfloat16):
        rough = network.float()(words.float(), *shape)
    rough.sum().backward()
    torch.testing.assert_close(rough.double(), exact, atol=0.1, rtol=0.1)


def test_the_ranking_loss_weighs_the_mean_violation_by_its_rank():
    scores = torch.tensor([[2.0, 0.5, 0.9, 0.0], [0.0, 1.0, 0.5, -3.0], [1.0, 1.0, 2.0, 1.0]])
    expected = [0, (1 + 1 / 2) * (0.5 + 1.5) / 2, (1 + 1 / 2 + 1 / 3) * (1 + 1 + 2) / 3]
    assert ranking_loss(scores, torch.tensor([0, 2, 3])).tolist() == pytest.approx(expected)
    torch.manual_seed(0)
    scores = torch.randn(5, 6, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: ranking_loss(x, torch.arange(5)), (scores,))
