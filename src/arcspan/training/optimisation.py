"""Optimisers, learning-rate schedules, initial weights and mixed precision."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import nn

from arcspan.kernels.compiled import has_instructions
from arcspan.training.contract import Stage
from arcspan.training.muon import Muon
from arcspan.training.row_updates import RowAdamW, choose_sparse_tables
from arcspan.training.settings import Optimisation

_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": partial(torch.optim.SGD, momentum=0.9),
    "adagrad": partial(torch.optim.Adagrad, eps=1e-6),  # or decay alone would take full steps
    "adam": partial(torch.optim.Adam, betas=(0.9, 0.98), fused=True),
    "adamw": partial(RowAdamW, betas=(0.9, 0.98), fused=True),
    "muon": partial(Muon, betas=(0.9, 0.98), fused=True),
}
_INITIALISERS: dict[str, Callable[[torch.Tensor], Any]] = {
    "xavier": nn.init.xavier_uniform_,
    "kaiming": nn.init.kaiming_uniform_,
    "orthogonal": nn.init.orthogonal_,
}


def initialise(stage: Stage, scheme: str) -> None:
    """Draw the matrices of new linear and recurrent layers; "default" keeps PyTorch's."""
    if scheme in _INITIALISERS:
        pretrained = set(stage.pretrained)
        for module in stage.task.model.modules():
            if isinstance(module, nn.Linear | nn.RNNBase):
                for parameter in module.parameters():
                    if parameter.ndim == 2 and parameter not in pretrained:
                        _INITIALISERS[scheme](parameter)


def make_optimiser(stage: Stage) -> torch.optim.Optimizer:
    """Each group keeps its highest rate as `peak`. Only matrices decay."""
    settings, pretrained = stage.settings, set(stage.pretrained)
    layers = (m for m in stage.task.model.modules() if isinstance(m, nn.Linear | nn.RNNBase))
    matrices = {p for layer in layers for p in layer.parameters() if p.ndim == 2} - pretrained
    groups: dict[tuple[float, float, bool], list[nn.Parameter]] = {}
    for parameter in stage.task.model.parameters():
        if parameter.requires_grad:
            known = parameter in pretrained
            rate = settings.pretrained_learning_rate if known else settings.learning_rate
            decay = settings.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((rate, decay, parameter in matrices), []).append(parameter)
    optimiser = _OPTIMISERS[settings.optimiser](
        [
            {"params": members, "lr": rate, "peak": rate, "weight_decay": decay, "hidden": hidden}
            | {"mixed": is_mixed(settings, members[0].device)}
            for (rate, decay, hidden), members in groups.items()
        ]
        or [{"params": [], "peak": 0.0, "hidden": False}]  # the model updates itself
    )
    choose_sparse_tables(stage.task.model, optimiser)
    return optimiser


def rate_factor(settings: Optimisation, done: float) -> float:
    """The share of the peak learning rate when the share `done` of a stage is over."""
    if done < settings.warmup:
        return max(done / settings.warmup, 0.01)
    decayed = (done - settings.warmup) / (1 - settings.warmup)
    if settings.schedule == "cosine":
        return (1 + math.cos(math.pi * decayed)) / 2
    return 1 - decayed if settings.schedule == "linear" else 1.0


@cache
def _has_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and has_instructions("avx512bf16")


def is_mixed(settings: Optimisation, device: torch.device) -> bool:
    """Whether products are in bfloat16. Hardware without it would emulate it, which is slower."""
    return settings.mixed_precision and _has_bfloat16(device.type)
