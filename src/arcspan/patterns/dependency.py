"""Dependency trees as flat arrays, with Semgrex's relations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from arcspan.document import DataError, Sentence
from arcspan.document.entity_tags import OUTSIDE, entity_spans, iob2_tags, split_tag
from arcspan.kernels.arrays import Ints, offsets_of
from arcspan.patterns.conditions import Link
from arcspan.patterns.matches import SentenceRef
from arcspan.patterns.nodes import KINDS, WORD, Column, Nodes, numbered
from arcspan.patterns.relations import Chain, Either, Mask, Path, Ranges, Relation


def by_position(symbol: str, starts: Ints, ends: Ints) -> Ranges:
    """The relations that need no tree. Node n's sentence has the words `starts[n]:ends[n]`."""
    own = np.arange(len(starts))
    match symbol:
        case "==":
            return Ranges.to(own)
        case ".":
            return Ranges.to(own + 1, own + 1 < ends)
        case "-":
            return Ranges.to(own - 1, own > starts)
        case "..":
            return Ranges(own, own + 1, ends)
        case "--":
            return Ranges(own, starts, own)
    assert symbol == ":"
    return Ranges(own, starts, ends)


def _entity_tags(sentence: Sentence) -> list[str]:
    """The tags in IOB2, whatever their scheme. A word without a tag is outside."""
    tags = sentence.columns.ner
    return iob2_tags(entity_spans(tags) if any(tags) else (), len(tags))


class DependencyNodes(Nodes):
    """The words of some sentences, in order, and their basic trees."""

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
        if attribute == "label":  # of the arc into the word
            return self.column("deprel")
        if attribute == "ner":
            tags, ids, _ = self.column("ner_tag")
            return Column([split_tag(tag or OUTSIDE)[1] for tag in tags], ids)
        if attribute not in self._columns:
            sentences = (entry.sentence for entry in self._entries)
            lists = (
                _entity_tags(each) if attribute == "ner_tag" else getattr(each.columns, attribute)
                for each in sentences
            )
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
        if symbol[0] not in "<>$":
            return by_position(symbol, self._starts, self._ends)
        match symbol:
            case "$+":
                sisters = (heads >= 0) & (np.roll(heads, -1) == heads)
                return Ranges.to(own + 1, (own + 1 < self._ends) & sisters)
            case "$-":
                sisters = (heads >= 0) & (np.roll(heads, 1) == heads)
                return Ranges.to(own - 1, (own > self._starts) & sisters)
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
