"""Training the tokenizer that `arcspan.parsing.tokenizer.model` runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from arcspan.document import Document, Sentence
from arcspan.kernels.arrays import Array, Ints, offsets_of, ranges
from arcspan.nn.export import stored_weights
from arcspan.nn.padding import IGNORED, Padding
from arcspan.nn.recurrent import RecurrentEncoder
from arcspan.parsing.plain import APOSTROPHES
from arcspan.parsing.tokenizer.atoms import LINE, PARAGRAPH, Atoms
from arcspan.parsing.tokenizer.lines import LINE_HINTS, NetworkInput
from arcspan.parsing.tokenizer.model import FILES, SENTENCE_END, Tokenizer, TokenizerData, windows
from arcspan.parsing.tokenizer.multiwords import Expansions
from arcspan.parsing.tokenizer.unspaced import DictionaryHints, HintFeaturiser, unspaced_words
from arcspan.parsing.word_features import Featuriser
from arcspan.scoring import score_dependencies
from arcspan.store.folder import ModelFolder
from arcspan.store.weights import Weights
from arcspan.training.adaptation import carry_over, extended, more_words
from arcspan.training.contract import Treebank
from arcspan.training.raw_text import count_words
from arcspan.training.stages import shuffled_batches
from arcspan.training.tokenizer.augmentation import retyped
from arcspan.training.tokenizer.layout import laid_out, phrases_of
from arcspan.training.tokenizer.self_labelling import self_labelled
from arcspan.training.tokenizer.settings import TokenizerNetwork, TokenizerSettings
from arcspan.training.tokenizer.tokens import GLUED, Tokens

_WINDOW = 80  # atoms; shorter than at parse time, for larger batches
_ELIDED = 5e-5  # below this share of tokens, elisions are taken for typos and foreign names
_KNOWN_WORDS, _LONGEST_WORD = 30_000, 24


class _Epoch(NamedTuple):
    features: Ints  # of each distinct spelling
    ids: Ints  # the spelling of each atom or line break
    targets: Array  # [len(ids), 3]


class _Network(nn.Module):
    def __init__(self, encoder: RecurrentEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.output = nn.Linear(encoder.size, 3)


def _network(featuriser: Featuriser, sizes: TokenizerNetwork, init: ModelFolder | None) -> _Network:
    """A new network, or that of the model `init`, with the sizes of its stored weights."""
    if init is None:
        return _Network(RecurrentEncoder(featuriser, sizes))
    weights = Weights.from_bytes(init.read(FILES[1]))
    sizes = msgspec.structs.replace(
        sizes,
        embedding=len(weights["encoder.norm.bias"]),
        hidden=weights["output.weight"].shape[1] // 2,
        layers=sum(name.endswith("ahead.bias_ih_l0") for name in weights.tensors),
    )
    network, table = _Network(RecurrentEncoder(featuriser, sizes)), "encoder.embedding"
    carry_over(weights, network, {table: more_words(weights, table, featuriser.size)})
    return network


def _expansions(settings: TokenizerSettings, sentences: Sequence[Sentence]) -> Expansions:
    whole = Counter(
        form.lower() for s in sentences for start, end, form, _ in s.surface() if end == start + 1
    )
    examples = (
        (token.form, sentence.columns.form[token.start : token.end])
        for sentence in sentences
        for token in sentence.multiwords
    )
    listed = [contraction.lower().split() for contraction in settings.contractions]
    return Expansions.count(examples, whole) | Expansions({"".join(x): x for x in listed})


def elides(tokens: Tokens) -> bool:
    """Whether tokens end with an apostrophe and run on into the next word."""
    pairs, marks = pairwise(tokens.forms.tolist()), f"'{APOSTROPHES}"
    elided = [a[-1] in marks and a[-2:-1].isalpha() and b[0].isalpha() for a, b in pairs]
    return bool(np.mean(elided & (tokens.gaps[:-1] == GLUED)) > _ELIDED) if elided else False


def _known_words(sentences: Sequence[Sentence], texts: Sequence[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for word, count in count_words([*texts, *(s.text for s in sentences)]).items():
        counts[word.lower()] += count
    return [word for word, _ in counts.most_common(_KNOWN_WORDS) if len(word) <= _LONGEST_WORD]


class TokenizerTask:
    """Learns from treebanks, and after `label` also from the raw `texts`."""

    def __init__(
        self,
        settings: TokenizerSettings,
        train: Sequence[Treebank],
        dev: Sequence[Treebank],
        device: torch.device,
        init: ModelFolder | None = None,
        texts: Sequence[str] = (),
    ) -> None:
        self._batch_words, self._device, self._dev = settings.training.batch_words, device, dev
        self._settings, self._texts = settings, texts
        sentences = [sentence for bank in train for sentence in bank.sentences]
        self._gold = Tokens.join(
            part for bank in train for part in [Tokens.of(bank.sentences)] * bank.repeat
        )
        self._silver: list[Tokens] = []
        counts = Counter(unspaced_words(form for s in sentences for form in {*s.columns.form}))
        known = TokenizerData([], 0, Expansions())
        if init:
            known = msgspec.json.decode(init.read(FILES[0]), type=TokenizerData)
        self._data = TokenizerData(
            known.words,
            known.buckets or settings.recurrent.buckets,
            known.expansions | _expansions(settings, sentences),
            extended(known.abbreviations, settings.abbreviations),
            extended(known.unspaced, sorted(counts)),
            " ".join(extended(known.known.split(), _known_words(sentences, texts))),
            extended(known.units, settings.units),
            extended(
                known.contractions, (x.replace(" ", "").lower() for x in settings.contractions)
            ),
            bool(init and known.elides) or elides(self._gold),
        )
        # Words that occur in only one sentence get no hints in training, like unseen words later.
        self._hints = DictionaryHints(
            [*known.unspaced, *(word for word, n in counts.items() if n > 1)]
        )
        atoms, sizes = self._hints(Atoms.of([*self._gold.texts()[0], *texts])), settings.recurrent
        found = HintFeaturiser.count(atoms.spellings, np.bincount(atoms.ids), sizes.words, 0)
        # Adapting is too short to teach line breaks to a network that has not seen any.
        first = known.words if init else list(chain(*LINE_HINTS))
        featuriser = HintFeaturiser(first, self._data.buckets).extended(found)
        self._data.words = featuriser.words
        self._phrases = phrases_of(sentences)
        self.model = _network(featuriser, sizes, init).to(device)

    def label(self) -> None:
        """Label the raw text with the network as it is now, for the epochs that follow."""
        self._silver = self_labelled(Tokenizer.load(self.export().__getitem__), self._texts)
        self._batch_words = self._settings.text_training.batch_words

    def _epoch(self, random: np.random.Generator) -> Tokens:
        """The treebanks and an equal amount of raw text, with new augmentation and layout."""
        silver = [self._silver[index] for index in random.permutation(len(self._silver))]
        sizes = offsets_of([len(part.forms) for part in silver])
        tokens = Tokens.join([self._gold, *silver[: np.searchsorted(sizes, len(self._gold.forms))]])
        tokens = retyped(tokens, random)
        if self._data.weighs_lines:
            tokens = laid_out(tokens, self._phrases, int(random.integers(2**32)))
        for at in np.flatnonzero(tokens.multiword):
            tokens.multiword[at] = len(self._data.expansions(tokens.forms[at])) > 1
        return tokens

    def batches(self, random: np.random.Generator) -> list[tuple[_Epoch, Ints, Ints]]:
        tokens = self._epoch(random)
        texts, token_ends = tokens.texts()
        atoms = Atoms.of(texts)
        ends = atoms.ends + np.repeat(
            offsets_of(list(map(len, texts)))[:-1], np.diff(atoms.offsets)
        )
        token = np.searchsorted(token_ends, ends)
        closes = token_ends[token] == ends
        targets = np.stack([closes, tokens.multiword[token], tokens.closes[token]], axis=1)
        targets = targets.astype(np.int64)
        targets[~closes, 1:] = IGNORED  # they are read only where a token ends
        targets[~tokens.sure[token], SENTENCE_END] = IGNORED
        items = NetworkInput.of(self._hints(atoms), atoms, atoms.gaps == LINE)
        features = self.model.encoder.prepare(items.spellings)
        epoch = _Epoch(features, items.ids, items.spread(targets, IGNORED))
        _, _, starts, stops = windows(items.spread(atoms.gaps == PARAGRAPH, False), _WINDOW)
        lengths = stops - starts
        batches = shuffled_batches(lengths, self._batch_words, random)
        return [(epoch, starts[batch], lengths[batch]) for batch in batches]

    def loss(self, batch: tuple[_Epoch, Ints, Ints]) -> Tensor:
        epoch, starts, lengths = batch
        rows, padding = ranges(starts, lengths), Padding(offsets_of(lengths), self._device)
        logits = self.model.output(self.model.encoder(epoch.features, epoch.ids[rows], padding))
        targets = padding(epoch.targets[rows])
        total = nn.functional.binary_cross_entropy_with_logits(
            logits, targets.clamp(min=0).float(), targets != IGNORED, reduction="sum"
        )
        return 10 * total / len(rows)  # most atoms are easy; this brings gradients to a usual size

    def scores(self) -> dict[str, float]:
        tokenizer = Tokenizer.load(self.export().__getitem__)
        scores: dict[str, float] = {}
        for bank in self._dev:
            (found,) = tokenizer([Document.from_sentences(bank.sentences).text])
            report = score_dependencies(bank.sentences, found)
            scores |= {f"{bank.name} {name}": report[name] for name in ("Words", "Sentences")}
        return scores

    def export(self) -> dict[str, bytes]:
        data = msgspec.json.encode(self._data)
        return dict(zip(FILES, (data, stored_weights(self.model).to_bytes()), strict=True))
