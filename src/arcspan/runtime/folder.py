"""Model folders: `model.json`, the files that it lists with their checksums, and a model card."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from arcspan.document import ModelError

FORMAT = 1
DEFAULT_MODEL = "en-fast"
MANIFEST = "model.json"
CARD = "README.md"
_BUNDLED = Path(__file__).parent.parent / "pretrained"


class TrainingFile(msgspec.Struct, omit_defaults=True):
    name: str
    role: str
    sentences: int
    words: int
    units: tuple[str, str] = ("sentences", "words")  # what those two count


class Manifest(msgspec.Struct, kw_only=True):
    """The content of `model.json`. `network` is whatever else the family needs to load."""

    format: int = FORMAT
    family: str
    description: str = ""
    configuration: dict[str, Any] = {}
    data: list[TrainingFile] = []
    scores: dict[str, dict[str, float]] = {}
    checksums: dict[str, str] = {}
    checksum: str = ""  # of the two entries below
    network: dict[str, Any] = {}
    labels: dict[str, Any] = {}


class _Version(msgspec.Struct):
    format: int


def bundled() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(path.parent.name for path in _BUNDLED.glob(f"*/{MANIFEST}"))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _own_checksum(manifest: Manifest) -> str:
    return _checksum(msgspec.json.encode([manifest.network, manifest.labels], order="sorted"))


class ModelFolder:
    """A model's files, checked as they are read. A pickle of it holds their content."""

    def __init__(self, path: Path, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        self.path = path
        self.manifest = manifest
        self._files = dict(files)

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> ModelFolder:
        """Open a bundled model by its name, or any model by its path (`./en-fast` is a path)."""
        path = _BUNDLED / model if model in bundled() else Path(model)
        if path.is_file():
            raise ModelError(
                f"{model} is a file, not a model's folder; only ARPA text and word vectors are "
                "read from one file, and a command's MODEL comes before its data"
            )
        if not (path / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if path.is_dir() else "there is no such folder"
            raise ModelError(
                f"{model} is not a model: {cause}; the bundled models are {', '.join(bundled())}"
            )
        try:
            content = (path / MANIFEST).read_bytes()
            version = msgspec.json.decode(content, type=_Version).format
            if version > FORMAT:
                raise ModelError(
                    f"the model {model} has format {version}, and this arcspan reads formats "
                    f"up to {FORMAT}: upgrade arcspan"
                )
            manifest = msgspec.json.decode(content, type=Manifest)
            if manifest.checksum not in ("", _own_checksum(manifest)):
                raise ValueError("the network or the labels do not match their checksum")
            return cls(path, manifest, {})
        except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise ModelError(f"the model {model} is damaged: {MANIFEST}: {error}") from None

    @classmethod
    def of(cls, path: Path, manifest: Manifest, files: Mapping[str, bytes]) -> ModelFolder:
        """A model in memory, to be saved at `path`."""
        checksums = {name: _checksum(content) for name, content in sorted(files.items())}
        manifest = msgspec.structs.replace(
            manifest, checksums=checksums, checksum=_own_checksum(manifest)
        )
        return cls(path, manifest, files)

    def read(self, name: str) -> bytes:
        if name not in self._files:
            try:
                content = (self.path / name).read_bytes()
            except OSError as error:
                raise self.damaged(f"{name}: {error.strerror}") from None
            if _checksum(content) != self.manifest.checksums.get(name):
                raise self.damaged(f"{name} does not match its checksum")
            self._files[name] = content
        return self._files[name]

    def damaged(self, cause: str) -> ModelError:
        return ModelError(f"the model {self.path} is damaged: {cause}")

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.path.iterdir() if path.is_file())

    @property
    def card(self) -> str:
        path = self.path / CARD
        return path.read_text("utf-8", "replace") if path.is_file() else f"# {self.path.name}\n"

    def content(self, extras: Mapping[str, bytes]) -> dict[str, bytes]:
        """Each file of a model in memory. `extras`, such as the card, have no checksum."""
        manifest = msgspec.json.format(msgspec.json.encode(self.manifest), indent=1) + b"\n"
        return {**self._files, **extras, MANIFEST: manifest}
