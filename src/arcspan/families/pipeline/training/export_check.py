"""Checking before training that a pretrained encoder can be exported."""

from __future__ import annotations

import copy

import numpy as np
import torch

from arcspan.document import ModelError
from arcspan.families.pipeline.encoding import all_states
from arcspan.families.pipeline.training.network import PipelineNetwork
from arcspan.kernels.arrays import Sequences
from arcspan.kernels.matmul import MAX_INPUTS
from arcspan.nn.transformer import TransformerEncoder
from arcspan.parsing.long_sentences import MAX_WORDS
from arcspan.system.progress import activity

_WORDS = ["The", "old", "ferry", "left", "unexpectedly", "early", ",", "OK", "?", "42"]
# An export is traced on one shape of batch, so these have others, up to the longest.
_SENTENCES = [_WORDS[:1], _WORDS, _WORDS[::-1], (_WORDS * MAX_WORDS)[:MAX_WORDS]]
# Relative to the norm of a sentence's states. With large outliers, rounding alone can reach 0.5.
_LARGEST_ERROR = 0.9


def _export_error(model: PipelineNetwork) -> float:
    """The largest relative difference, over the sentences, of the export from PyTorch."""
    sequences = Sequences.of(_SENTENCES)
    expected = all_states(list(model.encode(sequences)))
    found = all_states(list(model.exported_encoder()(sequences)))
    parts = (np.split(states, sequences.offsets[1:-1]) for states in (found - expected, expected))
    return np.max([np.linalg.norm(a) / np.linalg.norm(b) for a, b in zip(*parts, strict=True)])


def check_export(model: PipelineNetwork, name: str) -> None:
    """Refuse a transformer unless its export computes what it does. The model is unchanged."""
    encoder = model.encoder
    if not isinstance(encoder, TransformerEncoder):
        return
    if encoder.size > MAX_INPUTS:
        raise ModelError(
            f"the encoder {name} has {encoder.size:,} hidden units, and the limit is {MAX_INPUTS:,}"
        )
    try:
        with activity("trying the encoder's export"), torch.random.fork_rng([]):
            if _export_error(copy.deepcopy(model).cpu().eval()) <= _LARGEST_ERROR:
                return
        cause = "other states than PyTorch computes"
    except MemoryError:
        raise
    except Exception as error:  # PyTorch, Transformers and ONNX Runtime share no base class
        cause = f"{type(error).__name__}: " + str(error).strip().partition("\n")[0][:200]
    raise ModelError(
        f"the encoder {name} is a {type(encoder.network.pretrained).__name__}, which arcspan "
        f"cannot parse with: name another kind, such as BERT or RoBERTa. The trial gave: {cause}"
    )
