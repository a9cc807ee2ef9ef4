"""Constituency trees: `Brackets` holds one in flat lists and `Tree` is a view of one node."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from arcspan.document.head_rules import head_word_index
from arcspan.document.libraries import import_library
from arcspan.document.words import Word

if TYPE_CHECKING:
    from arcspan.document.sentence import Sentence

ESCAPES = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}
_ESCAPE_ALL = str.maketrans(ESCAPES)
_ESCAPE_ROUND = str.maketrans({bracket: ESCAPES[bracket] for bracket in "()"})
_SPACE = re.compile(r"\s")
_SPECIAL = re.compile(r"[\s()\[\]{}\\]")
_OPENINGS: dict[str, str] = {}
_CLOSINGS = tuple(")" * count + " " for count in range(64))


def escape(text: str, table: dict[int, str] = _ESCAPE_ALL) -> str:
    """Spell a word so that it stays one leaf of a bracketed tree."""
    if not _SPECIAL.search(text):
        return text or "_"
    text = _SPACE.sub("_", text).translate(table)
    # NLTK reads a backslash before a bracket as an escape.
    return text + " " if text.endswith("\\") else text


def _escape_words(words: list[str]) -> list[str]:
    plain = all(words) and not _SPECIAL.search("".join(words))
    return words if plain else list(map(escape, words))


def _opening(label: str) -> str:
    """How a node with this label starts. `_OPENINGS` keeps the result, within bounds."""
    opening = f"({label and escape(label, _ESCAPE_ROUND)} "
    if len(_OPENINGS) < 5000 and len(label) < 100:
        _OPENINGS[label] = opening
    return opening


def unescape(leaf: str) -> str:
    """Turn the bracket escapes of a leaf back into brackets."""
    if "B-" in leaf:
        for bracket, name in ESCAPES.items():
            leaf = leaf.replace(name, bracket)
    return leaf


@dataclass(slots=True)
class Brackets:
    """The phrases of one tree in preorder, and the tag of each word.

    Phrase k covers the words `starts[k]:ends[k]`, counted from 0. Only the root of a tree without
    words is empty, so the order and the spans fix the nesting. An unlabelled bracket has the label
    "", a word written without a tag has the tag None, and a lone tag node has no phrase at all.
    """

    labels: list[str]
    starts: list[int]
    ends: list[int]
    tags: list[str | None]
    confidences: list[float] | None = field(default=None, compare=False)

    def walk(self, phrase: int = 0) -> Iterator[tuple[int, int]]:
        """Yield `(node, depth)` for a phrase and all below it, in preorder.

        A phrase is named by its index, and the tag node of word i by `~i`.
        """
        starts, ends = self.starts, self.ends
        open_ends: list[int] = []
        first, last = starts[phrase], ends[phrase]
        if first == last:
            yield phrase, 0
        for word in range(first, last):
            while open_ends and open_ends[-1] <= word:
                open_ends.pop()
            while phrase < len(starts) and starts[phrase] == word:
                yield phrase, len(open_ends)
                open_ends.append(ends[phrase])
                phrase += 1
            yield ~word, len(open_ends)

    def spelled(self, forms: list[str]) -> str:
        """The tree over these words, in brackets on one line."""
        if not self.tags:
            return _opening(self.labels[0])[:-1] + ")"
        labels, starts, ends = self.labels, [*self.starts, -1], self.ends
        closed = [0] * (len(forms) + 1)  # how many phrases end after each number of words
        parts = []
        phrase = word = 0
        for tag, form in zip(self.tags, _escape_words(forms), strict=True):
            while starts[phrase] == word:
                label = labels[phrase]
                parts.append(_OPENINGS[label] if label in _OPENINGS else _opening(label))
                closed[ends[phrase]] += 1
                phrase += 1
            count = closed[word := word + 1]
            if tag:
                parts.append(_OPENINGS[tag] if tag in _OPENINGS else _opening(tag))
                count += 1
            parts.append(form)
            parts.append(_CLOSINGS[count] if count < len(_CLOSINGS) else ")" * count + " ")
        return "".join(parts)[:-1]


class Tree:
    """One node of a sentence's constituency tree: a phrase, or a tag node above one word."""

    __slots__ = ("_brackets", "_node", "sentence")

    def __init__(self, sentence: Sentence, brackets: Brackets, node: int) -> None:
        self.sentence = sentence
        self._brackets = brackets
        self._node = node

    @staticmethod
    def fromstring(brackets: str) -> Tree:
        """The tree that Penn-style brackets spell, in a new sentence whose words are its leaves."""
        from arcspan.formats.tree_strings import read_tree

        return read_tree(brackets)

    @property
    def index(self) -> int:
        """The node's number in `Brackets.walk`, which differs even between equal nodes."""
        return self._node

    @property
    def label(self) -> str:
        """The phrase's category or the word's tag; "" for an unlabelled bracket."""
        if self._node < 0:
            return self._brackets.tags[~self._node] or ""
        return self._brackets.labels[self._node]

    @property
    def span(self) -> tuple[int, int]:
        """The half-open range of `sentence.words` that this node covers."""
        if self._node < 0:
            return ~self._node, ~self._node + 1
        return self._brackets.starts[self._node], self._brackets.ends[self._node]

    @property
    def confidence(self) -> float | None:
        """The probability that this phrase, with its label, is right; None for a tag node."""
        confidences = self._brackets.confidences
        return None if confidences is None or self._node < 0 else confidences[self._node]

    @property
    def children(self) -> list[Tree]:
        """The nodes directly below this one; none for a tag node."""
        if self._node < 0:
            return []
        starts, ends = self._brackets.starts, self._brackets.ends
        word, last = self.span
        phrase = self._node + 1
        nodes = []
        while word < last:
            if phrase < len(starts) and starts[phrase] == word:
                nodes.append(phrase)
                word = ends[phrase]
                phrase = bisect_left(starts, word, phrase)
            else:
                nodes.append(~word)
                word += 1
        return [Tree(self.sentence, self._brackets, node) for node in nodes]

    @property
    def words(self) -> list[Word]:
        return [Word(self.sentence, index) for index in range(*self.span)]

    @property
    def head_word(self) -> Word | None:
        """The lexical head by Collins's rules, as Tregex finds it; None in a tree without words."""
        index = head_word_index(self._brackets, self._node)
        return None if index is None else Word(self.sentence, index)

    @property
    def text(self) -> str:
        """The covered words, spaced as in the sentence."""
        return self.sentence.spell(*self.span)

    def subtrees(self) -> Iterator[Tree]:
        """Yield this node and every node below it, tag nodes too, in preorder."""
        for node, _ in self._walk():
            yield Tree(self.sentence, self._brackets, node)

    def walk(self) -> Iterator[tuple[Tree, int]]:
        """Yield what `subtrees` does, each with its depth below this node."""
        for node, depth in self._walk():
            yield Tree(self.sentence, self._brackets, node), depth

    def to_nltk(self, *, escaped: bool = False) -> Any:
        """This node as an `nltk.Tree`.

        With `escaped`, words and labels are spelt as in `str(tree)`, so that NLTK can read what it
        prints of them.
        """
        make = import_library("nltk", "to_nltk").Tree
        above: list[Any] = []
        for node, depth in self.walk():
            label = node.label and escape(node.label, _ESCAPE_ROUND) if escaped else node.label
            made = make(label, [])
            if node.index < 0:
                word = self.sentence.columns.form[~node.index]
                made.append(escape(word).rstrip() if escaped else word)
            if depth:
                above[depth - 1].append(made if label or node.index >= 0 else made[0])
            above[depth:] = [made]
        return above[0]

    def _repr_svg_(self) -> str:
        from arcspan.drawing import constituency_svg

        return constituency_svg(self)

    def _walk(self) -> Iterator[tuple[int, int]]:
        return iter([(self._node, 0)]) if self._node < 0 else self._brackets.walk(self._node)

    def _shape(self) -> Sequence[tuple[int, str | None, str | None]]:
        labels, tags, forms = self._brackets.labels, self._brackets.tags, self.sentence.columns.form
        return tuple(
            (depth, tags[~node], forms[~node]) if node < 0 else (depth, labels[node], None)
            for node, depth in self._walk()
        )

    def alone(self) -> tuple[Brackets, list[str]]:
        """This node as a whole tree, and its words."""
        brackets, top = self._brackets, self._node
        first, last = self.span
        if top:
            below = slice(top, bisect_left(brackets.starts, last, top)) if top > 0 else slice(0)
            starts = [start - first for start in brackets.starts[below]]
            ends = [end - first for end in brackets.ends[below]]
            brackets = Brackets(brackets.labels[below], starts, ends, brackets.tags[first:last])
        return brackets, self.sentence.columns.form[first:last]

    def __str__(self) -> str:
        brackets, forms = self.alone()
        return brackets.spelled(forms)

    def __repr__(self) -> str:
        return f"Tree({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        """Trees are equal when their shapes, labels and words are."""
        return isinstance(other, Tree) and self._shape() == other._shape()

    def __hash__(self) -> int:
        return hash(self._shape())
