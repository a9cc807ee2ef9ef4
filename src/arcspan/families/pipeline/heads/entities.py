"""Named entities: a softmax over IOB2 tags, of which only valid sequences are decoded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from arcspan.algorithms.viterbi import best_valid_tags
from arcspan.document import Sentence
from arcspan.document.entity_tags import OUTSIDE, entity_spans, iob2_tags, split_tag
from arcspan.families.pipeline.confidence import confidences, logit
from arcspan.families.pipeline.heads.base import (
    EncodedBatch,
    Group,
    Head,
    Layers,
    Parts,
    TrainingBatch,
)
from arcspan.kernels.arrays import Array, Floats, Ints, objects
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import relu
from arcspan.kernels.softmax import likeliest

if TYPE_CHECKING:
    from torch import Tensor

    from arcspan.training.contract import Treebank
    from arcspan.training.examples import Examples

_HIDDEN = "entities.hidden"
_DECISIVE = 1e4  # more than any difference of logits
_FEATURES = 4


class EntityTags(NamedTuple):
    """For each word: its tag, and each tag's probability over that of the likeliest."""

    tags: Ints
    ratios: Floats
    tops: Floats  # the probability of the likeliest tag


@compiled
def _list_entities(
    found: EntityTags, roles: tuple[Ints, int], offsets: Ints, places: Ints, rows: Array
) -> int:
    """Write each entity's sentence and first word, and its confidence features; count them.

    The features are the log odds of its tags and of its ending there, those of its least likely
    tag, the log of its length, and 1.
    """
    (tags, ratios, tops), (openers, outside), count = found, roles, 0
    for sentence in range(len(offsets) - 1):
        word, end = offsets[sentence], offsets[sentence + 1]
        while word < end:
            first, opener, joint, least = word, tags[word], 1.0, 1.0
            while word < end and (word == first or openers[tags[word]] == opener):
                probability = np.float64(ratios[word, tags[word]] * tops[word])
                joint, least, word = joint * probability, min(least, probability), word + 1
            if opener == outside:
                continue
            for tag in range(len(openers) if word < end else 0):
                if openers[tag] == opener:
                    joint *= 1 - ratios[word, tag] * tops[word]
            places[count, 0], places[count, 1] = sentence, first - offsets[sentence]
            rows[count, 0], rows[count, 1] = logit(joint), logit(least)
            rows[count, 2], rows[count, 3] = np.log(np.float64(word - first)), 1
            count += 1
    return count


class EntityHead(Head[EntityTags]):
    """It has a hidden layer of its own, of the size `heads.label`."""

    name, label_layer, columns, unwritten = "ner", "entities.labels", ("ner",), OUTSIDE

    @classmethod
    def gold(cls, sentence: Sentence) -> list[str]:
        return iob2_tags(entity_spans(sentence.columns.ner), len(sentence))

    @classmethod
    def count_labels(cls, examples: Examples) -> Counter[Any]:
        """O is a label even if every word of the data lies in an entity."""
        counts = super().count_labels(examples)
        return counts and counts + Counter([OUTSIDE])

    @classmethod
    def label_names(cls, label: Any) -> Sequence[str]:
        return (split_tag(label)[1],) if label.startswith("B-") else ()

    @classmethod
    def add_layers(cls, layers: Layers, labels: int) -> None:
        layers.add_linear(_HIDDEN, layers.state_size, layers.sizes.label)
        layers.add_linear(cls.label_layer, layers.sizes.label, labels)

    @classmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: Array) -> Tensor:
        logits = layers[cls.label_layer](layers[_HIDDEN](batch.states).relu())
        tags = batch.padding(targets[batch.words])
        return layers.sizes.entity_weight * layers.cross_entropy(logits, tags)

    @classmethod
    def dev_scores(cls, bank: Treebank, parsed: Sequence[Sentence]) -> dict[str, float]:
        from arcspan.scoring.entities import has_entities, score_entities  # a parse needs no scorer

        if not has_entities(bank.sentences):
            return {}
        return {"EntityF1": score_entities(bank.sentences, parsed)["EntityF1"]}

    @classmethod
    def correct(
        cls, gold: Sequence[Sentence], parsed: Sequence[Sentence]
    ) -> list[bool | None] | None:
        wanted = [entity_spans(sentence.columns.ner) for sentence in gold]
        if not any(wanted):
            return None
        found = (entity_spans(sentence.columns.ner) for sentence in parsed)
        return [span in own for own, spans in zip(wanted, found, strict=True) for span in spans]

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._hidden = parts.weights.dense(f"heads.{_HIDDEN}")
        self._output = parts.weights.dense(f"heads.{self.label_layer}", self.labels)
        self._values = objects(self.labels)
        self._ids = ids = {label: index for index, label in enumerate(self.labels)}
        self._openers = np.array([ids["B" + x[1:]] if x.startswith("I-") else -1 for x in ids])
        self._outside = ids[OUTSIDE]

    def decode(self, encoded: EncodedBatch) -> EntityTags:
        logits, batch = self._output.padded(relu(self._hidden(encoded.states))), encoded.batch
        scores, tags = logits, np.empty(len(logits), np.int64)
        if encoded.group.constraints:
            scores = self._favouring(logits, encoded.group, batch.rows)
        best_valid_tags(scores, self._openers, batch.offsets, tags)
        return EntityTags(tags, logits, likeliest(logits)[1])

    def _favouring(self, logits: Floats, group: Group, words: Ints) -> Floats:
        """Scores under which the kept tags win. A tag that the model lacks stands as O."""
        scores, given = logits.copy(), group.given(self.name)
        for row, word in enumerate(words.tolist()):
            if given[word] is not None:
                scores[row, self._ids.get(given[word], self._outside)] += _DECISIVE
        return scores

    def fill(self, group: Group, results: Sequence[EntityTags]) -> Array:
        found = EntityTags(*map(group.in_order, zip(*results, strict=True)))
        group.columns[self.name] = self._values[found.tags].tolist()
        words, roles = len(found.tags), (self._openers, self._outside)
        places, rows = np.empty((words, 2), np.int64), np.empty((words, _FEATURES))
        rows = rows[: _list_entities(found, roles, group.offsets, places, rows)]
        if len(rows):
            values = confidences(rows, self.confidence_weights)
            for (index, word), value in zip(places[: len(rows)].tolist(), values, strict=True):
                sentence = group.sentences[index]
                if sentence.entity_confidences is None:
                    sentence.entity_confidences = {}
                sentence.entity_confidences[word] = value
        return rows
