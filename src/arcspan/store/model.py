"""What every loaded model is: a folder, opened with some options."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

from arcspan.document import UsageError
from arcspan.store.folder import ModelFolder
from arcspan.system.paths import FilePath

if TYPE_CHECKING:
    from arcspan.scoring import Report

MAX_BEAM = 256
CPU = "cpu"
# Any of these but "cpu" is PyTorch's, so "cpu:0" runs a GPU's code without a GPU.
DEVICE_NAME = re.compile(r"(cpu|cuda)(:(0|[1-9][0-9]?))?")


@dataclass(frozen=True)
class LoadOptions:
    """How a model is to run. None leaves the choice to the model."""

    threads: int | None = None
    beam: int | None = None
    device: str = CPU

    def __post_init__(self) -> None:
        threads = self.threads
        if threads is not None and (not isinstance(threads, Integral) or threads < 1):
            raise UsageError("threads must be a whole number, 1 or more")
        if self.beam is not None and (type(self.beam) is not int or not 1 <= self.beam <= MAX_BEAM):
            raise UsageError(f"the beam must be a whole number from 1 to {MAX_BEAM}")
        if not isinstance(self.device, str) or not DEVICE_NAME.fullmatch(self.device):
            raise UsageError(f"there is no device {self.device!r}: choose cpu, cuda or cuda:N")


class Model(ABC):
    """It pickles as its folder and its options, and is built from them again."""

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        self.folder = folder
        self.options = options

    @classmethod
    def from_folder(cls, folder: ModelFolder, options: LoadOptions) -> Self:
        return cls(folder, options)

    @classmethod
    def from_file(cls, path: FilePath, options: LoadOptions) -> Self:
        """For a family whose row in the table says that it `recognises` single files."""
        raise NotImplementedError

    @classmethod
    def can_use_device(cls, folder: ModelFolder) -> bool:
        """Whether this model runs on a device other than the CPU."""
        return False

    @abstractmethod
    def evaluate(self, path: FilePath, encoding: str | None = None) -> Report:
        """Score the model on a file of test data."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.options)
