"""Constituency trees on spaCy's spans and tokens, under the names that benepar gave them.

As in benepar, a constituent is a span: a unary chain is one constituent with several labels, a word
is one with no label, and ROOT is left out. White space belongs to no constituent, and is ignored at
the edges of a span.

A tree is stored as plain lists on its sentence's first token, with character offsets from that
token. It therefore survives serialisation, joining or slicing documents, and merging tokens.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from spacy.tokens import Doc, Span, Token

from arcspan.document import ArcspanError, Brackets, Columns, Sentence, Tree
from arcspan.integrations.spacy_columns import Parsed

_KEY = "_arcspan_tree"


class NonConstituentException(ArcspanError):
    """A span that is not a constituent was asked about as if it were one."""


def store_trees(doc: Doc, parsed: Parsed) -> None:
    for span, sentence in parsed:
        tree = sentence.brackets if sentence else Brackets([], [], [], [])
        first = doc[span.start]
        if tree is None:
            first._.set(_KEY, None)
            continue
        starts = [doc[index].idx - first.idx for index in span.words]
        ends = [start + len(doc[index]) for start, index in zip(starts, span.words, strict=True)]
        # ROOT is dropped, unless no other phrase covers the whole sentence.
        top = int(len(starts) == 1 or (tree.starts[1:2], tree.ends[1:2]) == ([0], [len(starts)]))
        phrases = [starts[k] for k in tree.starts[top:]], [ends[k - 1] for k in tree.ends[top:]]
        first._.set(_KEY, [tree.labels[top:], *phrases])


class _Node:
    """A constituent. Its unary chain is the phrases `first:last` of the stored tree."""

    def __init__(self, span: Span) -> None:
        doc = self.doc = span.doc
        self.span = span
        if not len(span):
            raise NonConstituentException("an empty span is not a constituent")
        self.sentence = span[0].sent
        stored = self.sentence[0]._.get(_KEY)
        if stored is None:
            raise ArcspanError(
                "this sentence has no constituency tree: it needs the arcspan component, with a "
                "model that has constituents, and a DocBin needs store_user_data=True"
            )
        self.labels, self.starts, self.ends = stored
        self.origin = self.sentence.start_char
        start, end = self.offsets = _trim(span)
        self.start = doc[start].idx - self.origin
        self.end = doc[end - 1].idx + len(doc[end - 1]) - self.origin
        self.first = bisect_left(self.starts, self.start)
        while self._begins_here(self.first) and self.ends[self.first] > self.end:
            self.first += 1
        self.last = self.first
        while self._begins_here(self.last) and self.ends[self.last] == self.end:
            self.last += 1
        self.blank = doc[start].is_space
        if self.first == self.last and end - start > 1 and not self.blank:
            raise NonConstituentException(f"the span {span.text[:60]!r} is not a constituent")

    def _begins_here(self, phrase: int) -> bool:
        return phrase < len(self.starts) and self.starts[phrase] == self.start

    def _span_of(self, phrase: int) -> Span | None:
        """None if tokens have been merged across the phrase's edge."""
        return self.doc.char_span(
            self.origin + self.starts[phrase], self.origin + self.ends[phrase]
        )

    def chain(self) -> tuple[str, ...]:
        return tuple(self.labels[self.first : self.last])

    def parent(self) -> Span | None:
        for phrase in reversed(range(self.first)):
            if self.ends[phrase] >= self.end and (span := self._span_of(phrase)):
                return self.sentence if (span.start, span.end) == _trim(self.sentence) else span
        return None

    def _tree(self) -> tuple[Tree | None, list[Token]]:
        """The tree from this constituent down, and its words."""
        words = [token for token in self.doc[slice(*self.offsets)] if not token.is_space]
        starts = {token.idx - self.origin: k for k, token in enumerate(words)}
        ends = {token.idx + len(token) - self.origin: k + 1 for k, token in enumerate(words)}
        tree = Brackets([], [], [], [token.tag_ or None for token in words])
        for phrase in range(self.first, bisect_left(self.starts, self.end)):
            if self.starts[phrase] in starts and self.ends[phrase] in ends:
                tree.labels.append(self.labels[phrase])
                tree.starts.append(starts[self.starts[phrase]])
                tree.ends.append(ends[self.ends[phrase]])
        sentence = Sentence(Columns.of([token.text for token in words]), brackets=tree)
        return sentence.constituency if words else None, words

    def parse_string(self) -> str:
        return str(self._tree()[0] or "")

    def constituents(self) -> Iterator[Span]:
        tree, words = self._tree()
        yield self.span
        if tree is not None:
            for start, end in list(dict.fromkeys(node.span for node in tree.subtrees()))[1:]:
                yield self.doc[words[start].i : words[end - 1].i + 1]

    def children(self) -> Iterator[Span]:
        tree, words = self._tree()
        below = tree.children if tree else []
        while len(below) == 1:
            below = below[0].children
        for start, end in (node.span for node in below):
            yield self.doc[words[start].i : words[end - 1].i + 1]


def _trim(span: Span) -> tuple[int, int]:
    """A span's offsets without the white space at its edges, unless it holds nothing else."""
    doc, start, end = span.doc, span.start, span.end
    while start < end and doc[start].is_space:
        start += 1
    while start < end and doc[end - 1].is_space:
        end -= 1
    return (start, end) if start < end else (span.start, span.end)


def _get(method: Callable[[_Node], Any], place: Span | Token) -> Any:
    return method(_Node(place if isinstance(place, Span) else place.doc[place.i : place.i + 1]))


def add_extensions() -> None:
    """Define the `._` attributes. The component does so; call this to read saved documents."""
    Token.set_extension(_KEY, default=None, force=True)
    shared = {"labels": _Node.chain, "parse_string": _Node.parse_string, "parent": _Node.parent}
    for name, method in shared.items():
        Token.set_extension(name, getter=partial(_get, method), force=True)
    below = {"constituents": _Node.constituents, "children": _Node.children}
    for name, method in (shared | below).items():
        Span.set_extension(name, getter=partial(_get, method), force=True)
