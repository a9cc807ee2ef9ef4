"""What the stages of most families share: their order, and their batches."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
import torch

from arcspan.kernels.arrays import Ints, runs
from arcspan.training.contract import Fit, Stage
from arcspan.training.settings import Optimisation

NewRows = dict[str, torch.Tensor]  # by a parameter's name, a mask that is 1 for its new rows
# The second rate is for the layers that are wholly new: the first would silence hidden units.
_NEW_ROWS = Optimisation(
    learning_rate=0.03,
    pretrained_learning_rate=0.004,
    weight_decay=0.0,
    clip=0.0,
    updates=50,
    evaluations=1,
)


def fit_new_rows(fit: Fit, stage: Stage, new_rows: NewRows) -> None:
    """Before a stage that adapts a model, teach the model's new outputs alone.

    The stage's own rate is low, to keep what the model knows: too low for them to catch up.
    """
    if not new_rows:
        return
    whole = []
    with ExitStack() as undo:
        for name, parameter in stage.task.model.named_parameters():
            masks = [mask for own, mask in new_rows.items() if f".{name}".endswith(f".{own}")]
            undo.callback(parameter.requires_grad_, parameter.requires_grad)
            parameter.requires_grad_(bool(masks))
            if masks and not masks[0].ndim:
                whole.append(parameter)
            elif masks:
                undo.callback(parameter.register_hook(masks[0].to(parameter.device).mul).remove)
        name, share = f"{stage.name}-new-labels", 0.2 * stage.share
        fit(Stage(name, stage.task, _NEW_ROWS, share, fresh=False, pretrained=whole))


def teacher_then_gold(
    fit: Fit, stage: Callable[[bool], Stage], has_teacher: bool, fresh: bool = True
) -> None:
    """Learn from a teacher's labels, if there are any, and then from the gold data.

    `stage(from_teacher)` builds each when its turn comes. `fresh` says that the model is untrained.
    """
    if has_teacher:
        fit(stage(True)._replace(fresh=fresh))
    fit(stage(False)._replace(fresh=fresh and not has_teacher))


def shuffled_batches(lengths: Ints, words: int, random: np.random.Generator) -> list[Ints]:
    """Batches of sentences of like length, in random order. Noise makes each epoch's new."""
    order = np.argsort(lengths * np.exp(random.uniform(-0.15, 0.15, len(lengths))))
    batches = [order[run] for run in runs(lengths[order], words)]
    return [batches[index] for index in random.permutation(len(batches))]
