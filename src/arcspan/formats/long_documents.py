"""Cutting long documents into parts. Where a cut falls does not depend on the size of a read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from arcspan.document import DataError, Document, Sentence
from arcspan.document.ranking import repeats
from arcspan.document.sentence import space_follows
from arcspan.formats import limits

if TYPE_CHECKING:
    import regex

_ATTACHED = r"\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=ZWJ}"  # these join the character before
_CLOSERS = r"""["'\p{Pe}\p{Pf}]{0,3}"""
_OPENERS = r"""["'\p{Ps}\p{Pi}]{0,3}"""
# Best first. Each is searched from the end of the part, and the cut falls where its match starts.
_CUTS = (
    r"\n[^\S\n]*\n|\u2029",
    rf"(?<=[\p{{Ll}}\d]{{3}}{_CLOSERS}[.!?]{_CLOSERS})\n(?={_OPENERS}\p{{Lu}})",
    rf"(?<=\p{{Ll}}{{4}}{_CLOSERS}[.!?]{_CLOSERS})\s{{1,4}}(?={_OPENERS}\p{{Lu}})",
    rf"(?<=[。！？]{_CLOSERS})[\p{{L}}\p{{Ps}}\p{{Pi}}--[{_ATTACHED}]]",
    rf"(?<=\p{{Sentence_Terminal}}{_CLOSERS})\s",
    r"(?<![\-\u2010\xad\r\p{GCB=Prepend}])\r?\n",
    r"(?<!\p{GCB=Prepend}|\r)\s",
)


@cache
def _cut_patterns() -> list[regex.Pattern[str]]:
    import regex

    return [regex.compile(cut, regex.REVERSE | regex.V1) for cut in _CUTS]


def _last_cluster_start(window: str) -> int:
    import regex

    position, step = 0, 256  # short slices, because `\X` looks back over a whole run of flags
    while True:
        clusters = regex.findall(r"\X", window[position : position + step])
        if position + step >= len(window):
            return len(window) - len(clusters[-1])
        position += step - len(clusters[-1])
        step = 256 if len(clusters) > 1 else step * 2


def _find_cut(window: str) -> int:
    """The best place to end a part that starts like `window`; 0 if it is one grapheme cluster."""
    for rank, pattern in enumerate(_cut_patterns()):
        anywhere = rank in (0, len(_CUTS) - 1)  # the other cuts must fall in the second half
        if match := pattern.search(window, 1 if anywhere else len(window) // 2):
            return match.start()
    return _last_cluster_start(window)


def text_parts(chunks: Iterable[str], shrink: int = 1, **fields: Any) -> Iterator[Document]:
    """Cut raw text into documents whose texts concatenate to it.

    The white space at a cut goes to the later part, which can then tell if it starts a paragraph.
    Parts are `shrink` times smaller than usual.
    """
    size = limits.PART_CHARACTERS // shrink
    held, start, part, line = "", 0, 0, 1
    for chunk in chunks:
        held += chunk
        position = 0
        while len(held) - position > size:
            cut = _find_cut(held[position : position + size + 1])
            if cut == 0:
                cause = f"a character with its combining marks is over the limit of {size:,}"
                raise DataError(cause, fields.get("source"), line)
            text = held[position : position + cut]
            yield Document(text, start_char=start, part=part, segmentation="none", **fields)
            position, start, part = position + cut, start + cut, part + 1
            line += text.count("\n")
        held = held[position:]
    yield Document(held, start_char=start, part=part, segmentation="none", **fields)


def sentence_parts(
    sentences: Iterable[Sentence], source: str | None, id: str | None = None, shrink: int = 1
) -> Iterator[Document]:
    """Gather sentences into one document per `newdoc` comment, cutting long ones into parts."""
    held: list[Sentence] = []
    size = start = part = 0

    def gathered() -> Document:
        return Document.from_sentences(held, id=id, start_char=start, part=part, source=source)

    for sentence in sentences:
        if sentence.starts("newdoc"):
            if held:
                yield gathered()
            held, size, start, part, id = [], 0, 0, 0, sentence.comment("newdoc id")
        elif size * shrink >= limits.PART_CHARACTERS and not repeats(sentence, held[-1]):
            document = gathered()
            document.text += _gap(held[-1], sentence)
            start, part = start + len(document.text), part + 1
            held, size = [], 0
            yield document
        held.append(sentence)
        size += sum(map(len, sentence.columns.form)) + len(sentence) + 1
    if held:
        yield gathered()


def _gap(before: Sentence, after: Sentence) -> str:
    if after.starts("newpar"):
        return "\n\n"
    tokens = list(before.surface())
    return " " * (not tokens or space_follows(tokens[-1][3]))
