"""Faults in the fields of a sentence's rows: its words, multiword tokens and empty nodes.

These are the rules of CoNLL-U itself. Its tags and relations are left to each treebank.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from arcspan.document import Sentence
from arcspan.document.sentence import space_follows
from arcspan.formats.conllu_reader import COLUMNS
from arcspan.formats.values import excerpt

Fault = tuple[int, str]  # the number of lines below the sentence's first, and the cause
_FEATURES = re.compile(r"[^\s=|]++=[^\s=|]++(?:\|[^\s=|]++=[^\s=|]++)*+")
_SPACE_AFTER = ("SpaceAfter=No", "SpaceAfter=Yes")  # some treebanks spell out the default


class _Row(NamedTuple):
    """`fields` has the columns that are not `_`, by name."""

    id: str
    fields: dict[str, str]
    is_token: bool = False  # whether it stands in the text, unlike a multiword token's words

    @classmethod
    def of(cls, values: Iterable[object], is_token: bool = False) -> _Row:
        pairs = zip(COLUMNS, values, strict=False)
        fields = {k: str(v) for k, v in pairs if v not in (None, "_") or k == "FORM"}
        return cls(fields.get("ID", ""), fields, is_token)


def _rows(sentence: Sentence) -> Iterator[_Row]:
    """In the order of the file."""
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


def at_words(sentence: Sentence, by_word: list[tuple[int, str]]) -> list[Fault]:
    """Turn the index of each fault's word into the place of its row."""
    if not by_word:
        return []
    places = [at for at, row in enumerate(_rows(sentence)) if row.id.isdigit()]
    return [(len(sentence.comments) + places[index], cause) for index, cause in by_word]


def row_faults(sentence: Sentence) -> list[Fault]:
    rows = list(_rows(sentence))
    nodes = {"0", *(row.id for row in rows if "-" not in row.id)}
    faults = [
        (at, cause)
        for at, row in enumerate(rows)
        for cause in (*_field_faults(row), *_feature_faults(row), *_deps_faults(row, nodes))
    ]
    faults += [*_numbering_faults(rows), *_spacing_faults(rows, sentence.comment("text"))]
    faults += _unreached(rows, nodes)
    return [(len(sentence.comments) + at, cause) for at, cause in faults]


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
        for name in row.fields.keys() & set(COLUMNS[2:-1]):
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
    """Only a graph with sound arcs for every node is judged, since annotation may be partial."""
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
    """Where `SpaceAfter` contradicts a text comment that has the right letters."""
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
