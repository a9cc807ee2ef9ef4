"""Reading words with entity tags: Universal NER's form, and the column layouts of other corpora."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, chain, islice
from typing import NamedTuple

from arcspan.document import Columns, DataError, Sentence
from arcspan.document.entity_tags import OUTSIDE, entity_spans, iob2_tags
from arcspan.document.errors import excerpt
from arcspan.formats import limits
from arcspan.formats.encoding import whole_lines
from arcspan.formats.identifiers import id_stem, sentence_id

UNKNOWN = "_"  # the tag of a word that is not annotated
_PLACEHOLDER = "-"  # in the columns that follow Universal NER's tag
_UNTYPED = "ENTITY"  # the type in a file whose tags are just B, I and O
_PREFIXED = re.compile(r"[BIESLUM](?:-(?!O$)[^\s|][^|]*)?")
_BARE = re.compile(r"(?![BIESLUM]_)[^\W\d_]\w+")  # the IO scheme has types without prefixes
_KEYED_COMMENT = re.compile(r"# ?(?:[\w.:-]+ ){1,2}=|# new(?:doc|par)\s*$")
_HEADING = re.compile(
    r"(?:\w+\s+)?(?:word|token|form|text)s?\s(?:.*\s)?(?:\w+_)?(?:tag|label|ner)s?\s*", re.I
)
_QUOTED = re.compile(r'"(?=.*[",].)(?:[^"]|"")+"')  # as a spreadsheet saves a comma or a quote
_DOCUMENT_START = "-DOCSTART-"
_SAMPLE_LINES = 1000  # these decide the layout
_LONGEST_COMPARED = 2000  # characters of a text that differs from its words

Line = tuple[int, str]


def _fields(line: str, numbered: bool = False) -> list[str]:
    """Tabs separate the columns, or spaces if there is no tab. Only a word can be empty."""
    if "\t" not in line:
        return [field for field in line.strip().split(" ") if field]
    fields, words = list(map(str.strip, line.rstrip().split("\t"))), 1 + numbered
    return fields[:words] + list(filter(None, fields[words:]))


def _is_tag(field: str) -> bool:
    return field == OUTSIDE or bool(_PREFIXED.fullmatch(field))


class _Layout(NamedTuple):
    """The indices of the columns. A word's number, if the file has those, comes first."""

    width: int = 2
    word: int = 0
    tag: int = 1
    numbered: bool = False
    bare: bool = False  # whether the tags are types without prefixes
    quoted: bool = False  # whether every quotation mark is a spreadsheet's

    @classmethod
    def of(cls, lines: Iterable[Line]) -> _Layout:
        """The layout that most of these lines have, so that the others are the faults."""
        skipped = ("#", _DOCUMENT_START)
        rows = [_fields(x) for _, x in lines if x.strip() and not x.startswith(skipped)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return cls()
        width = min(widths, key=lambda each: (-widths[each], each))
        columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
        tagged = [2 * sum(map(_is_tag, column)) > len(column) for column in columns]
        numbered = width > 2 and 2 * sum(map(str.isdecimal, columns[0])) > len(columns[0])
        word, tag = int(numbered), width - 1
        if numbered and (tagged[2] or _PLACEHOLDER in columns[tag]):
            tag = 2
        elif tagged == [True, False] and not any(x[1:2] == "-" and _is_tag(x) for x in columns[1]):
            word, tag = 1, 0
        named = [x for x in columns[tag] if x not in (OUTSIDE, UNKNOWN)]
        bare = OUTSIDE in columns[tag] and bool(named) and all(map(_BARE.fullmatch, named))
        marked = [x for x in columns[word] if '"' in x]
        quoted = not numbered and bool(marked) and all(map(_QUOTED.fullmatch, marked))
        return cls(width, word, tag, numbered, bare, quoted)

    def is_comment(self, line: str) -> bool:
        """A line that starts with `#` may also be the row of that word, or of a hashtag."""
        if line[0] != "#":
            return False
        if self.word or _KEYED_COMMENT.match(line):
            return True
        fields = _fields(line)
        if len(fields) != self.width:
            return True
        return not ("\t" in line or _is_tag(fields[-1]) or (self.bare and fields[-1].isupper()))

    def read(self, line: str, index: int, first: str) -> tuple[str, str | None]:
        """The word and the tag of a sentence's row. `first` is the number of its first row."""
        if self.is_comment(line):
            raise DataError("a comment stands among the words; is a blank line missing above?")
        fields = _fields(line, self.numbered)
        if len(fields) != self.width and not (self.numbered and self.tag == 2 < len(fields)):
            cause = f"expected {self.width} columns, found {len(fields)}"
            if len(fields) == 1:
                cause = f"expected a word and its tag, with a tab or a space, found {excerpt(line)}"
            elif len(fields) > self.width and "\t" not in line:
                cause += "; if a word holds a space, separate the columns with tabs"
            raise DataError(cause)
        if self.numbered and fields[0] != (due := str(index + (first != "0"))):
            hint = "; is a blank line missing above?" if fields[0] == first and index else ""
            raise DataError(f"the word's number is {excerpt(fields[0])} where {due} is due{hint}")
        if not (word := fields[self.word]):
            raise DataError("the word is empty or only white space")
        if self.quoted and _QUOTED.fullmatch(word):
            word = word[1:-1].replace('""', '"')
        return word, self._tag(fields[self.tag])

    def _tag(self, field: str) -> str | None:
        if field in (OUTSIDE, UNKNOWN):
            return None if field == UNKNOWN else field
        if self.bare:
            if _BARE.fullmatch(field):
                return field
            raise DataError(f"the tag {excerpt(field)} is not O or a bare type, as the others are")
        if not _PREFIXED.fullmatch(field):
            raise DataError(f"{excerpt(field)} is not an entity tag such as O, B-PER or I-PER")
        return f"{field[0].replace('M', 'I')}-{field[2:] or _UNTYPED}"


def scan_iob2(chunks: Iterable[str], source: str) -> Iterator[Sentence | DataError]:
    """Yield each sentence, with its tags in IOB2, or the faults that keep it from being read."""
    limit = limits.SENTENCE_CHARACTERS
    lines = whole_lines(chunks, limit, source)
    sample = list(islice(lines, _SAMPLE_LINES))
    if _HEADING.fullmatch(sample[0][1]):
        del sample[0]
    layout, size = _Layout.of(sample), 0
    comments: list[str] = []
    rows: list[Line] = []
    for number, line in chain(sample, lines, [(0, "")]):
        opens = line.startswith(_DOCUMENT_START)
        if opens or not line or line.isspace():
            if rows:
                yield from _sentence_or_faults(comments, rows, layout, source)
                comments, rows, size = [], [], 0
            if opens and "# newdoc" not in comments:
                comments.append("# newdoc")
        elif (size := size + len(line)) > limit:
            cause = f"no blank line ends this sentence in the limit of {limit:,} characters"
            raise DataError(cause, source, rows[0][0] if rows else number)
        elif not rows and layout.is_comment(line):
            comments.append(line)
        else:
            rows.append((number, line))


def _sentence_or_faults(
    comments: list[str], rows: list[Line], layout: _Layout, source: str
) -> Iterable[Sentence | DataError]:
    words, faults = [], []
    first = _fields(rows[0][1])[0]
    for index, (number, line) in enumerate(rows):
        try:
            words.append(layout.read(line, index, first))
        except DataError as error:
            faults.append(error.at(source, number))
            if layout.is_comment(line) or "is due" in error.problem:  # all later rows would fail
                break
    if faults:
        return faults
    forms, tags = zip(*words, strict=True)
    line_number = max(1, rows[0][0] - len(comments))
    sentence = Sentence(Columns.of(forms), comments, line=line_number, verbatim=True)
    converted = iob2_tags(entity_spans(tags), len(tags))
    sentence.columns.ner = [old and new for old, new in zip(tags, converted, strict=True)]
    if text := sentence.comment("text"):
        sentence.columns.misc = _spacing(forms, text)
    return [sentence]


def _spacing(forms: Iterable[str], text: str) -> list[str | None]:
    """The MISC column that spaces the words as in the text, wherever the two agree."""
    pieces, packed = text.split(), ["".join(form.split()) for form in forms]
    stated, spelled = "".join(pieces), "".join(packed)
    blocks: Iterable[tuple[int, int, int]] = [(0, 0, len(stated))]
    if stated != spelled:
        short = max(len(stated), len(spelled)) <= _LONGEST_COMPARED
        matcher = SequenceMatcher(None, spelled * short, stated * short, autojunk=False)
        blocks = matcher.get_matching_blocks()
    spaces = set(accumulate(map(len, pieces)))
    glued = {
        ours + step
        for ours, theirs, size in blocks
        for step in range(1, size)
        if theirs + step not in spaces
    }
    return ["SpaceAfter=No" if end in glued else None for end in accumulate(map(len, packed))]


def with_ids(sentences: Iterable[Sentence], id: str | None) -> Iterator[Sentence]:
    """Give the sentences the `sent_id` and `text` that CoNLL-U requires, where they lack them."""
    stem = id_stem(id)
    for number, sentence in enumerate(sentences, 1):
        if sentence.id is None:
            sentence.comments.append(f"# sent_id = {sentence_id(stem, number)}")
            sentence.verbatim = False
        if sentence.comment("text") is None:
            sentence.comments.append(f"# text = {sentence.text}")
        yield sentence
