"""What every transition-based family does before and after it trains its own scorer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from arcspan.algorithms.transitions import NONE
from arcspan.document import DataError
from arcspan.families.adaptation import (
    Growth,
    NewRows,
    carry_over,
    extended,
    fit_new_rows,
    more_words,
)
from arcspan.families.contract import Data, Fit, Stage, Task, Trained, Treebank
from arcspan.families.dependency import trees
from arcspan.families.dependency.decoding import fit_decoding
from arcspan.families.dependency.known_tags import kin_of, with_both_tags
from arcspan.families.dependency.settings import TransitionConfig
from arcspan.families.dependency.tagger import Text, WindowTagger, train_tagger
from arcspan.families.embeddings import Vocabulary, speller_file
from arcspan.families.pipeline.examples import MISSING, Examples
from arcspan.families.pipeline.train import lexicon_files, tokenizer_files
from arcspan.runtime.arrays import Array, Batch, Ints, bounds_of, objects, ranges, runs
from arcspan.runtime.folder import Manifest, ModelFolder
from arcspan.runtime.pieces import MAX_WORDS
from arcspan.runtime.pipeline import LEMMAS, WEIGHTS
from arcspan.runtime.spelling import Speller
from arcspan.runtime.transitions.inventory import Inventory, Words
from arcspan.runtime.transitions.lemmatiser import Lemmatiser
from arcspan.runtime.transitions.parser import (
    TAGGER,
    Decoder,
    Layout,
    OpenScorer,
    Scorer,
    Stored,
    TransitionParser,
)
from arcspan.runtime.transitions.tagger import vocabulary_ids
from arcspan.runtime.weights import Weights
from arcspan.runtime.workers import spread

_TAGGER_SPREAD = 0.3  # of pretrained vectors; wide, so that training moves them little


def _universal(relations: Iterable[str | None]) -> Array:
    return objects((relation or "dep").partition(":")[0] for relation in relations)


class _Dev(NamedTuple):
    words: Words
    heads: Ints
    relations: Array


class Corpus:
    """The training sentences with the oracle's actions. `prepare` gives them their tags.

    `gold` and `silver` list sentences as often as an epoch holds them.
    """

    def __init__(self, config: TransitionConfig, data: Data) -> None:
        self._config, self._data = config, data
        if not any(bank.has("head") for bank in data.train):
            cause = "holds no dependency tree, which this family learns from"
            raise DataError(cause, data.train[0].name)
        self.init = Stored.read(data.init) if data.init else None

        def examples_of(bank: Treebank) -> Examples:
            if data.init and self.init:
                bank = with_both_tags(bank, data.init, self.init)
            return trees.complete_trees(bank)

        gold = list(map(examples_of, data.train))
        sizes = [len(part.lengths) for part in gold]
        self._dev_trees = {bank.name: examples_of(bank) for bank in data.dev}
        useless = [name for name, part in self._dev_trees.items() if not len(part.lengths)]
        if useless or not sum(sizes):
            cause = f"no sentence of at most {MAX_WORDS} words has a whole dependency tree"
            raise DataError(cause, useless[0] if useless else data.train[0].name)
        silver = list(spread(Examples.read, data.silver, config.distillation.jobs))
        self._examples = examples = Examples.join(gold + silver)
        if (examples.heads == MISSING).any():
            raise DataError("the teacher gives no dependency trees", config.teacher)
        repeats = np.repeat([bank.repeat for bank in data.train], sizes)
        self.gold = np.repeat(np.arange(sum(sizes)), repeats)
        self.silver = np.arange(sum(sizes), len(examples.lengths))
        self.bounds = bounds_of(examples.lengths)
        self.new_rows: NewRows = {}  # of the scorer, when it starts from `init`
        before = self.init.inventory if self.init else Inventory([], [])
        arcs, self.actions = trees.derive(examples, before.arcs)
        tags = extended(before.tags, trees.choose_tags(Examples.join(gold)))
        self.inventory = Inventory([tag for tag in tags if any(tag)] or tags, arcs)
        self.kin = kin_of(self.inventory.tags, before) if self.init else {}
        forms = examples.columns["form"]
        speller = Speller.count(forms.values, forms.counts(), config.words, config.tagger.buckets)
        if self.init:
            speller = self.init.speller.extended(speller)
        self._vocabulary = Vocabulary.of(speller, config.vectors, config.vector_words)
        self.speller, self.vectors = self._vocabulary
        self.vocabulary_size = 1 + len(self.speller.words)

    def _text(self, examples: Examples) -> Text:
        forms, tags = examples.columns["form"], trees.tag_ids(examples, self.inventory)
        return Text(self.speller(forms.values), forms.ids, bounds_of(examples.lengths), tags)

    def _words(self, text: Text, tags: Ints) -> Words:
        return Words(vocabulary_ids(self.speller, text.features)[text.ids], tags, text.bounds)

    def prepare(self, fit: Fit) -> None:
        """Train the tokenizer, the tagger and the lemmatiser."""
        config, tags = self._config, self.inventory.tags
        self._files = lexicon_files(config, self._data) | tokenizer_files(config, self._data, fit)
        banks = self._dev_trees
        dev = {name: self._text(bank) for name, bank in banks.items()}
        text = self._text(self._examples)
        tagger = WindowTagger(self.speller, config.tagger, len(tags))
        if config.tagger.vectors:
            self._vocabulary.start(tagger.embedding.weight, _TAGGER_SPREAD, "tagger.embedding")
        lemmatiser = trees.count_lemmas(self._examples, text.tags, tags)
        new_tags = None
        if (init := self._data.init) and self.init:
            stored = Weights.from_bytes(init.read(TAGGER))
            words_added = more_words(stored, "embedding", self.speller.size)
            tags_added = Growth(self.init.inventory.tags, tags, kin=self.kin)
            new_tags = carry_over(stored, tagger, {"embedding": words_added, "output": tags_added})
            known = msgspec.json.decode(init.read(LEMMAS), type=Lemmatiser)
            lemmatiser = trees.count_lemmas(self._examples, text.tags, tags, known)
        tagger.to(config.device)
        sentences = self.gold, self.silver
        weights, found = train_tagger(config, fit, tagger, text, dev, *sentences, new_tags)
        self.words = self._words(text, found)
        self._files |= {
            TAGGER: weights.to_bytes(),
            LEMMAS: msgspec.json.encode(lemmatiser),
            **speller_file(self.speller),
        }
        self._dev = {}
        for name, text in dev.items():
            given = (text.tags != MISSING) & (config.tagger.folds == 1)
            words = self._words(text, np.where(given, text.tags, tagger.tag_all(text)))
            labels = banks[name].columns["deprel"]
            relations = _universal(labels.values)[labels.ids]
            self._dev[name] = _Dev(words, trees.flat_heads(banks[name]), relations)

    def batches(self, sentences: Ints, words: int, random: np.random.Generator) -> list[Ints]:
        """Whole sentences in random order, for scorers that need no padding."""
        shuffled = random.permutation(sentences)
        return [shuffled[run] for run in runs(np.diff(self.bounds)[shuffled], words)]

    def select(self, sentences: Ints) -> tuple[Words, Array]:
        """Some sentences, and the oracle's actions for them."""
        _, rows, bounds = Batch.of(self.bounds, sentences)
        places = ranges(2 * self.bounds[sentences], 2 * np.diff(bounds))
        return Words(self.words.ids[rows], self.words.tags[rows], bounds), self.actions[places]

    def fit(self, fit: Fit, task: Callable[[Ints, int], Task], share: float = 1.0) -> None:
        """Learn from the teacher's trees, if any, then from the gold ones, in `share` of the time.

        `task` takes the sentences and the words in a batch.
        """
        first, then = self._config.distillation, self._config.training
        stages = [Stage("training", task(self.gold, then.batch_words), then, share, False)]
        if len(self.silver):
            both = task(np.concatenate([self.gold, self.silver]), first.batch_words)
            stages.insert(0, Stage("distillation", both, first, 0.9 * share, False))
        fit_new_rows(fit, stages[-1], self.new_rows)
        for stage in stages:
            fit(stage._replace(fresh=stage is stages[0] and not self.init))

    def scores(self, scorer: Scorer, beam: int, normalise: bool) -> dict[str, float]:
        """LAS on the words of each dev file, with tags of the kind that the parser learns from."""
        decoder, scores = Decoder(scorer, self.inventory, beam, normalise), {}
        for name, dev in self._dev.items():
            heads, relations = decoder(dev.words)
            labelled = (_universal(relations) == dev.relations) | (heads == NONE)
            scores[f"{name} LAS"] = 100 * float(np.mean((heads == dev.heads) & labelled))
        return scores

    def export(
        self, open_scorer: OpenScorer, weights: Weights, beam: int, normalise: bool, options: Any
    ) -> Trained:
        """The stored model, with the rules that it is to obey."""
        layout = Layout(self.speller.buckets, beam, normalise, msgspec.to_builtins(options))
        files, labels = (
            self._files | {WEIGHTS: weights.to_bytes()},
            msgspec.to_builtins(self.inventory),
        )
        manifest = Manifest(family="", network=msgspec.to_builtins(layout), labels=labels)
        parser = TransitionParser(open_scorer, ModelFolder(Path(), manifest, files), threads=1)
        layout.decoding = fit_decoding(parser.with_decoding, self._data, normalise)
        return Trained(files, msgspec.to_builtins(layout), labels)


class TransitionTask:
    """A stage over some sentences of a corpus; by default its batches are whole sentences."""

    def __init__(self, corpus: Corpus, sentences: Ints, batch_words: int) -> None:
        self.corpus, self.sentences, self.batch_words = corpus, sentences, batch_words

    def batches(self, random: np.random.Generator) -> list[Ints]:
        return self.corpus.batches(self.sentences, self.batch_words, random)
