"""The `translation` family: an encoder-decoder from the subwords of one language to another's."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sacrebleu.metrics import BLEU

from arcspan.families.seq2seq.network import END, EncoderDecoder
from arcspan.families.seq2seq.pairs import BytePairs, Pair, read_pairs
from arcspan.families.seq2seq.search import PLACE, BeamSearch, search
from arcspan.families.seq2seq.stored import (
    SOURCE,
    TARGET,
    TranslatorShape,
)
from arcspan.kernels.arrays import Array, Ints
from arcspan.nn.networks import load_network
from arcspan.parsing.long_sentences import cut_points
from arcspan.scoring import Report
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions
from arcspan.store.predictor import Prediction, Predictor

_STRETCH, _SLACK = 2, 10  # the longest output is `_STRETCH * expected length + _SLACK`
_STOPS, _PAUSES = (".", "!", "?", "。", "！", "？"), (",", ";", ":", "，", "、", "；")


class LengthLimits(NamedTuple):
    """`OutputRules` that keep an output from being empty or endless.

    The decoder's place is the number of subwords that it has written.
    """

    ratio: float  # the length of the training targets over that of the sources
    symbols: int

    def start(self, lengths: Ints) -> Ints:
        most = (_STRETCH * self.ratio * lengths).astype(np.int64) + _SLACK
        return np.column_stack([np.zeros_like(most), most])

    def allowed(self, states: Ints) -> Array:
        written, most = states.T
        allowed = (written < most)[:, None].repeat(self.symbols, axis=1)
        allowed[:, END] = written > 0
        return allowed

    def advance(self, states: Ints, symbols: Ints) -> None:
        states[:, PLACE] += 1


def _piece_starts(forms: Sequence[str], longest: int) -> list[int]:
    """Where a long text is cut: after a sentence, else a clause, else a word, if one ends near."""

    def merit(at: int) -> tuple[bool, bool, bool]:
        before = forms[at - 1]
        wide = before.endswith(_STOPS + _PAUSES) and not before[-1].isascii()  # has no space after
        between = wide or forms[at].startswith(" ")
        return between, before.endswith(_STOPS), before.endswith(_PAUSES)

    return cut_points(len(forms), longest, merit)


class Translator(NamedTuple):
    """Sutskever and others (2014): an `EncoderDecoder` and a beam search from left to right.

    Departures: subwords in place of words, so that none is unknown; one model, not an ensemble;
    and outputs are compared by their log probability for each subword (`length_penalty`).
    """

    network: EncoderDecoder
    source: BytePairs
    target: BytePairs
    ratio: float
    longest: int  # a text with more subwords is translated in pieces

    def _cut(self, numbers: Ints) -> list[Ints]:
        forms = [self.source.spellings[number] for number in numbers.tolist()]
        return np.split(numbers[:, None], _piece_starts(forms, self.longest)[1:]) if forms else []

    def translate(self, texts: Iterable[str], beam: BeamSearch) -> list[Prediction]:
        cut = list(map(self._cut, self.source.numbers(text.strip() for text in texts)))
        rules = LengthLimits(self.ratio, self.target.size)
        found = iter(search(self.network, rules, [x for pieces in cut for x in pieces], beam))
        predictions: list[Prediction] = []
        for pieces in cut:
            best = [outputs[0] for outputs in islice(found, len(pieces))]
            text = self.target.text([symbol for output in best for symbol in output.symbols])
            total = sum(x.score * (len(x.symbols) + 1) ** beam.length_penalty for x in best)
            predictions.append(
                {"translation": text.strip(), "log_probability": round(float(total), 4)}
            )
        return predictions

    def score(self, pairs: Sequence[Pair], beam: BeamSearch) -> Report:
        found = [x["translation"] for x in self.translate((pair.source for pair in pairs), beam)]
        metric = BLEU(force=True)  # `force` only silences the warning about tokenised text
        result = metric.corpus_score(found, [[pair.target for pair in pairs]])
        conditions = [
            f"Translations: {len(pairs):,}, with a beam of {beam.width}.",
            f"BLEU is cased and detokenised, by sacrebleu: {metric.get_signature()}",
        ]
        return Report({"BLEU": result.score}, conditions)


class TranslationModel(Predictor):
    """Gives the `translation` of a text, and its natural `log_probability`."""

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        shape = msgspec.convert(folder.manifest.network, TranslatorShape)
        source, target = BytePairs(folder.read(SOURCE)), BytePairs(folder.read(TARGET))
        build = partial(EncoderDecoder, shape, source.size, target.size)
        network = load_network(folder, options.threads, build)
        self._translator = Translator(network, source, target, shape.ratio, shape.longest)
        self._beam = BeamSearch(options.beam or shape.beam, length_penalty=shape.length_penalty)

    def _predict(self, inputs: list[Any]) -> list[Prediction]:
        return self._translator.translate(inputs, self._beam)

    def evaluate(self, path: str | os.PathLike[str], encoding: str | None = None) -> Report:
        return self._translator.score(read_pairs(path, encoding), self._beam)
