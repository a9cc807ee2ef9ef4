"""What a picture adds to a tree: differences from another analysis, confidence and tool tips."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from arcspan.document import Sentence, Span, Word, base_label
from arcspan.document.normalise import WRAPPERS
from arcspan.drawing.canvas import GOLD, PLAIN, WRONG, Pen

THRESHOLD = 0.7  # an arc or a phrase with a lower confidence is dashed


@dataclass(slots=True)
class Marks:
    """The parts of a sentence that differ from the other analysis, each with a tool tip's line.

    Words are counted from 0, and nodes are indexed as in `Brackets.walk`. An entity goes by its
    first word.
    """

    gold: bool = False
    words: dict[int, str] = field(default_factory=dict)
    tags: dict[int, str] = field(default_factory=dict)
    arcs: dict[int, str] = field(default_factory=dict)
    entities: dict[int, str] = field(default_factory=dict)
    nodes: dict[int, str] = field(default_factory=dict)

    @property
    def in_dependencies(self) -> bool:
        return bool(self.words or self.tags or self.arcs or self.entities)

    @property
    def in_constituents(self) -> bool:
        return bool(self.words or self.nodes)

    def pen(self, differs: bool, usual: Pen = PLAIN, doubtful: bool = False) -> Pen:
        pen = (GOLD if self.gold else WRONG) if differs else usual
        return pen._replace(dashed=True) if doubtful else pen

    def names(self, differs: bool, doubtful: bool = False, highlighted: bool = False) -> str:
        """The value of an element's `data-mark` attribute."""
        names = {
            "gold": self.gold,
            "different": differs,
            "low-confidence": doubtful,
            "highlight": highlighted,
        }
        return " ".join(name for name, applies in names.items() if applies)


def compare(
    system: Sequence[Sentence], gold: Sequence[Sentence], pairs: Mapping[int, int] | None = None
) -> tuple[list[Marks], list[Marks]]:
    """The marks of each sentence of both sides. A layer that only one side has is not compared.

    `pairs` maps system words to gold words, each numbered across all of its side's sentences. By
    default words pair up by their forms.
    """
    ours, theirs = _Side(system, gold=False), _Side(gold, gold=True)
    if pairs is None:
        from difflib import SequenceMatcher

        found, expected = ([word.text for word in side.words] for side in (ours, theirs))
        blocks = SequenceMatcher(None, found, expected, autojunk=False).get_matching_blocks()
        pairs = {a + step: b + step for a, b, size in blocks for step in range(size)}
    for side, other, links in (
        (ours, theirs, pairs),
        (theirs, ours, {b: a for a, b in pairs.items()}),
    ):
        _mark_words(side, other, links)
        _mark_entities(side, other, links)
        _mark_phrases(side, other, links)
    return ours.marks, theirs.marks


class _Side:
    """The sentences of one analysis, with their words numbered consecutively across them."""

    def __init__(self, sentences: Sequence[Sentence], gold: bool) -> None:
        self.name = "gold" if gold else "system"
        self.sentences = sentences
        self.marks = [Marks(gold) for _ in sentences]
        self.words = [word for sentence in sentences for word in sentence.words]
        self.marks_at = [m for m, s in zip(self.marks, sentences, strict=True) for _ in s.words]

    def head(self, number: int) -> int:
        """The number of a word's head; -1 for the root."""
        word = self.words[number]
        return number + word.head - word.id if word.head else -1

    def entities(self) -> Iterator[tuple[Marks, Span, int, int]]:
        """Each entity, with the numbers of its first and its last word."""
        first = 0
        for sentence, marks in zip(self.sentences, self.marks, strict=True):
            for entity in sentence.entities:
                yield marks, entity, first + entity.start, first + entity.end - 1
            first += len(sentence)

    def phrases(self) -> Iterator[tuple[Marks, int, str, int, int]]:
        """`(marks, node, label, start, end)` for all but the wrappers, the innermost first."""
        first = 0
        for sentence, marks in zip(self.sentences, self.marks, strict=True):
            if tree := sentence.brackets:
                top = 0 if WRAPPERS.isdisjoint(tree.labels[:1]) else 1
                for node in reversed(range(top, len(tree.labels))):
                    start, end = first + tree.starts[node], first + tree.ends[node]
                    yield marks, node, base_label(tree.labels[node]), start, end
            first += len(sentence)


