"""Finding every fault in a file, each with its line.

The rules are those of CoNLL-U itself. Tags and relations are left to each treebank.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, takewhile
from typing import NamedTuple

from arcspan.document import DataError, Sentence
from arcspan.document.comments import TREE_CONFIDENCE_KEY, TREE_KEY, comment_lines
from arcspan.document.errors import excerpt
from arcspan.document.head_faults import head_faults
from arcspan.document.sentence import comment_key, space_follows
from arcspan.document.tree import unescape
from arcspan.document.values import is_root
from arcspan.formats import limits
from arcspan.formats.conllu_reader import HEADINGS, comment_tree
from arcspan.formats.reading import scan_treebank
from arcspan.formats.trees import word_difference
from arcspan.system.paths import FilePath, source_name

Fault = tuple[int, str]  # the number of lines below the sentence's first, and the cause
_FEATURES = re.compile(r"[^\s=|]++=[^\s=|]++(?:\|[^\s=|]++=[^\s=|]++)*+")
_SPACE_AFTER = ("SpaceAfter=No", "SpaceAfter=Yes")  # some treebanks spell out the default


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
        for item in scan_treebank(path, format, encoding, text_field):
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
    """Why a sentence's heads are not a tree. A missing head is no fault."""
    faults = list(head_faults(sentence.columns.head))
    return _located(sentence, source, _at_words(sentence, faults)) if faults else []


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
        below = list(map(comment_key, comment_lines(sentence))).index("sent_id")
        return [(below, f"the sentence that starts on line {lines_of_ids[id]} has the same id")]
    if id:
        if len(lines_of_ids) >= limits.REMEMBERED_IDS:
            lines_of_ids.clear()
        lines_of_ids[id] = sentence.line
    return []


def _all_faults(sentence: Sentence) -> list[Fault]:
    by_word = [*head_faults(sentence.columns.head), *_relation_faults(sentence)]
    return sorted(
        [*_comment_faults(sentence), *_at_words(sentence, by_word), *_row_faults(sentence)]
    )


def _relation_faults(sentence: Sentence) -> Iterator[tuple[int, str]]:
    columns = sentence.columns
    for index, (head, relation) in enumerate(zip(columns.head, columns.deprel, strict=True)):
        if head is not None and relation is not None:
            if head == 0 and not is_root(relation):
                yield index, f"word {index + 1} has head 0 but the relation {excerpt(relation)}"
            elif head != 0 and relation == "root":
                yield index, f"word {index + 1} has the relation root but head {head}"


def _comment_faults(sentence: Sentence) -> Iterator[Fault]:
    seen = set()
    for index, comment in enumerate(comment_lines(sentence)):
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


class _Row(NamedTuple):
    """A word, a multiword token or an empty node. `fields` has the columns that are not `_`."""

    id: str
    fields: dict[str, str]
    is_token: bool = False  # whether it stands in the text, unlike a multiword token's words

    @classmethod
    def of(cls, values: Iterable[object], is_token: bool = False) -> _Row:
        pairs = zip(HEADINGS, values, strict=False)
        fields = {k: str(v) for k, v in pairs if v not in (None, "_") or k == "FORM"}
        return cls(fields.get("ID", ""), fields, is_token)


def _rows(sentence: Sentence) -> Iterator[_Row]:
    """A sentence's rows, in the order of the file."""
    x, covered = sentence.columns, 0
    words = zip(
        x.form, x.lemma, x.upos, x.xpos, x.feats, x.head, x.deprel, x.deps, x.misc, strict=True
    )
    multiwords = {token.start: token for token in sentence.multiwords}
    nodes = defaultdict(list)
    for node in sentence.empty_nodes:
        nodes[node.after].append(_Row.of(node.row.split("\t")))
    yield from nodes.get(0, ())
    for index, word in enumerate(words):
        if token := multiwords.get(index):
            id, covered = f"{index + 1}-{token.end}", token.end
            yield _Row.of([id, token.form, *token.middle.split("\t"), token.misc], True)
        yield _Row.of([index + 1, *word], index >= covered)
        yield from nodes.get(index + 1, ())


def _at_words(sentence: Sentence, by_word: list[tuple[int, str]]) -> list[Fault]:
    """Turn the index of each fault's word into the place of its row."""
    if not by_word:
        return []
    places = [at for at, row in enumerate(_rows(sentence)) if row.id.isdigit()]
    above = len(comment_lines(sentence))
    return [(above + places[index], cause) for index, cause in by_word]


def _row_faults(sentence: Sentence) -> list[Fault]:
    rows = list(_rows(sentence))
    nodes = {"0", *(row.id for row in rows if "-" not in row.id)}
    faults = [
        (at, cause)
        for at, row in enumerate(rows)
        for cause in (*_field_faults(row), *_feature_faults(row), *_deps_faults(row, nodes))
    ]
    faults += [*_numbering_faults(rows), *_spacing_faults(rows, sentence.comment("text"))]
    faults += _unreached(rows, nodes)
    above = len(comment_lines(sentence))
    return [(above + at, cause) for at, cause in faults]


