"""An exported model of the `pipeline` family."""

from __future__ import annotations

from arcspan.document import Sentence
from arcspan.families.pipeline import stored
from arcspan.families.pipeline.annotator import Annotator
from arcspan.families.pipeline.cells import CellEncoder
from arcspan.families.pipeline.confidence import SENTENCES, rate_sentences
from arcspan.families.pipeline.encoding import Encoder
from arcspan.families.pipeline.heads.base import Parts
from arcspan.families.pipeline.marks import with_stand_ins
from arcspan.kernels.arrays import Floats
from arcspan.parsing.bilstm import RecurrentEncoder
from arcspan.parsing.candidates import Candidates
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.lemmas.inflections import Inflections
from arcspan.parsing.parser import Parser
from arcspan.parsing.subwords import Subwords
from arcspan.parsing.word_features import Featuriser
from arcspan.store.architectures import is_bert
from arcspan.store.folder import ModelFolder
from arcspan.store.model import CPU, LoadOptions
from arcspan.store.weights import Weights
from arcspan.system.extras import require

_SUBWORD_TABLE = "word_embeddings.weight"


def exported_encoder(folder: ModelFolder, shape: stored.PipelineShape, weights: Weights) -> Encoder:
    vocabulary = stored.read_vocabulary(folder, shape)
    if isinstance(vocabulary, Featuriser):
        if (shape.cell, shape.connection) == ("lstm", "residual"):
            return RecurrentEncoder(vocabulary, weights)
        return CellEncoder(vocabulary, weights, shape.cell, shape.connection)
    from arcspan.families.pipeline import bert, transformer  # ONNX Runtime is slow to import

    network: transformer.Network
    if is_bert(shape.architecture):
        network = bert.Bert(weights, shape.architecture)
    else:
        network = transformer.Graph(folder.read(stored.ENCODER), weights, shape.graph_tensors)
    return transformer.TransformerEncoder(vocabulary, network)


class Pipeline(Parser):
    """A device runs a transformer. The tokenizer and the heads are always on the CPU."""

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        self._shape = shape = stored.read_shape(folder)
        labels, calibration = stored.read_labels(folder), stored.read_calibration(shape)
        weights = Weights.read(folder)
        encoder = with_stand_ins(self._encoder(weights), shape.stand_ins)
        heads = Weights({k: v for k, v in weights.tensors.items() if k.startswith("heads.")})
        del weights  # the encoder has what it needs of the rest
        lexicon, inflections = stored.read_lexicon(folder), Inflections.read(folder)
        parts = Parts(heads, labels, calibration, lexicon, inflections)
        self.annotator = Annotator(encoder, parts, self._threads)
        self._review = self.annotator.review
        self._sentence_weights = calibration.weights.get(SENTENCES, [])

    @classmethod
    def can_use_device(cls, folder: ModelFolder) -> bool:
        return stored.read_shape(folder).frame is not None

    def _encoder(self, weights: Weights) -> Encoder:
        device = self.options.device
        if device == CPU:
            return exported_encoder(self.folder, self._shape, weights)
        require("train", f"the device {device}")
        from arcspan.families.pipeline.device import device_encoder

        subwords = stored.read_vocabulary(self.folder, self._shape)
        assert isinstance(subwords, Subwords)
        return device_encoder(subwords, self._shape, weights, device, self._threads)

    def _annotate(self, sentences: list[Sentence]) -> None:
        self.annotator(sentences)
        rate_sentences(sentences, self._sentence_weights)

    def _complete(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> None:
        super()._complete(sentences, constraints, best)
        rate_sentences(sentences, self._sentence_weights)

    def _propose(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> list[Candidates]:
        return self.annotator.propose(sentences, constraints, best)

    def column_labels(self) -> dict[str, list[str]]:
        labels = self.folder.manifest.labels
        names = ("upos", "xpos", "feats", "deprel", "ner")
        return {name: sorted(filter(None, labels.get(name, ()))) for name in names}

    def subword_embeddings(self) -> tuple[Subwords, Floats] | None:
        subwords = stored.read_vocabulary(self.folder, self._shape)
        if not isinstance(subwords, Subwords):
            return None
        weights = Weights.read(self.folder)
        tables = [name for name in weights.tensors if name.endswith(_SUBWORD_TABLE)]
        return (subwords, weights[tables[0]]) if tables else None
