"""The table of a word's columns.

Each field of `Columns` after `form` is also an attribute of `Word`, a key of a saved word, a column
in Parquet, pandas and CSV, and a name that `keep` takes. Adding a field adds all of these.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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
CONFIDENCE_KEY = "Confidence"  # in MISC
ENTITY_CONFIDENCE_KEY = "EntityConfidence"  # in MISC of an entity's first word
# The columns of a table of words, with the types of their values. Programs may count CSV's columns,
# so those that CoNLL-U lacks come after the offsets.
WORD_FIELDS: dict[str, type] = {
    "id": int,
    "text": str,
    **{column.name: column.kind for column in COLUMNS if not column.misc_key},
    "confidence": float,
    "start_char": int,
    "end_char": int,
    **{column.name: column.kind for column in MISC_COLUMNS},
    "entity_confidence": float,
}


def misc_value(misc: str | None, key: str) -> str | None:
    """The value of the first `key=value` in a MISC field."""
    _, found, rest = f"|{misc}".partition(f"|{key}=")
    return rest.partition("|")[0] if found else None


def any_misc_has(miscs: Sequence[str | None], key: str) -> bool:
    """A quick test that is true if some MISC field has the key, and seldom otherwise."""
    return f"{key}=" in "".join(filter(None, miscs))


def stated_value(misc: str | None, column: Column) -> str | None:
    """A word's value in a column that MISC holds. `_` says that it is missing."""
    value = misc_value(misc, column.misc_key)
    return None if value == "_" else value or column.implied


def stated_column(miscs: Sequence[str | None], column: Column) -> list[Any]:
    """The values that MISC holds of a column. A sentence that states none lacks the column."""
    key = column.misc_key
    if any_misc_has(miscs, key) and any(misc_value(misc, key) for misc in miscs):
        return [stated_value(misc, column) for misc in miscs]
    return [None] * len(miscs)


def with_stated_value(misc: str | None, column: Column, value: str | None) -> str | None:
    """A MISC field that states a word's value in the column. One that already does is unchanged."""
    if stated_value(misc, column) == value:
        return misc
    return with_misc_value(misc, column.misc_key, None if value == column.implied else value)


def without_misc_keys(miscs: list[str | None], keys: Iterable[str]) -> list[str | None]:
    """The MISC column without some keys. It is a copy if any key is given."""
    for key in keys:
        miscs = [with_misc_value(x, key, None) if x and key in x else x for x in miscs]
    return miscs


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
