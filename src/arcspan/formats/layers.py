"""Leaving layers of annotation out of what is written."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import compress

from arcspan.document import Document, EmptyNode, Sentence, UsageError
from arcspan.document.columns import (
    COLUMN_NAMES,
    CONFIDENCE_KEY,
    ENTITY_CONFIDENCE_KEY,
    KEEPABLE_COLUMNS,
    MISC_COLUMNS,
    without_misc_keys,
)
from arcspan.document.comments import DEPENDENCY_CONFIDENCE_KEY, TREE_CONFIDENCE_KEY, TREE_KEY
from arcspan.document.normalise import NOT_WORDS
from arcspan.document.ranking import gathered
from arcspan.document.sentence import comment_key
from arcspan.formats.conllu_writer import normalise_for_rows

LAYERS = (*KEEPABLE_COLUMNS, "constituency", "confidence")
_GROUPS = {"dependencies": ("head", "deprel", "deps"), "entities": ("ner",)}
_HELD_BY = {"trees": ("constituency", "xpos"), "iob2": ("ner",)}  # nothing would be left of these
_ARC_CONFIDENCE = frozenset({"head", "deprel", "confidence"})  # each of these takes it along
_RANKED = frozenset({"head", "deprel", "constituency"})  # alternatives differ in these
# The comments and the keys of MISC, with the layers that take each along.
_COMMENTS = {
    TREE_KEY: {"constituency"},
    TREE_CONFIDENCE_KEY: {"constituency", "confidence"},
    DEPENDENCY_CONFIDENCE_KEY: _ARC_CONFIDENCE,
}
_MISC_KEYS = {
    CONFIDENCE_KEY: _ARC_CONFIDENCE,
    ENTITY_CONFIDENCE_KEY: {"ner", "confidence"},
    **{column.misc_key: {column.name} for column in MISC_COLUMNS},
}


def omitted_layers(
    names: str | Iterable[str], format: str, needed: Iterable[tuple[str, str]] = ()
) -> frozenset[str]:
    """Check a user's `without`. A string holds names, in any case, between commas.

    `needed` pairs each layer that another option asks for with that option.
    """
    items = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    layers: set[str] = set()
    for name in filter(None, (x.strip() for item in items for x in str(item).split(","))):
        if name.lower() not in (*LAYERS, *_GROUPS):
            choices = ", ".join([*LAYERS, *_GROUPS])
            raise UsageError(f"{name!r} is no layer that can be left out; choose from {choices}")
        layers.update(_GROUPS.get(name.lower(), [name.lower()]))
    for layer, option in [
        *needed,
        *((x, f"the format {format}") for x in _HELD_BY.get(format, ())),
    ]:
        if layer in layers:
            raise UsageError(f"--without {layer} does not go with {option}")
    return frozenset(layers)


def without_layers(document: Document, layers: Collection[str]) -> Document:
    """A copy of the document with no trace of the layers."""
    if not layers:
        return document
    sentences = document.sentences
    if not _RANKED.isdisjoint(layers):
        sentences = gathered(sentences)  # some alternatives may be left with nothing to tell apart
    stripped = (_without(each, layers) for each in sentences)
    return replace(document, sentences=[each for each in stripped if len(each) or each.brackets])


def _blanked(fields: str, first: int, layers: Collection[str]) -> str:
    """Tab-separated fields, of which the one at `first` is LEMMA, with `_` for the layers."""
    values = fields.split("\t")
    for place, name in enumerate(COLUMN_NAMES[: len(values) - first], first):
        values[place] = "_" if name in layers else values[place]
    return "\t".join(values)


def _without(sentence: Sentence, layers: Collection[str]) -> Sentence:
    def goes(owners: Iterable[str]) -> bool:
        return any(layer in layers for layer in owners)

    tree = sentence.brackets
    if tree and goes(("constituency", "xpos")) and not NOT_WORDS.isdisjoint(tree.tags):
        sentence = normalise_for_rows(sentence)  # only the tree tells traces from words
    new = replace(sentence, columns=sentence.columns.copy())
    for name in COLUMN_NAMES:
        if name in layers:
            setattr(new.columns, name, [None] * len(new))
    keys = [key for key, owners in _MISC_KEYS.items() if goes(owners)]
    new.columns.misc = without_misc_keys(new.columns.misc, keys)
    stays = [not goes(_COMMENTS.get(comment_key(x), ())) for x in new.comments]
    new.comments = list(compress(new.comments, stays))
    new.field_comments = tuple(
        x._replace(below=sum(stays[::-1][: x.below])) for x in new.field_comments
    )
    new.multiwords = [x._replace(middle=_blanked(x.middle, 0, layers)) for x in new.multiwords]
    nodes = [] if "deps" in layers else new.empty_nodes
    new.empty_nodes = [EmptyNode(after, _blanked(row, 2, layers)) for after, row in nodes]
    if goes(_ARC_CONFIDENCE):
        new.confidences = new.confidence = None
    if goes(_MISC_KEYS[ENTITY_CONFIDENCE_KEY]):
        new.entity_confidences = None
    if "constituency" in layers:
        new.brackets = new.constituency_score = None
    elif new.brackets and "confidence" in layers:
        new.brackets = replace(new.brackets, confidences=None)
    if "head" in layers:
        new.dependency_score = None
    new.alternatives = [_without(parse, layers) for parse in new.alternatives]
    if goes(_RANKED):
        _drop_what_ranked(new)
    return new


def _drop_what_ranked(sentence: Sentence) -> None:
    """After a tree has gone, only the other one has a score and sets alternatives apart."""
    scores = sentence.dependency_score, sentence.constituency_score
    if None in scores:
        sentence.score = next((score for score in scores if score is not None), None)
    sentence.pieced &= sentence.brackets is not None or any(sentence.columns.head)
    distinct: list[Sentence] = []
    for parse in sentence.alternatives:
        same = any((x.columns, x.brackets) == (parse.columns, parse.brackets) for x in distinct)
        if parse.score is not None and not same:
            distinct.append(parse)
    sentence.alternatives = distinct
