"""Downloading a Universal Dependencies treebank from its repository."""

from __future__ import annotations

import gzip
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import quote

from arcspan.datasets.languages import LANGUAGES
from arcspan.datasets.paths import PARTS, fetched_folder, part_file
from arcspan.document import ArcspanError, UsageError
from arcspan.system.files import atomic_folder, atomic_output

REPOSITORIES = "https://github.com/UniversalDependencies"
MIRROR_VARIABLE = "ARCSPAN_UD_MIRROR"
LATEST = "master"  # the branch that holds the latest release
LICENCE, README, SOURCE = "LICENSE.txt", "README.md", "SOURCE.txt"
MAX_BYTES = 4 * 2**30  # both packed and unpacked; ten times the largest treebank
_TIMEOUT = 60
_ACRONYM = 3  # a name this short is in capitals (GSD, EWT); a mirror may be case-sensitive
_NAME = re.compile(r"(?:ud/)?(?:([a-z]{2,3})_([a-z0-9]+)|UD_(\w+)-([a-z0-9]+))/?", re.I | re.A)
_MEMBER = re.compile(  # files directly in the archive's folder; a large part has several
    r"[^/]+/(?:(?P<licence>LICEN[SC]E)[.\w]*|(?P<readme>README)[.\w]*"
    rf"|[\w-]+-ud-(?P<part>{'|'.join(PARTS)})(?:-\w+)*\.conllu)"
)


class Treebank(NamedTuple):
    name: str  # such as ud/pt_bosque
    repository: str  # such as UD_Portuguese-Bosque; GitHub ignores its case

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


class _Progress:
    """The progress bar that pooch drives. It also ends a download that is too large."""

    total = 0  # stays 0 if the server builds the archive as it sends it

    def __init__(self, file: IO[bytes], advance: Callable[[float, str], None]) -> None:
        self._file, self._advance = file, advance

    def update(self, _: int) -> None:
        if (size := self._file.tell()) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 30} GB")
        self._advance(size / self.total if self.total else 0.0, f"{size / 1e6:.1f} MB")

    def close(self) -> None:
        """The caller's bar ends by itself."""

    reset = close


def _download(url: str, file: IO[bytes], advance: Callable[[float, str], None]) -> None:
    import pooch  # slow to import, and `data` has commands that download nothing
    import requests

    def keep_compressed(response: requests.Response, **_: object) -> None:
        """Some servers label a .tar.gz as gzip encoding, which requests would decompress."""
        response.raw.headers.discard("Content-Encoding")

    download = pooch.HTTPDownloader(
        _Progress(file, advance),
        chunk_size=1 << 16,
        timeout=_TIMEOUT,
        headers={"Accept-Encoding": "identity"},
        hooks={"response": keep_compressed},
    )
    try:
        download(url, file, None)
    except requests.HTTPError as error:
        assert error.response is not None
        status, reason = error.response.status_code, error.response.reason
        hint = "there is no such treebank or release" if status == 404 else reason
        raise ArcspanError(f"cannot fetch {url}: {hint} (status {status})") from None
    except requests.exceptions.ChunkedEncodingError:
        raise ArcspanError(f"cannot fetch {url}: the connection closed early") from None
    except (OSError, ValueError) as error:
        cause: BaseException = error
        while cause.__context__:  # requests wraps the system's plain message several times
            cause = cause.__context__
        raise ArcspanError(f"cannot fetch {url}: {cause}") from None


def _unpack(archive: IO[bytes], folder: Path) -> None:
    """Write the parts, the licence and the README. No name in the archive is used as a path."""
    wanted: dict[Path, list[tarfile.TarInfo]] = {}
    with gzip.open(archive) as unzipped, tarfile.open(fileobj=unzipped, mode="r:") as members:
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
        while unzipped.read(1 << 16):  # gzip verifies its checksum only at the end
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
