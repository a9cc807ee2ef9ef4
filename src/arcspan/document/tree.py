"""Constituency trees: `Brackets` holds one in flat lists and `Tree` is a view of one node."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from arcspan.document.libraries import import_library
from arcspan.document.words import Word

if TYPE_CHECKING:
    from arcspan.document.sentence import Sentence

ESCAPES = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}
_ESCAPE_ALL = str.maketrans(ESCAPES)
_ESCAPE_ROUND = str.maketrans({bracket: ESCAPES[bracket] for bracket in "()"})
_SPACE = re.compile(r"\s")
_SPECIAL = re.compile(r"[\s()\[\]{}\\]")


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


def _escape_labels(labels: Sequence[str | None]) -> Sequence[str | None]:
    if not _SPECIAL.search("".join(filter(None, labels))):
        return labels
    return [label and escape(label, _ESCAPE_ROUND) for label in labels]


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


class Tree:
    """One node of a sentence's constituency tree: a phrase, or a tag node above one word."""

    __slots__ = ("_brackets", "_node", "sentence")

    def __init__(self, sentence: Sentence, brackets: Brackets, node: int) -> None:
        self.sentence = sentence
        self._brackets = brackets
        self._node = node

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

    def __str__(self) -> str:
        brackets, top = self._brackets, self._node
        first, last = self.span
        if first == last:
            return f"({_escape_labels([self.label])[0]})"
        forms = _escape_words(self.sentence.columns.form[first:last])
        tags = _escape_labels(brackets.tags[first:last])
        leaves = [f"({tag} {form})" if tag else form for tag, form in zip(tags, forms, strict=True)]
        if top < 0:
            return leaves[0]
        below = slice(top, bisect_left(brackets.starts, last, top))
        closings = [0] * len(leaves)
        for end in brackets.ends[below]:
            closings[end - first - 1] += 1
        leaves = [leaf + ")" * count for leaf, count in zip(leaves, closings, strict=True)]
        labels = _escape_labels(brackets.labels[below])
        parts: list[str] = []
        written = 0
        for label, start in zip(labels, brackets.starts[below], strict=True):
            parts += leaves[written : start - first]
            parts.append(f"({label}")
            written = start - first
        return " ".join(parts + leaves[written:])

    def __repr__(self) -> str:
        return f"Tree({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        """Trees are equal when their shapes, labels and words are."""
        return isinstance(other, Tree) and self._shape() == other._shape()

    def __hash__(self) -> int:
        return hash(self._shape())
