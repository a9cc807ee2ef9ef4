"""Stored weights: a matrix is int8 with one scale a row, and everything else is float32."""

from __future__ import annotations

from collections.abc import Mapping, Sized

import numpy as np
import safetensors.numpy

from arcspan.kernels.arrays import Array, Floats
from arcspan.kernels.matmul import Dense, Precision
from arcspan.store.folder import WEIGHTS, ModelFolder

SCALE = "_scale"  # the ending of the name under which a matrix's scales are stored


def quantise(matrix: Floats, levels: int = 127) -> tuple[Array, Floats]:
    """Round each row to whole numbers within `levels`; return them and each row's scale."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12).astype(np.float32) / np.float32(levels)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def shaped(name: str, tensor: Array, *shape: int) -> Array:
    """A tensor that must have this shape, since compiled loops check no bounds."""
    if tensor.shape != shape:
        raise ValueError(f"{name} has the shape {tensor.shape}, not {shape}")
    return tensor


class Weights:
    """Tensors under the names that they have in the trainable model."""

    def __init__(self, tensors: Mapping[str, Array]) -> None:
        self.tensors = dict(tensors)

    @classmethod
    def from_floats(cls, tensors: Mapping[str, Array]) -> Weights:
        """Quantise the float matrices among `tensors`."""
        stored = dict(tensors)
        for name, tensor in tensors.items():
            if tensor.ndim == 2 and tensor.dtype == np.float32:
                stored[name], stored[name + SCALE] = quantise(tensor)
        return cls(stored)

    @classmethod
    def from_bytes(cls, content: bytes) -> Weights:
        return cls(safetensors.numpy.load(content))

    @classmethod
    def read(cls, folder: ModelFolder) -> Weights:
        return cls.from_bytes(folder.read(WEIGHTS))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in self.tensors.items()})

    def __contains__(self, name: str) -> bool:
        return name in self.tensors

    def __getitem__(self, name: str) -> Floats:
        """A tensor in floats."""
        scales = self.tensors.get(name + SCALE)
        return self.tensors[name] if scales is None else self.tensors[name] * scales[:, None]

    def floats(self) -> dict[str, Floats]:
        return {name: self[name] for name in self.tensors if not name.endswith(SCALE)}

    def under(self, prefix: str) -> Weights:
        """The tensors of one part of the model, under their names in that part."""
        named = self.tensors.items()
        return Weights({k.removeprefix(prefix): v for k, v in named if k.startswith(prefix)})

    def matrix(self, name: str) -> tuple[Array, Floats]:
        integers = self.tensors[name]
        return integers, shaped(name + SCALE, self.tensors[name + SCALE], len(integers))

    def dense(
        self, layer: str, labels: Sized | None = None, precision: Precision | None = None
    ) -> Dense:
        """An affine layer, checked to have an output for each of `labels`."""
        dense = Dense.of(*self.matrix(f"{layer}.weight"), self[f"{layer}.bias"], precision)
        if labels is not None and len(labels) != dense.outputs:
            raise ValueError(f"the labels do not fit {layer}")
        return dense
