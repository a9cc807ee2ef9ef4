"""Finding a model by its name.

A bundled model's name wins, then a model's folder of that name, then an installed package's model,
and last a language's code or name. Packages are not searched for English or for a path.
"""

from __future__ import annotations

import logging
import os
from pathlib import Path

from arcspan.datasets.languages import language_code, language_of_model
from arcspan.store.packages import MANIFEST as MANIFEST
from arcspan.store.packages import NamedModel, installed_models, models_in
from arcspan.system.paths import FilePath

DEFAULT_MODEL = "en-fast"
_BUNDLED = Path(__file__).parent.parent / "pretrained"

logger = logging.getLogger("arcspan")


def bundled_models() -> dict[str, NamedModel]:
    return {model.name: model for model in models_in(_BUNDLED)}


def is_bundled(model: FilePath) -> bool:
    return isinstance(model, str) and model in bundled_models()


def is_name(model: FilePath) -> bool:
    """A `Path`, or a string such as `./pt`, is never a name."""
    return isinstance(model, str) and Path(model).name == model


def holds_model(folder: FilePath) -> bool:
    return os.path.isfile(Path(folder, MANIFEST))  # noqa: PTH113 (Path's can raise)


def named_models() -> dict[str, NamedModel]:
    """The bundled models, then the installed ones. One whose name is taken has its full name."""
    models = bundled_models()
    installed, faults = installed_models()
    for fault in faults:
        logger.warning(fault)
    for model in installed:
        taken = model.name in models or language_code(model.name) == "en"
        models.setdefault(model.full_name if taken else model.name, model)
    return models


def model_of_language(code: str | None) -> NamedModel | None:
    """The model that has the language's code as its name, or else the first named after it."""
    if code == "en":
        return bundled_models()[DEFAULT_MODEL]
    models = [x for x in installed_models()[0] if code and language_of_model(x.name) == code]
    return _first([model for model in models if model.name == code] or models[:1])


def _first(rivals: list[NamedModel]) -> NamedModel | None:
    if len(rivals) > 1:
        first, *others = (model.full_name for model in rivals)
        logger.warning(
            f"Several packages have a model {rivals[0].name}: using {first}, not "
            f"{' or '.join(others)}. Name one in full to choose."
        )
    return rivals[0] if rivals else None


def find_named(model: FilePath) -> NamedModel | None:
    """The model with this name; None if the name is unknown, or stands for a folder."""
    if not isinstance(model, str) or not is_name(model):
        return None
    if bundled := bundled_models().get(model):
        return bundled
    if holds_model(model):
        return None
    if (code := language_code(model)) != "en":
        models = installed_models()[0]
        if named := _first([each for each in models if model in (each.name, each.full_name)]):
            return named
    return model_of_language(code) if code else None


def find_model(model: FilePath) -> Path | None:
    """The folder of the model with this name."""
    named = find_named(model)
    return named.path if named else None
