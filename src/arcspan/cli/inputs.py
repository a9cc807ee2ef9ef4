"""Turning the texts and paths on a command line into sources to read."""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path

from arcspan.cli.options import file_ids, input_files
from arcspan.document import Document, UsageError
from arcspan.document.errors import strictly
from arcspan.formats.encoding import Meter
from arcspan.formats.identifiers import id_stem
from arcspan.formats.names import document_id
from arcspan.jobs.sources import Reader, Source, check_targets, mirrored_name
from arcspan.system.paths import is_standard


def names_folder(output: str, inputs: Sequence[str]) -> bool:
    """Whether the output is a folder, ends in a slash, or is a bare new name after a folder."""
    if not output:
        raise UsageError("the name after -o is empty")
    if is_standard(output):
        return False
    path = Path(output)
    if output.endswith(("/", os.sep)) or path.is_dir():
        return True
    return not path.suffix and not path.exists() and any(map(os.path.isdir, inputs))


def _text_names(texts: Sequence[str]) -> list[str]:
    return [f"text{number}" for number in range(1, len(texts) + 1)]


def shared_sources(texts: Sequence[str], files: Sequence[str]) -> list[Source]:
    """Sources that go into one output, with ids that differ."""
    ids = file_ids([*_text_names(texts), *files])
    if len(texts) == len(ids) == 1:
        ids = [None]
    typed = [Source("--text", id, text=text) for text, id in zip(texts, ids, strict=False)]
    prefixes = sorted(f"{id_stem(id)}-" for id in ids)

    def rivals(id: str | None) -> tuple[str, ...]:
        """The other sources' prefixes that start with this one's: `posts-2-` for `posts-`."""
        own = id_stem(id)  # "." is the character after "-"
        return tuple(prefixes[bisect_right(prefixes, f"{own}-") : bisect_left(prefixes, f"{own}.")])

    named = zip(files, ids[len(texts) :], strict=True)
    return typed + [Source(file, id, rivals=rivals(id)) for file, id in named]


def mirrored_sources(
    texts: Sequence[str],
    names: Sequence[str],
    format: str | None,
    folder: str,
    written: str,
    text_field: str,
) -> list[Source]:
    """Sources that each get a file in `folder`, as if each were parsed alone."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise UsageError(f"{folder} names a folder, but there is a file of that name")
    sources = [
        Source("--text", name, mirrored_name(name, written), text)
        for name, text in zip(_text_names(texts), texts, strict=True)
    ]
    for name in names:
        for file in input_files([name], format, folder, text_field):
            relative = os.path.relpath(file, name) if file != name else Path(file).name
            target = mirrored_name("stdin" if is_standard(file) else relative, written)
            sources.append(Source(file, document_id(file), target))
    check_targets(sources, folder)
    return sources


def read_sources(sources: Sequence[Source], reader: Reader) -> Iterator[Document]:
    """The documents of all sources. A bad record raises its error."""
    return strictly(item for source in sources for item in reader.scan(source, Meter()))
