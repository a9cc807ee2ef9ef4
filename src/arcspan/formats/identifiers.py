"""The ids that arcspan gives sentences, `STEM-NUMBER`: valid in CoNLL-U, and unique in a file."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from arcspan.document import DataError, Document, Sentence
from arcspan.document.sentence import comment_key
from arcspan.formats.safe_text import valid_in_conllu

Item = TypeVar("Item", Document, Document | DataError)

_NUMBERED = re.compile(r"(?:(.+)-)?([1-9][0-9]{0,17})(?:-rank[0-9]+)?")
_COMMENT = "# sent_id = "


def id_stem(id: str | None) -> str:
    """A document's id without what a `sent_id` may not hold: white space and slashes."""
    return "_".join(valid_in_conllu(id or "").replace("/", " ").split())


def sentence_id(stem: str, number: int) -> str:
    return f"{stem}-{number}" if stem else str(number)


def own_id(sentence: Sentence) -> tuple[str, int] | None:
    """The stem and the number of an id that arcspan gave; None for any other."""
    match = None if sentence.verbatim else _NUMBERED.fullmatch(sentence.id or "")
    return (match[1] or "", int(match[2])) if match else None


def with_id(sentence: Sentence, id: str) -> Sentence:
    """A copy with another id. Its alternatives keep their ranks."""
    old = sentence.id or ""

    def renamed(parse: Sentence) -> Sentence:
        line = _COMMENT + id + (parse.id or "").removeprefix(old)
        comments = [line if comment_key(x) == "sent_id" else x for x in parse.comments]
        return replace(parse, comments=comments)

    return replace(renamed(sentence), alternatives=list(map(renamed, sentence.alternatives)))


def renumber(sentences: Iterable[Sentence], stem: str, first: int) -> None:
    """Number from `first`, in place, the sentences that a parser has found in raw text."""
    for number, sentence in enumerate(sentences, first):
        id = sentence_id(stem, number)
        if sentence.alternatives:
            sentence.alternatives = with_id(sentence, id).alternatives
        for place, comment in enumerate(sentence.comments):
            if comment.startswith(_COMMENT):
                sentence.comments[place] = _COMMENT + id
                break


class UniqueIds:
    """The ids of one output. A temporary database holds the stems, so memory stays flat."""

    def __init__(self) -> None:
        self._taken = sqlite3.connect("", check_same_thread=False)
        self._taken.execute("CREATE TABLE taken (stem BLOB PRIMARY KEY, uses INT) WITHOUT ROWID")
        self._old = self._new = ""  # the current document's stem, and its unique replacement
        self._offset = self._highest = 0  # to renumber ids without a stem

    def close(self) -> None:
        self._taken.close()

    def claim(self, stem: str) -> str:
        """The stem itself, and from its second use on `stem.2`, `stem.3` and so on."""
        while True:
            key = [stem.encode("utf-8", "surrogatepass")]
            if self._taken.execute("INSERT OR IGNORE INTO taken VALUES (?, 1)", key).rowcount:
                return stem
            self._taken.execute("UPDATE taken SET uses = uses + 1 WHERE stem = ?", key)
            (uses,) = self._taken.execute("SELECT uses FROM taken WHERE stem = ?", key).fetchone()
            stem = f"{stem}.{uses}"

    def _renamed(self, sentence: Sentence) -> Sentence:
        """The sentence with an id that is unique in the output.

        A stem is replaced if it starts again at 1. Ids without a stem are numbered through.
        """
        if not (found := own_id(sentence)):
            return sentence
        stem, number = found
        if not stem:
            self._offset = self._highest if number == 1 else self._offset
            self._highest = max(self._highest, number + self._offset)
            return with_id(sentence, str(number + self._offset)) if self._offset else sentence
        if number == 1 and (sentence.rank or 1) == 1:
            self._old, self._new = stem, self.claim(stem)
        if stem == self._old != self._new:
            return with_id(sentence, sentence_id(self._new, number))
        return sentence

    def apply(
        self, items: Iterable[Item], prefix: str = "", rivals: tuple[str, ...] = ()
    ) -> Iterator[Item]:
        """Copies of the documents in which no id that arcspan gives repeats. Faults pass through.

        Raw text gets the `id_stem` for the sentences that will be found in it. The stem starts with
        `prefix`, such as `posts-`. It avoids `rivals`, such as `posts-2-`, which are the prefixes
        of other sources.
        """
        stem = ""
        for item in items:
            if not isinstance(item, Document):
                yield item
            elif item.segmentation == "words":
                yield replace(item, sentences=list(map(self._renamed, item.sentences)))
            else:
                if not item.part:
                    stem = id_stem(item.id)
                    stem = stem if stem.startswith(prefix) else prefix + stem
                    if prefix and f"{stem}-".startswith(rivals):
                        stem = f"{prefix[:-1]}:{stem.removeprefix(prefix)}"
                    stem = self.claim(stem)
                yield replace(item, id_stem=stem)


def with_unique_ids(
    items: Iterable[Item], prefix: str = "", rivals: tuple[str, ...] = ()
) -> Iterator[Item]:
    """`UniqueIds.apply`, for an output that holds only these items."""
    with closing(UniqueIds()) as ids:
        yield from ids.apply(items, prefix, rivals)
