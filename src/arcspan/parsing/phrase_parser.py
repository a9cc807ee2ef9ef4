"""What the constituency families share: cut sentences into pieces, search, and join the trees."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from arcspan.document import Sentence
from arcspan.parsing.candidates import Candidates, Constituents
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.long_sentences import MAX_WORDS, join_constituents, piece_starts
from arcspan.parsing.parser import Input, Parser

# From lists of words and a count K, to each list's 1 to K distinct tagged trees, the best first.
# Every tree has a ROOT on top.
Search = Callable[[Sequence[Sequence[str]], int], list[list[Constituents]]]


def _with_kept_tags(trees: list[Constituents], constraints: Constraints) -> list[Constituents]:
    """The trees with the constraints' XPOS in place of the model's tags, without duplicates."""
    if not any(given := constraints.columns.xpos):
        return trees
    distinct: dict[tuple[object, ...], Constituents] = {}
    for score, tree in trees:
        tags = [first or second for first, second in zip(given, tree.tags, strict=True)]
        key = (*tree.labels, *tree.starts, *tree.ends, *tags)
        distinct.setdefault(key, Constituents(score, replace(tree, tags=tags)))
    return list(distinct.values())


def annotate(
    search: Search, sentences: Sequence[Sentence], longest: int = MAX_WORDS, count: int = 1
) -> list[list[Constituents]]:
    """Give blank sentences their best tree and its tags, and return the `count` best of each."""
    forms = [sentence.columns.form for sentence in sentences]
    cuts = [[*piece_starts(words, longest), len(words)] for words in forms]
    pieces = [x[a:b] for x, own in zip(forms, cuts, strict=True) for a, b in pairwise(own)]
    found = iter(search(pieces, count) if pieces else ())
    ranked = [join_constituents(list(islice(found, len(own) - 1)), count) for own in cuts]
    for sentence, own, trees in zip(sentences, cuts, ranked, strict=True):
        sentence.brackets = trees[0].brackets
        sentence.columns.xpos = list(sentence.brackets.tags)
        sentence.pieced = len(own) > 2
    return ranked


class PhraseParser(Parser):
    """A family's loaded model, which gives tags and a constituency tree."""

    longest = MAX_WORDS  # words in a piece

    @abstractmethod
    def _search(self, pieces: Sequence[Sequence[str]], count: int) -> list[list[Constituents]]:
        """The family's `Search`."""

    def _annotate(self, sentences: list[Sentence]) -> None:
        annotate(self._search, sentences, self.longest)

    def _propose(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> list[Candidates]:
        ranked = annotate(self._search, sentences, self.longest, best)
        return [Candidates(constituents=x) for x in map(_with_kept_tags, ranked, constraints)]

    def _complete(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> None:
        """Also make each found tree agree with its XPOS column. A kept tree is not `pieced`."""
        super()._complete(sentences, constraints, best)
        for sentence, own in zip(sentences, constraints, strict=True):
            if own.brackets:
                for each in (sentence, *sentence.alternatives):
                    each.pieced = False
                continue
            assert sentence.brackets
            sentence.brackets.tags = list(sentence.columns.xpos)
            for other in sentence.alternatives[1:]:
                assert other.brackets
                other.columns.xpos = list(other.brackets.tags)


class PhraseEmbedder(PhraseParser):
    """A parser that gives each phrase a vector."""

    @abstractmethod
    def neighbours(
        self, phrase: str | Sequence[str], corpus: Input | Iterable[Input], top_k: int = 10
    ) -> list[tuple[str, float]]:
        """The nearest other phrases of a corpus with their cosines, the nearest first."""
