"""Training the tokenizer that `arcspan.runtime.tokenizer` runs."""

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
from arcspan.families.adaptation import carry_over, extended, more_words
from arcspan.families.batching import shuffled_batches
from arcspan.families.contract import Treebank
from arcspan.families.pipeline.augmentation import retyped
from arcspan.families.pipeline.layout import laid_out, phrases_of
from arcspan.families.pipeline.self_labelling import self_labelled
from arcspan.families.pipeline.settings import TokenizerNetwork, TokenizerSettings
from arcspan.families.pipeline.tokens import GLUED, Tokens
from arcspan.families.raw_text import count_words
from arcspan.nn.export import stored_weights
from arcspan.nn.padding import IGNORED, Padding
from arcspan.nn.recurrent import RecurrentEncoder
from arcspan.runtime.arrays import Array, Ints, bounds_of, ranges
from arcspan.runtime.atoms import LINE, PARAGRAPH, Atoms
from arcspan.runtime.folder import ModelFolder
from arcspan.runtime.lines import ENTRIES, Items
from arcspan.runtime.multiwords import Expansions
from arcspan.runtime.plain import APOSTROPHES
from arcspan.runtime.spelling import Speller
from arcspan.runtime.tokenizer import FILES, SENTENCE_END, Tokenizer, TokenizerData, windows
from arcspan.runtime.unspaced import Hints, HintSpeller, unspaced_words
from arcspan.runtime.weights import Weights
from arcspan.scoring import score_dependencies

_WINDOW = 80  # atoms; shorter than at parse time, for larger batches
_ELIDED = 5e-5  # a smaller share of the tokens is taken for slips and foreign names
_KNOWN_WORDS, _LONGEST_WORD = 30_000, 24


class _Epoch(NamedTuple):
    features: Ints
    ids: Ints
    targets: Array  # [atoms, 3]


class _Network(nn.Module):
    def __init__(self, encoder: RecurrentEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.output = nn.Linear(encoder.size, 3)


def _network(speller: Speller, sizes: TokenizerNetwork, init: ModelFolder | None) -> _Network:
    """A new network, or that of a model, whose sizes only its weights tell."""
    if init is None:
        return _Network(RecurrentEncoder(speller, sizes))
    weights = Weights.from_bytes(init.read(FILES[1]))
    sizes = msgspec.structs.replace(
        sizes,
        embedding=len(weights["encoder.norm.bias"]),
        hidden=weights["output.weight"].shape[1] // 2,
        layers=sum(name.endswith("ahead.bias_ih_l0") for name in weights.tensors),
    )
    network, table = _Network(RecurrentEncoder(speller, sizes)), "encoder.embedding"
    carry_over(weights, network, {table: more_words(weights, table, speller.size)})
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
        # A word of one sentence alone is left out while training, as new words will be later.
        self._hints = Hints([*known.unspaced, *(word for word, n in counts.items() if n > 1)])
        atoms, sizes = self._hints(Atoms.of([*self._gold.texts()[0], *texts])), settings.recurrent
        found = HintSpeller.count(atoms.spellings, np.bincount(atoms.ids), sizes.words, 0)
        # Adapting is too short to teach line breaks to a network that has not seen any.
        first = known.words if init else list(chain(*ENTRIES))
        speller = HintSpeller(first, self._data.buckets).extended(found)
        self._data.words = speller.words
        self._phrases = phrases_of(sentences)
        self.model = _network(speller, sizes, init).to(device)

    def label(self) -> None:
        """Let the network as it is now label the raw text, for the epochs that follow."""
        self._silver = self_labelled(Tokenizer.load(self.export().__getitem__), self._texts)
        self._batch_words = self._settings.text_training.batch_words

    def _epoch(self, random: np.random.Generator) -> Tokens:
        """The treebanks and as much of the raw text, typed and laid out anew."""
        silver = [self._silver[index] for index in random.permutation(len(self._silver))]
        sizes = bounds_of([len(part.forms) for part in silver])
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
        ends = atoms.ends + np.repeat(bounds_of(list(map(len, texts)))[:-1], np.diff(atoms.bounds))
        token = np.searchsorted(token_ends, ends)
        closes = token_ends[token] == ends
        targets = np.stack([closes, tokens.multiword[token], tokens.closes[token]], axis=1)
        targets = targets.astype(np.int64)
        targets[~closes, 1:] = IGNORED  # they are read only where a token ends
        targets[~tokens.sure[token], SENTENCE_END] = IGNORED
        items = Items.of(self._hints(atoms), atoms, atoms.gaps == LINE)
        features = self.model.encoder.prepare(items.spellings)
        epoch = _Epoch(features, items.ids, items.spread(targets, IGNORED))
        _, _, starts, stops = windows(items.spread(atoms.gaps == PARAGRAPH, False), _WINDOW)
        lengths = stops - starts
        batches = shuffled_batches(lengths, self._batch_words, random)
        return [(epoch, starts[batch], lengths[batch]) for batch in batches]

    def loss(self, batch: tuple[_Epoch, Ints, Ints]) -> Tensor:
        epoch, starts, lengths = batch
        rows, padding = ranges(starts, lengths), Padding(bounds_of(lengths), self._device)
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