def _leaf_tag(word: Word) -> str | None:
    tree = word.sentence.brackets
    return base_label(tree.tags[word.index] or "") if tree else None


def _mark_words(side: _Side, other: _Side, links: Mapping[int, int]) -> None:
    other_has_arcs = any(word.head is not None for word in other.words)
    for number, (word, marks) in enumerate(zip(side.words, side.marks_at, strict=True)):
        if number not in links:
            marks.words[word.index] = f"{other.name}: the text is split differently"
            if word.head is not None and other_has_arcs:
                marks.arcs[word.index] = f"{other.name}: no such word"
            continue
        counterpart = other.words[links[number]]
        tags = (word.upos, counterpart.upos) if word.upos else (word.xpos, counterpart.xpos)
        if all(tags) and tags[0] != tags[1]:
            marks.tags[word.index] = f"{other.name}: {tags[1]}"
        tags = _leaf_tag(word), _leaf_tag(counterpart)
        if all(tags) and tags[0] != tags[1]:
            marks.nodes[~word.index] = f"{other.name}: {tags[1]}"
        if word.head is None or counterpart.head is None:
            continue
        head = links.get(side.head(number)) if word.head else -1
        relabelled = word.deprel and counterpart.deprel and word.deprel != counterpart.deprel
        if relabelled or head != other.head(links[number]):
            governor = f" of {counterpart.head_word.text}" if counterpart.head_word else ""
            marks.arcs[word.index] = f"{other.name}: {counterpart.deprel or 'dependent'}{governor}"


def _mark_entities(side: _Side, other: _Side, links: Mapping[int, int]) -> None:
    if not any(word.ner for word in other.words):
        return
    types: dict[object, str | None] = {(a, b): each.type for _, each, a, b in other.entities()}
    for marks, entity, first, last in side.entities():
        found = types.get((links.get(first), links.get(last)))
        if found != entity.type:
            marks.entities[entity.start] = f"{other.name}: {found or 'no such entity'}"


def _mark_phrases(side: _Side, other: _Side, links: Mapping[int, int]) -> None:
    if not any(sentence.brackets for sentence in other.sentences):
        return
    # A boundary between words maps to the other side if the word before it or after it does.
    boundaries = {0: 0, len(side.words): len(other.words)}
    boundaries |= {ours + 1: theirs + 1 for ours, theirs in links.items()}
    starts, ends = boundaries | dict(links), dict(links) | boundaries
    unused: Counter[object] = Counter(phrase[2:] for phrase in other.phrases())
    for marks, node, label, start, end in side.phrases():
        key = label, starts.get(start), ends.get(end)
        unused[key] -= 1
        if unused[key] < 0:
            marks.nodes[node] = f"{other.name}: no such phrase"


def arc_confidence(word: Word) -> float | None:
    """The word's confidence. It is read from MISC if only some of the sentence's words have one."""
    if word.confidence is None and word.misc:
        for entry in word.misc.split("|"):
            if entry.startswith("Confidence="):
                with suppress(ValueError):
                    number = float(entry.removeprefix("Confidence="))
                    return number if 0 <= number <= 1 else None
    return word.confidence


def confidence_line(confidence: float | None) -> str | None:
    return None if confidence is None else f"confidence: {confidence:.2f}"


def relation_line(word: Word) -> str | None:
    head = word.head_word
    return f"{word.deprel or 'dependent'} of {head.text} ({head.id})" if head else word.deprel


def word_tip(word: Word) -> list[str | None]:
    return [
        f"{word.text} ({word.id})",
        word.lemma and f"lemma: {word.lemma}",
        " ".join(filter(None, (word.upos, word.xpos))),
        word.feats,
        relation_line(word),
        confidence_line(arc_confidence(word)),
    ]
