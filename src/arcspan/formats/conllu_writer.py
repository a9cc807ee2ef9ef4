"""Writing CoNLL-U."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress, repeat

from arcspan.document import Columns, Document, Sentence, normalise
from arcspan.document.columns import MISC_COLUMNS, Column, misc_value, with_misc_value
from arcspan.document.comments import comment_lines
from arcspan.document.normalise import NOT_WORDS
from arcspan.document.ranking import repeated
from arcspan.document.sentence import comment_key
from arcspan.formats.conllu_reader import TREE_CONFIDENCE_KEY, TREE_KEY, stated_brackets
from arcspan.formats.identifiers import own_id
from arcspan.formats.options import WriteOptions
from arcspan.formats.safe_text import one_field, valid_in_conllu

logger = logging.getLogger("arcspan")
_LINE_END = re.compile(r"[\r\n]")


def write_conllu(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    skipped = 0
    for document in documents:
        blocks = [
            format_sentence(sentence, options, document.start_char)
            for sentence in repeated(document.sentences)
        ]
        skipped += blocks.count("")
        yield "".join(blocks)
    if skipped:
        logger.warning("Left out %d sentence(s) without words, which CoNLL-U cannot hold.", skipped)


def format_sentence(sentence: Sentence, options: WriteOptions, start_char: int = 0) -> str:
    """A sentence's lines with the blank line after them; "" if it has no words.

    Only a sentence that was found in raw text is respelt to suit the validator.
    """
    block = _block(sentence, options, start_char)
    return valid_in_conllu(block) if own_id(sentence) else block


def _block(sentence: Sentence, options: WriteOptions, start_char: int) -> str:
    comments = comment_lines(sentence)
    if sentence.brackets != stated_brackets(sentence):
        sentence = normalise_for_rows(sentence)
        tree = sentence.constituency
        comments = _with_comment(comments, TREE_CONFIDENCE_KEY, None)
        comments = _with_comment(comments, TREE_KEY, None if tree is None else str(tree))
    if not len(sentence):
        return ""
    if options.confidence and sentence.brackets and sentence.brackets.confidences:
        numbers = " ".join(map(_probability, sentence.brackets.confidences))
        comments = _with_comment(comments, TREE_CONFIDENCE_KEY, numbers)
    return "\n".join([*map(_comment_line, comments), *_rows(sentence, options, start_char), "\n"])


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


def _with_comment(comments: list[str], key: str, value: str | None) -> list[str]:
    """Put `# key = value` where the key stood, or last; None removes it."""
    if key not in "".join(comments):
        return comments if value is None else [*comments, f"# {key} = {value}"]
    keys = list(map(comment_key, comments))
    others = [comment for comment, name in zip(comments, keys, strict=True) if name != key]
    if value is not None:
        others.insert(keys.index(key) if key in keys else len(others), f"# {key} = {value}")
    return others


def _comment_line(comment: str) -> str:
    if not comment.startswith("#"):
        comment = "# " + comment
    return _LINE_END.sub(" ", comment) if "\n" in comment or "\r" in comment else comment


def _with_column(misc: str | None, column: Column, value: str | None) -> str | None:
    """A MISC field that states a word's value in the column. One that already does is unchanged."""
    if (misc_value(misc, column.misc_key) or column.implied) == value:
        return misc
    return with_misc_value(misc, column.misc_key, None if value == column.implied else value)


def _row(fields: Iterable[str | None]) -> str:
    return "\t".join(one_field(field or "_") for field in fields)


def _word_rows(columns: Columns, miscs: list[str | None]) -> list[str]:
    count = len(columns.form)
    table = (
        range(1, count + 1),
        *(columns.form, columns.lemma, columns.upos, columns.xpos, columns.feats),
        ["_" if head is None else str(head) for head in columns.head],
        *(columns.deprel, columns.deps, miscs),
    )
    rows = [
        f"{id}\t{form or '_'}\t{lemma or '_'}\t{upos or '_'}\t{xpos or '_'}\t{feats or '_'}"
        f"\t{head}\t{deprel or '_'}\t{deps or '_'}\t{misc or '_'}"
        for id, form, lemma, upos, xpos, feats, head, deprel, deps, misc in zip(*table, strict=True)
    ]
    # One look at the whole sentence is much cheaper than one at each field.
    text = "".join(rows)
    if text.count("\t") == 9 * count and "\n" not in text and "\r" not in text:
        return rows
    return [_row([str(id), *fields]) for id, *fields in zip(*table, strict=True)]


def _rows(sentence: Sentence, options: WriteOptions, start_char: int) -> list[str]:
    columns = sentence.columns
    miscs = list(columns.misc)
    for column in MISC_COLUMNS:
        miscs = list(map(_with_column, miscs, repeat(column), getattr(columns, column.name)))
    token_miscs = {token.start: token.misc for token in sentence.multiwords}
    if options.confidence and sentence.confidences is not None:
        miscs = [
            with_misc_value(misc, "Confidence", _probability(number))
            for misc, number in zip(miscs, sentence.confidences, strict=True)
        ]
    if options.offsets and sentence.offsets:
        for start, _, form, _ in sentence.surface():
            offset = start_char + sentence.offsets[start]
            span = f"{offset}:{offset + len(form)}"
            if start in token_miscs:
                token_miscs[start] = with_misc_value(token_miscs[start], "TokenRange", span)
            else:
                miscs[start] = with_misc_value(miscs[start], "TokenRange", span)
    rows = [*_word_rows(columns, miscs), ""]  # the spare row takes empty nodes after the last word
    for token in sentence.multiwords:
        name = f"{token.start + 1}-{token.end}"
        row = _row([name, token.form, *token.middle.split("\t"), token_miscs[token.start]])
        rows[token.start] = row + "\n" + rows[token.start]
    for node in reversed(sentence.empty_nodes):
        rows[node.after] = _row(node.row.split("\t")) + "\n" + rows[node.after]
    if last := rows.pop():
        rows.append(last[:-1])
    return rows
