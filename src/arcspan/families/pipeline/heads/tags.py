"""UPOS, XPOS and morphological features: a softmax each, over one hidden layer that they share.

The `Tagger` decodes all such heads together, so that a tag which the user keeps moves the others.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from arcspan.document import Sentence
from arcspan.families.pipeline.heads.base import (
    EncodedBatch,
    Group,
    Head,
    Layers,
    Parts,
    TrainingBatch,
    leaky,
)
from arcspan.kernels.arrays import Array, Floats, Ints, objects
from arcspan.kernels.matmul import Rows
from arcspan.parsing.plain import SYMBOL, emoji_among

if TYPE_CHECKING:
    from torch import Tensor

    from arcspan.training.contract import Treebank
    from arcspan.training.examples import Examples

COMBINED = ("upos", "xpos", "feats")  # the tags that constraints and rules can change
_NO_FEATURES = ""  # a gold value, unlike None, which says that the word is not annotated
_MARGIN = 8.0  # in logits, by which a constrained value is made to win
_ROUNDS = 3
_DECISIVE = 1000.0  # more than any difference of logits


class TagHead(Head[Ints]):
    """A label for each word in the column `name`, read from the shared hidden layer."""

    @classmethod
    def gold(cls, sentence: Sentence) -> Sequence[Hashable]:
        return getattr(sentence.columns, cls.name)

    @classmethod
    def add_layers(cls, layers: Layers, labels: int) -> None:
        layers.add_linear(cls.label_layer, layers.sizes.tag, labels)

    @classmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: Array) -> Tensor:
        logits = layers[cls.label_layer](batch.tag_states)
        return layers.cross_entropy(logits, batch.padding(targets[batch.words]))

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.layer = parts.weights.dense(f"heads.{self.label_layer}", self.labels)
        self._values = objects(self.labels)

    def decode(self, encoded: EncodedBatch) -> Ints:
        return encoded.tagged.ids[self.name]

    def fill(self, group: Group, results: Sequence[Ints]) -> None:
        values = self._values[group.in_order(results)].tolist()
        if group.constraints:
            values = [a or b for a, b in zip(group.given(self.name), values, strict=True)]
        group.columns[self.name] = values


class UposHead(TagHead):
    name, label_layer, columns = "upos", "tags.upos", ("upos", "feats")

    @classmethod
    def dev_scores(cls, bank: Treebank, parsed: Sequence[Sentence]) -> dict[str, float]:
        """The tags are scored only where the dependencies cannot be."""
        from arcspan.scoring import score_dependencies  # a parse needs no scorer

        if not bank.has("upos") or (bank.has("head") and parsed[0].columns.head[0] is not None):
            return {}
        return {"UPOS": score_dependencies(bank.sentences, parsed)["UPOS"]}


class XposHead(TagHead):
    name, label_layer, columns = "xpos", "tags.xpos", ("xpos",)


class FeatsHead(TagHead):
    """A label is a word's whole bundle of features, or None if it has none."""

    name, label_layer, columns = "feats", "tags.feats", ("feats",)
    label_type, unwritten, capped = str | None, _NO_FEATURES, True

    @classmethod
    def gold(cls, sentence: Sentence) -> list[str | None]:
        pairs = zip(sentence.columns.feats, sentence.columns.upos, strict=True)
        return [feats or (upos and _NO_FEATURES) for feats, upos in pairs]

    @classmethod
    def count_labels(cls, examples: Examples) -> Counter[Any]:
        counts = super().count_labels(examples)
        return Counter({feats or None: count for feats, count in counts.items()})

    @classmethod
    def label_names(cls, label: Any) -> Sequence[str]:
        return ()

    @classmethod
    def targets(cls, examples: Examples, labels: list[Any]) -> Array:
        return super().targets(examples, [feats or _NO_FEATURES for feats in labels])


def combination(values: Iterable[str | None]) -> str:
    """A word's values in the `COMBINED` columns, as a model stores them."""
    return " ".join(value or "_" for value in values)


class TagConstraints(NamedTuple):
    """The tags that a group's words must have."""

    ids: dict[str, Ints]  # by column; -1 where a word is free or its value is not among the labels
    unknown: dict[int, tuple[str | None, str | None]]  # UPOS and features of words with such values

    def of(self, words: Ints) -> dict[str, Ints]:
        return {name: ids[words] for name, ids in self.ids.items()}


class Tagged(NamedTuple):
    """Some words' label ids and logits by head, and the hidden vectors that they were read from."""

    ids: dict[str, Ints]
    logits: dict[str, Floats]
    hidden: Floats


