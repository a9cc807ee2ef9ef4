"""A run's configuration: the family's defaults, then a TOML file, then single settings."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.inspect import ListType, LiteralType, StructType, Type, UnionType, type_info

from arcspan.document import UsageError
from arcspan.training.contract import Learner
from arcspan.training.settings import FamilyConfig

C = TypeVar("C", bound=FamilyConfig)


def read_recipe(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path} is not a TOML file in UTF-8: {error}") from None


def parse_setting(text: str) -> tuple[str, Any]:
    """Read `key=value`, where the value is TOML, or else a string."""
    key, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"a setting is written key=value, not {text!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except ValueError:
        return key.strip(), value


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values of nested tables, by their dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables, with the values of `changes` where both have a key."""
    both = dict(base)
    for name, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(both.get(name), dict)
        both[name] = _merged(both[name], value) if nested else value
    return both


def _unknown_key(key: str, kind: type[FamilyConfig]) -> UsageError:
    known, name = _flat(msgspec.to_builtins(kind())), key.rpartition(".")[2]
    alike = [other for other in known if other.rpartition(".")[2] == name]
    alike = alike or get_close_matches(key, known, 1)
    hint = f"; did you mean {' or '.join(alike)}?" if alike else ""
    return UsageError(f"unknown configuration key {key}{hint}")


def _check_names(value: Any, expected: Type, key: str, kind: type[FamilyConfig]) -> None:
    """Refuse an unknown key or choice with a hint, which msgspec's own message lacks."""
    match expected, value:
        case UnionType(), dict() | list():
            for option in expected.types:
                if not isinstance(option, LiteralType):  # a table or a list is no choice
                    _check_names(value, option, key, kind)
        case ListType(), list():
            for index, item in enumerate(value):
                _check_names(item, expected.item_type, f"{key}[{index}]", kind)
        case StructType(), dict():
            fields = {field.name: field.type for field in expected.fields}
            for name, item in value.items():
                inner = f"{key}.{name}" if key else name
                if name not in fields:
                    raise _unknown_key(next(iter(_flat({inner: item})), inner), kind)
                _check_names(item, fields[name], inner, kind)
        case LiteralType(), _ if value not in expected.values:
            choices = ", ".join(map(str, expected.values))
            raise UsageError(f"{key} cannot be {value!r}: choose from {choices}")


def configure_from(
    start: Mapping[str, Any],
    learner: Learner[C, Any],
    recipe: Mapping[str, Any],
    settings: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> C:
    """For a run that adapts a model, whose stored configuration is `start`.

    `defaults` replace those of the learner, for adapting too.
    """
    given = _flat(msgspec.to_builtins(recipe)) | dict(settings)
    stored = _flat(msgspec.to_builtins(learner.config())) | _flat(start)
    fixed = {key: stored[key] for key in learner.inherited}
    carried = {key: stored[key] for key in ("card.licence", "card.credits")}
    adapting = {} if defaults else dict(learner.adapting)
    config = configure(learner.config, {}, adapting | carried | fixed | given, defaults)
    chosen = _flat(msgspec.to_builtins(config))
    for key, value in fixed.items():
        if chosen[key] != value:
            raise UsageError(f"{key} is {value} in the model of --init, and cannot be changed")
    return config


def configure(
    kind: type[C],
    recipe: Mapping[str, Any],
    settings: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> C:
    """`settings` has dotted keys, such as `training.epochs`. `defaults` replace those of `kind`."""
    values = msgspec.to_builtins(recipe)
    for key, value in settings.items():
        *tables, name = key.split(".")
        table = values
        for part in tables:
            if not isinstance(table.get(part), dict):
                table[part] = {}
            table = table[part]
        table[name] = msgspec.to_builtins(value, enc_hook=os.fspath)
    _check_names(values, type_info(kind), "", kind)
    try:
        return msgspec.convert(_merged(defaults or {}, values), kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"bad configuration: {str(error).replace('$.', '')}") from None
