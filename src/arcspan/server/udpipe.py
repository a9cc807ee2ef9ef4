"""UDPipe's `/process`: its form fields, its stages, and its input and output formats."""

from __future__ import annotations

import math
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Annotated
from urllib.parse import parse_qsl

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from python_multipart.multipart import Field, File, FormParser, parse_options_header

import arcspan
from arcspan.document import Columns, DataError, Document, Sentence, UsageError
from arcspan.document.comments import comment_lines
from arcspan.document.errors import excerpt
from arcspan.document.sentence import space_follows
from arcspan.enhanced.given import enhance_given
from arcspan.formats.conllu_writer import format_sentence
from arcspan.formats.long_documents import sentence_parts
from arcspan.formats.options import WriteOptions
from arcspan.formats.reading import read_string
from arcspan.formats.safe_text import encode
from arcspan.parsing.parser import blank
from arcspan.parsing.request import Request
from arcspan.server.batching import Job
from arcspan.server.parse import EXAMPLE, Models, choose_model, sentences_of

STAGES = ("tokenizer", "tagger", "parser")
INPUTS = ("conllu", "horizontal", "vertical")
OUTPUTS = (*INPUTS, "plaintext")
MOST_FIELDS = 100
_TAGGED = ("lemma", "upos", "xpos", "feats", "ner", "misc")
# A CoNLL-U word line that has a UPOS or an XPOS.
_TAGGED_ROW = re.compile(r"(?<![^\r\n\ufeff])\d++(?:\t[^\t\r\n]*+){2}\t(?!_\t_\t)")
_SPACES = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|"}  # the escapes of SpacesAfter


