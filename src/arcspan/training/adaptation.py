"""Starting from an exported model, when the new one knows more words and labels."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import nn

from arcspan.parsing.word_features import UNKNOWN
from arcspan.store.weights import Weights
from arcspan.training.stages import NewRows

T = TypeVar("T", bound=Hashable)
_BEHIND_NEAREST = 1.0  # in logits


class Growth(NamedTuple):
    """What the rows of a layer stood for, and stand for now.

    A new row is a copy of the old row `like`, or else an output that starts as the least likely.
    A new key that `nearest` maps to an old one copies that row instead, with a lower bias.
    """

    old: Sequence[Hashable]
    new: Sequence[Hashable]
    like: int | None = None
    nearest: Mapping[Any, Hashable] | None = None


def extended(known: Sequence[T], found: Iterable[T]) -> list[T]:
    """The known values in their order, and then the others."""
    return list(dict.fromkeys([*known, *found]))


def more_words(weights: Weights, layer: str, rows: int) -> Growth:
    """New words come last, and start as the unknown word, which is what they were."""
    return Growth(range(len(weights.matrix(f"{layer}.weight")[0])), range(rows), UNKNOWN)


def carry_over(weights: Weights, model: nn.Module, grown: Mapping[str, Growth]) -> NewRows:
    """Copy the stored weights into the layers that the model shares with them.

    `grown` names the layers whose rows have changed. Returns what is yet to be learnt.
    """
    state = model.state_dict()
    new_rows = {name: torch.tensor(1.0) for name in state if name not in weights}
    for name, values in weights.floats().items():
        if name not in state:
            continue
        stored = torch.tensor(values)
        layer, _, kind = name.rpartition(".")
        if layer in grown:
            old, new, like, nearest = grown[layer]
            if like is not None:
                fresh = stored[like]
            else:
                fresh = stored.min() if kind == "bias" else stored.mean(dim=0)
            rows = {key: row for row, key in enumerate(old)}
            added = torch.tensor([key not in rows for key in new])
            rows |= {key: rows[known] for key, known in (nearest or {}).items()}
            sources = torch.tensor([rows.get(key, -1) for key in new])
            stored = torch.cat([stored, fresh[None]])[sources]
            if kind == "bias":
                stored[added & (sources >= 0)] -= _BEHIND_NEAREST
            if like is None and added.any():
                new_rows[name] = added.float().view(-1, *[1] * (stored.ndim - 1))
        state[name].copy_(stored)
    return new_rows
