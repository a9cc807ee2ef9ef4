"""The pipeline's network, its export, and the way back from an exported model."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from arcspan.families.pipeline import stored
from arcspan.families.pipeline.annotator import Annotator
from arcspan.families.pipeline.confidence import SENTENCES, SENTENCES_NEED, Calibration
from arcspan.families.pipeline.device import TorchEncoder, TrainableEncoder
from arcspan.families.pipeline.encoding import Encoder, LazyBatch
from arcspan.families.pipeline.heads import HEADS, heads_for
from arcspan.families.pipeline.heads.base import LEAK, Labels, Parts
from arcspan.families.pipeline.marks import STAND_INS_NEED, StandIns
from arcspan.families.pipeline.parser import exported_encoder
from arcspan.families.pipeline.training.scorers import ArcScorer, SpanScorer
from arcspan.families.pipeline.training.settings import Config, HeadSizes
from arcspan.kernels.arrays import Sequences
from arcspan.nn.export import export_graph, load_weights, store_seven_bits, stored_weights
from arcspan.nn.padding import IGNORED
from arcspan.nn.recurrent import RecurrentEncoder
from arcspan.nn.subword_vectors import SubwordTable
from arcspan.nn.transformer import TransformerEncoder
from arcspan.parsing.vocabulary import vocabulary_file
from arcspan.parsing.word_features import Featuriser
from arcspan.store.architectures import is_bert
from arcspan.store.folder import VOCABULARY, WEIGHTS, Manifest, ModelFolder
from arcspan.store.weights import SCALE, Weights
from arcspan.training.adaptation import Growth, carry_over, more_words
from arcspan.training.contract import Trained
from arcspan.training.stages import NewRows


class HeadLayers(nn.Module):
    """Everything that reads the encoder's states. It implements `heads.base.Layers`."""

    def __init__(self, state_size: int, sizes: HeadSizes, labels: Labels) -> None:
        super().__init__()
        self.state_size, self.sizes = state_size, sizes
        self.hidden = nn.Linear(state_size, sizes.tag)
        for head in heads_for(labels):
            head.add_layers(self, len(labels.get(head.name, ())))

    def tag_states(self, states: Tensor) -> Tensor:
        return functional.leaky_relu(self.hidden(states), LEAK)

    def add_linear(self, name: str, inputs: int, outputs: int) -> None:
        *path, last = name.split(".")
        parent: nn.Module = self
        for step in path:
            if step not in dict(parent.named_children()):
                parent.add_module(step, nn.Module())
            parent = parent.get_submodule(step)
        parent.add_module(last, nn.Linear(inputs, outputs))

    def add_arc_scorer(self, name: str, labels: int) -> None:
        self.add_module(name, ArcScorer(self.state_size, self.sizes.arc, self.sizes.label, labels))

    def add_span_scorer(self, name: str, labels: int) -> None:
        self.add_module(name, SpanScorer(self.state_size, self.sizes.span, labels))

    def __getitem__(self, name: str) -> nn.Module:
        return self.get_submodule(name)

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(
            logits.flatten(0, -2), targets.flatten(), ignore_index=IGNORED, reduction="sum"
        )

    def binary_cross_entropy(self, logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, targets, mask, reduction="sum")


def recurrent_encoder(
    featuriser: Featuriser, config: Config, subwords: SubwordTable | None = None
) -> RecurrentEncoder:
    sizes = config.recurrent
    return RecurrentEncoder(featuriser, sizes, sizes.cell, sizes.connection, subwords)


def untrained_encoder(
    folder: ModelFolder, config: Config, more: Featuriser | None = None
) -> TrainableEncoder:
    """An exported model's encoder without its weights. A recurrent one also gets `more` words."""
    shape = stored.read_shape(folder)
    vocabulary = stored.read_vocabulary(folder, shape)
    if isinstance(vocabulary, Featuriser):
        subwords = Weights.read(folder).under("encoder.subwords.")
        table = SubwordTable.stored(subwords) if subwords.tensors else None
        return recurrent_encoder(vocabulary.extended(more) if more else vocabulary, config, table)
    return TransformerEncoder.untrained(vocabulary, shape.architecture, config.transformer.dropout)