class ProcessRequest(Struct):
    """The fields of a query or a form. As in UDPipe, any others are ignored."""

    data: Annotated[str, Meta(description="The input, in UTF-8.", examples=[EXAMPLE])]
    model: Annotated[str, Meta(description="An id from /models, or UDPipe's name for a model.")] = (
        ""
    )
    tokenizer: Annotated[
        str | UnsetType,
        Meta(
            description="If present, `data` is raw text. Options: presegmented;ranges.",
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


def _options(text: str) -> set[str]:
    """The option names in `one;two=value`. As in UDPipe, unknown ones are no error."""
    return {item.partition("=")[0].strip() for item in text.split(";")}


def _format(value: str, key: str, known: tuple[str, ...]) -> tuple[str, set[str]]:
    """The name and the options of a format such as `horizontal=paragraphs`."""
    name, _, options = (value or "conllu").partition("=")
    if name not in known:
        raise UsageError(f"unknown {key} format {excerpt(name)}; choose from {', '.join(known)}")
    return name, _options(options)


def _full_id(name: str, models: Models) -> str:
    """As in UDPipe, an id may be cut short at a hyphen: `en` is the first model named `en-...`."""
    if not name or name in models:
        return name
    return next((id for id in models if id.startswith(f"{name}-")), name)


def process(fields: ProcessRequest, models: Models) -> Job:
    name, parser = choose_model(models, _full_id(fields.model, models))
    data, (output, output_options) = fields.data, _format(fields.output, "output", OUTPUTS)
    tokenize, options = fields.tokenizer is not UNSET, _options(fields.tokenizer or "")
    tag, parse = fields.tagger != "none", fields.parser != "none"
    enhanced = fields.enhanced.lower() not in ("none", "false", "0")
    format = "lines" if "presegmented" in options else "text"
    if not tokenize:
        format = _format(fields.input, "input", INPUTS)[0]
    unchanged = (
        tokenize and output == "plaintext" and "normalized_spaces" not in options | output_options
    )
    originals: deque[Sentence] = deque()  # the input sentences whose copies are being parsed

    def documents() -> Iterator[Document]:
        originals.clear()
        if tokenize and not unchanged:
            yield from read_string(re.sub(r"\A\ufeff", " ", data), format, "data")
        elif not tokenize and (tag or parse):
            for part in _read(data, format):
                originals.extend(part.sentences)
                # Given a tree or a rank, the parser would drop traces and lower-ranked parses.
                bare = [
                    replace(each, brackets=None, comments=[], rank=None) for each in part.sentences
                ]
                yield replace(part, sentences=bare)

    def results(parsed: Iterator[Document]) -> Iterator[Sentence]:
        if not (tokenize or tag or parse):
            yield from sentences_of(_read(data, format))
        for found in sentences_of(parsed):
            given = blank(found) if tokenize else originals.popleft()
            if not tokenize:
                found.comments = blank(replace(given, comments=comment_lines(given))).comments
            yield _merge_stages(given, found, tag, parse)

    def serialise(parsed: Iterator[Document]) -> Iterator[bytes]:
        sentences = map(_enhanced, results(parsed)) if enhanced else results(parsed)
        written = _write(sentences, output, output_options, "ranges" in options)
        return _answer(name, [data] if unchanged else written)

    tags_given = parse and not tag and format == "conllu" and _TAGGED_ROW.search(data)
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


def _read(data: str, format: str) -> Iterator[Document]:
    data = re.sub(r"\r\n?", "\n", data.removeprefix("\ufeff"))
    if format != "conllu":
        yield from sentence_parts(_split(data, format), "data")
        return
    try:
        yield from read_string(data, "conllu", "data")
    except DataError as error:
        hint = "; for plain text, add the field 'tokenizer'" * ("\t" not in data)
        raise DataError(f"not CoNLL-U: {error.problem}{hint}", error.source, error.line) from None


def _split(data: str, format: str) -> Iterator[Sentence]:
    """Read a sentence a line or a word a line. An extra blank line starts a paragraph."""
    data = re.sub(r"(?m)^[^\S\n]+$", "", data).strip("\n")
    count, horizontal = 0, format == "horizontal"
    for paragraph in re.split(r"\n{2,}" if horizontal else r"\n{3,}", data) if data else []:
        comments = ["# newpar"] if count else ["# newdoc", "# newpar"]
        for block in paragraph.split("\n" if horizontal else "\n\n"):
            if horizontal:
                words = [word.replace("\xa0", " ") for word in re.split(r"[ \t]", block)]
            else:
                words = [line.strip().partition("\t")[0] for line in block.split("\n")]
            forms, count = [form for word in words if (form := word.strip())], count + 1
            comments += [f"# sent_id = {count}", f"# text = {' '.join(forms)}"]
            yield Sentence(Columns.of(forms), comments)
            comments = []


def _write(
    sentences: Iterable[Sentence], format: str, output_options: set[str], ranges: bool
) -> Iterator[str]:
    writers: dict[str, Callable[[Sentence], str]] = {
        "conllu": lambda each: format_sentence(each, WriteOptions(offsets=ranges)),
        "horizontal": lambda each: (
            " ".join(x.replace(" ", "\xa0") for x in each.columns.form) + "\n"
        ),
        "vertical": lambda each: "\n".join(each.columns.form) + "\n\n",
        "plaintext": (lambda each: each.spell(0, len(each)) + "\n")
        if "normalized_spaces" in output_options
        else _with_recorded_spaces,
    }
    paragraphs = format != "conllu" and output_options & {"paragraphs", "normalized_spaces"}
    for index, sentence in enumerate(sentences):
        if paragraphs and index and (sentence.starts("newpar") or sentence.starts("newdoc")):
            yield "\n"
        yield writers[format](sentence)


def _with_recorded_spaces(sentence: Sentence) -> str:
    """The tokens with the white space that MISC records around them."""
    parts = []
    for _, _, form, misc in sentence.surface():
        stated = {
            key: re.sub(r"\\(.)", lambda found: _SPACES.get(found[1], found[1]), value)
            for key, _, value in (item.partition("=") for item in (misc or "").split("|"))
            if key.startswith("Spaces")
        }
        after = stated.get("SpacesAfter", " " * space_follows(misc))
        parts += [stated.get("SpacesBefore", ""), stated.get("SpacesInToken", form), after]
    return "".join(parts)
