"""What a table is grouped by: the file, a document's id or field, or something of a match."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from arcspan.document import DataError, Tree, UsageError, Word
from arcspan.document.columns import misc_value
from arcspan.document.entity_tags import OUTSIDE, split_tag
from arcspan.document.errors import excerpt, listing
from arcspan.formats.records import field_named
from arcspan.patterns.matches import Match
from arcspan.patterns.origins import Origin
from arcspan.patterns.pattern import Pattern
from arcspan.patterns.semgrex import ATTRIBUTES
from arcspan.patterns.tables.cells import FIELD_PREFIX, field_column, field_text, node_column

FIRST_NODE = "match"
_IDS = ("id", "doc_id")
_ATTRIBUTES = ATTRIBUTES | {name: name for name in ("text", "lower", "label")}
_RELATION = "relation"  # the attribute of a key that is a named relation
_LISTED_FIELDS = 20


class DocumentKey(NamedTuple):
    """A field of the records, or with `field` None the file. `title` is as the user wrote it."""

    title: str
    field: str | None

    @property
    def is_id(self) -> bool:
        return (self.field or "").lower() in _IDS

    def value(self, file: str, origin: Origin) -> str:
        if self.field is None:
            return file
        if (name := field_named(origin.record, self.field)) is not None:
            return unicodedata.normalize("NFC", field_text(origin.record[name]).strip())
        return (origin.id or "") if self.is_id else ""


class MatchKey(NamedTuple):
    """An attribute of the node `name`, which is None for the first node, or a named relation."""

    title: str
    name: str | None
    attribute: str
    feature: str | None = None  # one key of FEATS or MISC

    def value(self, match: Match) -> str:
        if self.attribute == _RELATION:
            return match.relations[self.title] or ""
        node = match.node if self.name is None else match[self.name]
        text = attribute_of(node, self.attribute)
        if self.feature:
            text = misc_value(text, self.feature) or ""
        return unicodedata.normalize("NFC", text)


Key = DocumentKey | MatchKey


def attribute_of(node: Tree | Word | None, attribute: str) -> str:
    """A phrase has its own `text`, `lower` and `label`, and otherwise those of its head word."""
    if node is None:
        return ""
    if attribute in ("text", "lower"):
        return node.text if attribute == "text" else node.text.lower()
    if attribute == "label":
        return node.label if isinstance(node, Tree) else node.upos or node.xpos or ""
    if (word := node.head_word if isinstance(node, Tree) else node) is None:
        return ""
    if attribute == "ner":
        return split_tag(word.ner or OUTSIDE)[1]
    return str(getattr(word, "text" if attribute == "form" else attribute) or "")


def read_keys(texts: Iterable[str], pattern: Pattern | None) -> list[Key]:
    """The keys of `--by`. Without a pattern there are no nodes."""
    titles = [title.strip() for text in texts for title in text.split(",")]
    if "" in titles:
        raise UsageError("--by has an empty key; write it as in --by file or --by file,match.lemma")
    if repeated := [title for title in titles if titles.count(title) > 1]:
        raise UsageError(f"--by has the key {excerpt(repeated[0])} twice")
    return [_key(title, pattern) for title in titles]


def _key(title: str, pattern: Pattern | None) -> Key:
    name, dot, rest = title.partition(".")
    nodes = [FIRST_NODE, *pattern.names] if pattern else []
    if title == "file":
        return DocumentKey(title, None)
    if pattern and name in pattern.relation_names:
        if dot:
            raise UsageError(f"--by {title}: {name} is a relation, so its key is just {name}")
        return MatchKey(title, name, _RELATION)
    attribute, _, feature = (rest if dot else "text").partition(".")
    known = _ATTRIBUTES.get(attribute.lower())
    if name in nodes and known and (not feature or known in ("feats", "misc")):
        return MatchKey(title, None if name == FIRST_NODE else name, known, feature)
    if title.startswith(FIELD_PREFIX) and rest:
        return DocumentKey(title, rest)
    if name in nodes:
        raise UsageError(
            f"--by {title}: a node has no attribute {excerpt(rest)}; there are text, lower, label, "
            "word, lemma, upos, xpos (tag, pos), deprel, feats, feats.NAME, misc, misc.NAME, ner "
            "and idx"
        )
    if dot and known:
        cause = f"the pattern has no node {excerpt(name)}, only {', '.join(nodes)}"
        if pattern is None:
            cause = "the rows of --patterns are files or fields, not nodes"
        raise UsageError(f"--by {title}: {cause}; a field of this name is {FIELD_PREFIX}{title}")
    return DocumentKey(title, title)


def key_columns(keys: Sequence[Key], others: Sequence[str]) -> list[str]:
    """A header of the keys and then the `others`, in which no name repeats."""
    columns: list[str] = []
    for key in keys:
        distinct = field_column if isinstance(key, DocumentKey) else node_column
        columns.append(distinct(key.title, [*columns, *others]))
    return [*columns, *others]


class FieldCheck:
    """Finds out whether each field among some keys is in at least one record."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self.missing = [
            key.field
            for key in keys
            if isinstance(key, DocumentKey) and key.field and not key.is_id
        ]
        self._seen: dict[str, None] = {}

    def see(self, origin: Origin) -> None:
        if self.missing:
            self.missing = [x for x in self.missing if field_named(origin.record, x) is None]
            if len(self._seen) < _LISTED_FIELDS:
                self._seen |= dict.fromkeys(origin.record)

    def refuse_missing(self) -> None:
        if not self.missing:
            return
        name, fields = self.missing[0], listing(list(map(excerpt, self._seen)), _LISTED_FIELDS)
        found = f"the records have {fields}" if fields else "the input has no fields"
        example = name if name in _ATTRIBUTES else "lemma"
        raise DataError(
            f"--by: no record has the field {excerpt(name)}; {found}. "
            f"Other keys are file, id, and a node's attribute such as {FIRST_NODE}.{example}"
        )
