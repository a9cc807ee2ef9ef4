"""The loaded model: a parser that also gives the vectors of phrases, and finds similar ones."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from numbers import Integral
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np

from arcspan.document import Document, Sentence, Tree, UsageError, normalise
from arcspan.families.recursive.network import BATCH_WORDS, Network, TreeBatch, pairs_of
from arcspan.families.recursive.stored import Labels, Shape
from arcspan.kernels.arrays import Floats
from arcspan.nn.networks import load_network, predicting
from arcspan.parsing.binary_trees import binarised
from arcspan.parsing.candidates import Constituents
from arcspan.parsing.parser import Input
from arcspan.parsing.phrase_parser import PhraseEmbedder
from arcspan.parsing.vocabulary import read_featuriser
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions

_COMPARED = 4096  # the most phrases that are compared with a query at once


class Phrase(NamedTuple):
    tree: Tree
    vector: Floats


def _batches(documents: Iterable[Document]) -> Iterator[list[Sentence]]:
    batch, words = [], 0
    for document in documents:
        for sentence in filter(len, map(normalise, document.sentences)):
            batch.append(sentence)
            words += len(sentence)
            if words >= BATCH_WORDS:
                yield batch
                batch, words = [], 0
    if batch:
        yield batch


def _caseless(words: Iterable[str]) -> str:
    return "".join("".join(words).casefold().split())


class RecursiveParser(PhraseEmbedder):
    longest = 100

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        shape = Shape.read(folder)
        self.beam = options.beam or shape.beam
        if shape.variant != "global":
            self._ranks = False
            if self.beam > 1:
                raise UsageError(
                    f"the {shape.variant} variant searches greedily: a beam needs the global one"
                )
        featuriser = read_featuriser(folder, shape.buckets)
        labels = msgspec.convert(folder.manifest.labels, Labels)
        self.network = load_network(
            folder, options.threads, lambda: Network(shape, featuriser, labels)
        )

    def _search(self, pieces: Sequence[Sequence[str]], count: int) -> list[list[Constituents]]:
        return self.network.search(pieces, count, self.beam, self._threads)

    def _vectors(
        self, sentences: list[Sentence], context: bool
    ) -> Iterator[dict[tuple[int, int], Floats]]:
        """For each sentence, the vector of each span of its tree, binarised as in training."""
        trees = binarised(sentences)
        with predicting(self.network):
            leaves = self.network.read([sentence.columns.form for sentence in sentences], context)
            joined = TreeBatch.of(leaves.offsets, list(map(pairs_of, trees)))
            words = leaves.vectors.numpy()
            pairs = self.network.compose(leaves, joined.pairs).numpy()
        parts = zip(trees, pairwise(leaves.offsets), pairwise(joined.offsets), strict=True)
        for tree, (start, end), (first, last) in parts:
            vectors = np.concatenate([words[start:end], pairs[first:last]])
            yield dict(zip(tree.spans(), vectors, strict=True))

    def phrases(self, texts: Input | Iterable[Input], context: bool = False) -> Iterator[Phrase]:
        """Yield each phrase below ROOT with its vector, lazily and in preorder.

        `texts` is a string, a `Document`, or many inputs as for `pipe`. A sentence that has a tree
        keeps it. With `context`, the words around each node enter its vector, as they do in
        parsing; without, the vector depends on the phrase alone.
        """
        many = [texts] if isinstance(texts, str | Document | Sentence) else texts
        for batch in _batches(self.pipe(many, keep="constituency")):
            for sentence, vectors in zip(batch, self._vectors(batch, context), strict=True):
                root = sentence.constituency
                for tree in root.subtrees() if root else ():
                    if tree.index > 0:
                        yield Phrase(tree, vectors[tree.span])

    def vector(self, phrase: str | Sequence[str]) -> Floats:
        """The vector, without context, of a text or list of words, parsed as one phrase."""
        if isinstance(phrase, str):
            lines = self.split([" ".join(phrase.split())], [True])[0]
            phrase = [word for line in lines for word in line.columns.form]
        if not phrase:
            raise UsageError("the phrase has no words")
        return next(self._vectors(self([phrase]).sentences, False))[0, len(phrase)]

    def neighbours(
        self, phrase: str | Sequence[str], corpus: Input | Iterable[Input], top_k: int = 10
    ) -> list[tuple[str, float]]:
        """The nearest other phrases of a corpus with their cosines, the nearest first.

        The corpus is what `phrases` takes, and is read once. Phrases that differ only in case and
        spacing count as one.
        """
        if not isinstance(top_k, Integral) or top_k < 1:
            raise UsageError(f"top_k must be a whole number of 1 or more, not {top_k!r}")
        query, own = self.vector(phrase), _caseless(phrase)
        query = query / np.linalg.norm(query)
        best: dict[str, tuple[float, str]] = {}
        phrases, least = self.phrases(corpus), -np.inf
        while batch := list(islice(phrases, _COMPARED)):
            vectors = np.array([each.vector for each in batch])
            cosines = vectors @ query / np.linalg.norm(vectors, axis=1)
            for index in np.flatnonzero(cosines > least).tolist():
                text, cosine = " ".join(batch[index].tree.text.split()), float(cosines[index])
                if (key := _caseless([text])) != own and cosine > best.get(key, (-np.inf,))[0]:
                    best[key] = cosine, text
            best = dict(heapq.nlargest(top_k, best.items(), key=itemgetter(1)))
            if len(best) == top_k:
                least = min(best.values())[0]
        return [(text, cosine) for cosine, text in best.values()]
