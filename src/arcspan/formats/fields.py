"""The other fields of users' records, as columns of a table.

A value stands in its field's own column if it reads back from there unchanged. Any other value goes
into the column `record`, as JSON, so that no mixture of types can stop a run or lose a value.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import msgspec
import pyarrow as pa

from arcspan.document import DataError
from arcspan.formats.records import Row

Record = dict[str, Any]
Types = dict[str, Any]  # each field's Arrow type, or None if its values share none

REST = "record"
RESERVED = ("arcspan", "id", "part", "start_char", "segmentation", "text", "sentences", REST)
_MOST_COLUMNS = 200
_LONGEST_TYPE = 2000  # as Arrow prints it; an object whose keys are data has no end of fields
_DEEPEST_TYPE = 20
_REFUSALS = (pa.ArrowException, TypeError, ValueError, OverflowError, NotImplementedError)


def _storable(kind: Any) -> Any:
    name = str(kind)
    simple = len(name) <= _LONGEST_TYPE and name.count("list<") <= _DEEPEST_TYPE
    return kind if simple and "struct<>" not in name else None


def plain_type(kind: Any) -> Any:
    """The type in which a column is carried: without nanoseconds, and tensors as lists."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if isinstance(kind, pa.FixedShapeTensorType):
        return reduce(lambda inner, _: pa.list_(inner), kind.shape, kind.value_type)
    if isinstance(kind, pa.ExtensionType):  # of another library, such as Ray's tensors
        return plain_type(kind.storage_type)
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, plain_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(plain_type(kind.key_type), plain_type(kind.item_type))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.list_(plain_type(kind.value_type))
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def field_types(records: Sequence[Record]) -> Types:
    """The types that the fields had in a table, if they still fit; else those of the values."""
    tables = {id(record.types): record.types for record in records if isinstance(record, Row)}
    stated = common_types(tables.values())
    names = dict.fromkeys(name for record in (stated, *records) for name in record)
    usable = [x for x in names if isinstance(x, str) and x.isprintable() and x not in RESERVED]
    types: Types = dict.fromkeys(usable[:_MOST_COLUMNS])
    for name in types:
        values, kind = [record.get(name) for record in records], stated.get(name)
        with suppress(*_REFUSALS):
            fits = kind is not None and _column(values, kind) is not None
            types[name] = _storable(kind if fits else pa.array(values).type)
    return types


def common_types(found: Iterable[Mapping[str, Any]]) -> Types:
    """The types that hold the values of several tables, such as floats for integers and floats."""
    types: Types = {}
    for each in found:
        for name, kind in each.items():
            if name not in types and len(types) < _MOST_COLUMNS:
                types[name] = kind
            elif types.get(name) is not None and kind != types[name]:
                old, types[name] = types[name], None
                with suppress(*_REFUSALS):
                    both = [pa.schema([(name, old)]), pa.schema([(name, kind)])]
                    wider = pa.unify_schemas(both, promote_options="permissive")
                    types[name] = _storable(wider.field(0).type)
    return types


def _same(value: Any, stored: Any) -> bool:
    """Equality, where a missing key counts as null. Arrow would spell out a string as a list."""
    if isinstance(value, dict) and isinstance(stored, dict):
        return all(_same(value.get(key), stored.get(key)) for key in value.keys() | stored.keys())
    if isinstance(value, list | tuple) and isinstance(stored, list):
        return len(value) == len(stored) and all(map(_same, value, stored))
    equal = value == stored or (value != value and stored != stored)  # NaN
    return bool(equal) and isinstance(value, bool) == isinstance(stored, bool)


def _column(values: list[Any], kind: Any) -> Any:
    """The values as an array of the type; None unless it holds every one faithfully."""
    with suppress(*_REFUSALS):
        array = pa.array(values, kind)
        if _same(values, array.to_pylist()):
            return array
    return None


def field_columns(records: Sequence[Record], types: Mapping[str, Any]) -> dict[str, Any]:
    """An array for each field that has a type, and last the JSON of what they do not hold."""
    rests = list(map(dict, records))
    columns = {}
    for name, kind in types.items():
        if kind is None:
            continue
        array = _column([record.get(name) for record in records], kind)
        fitting = [array is not None or _column([x.get(name)], kind) is not None for x in records]
        values = [
            x.pop(name, None) if fits else None for x, fits in zip(rests, fitting, strict=True)
        ]
        columns[name] = pa.array(values, kind) if array is None else array
    try:
        texts = [json.dumps(rest, default=msgspec.to_builtins) if rest else None for rest in rests]
    except (TypeError, ValueError, RecursionError) as error:
        raise DataError(f"the document's record is not JSON data: {error}") from None
    return columns | {REST: pa.array(texts, pa.string())}


def record_of(row: Record) -> Record:
    """The record that `field_columns` spread over a row."""
    record = {name: x for name, x in row.items() if name not in RESERVED and x is not None}
    try:
        return record | json.loads(row.get(REST) or "{}")
    except (TypeError, ValueError, RecursionError):
        raise DataError(f"the saved document is damaged: {REST} is not a JSON object") from None
