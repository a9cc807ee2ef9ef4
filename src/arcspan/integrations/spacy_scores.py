"""Scores for `nlp.evaluate`, from spaCy's `Scorer` and under the keys of spaCy's own components.

Each layer is scored on the examples whose gold has it, and is None without any. `spacy convert`
fills a missing layer with placeholders, which the `Scorer` alone would take for gold.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any

from spacy.pipeline.morphologizer import morphologizer_score
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Token
from spacy.training import Example

Scores = dict[str, Any]

# The weights of spaCy's tagger, morphologizer, lemmatizer, parser and ner.
SCORE_WEIGHTS = {
    "tag_acc": 1.0,
    "pos_acc": 0.5,
    "morph_acc": 0.5,
    "morph_per_feat": None,
    "lemma_acc": 1.0,
    "dep_uas": 0.5,
    "dep_las": 0.5,
    "dep_las_per_type": None,
    "sents_p": None,
    "sents_r": None,
    "sents_f": 0.0,
    "ents_f": 1.0,
    "ents_p": 0.0,
    "ents_r": 0.0,
    "ents_per_type": None,
}
_MISSING = frozenset({"", "_"})


def _accuracy(examples: list[Example], name: str, options: Scores) -> Scores:
    defaults = {"getter": lambda token, _: getattr(token, f"{name}_"), "missing_values": _MISSING}
    return dict(Scorer.score_token_attr(examples, name, **defaults | options))


def _has_tags(gold: Doc) -> bool:
    """For a missing tag the converters write `-`, or the UPOS of each of the token's words."""
    return any(token.tag_ != "-" and token.pos_ not in token.tag_.split("_") for token in gold)


def _tags(examples: list[Example], options: Scores) -> Scores:
    return _accuracy([x for x in examples if _has_tags(x.reference)], "tag", options)


def _parts_of_speech(examples: list[Example], options: Scores) -> Scores:
    return _accuracy(examples, "pos", options)


def _lemmas(examples: list[Example], options: Scores) -> Scores:
    return _accuracy(examples, "lemma", options)


def _features(examples: list[Example], options: Scores) -> Scores:
    """A document may have no features by right, so the layer is missing only if none has any."""
    given = any(len(token.morph) for example in examples for token in example.reference)
    scores = morphologizer_score(examples if given else [], **options)
    return {key: value for key, value in scores.items() if key.startswith("morph_")}


def _dependencies(examples: list[Example], options: Scores) -> Scores:
    """Tokens without a gold relation get an ignored label.

    Given missing values, the `Scorer` would skip the same positions in every later example.
    """
    examples = [x for x in examples if any(token.dep_ not in _MISSING for token in x.reference)]
    skipped = set()
    for example in examples:
        for token in example.reference:
            if token.dep_ in _MISSING:
                skipped.add((example.reference, token.i))
                skipped.update((example.predicted, i) for i in example.alignment.y2x[token.i])

    def relation(token: Token, _: str) -> str:
        return "" if (token.doc, token.i) in skipped else str(token.dep_).lower()

    ignored = ("", *options.get("ignore_labels", ("p", "punct")))
    own = {"ignore_labels": ignored, "missing_values": ()}
    return dict(Scorer.score_deps(examples, "dep", **{"getter": relation} | options | own))


def _sentences(examples: list[Example], options: Scores) -> Scores:
    """spaCy makes a sentence of each word whose head is `_`, and of any document of one token."""

    def has_sentences(doc: Doc) -> bool:
        return bool(doc.has_annotation("SENT_START")) and all(token.dep_ != "_" for token in doc)

    if not any(len(x.reference) > 1 and has_sentences(x.reference) for x in examples):
        examples = []
    scores = Scorer.score_spans(examples, "sents", **{"has_annotation": has_sentences} | options)
    return {key: scores[key] for key in ("sents_p", "sents_r", "sents_f")}


_SCORERS: dict[str, Callable[[list[Example], Scores], Scores]] = {
    "TAG": _tags,
    "POS": _parts_of_speech,
    "MORPH": _features,
    "LEMMA": _lemmas,
    "DEP": _dependencies,
    "SENT_START": _sentences,
    "ENT_IOB": lambda examples, options: get_ner_prf(examples, **options),
}


def score_layers(examples: Iterable[Example], layers: Collection[str], options: Scores) -> Scores:
    """`layers` have the names of `Doc.has_annotation`, and `options` go to the `Scorer`."""
    given, scores = list(examples), {}
    for layer, scorer in _SCORERS.items():
        if layer in layers:
            scores.update(scorer(given, options))
    return scores
