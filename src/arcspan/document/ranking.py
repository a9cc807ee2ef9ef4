"""Alternative parses. A file repeats the sentence for each, with its rank and scores."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from arcspan.document.sentence import Sentence, comment_key

_OPENERS = ("newdoc", "newdoc id", "newpar", "newpar id")


def _rounded(score: float | None) -> float | None:
    """To the four decimals that files hold, and never -0.0."""
    return None if score is None else round(float(score), 4) + 0.0


def alternative(
    sentence: Sentence, rank: int, dependency_score: float | None, constituency_score: float | None
) -> Sentence:
    """A shallow copy with a rank. From rank 2 it has an id of its own, and opens no paragraph."""
    comments = list(sentence.comments)
    if rank > 1:
        comments = [
            f"{comment.rstrip()}-rank{rank}" if key == "sent_id" else comment
            for comment in comments
            if (key := comment_key(comment)) not in _OPENERS
        ]
    dependency_score, constituency_score = map(_rounded, (dependency_score, constituency_score))
    return replace(
        sentence,
        comments=comments,
        alternatives=[],
        rank=rank,
        score=_rounded((dependency_score or 0) + (constituency_score or 0)),
        dependency_score=dependency_score,
        constituency_score=constituency_score,
    )


def heading(sentence: Sentence) -> list[str]:
    """The lines above an alternative, in a format that does not write comments."""
    if sentence.rank is None:
        return []
    return [f"# rank = {sentence.rank}", f"# score = {sentence.score or 0:.4f}"]


def _unranked(first: Sentence) -> Sentence:
    """The reverse of `alternative`: the sentence whose first alternative this is."""
    suffix = f"-rank{first.rank}"
    return replace(
        first,
        comments=[
            x.removesuffix(suffix) if comment_key(x) == "sent_id" else x for x in first.comments
        ],
        alternatives=[first],
        rank=None,
        score=None,
        dependency_score=None,
        constituency_score=None,
    )


def repeats(sentence: Sentence, previous: Sentence) -> bool:
    """Whether a sentence of a file is a later alternative of the one before it."""
    rank = sentence.rank
    return (
        rank is not None
        and rank > (previous.rank or rank)
        and sentence.columns.form == previous.columns.form
        and _unranked(sentence).id == _unranked(previous).id
    )


def repeated(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """The sentences as a file holds them: each replaced by its alternatives, if it has any."""
    for sentence in sentences:
        yield from sentence.alternatives or (sentence,)


def first_parses(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """The sentences without the later alternatives that a file may hold."""
    previous = None
    for sentence in sentences:
        if previous is None or not repeats(sentence, previous):
            yield sentence
        previous = sentence


def gathered(sentences: Iterable[Sentence]) -> list[Sentence]:
    """The reverse of `repeated`: one sentence for each run of repeats, with the first's trees."""
    found: list[Sentence] = []
    for sentence in sentences:
        if sentence.rank is None:
            found.append(sentence)
        elif found and (run := found[-1].alternatives) and repeats(sentence, run[-1]):
            run.append(sentence)
        else:
            found.append(_unranked(sentence))
    return found
