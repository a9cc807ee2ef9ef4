"""The input of a search, read once and cut into blocks of sentences that any pattern can search."""

from __future__ import annotations

import logging
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from arcspan.document import Brackets, DataError, Document, Sentence, Tree, UsageError
from arcspan.document.normalise import NOT_WORDS
from arcspan.formats.names import detect_format, document_id
from arcspan.formats.reading import read_any
from arcspan.formats.records import cost
from arcspan.kernels.arrays import Ints
from arcspan.patterns.constituency import ConstituencyNodes
from arcspan.patterns.dependency import DependencyNodes
from arcspan.patterns.graph import GraphNodes, basic_arcs, graph_arcs
from arcspan.patterns.matches import SentenceRef
from arcspan.patterns.nodes import KINDS, TAG, WORD, Nodes
from arcspan.patterns.origins import UNKNOWN, Origin, origin_of
from arcspan.patterns.treefile import Batch, tree_batches
from arcspan.system.paths import FilePath

logger = logging.getLogger("arcspan")

BATCH_WORDS = 16_000
BATCH_COST = 500_000  # of a block's documents, whose records may be large; see `records.cost`

Source = FilePath | Document | Sentence | Tree
Sources = Source | Iterable[Source]


class MissingTrees(DataError):
    """The input lacks the kind of tree that the pattern is about."""


class Needs(NamedTuple):
    """What a pattern needs of a sentence."""

    constituents: bool
    tree: bool
    entities: bool
    arcs: bool  # as nodes, for named relations
    enhanced: bool

    def met_by(self, sentence: Sentence) -> bool:
        if self.constituents:
            return sentence.brackets is not None
        if self.enhanced and any(sentence.columns.deps):
            return True
        return not self.tree or sentence.columns.head.count(None) < len(sentence)


class Block(ABC):
    """Some sentences, and the origins of their documents and of documents without sentences."""

    origins: list[Origin]

    @abstractmethod
    def nodes(self, needs: Needs) -> Nodes | None:
        """None if the block has no sentences."""

    @abstractmethod
    def entry(self, sentence: int) -> SentenceRef: ...

    @abstractmethod
    def owners(self) -> Ints:
        """For each sentence, its index in `origins`."""

    @abstractmethod
    def lengths(self) -> Ints:
        """The words of each sentence. Traces and markup leaves are not words."""


class _TreeBlock(Block):
    def __init__(self, batch: Batch) -> None:
        self._nodes, self._entry = batch
        self.origins = [UNKNOWN]

    def nodes(self, needs: Needs) -> Nodes:
        return self._nodes

    def entry(self, sentence: int) -> SentenceRef:
        return self._entry(sentence)

    def owners(self) -> Ints:
        return np.zeros(len(self._nodes.offsets) - 1, np.int64)

    def lengths(self) -> Ints:
        labels, kinds = self._nodes.column("label"), self._nodes.codes() % len(KINDS)
        traces = np.array([value in NOT_WORDS for value in labels.values])[labels.ids]
        words = kinds == WORD
        words[1:] &= ~(traces & (kinds == TAG))[:-1]  # in preorder a leaf follows its tag
        return np.bincount(self._nodes.sentence_of[words], minlength=len(self._nodes.offsets) - 1)


class _SentenceBlock(Block):
    def __init__(self) -> None:
        self.origins = []
        self._entries: list[SentenceRef] = []
        self._owners: list[int] = []
        self._nodes: dict[Needs, Nodes] = {}
        self._words = self._cost = 0

    @property
    def full(self) -> bool:
        return self._words >= BATCH_WORDS or self._cost >= BATCH_COST

    def add_document(self, document: Document, origin: Origin) -> None:
        self.origins.append(origin)
        self._cost += cost(document)

    def add_sentence(self, entry: SentenceRef) -> None:
        if not self.origins or self.origins[-1] is not entry.origin:
            self.origins.append(entry.origin)
        self._entries.append(entry)
        self._owners.append(len(self.origins) - 1)
        self._words += len(entry.sentence)

    def nodes(self, needs: Needs) -> Nodes | None:
        if self._entries and needs not in self._nodes:
            self._nodes[needs] = self._build(needs)
        return self._nodes.get(needs)

    def _build(self, needs: Needs) -> Nodes:
        if needs.constituents:
            return ConstituencyNodes.of(list(map(_tree, self._entries)), escaped=False)
        if needs.arcs or (needs.enhanced and needs.tree):
            return GraphNodes(self._entries, graph_arcs if needs.enhanced else basic_arcs)
        return DependencyNodes(self._entries)

    def entry(self, sentence: int) -> SentenceRef:
        return self._entries[sentence]

    def owners(self) -> Ints:
        return np.array(self._owners, np.int64)

    def lengths(self) -> Ints:
        return np.array([_length(entry.sentence) for entry in self._entries], np.int64)


