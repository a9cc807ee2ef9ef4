"""A stored pipeline: its entries in `model.json`, and the readers of its files."""

from __future__ import annotations

from types import GenericAlias
from typing import Annotated, Any

import msgspec

from arcspan.families.pipeline.confidence import SENTENCES, Calibration, Decoding
from arcspan.families.pipeline.heads import HEADS
from arcspan.families.pipeline.heads.base import Labels
from arcspan.parsing.lemmas.lexicon import Entries
from arcspan.parsing.lemmas.stems import STEMS, Stems
from arcspan.parsing.subwords import Subwords, WindowFormat
from arcspan.parsing.vocabulary import read_featuriser
from arcspan.parsing.word_features import Featuriser
from arcspan.store.folder import LEMMAS, VOCABULARY, ModelFolder

ENCODER = "encoder.onnx"
NETWORK = "encoder.network."  # how the names of a transformer's tensors start


class PipelineShape(msgspec.Struct, forbid_unknown_fields=True):
    """The `network` entry of `model.json`."""

    calibration: dict[str, Any]  # as `calibration_entry` writes it
    buckets: int = 0  # of the BiLSTM's hashed features
    cell: str = "lstm"
    connection: str = "residual"
    stand_ins: dict[str, Annotated[list[str], msgspec.Meta(min_length=1, max_length=2)]] = {}
    frame: WindowFormat | None = None  # of a transformer
    graph_tensors: list[str] = []  # the weights that a transformer's ONNX file refers to
    architecture: dict[str, Any] = {}  # a transformer's Hugging Face configuration


def read_shape(folder: ModelFolder) -> PipelineShape:
    return msgspec.convert(folder.manifest.network, PipelineShape)


def read_labels(folder: ModelFolder) -> Labels:
    """Format 1 also lists the heads that a model lacks, with no labels."""
    stored = {name: labels for name, labels in folder.manifest.labels.items() if labels != []}
    if unknown := stored.keys() - HEADS.keys():
        raise folder.damaged(f"no head has the labels {', '.join(sorted(unknown))}")
    return {
        name: msgspec.convert(labels, GenericAlias(list, HEADS[name].label_type))
        for name, labels in stored.items()
    }


def calibration_entry(calibration: Calibration) -> dict[str, Any]:
    """Each head's confidence weights under its key, and `decoding`; nothing that is empty."""
    entry = [*sorted(calibration.weights.items()), ("decoding", calibration.decoding)]
    return msgspec.to_builtins({key: value for key, value in entry if value})


def read_calibration(shape: PipelineShape) -> Calibration:
    weights = dict(shape.calibration)
    decoding = msgspec.convert(weights.pop("decoding", None), Decoding | None)
    if len(weights.get(SENTENCES) or (1, 0)) != 2:
        raise ValueError("the sentences' confidence needs two weights")
    if unknown := weights.keys() - {SENTENCES, *(x.calibration_key() for x in HEADS.values())}:
        raise ValueError(f"no head is calibrated by {', '.join(sorted(unknown))}")
    return Calibration(msgspec.convert(weights, dict[str, list[float]]), decoding)


def read_vocabulary(folder: ModelFolder, shape: PipelineShape) -> Featuriser | Subwords:
    if shape.frame:
        return Subwords(folder.read(VOCABULARY).decode(), shape.frame)
    return read_featuriser(folder, shape.buckets)


def read_lexicon(folder: ModelFolder) -> Stems | Entries:
    if STEMS in folder.manifest.checksums:
        return Stems.read(folder)
    return msgspec.json.decode(folder.read(LEMMAS), type=Entries)
