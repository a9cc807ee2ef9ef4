"""`Span`: a view of neighbouring words, such as an entity, a noun chunk or a word's phrase."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from arcspan.document.words import Word

if TYPE_CHECKING:
    from arcspan.document.sentence import Sentence


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Span:
    """The words `start:end` of a sentence, counted from 0.

    `type` is an entity's type, "NP" for a noun chunk, and None for a phrase. `confidence` is the
    probability that a predicted entity has the right words and type, and otherwise None.

    A span that starts or ends inside a multiword token cuts it, as "Ann" does "Ann's". Where its
    word is no substring of the token, its text and offsets reach to the token's edge.
    """

    sentence: Sentence
    start: int
    end: int
    type: str | None = None
    confidence: float | None = None

    @property
    def words(self) -> list[Word]:
        return [Word(self.sentence, index) for index in range(self.start, self.end)]

    @property
    def root(self) -> Word:
        """The first word whose head lies outside the span. Punctuation is the last choice."""
        words = self.words
        tops = [word for word in words if not self.start < (word.head or 0) <= self.end]
        return min(tops or words, key=lambda word: word.deprel == "punct")

    @property
    def text(self) -> str:
        """As in a sentence's text, any white space between tokens is one space."""
        if not self.sentence.multiwords:
            return self.sentence.spell(self.start, self.end)
        first, last = Word(self.sentence, self.start).token, Word(self.sentence, self.end - 1).token
        text = self.sentence.spell(first.index, last.words[-1].index + 1)
        return text[self._cut_before() : len(text) - len(last.text) + self._kept_of_last()]

    @property
    def start_char(self) -> int | None:
        """The offset in `doc.text`; None for a sentence that belongs to no document."""
        offsets = self.sentence.offsets
        return offsets[self.start] + self._cut_before() if offsets else None

    @property
    def end_char(self) -> int | None:
        offsets = self.sentence.offsets
        return offsets[self.end - 1] + self._kept_of_last() if offsets else None

    def _cut_before(self) -> int:
        """How many characters of the first token precede the span."""
        token = self.sentence.multiword_at(self.start)
        if token is None or token.start == self.start:
            return 0
        return self.sentence.starts_inside(token, 0)[self.start - token.start] or 0

    def _kept_of_last(self) -> int:
        """Where in its last token the span ends."""
        last = self.end - 1
        token, form = self.sentence.multiword_at(last), self.sentence.columns.form[last]
        if token is None:
            return len(form)
        start = self.sentence.starts_inside(token, 0)[last - token.start]
        return len(token.form) if start is None or token.end == self.end else start + len(form)

    def _key(self) -> tuple[object, ...]:
        return id(self.sentence), self.start, self.end, self.type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Span) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __len__(self) -> int:
        return self.end - self.start

    def __repr__(self) -> str:
        kind = f", {self.type}" if self.type else ""
        return f"Span({self.text!r}{kind}, {self.start_char}, {self.end_char})"
