"""Checking a value that a program gives a word, and spelling it as CoNLL-U does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

from arcspan.document.errors import UsageError, excerpt

_LINE = re.compile(r"\S(?:[^\t-\r\x1c-\x1e\x85\u2028\u2029]*\S)?")
_PART = re.compile(r"[^\s=|]+")


def is_root(relation: str) -> bool:
    return relation.partition(":")[0].lower() == "root"


def one_value(name: str, value: object, *, spaced: bool = False) -> str:
    """The value, if it is a string that one field of a file can hold."""
    if not isinstance(value, str):
        raise UsageError(f"{name} is a string, not {type(value).__name__}")
    if not (_LINE.fullmatch(value) if spaced else value.split() == [value]):
        rule = "no tab, line break or outer space" if spaced else "no white space"
        raise UsageError(f"{name} cannot be {excerpt(value)}: it needs text, with {rule}")
    return "".join(value)  # a plain `str`, since JSON cannot hold NumPy's strings or an enum


def feature_values(feats: str | None) -> dict[str, str]:
    """The features of a FEATS field by name. An item without `=` has the value ""."""
    return dict(item.partition("=")[::2] for item in feats.split("|")) if feats else {}


def _items(name: str, fields: Mapping[Any, Any]) -> list[str]:
    """`key=value` for each value but None. Several values are joined by commas."""
    items = []
    for key, value in fields.items():
        parts = list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
        if value is None or not parts:
            continue
        plain = all(isinstance(x, str | Real) and not isinstance(x, bool) for x in parts)
        item = f"{key}={','.join(sorted(map(str, parts)))}"
        if not (plain and isinstance(key, str) and _PART.fullmatch(key)) or "|" in item:
            raise UsageError(f"{name} cannot hold {excerpt(item)}: give names with text or numbers")
        items.append(item)
    return items


def _features(items: list[str]) -> str:
    """In the order that Universal Dependencies asks for: alphabetical, whatever the case."""
    features: dict[str, str] = {}
    for item in items:
        name, _, values = item.partition("=")
        if not all(map(_PART.fullmatch, [name, *values.split(",")])):
            raise UsageError(f"feats cannot hold {excerpt(item)}: a feature is Name=Value")
        if name in features:
            raise UsageError(f"feats repeats the feature {excerpt(name)}")
        features[name] = f"{name}={','.join(sorted(set(values.split(',')), key=str.lower))}"
    return "|".join(sorted(features.values(), key=str.lower))


def column_value(name: str, value: object) -> str | None:
    """What a column of strings holds for a value. None, "" and "_" all mean that it is missing."""
    if name in ("feats", "misc") and isinstance(value, Mapping):
        value = "|".join(_items(name, value))
    if value is None or (isinstance(value, str) and value in ("", "_")):
        return None
    if name == "feats" and not isinstance(value, str):
        raise UsageError(f"feats is a string or a dictionary, not {type(value).__name__}")
    text = one_value(name, value, spaced=name in ("lemma", "misc"))
    if name == "ner" and "|" in text:
        raise UsageError(f"ner cannot be {excerpt(text)}: a tag is O, or like B-PER")
    return _features(text.split("|")) if name == "feats" else text
