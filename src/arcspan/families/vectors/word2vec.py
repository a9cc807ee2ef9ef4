"""word2vec (Mikolov and others, 2013) by gensim, and Yu and Dredze's (2014) joint objective.

That objective is `1/T sum_t log p(text at t) + C/N sum_i sum_(w in R_i) log p(w | w_i)`, where
`R_i` holds the words that a lexicon relates to `w_i`. Both terms are softmaxes over the same input
and output vectors, and both are trained by negative sampling, in turns throughout the run.

Departures: the text's term is skip-gram unless `variant` is `cbow`; `lexicon_weight`, the
pairs drawn for each word of text, stands for C; and a word counts as related to itself, so that two
related words predict the same words, which is what draws their input vectors together.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from msgspec import Meta, field

from arcspan.document import DataError
from arcspan.families.vectors.train import (
    Threads,
    TimeShare,
    VectorConfig,
    VectorOptimisation,
    Window,
    choose_epochs,
    choose_sample,
    export,
    report_epochs,
)
from arcspan.families.vectors.training_text import BREAK, NumberedCorpus, read_corpus
from arcspan.families.vectors.word_lists import read_lexicon
from arcspan.families.vectors.words import fold
from arcspan.kernels.arrays import Array, Ints, objects
from arcspan.kernels.compiled import compiled
from arcspan.store.folder import TrainingFile
from arcspan.system.progress import progress_bar
from arcspan.training.contract import Fit, Learner, Trained
from arcspan.training.settings import Probability, locate

_EPOCHS = 5
_BLOCK_WORDS = 2000  # shuffled as one; gensim takes at most 10,000 as a sentence
_ROUND_BLOCKS = 25  # for each thread, between two rounds of steps on the lexicon
_LAST_RATE = 0.004  # as a share of the first
_NOISE_POWER = 0.75
_NOISE_TABLE = 1 << 22

logger = logging.getLogger("arcspan")


class Config(VectorConfig):
    variant: Literal["skip-gram", "cbow"] = "skip-gram"
    window: Window = 5
    negative: Annotated[int, Meta(ge=1, le=100)] = 5
    sample: Probability = 1e-4  # words more frequent than this are subsampled; 0 keeps all
    training: VectorOptimisation = field(default_factory=VectorOptimisation)
    threads: Threads = 1  # more are faster, but results then do not repeat
    lexicon_weight: Annotated[float, Meta(gt=0, le=100)] = 0.1

    takes_lexicon: ClassVar[bool] = True


class TrainingData(NamedTuple):
    corpus: NumberedCorpus
    related: Ints  # [pairs, 2]; empty without a lexicon


@compiled(fastmath=True)
def lexicon_steps(pairs: Array, noise: Array, inputs: Array, outputs: Array, rate: float) -> None:
    """For each word and related word, a step up `log s(o_related . i) + sum log s(-o_noise . i)`.

    `s` is the logistic function, and `noise` holds some words for each pair.
    """
    size = inputs.shape[1]
    change = np.empty(size, inputs.dtype)
    for entry in range(len(pairs)):
        word, related = inputs[pairs[entry, 0]], pairs[entry, 1]
        change[:] = 0
        for draw in range(-1, noise.shape[1]):
            row = related if draw < 0 else noise[entry, draw]
            if draw >= 0 and row == related:
                continue
            output, score = outputs[row], np.float32(0)
            for unit in range(size):
                score += word[unit] * output[unit]
            clipped: Any = max(min(score, 30.0), -30.0)
            probability = 1 / (1 + np.exp(-clipped))
            step = np.float32(rate * ((draw < 0) - probability))
            for unit in range(size):
                change[unit] += step * output[unit]
                output[unit] += step * word[unit]
        for unit in range(size):
            word[unit] += change[unit]


def _related(lexicon: list[str], words: list[str], path: str) -> Ints:
    """The pairs within the vocabulary, once in each order, and each of their words with itself."""
    index = {word: row for row, word in enumerate(words)}
    pairs = np.array([index.get(word, -1) for word in lexicon], np.int64).reshape(-1, 2)
    pairs = pairs[(pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    if not len(pairs):
        raise DataError("relates no two words of the vocabulary", path)
    pairs = np.unique(np.vstack([pairs, pairs[:, ::-1]]), axis=0)
    own = np.unique(pairs)
    logger.info(f"The lexicon has {len(pairs) // 2:,} pairs among {len(own):,} known words.")
    return np.vstack([pairs, np.column_stack([own, own])])


def read(config: Config) -> tuple[TrainingData, list[TrainingFile]]:
    path = locate(config.lexicon or "")
    lexicon = list(chain.from_iterable(read_lexicon(path, config.encoding))) if path else []
    corpus, files = read_corpus(config)
    if not path:
        return TrainingData(corpus, np.empty((0, 2), np.int64)), files
    return TrainingData(
        corpus, _related(fold(lexicon, config.lowercase), corpus.words, path)
    ), files


def _rounds(
    corpus: NumberedCorpus, epochs: int, size: int, random: np.random.Generator
) -> Iterator[list[Array]]:
    for _ in range(epochs):
        blocks = corpus.blocks(_BLOCK_WORDS, random)
        while batch := list(islice(blocks, size)):
            yield batch


def _sentences(blocks: list[Array], words: Array) -> list[list[str]]:
    text = np.concatenate([np.append(block, BREAK) for block in blocks])
    ends, forms = np.flatnonzero(text == BREAK).tolist(), words[text].tolist()
    return [forms[a + 1 : b] for a, b in zip([-1, *ends], ends, strict=False) if b > a + 1]


def _noise_table(counts: Ints) -> Array:
    """Words in proportion to word2vec's distribution of negative samples."""
    totals = np.cumsum(counts**_NOISE_POWER)
    size = min(_NOISE_TABLE, 100 * len(counts))
    return np.searchsorted(totals, (np.arange(size) + 0.5) / size * totals[-1]).astype(np.int32)


