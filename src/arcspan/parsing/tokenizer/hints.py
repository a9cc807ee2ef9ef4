"""What a `Lexicon` says about each character, and about the place after it.

A hint is a small number, which picks a vector to add to the network's input. Most hints are counts
in bins, so they hold as well for a word that was seen once as for a common one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from arcspan.kernels.arrays import Array, Batch, Floats, Ints, Sequences, by_length, offsets_of
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import in_whole_vectors
from arcspan.kernels.simd import LANES, read, write
from arcspan.kernels.tiles import ROWS
from arcspan.parsing.bilstm import RecurrentEncoder
from arcspan.parsing.tokenizer.atoms import GLUED, LINE
from arcspan.parsing.tokenizer.lexicon import LONGEST, STEPS, Lexicon, Matcher
from arcspan.parsing.tokenizer.symbols import BLANK, SCRIPTS, Symbols
from arcspan.parsing.word_features import Featuriser
from arcspan.store.weights import Weights, shaped

# The columns of an atom's hints. In each, 0 says nothing.
(
    SYMBOL,
    OPENED,  # the row of the longest entry with a vector that starts with the atom
    CLOSED,  # and of the one that ends with it
    _SCRIPTS,  # of the atom and the next, and whether they are the same symbol
    _PAIR,  # how often the treebank cuts these two, and how often it does not
    _BEFORE,  # the length and the grade of the longest word that ends at the place
    _AFTER,  # of the one that starts there
    _ACROSS,  # and of the one that runs across it
    _TAG_BEFORE,
    _TAG_AFTER,
    _WORD_MARGIN,  # by how much the likeliest sequence of words prefers a cut
    _SUBWORD_MARGIN,  # the same for subwords
    _SUBWORD,  # the length and the cost of the longest subword across the place
    COLUMNS,
) = range(14)
TAGS = 18  # UD's, and none
_PAIR_COUNTS = (1, 2, 3, 6, 16)  # this and the next three are the edges of bins
_WORD_COUNTS, _WORD_SHARES = (2, 5), (0.3, 0.8)
_SUBWORD_COSTS = tuple(STEPS * nats for nats in (11.5, 12.5, 13.25, 14))
_GRADES, _SUBWORD_GRADES, _LENGTHS, _MARGINS = 9, 5, 4, 14
_MARGIN_STEP, _LOWEST_MARGIN = 6, -48  # in steps of cost
_UNSEEN_COST, _NO_PATH = 18 * STEPS, 1 << 60
# How many values each column after `CLOSED` takes.
COUNTED = (
    2 * SCRIPTS * SCRIPTS,
    (len(_PAIR_COUNTS) + 1) ** 2,
    *[1 + _LENGTHS * _GRADES] * 3,
    *[TAGS] * 2,
    *[1 + _MARGINS] * 2,
    1 + _LENGTHS * _SUBWORD_GRADES,
)
# The columns of an entry's traits.
_ROW, _PAIR_GRADE, _GRADE, _TAG, _WORD_COST, _SUBWORD_COST, _SUBWORD_GRADE = range(7)


@compiled
def _margins(found: Array, traits: Array, cost: int, column: int, hints: Array) -> None:
    """Compare the cheapest paths with and without each cut. Whole numbers keep this exact."""
    count = len(found)
    ahead, behind = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    uncut = np.empty(count + 1, np.int64)
    for place in range(count + 1):
        ahead[place] = behind[place] = uncut[place] = _NO_PATH
    ahead[0] = behind[count] = 0
    for start in range(count - 1, -1, -1):
        for more in range(LONGEST):
            if found[start, more] == 0:
                break
            if traits[found[start, more], cost]:
                total = traits[found[start, more], cost] + behind[start + more + 1]
                behind[start] = min(behind[start], total)
    for start in range(count):
        for more in range(LONGEST):
            if found[start, more] == 0:
                break
            if traits[found[start, more], cost]:
                total, end = ahead[start] + traits[found[start, more], cost], start + more + 1
                ahead[end] = min(ahead[end], total)
                for place in range(start + 1, end):
                    uncut[place] = min(uncut[place], total + behind[end])
    for place in range(1, count):
        if uncut[place] < _NO_PATH:
            margin = max(uncut[place] - ahead[place] - behind[place] - _LOWEST_MARGIN, 0)
            hints[place - 1, column] = 1 + min(margin // _MARGIN_STEP, _MARGINS - 1)


@compiled
def _longest(found: Array, traits: Array, hints: Array) -> None:
    """The hints that come from the longest entries at each place."""
    for start in range(len(found)):
        hints[start, _PAIR] = traits[found[start, 1], _PAIR_GRADE]
        for more in range(1, LONGEST):
            entry, last, length = found[start, more], start + more, min(more, _LENGTHS) - 1
            if entry == 0:
                break
            if traits[entry, _ROW]:
                hints[start, OPENED] = traits[entry, _ROW]
                if hints[last, CLOSED] == 0:
                    hints[last, CLOSED] = traits[entry, _ROW]
            if traits[entry, _GRADE]:
                word, tag = length * _GRADES + traits[entry, _GRADE], traits[entry, _TAG]
                if hints[last, _BEFORE] == 0:
                    hints[last, _BEFORE], hints[last, _TAG_BEFORE] = word, tag
                if start and hints[start - 1, _SCRIPTS] % SCRIPTS != BLANK:
                    hints[start - 1, _AFTER], hints[start - 1, _TAG_AFTER] = word, tag
                for place in range(start, last):
                    hints[place, _ACROSS] = max(hints[place, _ACROSS], word)
            if traits[entry, _SUBWORD_COST]:
                subword = length * _SUBWORD_GRADES + traits[entry, _SUBWORD_GRADE]
                for place in range(start, last):
                    hints[place, _SUBWORD] = max(hints[place, _SUBWORD], subword)


def _traits(lexicon: Lexicon) -> Array:
    seen, words, cuts, costs = lexicon.seen, lexicon.words, lexicon.cuts, lexicon.costs
    entries = np.arange(len(seen))
    single = (entries > 0) & (entries <= lexicon.children[0])
    pairs = np.digitize(cuts, _PAIR_COUNTS) * (len(_PAIR_COUNTS) + 1)
    grades = np.digitize(words, _WORD_COUNTS) * (len(_WORD_SHARES) + 1)
    grades += np.digitize(words / np.maximum(seen, 1), _WORD_SHARES)
    word_costs = np.rint(STEPS * np.log((words.sum() + 1) / np.maximum(words, 0.3))) + 1
    traits = (
        lexicon.embedded.cumsum() * (lexicon.embedded > 0),
        pairs + np.digitize(seen - cuts, _PAIR_COUNTS),
        (1 + grades) * (words > 0),
        np.minimum(lexicon.tags, TAGS - 1),
        word_costs * (single | (words > 0)),
        np.where(single & (costs == 0), _UNSEEN_COST, np.minimum(costs, 99 * STEPS)),
        1 + np.digitize(costs, _SUBWORD_COSTS),
    )
    return np.stack(traits, axis=1, dtype=np.int32, casting="unsafe")


def joins_of(symbols: Symbols, breaks: Array) -> Array:
    """Whether a word can run on after each atom. It can run across a line that is wrapped."""
    gaps = symbols.atoms.gaps
    return np.logical_or(gaps == GLUED, (gaps == LINE) & ~breaks)


class LexiconHints:
    def __init__(self, lexicon: Lexicon) -> None:
        self._match, self._traits = Matcher(lexicon.children, lexicon.lasts), _traits(lexicon)

    def __call__(self, symbols: Symbols, breaks: Array) -> Array:
        """`[atoms, COLUMNS]`. Paragraphs end where `breaks` is true."""
        ids, scripts, joins = symbols.ids, symbols.scripts, joins_of(symbols, breaks)
        found, hints = self._match(ids, joins), np.zeros((len(ids), COLUMNS), np.int32)
        hints[:, SYMBOL], hints[:, _SCRIPTS] = ids, scripts * SCRIPTS
        following = scripts[1:] + (ids[:-1] == ids[1:]) * SCRIPTS * SCRIPTS
        hints[:-1, _SCRIPTS] += following * joins[:-1]
        _longest(found, self._traits, hints)
        _margins(found, self._traits, _WORD_COST, _WORD_MARGIN, hints)
        _margins(found, self._traits, _SUBWORD_COST, _SUBWORD_MARGIN, hints)
        return hints


@compiled
def _add(hints: Array, firsts: Ints, table: Array, scales: Floats, vectors: Floats) -> None:
    for row in range(len(hints)):
        for unit in range(0, vectors.shape[1], LANES):
            values = read(vectors, row, unit)
            for column in range(COLUMNS):
                entry = firsts[column] + hints[row, column]
                values = values + read(table, entry, unit) * scales[entry]
            write(vectors, row, unit, values)


class HintedEncoder(RecurrentEncoder):
    """Adds the hints' vectors to those of the spellings.

    An entry's vector is a quarter as wide. It goes to the third quarter where the entry starts,
    and to the fourth where it ends.
    """

    def __init__(
        self, featuriser: Featuriser, weights: Weights, batch_words: int, lexicon: Lexicon
    ) -> None:
        super().__init__(featuriser, weights, batch_words)
        size, symbols, rows = self._embed.size, lexicon.children[0], 1 + lexicon.embedded.sum()
        tables, scales = zip(
            *(weights.matrix(f"hints.{x}") for x in ("symbols", "entries", "entries", "counted")),
            strict=True,
        )
        entries, quarter = shaped("hints.entries", tables[1], rows, size // 4), size // 4
        table = (
            shaped("hints.symbols", tables[0], symbols, size),
            np.pad(entries, ((0, 0), (2 * quarter, quarter))),
            np.pad(entries, ((0, 0), (3 * quarter, 0))),
            shaped("hints.counted", tables[3], sum(COUNTED), size),
        )
        self._table, self._scales = in_whole_vectors(np.vstack(table)), np.concatenate(scales)
        self._firsts = offsets_of([symbols, rows, rows, *COUNTED])

    def hinted(
        self, sequences: Sequences, hints: Array
    ) -> Iterator[tuple[Batch, Callable[[], Floats]]]:
        """As a call does, with the hints of each item."""
        spelt = in_whole_vectors(self._embed(sequences.spellings))
        for batch in by_length(sequences.offsets, self._batch_words, ROWS):
            vectors, rows = spelt[sequences.ids[batch.rows]], np.arange(len(batch.rows))
            _add(hints[batch.rows], self._firsts, self._table, self._scales, vectors)
            yield batch, partial(self._encode, vectors[:, : self._embed.size], rows, batch.offsets)
