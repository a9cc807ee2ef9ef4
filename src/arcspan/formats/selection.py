"""Sentences that are written apart from their documents: where each came from, and a valid file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import count, groupby

from arcspan.document import Document, Sentence, normalise
from arcspan.document.ranking import repeats
from arcspan.document.sentence import Provenance, comment_key, space_follows
from arcspan.formats.identifiers import UniqueIds, own_id, sentence_id, with_id
from arcspan.formats.long_documents import sentence_parts
from arcspan.formats.spaces import with_token_values

_SERIALS = count(1)
_UNKNOWN = Provenance(None, None, {}, 0, 0, 0)
_NEWDOC = ("newdoc", "newdoc id")


def with_provenance(documents: Iterable[Document]) -> Iterator[Document]:
    """Pass the documents on, and tell each new sentence in them where it comes from."""
    stream = serial = next(_SERIALS)
    numbers = count()
    for document in documents:
        serial = serial if document.part else next(_SERIALS)
        shared = document.source, document.id, document.record, serial, stream
        for sentence, number in zip(document.sentences, numbers, strict=False):
            if sentence.provenance is None:
                sentence.provenance = Provenance(*shared, number)
            for parse in sentence.alternatives:
                parse.provenance = sentence.provenance
        yield document


def _provenance(sentence: Sentence) -> Provenance:
    return sentence.provenance or _UNKNOWN


def _with_newdoc(sentence: Sentence, lines: list[str]) -> Sentence:
    """A copy with these lines in the place of its `newdoc` comment."""
    comments = [*lines, *(x for x in sentence.comments if comment_key(x) not in _NEWDOC)]
    first = [_with_newdoc(parse, lines) for parse in sentence.alternatives[:1]]
    return replace(sentence, comments=comments, alternatives=first + sentence.alternatives[1:])


def _numbered(sentence: Sentence) -> Sentence:
    """A copy with the comments that CoNLL-U requires. Its id is yet to be made unique."""
    suffix = f"-rank{sentence.rank}" if (sentence.rank or 1) > 1 else ""
    comments = [f"# sent_id = 1{suffix}", *sentence.comments]
    if sentence.comment("text") is None:
        comments.append(f"# text = {normalise(sentence).text}")
    return replace(
        sentence, comments=comments, alternatives=[*map(_numbered, sentence.alternatives)]
    )


def _with_final_space(sentence: Sentence) -> Sentence:
    """The validator allows no `SpaceAfter=No` before a new paragraph."""
    for start, _, _, misc in list(sentence.surface())[-1:]:
        if not space_follows(misc):
            return with_token_values(sentence, {start: {"SpaceAfter": None}})
    return sentence


class _Arranger:
    """Makes ids unique and `newdoc` true in one output. `taken` holds the ids of both kinds."""

    def __init__(self, taken: UniqueIds) -> None:
        self._taken = taken
        self._previous: Sentence | None = None
        self._highest = 0  # of the ids that are bare numbers
        self._last_id = ""  # of the last sentence that was no repeat
        self._in_document = False  # whether a `newdoc` has been written
        self._picking = False  # whether a sentence has come without its document
        self._unbroken = True  # whether all so far follow each other as they were read

    def _is_new(self, id: str) -> bool:
        return self._taken.claim(id) == id

    def _free_id(self, sentence: Sentence, id: str) -> str:
        """An id that arcspan gave keeps its form, `STEM-NUMBER`. Any other gets `.2`, `.3`, ..."""
        found, own = self._taken.claim(id), own_id(sentence)
        if own is None:
            return found
        stem, number = own
        while found != id:
            suffix = found.removeprefix(id)
            number = number if stem else max(number, self._highest) + 1
            found = self._taken.claim(id := sentence_id(stem and stem + suffix, number))
        self._highest = max(self._highest, 0 if stem else number)
        return id

    def _with_free_id(self, sentence: Sentence, rename: bool) -> Sentence:
        if not (id := sentence.id):
            return sentence
        repeat = self._previous is not None and repeats(sentence, self._previous)
        suffix = f"-rank{sentence.rank}" if repeat and id.endswith(f"-rank{sentence.rank}") else ""
        free = self._free_id(sentence, self._last_id + suffix if suffix else id)
        if rename and free != id:
            sentence = with_id(sentence, free)
        self._last_id = self._last_id if repeat else free if rename else id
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
        id = sentence.comment("newdoc id") if opens else " ".join((here.id or "").split())
        if self._names_document(id):
            return sentence if opens else _with_newdoc(sentence, [f"# newdoc id = {id}"])
        return _with_newdoc(sentence, ["# newdoc"])

    def _placed(self, sentence: Sentence, alone: bool) -> Sentence:
        """The sentence as it is written next. A document's own sentences keep their `newdoc`."""
        if self._previous is not None and self._unbroken:
            before, here = _provenance(self._previous), _provenance(sentence)
            self._unbroken = (before.stream, before.number + 1) == (here.stream, here.number)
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

    def arranged(self, items: Iterable[Document | Sentence]) -> Iterator[Document | Sentence]:
        """The items with their final comments. A sentence waits until the next item is known."""
        held: Sentence | None = None
        for item in items:
            if isinstance(item, Document):
                sentences = [self._placed(each, alone=False) for each in item.sentences]
            else:
                self._picking = True
                named = item if item.verbatim or item.id is not None else _numbered(item)
                sentences = [self._placed(named, alone=True)]
            if held is not None:
                opens = any(x.starts("newdoc") or x.starts("newpar") for x in sentences[:1])
                yield _with_final_space(held) if opens and not self._unbroken else held
            held = None if isinstance(item, Document) else sentences[0]
            if isinstance(item, Document):
                yield replace(item, sentences=sentences)
        if held is not None:
            yield held


def _documents_of(sentences: Iterable[Sentence], here: Provenance) -> Iterator[Document]:
    """Sentences of one document, as a new one whose text is rebuilt from copies of them."""
    for document in sentence_parts(map(replace, sentences), here.source, here.id):
        for each in document.sentences:
            each.alternatives = [replace(x, offsets=each.offsets) for x in each.alternatives]
        yield replace(document, id=here.id or document.id, record=here.record)


def as_documents(items: Iterable[Document | Sentence]) -> Iterator[Document]:
    """The documents of one output, with unique ids. The items themselves are not changed.

    Sentences that follow each other and come from the same document make a new document.
    """
    with closing(UniqueIds()) as stems, closing(UniqueIds()) as taken:
        numbered = (
            item
            for whole, run in groupby(items, lambda item: isinstance(item, Document))
            for item in (stems.apply(x for x in run if isinstance(x, Document)) if whole else run)
        )
        for here, run in groupby(_Arranger(taken).arranged(numbered), _source_document):
            if here is None:
                yield from (x for x in run if isinstance(x, Document))
            else:
                yield from _documents_of((x for x in run if isinstance(x, Sentence)), here)


def _source_document(item: Document | Sentence) -> Provenance | None:
    """What the sentences of one document have in common; None for a whole document."""
    return None if isinstance(item, Document) else _provenance(item)._replace(number=0)
