"""BERT's layers for training on a CPU, where the forward pass of Transformers is much slower.

The dense layers see the subwords without their padding, and attention is two plain products: the
backward pass of PyTorch's fused attention is slow in bfloat16.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_ROWS = 64  # oneDNN compiles and keeps code for each shape, so the rows come in multiples of this


class _Gather(torch.autograd.Function):
    """Rows of a matrix, where no row that matters is taken twice; `inverse` undoes `rows`.

    So the backward pass is a gather too, which is much faster than PyTorch's sum.
    """

    @staticmethod
    def forward(
        context: Any, values: Tensor, rows: Tensor, inverse: Tensor, idle: Tensor
    ) -> Tensor:
        context.undo = inverse, idle
        return values.index_select(0, rows)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        inverse, idle = context.undo
        return gradients[0].index_select(0, inverse).index_fill_(0, idle, 0), None, None, None


class _Packing:
    """Moves between `[windows * longest, size]` and the same rows without the padding."""

    def __init__(self, mask: Tensor) -> None:
        flat = mask.flatten()
        filled, self._padding = flat.nonzero()[:, 0], (~flat).nonzero()[:, 0]
        self._sources = functional.pad(filled, (0, -len(filled) % _ROWS))
        self._places = flat.cumsum(0) - 1
        self._spare = torch.arange(len(filled), len(self._sources))

    def pack(self, values: Tensor) -> Tensor:
        return _Gather.apply(values, self._sources, self._places, self._padding)

    def unpack(self, values: Tensor) -> Tensor:
        return _Gather.apply(values, self._places, self._sources, self._spare)


def _add_and_norm(output: Any, values: Tensor, residual: Tensor) -> Tensor:
    return output.LayerNorm(residual + output.dropout(output.dense(values)))


def packed_states(pretrained: Any, inputs: Tensor, mask: Tensor) -> Tensor:
    """The last states `[windows, longest, size]` for embedded `inputs`, where `mask` is true."""
    packing, heads = _Packing(mask), pretrained.config.num_attention_heads
    windows, longest = mask.shape
    states = packing.pack(pretrained.embeddings(inputs_embeds=inputs).flatten(0, 1))
    barred = torch.where(mask, 0.0, -1e9).repeat_interleave(heads, dim=0)[:, None]
    for layer in pretrained.encoder.layer:
        own = layer.attention.self
        parts = own.query, own.key, own.value
        weight, bias = (torch.cat([getattr(x, kind) for x in parts]) for kind in ("weight", "bias"))
        joined = packing.unpack(functional.linear(states, weight, bias))
        by_head = joined.view(windows, longest, 3, heads, -1).permute(2, 0, 3, 1, 4)
        query, key, value = by_head.flatten(1, 2).unbind()
        scores = torch.baddbmm(barred, query, key.mT, alpha=query.shape[-1] ** -0.5)
        mixed = (scores.softmax(dim=-1) @ value).view(windows, heads, longest, -1).transpose(1, 2)
        attended = packing.pack(mixed.reshape(windows * longest, -1))
        states = _add_and_norm(layer.attention.output, attended, states)
        states = _add_and_norm(layer.output, layer.intermediate(states), states)
    return packing.unpack(states).view(windows, longest, -1)
