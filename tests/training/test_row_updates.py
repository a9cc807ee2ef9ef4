"""Updates of single rows, against PyTorch's AdamW over the whole table."""

import pytest
import torch
from torch import nn

from arcspan.training.row_updates import RowAdamW, choose_sparse_tables, clip_gradients

SETTINGS = {"lr": 0.01, "weight_decay": 0.0}


def trained(kind, betas, batches, rows=50_000, clip=0.5):
    torch.manual_seed(0)
    table, output = nn.EmbeddingBag(rows, 4, mode="sum"), torch.randn(4)
    start, optimiser = (
        table.weight.detach().clone(),
        kind(table.parameters(), betas=betas, **SETTINGS),
    )
    choose_sparse_tables(table, optimiser)
    for batch in batches:
        (table(batch) @ output).sum().backward()
        if kind is RowAdamW:
            clip_gradients([table.weight], clip)
        else:
            nn.utils.clip_grad_norm_([table.weight], clip)
        optimiser.step()
        optimiser.zero_grad()
    return table, table.weight.detach() - start


def test_it_is_adam_without_momentum():
    batches = torch.randint(40, (30, 3, 2), generator=torch.Generator().manual_seed(1))
    table, moved = trained(RowAdamW, (0.9, 0.98), batches)
    assert table.sparse
    expected = trained(torch.optim.AdamW, (0.0, 0.98), batches)[1]
    torch.testing.assert_close(moved, expected, atol=1e-5, rtol=1e-3)


def test_a_rare_word_moves_about_as_far_as_with_momentum():
    batches = torch.zeros(160, 1, 1, dtype=torch.int64)
    batches[100] = 7
    moved, expected = (
        trained(x, (0.9, 0.98), batches)[1][7] for x in (RowAdamW, torch.optim.AdamW)
    )
    assert moved.tolist() == pytest.approx(expected.tolist(), rel=0.2)


def test_a_small_table_is_updated_whole():
    batches = torch.arange(12).view(3, 2, 2)
    table, moved = trained(RowAdamW, (0.9, 0.98), batches, rows=20)
    assert not table.sparse
    assert moved.equal(trained(torch.optim.AdamW, (0.9, 0.98), batches, rows=20)[1])
