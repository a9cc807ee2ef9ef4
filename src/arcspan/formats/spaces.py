"""The exact white space of a text in MISC, as UDPipe has it: recording it, and spelling it out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from arcspan.document import Document, Sentence
from arcspan.document.columns import misc_value, with_misc_value
from arcspan.document.document import Margins
from arcspan.document.sentence import space_follows
from arcspan.formats.identifiers import Item
from arcspan.formats.safe_text import one_field, valid_in_conllu

BEFORE, AFTER, INSIDE = "SpacesBefore", "SpacesAfter", "SpacesInToken"
_LETTERS = {" ": "s", "\t": "t", "\r": "r", "\n": "n", "|": "p", "\\": "\\"}
_CHARACTERS = {letter: character for character, letter in _LETTERS.items()}
# UDPipe leaves other white space as it is, which the validator rejects at the end of a column.
_SPECIAL = re.compile(r"[\s|\\]")
_SPECIAL_OR_NOT_ASCII = re.compile(r"[^!-~]|[|\\]")
_ESCAPE = re.compile(r"\\(?:([strnp\\])|u([0-9A-Fa-f]{4})|U00((?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4}))")


def _escape(found: re.Match[str]) -> str:
    if letter := _LETTERS.get(found[0]):
        return f"\\{letter}"
    code = ord(found[0])
    return f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"


def escaped(text: str) -> str:
    """A value for MISC that composing its accents would not change."""
    value = _SPECIAL.sub(_escape, text)
    stable = valid_in_conllu(f"={value}") == f"={value}"
    return value if stable else _SPECIAL_OR_NOT_ASCII.sub(_escape, text)


def unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda x: _CHARACTERS[x[1]] if x[1] else chr(int(x[2] or x[3], 16)), value)


def with_token_values(
    sentence: Sentence, values: Mapping[int, Mapping[str, str | None]]
) -> Sentence:
    """A copy with values in MISC, by each token's first word and key. None removes a key."""
    if not values:
        return sentence
    miscs, multiwords = list(sentence.columns.misc), {x.start: x for x in sentence.multiwords}
    for start, items in values.items():
        for key, value in items.items():
            if token := multiwords.get(start):
                multiwords[start] = token._replace(misc=with_misc_value(token.misc, key, value))
            else:
                miscs[start] = with_misc_value(miscs[start], key, value)
    return replace(
        sentence,
        columns=replace(sentence.columns, misc=miscs),
        multiwords=list(multiwords.values()),
        alternatives=[with_token_values(parse, values) for parse in sentence.alternatives],
    )


def with_margins(items: Iterable[Item]) -> Iterator[Item]:
    """Give each part of a text its `margins`, so that its spaces can be recorded in isolation.

    A part waits for the next one that is not blank. Faults pass through.
    """
    held: list[Item] = []  # a part with words, then blank parts
    before = gap = ""

    def released(last: bool) -> list[Item]:
        margins = Margins(before, gap, last)
        return [replace(x, margins=margins) if isinstance(x, Document) else x for x in held]

    for item in items:
        if not isinstance(item, Document) or not item.part:
            yield from released(last=True)
            held, before, gap = [], "", ""
        text = item.text if isinstance(item, Document) else ""
        gap += text[: len(text) - len(text.lstrip())]
        if text.strip():
            yield from released(last=False)
            before, gap, held = "" if held else gap, text[len(text.rstrip()) :], [item]
        elif held:
            held.append(item)
        else:
            yield item
    yield from released(last=True)


def has_recorded_spaces(sentences: Iterable[Sentence]) -> bool:
    return any(
        "Spaces" in "".join(filter(None, [*x.columns.misc, *(y.misc for y in x.multiwords)]))
        for x in sentences
    )


def _gap_values(gap: str) -> dict[str, str | None]:
    return {"SpaceAfter": None if gap else "No", AFTER: None if gap in ("", " ") else escaped(gap)}


def with_spaces(document: Document, *, alone: bool = False) -> Document:
    """A copy of a document from `with_margins` in which MISC records its text's white space.

    The last token states what follows it. If that is nothing, its `SpacesAfter` is empty,
    since no `newdoc` may follow `SpaceAfter=No`. A document that is `alone` ends as in UDPipe.
    Sentences from CoNLL-U have no text but what their MISC says, so they stay as they are.
    """
    sentences, text, margins = document.sentences, document.text, document.margins
    if margins is None or has_recorded_spaces(sentences):
        return document
    if any(each.verbatim or len(each.offsets) != len(each) for each in sentences):
        return document
    tokens = [
        (number, start, sentence.offsets[start], form, misc)
        for number, sentence in enumerate(sentences)
        for start, _, form, misc in sentence.surface()
    ]
    values: list[dict[int, dict[str, str | None]]] = [{} for _ in sentences]
    for place, (number, start, offset, form, misc) in enumerate(tokens):
        found: dict[str, str | None] = {}
        if not place and margins.before:
            found[BEFORE] = escaped(margins.before)
        if not (form.isascii() and form.isprintable()) and valid_in_conllu(one_field(form)) != form:
            found[INSIDE] = escaped(form)
        end, final = offset + len(form), place + 1 == len(tokens)
        following = end if final else tokens[place + 1][2]
        gap = margins.after if final else text[end:following]
        neighbours = end <= following and not gap.strip()  # unless sentences were moved or removed
        if final and margins.last and not alone:
            found |= {"SpaceAfter": None, AFTER: escaped(gap)}
        elif neighbours and gap != " " * space_follows(misc):
            found |= _gap_values(gap)
        if found:
            values[number][start] = found
    return replace(document, sentences=list(map(with_token_values, sentences, values)))


def spelled_exactly(sentence: Sentence, end: str | None = None) -> str:
    """The tokens with the white space that MISC records around them.

    `end` follows the last token if that has no `SpacesAfter`; by default, as it would any other.
    """
    parts = []
    for _, stop, form, misc in sentence.surface():
        before, inside, after = (misc_value(misc, key) for key in (BEFORE, INSIDE, AFTER))
        usual = end if end is not None and stop == len(sentence) else " " * space_follows(misc)
        parts += [unescaped(before or ""), unescaped(inside) if inside else form]
        parts.append(usual if after is None else unescaped(after))
    return "".join(parts)


def states_its_end(sentences: Sequence[Sentence]) -> bool:
    """Whether the last token has `SpacesAfter`."""
    tokens = [token for sentence in sentences[-1:] for token in sentence.surface()]
    return bool(tokens) and misc_value(tokens[-1][3], AFTER) is not None
