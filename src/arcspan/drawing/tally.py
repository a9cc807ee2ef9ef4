"""Adds up the comparisons of two files: what was compared, and the commonest confusions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from arcspan.document.errors import counted
from arcspan.drawing.comparison import Comparison
from arcspan.drawing.layers import SHOWN, Layer, listed
from arcspan.drawing.lettering import shorten
from arcspan.drawing.sides import Confusion
from arcspan.drawing.tables import Links, Table

MOST_CONFUSIONS = 8
MOST_EXAMPLES = 3
_VALUE_CHARACTERS = 28


class Tally:
    """Sentences are the system's. Those that are compared together differ together."""

    def __init__(self) -> None:
        self.sentences = self.differing = 0
        self.differences: Counter[Layer] = Counter()
        self.compared: Counter[Layer] = Counter()
        self._confusions: defaultdict[Layer, Counter[Confusion]] = defaultdict(Counter)
        self._blanks: Counter[Layer] = Counter()
        self._lacking: Counter[tuple[Layer, str]] = Counter()
        self._held: set[Layer] = set()
        self._examples: defaultdict[object, list[int]] = defaultdict(list)

    def add(self, number: int, found: Comparison) -> None:
        """`number` is that of the comparison's first sentence."""
        size, (system, gold) = len(found.system), found.coverage
        self.sentences += size
        self.differing += size * bool(found.differences)
        self._blanks += found.blanks
        self._held |= system | gold
        for layer in Layer:
            if layer in system and layer in gold:
                self.compared[layer] += size
            else:
                side = "the gold" if layer in system else "the system" if layer in gold else "both"
                self._lacking[layer, side] += size
                self._note((layer, side), number)
        for layer, confusions in found.differences:
            self.differences[layer] += 1
            for confusion in confusions:
                self._confusions[layer][confusion] += 1
                self._note((layer, confusion), number)

    def _note(self, key: object, number: int) -> None:
        examples = self._examples[key]
        if len(examples) < MOST_EXAMPLES and number not in examples:
            examples.append(number)

    def gaps(self, only: str | None) -> Iterator[str]:
        """A sentence for each thing that was not compared. `only` names one kind of picture."""
        groups: dict[str, list[Layer]] = {}
        for (layer, side), count in self._lacking.items():
            if layer not in self._held or (side == "both" and not self.compared[layer]):
                continue
            where = ""
            if self.compared[layer]:
                first = ", ".join(map(str, self._examples[layer, side]))
                more = ", …" * (count > MOST_EXAMPLES)
                where = f" in {counted(count, 'sentence')} ({first}{more})"
            lack = "both files have none" if side == "both" else f"{side} has none"
            groups.setdefault(f"Not compared{where}, since {lack}", []).append(layer)
        yield from (f"{reason}: {listed(layers)}." for reason, layers in sorted(groups.items()))
        for layer, count in self._blanks.items():
            words = counted(count, "word")
            yield f"Not compared, since the gold leaves them blank: the {layer} of {words}."
        if hidden := SHOWN[None] - SHOWN[only]:
            yield f"Not compared, since only {only} trees are drawn: {listed(hidden)}."

    def confusion_tables(self, drawn: Collection[int]) -> list[Table]:
        """A table for each layer that differs. Examples link to the sentences in `drawn`."""
        tables = []
        for layer in filter(self.differences.get, Layer):
            rows: list[list[str | Links]] = [
                [
                    *(shorten(value, _VALUE_CHARACTERS) for value in confusion),
                    f"{count:,}",
                    Links([(n, n in drawn) for n in self._examples[layer, confusion]]),
                ]
                for confusion, count in self._confusions[layer].most_common(MOST_CONFUSIONS)
            ]
            title = (
                f"{layer[0].upper()}{layer[1:]}: {counted(self.differences[layer], 'difference')}"
            )
            tables.append(Table(title, ["Gold", "System", "Count", "First in"], rows, (2,)))
        return tables
