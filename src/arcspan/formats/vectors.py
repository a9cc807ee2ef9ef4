"""Word vectors in the formats of GloVe, word2vec (text and binary) and fastText's `.vec`.

The content says which: a first line of two whole numbers is a header (entries, dimensions), and the
file is binary if its first entry is not text. A word may hold spaces, since its numbers are counted
from the end of the line. Of a repeated word the first vector is kept, as gensim keeps it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from arcspan.document import DataError, UsageError
from arcspan.formats.encoding import read_blocks, read_text, whole_lines
from arcspan.formats.names import check_output_name
from arcspan.kernels.arrays import Floats
from arcspan.system.files import atomic_output
from arcspan.system.paths import FilePath, source_name

MAX_DIMENSIONS = 10_000
VECTOR_FORMATS = ("word2vec", "binary", "glove")
_LONGEST_LINE = 1_000_000  # characters; also the bytes of a word in a binary file
_HEADER = re.compile(r"[ \t]*([0-9]{1,12})[ \t]+([0-9]{1,12})[ \t\r]*")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_MARKS = b"\xef\xbb\xbf\xfe\xff"  # the bytes of byte-order marks
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")

_Entry = tuple[str, Callable[[], Floats]]  # numbers are converted only for the words that are kept


class Embeddings(NamedTuple):
    words: list[str]
    values: Floats  # [words, dimensions]


def _is_number(text: str | bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _is_binary(body: bytes, dimensions: int) -> bool:
    """Whether what follows a header fails to start with a line of text."""
    line = body.lstrip(b"\r\n").partition(b"\n")[0]
    fields = line.split()
    if len(fields) > min(dimensions, 2) and all(map(_is_number, fields[1:][-dimensions:])):
        return False
    numbers = body.partition(b" ")[2][: 4 * dimensions]
    return not numbers.isascii() or bool(_CONTROL.search(numbers))


def is_vectors(path: FilePath) -> bool:
    """Whether a file starts with a header or an entry, whatever its name."""
    try:
        start = next(read_blocks(path), b"")
    except DataError:
        return False
    fields = start.replace(b"\0", b"").lstrip(_MARKS).lstrip().partition(b"\n")[0].split()[-2:]
    return start.startswith(_FASTTEXT_MODEL) or (len(fields) == 2 and all(map(_is_number, fields)))


def _binary(blocks: Iterator[bytes], dimensions: int, source: str) -> Iterator[_Entry]:
    held, size = b"", 4 * dimensions
    for block in blocks:
        held, start = held + block, 0
        while 0 <= (space := held.find(b" ", start)) < len(held) - size:
            # word2vec cuts a long word by bytes, which can split its last character.
            word = held[start:space].lstrip(b"\n").decode("utf-8", "replace")
            start = space + 1 + size
            yield word, np.frombuffer(held, "<f4", dimensions, space + 1).copy
        held = held[start:]
        if len(held) > _LONGEST_LINE + size:
            break
    if held.strip():
        raise DataError("the binary vectors are damaged or cut short", source)


def _text_entry(line: str, dimensions: int, source: str, number: int) -> _Entry:
    word, *fields = line.rsplit(" ", dimensions)

    def convert() -> Floats:
        try:
            with np.errstate(over="ignore"):
                return np.array(fields, np.float32)
        except ValueError:
            raise fault from None

    fault = DataError(f"expected a word and {dimensions} numbers", source, number)
    # A word that ends in a decimal number is taken for a line with too many numbers.
    _, space, last = word.rpartition(" ")
    if len(fields) < dimensions or (space and not last.isalnum() and _is_number(last)):
        raise fault
    return word.rstrip(" ") or word, convert


def _text(
    path: FilePath, encoding: str | None, source: str
) -> tuple[int | None, int, Iterator[_Entry]]:
    """The number of entries that a header promises, the dimensions, and the entries."""
    numbered = whole_lines(read_text(path, encoding), _LONGEST_LINE, source)
    spaced = ((number, line.replace("\t", " ").rstrip(" ")) for number, line in numbered)
    lines: Iterator[tuple[int, str]] = (pair for pair in spaced if pair[1])
    first = next(lines, (1, ""))
    if header := _HEADER.fullmatch(first[1]):
        promised, dimensions = map(int, header.groups())
    else:
        fields = first[1].split(" ")[:0:-1]
        dimensions = next((at for at, x in enumerate(fields) if not _is_number(x)), len(fields))
        promised, lines = None, chain([first], lines)
    return promised, dimensions, (_text_entry(x, dimensions, source, n) for n, x in lines)


def read_vectors(
    path: FilePath, wanted: Callable[[str], bool] | None = None, encoding: str | None = None
) -> Embeddings:
    """Read the vectors of all words, or of the `wanted` ones, in the file's order."""
    source, blocks = source_name(path), read_blocks(path)
    start = next(blocks, b"")
    if start.startswith(_FASTTEXT_MODEL):
        raise DataError("is a whole fastText model; use the .vec file that comes with it", source)
    line, _, body = start.partition(b"\n")
    header = _HEADER.fullmatch(line.decode("latin-1"))
    promised: int | None
    if header and _is_binary(body, int(header[2])):
        promised, dimensions = map(int, header.groups())
        entries = _binary(chain([body], blocks), dimensions, source)
    else:
        promised, dimensions, entries = _text(path, encoding, source)
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        cause = f"expected a word and from 1 to {MAX_DIMENSIONS:,} numbers, or a header"
        raise DataError(cause, source, 1)
    vectors: dict[str, Floats] = {}
    count = 0
    for word, convert in entries:
        count += 1
        if word not in vectors and (wanted is None or wanted(word)):
            vectors[word] = convert()
            if not np.isfinite(vectors[word]).all():
                raise DataError(f"the vector of {word!r} is not finite", source)
    if promised not in (None, count):
        raise DataError(f"the header promises {promised:,} vectors, but {count:,} follow", source)
    return Embeddings(
        list(vectors), np.array(list(vectors.values()), np.float32).reshape(-1, dimensions)
    )


def vector_format(path: FilePath, format: str | None) -> str:
    """The format given, else the one that the output's name says."""
    if format is None:
        return "binary" if check_output_name(path, ("vec", "text", "bin")) == "bin" else "word2vec"
    if format not in VECTOR_FORMATS:
        raise UsageError(f"unknown format {format!r}: choose from {', '.join(VECTOR_FORMATS)}")
    return format


def write_vectors(embeddings: Embeddings, path: FilePath, format: str | None = None) -> None:
    """Write word2vec's text, its `binary` form (the default for `.bin`), or `glove`'s text.

    Nine digits give every number back exactly. White space in a word, which other readers would
    take for its end, becomes `_`.
    """
    format = vector_format(path, format)
    words, values = embeddings
    numbers = b" ".join([b"%.9g"] * values.shape[1])
    with atomic_output(path) as file:
        if format != "glove":
            file.write(b"%d %d\n" % values.shape)
        for word, row in zip(words, values.astype("<f4", copy=False), strict=True):
            name = re.sub(r"\s", "_", word or " ").encode(errors="replace")
            body = row.tobytes() if format == "binary" else numbers % tuple(row.tolist())
            file.write(b"%b %b\n" % (name, body))
