"""Saving, loading and running the network of a family that runs in PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from weakref import WeakKeyDictionary

import safetensors.torch
import torch
from torch import Tensor, nn

from arcspan.nn.threads import torch_threads
from arcspan.store.folder import WEIGHTS, ModelFolder
from arcspan.store.weights import Weights

N = TypeVar("N", bound=nn.Module)
_THREADS: WeakKeyDictionary[nn.Module, int | None] = WeakKeyDictionary()  # as given to `load`


def weights_file(network: nn.Module) -> dict[str, bytes]:
    """The network's tensors, not quantised, as an entry of `Trained.files`."""
    tensors = {
        name: tensor.to("cpu", copy=True).contiguous()  # safetensors refuses shared memory
        for name, tensor in network.state_dict().items()
    }
    return {WEIGHTS: safetensors.torch.save(tensors)}


def read_weights(folder: ModelFolder) -> dict[str, Tensor]:
    """The folder's tensors as floats, whether or not they were stored in 8 bits."""
    weights = Weights.read(folder).floats()
    return {name: torch.tensor(values) for name, values in weights.items()}


def load_network(folder: ModelFolder, threads: int | None, build: Callable[[], N]) -> N:
    """The network that `build` makes, with the folder's weights, ready to predict."""
    with torch_threads(threads), torch.random.fork_rng([]):  # keep the caller's random state
        network = build()
        network.load_state_dict(read_weights(folder))
    _THREADS.update(dict.fromkeys(network.modules(), threads))
    return network.eval()


@contextmanager
def predicting(network: nn.Module) -> Iterator[None]:
    """Run a network, or a part of one, without gradients and on the threads it was loaded with."""
    with torch_threads(_THREADS.get(network)), torch.inference_mode():
        yield
