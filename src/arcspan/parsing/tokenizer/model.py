"""The trained tokenizer: a small BiLSTM says after which atoms tokens and sentences end."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from arcspan.document import Columns, Multiword, Sentence
from arcspan.kernels.arrays import (
    Array,
    Batch,
    Floats,
    Ints,
    Sequences,
    lengths_of,
    objects,
    offsets_of,
    ranges,
    renumber,
    runs,
)
from arcspan.parsing.bilstm import RecurrentEncoder
from arcspan.parsing.plain import APOSTROPHES
from arcspan.parsing.request import LineBreaks
from arcspan.parsing.tokenizer.atoms import (
    GLUED,
    LINE,
    MULTIWORD_END,
    PARAGRAPH,
    SENTENCE_END,
    TOKEN_END,
    Atoms,
)
from arcspan.parsing.tokenizer.hints import HintedEncoder, LexiconHints
from arcspan.parsing.tokenizer.lexicon import Lexicon
from arcspan.parsing.tokenizer.lines import LINE_HINTS, NetworkInput, mend_hyphenation
from arcspan.parsing.tokenizer.lists import DottedWords, RecipeLists, SpacedPairs
from arcspan.parsing.tokenizer.multiwords import Expansions
from arcspan.parsing.tokenizer.symbols import HAN, Alphabet
from arcspan.parsing.tokenizer.unspaced import DictionaryHints, HintFeaturiser
from arcspan.parsing.word_features import Featuriser
from arcspan.store.weights import Weights

FILES = ("tokenizer.json", "tokenizer.safetensors")
LEXICON = "lexicon"  # the tensor that holds the bytes of a `Lexicon`
WINDOW = 256  # a longer paragraph is scored in windows, with context on both sides
CONTEXT = 24
_GROUP = 32768  # atoms scored at once, which bounds the table of their spellings
_BATCH = 2048  # atoms; paragraphs are long, and the matrix products need enough rows
UNCERTAIN = 2.5  # a sentence end whose logit is nearer to 0 than this goes to an `EndReview`
_REVIEW_CONTEXT = 16  # words on each side, at most
_REVIEW_SENTENCE = 80  # words, at most, of a sentence that is read whole
_APOSTROPHES, _OPENING = frozenset(f"'{APOSTROPHES}"), frozenset("`‘")
_MISC = objects(["SpaceAfter=No", None, None, None])  # by the kind of gap after a token

Scorer = Callable[[Sequences, Array | None], Floats]  # also takes the hints of a lexicon


class TokenizerData(msgspec.Struct):
    """The content of `tokenizer.json`."""

    words: list[str]  # the featuriser's vocabulary
    buckets: int
    expansions: Expansions
    abbreviations: list[str] = []
    unspaced: list[str] = []  # the known words of scripts without spaces
    known: str = ""  # lower-case words joined by spaces, for `mend_hyphenation`
    units: list[str] = []
    contractions: list[str] = []
    elides: bool = True  # whether a token can end at an apostrophe inside a word, as "l'" does
    spaced: list[str] = []  # pairs of atoms in lower case that can be in one token, as "t ex"
    dotted: list[str] | None = None  # the words that the treebank has with a full stop, without it
    symbols: list[str] = []  # of the lexicon, if there is one
    variants: dict[str, str] = {}  # characters that are read as another
    number_marks: list[str] = []

    @property
    def weighs_lines(self) -> bool:
        """Whether the network has learnt line breaks. If not, it reads them as spaces."""
        return LINE_HINTS[0][0] in self.words


def tokenizer_needs(files: Mapping[str, bytes]) -> list[str]:
    """What any tokenizer among a model's files needs of arcspan, for `Manifest.needs`."""
    if FILES[0] not in files:
        return []
    data = msgspec.json.decode(files[FILES[0]], type=TokenizerData)
    # arcspan 0.1.0 would ignore these. A tokenizer that is adapted from one of its own gains them.
    has_later_entries = data.known or data.units or data.contractions or not data.elides
    dotted = data.dotted is not None or any("." in each[:-1] for each in data.abbreviations)
    needs = {
        "line-breaks": data.weighs_lines or has_later_entries,
        "inner-marks": data.spaced or dotted or data.expansions.tails or data.number_marks,
        "character-hints": data.symbols,
    }
    return [name for name, needed in needs.items() if needed]


class UncertainEnds(NamedTuple):
    """Places where the network cannot tell whether a sentence ends, for a parser to judge."""

    passages: list[list[str]]  # the words around them, as far as the next predicted ends
    places: Ints  # of the word before each place, counted through all the passages
    logits: Floats
    texts: Ints  # which text each place is in
    offsets: Ints  # of each place, in the characters of its text


