"""Binary trees for the `sentiment` family: from a treebank, from raw text, and as arrays."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from arcspan.document import Brackets, Columns, DataError, Sentence
from arcspan.document.errors import excerpt
from arcspan.document.sentence import Multiword, space_follows
from arcspan.document.sentiment import CLASSES, UNLABELLED, is_sentiment_tree
from arcspan.formats import read_sentences
from arcspan.formats.names import detect_format
from arcspan.formats.records import RECORD_FORMATS
from arcspan.kernels.arrays import Batch, Ints, offsets_of
from arcspan.parsing.binary_trees import Binary, binarise, penn_head
from arcspan.system.paths import source_name

NO_LABEL = -1
_EXAMPLE = "(3 (2 A) (3 (3 fine) (2 film)))"
_LINKS = ("-", "/")


class BinaryTree(NamedTuple):
    """`pairs` as in `Binary`, and a class or `NO_LABEL` for each node. The root is the last."""

    words: list[str]
    pairs: list[tuple[int, int]]
    labels: list[int]

    @classmethod
    def of(cls, sentence: Sentence) -> BinaryTree:
        """From a sentiment tree or a parse. A node that binarising adds has no label."""
        tree = sentence.brackets
        assert tree is not None
        binary = binarise(tree, _head) if tree.labels else Binary([], [()], tree.tags)
        names = [list(chain) for chain in binary.chains]
        names[-1][:0] = tree.labels[:1]
        for word, tag in enumerate(tree.tags):
            names[word].append(tag or "")
        labels = [next((CLASSES[x] for x in own if x in CLASSES), NO_LABEL) for own in names]
        return cls(sentence.columns.form, binary.pairs, labels)

    def brackets(self, labels: Sequence[int]) -> Brackets:
        """This tree with the given class at each node, in the form of the SST."""
        count, names = len(self.words), list(map(str, labels))
        chains: list[tuple[str, ...]] = [() if n < count else (x,) for n, x in enumerate(names)]
        tree = Binary(self.pairs, chains, list(names[:count])).brackets()
        return Brackets(tree.labels[1:], tree.starts[1:], tree.ends[1:], tree.tags)


def _head(label: str, children: Sequence[str]) -> int:
    """The child where binarising starts: as in the SST, a clause's VP or the first conjunct."""
    if label.startswith("S") and "VP" in children:
        return children.index("VP")
    if "CC" in children[1:] or (label == children[0] == "S"):
        return 0
    return penn_head(label, children)


def read_trees(path: str | os.PathLike[str], encoding: str | None) -> Iterator[Sentence]:
    """The sentences of a file, each of which must have a sentiment tree."""
    source, found = source_name(path), False
    if (format := detect_format(path)) in RECORD_FORMATS:
        raise DataError(f"is {format}: expected bracketed trees such as {_EXAMPLE}", source)
    for sentence in read_sentences(path, encoding=encoding):
        if not is_sentiment_tree(tree := sentence.brackets):
            labels = [*tree.labels, *tree.tags] if tree else []
            odd = next((x for x in labels if x and x not in UNLABELLED and x not in CLASSES), None)
            fault = f"{excerpt(odd)} is not a sentiment" if odd else "there is no sentiment here"
            cause = f"{fault}: expected trees with labels from 0 to 4, such as {_EXAMPLE}"
            raise DataError(cause, source, sentence.line)
        if not len(sentence):
            raise DataError("the tree has no words", source, sentence.line)
        found = True
        yield sentence
    if not found:
        raise DataError(f"holds no tree: expected trees such as {_EXAMPLE}", source)


def join_compounds(sentence: Sentence) -> Sentence:
    """Join words as the SST does: `well-made` and `and/or` are one word each."""
    forms = sentence.columns.form
    attached = [True] * len(forms)  # to the next word
    for _, end, _, misc in sentence.surface():
        attached[end - 1] = not space_follows(misc)
    inside = set()
    for at in range(1, len(forms) - 1):
        between = forms[at - 1][-1] + forms[at + 1][0]
        if forms[at] in _LINKS and attached[at - 1] and attached[at] and between.isalnum():
            inside |= {at, at + 1}
    starts = [at for at in range(len(forms)) if at not in inside]
    ends = [*starts[1:], len(forms)]
    words = ["".join(forms[start:end]) for start, end in zip(starts, ends, strict=True)]
    miscs = [sentence.columns.misc[end - 1] for end in ends]
    joined = Sentence(Columns.of(words, miscs), [f"# text = {sentence.text}"])
    tokens: list[Multiword] = []
    for start, end, form, own in sentence.surface():
        if start in inside:
            start, form = tokens[-1].start, tokens.pop().form + form
        tokens.append(Multiword(start, end, form, own))
    for token in tokens:
        start, end = bisect_left(starts, token.start), bisect_left(starts, token.end)
        joined.offsets += [sentence.offsets[token.start]] * (end - start)
        if end - start > 1:
            joined.multiwords.append(token._replace(start=start, end=end))
    return joined


class NodeBatch(NamedTuple):
    """The nodes of several trees, numbered together: first all words, then all phrases."""

    words: Ints  # indices into the forest's words
    pairs: Ints
    labels: Ints
    by_tree: Ints  # the node numbers of each tree in turn, in the order of its `labels`
    offsets: Ints  # where each tree starts in `by_tree`


class BinaryForest:
    """Many trees in flat arrays."""

    def __init__(self, trees: Sequence[BinaryTree]) -> None:
        self.words = list(chain.from_iterable(tree.words for tree in trees))
        self.lengths = np.array([len(tree.words) for tree in trees], np.int64)
        self.offsets = offsets_of(self.lengths)
        self._pair_offsets = offsets_of(self.lengths - 1)
        self._node_offsets = offsets_of(2 * self.lengths - 1)
        pairs = chain.from_iterable(chain.from_iterable(tree.pairs) for tree in trees)
        self._pairs = np.fromiter(pairs, np.int64).reshape(-1, 2)
        self._labels = np.fromiter(chain.from_iterable(tree.labels for tree in trees), np.int64)

    def nodes(self, members: Ints) -> NodeBatch:
        words, pairs, nodes = (
            Batch.of(offsets, members)
            for offsets in (self.offsets, self._pair_offsets, self._node_offsets)
        )
        lengths = self.lengths[members]
        trees = np.repeat(np.arange(len(members)), 2 * lengths - 1)
        is_phrase = np.arange(len(trees)) - nodes.offsets[trees] >= lengths[trees]
        order = np.argsort(is_phrase, kind="stable")
        by_tree = np.argsort(order)
        children = self._pairs[pairs.rows] + np.repeat(nodes.offsets[:-1], lengths - 1)[:, None]
        labels = self._labels[nodes.rows[order]]
        return NodeBatch(words.rows, by_tree[children], labels, by_tree, nodes.offsets)
