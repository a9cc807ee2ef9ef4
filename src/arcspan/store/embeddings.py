"""The tables of embeddings in a model's folder. Each family says where its own lie."""

from __future__ import annotations

from collections.abc import Callable

from arcspan.document import UsageError
from arcspan.formats.vectors import Embeddings
from arcspan.store.families import FAMILIES, family_of, imported
from arcspan.store.folder import ModelFolder

TableReader = Callable[[ModelFolder, str], Embeddings]  # given the name of a table


def no_table(folder: ModelFolder, table: str, reason: str) -> UsageError:
    return UsageError(f"the model {folder.path.name} has no vectors for {table}: {reason}")


def read_table(folder: ModelFolder, table: str) -> Embeddings:
    """The words, tags or labels with their vectors, the frequent entries first."""
    family = family_of(folder)
    if not family.embeddings:
        others = ", ".join(name for name, other in FAMILIES.items() if other.embeddings)
        raise no_table(folder, table, f"only these families may give them: {others}")
    if table not in family.tables:
        raise no_table(folder, table, "it is not a parser of dependencies")
    read: TableReader = imported(family.embeddings)
    with folder.reading():
        names, values = read(folder, table)
        if values.ndim != 2 or len(names) != len(values):
            raise ValueError(f"the {table} do not fit their vectors")
    return Embeddings(names, values)
