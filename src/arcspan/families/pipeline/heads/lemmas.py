"""Lemmas. The head tags each word with an edit rule, which the lexicon can overrule."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from arcspan.document import Sentence
from arcspan.families.pipeline.heads.base import Group, Layers, Parts, TrainingBatch
from arcspan.families.pipeline.heads.tags import TagHead
from arcspan.kernels.arrays import Array, Ints, objects
from arcspan.parsing.lemmas.lexicon import Lexicon, cached_lemmas
from arcspan.parsing.lemmas.rules import LemmaRule, lemma_rules

if TYPE_CHECKING:
    from torch import Tensor


class LemmaHead(TagHead):
    name, label_layer, columns = "lemma", "tags.lemma", ("lemma",)
    label_type, capped = LemmaRule, True

    @classmethod
    def gold(cls, sentence: Sentence) -> list[LemmaRule | None]:
        return lemma_rules(sentence)

    @classmethod
    def label_names(cls, label: Any) -> Sequence[str]:
        return ()

    @classmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: Array) -> Tensor:
        """A rule holds only for the spelling that it was made from, so lowered words have none."""
        rules = batch.padding(np.where(batch.lowered, -1, targets[batch.words]))
        return layers.cross_entropy(layers[cls.label_layer](batch.tag_states), rules)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._lexicon = Lexicon(parts.lexicon, parts.inflections)
        self._lemmas = cached_lemmas(self._lemma)
        self._counts = {name: len(labels) for name, labels in parts.labels.items()}

    def _lemma(self, form: str, rule: int, upos: str | None, xpos: str | None) -> str:
        return self._lexicon.lemma(form, self.labels[rule], upos, xpos)

    def fill(self, group: Group, results: Sequence[Ints]) -> None:
        """Words with the same spelling, rule and tags are looked up once.

        A tag that the user keeps may have no id, so with constraints every word is looked up.
        """
        pieces, columns = group.pieces, group.columns
        ids = group.tag_ids | {"lemma": group.in_order(results)}
        names = [name for name in ("lemma", "upos", "xpos") if name in ids]
        keys = np.arange(len(pieces.ids))
        if not group.constraints:
            sizes = len(pieces.spellings), *(self._counts[name] for name in names)
            keys = np.ravel_multi_index((pieces.ids, *(ids[name] for name in names)), sizes)
        _, words, places = np.unique(keys, return_index=True, return_inverse=True)
        forms, rules = objects(pieces.spellings)[pieces.ids[words]], ids["lemma"][words].tolist()
        tags = (
            map(columns[name].__getitem__, words.tolist()) if name in columns else repeat(None)
            for name in ("upos", "xpos")
        )
        columns["lemma"] = self._lemmas(zip(forms, rules, *tags, strict=False))[places].tolist()
