"""A compiled pattern, and the batching of its input."""

from __future__ import annotations

import logging
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import groupby, repeat
from typing import Any

import numpy as np

from arcspan.document import Brackets, DataError, Document, Sentence, Tree, UsageError
from arcspan.formats.names import detect_format, document_id
from arcspan.formats.reading import check_input_options, read_any
from arcspan.kernels.arrays import Ints
from arcspan.patterns.constituency import ConstituencyNodes
from arcspan.patterns.dependency import DependencyNodes
from arcspan.patterns.graph import GraphNodes, basic_arcs, graph_arcs
from arcspan.patterns.matches import Match, SentenceRef
from arcspan.patterns.nodes import Nodes
from arcspan.patterns.relations import at
from arcspan.patterns.semgrex import Semgrex, is_semgrex
from arcspan.patterns.solver import SearchState, Solver, Table
from arcspan.patterns.treefile import Batch, tree_batches
from arcspan.patterns.tregex import Tregex
from arcspan.system.paths import FilePath

logger = logging.getLogger("arcspan")

BATCH_WORDS = 16_000

Source = FilePath | Document | Sentence | Tree
Sources = Source | Iterable[Source]


class MissingTrees(DataError):
    """The input lacks the kind of tree that the pattern is about."""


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
        batches = self._batches(sources, enhanced, format, encoding)
        return self._matches(batches, every, SearchState())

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
        state = SearchState()
        return sum(
            len(found)
            for nodes, _ in self._batches(sources, enhanced, format, encoding)
            for found, _ in self._solve(nodes, every, state)
        )

    def check_graph(self, enhanced: bool) -> None:
        """Refuse to search enhanced dependencies with Tregex."""
        if enhanced and self._constituents:
            raise UsageError(
                "enhanced dependencies are searched with Semgrex, whose first node is {...}; "
                "this pattern is Tregex"
            )

    def _solve(self, nodes: Nodes, every: bool, state: SearchState) -> Iterator[Table]:
        solver = Solver(nodes, self.names + self.relation_names, state)
        return solver.matches(self._condition, every)

    def _matches(
        self, batches: Iterable[Batch], every: bool, state: SearchState
    ) -> Iterator[Match]:
        for nodes, entry_at in batches:
            codes = None
            for found, bound in self._solve(nodes, every, state):
                named, arcs = np.hsplit(bound, [len(self.names)])
                codes = nodes.codes() if codes is None else codes
                rows = at(codes, np.column_stack([found, named])).tolist()
                labels = self._labels(nodes, arcs) if self.relation_names else repeat(None)
                last, sentences = -1, nodes.sentence_of[found].tolist()
                for sentence, row, relations in zip(sentences, rows, labels, strict=False):
                    if sentence != last:
                        entry, last = entry_at(sentence), sentence
                    yield Match(entry, self.names, self._constituents, row, relations)

    def _labels(self, nodes: Nodes, arcs: Ints) -> Iterator[dict[str, str | None]]:
        """For each row of arcs, their labels under the relations' names."""
        values, ids, _ = nodes.column("label")
        for row in at(ids, arcs).tolist():
            labels = (None if id < 0 else values[id] for id in row)
            yield dict(zip(self.relation_names, labels, strict=True))

    def _batches(
        self, sources: Sources, enhanced: bool, format: str | None, encoding: str | None
    ) -> Iterator[Batch]:
        items: Any = (
            sources if isinstance(sources, Iterable) and not _is_path(sources) else [sources]
        )
        for paths, group in groupby(items, _is_path):
            if not paths:
                yield from self._sentence_batches(_entries(group), enhanced)
            for path in group if paths else ():
                if not (os.fspath(path) == "-" or os.path.exists(path)):  # noqa: PTH110
                    hint = "; to search a text, parse it first" * (" " in os.fspath(path))
                    raise DataError(f"no such file{hint}", os.fspath(path))
                if self._constituents and (format or detect_format(path)) == "trees":
                    yield from tree_batches(path, encoding)
                else:
                    documents = read_any(path, format, encoding, document_id(path), "text")
                    entries = _entries(documents)
                    if self._needs_entities:
                        entries = _warning_without_entities(entries)
                    yield from self._sentence_batches(entries, enhanced)

    def _has_tree(self, sentence: Sentence, enhanced: bool) -> bool:
        if self._constituents:
            return sentence.brackets is not None
        if enhanced and any(sentence.columns.deps):
            return True
        return not self._needs_tree or sentence.columns.head.count(None) < len(sentence)

    def _sentence_batches(self, entries: Iterable[SentenceRef], enhanced: bool) -> Iterator[Batch]:
        held: list[SentenceRef] = []
        size = seen = missing = 0
        for entry in entries:
            if not len(entry.sentence):
                continue
            seen += 1
            if not self._has_tree(entry.sentence, enhanced):
                missing, source = missing + 1, entry.source
                continue
            held.append(entry)
            if (size := size + len(entry.sentence)) >= BATCH_WORDS:
                yield self._batch(held, enhanced)
                held, size = [], 0
        if held:
            yield self._batch(held, enhanced)
        if missing:
            kind = "constituency" if self._constituents else "dependency"
            if missing == seen:
                cause = f"no sentence has a {kind} tree, which this {self.language.title()} pattern"
                raise MissingTrees(f"{cause} needs", source)
            place = f"{source}: " if source else ""
            logger.warning("%spassed over %d sentence(s) without a %s tree.", place, missing, kind)

    def _batch(self, entries: list[SentenceRef], enhanced: bool) -> Batch:
        if self._constituents:
            nodes = ConstituencyNodes.of(list(map(_tree, entries)), escaped=False)
            return nodes, entries.__getitem__
        if self.relation_names or (enhanced and self._needs_tree):
            return GraphNodes(entries, graph_arcs if enhanced else basic_arcs), entries.__getitem__
        return DependencyNodes(entries), entries.__getitem__

    def __reduce__(self) -> tuple[type[Pattern], tuple[str]]:
        return Pattern, (self.text,)

    def __repr__(self) -> str:
        return f"Pattern({self.text!r})"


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
    return pattern._matches(
        pattern._batches(sources, enhanced, None, None), False, SearchState(seconds)
    )


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _entries(items: Iterable[object]) -> Iterator[SentenceRef]:
    number, source = 0, None
    for item in items:
        if isinstance(item, Document):
            if item.segmentation != "words" and item.text.strip():
                cause = "raw text cannot be searched until it is parsed: pass it through nlp.pipe"
                raise DataError(cause, item.source)
            if item.source != source:
                number, source = 0, item.source
            for sentence in item.sentences:
                yield SentenceRef(sentence, number := number + 1, source, item.start_char)
        elif isinstance(item, Sentence):
            yield SentenceRef(item, number := number + 1)
        elif isinstance(item, Tree):
            yield SentenceRef(item.sentence, number := number + 1, top=item)
        else:
            raise UsageError(
                f"cannot search {type(item).__name__}: pass documents, sentences, trees or paths"
            )


def _warning_without_entities(entries: Iterable[SentenceRef]) -> Iterator[SentenceRef]:
    tagged, source = False, None
    for entry in entries:
        tagged, source = tagged or any(entry.sentence.columns.ner), entry.source
        yield entry
    if source and not tagged:
        logger.warning("%s: no word has an entity tag, so ner is O throughout.", source)


def _tree(entry: SentenceRef) -> tuple[Brackets, list[str]]:
    """The tree to search and its words."""
    tree, forms = entry.sentence.brackets, entry.sentence.columns.form
    assert tree is not None
    if entry.top is None:
        return tree, forms
    (first, last), top = entry.top.span, entry.top.index
    below = slice(top, bisect_left(tree.starts, last, top)) if top >= 0 else slice(0)
    starts, ends = ([edge - first for edge in edges[below]] for edges in (tree.starts, tree.ends))
    return Brackets(tree.labels[below], starts, ends, tree.tags[first:last]), forms[first:last]
