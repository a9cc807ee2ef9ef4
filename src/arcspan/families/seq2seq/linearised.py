"""Trees as sequences of symbols, and the rules that keep a decoder to such sequences.

`(ROOT (S (NP (DT The) (NN wind)) (VP (VBD fell))))` is `(S (NP DT NN )NP (VP VBD )VP )S`. For the
stack strategy it is `(S (NP DT ⊥ NN )NP ⊥ (VP VBD )VP )S`: a word is popped where the tree has
climbed to the phrase that also holds the next one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from arcspan.document import ROOT, Brackets
from arcspan.families.seq2seq.network import END
from arcspan.families.seq2seq.search import PLACE
from arcspan.families.seq2seq.stored import Labels
from arcspan.kernels.arrays import Array, Ints

STOP, POP, TAG, OPEN, CLOSE = range(5)  # the kinds of symbol
_POP_SYMBOL = END + 1
_PHRASES_PER_WORD = 2  # a tree may have so many phrases for each word, and `Labels.spare` more
# The columns of a search state after `PLACE`. From `_PENDING` on is a stack of closing brackets.
_LENGTH, _TAGGED, _OPENED, _DEPTH, _LAST, _STEPS, _PENDING = range(PLACE + 1, PLACE + 8)


def labels_of(trees: Sequence[Brackets]) -> Labels:
    return Labels(
        sorted({tag for tree in trees for tag in tree.tags}, key=lambda tag: tag or ""),
        sorted({label for tree in trees for label in tree.labels[1:]}),
        max(0, *(len(t.labels) - 1 - _PHRASES_PER_WORD * len(t.tags) for t in trees)),
    )


class Linearisation:
    """The symbols are `END`, `⊥`, the tags, the opening brackets and the closing ones.

    As `OutputRules`, it allows exactly the sequences that spell a tree over the input's words,
    up to a number of phrases that no training tree exceeds. Without that limit a search might never
    end.
    """

    def __init__(self, labels: Labels, pops: bool) -> None:
        self.labels, self.pops = labels, pops
        tags, phrases = labels.tags, labels.phrases
        self.names = [None, None, *tags, *phrases, *phrases]
        self.kinds = np.repeat(range(5), [1, 1, len(tags), len(phrases), len(phrases)])
        self._tags = {tag: symbol for symbol, tag in enumerate(tags, _POP_SYMBOL + 1)}
        self._opens = {x: symbol for symbol, x in enumerate(phrases, _POP_SYMBOL + 1 + len(tags))}
        self._to_close = len(phrases)
        self._moves = self.kinds == (POP if pops else TAG)

    def symbols(self, tree: Brackets) -> list[int]:
        """A normalised tree's sequence, without its ROOT and without `END`."""
        symbols: list[int] = []
        pending: list[int] = []
        after_word = False
        for node, depth in tree.walk():
            while len(pending) >= depth > 0:
                symbols.append(pending.pop())
            if self.pops and after_word:
                symbols.append(_POP_SYMBOL)
            if after_word := node < 0:
                symbols.append(self._tags[tree.tags[~node]])
            elif node:
                symbols.append(self._opens[tree.labels[node]])
                pending.append(symbols[-1] + self._to_close)
        return symbols + pending[::-1]

    def tree(self, symbols: Iterable[int], words: int) -> Brackets | None:
        """The tree over so many words that the symbols spell, if they spell one."""
        tree, pending, given = Brackets([ROOT], [0], [words], []), [], list(symbols)
        for symbol, kind in zip(given, self.kinds[given].tolist(), strict=True):
            if kind == TAG:
                tree.tags.append(self.names[symbol])
            elif kind == OPEN:
                pending.append(len(tree.labels))
                tree.labels.append(str(self.names[symbol]))
                tree.starts.append(len(tree.tags))
                tree.ends.append(-1)
            elif kind == CLOSE:
                if not pending or tree.starts[pending[-1]] == len(tree.tags):
                    return None
                tree.ends[pending.pop()] = len(tree.tags)
        whole = not pending and len(tree.tags) == words
        return tree if whole and self.symbols(tree) == given else None

    def places(self, symbols: Ints) -> Ints:
        """For each symbol, the index of the input word that the decoder is at when it writes it."""
        moves = self._moves[symbols]
        return moves.cumsum() - moves

    def _most_phrases(self, lengths: Ints) -> Ints:
        return _PHRASES_PER_WORD * lengths + self.labels.spare

    def start(self, lengths: Ints) -> Ints:
        states = np.zeros(
            (len(lengths), _PENDING + self._most_phrases(lengths).max() + 1), np.int64
        )
        states[:, _LENGTH] = lengths
        return states

    def allowed(self, states: Ints) -> Array:
        lengths, tagged, opened, depths, last = states[:, _LENGTH : _LAST + 1].T
        more, after_word = tagged < lengths, (last == TAG) | (last == CLOSE)
        must_pop = after_word & self.pops
        by_kind = np.zeros((len(states), 5), bool)
        by_kind[:, STOP] = ~more & (depths == 0)
        by_kind[:, POP] = more & must_pop
        by_kind[:, TAG] = more & ~must_pop
        by_kind[:, OPEN] = by_kind[:, TAG] & (opened < self._most_phrases(lengths))
        allowed = by_kind[:, self.kinds]
        rows = np.flatnonzero(after_word & (depths > 0))
        allowed[rows, states[rows, _PENDING + depths[rows] - 1]] = True
        return allowed

    def advance(self, states: Ints, symbols: Ints) -> None:
        kinds = self.kinds[symbols]
        rows = np.flatnonzero(kinds == OPEN)
        states[rows, _PENDING + states[rows, _DEPTH]] = symbols[rows] + self._to_close
        states[rows, _OPENED] += 1
        states[rows, _DEPTH] += 1
        states[:, _DEPTH] -= kinds == CLOSE
        states[:, _TAGGED] += kinds == TAG
        states[:, PLACE] += self._moves[symbols]
        states[:, _LAST] = kinds


class Unconstrained(Linearisation):
    """`OutputRules` that allow any symbol, until the sequence is longer than any allowed tree's."""

    def allowed(self, states: Ints) -> Array:
        lengths = states[:, _LENGTH]
        going = states[:, _STEPS] < 2 * (lengths + self._most_phrases(lengths))
        return going[:, None] | (self.kinds == STOP)

    def advance(self, states: Ints, symbols: Ints) -> None:
        states[:, _STEPS] += 1
        states[:, PLACE] = np.minimum(states[:, PLACE] + self._moves[symbols], states[:, _LENGTH])
