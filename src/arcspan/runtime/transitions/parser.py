"""What the three families share: tag, search for actions, build the trees and fill the columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from itertools import chain, pairwise
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from arcspan.algorithms.transitions import NONE
from arcspan.document import Sentence
from arcspan.runtime.arrays import Array, Ints, Sequences, objects
from arcspan.runtime.candidates import Candidates, around
from arcspan.runtime.folder import ModelFolder
from arcspan.runtime.inflections import Inflections
from arcspan.runtime.kept import Kept
from arcspan.runtime.lexicon import Lexicon, cached_lemmas, lexicon_key, tag_name
from arcspan.runtime.parser import Parser, blank
from arcspan.runtime.pieces import fill_columns, groups, in_pieces, join_pieces
from arcspan.runtime.pipeline import LEMMAS, VOCABULARY, WEIGHTS, default_threads
from arcspan.runtime.plain import SYMBOL, emoji_among, plain_word
from arcspan.runtime.request import MAX_BEAM, check_beam
from arcspan.runtime.rules import spaced
from arcspan.runtime.spelling import Speller
from arcspan.runtime.tokenizer import Tokenizer
from arcspan.runtime.transitions.decoder import Decoder as Decoder
from arcspan.runtime.transitions.decoder import Scorer as Scorer
from arcspan.runtime.transitions.inventory import Arc, Inventory, Tag, Words
from arcspan.runtime.transitions.lemmatiser import Lemmatiser
from arcspan.runtime.transitions.obeying import Decoding, ModelRules, Obeying
from arcspan.runtime.transitions.tagger import Tagger, vocabulary_ids
from arcspan.runtime.weights import Weights

TAGGER = "tagger.safetensors"


class Layout(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The `network` entry of `model.json`."""

    buckets: Annotated[int, msgspec.Meta(ge=1)]
    beam: Annotated[int, msgspec.Meta(ge=1, le=MAX_BEAM)]  # unless the user names another
    normalise: bool  # whether the scores are logits
    scorer: dict[str, Any] = {}
    decoding: Decoding | None = None  # without it, no rule is obeyed


OpenScorer = Callable[[Weights, Inventory, int, dict[str, Any]], Scorer]  # int: vocabulary size


class Stored(NamedTuple):
    """What a model's scorer is built from, to run it or to train it further."""

    layout: Layout
    inventory: Inventory
    speller: Speller
    weights: Weights

    @classmethod
    def read(cls, folder: ModelFolder) -> Stored:
        layout = msgspec.convert(folder.manifest.network, Layout)
        inventory = msgspec.convert(folder.manifest.labels, Inventory)
        if not inventory.arcs or not inventory.tags:
            raise ValueError("it has no arcs or no tags")
        words = msgspec.json.decode(folder.read(VOCABULARY), type=list[str])
        weights = Weights.from_bytes(folder.read(WEIGHTS))
        return cls(layout, inventory, Speller(words, layout.buckets), weights)

    @property
    def vocabulary_size(self) -> int:
        return 1 + len(self.speller.words)


class _Parts:
    """The loaded files of a model, which its variants share."""

    def __init__(self, folder: ModelFolder, open_scorer: OpenScorer) -> None:
        stored = Stored.read(folder)
        self.layout, inventory, self.speller, weights = stored
        self.inventory = inventory
        self.rules = self.layout.decoding and ModelRules(self.layout.decoding, inventory)
        self.tokenizer = Tokenizer.load(folder.read)
        tagger = Weights.from_bytes(folder.read(TAGGER))
        self.tagger = Tagger(self.speller, tagger, len(inventory.tags))
        self.scorer = open_scorer(weights, inventory, stored.vocabulary_size, self.layout.scorer)
        self.lemmatiser = msgspec.json.decode(folder.read(LEMMAS), type=Lemmatiser)
        self._inflections = Inflections.read(folder)
        self._lexicon = Lexicon({}, self._inflections)
        self._tag_names = [tag_name(*tag) for tag in inventory.tags]
        self._find_lemmas = cached_lemmas(self._find_lemma)
        self.upos, self.xpos = map(objects, zip(*inventory.tags, strict=True))

    def lemmas(self, words: Sequences, tags: Ints) -> Array:
        count = len(self.inventory.tags)
        pairs, pair_ids = np.unique(words.ids * count + tags, return_inverse=True)
        forms, tags = np.divmod(pairs, count)
        spellings = objects(words.spellings)[forms]
        return self._find_lemmas(zip(spellings, tags.tolist(), strict=True))[pair_ids]

    def _find_lemma(self, form: str, tag: int) -> str:
        form, (upos, xpos) = plain_word(form), self.inventory.tags[tag]
        name, key = self._tag_names[tag], lexicon_key(form)
        listed = self._inflections.listed(key, name)
        if listed and key == form and upos != "PROPN":
            return listed  # the rule would only decide the letter case
        rule = self.lemmatiser.rule(form, tag)
        if listed or name in self._inflections.rules:
            return self._lexicon.lemma(form, rule, upos, xpos)
        return rule.apply(form)


