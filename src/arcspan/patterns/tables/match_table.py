"""A table with a row for each match."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from tempfile import TemporaryFile
from typing import Any

from arcspan.formats.csv_writer import DELIMITERS, row
from arcspan.patterns.matches import Match
from arcspan.patterns.pattern import Pattern
from arcspan.patterns.reports import CONTEXT_WORDS, in_context, named_texts
from arcspan.patterns.tables.cells import field_column, field_text, node_column, value_cell
from arcspan.patterns.tables.keys import FIRST_NODE, attribute_of

MOST_FIELDS = 200  # with a column of their own; the others share one
_OTHER_FIELDS = "other_fields"


def match_table(
    matches: Iterable[Match], pattern: Pattern, format: str, *, fields: bool = True
) -> Iterator[str]:
    """The lines of the table.

    Any record may bring a new field, so with `fields` the rows wait in a temporary file until the
    header is known.
    """
    header = _header(pattern)
    if not fields:
        yield row(header, format)
        yield from (row(_values(match), format) for match in matches)
        return
    columns, origin, cells, delimiter = _FieldColumns(), None, "", DELIMITERS[format]
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as spool:
        for match in matches:
            if match.origin is not origin:
                origin = match.origin
                cells = "".join(
                    delimiter + value_cell(x, format) for x in columns.of(origin.record)
                )
            spool.write(f"{len(columns.names)} {row(_values(match), format)[:-1]}{cells}\n")
        for name in columns.names:
            header.append(field_column(name, header))
        yield row(header, format)
        spool.seek(0)
        for line in spool:
            written, _, rest = line[:-1].partition(" ")
            yield f"{rest}{delimiter * (len(columns.names) - int(written))}\n"


def _header(pattern: Pattern) -> list[str]:
    """Programs may count columns, so the lemmas and the fields follow `sentence`."""
    header = ["file", "sent_id", "start_char", "end_char", "label", FIRST_NODE, "sentence"]
    nodes = [FIRST_NODE]
    for name in pattern.names + pattern.relation_names:
        header.insert(-1, node_column(name, header))
        nodes += [header[-2]] * (name in pattern.names)
    return [*header, *(f"{node}.lemma" for node in nodes), field_column("doc_id", header)]


def _values(match: Match) -> list[object]:
    node, sentence = match.node, match.sentence
    short = len(sentence) <= CONTEXT_WORDS
    has_lemmas = any(sentence.columns.lemma)  # without them, no head word need be found
    return [
        match.source,
        match.sentence_id,
        match.start_char,
        match.end_char,
        attribute_of(node, "label"),
        node.text,
        *named_texts(match).values(),
        sentence.text if short else "".join(in_context(sentence, *match.span)),
        *(attribute_of(x, "lemma") if has_lemmas else "" for x in (node, *match.named.values())),
        match.document_id,
    ]


class _FieldColumns:
    """The fields in the order in which they first appear."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._own: dict[str, None] = {}  # the fields that have a column

    def of(self, record: Mapping[str, Any]) -> list[str]:
        """A text for each of `names`, after the record's new fields have joined them."""
        others = {}
        for name, value in record.items():
            if name not in self._own and len(self.names) < MOST_FIELDS:
                self._own[name] = None
                self.names.append(name)
            elif name not in self._own:
                others[name] = value
                self.names[MOST_FIELDS:] = [_OTHER_FIELDS]
        texts = [field_text(record.get(name)) for name in self._own]
        return texts + [field_text(others or None)] * (len(self.names) > MOST_FIELDS)
