"""Documents as an Arrow table: a row for each, with the keys of a saved document as columns.

Each other field of a user's records gets a column too. A value that would not read back from it
unchanged goes into the column `record`, as JSON, so no mixture of types stops a run or loses data.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import accumulate, chain
from typing import Any

import msgspec
import pyarrow as pa

from arcspan.document import DataError, Document, Sentence
from arcspan.document.columns import COLUMNS
from arcspan.document.ranking import repeated
from arcspan.formats.records import Row
from arcspan.formats.saved import (
    load_document,
    phrase_columns,
    save_document,
    save_outline,
    word_columns,
)

_SURROGATE = re.compile("[\ud800-\udfff]")
_TEXT, _TEXTS = pa.string(), pa.list_(pa.string())
_SMALL, _LARGE, _REAL = pa.int32(), pa.int64(), pa.float64()
Record = dict[str, Any]
Types = dict[str, Any]  # each field's Arrow type, or None if its values share none

REST = "record"
RESERVED = ("arcspan", "id", "part", "start_char", "segmentation", "text", "sentences", REST)
_MOST_COLUMNS = 200
# In characters of the printed type. Objects whose keys are data would give a struct without limit.
_LONGEST_TYPE = 2000
_DEEPEST_TYPE = 20
_REFUSALS = (pa.ArrowException, TypeError, ValueError, OverflowError, NotImplementedError)


def _list_of(**fields: Any) -> Any:
    return pa.list_(pa.struct(fields))


_WORDS = _list_of(
    id=_SMALL,
    text=_TEXT,
    **{column.name: {str: _TEXT, int: _SMALL}[column.kind] for column in COLUMNS},
    start_char=_LARGE,
    end_char=_LARGE,
    confidence=_REAL,
)
_PHRASES = _list_of(label=_TEXT, start=_SMALL, end=_SMALL, confidence=_REAL)
_SENTENCES = _list_of(
    id=_TEXT,
    text=_TEXT,
    rank=_SMALL,
    score=_REAL,
    comments=_TEXTS,
    words=_WORDS,
    multiwords=_list_of(
        first=_SMALL, last=_SMALL, text=_TEXT, misc=_TEXT, start_char=_LARGE, columns=_TEXTS
    ),
    empty_nodes=_list_of(after=_SMALL, columns=_TEXTS),
    constituency=pa.struct({"tree": _TEXT, "phrases": _PHRASES, "tags": _TEXTS}),
    entities=_list_of(
        text=_TEXT,
        type=_TEXT,
        start=_SMALL,
        end=_SMALL,
        start_char=_LARGE,
        end_char=_LARGE,
        confidence=_REAL,
    ),
    confidence=_REAL,
)
SCHEMA = pa.schema(
    {
        "arcspan": _SMALL,
        "id": _TEXT,
        "part": _SMALL,
        "start_char": _LARGE,
        "segmentation": _TEXT,
        "text": _TEXT,
        "sentences": _SENTENCES,
    }
)


def _array(values: list[Any], kind: Any) -> Any:
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:  # Parquet's strings are UTF-8, which has no lone surrogates
        text = _SURROGATE.sub("\ufffd", json.dumps(values, ensure_ascii=False))
        return pa.array(json.loads(text), kind)


def _lists(lengths: Iterable[int], values: Any) -> Any:
    return pa.ListArray.from_arrays(pa.array(accumulate(lengths, initial=0), _SMALL), values)


def _lists_of_rows(tables: Sequence[Sequence[Sequence[Any]]], kind: Any) -> Any:
    """An array with a list of structs for each table, which is given as its columns."""
    fields = list(kind.value_type)
    arrays = [
        _array(list(chain.from_iterable(table[index] for table in tables if table)), field.type)
        for index, field in enumerate(fields)
    ]
    lengths = (len(table[0]) if table else 0 for table in tables)
    return _lists(lengths, pa.StructArray.from_arrays(arrays, fields=fields))


def _replaced(structs: Any, **arrays: Any) -> Any:
    """An array of structs, with other values for some of its fields."""
    fields = list(structs.type)
    columns = [arrays.get(field.name, structs.field(field.name)) for field in fields]
    return pa.StructArray.from_arrays(columns, fields=fields, mask=structs.is_null())


def _sentence_array(sentences: Sequence[Sentence]) -> Any:
    """Words and phrases go in as columns, which is several times faster than as rows."""
    outlines = msgspec.to_builtins(list(map(save_outline, sentences)))
    array = _array(outlines, _SENTENCES.value_type)
    phrases = [phrase_columns(each.brackets) if each.brackets else () for each in sentences]
    trees = _replaced(array.field("constituency"), phrases=_lists_of_rows(phrases, _PHRASES))
    words = _lists_of_rows(list(map(word_columns, sentences)), _WORDS)
    return _replaced(array, words=words, constituency=trees)


def table_of(documents: Sequence[Document], types: Types | None = None) -> Any:
    """The documents as a table. `types` are those of the records' fields, or else inferred."""
    bare = [save_document(replace(each, record={}, sentences=[])) for each in documents]
    rows = _array(msgspec.to_builtins(bare), pa.struct(list(SCHEMA)))
    groups = [list(repeated(document.sentences)) for document in documents]
    sentences = _lists(map(len, groups), _sentence_array(list(chain.from_iterable(groups))))
    table = pa.Table.from_struct_array(_replaced(rows, sentences=sentences))
    records = [document.record for document in documents]
    return _with_fields(table, records, field_types(records) if types is None else types)


def _with_fields(table: Any, records: Sequence[Record], types: Types) -> Any:
    own = dict(zip(SCHEMA.names, table.select(SCHEMA.names).columns, strict=True))
    return pa.table(own | field_columns(records, types))


def types_in(schema: Any) -> Types:
    """The types of the columns that hold the records' fields."""
    return {field.name: field.type for field in schema if field.name not in RESERVED}


def retyped(table: Any, types: Types) -> Any:
    """The same documents, with these columns for their records' fields."""
    if list(types_in(table.schema).items()) == list(types.items()):
        return table
    rows = table.select([*types_in(table.schema), REST]).to_pylist()
    return _with_fields(table, list(map(record_of, rows)), types)


def row_document(row: Record, source: str) -> Document:
    """The document that a row of `table_of` holds. Errors do not carry a place."""
    saved = {name: row[name] for name in SCHEMA.names if name in row}
    # Arrow gives null for a missing rank or score, which a saved sentence may not hold. Both are
    # read from `comments` anyway.
    for each in saved["sentences"] if isinstance(saved.get("sentences"), list) else ():
        if isinstance(each, dict):
            each.pop("rank", None)
            each.pop("score", None)
    document = load_document(saved, source, 0)
    document.record = Row.like(row, record_of(row))
    for sentence in document.sentences:
        sentence.line = None
    return document


def _storable(kind: Any) -> Any:
    """The type, or None if it is too large for a column or Parquet cannot hold it."""
    name = str(kind)
    simple = len(name) <= _LONGEST_TYPE and name.count("list<") <= _DEEPEST_TYPE
    return kind if simple and "struct<>" not in name else None


def plain_type(kind: Any) -> Any:
    """The type that arcspan writes a column in: without nanoseconds, and tensors as lists."""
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
    """Whether Arrow kept a value, and did not, say, turn a string into a list of characters.

    A missing key equals a null one.
    """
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
    """An array for each field that has a type, and then `record`, with all other values as JSON."""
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
