"""Downloading a Universal Dependencies treebank from its repository."""

from __future__ import annotations

import gzip
import http.client
import re
import shutil
import tarfile
import tempfile
import urllib.error
import urllib.request
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import quote

from arcspan.datasets.languages import LANGUAGES
from arcspan.datasets.places import PARTS, fetched_folder, part_file
from arcspan.document import ArcspanError, UsageError
from arcspan.formats.files import atomic_folder, atomic_output

REPOSITORIES = "https://github.com/UniversalDependencies"
LATEST = "master"  # the branch that holds the latest release
LICENCE, README, SOURCE = "LICENSE.txt", "README.md", "SOURCE.txt"
MAX_BYTES = 4 * 2**30  # of the files that are kept, unpacked; ten times the largest treebank
_TIMEOUT = 60
_ACRONYM = 3  # letters, as in GSD and EWT; a mirror may mind the case
_NAME = re.compile(r"(?:ud/)?(?:([a-z]{2,3})_([a-z0-9]+)|UD_(\w+)-([a-z0-9]+))/?", re.I | re.A)
_MEMBER = re.compile(  # at the top of the archive's one folder; a large part comes in pieces
    r"[^/]+/(?:(?P<licence>LICEN[SC]E)[.\w]*|(?P<readme>README)[.\w]*"
    rf"|[\w-]+-ud-(?P<part>{'|'.join(PARTS)})(?:-\w+)*\.conllu)"
)


class Treebank(NamedTuple):
    name: str  # such as ud/pt_bosque
    repository: str  # whose letter case does not matter to GitHub

    @classmethod
    def named(cls, given: str) -> Treebank:
        """By its code, `ud/pt_bosque`, or its repository, `UD_Portuguese-Bosque`."""
        if not (match := _NAME.fullmatch(given)):
            raise UsageError(f"{given} is no treebank's name: write one such as ud/pt_bosque")
        if language := match[3]:
            codes = {name.lower(): code for code, name in LANGUAGES.items()}
            code = codes.get(language.lower(), language.lower())
            return cls(f"ud/{code}_{match[4].lower()}", f"UD_{language}-{match[4]}")
        code, title = match[1].lower(), match[2].lower()
        if code not in LANGUAGES:
            raise UsageError(
                f"the language code {code} is not known here: "
                "name the treebank's repository instead, such as UD_Portuguese-Bosque"
            )
        cased = title.upper() if len(title) <= _ACRONYM else title.capitalize()
        return cls(f"ud/{code}_{title}", f"UD_{LANGUAGES[code]}-{cased}")

    @property
    def folder(self) -> Path:
        return fetched_folder() / self.name

    def url(self, release: str, base: str) -> str:
        """`release` is a number such as 2.14, a branch or a commit."""
        if not base.startswith(("http://", "https://")):
            raise UsageError(f"{base} is not an http or https address")
        reference = f"r{release}" if re.fullmatch(r"\d+\.\d+", release) else release
        return f"{base.rstrip('/')}/{self.repository}/archive/{quote(reference, safe='')}.tar.gz"


def _download(url: str, file: IO[bytes], advance: Callable[[float, str], None]) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT) as response:
            size = response.length  # unknown when the archive is made on the way
            while block := response.read(1 << 16):
                file.write(block)
                advance(file.tell() / size if size else 0.0, f"{file.tell() / 1e6:.1f} MB")
                if file.tell() > MAX_BYTES:
                    raise ValueError(f"it is larger than {MAX_BYTES >> 30} GB")
            if size and file.tell() < size:
                raise ValueError("the connection closed early")
    except urllib.error.HTTPError as error:
        hint = "there is no such treebank or release" if error.code == 404 else error.reason
        raise ArcspanError(f"cannot fetch {url}: {hint} (status {error.code})") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise ArcspanError(f"cannot fetch {url}: {getattr(error, 'reason', error)}") from None


def _unpack(archive: IO[bytes], folder: Path) -> None:
    """No name in the archive is used as a path."""
    wanted: dict[Path, list[tarfile.TarInfo]] = {}
    with tarfile.open(fileobj=archive, mode="r:gz") as members:
        size = 0
        for member in sorted(members, key=lambda member: member.name):
            if member.isfile() and (kind := _MEMBER.fullmatch(member.name)):
                text = folder / (LICENCE if kind["licence"] else README)
                path = part_file(folder, kind["part"]) if kind["part"] else text
                wanted.setdefault(path, []).append(member)
                size += member.size
        if size > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GB")
        if not any(part_file(folder, part) in wanted for part in PARTS):
            raise ValueError("it holds no CoNLL-U file; an unreleased treebank needs --release dev")
        while members.fileobj.read(1 << 16):  # to the end, where gzip checks its sum
            pass
        for path, pieces in wanted.items():
            with atomic_output(path) as output:
                for content in filter(None, map(members.extractfile, pieces)):
                    shutil.copyfileobj(content, output)


def fetch(treebank: Treebank, url: str, advance: Callable[[float, str], None]) -> None:
    """Put the treebank in its folder, which appears whole or not at all."""
    with atomic_folder(treebank.folder) as fresh, tempfile.TemporaryFile(dir=fresh) as archive:
        _download(url, archive, advance)
        archive.seek(0)
        try:
            _unpack(archive, fresh)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
            raise ArcspanError(f"cannot use the archive {url}: {error}") from None
        (fresh / SOURCE).write_text(f"{url}\n", "utf-8")


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace").strip() if path.is_file() else ""


def source(folder: Path) -> str:
    return _text(folder / SOURCE)


def metadata(folder: Path) -> dict[str, str]:
    """The fields that end a treebank's README, such as `License` and `Includes text`."""
    fields = _text(folder / README).partition("Machine-readable metadata")[2]
    return dict(re.findall(r"^([A-Z][\w ]+): *(.*\S)", fields, re.M))


def licence(folder: Path) -> str:
    return _text(folder / LICENCE)
