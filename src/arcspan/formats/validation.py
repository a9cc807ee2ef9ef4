"""Finding every fault in a file, each with its line."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from arcspan.document import DataError, Sentence
from arcspan.document.sentence import comment_key
from arcspan.document.tree import unescape
from arcspan.formats import limits
from arcspan.formats.conllu_reader import (
    TREE_CONFIDENCE_KEY,
    TREE_KEY,
    comment_tree,
)
from arcspan.formats.names import FilePath, source_name
from arcspan.formats.reading import scan
from arcspan.formats.row_faults import Fault, at_words, row_faults
from arcspan.formats.trees import word_difference
from arcspan.formats.values import excerpt


def validate(
    path: FilePath,
    format: str | None = None,
    *,
    encoding: str | None = None,
    text_field: str = "text",
) -> Iterator[DataError]:
    """Yield every fault of a file, going on after a malformed sentence, tree or record.

    A fault that hides the rest of the file, such as a wrong encoding, is the last.
    """
    source = source_name(path)
    lines_of_ids: dict[str, int | None] = {}
    try:
        for item in scan(path, format, encoding, text_field):
            if isinstance(item, DataError):
                yield item
            elif isinstance(item, Sentence):
                faults = _repeated_id(item, lines_of_ids) + _all_faults(item)
                yield from _located(item, source, sorted(faults))
            else:
                for sentence in item.sentences:  # a saved document is all on one line
                    faults = [(0, cause) for _, cause in _all_faults(sentence)]
                    yield from _located(sentence, source, faults)
    except DataError as error:
        yield error


def tree_faults(sentence: Sentence, source: str | None) -> list[DataError]:
    """What keeps a sentence's heads from being a tree, or a part of one if some are missing."""
    faults = list(_head_faults(sentence.columns.head))
    return _located(sentence, source, at_words(sentence, faults)) if faults else []


def _located(sentence: Sentence, source: str | None, faults: list[Fault]) -> list[DataError]:
    name = f" (sent_id {sentence.id})" if faults and sentence.id else ""
    first = sentence.line
    return [
        DataError(cause + name, source, None if first is None else first + below)
        for below, cause in faults
    ]


def _repeated_id(sentence: Sentence, lines_of_ids: dict[str, int | None]) -> list[Fault]:
    id = sentence.id
    if id in lines_of_ids:
        below = list(map(comment_key, sentence.comments)).index("sent_id")
        return [(below, f"the sentence that starts on line {lines_of_ids[id]} has the same id")]
    if id:
        if len(lines_of_ids) >= limits.REMEMBERED_IDS:
            lines_of_ids.clear()
        lines_of_ids[id] = sentence.line
    return []


def _all_faults(sentence: Sentence) -> list[Fault]:
    by_word = [*_head_faults(sentence.columns.head), *_relation_faults(sentence)]
    return sorted([*_comment_faults(sentence), *at_words(sentence, by_word), *row_faults(sentence)])


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:10])) + ", ..." * (len(numbers) > 10)


def _head_faults(heads: list[int | None]) -> Iterator[tuple[int, str]]:
    count = len(heads)
    roots = [word for word, head in enumerate(heads, 1) if head == 0]
    if len(roots) > 1:
        yield roots[1] - 1, f"the sentence has {len(roots)} roots: words {_listed(roots)}"
    walked_from = [0] * (count + 1)
    cause = "" if roots or None in heads else "the sentence has no root: "
    for first, head in enumerate(heads, 1):
        if head is not None and not 0 <= head <= count:
            yield first - 1, f"{cause}word {first} has head {head}, but there are {count} words"
            cause = ""
        path = []
        word: int | None = first
        while word is not None and 0 < word <= count and not walked_from[word]:
            walked_from[word] = first
            path.append(word)
            word = heads[word - 1]
        if word is not None and 0 < word <= count and walked_from[word] == first:
            cycle = sorted(path[path.index(word) :])
            if len(cycle) == 1:
                yield word - 1, f"{cause}word {word} is its own head, which is a cycle"
            else:
                yield cycle[0] - 1, f"{cause}the heads of words {_listed(cycle)} form a cycle"
            cause = ""


def _relation_faults(sentence: Sentence) -> Iterator[tuple[int, str]]:
    columns = sentence.columns
    for index, (head, relation) in enumerate(zip(columns.head, columns.deprel, strict=True)):
        if head is not None and relation is not None:
            if head == 0 and relation.partition(":")[0].lower() != "root":
                yield index, f"word {index + 1} has head 0 but the relation {excerpt(relation)}"
            elif head != 0 and relation == "root":
                yield index, f"word {index + 1} has the relation root but head {head}"


def _comment_faults(sentence: Sentence) -> Iterator[Fault]:
    seen = set()
    for index, comment in enumerate(sentence.comments):
        key, value = comment_key(comment), comment.partition("=")[2].strip()
        repeated = key in seen
        seen.add(key)
        if repeated and key in ("sent_id", "text", TREE_KEY):
            yield index, f"the sentence has a second {key} comment"
        elif key == "text":
            stated = "".join(value.split())
            spelled = "".join(sentence.spell(0, len(sentence)).split())
            if stated != spelled:
                same = sum(takewhile(bool, map(str.__eq__, stated, spelled)))
                found, wanted = excerpt(stated[same:]), excerpt(spelled[same:])
                yield index, f"the text comment goes on {found} where the tokens go on {wanted}"
        elif key == TREE_KEY:
            try:
                _, leaves = comment_tree(value, len(sentence))
            except DataError as error:
                yield index, f"in the constituency comment, {error.cause}"
                continue
            if difference := word_difference(list(map(unescape, leaves)), sentence.columns.form):
                yield index, f"the constituency comment does not fit the words: {difference}"
        elif key == TREE_CONFIDENCE_KEY and sentence.brackets and not sentence.brackets.confidences:
            yield index, f"{key} needs a number from 0 to 1 for each phrase of the tree"
