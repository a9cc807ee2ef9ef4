"""A pretrained transformer on the CPU. `arcspan.nn.transformer` is its trainable form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from arcspan.families.pipeline.operators import open_session
from arcspan.kernels.arrays import Batch, Floats, Ints, Sequences, runs
from arcspan.parsing.subwords import SubwordIds, Subwords, Windows
from arcspan.store.weights import Weights

BATCH_SUBWORDS = 256


class Network(Protocol):
    """It computes on no padding, whose rounding would depend on the batch."""

    mixes_lengths: bool  # whether the windows of a batch may differ in length

    def __call__(self, windows: Windows, wanted: Ints) -> Floats:
        """The states of the `wanted` subwords, which index the flattened `windows.ids`."""


class Graph:
    """Any architecture, as an ONNX graph whose external tensors, `names`, are among `weights`."""

    mixes_lengths = False

    def __init__(self, definition: bytes, weights: Weights, names: Sequence[str]) -> None:
        tensors = {name: weights.tensors[name] for name in names}
        self._session = open_session(definition, tensors)

    def __call__(self, windows: Windows, wanted: Ints) -> Floats:
        (states,) = self._session.run(["states"], {"ids": windows.ids, "cases": windows.cases})
        return states.reshape(-1, states.shape[-1])[wanted]


class TransformerEncoder:
    """A word's state is the mean of the states of its first and last subwords."""

    def __init__(self, subwords: Subwords, network: Network) -> None:
        self._subwords = subwords
        self._network = network

    def __call__(self, sequences: Sequences) -> Iterator[tuple[Batch, Callable[[], Floats]]]:
        pieces = self._subwords.cut(sequences.spellings)
        sizes = np.add.reduceat(np.diff(pieces.offsets)[sequences.ids], sequences.offsets[:-1])
        order = np.argsort(-sizes, kind="stable")
        cuts = np.flatnonzero(np.diff(sizes[order])) + 1
        for members in [order] if self._network.mixes_lengths else np.split(order, cuts):
            for run in runs(sizes[members], BATCH_SUBWORDS):
                batch = Batch.of(sequences.offsets, members[run])
                yield batch, partial(self._encode, pieces, sequences.ids[batch.rows], batch.offsets)

    def _encode(self, pieces: SubwordIds, words: Ints, offsets: Ints) -> Floats:
        windows = self._subwords.windows(pieces, words, offsets)
        states = self._network(windows, np.concatenate([windows.first, windows.last]))
        return (states[: len(words)] + states[len(words) :]) * np.float32(0.5)
