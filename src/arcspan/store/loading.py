"""From a name or a path to a loaded model of any family."""

from __future__ import annotations

import os
import reprlib
from typing import Any, NamedTuple

from arcspan.document import UsageError
from arcspan.store.families import FAMILIES, Family, Kind, family_of, imported
from arcspan.store.finding import DEFAULT_MODEL, is_bundled
from arcspan.store.folder import ModelFolder
from arcspan.store.model import CPU, LoadOptions, Model
from arcspan.system.extras import require
from arcspan.system.paths import FilePath


class FoundModel(NamedTuple):
    """A model that has been found, but not loaded. `folder` is None for a single file."""

    path: FilePath
    family: Family
    folder: ModelFolder | None = None

    @classmethod
    def of(cls, folder: ModelFolder) -> FoundModel:
        return cls(folder.path, family_of(folder), folder)

    def expect(self, kind: Kind) -> FoundModel:
        """Refuse a model that is not of the kind that a command needs."""
        if self.family.kind != kind:
            raise UsageError(f"the model {self.path} is {self.family.kind}, and this needs {kind}")
        return self

    def model_class(self) -> type[Model]:
        if self.folder and self.family.runs_with:
            require(self.family.runs_with, f"a {self.folder.manifest.family} model")
        return imported(self.family.model)

    def can_use_device(self) -> bool:
        if self.folder is None:
            return False
        with self.folder.reading():
            return self.model_class().can_use_device(self.folder)

    def options(self, threads: int | None, beam: int | None, device: str) -> LoadOptions:
        """Refuse options that are wrong, or that this model does not take."""
        if beam is not None and not self.family.has_beam:
            names = ", ".join(name for name, family in FAMILIES.items() if family.has_beam)
            raise UsageError(
                f"a beam needs a model such as en-greedy, of one of the families {names}"
            )
        options = LoadOptions(threads, beam, device)
        if device != CPU and not self.can_use_device():
            raise UsageError(
                f"the model {self.path} runs on the CPU only: the device {device} needs a "
                "pipeline with a transformer, such as en-accurate"
            )
        return options

    def load(self, threads: int | None = None, beam: int | None = None, device: str = CPU) -> Any:
        """The result has the interface of the family's `kind`."""
        options, model = self.options(threads, beam, device), self.model_class()
        if self.folder is None:
            return model.from_file(self.path, options)
        with self.folder.reading():
            return model.from_folder(self.folder, options)


def open_model(model: FilePath) -> FoundModel:
    """Find a model by its name, its folder, or its file, such as one of ARPA or of vectors."""
    if not isinstance(model, str | os.PathLike):
        raise UsageError(
            f'a model is a name such as "{DEFAULT_MODEL}" or a path, not {reprlib.repr(model)}'
        )
    if not is_bundled(model) and os.path.isfile(model):  # noqa: PTH113 (Path's can raise)
        for family in FAMILIES.values():
            if family.recognises and imported(family.recognises)(model):
                return FoundModel(model, family)
    folder = ModelFolder.open(model)
    return FoundModel(model, family_of(folder), folder)
