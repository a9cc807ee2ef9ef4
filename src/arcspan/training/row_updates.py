"""AdamW that updates only those rows of a large embedding table that a batch has used.

Adam's momentum spreads a gradient over some ten updates, which would mean visiting every row each
time. Here a row takes its whole step at once, and its second moment catches up on the decay that
it missed. A rare word then moves about as far as under Adam. Only rows in use decay.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

_LARGE = 50_000  # rows; a smaller table costs little to update whole


class RowAdamW(torch.optim.AdamW):
    """Parameters with sparse gradients are updated by rows, and the others as usual."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is not None and table.grad.is_sparse:
                    self._update_rows(table, table.grad.coalesce(), group)
                    table.grad = None  # AdamW passes over it
        super().step()

    def _update_rows(
        self, table: nn.Parameter, sparse: torch.Tensor, group: dict[str, Any]
    ) -> None:
        state, beta = self.state[table], group["betas"][1]
        if not state:
            state.update(step=table.new_zeros(()), exp_avg_sq=torch.zeros_like(table))
        if "last_step" not in state:
            state["last_step"] = state["step"].repeat(len(table), 1)
        state["step"] += 1
        rows, gradient, step = sparse.indices()[0], sparse.values(), float(state["step"])
        decay = beta ** (step - state["last_step"].index_select(0, rows))
        squares = state["exp_avg_sq"].index_select(0, rows).mul_(decay)
        squares.addcmul_(gradient, gradient, value=1 - beta)
        state["exp_avg_sq"].index_copy_(0, rows, squares)
        state["last_step"].index_fill_(0, rows, step)
        sizes = squares.div_(1 - beta**step).sqrt_().add_(group["eps"])
        values = table.index_select(0, rows).mul_(1 - group["lr"] * group["weight_decay"])
        table.index_copy_(0, rows, values.addcdiv_(gradient, sizes, value=-group["lr"]))


def choose_sparse_tables(model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
    """Give the model's large tables sparse gradients, if the optimiser takes them."""
    for module in model.modules():
        if isinstance(module, nn.EmbeddingBag):
            module.sparse = isinstance(optimiser, RowAdamW) and module.num_embeddings >= _LARGE


def clip_gradients(parameters: list[nn.Parameter], largest: float) -> None:
    """PyTorch's `clip_grad_norm_`, which takes no sparse gradient."""
    for parameter in parameters:
        if parameter.grad is not None and parameter.grad.is_sparse:
            parameter.grad = parameter.grad.coalesce()
    gradients = [p.grad for p in parameters if p.grad is not None]
    values = [each.values() if each.is_sparse else each for each in gradients]
    factor = (largest / (nn.utils.get_total_norm(values) + 1e-6)).clamp(max=1.0)
    for each in values:
        each.mul_(factor)
