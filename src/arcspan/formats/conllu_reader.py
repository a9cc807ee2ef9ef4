"""Reading CoNLL-U, so that it can be written back byte for byte."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from arcspan.document import (
    Brackets,
    Columns,
    DataError,
    EmptyNode,
    Multiword,
    Sentence,
    normalise,
)
from arcspan.document.columns import (
    CONFIDENCE_KEY,
    ENTITY_CONFIDENCE_KEY,
    MISC_COLUMNS,
    any_misc_has,
    misc_value,
    stated_column,
)
from arcspan.document.comments import (
    DEPENDENCY_CONFIDENCE_KEY,
    TREE_CONFIDENCE_KEY,
    TREE_KEY,
    read_comments,
)
from arcspan.document.errors import excerpt
from arcspan.formats import limits
from arcspan.formats.cache import BoundedCache
from arcspan.formats.encoding import split_lines
from arcspan.formats.names import format_hint
from arcspan.formats.trees import parse_tree

HEADINGS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_NUMBER = "(0|[1-9][0-9]{0,8})"
_HEAD = re.compile(_NUMBER)
_RANGE = re.compile(f"{_NUMBER}-{_NUMBER}")
_DECIMAL = re.compile(rf"{_NUMBER}\.{_NUMBER}")
_PLUS = (
    "this is CoNLL-U Plus, whose columns are not those of CoNLL-U; "
    f"keep only these, in this order, and remove this line: {' '.join(HEADINGS)}"
)
_IDS = tuple(map(str, range(1, 257)))


def _filled(field: str) -> str:
    if not field:
        raise ValueError(field)
    return field


def _head(field: str) -> int | None:
    if field != "_" and not _HEAD.fullmatch(field):
        raise ValueError(field)
    return None if field == "_" else int(field)


_form = BoundedCache(_filled).__getitem__
_value = BoundedCache(lambda field: None if field == "_" else _filled(field)).__getitem__
# MISC is the last column, after which an editor may have left spaces.
_misc = BoundedCache(lambda field: _value(field.rstrip(" ") or field)).__getitem__
_number = BoundedCache(_head).__getitem__


def scan_conllu(chunks: Iterable[str], source: str) -> Iterator[Sentence | DataError]:
    """Yield each sentence, or the faults that keep it from being read."""
    limit = limits.SENTENCE_CHARACTERS
    block: list[str] = []
    size = first = 0
    for number, line in split_lines(chunks, limit + 1):
        if line and not line.isspace():
            if not size:
                first = number
            if (
                line[0] == "#"  # the quickest test for a word's row
                and line.startswith("# global.columns")
                and tuple(line.partition("=")[2].split()) != HEADINGS
            ):
                raise DataError(_PLUS, source, number)
            if size <= limit:
                block.append(line)
                size += len(line)
                if size > limit:
                    cause = f"no blank line ends this sentence in the limit of {limit:,} characters"
                    yield DataError(cause, source, first, format_hint(block[0], "conllu"))
                    block = []
        elif size:
            if block:
                yield from _sentence_or_faults(block, source, first)
            block, size = [], 0
    if block:
        yield from _sentence_or_faults(block, source, first)


def _sentence_or_faults(
    lines: list[str], source: str, first: int
) -> Iterable[Sentence | DataError]:
    count = 0
    while count < len(lines) and lines[count][0] == "#":
        count += 1
    rows = [line.split("\t") for line in lines[count:]]
    try:
        sentence = _build(rows)
    except (ValueError, DataError) as error:
        faults = list(_row_faults(lines, count))
        if not faults:
            assert isinstance(error, DataError), "_row_faults explains every ValueError"
            faults = [error.at(None, 0 if error.line is None else count + error.line)]
        return [fault.at(source, first + (fault.line or 0)) for fault in faults]
    sentence.line = first
    read_comments(sentence, lines[:count])
    _read_tree_and_confidences(sentence)
    return [sentence]


def _build(rows: list[list[str]]) -> Sentence:
    """For speed, a bad field raises a bare ValueError. `_row_faults` then finds which it is."""
    if not rows:
        raise DataError("these comments are followed by a blank line, not by words")
    multiwords: list[Multiword] = []
    empty_nodes: list[EmptyNode] = []
    fields = list(zip(*rows, strict=True))
    if len(fields) != len(HEADINGS):
        raise ValueError(len(fields))
    if fields[0] != _IDS[: len(rows)]:
        fields = list(zip(*_word_rows(rows, multiwords, empty_nodes), strict=True))
    _, form, lemma, upos, xpos, feats, head, deprel, deps, misc = fields
    if all(map(str.isdigit, deps)):  # CoNLL-X has projective heads and relations in these two
        deps = misc = ("_",) * len(form)
    miscs = list(map(_misc, misc))
    columns = Columns(
        list(map(_form, form)),
        list(map(_value, lemma)),
        list(map(_value, upos)),
        list(map(_value, xpos)),
        list(map(_value, feats)),
        list(map(_number, head)),
        list(map(_value, deprel)),
        list(map(_value, deps)),
        miscs,
        *[stated_column(miscs, column) for column in MISC_COLUMNS],
    )
    if "_" in form:
        columns.lemma = [
            "_" if word == "_" and value is None else value
            for word, value in zip(form, columns.lemma, strict=True)
        ]
    return Sentence(columns, [], multiwords, empty_nodes, verbatim=True)


def _word_rows(
    rows: list[list[str]], multiwords: list[Multiword], empty_nodes: list[EmptyNode]
) -> list[list[str]]:
    """The rows of words; the others go into the two lists. A fault's line is its row's index."""
    words: list[list[str]] = []
    range_row = 0
    for index, row in enumerate(rows):
        name, expected = row[0], len(words) + 1
        if name == str(expected):
            words.append(row)
            continue
        if "" in row:
            raise ValueError(row)
        covered = multiwords[-1].end if multiwords else 0
        if (span := _RANGE.fullmatch(name)) and covered < expected == int(span[1]) < int(span[2]):
            middle = "\t".join(row[2:9])
            multiwords.append(Multiword(len(words), int(span[2]), row[1], _misc(row[9]), middle))
            range_row = index
        elif span:
            cause = f"the range {name} must stand just before its two or more words, in no other"
            raise DataError(cause, line=index)
        elif (node := _DECIMAL.fullmatch(name)) and int(node[1]) == len(words):
            empty_nodes.append(EmptyNode(len(words), "\t".join(row)))
        else:
            hint = "; is a blank line missing above?" if name == "1" else ""
            raise DataError(f"the ID is {excerpt(name)} where {expected} is due{hint}", line=index)
    if multiwords and multiwords[-1].end > len(words):
        raise DataError(f"the range {rows[range_row][0]} runs past the last word", line=range_row)
    if not words:
        raise DataError("the sentence has empty nodes but no words", line=0)
    return words


def _row_faults(lines: list[str], comments: int) -> Iterator[DataError]:
    """The faults of a sentence's rows. A fault's line is its index in `lines`."""
    for index, line in enumerate(lines[comments:], comments):
        row = line.split("\t")
        if line[0] == "#":
            if index and lines[index - 1][0] != "#":
                cause = "a comment stands among the words; is a blank line missing above?"
                yield DataError(cause, line=index)
        elif len(row) != len(HEADINGS):
            cause = f"expected 10 tab-separated columns, found {len(row)}"
            remedy = format_hint(line, "conllu")
            if not remedy and len(row) == 1:
                if len(line.split()) >= len(HEADINGS) and line[0].isdigit():
                    cause += "; columns must be separated by tabs, not spaces"
                elif not line[0].isdigit():
                    remedy = "; if this is plain text, use --from text"
            elif not row[-1].strip():
                cause, remedy = cause + "; the line ends in a tab", ""
            yield DataError(cause, None, index, remedy)
            if len(row) == 1:
                return
        elif "" in row:
            cause = f"the {HEADINGS[row.index('')]} column is empty; a missing value is _"
            yield DataError(cause, line=index)
        elif row[6] != "_" and not _HEAD.fullmatch(row[6]):
            yield DataError(f"HEAD is {excerpt(row[6])}, not a word's number, 0 or _", line=index)


def comment_tree(text: str, length: int) -> tuple[Brackets, list[str]]:
    """The tree of a `# constituency` comment and its leaves, normalised unless it has `length`."""
    brackets, leaves = parse_tree(text)
    if len(leaves) != length:
        normal = normalise(Sentence(Columns.of(leaves), brackets=brackets))
        assert normal.brackets is not None
        return normal.brackets, normal.columns.form
    return brackets, leaves


def stated_brackets(sentence: Sentence) -> Brackets | None:
    """The tree that the sentence's comments state, if it is sound and has a leaf for each word."""
    if text := sentence.comment(TREE_KEY):
        with suppress(DataError):
            brackets, leaves = comment_tree(text, len(sentence))
            if len(leaves) == len(sentence):
                return brackets
    return None


