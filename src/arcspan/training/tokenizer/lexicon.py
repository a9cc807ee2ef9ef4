"""Counting the lexicon of a script without spaces, and finding the variants of its characters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import regex

from arcspan.document import Sentence
from arcspan.kernels.arrays import Array, Floats, Ints
from arcspan.nn.subword_vectors import SubwordTable
from arcspan.parsing.tokenizer.atoms import GLUED, UNSPACED, Atoms
from arcspan.parsing.tokenizer.hints import TAGS
from arcspan.parsing.tokenizer.lexicon import LONGEST, STEPS, Lexicon, Matcher
from arcspan.parsing.tokenizer.symbols import HAN, Alphabet, symbol_of
from arcspan.training.adaptation import extended
from arcspan.training.contract import Treebank
from arcspan.training.tokenizer.tokens import Tokens

_UNSPACED = regex.compile(rf"[{UNSPACED}ー]+")
_USED = 0.01  # subwords are kept for the scripts that have this share of the text
_COMPONENTS = 256  # of the subwords' vectors

String = tuple[int, ...]


def is_unspaced(sentences: Iterable[Sentence]) -> bool:
    """Whether a fair part of the words are in scripts without spaces."""
    letters = [x.isalpha() and bool(_UNSPACED.match(x)) for s in sentences for x in s.columns.form]
    return sum(letters) > 0.1 * len(letters)


def without_variants(banks: Sequence[Treebank]) -> tuple[list[Treebank], dict[str, str]]:
    """Leave out the sentences that an earlier treebank has in another script.

    Those have the same id, and words of the same lengths. Also returns the variants that they
    show: each character's counterpart in the earlier treebank.
    """
    earlier: dict[tuple[object, ...], str] = {}
    kept, pairs = [], Counter[tuple[str, str]]()
    for bank in banks:
        own, sentences = {}, []
        for sentence in bank.sentences:
            key, text = (sentence.id, *map(len, sentence.columns.form)), sentence.columns.form
            own[key] = spelt = "".join(text)
            aligned = list(zip(spelt, earlier.get(key, ""), strict=False))
            if sentence.id and 4 * sum(a == b for a, b in aligned) >= len(spelt):
                pairs.update(aligned)
            else:
                sentences.append(sentence)
        earlier = own | earlier
        kept.append(replace(bank, sentences=sentences))
    variants: dict[str, str] = {}
    for (later, first), _ in pairs.most_common():
        if (later + first).isalpha() and _UNSPACED.fullmatch(later + first):
            variants.setdefault(later, first)
    return kept, {later: first for later, first in variants.items() if later != first}


class _Subwords(NamedTuple):
    """Subwords, of which those with the same symbols are merged."""

    strings: list[tuple[str, ...]]
    costs: Ints
    vectors: Floats


def _subwords(pretrained: SubwordTable, scripts: Ints, variants: Mapping[str, str]) -> _Subwords:
    """The subwords in the `scripts` of a text. Their vectors are reduced by PCA."""
    used = {x for x, share in enumerate(np.bincount(scripts) / len(scripts)) if share > _USED}
    bare = [subword.lstrip("▁") for subword in pretrained.subwords]
    ids = [id for id, subword in enumerate(bare) if _UNSPACED.fullmatch(subword)]
    atoms = Atoms.of([bare[id] for id in ids], unspaced=True)
    described = [symbol_of(form, variants) for form in atoms.forms]
    groups: dict[tuple[str, ...], list[int]] = {}
    for id, (start, end) in zip(ids, pairwise(atoms.offsets.tolist()), strict=True):
        string, found = zip(*(described[x] for x in atoms.ids[start:end].tolist()), strict=True)
        if len(string) <= LONGEST and used.issuperset(found) and min(found) >= HAN:
            groups.setdefault(string, []).append(id)
    if not groups:
        return _Subwords([], np.zeros(0, np.int64), np.zeros((0, 0), np.float32))
    probabilities = np.exp(pretrained.scores)
    totals = np.array([probabilities[group].sum() for group in groups.values()])
    vectors = np.array([probabilities[x] @ pretrained.vectors[x] for x in groups.values()])
    vectors /= totals[:, None]
    vectors -= vectors.mean(axis=0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -_COMPONENTS:]
    costs = np.maximum(np.rint(-STEPS * np.log(totals)), 1).astype(np.int64)
    return _Subwords(list(groups), costs, vectors / (vectors.std() + 1e-9))


class _Text(NamedTuple):
    """A value for each atom of some tokens."""

    symbols: Ints
    joins: Array
    cuts: Array
    lengths: Ints  # of the token that starts with it, or 0
    tags: Ints

    @classmethod
    def of(cls, tokens: Tokens, alphabet: Alphabet) -> _Text:
        atoms, owners, cuts = tokens.atoms(unspaced=True)
        lasts = np.flatnonzero(cuts)
        lengths, sizes = np.zeros(len(cuts), np.int64), np.diff(lasts, prepend=-1)
        lengths[lasts + 1 - sizes] = sizes
        return cls(alphabet(atoms).ids, atoms.gaps == GLUED, cuts, lengths, tokens.tags[owners])

    def strings(self) -> set[String]:
        """The tokens, and the pairs of neighbours."""
        symbols = self.symbols.tolist()
        spans = [(start, start + 2) for start in np.flatnonzero(self.joins).tolist()]
        spans += [(x, x + n) for x, n in enumerate(self.lengths.tolist()) if 2 < n <= LONGEST]
        return {tuple(symbols[start:end]) for start, end in spans}

    def counts(self, match: Matcher, entries: int) -> Array:
        """For each entry: how often it is a token with each tag, is seen, and is cut."""
        found = match(self.symbols, self.joins)
        (starts,) = ((self.lengths > 0) & (self.lengths <= LONGEST)).nonzero()
        counts = np.zeros((entries, TAGS + 2), np.int32)
        np.add.at(counts, (found[starts, self.lengths[starts] - 1], self.tags[starts]), 1)
        counts[:, -2] = np.bincount(found.ravel(), minlength=entries)
        counts[:, -1] = np.bincount(found[self.cuts, 1], minlength=entries)
        counts[0] = 0
        return counts


def _with_counts(lexicon: Lexicon, counts: Array) -> Lexicon:
    tagged, (seen, cuts) = counts[:, :TAGS], counts[:, TAGS:].T.astype(np.int64)
    return lexicon._replace(seen=seen, words=tagged.sum(1), cuts=cuts, tags=tagged.argmax(1))


class Counted(NamedTuple):
    symbols: list[str]
    lexicon: Lexicon
    held_out: list[Lexicon]  # without the counts of each fold, whose words are then as new ones
    symbol_vectors: Floats  # pretrained; zeros for what is no subword
    entry_vectors: Floats
    earlier_rows: Ints  # where the vectors of an earlier lexicon's entries now are


def count_lexicon(
    folds: Sequence[Tokens],
    variants: Mapping[str, str],
    pretrained: SubwordTable | None = None,
    known_symbols: Sequence[str] = (),
    known: Lexicon | None = None,
) -> Counted:
    """The lexicon of a treebank's folds, added to the `known` one."""
    atoms = Tokens.join(folds).atoms(unspaced=True)[0]
    found, scripts = zip(*(symbol_of(form, variants) for form in atoms.forms), strict=True)
    nothing = SubwordTable([], np.zeros(0, np.float32), np.zeros((0, 0), np.float32))
    subwords = _subwords(pretrained or nothing, np.array(scripts)[atoms.ids], variants)
    symbols = extended(known_symbols, chain(found, *subwords.strings))
    ids = {symbol: id for id, symbol in enumerate(symbols, 1)}
    alphabet = Alphabet(symbols, variants)
    texts = [_Text.of(fold, alphabet) for fold in folds]

    pieces = [tuple(map(ids.__getitem__, string)) for string in subwords.strings]
    earlier = known.strings() if known else []
    whole = {*pieces, *earlier, *((id,) for id in range(len(symbols) + 1))}
    whole.update(*(text.strings() for text in texts))
    strings = sorted(sorted({x[:end] for x in whole for end in range(len(x) + 1)}), key=len)
    entries = {string: entry for entry, string in enumerate(strings)}
    size, lengths = len(strings), np.array(list(map(len, strings)))
    children = np.bincount([entries[string[:-1]] for string in strings[1:]], minlength=size)
    lasts = np.array([0, *(string[-1] for string in strings[1:])])
    lexicon = Lexicon(children, lasts, *np.zeros((len(Lexicon._fields) - 2, size), np.int64))

    counts = [text.counts(Matcher(children, lasts), size) for text in texts]
    total = np.sum(counts, axis=0)
    old, new = (np.array([entries[x] for x in each], np.int64) for each in (earlier, pieces))
    if known:
        total[old, known.tags] += known.words
        total[old, TAGS:] += np.stack([known.seen, known.cuts], axis=1)
        lexicon.costs[old], lexicon.embedded[old] = known.costs, known.embedded
        old = old[known.embedded > 0]
    lexicon = _with_counts(lexicon, total)
    lexicon.costs[new] = subwords.costs
    lexicon.embedded[(lengths > 1) & (lexicon.costs > 0)] = 1

    vectors = np.zeros((size, subwords.vectors.shape[1]), np.float32)
    vectors[new] = subwords.vectors
    return Counted(
        symbols,
        lexicon,
        [_with_counts(lexicon, total - own) for own in counts],
        vectors[lengths == 1],
        vectors[(lengths == 0) | (lexicon.embedded > 0)],
        np.concatenate([[0], lexicon.embedded.cumsum()[old]]),
    )
