"""The `sentiment` family, after Socher and others (2013), "Recursive Deep Models for Semantic
Compositionality Over a Sentiment Treebank". One of `compositions.py` gives each node of a
binary tree a vector `h`, and

    y = softmax(W_s h + b_s),  over five classes

The loss is the cross-entropy of every labelled node, propagated back through the tree.

Departures: words start from pretrained vectors; there is dropout on them and before the classifier;
the root counts several times; and the optimiser is Muon, not AdaGrad.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta
from torch import Tensor, nn

from arcspan.document import Document, Sentence, UsageError, normalise
from arcspan.document.sentiment import CLASSES, NAMES, is_sentiment_tree
from arcspan.families.composition.compositions import Deep, NeuralTensor, Plain, TreeLSTM
from arcspan.families.composition.model import BATCH_WORDS, ParsedTextModel
from arcspan.families.composition.sentiment_trees import (
    BinaryForest,
    BinaryTree,
    join_compounds,
    read_trees,
)
from arcspan.families.composition.words import WordEmbedding, WordInputs, WordLookup
from arcspan.formats import detect_format, read_sentences
from arcspan.formats.reading import TEXT_FORMATS
from arcspan.kernels.arrays import Floats, Ints, by_length
from arcspan.nn.dropout import Dropout
from arcspan.nn.networks import load_network, predicting
from arcspan.parsing.parser import blank
from arcspan.scoring.report import LENGTH_BANDS, Report, length_band, percent, tabulate
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions
from arcspan.store.predictor import Prediction, TreeLabeller
from arcspan.system.paths import source_name
from arcspan.training.settings import Size

_TREES = 2000  # read from a file at a time
_NEUTRAL = 2
_BINARY = "BinaryAccuracy leaves out neutral sentences, and weighs classes 0 and 1 against 3 and 4."

Variant = Literal["plain", "tensor", "deep", "tree-lstm"]
DeepLayers = Annotated[int, Meta(ge=2, le=16)]


class SentimentShape(msgspec.Struct, forbid_unknown_fields=True):
    """The `network` entry of a stored model."""

    variant: Variant
    hidden: Size
    layers: DeepLayers  # used only by `deep`
    parser: str  # as `ParsedTextModel` takes it


def score_sentiment(trees: Iterable[tuple[Sequence[int], Floats]]) -> Report:
    """The accuracies that Socher and others (2013) report.

    Each tree is given as its nodes' gold classes, negative for none, and their probabilities
    `[nodes, 5]`. The root comes last.
    """
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    roots = []
    for labels, probabilities in trees:
        gold, found = np.array(labels), probabilities.argmax(axis=1)
        total["NodeAccuracy"] += int((gold >= 0).sum())
        right["NodeAccuracy"] += int((gold == found).sum())
        if gold[-1] >= 0:
            roots.append((str(gold[-1]), str(found[-1]), length_band((len(gold) + 1) // 2)))
            total["Accuracy"] += 1
            right["Accuracy"] += int(gold[-1] == found[-1])
        if 0 <= gold[-1] != _NEUTRAL:
            positive = probabilities[-1, _NEUTRAL + 1 :].sum() > probabilities[-1, :_NEUTRAL].sum()
            total["BinaryAccuracy"] += 1
            right["BinaryAccuracy"] += int(positive == (gold[-1] > _NEUTRAL))
    names = [name for name in ("Accuracy", "BinaryAccuracy", "NodeAccuracy") if total[name]]
    hits = [root for root in roots if root[0] == root[1]]
    classes = [x[0] for x in roots], [x[1] for x in roots], [x[0] for x in hits]
    bands = [x[2] for x in roots], [x[2] for x in roots], [x[2] for x in hits]
    return Report(
        {name: percent(right[name], total[name]) for name in names}
        | {"SentenceCount": total["Accuracy"]},
        ["Accuracy is over five classes at the root, on the file's own trees.", _BINARY],
        by_label={"Accuracy": tabulate(*classes, list(CLASSES))},
        by_length={"Accuracy": tabulate(*bands, LENGTH_BANDS)},
    )


class SentimentNetwork(nn.Module):
    def __init__(
        self,
        shape: SentimentShape,
        lookup: WordLookup,
        dropout: float = 0.0,
        word_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.lookup = lookup
        self.words = WordEmbedding(lookup, word_dropout)
        self.dropout = Dropout(dropout)
        kinds = {"plain": Plain, "tensor": NeuralTensor, "tree-lstm": TreeLSTM}
        self.composition: nn.Module = (
            Deep(lookup.size, shape.hidden, shape.layers)
            if shape.variant == "deep"
            else kinds[shape.variant](lookup.size, shape.hidden)
        )
        self.classifier = nn.Linear(shape.hidden, len(NAMES))

    def forward(self, words: WordInputs, pairs: Ints) -> Tensor:
        """Logits `[nodes, classes]`."""
        states = self.composition(self.dropout(self.words(words)), pairs)
        return self.classifier(self.dropout(states))

    def probabilities(self, trees: Sequence[BinaryTree]) -> list[Floats]:
        """`[nodes, classes]` for each tree."""
        with predicting(self):
            forest = BinaryForest(trees)
            found: dict[int, Floats] = {}
            for batch in by_length(forest.offsets, BATCH_WORDS):
                nodes = forest.nodes(batch.members)
                logits = self(self.lookup([forest.words[at] for at in nodes.words]), nodes.pairs)
                values = logits.softmax(1).cpu().numpy()[nodes.by_tree]
                found.update(zip(batch.members, np.split(values, nodes.offsets[1:-1]), strict=True))
            return [found[index] for index in range(len(trees))]

    def score(self, trees: Iterable[BinaryTree]) -> Report:
        def with_gold(trees: Iterator[BinaryTree]) -> Iterator[tuple[list[int], Floats]]:
            while part := list(islice(trees, _TREES)):
                found = self.probabilities(part)
                yield from zip((tree.labels for tree in part), found, strict=True)

        return score_sentiment(with_gold(iter(trees)))


def _class_fields(probabilities: Floats) -> Prediction:
    rounded = [round(value, 4) for value in probabilities.tolist()]
    return {"sentiment": int(probabilities.argmax()), "probabilities": rounded}


class SentimentModel(ParsedTextModel, TreeLabeller):
    """Takes a string or a `Document`, and labels each node of each of its sentences."""

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        shape = msgspec.convert(folder.manifest.network, SentimentShape)
        super().__init__(folder, options, shape.parser)
        self.network = load_network(
            folder, options.threads, lambda: SentimentNetwork(shape, self.lookup)
        )

    def evaluate(self, path: str | os.PathLike[str], encoding: str | None = None) -> Report:
        """Score the model on the file's own trees, without parsing."""
        return self.network.score(map(BinaryTree.of, read_trees(path, encoding)))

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
        sentences = map(_normalised, read_sentences(path, format, encoding=encoding))
        return ((Document.from_sentences([each]), {"text": each.text}) for each in sentences)

    def _predict(self, inputs: list[Any]) -> Iterator[Prediction]:
        for found in self._label(inputs):
            sentences = [
                {"text": sentence.text, **_class_fields(root), "tree": str(sentence.constituency)}
                for sentence, root in found
            ]
            whole: Prediction = {"sentiment": None, "probabilities": None}
            if found:
                whole = _class_fields(np.mean([root for _, root in found], axis=0))
            yield whole | {"sentences": sentences}

    def _split(self, inputs: list[str | Document]) -> list[list[Sentence]]:
        """The sentences of each input. Only raw text is tokenised here."""
        documents = [Document(x, segmentation="none") if isinstance(x, str) else x for x in inputs]
        raw = [each for each in documents if each.segmentation != "words"]
        by_line = [each.segmentation == "lines" for each in raw]
        found = iter(self.parser.split([each.text for each in raw], by_line) if raw else ())
        return [
            [x for x in map(_normalised, each.sentences) if len(x)]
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
        found = self.network.probabilities(trees)
        labelled = (
            (replace(blank(x), brackets=tree.brackets(nodes.argmax(1).tolist())), nodes[-1])
            for x, tree, nodes in zip(sentences, trees, found, strict=True)
        )
        return [list(islice(labelled, len(group))) for group in groups]


def _normalised(sentence: Sentence) -> Sentence:
    """A sentiment tree stays as it is. Any other tree loses its traces and function tags."""
    return sentence if is_sentiment_tree(sentence.brackets) else normalise(sentence)
