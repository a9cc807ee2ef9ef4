"""A document: a text and the sentences found in it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from arcspan.document.columns import WORD_FIELDS
from arcspan.document.errors import UsageError
from arcspan.document.libraries import import_library
from arcspan.document.sentence import Sentence, space_follows
from arcspan.document.span import Span

Segmentation = Literal["none", "lines", "words"]
_INFERRED: Any = None  # the default: "words" if there are sentences, else "none"
_PANDAS_TYPES = {str: "string", int: "Int64", float: "float64"}


class Margins(NamedTuple):
    """The white space around a part's words in the whole text, for recording it in MISC."""

    before: str  # only the first part with words has any
    after: str
    last: bool  # whether no word follows


@dataclass(slots=True, repr=False)
class Document:
    """A text held in memory, or one part of a long one.

    `segmentation` says what is known of it: nothing (`sentences` is empty until it is parsed), that
    each line is one sentence, or its sentences and words. A long document is read in parts that
    share its `id`: `part` counts them from 0 and `start_char` is the part's offset in the whole.
    `record` holds the other fields of the record that it came from, and `source` names the file.
    `parsed` marks a parser's result. `id_stem` starts its sentences' ids in place of `id`, which
    other documents may share.
    """

    text: str
    sentences: list[Sentence] = field(default_factory=list)
    id: str | None = None
    start_char: int = 0
    part: int = 0
    segmentation: Segmentation = _INFERRED
    record: dict[str, Any] = field(default_factory=dict)
    source: str | None = field(default=None, compare=False)
    parsed: bool = field(default=False, compare=False)
    id_stem: str | None = field(default=None, compare=False)
    margins: Margins | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise UsageError(f"a Document's text is a string, not {type(self.text).__name__}")
        if not isinstance(self.record, dict):
            raise UsageError(f"a Document's record is a dict, not {type(self.record).__name__}")
        if self.id is not None:
            self.id = str(self.id)
        if self.segmentation is _INFERRED:
            self.segmentation = "words" if self.sentences else "none"

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sentence], **fields: Any) -> Document:
        """Rebuild the raw text of sentences that are already split, and set their offsets.

        Sentences are joined by a space, by nothing after `SpaceAfter=No`, and by a blank line
        before `newpar` and `newdoc`.
        """
        sentences = list(sentences)
        parts: list[str] = []
        position, gap = 0, ""
        for sentence in sentences:
            if parts and (sentence.starts("newpar") or sentence.starts("newdoc")):
                gap = "\n\n"
            offsets: list[int] = []
            for start, end, form, misc in sentence.surface():
                position += len(gap)
                offsets += [position] * (end - start)
                position += len(form)
                parts += [gap, form]
                gap = " " * space_follows(misc)
            sentence.offsets = offsets
        return cls("".join(parts), sentences, **{"segmentation": "words", **fields})

    @property
    def final_space(self) -> str:
        """The white space that ends the text. In a long document it precedes the next part."""
        return self.text[len(self.text.rstrip()) :]

    @property
    def entities(self) -> list[Span]:
        """The named entities of all sentences, in order."""
        return [span for sentence in self.sentences for span in sentence.entities]

    @property
    def noun_chunks(self) -> list[Span]:
        """The base noun phrases of all sentences, in order."""
        return [span for sentence in self.sentences for span in sentence.noun_chunks]

    def to_conllu(self, *, confidence: bool = False, offsets: bool = False) -> str:
        """The text that `arcspan.write` would put in a CoNLL-U file."""
        from arcspan.formats.options import WriteOptions
        from arcspan.formats.selection import as_documents
        from arcspan.formats.writing import encoded

        options = WriteOptions(confidence, offsets)
        return b"".join(encoded(as_documents([self]), "conllu", options)).decode()

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with a row for each word. `sentence` indexes `self.sentences`.

        The last columns repeat the fields of `record`; a name that is taken gets `record_` first.
        """
        pandas = import_library("pandas", "to_pandas")
        types = {"doc_id": "string", "sentence": "int64", "sent_id": "string"}
        types |= {name: _PANDAS_TYPES[kind] for name, kind in WORD_FIELDS.items()}
        types["id"] = "int64"  # it is never missing
        *attributes, _ = WORD_FIELDS  # the last is the entity's confidence
        rows = [
            (self.id, number, sent_id, *(getattr(word, name) for name in attributes), confidence)
            for number, sentence in enumerate(self.sentences)
            for sent_id in [sentence.id]
            for word, confidence in zip(
                sentence.words, sentence.entity_confidence_column(), strict=True
            )
        ]
        frame = pandas.DataFrame(rows, columns=list(types), dtype=object).astype(types)
        fields = {}
        for key, value in self.record.items():
            name = key
            while name in types or name in fields or (name != key and name in self.record):
                name = f"record_{name}"
            fields[name] = pandas.Series([value]).repeat(len(rows)).reset_index(drop=True)
        return pandas.concat([frame, pandas.DataFrame(fields)], axis=1) if fields else frame

    def _repr_html_(self) -> str | None:
        from arcspan.drawing import notebook_html

        return notebook_html(self.sentences) if self.sentences else None

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= 60 else self.text[:57] + "..."
        return f"Document({text!r}, {len(self.sentences)} sentences)"
