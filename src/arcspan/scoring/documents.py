"""Scores two files or two sets of documents on whatever annotation both hold."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from arcspan.document import DataError, Document, Sentence, UsageError
from arcspan.document.ranking import first_parses
from arcspan.formats import read_sentences
from arcspan.scoring.brackets import score_brackets
from arcspan.scoring.dependencies import score_dependencies
from arcspan.scoring.entities import has_entities, score_entities
from arcspan.scoring.report import Report
from arcspan.scoring.withheld import first_withheld, require_words
from arcspan.system.paths import source_name

Source = str | os.PathLike[str] | Document | Iterable[Document]
COLUMNS, TREES, ENTITIES = "dependencies", "constituency trees", "entities"


class Side(NamedTuple):
    """The gold or the system sentences, with their name for error messages."""

    name: str
    sentences: Sequence[Sentence]

    @property
    def has_trees(self) -> bool:
        return any(sentence.brackets for sentence in self.sentences)

    @property
    def has_entity_tags(self) -> bool:
        return any(any(sentence.columns.ner) for sentence in self.sentences)

    @property
    def has_columns(self) -> bool:
        """Whether it is scored on CoNLL-U's columns. Bare words are, for their segmentation."""
        columns = (sentence.columns for sentence in self.sentences)
        return not (self.has_trees or self.has_entity_tags) or any(
            any(each.upos) or any(each.lemma) or any(head is not None for head in each.head)
            for each in columns
        )

    @property
    def kinds(self) -> list[str]:
        """The kinds of annotation that it holds."""
        held = {COLUMNS: self.has_columns, TREES: self.has_trees, ENTITIES: self.has_entity_tags}
        return [kind for kind, present in held.items() if present]


def _sentences_in(documents: Iterable[Document], role: str) -> Iterator[Sentence]:
    for document in documents:
        if not isinstance(document, Document):
            kind = type(document).__name__
            raise UsageError(f"{role} must be a path, a Document or Documents, but holds a {kind}")
        if not document.sentences and document.text.strip():
            raise DataError("holds raw text; parse it before scoring it", document.source or role)
        yield from document.sentences


def _gather(source: Source, role: str, encoding: str | None) -> Side:
    if isinstance(source, str | os.PathLike):
        name, sentences = source_name(source), read_sentences(source, encoding=encoding)
    else:
        documents = [source] if isinstance(source, Document) else source
        name, sentences = role, _sentences_in(documents, role)
    side = Side(name, list(first_parses(sentences)))
    if not side.sentences:
        raise DataError("there are no sentences to score", side.name)
    return side


def _compare_withheld(gold: Side, system: Side) -> list[str]:
    """Words that are all `_` can be matched only by position. Returns the report's conditions."""
    if all(first_withheld(side.sentences) is None for side in (gold, system)):
        return []
    if [x.columns.form for x in gold.sentences] != [x.columns.form for x in system.sentences]:
        for side in (gold, system):
            require_words(side.sentences, side.name)
    return ["Both files have _ in the place of words, which are matched by position."]


def _shared_kinds(gold: Side, system: Side) -> set[str]:
    if shared := set(gold.kinds) & set(system.kinds):
        return shared
    holder, other = (system, gold) if gold.has_columns else (gold, system)
    cause = f"there are no {' or '.join(holder.kinds)} here, and {holder.name} holds nothing else"
    raise DataError(cause, other.name)


def score(
    gold: Source,
    system: Source,
    *,
    ignore_labels: Collection[str] = (),
    encoding: str | None = None,
) -> Report:
    """Score a system's dependencies, brackets and entities against the gold, by what both hold.

    Each side is a path, a `Document` or an iterable of them, and is held in memory. Phrases with a
    label in `ignore_labels` are left out. `encoding` applies to both files.
    """
    expected, found = _gather(gold, "gold", encoding), _gather(system, "system", encoding)
    return score_sides(expected, found, ignore_labels)


def score_sides(expected: Side, found: Side, ignore_labels: Collection[str] = ()) -> Report:
    """`score`, for gold and system sentences that have been read."""
    names = expected.name, found.name
    conditions = _compare_withheld(expected, found)
    shared = _shared_kinds(expected, found)
    report = Report()
    if COLUMNS in shared:
        report |= score_dependencies(expected.sentences, found.sentences, names=names)
    if TREES in shared:
        report |= score_brackets(
            expected.sentences, found.sentences, ignore_labels=ignore_labels, names=names
        )
    if ENTITIES in shared and any(has_entities(side.sentences) for side in (expected, found)):
        report |= score_entities(expected.sentences, found.sentences, names=names)
    if not report:
        raise DataError(f"marks no entity, and neither does {found.name}", expected.name)
    report.conditions += conditions
    return report
