"""`Word` and `Token`: views of one row of a sentence."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from arcspan.document.columns import COLUMN_NAMES
from arcspan.document.values import feature_values

if TYPE_CHECKING:
    from arcspan.document.sentence import Sentence
    from arcspan.document.span import Span

Held = TypeVar("Held")
Given = TypeVar("Given")


class _Column(property, Generic[Held, Given]):
    """An attribute of a word that reads and writes one of its sentence's columns."""

    def __init__(self, name: str) -> None:
        def read(word: Word) -> Any:
            return getattr(word.sentence.columns, name)[word.index]

        def write(word: Word, value: Any) -> None:
            from arcspan.document.editing import set_value

            set_value(word, name, value)

        super().__init__(read, write)

    if TYPE_CHECKING:

        def __get__(self, word: Any, owner: type | None = None) -> Held | None: ...  # type: ignore[override]

        def __set__(self, word: Any, value: Given | None) -> None: ...


class _View:
    """A position in a sentence. Two views of the same position are equal."""

    __slots__ = ("index", "sentence")

    def __init__(self, sentence: Sentence, index: int) -> None:
        self.sentence = sentence
        self.index = index

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, type(self))
            and self.sentence is other.sentence
            and self.index == other.index
        )

    def __hash__(self) -> int:
        return hash((id(self.sentence), self.index))


class Word(_View):
    """A syntactic word, with CoNLL-U's columns. A missing value is None.

    Each column can be set: a value is checked, and `editing` keeps the sentence consistent.
    """

    __slots__ = ()

    # For type checkers. The attributes themselves are made below, one for each of the `Columns`.
    lemma: _Column[str, str]
    upos: _Column[str, str]
    xpos: _Column[str, str]
    feats: _Column[str, str | Mapping[str, Any]]
    head: _Column[int, int | Word]
    deprel: _Column[str, str]
    deps: _Column[str, str]
    misc: _Column[str, str | Mapping[str, Any]]
    ner: _Column[str, str]

    @property
    def id(self) -> int:
        """The position in the sentence, from 1."""
        return self.index + 1

    @property
    def text(self) -> str:
        return self.sentence.columns.form[self.index]

    @property
    def features(self) -> Mapping[str, str]:
        """`feats` by name. It is read-only: set `feats` to `word.features | changes`."""
        return MappingProxyType(feature_values(self.feats))

    @property
    def confidence(self) -> float | None:
        """The probability that `head` and `deprel` are both right; None once either is edited."""
        confidences = self.sentence.confidences
        return None if confidences is None else confidences[self.index]

    @property
    def token(self) -> Token:
        """The surface token that holds this word."""
        multiword = self.sentence.multiword_at(self.index)
        return Token(self.sentence, self.index if multiword is None else multiword.start)

    @property
    def start_char(self) -> int | None:
        """The offset in `doc.text`; None when the word is not a substring of its token."""
        sentence = self.sentence
        if token := sentence.multiword_at(self.index):
            return sentence.starts_inside(token)[self.index - token.start]
        return sentence.offsets[self.index]

    @property
    def end_char(self) -> int | None:
        start = self.start_char
        return None if start is None else start + len(self.text)

    @property
    def head_word(self) -> Word | None:
        """The word that this one depends on; None for the root and for an unparsed word."""
        head = self.head
        return Word(self.sentence, head - 1) if head and head <= len(self.sentence) else None

    @property
    def dependents(self) -> list[Word]:
        heads, own = self.sentence.columns.head, self.id
        return [Word(self.sentence, index) for index, head in enumerate(heads) if head == own]

    @property
    def subtree(self) -> list[Word]:
        """This word and all that depend on it, directly or not, in sentence order."""
        below: dict[int | None, list[int]] = {}
        for index, head in enumerate(self.sentence.columns.head):
            below.setdefault(head, []).append(index)
        found, pending = set(), [self.index]
        while pending:
            index = pending.pop()
            found.add(index)
            pending += below.pop(index + 1, [])  # popping visits each word once, even in a cycle
        return [Word(self.sentence, index) for index in sorted(found)]

    @property
    def phrase(self) -> Span:
        """The subtree as a span. Where arcs cross, it also holds the words in between."""
        words = self.subtree
        return self.sentence.span(words[0].index, words[-1].index + 1)

    @property
    def enhanced_heads(self) -> list[tuple[Word | None, str]]:
        """The arcs of `deps`: each head, None for the root, and its relation.

        Arcs from empty nodes, which are not words, are left out.
        """
        arcs: list[tuple[Word | None, str]] = []
        for arc in (self.deps or "").split("|"):
            head, _, relation = arc.partition(":")
            if relation and head.isdecimal() and len(head) < 10 and int(head) <= len(self.sentence):
                arcs.append((Word(self.sentence, int(head) - 1) if int(head) else None, relation))
        return arcs

    def __repr__(self) -> str:
        return f"Word({self.id}, {self.text!r}, {self.upos}, head={self.head}, {self.deprel})"


for _name in COLUMN_NAMES:
    setattr(Word, _name, _Column(_name))


class Token(_View):
    """A stretch of the text: one word, or several in a multiword token.

    `index` is that of its first word.
    """

    __slots__ = ()

    @property
    def text(self) -> str:
        multiword = self.sentence.multiword_at(self.index)
        return self.sentence.columns.form[self.index] if multiword is None else multiword.form

    @property
    def misc(self) -> str | None:
        multiword = self.sentence.multiword_at(self.index)
        return self.sentence.columns.misc[self.index] if multiword is None else multiword.misc

    @property
    def words(self) -> list[Word]:
        multiword = self.sentence.multiword_at(self.index)
        end = self.index + 1 if multiword is None else multiword.end
        return [Word(self.sentence, index) for index in range(self.index, end)]

    @property
    def start_char(self) -> int:
        """The offset in `doc.text`."""
        return self.sentence.offsets[self.index]

    @property
    def end_char(self) -> int:
        return self.start_char + len(self.text)

    def __repr__(self) -> str:
        return f"Token({self.text!r}, {self.start_char}, {self.end_char})"
