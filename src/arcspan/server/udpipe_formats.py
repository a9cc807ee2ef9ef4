"""UDPipe's input and output formats, and the options that they and its stages take."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from arcspan.document import Columns, DataError, Document, Sentence, UsageError
from arcspan.document.columns import misc_value
from arcspan.document.errors import excerpt
from arcspan.formats.conllu_writer import format_sentence
from arcspan.formats.long_documents import sentence_parts
from arcspan.formats.options import WriteOptions
from arcspan.formats.reading import read_string
from arcspan.formats.safe_text import one_field
from arcspan.formats.spaces import (
    AFTER,
    BEFORE,
    INSIDE,
    escaped,
    spelled_exactly,
    with_token_values,
)

RAW = "generic_tokenizer"  # the input format of raw text
TOKENIZER_OPTIONS = ("normalized_spaces", "presegmented", "ranges")
INPUTS = {  # each format, with its options
    "conllu": ("v1", "v2"),
    RAW: TOKENIZER_OPTIONS,
    "horizontal": (),
    "vertical": (),
}
OUTPUTS = {
    "conllu": ("v1", "v2"),
    "horizontal": ("paragraphs",),
    "vertical": ("paragraphs",),
    "plaintext": ("normalized_spaces",),
}
_ON = ("", "1", "true", "yes", "on", "default")  # what clients send to switch something on
_FROM_EMPTY_NODE = re.compile(r"\d+\.")
# The code of a space that neither ends a line nor changes when it is composed, with no other code
# beside it: the validator rejects two spaces in a row.
_CODED_SPACE = re.compile(r"(?<!\\u....)\\u(00A0|1680|200[2-9A]|202F|205F|3000)(?!\\u)")


class Format(NamedTuple):
    name: str
    options: frozenset[str]

    @property
    def is_version_1(self) -> bool:
        """As in UDPipe, `v2` wins over `v1`."""
        return "v1" in self.options and "v2" not in self.options


def checked_options(text: str, owner: str, known: tuple[str, ...] = ()) -> frozenset[str]:
    """The names in `one;two`. UDPipe would pass over one that it does not know."""
    names = set()
    for item in map(str.strip, text.split(";")):
        name, _, value = item.partition("=")
        if name in known and value.lower() in _ON:
            names.add(name)
        elif item.lower() not in _ON:
            choices = f"choose from {', '.join(known)}" if known else "it takes none here"
            raise UsageError(f"{owner} has no option {excerpt(item)}; {choices}")
    return frozenset(names)


def checked_format(value: str, field: str, known: Mapping[str, tuple[str, ...]]) -> Format:
    """A field's value, such as `horizontal=paragraphs`."""
    name, _, options = (value or "conllu").partition("=")
    if name not in known:
        raise UsageError(f"unknown {field} format {excerpt(name)}; choose from {', '.join(known)}")
    return Format(name, checked_options(options, f"the {field} format {name}", known[name]))


def read_split(data: str, format: Format) -> Iterator[Document]:
    """Read input that is already split into sentences and words."""
    data = re.sub(r"\r\n?", "\n", data.removeprefix("\ufeff"))
    if format.name != "conllu":
        yield from sentence_parts(_split(data, format.name), "data")
        return
    try:
        for part in read_string(data, "conllu", "data"):
            for sentence in part.sentences if format.is_version_1 else ():
                if _as_version_1(sentence) != sentence:
                    cause = "version 1 has no empty nodes, and no space in FORM or LEMMA"
                    raise DataError(cause, "data", sentence.line)
            yield part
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


def with_literal_spaces(sentence: Sentence) -> Sentence:
    """Write a no-break space and its like as UDPipe does, since its clients decode no `\\u00A0`.

    MISC may not end in white space, so `SpacesInToken` follows.
    """
    spaces: dict[int, dict[str, str | None]] = {}
    tokens: dict[int, dict[str, str | None]] = {}
    for start, _, form, misc in sentence.surface():
        for key in (BEFORE, AFTER) if misc and "\\u" in misc else ():
            coded = misc_value(misc, key) or ""
            literal = _CODED_SPACE.sub(lambda found: chr(int(found[1], 16)), coded)
            if literal != coded:
                spaces.setdefault(start, {INSIDE: None})[key] = literal
                tokens[start] = {INSIDE: misc_value(misc, INSIDE) or escaped(form)}
    return with_token_values(with_token_values(sentence, spaces), tokens)


def _as_version_1(sentence: Sentence) -> Sentence:
    """With `_` for a space in FORM and LEMMA, and without empty nodes and their arcs."""

    def joined(value: str) -> str:
        return one_field(value).replace(" ", "_")

    def from_words(deps: str) -> str | None:
        return "|".join(x for x in deps.split("|") if not _FROM_EMPTY_NODE.match(x)) or None

    old = sentence.columns
    columns = replace(
        old,
        form=list(map(joined, old.form)),
        lemma=[lemma and joined(lemma) for lemma in old.lemma],
        deps=[deps and from_words(deps) for deps in old.deps],
    )
    return replace(sentence, columns=columns, empty_nodes=[])


def written(sentences: Iterable[Sentence], format: Format, ranges: bool) -> Iterator[str]:
    writers: dict[str, Callable[[Sentence], str]] = {
        "conllu": lambda each: format_sentence(each, WriteOptions(offsets=ranges)),
        "horizontal": lambda each: (
            " ".join(one_field(x).replace(" ", "\xa0") for x in each.columns.form) + "\n"
        ),
        "vertical": lambda each: "\n".join(map(one_field, each.columns.form)) + "\n\n",
        "plaintext": (lambda each: one_field(each.spell(0, len(each))) + "\n")
        if "normalized_spaces" in format.options
        else spelled_exactly,
    }
    paragraphs = format.options & {"paragraphs", "normalized_spaces"}
    for index, sentence in enumerate(sentences):
        if paragraphs and index and (sentence.starts("newpar") or sentence.starts("newdoc")):
            yield "\n"
        yield writers[format.name](_as_version_1(sentence) if format.is_version_1 else sentence)
