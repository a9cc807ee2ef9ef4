"""From words' states to their tags, features and lemma rules."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from arcspan.runtime.arrays import Floats, Ints
from arcspan.runtime.decoding import leaky
from arcspan.runtime.labels import TAG_COLUMNS, Labels
from arcspan.runtime.products import Rows
from arcspan.runtime.weights import Weights

COMBINED = ("upos", "xpos", "feats")
_MARGIN = 8.0  # in logits, by which a kept value is made to win
_ROUNDS = 3
_DECISIVE = 1000.0


def combination(values: Iterable[str | None]) -> str:
    """A word's values in the `COMBINED` columns, as a model stores them."""
    return " ".join(value or "_" for value in values)


class Tagged(NamedTuple):
    """Some words' values and logits by column, and the vectors from which they were read."""

    ids: dict[str, Ints]
    logits: dict[str, Floats]
    hidden: Floats


class Tagger:
    def __init__(self, weights: Weights, labels: Labels, pairs: Collection[str]) -> None:
        """`pairs` holds each "UPOS XPOS" that was met in training."""
        seen = [[f"{upos} {xpos}" in pairs for xpos in labels.xpos] for upos in labels.upos]
        self._pairs = np.array(seen, bool)
        self._labels = labels
        self._hidden = weights.dense("heads.hidden")
        self._tags = {
            name: weights.dense(f"heads.tags.{name}", values)
            for name in TAG_COLUMNS
            if (values := getattr(labels, name))
        }
        self._matrices = {x: weights[f"heads.tags.{x}.weight"] for x in COMBINED if x in self._tags}
        self._ends = weights.dense("heads.tags.sentence_ends")

    def __call__(self, states: Rows, kept: Mapping[str, Ints] | None = None) -> Tagged:
        """Each word's best value in each column, given those that `number` found."""
        tagged = self._best(leaky(self._hidden(states)))
        if kept:
            differs = [(ids >= 0) & (ids != tagged.ids[name]) for name, ids in kept.items()]
            if (wrong := np.any(differs, axis=0)).any():
                own = {name: ids[wrong] for name, ids in kept.items()}
                moved = self._convinced(tagged.hidden[wrong], own)
                if self._pairs.any():
                    moved = self._convinced(moved, own | self._paired(moved, own))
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
        """Give some words other `combinations`; their lemma rules follow."""
        values = {x: y for x, y in zip(COMBINED, combinations, strict=True) if x in self._tags}
        if "lemma" in self._tags:
            new = {x: np.where(tagged.ids[x][words] != y, y, -1) for x, y in values.items()}
            moved = self._convinced(tagged.hidden[words], new, rounds=1)
            tagged.ids["lemma"][words] = self._tags["lemma"].padded(moved).argmax(axis=1)
        for name, ids in values.items():
            tagged.ids[name][words] = ids

    def combinations(self, stored: Iterable[str]) -> Ints:
        """The numbers `[3, combinations]` of those that the model has; 0 in a column it lacks."""
        known = [
            {value or "_": index for index, value in enumerate(getattr(self._labels, name))}
            for name in COMBINED
        ]
        rows = []
        for text in stored:
            upos, _, rest = text.partition(" ")
            values = zip(known, (upos, *rest.rpartition(" ")[::2]), strict=True)
            rows.append([numbers.get(value, -1) if numbers else 0 for numbers, value in values])
        found = np.array([row for row in rows if min(row) >= 0], np.int64)
        return np.ascontiguousarray(found.reshape(-1, 3).T)

    def number(self, columns: Mapping[str, Sequence[str | None]]) -> dict[str, Ints]:
        """The numbers of kept values, with -1 where there is none or the model lacks it."""
        numbers = {}
        for name, column in columns.items():
            known = {value or "": index for index, value in enumerate(getattr(self._labels, name))}
            ids = np.array([-1 if x is None else known.get(x, -1) for x in column], np.int64)
            if len(known) > 1 and (ids >= 0).any():
                numbers[name] = ids
        return numbers

    def _paired(self, hidden: Floats, kept: Mapping[str, Ints]) -> dict[str, Ints]:
        """Each word's best UPOS and XPOS: its kept ones, and then a pair that training met."""
        joint = self._tags["upos"](hidden)[:, :, None] + self._tags["xpos"](hidden)[:, None]
        joint += _DECISIVE * self._pairs
        for name, view in (("upos", joint), ("xpos", joint.swapaxes(1, 2))):
            if name in kept:
                (words,) = np.nonzero(kept[name] >= 0)
                view[words, kept[name][words]] += 2 * _DECISIVE
        upos, xpos = np.divmod(joint.reshape(len(joint), -1).argmax(axis=1), joint.shape[2])
        return {"upos": upos, "xpos": xpos}

    def _convinced(self, hidden: Floats, kept: Mapping[str, Ints], rounds: int = _ROUNDS) -> Floats:
        """Move each word's vector by the shortest steps that make its kept values win.

        All columns are read from this one vector, so the others follow: a noun that is kept as a
        verb gets a verb's features. The columns' order is fixed, and -1 moves nothing, so a word's
        result does not depend on what the others keep.
        """
        words = np.arange(len(hidden))
        columns = [(x, kept[x]) for x in COMBINED if x in kept and (kept[x] >= 0).any()]
        for _ in range(rounds):
            for name, ids in columns:
                logits = self._tags[name](hidden)
                own = logits[words, ids]
                logits[words, ids] = -np.inf
                lack = np.maximum(logits.max(axis=1) + _MARGIN - own, 0) * (ids >= 0)
                way = self._matrices[name][ids] - self._matrices[name][logits.argmax(axis=1)]
                hidden += way * (lack / (np.einsum("ij,ij->i", way, way) + 1e-6))[:, None]
        return hidden

    def sentence_ends(self, states: Floats) -> Floats:
        """The logit that a sentence ends after each word and another one follows."""
        return self._ends(leaky(self._hidden(states)))[:, 0]
