"""Dependency graphs as flat arrays, with Semgrex's relations.

The words are the first nodes. Then each arc is two more: a step down from the head and a step up
from the dependent. So an arc's label is tested, and an arc is named, as any node is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from arcspan.document import UsageError
from arcspan.enhanced.on_demand import with_graph
from arcspan.kernels.arrays import Ints
from arcspan.patterns.conditions import ARC_END, Link
from arcspan.patterns.dependency import DependencyNodes, by_position
from arcspan.patterns.matches import SentenceRef
from arcspan.patterns.nodes import Column, Nodes, numbered
from arcspan.patterns.relations import Mask, Ranges, Relation
from arcspan.patterns.walks import Composed, Walks

MOST_LEAST_DISTANCE = 100  # a walk around a cycle never ends, and each step visits the whole batch

Arcs = Iterable[tuple[int, int, str | None]]  # the ids of a head and its dependent, and the label


def basic_arcs(entry: SentenceRef) -> Arcs:
    sentence = entry.sentence
    pairs = enumerate(zip(sentence.columns.head, sentence.columns.deprel, strict=True), 1)
    return [(h, id, label) for id, (h, label) in pairs if h is not None and 0 <= h <= len(sentence)]


def graph_arcs(entry: SentenceRef) -> Arcs:
    """The arcs of the enhanced graph, without those to and from empty nodes."""
    for word in with_graph(entry.sentence, entry.source).words:
        for head, label in word.enhanced_heads:
            yield 0 if head is None else head.id, word.id, label


class GraphNodes(Nodes):
    """The words of some sentences, and the steps along the arcs that `arcs_of` gives."""

    def __init__(
        self, entries: Sequence[SentenceRef], arcs_of: Callable[[SentenceRef], Arcs]
    ) -> None:
        self._words = words = DependencyNodes(entries)
        self._count = count = len(words.sentence_of)
        arcs, roots = [], []
        for entry, start in zip(entries, words.offsets.tolist(), strict=False):
            for head, dependent, label in arcs_of(entry):
                if head:
                    arcs.append((start + head - 1, start + dependent - 1, label))
                else:
                    roots.append(start + dependent - 1)
        self._heads, self._dependents = (
            np.fromiter((arc[end] for arc in arcs), np.int64, len(arcs)) for end in (0, 1)
        )
        labels, ids = numbered((arc[2] for arc in arcs), len(arcs))
        self._labels = Column([None, *labels], np.concatenate([np.full(count, -1), ids, ids]) + 1)

        self._all = np.arange(count + 2 * len(arcs))
        self._is_word = self._all < count
        self._down = ~self._is_word & (self._all < count + len(arcs))
        self._sources = np.concatenate([self._all[:count], self._heads, self._dependents])
        self._targets = np.concatenate([self._all[:count], self._dependents, self._heads])
        self.offsets = words.offsets  # of the words alone
        self.sentence_of = words.sentence_of[self._sources]
        self.roots = np.isin(self._all, roots)
        self.searched = self._is_word & np.broadcast_to(words.searched, count)[self._sources]

    def column(self, attribute: str) -> Column:
        if attribute == "label":
            return self._labels
        column = self._words.column(attribute)
        return column._replace(ids=column.ids[self._sources])

    def codes(self) -> Ints:
        return self._words.codes()[self._sources]

    def _steps(self, allowed: Mask) -> Ranges:
        """From each word to the allowed steps that start there."""
        keys = np.where(self._is_word, -1, self._sources)
        return Ranges.keyed(keys, self._all, self._all + 1, allowed)

    def relation(self, link: Link, via: Mask) -> Relation:
        ends = Ranges.to(self._targets)
        if link.symbol == ARC_END:
            return ends
        if link.symbol[0] == "$":
            return Composed(self._steps(~self._down), Composed(self._sisters(link.symbol), ends))
        if link.symbol[0] in "<>":
            last = self._last_steps(link, via)
            return last if link.to_arc else Composed(last, ends)
        starts, beyond = self.offsets[self.sentence_of], self.offsets[self.sentence_of + 1]
        return by_position(link.symbol, starts, beyond)

    def _sisters(self, symbol: str) -> Ranges:
        """From each step up to the steps down from the same head, on one side of its word."""
        size = self._count + 2
        keys = np.where(self._down, self._sources * size + self._targets + 1, -1)
        first = self._targets * size
        own = first + self._sources + 1
        least, beyond = {
            "$++": (own + 1, first + size),
            "$--": (first, own),
            "$+": (own + 1, own + 2),
            "$-": (own - 1, own),
        }[symbol]
        return Ranges.keyed(keys, least, beyond)

    def _last_steps(self, link: Link, via: Mask) -> Relation:
        """From each word to the steps with which the link can end."""
        symbol, down = link.symbol, link.symbol[0] == ">"
        if symbol != "<>":
            via = via & (self._down == down)
        if symbol[1:] == "++":
            via = via & (self._targets > self._sources)
        elif symbol[1:] == "--":
            via = via & (self._targets < self._sources)
        if symbol not in ("<<", ">>"):
            return self._steps(via)
        least, most = link.numbers or (1, 1 << 62)
        if least > MOST_LEAST_DISTANCE:
            raise UsageError(
                f"in the enhanced graph or with a named relation, the smaller distance before "
                f"{symbol} may be {MOST_LEAST_DISTANCE} at most, not {least}"
            )
        arcs = (self._heads, self._dependents) if down else (self._dependents, self._heads)
        return Composed(Walks(*arcs, len(self._all), max(least, 1) - 1, most - 1), self._steps(via))
