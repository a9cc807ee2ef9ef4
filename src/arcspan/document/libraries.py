"""Importing pandas and NLTK, which documents convert to but no extra of arcspan installs."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from arcspan.document.errors import ArcspanError


def import_library(name: str, purpose: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ArcspanError(f"{purpose} needs {name}: run pip install {name}") from None
