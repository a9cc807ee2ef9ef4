"""The trained tokenizer: a small BiLSTM says after which atoms tokens and sentences end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from arcspan.document import Columns, Multiword, Sentence
from arcspan.runtime.arrays import Array, Floats, Ints, Sequences, bounds_of, objects, ranges, runs
from arcspan.runtime.atoms import GLUED, LINE, PARAGRAPH, Atoms
from arcspan.runtime.lines import ENTRIES, Items, mend_hyphenation
from arcspan.runtime.multiwords import Expansions
from arcspan.runtime.plain import APOSTROPHES
from arcspan.runtime.recurrent import RecurrentEncoder
from arcspan.runtime.request import LineBreaks
from arcspan.runtime.spelling import Speller
from arcspan.runtime.unspaced import Hints, HintSpeller
from arcspan.runtime.weights import Weights

FILES = ("tokenizer.json", "tokenizer.safetensors")
TOKEN_END, MULTIWORD_END, SENTENCE_END = range(3)  # the network's outputs for an atom
WINDOW = 256  # a longer paragraph is scored in windows, with context on both sides
CONTEXT = 24
_GROUP = 32768  # atoms scored at once, which bounds the table of their spellings
_BATCH = 2048  # atoms; paragraphs are long, and the products need rows enough
DOUBTFUL = (-2.5, 2.5)  # a sentence end whose logit lies between these gets a second opinion
_DOUBT_CONTEXT = 16  # words on each side, at most
_APOSTROPHES, _OPENING = frozenset(f"'{APOSTROPHES}"), frozenset("`‘")
_MISC = objects([None, "SpaceAfter=No"])

Scorer = Callable[[Sequences], Floats]


class TokenizerData(msgspec.Struct):
    """The content of `tokenizer.json`."""

    words: list[str]
    buckets: int
    expansions: Expansions
    abbreviations: list[str] = []
    unspaced: list[str] = []  # the known words of scripts without spaces
    known: str = ""  # words in lower case, between spaces, which tell a hyphen from hyphenation
    units: list[str] = []
    contractions: list[str] = []
    elides: bool = True  # whether a token can end at an apostrophe inside a word, as "l'" does

    @property
    def weighs_lines(self) -> bool:
        """Whether the network has learnt line breaks. If not, it reads them as spaces."""
        return ENTRIES[0][0] in self.words


class Doubts(NamedTuple):
    """Places where a sentence may end, each inside a passage that runs between likelier ends."""

    passages: list[list[str]]
    places: Ints  # of the word before each place, counted through all the passages
    logits: Floats
    texts: Ints  # which text each place is in, and its offset there
    offsets: Ints


Review = Callable[[Doubts], Array]  # says whether a sentence ends at each place


def _passages(forms: list[str], cuts: Ints, places: Ints) -> tuple[list[list[str]], Ints]:
    """The words around each place, from the cut before it to the cut after it."""
    starts = np.maximum(cuts[np.searchsorted(cuts, places) - 1], places - _DOUBT_CONTEXT)
    ends = np.minimum(cuts[np.searchsorted(cuts, places, "right")], places + _DOUBT_CONTEXT)
    spans, which = np.unique(np.stack([starts, ends], axis=1), axis=0, return_inverse=True)
    origins = bounds_of(spans[:, 1] - spans[:, 0])[which.reshape(-1)]
    return [forms[start:end] for start, end in spans.tolist()], origins + places - starts - 1


def windows(breaks: Array, size: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Cut paragraphs, which end where `breaks` is true, into even windows of at most `size`.

    Returns where each window starts and ends, without its context and with it.
    """
    bounds = np.concatenate([[0], np.flatnonzero(breaks) + 1])
    lengths = np.diff(bounds)
    counts = -(-lengths // size)
    first, length, count = (np.repeat(x, counts) for x in (bounds[:-1], lengths, counts))
    place = ranges(np.zeros_like(counts), counts)
    starts, ends = first + length * place // count, first + length * (place + 1) // count
    wide = np.maximum(starts - CONTEXT, first), np.minimum(ends + CONTEXT, first + length)
    return starts, ends, *wide


def _inside_words(atoms: Atoms, marks: frozenset[str]) -> Ints:
    """The places of those marks that stand between two words, without a space."""
    words, glued = atoms.words, atoms.gaps == GLUED
    places = np.flatnonzero(words[:-2] & glued[:-2] & glued[1:-1] & words[2:]) + 1
    return places[[atoms.form(place) in marks for place in places.tolist()]]


def _with_apostrophes(atoms: Atoms) -> Atoms:
    """A grave accent or an opening quotation mark between two words is an apostrophe."""
    if _OPENING.isdisjoint(atoms.forms):
        return atoms
    return atoms.respelt(_inside_words(atoms, _OPENING), "'")


def _exported_scorer(speller: Speller, weights: Weights) -> Scorer:
    encoder, output = RecurrentEncoder(speller, weights, _BATCH), weights.dense("output")

    def score(sequences: Sequences) -> Floats:
        scores = np.empty((len(sequences.ids), 3), np.float32)
        for batch, states in encoder(sequences):
            scores[batch.rows] = output(states())
        return scores

    return score


class Tokenizer:
    """Splits texts into sentences, tokens and words."""

    def __init__(self, scorer: Scorer, data: TokenizerData) -> None:
        self._scorer = scorer
        self._expansions = data.expansions
        self._hints = Hints(data.unspaced)
        self._stems = frozenset(each.removesuffix(".") for each in data.abbreviations)
        self._units = frozenset(data.units)
        self._contractions = frozenset(chain(*((x, x.capitalize()) for x in data.contractions)))
        self._listed = self._stems | self._units | self._contractions
        self._weighs_lines = data.weighs_lines
        self._data = data

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset([*self._data.known.split(), *self._data.words])

    @classmethod
    def load(cls, read: Callable[[str], bytes]) -> Tokenizer:
        """Build the tokenizer from its `FILES`, whose content `read` gives."""
        data = msgspec.json.decode(read(FILES[0]), type=TokenizerData)
        weights = Weights.from_bytes(read(FILES[1]))
        return cls(_exported_scorer(HintSpeller(data.words, data.buckets), weights), data)

    def _score(self, items: Items, breaks: Array) -> Floats:
        """The network's three logits for each atom."""
        scores = np.empty((len(items.ids), 3), np.float32)
        starts, ends, wide_starts, wide_ends = windows(items.spread(breaks, False), WINDOW)
        lengths, spellings = wide_ends - wide_starts, objects(items.spellings)
        for run in runs(lengths, _GROUP):
            ids = items.ids[ranges(wide_starts[run], lengths[run])]
            used = np.bincount(ids, minlength=len(spellings)) > 0
            bounds = bounds_of(lengths[run])
            group = Sequences(spellings[used].tolist(), (np.cumsum(used) - 1)[ids], bounds)
            kept = ranges(bounds[:-1] + (starts - wide_starts)[run], (ends - starts)[run])
            scores[starts[run][0] : ends[run][-1]] = self._scorer(group)[kept]
        return scores[items.rows]

    def _follow_lists(self, atoms: Atoms, scores: Floats) -> None:
        """Overrule the network where the recipe lists a form.

        An abbreviation keeps its full stop, and no sentence ends there. A unit is cut from its
        number, and a contraction into its words.
        """
        listed = np.flatnonzero(atoms.where(self._listed.__contains__)).tolist()
        for place, form in zip(listed, map(atoms.form, listed), strict=True):
            if form in self._stems and atoms.gaps[place] == GLUED and atoms.form(place + 1) == ".":
                scores[place, TOKEN_END] = scores[place + 1, SENTENCE_END] = -np.inf
            elif form in self._contractions:
                scores[place, MULTIWORD_END] = np.inf
            elif form in self._units and atoms.form(place - 1).isdecimal():
                scores[place - 1, TOKEN_END] = np.inf

    def _read(self, atoms: Atoms, breaks: Array, weigh: bool) -> tuple[Floats, Ints, Array]:
        """Each atom's logits, the joints of hyphenated words, and the line breaks it weighed."""
        read, joints = mend_hyphenation(atoms, lambda word: word in self._known, ~breaks)
        weighed = (read.gaps == LINE) & ~breaks & (weigh and self._weighs_lines)
        scores = self._score(Items.of(self._hints(_with_apostrophes(read)), atoms, weighed), breaks)
        self._follow_lists(atoms, scores)
        if not self._data.elides:
            marks = _inside_words(atoms, _APOSTROPHES)
            scores[marks[scores[marks - 1, TOKEN_END] <= 0], TOKEN_END] = -np.inf
        return scores, joints, weighed

    def __call__(
        self,
        texts: Sequence[str],
        by_line: Sequence[bool] | None = None,
        review: Review | None = None,
        line_breaks: LineBreaks = "auto",
    ) -> list[list[Sentence]]:
        """The sentences of each text; where `by_line` says so, its lines are its sentences."""
        atoms = Atoms.of(texts)
        counts = np.diff(atoms.bounds)
        lines = np.repeat(np.array(by_line or [False] * len(texts), bool), counts)
        breaks = atoms.gaps >= np.where(lines | (line_breaks == "sentence"), LINE, PARAGRAPH)
        scores, joints, weighed = self._read(atoms, breaks, weigh=line_breaks == "auto")
        says = scores > 0

        # Tokens, named by their last atom.
        cuts = says[:, TOKEN_END] | atoms.forced_cuts()
        cuts[joints + 1] = True  # so that a clitic is a token of its own
        cuts[joints] = False
        lasts = np.flatnonzero(cuts)
        firsts = np.concatenate([[0], lasts + 1])[:-1]
        owners = np.repeat(np.arange(len(texts)), counts)[lasts]
        starts, ends = atoms.starts[firsts], atoms.ends[lasts]
        tokens = objects(atoms.forms)[atoms.ids[lasts]]
        joined = np.flatnonzero(firsts != lasts)
        places = zip(*(x[joined].tolist() for x in (owners, starts, ends)), strict=True)
        tokens[joined] = objects(texts[owner][start:end] for owner, start, end in places)
        miscs = _MISC[(atoms.gaps[lasts] == GLUED).view(np.int8)]

        # Words.
        several = says[lasts, MULTIWORD_END]
        unflagged = joined[~several[joined]]
        several[unflagged] = list(map(self._expansions.is_certain, tokens[unflagged]))
        several[np.searchsorted(lasts, joints)] = False  # CoNLL-U allows no space in a multiword
        flagged = np.flatnonzero(several & ~atoms.alone[lasts]).tolist()
        expanded = {t: words for t in flagged if len(words := self._expansions(tokens[t])) > 1}
        sizes = np.ones(len(tokens), np.int64)
        sizes[list(expanded)] = [len(words) for words in expanded.values()]
        word_starts = bounds_of(sizes)
        forms, misc, offsets = (np.repeat(x, sizes).tolist() for x in (tokens, miscs, starts))
        positions = word_starts[list(expanded)].tolist()
        for start, words in zip(positions, expanded.values(), strict=True):
            end = start + len(words)
            forms[start:end], misc[start:end] = words, [None] * len(words)

        # Sentences.
        logits, free = scores[lasts, SENTENCE_END], ~(breaks | lines)[lasts]
        closes = np.where(free, logits > 0, breaks[lasts])
        free &= ~weighed[lasts]  # the second opinion is of the words alone, without their layout
        doubtful = np.flatnonzero(free & (logits > DOUBTFUL[0]) & (logits < DOUBTFUL[1]))
        if review and len(doubtful):
            likely = word_starts[np.concatenate([[True], closes])]
            around = _passages(forms, likely, word_starts[doubtful + 1])
            closes[doubtful] = review(
                Doubts(*around, logits[doubtful], owners[doubtful], ends[doubtful])
            )
        closing = np.flatnonzero(closes)
        bounds = word_starts[np.concatenate([[0], closing + 1])].tolist()
        multiwords: dict[int, list[Multiword]] = {}
        holders = np.searchsorted(closing, list(expanded)).tolist()
        for (token, words), start, holder in zip(expanded.items(), positions, holders, strict=True):
            start -= bounds[holder]
            multiword = Multiword(start, start + len(words), tokens[token], miscs[token])
            multiwords.setdefault(holder, []).append(multiword)

        sentences: list[list[Sentence]] = [[] for _ in texts]
        for index, (owner, (start, end)) in enumerate(
            zip(owners[closing].tolist(), pairwise(bounds), strict=True)
        ):
            columns = Columns.of(forms[start:end], misc[start:end])
            sentence = Sentence(columns, [], multiwords.get(index, []), [], offsets[start:end])
            sentences[owner].append(sentence)
        return sentences
