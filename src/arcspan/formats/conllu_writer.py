"""Writing CoNLL-U."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

from arcspan.document import Columns, Document, Multiword, Sentence, normalise
from arcspan.document.columns import (
    CONFIDENCE_KEY,
    ENTITY_CONFIDENCE_KEY,
    MISC_COLUMNS,
    Column,
    any_misc_has,
    with_misc_value,
    with_stated_value,
)
from arcspan.document.comments import (
    DEPENDENCY_CONFIDENCE_KEY,
    TREE_CONFIDENCE_KEY,
    TREE_KEY,
    comment_lines,
    with_comment,
)
from arcspan.document.normalise import NOT_WORDS, ROOT, WRAPPERS, base_label
from arcspan.document.ranking import repeated
from arcspan.formats.conllu_reader import stated_brackets
from arcspan.formats.identifiers import own_id
from arcspan.formats.options import WriteOptions
from arcspan.formats.safe_text import one_field, valid_in_conllu

logger = logging.getLogger("arcspan")
_LINE_END = re.compile(r"[\r\n]")
_NUMERALS = tuple(map(str, range(1024)))  # looking one up is faster than spelling it
_IDS = _NUMERALS[1:]
_HEADS: dict[int | None, str] = dict([(None, "_"), *enumerate(_NUMERALS)])


def write_conllu(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    skipped = 0
    for document in documents:
        sentences, start_char = list(repeated(document.sentences)), document.start_char
        if have_normal_trees(sentences):
            blocks = [_block(sentence, options, start_char, normal=True) for sentence in sentences]
        else:
            blocks = [format_sentence(sentence, options, start_char) for sentence in sentences]
        skipped += blocks.count("")
        yield "".join(blocks)
    if skipped:
        logger.warning("Left out %d sentence(s) without words, which CoNLL-U cannot hold.", skipped)


def format_sentence(sentence: Sentence, options: WriteOptions, start_char: int = 0) -> str:
    """A sentence's lines with the blank line after them; "" if it has no words."""
    return _block(sentence, options, start_char, normal=False)


def _block(sentence: Sentence, options: WriteOptions, start_char: int, normal: bool) -> str:
    """Only a sentence that was found in raw text is respelt to suit the validator."""
    comments = comment_lines(sentence)
    commented = TREE_KEY in "".join(comments)  # with a tree, or with its confidences
    if not commented or sentence.brackets != stated_brackets(sentence):
        sentence = sentence if normal else normalise_for_rows(sentence)
        tree = sentence.brackets.spelled(sentence.columns.form) if sentence.brackets else None
        if commented:
            comments = with_comment(comments, TREE_CONFIDENCE_KEY, None)
            comments = with_comment(comments, TREE_KEY, tree)
        elif tree:
            comments = [*comments, f"# {TREE_KEY} = {tree}"]
    if not sentence.columns.form:
        return ""
    if options.confidence and sentence.brackets and sentence.brackets.confidences:
        numbers = " ".join(map(_probability, sentence.brackets.confidences))
        comments = with_comment(comments, TREE_CONFIDENCE_KEY, numbers)
    if options.confidence and sentence.confidence is not None:
        number = f"{sentence.confidence:.4g}"  # with three decimals, long sentences would tie at 0
        comments = with_comment(comments, DEPENDENCY_CONFIDENCE_KEY, number)
    block = "\n".join([*map(_comment_line, comments), *_rows(sentence, options, start_char), "\n"])
    if block.isascii() and "\0" not in block:
        return block
    valid = valid_in_conllu(block)
    return valid if valid == block or own_id(sentence) else block


def have_normal_trees(sentences: Iterable[Sentence]) -> bool:
    """Whether `normalise` would change no tree. This is faster than asking it about each one."""
    labels: set[str | None] = set()
    for sentence in sentences:
        if tree := sentence.brackets:
            if tree.labels[:1] != [ROOT] or not WRAPPERS.isdisjoint(tree.labels[1:2]):
                return False
            labels.update(tree.labels, tree.tags)
    return NOT_WORDS.isdisjoint(labels) and all(x and base_label(x) == x for x in labels)


def normalise_for_rows(sentence: Sentence) -> Sentence:
    """Normalise a sentence's tree, unless that would take words out of a dependency tree."""
    if sentence.brackets is None or NOT_WORDS.isdisjoint(sentence.brackets.tags):
        return normalise(sentence)
    if any(head is not None for head in sentence.columns.head):
        return sentence
    kept = [tag not in NOT_WORDS for tag in sentence.brackets.tags]
    return replace(normalise(sentence), offsets=list(compress(sentence.offsets, kept)))


