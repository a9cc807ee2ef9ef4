"""The layers of annotation, and which of them two analyses can be compared on."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from arcspan.document import Sentence

DEPENDENCY, CONSTITUENCY = "dependency", "constituency"


class Layer(StrEnum):
    """The values are the names that a report shows, in its order."""

    SENTENCES = "sentence breaks"
    WORDS = "word breaks"
    TOKENS = "multiword tokens"
    UPOS = "UPOS"
    XPOS = "XPOS"
    LEMMAS = "lemmas"
    FEATURES = "features"
    HEADS = "heads"
    RELATIONS = "relations"
    ENHANCED = "enhanced arcs"
    ENTITIES = "entities"
    PHRASES = "phrases"
    TREE_TAGS = "tags in trees"


_BREAKS = frozenset({Layer.SENTENCES, Layer.WORDS})
_IN_TREES = frozenset({Layer.PHRASES, Layer.TREE_TAGS})
# The layers that each kind of picture shows.
SHOWN: dict[str | None, frozenset[Layer]] = {
    None: frozenset(Layer),
    DEPENDENCY: frozenset(Layer) - _IN_TREES,
    CONSTITUENCY: _BREAKS | _IN_TREES,
}
# A model without features still writes the two that UD's validator derives from the tree.
_PREDICTED = re.compile(r"(?:^|\|)(?!ExtPos=|Typo=)")
_IS_IN: dict[Layer, Callable[[Sentence], bool]] = {
    Layer.TOKENS: lambda sentence: bool(sentence.multiwords),
    Layer.UPOS: lambda sentence: any(sentence.columns.upos),
    Layer.XPOS: lambda sentence: any(sentence.columns.xpos),
    Layer.LEMMAS: lambda sentence: any(sentence.columns.lemma),
    Layer.FEATURES: lambda sentence: any(
        x and _PREDICTED.search(x) for x in sentence.columns.feats
    ),
    Layer.HEADS: lambda sentence: any(head is not None for head in sentence.columns.head),
    Layer.RELATIONS: lambda sentence: any(sentence.columns.deprel),
    Layer.ENHANCED: lambda sentence: any(sentence.columns.deps),
    Layer.ENTITIES: lambda sentence: any(sentence.columns.ner),
    Layer.PHRASES: lambda sentence: sentence.brackets is not None,
    Layer.TREE_TAGS: lambda sentence: sentence.brackets is not None and any(sentence.brackets.tags),
}


def held_layers(sentences: Sequence[Sentence], in_file: Collection[Layer] = ()) -> frozenset[Layer]:
    """The layers that the sentences have. `in_file` holds those that their whole file has.

    An annotated sentence may well have no multiword token, entity or feature, so it has these
    layers if its file does. Features need tags too.
    """
    held = {layer for layer, is_in in _IS_IN.items() if any(map(is_in, sentences))}
    implied = {Layer.TOKENS, Layer.ENTITIES}
    if not held.isdisjoint({Layer.UPOS, Layer.XPOS}):
        implied.add(Layer.FEATURES)
    return _BREAKS | held | implied.intersection(in_file)


def gets_arc_diagram(sentence: Sentence) -> bool:
    """False for a sentence that its phrase tree alone can show."""
    return _IS_IN[Layer.HEADS](sentence) or sentence.brackets is None or bool(sentence.entities)


class Coverage(NamedTuple):
    """The layers that each side has."""

    system: frozenset[Layer]
    gold: frozenset[Layer]

    @classmethod
    def of(
        cls,
        system: Sequence[Sentence],
        gold: Sequence[Sentence],
        only: str | None = None,
        files: Coverage | None = None,
    ) -> Coverage:
        """`only` names one kind of picture, and `files` is the coverage of the whole files."""
        ours = held_layers(system, files.system if files else ()) & SHOWN[only]
        theirs = held_layers(gold, files.gold if files else ()) & SHOWN[only]
        columns = {Layer.UPOS, Layer.HEADS}
        if Layer.TREE_TAGS in ours & theirs and not (columns & ours and columns & theirs):
            # The XPOS of a tree file are the tags in its trees.
            ours, theirs = ours - {Layer.XPOS}, theirs - {Layer.XPOS}
        return cls(ours, theirs)

    @property
    def compared(self) -> frozenset[Layer]:
        return self.system & self.gold

    def gaps(self) -> list[str]:
        """What only one side has, as in "lemmas, phrases (not in the gold)"."""
        sides = {"gold": self.system - self.gold, "system": self.gold - self.system}
        return [f"{listed(lacks)} (not in the {name})" for name, lacks in sides.items() if lacks]


def listed(layers: Iterable[Layer]) -> str:
    return ", ".join(sorted(layers, key=list(Layer).index))
