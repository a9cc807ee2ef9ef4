"""ELAS and EULAS, the metrics of enhanced dependencies.

They are defined in Bouma, Seddah and Zeman (2020), "Overview of the IWPT 2020 Shared Task on
Parsing into Enhanced Universal Dependencies". As in the official scorer, edges to and from empty
nodes are left out, and every pair of a gold and a system edge that agree counts as a match.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from arcspan.document import Sentence
from arcspan.scoring.alignment import Segmentation
from arcspan.scoring.report import Counts, Report, tabulate

_ROOT = -1

Edge = tuple[int | None, int | None, str]  # dependent, head and relation; None is no gold word


def has_graphs(sentences: Iterable[Sentence]) -> bool:
    return any(any(sentence.columns.deps) for sentence in sentences)


def _edges(text: Segmentation) -> Iterator[tuple[int, int | None, str]]:
    """Words are numbered across sentences. A head that names no word of its sentence is None."""
    for sentence, first in zip(text.sentences, text.firsts, strict=False):
        words = {str(index + 1): first + index for index in range(len(sentence))} | {"0": _ROOT}
        for word, deps in enumerate(sentence.columns.deps, first):
            for edge in deps.split("|") if deps else ():
                head, _, relation = edge.partition(":")
                if "." not in head:
                    yield word, words.get(head), relation


def _universal(relation: str) -> str:
    """A relation without subtypes. A path through collapsed empty nodes has `>` between steps."""
    return ">".join(step.partition(":")[0] for step in relation.split(">"))


def _matches(gold: Iterable[Edge], system: Iterable[Edge]) -> Iterator[tuple[str, int]]:
    expected = Counter(gold)
    return ((edge[2], expected[edge]) for edge in system if None not in edge)


def score_graphs(gold: Segmentation, system: Segmentation, gold_of: Mapping[int, int]) -> Report:
    """`gold_of` maps the number of each aligned system word to that of its gold word."""
    aligned: dict[int | None, int] = {_ROOT: _ROOT}
    aligned.update(gold_of.items())
    expected: list[Edge] = list(_edges(gold))
    found = [(aligned.get(word), aligned.get(head), name) for word, head, name in _edges(system)]
    exact = list(_matches(expected, found))
    loose = _matches(*([(*x[:2], _universal(x[2])) for x in side] for side in (expected, found)))
    counts = {
        name: Counts(len(expected), len(found), sum(count for _, count in matches))
        for name, matches in (("ELAS", exact), ("EULAS", loose))
    }
    table = tabulate(
        (_universal(edge[2]) for edge in expected),
        (_universal(edge[2]) for edge in found),
        (_universal(relation) for relation, count in exact if count),
    )
    conditions = ["ELAS alone scores subtypes and case words. Edges of empty nodes are left out."]
    metrics = {name: each.f1 for name, each in counts.items()}
    return Report(metrics, conditions, counts=counts, by_label={"ELAS": table})
