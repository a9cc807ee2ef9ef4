"""The `sentiment` family, after Socher and others (2013), "Recursive Deep Models for Semantic
Compositionality Over a Sentiment Treebank". One of `arcspan.nn.compositions` gives each node of a
binary tree a vector `h`, and

    y = softmax(W_s h + b_s),  over five classes

The loss is the cross-entropy of every labelled node, propagated back through the tree.

Departures: words start from pretrained vectors; there is dropout on them and before the classifier;
the root counts several times; and the optimiser is Muon, not AdaGrad.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor, nn

from arcspan.document import Document, Sentence, UsageError, normalise
from arcspan.document.sentiment import NAMES, is_sentiment_tree
from arcspan.families.batching import shuffled_batches
from arcspan.families.composition import stored
from arcspan.families.composition.sentiment_trees import (
    NO_LABEL,
    BinaryTree,
    Forest,
    join_compounds,
    read_trees,
)
from arcspan.families.composition.words import Lexicon, Words, WordTable
from arcspan.families.contract import Fit, Stage, Trained
from arcspan.families.networks import load_network, predicting
from arcspan.families.settings import (
    Chance,
    Count,
    Optimisation,
    Optimiser,
    Positive,
    Size,
    Weight,
)
from arcspan.formats import detect_format, read_sentences
from arcspan.formats.names import source_name
from arcspan.formats.texts import TEXT_FORMATS
from arcspan.nn.compositions import Deep, NeuralTensor, Plain, TreeLSTM
from arcspan.nn.dropout import Dropout
from arcspan.runtime.arrays import Floats, Ints, by_length, number
from arcspan.runtime.folder import ModelFolder, TrainingFile
from arcspan.runtime.parser import blank
from arcspan.runtime.predictor import Prediction
from arcspan.scoring import Report
from arcspan.scoring.sentiment import score_sentiment

_SHAPE = ("variant", "hidden", "layers")
_HIDDEN = {"plain": 96, "tensor": 32, "deep": 96, "tree-lstm": 128}
_LARGEST_TENSOR = 128
_TREES = 2000  # of a file, held at once


class Training(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 8e-3
    pretrained_learning_rate: Positive = 1.5e-2
    weight_decay: Weight = 0.05
    epochs: Count = 5
    batch_words: Count = 1500
    evaluations: Count = 10


class Config(stored.TreeKeys):
    variant: Literal["plain", "tensor", "deep", "tree-lstm"] = "tree-lstm"
    hidden: Size | None = None  # by default it suits the variant
    layers: Annotated[int, Meta(ge=2, le=16)] = 3  # of `deep`
    dropout: Chance = 0.25
    root_weight: Positive = 5.0  # in the loss, beside 1 for any other node
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        self.hidden = self.hidden or _HIDDEN[self.variant]
        if self.variant == "tensor" and self.hidden > _LARGEST_TENSOR:
            raise ValueError(
                f"a tensor grows as the cube of hidden, which may be at most {_LARGEST_TENSOR}"
            )


class Network(nn.Module):
    def __init__(self, config: Config, lexicon: Lexicon) -> None:
        super().__init__()
        assert config.hidden
        self.words = WordTable(lexicon, config.word_dropout)
        self.dropout = Dropout(config.dropout)
        kinds = {"plain": Plain, "tensor": NeuralTensor, "tree-lstm": TreeLSTM}
        self.composition: nn.Module = (
            Deep(lexicon.size, config.hidden, config.layers)
            if config.variant == "deep"
            else kinds[config.variant](lexicon.size, config.hidden)
        )
        self.classifier = nn.Linear(config.hidden, len(NAMES))

    def forward(self, words: Words, pairs: Ints) -> Tensor:
        """Logits `[nodes, classes]`."""
        states = self.composition(self.dropout(self.words(words)), pairs)
        return self.classifier(self.dropout(states))

    def probabilities(self, lexicon: Lexicon, trees: Sequence[BinaryTree]) -> list[Floats]:
        """`[nodes, classes]` for each tree."""
        with predicting(self):
            forest = Forest(trees)
            found: dict[int, Floats] = {}
            for batch in by_length(forest.bounds, stored.BATCH_WORDS):
                nodes = forest.nodes(batch.members)
                logits = self(lexicon([forest.words[at] for at in nodes.words]), nodes.pairs)
                values = logits.softmax(1).cpu().numpy()[nodes.own]
                found.update(zip(batch.members, np.split(values, nodes.bounds[1:-1]), strict=True))
            return [found[index] for index in range(len(trees))]

    def score(self, lexicon: Lexicon, trees: Iterable[BinaryTree]) -> Report:
        def compared(trees: Iterator[BinaryTree]) -> Iterator[tuple[list[int], Floats]]:
            while part := list(islice(trees, _TREES)):
                found = self.probabilities(lexicon, part)
                yield from zip((tree.labels for tree in part), found, strict=True)

        return score_sentiment(compared(iter(trees)))


class Corpus(NamedTuple):
    train: list[BinaryTree]
    dev: list[BinaryTree]
    parser: ModelFolder


def read(config: Config) -> tuple[Corpus, list[TrainingFile]]:
    parser = stored.open_parser(config.parser, "phrases")
    train, dev, files = stored.read_examples(
        config,
        lambda path: list(map(BinaryTree.of, read_trees(path, config.encoding))),
        lambda tree: [len(tree.words)],
    )
    return Corpus(train, dev, parser), files


class _Task:
    def __init__(self, config: Config, corpus: Corpus) -> None:
        self.config, self.dev, self.forest = config, corpus.dev, Forest(corpus.train)
        self.lexicon = Lexicon.build(config, self.forest.words)
        self.model = Network(config, self.lexicon).to(config.device)
        spellings, self.ids = number(self.forest.words)
        self.words = self.lexicon(spellings)

    def batches(self, random: np.random.Generator) -> list[Ints]:
        return shuffled_batches(self.forest.lengths, self.config.training.batch_words, random)

    def loss(self, batch: Ints) -> Tensor:
        nodes = self.forest.nodes(batch)
        logits = self.model(self.words.take(self.ids[nodes.words]), nodes.pairs)
        weights = (nodes.labels != NO_LABEL).astype(np.float32)
        weights[nodes.own[nodes.bounds[1:] - 1]] *= self.config.root_weight
        labels, shares = (
            torch.as_tensor(values, device=logits.device)
            for values in (nodes.labels, weights / weights.sum())
        )
        losses = nn.functional.cross_entropy(
            logits, labels, ignore_index=NO_LABEL, reduction="none"
        )
        return (losses * shares).sum()

    def scores(self) -> dict[str, float]:
        report = self.model.score(self.lexicon, self.dev) if self.dev else Report()
        return {name: report[name] for name in report if name.endswith("Accuracy")}

    def pretrained(self) -> Iterable[nn.Parameter]:
        return self.model.words.pretrained()


def train(config: Config, corpus: Corpus, fit: Fit) -> Trained:
    task = _Task(config, corpus)
    fit(Stage("training", task, config.training))
    keys = {key: getattr(config, key) for key in _SHAPE}
    return stored.export(task.model, task.lexicon, config, corpus.parser, keys, {})


def _verdict(probabilities: Floats) -> Prediction:
    rounded = [round(value, 4) for value in probabilities.tolist()]
    return {"sentiment": int(probabilities.argmax()), "probabilities": rounded}


class SentimentModel(stored.TreeModel):
    """Takes a string or a `Document`, and labels each node of each of its sentences."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        super().__init__(folder, threads)
        config = msgspec.convert(folder.manifest.network, Config)
        self.network = load_network(folder, threads, lambda: Network(config, self.lexicon))

    def evaluate(self, path: str | os.PathLike[str], encoding: str | None = None) -> Report:
        """On the file's own trees."""
        return self.network.score(self.lexicon, map(BinaryTree.of, read_trees(path, encoding)))

    def annotate(self, inputs: Iterable[str | Document]) -> Iterator[Document]:
        """For each input, a document whose constituency trees are sentiment trees."""
        for pool in self._pools(inputs):
            for given, found in zip(pool, self._label(pool), strict=True):
                source = given if isinstance(given, Document) else Document(given)
                sentences = [sentence for sentence, _ in found]
                document = replace(
                    source, sentences=sentences, segmentation="words", record=source.record.copy()
                )
                if sum(map(len, sentences)) < sum(map(len, source.sentences)):  # traces are gone
                    document.text = Document.from_sentences(sentences).text
                yield document

    def _check(self, given: Any) -> None:
        if not isinstance(given, Document):
            super()._check(given)

    def _read(
        self, path: str, format: str | None, encoding: str | None, text_field: str
    ) -> Iterator[tuple[Any, dict[str, Any]]]:
        name = format or detect_format(path)
        if name in (None, *TEXT_FORMATS):
            return super()._read(path, format, encoding, text_field)
        if name not in ("trees", "conllu"):
            choices = "lines, jsonl, trees or conllu, or json, csv or tsv"
            raise UsageError(f"this model reads {choices}, and {source_name(path)} is {name}")
        sentences = map(_as_given, read_sentences(path, format, encoding=encoding))
        return ((Document.from_sentences([each]), {"text": each.text}) for each in sentences)

    def _predict(self, inputs: list[Any]) -> Iterator[Prediction]:
        for found in self._label(inputs):
            sentences = [
                {"text": sentence.text, **_verdict(root), "tree": str(sentence.constituency)}
                for sentence, root in found
            ]
            whole: Prediction = {"sentiment": None, "probabilities": None}
            if found:
                whole = _verdict(np.mean([root for _, root in found], axis=0))
            yield whole | {"sentences": sentences}

    def _split(self, inputs: list[str | Document]) -> list[list[Sentence]]:
        """The sentences of each input. Only raw text is tokenised here."""
        documents = [Document(x, segmentation="none") if isinstance(x, str) else x for x in inputs]
        raw = [each for each in documents if each.segmentation != "words"]
        by_line = [each.segmentation == "lines" for each in raw]
        found = iter(self.parser.split([each.text for each in raw], by_line) if raw else ())
        return [
            [x for x in map(_as_given, each.sentences) if len(x)]
            if each.segmentation == "words"
            else list(map(join_compounds, next(found)))
            for each in documents
        ]

    def _label(self, inputs: list[str | Document]) -> list[list[tuple[Sentence, Floats]]]:
        """Each input's sentences with sentiment trees, and the probabilities at their roots."""
        groups = self._split(inputs)
        sentences = [sentence for group in groups for sentence in group]
        bare = [sentence.columns.form for sentence in sentences if sentence.brackets is None]
        parses = iter(self.parser(bare).sentences if bare else ())
        trees = [BinaryTree.of(x if x.brackets else next(parses)) for x in sentences]
        found = self.network.probabilities(self.lexicon, trees)
        labelled = (
            (replace(blank(x), brackets=tree.brackets(nodes.argmax(1).tolist())), nodes[-1])
            for x, tree, nodes in zip(sentences, trees, found, strict=True)
        )
        return [list(islice(labelled, len(group))) for group in groups]


def _as_given(sentence: Sentence) -> Sentence:
    """A constituency tree is kept, to be binarised. A parse loses its traces first."""
    return sentence if is_sentiment_tree(sentence.brackets) else normalise(sentence)


load = SentimentModel
