"""The `ngram` family once trained: a back-off model in sorted arrays, which needs no PyTorch."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from arcspan.document import DataError
from arcspan.families.lm.arpa import read_arpa, write_arpa
from arcspan.families.lm.model import LanguageModel
from arcspan.families.lm.trie import Trie
from arcspan.families.lm.vocabulary import END, vocabulary_file
from arcspan.formats.encoding import EncodingError
from arcspan.formats.names import check_output_name
from arcspan.formats.protection import guarded
from arcspan.kernels.arrays import Array, Ints
from arcspan.store.folder import Manifest, ModelFolder
from arcspan.store.model import LoadOptions
from arcspan.system.paths import FilePath, source_name

NGRAMS = "ngrams.safetensors"
# The names under which the fields of a `Trie` are stored.
_TENSORS = ("bounds", "words", "children", "log_probabilities", "backoffs")


def model_files(words: list[str], trie: Trie) -> dict[str, bytes]:
    tensors = dict(zip(_TENSORS, trie, strict=True))
    return {NGRAMS: safetensors.numpy.save(tensors), **vocabulary_file(words)}


class NgramModel(LanguageModel):
    """A state is the last few tokens."""

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        tensors = safetensors.numpy.load(folder.read(NGRAMS))
        self._trie = trie = Trie(*(tensors[name] for name in _TENSORS))
        # The compiled search does not check its indices.
        if not (
            trie.offsets[1] == len(self.words)
            and trie.offsets[-2] == len(trie.backoffs) == len(trie.children) - 1
            and trie.offsets[-1] == len(trie.words) == len(trie.log_probabilities)
            and np.array_equal(trie.children[trie.offsets[:-1]], trie.offsets[1:])
            and (trie.children[:-1] <= trie.children[1:]).all()
        ):
            raise folder.damaged(f"the arrays of {NGRAMS} do not fit together")

    @classmethod
    def from_file(cls, path: FilePath, options: LoadOptions) -> Self:
        """An ARPA file, as a model in memory."""
        try:
            files = model_files(*read_arpa(path))
        except EncodingError:  # --encoding is the text's, so it is no remedy here
            remedy = "import it with arcspan train ngram --train FILE --encoding NAME -o DIR"
            raise DataError(f"is not in UTF-8: {remedy}", source_name(path)) from None
        return cls(ModelFolder.of(Path(path), Manifest(family="ngram"), files), options)

    def _advance(self, ids: Ints, state: Ints | None, carry: bool) -> tuple[Array, Ints]:
        text = np.append([END] if state is None else state, ids)
        return self._trie.score(text)[-len(ids) :], text[-self._trie.order :]

    def _next_scores(self, state: Ints | None) -> Array:
        return self._trie.distribution(np.array([END]) if state is None else state)

    def export(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Save the model as an ARPA file, compressed if the name ends in `.gz` or the like."""
        check_output_name(path, ("arpa", "text"))
        with guarded(path, "lm export", overwrite=overwrite, others=[self.folder.path]):
            write_arpa(self.words, self._trie, path)
