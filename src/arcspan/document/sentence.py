"""A sentence owns its annotation in columns; words, tokens and trees are views of it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, NamedTuple

from arcspan.document.tree import Brackets, Tree
from arcspan.document.words import Token, Word


@dataclass(slots=True)
class Columns:
    """CoNLL-U's columns after ID, one list each, with None for `_`."""

    form: list[str]
    lemma: list[str | None]
    upos: list[str | None]
    xpos: list[str | None]
    feats: list[str | None]
    head: list[int | None]
    deprel: list[str | None]
    deps: list[str | None]
    misc: list[str | None]

    @classmethod
    def of(cls, forms: Sequence[str], misc: list[str | None] | None = None) -> Columns:
        """Columns with nothing but the forms, and MISC if it is given."""
        blank: list[Any] = [None] * len(forms)
        new = blank.copy
        return cls(list(forms), new(), new(), new(), new(), new(), new(), new(), misc or blank)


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
    `alternatives` holds its best parses, if several were asked for; their comments rank them.
    A `verbatim` sentence came from CoNLL-U, so writers leave its id and its spelling alone.
    """

    columns: Columns
    comments: list[str] = field(default_factory=list)
    multiwords: list[Multiword] = field(default_factory=list)
    empty_nodes: list[EmptyNode] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    brackets: Brackets | None = None
    confidences: list[float] | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    alternatives: list[Sentence] = field(default_factory=list)
    verbatim: bool = field(default=False, compare=False)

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
        return any(
            unit in comment and comment_key(comment) in (unit, f"{unit} id")
            for comment in self.comments
        )

    @property
    def id(self) -> str | None:
        return self.comment("sent_id")

    @property
    def text(self) -> str:
        """The `# text` comment, or else the tokens spaced as MISC says."""
        return self.comment("text") or self.spell(0, len(self))

    @property
    def pieced(self) -> bool:
        """Whether the sentence was so long that its trees were joined from pieces."""
        return self.comment("pieced") == "yes"

    def _ranking(self, key: str) -> float | None:
        """A number from an alternative's comments. A `rank` or `score` alone is the user's own."""
        if "_score" not in "".join(self.comments):
            return None
        values = {comment_key(comment): comment.partition("=")[2] for comment in self.comments}
        if values.keys().isdisjoint(("dependency_score", "constituency_score")):
            return None
        try:
            rank, number = int(values["rank"]), float(values[key])
        except (KeyError, ValueError):
            return None
        return number if 0 < rank < 10**9 and isfinite(number) else None

    @property
    def rank(self) -> int | None:
        """An alternative's place among those of its sentence, from 1."""
        rank = self._ranking("rank")
        return None if rank is None else int(rank)

    @property
    def score(self) -> float | None:
        """An alternative's log probability: the sum of those of its trees."""
        return self._ranking("score")

    @property
    def dependency_score(self) -> float | None:
        return self._ranking("dependency_score")

    @property
    def constituency_score(self) -> float | None:
        return self._ranking("constituency_score")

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

    def multiword_at(self, index: int) -> Multiword | None:
        """The multiword token that holds word `index`, if any."""
        position = bisect_right(self.multiwords, index, key=lambda multiword: multiword.start)
        if position and index < self.multiwords[position - 1].end:
            return self.multiwords[position - 1]
        return None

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
