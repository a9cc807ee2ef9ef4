"""Which layers of a `Doc` a model gives, and which come from earlier components.

Layers have the names of `Doc.has_annotation`.
"""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.pipeline import AttributeRuler

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser

Labels = dict[str, list[str]]  # by a model's column

_COLUMNS = {"TAG": "xpos", "POS": "upos", "LEMMA": "lemma", "DEP": "deprel", "ENT_IOB": "ner"}
TOKEN_LAYERS = frozenset({"TAG", "POS", "MORPH", "LEMMA", "DEP"})


def model_layers(parser: Parser) -> set[str]:
    """A model fills each of its columns for every word, except for the features."""
    columns = parser([["word"]]).sentences[0].columns
    layers = {layer for layer, column in _COLUMNS.items() if any(getattr(columns, column))}
    return layers | {"SENT_START"} | ({"MORPH"} if parser.column_labels().get("feats") else set())


def stand_ins(labels: Labels) -> set[str]:
    """The layers that a model lacks, but that are filled: tags with UPOS, features with none."""
    if not labels.get("upos"):
        return set()
    return {layer for layer, name in (("TAG", "xpos"), ("MORPH", "feats")) if not labels.get(name)}


def spacy_labels(labels: Labels) -> tuple[str, ...]:
    """The tags, relations and entity types, as they appear in a `Doc`."""
    tags = labels.get("xpos") or labels.get("upos", [])
    relations = sorted({"ROOT", "dep", *labels["deprel"]}) if labels.get("deprel") else []
    types = sorted({tag[2:] for tag in labels.get("ner", []) if tag != "O"})
    return tuple(dict.fromkeys([*tags, *relations, *types]))


def earlier_layers(nlp: Language, own: object) -> set[str]:
    """What the active components before `own` set.

    Sentences count only if the component scores them, since any other may set just a few starts.
    """
    layers: set[str] = set()
    for name, pipe in takewhile(lambda entry: entry[1] is not own, nlp.pipeline):
        assigns = nlp.get_pipe_meta(name).assigns
        layers.update(layer for layer in TOKEN_LAYERS if f"token.{layer.lower()}" in assigns)
        if isinstance(pipe, AttributeRuler):  # it declares nothing
            layers.update(str(key).upper() for rule in pipe.patterns for key in rule["attrs"])
        if "token.is_sent_start" in assigns and hasattr(pipe, "score"):
            layers.add("SENT_START")
    return layers
