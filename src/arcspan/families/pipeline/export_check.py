"""Trying a pretrained encoder's export first, so that no run is spent on one that fails."""

from __future__ import annotations

import copy
from pathlib import Path

import msgspec
import numpy as np
import torch

from arcspan.document import ModelError
from arcspan.families.pipeline.model import Model
from arcspan.nn.transformer import TransformerEncoder
from arcspan.runtime import pipeline
from arcspan.runtime.annotator import Job
from arcspan.runtime.arrays import Floats, Sequences
from arcspan.runtime.confidence import Calibration
from arcspan.runtime.folder import Manifest, ModelFolder
from arcspan.runtime.pieces import MAX_WORDS
from arcspan.runtime.products import MAX_INPUTS
from arcspan.runtime.progress import activity
from arcspan.runtime.weights import Weights

_WORDS = ["The", "old", "ferry", "left", "unexpectedly", "early", ",", "OK", "?", "42"]
# An export is traced on one shape of batch, so these have others, up to the longest.
_SENTENCES = [_WORDS[:1], _WORDS, _WORDS[::-1], (_WORDS * MAX_WORDS)[:MAX_WORDS]]
# Relative to a sentence's states. Rounding alone can cost half in an encoder with large outliers.
_LARGEST_ERROR = 0.9


def _states(jobs: list[Job]) -> Floats:
    order = np.argsort(np.concatenate([batch.rows for batch, _ in jobs]))
    return np.concatenate([encode() for _, encode in jobs])[order]


def _export_error(model: Model) -> float:
    """The largest relative difference, over the sentences, of the export from PyTorch."""
    sequences = Sequences.of(_SENTENCES)
    expected = _states(list(model.jobs(sequences)))
    trained = model.export(Calibration())
    folder = ModelFolder.of(Path(), Manifest(family="pipeline"), trained.files)
    layout = msgspec.convert(trained.network, pipeline.Layout)
    weights = Weights.from_bytes(trained.files[pipeline.WEIGHTS])
    found = _states(list(pipeline.exported_encoder(folder, layout, weights)(sequences)))
    parts = (np.split(states, sequences.bounds[1:-1]) for states in (found - expected, expected))
    return np.max([np.linalg.norm(a) / np.linalg.norm(b) for a, b in zip(*parts, strict=True)])


def check_export(model: Model, name: str) -> None:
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
