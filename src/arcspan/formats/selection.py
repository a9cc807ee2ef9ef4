"""Sentences that are written apart from their documents: where each came from, and a valid file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, count, groupby, pairwise

from arcspan.document import Document, Sentence, Word, normalise
from arcspan.document.ranking import repeats
from arcspan.document.sentence import Provenance, comment_key, space_follows
from arcspan.formats.identifiers import UniqueIds, own_id, sentence_id, with_id
from arcspan.formats.long_documents import sentence_parts
from arcspan.formats.rearranged import is_rearranged, share_offsets, with_true_text
from arcspan.formats.spaces import with_token_values

Item = Document | Sentence

_UNKNOWN = Provenance(None, None, {}, 0, 0, 0, 0)
_NEWDOC = ("newdoc", "newdoc id")


def with_provenance(documents: Iterable[Document]) -> Iterator[Document]:
    """Pass the documents on, and tell each new sentence in them where it comes from."""
    stream = serial = int.from_bytes(os.urandom(8), "big")
    numbers = count()
    for document in documents:
        serial += not document.part
        shared = document.source, document.id, document.record, serial, stream
        for sentence, number in zip(document.sentences, numbers, strict=False):
            if sentence.provenance is None:
                sentence.provenance = Provenance(*shared, number, len(document.sentences))
            for parse in sentence.alternatives:
                parse.provenance = sentence.provenance
        yield document


def _provenance(sentence: Sentence) -> Provenance:
    return sentence.provenance or _UNKNOWN


def _follows(sentence: Sentence, previous: Sentence) -> bool:
    """Whether the one was read or parsed just after the other."""
    return _provenance(sentence).follows(_provenance(previous))


def _name(id: str | None) -> str:
    return " ".join((id or "").split())


def _with_newdoc(sentence: Sentence, lines: list[str]) -> Sentence:
    """A copy with these lines in the place of its `newdoc` comment."""
    comments = [*lines, *(x for x in sentence.comments if comment_key(x) not in _NEWDOC)]
    first = [_with_newdoc(parse, lines) for parse in sentence.alternatives[:1]]
    return replace(sentence, comments=comments, alternatives=first + sentence.alternatives[1:])


def _numbered(sentence: Sentence) -> Sentence:
    """The sentence with the comments that CoNLL-U requires. Its id is yet to be made unique."""
    if sentence.verbatim or sentence.id is not None:
        return sentence
    suffix = f"-rank{sentence.rank}" if (sentence.rank or 1) > 1 else ""
    comments = [f"# sent_id = 1{suffix}", *sentence.comments]
    if sentence.comment("text") is None:
        comments.append(f"# text = {normalise(sentence).text}")
    return replace(
        sentence, comments=comments, alternatives=[*map(_numbered, sentence.alternatives)]
    )


def _sentences(item: Item) -> list[Sentence]:
    return item.sentences if isinstance(item, Document) else [item]


def _unspaced_end(sentence: Sentence) -> int | None:
    """The first word of the last token, if that token says `SpaceAfter=No`."""
    token = Word(sentence, len(sentence) - 1).token if len(sentence) else None
    return token.index if token and not space_follows(token.misc) else None


def _leading_to(sentence: Sentence, following: Sentence) -> Sentence:
    """The validator allows no `SpaceAfter=No` before a new paragraph."""
    opens = following.starts("newdoc") or following.starts("newpar")
    if opens and (start := _unspaced_end(sentence)) is not None:
        return with_token_values(sentence, {start: {"SpaceAfter": None}})
    return sentence


def _with_true_end(item: Item, following: Sentence) -> Item:
    """The item as it stands before a sentence. A document keeps what its own source said."""
    if isinstance(item, Sentence):
        return _leading_to(item, following)
    *others, last = item.sentences
    last = last if _follows(following, last) else _leading_to(last, following)
    return replace(item, sentences=[*others, last])


class _Arranger:
    """Makes ids unique and `newdoc` true in one output.

    `stems` renames whole documents, and `taken` holds each sentence's id and each `newdoc`'s.
    """

    def __init__(self, stems: UniqueIds, taken: UniqueIds) -> None:
        self._stems, self._taken = stems, taken
        self._previous: Sentence | None = None
        self._highest = 0  # of the ids that are bare numbers
        self._last_id = ""  # of the last sentence that was no repeat
        self._in_document = False  # whether a `newdoc` has been written
        self._picking = False  # whether a sentence has come out of its place in a document
        self._unbroken = True  # whether all so far follow each other as they were read

    def _is_new(self, id: str) -> bool:
        return self._taken.claim(id) == id

    def _free_id(self, sentence: Sentence, id: str) -> str:
        """An id that arcspan gave keeps its form, `STEM-NUMBER`. Any other gets `.2`, `.3`, ..."""
        found = self._taken.claim(id)
        if (found == id and not id.isdecimal()) or (own := own_id(sentence)) is None:
            return found
        stem, number = own
        while found != id:
            suffix = found.removeprefix(id)
            number = number if stem else max(number, self._highest) + 1
            found = self._taken.claim(id := sentence_id(stem and stem + suffix, number))
        self._highest = max(self._highest, 0 if stem else number)
        return id

    def _with_free_id(self, sentence: Sentence, rename: bool) -> Sentence:
        """Without `rename`, only an id that arcspan gave is changed."""
        if not (id := sentence.id):
            return sentence
        repeat = self._previous is not None and repeats(sentence, self._previous)
        suffix = f"-rank{sentence.rank}" if repeat and id.endswith(f"-rank{sentence.rank}") else ""
        free = self._free_id(sentence, self._last_id + suffix if suffix else id)
        if free != id and (rename or own_id(sentence)):
            sentence, id = with_id(sentence, free), free
        self._last_id = self._last_id if repeat else id
        for parse in sentence.alternatives[1:]:
            self._taken.claim(parse.id or "")
        return sentence

    def _names_document(self, id: str | None) -> bool:
        """Whether a `newdoc` may have this id, because none has had it."""
        return bool(id) and self._is_new(f"newdoc {id}")

    def _with_true_newdoc(self, sentence: Sentence) -> Sentence:
        here, opens = _provenance(sentence), sentence.starts("newdoc")
        stays = self._previous and _provenance(self._previous).document == here.document
        if stays and not (opens and here is _UNKNOWN):
            return _with_newdoc(sentence, []) if opens else sentence
        if not (opens or self._in_document):
            return sentence
        id = sentence.comment("newdoc id") if opens else _name(here.id)
        if self._names_document(id):
            return sentence if opens else _with_newdoc(sentence, [f"# newdoc id = {id}"])
        return _with_newdoc(sentence, ["# newdoc"])

    def _placed(self, sentence: Sentence, alone: bool) -> Sentence:
        """The sentence as it is written next. A document's own sentences keep their `newdoc`."""
        if self._previous is not None and self._unbroken:
            self._unbroken = _follows(sentence, self._previous)
        rename = self._picking and not (self._unbroken and sentence.verbatim)
        placed = self._with_free_id(sentence, rename)
        if alone and not self._unbroken:
            placed = self._with_true_newdoc(placed)
            self._in_document = self._in_document or placed.starts("newdoc")
        elif placed.starts("newdoc"):
            self._in_document = True
            self._names_document(placed.comment("newdoc id"))
        self._previous = sentence
        return placed

    def _with_one_newdoc(self, document: Document) -> list[Sentence]:
        """The sentences of a rearranged document, with ids. Only the first says `newdoc`."""
        name, (first, *others) = _name(document.id), map(_numbered, document.sentences)
        marked = name or self._in_document or any(x.starts("newdoc") for x in document.sentences)
        line = f"# newdoc id = {name}" if name else "# newdoc"
        if document.part or line not in first.comments:
            first = _with_newdoc(first, [line] if marked and not document.part else [])
        return [first, *(_with_newdoc(each, []) for each in others)]

    def _placed_document(self, document: Document, rearranged: bool) -> Document:
        if rearranged:
            given = self._with_one_newdoc(document)
        else:
            given = next(self._stems.apply([document])).sentences
        found = [self._placed(each, alone=False) for each in given]
        for place, (before, after) in enumerate(() if self._unbroken else pairwise(found)):
            found[place] = before if _follows(after, before) else _leading_to(before, after)
        document = replace(document, sentences=found)
        return with_true_text(document) if rearranged else document

    def arranged(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items with their final comments.

        One that ends in `SpaceAfter=No` waits until the next is known.
        """
        held: Item | None = None
        for item in items:
            loose = isinstance(item, Sentence) or is_rearranged(item)
            self._picking |= loose
            if isinstance(item, Sentence):
                placed: Item = self._placed(_numbered(item), alone=True)
            else:
                placed = self._placed_document(item, loose)
            sentences = _sentences(placed)
            if held is not None:
                yield (
                    held if self._unbroken or not sentences else _with_true_end(held, sentences[0])
                )
            held = placed if sentences and _unspaced_end(sentences[-1]) is not None else None
            if held is None:
                yield placed
        if held is not None:
            yield held


def _documents_of(sentences: Iterator[Sentence]) -> Iterator[Document]:
    """Sentences of one document, as a new one whose text is rebuilt from copies of them."""
    here = _provenance(first := next(sentences))
    for document in sentence_parts(map(replace, chain([first], sentences)), here.source, here.id):
        share_offsets(document.sentences)
        yield replace(document, id=here.id or document.id, record=here.record)


def as_documents(items: Iterable[Item]) -> Iterator[Document]:
    """The documents of one output, with unique ids. The items themselves are not changed.

    Sentences that follow each other and come from the same document make a new document.
    """
    with closing(UniqueIds()) as stems, closing(UniqueIds()) as taken:
        for serial, run in groupby(_Arranger(stems, taken).arranged(items), _source_document):
            if serial is None:
                yield from (x for x in run if isinstance(x, Document))
            else:
                yield from _documents_of(x for x in run if isinstance(x, Sentence))


def _source_document(item: Item) -> int | None:
    """What the sentences of one document have in common; None for a whole document."""
    return None if isinstance(item, Document) else _provenance(item).document
