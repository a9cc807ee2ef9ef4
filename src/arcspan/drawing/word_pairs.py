"""The differences between a system word and its gold counterpart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from arcspan.document import Word, base_label
from arcspan.drawing.layers import Layer
from arcspan.drawing.marks import NOTHING, Cell
from arcspan.drawing.sides import ROOT, Difference, Side

COLUMNS = {Layer.UPOS: "upos", Layer.XPOS: "xpos", Layer.LEMMAS: "lemma"}


class WordPair:
    """A system word and its gold counterpart. Finding their differences marks both."""

    def __init__(self, ours: Side, number: int, theirs: Side, other: int, blanks: Counter[Layer]):
        self.ours, self.number, self.theirs, self.other = ours, number, theirs, other
        self.word, self.marks = ours.words[number], ours.marks_at[number]
        self.gold, self.gold_marks = theirs.words[other], theirs.marks_at[other]
        self.skipped, self.blanks = self.marks.skipped, blanks

    def differences(self) -> Iterator[Difference]:
        word, gold = self.word, self.gold
        if word.text != gold.text and word.text.lower() == gold.text.lower():
            yield from self._values(Layer.WORDS, word.text, gold.text)  # in a multiword token
        if Layer.TOKENS not in self.skipped:
            yield from self._values(Layer.TOKENS, _opened_token(word), _opened_token(gold))
        for layer, column in COLUMNS.items():
            found, expected = getattr(word, column), getattr(gold, column)
            if layer not in self.skipped and not (
                layer == Layer.LEMMAS and self._is_blank(layer, found, expected)
            ):
                yield from self._values(layer, found, expected)
        if Layer.FEATURES not in self.skipped and word.feats != gold.feats:
            yield from self._features()
        yield from self._arc()
        if Layer.ENHANCED not in self.skipped:
            yield from self._graph()
        if Layer.TREE_TAGS not in self.skipped:
            yield from self._tree_tag()

    def _is_blank(self, layer: Layer, found: object, expected: object) -> bool:
        """Whether the gold leaves the word open, in a layer that it has."""
        if expected is None and found is not None:
            self.marks.unmatched.add((layer, self.word.index))
            self.blanks[layer] += 1
        return expected is None

    def _mark(self, layer: Layer, found: Sequence[str], expected: Sequence[str]) -> None:
        found, expected = found or [NOTHING], expected or [NOTHING]
        self.marks.cells.setdefault(layer, {})[self.word.index] = Cell(found, expected)
        self.gold_marks.cells.setdefault(layer, {})[self.gold.index] = Cell(expected, found)

    def _values(self, layer: Layer, found: str | None, expected: str | None) -> list[Difference]:
        if found == expected:
            return []
        self._mark(layer, [found or NOTHING], [expected or NOTHING])
        return [Difference(layer, [(expected or NOTHING, found or NOTHING)])]

    def _features(self) -> Iterator[Difference]:
        ours, theirs = _features(self.word), _features(self.gold)
        found, expected = (
            {feature.partition("=")[0]: feature for feature in sorted(own)}
            for own in (ours - theirs, theirs - ours)
        )
        if names := sorted({*found, *expected}):
            self._mark(Layer.FEATURES, [*found.values()], [*expected.values()])
            confusions = [(expected.get(name, NOTHING), found.get(name, NOTHING)) for name in names]
            yield Difference(Layer.FEATURES, confusions)

    def _arc(self) -> Iterator[Difference]:
        word, gold = self.word, self.gold
        moved = (
            Layer.HEADS not in self.skipped
            and not self._is_blank(Layer.HEADS, word.head, gold.head)
            and not self._same_head()
        )
        relabelled = (
            Layer.RELATIONS not in self.skipped
            and not self._is_blank(Layer.RELATIONS, word.deprel, gold.deprel)
            and word.deprel != gold.deprel
        )
        if moved:
            expected, found = _attachment(gold), _attachment(word)
            another = found.replace(" of ", " of another ", 1) if found == expected else found
            yield Difference(Layer.HEADS, [(expected, another)])
            self.marks.heads.add(word.index)
            self.gold_marks.heads.add(gold.index)
        if relabelled:
            self.marks.relations.add(word.index)
            self.gold_marks.relations.add(gold.index)
            if word.head is None or gold.head is None:  # there is no arc to carry the label
                self._mark(Layer.RELATIONS, [word.deprel or NOTHING], [gold.deprel or NOTHING])
            yield Difference(Layer.RELATIONS, [(gold.deprel or NOTHING, word.deprel or NOTHING)])
        if moved or relabelled:
            self.marks.arcs[word.index] = f"gold: {_relation(gold)}"
            self.gold_marks.arcs[gold.index] = f"system: {_relation(word)}"

    def _same_head(self) -> bool:
        head = self.ours.across(self.ours.number(self.number, self.word.head))
        return head is not None and head == self.theirs.number(self.other, self.gold.head)

    def _graph(self) -> Iterator[Difference]:
        """Arcs that only repeat a difference of the basic trees are not marked again."""
        ours, theirs = self.ours.graph(self.number), self.theirs.graph(self.other)
        found = [arc for arc in ours if (self.ours.across(arc[0]), arc[1]) not in theirs]
        expected = [arc for arc in theirs if (self.theirs.across(arc[0]), arc[1]) not in ours]
        addition = _addition(self.ours, self.number, found)
        repeated = (
            self.word.index in self.marks.arcs
            and addition is not None
            and addition == _addition(self.theirs, self.other, expected)
        )
        if repeated or not (found or expected):
            return
        self._mark(
            Layer.ENHANCED,
            [f"{self._head_name(head)}:{label}" for head, label in found],
            [f"{self._gold_head_name(head)}:{label}" for head, label in expected],
        )
        labels = zip_longest(
            *([x for _, x in arcs] for arcs in (expected, found)), fillvalue=NOTHING
        )
        confusions = [(a, f"{b}, another head" if a == b else b) for a, b in labels]
        yield Difference(Layer.ENHANCED, confusions)

    def _head_name(self, head: int | None) -> int:
        return 0 if head is None or head == ROOT else self.ours.words[head].id

    def _gold_head_name(self, head: int | None) -> int | str:
        """A gold head's id in the system's sentence, or its form if that lacks the word."""
        ours = self.theirs.across(head)
        if head is None or head == ROOT:
            return 0
        if ours is None or self.ours.words[ours].sentence is not self.word.sentence:
            return f"“{self.theirs.words[head].text}”"
        return self._head_name(ours)

    def _tree_tag(self) -> Iterator[Difference]:
        found, expected = _leaf_tag(self.word), _leaf_tag(self.gold)
        if not self._is_blank(Layer.TREE_TAGS, found, expected) and found != expected:
            self.marks.nodes[~self.word.index] = f"gold: {expected}"
            self.gold_marks.nodes[~self.gold.index] = f"system: {found or NOTHING}"
            yield Difference(Layer.TREE_TAGS, [(expected or NOTHING, found or NOTHING)])


def _addition(side: Side, number: int, arcs: Sequence[tuple[int | None, str]]) -> str | None:
    """If the enhanced arcs are just the word's basic arc, what its label gains, such as ":in"."""
    word = side.words[number]
    if len(arcs) != 1 or not word.deprel:
        return None
    [(head, label)] = arcs
    basic = head == side.number(number, word.head) and f"{label}:".startswith(f"{word.deprel}:")
    return label.removeprefix(word.deprel) if basic else None


def _opened_token(word: Word) -> str | None:
    token = word.sentence.multiword_at(word.index)
    return token.form if token and token.start == word.index else None


def _features(word: Word) -> set[str]:
    return set(word.feats.split("|")) if word.feats else set()


def _leaf_tag(word: Word) -> str | None:
    tree = word.sentence.brackets
    return (base_label(tree.tags[word.index] or "") or None) if tree else None


def _relation(word: Word) -> str:
    governor = f" of {word.head_word.text}" if word.head_word else ""
    return "no head" if word.head is None else f"{word.deprel or 'dependent'}{governor}"


def _attachment(word: Word) -> str:
    """The kind of an arc, as in "obl of VERB"."""
    if (head := word.head_word) is None:
        return "root" if word.head == 0 else NOTHING
    return f"{word.deprel or 'dependent'} of {head.upos or head.xpos or 'word'}"
