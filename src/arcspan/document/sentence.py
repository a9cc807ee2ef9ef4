"""A sentence owns its annotation in columns; words, tokens and trees are views of it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from arcspan.document.columns import Columns
from arcspan.document.entity_tags import entity_spans
from arcspan.document.noun_chunks import chunk_bounds
from arcspan.document.span import Span
from arcspan.document.tree import Brackets, Tree
from arcspan.document.words import Token, Word


class Multiword(NamedTuple):
    """A token that holds the words `start:end`, counted from 0."""

    start: int
    end: int
    form: str
    misc: str | None = None
    middle: str = "_\t_\t_\t_\t_\t_\t_"  # LEMMA to DEPS as in the file; FEATS may say Typo=Yes


class EmptyNode(NamedTuple):
    """A row such as 8.1, kept as its line, that follows the word with the id `after`."""

    after: int
    row: str


class FieldComment(NamedTuple):
    """A comment line that set a field of its sentence, and how many `comments` stood below it."""

    line: str
    below: int


class Provenance(NamedTuple):
    """Where a sentence was read or parsed, so that it can be written apart from its document."""

    source: str | None  # this, `id` and `record` are its document's
    id: str | None
    record: dict[str, Any]
    document: int  # a serial number, which the parts of a document share
    stream: int  # that of the call that read or parsed it; it is random, so processes differ
    number: int  # how many sentences that call gave before it
    size: int  # how many its document, or its part of one, had

    def follows(self, other: Provenance) -> bool:
        return self.stream == other.stream and self.number == other.number + 1


def comment_key(comment: str) -> str:
    """The key of `# key = value`, or the whole of a bare remark."""
    return comment[1:].partition("=")[0].strip()


def space_follows(misc: str | None) -> bool:
    return misc is None or "SpaceAfter=No" not in misc.split("|")


@dataclass(slots=True, repr=False)
class Sentence:
    """One sentence with its words, tokens, comments and trees.

    `comments` holds whole lines, with their `#`. `offsets[i]` is where the token that holds word i
    starts in the document's text. `line` is where the sentence starts in the file it came from.
    A `verbatim` sentence came from CoNLL-U, so writers leave its id and its spelling alone.
    A `pieced` one was so long that its trees were joined from pieces.
    `confidence` is the probability that every word has the right head and relation, and
    `confidences` has that of each word, or None for one whose arc was edited.
    `entity_confidences` has each predicted entity's confidence under the index of its first word.

    `alternatives` holds the best parses, if several were asked for. Only they have a `rank`, from
    1, and a `score`: the sum of the log probabilities of their two trees.

    Files hold `pieced`, the rank and the scores as comments, which are not among `comments`.
    """

    columns: Columns
    comments: list[str] = field(default_factory=list)
    multiwords: list[Multiword] = field(default_factory=list)
    empty_nodes: list[EmptyNode] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    brackets: Brackets | None = None
    confidences: Sequence[float | None] | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    alternatives: list[Sentence] = field(default_factory=list)
    verbatim: bool = field(default=False, compare=False)
    pieced: bool = False
    rank: int | None = None
    score: float | None = None
    dependency_score: float | None = None
    constituency_score: float | None = None
    field_comments: tuple[FieldComment, ...] = field(default=(), compare=False)
    entity_confidences: dict[int, float] | None = field(default=None, compare=False)
    confidence: float | None = field(default=None, compare=False)
    provenance: Provenance | None = field(default=None, compare=False)

    @staticmethod
    def from_words(
        words: Iterable[str],
        *,
        text: str | None = None,
        id: str | None = None,
        **columns: Iterable[Any],
    ) -> Sentence:
        """A new sentence. `text` shows where spaces stand; without it, between all words.

        Each further keyword, such as `upos` or `head`, lists a value for each word.
        """
        from arcspan.document.building import sentence_from_words

        return sentence_from_words(words, text, id, columns)

    def set_arcs(
        self, heads: Iterable[Word | int | None], relations: Iterable[str | None] | None = None
    ) -> None:
        """Replace every word's head at once, and its relation if `relations` is given."""
        from arcspan.document.editing import set_arcs

        set_arcs(self, heads, relations)

    def __len__(self) -> int:
        return len(self.columns.form)

    def comment(self, key: str) -> str | None:
        """The value of the first `# key = value` comment; "" for a bare `# key`."""
        for comment in self.comments:
            if key in comment and comment_key(comment) == key:
                return comment.partition("=")[2].strip()
        return None

    def starts(self, unit: str) -> bool:
        """Whether a `newdoc` or `newpar` comment, with or without an id, opens this sentence."""
        if unit not in "".join(self.comments):  # as in most sentences, and quick to test
            return False
        return any(comment_key(comment) in (unit, f"{unit} id") for comment in self.comments)

    @property
    def id(self) -> str | None:
        return self.comment("sent_id")

    @property
    def text(self) -> str:
        """The `# text` comment, or else the tokens spaced as MISC says."""
        return self.comment("text") or self.spell(0, len(self))

    @property
    def words(self) -> list[Word]:
        return [Word(self, index) for index in range(len(self))]

    @property
    def tokens(self) -> list[Token]:
        return [Token(self, start) for start, _, _, _ in self.surface()]

    @property
    def constituency(self) -> Tree | None:
        if self.brackets is None:
            return None
        return Tree(self, self.brackets, 0 if self.brackets.labels else ~0)

    @constituency.setter
    def constituency(self, tree: Tree | str | None) -> None:
        """Take a tree or its brackets, with this sentence's words as leaves. None removes it."""
        from arcspan.document.editing import set_tree
        from arcspan.formats.tree_strings import tree_over

        set_tree(self, None if tree is None else tree_over(self.columns.form, tree))

    @constituency.deleter
    def constituency(self) -> None:
        self.constituency = None

    @property
    def entities(self) -> list[Span]:
        """The named entities that the words' `ner` tags mark; none if there are no tags."""
        confidences = self.entity_confidences or {}
        return [
            Span(self, start, end, name, confidences.get(start))
            for start, end, name in entity_spans(self.columns.ner)
        ]

    def entity_confidence_column(self) -> list[float | None]:
        """For each word, the confidence of the entity that holds it."""
        column: list[float | None] = [None] * len(self)
        for span in self.entities if self.entity_confidences else ():
            column[span.start : span.end] = [span.confidence] * len(span)
        return column

    @property
    def noun_chunks(self) -> list[Span]:
        """The base noun phrases, which never overlap; none without UPOS and a dependency tree."""
        x = self.columns
        bounds = chunk_bounds(x.head, x.deprel, x.upos, x.xpos)
        return [Span(self, start, end, "NP") for start, end in bounds]

    def span(self, start: int, end: int) -> Span:
        """The words `start:end`, counted from 0."""
        return Span(self, start, end)

    def multiword_at(self, index: int) -> Multiword | None:
        """The multiword token that holds word `index`, if any."""
        position = bisect_right(self.multiwords, index, key=lambda multiword: multiword.start)
        if position and index < self.multiwords[position - 1].end:
            return self.multiwords[position - 1]
        return None

    def starts_inside(self, token: Multiword, offset: int | None = None) -> list[int | None]:
        """The offset of each word of a multiword token; None for one that is not a substring.

        `offset` is the token's own, by default that in the document.
        """
        offset, position = self.offsets[token.start] if offset is None else offset, 0
        starts: list[int | None] = []
        for form in self.columns.form[token.start : token.end]:
            found = token.form.find(form, position)
            starts.append(offset if form == token.form else None if found < 0 else offset + found)
            if found >= 0:
                position = found + len(form)
        return starts

    def surface(
        self, start: int = 0, end: int | None = None
    ) -> Iterator[tuple[int, int, str, str | None]]:
        """Yield `(start, end, form, misc)` for each token over the words `start:end`.

        Of a multiword token that the range cuts, the words inside are yielded one by one.
        """
        forms, miscs = self.columns.form, self.columns.misc
        end = len(forms) if end is None else end
        index = start
        while index < end:
            token = self.multiword_at(index) if self.multiwords else None
            if token is not None and token.start == index and token.end <= end:
                yield index, token.end, token.form, token.misc
                index = token.end
            else:
                last = token is not None and token.end == index + 1
                yield index, index + 1, forms[index], token.misc if token and last else miscs[index]
                index += 1

    def spell(self, start: int, end: int) -> str:
        """The text of the words `start:end`, with one space between tokens unless MISC says no."""
        parts = []
        for _, _, form, misc in self.surface(start, end):
            parts += [form, " " * space_follows(misc)]
        return "".join(parts[:-1])

    def _repr_svg_(self) -> str:
        """The drawing that a notebook shows."""
        from arcspan.drawing import sentence_svg

        return sentence_svg(self)

    def __repr__(self) -> str:
        return f"Sentence({self.text!r})"
