"""The tokenizer's network in PyTorch. `arcspan.parsing.tokenizer.model` runs its export."""

from __future__ import annotations

import msgspec
import torch
from torch import Tensor, nn

from arcspan.kernels.arrays import Array, Floats, Ints, offsets_of
from arcspan.nn.dropout import Dropout
from arcspan.nn.export import stored_weights
from arcspan.nn.padding import Padding
from arcspan.nn.recurrent import Prepared, RecurrentEncoder
from arcspan.parsing.tokenizer.hints import CLOSED, COUNTED, OPENED, SYMBOL, TAGS
from arcspan.parsing.word_features import Featuriser
from arcspan.store.weights import Weights
from arcspan.training.adaptation import carry_over, more_words
from arcspan.training.tokenizer.lexicon import Counted
from arcspan.training.tokenizer.settings import TokenizerNetwork

_GAIN = 4.0  # scales the embeddings of hints, so that they learn as fast as normalised ones
_SPELLING_GAIN = 0.3  # at first, since most spellings name only a script
_PROJECTION_GAIN = 0.25
_SYMBOL_DROPOUT, _ENTRY_DROPOUT, _COUNTED_DROPOUT, _PRETRAINED_DROPOUT = 0.1, 0.3, 0.05, 0.2


class _Vectors(nn.Module):
    """Embeddings that start at zero, plus a projection of frozen pretrained vectors."""

    pretrained: Tensor

    def __init__(self, pretrained: Floats, size: int) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.zeros(len(pretrained), size))
        self.projection = nn.Parameter(torch.zeros(pretrained.shape[1], size))
        self.register_buffer("pretrained", torch.from_numpy(pretrained), persistent=False)
        self.dropout = Dropout(_PRETRAINED_DROPOUT)

    def forward(self, rows: Tensor) -> Tensor:
        used, places = rows.unique(return_inverse=True)
        vectors = _GAIN * self.own.index_select(0, used)
        if len(self.projection):
            projected = self.dropout(self.pretrained[used]) @ self.projection
            vectors = vectors + _PROJECTION_GAIN * projected
        return vectors.index_select(0, places.flatten()).view(*rows.shape, -1)

    def table(self) -> Floats:
        projected = self.pretrained @ self.projection
        return (_GAIN * self.own + _PROJECTION_GAIN * projected).numpy(force=True)


class _Hints(nn.Module):
    """The vectors that `HintedEncoder` adds."""

    firsts: Tensor
    dropouts: Tensor

    def __init__(self, counted: Counted, size: int) -> None:
        super().__init__()
        self.symbols = _Vectors(counted.symbol_vectors, size)
        self.entries = _Vectors(counted.entry_vectors, size // 4)
        self.entries.own.requires_grad_(False)  # or the network would learn the words by heart
        self.counted = nn.Parameter(torch.zeros(sum(COUNTED), size))
        dropouts = [_SYMBOL_DROPOUT, *[_ENTRY_DROPOUT] * 2, *[_COUNTED_DROPOUT] * len(COUNTED)]
        firsts = torch.from_numpy(offsets_of(list(COUNTED))[:-1])
        self.register_buffer("firsts", firsts, persistent=False)
        self.register_buffer("dropouts", torch.tensor(dropouts), persistent=False)

    def forward(self, hints: Tensor) -> Tensor:
        """From `[items, COLUMNS]` to `[items, size]`."""
        if self.training:
            hints = hints * (torch.rand_like(hints, dtype=torch.float32) >= self.dropouts)
        rows = hints[:, CLOSED + 1 :] + self.firsts
        counted = nn.functional.embedding_bag(rows, _GAIN * self.counted, mode="sum")
        entries = self.entries(hints[:, OPENED : CLOSED + 1]).flatten(1)
        entries = nn.functional.pad(entries, (entries.shape[1], 0))
        vectors: Tensor = self.symbols(hints[:, SYMBOL]) + counted + entries
        return vectors

    def tables(self) -> dict[str, Floats]:
        return {
            "hints.symbols": self.symbols.table(),
            "hints.entries": self.entries.table(),
            "hints.counted": _GAIN * self.counted.numpy(force=True),
        }

    def start_from(self, weights: Weights, entry_rows: Ints) -> None:
        symbols, entries, counted = (torch.tensor(weights[x]) / _GAIN for x in self.tables())
        self.symbols.own.data[: len(symbols)] = symbols
        self.entries.own.data[torch.from_numpy(entry_rows)] = entries
        self.counted.data.copy_(counted)


class Network(nn.Module):
    """A new network, or one that starts from stored weights, whose sizes it then has."""

    def __init__(
        self,
        featuriser: Featuriser,
        sizes: TokenizerNetwork,
        counted: Counted | None = None,
        stored: Weights | None = None,
    ) -> None:
        super().__init__()
        if stored:
            sizes = msgspec.structs.replace(
                sizes,
                embedding=len(stored["encoder.norm.bias"]),
                hidden=stored["output.weight"].shape[1] // 2,
                layers=sum(name.endswith("ahead.bias_ih_l0") for name in stored.tensors),
            )
        self.encoder = RecurrentEncoder(featuriser, sizes)
        self.output = nn.Linear(self.encoder.size, 3)
        self.tags = nn.Linear(self.encoder.size, TAGS)  # only for an auxiliary loss
        self.hints = _Hints(counted, sizes.embedding) if counted else None
        if counted:
            nn.init.constant_(self.encoder.norm.weight, _SPELLING_GAIN)
        if stored:
            table = "encoder.embedding"
            carry_over(stored, self, {table: more_words(stored, table, featuriser.size)})
            if self.hints and counted:
                self.hints.start_from(stored, counted.earlier_rows)

    def forward(self, prepared: Prepared, ids: Ints, hints: Array, padding: Padding) -> Tensor:
        """The states `[windows, longest, size]` of items, which have a spelling and hints."""
        added = self.hints(padding(hints, 0).flatten(0, 1)) if self.hints else None
        return self.encoder(prepared, ids, padding, added)

    def weights(self) -> Weights:
        tensors = stored_weights(self.encoder, "encoder.").tensors
        tensors |= stored_weights(self.output, "output.").tensors
        if self.hints:
            tensors |= Weights.from_floats(self.hints.tables()).tensors
        return Weights(tensors)
