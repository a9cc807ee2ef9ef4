"""A counted grammar: its files, its probabilities, and the forests of its best trees."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from arcspan.document import ROOT, Brackets
from arcspan.families.grammar.chart import NONE, Rules, Workspace
from arcspan.families.grammar.derivations import LEFT, Symbols, best_derivations
from arcspan.families.grammar.emissions import UNSEEN, Emissions, Terminals
from arcspan.kernels.arrays import Array, Floats, Ints, Sequences, offsets_of, runs
from arcspan.system.threads import in_threads

LONGEST = 80  # the most words parsed at once, since time is cubic and memory quadratic
_NAMES, _COUNTS = "grammar.json", "grammar.safetensors"
_BATCH_WORDS = 1000  # a batch shares a workspace and a table of word scores


class Role(IntEnum):
    TAG = 0
    PHRASE = 1
    ADDED = 2  # a node that binarising added, over the later children of a phrase


class Category(NamedTuple):
    """A symbol without its annotation."""

    role: Role
    label: str | None


GLUE = Category(Role.ADDED, ROOT)  # joins the fragments of a sentence that has no derivation


class Names(msgspec.Struct):
    """What the numbers in `Counts` stand for."""

    categories: list[Category]  # the tags first
    words: list[str]
    split: list[str]  # the words whose tags are symbols of their own


class Counts(NamedTuple):
    """The grammar in numbers. Its symbols and rules are in the order that `Rules` needs."""

    categories: Array  # each symbol's category
    rules: Array  # rows of parent, left child, right child or NONE, and count
    words: Array  # rows of word, symbol and count


class Forest(NamedTuple):
    """Trees that share their subtrees, as nodes whose columns `derivations.py` names."""

    nodes: Array
    roots: Ints
    scores: Floats  # the trees' log probabilities

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        """One forest of all the trees. A node's span still counts from its own sentence's start."""
        nodes, roots, scores = map(np.concatenate, zip(*forests, strict=True))
        sizes = [len(forest.nodes) for forest in forests]
        firsts = offsets_of(sizes)[:-1]
        nodes[:, LEFT:] += (nodes[:, LEFT:] != NONE) * np.repeat(firsts, sizes)[:, None]
        return cls(nodes, roots + np.repeat(firsts, [len(x.roots) for x in forests]), scores)


def _longest_chain(rules: Array, symbols: int) -> int:
    chains = [1] * symbols
    for parent, child in rules[rules[:, 2] == NONE, :2].tolist():
        chains[parent] = max(chains[parent], chains[child] + 1)
    return max(chains)


class Grammar:
    """A rule's probability is its share of its parent's count."""

    def __init__(self, names: Names, counts: Counts, terminals: Terminals | None = None) -> None:
        self.names, self.counts = names, counts
        self.terminals = terminals or Terminals(names.words, names.split)
        roles = np.array([role for role, _ in names.categories])[counts.categories]
        tags = counts.categories[roles == Role.TAG]
        self.emissions = Emissions(self.terminals, counts.words, tags)
        rules = counts.rules[counts.rules[:, 3] > 0]
        totals = np.bincount(rules[:, 0], rules[:, 3], len(roles)).astype(float)
        self.rules = Rules.of(len(roles), rules[:, :3], np.log(rules[:, 3] / totals[rules[:, 0]]))
        totals += np.bincount(counts.words[:, 1], counts.words[:, 2], len(roles)) + UNSEEN
        priors = np.where(roles == Role.ADDED, -np.inf, np.log(totals / totals.sum()))
        priors[-1] = -np.inf
        self._symbols = Symbols(
            counts.categories.astype(np.int64),
            roles == Role.ADDED,
            priors,
            names.categories.index(GLUE),
            _longest_chain(rules, len(roles)),
        )

    @classmethod
    def load(cls, read: Callable[[str], bytes]) -> Grammar:
        names = msgspec.json.decode(read(_NAMES), type=Names)
        return cls(names, Counts(**safetensors.numpy.load(read(_COUNTS))))

    def files(self) -> dict[str, bytes]:
        arrays = {k: np.ascontiguousarray(v, np.int32) for k, v in self.counts._asdict().items()}
        return {_NAMES: msgspec.json.encode(self.names), _COUNTS: safetensors.numpy.save(arrays)}

    def parse(
        self, sentences: Sequence[Sequence[str]], count: int, threads: int = 1
    ) -> list[Forest]:
        """Up to `count` best trees for each list of words, and at least one."""

        def work(run: slice) -> list[Forest]:
            batch = Sequences.of(sentences[run])
            scores = self.emissions(batch.spellings)
            workspace = Workspace(self.rules, int(lengths[run].max()))
            charts = (workspace.fill(scores[batch.ids[a:b]]) for a, b in pairwise(batch.offsets))
            found = (best_derivations(self.rules, self._symbols, chart, count) for chart in charts)
            return [Forest(nodes.copy(), roots, totals) for nodes, roots, totals in found]

        lengths = np.fromiter(map(len, sentences), np.int64)
        batches = runs(lengths, min(_BATCH_WORDS, int(lengths.sum()) // threads + LONGEST))
        return [forest for part in in_threads(work, list(batches), threads) for forest in part]

    def tree(self, forest: Forest, rank: int) -> Brackets:
        """One of a forest's trees, without the added nodes."""
        tree, pending = Brackets([], [], [], []), [int(forest.roots[rank])]
        while pending:
            category, start, end, left, right = forest.nodes[pending.pop()].tolist()
            role, label = self.names.categories[category]
            if role == Role.TAG:
                tree.tags.append(label)
                continue
            if role == Role.PHRASE:
                tree.labels.append(label or "")
                tree.starts.append(start)
                tree.ends.append(end)
            pending += [left] if right == NONE else [right, left]
        return tree
