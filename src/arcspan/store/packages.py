"""The models of other distributions, which announce them through an entry point.

The entry point names an import package, and each folder in it that has a `model.json` is a model.
None of that package's code is run.
"""

from __future__ import annotations

import re
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

GROUP = "arcspan.models"
MANIFEST = "model.json"
LANGUAGES_PACKAGE = "arcspan-languages"
PACKAGED_LANGUAGES = ("da", "ja", "ko", "pt", "sv", "tr", "zh")


class NamedModel(NamedTuple):
    name: str
    path: Path
    package: str | None = None  # the distribution that holds it; None for a bundled model

    @property
    def full_name(self) -> str:
        """Such as `arcspan-languages:pt`, which no other package or folder competes for."""
        return f"{self.package}:{self.name}" if self.package else self.name


def models_in(folder: Path, package: str | None = None) -> list[NamedModel]:
    manifests = sorted(folder.glob(f"*/{MANIFEST}"))
    return [NamedModel(path.parent.name, path.parent, package) for path in manifests]


def _announced(module: str, package: str) -> list[NamedModel]:
    top, *below = module.split(".")
    spec = find_spec(top)  # for a dotted name, this would import the packages above it
    if spec is None or spec.submodule_search_locations is None:
        raise ValueError(f"there is no import package {top}")
    folders = [Path(place, *below) for place in spec.submodule_search_locations]
    if not (models := [model for folder in folders for model in models_in(folder, package)]):
        raise ValueError(f"{module} holds no folder with a {MANIFEST}")
    return models


def installed_models() -> tuple[list[NamedModel], list[str]]:
    """The models, and a message for each package that is broken.

    arcspan's own package comes first, then the others by name. Nothing is remembered, so a running
    notebook finds a package that has just been installed.
    """
    from importlib.metadata import distributions  # slow to import

    found: dict[str, list[NamedModel]] = {}
    faults = []
    for distribution in distributions():
        package = "with unreadable metadata"
        try:
            if f"[{GROUP}]" not in (distribution.read_text("entry_points.txt") or ""):
                continue
            package = re.sub(r"[-_.]+", "-", distribution.name).lower()
            if package not in found:  # of two copies, Python imports the first
                found[package] = []
                for entry in distribution.entry_points.select(group=GROUP):
                    found[package] += _announced(entry.value, package)
        except Exception as error:  # other people's metadata and import hooks share no error
            faults.append(f"The models of the package {package} cannot be found: {error}.")
    order = sorted(found, key=lambda package: (package != LANGUAGES_PACKAGE, package))
    return [model for package in order for model in found[package]], faults
