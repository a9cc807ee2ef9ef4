"""A set of word vectors: look-up, neighbours, analogies, scores, plots and export."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from arcspan.document import DataError, UsageError
from arcspan.families.vectors.scoring import score_analogies, score_similarity
from arcspan.families.vectors.word_lists import Pairs, read_test_set
from arcspan.formats.encoding import check_encoding
from arcspan.formats.protection import check_replaceable, guarded
from arcspan.formats.vectors import Embeddings, read_vectors, write_vectors
from arcspan.formats.vectors import is_vectors as is_vectors
from arcspan.kernels.arrays import Floats, Ints
from arcspan.parsing.word_features import folded, normalised
from arcspan.scoring import Report
from arcspan.store.embeddings import read_table
from arcspan.store.families import TABLES, Kind, family_of
from arcspan.store.finding import find_model, is_bundled
from arcspan.store.folder import VOCABULARY, WEIGHTS, ModelFolder
from arcspan.store.model import LoadOptions, Model
from arcspan.store.weights import Weights
from arcspan.system.extras import require
from arcspan.system.paths import FilePath, source_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PLOTTED = 1000
_PLOTTED = {"words": 200, "tags": 50, "labels": 50}  # by default; rare tags are hardly trained
_TENSOR = "vectors"
_UNKNOWN = -1
_SUGGESTED_FROM = 50_000  # a misspelt word is compared with this many of the commonest


def stored_files(words: Sequence[str], values: Floats) -> dict[str, bytes]:
    return {VOCABULARY: msgspec.json.encode(words), WEIGHTS: Weights({_TENSOR: values}).to_bytes()}


def stored_table(folder: ModelFolder, table: str) -> Embeddings:
    """Read `stored_files` back."""
    words = msgspec.json.decode(folder.read(VOCABULARY), type=list[str])
    return Embeddings(words, Weights.read(folder)[_TENSOR])


def _caseless_forms(words: Sequence[str]) -> list[str]:
    return normalised([word.lower().replace("\n", " ") for word in words])


def _unit_length(values: Floats) -> Floats:
    """Rows of length 1; a row of zeros stays."""
    lengths = np.sqrt(np.einsum("...d,...d->...", values, values, dtype=np.float64))
    return values / np.where(lengths, lengths, 1).astype(np.float32)[..., None]


def _open_folder(source: FilePath) -> ModelFolder | None:
    """The model that `source` names, or None if it is to be read as a file of vectors."""
    if os.path.isfile(source) and not is_bundled(source):  # noqa: PTH113 (Path's can raise)
        return None
    is_model = find_model(source) or os.path.isdir(source)  # noqa: PTH112 (Path's can raise)
    return ModelFolder.open(source) if is_model else None


class Vectors(Model):
    """A vector for each of `words`, in the rows of the read-only array `values`.

    A word is looked up as it is written, and failing that without regard to case and to the style
    of quotes and dashes. Similarity is the cosine.
    """

    def __init__(self, words: Sequence[str], values: ArrayLike) -> None:
        self.words = list(words)
        self.values: Floats = np.asarray(values, np.float32).view()
        if self.values.ndim != 2 or len(self.values) != len(self.words):
            raise UsageError("the values must be a matrix with a row for each word")
        self.values.flags.writeable = False
        self._rows = {word: row for row, word in reversed(list(enumerate(self.words)))}
        self._table = "words"
        self._zeroes_digits = False  # as a parser's vocabulary does

    @classmethod
    def read(cls, source: FilePath, table: str = "words", encoding: str | None = None) -> Self:
        """Open a file of vectors, a model's `words`, or a parser's `tags` or `labels`."""
        if table not in TABLES:
            raise UsageError(f"there is no table {table!r}: choose from {', '.join(TABLES)}")
        if folder := _open_folder(source):
            return cls._from_table(folder, table)
        if table != "words":
            raise UsageError(f"only a parser has {table}, and {source} is not a model")
        check_encoding(encoding)
        embeddings = read_vectors(source, encoding=encoding)
        if not embeddings.words:
            raise DataError("the file holds no vectors", source_name(source))
        return cls(*embeddings)

    @classmethod
    def read_for_plot(cls, source: FilePath, encoding: str | None = None) -> list[Self]:
        """The tags and labels of a parser that has either, or else the words."""
        folder = _open_folder(source)
        if not folder or family_of(folder).tables != TABLES:
            return [cls.read(source, encoding=encoding)]
        sets, faults = [], []
        for table in ("tags", "labels"):
            try:
                sets.append(cls._from_table(folder, table))
            except UsageError as fault:
                faults.append(fault)
        if not sets:
            raise faults[0]
        return sets

    @classmethod
    def from_folder(cls, folder: ModelFolder, options: LoadOptions) -> Self:
        return cls._from_table(folder, "words")

    @classmethod
    def from_file(cls, path: FilePath, options: LoadOptions) -> Self:
        return cls.read(path)

    @classmethod
    def _from_table(cls, folder: ModelFolder, table: str) -> Self:
        vectors = cls(*read_table(folder, table))
        vectors.folder = ModelFolder(folder.path, folder.manifest, {})  # holds no file's bytes
        vectors._table = table
        vectors._zeroes_digits = family_of(folder).kind == Kind.PARSER
        return vectors

    def __reduce__(self) -> tuple[Any, ...]:
        state = {k: v for k, v in vars(self).items() if k in ("folder", "_table", "_zeroes_digits")}
        return type(self), (self.words, self.values), state

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} {self._table}, {self.values.shape[1]} dimensions>"

    @cached_property
    def _units(self) -> Floats:
        return _unit_length(self.values)

    @cached_property
    def _caseless_rows(self) -> tuple[dict[str, int], Ints]:
        """The first row of each caseless form, and for each row the first with the same form."""
        firsts: dict[str, int] = {}
        caseless = [
            firsts.setdefault(form, row) for row, form in enumerate(_caseless_forms(self.words))
        ]
        return firsts, np.array(caseless, np.int64)

    def _find(self, word: str) -> int:
        if word in self._rows:
            return self._rows[word]
        form = folded(word) if self._zeroes_digits else _caseless_forms([word])[0]
        return self._caseless_rows[0].get(form, _UNKNOWN)

    def _row(self, word: str) -> int:
        if (row := self._find(word)) == _UNKNOWN:
            known = self.words[:_SUGGESTED_FROM]
            alike = [other for other in known if word.upper() in other.split("/")]  # NOUN/NN
            alike = alike or get_close_matches(word[:100].lower(), known, 3, 0.8)
            hint = f"; did you mean {' or '.join(alike[:3])}?" if alike else ""
            raise DataError(f"there is no vector for {word!r}{hint}")
        return row

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._find(word) != _UNKNOWN

    def __getitem__(self, word: str) -> Floats:
        return self.values[self._row(word)]

    def similarity(self, first: str, second: str) -> float:
        return float(self._units[self._row(first)] @ self._units[self._row(second)])

    def _nearest(self, rows: list[int], signs: list[int], top_k: int) -> list[tuple[str, float]]:
        if top_k < 1:
            raise UsageError("top_k must be 1 or more")
        cosines = self._units @ _unit_length(np.array(signs, np.float32) @ self._units[rows])
        caseless = self._caseless_rows[1]
        others = np.flatnonzero(~np.isin(caseless, caseless[rows]))
        best = others[np.argsort(-cosines[others], kind="stable")[:top_k]]
        return [(self.words[row], float(cosines[row])) for row in best]

    def neighbours(self, word: str, top_k: int = 10) -> list[tuple[str, float]]:
        """The nearest other words with their cosines, the nearest first."""
        return self._nearest([self._row(word)], [1], top_k)

    def analogy(self, a: str, b: str, c: str, top_k: int = 10) -> list[tuple[str, float]]:
        """Complete "a is to b as c is to ...": the other words that are nearest to b - a + c."""
        return self._nearest(list(map(self._row, (a, b, c))), [-1, 1, 1], top_k)

    def evaluate(self, path: FilePath, encoding: str | None = None) -> Report:
        """Score the vectors on a file of rated word pairs, or of analogies."""
        check_encoding(encoding)
        items, source = read_test_set(path, encoding), source_name(path)
        width = 2 if isinstance(items, Pairs) else 4
        found = [self._find(word) for item in items.words for word in item]
        rows = np.array(found, np.int64).reshape(-1, width)
        if isinstance(items, Pairs):
            return score_similarity(self._units, rows, np.array(items.ratings), source)
        return score_analogies(self._units, self._caseless_rows[1], rows, items.sections, source)

    def _plotted_rows(self, words: Sequence[str], top_k: int | None) -> list[int]:
        if isinstance(words, str):
            words = [words]
        if top_k is not None and top_k < 0:
            raise UsageError("top_k must be 0 or more")
        if words:
            near = [other for word in words if top_k for other, _ in self.neighbours(word, top_k)]
            rows = list(dict.fromkeys(map(self._row, [*words, *near])))
        else:
            rows = list(range(len(self))[: _PLOTTED[self._table] if top_k is None else top_k])
        if not 2 <= len(rows) <= MAX_PLOTTED:
            raise UsageError(f"a plot takes from 2 to {MAX_PLOTTED:,} points, not {len(rows):,}")
        return rows

    def plot(
        self,
        path: FilePath | None = None,
        words: Sequence[str] = (),
        *,
        top_k: int | None = None,
        pca: bool = False,
        seed: int = 0,
        overwrite: bool = False,
    ) -> Figure:
        """Map the vectors in two dimensions, by t-SNE or `pca`, and save a .png, .svg or .pdf.

        It shows `words` with `top_k` neighbours of each, or else the `top_k` most frequent entries.
        """
        if path is not None and not overwrite:
            check_replaceable(path)
        return self.plot_together([self], path, words, top_k=top_k, pca=pca, seed=seed)

    def export(self, path: FilePath, format: str | None = None, *, overwrite: bool = False) -> None:
        """Write a file in the format `word2vec`, `binary` (the default for `.bin`) or `glove`."""
        with guarded(path, "vectors export", overwrite=overwrite):
            write_vectors(Embeddings(self.words, self.values), path, format)

    @staticmethod
    def plot_together(
        sets: Sequence[Vectors],
        path: FilePath | None,
        words: Sequence[str],
        *,
        top_k: int | None,
        pca: bool,
        seed: int,
    ) -> Figure:
        """`plot`, with a panel for each set."""
        require("vectors", "a plot")
        from arcspan.families.vectors.plot import PlotPanel, draw

        panels = []
        for vectors in sets:
            rows = vectors._plotted_rows(words, top_k)
            names = [vectors.words[row] for row in rows]
            panels.append(PlotPanel(vectors._table, names, _unit_length(vectors.values[rows])))
        return draw(panels, path, pca, seed)
