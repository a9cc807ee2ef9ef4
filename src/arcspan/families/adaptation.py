"""Starting from an exported model, when the new one knows more words and labels."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

import torch
from torch import nn

from arcspan.families.contract import Fit, Stage
from arcspan.families.settings import Optimisation
from arcspan.runtime.spelling import UNKNOWN
from arcspan.runtime.weights import Weights

T = TypeVar("T", bound=Hashable)
NewRows = dict[str, torch.Tensor]  # by a parameter's name, a mask that is 1 for its new rows
_BEHIND_KIN = 1.0  # in logits
_NEW_ROWS = Optimisation(learning_rate=0.03, weight_decay=0.0, clip=0.0, updates=50, evaluations=1)


class Growth(NamedTuple):
    """What the rows of a layer stood for, and stand for now.

    A new row starts as a copy of the old row `like`. Without one it is an output that starts
    as the least likely. But a new key that has an old one in `kin` starts as a copy of that,
    which as an output is a little less likely.
    """

    old: Sequence[Hashable]
    new: Sequence[Hashable]
    like: int | None = None
    kin: Mapping[Any, Hashable] | None = None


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
            old, new, like, kin = grown[layer]
            if like is not None:
                fresh = stored[like]
            else:
                fresh = stored.min() if kind == "bias" else stored.mean(dim=0)
            rows = {key: row for row, key in enumerate(old)}
            added = torch.tensor([key not in rows for key in new])
            rows |= {key: rows[known] for key, known in (kin or {}).items()}
            sources = torch.tensor([rows.get(key, -1) for key in new])
            stored = torch.cat([stored, fresh[None]])[sources]
            if kind == "bias":
                stored[added & (sources >= 0)] -= _BEHIND_KIN
            if like is None and added.any():
                new_rows[name] = added.float().view(-1, *[1] * (stored.ndim - 1))
        state[name].copy_(stored)
    return new_rows


def fit_new_rows(fit: Fit, stage: Stage, new_rows: NewRows) -> None:
    """Before the stage, teach the new outputs alone.

    The stage's own rate is low, to keep what the model knows: too low for them to catch up.
    """
    if not new_rows:
        return
    with ExitStack() as undo:
        for name, parameter in stage.task.model.named_parameters():
            masks = [mask for own, mask in new_rows.items() if f".{name}".endswith(f".{own}")]
            undo.callback(parameter.requires_grad_, parameter.requires_grad)
            parameter.requires_grad_(bool(masks))
            if masks:
                undo.callback(parameter.register_hook(masks[0].to(parameter.device).mul).remove)
        fit(Stage(f"{stage.name}-new-labels", stage.task, _NEW_ROWS, 0.2 * stage.share, False))
