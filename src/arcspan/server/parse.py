"""`POST /parse`, and the helpers that the other endpoints share with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from arcspan.datasets.languages import language_of_model, language_of_udpipe_model
from arcspan.document import Columns, Document, Sentence, UsageError
from arcspan.document.errors import excerpt
from arcspan.formats.conllu_writer import write_conllu
from arcspan.formats.iob2_writer import write_iob2
from arcspan.formats.long_documents import sentence_parts, text_parts
from arcspan.formats.options import WriteOptions
from arcspan.formats.safe_text import encode
from arcspan.formats.saved import SavedDocument, save_document, save_sentence
from arcspan.formats.trees import write_trees
from arcspan.parsing.parser import Parser
from arcspan.parsing.request import LineBreaks, Request
from arcspan.server.batching import Job

EXAMPLE = "The cold wind subsided."  # for the API's docs
T = TypeVar("T")
Models = Mapping[str, Parser]  # by id; the first is the default
_WRITERS = {"conllu": write_conllu, "trees": write_trees, "iob2": write_iob2}


class ParseRequest(Struct, forbid_unknown_fields=True):
    """Either `text` or `sentences`."""

    text: Annotated[str | None, Meta(description="Raw text.")] = None
    sentences: Annotated[
        list[list[str]] | None, Meta(description="Sentences that are already split into words.")
    ] = None
    model: Annotated[str | None, Meta(description="An id from /models, or a language.")] = None
    format: Annotated[
        Literal["json", "conllu", "trees", "iob2"], Meta(description="All but json are plain text.")
    ] = "json"
    line_breaks: Annotated[
        LineBreaks, Meta(description="What a single line break is; with auto, the model judges.")
    ] = "auto"
    enhanced: Annotated[bool, Meta(description="Fill `deps` with enhanced dependencies.")] = False


class ParsedDocument(SavedDocument, kw_only=True):
    """A document as `arcspan parse --to jsonl` saves it, with the id of the model."""

    model: str


def _id_of_language(models: Models, name: str) -> str | None:
    """The first model of the language that `name` stands for. An id may start with `PACKAGE:`."""
    code = language_of_udpipe_model(name)
    ids = (id for id in models if code and language_of_model(id.rpartition(":")[2]) == code)
    return next(ids, None)


def choose_model(models: Models, name: str | None) -> tuple[str, Parser]:
    """A request can name only the models that the server was started with."""
    name = name or next(iter(models))
    if name not in models:
        name = _id_of_language(models, name) or name
    if name not in models:
        raise UsageError(f"there is no model {excerpt(name)} here; choose from {', '.join(models)}")
    return name, models[name]


def decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = str(error)[:200]
        raise UsageError(f'the body must be JSON such as {{"text": "Hello."}}: {cause}') from None


def parse(body: bytes, models: Models) -> Job:
    request = decode(body, ParseRequest)
    name, parser = choose_model(models, request.model)
    if (request.text is None) == (request.sentences is None):
        raise UsageError('give either "text" or "sentences"')
    split = request.sentences or []
    text = " ".join(map(" ".join, split)) if request.text is None else request.text

    def documents() -> Iterator[Document]:
        if request.text is not None:
            return text_parts([text])
        return sentence_parts((Sentence(Columns.of(words)) for words in split), "sentences")

    options = Request.of(line_breaks=request.line_breaks, enhanced=request.enhanced)
    job = partial(Job, parser, len(text), documents, request=options)
    if request.format == "json":
        return job(lambda parsed: _as_json(parsed, text, name))
    if request.format == "iob2" and "ner" not in parser.folder.manifest.needs:
        raise UsageError(f"the model {name} finds no entities, so there is no iob2 to give")
    write = _WRITERS[request.format]
    return job(lambda x: map(encode, write(x, WriteOptions())), "text/plain")


def sentences_of(parts: Iterable[Document]) -> Iterator[Sentence]:
    """The sentences of a document's parts, with offsets into the whole document's text."""
    for part in parts:
        for sentence in part.sentences:
            if part.start_char:
                sentence.offsets = [offset + part.start_char for offset in sentence.offsets]
            yield sentence


def _as_json(parts: Iterable[Document], text: str, model: str) -> Iterator[bytes]:
    """Stream the parts as one saved document. This relies on `sentences` being its last field."""
    fields = msgspec.structs.asdict(save_document(Document(text, segmentation="words")))
    yield msgspec.json.encode({"model": model, **fields}).removesuffix(b"]}")
    for index, sentence in enumerate(sentences_of(parts)):
        yield b"," * (index > 0) + msgspec.json.encode(save_sentence(sentence))
    yield b"]}"
