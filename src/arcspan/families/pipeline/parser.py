"""An exported model of the `pipeline` family."""

from __future__ import annotations

from arcspan.document import Sentence
from arcspan.families.pipeline import stored
from arcspan.families.pipeline.annotator import Annotator, Encoder
from arcspan.families.pipeline.cells import CellEncoder
from arcspan.families.pipeline.heads.base import Parts
from arcspan.kernels.arrays import Floats
from arcspan.parsing.bilstm import RecurrentEncoder
from arcspan.parsing.candidates import Candidates
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.lemmas.inflections import Inflections
from arcspan.parsing.parser import Parser
from arcspan.parsing.subwords import Subwords
from arcspan.parsing.word_features import Featuriser
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions
from arcspan.store.weights import Weights

_SUBWORD_TABLE = "word_embeddings.weight"


def exported_encoder(folder: ModelFolder, shape: stored.PipelineShape, weights: Weights) -> Encoder:
    vocabulary = stored.read_vocabulary(folder, shape)
    if isinstance(vocabulary, Featuriser):
        if (shape.cell, shape.connection) == ("lstm", "residual"):
            return RecurrentEncoder(vocabulary, weights)
        return CellEncoder(vocabulary, weights, shape.cell, shape.connection)
    from arcspan.families.pipeline import transformer  # ONNX Runtime is slow to import

    graph = transformer.Graph(folder.read(stored.ENCODER), weights, shape.graph_tensors)
    return transformer.TransformerEncoder(vocabulary, graph)


class Pipeline(Parser):
    """A given `encoder` replaces the exported one, so that a teacher can run on a GPU."""

    def __init__(
        self, folder: ModelFolder, options: LoadOptions, encoder: Encoder | None = None
    ) -> None:
        super().__init__(folder, options)
        self._shape = shape = stored.read_shape(folder)
        labels, calibration = stored.read_labels(folder), stored.read_calibration(shape)
        weights = Weights.read(folder)
        threads = 1 if encoder else self._threads
        encoder = encoder or exported_encoder(folder, shape, weights)
        lexicon, inflections = stored.read_lexicon(folder), Inflections.read(folder)
        parts = Parts(weights, labels, calibration, lexicon, inflections)
        self.annotator = Annotator(encoder, parts, threads)
        self._review = self.annotator.review

    def _annotate(self, sentences: list[Sentence]) -> None:
        self.annotator(sentences)

    def _propose(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> list[Candidates]:
        return self.annotator.propose(sentences, constraints, best)

    def subword_embeddings(self) -> tuple[Subwords, Floats] | None:
        subwords = stored.read_vocabulary(self.folder, self._shape)
        tables = [name for name in self._shape.graph_tensors if name.endswith(_SUBWORD_TABLE)]
        if not isinstance(subwords, Subwords) or not tables:
            return None
        return subwords, Weights.read(self.folder)[tables[0]]
