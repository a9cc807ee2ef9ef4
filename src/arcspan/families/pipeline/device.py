"""A pipeline's encoder in PyTorch: on a GPU, or while it is trained."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from arcspan.families.pipeline.encoding import Encoder, LazyBatch
from arcspan.families.pipeline.stored import PipelineShape
from arcspan.kernels.arrays import Batch, Floats, Sequences, by_length
from arcspan.nn.devices import check_device, using
from arcspan.nn.export import load_weights
from arcspan.nn.padding import Padding
from arcspan.nn.recurrent import RecurrentEncoder
from arcspan.nn.threads import torch_threads
from arcspan.nn.transformer import TransformerEncoder
from arcspan.parsing.subwords import Subwords
from arcspan.store.weights import Weights

TrainableEncoder = RecurrentEncoder | TransformerEncoder

# PyTorch's choice of attention kernels, which a transformer sets as it runs, is the process's.
# While one thread encodes, the others decode their batches.
_ENCODING = threading.Lock()


class TorchEncoder:
    """An `encoding.Encoder`. Batches are padded, so they can change the last bits of a state."""

    def __init__(self, module: TrainableEncoder, threads: int | None = None) -> None:
        self._module, self._threads = module, threads
        self._device = next(module.parameters()).device

    def __call__(self, sequences: Sequences) -> Iterator[LazyBatch]:
        prepared = self._module.prepare(sequences.spellings)
        for batch in by_length(sequences.offsets, 1000 if self._device.type == "cpu" else 4000):
            yield batch, partial(self._states, prepared, sequences, batch)

    def _states(self, prepared: Any, sequences: Sequences, batch: Batch) -> Floats:
        with _ENCODING, using(self._device), torch_threads(self._threads), torch.no_grad():
            padding = Padding(batch.offsets, self._device)
            states = self._module(prepared, sequences.ids[batch.rows], padding)
            return states[padding.mask].cpu().numpy()


def device_encoder(
    subwords: Subwords, shape: PipelineShape, weights: Weights, device: str, threads: int
) -> Encoder:
    """A stored transformer, with its weights as floats on the device."""
    check_device(device)
    with torch.random.fork_rng([]):  # the random starting weights are not to move the user's seed
        module = TransformerEncoder.untrained(subwords, shape.architecture, 0.0)
    load_weights(module, weights.under("encoder."))
    with using(device):
        return TorchEncoder(module.to(device).eval(), threads)