class PipelineNetwork(nn.Module):
    """`conventions` embeds a sentence's treebank for the encoder. Parsing uses row 0, all zeros."""

    def __init__(
        self, encoder: TrainableEncoder, sizes: HeadSizes, labels: Labels, conventions: int
    ) -> None:
        super().__init__()
        self.labels = labels
        self.encoder = encoder
        self.conventions = nn.Embedding(conventions, encoder.input_size, padding_idx=0)
        nn.init.zeros_(self.conventions.weight)
        self.heads = HeadLayers(encoder.size, sizes, labels)

    @classmethod
    def rebuild(cls, folder: ModelFolder) -> PipelineNetwork:
        """The trainable form of an exported model."""
        config = msgspec.convert(folder.manifest.configuration, Config)
        encoder = untrained_encoder(folder, config)
        weights = Weights.read(folder)
        labels = stored.read_labels(folder)
        model = cls(encoder, config.heads, labels, len(weights["conventions.weight"]))
        load_weights(model, weights)
        return model.eval()

    def start_from(self, folder: ModelFolder) -> NewRows:
        """Take the weights of an exported model whose words and labels this one extends."""
        weights = Weights.read(folder)
        del weights.tensors["conventions.weight" + SCALE]  # its rows were for other treebanks
        weights.tensors["conventions.weight"] = self.conventions.weight.detach().numpy()
        known = stored.read_labels(folder)
        grown = {
            f"heads.{HEADS[name].label_layer}": Growth(known.get(name, []), labels)
            for name, labels in self.labels.items()
        }
        if isinstance(self.encoder, RecurrentEncoder):
            grown["encoder.embedding"] = more_words(
                weights, "encoder.embedding", self.encoder.featuriser.size
            )
        return carry_over(weights, self, grown)

    @property
    def device(self) -> torch.device:
        return self.conventions.weight.device

    def encode(self, sequences: Sequences) -> Iterator[LazyBatch]:
        """Run the trainable encoder as an `encoding.Encoder`."""
        return TorchEncoder(self.encoder)(sequences)

    def exported_encoder(self) -> Encoder:
        """The encoder as a saved model would run it."""
        trained = self.export(Calibration())
        folder = ModelFolder.of(Path(), Manifest(family="pipeline"), trained.files)
        shape = msgspec.convert(trained.network, stored.PipelineShape)
        return exported_encoder(folder, shape, Weights.from_bytes(trained.files[WEIGHTS]))

    def annotator(self) -> Annotator:
        """A parser with the present weights, without calibration or a lexicon.

        On a CPU, BERT's layers are quick to export, and then several times faster than in PyTorch.
        """
        parts = Parts(stored_weights(self.heads, "heads."), self.labels, Calibration(), {})
        bert = isinstance(self.encoder, TransformerEncoder) and is_bert(self.encoder.architecture)
        if bert and self.device.type == "cpu":
            return Annotator(self.exported_encoder(), parts, torch.get_num_threads())
        return Annotator(self.encode, parts)

    def export(self, calibration: Calibration, marks: StandIns | None = None) -> Trained:
        weights = stored_weights(self)
        shape = stored.PipelineShape(stored.calibration_entry(calibration), stand_ins=marks or {})
        files: dict[str, bytes] = {}
        needs = [*self.labels, "rules", *[STAND_INS_NEED] * bool(marks)]
        needs += [SENTENCES_NEED] * (SENTENCES in calibration.weights)
        if isinstance(self.encoder, RecurrentEncoder):
            shape.buckets = self.encoder.featuriser.buckets
            shape.cell, shape.connection = self.encoder.cell, self.encoder.connection
            files |= vocabulary_file(self.encoder.featuriser)
            if self.encoder.subwords:
                needs.append("subwords")
        else:
            shape.frame = self.encoder.subwords.frame
            shape.architecture = self.encoder.architecture
            files[VOCABULARY] = self.encoder.subwords.definition.encode()
            store_seven_bits(self.encoder.network, stored.NETWORK, weights)
            if is_bert(shape.architecture):
                needs.append("bert")
            else:
                inputs = {name: torch.ones(3, 7, dtype=torch.int64) for name in ("ids", "cases")}
                self.encoder.network.pretrained.set_attn_implementation("eager")  # a plain graph
                files[stored.ENCODER], shape.graph_tensors = export_graph(
                    self.encoder.network, stored.NETWORK, inputs, ["states"], weights
                )
        files[WEIGHTS] = weights.to_bytes()
        return Trained(files, shape, self.labels, needs)
