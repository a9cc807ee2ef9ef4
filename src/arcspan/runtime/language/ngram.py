"""The `ngram` family as it runs: a back-off model in sorted arrays, which needs no PyTorch."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import safetensors.numpy

from arcspan.algorithms.ngrams import Trie
from arcspan.document import DataError
from arcspan.formats.arpa import END, read_arpa, write_arpa
from arcspan.formats.decoding import EncodingError
from arcspan.formats.names import FilePath, check_output_name, source_name
from arcspan.formats.protection import guarded
from arcspan.runtime.arrays import Array, Ints
from arcspan.runtime.folder import Manifest, ModelFolder
from arcspan.runtime.language.model import LanguageModel
from arcspan.runtime.language.vocabulary import vocabulary_file

NGRAMS = "ngrams.safetensors"


def model_files(words: list[str], trie: Trie) -> dict[str, bytes]:
    return {NGRAMS: safetensors.numpy.save(trie._asdict()), **vocabulary_file(words)}


def arpa_folder(path: FilePath) -> ModelFolder:
    """An ARPA file as a model in memory."""
    try:
        files = model_files(*read_arpa(path))
    except EncodingError:  # --encoding is the text's, so it is no remedy here
        remedy = "import it with arcspan train ngram --train FILE --encoding NAME -o DIR"
        raise DataError(f"is not in UTF-8: {remedy}", source_name(path)) from None
    return ModelFolder.of(Path(path), Manifest(family="ngram"), files)


class NgramModel(LanguageModel):
    """A state is the last few tokens."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        super().__init__(folder, threads)
        self._trie = trie = Trie(**safetensors.numpy.load(folder.read(NGRAMS)))
        # The compiled search does not check its indices.
        if not (
            trie.bounds[1] == len(self.words)
            and trie.bounds[-2] == len(trie.backoffs) == len(trie.children) - 1
            and trie.bounds[-1] == len(trie.words) == len(trie.log_probabilities)
            and np.array_equal(trie.children[trie.bounds[:-1]], trie.bounds[1:])
            and (trie.children[:-1] <= trie.children[1:]).all()
        ):
            raise folder.damaged(f"the arrays of {NGRAMS} do not fit together")

    def _read(self, ids: Ints, state: Ints | None, carry: bool) -> tuple[Array, Ints]:
        text = np.append([END] if state is None else state, ids)
        return self._trie.score(text)[-len(ids) :], text[-self._trie.order :]

    def _predict(self, state: Ints | None) -> Array:
        return self._trie.distribution(np.array([END]) if state is None else state)

    def export(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Save the model as an ARPA file, compressed if the name ends in `.gz` or the like."""
        check_output_name(path, ("arpa", "text"))
        with guarded(path, "lm export", overwrite=overwrite, others=[self.folder.path]):
            write_arpa(self.words, self._trie, path)


load = NgramModel
