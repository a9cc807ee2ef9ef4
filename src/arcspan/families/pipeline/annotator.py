"""The pipeline's work on sentences of words: encode them, decode each head, and annotate them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from arcspan.document import Sentence
from arcspan.families.pipeline.confidence import Calibration
from arcspan.families.pipeline.encoding import (
    Encoded,
    Encoder,
    LazyBatch,
    all_states,
    batches_of,
    word_order,
)
from arcspan.families.pipeline.heads import heads_for
from arcspan.families.pipeline.heads.base import EncodedBatch, Group, Parts
from arcspan.families.pipeline.heads.sentence_ends import SentenceEndHead
from arcspan.families.pipeline.heads.tags import Tagger
from arcspan.families.pipeline.joint import JointDecoder, SearchConstraints
from arcspan.families.pipeline.proposals import candidates
from arcspan.kernels.arrays import Array, Floats, Sequences, lengths_of, offsets_of, runs
from arcspan.kernels.matmul import Rows
from arcspan.parsing.candidates import Candidates
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.long_sentences import GROUP_WORDS, fill_columns, groups, in_pieces
from arcspan.parsing.tokenizer.model import EndReview, UncertainEnds
from arcspan.system.threads import in_threads


class _Decoded(NamedTuple):
    """The lists have an item for each batch."""

    group: Group
    results: dict[str, list[Any]]  # by head
    states: list[Any]  # the encoder's output; None in a plain parse, to save memory


class Annotator:
    """Runs a model's heads, over an exported encoder or over one in training."""

    def __init__(self, encoder: Encoder, parts: Parts, threads: int = 1) -> None:
        self.encoder, self._parts, self._threads = encoder, parts, threads
        self.heads = {head.name: head(parts) for head in heads_for(parts.labels)}
        self.tagger = Tagger(parts, self.heads.values())
        self._joint = JointDecoder.of(self.tagger, self.heads, parts.calibration.decoding)
        self._ends = cast("SentenceEndHead", self.heads[SentenceEndHead.name])
        self._reviewed: Encoded = {}  # by the latest review; it is replaced whole, for threads

    def variant(self, encoder: Encoder, calibration: Calibration) -> Annotator:
        """The same weights with another calibration and no lexicon, for trials on dev data."""
        parts = Parts(self._parts.weights, self._parts.labels, calibration, {})
        return Annotator(encoder, parts, self._threads)

    def __call__(self, sentences: Sequence[Sentence]) -> None:
        """Annotate sentences in place. Each has at least one word and no annotation."""
        for run in groups(sentences):
            self.annotate(sentences[run])
        self._reviewed = {}

    def annotate(self, sentences: Sequence[Sentence]) -> dict[str, Array]:
        """Annotate one group. Return the confidence features of the heads that have any."""
        return self._fill(self._decode(sentences, ()))

    def propose(
        self, sentences: list[Sentence], constraints: list[Constraints], best: int
    ) -> list[Candidates]:
        """Annotate sentences under constraints, and find up to `best` trees for each."""
        found: list[Candidates] = []
        for run in groups(sentences):
            group, results, states = decoded = self._decode(sentences[run], constraints[run])
            self._fill(decoded)
            found += candidates(self.heads, self._joint, group, results, np.vstack(states), best)
        self._reviewed = {}
        return found

    def _decode(
        self, sentences: Sequence[Sentence], constraints: Sequence[Constraints]
    ) -> _Decoded:
        pieces, offsets = in_pieces(sentences)
        batches = batches_of(self.encoder, pieces, self._reviewed)
        group = Group(sentences, constraints, pieces, offsets, word_order(batches), {})
        tags = self.tagger.constraints(group)
        joint = self._joint and partial(self._joint, given=SearchConstraints.of(group, tags))

        def decode(lazy: LazyBatch) -> tuple[dict[str, Any], Floats | None]:
            batch, encode = lazy
            rows = Rows.of(states := encode())
            encoded = EncodedBatch(batch, rows, self.tagger(rows, tags.of(batch.rows)), group)
            results = joint(encoded) if joint else {}
            for name, head in self.heads.items():
                if name not in results:
                    results[name] = head.decode(encoded)
            return results, states if constraints else None

        decoded = in_threads(decode, batches, self._threads)
        by_head = {name: [results[name] for results, _ in decoded] for name in self.heads}
        return _Decoded(group, by_head, [states for _, states in decoded])

    def _fill(self, decoded: _Decoded) -> dict[str, Array]:
        group, features = decoded.group, {}
        for name, head in self.heads.items():
            if (rows := head.fill(group, decoded.results[name])) is not None:
                features[name] = rows
        if self._joint:
            self._joint.finish(group)
        fill_columns(group.sentences, group.offsets, group.columns)
        return features

    @property
    def review(self) -> EndReview | None:
        """The second opinion on sentence ends, if dev data has shown how much to trust it."""
        if weights := self._ends.confidence_weights:
            return lambda uncertain: (self.end_features(uncertain) * weights).sum(axis=1) > 0
        return None

    def end_features(self, uncertain: UncertainEnds) -> Array:
        """For each uncertain sentence end: the tokenizer's logit, this network's, and a 1."""
        logits, places = np.empty(len(uncertain.places), np.float32), uncertain.places
        totals = offsets_of([len(passage) for passage in uncertain.passages])
        for run in runs(lengths_of(totals), GROUP_WORDS):
            passages = Sequences.of(uncertain.passages[run])
            states = all_states(list(self.encoder(passages)), self._threads)
            inside = (places >= totals[run.start]) & (places < totals[run.stop])
            hidden = self.tagger.hidden(states[places[inside] - totals[run.start]])
            logits[inside] = self._ends.logits(hidden)
            each = np.split(states, passages.offsets[1:-1])
            self._reviewed = dict(zip(map(tuple, uncertain.passages[run]), each, strict=True))
        return np.stack([uncertain.logits, logits, np.ones(len(logits))], axis=1)