class Tagger:
    """Runs the shared hidden layer and every `TagHead` among `heads`."""

    def __init__(self, parts: Parts, heads: Iterable[Head[Any]]) -> None:
        self.labels = labels = {name: parts.labels.get(name, []) for name in COMBINED}
        seen = [[f"{u} {x}" in parts.lexicon for x in labels["xpos"]] for u in labels["upos"]]
        self._pairs = np.array(seen, bool)  # [upos, xpos]: whether training met them together
        self._hidden = parts.weights.dense("heads.hidden")
        self._tags = {head.name: head.layer for head in heads if isinstance(head, TagHead)}
        self._matrices = {x: parts.weights[f"heads.tags.{x}.weight"] for x in COMBINED if labels[x]}

    def hidden(self, states: Floats | Rows) -> Floats:
        return leaky(self._hidden(states))

    def constraints(self, group: Group) -> TagConstraints:
        """The tags that the user keeps, and SYM for any other word that is an emoji."""
        found, pieces = TagConstraints({}, {}), group.pieces
        given = {name: group.given(name) for name in COMBINED} if group.constraints else {}
        for name, column in given.items():
            known = {value or "": index for index, value in enumerate(self.labels[name])}
            ids = np.array([-1 if x is None else known.get(x, -1) for x in column], np.int64)
            if len(known) > 1 and (ids >= 0).any():
                found.ids[name] = ids
            for word in np.flatnonzero(ids < 0).tolist() if name in found.ids else range(len(ids)):
                if column[word] is not None:
                    found.unknown[word] = given["upos"][word], given["feats"][word]
        if SYMBOL in self.labels["upos"] and (emoji := emoji_among(pieces.spellings)):
            upos = found.ids.setdefault("upos", np.full(len(pieces.ids), -1))
            upos[np.isin(pieces.ids, emoji) & (upos < 0)] = self.labels["upos"].index(SYMBOL)
        return found

    def __call__(self, states: Rows, given: Mapping[str, Ints] | None = None) -> Tagged:
        """Each word's best label for each head, around the ids that are `given`."""
        tagged = self._best(self.hidden(states))
        if given:
            differs = [(ids >= 0) & (ids != tagged.ids[name]) for name, ids in given.items()]
            if (wrong := np.any(differs, axis=0)).any():
                own = {name: ids[wrong] for name, ids in given.items()}
                moved = self._shifted(tagged.hidden[wrong], own)
                if self._pairs.any():
                    moved = self._shifted(moved, own | self._paired(moved, own))
                found, tagged.hidden[wrong] = self._best(moved), moved
                for name, ids in found.ids.items():
                    tagged.ids[name][wrong] = (
                        np.where(own[name] >= 0, own[name], ids) if name in own else ids
                    )
                    tagged.logits[name][wrong] = found.logits[name]
        return tagged

    def _best(self, hidden: Floats) -> Tagged:
        rows = Rows.of(hidden)
        logits = {name: layer.padded(rows) for name, layer in self._tags.items()}
        return Tagged({name: x.argmax(axis=1) for name, x in logits.items()}, logits, hidden)

    def change(self, tagged: Tagged, words: Ints, combinations: Ints) -> None:
        """Give some words other `combinations` of tags, and choose their lemma rules again."""
        values = {x: y for x, y in zip(COMBINED, combinations, strict=True) if x in self._tags}
        if "lemma" in self._tags:
            new = {x: np.where(tagged.ids[x][words] != y, y, -1) for x, y in values.items()}
            moved = self._shifted(tagged.hidden[words], new, rounds=1)
            tagged.ids["lemma"][words] = self._tags["lemma"].padded(moved).argmax(axis=1)
        for name, ids in values.items():
            tagged.ids[name][words] = ids

    def combinations(self, stored: Iterable[str]) -> Ints:
        """The ids `[3, combinations]` of those that the model has; 0 for a head that it lacks."""
        known = [
            {value or "_": index for index, value in enumerate(self.labels[name])}
            for name in COMBINED
        ]
        rows = []
        for text in stored:
            upos, _, rest = text.partition(" ")
            values = zip(known, (upos, *rest.rpartition(" ")[::2]), strict=True)
            rows.append([numbers.get(value, -1) if numbers else 0 for numbers, value in values])
        found = np.array([row for row in rows if min(row) >= 0], np.int64)
        return np.ascontiguousarray(found.reshape(-1, 3).T)

    def _paired(self, hidden: Floats, given: Mapping[str, Ints]) -> dict[str, Ints]:
        """Each word's best UPOS and XPOS: the given ones, in a pair from training if possible."""
        joint = self._tags["upos"](hidden)[:, :, None] + self._tags["xpos"](hidden)[:, None]
        joint += _DECISIVE * self._pairs
        for name, view in (("upos", joint), ("xpos", joint.swapaxes(1, 2))):
            if name in given:
                (words,) = np.nonzero(given[name] >= 0)
                view[words, given[name][words]] += 2 * _DECISIVE
        upos, xpos = np.divmod(joint.reshape(len(joint), -1).argmax(axis=1), joint.shape[2])
        return {"upos": upos, "xpos": xpos}

    def _shifted(self, hidden: Floats, given: Mapping[str, Ints], rounds: int = _ROUNDS) -> Floats:
        """Move each word's vector by the shortest steps that make its given values win.

        All columns are read from this one vector, so the others follow: a noun that is tagged as
        a verb gets a verb's features. The columns' order is fixed, and -1 moves nothing, so a
        word's result does not depend on the constraints of the others.
        """
        words = np.arange(len(hidden))
        columns = [(x, given[x]) for x in COMBINED if x in given and (given[x] >= 0).any()]
        for _ in range(rounds):
            for name, ids in columns:
                logits = self._tags[name](hidden)
                own = logits[words, ids]
                logits[words, ids] = -np.inf
                shortfall = np.maximum(logits.max(axis=1) + _MARGIN - own, 0) * (ids >= 0)
                step = self._matrices[name][ids] - self._matrices[name][logits.argmax(axis=1)]
                hidden += step * (shortfall / (np.einsum("ij,ij->i", step, step) + 1e-6))[:, None]
        return hidden
