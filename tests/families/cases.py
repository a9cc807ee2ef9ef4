"""For each family: toy data, and settings with which it learns them in a second or two."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import toy
import toy_pairs
import toy_scenes
from families.composition import toy_trees

TOPICS = [
    "king queen man woman prince throne",
    "cat dog horse cow sheep goat",
    "coffee tea beer wine milk juice",
    "paris france rome italy london england",
]


def _writer(name, text):
    def write(folder):
        (folder / name).write_text(text, "utf-8")
        return folder / name

    return write


def _topical_text():
    """Each paragraph keeps to one topic, so that any method must find the topics."""
    random = np.random.default_rng(0)
    paragraphs = (random.choice([*TOPICS[n % 4].split(), "the"], 15) for n in range(300))
    return "".join(f"{' '.join(words).capitalize()}.\n\n" for words in paragraphs)


def _ratings():
    words = [(word, topic) for topic in TOPICS for word in topic.split()[:3]]
    return "".join(f"{a}\t{b}\t{int(x == y)}\n" for a, x in words for b, y in words if a < b)


# Each writes one kind of data into a folder, and returns its path.
KINDS: dict[str, Callable[[Path], Path]] = {
    "dependencies": _writer("toy.conllu", toy.treebank(60, trees=False)),
    "trees": _writer("toy.trees", toy.brackets(60)),
    "lines": _writer("lines.txt", "the cat sat on the mat\nthe dog lay under the old rug\n\n" * 40),
    "paragraphs": _writer("paragraphs.txt", _topical_text()),
    "ratings": _writer("ratings.tsv", _ratings()),
    "sentiment": _writer("sentiment.trees", toy_trees.sentiment_trees()),
    "pairs": lambda folder: toy_pairs.save(folder / "pairs.tsv", 60),
    "questions": _writer("questions.jsonl", toy_trees.questions()),
    "pictures": lambda folder: toy_scenes.write_tar(folder / "toy.tar.gz"),
    "bytes": lambda folder: _bytes(folder / "noise.bin"),
    "nothing": _writer("empty", ""),
    "no file": lambda folder: folder / "missing",
}


def _bytes(path):
    path.write_bytes(np.random.default_rng(0).bytes(4096))
    return path


class Case(NamedTuple):
    settings: dict[str, Any]
    train: str  # a kind of data
    learnt: Callable[[Any], bool]  # of the report on the dev data
    also: tuple[str, ...] = ()  # other kinds that it can train on or be scored on
    dev: str | None = None  # if it is not the training data
    inputs: list | None = None  # of a predictor that does not take texts


def above(floor, *metrics):
    return lambda report: min(report[name] for name in metrics) > floor


TREES = ("trees", "sentiment")
TEXT = ("lines", "paragraphs", "ratings", "pairs")
BRIEF = {"updates": 20, "evaluations": 1}
QUICK = {"epochs": 1, "min_updates": 100, "batch_words": 150, "evaluations": 1}


def _transitions(**settings):
    tagger = {"embedding": 16, "hidden": 24, "buckets": 200, "folds": 1, "training": QUICK}
    shared = {"tokenizer": "en-fast", "tagger": tagger, "training": QUICK}
    return Case(shared | settings, "dependencies", above(99, "UPOS", "Lemmas", "LAS"))


def _constituents(**settings):
    return Case(settings, "trees", above(95, "F1", "TaggingAccuracy"), ("sentiment",))


def _language_model(**settings):
    return Case(settings, "lines", lambda report: report["Perplexity"] < 1.6, TEXT)


def _neural_language_model(**settings):
    training = {"updates": 100, "batch_words": 64, "learning_rate": 0.04, "evaluations": 1}
    return _language_model(embedding=12, hidden=16, dropout=0.1, training=training, **settings)


def _vectors(**settings):
    """With ratings of 0 and 1, a rank correlation of 0.67 is the best that there is."""
    also = (*TEXT, *TREES, "dependencies")
    return Case(settings, "paragraphs", above(0.66, "Spearman"), also, "ratings")


CASES = {
    "pipeline": Case(toy.SMALL, "dependencies", above(99, "UPOS", "Lemmas", "LAS"), TREES),
    "chen-manning": _transitions(
        embedding=8, hidden=40, dropout=0.1, training=QUICK | {"learning_rate": 0.05}
    ),
    "perceptron": _transitions(bits=16, beam=2, training=QUICK | BRIEF),
    "recursive-transition": _transitions(
        embedding=8, tree=24, hidden=40, training=QUICK | {"learning_rate": 0.02}
    ),
    "recursive": _constituents(
        embedding=16, hidden=24, buckets=100, training=QUICK | {"learning_rate": 0.02}
    ),
    "pcfg": _constituents(),
    "cvg": _constituents(embedding=8, buckets=50, top_k=8, folds=3, training=BRIEF),
    "seq2seq": _constituents(**toy_pairs.SEQ2SEQ),
    "translation": Case(toy_pairs.TRANSLATION, "pairs", above(95, "BLEU")),
    "sentiment": Case(toy_trees.SENTIMENT, "sentiment", above(99, "Accuracy", "NodeAccuracy")),
    "factoid": Case(toy_trees.FACTOID, "questions", above(99, "Accuracy", "NetworkAccuracy")),
    "scene": Case(
        toy_scenes.SETTINGS,
        "pictures",
        above(90, "Accuracy"),
        inputs=[toy_scenes.scene(seed)[0] for seed in (0, 1)],
    ),
    "ngram": _language_model(order=3),
    "window-lm": _neural_language_model(window=2),
    "recurrent-lm": _neural_language_model(truncation=8),
    "word2vec": _vectors(embedding=8, sample=0, **{"training.epochs": 6}),
    "glove": _vectors(embedding=8, **{"training.epochs": 60}),
    "lsa": _vectors(embedding=5),
}


class Rows(NamedTuple):
    """A word's vector is one row of a stored tensor, in the order of the vocabulary's file."""

    tensor: str
    first: int = 0  # the row of the first word


class Summed(NamedTuple):
    """A word's vector is the sum of a stored tensor's rows for it, its affixes and its shape."""

    tensor: str
    buckets: int


NOT_IN_THIS_FAMILY = "only these families may give them"
# Where each case's model has its vectors of words, or else the reason it gives for having none.
WORD_VECTORS: dict[str, Rows | Summed | str] = {
    "pipeline": Summed("encoder.embedding.weight", toy.SMALL["recurrent.buckets"]),
    "chen-manning": Rows("embedding.weight", 2),
    "perceptron": "a perceptron weighs discrete features",
    "recursive-transition": Rows("words.weight", 1),
    "recursive": Summed("embedding.weight", CASES["recursive"].settings["buckets"]),
    "pcfg": NOT_IN_THIS_FAMILY,
    "cvg": Summed("embedding", CASES["cvg"].settings["buckets"]),
    "seq2seq": Summed("source.weight", CASES["seq2seq"].settings["buckets"]),
    "translation": NOT_IN_THIS_FAMILY,
    "sentiment": NOT_IN_THIS_FAMILY,
    "factoid": NOT_IN_THIS_FAMILY,
    "scene": NOT_IN_THIS_FAMILY,
    "ngram": NOT_IN_THIS_FAMILY,
    "window-lm": Rows("softmax.embedding", 2),
    "recurrent-lm": Rows("softmax.embedding", 2),
    "word2vec": Rows("vectors"),
    "glove": Rows("vectors"),
    "lsa": Rows("vectors"),
}
