"""An exported model of the `pipeline` family."""

from __future__ import annotations

import os
from typing import Any

import msgspec

from arcspan.runtime.annotator import Annotator, Encoder
from arcspan.runtime.cells import CellEncoder
from arcspan.runtime.confidence import Calibration
from arcspan.runtime.folder import ModelFolder
from arcspan.runtime.inflections import Inflections
from arcspan.runtime.labels import Labels
from arcspan.runtime.lexicon import Entries
from arcspan.runtime.parser import Parser
from arcspan.runtime.recurrent import RecurrentEncoder
from arcspan.runtime.spelling import Speller
from arcspan.runtime.subwords import Frame, Subwords
from arcspan.runtime.tokenizer import Tokenizer
from arcspan.runtime.weights import Weights

WEIGHTS = "weights.safetensors"
ENCODER = "encoder.onnx"
LEMMAS = "lemmas.json"
VOCABULARY = "vocabulary.json"  # a list of words, or a transformer's subword tokenizer
MAX_THREADS = 4  # by default; beyond that the Python between the kernels is the limit


class Layout(msgspec.Struct, forbid_unknown_fields=True):
    """The `network` entry of `model.json`."""

    calibration: Calibration
    buckets: int = 0  # of the BiLSTM's hashed features
    cell: str = "lstm"
    connection: str = "residual"
    frame: Frame | None = None  # of a transformer
    graph_tensors: list[str] = []  # the weights that a transformer's ONNX file refers to
    architecture: dict[str, Any] = {}  # a transformer's Hugging Face configuration


def read_vocabulary(folder: ModelFolder, layout: Layout) -> Speller | Subwords:
    content = folder.read(VOCABULARY)
    if layout.frame:
        return Subwords(content.decode(), layout.frame)
    return Speller(msgspec.json.decode(content, type=list[str]), layout.buckets)


def read_lexicon(folder: ModelFolder) -> Entries:
    return msgspec.json.decode(folder.read(LEMMAS), type=Entries)


def exported_encoder(folder: ModelFolder, layout: Layout, weights: Weights) -> Encoder:
    vocabulary = read_vocabulary(folder, layout)
    if isinstance(vocabulary, Speller):
        if (layout.cell, layout.connection) == ("lstm", "residual"):
            return RecurrentEncoder(vocabulary, weights)
        return CellEncoder(vocabulary, weights, layout.cell, layout.connection)
    from arcspan.runtime.graphs import Graph  # ONNX Runtime is slow to import
    from arcspan.runtime.transformer import TransformerEncoder

    graph = Graph(folder.read(ENCODER), weights, layout.graph_tensors)
    return TransformerEncoder(vocabulary, graph)


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


class Pipeline(Parser):
    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        self.folder = folder
        self._threads = threads
        layout = msgspec.convert(folder.manifest.network, Layout)
        labels = msgspec.convert(folder.manifest.labels, Labels)
        weights = Weights.from_bytes(folder.read(WEIGHTS))
        encoder = exported_encoder(folder, layout, weights)
        threads = threads or default_threads()
        lexicon, inflections = read_lexicon(folder), Inflections.read(folder)
        self.annotator = annotator = Annotator(
            encoder, weights, labels, layout.calibration, lexicon, threads, inflections
        )
        super().__init__(
            Tokenizer.load(folder.read), annotator, annotator.review, propose=annotator.propose
        )

    def __reduce__(self) -> tuple[type[Pipeline], tuple[ModelFolder, int | None]]:
        return type(self), (self.folder, self._threads)


load = Pipeline