def probabilities(fields: Iterable[str]) -> list[float] | None:
    """The fields as numbers; None unless each is one between 0 and 1."""
    try:
        numbers = list(map(float, fields))
    except ValueError:
        return None
    return numbers if all(0 <= number <= 1 for number in numbers) else None


def _probability(field: str | None) -> float | None:
    numbers = probabilities([field]) if field else None
    return numbers[0] if numbers else None


def _read_tree_and_confidences(sentence: Sentence) -> None:
    miscs = sentence.columns.misc
    if any_misc_has(miscs, CONFIDENCE_KEY):  # the entities' key ends in this one
        arcs = [_probability(misc_value(misc, CONFIDENCE_KEY)) for misc in miscs]
        sentence.confidences = arcs if arcs.count(None) < len(arcs) else None
        sentence.confidence = _probability(sentence.comment(DEPENDENCY_CONFIDENCE_KEY))
        if any(sentence.columns.ner):
            found = (_probability(misc_value(misc, ENTITY_CONFIDENCE_KEY)) for misc in miscs)
            entities = {index: x for index, x in enumerate(found) if x is not None}
            sentence.entity_confidences = entities or None
    sentence.brackets = brackets = stated_brackets(sentence)
    if brackets is not None and (stated := sentence.comment(TREE_CONFIDENCE_KEY)):
        numbers = probabilities(stated.split())
        if numbers and len(numbers) == len(brackets.labels):
            brackets.confidences = numbers
