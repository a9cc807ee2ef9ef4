"""From a treebank to the counts of a binary grammar, after Klein and Manning (2003), "Accurate
Unlexicalized Parsing".

A phrase gives its children from left to right, through added symbols that remember the last few:

    A -> B A[B]        A[B] -> C A[B C]        A[B C] -> D

Each part of a symbol follows either from the symbol above it and its left sister, or from the
symbols directly below it. So a tree has one derivation, and K derivations are K different trees.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from arcspan.document import DataError, Sentence
from arcspan.document.errors import excerpt
from arcspan.families.grammar.chart import NONE
from arcspan.families.grammar.emissions import Terminals, counted_form
from arcspan.families.grammar.grammar import GLUE, Category, Counts, Grammar, Names, Role
from arcspan.kernels.arrays import Array
from arcspan.training.settings import Count, Settings

MAX_CHAIN = 20  # the most phrases over the same words
_VERB_FORMS = {"VBZ": "finite", "VBP": "finite", "VBD": "finite", "MD": "finite"}
_VERB_FORMS |= {tag: tag for tag in ("VB", "VBG", "VBN", "TO")}
_CLOSED = 0.01  # a tag is closed if words seen once are a smaller share of its tokens
_AUXILIARIES = {"is", "are", "was", "were", "be", "been", "being", "has", "have", "had"}


class AnnotationSettings(Settings):
    """The `grammar` table of the configuration: how labels are split into symbols."""

    vertical: Annotated[int, Meta(ge=1, le=3)] = 2  # labels in a symbol: its own and its ancestors'
    horizontal: Annotated[int, Meta(ge=0, le=4)] = 2  # left sisters in an added symbol
    min_history: Count = 100  # a sequence of sisters seen less often is shortened, down to one
    tag_parents: bool = True
    split_count: Annotated[int, Meta(ge=0)] = 200  # a function word this common has its own tags
    verb_forms: bool = True  # mark VP and S with their verb's form, by Penn tags
    coordination: bool = True  # mark a phrase that has a CC among its children


class _Symbol(NamedTuple):
    role: Role
    label: str | None
    above: tuple[str, ...] = ()
    form: str | None = None
    coordinated: bool = False
    height: int = 0  # in a chain of unary rules
    word: str | None = None
    sisters: tuple[tuple[str | None, str | None], ...] = ()


_ROOT = _Symbol(Role.PHRASE, GLUE.label, height=MAX_CHAIN + 2)


def _marks(
    settings: AnnotationSettings, label: str, child: _Symbol, rest: _Symbol | None
) -> tuple[str | None, bool]:
    """The first verb form among `child` and its right sisters, and whether one of them is a CC."""
    form, coordinated = (rest.form, rest.coordinated) if rest else (None, False)
    if settings.verb_forms and label in ("VP", "S"):
        form = (child.form if child.label == "VP" else _VERB_FORMS.get(child.label or "")) or form
    return form, coordinated or (settings.coordination and child.label == "CC")


def _split_words(sentences: Sequence[Sentence], least: int) -> list[str]:
    """The frequent words of closed classes, and English auxiliaries."""
    pairs: Counter[tuple[str, str | None]] = Counter()
    for sentence in {id(own): own for own in sentences}.values() if least else ():  # each once
        assert sentence.brackets
        words = map(str.lower, sentence.columns.form)
        pairs.update(zip(words, sentence.brackets.tags, strict=True))
    tokens: Counter[str | None] = Counter()
    for (_, tag), times in pairs.items():
        tokens[tag] += times
    once = Counter(tag for (_, tag), times in pairs.items() if times == 1)
    split = {
        word
        for (word, tag), times in pairs.items()
        if times >= least and (once[tag] < _CLOSED * tokens[tag] or word in _AUXILIARIES)
    }
    return sorted(split) if any(word not in split for word, _ in pairs) else []


class AnnotatedTrees:
    """Trees as numbered rules, so that the grammar of any subset of them is quickly counted."""

    def __init__(self, sentences: Sequence[Sentence], settings: AnnotationSettings) -> None:
        self._settings = settings
        self._split = frozenset(_split_words(sentences, settings.split_count))
        self._symbols: list[_Symbol] = []
        self._numbers: dict[tuple[object, ...], int] = {}
        self._productions: dict[tuple[object, ...], tuple[int, int]] = {}  # symbol and number
        self._steps: list[tuple[int, int, int, int]] = []  # a rule, and its production
        self._words: dict[tuple[str, int], int] = defaultdict(count().__next__)
        phrases: list[int] = []
        words: list[int] = []
        for sentence in sentences:
            self._read(sentence, phrases, words)
        sizes = [len(sentence.brackets.labels) for sentence in sentences if sentence.brackets]
        self._uses = (np.array(phrases), sizes), (np.array(words), list(map(len, sentences)))
        self._arrange()

    def _number(self, symbol: _Symbol) -> int:
        if symbol not in self._numbers:
            self._numbers[symbol] = len(self._symbols)
            self._symbols.append(symbol)
        return self._numbers[symbol]

    def _read(self, sentence: Sentence, phrases: list[int], words: list[int]) -> None:
        tree, settings, phrase = sentence.brackets, self._settings, 0
        assert tree
        opened: list[tuple[tuple[str, ...], int, list[int]]] = []  # labels upward, end, children
        for place, (form, tag) in enumerate(zip(sentence.columns.form, tree.tags, strict=True)):
            while phrase < len(tree.starts) and tree.starts[phrase] == place:
                above = opened[-1][0][: settings.vertical - 1] if opened else ()
                opened.append(((tree.labels[phrase], *above), tree.ends[phrase], []))
                phrase += 1
            word, above = counted_form(form, self._split), opened[-1][0][: settings.tag_parents]
            own = word if word in self._split else None
            opened[-1][2].append(symbol := self._number(_Symbol(Role.TAG, tag, above, word=own)))
            words.append(self._words[word, symbol])
            while opened and opened[-1][1] == place + 1:
                labels, _, children = opened.pop()
                if (key := (not opened, labels, *children)) not in self._productions:
                    symbol = self._binarise(not opened, labels, children)
                    self._productions[key] = symbol, len(self._productions)
                symbol, production = self._productions[key]
                phrases.append(production)
                if opened:
                    opened[-1][2].append(symbol)
                    if self._symbols[symbol].height > MAX_CHAIN:
                        cause = f"more than {MAX_CHAIN} phrases over the same words"
                        where = f"{excerpt(sentence.text)} at line {sentence.line}"
                        raise DataError(f"the tree of {where} has {cause}: remove it")

    def _binarise(self, is_root: bool, labels: tuple[str, ...], children: list[int]) -> int:
        """Record the binary rules of a new production, and return its symbol."""
        label, above, below = labels[0], labels[1:], [self._symbols[child] for child in children]
        sisters = tuple((child.label, child.word) for child in below)
        rest, number, settings = None, NONE, self._settings
        shared = above[: max(settings.vertical - 2, 0)]  # as much as the children's labels need
        for place in reversed(range(len(below))):
            marks = _marks(settings, label, below[place], rest)
            if place:
                history = sisters[max(place - settings.horizontal, 0) : place]
                rest = _Symbol(Role.ADDED, label, shared, *marks, MAX_CHAIN + 1, None, history)
            elif is_root:
                rest = _ROOT
            else:
                height = 0 if rest else below[0].height + 1
                rest = _Symbol(Role.PHRASE, label, above, *marks, height)
            right, number = number, self._number(rest)
            self._steps.append((number, children[place], right, len(self._productions)))
        return number

    def _shortened(self, steps: Array) -> list[_Symbol]:
        """The symbols, each remembering only as many sisters as were often seen together."""
        times = np.bincount(self._uses[0][0])[steps[:, 3]]
        seen: Counter[tuple[object, ...]] = Counter()
        totals = np.bincount(steps[:, 0], times, len(self._symbols)).tolist()
        for symbol, total in zip(self._symbols, totals, strict=True):
            for first in range(len(symbol.sisters)):
                seen[symbol.label, symbol.above, symbol.sisters[first:]] += total
        symbols = []
        for symbol in self._symbols:
            sisters, least = symbol.sisters, self._settings.min_history
            while len(sisters) > 1 and seen[symbol.label, symbol.above, sisters] < least:
                sisters = sisters[1:]
            symbols.append(symbol._replace(sisters=sisters))
        return symbols

    def _arrange(self) -> None:
        """Number the symbols and the rules as a `Grammar` needs them."""
        steps = np.array(self._steps)
        symbols = self._shortened(steps)
        order = sorted(dict.fromkeys(symbols), key=lambda symbol: (symbol.height, symbol.role))
        places = {symbol: place for place, symbol in enumerate(order)}
        renamed = np.array([*(places[symbol] for symbol in symbols), NONE])
        self._rules, rules = np.unique(renamed[steps[:, :3]], axis=0, return_inverse=True)
        self._parts = rules.ravel(), steps[:, 3]
        plain = [Category(symbol.role, symbol.label) for symbol in order]
        categories = list(dict.fromkeys([*plain, GLUE]))
        numbers = {category: number for number, category in enumerate(categories)}
        self._categories = np.array([numbers[category] for category in plain])
        words = list(dict.fromkeys(word for word, _ in self._words))
        self.names = Names(categories, words, sorted(self._split))
        self._terminals = Terminals(words, self.names.split)
        rows = self._terminals.rows
        self._tagged = np.array([(rows[word], renamed[symbol]) for word, symbol in self._words])

    def grammar(self, counted: Array | None = None) -> Grammar:
        """The grammar of all the sentences, or of those that the mask `counted` picks."""
        productions, words = (
            np.bincount(used, None if counted is None else np.repeat(counted, sizes))
            for used, sizes in self._uses
        )
        rules = np.bincount(self._parts[0], productions[self._parts[1]])
        tables = np.column_stack([self._rules, rules]), np.column_stack([self._tagged, words])
        counts = Counts(self._categories, *(table.astype(np.int32) for table in tables))
        return Grammar(self.names, counts, self._terminals)
