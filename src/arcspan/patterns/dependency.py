"""Dependency trees as flat arrays, with Semgrex's relations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from arcspan.document import DataError
from arcspan.kernels.arrays import Ints, offsets_of
from arcspan.patterns.conditions import Link
from arcspan.patterns.matches import SentenceRef
from arcspan.patterns.nodes import KINDS, WORD, Column, Nodes, numbered
from arcspan.patterns.relations import Chain, Either, Mask, Path, Ranges, Relation


class DependencyNodes(Nodes):
    """The words of some sentences, in order. Only the basic tree is seen, not DEPS."""

    def __init__(self, entries: Sequence[SentenceRef]) -> None:
        self._entries = entries
        self._columns: dict[str, Column] = {}
        lengths = np.array([len(entry.sentence) for entry in entries])
        self.offsets = offsets_of(lengths)
        self.sentence_of = np.repeat(np.arange(len(entries)), lengths)
        self._all = np.arange(len(self.sentence_of))
        self._starts, self._ends = (
            self.offsets[self.sentence_of],
            self.offsets[self.sentence_of + 1],
        )
        stated = chain.from_iterable(entry.sentence.columns.head for entry in entries)
        heads = np.array([-1 if head is None else head for head in stated])
        self.roots = heads == 0
        inside = (heads > 0) & (heads <= lengths[self.sentence_of])
        self._heads = np.where(inside, self._starts + heads - 1, -1)
        if any(entry.top is not None for entry in entries):
            spans = np.array([x.top.span if x.top else (0, len(x.sentence)) for x in entries])
            first, last = spans[self.sentence_of].T + self._starts
            self.searched = (first <= self._all) & (self._all < last)

    def column(self, attribute: str) -> Column:
        if attribute == "id":
            ids = self._all - self._starts
            return Column([str(index + 1) for index in range(ids.max() + 1)], ids)
        if attribute not in self._columns:
            lists = (getattr(entry.sentence.columns, attribute) for entry in self._entries)
            self._columns[attribute] = Column(*numbered(chain.from_iterable(lists), len(self._all)))
        return self._columns[attribute]

    def codes(self) -> Ints:
        return (self._all - self._starts) * len(KINDS) + WORD

    def _dependents(self, heads: Ints, side: str, allowed: Mask | bool = True) -> Ranges:
        """For each word, the dependents of `heads[word]`: all, or those on one side of the word."""
        size = len(heads) + 1
        keys = np.where(self._heads < 0, -2 * size, self._heads * size + self._all)
        least = heads * size + (self._all + 1 if side == "++" else 0)
        return Ranges.keyed(
            keys, least, heads * size + (self._all if side == "--" else size), allowed
        )

    @cached_property
    def _preorder(self) -> tuple[Ints, Ints, Ints]:
        """The words in preorder, and the start and end of each one's descendants in that order."""
        ranges = self._dependents(self._all, "")
        below, firsts, lasts = ranges.order.tolist(), ranges.starts.tolist(), ranges.ends.tolist()
        order: list[int] = []
        starts, ends = [0] * len(below), [0] * len(below)
        pending = np.flatnonzero(self._heads < 0).tolist()
        while pending:
            word = pending.pop()
            if word < 0:
                ends[~word] = len(order)
            else:
                order.append(word)
                starts[word] = len(order)
                pending += [~word, *reversed(below[firsts[word] : lasts[word]])]
        if len(order) < len(below):
            entry = self._entries[self.sentence_of[starts.index(0)]]
            cause = f"the heads of sentence {entry.id} form a cycle, so << and >> have no meaning"
            raise DataError(cause, entry.source, entry.sentence.line)
        return np.array(order), np.array(starts), np.array(ends)

    def relation(self, link: Link, via: Mask) -> Relation:
        own, heads, symbol = self._all, self._heads, link.symbol
        match symbol:
            case "==":
                return Ranges.to(own)
            case ":":
                return Ranges(own, self._starts, self._ends)
            case "." | "$+":
                sisters = symbol == "." or (heads >= 0) & (np.roll(heads, -1) == heads)
                return Ranges.to(own + 1, (own + 1 < self._ends) & sisters)
            case "-" | "$-":
                sisters = symbol == "-" or (heads >= 0) & (np.roll(heads, 1) == heads)
                return Ranges.to(own - 1, (own > self._starts) & sisters)
            case "..":
                return Ranges(own, own + 1, self._ends)
            case "--":
                return Ranges(own, self._starts, own)
            case "$++" | "$--":
                return self._dependents(heads, symbol[1:])
            case ">" | ">++" | ">--":
                return self._dependents(own, symbol[1:], via)
            case "<":
                return Ranges.to(heads, via)
            case "<++" | "<--":
                return Ranges.to(heads, via & (heads > own if symbol == "<++" else heads < own))
            case "<>":
                return Either(self._dependents(own, "", via), Ranges.to(heads, via))
        below = Ranges(*self._preorder)  # raises if the heads have a cycle
        anywhere = np.ones(len(own), bool)
        if symbol == "<<":
            if link.numbers:
                return Chain(Ranges.to(heads), Ranges.to(heads, via), anywhere, *link.numbers)
            return Path(heads, exits=via, inverse=None if link.via else below)
        if link.numbers:
            steps = self._dependents(own, ""), self._dependents(own, "", via)
            return Chain(*steps, anywhere, *link.numbers)
        return Ranges(*self._preorder, via)
