"""The report of `show --gold`: a system's analysis, its differences from the gold, its scores."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from arcspan.document import DataError, Sentence, normalise
from arcspan.document.errors import counted
from arcspan.document.ranking import first_parses
from arcspan.drawing.comparison import Comparison, compare
from arcspan.drawing.entries import Subject
from arcspan.drawing.layers import Coverage, Layer
from arcspan.drawing.tables import Block, Heading, Table
from arcspan.drawing.tally import Tally
from arcspan.scoring.alignment import Names, Passage, passages
from arcspan.scoring.documents import Side, score_sides
from arcspan.scoring.report import Report, figure

_ARCS = (Layer.HEADS, Layer.RELATIONS)
# The tables of scores. A metric is shown if all the layers that it needs were compared.
_METRICS: dict[str, dict[str, tuple[Layer, ...]]] = {
    "Breaks": dict.fromkeys(["Sentences", "Tokens", "Words"], ()),
    "Words": {
        "UPOS": (Layer.UPOS,),
        "XPOS": (Layer.XPOS,),
        "UFeats": (Layer.FEATURES,),
        "AllTags": (Layer.UPOS, Layer.XPOS, Layer.FEATURES),
        "Lemmas": (Layer.LEMMAS,),
    },
    "Arcs": {
        "UAS": (Layer.HEADS,),
        "LAS": _ARCS,
        "CLAS": _ARCS,
        "MLAS": (*_ARCS, Layer.UPOS, Layer.FEATURES),
        "BLEX": (*_ARCS, Layer.LEMMAS),
    },
    "Enhanced arcs": dict.fromkeys(["ELAS", "EULAS"], (Layer.ENHANCED,)),
    "Entities": dict.fromkeys(["EntityF1", "EntityPrecision", "EntityRecall"], (Layer.ENTITIES,)),
    "Phrases": {
        **dict.fromkeys(["F1", "Precision", "Recall", "ExactMatch"], (Layer.PHRASES,)),
        "TaggingAccuracy": (Layer.TREE_TAGS,),
    },
}
_STRICTER = (
    "The marks and counts are stricter than the scores: they include relation subtypes, "
    "language-specific features, PRT against ADVP, and punctuation in trees. Never compared: "
    "function tags, traces, empty nodes, comments, and MISC other than entity tags."
)


class ErrorReport:
    """Both sides are held in memory, as for `score`. `only` names one kind of tree to compare.

    `select` picks the `chosen` passages. A summary needs the `whole` input; without it, reading
    ends where `select` stops. The gold may go on after the system's last sentence.
    """

    def __init__(
        self,
        system: Iterable[Sentence],
        gold: Iterable[Sentence],
        names: Names,
        only: str | None,
        select: Callable[[Iterable[Passage]], Iterable[Passage]],
        whole: bool,
    ) -> None:
        self._names, self._only = names, only
        self._system: list[Sentence] = []
        self._gold: list[Sentence] = []
        self._unread = first_parses(gold)
        read: Iterable[Passage] = map(self._held, passages(system, self._unread, names))
        read = list(read) if whole else read
        self.chosen = list(select(read))
        self._files = Coverage.of(self._system, self._gold)
        self._tally, self._differing = Tally(), set()
        for passage in read if whole else self.chosen:
            self._tally.add(passage.number, found := self._compare(passage))
            if found.differences:
                self._differing.add(passage.number)

    def _held(self, passage: Passage) -> Passage:
        self._system += passage.system
        self._gold += passage.gold
        return passage

    def _compare(self, passage: Passage) -> Comparison:
        coverage = Coverage.of(passage.system, passage.gold, self._only, self._files)
        return compare(passage.system, passage.gold, coverage, passage.pairs)

    def differs(self, passage: Passage) -> bool:
        return passage.number in self._differing

    def subjects(self, chosen: Iterable[Passage]) -> Iterator[Subject]:
        """Marks take more memory than sentences, so they are made again when they are drawn."""
        return (Subject(passage.number, self._compare(passage)) for passage in chosen)

    def summary(self, drawn: Sequence[Passage]) -> list[Block]:
        """The summary of all the input, for a page that draws those passages."""
        tally, count = self._tally, sum(len(passage.system) for passage in drawn)
        rest = f", though the page draws only {counted(count, 'sentence')}"
        blocks: list[Block] = [
            Heading("Summary"),
            f"{counted(tally.differences.total(), 'difference')}, in {tally.differing:,} of "
            f"{counted(tally.sentences, 'sentence')}. "
            f"This summary covers the whole input{rest * (count < tally.sentences)}.",
            *tally.gaps(self._only),
        ]
        if beyond := sum(1 for sentence in self._unread if len(normalise(sentence))):
            last = counted(beyond, "sentence")
            blocks.append(f"Not compared or scored: the gold's last {last}, after the input ends.")
        blocks += [Heading("Scores"), *self._scores(), _STRICTER]
        if tables := tally.confusion_tables({passage.number for passage in drawn}):
            blocks += [Heading("Commonest confusions"), tables]
        return blocks

    def _scores(self) -> list[Block]:
        try:
            report = score_sides(
                Side(self._names[0], self._gold), Side(self._names[1], self._system)
            )
        except DataError as error:  # the sides can be drawn together, but not scored
            return [f"There are none: {error}"]
        tables = list(_score_tables(report, set(self._tally.compared)))
        return [tables, " ".join(report.conditions)] if tables else ["There are none."]


def _score_tables(report: Report, compared: set[Layer]) -> Iterator[Table]:
    for title, metrics in _METRICS.items():
        names = [x for x, needs in metrics.items() if x in report and compared.issuperset(needs)]
        if names:
            rows = [[name, figure(name, report[name])] for name in names]
            yield Table(title, ["Metric", "Score"], rows, (1,))
