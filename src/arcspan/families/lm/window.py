"""The `window-lm` family: the neural probabilistic language model of Bengio and others (2003)."""

from __future__ import annotations

from typing import Annotated

import msgspec
import torch
from msgspec import Meta
from torch import Tensor, nn

from arcspan.families.lm.neural import LanguageNetwork, NeuralModel, NeuralShape
from arcspan.families.lm.softmax import AdaptiveSoftmax
from arcspan.families.lm.vocabulary import END
from arcspan.nn.dropout import Dropout

Window = Annotated[int, Meta(ge=1, le=100)]


class WindowShape(NeuralShape):
    window: Window
    direct: bool


class WindowNetwork(LanguageNetwork):
    """Equation 1 of Bengio and others (2003): `y = b + W x + U tanh(d + H x)`.

    `x` joins the embeddings of the last `window` words, and `W` is zero without `direct`.

    Departures: the softmax over `y` is adaptive; with `tied`, `[U W]` is the embedding table times
    a projection; embeddings pass through layer normalisation and dropout; and a window stops at
    the start of its line, as an n-gram does.
    """

    def __init__(self, shape: WindowShape, words: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.window, self.direct = shape.window, shape.direct
        joined = shape.window * shape.embedding
        self.norm = nn.LayerNorm(shape.embedding)
        self.hidden = nn.Linear(joined, shape.hidden)
        self.dropout = Dropout(dropout)
        size = shape.hidden + joined * shape.direct
        self.softmax = AdaptiveSoftmax(words, shape.embedding, size, shape.cutoffs, shape.tied)

    def forward(self, contexts: Tensor) -> Tensor:
        """Features `[n, size]` from the words `[n, window]` before each token."""
        outside = (contexts == END).flip(1).cumsum(1).flip(1) > 0
        embedded = self.norm(self.softmax.embed(contexts.masked_fill(outside, END)))
        joined = self.dropout(embedded.flatten(1))
        hidden = self.dropout(self.hidden(joined).tanh())
        return torch.cat([hidden, joined], dim=1) if self.direct else hidden

    def read(self, ids: Tensor, state: Tensor | None, carry: bool) -> tuple[Tensor, Tensor]:
        text = torch.cat([ids.new_full([self.window], END) if state is None else state, ids])
        return self(text[:-1].unfold(0, self.window, 1)), text[-self.window :]


class WindowModel(NeuralModel):
    def _build(self) -> WindowNetwork:
        shape = msgspec.convert(self.folder.manifest.network, WindowShape)
        return WindowNetwork(shape, len(self.words))
