"""A report: flat metrics, the conditions under which they hold, and tables that break them down."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

UNSCALED = ("CalibrationError", "AUROC", "CrossingBrackets", "Spearman")
LENGTH_BANDS = ("1-10", "11-20", "21-30", "31-40", "41+")


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def figure(name: str, value: float) -> str:
    """A metric's value as it is shown."""
    if name.endswith("Count"):
        return f"{value:,.0f}"
    return f"{value:.4f}" if name.endswith(UNSCALED) else f"{value:.2f}"


def length_band(length: int) -> str:
    """The row of the per-length table for a sentence of that many words."""
    return LENGTH_BANDS[min(max(length - 1, 0) // 10, len(LENGTH_BANDS) - 1)]


class Counts(NamedTuple):
    """How many items gold and system have, and how many they share. Rates are in percent."""

    gold: int
    system: int
    correct: int

    @property
    def precision(self) -> float:
        return percent(self.correct, self.system)

    @property
    def recall(self) -> float:
        return percent(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return percent(2 * self.correct, self.gold + self.system)


Table = Mapping[str, Counts]


def tabulate(
    gold: Iterable[str], system: Iterable[str], correct: Iterable[str], order: Sequence[str] = ()
) -> dict[str, Counts]:
    """Count items by their row names; rows come in `order`, or else commonest first."""
    in_gold, in_system, in_both = Counter(gold), Counter(system), Counter(correct)
    names = in_gold.keys() | in_system.keys()
    rows = order or sorted(names, key=lambda name: (-in_gold[name], name))
    return {row: Counts(in_gold[row], in_system[row], in_both[row]) for row in rows if row in names}


class Report(Mapping[str, float]):
    """A read-only mapping from metric names to values; `a | b` merges two reports.

    `counts` holds the `Counts` of each metric that is an F1. `by_label` and `by_length` map a
    metric's name to its table, and a table maps a label or a band of lengths to its `Counts`.
    """

    def __init__(
        self,
        metrics: Mapping[str, float] | None = None,
        conditions: Iterable[str] = (),
        *,
        counts: Table | None = None,
        by_label: Mapping[str, Table] | None = None,
        by_length: Mapping[str, Table] | None = None,
    ) -> None:
        self._metrics = dict(metrics or {})
        self.conditions = list(conditions)
        self.counts = dict(counts or {})
        self.by_label = dict(by_label or {})
        self.by_length = dict(by_length or {})

    def __getitem__(self, name: str) -> float:
        return self._metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._metrics)

    def __len__(self) -> int:
        return len(self._metrics)

    def __or__(self, other: Report) -> Report:
        if not isinstance(other, Report):
            return NotImplemented
        own = {name: counts for name, counts in self.counts.items() if name not in other}
        return Report(
            self._metrics | other._metrics,
            dict.fromkeys(self.conditions + other.conditions),
            counts=own | other.counts,
            by_label=self.by_label | other.by_label,
            by_length=self.by_length | other.by_length,
        )

    def _tables(self, by_label: bool, by_length: bool) -> Iterator[tuple[str, str, Table]]:
        if by_label:
            yield from ((metric, "label", table) for metric, table in self.by_label.items())
        if by_length:
            yield from ((metric, "length", table) for metric, table in self.by_length.items())

    def flatten(self, by_label: bool = False, by_length: bool = False) -> dict[str, float]:
        """The metrics, with the F1 of each table row under a key such as `LAS/label/nsubj`."""
        return self._metrics | {
            f"{metric}/{kind}/{row}": counts.f1
            for metric, kind, table in self._tables(by_label, by_length)
            for row, counts in table.items()
        }

    def render(self, by_label: bool = False, by_length: bool = False) -> str:
        """The report as plain text, without a final line break."""
        rows = [["Metric", "Score", *(_COUNT_HEADINGS if self.counts else ())]]
        for name, value in self.items():
            cells = _cells(self.counts[name]) if name in self.counts else ()
            rows.append([name, figure(name, value), *cells])
        parts = [_align(rows)]
        for metric, kind, table in self._tables(by_label, by_length):
            rows = [[row, f"{counts.f1:.2f}", *_cells(counts)] for row, counts in table.items()]
            parts.append(_align([[f"{metric} by {kind}", "Score", *_COUNT_HEADINGS], *rows]))
        if self.conditions:
            parts.append("\n".join(map(_printable, self.conditions)))
        return "\n\n".join(parts)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"Report({ {name: round(value, 4) for name, value in self.items()} })"


_COUNT_HEADINGS = ("Precision", "Recall", "Gold", "System", "Correct")


def _cells(counts: Counts) -> list[str]:
    return [f"{counts.precision:.2f}", f"{counts.recall:.2f}", *map(str, counts)]


def _printable(text: str) -> str:
    """Replace every unprintable character, invisible ones too, by its Python escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _align(rows: list[list[str]]) -> str:
    rows = [[_printable(cell) for cell in row] for row in rows]
    widths = [max(len(row[at]) for row in rows if at < len(row)) for at in range(len(rows[0]))]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
