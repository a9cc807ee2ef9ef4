"""A document as plain data, which is what one line of saved JSON Lines holds."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from arcspan.document import (
    Brackets,
    Columns,
    DataError,
    Document,
    EmptyNode,
    Multiword,
    Sentence,
    Span,
)
from arcspan.document.columns import COLUMN_NAMES, COLUMNS, MISC_COLUMNS, stated_column
from arcspan.document.comments import comment_lines, read_comments
from arcspan.document.document import Segmentation
from arcspan.document.errors import excerpt
from arcspan.document.ranking import gathered, repeated
from arcspan.formats.safe_text import one_field

VERSION = 1  # readers pass over unknown keys, so a new key needs no new version
_NO_MIDDLE = ["_"] * 7
_OWN_COLUMNS = attrgetter("form", *COLUMN_NAMES)

Count = Annotated[int, Meta(ge=0, lt=2**62)]
Filled = Annotated[str, Meta(min_length=1)]
_VALUES: dict[type, Any] = {str: str, int: Count}

SavedWord: Any = msgspec.defstruct(
    "SavedWord",
    [
        ("id", Count),
        ("text", Filled),
        *((column.name, _VALUES[column.kind] | None, None) for column in COLUMNS),
        ("start_char", _VALUES[int] | None, None),
        ("end_char", _VALUES[int] | None, None),
        ("confidence", float | None, None),
    ],
    module=__name__,
    gc=False,
)


class SavedMultiword(Struct, omit_defaults=True):
    first: Count
    last: Count
    text: Filled
    misc: str | None
    start_char: Count | None
    columns: Annotated[list[str], Meta(min_length=7, max_length=7)] | None = None


class SavedEmptyNode(Struct):
    after: Count
    columns: Annotated[list[str], Meta(min_length=10, max_length=10)]


class SavedPhrase(Struct, omit_defaults=True, gc=False):
    label: str
    start: Count
    end: Count
    confidence: float | None = None


class SavedTree(Struct, kw_only=True):
    tree: str = ""  # for other programs; `phrases` and `tags` are what is read back
    phrases: list[SavedPhrase]
    tags: list[str | None]


class SavedEntity(Struct, kw_only=True, gc=False):
    """Only the confidence is read back: the words' tags say where the entities are."""

    text: str = ""
    type: str | None = None
    start: Count
    end: Count
    start_char: Count | None = None
    end_char: Count | None = None
    confidence: float | None = None


class SavedSentence(Struct, kw_only=True):
    id: str | None = None  # `id`, `text`, `rank` and `score` are read back from `comments`
    text: str = ""
    rank: int | UnsetType = UNSET
    score: float | UnsetType = UNSET
    comments: list[str] = []
    words: list[SavedWord]
    multiwords: list[SavedMultiword] = []
    empty_nodes: list[SavedEmptyNode] = []
    constituency: SavedTree | None = None
    entities: list[SavedEntity] | None = None  # null in a table joined from older files
    confidence: float | None = None


class SavedDocument(Struct, kw_only=True):
    arcspan: int
    id: str | None = None
    part: Count = 0
    start_char: Count = 0
    segmentation: Segmentation = "words"
    text: str
    record: dict[str, Any] = {}
    sentences: list[SavedSentence]


def save_document(document: Document) -> SavedDocument:
    return SavedDocument(
        arcspan=VERSION,
        id=document.id,
        part=document.part,
        start_char=document.start_char,
        segmentation=document.segmentation,
        text=document.text,
        record=document.record,
        sentences=list(map(save_sentence, repeated(document.sentences))),
    )


def word_columns(sentence: Sentence) -> tuple[Sequence[Any], ...]:
    """A column for each field of `SavedWord`, in its order."""
    forms = sentence.columns.form
    blank = [None] * len(forms)
    starts: list[int | None] = [*(sentence.offsets or blank)]
    for token in sentence.multiwords if sentence.offsets else ():
        starts[token.start : token.end] = sentence.starts_inside(token)
    ends = [None if x is None else x + len(form) for x, form in zip(starts, forms, strict=True)]
    ids = range(1, len(forms) + 1)
    return ids, *_OWN_COLUMNS(sentence.columns), starts, ends, sentence.confidences or blank


def phrase_columns(tree: Brackets) -> tuple[Sequence[Any], ...]:
    """A column for each field of `SavedPhrase`, in its order."""
    return tree.labels, tree.starts, tree.ends, tree.confidences or [None] * len(tree.labels)


def save_sentence(sentence: Sentence) -> SavedSentence:
    saved = save_outline(sentence)
    saved.words = list(map(SavedWord, *word_columns(sentence)))
    if saved.constituency and sentence.brackets:
        saved.constituency.phrases = list(map(SavedPhrase, *phrase_columns(sentence.brackets)))
    return saved


def _save_entity(span: Span) -> SavedEntity:
    return SavedEntity(
        text=span.text,
        type=span.type,
        start=span.start,
        end=span.end,
        start_char=span.start_char,
        end_char=span.end_char,
        confidence=span.confidence,
    )