def _probability(number: float) -> str:
    return f"{number:.3f}"


def _comment_line(comment: str) -> str:
    if not comment.startswith("#"):
        comment = "# " + comment
    return _LINE_END.sub(" ", comment) if "\n" in comment or "\r" in comment else comment


def _with_column(miscs: list[str | None], column: Column, values: list[Any]) -> list[str | None]:
    """MISC fields that state the words' values in the column. A missing value changes nothing."""
    if not any(values):
        return miscs
    key, implied = column.misc_key, column.implied
    if any_misc_has(miscs, key):
        pairs = zip(miscs, values, strict=True)
        return [with_stated_value(misc, column, x) if x else misc for misc, x in pairs]
    if values.count(implied) == len(values):
        return miscs
    return [
        misc if x == implied or not x else f"{misc}|{key}={x}" if misc else f"{key}={x}"
        for misc, x in zip(miscs, values, strict=True)
    ]


def _with_entity_confidences(sentence: Sentence, miscs: list[str | None]) -> list[str | None]:
    miscs = list(miscs)
    for span in sentence.entities:
        if span.confidence is not None:
            number = _probability(span.confidence)
            miscs[span.start] = with_misc_value(miscs[span.start], ENTITY_CONFIDENCE_KEY, number)
    return miscs


def _row(fields: Iterable[str | None]) -> str:
    filled = [field or "_" for field in fields]
    return "\t".join(filled if "".join(filled).isprintable() else map(one_field, filled))


def _word_rows(columns: Columns, miscs: list[str | None]) -> list[str]:
    length = len(columns.form)
    table = (
        _IDS[:length] if length <= len(_IDS) else list(map(str, range(1, length + 1))),
        columns.form,
        columns.lemma,
        columns.upos,
        columns.xpos,
        columns.feats,
        columns.head,
        columns.deprel,
        columns.deps,
        miscs,
    )
    rows = [
        f"{id}\t{form or '_'}\t{lemma or '_'}\t{upos or '_'}\t{xpos or '_'}\t{feats or '_'}"
        f"\t{_HEADS.get(head, head)}\t{deprel or '_'}\t{deps or '_'}\t{misc or '_'}"
        for id, form, lemma, upos, xpos, feats, head, deprel, deps, misc in zip(*table, strict=True)
    ]
    # One look at the whole sentence is much cheaper than one at each field.
    text = "".join(rows)
    if text.count("\t") == 9 * length and "\n" not in text and "\r" not in text:
        return rows
    return [_row(None if x is None else str(x) for x in row) for row in zip(*table, strict=True)]


def _rows(sentence: Sentence, options: WriteOptions, start_char: int) -> list[str]:
    columns, multiwords = sentence.columns, sentence.multiwords
    miscs = columns.misc
    for column in MISC_COLUMNS:
        miscs = _with_column(miscs, column, getattr(columns, column.name))
    if options.confidence and sentence.entity_confidences:
        miscs = _with_entity_confidences(sentence, miscs)
    if options.confidence and sentence.confidences is not None:
        miscs = [
            misc if number is None else with_misc_value(misc, CONFIDENCE_KEY, _probability(number))
            for misc, number in zip(miscs, sentence.confidences, strict=True)
        ]
    if options.offsets and sentence.offsets:
        miscs, multiwords = _with_ranges(sentence, miscs, start_char)
    rows = _word_rows(columns, miscs)
    for start, end, form, misc, middle in multiwords:
        row = _row([f"{start + 1}-{end}", form, *middle.split("\t"), misc])
        rows[start] = f"{row}\n{rows[start]}"
    for node in reversed(sentence.empty_nodes):
        row = _row(node.row.split("\t"))
        if node.after < len(columns.form):
            rows[node.after] = f"{row}\n{rows[node.after]}"
        else:
            rows.insert(node.after, row)
    return rows


def _with_ranges(
    sentence: Sentence, miscs: list[str | None], start_char: int
) -> tuple[list[str | None], list[Multiword]]:
    """The words' MISC fields and the multiword tokens, with a `TokenRange` for each token."""
    miscs, multiwords = list(miscs), {token.start: token for token in sentence.multiwords}
    for start, _, form, _ in sentence.surface():
        offset = start_char + sentence.offsets[start]
        span = f"{offset}:{offset + len(form)}"
        if token := multiwords.get(start):
            multiwords[start] = token._replace(misc=with_misc_value(token.misc, "TokenRange", span))
        else:
            miscs[start] = with_misc_value(miscs[start], "TokenRange", span)
    return miscs, list(multiwords.values())
