"""The files of a run, for a family that reads its own data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from arcspan.document import UsageError
from arcspan.training.settings import FamilyConfig, Source, as_source, locate, short_name


class DataFile(NamedTuple):
    role: str  # train or dev
    path: str  # where it is
    name: str  # what scores and the model card call it
    source: Source


def data_files(config: FamilyConfig, *keys: str) -> Iterator[DataFile]:
    """The training files, then the dev files. A file's table may have only `keys` beside `path`."""
    for role, sources in (("train", config.train), ("dev", config.dev)):
        for source in map(as_source, sources):
            plain = Source(path=source.path)
            for key, value in msgspec.structs.asdict(source).items():
                if key not in keys and value != getattr(plain, key):
                    taken = ", ".join(("path", *keys))
                    raise UsageError(f"{source.path}: this family takes {taken}, but not {key}")
            yield DataFile(role, locate(source.path), short_name(source.path), source)