def train(config: Config, data: TrainingData, fit: Fit) -> Trained:
    from gensim.models import Word2Vec

    corpus, related = data
    epochs, total = (
        choose_epochs(config.training.epochs, _EPOCHS, corpus.counts),
        int(corpus.counts.sum()),
    )
    model = Word2Vec(
        vector_size=config.embedding,
        sg=config.variant == "skip-gram",
        window=config.window,
        negative=config.negative,
        ns_exponent=_NOISE_POWER,
        sample=choose_sample(config.sample, corpus.counts),
        alpha=config.training.learning_rate,
        min_count=1,
        sorted_vocab=0,
        workers=config.threads,
        seed=config.seed % 2**32,
    )
    model.lifecycle_events = None
    model.build_vocab_from_freq(dict(zip(corpus.words, corpus.counts.tolist(), strict=True)))
    # With two generators, the text comes in the same order with a lexicon and without.
    order, draws = np.random.default_rng(config.seed).spawn(2)
    words, noise = objects(corpus.words), _noise_table(corpus.counts)
    time_share, seen, done = TimeShare(config, fit), 0, 0.0
    with progress_bar("word2vec") as show:
        for batch in _rounds(corpus, epochs, _ROUND_BLOCKS * config.threads, order):
            sentences = _sentences(batch, words)
            if not (size := sum(map(len, sentences))):
                continue
            rate = config.training.learning_rate * max(1 - done, _LAST_RATE)
            model.train(sentences, total_words=size, epochs=1, start_alpha=rate, end_alpha=rate)
            if len(related):
                pairs = draws.choice(related, max(round(size * config.lexicon_weight), 1))
                negatives = draws.choice(noise, (len(pairs), config.negative))
                # `syn1neg`, the output vectors, is not a documented attribute.
                lexicon_steps(pairs, negatives, model.wv.vectors, model.syn1neg, rate)
            seen += size
            show(done := time_share.progress(seen / (epochs * total)), f"epoch {seen / total:.1f}")
            if done >= 1:
                break
    report_epochs(seen / total, epochs)
    return export(config, corpus.words, model.wv.vectors)


LEARNER = Learner(Config, read, train)
