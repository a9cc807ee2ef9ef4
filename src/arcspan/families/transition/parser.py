"""What the three families share: tag, search for actions, build the trees and fill the columns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from arcspan.document import Sentence
from arcspan.families.transition.arc_standard import NONE
from arcspan.families.transition.decoder import Decoder, Scorer
from arcspan.families.transition.inventory import Arc, Tag, TaggedWords, tags_of
from arcspan.families.transition.lemmatiser import Lemmatiser
from arcspan.families.transition.rules import Decoding, ModelRules, WordRules
from arcspan.families.transition.stored import StoredModel
from arcspan.families.transition.tagger import Tagger, vocabulary_ids
from arcspan.families.transition.trace import draw_trace
from arcspan.kernels.arrays import Array, Floats, Ints, Sequences, objects
from arcspan.parsing.candidates import Candidates, with_kept_arcs
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.long_sentences import fill_columns, groups, in_pieces, join_pieces
from arcspan.parsing.parser import Parser, blank
from arcspan.parsing.plain import SYMBOL, emoji_among
from arcspan.parsing.rules import spaced
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions


class TransitionParser(Parser):
    """A family supplies `_open_scorer`.

    With `gold_tags`, the input's UPOS and XPOS are kept and used in place of the tagger's.
    """

    def __init__(self, folder: ModelFolder, options: LoadOptions, gold_tags: bool = False) -> None:
        super().__init__(folder, options)
        self._gold_tags = gold_tags
        self._given_columns = ("upos", "xpos") if gold_tags else ()
        stored = StoredModel.read(folder)
        shape, inventory = stored.shape, stored.inventory
        self._inventory, self._featuriser = inventory, stored.featuriser
        self._upos, self._xpos = map(objects, zip(*inventory.tags, strict=True))
        self._rules = ModelRules(shape.decoding, inventory) if shape.decoding else None
        self._tagger = Tagger.read(folder, stored.featuriser, len(inventory.tags))
        scorer, beam = self._open_scorer(stored), options.beam or shape.beam
        self._decoder = Decoder(scorer, inventory, beam, shape.normalise, self._threads)
        self._lemmatiser = Lemmatiser(folder, inventory.tags)

    @abstractmethod
    def _open_scorer(self, stored: StoredModel) -> Scorer:
        """The family's way of scoring actions."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.options, self._gold_tags)

    def with_gold_tags(self) -> Parser:
        return type(self)(self.folder, self.options, gold_tags=True)

    def with_decoding(self, decoding: Decoding) -> Parser:
        """The same model with other rules or another tag weight, for training to compare."""
        folder = copy(self.folder)
        network = folder.manifest.network | {"decoding": msgspec.to_builtins(decoding)}
        folder.manifest = msgspec.structs.replace(folder.manifest, network=network)
        return type(self)(folder, self.options, self._gold_tags)

    def column_labels(self) -> dict[str, list[str]]:
        labels = {"upos": self._upos, "xpos": self._xpos, "deprel": self._inventory.relations[1:]}
        return {name: sorted(set(filter(None, values))) for name, values in labels.items()}

    def tracer(self) -> Callable[[Sentence], str]:
        return lambda sentence: draw_trace(sentence.columns.form, self.derivation(sentence))

    def derivation(self, sentence: Sentence) -> list[list[Arc | None]]:
        """The actions, None for SHIFT, that parse each piece of a sentence from its words."""
        sentences = [blank(sentence)]
        pieces, _ = in_pieces(sentences)
        words, decoder = self._tag(sentences, pieces)
        actions, named = decoder.actions(words).tolist(), [None, *self._inventory.arcs]
        return [
            [named[action] for action in actions[2 * start : 2 * end - 1]]
            for start, end in pairwise(pieces.offsets.tolist())
        ]

    def _annotate(self, sentences: list[Sentence]) -> None:
        for run in groups(sentences):
            group = sentences[run]
            pieces, offsets = in_pieces(group)
            words, decoder = self._tag(group, pieces)
            heads, relations = decoder(words)
            tags = decoder.final_tags(words, offsets, heads, relations)
            conllu_heads = join_pieces(heads, relations, offsets)
            columns = self._columns(pieces, tags, heads, relations)
            columns |= {"head": conllu_heads.tolist(), "deprel": relations.tolist()}
            fill_columns(group, offsets, columns)

    def _propose(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> list[Candidates]:
        found: list[Candidates] = []
        for run in groups(sentences):
            group, given = sentences[run], constraints[run]
            pieces, offsets = in_pieces(group)
            words, decoder = self._tag(group, pieces, tags_of(each.columns for each in given))
            tags, trees = decoder.propose(words, offsets, given, best)
            # Features and lemmas depend on the best tree, with the given arcs grafted onto it.
            firsts = list(map(with_kept_arcs, (each[0] for each in trees), given))
            conllu_heads = np.concatenate([tree.heads for tree in firsts])
            origins = np.repeat(offsets[:-1], np.diff(offsets))
            heads = np.where(conllu_heads, origins + conllu_heads - 1, NONE)
            relations = objects(name for tree in firsts for name in tree.relations)
            fill_columns(group, offsets, self._columns(pieces, tags, heads, relations))
            found += map(Candidates, trees)
        return found

    def _tag(
        self, sentences: list[Sentence], pieces: Sequences, given: Sequence[Tag] = ()
    ) -> tuple[TaggedWords, Decoder]:
        """The words with their tags, and a decoder that applies the model's rules to them."""
        features = self._featuriser(pieces.spellings)
        if self._gold_tags:
            tags = self._inventory.tag_ids(tags_of(sentence.columns for sentence in sentences))
            is_gold = tags[:, None] == np.arange(len(self._inventory.tags))
            logits = np.where(is_gold, np.float32(0), np.float32(-np.inf))
        else:
            logits = self._tag_logits(features, pieces, given)
            tags = logits.argmax(axis=1)
        ids = vocabulary_ids(self._featuriser, features)[pieces.ids]
        words = TaggedWords(ids, tags, pieces.offsets)
        if not self._rules:
            return words, self._decoder
        rules = WordRules.of(self._rules, logits, tags, spaced([s.columns for s in sentences]))
        return words, self._decoder._replace(rules=rules)

    def _tag_logits(self, features: Ints, pieces: Sequences, given: Sequence[Tag]) -> Floats:
        """The logits of the tags that agree with those `given`. An emoji is otherwise a symbol."""
        allowed = self._inventory.allowed(given) if given else None
        logits = self._tagger.logits(features, pieces.ids, pieces.offsets, allowed)
        if emoji := emoji_among(pieces.spellings):
            rows, symbols = np.flatnonzero(np.isin(pieces.ids, emoji)), self._upos == SYMBOL
            rows = rows[np.isfinite(logits[np.ix_(rows, symbols)]).any(axis=1)]
            logits[np.ix_(rows, ~symbols)] = -np.inf
        return logits

    def _columns(
        self, pieces: Sequences, tags: Ints, heads: Ints, relations: Array
    ) -> dict[str, list[Any]]:
        """Tags, features and lemmas. `heads` are numbered as the words are."""
        arrays = {} if self._gold_tags else {"upos": self._upos[tags], "xpos": self._xpos[tags]}
        columns = {name: column.tolist() for name, column in arrays.items()}
        if self._lemmatiser.is_trained:
            columns["lemma"] = self._lemmatiser(pieces, tags)
        if self._rules:
            names = relations.tolist()
            columns["feats"] = self._rules.features(heads, names)
            if "lemma" in columns:
                self._rules.rules.drop_lemmas(columns["lemma"], names)
        return columns
