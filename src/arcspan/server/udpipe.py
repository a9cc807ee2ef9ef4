"""UDPipe's `/process`: its form fields and its stages."""

from __future__ import annotations

import math
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated
from urllib.parse import parse_qsl

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from python_multipart.multipart import Field, File, FormParser, parse_options_header

import arcspan
from arcspan.document import DataError, Document, Sentence, UsageError
from arcspan.document.comments import comment_lines
from arcspan.enhanced.given import enhance_given
from arcspan.formats.reading import read_string
from arcspan.formats.safe_text import encode
from arcspan.formats.spaces import with_margins, with_spaces
from arcspan.parsing.parser import blank
from arcspan.parsing.request import Request
from arcspan.server.batching import Job
from arcspan.server.parse import EXAMPLE, Models, choose_model, sentences_of
from arcspan.server.udpipe_formats import (
    INPUTS,
    OUTPUTS,
    RAW,
    TOKENIZER_OPTIONS,
    Format,
    checked_format,
    checked_options,
    read_split,
    with_literal_spaces,
    written,
)

STAGES = ("tokenizer", "tagger", "parser")
MOST_FIELDS = 100
_TAGGED = ("lemma", "upos", "xpos", "feats", "ner", "misc")
# A CoNLL-U word line that has a UPOS or an XPOS.
_TAGGED_ROW = re.compile(r"(?<![^\r\n\ufeff])\d++(?:\t[^\t\r\n]*+){2}\t(?!_\t_\t)")


class ProcessRequest(Struct):
    """The fields of a query or a form. As in UDPipe, any others are ignored."""

    data: Annotated[str, Meta(description="The input, in UTF-8.", examples=[EXAMPLE])]
    model: Annotated[str, Meta(description="An id from /models, or a language.")] = ""
    tokenizer: Annotated[
        str | UnsetType,
        Meta(
            description=f"If present, `data` is raw text. Options: {';'.join(TOKENIZER_OPTIONS)}.",
            examples=[""],
        ),
    ] = UNSET
    tagger: Annotated[
        str, Meta(description="Unless `none`, fills LEMMA, UPOS, XPOS and FEATS.", examples=[""])
    ] = "none"
    parser: Annotated[
        str, Meta(description="Unless `none`, fills HEAD and DEPREL.", examples=[""])
    ] = "none"
    enhanced: Annotated[
        str, Meta(description="Unless `false` or `none`, fills DEPS. UDPipe has no such field.")
    ] = "none"
    input: Annotated[str, Meta(description=f"Without `tokenizer`: {', '.join(INPUTS)}.")] = "conllu"
    output: Annotated[str, Meta(description=f"One of {', '.join(OUTPUTS)}.")] = "conllu"


class Processed(Struct):
    model: str
    acknowledgements: list[str]
    result: str


def read_request(query: bytes, content_type: str, body: bytes) -> ProcessRequest:
    """A field of the body overrides one of the query.

    Starlette's `request.form()` would change the text silently: it replaces invalid UTF-8, reads
    raw UTF-8 in a URL-encoded body as Latin-1, and drops the last field of a truncated form.
    """
    kind, options = parse_options_header(content_type)
    try:
        fields = _url_encoded(query)
        if body and kind == b"multipart/form-data":
            fields |= _multipart(body, options.get(b"boundary", b""))
        elif kind in (b"", b"application/x-www-form-urlencoded"):
            fields |= _url_encoded(body)
        elif body:
            raise DataError(
                "the body must be a form, URL-encoded or multipart; JSON goes to /parse"
            )
    except UnicodeError:
        raise DataError("a field is not valid UTF-8; convert the text to UTF-8 first") from None
    except ValueError as error:
        raise DataError(f"the form cannot be read: {error}") from None
    if "data" not in fields:
        raise UsageError("the required field 'data' is missing")
    return msgspec.convert(fields, ProcessRequest)


def _url_encoded(content: bytes) -> dict[str, str]:
    return dict(parse_qsl(content.decode(), True, errors="strict", max_num_fields=MOST_FIELDS))


def _multipart(body: bytes, boundary: bytes) -> dict[str, str]:
    if not boundary or body.count(b"\r\n--" + boundary) > MOST_FIELDS:
        raise ValueError("it has no boundary, or too many fields")
    fields: dict[str, str] = {}
    ended: list[bool] = []

    def add(part: Field | File) -> None:
        if isinstance(part, File):
            part.file_object.seek(0)
        content = part.file_object.read() if isinstance(part, File) else part.value or b""
        encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8"
        fields[(part.field_name or b"").decode()] = content.decode(encoding)

    in_memory = {"MAX_MEMORY_FILE_SIZE": math.inf}
    FormParser(
        "multipart/form-data", add, add, lambda: ended.append(True), boundary, config=in_memory
    ).write(body)
    if not ended:
        raise ValueError("it ends before its last boundary")
    return fields


