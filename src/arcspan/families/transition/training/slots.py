"""A linear layer over concatenated embeddings that multiplies each distinct (slot, row) once.

This is Chen and Manning's precomputation applied to a training batch, in which most pairs repeat.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.kernels.arrays import Array
from arcspan.kernels.compiled import compiled


@compiled
def _distinct(features: Array, size: int) -> tuple[Array, Array, Array, Array, Array]:
    """Number the distinct (slot, row) pairs, slot by slot.

    Returns each pair's row, the number of pairs in each slot, each example's pairs, the examples
    that have each pair, and where each pair's examples start in that list.
    """
    examples, slots = features.shape
    pairs = np.empty((examples, slots), np.int32)
    rows, starts = np.empty(features.size, np.int64), np.zeros(features.size + 2, np.int32)
    sizes, latest = np.empty(slots, np.int64), np.full(size, -1, np.int32)
    count = 0
    for slot in range(slots):
        first = count
        for example in range(examples):
            row = features[example, slot]
            if latest[row] < first:
                latest[row], rows[count] = count, row
                count += 1
            pairs[example, slot] = latest[row]
            starts[latest[row] + 2] += 1
        sizes[slot] = count - first
    for pair in range(count):
        starts[pair + 2] += starts[pair + 1]
    users = np.empty(features.size, np.int32)
    for example in range(examples):
        for slot in range(slots):
            users[starts[pairs[example, slot] + 1]] = example
            starts[pairs[example, slot] + 1] += 1
    return rows[:count], sizes, pairs, users, starts[:count]


class _Products(torch.autograd.Function):
    """The backward pass is a second `embedding_bag`, which is faster than that function's own."""

    @staticmethod
    def forward(context: Any, embedded: Tensor, weight: Tensor, index: Any) -> Tensor:
        sizes, pairs, _, _ = context.index = index
        context.save_for_backward(embedded, weight)
        products = embedded.new_empty(len(embedded), len(weight))
        blocks = weight.T.chunk(len(sizes))
        for rows, block, out in zip(
            embedded.split(sizes), blocks, products.split(sizes), strict=True
        ):
            torch.mm(rows, block, out=out)
        return nn.functional.embedding_bag(pairs, products, mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        sizes, _, users, starts = context.index
        embedded, weight = (tensor.detach() for tensor in context.saved_tensors)
        summed = nn.functional.embedding_bag(users, gradient.contiguous(), starts, mode="sum")
        blocks = weight.chunk(len(sizes), 1)
        parts = list(zip(summed.split(sizes), embedded.split(sizes), blocks, strict=True))
        return (
            torch.cat([part @ block for part, _, block in parts]),
            torch.cat([part.T @ rows for part, rows, _ in parts], dim=1),
            None,
        )


def slot_linear(features: Array, embedding: nn.Embedding, layer: nn.Linear) -> Tensor:
    """The same as `layer(embedding(features).flatten(1))`, for `features` `[examples, slots]`."""
    distinct, sizes, *arrays = _distinct(features, embedding.num_embeddings)
    rows, *index = (torch.from_numpy(x).to(layer.weight.device) for x in (distinct, *arrays))
    embedded = embedding.weight.index_select(0, rows)
    return _Products.apply(embedded, layer.weight, (sizes.tolist(), *index)) + layer.bias
