"""Matching a pattern against a batch of sentences.

Without back-references, each condition is one mask over all nodes, found in linear time. With
them, the masks are only a filter, and tables of named nodes are joined. A table keeps one row for
each choice of the names that are still needed, so its size does not grow with the pattern's length.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce

import numpy as np

from arcspan.document import UsageError
from arcspan.document.errors import excerpt
from arcspan.document.head_rules import basic_category
from arcspan.formats.cache import BoundedCache
from arcspan.kernels.arrays import Ints
from arcspan.patterns.conditions import (
    AllOf,
    AnyOf,
    BackReference,
    Capture,
    Condition,
    Link,
    Maybe,
    Name,
    Not,
    Root,
    Value,
)
from arcspan.patterns.nodes import Nodes, numbered
from arcspan.patterns.relations import (
    Mask,
    Relation,
    TooManyPairs,
    check_pair_count,
    expand_ranges,
    merge_pairs,
)

REGEX_SECONDS = 2.0  # for one label

Names = frozenset[str]
# For each row: the input row that it extends (ascending), and a node or -1 for each name.
# A variable's column holds the number of a text.
Table = tuple[Ints, Ints]
Groups = tuple[str | None, ...]  # what a test matched, then its groups; empty if it failed


class SearchState:
    """What the batches of one search share: cached results of label tests, and a deadline."""

    def __init__(self, seconds: float | None = None) -> None:
        self._deadline = None if seconds is None else time.thread_time() + seconds
        self._results: dict[Value, BoundedCache[Groups]] = {}

    def check_deadline(self) -> None:
        if self._deadline is not None and time.thread_time() > self._deadline:
            raise UsageError("the pattern takes too long to match here; use `arcspan search`")

    def accepted(self, test: Value, values: Sequence[str | None]) -> Mask:
        if not (test.regexes or test.category or test.key):
            return np.fromiter(map(test.strings.__contains__, values), bool, len(values))
        return np.fromiter(map(bool, self.groups(test, values)), bool, len(values))

    def groups(self, test: Value, values: Iterable[str | None]) -> list[Groups]:
        results = self._results.setdefault(test, BoundedCache(partial(self._groups, test)))
        return [() if value is None else results[value] for value in values]

    def _groups(self, test: Value, value: str) -> Groups:
        if test.key:
            items = (item.partition("=") for item in value.split("|"))
            found = [stated for key, _, stated in items if key == test.key]
            if not found:
                return ()
            value = found[0]
        if test.category:
            value = basic_category(value)
        for source, expression in test.regexes:
            self.check_deadline()
            match = expression.fullmatch if test.whole else expression.search
            try:
                if hit := match(value, timeout=REGEX_SECONDS if self._deadline is None else 0.5):
                    return hit[0], *hit.groups()
            except (TimeoutError, MemoryError):
                raise UsageError(
                    f"the regular expression /{source}/ takes too long on "
                    f"{excerpt(value)}; nested repeats are the usual cause"
                ) from None
        return (value,) if value in test.strings else ()


def _distinct(keys: Ints, columns: Ints) -> tuple[Ints, Ints]:
    """The first row with each combination of key and columns, and each row's combination."""
    for column in columns.T:
        keys = np.unique(keys, return_inverse=True)[1] * (column.max(initial=0) + 2) + column + 1
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, inverse