def _full_id(name: str, models: Models) -> str:
    """As in UDPipe, an id may be cut short at a hyphen: `en` is the first model named `en-...`."""
    if not name or name in models:
        return name
    return next((id for id in models if id.startswith(f"{name}-")), name)


def _input_format(fields: ProcessRequest) -> Format:
    """As in UDPipe, `tokenizer` takes the place of `input`."""
    if fields.tokenizer is UNSET:
        return checked_format(fields.input, "input", INPUTS)
    return Format(RAW, checked_options(fields.tokenizer, "the tokenizer", TOKENIZER_OPTIONS))


def _is_on(value: str, stage: str) -> bool:
    checked_options("" if value == "none" else value, stage)
    return value != "none"


def _raw_parts(data: str, presegmented: bool) -> Iterator[Document]:
    """A byte-order mark is no part of the text, but `TokenRange` counts it."""
    text = data.removeprefix("\ufeff")
    for part in read_string(text, "lines" if presegmented else "text", "data"):
        yield replace(part, start_char=part.start_char + len(data) - len(text))


def process(fields: ProcessRequest, models: Models) -> Job:
    name, parser = choose_model(models, _full_id(fields.model, models))
    data, given_as = fields.data, _input_format(fields)
    output = checked_format(fields.output, "output", OUTPUTS)
    tokenize, options = given_as.name == RAW, given_as.options
    tag, parse = _is_on(fields.tagger, "the tagger"), _is_on(fields.parser, "the parser")
    enhanced = fields.enhanced.lower() not in ("none", "false", "0")
    spaces = tokenize and "normalized_spaces" not in options
    unchanged = spaces and output.name == "plaintext" and not output.options
    originals: deque[Sentence] = deque()  # the input sentences whose copies are being parsed

    def documents() -> Iterator[Document]:
        originals.clear()
        if tokenize and not unchanged:
            yield from _raw_parts(data, "presegmented" in options)
        elif not tokenize and (tag or parse):
            for part in read_split(data, given_as):
                originals.extend(part.sentences)
                # Given a tree or a rank, the parser would drop traces and lower-ranked parses.
                bare = [
                    replace(each, brackets=None, comments=[], rank=None) for each in part.sentences
                ]
                yield replace(part, sentences=bare)

    def results(parsed: Iterator[Document]) -> Iterator[Sentence]:
        if not (tokenize or tag or parse):
            yield from sentences_of(read_split(data, given_as))
        if spaces:
            parsed = (with_spaces(part, alone=True) for part in with_margins(parsed))
        sentences = sentences_of(parsed)
        for found in map(with_literal_spaces, sentences) if spaces else sentences:
            given = blank(found) if tokenize else originals.popleft()
            if not tokenize:
                found.comments = blank(replace(given, comments=comment_lines(given))).comments
            yield _merge_stages(given, found, tag, parse)

    def serialise(parsed: Iterator[Document]) -> Iterator[bytes]:
        sentences = map(_enhanced, results(parsed)) if enhanced else results(parsed)
        result = written(sentences, output, "ranges" in options)
        return _answer(name, [data] if unchanged else result)

    tags_given = parse and not tag and given_as.name == "conllu" and _TAGGED_ROW.search(data)
    request = Request.of(("upos", "xpos") if tags_given else ())
    return Job(parser, len(data), documents, serialise, request=request)


def _enhanced(sentence: Sentence) -> Sentence:
    enhance_given(sentence, "data")
    return sentence


def _answer(model: str, result: Iterable[str]) -> Iterator[bytes]:
    """Stream the JSON of a `Processed`, whose last field is the result."""
    credit = f"arcspan {arcspan.__version__}; the model's card credits its training data"
    empty = msgspec.json.encode(Processed(model, [credit], ""))
    yield empty.removesuffix(b'"}')
    for text in result:
        yield msgspec.json.encode(encode(text).decode())[1:-1]
    yield b'"}'


def _merge_stages(given: Sentence, found: Sentence, tag: bool, parse: bool) -> Sentence:
    """The predicted columns for each stage that is on, and the given ones for the rest."""
    base, tagged = found if parse else given, found if tag else given
    columns = replace(base.columns, **{x: getattr(tagged.columns, x) for x in _TAGGED})
    return replace(base, columns=columns, entity_confidences=tagged.entity_confidences)
