"""The subwords of a pretrained encoder with their input embeddings, and one language's share."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch

from arcspan.document import ModelError
from arcspan.kernels.arrays import Floats, Ints
from arcspan.nn.subword_vectors import SubwordTable
from arcspan.parsing.subword_vectors import SubwordCutter

_UNKNOWN = "\0"  # stands for the characters that no subword has
_SAMPLE = 30_000  # subwords, about, from which the covariance of all is estimated
_RIDGE = 1e-3
_FREQUENCY_WEIGHT = 0.5  # of a subword's log probability, beside its discriminant


@lru_cache(1)
def read_subwords(name: str) -> SubwordTable:
    """From a model on the Hugging Face hub, or in a folder. Special tokens are left out."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
        if model["type"] != "Unigram":
            raise ValueError("its subwords are not SentencePiece's, as those of XLM-R are")
        network = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    except (OSError, ValueError, AttributeError) as error:
        raise ModelError(f"cannot read the subwords of {name}: {error}") from None
    ids = np.setdiff1d(np.arange(len(model["vocab"])), tokenizer.all_special_ids)
    subwords, scores = zip(*(model["vocab"][id] for id in ids.tolist()), strict=True)
    vectors = network.get_input_embeddings().weight.detach().numpy()[ids]
    return SubwordTable(list(subwords), np.array(scores, np.float32), vectors)


def _likeness(vectors: Floats, used: Ints) -> Floats:
    """Fisher's linear discriminant of the `used` rows from all. A language's subwords cluster."""
    sample = vectors[:: 1 + len(vectors) // _SAMPLE]
    covariance = np.cov(sample.T, dtype=np.float32)
    covariance += _RIDGE * covariance.diagonal().mean() * np.eye(len(covariance))
    return vectors @ np.linalg.solve(covariance, vectors[used].mean(axis=0) - sample.mean(axis=0))


def _reduced(vectors: Floats, used: Floats, size: int) -> Floats:
    """The vectors' directions, on the first principal components of the `used` ones."""
    vectors, used = (x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-9) for x in (vectors, used))
    centre = used.mean(axis=0)
    axes = np.linalg.eigh((used - centre).T @ (used - centre))[1][:, ::-1][:, :size]
    return (vectors - centre) @ axes / (((used - centre) @ axes).std() or 1)


def subwords_for(
    table: SubwordTable, spellings: Sequence[str], rows: int, size: int
) -> SubwordTable:
    """At most `rows` subwords with vectors of `size` values, for the spellings' language.

    The spellings' own subwords come first, and then those most like them, for unseen words.
    """
    subwords, scores = [_UNKNOWN, *table.subwords], np.append(table.scores.min(), table.scores)
    ids, _ = SubwordCutter(subwords, scores)(spellings)
    counts = np.bincount(ids, minlength=len(subwords))[1:]
    if not len(used := counts.nonzero()[0]):
        raise ModelError("the pretrained subwords have none of the training data's characters")
    merits = _likeness(table.vectors, used) + _FREQUENCY_WEIGHT * table.scores
    kept = np.sort(np.lexsort((-merits, -counts))[:rows])
    vectors = _reduced(table.vectors[kept], table.vectors[used], size)
    return SubwordTable(
        [_UNKNOWN, *(table.subwords[id] for id in kept.tolist())],
        scores[np.append(0, kept + 1)],
        np.pad(vectors, ((1, 0), (0, size - vectors.shape[1]))).astype(np.float32),
    )
