"""A compiled pattern, and its search through blocks of sentences."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain, repeat

import numpy as np

from arcspan.document import UsageError
from arcspan.formats.reading import check_input_options
from arcspan.kernels.arrays import Ints
from arcspan.patterns.blocks import Block, Needs, Sources, read_blocks
from arcspan.patterns.matches import Match
from arcspan.patterns.nodes import Nodes
from arcspan.patterns.relations import at
from arcspan.patterns.semgrex import Semgrex, is_semgrex
from arcspan.patterns.solver import SearchState, Solver, Table
from arcspan.patterns.tregex import Tregex


class Pattern:
    """A Semgrex pattern if its first node is `{...}`, and otherwise a Tregex pattern.

    `language` is "semgrex" or "tregex", `names` lists the named nodes, and `relation_names` the
    named relations.
    """

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise UsageError(f"a pattern is a string, not {type(text).__name__}")
        grammar = Semgrex(text) if is_semgrex(text) else Tregex(text)
        self._condition = grammar.read()
        self._needs_tree = grammar.needs_tree
        self._needs_entities = grammar.needs_entities
        self._constituents = isinstance(grammar, Tregex)
        self.text = text
        self.language = "tregex" if self._constituents else "semgrex"
        self.names = tuple(grammar.names)
        self.relation_names = tuple(grammar.relation_names)

    def search(
        self,
        sources: Sources,
        *,
        every: bool = False,
        enhanced: bool = False,
        format: str | None = None,
        encoding: str | None = None,
    ) -> Iterator[Match]:
        """Yield a match for each matching node, lazily and in order.

        `sources` is a parsed document, a sentence, a tree, the path of a parsed file, or any number
        of these. With `every`, a node matches once for each choice of the named nodes.
        With `enhanced`, Semgrex follows the arcs in DEPS, or those that the rules make of a basic
        tree. `format` and `encoding` are as in `read`.
        """
        check_input_options(format, encoding)
        self.check_graph(enhanced)
        return Searcher(self, every, enhanced).search(sources, format, encoding)

    def count(
        self,
        sources: Sources,
        *,
        every: bool = False,
        enhanced: bool = False,
        format: str | None = None,
        encoding: str | None = None,
    ) -> int:
        """The number of matches that `search` would yield."""
        check_input_options(format, encoding)
        self.check_graph(enhanced)
        searcher = Searcher(self, every, enhanced)
        blocks = read_blocks(sources, [searcher.needs], format, encoding)
        return sum(len(found) for block in blocks for found in searcher.sentences(block))

    def check_graph(self, enhanced: bool) -> None:
        """Refuse to search enhanced dependencies with Tregex."""
        if enhanced and self._constituents:
            raise UsageError(
                "enhanced dependencies are searched with Semgrex, whose first node is {...}; "
                "this pattern is Tregex"
            )

    def __reduce__(self) -> tuple[type[Pattern], tuple[str]]:
        return Pattern, (self.text,)

    def __repr__(self) -> str:
        return f"Pattern({self.text!r})"


class Searcher:
    """One run of a pattern, which gives up after about `seconds` of CPU time.

    A node matches once for each choice of the nodes and relations that are named in `varying`, and
    with `every` of all that are named.
    """

    def __init__(
        self,
        pattern: Pattern,
        every: bool = False,
        enhanced: bool = False,
        varying: Collection[str] = (),
        seconds: float | None = None,
    ) -> None:
        self._pattern = pattern
        self._names = pattern.names + pattern.relation_names
        self._varying = frozenset(self._names if every else varying)
        self._state = SearchState(seconds)
        self.needs = Needs(
            pattern._constituents,
            pattern._needs_tree,
            pattern._needs_entities,
            bool(pattern.relation_names),
            enhanced,
        )

    def search(self, sources: Sources, format: str | None, encoding: str | None) -> Iterator[Match]:
        blocks = read_blocks(sources, [self.needs], format, encoding)
        return chain.from_iterable(map(self.matches, blocks))

    def sentences(self, block: Block) -> Iterator[Ints]:
        """For each match, the index of its sentence. This builds no `Match`."""
        if (nodes := block.nodes(self.needs)) is not None:
            yield from (nodes.sentence_of[found] for found, _ in self._solve(nodes))

    def matches(self, block: Block) -> Iterator[Match]:
        if (nodes := block.nodes(self.needs)) is None:
            return
        codes, names = None, self._pattern.names
        for found, bound in self._solve(nodes):
            named, arcs = np.hsplit(bound, [len(names)])
            codes = nodes.codes() if codes is None else codes
            rows = at(codes, np.column_stack([found, named])).tolist()
            labels = self._labels(nodes, arcs) if self.needs.arcs else repeat(None)
            last, sentences = -1, nodes.sentence_of[found].tolist()
            for sentence, row, relations in zip(sentences, rows, labels, strict=False):
                if sentence != last:
                    entry, last = block.entry(sentence), sentence
                yield Match(entry, names, self.needs.constituents, row, relations)

    def _solve(self, nodes: Nodes) -> Iterator[Table]:
        solver = Solver(nodes, self._names, self._state)
        return solver.matches(self._pattern._condition, self._varying)

    def _labels(self, nodes: Nodes, arcs: Ints) -> Iterator[dict[str, str | None]]:
        """For each row of arcs, their labels under the relations' names."""
        values, ids, _ = nodes.column("label")
        for row in at(ids, arcs).tolist():
            labels = (None if id < 0 else values[id] for id in row)
            yield dict(zip(self._pattern.relation_names, labels, strict=True))


def search(
    pattern: str | Pattern,
    sources: Sources,
    *,
    every: bool = False,
    enhanced: bool = False,
    format: str | None = None,
    encoding: str | None = None,
) -> Iterator[Match]:
    """Yield the matches of a Tregex or Semgrex pattern; see `Pattern.search`."""
    compiled = pattern if isinstance(pattern, Pattern) else Pattern(pattern)
    return compiled.search(
        sources, every=every, enhanced=enhanced, format=format, encoding=encoding
    )


def search_within(
    seconds: float, pattern: Pattern, sources: Sources, enhanced: bool = False
) -> Iterator[Match]:
    """Search, but give up with a `UsageError` after about `seconds` of CPU time."""
    return Searcher(pattern, enhanced=enhanced, seconds=seconds).search(sources, None, None)
