"""Constituency trees as flat arrays, with Tregex's relations. Words are nodes too."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from arcspan.document import Brackets
from arcspan.kernels.arrays import Ints, offsets_of
from arcspan.patterns.conditions import Link
from arcspan.patterns.heads import head_children
from arcspan.patterns.nodes import KINDS, PHRASE, TAG, WORD, Column, Nodes, numbered
from arcspan.patterns.relations import (
    AdjacentChain,
    Either,
    Mask,
    Path,
    Ranges,
    Relation,
    at,
    chain_ends,
    expand_ranges,
)
from arcspan.patterns.spelling import as_in_tregex


def _by_depth(depths: Ints) -> Ints:
    narrow = depths.astype(np.uint16) if depths.max() < 1 << 16 else depths  # sorts in linear time
    return np.argsort(narrow, kind="stable")


class ConstituencyNodes(Nodes):
    """Nodes in preorder, so that their depths fix the shape of the trees.

    `escaped` says if the labels and words are spelt as in a file.
    """

    def __init__(self, labels: Column, depths: Ints, kinds: Ints, escaped: bool = True) -> None:
        self._depths, self._kinds = depths, kinds
        self._all = np.arange(len(depths))
        self._leaves = kinds == WORD
        self._labels = as_in_tregex(labels, self._leaves, escaped)
        self.roots = depths == 0
        self.offsets = np.append(np.flatnonzero(self.roots), len(depths))
        self.sentence_of = np.cumsum(self.roots) - 1

    @classmethod
    def of(cls, trees: Sequence[tuple[Brackets, list[str]]], *, escaped: bool) -> ConstituencyNodes:
        """Build from non-empty trees and their leaves."""
        lengths = [len(tree.labels) for tree, _ in trees]
        origins = offsets_of(np.array([len(leaves) for _, leaves in trees]))
        words, shifts = origins[-1], np.repeat(origins[:-1], lengths)
        starts = np.fromiter(chain.from_iterable(t.starts for t, _ in trees), np.int64) + shifts
        ends = np.fromiter(chain.from_iterable(t.ends for t, _ in trees), np.int64) + shifts
        strings = chain(
            chain.from_iterable(tree.labels for tree, _ in trees),
            chain.from_iterable(tree.tags for tree, _ in trees),
            chain.from_iterable(leaves for _, leaves in trees),
        )
        values, ids = numbered(strings, len(starts) + 2 * words)
        phrase_ids, tag_ids, word_ids = np.split(ids, [len(starts), len(starts) + words])
        tagged = tag_ids != (values.index(None) if None in values else -1)

        opened, closed = (
            np.cumsum(np.bincount(x, minlength=words))[:words] for x in (starts, ends)
        )
        before = offsets_of(tagged + 1)  # the tags and leaves before each word
        phrases, leaves = np.arange(len(starts)), opened + before[1:] - 1
        labels, depths, kinds = np.empty((3, len(starts) + before[-1]), np.int64)
        for kind, nodes, label, depth in (
            (PHRASE, phrases + before[starts], phrase_ids, phrases - closed[starts]),
            (TAG, leaves[tagged] - 1, tag_ids[tagged], (opened - closed)[tagged]),
            (WORD, leaves, word_ids, opened - closed + tagged),
        ):
            kinds[nodes], labels[nodes], depths[nodes] = kind, label, depth
        return cls(Column(values, labels), depths, kinds, escaped)

    def column(self, attribute: str) -> Column:
        return self._labels

    def codes(self) -> Ints:
        phrases = self._kinds == PHRASE
        firsts, counts = self.offsets[self.sentence_of], offsets_of(phrases)
        indices = np.where(phrases, counts[:-1] - counts[firsts], self._first - self._first[firsts])
        return indices * len(KINDS) + self._kinds

    @cached_property
    def _levels(self) -> Ints:
        """The nodes level by level, which puts sisters side by side."""
        return _by_depth(self._depths)

    @cached_property
    def _ranks(self) -> Ints:
        ranks = np.empty_like(self._all)
        ranks[self._levels] = self._all
        return ranks

    @cached_property
    def _parents(self) -> Ints:
        first_child = np.diff(self._depths, prepend=0) > 0
        latest = np.maximum.accumulate(np.where(first_child[self._levels], self._all, 0))
        return np.where(self.roots, -1, self._levels[latest][self._ranks] - 1)

    @cached_property
    def _children(self) -> Ranges:
        counts = np.bincount(self._parents + 1, minlength=len(self._all) + 1)[1:]
        starts = np.append(self._ranks[1:], 0)
        return Ranges(self._levels, starts, starts + counts)

    @cached_property
    def _after(self) -> Ints:
        """The first node past each node's subtree. A level's nodes close in their order."""
        following = np.append(self._depths[1:], 0)
        closers, depths = expand_ranges(following, self._depths - following + 1)
        return closers[_by_depth(depths)][self._ranks] + 1

    @cached_property
    def _first(self) -> Ints:
        """The number of words before each node."""
        return offsets_of(self._leaves)[:-1]

    def _edges(self) -> tuple[Ints, Ints]:
        """Where each node starts and ends, counted in words, with a gap between sentences."""
        return self._first + self.sentence_of, self._first[self._after - 1] + 1 + self.sentence_of

    def _child(self, number: int) -> Ints:
        """Each node's nth child, counted from 1 or back from -1. It is -1 where there is none."""
        ranges = self._children
        ranks = ranges.starts + number - 1 if number > 0 else ranges.ends + number
        return at(
            self._levels, np.where((ranges.starts <= ranks) & (ranks < ranges.ends), ranks, -1)
        )

    def _only_child(self) -> Ints:
        return np.where(self._children.ends - self._children.starts == 1, self._child(1), -1)

    @cached_property
    def _head_child(self) -> Ints:
        children = self._levels[len(self.offsets) - 1 :]
        return head_children(self._labels, self._kinds, self._parents, children)

    def _chosen_child(self, link: Link) -> Ints:
        """The child that a relation such as `<2`, `>>-`, `<:` or `<<#` picks for each node."""
        if link.numbers:
            return self._child(link.numbers[0])
        if link.symbol[-1] in ",-":
            return self._child(1 if link.symbol[-1] == "," else -1)
        return self._only_child() if link.symbol[-1] == ":" else self._head_child

    def _upward(self, child: Ints) -> Ints:
        """Each node's parent if the node is that parent's `child`, else -1."""
        return np.where(at(child, self._parents) == self._all, self._parents, -1)

    def _sisters(self, symbol: str) -> Ranges:
        own = self._ranks
        first = np.where(self.roots, own, self._children.starts[self._parents])
        end = np.where(self.roots, own + 1, self._children.ends[self._parents])
        if symbol[1] == "+":
            return Ranges(
                self._levels, own + 1, end if symbol == "$++" else np.minimum(end, own + 2)
            )
        return Ranges(self._levels, first if symbol == "$--" else np.maximum(first, own - 1), own)

    def _below(self, via: Mask) -> Ranges:
        """The descendants that are reached through `via` nodes only.

        They are the nodes of a subtree that have the same nearest ancestor outside `via`.
        """
        tops = (chain_ends(self._parents, ~via) + 1) * (len(via) + 1)
        keys = np.where(self.roots, -1, tops[self._parents] + self._all)
        return Ranges.keyed(keys, tops + self._all + 1, tops + self._after)

    def _leaf(self, number: int) -> Ranges:
        end = self._first[self._after - 1] + 1
        words = self._first + number - 1 if number > 0 else end + number
        inside = (self._first <= words) & (words < end) & ~self._leaves
        return Ranges.to(at(np.flatnonzero(self._leaves), np.where(inside, words, -1)))

    def relation(self, link: Link, via: Mask) -> Relation:
        own, symbol = self._all, link.symbol
        if link.numbers and symbol == "<<<":
            return self._leaf(link.numbers[0])
        if link.numbers or (symbol[0] in "<>" and symbol[-1] in ",-:#"):
            child = self._chosen_child(link)
            step = child if symbol[0] == "<" else self._upward(child)
            return Path(step) if len(symbol) == 3 else Ranges.to(step)
        match symbol:
            case "==":
                return Ranges.to(own)
            case ":":
                return Ranges(
                    own, self.offsets[self.sentence_of], self.offsets[self.sentence_of + 1]
                )
            case "<":
                return self._children
            case "<=":
                return Either(Ranges.to(own), self._children)
            case ">":
                return Ranges.to(self._parents)
            case "<<" | "<<<":
                return Ranges(own, own + 1, self._after, symbol == "<<" or self._leaves)
            case ">>":
                return Path(self._parents, inverse=Ranges(own, own + 1, self._after))
            case "<+":
                return self._below(via)
            case ">+":
                return Path(self._parents, via)
            case "$":
                return Either(self._sisters("$--"), self._sisters("$++"))
            case "$+" | "$-" | "$++" | "$--":
                return self._sisters(symbol)
            case "..":
                return Ranges(own, self._after, self.offsets[self.sentence_of + 1])
        starts, ends = self._edges()
        match symbol:
            case ".":
                return Ranges.keyed(starts, ends, ends + 1)
            case ",":
                return Ranges.keyed(ends, starts, starts + 1)
            case ",,":
                return Ranges.keyed(ends, starts[self.offsets[self.sentence_of]], starts + 1)
            case ".+":
                return AdjacentChain(starts, ends, via)
        assert symbol == ",+"
        return AdjacentChain(ends[-1] - ends, ends[-1] - starts, via)
