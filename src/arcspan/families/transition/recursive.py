"""The recursive transition parser at parse time. Each state holds the vector of its top tree.

`training.recursive` has the equations.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from arcspan.families.transition.arc_standard import ACTION, B0, BELOW, PREVIOUS, SHIFT, TOP
from arcspan.families.transition.beam import Search, advance, frontier
from arcspan.families.transition.decoder import Scorer
from arcspan.families.transition.inventory import Inventory, TaggedWords
from arcspan.families.transition.parser import TransitionParser
from arcspan.families.transition.stored import StoredModel
from arcspan.kernels.arrays import Array
from arcspan.kernels.matmul import FINE, relu
from arcspan.store.weights import Weights

HORIZON = 3  # trees on the stack, and words in the queue


def operands(states: Array, reduced: Array, lefts: int) -> tuple[Array, Array]:
    """For states made by an arc, the states whose top trees were its head and its dependent."""
    upper = states[reduced, PREVIOUS]
    under, left = states[upper, BELOW], states[reduced, ACTION] <= lefts
    return np.where(left, upper, under), np.where(left, under, upper)


def stack(states: Array, chosen: Array) -> Array:
    """The states `[chosen, HORIZON]` whose top trees are s0, s1 and s2."""
    under = states[chosen, BELOW]
    return np.stack([chosen, under, states[under, BELOW]], axis=1)


class RecursiveScorer:
    def __init__(self, weights: Weights, inventory: Inventory, words: int) -> None:
        self._words, self._tags = weights["words.weight"], weights["tags.weight"]
        self._arcs, self._nothing = weights["arcs.weight"], weights["nothing"]
        # Rounding errors would add up along the tree, so the activations keep 16 bits.
        self._leaf, self._compose, self._hidden, self._output = map(
            partial(weights.dense, precision=FINE), ("leaf", "compose", "hidden", "output")
        )
        if (len(self._words), self._output.outputs) != (words, inventory.actions):
            raise ValueError("the network does not fit the vocabulary and the labels")

    def __call__(self, search: Search, words: TaggedWords) -> None:
        embedded = np.hstack([self._words[words.ids], self._tags[words.tags]])
        leaves = np.vstack([np.tanh(self._leaf(embedded)), self._nothing])  # NONE indexes the last
        states = search.states
        trees = np.empty((len(states), len(self._nothing)), np.float32)
        for step in range(search.steps):
            count = frontier(search, step)
            live = search.live[:count]
            trees[live] = leaves[states[live, TOP]]
            if len(reduced := live[states[live, ACTION] > SHIFT]):
                heads, dependents = operands(states, reduced, search.lefts)
                composed = self._compose(np.hstack([trees[heads], trees[dependents]]))
                trees[reduced] = np.tanh(composed + self._arcs[states[reduced, ACTION]])
            seen = [trees[stack(states, live)], leaves[search.contexts[:count, B0 : B0 + HORIZON]]]
            hidden = self._hidden(np.hstack(seen).reshape(count, -1))
            search.scores[:count, : search.actions] = self._output(relu(hidden))
            advance(search, step)


class RecursiveTransitionParser(TransitionParser):
    def _open_scorer(self, stored: StoredModel) -> Scorer:
        return RecursiveScorer(stored.weights, stored.inventory, stored.vocabulary_size)
