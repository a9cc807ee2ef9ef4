"""Formats without annotation: raw text, a sentence a line, and a tokenised sentence a line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from arcspan.document import Columns, Document, Sentence, normalise
from arcspan.document.ranking import first_parses
from arcspan.formats import limits
from arcspan.formats.encoding import whole_lines
from arcspan.formats.identifiers import id_stem, sentence_id
from arcspan.formats.long_documents import sentence_parts, text_parts
from arcspan.formats.options import WriteOptions
from arcspan.formats.safe_text import one_line
from arcspan.formats.spaces import has_recorded_spaces, spelled_exactly, states_its_end

_SPACE = re.compile(r"\s")


def read_raw(chunks: Iterable[str], source: str, id: str | None, shrink: int) -> Iterator[Document]:
    return text_parts(chunks, shrink, id=id, source=source)


def read_lines(
    chunks: Iterable[str], source: str, id: str | None, shrink: int
) -> Iterator[Document]:
    held: list[str] = []
    size = start = part = 0
    for _, line in whole_lines(chunks, limits.SENTENCE_CHARACTERS, source):
        if size * shrink >= limits.PART_CHARACTERS:
            yield Document("\n".join([*held, ""]), [], id, start, part, "lines", source=source)
            held, size, start, part = [], 0, start + size, part + 1
        held.append(line)
        size += len(line) + 1
    text = "\n".join(held)
    if text or not part:
        yield Document(text, [], id, start, part, "lines", source=source)


def read_tokens(
    chunks: Iterable[str], source: str, id: str | None, shrink: int
) -> Iterator[Document]:
    def sentences() -> Iterator[Sentence]:
        stem, count = id_stem(id), 0
        for number, line in whole_lines(chunks, limits.SENTENCE_CHARACTERS, source):
            # A no-break space inside a word stays: "40 000" is written with one.
            if forms := [form for field in one_line(line).split(" ") if (form := field.strip())]:
                count += 1
                comments = [
                    f"# sent_id = {sentence_id(stem, count)}",
                    f"# text = {' '.join(forms)}",
                ]
                yield Sentence(Columns.of(forms), comments, line=number)

    return sentence_parts(sentences(), source, id, shrink)


def _text_without_traces(document: Document) -> str:
    sentences = list(map(normalise, document.sentences))
    if sum(map(len, sentences)) == sum(map(len, document.sentences)):
        return document.text
    return Document.from_sentences(sentences).text + document.final_space


def _recorded_text(document: Document) -> str:
    """The text of sentences from CoNLL-U, each once, with the white space that MISC records."""
    sentences = list(first_parses(document.sentences))
    ends = ["\n\n" if each.starts("newpar") else None for each in sentences[1:]]
    ends.append(document.final_space)
    return "".join(map(spelled_exactly, sentences, ends))


def write_raw(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    """Each document's text, with a blank line between documents."""
    ending, rebuilt = "", False
    for document in documents:
        sentences = document.sentences
        recorded = all(each.verbatim for each in sentences) and (
            has_recorded_spaces(sentences) or any(each.rank for each in sentences)
        )
        if not (text := _recorded_text(document) if recorded else _text_without_traces(document)):
            continue
        if ending and document.part == 0:
            yield "\n" * (2 - len(ending) + len(ending.rstrip("\n")))
        yield text
        ending = (ending + text[-2:])[-2:]
        rebuilt = document.segmentation == "words" and not states_its_end(sentences)
    if rebuilt and not ending.endswith("\n"):
        yield "\n"


def write_lines(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    for document in documents:
        if document.segmentation == "lines" and not document.sentences:
            lines = document.text.split("\n")
        else:
            sentences = map(normalise, document.sentences)
            lines = [sentence.text for sentence in sentences]
        yield "".join(one_line(line) + "\n" for line in lines if line.strip())


def write_tokens(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    for document in documents:
        sentences = map(normalise, document.sentences)
        yield "".join(
            " ".join(_SPACE.sub("\xa0", form).strip() or "_" for form in sentence.columns.form)
            + "\n"
            for sentence in sentences
            if len(sentence)
        )