class Solver:
    def __init__(self, nodes: Nodes, names: Sequence[str], state: SearchState) -> None:
        self._nodes = nodes
        self._names = {name: index for index, name in enumerate(names)}
        self._state = state
        self._any = np.ones(len(nodes.sentence_of), bool)
        self._masks: dict[Condition, Mask] = {}
        self._links: dict[Link, tuple[Relation, Ints]] = {}
        self._captures: dict[Capture, Ints] = {}
        self._texts: dict[str | None, int] = {None: -1}  # numbers the texts of variables

    def matches(self, pattern: Condition, needed: Names) -> Iterator[Table]:
        """The matching nodes, in order, once for each choice of the `needed` names."""
        candidates = np.flatnonzero(self._mask(pattern) & self._nodes.searched)
        names, step = len(self._names), len(candidates)
        for variable in sorted(pattern.binds - self._names.keys()):
            self._names[variable] = len(self._names)
        while len(candidates):
            here = candidates[:step]
            try:
                unbound = np.full((len(here), len(self._names)), -1)
                rows, bound = self._solve(pattern, here, unbound, needed)
            except TooManyPairs:
                if step == 1:
                    raise UsageError(
                        "the pattern's named nodes can be chosen in too many ways in one "
                        "sentence; describe them more narrowly"
                    ) from None
                step = (step + 3) // 4
            else:
                candidates = candidates[step:]
                yield here[rows], bound[:, :names]

    def _mask(self, condition: Condition) -> Mask:
        """The nodes that meet the condition; with a back-reference, a superset of them."""
        if condition not in self._masks:
            self._state.check_deadline()
            self._masks[condition] = self._find_mask(condition)
        return self._masks[condition]

    def _find_mask(self, condition: Condition) -> Mask:
        match condition:
            case Value():
                values, ids, aliases = self._nodes.column(condition.attribute)
                accepted = self._state.accepted(condition, values)
                accepted[list(aliases)] |= self._state.accepted(condition, list(aliases.values()))
                return accepted[ids]
            case Root():
                return self._nodes.roots
            case Link():
                return self._link(condition)[1] >= 0
            case AllOf():
                return reduce(np.logical_and, map(self._mask, condition.members), self._any)
            case AnyOf():
                return reduce(np.logical_or, map(self._mask, condition.members))
            case Not() if not condition.reads:
                return ~self._mask(condition.inner)
        return self._any

    def _link(self, link: Link) -> tuple[Relation, Ints]:
        if link not in self._links:
            relation = self._nodes.relation(link, self._mask(link.via) if link.via else self._any)
            self._links[link] = relation, relation.first(self._mask(link.target))
        return self._links[link]

    def _columns(self, names: Names) -> list[int]:
        return sorted(self._names[name] for name in names)

    def _solve(self, condition: Condition, here: Ints, bound: Ints, needed: Names) -> Table:
        """The ways in which each node `here` meets the condition, given its row of `bound`.

        Ways that agree in the `needed` names count as one.
        """
        self._state.check_deadline()
        candidates = np.flatnonzero(self._mask(condition)[here])
        if not len(candidates) or not (condition.binds or condition.reads):
            return candidates, bound[candidates]
        rows, bound = self._extend(condition, here[candidates], bound[candidates], needed)
        if (rows[1:] == rows[:-1]).any():
            firsts = np.sort(_distinct(rows, bound[:, self._columns(condition.binds & needed)])[0])
            rows, bound = rows[firsts], bound[firsts]
        return candidates[rows], bound

    def _extend(self, condition: Condition, here: Ints, bound: Ints, needed: Names) -> Table:
        match condition:
            case Link():
                return self._follow(condition, here, bound, needed)
            case AnyOf():
                return merge_pairs([self._solve(x, here, bound, needed) for x in condition.members])
            case AllOf():
                rows, later = np.arange(len(here)), [needed]
                for member in reversed(condition.members[1:]):
                    later.append(later[-1] | member.reads)
                for member in condition.members:
                    wanted = later.pop()
                    found, bound = self._solve(member, here[rows], bound, wanted)
                    rows = rows[found]
                    if member.reads and len(rows) > len(here):  # a name may no longer be needed
                        firsts = np.sort(_distinct(rows, bound[:, self._columns(wanted)])[0])
                        rows, bound = rows[firsts], bound[firsts]
                return rows, bound
            case Not() | Maybe():
                optional = isinstance(condition, Maybe)
                met = self._solve(condition.inner, here, bound, needed if optional else Names())
                rows = np.flatnonzero(np.bincount(met[0], minlength=len(here)) == 0)
                return merge_pairs([met, (rows, bound[rows])]) if optional else (rows, bound[rows])
            case Name() | Capture():
                named = bound[:, self._names[condition.name]]
                if isinstance(condition, Capture):
                    here = self._captured(condition)[here]
                by_label = isinstance(condition, Name) and condition.label
                keys = self._label_keys(False) if by_label else None
                same = named == here if keys is None else keys[named] == keys[here]
                rows = np.flatnonzero((named < 0) | same)
                np.copyto(named, here, where=named < 0)
                return rows, bound[rows]
        assert isinstance(condition, BackReference)
        named = bound[:, self._names[condition.name]]
        keys = self._label_keys(condition.category) if condition.label else None
        same = named == here if keys is None else (named >= 0) & (keys[named] == keys[here])
        return np.flatnonzero(same), bound[same]

    def _captured(self, capture: Capture) -> Ints:
        """The number of each node's text for the variable; -1 if the group takes no part."""
        if capture not in self._captures:
            values, ids, aliases = self._nodes.column(capture.test.attribute)
            found, numbers = self._state.groups(capture.test, values), self._texts
            spelt = self._state.groups(capture.test, aliases.values())
            for index, groups in zip(aliases, spelt, strict=True):
                found[index] = found[index] or groups
            # A plain string among regular expressions has only itself for a group.
            texts = (x[min(capture.group, len(x) - 1)] if x else None for x in found)
            keys = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
            self._captures[capture] = keys[ids]
        return self._captures[capture]

    def _label_keys(self, category: bool) -> Ints:
        values, ids, _ = self._nodes.column("label")
        labels = (basic_category(value) if category and value else value for value in values)
        return numbered(labels, len(values))[1][ids]

    def _pinned(self, target: Condition, bound: Ints) -> Ints | None:
        """The one node that can meet the target in each row, if a back-reference fixes it."""
        for part in target.parts if isinstance(target, AllOf) else [target]:
            if isinstance(part, Name | BackReference) and not part.label:
                named = bound[:, self._names[part.name]]
                if named.min() >= 0:
                    return named
        return None

    def _follow(self, link: Link, here: Ints, bound: Ints, needed: Names) -> Table:
        (relation, first), target = self._link(link), link.target
        if not link.reads and not link.binds & needed:
            return self._solve(target, first[here], bound, needed)
        if (pinned := self._pinned(target, bound)) is not None:
            rows = np.flatnonzero(relation.holds(here, pinned, self._mask(target)))
            targets = pinned[rows]
        else:
            rows, targets = relation.pairs(here, self._mask(target))
        weight = 1 + len(self._names) // 4
        check_pair_count(len(rows) * weight)
        # Each target is solved once for all the rows that agree in what it refers back to.
        firsts, inverse = _distinct(targets, bound[:, self._columns(target.reads)][rows])
        solved, named = self._solve(target, targets[firsts], bound[rows[firsts]], needed)
        counts = np.bincount(solved, minlength=len(firsts))
        check_pair_count(counts[inverse].sum() * weight)
        pairs, ways = expand_ranges((np.cumsum(counts) - counts)[inverse], counts[inverse])
        bound, columns = bound[rows[pairs]], self._columns(target.binds)
        bound[:, columns] = named[:, columns][ways]
        return rows[pairs], bound
