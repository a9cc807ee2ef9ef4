"""`POST /parse`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from arcspan.document import Columns, Document, Sentence, UsageError
from arcspan.formats.conllu_writer import write_conllu
from arcspan.formats.output import Options, encode
from arcspan.formats.parts import sentence_parts, text_parts
from arcspan.formats.saved import SavedDocument, save_document
from arcspan.formats.trees import write_trees
from arcspan.runtime.request import LineBreaks, Request
from arcspan.server.lanes import Job
from arcspan.server.models import Models, choose

T = TypeVar("T")


class ParseRequest(Struct, forbid_unknown_fields=True):
    """Either `text` or `sentences`."""

    text: Annotated[str | None, Meta(description="Raw text.")] = None
    sentences: Annotated[
        list[list[str]] | None, Meta(description="Sentences that are already split into words.")
    ] = None
    model: Annotated[str | None, Meta(description="An id from /models.")] = None
    format: Annotated[
        Literal["json", "conllu", "trees"], Meta(description="conllu and trees are plain text.")
    ] = "json"
    line_breaks: Annotated[
        LineBreaks, Meta(description="What a single line break is; with auto, the model judges.")
    ] = "auto"


class ParsedDocument(SavedDocument, kw_only=True):
    """A document as `arcspan parse --to jsonl` saves it, with the id of the model."""

    model: str


def decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = str(error)[:200]
        raise UsageError(f'the body must be JSON such as {{"text": "Hello."}}: {cause}') from None


def parse(body: bytes, models: Models) -> Job:
    request = decode(body, ParseRequest)
    name, parser = choose(models, request.model)
    if (request.text is None) == (request.sentences is None):
        raise UsageError('give either "text" or "sentences"')
    split = request.sentences or []
    text = " ".join(map(" ".join, split)) if request.text is None else request.text

    def documents() -> Iterator[Document]:
        if request.text is not None:
            return text_parts([text])
        return sentence_parts((Sentence(Columns.of(words)) for words in split), "sentences")

    job = partial(
        Job, parser, len(text), documents, request=Request.of(line_breaks=request.line_breaks)
    )
    if request.format == "json":
        return job(lambda parsed: _as_json(parsed, text, name))
    write = write_conllu if request.format == "conllu" else write_trees
    return job(lambda x: map(encode, write(x, Options())), "text/plain")


def located(parts: Iterable[Document]) -> Iterator[Sentence]:
    """The sentences of a document's parts, with their offsets moved to count in the whole."""
    for part in parts:
        for sentence in part.sentences:
            if part.start_char:
                sentence.offsets = [offset + part.start_char for offset in sentence.offsets]
            yield sentence


def _as_json(parts: Iterable[Document], text: str, model: str) -> Iterator[bytes]:
    """The parts as one saved document, whose last field is its sentences."""
    fields = msgspec.structs.asdict(save_document(Document(text, segmentation="words")))
    yield msgspec.json.encode({"model": model, **fields}).removesuffix(b"]}")
    for index, sentence in enumerate(located(parts)):
        (saved,) = save_document(Document("", [sentence])).sentences
        yield b"," * (index > 0) + msgspec.json.encode(saved)
    yield b"]}"
