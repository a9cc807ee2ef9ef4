"""`pcfg`: a probabilistic context-free grammar, counted from a treebank.

    P(A -> B C) = count(A -> B C) / count(A)

`annotation.py` makes the symbols and the rules, and `emissions.py` has the words' probabilities.
A tree's score is the log probability of it and its words.
"""

from __future__ import annotations

from collections.abc import Sequence

from arcspan.families.grammar.grammar import LONGEST, Grammar
from arcspan.parsing.candidates import Constituents
from arcspan.parsing.phrase_parser import PhraseParser
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions


class GrammarParser(PhraseParser):
    longest = LONGEST

    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        self.grammar = Grammar.load(folder.read)

    def _search(self, pieces: Sequence[Sequence[str]], count: int) -> list[list[Constituents]]:
        return [
            [
                Constituents(score, self.grammar.tree(forest, rank))
                for rank, score in enumerate(forest.scores.tolist())
            ]
            for forest in self.grammar.parse(pieces, count, self._threads)
        ]
