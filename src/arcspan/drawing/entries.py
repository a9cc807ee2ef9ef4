"""The entries of a page, from sentences alone or from their comparisons with the gold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from arcspan.document import DataError, Sentence
from arcspan.document.sentiment import is_sentiment_tree
from arcspan.drawing.comparison import Comparison
from arcspan.drawing.constituency import sentiment_legend
from arcspan.drawing.marks import Analysis, Marks
from arcspan.drawing.pages import Entry
from arcspan.drawing.pictures import Style, draw


class Subject(NamedTuple):
    """What one entry shows. `number` is that of its first sentence in the input."""

    number: int
    shown: Sentence | Comparison


def entries(subjects: Iterable[Subject], style: Style, source: str) -> Iterator[Entry]:
    """Sentences without the kind of tree that is asked for are left out, but not all of them."""
    seen = drawn = explained = False
    for number, shown in subjects:
        seen = True
        if isinstance(shown, Sentence):
            ours, theirs = [Analysis(shown, Marks())], []
        else:
            ours, theirs = shown.system, shown.gold
        if not (figures := draw(ours, theirs, style)):
            continue
        drawn, first = True, ours[0].sentence
        if not explained and is_sentiment_tree(first.brackets):
            explained, figures = True, [sentiment_legend(), *figures]
        entry = Entry(number, first.id, " ".join(each.sentence.text for each in ours), figures)
        if isinstance(shown, Comparison):
            entry = entry._replace(
                differences=len(shown.differences), counts=shown.count_line(), gaps=shown.gap_line()
            )
        yield entry
    if seen and not drawn:
        kind = f"{style.only} tree" if style.only else "tree"
        raise DataError(f"there is no {kind} to draw; -m MODEL parses the words anew", source)


def legend(style: Style, gold: str | None = None) -> str:
    """What the marks mean. `gold` is the name of the file that is compared with."""
    parts = []
    if gold is not None:
        parts += [
            f"Bold red: differs from {gold}; of an arc, the line stands for the head and the label "
            "for the relation. Bold blue, below: what the gold has instead.",
            "Grey italics with a question mark, and dotted lines: not compared.",
        ]
    if style.threshold:
        parts.append(f"Dashed: a confidence below {style.threshold:g}.")
    if style.enhanced:
        parts.append(
            "Bold green: labels of the enhanced graph, and below the words the arcs that it adds. "
            "In brackets: an arc that it lacks."
        )
    return " ".join([*parts, "Point at a word or a label for its details."])
