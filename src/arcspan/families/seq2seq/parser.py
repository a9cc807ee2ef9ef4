"""The `seq2seq` family: parsing as translation from words into a linearised tree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

import msgspec
import numpy as np

from arcspan.document import UsageError
from arcspan.families.seq2seq.linearised import Linearisation, Unconstrained
from arcspan.families.seq2seq.network import EncoderDecoder
from arcspan.families.seq2seq.search import BeamSearch, search
from arcspan.families.seq2seq.stored import Labels, ParserShape
from arcspan.kernels.arrays import Ints, Sequences
from arcspan.nn.networks import load_network
from arcspan.parsing.candidates import Constituents
from arcspan.parsing.phrase_parser import PhraseParser
from arcspan.parsing.vocabulary import read_featuriser
from arcspan.parsing.word_features import Featuriser
from arcspan.scoring.report import percent
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions

_LEAST_PIECE = 100  # a sentence of up to so many words is parsed whole, whatever `max_words` was


class TreeWriter:
    """Vinyals and others (2015): an `EncoderDecoder` writes a `Linearisation` of the tree.

    The decoder's place is the top of the stack or, without one, the first word that has no tag yet.

    Departures: the symbols include the tags, where the paper's final version writes XX for each.
    A word is the sum of embeddings of itself, its affixes and its shape. The search considers only
    trees over the input's words, where the paper repairs its output afterwards.
    """

    def __init__(
        self, network: EncoderDecoder, featuriser: Featuriser, rules: Linearisation
    ) -> None:
        self.network, self.featuriser, self.rules = network, featuriser, rules

    def inputs(self, sentences: Sequence[Sequence[str]]) -> list[Ints]:
        words = Sequences.of(sentences)
        return np.split(self.featuriser(words.spellings)[words.ids], words.offsets[1:-1])

    def search(
        self, sentences: Sequence[Sequence[str]], count: int, beam: int = 1
    ) -> list[list[Constituents]]:
        found = search(
            self.network, self.rules, self.inputs(sentences), BeamSearch(max(beam, count), count)
        )
        return [
            [Constituents(x.score, t) for x in own if (t := self.rules.tree(x.symbols, len(words)))]
            for words, own in zip(sentences, found, strict=True)
        ]

    def invalid_rate(self, sentences: Sequence[Sequence[str]], beam: int) -> float:
        free = Unconstrained(self.rules.labels, self.rules.pops)
        found = search(self.network, free, self.inputs(sentences), BeamSearch(beam))
        trees = [free.tree(x[0].symbols, len(s)) for s, x in zip(sentences, found, strict=True)]
        return percent(trees.count(None), len(trees))


def _is_words(given: object) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(x, str) and x for x in given)


class Seq2SeqParser(PhraseParser):
    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        shape = msgspec.convert(folder.manifest.network, ParserShape)
        featuriser = read_featuriser(folder, shape.buckets)
        labels = msgspec.convert(folder.manifest.labels, Labels)
        rules = Linearisation(labels, shape.variant == "stack")
        build = partial(EncoderDecoder, shape, featuriser.size, len(rules.kinds))
        network = load_network(folder, options.threads, build)
        self._writer = TreeWriter(network, featuriser, rules)
        self.beam = options.beam or shape.beam
        self.longest = max(shape.max_words, _LEAST_PIECE)

    def _search(self, pieces: Sequence[Sequence[str]], count: int) -> list[list[Constituents]]:
        return self._writer.search(pieces, count, self.beam)

    def invalid_rate(self, sentences: Iterable[Sequence[str]]) -> float:
        """The percentage of lists of words for which a search without constraints gives no tree."""
        given = list(sentences) if isinstance(sentences, Iterable) else []
        if not given or not all(_is_words(x) and 0 < len(x) <= self.longest for x in given):
            raise UsageError(f"pass one or more sentences, as lists of 1 to {self.longest} words")
        return self._writer.invalid_rate(given, self.beam)
