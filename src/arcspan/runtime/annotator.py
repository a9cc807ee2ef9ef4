"""The pipeline's work on sentences of words: encode, decode, and fill the columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from arcspan.document import ROOT, Brackets, Sentence
from arcspan.runtime.arrays import Array, Batch, Floats, Ints, Sequences, bounds_of, objects, runs
from arcspan.runtime.candidates import Candidates
from arcspan.runtime.confidence import Calibration, confidences, evidence, log_odds
from arcspan.runtime.decoding import ArcDecoder, Arcs, Phrases, SpanDecoder
from arcspan.runtime.inflections import Inflections
from arcspan.runtime.joint import Decoded, Given, JointDecoder
from arcspan.runtime.kept import Kept
from arcspan.runtime.labels import TAG_COLUMNS, Labels
from arcspan.runtime.lexicon import Entries, Lexicon, cached_lemmas
from arcspan.runtime.pieces import GROUP_WORDS, fill_columns, groups, in_pieces, join_pieces
from arcspan.runtime.plain import SYMBOL, emoji_among
from arcspan.runtime.products import Rows
from arcspan.runtime.proposals import Best, constituency_trees, dependency_trees
from arcspan.runtime.rules import spaced
from arcspan.runtime.tagging import COMBINED, Tagger
from arcspan.runtime.threads import in_threads
from arcspan.runtime.tokenizer import Doubts, Review
from arcspan.runtime.weights import Weights

T = TypeVar("T")
Job = tuple[Batch, Callable[[], Floats]]  # a batch, and the way to its words' states
Values = dict[str, list[str | None]]  # by column, each word's kept tag, or None
Encoder = Callable[[Sequences], Iterable[Job]]


class Evidence(NamedTuple):
    """What calibration is fitted on: a row for each word, and one for each phrase below ROOT."""

    arcs: Array | None
    phrases: Array | None


def _joined_arcs(results: Sequence[Decoded], order: Ints) -> Arcs:
    parts = zip(*(each.arcs for each in results if each.arcs), strict=True)
    return Arcs(*(np.concatenate(part)[order] for part in parts))


class Annotator:
    """Fills in tags, lemmas and both trees, from an exported encoder or one in training."""

    def __init__(
        self,
        encoder: Encoder,
        weights: Weights,
        labels: Labels,
        calibration: Calibration,
        lexicon: Entries,
        threads: int = 1,
        inflections: Inflections | None = None,
    ) -> None:
        self.encoder = encoder
        self._weights = weights
        self.labels = labels
        self._calibration = calibration
        self._lexicon = Lexicon(lexicon, inflections)
        self._find_lemmas = cached_lemmas(self._find_lemma)
        self._threads = threads
        self._tags = {c: objects(getattr(labels, c)) for c in TAG_COLUMNS if getattr(labels, c)}
        self._tagger = Tagger(weights, labels, lexicon.keys())
        self._arcs = ArcDecoder(weights, labels) if labels.deprel else None
        self._spans = SpanDecoder(weights, labels) if labels.phrases else None
        self._joint = None
        if self._arcs and (decoding := calibration.decoding):
            self._joint = JointDecoder(self._tagger, self._arcs, self._spans, labels, decoding)

    def variant(self, encoder: Encoder, calibration: Calibration) -> Annotator:
        """The same heads with other weights for decoding, for training to try."""
        return Annotator(encoder, self._weights, self.labels, calibration, {}, self._threads)

    def __call__(self, sentences: Sequence[Sentence]) -> None:
        """Annotate sentences in place. Each has at least one word and no annotation."""
        for run in groups(sentences):
            self.annotate(sentences[run])

    def _run(self, sequences: Sequences, work: Callable[[Job], T]) -> tuple[list[T], Ints]:
        """Do `work` on every batch; also return where each word is in the results, joined."""
        jobs = list(self.encoder(sequences))
        results = in_threads(work, jobs, self._threads)
        order = np.empty(len(sequences.ids), np.int64)
        order[np.concatenate([batch.rows for batch, _ in jobs])] = np.arange(len(order))
        return results, order

    def doubt_evidence(self, doubts: Doubts) -> Array:
        """For each doubtful sentence end: the tokenizer's logit, this network's, and a 1."""
        logits = []
        totals = bounds_of([len(passage) for passage in doubts.passages])
        wanted = np.zeros(totals[-1], bool)
        wanted[doubts.places] = True
        for run in runs(np.diff(totals), GROUP_WORDS):
            judge = partial(self._judge_ends, wanted[totals[run.start] : totals[run.stop]])
            results, order = self._run(Sequences.of(doubts.passages[run]), judge)
            logits.append(np.concatenate(results)[order])
        own = np.concatenate(logits)[doubts.places]
        return np.stack([doubts.logits, own, np.ones(len(own))], axis=1)

    def _judge_ends(self, wanted: Array, job: Job) -> Floats:
        batch, encode = job
        logits, chosen = np.zeros(len(batch.rows), np.float32), wanted[batch.rows]
        logits[chosen] = self._tagger.sentence_ends(encode()[chosen])
        return logits

    @property
    def review(self) -> Review | None:
        """The second opinion on sentence ends, if dev data has shown how much to trust it."""
        weights = self._calibration.sentence_ends
        return (
            (lambda doubts: log_odds(self.doubt_evidence(doubts), weights) > 0) if weights else None
        )

    def annotate(self, sentences: Sequence[Sentence]) -> Evidence:
        pieces, bounds = in_pieces(sentences)
        given = self._given(sentences, pieces, bounds, {}, ())
        results, order = self._run(pieces, lambda job: self._decode(job[0], job[1](), given))
        return self._fill(sentences, pieces, bounds, results, order, {})

    def _given(
        self,
        sentences: Sequence[Sentence],
        pieces: Sequences,
        bounds: Ints,
        values: Values,
        kept: Sequence[Kept],
    ) -> Given:
        """What the decoders must go by. A plain parse has no `values` and no `kept`."""
        tags, unknown, arcs = self._tagger.number(values), {}, {}
        for name, column in values.items():
            for word in (
                np.flatnonzero(tags[name] < 0).tolist() if name in tags else range(len(column))
            ):
                if column[word] is not None:
                    unknown[word] = values["upos"][word], values["feats"][word]
        if SYMBOL in self.labels.upos and (emoji := emoji_among(pieces.spellings)):
            upos = tags.setdefault("upos", np.full(len(pieces.ids), -1))
            upos[np.isin(pieces.ids, emoji) & (upos < 0)] = self.labels.upos.index(SYMBOL)
        owners = np.searchsorted(bounds, pieces.bounds[:-1], "right") - 1
        starts = pieces.bounds[:-1] - bounds[owners]
        if bound := {index for index, each in enumerate(kept) if each.has_arcs}:
            places = enumerate(zip(owners.tolist(), starts.tolist(), strict=True))
            arcs = {piece: (kept[x], start) for piece, (x, start) in places if x in bound}
        return Given(tags, spaced([s.columns for s in sentences]), starts > 0, unknown, arcs)

    def propose(self, sentences: list[Sentence], kept: list[Kept], best: int) -> list[Candidates]:
        """Annotate sentences around their kept tags, and search on where more is asked."""
        found: list[Candidates] = []
        for run in groups(sentences):
            found += self._propose(sentences[run], kept[run], best)
        return found

    def _propose(
        self, sentences: list[Sentence], kept: list[Kept], best: int
    ) -> Iterator[Candidates]:
        pieces, bounds = in_pieces(sentences)
        values = {x: [y for each in kept for y in getattr(each.columns, x)] for x in COMBINED}
        given = self._given(sentences, pieces, bounds, values, kept)

        def work(job: Job) -> tuple[Floats, Decoded]:
            states = job[1]()
            return states, self._decode(job[0], states, given)

        results, order = self._run(pieces, work)
        decoded = [each for _, each in results]
        self._fill(sentences, pieces, bounds, decoded, order, values)
        states = np.concatenate([states for states, _ in results])
        chosen = _joined_arcs(decoded, order) if self._joint else None
        firsts = np.searchsorted(pieces.bounds, bounds).tolist()
        for sentence, own, (first, last) in zip(sentences, kept, pairwise(firsts), strict=True):
            cuts = pieces.bounds[first : last + 1]
            rows, plain = slice(cuts[0], cuts[-1]), None
            words = states[order[rows]], (cuts - cuts[0]).tolist()
            if self._joint and chosen and (best > 1 or own.has_arcs):
                tags = zip(sentence.columns.upos, sentence.columns.feats, strict=True)
                rules = self._joint.rules.of_tags(tags) & given.spaced[rows]
                plain = Best(self._joint, chosen.heads[rows], chosen.labels[rows], rules)
            found = Candidates()
            if self._arcs and (best > 1 or own.has_arcs):
                arcs = dependency_trees(
                    self._arcs, self._calibration.arcs, *words, own, best, plain
                )
                if not own.has_arcs:  # the same tree, with confidences that are rounded alike
                    arcs[0] = arcs[0]._replace(confidences=sentence.confidences)
                found = Candidates(arcs)
            if self._spans and sentence.brackets and best > 1 and not own.brackets:
                weights, tree = self._calibration.phrases, sentence.brackets
                phrases = constituency_trees(self._spans, weights, *words, tree, best, plain)
                found = Candidates(found.dependencies, phrases)
            yield found

    def _fill(
        self,
        sentences: Sequence[Sentence],
        pieces: Sequences,
        bounds: Ints,
        results: list[Decoded],
        order: Ints,
        given: Values,
    ) -> Evidence:
        columns: dict[str, list[Any]] = {}
        ids = {x: np.concatenate([tags[x] for tags, _, _ in results])[order] for x in self._tags}
        for name in (name for name in COMBINED if name in ids):
            columns[name] = self._tags[name][ids[name]].tolist()
            if name in given:
                columns[name] = [a or b for a, b in zip(given[name], columns[name], strict=True)]
        if "lemma" in ids:
            columns["lemma"] = self._lemmas(pieces, columns, ids, bool(given))
        arc_rows = phrase_rows = None
        if self._arcs:
            arcs = _joined_arcs(results, order)
            columns["head"], columns["deprel"], arc_rows = self._join(arcs, pieces.bounds, bounds)
            if self._joint and "lemma" in columns:
                self._joint.rules.drop_lemmas(columns["lemma"], columns["deprel"])
            sure = confidences(arc_rows, self._calibration.arcs)
            for sentence, (start, end) in zip(sentences, pairwise(bounds.tolist()), strict=True):
                sentence.confidences = sure[start:end]
        fill_columns(sentences, bounds, columns)
        if self._spans:
            parts = zip(*(each.phrases for each in results if each.phrases), strict=True)
            phrases = Phrases(*map(np.concatenate, parts))
            phrase_rows = self._bracket(sentences, phrases, pieces.bounds, bounds)
        return Evidence(arc_rows, phrase_rows)

    def _lemmas(
        self, pieces: Sequences, columns: dict[str, list[Any]], ids: dict[str, Ints], kept: bool
    ) -> list[str]:
        """Each word's lemma. Unless tags are `kept`, like words with like `ids` are done once."""
        names = [name for name in ("lemma", "upos", "xpos") if name in ids]
        keys = np.arange(len(pieces.ids))
        if not kept:
            sizes = len(pieces.spellings), *(len(self._tags[name]) for name in names)
            keys = np.ravel_multi_index((pieces.ids, *(ids[name] for name in names)), sizes)
        _, words, places = np.unique(keys, return_index=True, return_inverse=True)
        forms, rules = objects(pieces.spellings)[pieces.ids[words]], ids["lemma"][words].tolist()
        tags = (
            map(columns[name].__getitem__, words.tolist()) if name in columns else repeat(None)
            for name in ("upos", "xpos")
        )
        found = self._find_lemmas(zip(forms, rules, *tags, strict=False))
        lemmas: list[str] = found[places].tolist()
        return lemmas

    def _find_lemma(self, form: str, rule: int, upos: str | None, xpos: str | None) -> str:
        return self._lexicon.lemma(form, self.labels.lemma[rule], upos, xpos)

    def _decode(self, batch: Batch, encoded: Floats, given: Given) -> Decoded:
        states, arcs, phrases = Rows.of(encoded), None, None
        if self._joint:
            return self._joint(states, batch, given)
        tags = self._tagger(states, {name: ids[batch.rows] for name, ids in given.tags.items()})
        if self._arcs:
            arcs = self._arcs.choose(self._arcs.vectors(states), batch.bounds)
        if self._spans:
            edges = self._spans.edges(states)
            phrases = self._spans.phrases(edges, self._spans.choose(edges, batch.bounds), batch)
        return Decoded(tags.ids, arcs, phrases)

    def _join(self, arcs: Arcs, pieces: Ints, bounds: Ints) -> tuple[list[int], list[str], Array]:
        """Heads, labels and evidence of whole sentences. An arc that joins pieces has no chance."""
        piece = np.repeat(np.arange(len(pieces) - 1), np.diff(pieces))
        is_root = arcs.heads == 0
        above = np.where(is_root, -1, pieces[piece] + arcs.heads - 1)
        labels = objects(self.labels.deprel)[arcs.labels]
        labels[is_root] = "root"
        heads = join_pieces(above, labels, bounds)
        arcs.head_chances[is_root & (heads > 0)] = 0
        above = np.where(heads > 0, above, np.arange(len(above)))
        rows = evidence(arcs.head_chances, arcs.label_chances, piece, above)
        return heads.tolist(), labels.tolist(), rows

    def _bracket(
        self, sentences: Sequence[Sentence], phrases: Phrases, pieces: Ints, bounds: Ints
    ) -> Array:
        """Give each sentence its tree, with all its pieces under one ROOT; return the evidence."""
        assert self._spans is not None
        order = np.argsort(phrases.sequences, kind="stable")
        phrases = Phrases._make(field[order] for field in phrases)
        piece, rows = phrases.sequences, phrases.evidence()
        owners = np.searchsorted(bounds, pieces[piece], "right") - 1
        shift = pieces[piece] - bounds[owners]
        labels = objects(self._spans.categories)[phrases.categories].tolist()
        starts, ends = (phrases.starts + shift).tolist(), (phrases.ends + shift).tolist()
        sure = confidences(rows, self._calibration.phrases)
        cuts = pairwise(np.searchsorted(owners, np.arange(len(bounds))).tolist())
        source = "xpos" if self.labels.xpos else "upos" if self.labels.upos else None
        for sentence, (a, b) in zip(sentences, cuts, strict=True):
            tags = getattr(sentence.columns, source).copy() if source else ["X"] * len(sentence)
            sentence.brackets = Brackets(
                [ROOT, *labels[a:b]],
                [0, *starts[a:b]],
                [len(tags), *ends[a:b]],
                tags,
                [1.0, *sure[a:b]],
            )
        return rows
