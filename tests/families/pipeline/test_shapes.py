"""Compiled loops check no bounds, so tensors that do not fit each other are refused at load."""

from pathlib import Path

import pytest

import arcspan
from arcspan.store.weights import Weights

MODELS = Path(__file__).parents[2] / "stored" / "0.1.0" / "models"


@pytest.mark.parametrize(
    ("model", "start", "axis"),
    [
        ("pipeline", "encoder.embedding.weight_scale", 0),
        ("pipeline", "encoder.norm.", 0),
        ("pipeline", "encoder.layers.0.back.weight_hh", 0),
        ("pipeline", "heads.arcs.governor.", 0),
        ("pipeline", "heads.arcs.label_governor.", 0),
        ("pipeline", "heads.spans.closer.", 0),
        ("pipeline", "heads.spans.weight", 0),
        ("pipeline", "heads.spans.bias", 0),
        ("chen-manning", "output.weight", 1),
    ],
)
def test_a_tensor_of_half_its_size_is_refused(model, start, axis, monkeypatch):
    read = Weights.read

    def halved(folder):
        tensors = read(folder).tensors
        for name in [x for x in tensors if x.startswith(start) and tensors[x].ndim > axis]:
            tensors[name] = tensors[name].take(range(tensors[name].shape[axis] // 2), axis)
        return Weights(tensors)

    monkeypatch.setattr(Weights, "read", halved)
    with pytest.raises(arcspan.ModelError):
        arcspan.load(MODELS / model)
