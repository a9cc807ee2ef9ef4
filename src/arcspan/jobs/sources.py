"""The inputs of a run, and the names that their outputs get in a folder."""

from __future__ import annotations

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from arcspan.document import DataError, Document, UsageError
from arcspan.formats.encoding import Meter
from arcspan.formats.identifiers import UniqueIds, with_unique_ids
from arcspan.formats.names import detect_format
from arcspan.formats.options import ReadOptions
from arcspan.formats.reading import scan_file, scan_text
from arcspan.formats.records import RECORD_FORMATS
from arcspan.formats.spaces import with_margins
from arcspan.system.files import is_stream
from arcspan.system.paths import compression, uncompressed

_PARSES_IN_A_PART = 5  # for each sentence; a larger `--best` makes parts smaller


class Source(NamedTuple):
    """A file, or with `text` a text from the command line."""

    name: str
    id: str | None
    target: str = ""  # its output file, relative to the output folder
    text: str | None = None
    rivals: tuple[str, ...] = ()  # other sources' id prefixes that start with this one's

    @property
    def streamed(self) -> bool:
        return self.text is None and is_stream(self.name)

    def size(self) -> int:
        """In bytes, for the progress bar; 0 if it is not known."""
        try:
            return 0 if self.text is not None or self.streamed else Path(self.name).stat().st_size
        except OSError:
            return 0

    def digest(self) -> str:
        """A hash of the content, which survives copying. "" for a stream or an unreadable file."""
        if self.text is not None:
            return hashlib.sha256(self.text.encode()).hexdigest()[:32]
        if self.streamed:
            return ""
        try:
            with Path(self.name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:32]
        except OSError:
            return ""


def joint_digest(sources: Iterable[Source]) -> str:
    total = hashlib.sha256()
    for source in sources:
        total.update(ascii((source.id, detect_format(source.name), source.digest())).encode())
    return total.hexdigest()[:32]


class Reader(NamedTuple):
    """How sources are read. With `shared`, several go into one output, so their ids must differ."""

    format: str | None = None
    encoding: str | None = None
    text_field: str = "text"
    shared: bool = False
    best: int = 1
    spaces: bool = False  # whether the parts of a text need their margins

    @property
    def shrink(self) -> int:
        """The factor by which parts and units shrink, so that `best` parses fit in memory."""
        return -(-self.best // _PARSES_IN_A_PART)

    def has_records(self, source: Source) -> bool:
        return (self.format or detect_format(source.name)) in RECORD_FORMATS

    def prefix(self, source: Source) -> str:
        """The prefix that makes the ids of a source's records differ from other sources'."""
        return f"{source.id}-" if self.shared and self.has_records(source) else ""

    def has_parses(self, source: Source) -> bool:
        """Whether a file starts with a saved parse, whose sentences bring their ids with them."""
        if source.streamed or not self.has_records(source):
            return False
        with suppress(DataError):
            first = next(self.scan(source, Meter()), None)
            return isinstance(first, Document) and first.segmentation == "words"
        return False

    def scan(
        self, source: Source, meter: Meter, ids: UniqueIds | None = None
    ) -> Iterator[Document | DataError]:
        """Yield documents, and an error for each bad record. `ids` holds the ids already used."""
        options = ReadOptions(self.text_field, self.prefix(source), self.shrink)
        if source.text is not None:
            items = scan_text([source.text], self.format or "text", source.name, source.id, options)
        else:
            items = scan_file(source.name, self.format, self.encoding, source.id, options, meter)
        items = with_margins(items) if self.spaces else items
        return (ids.apply if ids else with_unique_ids)(items, options.id_prefix, source.rivals)


def mirrored_name(relative: str, format: str) -> str:
    """`a.txt` gives `a.conllu`, and `a.txt.gz` gives `a.conllu.gz`. A number is no extension."""
    path = uncompressed(relative)
    stem = path.name if path.suffix[1:].isdigit() else path.stem
    method = compression(relative)
    packed = f".{method}" if method and format != "parquet" else ""
    return (path.parent / f"{stem}.{format}{packed}").as_posix()


def _folded(target: str) -> str:
    """The name without compression, case or Unicode form. Some file systems ignore the last two."""
    return unicodedata.normalize("NFC", uncompressed(target).as_posix().casefold())


def check_targets(sources: Sequence[Source], folder: str) -> None:
    """Refuse output names that collide with each other or with a folder."""
    owners: dict[str, Source] = {}
    for source in sources:
        if (other := owners.setdefault(_folded(source.target), source)) is not source:
            both = " and ".join(dict.fromkeys([other.target, source.target]))
            raise UsageError(
                f"the outputs of {other.name} and {source.name} would collide, as {both} in "
                f"{folder}; rename one, parse them into different folders, or name one output file"
            )
    for source in sources:
        path = Path(folder, source.target)
        if path.is_dir():
            raise UsageError(f"the output of {source.name} would collide with the folder {path}")
        for parent in PurePath(source.target).parents[:-1]:
            if _folded(parent.as_posix()) in owners or Path(folder, parent).is_file():
                raise UsageError(
                    f"the output of {source.name} needs the folder {Path(folder, parent)}, "
                    "which would collide with a file of that name"
                )
