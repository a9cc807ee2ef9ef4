"""The annotation of the input that a parse must keep, checked for contradictions."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from arcspan.document import Brackets, Columns, DataError, EmptyNode, Sentence
from arcspan.document.columns import KEEPABLE_COLUMNS
from arcspan.document.comments import comment_lines
from arcspan.document.entity_tags import entity_spans, iob2_tags
from arcspan.document.errors import excerpt
from arcspan.document.values import is_root
from arcspan.formats.names import detect_format
from arcspan.formats.validation import tree_faults

NO_VALUE = ""  # the word must have no value in this column, whereas None allows any
_RESTORED = [name for name in KEEPABLE_COLUMNS if name not in ("head", "deprel")]


def _in_iob2(tags: list[str | None]) -> list[str | None]:
    """Tags of any scheme as a valid IOB2 sequence. A word without a tag stays so."""
    converted = iob2_tags(entity_spans(tags), len(tags))
    return [new if old else None for old, new in zip(tags, converted, strict=True)]


class Constraints(NamedTuple):
    """The annotation that one sentence must keep. In `columns`, the model fills in each None."""

    columns: Columns
    brackets: Brackets | None
    empty_nodes: list[EmptyNode]

    @classmethod
    def of(
        cls, sentence: Sentence, keep: Collection[str], source: str | None = None
    ) -> Constraints:
        given, columns = sentence.columns, Columns.of(sentence.columns.form)
        for name in KEEPABLE_COLUMNS:
            if name in keep:
                setattr(columns, name, list(getattr(given, name)))
        for index, (upos, relation) in enumerate(zip(given.upos, given.deprel, strict=True)):
            if "feats" in keep and upos:
                columns.feats[index] = given.feats[index] or NO_VALUE
            if "lemma" in keep and relation == "goeswith":  # the first part has the lemma
                columns.lemma[index] = given.lemma[index] or NO_VALUE
        if "ner" in keep:
            columns.ner = _in_iob2(columns.ner)
        enhanced = "deps" in keep or None not in columns.head
        if enhanced:
            columns.deps = list(given.deps)
        for index, relation in enumerate(columns.deprel):
            if relation and columns.head[index] is None and is_root(relation):
                columns.head[index] = 0
        brackets = _tree(sentence, source) if "constituency" in keep else None
        constraints = cls(columns, brackets, list(sentence.empty_nodes) if enhanced else [])
        if constraints.has_arcs:
            _check(replace(sentence, columns=columns), constraints.rootable, source)
        return constraints

    @property
    def has_arcs(self) -> bool:
        return any(self.columns.deprel) or any(head is not None for head in self.columns.head)

    @property
    def rootable(self) -> list[bool]:
        """For each word, whether its own head and relation let it be the root."""
        pairs = zip(self.columns.head, self.columns.deprel, strict=True)
        return [head == 0 or (head is None and not relation) for head, relation in pairs]

    def restore(self, sentence: Sentence) -> None:
        """Put the kept tags, lemmas, entities and enhanced graph over the model's."""
        for name in _RESTORED:
            column = getattr(sentence.columns, name)
            for index, value in enumerate(getattr(self.columns, name)):
                if value is not None:
                    column[index] = value or None
        sentence.empty_nodes = self.empty_nodes
        if any(self.columns.ner):
            self._settle_entities(sentence)

    def _settle_entities(self, sentence: Sentence) -> None:
        """Make kept and predicted tags one valid sequence. A kept entity has the confidence 1."""
        sentence.columns.ner = _in_iob2(sentence.columns.ner)
        kept, predicted = set(entity_spans(self.columns.ner)), sentence.entity_confidences or {}
        sentence.entity_confidences = {
            span[0]: 1.0 if span in kept else predicted.get(span[0], 0.0)
            for span in entity_spans(sentence.columns.ner)
        } or None


def _tree(sentence: Sentence, source: str | None) -> Brackets | None:
    if (tree := sentence.brackets) is not None:
        lists = list(tree.labels), list(tree.starts), list(tree.ends), list(tree.tags)
        return Brackets(*lists, [1.0] * len(tree.labels))
    if sentence.comment("constituency") not in (None, "", "_"):
        cause = "cannot keep the constituency comment: it is not a tree with a leaf for each word"
        raise DataError(cause, source, sentence.line)
    return None


def _check(sentence: Sentence, rootable: list[bool], source: str | None) -> None:
    """Refuse arcs that are not part of any tree, at the row of the first word at fault."""

    def refuse(cause: str, line: int | None) -> DataError:
        if detect_format(source or "") == "jsonl":  # a saved document is all on one line
            line = sentence.line
        return DataError(f"cannot keep the arcs: {cause}", source, line)

    if faults := tree_faults(sentence, source):
        raise refuse(faults[0].cause, faults[0].line)
    name = f" (sent_id {sentence.id})" if sentence.id else ""
    for word in sentence.words:
        if word.head is not None and word.deprel and (word.head == 0) != is_root(word.deprel):
            above = len(comment_lines(sentence)) + word.index
            above += sum(token.start <= word.index for token in sentence.multiwords)
            above += sum(node.after <= word.index for node in sentence.empty_nodes)
            cause = f"word {word.id} has head {word.head} but the relation {excerpt(word.deprel)}"
            raise refuse(cause + name, sentence.line and sentence.line + above)
    if not any(rootable):
        cause = "no word can be the root, since each has a head or another relation"
        raise refuse(cause + name, sentence.line)
