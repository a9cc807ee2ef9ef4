"""A Hugging Face encoder read word by word; `families/pipeline/transformer.py` runs its export."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from arcspan.document import ModelError
from arcspan.kernels.arrays import Ints
from arcspan.nn.dropout import Dropout
from arcspan.nn.packed_bert import packed_states
from arcspan.nn.padding import Padding
from arcspan.parsing.subwords import CASES, SubwordIds, Subwords, WindowFormat
from arcspan.store.architectures import is_bert

_RESERVED_POSITIONS = 2  # RoBERTa and its relatives count positions from 2


@contextmanager
def _fast_arithmetic(device: torch.device) -> Iterator[None]:
    """On a GPU: 16-bit products, and not cuDNN's attention, which compiles for each batch shape."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        backends = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
        with torch.autocast("cuda", torch.bfloat16), sdpa_kernel(backends):
            yield
    else:
        yield


class CasedEncoder(nn.Module):
    """The pretrained network, with an embedding of letter case, which an uncased one never sees.

    The network is changed in place: it loses its pooler, whose output nothing reads, and its
    dropout modules are replaced by ours, which are faster on a CPU.
    """

    def __init__(self, pretrained: Any) -> None:
        super().__init__()
        if getattr(pretrained, "pooler", None) is not None:
            pretrained.pooler = None
        for parent in list(pretrained.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Dropout):
                    setattr(parent, name, Dropout(child.p))
        self.pretrained, self._packs = pretrained, is_bert(pretrained.config.to_dict())
        self.cases = nn.Embedding(CASES, pretrained.get_input_embeddings().embedding_dim)
        nn.init.zeros_(self.cases.weight)

    def forward(
        self, ids: Tensor, cases: Tensor, mask: Tensor | None = None, shift: Tensor | None = None
    ) -> Tensor:
        inputs = self.pretrained.get_input_embeddings()(ids) + self.cases(cases)
        if shift is not None:
            inputs = inputs + shift[:, None]
        if self.training and self._packs and mask is not None and inputs.device.type == "cpu":
            return packed_states(self.pretrained, inputs, mask)
        return self.pretrained(inputs_embeds=inputs, attention_mask=mask)[0]


class TransformerEncoder(nn.Module):
    """A word's state is the mean of the states of its first and last subwords."""

    def __init__(self, subwords: Subwords, pretrained: Any, dropout: float) -> None:
        super().__init__()
        self.subwords = subwords
        self.network = CasedEncoder(pretrained)
        self.input_size = self.network.cases.embedding_dim
        self.size: int = pretrained.config.hidden_size
        self.dropout = Dropout(dropout)

    @classmethod
    def pretrained(
        cls, name: str, layers: int | None, window: int, dropout: float
    ) -> TransformerEncoder:
        """Start from a model on the Hugging Face hub, or in a folder."""
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer
            config = transformers.AutoConfig.from_pretrained(name)
            config.attention_probs_dropout_prob = 0.0  # it would rule out the fused CPU kernel
            if layers:
                config.num_hidden_layers = min(layers, config.num_hidden_layers)
            network = transformers.AutoModel.from_pretrained(
                name, config=config, dtype=torch.float32
            )
        except (OSError, ValueError, AttributeError) as error:
            raise ModelError(f"cannot load the encoder {name}: {error}") from None
        if network.config.is_encoder_decoder:
            raise ModelError(f"{name} has a decoder too: name a plain encoder, such as BERT")
        tokenizer.no_padding()
        sample = tokenizer.encode("a")
        inside = np.flatnonzero(np.array(sample.special_tokens_mask) == 0)
        before, after = sample.ids[: inside[0]], sample.ids[inside[-1] + 1 :]
        positions = getattr(network.config, "max_position_embeddings", 512) - _RESERVED_POSITIONS
        unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "<unk>") or 0
        frame = WindowFormat(
            before, after, unknown, min(window, positions - len(before) - len(after))
        )
        return cls(Subwords(tokenizer.to_str(), frame), network, dropout)

    @classmethod
    def untrained(
        cls, subwords: Subwords, architecture: dict[str, Any], dropout: float
    ) -> TransformerEncoder:
        """An encoder of a stored `architecture`, ready for its weights."""
        import transformers

        config = transformers.AutoConfig.for_model(**architecture)
        return cls(subwords, transformers.AutoModel.from_config(config), dropout)

    @property
    def architecture(self) -> dict[str, Any]:
        return json.loads(self.network.pretrained.config.to_json_string())

    def prepare(self, spellings: Sequence[str]) -> SubwordIds:
        """Each spelling's subwords and letter case, which `forward` takes as `prepared`."""
        return self.subwords.cut(spellings)

    def forward(
        self, prepared: SubwordIds, words: Ints, padding: Padding, shift: Tensor | None = None
    ) -> Tensor:
        """States `[sentences, longest, size]`; `shift` is added to each sentence's inputs."""
        windows = self.subwords.windows(prepared, words, padding.offsets)
        mask = np.arange(windows.ids.shape[1]) < windows.lengths[:, None]
        if shift is not None:
            shift = shift.index_select(0, padding.tensor(windows.sentences))
        inputs = map(padding.tensor, (windows.ids, windows.cases, mask))
        with _fast_arithmetic(padding.device):
            states = self.network(*inputs, shift).flatten(0, 1).float()
        ends = padding(np.stack([windows.first, windows.last], axis=1), 0)
        return self.dropout(
            states.index_select(0, ends.flatten()).view(*ends.shape, -1).mean(dim=2)
        )