def save_outline(sentence: Sentence) -> SavedSentence:
    """The sentence without its words and phrases, which a table takes as columns."""
    saved = SavedSentence(
        id=sentence.id,
        text=sentence.text,
        rank=sentence.rank or UNSET,
        score=UNSET if sentence.score is None else sentence.score,
        comments=comment_lines(sentence),
        words=[],
        entities=list(map(_save_entity, sentence.entities)),
        confidence=sentence.confidence,
    )
    for start, end, form, misc, middle in sentence.multiwords:
        offset = sentence.offsets[start] if sentence.offsets else None
        columns = middle.split("\t")
        stated = None if columns == _NO_MIDDLE else columns
        saved.multiwords.append(SavedMultiword(start + 1, end, form, misc, offset, stated))
    for after, row in sentence.empty_nodes:
        saved.empty_nodes.append(SavedEmptyNode(after, row.split("\t")))
    if tree := sentence.brackets:
        spelled = tree.spelled(sentence.columns.form)
        saved.constituency = SavedTree(tree=spelled, phrases=[], tags=tree.tags)
    return saved


def load_document(data: dict[str, Any], source: str, line: int) -> Document:
    """The document that `save_document` described. Errors do not carry a place."""
    version = data["arcspan"]
    if type(version) is not int or version < 1:
        raise DataError(f'"arcspan" is {excerpt(str(version))}, not a format version')
    if version > VERSION:
        raise DataError(
            f"the document was saved in format version {version}, and this arcspan reads up to "
            f"version {VERSION}; upgrade arcspan"
        )
    try:
        saved = msgspec.convert(data, SavedDocument)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise DataError(f"the saved document is damaged: {error}") from None
    sentences = []
    for number, sentence in enumerate(saved.sentences, 1):
        if fault := _word_fault(sentence) or _tree_fault(sentence):
            raise DataError(f"the saved document is damaged: in sentence {number}, {fault}")
        sentences.append(_load_sentence(sentence, line))
    return Document(
        saved.text,
        gathered(sentences),
        saved.id,
        saved.start_char,
        saved.part,
        saved.segmentation,
        saved.record,
        source,
    )


def _word_fault(saved: SavedSentence) -> str | None:
    count = len(saved.words)
    if [word.id for word in saved.words] != list(range(1, count + 1)):
        return "the words' ids do not count from 1"
    covered = 0
    for token in saved.multiwords:
        if not covered < token.first < token.last <= count:
            return f"the multiword token {token.first}-{token.last} does not fit the words"
        covered = token.last
    if any(node.after > count for node in saved.empty_nodes):
        return "an empty node follows a word that is not there"
    if None in _offsets(saved):
        return "a token has no start_char"
    return None


def _tree_fault(saved: SavedSentence) -> str | None:
    if (tree := saved.constituency) is None:
        return None
    count = len(saved.words)
    if len(tree.tags) != count:
        return f"the tree has {len(tree.tags)} tags for {count} words"
    spans = [(phrase.start, phrase.end) for phrase in tree.phrases]
    if spans[:1] != [(0, count)] and (spans or count != 1):
        return "the first phrase does not cover all the words"
    previous, open_ends = 0, [count]
    for start, end in spans[1:]:
        while open_ends and open_ends[-1] <= start:
            open_ends.pop()
        if not open_ends or not previous <= start < end <= open_ends[-1]:
            return f"the phrase {start}:{end} is empty, out of order or crosses another"
        previous = start
        open_ends.append(end)
    return None


def _offsets(saved: SavedSentence) -> list[int | None]:
    offsets = [word.start_char for word in saved.words]
    for token in saved.multiwords:
        offsets[token.first - 1 : token.last] = [token.start_char] * (token.last - token.first + 1)
    return offsets


def _all_or_none(values: list[float | None]) -> list[float] | None:
    numbers = [value for value in values if value is not None]
    return numbers if numbers and len(numbers) == len(values) else None


def _load_sentence(saved: SavedSentence, line: int) -> Sentence:
    words = saved.words
    columns = Columns(
        *([getattr(word, name) for word in words] for name in ("text", *COLUMN_NAMES))
    )
    for column in MISC_COLUMNS:  # a file from before the column was added has it in MISC
        if not any(getattr(columns, column.name)):
            setattr(columns, column.name, stated_column(columns.misc, column))
    sentence = Sentence(columns, line=line, confidence=saved.confidence)
    sure = {x.start: x.confidence for x in saved.entities or () if x.confidence is not None}
    sentence.entity_confidences = sure or None
    read_comments(sentence, saved.comments)
    for token in saved.multiwords:
        middle = "\t".join(map(one_field, token.columns or _NO_MIDDLE))
        multiword = Multiword(token.first - 1, token.last, token.text, token.misc, middle)
        sentence.multiwords.append(multiword)
    for node in saved.empty_nodes:
        sentence.empty_nodes.append(EmptyNode(node.after, "\t".join(map(one_field, node.columns))))
    sentence.offsets = [offset or 0 for offset in _offsets(saved)]
    if any(word.confidence is not None for word in words):
        sentence.confidences = [word.confidence for word in words]
    if (tree := saved.constituency) is not None:
        sentence.brackets = Brackets(
            [phrase.label for phrase in tree.phrases],
            [phrase.start for phrase in tree.phrases],
            [phrase.end for phrase in tree.phrases],
            tree.tags,
            _all_or_none([phrase.confidence for phrase in tree.phrases]),
        )
    return sentence