EndReview = Callable[[UncertainEnds], Array]  # says whether a sentence ends at each place


class _Tokens(NamedTuple):
    """The tokens of several texts."""

    forms: Array
    miscs: Array
    lasts: Ints  # each one's last atom
    texts: Ints  # which text it is in
    starts: Ints  # offsets in that text
    ends: Ints
    joined: Ints  # the tokens that have several atoms

    @classmethod
    def of(cls, texts: Sequence[str], atoms: Atoms, cuts: Array) -> _Tokens:
        """`cuts` says whether a token ends after each atom."""
        (lasts,) = cuts.nonzero()
        owners, ends = atoms.offsets[1:].searchsorted(lasts, "right"), atoms.ends[lasts]
        forms = objects(atoms.forms)[atoms.ids[lasts]]
        firsts, joined = lasts, lasts[:0]
        if len(lasts) < len(cuts):
            firsts = np.concatenate([[0], lasts[:-1] + 1])
            (joined,) = (firsts != lasts).nonzero()
            columns = owners[joined], atoms.starts[firsts[joined]], ends[joined]
            spans = zip(*(column.tolist() for column in columns), strict=True)
            forms[joined] = objects(texts[text][start:end] for text, start, end in spans)
        miscs = _MISC[atoms.gaps[lasts]]
        return cls(forms, miscs, lasts, owners, atoms.starts[firsts], ends, joined)


class _Words:
    """The words of some tokens. `expanded` has those of each multiword token, by its number."""

    def __init__(self, tokens: _Tokens, expanded: dict[int, list[str]]) -> None:
        self._tokens, self._expanded = tokens, expanded
        columns = [tokens.forms, tokens.miscs, tokens.starts]
        self.starts = np.arange(len(tokens.forms) + 1)  # the first word of each token
        if expanded:
            sizes = lengths_of(self.starts)
            sizes[list(expanded)] = [len(words) for words in expanded.values()]
            self.starts, columns = offsets_of(sizes), [column.repeat(sizes) for column in columns]
        self.forms, self._miscs, self._offsets = (column.tolist() for column in columns)
        self._expanded_starts = list(map(self.starts.item, expanded))
        for start, words in zip(self._expanded_starts, expanded.values(), strict=True):
            end = start + len(words)
            self.forms[start:end], self._miscs[start:end] = words, [None] * len(words)

    def sentences(self, closing: Ints, texts: int) -> list[list[Sentence]]:
        """The sentences of each text, which end with the tokens `closing`."""
        tokens, expanded = self._tokens, self._expanded
        starts = [0, *self.starts[1:][closing].tolist()]
        multiwords: dict[int, list[Multiword]] = {}
        for token, start in zip(expanded, self._expanded_starts, strict=True):
            holder = bisect_right(starts, start) - 1
            start -= starts[holder]
            end = start + len(expanded[token])
            multiword = Multiword(start, end, tokens.forms[token], tokens.miscs[token])
            multiwords.setdefault(holder, []).append(multiword)

        forms, miscs, offsets = self.forms, self._miscs, self._offsets
        sentences: list[list[Sentence]] = [[] for _ in range(texts)]
        for index, (text, (start, end)) in enumerate(
            zip(tokens.texts[closing].tolist(), pairwise(starts), strict=True)
        ):
            columns = Columns.of(forms[start:end], miscs[start:end])
            sentence = Sentence(columns, [], multiwords.get(index, []), [], offsets[start:end])
            sentences[text].append(sentence)
        return sentences


def _passages(forms: list[str], cuts: Ints, places: Ints) -> tuple[list[list[str]], Ints]:
    """The words around each place, from the cut before it to the cut after it.

    A place inside a predicted sentence gets all of it, which then need not be encoded again.
    """
    before, after = cuts.searchsorted(places) - 1, cuts.searchsorted(places, "right")
    whole = (after == before + 1) & (cuts[after] - cuts[before] <= _REVIEW_SENTENCE)
    reach = np.where(whole, _REVIEW_SENTENCE, _REVIEW_CONTEXT)
    starts, ends = np.maximum(cuts[before], places - reach), np.minimum(cuts[after], places + reach)
    spans, which = np.unique(np.stack([starts, ends], axis=1), axis=0, return_inverse=True)
    origins = offsets_of(spans[:, 1] - spans[:, 0])[which.reshape(-1)]
    return [forms[start:end] for start, end in spans.tolist()], origins + places - starts - 1


