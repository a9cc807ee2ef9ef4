"""Finds every difference between two analyses of the same text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from arcspan.document import Sentence
from arcspan.document.errors import counted
from arcspan.drawing.layers import Coverage, Layer, listed
from arcspan.drawing.marks import NOTHING, Analysis
from arcspan.drawing.sides import Difference, Side
from arcspan.drawing.word_pairs import COLUMNS, WordPair


@dataclass(slots=True)
class Comparison:
    """Both sides with their marks. `blanks` counts the words that the gold leaves open."""

    system: list[Analysis]
    gold: list[Analysis]
    coverage: Coverage
    differences: list[Difference] = field(default_factory=list)
    blanks: Counter[Layer] = field(default_factory=Counter)

    def count_line(self) -> str:
        """As in "3 differences: UPOS 1, heads 2." """
        counts = Counter(difference.layer for difference in self.differences)
        if not counts:
            return "No differences in what was compared." if self.gap_line() else "No differences."
        parts = ", ".join(f"{layer} {counts[layer]}" for layer in Layer if layer in counts)
        return f"{counted(counts.total(), 'difference')}: {parts}."

    def gap_line(self) -> str:
        """What was not compared; empty if everything was."""
        gaps = self.coverage.gaps()
        if self.blanks:
            gaps.append(f"some {listed(self.blanks)} (blank in the gold)")
        return f"Not compared: {'; '.join(gaps)}." if gaps else ""


def compare(
    system: Sequence[Sentence],
    gold: Sequence[Sentence],
    coverage: Coverage,
    pairs: Mapping[int, int] | None = None,
) -> Comparison:
    """Compare the layers that both sides have.

    `pairs` maps system words to gold words, each numbered across all of its side's sentences. By
    default words pair up by their forms.
    """
    skipped = frozenset(Layer) - coverage.compared
    ours, theirs = Side(system, False, skipped), Side(gold, True, skipped)
    if pairs is None:
        from difflib import SequenceMatcher

        found, expected = ([word.text for word in side.words] for side in (ours, theirs))
        blocks = SequenceMatcher(None, found, expected, autojunk=False).get_matching_blocks()
        pairs = {a + step: b + step for a, b, size in blocks for step in range(size)}
    ours.links, theirs.links = dict(pairs), {b: a for a, b in pairs.items()}
    result = Comparison(ours.analyses, theirs.analyses, coverage)
    result.differences += _breaks(ours, theirs)
    for number, other in sorted(pairs.items()):
        result.differences += WordPair(ours, number, theirs, other, result.blanks).differences()
    if Layer.ENTITIES not in skipped:
        result.differences += _entities(ours, theirs)
    if Layer.PHRASES not in skipped:
        result.differences += _phrases(ours, theirs)
    return result


def _breaks(ours: Side, theirs: Side) -> Iterator[Difference]:
    """The sentence ends and the words that only one side has."""
    for side, other in (ours, theirs), (theirs, ours):
        for (sentence, marks), _ in pairwise(side.analyses):
            marks.extra_break = True
            found = f"after {sentence.columns.form[-1]}"
            confusion = (found, NOTHING) if marks.gold else (NOTHING, found)
            yield Difference(Layer.SENTENCES, [confusion])
        for number, (word, marks) in enumerate(zip(side.words, side.marks_at, strict=True)):
            if number not in side.links:
                marks.words[word.index] = f"{other.name}: the text is split differently"
                marks.unmatched.update((layer, word.index) for layer in COLUMNS)
                marks.unmatched.add((Layer.TREE_TAGS, word.index))
                if word.head is not None and Layer.HEADS not in marks.skipped:
                    marks.arcs[word.index] = f"{other.name}: no such word"
                    marks.heads.add(word.index)
                    marks.relations.add(word.index)
    anchors = [(-1, -1), *sorted(ours.links.items()), (len(ours.words), len(theirs.words))]
    for (start, gold_start), (end, gold_end) in pairwise(anchors):
        runs = theirs.words[gold_start + 1 : gold_end], ours.words[start + 1 : end]
        if any(runs):
            expected, found = (" | ".join(word.text for word in run) or NOTHING for run in runs)
            yield Difference(Layer.WORDS, [(expected, found)])


def _entities(ours: Side, theirs: Side) -> Iterator[Difference]:
    """A wrong entity and a missed one that overlap are one difference."""
    wrong, missed = list(_unshared_entities(ours, theirs)), list(_unshared_entities(theirs, ours))
    for name, span in wrong:
        covered = {ours.links[number] for number in span if number in ours.links}
        confusion = NOTHING, name
        if near := next((each for each in missed if not covered.isdisjoint(each[1])), None):
            missed.remove(near)
            expected, words = near
            same = (ours.across(span[0]), ours.across(span[-1])) == (words[0], words[-1])
            confusion = expected, name if same else f"{name}, another span"
        yield Difference(Layer.ENTITIES, [confusion])
    yield from (Difference(Layer.ENTITIES, [(name, NOTHING)]) for name, _ in missed)


def _unshared_entities(side: Side, other: Side) -> Iterator[tuple[str, range]]:
    """Mark the entities that the other side lacks, and yield their types and words."""
    types: dict[object, str | None] = {(a, b): each.type for _, each, a, b in other.entities()}
    for marks, entity, first, last in side.entities():
        found = types.get((side.links.get(first), side.links.get(last)))
        if found != entity.type:
            marks.entities[entity.start] = f"{other.name}: {found or 'no such entity'}"
            yield entity.type or NOTHING, range(first, last + 1)


def _phrases(ours: Side, theirs: Side) -> Iterator[Difference]:
    """A wrong phrase and a missed one over the same words are one difference."""
    missed: dict[object, list[str]] = {}
    for label, span, _ in _unshared_phrases(theirs, ours):
        missed.setdefault(span, []).append(label)
    for label, _, span in _unshared_phrases(ours, theirs):
        instead = missed[span].pop() if missed.get(span) else NOTHING
        yield Difference(Layer.PHRASES, [(instead, label)])
    for labels in missed.values():
        yield from (Difference(Layer.PHRASES, [(label, NOTHING)]) for label in labels)


def _unshared_phrases(side: Side, other: Side) -> Iterator[tuple[str, object, object]]:
    """Mark the phrases that the other side lacks; yield their labels and spans on both sides."""
    # A boundary between words maps to the other side if the word before it or after it does.
    boundaries = {0: 0, len(side.words): len(other.words)}
    boundaries |= {ours + 1: theirs + 1 for ours, theirs in side.links.items()}
    starts, ends = boundaries | side.links, side.links | boundaries
    unused: Counter[object] = Counter(phrase[2:] for phrase in other.phrases())
    for marks, node, label, start, end in side.phrases():
        key = label, starts.get(start), ends.get(end)
        unused[key] -= 1
        if unused[key] < 0:
            marks.nodes[node] = f"{other.name}: no such phrase"
            yield label, (start, end), key[1:]
