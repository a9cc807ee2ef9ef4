"""Named entities in `doc.ents`, where they give way to those of every other component."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, TypeAlias

from spacy.language import Language
from spacy.pipeline import EntityRecognizer, EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

from arcspan.document.entity_tags import entity_spans
from arcspan.integrations.spacy_columns import Parsed

Ruler: TypeAlias = EntityRuler | SpanRuler


def _later(nlp: Language, own: object) -> list[tuple[str, Any]]:
    """The active components after `own`, with their names."""
    places = [index for index, (_, pipe) in enumerate(nlp.pipeline) if pipe is own]
    return nlp.pipeline[places[0] + 1 :] if places else []


def has_recogniser(nlp: Language, own: object) -> bool:
    """Whether the pipeline has spaCy's `ner`, or after `own` another model that finds entities.

    Its labels are others, and a recogniser builds on the entities that it is given.
    """
    return any(isinstance(pipe, EntityRecognizer) for _, pipe in nlp.pipeline) or any(
        "doc.ents" in nlp.get_pipe_meta(name).assigns
        for name, pipe in _later(nlp, own)
        if not isinstance(pipe, Ruler | type(own))
    )


def later_rulers(nlp: Language, own: object) -> list[Ruler]:
    return [
        pipe
        for _, pipe in _later(nlp, own)
        if (isinstance(pipe, EntityRuler) or (isinstance(pipe, SpanRuler) and pipe.annotate_ents))
        and len(pipe)
    ]


def _claimed(doc: Doc, rulers: list[Ruler]) -> set[int]:
    """The tokens that are in an entity, are blocked, or will be matched by a later ruler.

    O claims nothing, as in spaCy's `ner`: a ruler leaves it on every token that it does not match.
    """
    claimed = {token.i for token in doc if token.ent_iob_ in ("B", "I")}
    for ruler in rulers:
        with suppress(ValueError):  # a pattern needs annotation that a later component sets
            for match in ruler.match(doc):
                start, end = (match.start, match.end) if isinstance(match, Span) else match[1:]
                claimed.update(range(start, end))
    return claimed


def add_entities(doc: Doc, parsed: Parsed, rulers: list[Ruler]) -> None:
    """Add each entity whose tokens are all free. Tokens that nothing has tagged become O."""
    tagged = [(span.words, each.columns.ner) for span, each in parsed if each]
    if not any(any(tags) for _, tags in tagged):
        return
    claimed = _claimed(doc, rulers)
    found = [
        Span(doc, words[start], words[end - 1] + 1, name)
        for words, tags in tagged
        for start, end, name in entity_spans(tags)
        if claimed.isdisjoint(range(words[start], words[end - 1] + 1))
    ]
    doc.set_ents(found, default="unmodified")
    doc.set_ents(
        [], outside=[doc[x.i : x.i + 1] for x in doc if not x.ent_iob], default="unmodified"
    )
