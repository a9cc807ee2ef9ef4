"""Penn-style bracketed trees: their syntax, their files, and pairing them with sentences."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from arcspan.document import Brackets, Columns, DataError, Document, Sentence, normalise
from arcspan.document.errors import excerpt
from arcspan.document.normalise import WRAPPERS
from arcspan.document.ranking import heading, repeated
from arcspan.document.tree import escape, unescape
from arcspan.formats import limits
from arcspan.formats.cache import BoundedCache
from arcspan.formats.encoding import split_lines
from arcspan.formats.names import format_hint
from arcspan.formats.options import WriteOptions

# A no-break space is part of a word only inside it; treebanks also use it between brackets.
_WORD = r"[^\s()]++(?:[^\S\t-\r ]++[^\s()]++)*+"
# An opening bracket with its label and, if it is a tag node, its word; or any other item.
_ITEM = re.compile(rf"\(\s*+([^\s()]*+)(?:\s++({_WORD})\s*+\))?|(\)|{_WORD})")
_OPENING = re.compile(r"\(\s*([^\s()]*)")
_BRACKET = re.compile(r"[()]")
_REMARKS = ("#", "*x*")  # the Penn Treebank's copyright notice is framed in *x*
_PIECE_CHARACTERS = 1 << 16
_LABELS = BoundedCache(str)


def parse_tree(text: str) -> tuple[Brackets, list[str]]:
    """The one tree in `text` and its leaves, still escaped. Errors do not carry a place."""
    tree = Brackets([], [], [], [])
    labels, starts, ends, tags = tree.labels, tree.starts, tree.ends, tree.tags
    leaves: list[str] = []
    opened: list[int] = []
    empty = None
    for label, leaf, other in _ITEM.findall(text):
        if not opened and (other or labels or leaves):
            raise DataError(f"{excerpt(other or '(' + label)} stands outside the tree")
        if leaf:
            tags.append(_LABELS[label])
            leaves.append(leaf)
        elif other == ")":
            phrase = opened.pop()
            ends[phrase] = len(leaves)
            if starts[phrase] == len(leaves):
                empty = labels[phrase]
        elif other:
            tags.append(None)
            leaves.append(other)
        else:
            opened.append(len(labels))
            labels.append(_LABELS[label])
            starts.append(len(leaves))
            ends.append(0)
            if len(opened) > limits.TREE_DEPTH:
                raise DataError(f"the tree is over the limit of {limits.TREE_DEPTH:,} levels")
    if opened:
        raise DataError(_unclosed(len(opened)))
    if not leaves:
        if not labels:
            raise DataError("there is no tree")
        return Brackets(labels[:1], [0], [0], []), []
    if empty is not None:
        raise DataError(f"the bracket {excerpt(f'({empty})')} has a label or a word missing")
    return tree, leaves


def _unclosed(count: int) -> str:
    return f"the tree that starts here lacks {count} closing bracket{'s' * (count > 1)}"


def split_trees(
    chunks: Iterable[str], source: str, lines_before: int = 0
) -> Iterator[tuple[int, str] | DataError]:
    """Yield the first line and the text of each tree, or a fault, and go on after it.

    A bracket in the first column of an unfinished tree starts a new tree if it is a root wrapper,
    or if the earlier trees show that this file indents the lines that continue a tree.
    `lines_before` counts the lines of the file above `chunks`.
    """
    held: list[str] = []
    depth = size = first_line = last_line = skipped_line = 0
    indents: bool | None = None
    lost = False  # skipping stray text, until a line starts with a bracket
    for number, piece in split_lines(chunks, _PIECE_CHARACTERS):
        number += lines_before
        new_line, last_line = number != last_line, number
        if new_line and not depth and piece.startswith(_REMARKS):
            skipped_line = number
        if new_line and (opening := _OPENING.match(piece)):
            lost = False
            if depth and (indents or opening[1] in WRAPPERS):
                yield DataError(_unclosed(depth), source, first_line)
                depth = 0
            elif depth:
                indents = False
        if lost or number == skipped_line:
            continue
        if depth and new_line:
            held.append("\n")
            size += 1
        position = 0
        for match in _BRACKET.finditer(piece):
            if not depth:
                if match[0] == ")" or piece[position : match.start()].strip():
                    break
                held, size, first_line, position = [], 0, number, match.start()
            depth += 1 if match[0] == "(" else -1
            if not depth:
                yield first_line, "".join(held) + piece[position : match.end()]
                position = match.end()
                indents = indents is not False
        rest = piece[position:]
        if depth:
            held.append(rest)
            size += len(rest)
            if depth > limits.TREE_DEPTH or size > limits.SENTENCE_CHARACTERS:
                yield DataError(
                    f"the tree that starts here is not closed within the limits of "
                    f"{limits.TREE_DEPTH:,} levels and {limits.SENTENCE_CHARACTERS:,} characters",
                    source,
                    first_line,
                )
                depth, lost = 0, True
        elif rest := rest.strip():
            cause = f"{excerpt(rest)} stands outside any tree{format_hint(rest, 'trees')}"
            if rest[0] == ")":
                cause = "there is a closing bracket too many"
                if 0 < first_line < number:
                    cause += f" in the tree that starts on line {first_line}"
            yield DataError(cause, source, number)
            lost = True
    if depth:
        yield DataError(_unclosed(depth), source, first_line)


def scan_trees(chunks: Iterable[str], source: str) -> Iterator[Sentence | DataError]:
    """Yield each tree as a sentence whose words are all its leaves, or the fault found instead."""
    for item in split_trees(chunks, source):
        if isinstance(item, DataError):
            yield item
            continue
        line, text = item
        try:
            brackets, leaves = parse_tree(text)
        except DataError as error:
            yield error.at(source, line)
            continue
        columns = Columns.of(list(map(unescape, leaves)))
        columns.xpos = list(brackets.tags)
        yield Sentence(columns, brackets=brackets, line=line)


def write_trees(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    for document in documents:
        lines = []
        for sentence in repeated(document.sentences):
            if sentence.brackets is None:
                raise DataError(
                    f"the sentence {excerpt(sentence.text)} has no constituency tree to write",
                    document.source,
                    sentence.line,
                )
            lines += [*heading(sentence), sentence.brackets.spelled(sentence.columns.form)]
        yield "\n".join([*lines, ""])


def word_difference(leaves: list[str], forms: list[str]) -> str | None:
    """How a tree's leaves differ from a sentence's words, apart from escapes; None if not."""
    if leaves == forms:
        return None
    for number, (leaf, form) in enumerate(zip(leaves, forms, strict=False), 1):
        if leaf != form and escape(leaf) != escape(form):
            return f"leaf {number} is {excerpt(leaf)} but word {number} is {excerpt(form)}"
    if len(leaves) != len(forms):
        return f"it has {len(leaves)} leaves for {len(forms)} words"
    return None


def attach_trees(
    sentences: Iterable[Sentence], tree_sentences: Iterable[Sentence], source: str
) -> Iterator[Sentence]:
    """Give each sentence the next tree, normalised. `source` names the file of trees.

    Trees and sentences without words are passed over.
    """
    trees = (tree for tree in map(normalise, tree_sentences) if len(tree))
    count = 0
    for sentence in sentences:
        if not len(sentence):
            continue
        name = f"sentence {count + 1}"
        if sentence.id:
            name += f" (sent_id {sentence.id})"
        elif sentence.line:
            name += f" (its line {sentence.line})"
        tree = next(trees, None)
        if tree is None:
            raise DataError(f"ends after {count} trees, with none for {name}", source)
        if difference := word_difference(tree.columns.form, sentence.columns.form):
            raise DataError(f"the tree does not fit {name}: {difference}", source, tree.line)
        count += 1
        yield replace(sentence, brackets=tree.brackets, alternatives=[])
    if (extra := next(trees, None)) is not None:
        raise DataError(f"a tree is left over after all {count} sentences", source, extra.line)