class TransitionParser(Parser):
    """With `gold_tags`, the tags of the input are kept, and the parser goes by them."""

    def __init__(
        self,
        open_scorer: OpenScorer,
        folder: ModelFolder,
        threads: int | None = None,
        beam: int | None = None,
        gold_tags: bool = False,
        parts: _Parts | None = None,
    ) -> None:
        self.folder = folder
        self._arguments = open_scorer, folder, threads
        self._gold_tags = gold_tags
        self._parts = parts = parts or _Parts(folder, open_scorer)
        self._decoder = Decoder(
            parts.scorer,
            parts.inventory,
            parts.layout.beam if beam is None else check_beam(beam),
            parts.layout.normalise,
            threads or default_threads(),
        )
        annotate = partial(_annotate, parts, self._decoder, gold_tags)
        propose = partial(_propose, parts, self._decoder, gold_tags)
        tags = ("upos", "xpos") if gold_tags else ()
        super().__init__(parts.tokenizer, annotate, keep=tags, propose=propose)

    def __reduce__(self) -> tuple[type[TransitionParser], tuple[Any, ...]]:
        return type(self), (*self._arguments, self._decoder.beam, self._gold_tags)

    def variant(self, beam: int | None = None, gold_tags: bool = False) -> TransitionParser:
        """The same model with another beam, or going by the tags of its input."""
        beam = self._decoder.beam if beam is None else beam
        return TransitionParser(*self._arguments, beam, gold_tags, self._parts)

    def with_decoding(self, decoding: Decoding) -> Parser:
        """The same model with other rules or weights, for training to try."""
        parts = copy(self._parts)
        parts.rules = ModelRules(decoding, parts.inventory)
        return Parser(parts.tokenizer, partial(_annotate, parts, self._decoder, False))

    def derivation(self, sentence: Sentence) -> list[list[Arc | None]]:
        """The actions, None for SHIFT, that parse each piece of a sentence from its words."""
        pieces, _ = in_pieces(words := [blank(sentence)])
        tagged, obeying = _tagged(self._parts, words, pieces, False, ())
        actions = self._decoder._replace(obeying=obeying).actions(tagged).tolist()
        named = [None, *self._parts.inventory.arcs]
        return [
            [named[action] for action in actions[2 * start : 2 * end - 1]]
            for start, end in pairwise(pieces.bounds.tolist())
        ]


def _tags(sentences: Sequence[Sentence | Kept]) -> list[Tag]:
    pairs = (zip(s.columns.upos, s.columns.xpos, strict=True) for s in sentences)
    return list(chain.from_iterable(pairs))


def _tagged(
    parts: _Parts,
    sentences: list[Sentence],
    pieces: Sequences,
    gold_tags: bool,
    kept: Sequence[Tag],
) -> tuple[Words, Obeying | None]:
    """The words with their gold tags, or else with the best tags that agree with those kept."""
    features = parts.speller(pieces.spellings)
    if gold_tags:
        tags = parts.inventory.tag_ids(_tags(sentences))
        own = tags[:, None] == np.arange(len(parts.inventory.tags))
        logits = np.where(own, np.float32(0), np.float32(-np.inf))
    else:
        allowed = parts.inventory.allowed(kept) if kept else None
        logits = parts.tagger.logits(features, pieces.ids, pieces.bounds, allowed)
        if emoji := emoji_among(pieces.spellings):
            rows, symbols = np.flatnonzero(np.isin(pieces.ids, emoji)), parts.upos == SYMBOL
            rows = rows[np.isfinite(logits[np.ix_(rows, symbols)]).any(axis=1)]  # unless it is kept
            logits[np.ix_(rows, ~symbols)] = -np.inf
        tags = logits.argmax(axis=1)
    words = Words(vocabulary_ids(parts.speller, features)[pieces.ids], tags, pieces.bounds)
    if not parts.rules:
        return words, None
    return words, Obeying.of(parts.rules, logits, tags, spaced([s.columns for s in sentences]))


def _columns(
    parts: _Parts, gold_tags: bool, pieces: Sequences, tags: Ints, heads: Ints, relations: Array
) -> dict[str, list[Any]]:
    """Tags, features and lemmas. `heads` are numbered as the words are."""
    arrays = {} if gold_tags else {"upos": parts.upos[tags], "xpos": parts.xpos[tags]}
    if parts.lemmatiser.rules:
        arrays["lemma"] = parts.lemmas(pieces, tags)
    columns = {name: column.tolist() for name, column in arrays.items()}
    if parts.rules:
        names = relations.tolist()
        columns["feats"] = parts.rules.features(heads, names)
        if "lemma" in columns:
            parts.rules.rules.drop_lemmas(columns["lemma"], names)
    return columns


def _annotate(parts: _Parts, decoder: Decoder, gold_tags: bool, every: list[Sentence]) -> None:
    for run in groups(every):
        pieces, bounds = in_pieces(every[run])
        words, obeying = _tagged(parts, every[run], pieces, gold_tags, ())
        decoder = decoder._replace(obeying=obeying)
        heads, relations = decoder(words)
        tags = decoder.final_tags(words, bounds, heads, relations)
        own = join_pieces(heads, relations, bounds)
        columns = _columns(parts, gold_tags, pieces, tags, heads, relations)
        columns |= {"head": own.tolist(), "deprel": relations.tolist()}
        fill_columns(every[run], bounds, columns)


def _propose(
    parts: _Parts,
    decoder: Decoder,
    gold_tags: bool,
    every: list[Sentence],
    kept: list[Kept],
    best: int,
) -> list[Candidates]:
    found: list[Candidates] = []
    for run in groups(every):
        pieces, bounds = in_pieces(every[run])
        words, obeying = _tagged(parts, every[run], pieces, gold_tags, _tags(kept[run]))
        tags, trees = decoder._replace(obeying=obeying).propose(words, bounds, kept[run], best)
        firsts = list(map(around, (each[0] for each in trees), kept[run]))
        own = np.concatenate([tree.heads for tree in firsts])
        heads = np.where(own, own - 1 + np.repeat(bounds[:-1], np.diff(bounds)), NONE)
        relations = objects(name for tree in firsts for name in tree.relations)
        fill_columns(every[run], bounds, _columns(parts, gold_tags, pieces, tags, heads, relations))
        found += map(Candidates, trees)
    return found
