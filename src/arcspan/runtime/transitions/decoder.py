"""From tagged words to dependency trees: the best one, or several around arcs that are kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from arcspan.algorithms.beam import Search, best_actions, last_beam
from arcspan.algorithms.constraints import FREE, rules_of
from arcspan.algorithms.joining import best_choices
from arcspan.algorithms.lifting import lower
from arcspan.algorithms.rule_costs import BREACH
from arcspan.algorithms.transitions import NONE, build
from arcspan.runtime.arrays import Array, Batch, Ints, bounds_of, by_length, objects, ranges
from arcspan.runtime.candidates import Dependencies
from arcspan.runtime.kept import Kept
from arcspan.runtime.pieces import join_pieces
from arcspan.runtime.request import MAX_BEAM
from arcspan.runtime.threads import in_threads
from arcspan.runtime.transitions.inventory import Inventory, Words
from arcspan.runtime.transitions.obeying import Obeying

_BATCH_STATES = 4096  # words times the beam's width
_KEPT_BEAM = 8  # at least, around kept arcs, to get past the dead ends that they make
_BEAM_PER_TREE = 4  # several parses of a beam may build one tree

Scorer = Callable[[Search, Words], None]  # runs a search to its end
Parse = tuple[float, Ints, Array]  # of one piece: the score, heads from 0, and relations


class _Wanted(NamedTuple):
    """The kept arcs that the search can see: those inside one piece."""

    heads: Ints  # counted from the start of the piece; NONE for the root, or FREE
    labels: Ints  # NONE if free, or unknown to the model
    actions: Ints  # the label of each action
    named: Array  # each word's kept relation, or None

    @classmethod
    def of(cls, kept: Sequence[Kept], pieces: Ints, inventory: Inventory) -> _Wanted:
        known = {arc.label: index for index, arc in enumerate(inventory.arcs)}
        labels = [known.get(name or "", NONE) for each in kept for name in each.columns.deprel]
        heads: list[int] = []
        for each in kept:
            start = len(heads) - 1
            heads += [FREE if x is None else start + x if x else NONE for x in each.columns.head]
        given, lengths = np.array(heads), np.diff(pieces)
        own = given - np.repeat(pieces[:-1], lengths)
        inside = (own >= 0) & (own < np.repeat(lengths, lengths))
        return cls(
            np.where(inside, own, np.where(given == NONE, NONE, FREE)),
            np.array(labels),
            np.array([NONE, *(known[arc.label] for arc in inventory.arcs)]),
            objects(name for each in kept for name in each.columns.deprel),
        )

    @property
    def binds(self) -> Array:
        return (self.heads != FREE) | (self.labels != NONE)

    def given(self, rows: Ints, bounds: Ints) -> tuple[Array, Array]:
        """What `Search` takes for a batch of whole pieces."""
        heads, origins = self.heads[rows], np.repeat(bounds[:-1], np.diff(bounds))
        return rules_of(heads + origins * (heads >= 0), self.labels[rows]), self.actions


class Decoder(NamedTuple):
    """Finds the actions of tagged sentences, in training and at parse time."""

    scorer: Scorer
    inventory: Inventory
    beam: int
    normalise: bool
    threads: int = 1
    obeying: Obeying | None = None  # of the words that it is then given

    def _search(self, rows: Ints, bounds: Ints, width: int) -> Search:
        search = Search.of(
            bounds, width, self.inventory.actions, self.inventory.lefts, self.normalise
        )
        return search._replace(costs=self.obeying and self.obeying.costs(rows, len(search.states)))

    def actions(self, words: Words) -> Array:
        actions = np.empty(2 * len(words.ids), np.int32)

        def run(batch: Batch) -> None:
            search = self._search(batch.rows, batch.bounds, self.beam)
            self.scorer(search, Words(words.ids[batch.rows], words.tags[batch.rows], batch.bounds))
            found = np.empty(2 * len(batch.rows), np.int32)
            best_actions(search.states, batch.bounds, self.beam, found)
            actions[ranges(2 * words.bounds[batch.members], 2 * np.diff(batch.bounds))] = found

        batches = list(by_length(words.bounds, _BATCH_STATES // self.beam))
        in_threads(run, batches, self.threads)
        return actions

    def __call__(self, words: Words) -> tuple[Ints, Array]:
        """Each word's head, numbered as the words are, and its relation."""
        return self._trees(self.actions(words), words.bounds, words, np.arange(len(words.ids)))

    def _trees(self, actions: Array, bounds: Ints, words: Words, rows: Ints) -> tuple[Ints, Array]:
        """The trees that the actions build over those `rows` of the words."""
        heads, arcs = np.empty((2, bounds[-1]), np.int64)
        build(actions, bounds, self.inventory.lefts, heads, arcs)
        relations = self.inventory.relations()[arcs]
        marks = objects([None, *(arc.lifted_from for arc in self.inventory.arcs)])
        lifted = np.flatnonzero(marks.astype(bool)[arcs])
        for sentence in np.unique(np.searchsorted(bounds, lifted, "right")).tolist():
            start, end = bounds[sentence - 1 : sentence + 1]
            own, labels = np.maximum(heads[start:end] - start, NONE), relations[start:end]
            moved = np.array(lower(own.tolist(), labels.tolist(), marks[arcs[start:end]].tolist()))
            if not self._worse(rows[start:end], words.tags, (moved, labels), (own, labels)):
                heads[start:end] = np.where(moved == NONE, NONE, start + moved)
        return heads, relations

    def _worse(
        self, rows: Ints, tags: Ints, tree: tuple[Ints, Array], other: tuple[Ints, Array]
    ) -> bool:
        """Whether a piece's tree breaks some rule at a word where the other does not."""
        if not self.obeying:
            return False
        new, old = (self.obeying.broken(rows, tags[rows], *each) for each in (tree, other))
        return bool((new & ~old).any())

    def _beams(
        self, words: Words, members: Ints, width: int, wanted: _Wanted | None, count: int
    ) -> dict[int, list[Parse]]:
        """Up to `count` distinct parses of some pieces, of those that break the fewest rules."""
        chosen = Batch.of(words.bounds, members)

        def run(part: Batch) -> dict[int, list[Parse]]:
            rows, found = chosen.rows[part.rows], {}
            given = wanted.given(rows, part.bounds) if wanted else None
            search = self._search(rows, part.bounds, width)._replace(
                normalise=self.normalise, given=given
            )
            self.scorer(search, Words(words.ids[rows], words.tags[rows], part.bounds))
            for index, member in enumerate(members[part.members].tolist()):
                totals, actions = last_beam(search, index)
                totals += np.round(-totals[0] / BREACH) * BREACH
                length = actions.shape[1] // 2
                bounds = length * np.arange(1 + (totals > -BREACH / 2).sum())
                places = np.tile(rows[part.bounds[index] :][:length], len(bounds) - 1)
                heads, relations = self._trees(actions.ravel(), bounds, words, places)
                own = np.maximum(heads.reshape(-1, length) - bounds[:-1, None], NONE)
                parses = zip(totals.tolist(), own, relations.reshape(-1, length), strict=False)
                found[member] = _distinct(parses)[:count]
            return found

        parts = in_threads(
            run, list(by_length(chosen.bounds, _BATCH_STATES // width)), self.threads
        )
        return {member: parses for part in parts for member, parses in part.items()}

    def propose(
        self, words: Words, bounds: Ints, kept: Sequence[Kept], best: int
    ) -> tuple[Ints, list[list[Dependencies]]]:
        """The final tags, and up to `best` trees for each sentence that `bounds` makes of pieces.

        The first does not depend on `best`; the others come from a wider beam.
        """
        wanted = _Wanted.of(kept, words.bounds, self.inventory)
        if self.obeying:
            self.obeying.exempt(wanted.named.astype(bool), wanted.heads != FREE)
        bound = np.logical_or.reduceat(wanted.binds, words.bounds[:-1])
        kinds = (
            (np.flatnonzero(~bound), self.beam, None),
            (np.flatnonzero(bound), max(self.beam, _KEPT_BEAM), wanted),
        )
        options: dict[int, list[Parse]] = {}
        for members, width, rules in kinds:
            options |= self._beams(words, members, width, rules, 1)
        _, own, found = zip(*(options[piece][0] for piece in range(len(bound))), strict=True)
        heads, relations = np.concatenate(own), np.concatenate(found)
        heads += np.repeat(words.bounds[:-1], np.diff(words.bounds)) * (heads != NONE)
        relations = np.where(wanted.named.astype(bool), wanted.named, relations)
        tags = self.final_tags(words, bounds, heads, relations)
        for members, width, rules in kinds if best > 1 else ():
            width = min(max(width, _BEAM_PER_TREE * best), MAX_BEAM)
            count = width if self.obeying else best
            for member, parses in self._beams(words, members, width, rules, count).items():
                (first,), rows = options[member], np.arange(*words.bounds[member : member + 2])
                valid = (x for x in parses if self._fits(rows, tags, x, first))
                others = [(min(x[0], first[0]), x[1], x[2]) for x in islice(valid, best)]
                options[member] = _distinct([first, *others])
        firsts = np.searchsorted(words.bounds, bounds).tolist()
        return tags, [
            _joined([options[x] for x in range(*ends)], best) for ends in pairwise(firsts)
        ]

    def _fits(self, rows: Ints, tags: Ints, parse: Parse, first: Parse) -> bool:
        """Whether a piece's parse is as valid as the first, with that one's tags and features."""
        if not self.obeying:
            return True
        feats = self.obeying.model.features(first[1], first[2].tolist())
        new, old = (self.obeying.broken(rows, tags[rows], *x[1:], feats) for x in (parse, first))
        return not (new & ~old).any()

    def final_tags(self, words: Words, bounds: Ints, heads: Ints, relations: Array) -> Ints:
        """The tags that fit the pieces' trees, in the sentences that `bounds` makes of them."""
        if not self.obeying:
            return words.tags
        if len(bounds) < len(words.bounds):
            join_pieces(heads.copy(), relations := relations.copy(), bounds)
        return self.obeying.retagged(words.tags, heads, relations, words.bounds)


def _distinct(parses: Iterable[Parse]) -> list[Parse]:
    found: dict[tuple[object, ...], Parse] = {}
    for parse in parses:
        found.setdefault((parse[1].tobytes(), *parse[2]), parse)
    return list(found.values())


def _joined(options: list[list[Parse]], count: int) -> list[Dependencies]:
    """The best trees of a sentence, from the parses of its pieces."""
    starts = bounds_of([len(parses[0][1]) for parses in options])
    found = []
    for score, places in best_choices([[x[0] for x in parses] for parses in options], count):
        _, own, labels = zip(*map(list.__getitem__, options, places), strict=True)
        heads, relations = np.concatenate(own), np.concatenate(labels)
        heads += np.repeat(starts[:-1], np.diff(starts)) * (heads != NONE)
        heads = join_pieces(heads, relations, starts[[0, -1]])
        found.append(Dependencies(score, heads.tolist(), relations.tolist()))
    return found