def _repeated(values: list[str]) -> list[str]:
    unique = len(set(values)) == len(values)
    return [] if unique else [value for value, count in Counter(values).items() if count > 1]


def _field_faults(row: _Row) -> Iterator[str]:
    if row.fields.get("FORM", "").isspace():
        yield f"word {row.id} is only white space"
    for name in ("UPOS", "XPOS", "DEPREL", "DEPS"):
        if (value := row.fields.get(name)) and value.split() != [value]:
            yield f"{name} is {excerpt(value)}, with white space"
    if "." in row.id:
        for name in row.fields.keys() & {"HEAD", "DEPREL"}:
            yield f"the empty node {row.id} has a {name}; its arcs belong in DEPS"
    elif "-" in row.id:
        for name in row.fields.keys() & set(HEADINGS[2:-1]):
            if (name, row.fields[name]) != ("FEATS", "Typo=Yes"):
                yield f"the multiword token {row.id} has a {name}, which belongs to its words"
    for item in row.fields.get("MISC", "").split("|"):
        if item.startswith("SpaceAfter=") and item not in _SPACE_AFTER:
            yield f"MISC holds {excerpt(item)}, which is not SpaceAfter=No"
        elif item == "SpaceAfter=No" and not row.is_token:
            yield f"{row.id} is not a token of the text, so it cannot have SpaceAfter=No"


def _feature_faults(row: _Row) -> Iterator[str]:
    if not (feats := row.fields.get("FEATS")):
        return
    if not _FEATURES.fullmatch(feats):
        yield f"FEATS is {excerpt(feats)}, not Name=Value pairs joined by |"
        return
    pairs = [feature.split("=") for feature in feats.split("|")]
    for name in _repeated([name for name, _ in pairs]):
        yield f"FEATS repeats the feature {excerpt(name)}"
    for name, values in pairs:
        for value in _repeated(values.split(",")):
            yield f"FEATS repeats the value {excerpt(value)} of {excerpt(name)}"


def _arcs(row: _Row) -> list[str]:
    return row.fields["DEPS"].split("|") if "DEPS" in row.fields and "-" not in row.id else []


def _deps_faults(row: _Row, nodes: set[str]) -> Iterator[str]:
    for arc in _arcs(row):
        head, _, relation = arc.partition(":")
        if head not in nodes or not relation:
            yield f"DEPS holds {excerpt(arc)}, not a node of the sentence and a relation"
        elif head == row.id:
            yield f"DEPS holds {excerpt(arc)}, an arc from the node to itself"
    for arc in _repeated(_arcs(row)):
        yield f"DEPS repeats {excerpt(arc)}"


def _unreached(rows: list[_Row], nodes: set[str]) -> Iterator[Fault]:
    """A node that DEPS does not connect to the root. A partly annotated graph is not checked."""
    dependents = defaultdict(list)
    for row in rows:
        if row.id in nodes and (not _arcs(row) or any(_deps_faults(row, nodes))):
            return
        for arc in _arcs(row):
            dependents[arc.partition(":")[0]].append(row.id)
    reached = ["0"]
    for node in reached:  # grows as the search goes on
        reached += dependents.pop(node, ())
    unreached = nodes.difference(reached)
    for at, row in enumerate(rows):
        if row.id in unreached:
            yield at, f"in DEPS, no path leads from the root to node {row.id}"
            return


def _numbering_faults(rows: list[_Row]) -> Iterator[Fault]:
    counts: Counter[str] = Counter()
    for at, row in enumerate(rows):
        word, dot, _ = row.id.partition(".")
        if dot:
            counts[word] += 1
            if row.id != (due := f"{word}.{counts[word]}"):
                yield at, f"the empty node is {row.id} where {due} is due"


def _spacing_faults(rows: list[_Row], text: str | None) -> Iterator[Fault]:
    """Where `SpaceAfter` contradicts the text comment, if that otherwise matches the tokens."""
    tokens = [(at, row.fields) for at, row in enumerate(rows) if row.is_token]
    forms = ["".join(fields.get("FORM", "").split()) for _, fields in tokens]
    if not text or "".join(text.split()) != "".join(forms) or not all(forms):
        return
    spaces = set(accumulate(map(len, text.split())))
    for (at, fields), end in zip(tokens[:-1], accumulate(map(len, forms)), strict=False):
        form, spaced = excerpt(fields["FORM"]), end in spaces
        if spaced and not space_follows(fields.get("MISC")):
            yield at, f"{form} has SpaceAfter=No, but a space follows it in the text comment"
        elif not spaced and space_follows(fields.get("MISC")):
            yield at, f"{form} lacks SpaceAfter=No, but no space follows it in the text comment"
