"""The table of a word's columns.

Each field of `Columns` after `form` is also an attribute of `Word`, a key of a saved word, a column
in Parquet, pandas and CSV, and a name that `keep` takes. Adding a field adds all of these.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple


class Column(NamedTuple):
    """What the formats and the parser need to know of one column."""

    name: str
    kind: type = str  # of a value: `str` or `int`
    keepable: bool = True  # whether `keep` can name it
    misc_key: str = ""  # for a column of strings that CoNLL-U lacks, its key in MISC
    implied: str | None = None  # the value that is left out of MISC, such as the entity tag O


@dataclass(slots=True)
class Columns:
    """A sentence's words, with a list for each column and None for a missing value.

    A field's metadata gives the properties of its `Column`. CoNLL-U's own columns come first, in
    its order, and any later one needs a `misc_key`.
    """

    form: list[str]
    lemma: list[str | None]
    upos: list[str | None]
    xpos: list[str | None]
    feats: list[str | None]
    head: list[int | None] = field(metadata={"kind": int})
    deprel: list[str | None]
    deps: list[str | None]
    misc: list[str | None] = field(metadata={"keepable": False})
    ner: list[str | None] = field(metadata={"misc_key": "NER", "implied": "O"})

    @classmethod
    def of(cls, forms: Sequence[str], misc: list[str | None] | None = None) -> Columns:
        """Columns with nothing but the forms, and MISC if it is given."""
        blanks: list[list[Any]] = [[None] * len(forms)] * len(COLUMNS)
        columns = cls(list(forms), *map(list.copy, blanks))
        if misc:
            columns.misc = misc
        return columns

    def copy(self) -> Columns:
        return Columns(list(self.form), *(list(getattr(self, name)) for name in COLUMN_NAMES))


COLUMNS = tuple(Column(each.name, **each.metadata) for each in fields(Columns)[1:])
COLUMN_NAMES = tuple(column.name for column in COLUMNS)
KEEPABLE_COLUMNS = tuple(column.name for column in COLUMNS if column.keepable)
MISC_COLUMNS = tuple(column for column in COLUMNS if column.misc_key)
# The attributes of a word that tables hold, with the types of their values.
WORD_FIELDS: dict[str, type] = {
    "id": int,
    "text": str,
    **{column.name: column.kind for column in COLUMNS},
    "confidence": float,
    "start_char": int,
    "end_char": int,
}


def misc_value(misc: str | None, key: str) -> str | None:
    """The value of the first `key=value` in a MISC field."""
    _, found, rest = f"|{misc}".partition(f"|{key}=")
    return rest.partition("|")[0] if found else None


def with_misc_value(misc: str | None, key: str, value: str | None) -> str | None:
    """Put `key=value` where the key stood in a MISC field, or last; None removes it."""
    if not misc:
        return None if value is None else f"{key}={value}"
    items = misc.split("|")
    stale = [index for index, item in enumerate(items) if item.startswith(key + "=")]
    items = [item for item in items if not item.startswith(key + "=")]
    if value is not None:
        items.insert(stale[0] if stale else len(items), f"{key}={value}")
    return "|".join(items) or None