def read_blocks(
    sources: Sources, needs: Collection[Needs], format: str | None, encoding: str | None
) -> Iterator[Block]:
    """The sentences that meet all the `needs`. Others are passed over with a warning."""
    items: Any = sources if isinstance(sources, Iterable) and not _is_path(sources) else [sources]
    for paths, group in groupby(items, _is_path):
        if not paths:
            yield from _sentence_blocks(_entries(group), needs)
        for path in group if paths else ():
            if not (os.fspath(path) == "-" or os.path.exists(path)):  # noqa: PTH110
                hint = "; to search a text, parse it first" * (" " in os.fspath(path))
                raise DataError(f"no such file{hint}", os.fspath(path))
            if all(x.constituents for x in needs) and (format or detect_format(path)) == "trees":
                yield from map(_TreeBlock, tree_batches(path, encoding))
            else:
                documents = read_any(path, format, encoding, document_id(path), "text")
                if any(x.entities for x in needs):
                    documents = _warning_without_entities(documents)
                yield from _sentence_blocks(_entries(documents), needs)


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _entries(items: Iterable[object]) -> Iterator[SentenceRef | tuple[Document, Origin]]:
    """Each sentence, and before its sentences each document."""
    number, source, origin = 0, None, UNKNOWN
    for item in items:
        if isinstance(item, Document):
            if item.segmentation != "words" and item.text.strip():
                cause = "raw text cannot be searched until it is parsed: pass it through nlp.pipe"
                raise DataError(cause, item.source)
            if item.source != source:
                number, source = 0, item.source
            yield item, (origin := origin_of(item, origin))
            for sentence in item.sentences:
                number += 1
                yield SentenceRef(sentence, number, source, item.start_char, origin=origin)
        elif isinstance(item, Sentence):
            yield SentenceRef(item, number := number + 1)
        elif isinstance(item, Tree):
            yield SentenceRef(item.sentence, number := number + 1, top=item)
        else:
            raise UsageError(
                f"cannot search {type(item).__name__}: pass documents, sentences, trees or paths"
            )


def _sentence_blocks(
    entries: Iterable[SentenceRef | tuple[Document, Origin]], needs: Collection[Needs]
) -> Iterator[Block]:
    block, seen, source, ranked = _SentenceBlock(), 0, None, False
    missing: Counter[str] = Counter()
    for entry in entries:
        if isinstance(entry, tuple):
            block.add_document(*entry)
        elif len(entry.sentence):
            seen += 1
            if entry.source and not ranked and (ranked := (entry.sentence.rank or 1) > 1):
                logger.warning("%s: each of a sentence's several parses counts.", entry.source)
            if unmet := [each for each in needs if not each.met_by(entry.sentence)]:
                missing.update({"constituency" if x.constituents else "dependency" for x in unmet})
                source = entry.source
            else:
                block.add_sentence(entry)
        if block.full:
            yield block
            block = _SentenceBlock()
    yield block
    for kind, count in sorted(missing.items()):
        if count == seen:
            language = "Tregex" if kind == "constituency" else "Semgrex"
            cause = f"no sentence has a {kind} tree, which this {language} pattern needs"
            raise MissingTrees(cause, source)
        place = f"{source}: " if source else ""
        logger.warning("%spassed over %d sentence(s) without a %s tree.", place, count, kind)


def _warning_without_entities(documents: Iterable[Document]) -> Iterator[Document]:
    tagged, source = False, None
    for document in documents:
        tagged = tagged or any(any(sentence.columns.ner) for sentence in document.sentences)
        source = document.source if document.sentences else source
        yield document
    if source and not tagged:
        logger.warning("%s: no word has an entity tag, so ner is O throughout.", source)


def _length(sentence: Sentence) -> int:
    tags = sentence.brackets.tags if sentence.brackets else ()
    return len(sentence) - sum(map(NOT_WORDS.__contains__, tags))


def _tree(entry: SentenceRef) -> tuple[Brackets, list[str]]:
    """The tree to search and its words."""
    if entry.top is not None:
        return entry.top.alone()
    assert entry.sentence.brackets is not None
    return entry.sentence.brackets, entry.sentence.columns.form
