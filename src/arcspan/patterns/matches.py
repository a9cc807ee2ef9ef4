"""A match, and the sentence that it is in."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from arcspan.document import Sentence, Tree, Word
from arcspan.patterns.nodes import KINDS, PHRASE, TAG
from arcspan.patterns.origins import UNKNOWN, Origin


class SentenceRef:
    """A sentence with its place in the input. Given as a function, it is built on first use.

    `number` counts from 1 in the source, and `start_char` is added to the sentence's offsets.
    """

    __slots__ = ("_sentence", "number", "origin", "source", "start_char", "top")

    def __init__(
        self,
        sentence: Sentence | Callable[[], Sentence],
        number: int,
        source: str | None = None,
        start_char: int = 0,
        top: Tree | None = None,
        origin: Origin = UNKNOWN,
    ) -> None:
        self._sentence = sentence
        self.number = number
        self.source = source
        self.start_char = start_char
        self.top = top  # if only this subtree is searched
        self.origin = origin

    @property
    def sentence(self) -> Sentence:
        if not isinstance(self._sentence, Sentence):
            self._sentence = self._sentence()
        return self._sentence

    @property
    def id(self) -> str:
        return self.sentence.id or str(self.number)

    def node(self, code: int, constituents: bool) -> Tree | Word:
        index, kind = divmod(code, len(KINDS))
        if self.top is not None and constituents:
            index += self.top.index if kind == PHRASE else self.top.span[0]
        if kind not in (PHRASE, TAG):
            return Word(self.sentence, index)
        assert self.sentence.brackets is not None
        return Tree(self.sentence, self.sentence.brackets, index if kind == PHRASE else ~index)


def word_span(node: Tree | Word) -> tuple[int, int]:
    return node.span if isinstance(node, Tree) else (node.index, node.index + 1)


class Match:
    """A node that a pattern matches. `match["name"]` is a named node, or None if it is absent.

    Tregex gives a `Tree` for a phrase or tag and a `Word` for a leaf; Semgrex gives words.
    """

    __slots__ = ("_codes", "_constituents", "_entry", "_names", "_relations")

    def __init__(
        self,
        entry: SentenceRef,
        names: Sequence[str],
        constituents: bool,
        codes: Sequence[int],
        relations: Mapping[str, str | None] | None = None,
    ) -> None:
        self._entry = entry
        self._names = names
        self._constituents = constituents
        self._codes = codes
        self._relations = relations

    @property
    def node(self) -> Tree | Word:
        """What the pattern's first node matched."""
        return self._entry.node(self._codes[0], self._constituents)

    @property
    def named(self) -> dict[str, Tree | Word | None]:
        return {
            name: None if code < 0 else self._entry.node(code, self._constituents)
            for name, code in zip(self._names, self._codes[1:], strict=True)
        }

    @property
    def relations(self) -> dict[str, str | None]:
        """The label of each named relation; None if it is absent."""
        return dict(self._relations or {})

    def __getitem__(self, name: str) -> Tree | Word | None:
        return self.named[name]

    @property
    def sentence(self) -> Sentence:
        return self._entry.sentence

    @property
    def sentence_id(self) -> str:
        """The `sent_id`, or else the sentence's number in its file, from 1."""
        return self._entry.id

    @property
    def source(self) -> str | None:
        """The name of the file, if the sentence was read from one."""
        return self._entry.source

    @property
    def origin(self) -> Origin:
        """The document's id and record, as one object that its matches share."""
        return self._entry.origin

    @property
    def document_id(self) -> str | None:
        """The `id` of the document that the sentence is in; in CoNLL-U, its `newdoc id`."""
        return self.origin.id

    @property
    def record(self) -> dict[str, Any]:
        """The fields of that document's record; in CoNLL-U, its `# meta::` comments."""
        return dict(self.origin.record)

    @property
    def text(self) -> str:
        return self.node.text

    @property
    def span(self) -> tuple[int, int]:
        """The half-open range of `sentence.words` that the node covers."""
        return word_span(self.node)

    @property
    def start_char(self) -> int | None:
        """The offset in the text of the whole document; None if the sentence has no offsets."""
        return self._offset("start_char", self.span[0])

    @property
    def end_char(self) -> int | None:
        return self._offset("end_char", self.span[1] - 1)

    def _offset(self, edge: str, index: int) -> int | None:
        if not self.sentence.offsets:
            return None
        word = Word(self.sentence, index)
        own = getattr(word, edge)
        return self._entry.start_char + (getattr(word.token, edge) if own is None else own)

    def __repr__(self) -> str:
        return f"Match({self.text!r}, sentence {self.sentence_id})"
