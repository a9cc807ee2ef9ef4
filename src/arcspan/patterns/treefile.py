"""Reads a file of bracketed trees straight into arrays, and builds a `Sentence` only for a match.

Building sentences would take several times as long as searching them. A block of the file that is
in any way unusual goes through the ordinary reader, which also reports the errors.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from arcspan.document import Brackets, DataError, Document, Sentence
from arcspan.document.errors import strictly
from arcspan.document.tree import unescape
from arcspan.formats import limits
from arcspan.formats.encoding import read_text
from arcspan.formats.trees import parse_tree, scan_trees, split_trees
from arcspan.kernels.arrays import offsets_of
from arcspan.patterns.constituency import ConstituencyNodes
from arcspan.patterns.matches import SentenceRef
from arcspan.patterns.nodes import PHRASE, TAG, WORD, Column, Nodes, numbered
from arcspan.system.files import note_reading
from arcspan.system.paths import FilePath, source_name

BLOCK_CHARACTERS = 200_000
_OPEN, _CLOSE, _NEWLINE = b"()\n"

Batch = tuple[Nodes, Callable[[int], SentenceRef]]


class _Trees(NamedTuple):
    """The nodes of some trees, and each tree's source text, line and length in characters."""

    nodes: ConstituencyNodes | None
    texts: list[str] | list[bytes]
    lines: list[int]
    lengths: list[int]


def _sentence(text: str | bytes, line: int) -> Sentence:
    (sentence,) = strictly(scan_trees([text if isinstance(text, str) else text.decode()], ""))
    sentence.line = line
    return Document.from_sentences([sentence]).sentences[0]


def _read_fast(block: str, line: int) -> _Trees | None:
    """The trees of a block in which every word is alone in a labelled bracket, else None."""
    data = block.encode(errors="surrogatepass")
    codes = np.frombuffer(b"\n" + data, np.uint8)
    gaps = (codes == 32) | ((codes >= 9) & (codes <= 13)) | (codes == _CLOSE)
    # The offset of each bracket and of each word's start.
    events = np.flatnonzero((codes[1:] == _OPEN) | (codes[1:] == _CLOSE) | (gaps[:-1] & ~gaps[1:]))
    opens, closes = codes[events + 1] == _OPEN, codes[events + 1] == _CLOSE
    words, levels = ~opens & ~closes, offsets_of(opens.astype(np.int8) - closes)
    if (
        not opens[:1].any()
        or levels[-1]
        or levels.min() < 0
        or levels.max() > limits.TREE_DEPTH
        or len(block) > limits.SENTENCE_CHARACTERS
        or words[-1]
        or (words[1:-1] & ~(opens[:-2] & closes[2:])).any()
        or (opens[:-1] & closes[1:]).any()
        or (opens & (codes[events] == _NEWLINE) & (levels[:-1] > 0)).any()
    ):
        return None
    tokens = data.replace(b"(", b" (").replace(b")", b" ").split()
    spellings, ids = numbered(tokens, len(tokens))
    values = b"\n".join(spellings).replace(b"(", b"").decode(errors="replace").split("\n")
    leaves = words[~closes]
    tags = np.append(leaves[1:], False)
    unlabelled = spellings.index(b"(") if b"(" in spellings else -1
    spaced = len(" ".join(values).split()) != len(values) - (unlabelled >= 0)
    if spaced or (ids[tags] == unlabelled).any() or list(map(str.strip, values)) != values:
        return None
    kinds = np.where(leaves, WORD, np.where(tags, TAG, PHRASE))
    nodes = ConstituencyNodes(Column(values, ids), levels[:-1][~closes], kinds)
    sizes = (np.fromiter(map(len, map(unescape, values)), np.int64, len(values)) + 1)[ids] * leaves
    starts = events[opens & (levels[:-1] == 0)]
    return _Trees(
        nodes,
        [data[a:b] for a, b in zip(starts.tolist(), [*starts[1:].tolist(), None], strict=True)],
        (np.flatnonzero(codes[1:] == _NEWLINE).searchsorted(starts) + line).tolist(),
        np.diff(offsets_of(sizes)[nodes.offsets]).tolist(),
    )


def _read_general(chunks: Iterable[str], line: int, source: str) -> Iterator[_Trees]:
    held: list[tuple[int, str, tuple[Brackets, list[str]]]] = []

    def gathered() -> _Trees:
        trees = [tree for _, _, tree in held]
        lengths = [sum(len(unescape(leaf)) + 1 for leaf in leaves) for _, leaves in trees]
        worded = [tree for tree in trees if tree[1]]
        nodes = ConstituencyNodes.of(worded, escaped=True) if worded else None
        return _Trees(nodes, [x[1] for x in held], [x[0] for x in held], lengths)

    size, later = 0, int(line > 1)
    # An extra tree in front tells `split_trees` that this file indents.
    trees = split_trees(chain(["()\n"] * later, chunks), source, line - later - 1)
    for item in islice(trees, later, None):
        if isinstance(item, DataError):
            raise item
        number, text = item
        try:
            held.append((number, text, parse_tree(text)))
        except DataError as error:
            raise DataError(error.cause, source, number) from None
        if (size := size + len(text)) >= BLOCK_CHARACTERS:
            yield gathered()
            held, size = [], 0
    yield gathered()


def _balanced(text: str) -> bool:
    return text.count("(") == text.count(")")


def _blocks(chunks: Iterator[str], source: str) -> Iterator[_Trees]:
    held, line = "", 1
    for chunk in chain(chunks, [""]):
        held += chunk
        if chunk and len(held) < BLOCK_CHARACTERS:
            continue
        block = held[: held.rfind("\n(") + 1] if chunk else held
        if not _balanced(block[: block.find("\n(", block.find("(")) + 1]):
            break  # trees that are not indented: the ordinary reader has to see the whole file
        if block and _balanced(block):
            trees = _read_fast(block, line)
            yield from [trees] if trees else _read_general([block], line, source)
            held, line = held[len(block) :], line + block.count("\n")
        elif len(held) > 4 * BLOCK_CHARACTERS:
            break
    yield from _read_general(chain([held], chunks), line, source)


def tree_batches(path: FilePath, encoding: str | None) -> Iterator[Batch]:
    source, number, start = source_name(path), 1, 0

    def entry(
        trees: _Trees, non_empty: list[int], starts: list[int], first: int, index: int
    ) -> SentenceRef:
        index = non_empty[index]
        build = partial(_sentence, trees.texts[index], trees.lines[index])
        return SentenceRef(build, first + index, source, starts[index])

    note_reading(path)
    for trees in _blocks(read_text(path, encoding), source):
        starts = (offsets_of(trees.lengths) + start).tolist()
        if trees.nodes is not None:
            non_empty = np.flatnonzero(trees.lengths).tolist()
            yield trees.nodes, partial(entry, trees, non_empty, starts, number)
        number, start = number + len(trees.lengths), starts[-1]
