"""UDPipe's `/process`: its stages, and its formats of input and output."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import msgspec

import arcspan
from arcspan.document import Columns, DataError, Document, Sentence, UsageError
from arcspan.document.sentence import space_follows
from arcspan.formats.conllu_writer import format_sentence
from arcspan.formats.output import Options, encode
from arcspan.formats.parts import sentence_parts
from arcspan.formats.reading import read_string
from arcspan.formats.values import excerpt
from arcspan.runtime.parser import blank
from arcspan.runtime.request import Request
from arcspan.server.lanes import Job
from arcspan.server.models import Models, choose
from arcspan.server.parsing import located

STAGES = ("tokenizer", "tagger", "parser")
INPUTS = ("conllu", "horizontal", "vertical")
OUTPUTS = (*INPUTS, "plaintext")
_TAGGED = ("lemma", "upos", "xpos", "feats")
_TAGGED_ROW = re.compile(r"(?<![^\r\n\ufeff])\d++(?:\t[^\t\r\n]*+){2}\t(?!_\t_\t)")
_SPACES = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|"}


def _options(text: str) -> set[str]:
    """The names in `one;two=value`. As in UDPipe, those that mean nothing here are ignored."""
    return {item.partition("=")[0].strip() for item in text.split(";")}


def _format(fields: Mapping[str, str], key: str, known: tuple[str, ...]) -> tuple[str, set[str]]:
    name, _, options = (fields.get(key) or "conllu").partition("=")
    if name not in known:
        raise UsageError(f"unknown {key} format {excerpt(name)}; choose from {', '.join(known)}")
    return name, _options(options)


def _full_id(name: str | None, models: Models) -> str | None:
    """As in UDPipe, an id may be cut short at a hyphen: `en` is the first model named `en-...`."""
    if not name or name in models:
        return name
    return next((id for id in models if id.startswith(f"{name}-")), name)


def process(fields: Mapping[str, str], models: Models) -> Job:
    name, parser = choose(models, _full_id(fields.get("model"), models))
    if "data" not in fields:
        raise UsageError("the required field 'data' is missing")
    data, (output, layout) = fields["data"], _format(fields, "output", OUTPUTS)
    tokenize, options = "tokenizer" in fields, _options(fields.get("tokenizer", ""))
    tag, parse = (fields.get(stage, "none") != "none" for stage in ("tagger", "parser"))
    format = "lines" if "presegmented" in options else "text"
    if not tokenize:
        format = _format(fields, "input", INPUTS)[0]
    unchanged = tokenize and output == "plaintext" and "normalized_spaces" not in options | layout
    waiting: deque[Sentence] = deque()  # as they were given, while the parser has their copies

    def documents() -> Iterator[Document]:
        waiting.clear()
        if tokenize and not unchanged:
            yield from read_string(re.sub(r"\A\ufeff", " ", data), format, "data")
        elif not tokenize and (tag or parse):
            for part in _read(data, format):
                waiting.extend(part.sentences)
                # The parser would drop the traces of a tree, and the repeats that have a rank.
                bare = [replace(each, brackets=None, comments=[]) for each in part.sentences]
                yield replace(part, sentences=bare)

    def staged(parsed: Iterator[Document]) -> Iterator[Sentence]:
        if not (tokenize or tag or parse):
            yield from located(_read(data, format))
        for found in located(parsed):
            given = blank(found) if tokenize else waiting.popleft()
            if not tokenize:
                found.comments = blank(given).comments + found.comments
            yield _staged(given, found, tag, parse)

    def finish(parsed: Iterator[Document]) -> Iterator[bytes]:
        written = _write(staged(parsed), output, layout, "ranges" in options)
        return _answer(name, [data] if unchanged else written)

    tags_given = parse and not tag and format == "conllu" and _TAGGED_ROW.search(data)
    request = Request.of(("upos", "xpos") if tags_given else ())
    return Job(parser, len(data), documents, finish, request=request)


def _answer(model: str, result: Iterable[str]) -> Iterator[bytes]:
    credit = f"arcspan {arcspan.__version__}; the model's card credits its training data"
    empty = msgspec.json.encode({"model": model, "acknowledgements": [credit], "result": ""})
    yield empty.removesuffix(b'"}')
    for text in result:
        yield msgspec.json.encode(encode(text).decode())[1:-1]
    yield b'"}'


def _staged(given: Sentence, found: Sentence, tag: bool, parse: bool) -> Sentence:
    """The columns of each stage that is on as they were found, and all others as given."""
    base, tags = found if parse else given, (found if tag else given).columns
    return replace(base, columns=replace(base.columns, **{x: getattr(tags, x) for x in _TAGGED}))


def _read(data: str, format: str) -> Iterator[Document]:
    data = re.sub(r"\r\n?", "\n", data.removeprefix("\ufeff"))
    if format != "conllu":
        yield from sentence_parts(_split(data, format), "data")
        return
    try:
        yield from read_string(data, "conllu", "data")
    except DataError as error:
        cause = re.sub(r"; (?:if this is plain text|this looks like).*", "", error.cause)
        hint = "; for plain text, add the field 'tokenizer'" * ("\t" not in data)
        raise DataError(f"not CoNLL-U: {cause}{hint}", error.source, error.line) from None


def _split(data: str, format: str) -> Iterator[Sentence]:
    """A sentence a line, or a word a line; one more blank line starts a paragraph."""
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
    sentences: Iterable[Sentence], format: str, layout: set[str], ranges: bool
) -> Iterator[str]:
    writers: dict[str, Callable[[Sentence], str]] = {
        "conllu": lambda each: format_sentence(each, Options(offsets=ranges)),
        "horizontal": lambda each: (
            " ".join(x.replace(" ", "\xa0") for x in each.columns.form) + "\n"
        ),
        "vertical": lambda each: "\n".join(each.columns.form) + "\n\n",
        "plaintext": (lambda each: each.spell(0, len(each)) + "\n")
        if "normalized_spaces" in layout
        else _spaced,
    }
    paragraphs = format != "conllu" and layout & {"paragraphs", "normalized_spaces"}
    for index, sentence in enumerate(sentences):
        if paragraphs and index and (sentence.starts("newpar") or sentence.starts("newdoc")):
            yield "\n"
        yield writers[format](sentence)


def _spaced(sentence: Sentence) -> str:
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