def windows(breaks: Array, size: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Cut paragraphs, which end where `breaks` is true, into even windows of at most `size`.

    Returns where each window starts and ends, without its context and with it.
    """
    offsets = np.concatenate([[0], np.flatnonzero(breaks) + 1])
    lengths = np.diff(offsets)
    counts = -(-lengths // size)
    first, length, count = (np.repeat(x, counts) for x in (offsets[:-1], lengths, counts))
    place = ranges(np.zeros_like(counts), counts)
    starts, ends = first + length * place // count, first + length * (place + 1) // count
    wide = np.maximum(starts - CONTEXT, first), np.minimum(ends + CONTEXT, first + length)
    return starts, ends, *wide


def _inside_words(atoms: Atoms, marks: frozenset[str]) -> Ints:
    """The places of those marks that stand between two words, without a space."""
    words, glued = atoms.words, atoms.gaps == GLUED
    inside = words[:-2] & glued[:-2] & glued[1:-1] & words[2:]
    return (inside & atoms.where(marks.__contains__)[1:-1]).nonzero()[0] + 1


def _with_apostrophes(atoms: Atoms) -> Atoms:
    """A grave accent or an opening quotation mark between two words is an apostrophe."""
    if _OPENING.isdisjoint(atoms.forms):
        return atoms
    return atoms.respelt(_inside_words(atoms, _OPENING), "'")


def stored_lexicon(weights: Weights, data: TokenizerData) -> Lexicon | None:
    if not data.symbols:
        return None
    lexicon = Lexicon.from_bytes(weights.tensors[LEXICON].tobytes())
    if lexicon.children[0] != 1 + len(data.symbols):
        raise ValueError("the symbols do not fit the lexicon")
    return lexicon


def _exported_scorer(featuriser: Featuriser, weights: Weights, lexicon: Lexicon | None) -> Scorer:
    output = weights.dense("output")

    def logits(batches: Iterator[tuple[Batch, Callable[[], Floats]]], count: int) -> Floats:
        scores = np.empty((count, 3), np.float32)
        for batch, states in batches:
            scores[batch.rows] = output.padded(states())[:, :3]
        return scores

    if lexicon:
        hinted = HintedEncoder(featuriser, weights, _BATCH, lexicon)
        return lambda items, hints: logits(hinted.hinted(items, np.asarray(hints)), len(items.ids))
    encoder = RecurrentEncoder(featuriser, weights, _BATCH)
    return lambda items, _: logits(encoder(items), len(items.ids))


class _Reading(NamedTuple):
    """What the network makes of some atoms."""

    scores: Floats  # each atom's logits
    joints: Ints  # the atoms inside words that are hyphenated across lines
    wraps: Ints  # those before a line break that is inside a word of a script without spaces
    weighed: Array  # whether a line break that the network weighed follows each atom


class Tokenizer:
    """Splits texts into sentences, tokens and words."""

    def __init__(self, scorer: Scorer, data: TokenizerData, lexicon: Lexicon | None = None) -> None:
        self._scorer = scorer
        self._expansions = data.expansions
        self._hints = DictionaryHints(data.unspaced)
        self._alphabet = Alphabet(data.symbols, data.variants)
        self._lexicon_hints = LexiconHints(lexicon) if lexicon else None
        self._lists = RecipeLists(
            data.abbreviations, data.units, data.contractions, data.number_marks
        )
        self._dotted = None if data.dotted is None else DottedWords(data.dotted)
        self._spaced = SpacedPairs(data.spaced) if data.spaced else None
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
        featuriser = HintFeaturiser(data.words, data.buckets)
        lexicon = stored_lexicon(weights, data)
        return cls(_exported_scorer(featuriser, weights, lexicon), data, lexicon)

    def _score(self, items: NetworkInput, breaks: Array, hints: Array | None) -> Floats:
        """The network's three logits for each atom."""
        if len(items.ids) == len(breaks) <= WINDOW:  # every paragraph is one window
            offsets = np.array([0, *(breaks.nonzero()[0] + 1).tolist()])
            return self._scorer(Sequences(items.spellings, items.ids, offsets), hints)
        hints = None if hints is None else items.spread(hints, 0)
        scores = np.empty((len(items.ids), 3), np.float32)
        starts, ends, wide_starts, wide_ends = windows(items.spread(breaks, False), WINDOW)
        lengths, spellings = wide_ends - wide_starts, objects(items.spellings)
        for run in runs(lengths, _GROUP):
            rows = ranges(wide_starts[run], lengths[run])
            used, ids = renumber(items.ids[rows], len(spellings))
            offsets = offsets_of(lengths[run])
            group = Sequences(spellings[used].tolist(), ids, offsets)
            kept = ranges(offsets[:-1] + (starts - wide_starts)[run], (ends - starts)[run])
            found = self._scorer(group, None if hints is None else hints[rows])
            scores[starts[run][0] : ends[run][-1]] = found[kept]
        return scores[items.rows]

    def _read(self, atoms: Atoms, breaks: Array, weigh: bool) -> _Reading:
        """Run the network over paragraphs, which end where `breaks` is true."""
        read, weighed = atoms, (atoms.gaps == LINE) & ~breaks
        joints = wraps = weighed.nonzero()[0]
        if len(joints):
            read, joints = mend_hyphenation(atoms, lambda word: word in self._known, ~breaks)
            weighed &= (read.gaps == LINE) & (weigh and self._weighs_lines)
        read = _with_apostrophes(read)
        if self._lexicon_hints:
            symbols = self._alphabet(read)
            items = NetworkInput.of(symbols.atoms, atoms, weighed)
            scores = self._score(items, breaks, self._lexicon_hints(symbols, breaks))
            letters = np.minimum(symbols.scripts[wraps], symbols.scripts[wraps + 1]) >= HAN
            wraps = wraps[letters & (scores[wraps, TOKEN_END] <= 0)]
        else:
            scores = self._score(NetworkInput.of(self._hints(read), atoms, weighed), breaks, None)
            wraps = wraps[:0]
        if self._dotted:
            self._dotted.overrule(atoms, scores)
        self._lists.overrule(atoms, scores)
        if not (self._data.elides or _APOSTROPHES.isdisjoint(atoms.forms)):
            marks = _inside_words(atoms, _APOSTROPHES)
            scores[marks[scores[marks - 1, TOKEN_END] <= 0], TOKEN_END] = -np.inf
        return _Reading(scores, joints, wraps, weighed)

    def _expand(
        self, tokens: _Tokens, atoms: Atoms, scores: Floats, joints: Ints
    ) -> dict[int, list[str]]:
        """The words of each multiword token, by the token's number."""
        several = scores[:, MULTIWORD_END][tokens.lasts] > 0
        if len(tokens.joined) and (self._expansions.certain or self._expansions.tails):
            missed = tokens.joined[~several[tokens.joined]]
            several[missed] = list(map(self._expansions.is_certain, tokens.forms[missed]))
        if len(joints):  # CoNLL-U allows no white space in a multiword token
            several[tokens.lasts.searchsorted(joints)] = False
        chosen = [x for x in several.nonzero()[0].tolist() if not atoms.alone[tokens.lasts[x]]]
        return {x: words for x in chosen if len(words := self._expansions(tokens.forms[x])) > 1}

    def __call__(
        self,
        texts: Sequence[str],
        by_line: Sequence[bool] | None = None,
        review: EndReview | None = None,
        line_breaks: LineBreaks = "auto",
    ) -> list[list[Sentence]]:
        """The sentences of each text; where `by_line` says so, its lines are its sentences."""
        atoms = Atoms.of(texts, unspaced=self._lexicon_hints is not None)
        breaks = fixed = atoms.gaps >= (LINE if line_breaks == "sentence" else PARAGRAPH)
        if by_line and any(by_line):
            lines = np.repeat(by_line, lengths_of(atoms.offsets))
            breaks, fixed = breaks | lines & (atoms.gaps >= LINE), breaks | lines
        scores, joints, inner, weighed = self._read(atoms, breaks, weigh=line_breaks == "auto")

        cuts = (scores[:, TOKEN_END] > 0) | atoms.forced_cuts()
        if len(joints):
            cuts[joints + 1] = True  # a clitic after a hyphenated word is a token of its own
            cuts[joints] = False
        if self._spaced:
            inner = np.concatenate([inner, self._spaced.inner_spaces(texts, atoms, scores)])
        if len(inner):
            cuts[inner], joints = False, np.concatenate([joints, inner])
        tokens = _Tokens.of(texts, atoms, cuts)
        words = _Words(tokens, self._expand(tokens, atoms, scores, joints))

        lasts = tokens.lasts
        logits = scores[:, SENTENCE_END]
        logits[fixed] = -np.inf
        closes = ((logits > 0) | breaks)[lasts]
        # The review sees only words, so it cannot judge a line break.
        (uncertain,) = ((abs(logits) < UNCERTAIN) & ~weighed)[lasts].nonzero()
        if review and len(uncertain):
            predicted = words.starts[np.concatenate([[True], closes])]
            around = _passages(words.forms, predicted, words.starts[uncertain + 1])
            where = tokens.texts[uncertain], tokens.ends[uncertain]
            closes[uncertain] = review(UncertainEnds(*around, logits[lasts[uncertain]], *where))
        return words.sentences(closes.nonzero()[0], len(texts))
