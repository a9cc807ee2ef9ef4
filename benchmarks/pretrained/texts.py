"""The texts that the speed benchmarks parse. A word is what white space separates."""

from __future__ import annotations

import gzip
import random
from collections.abc import Iterable

import arcspan
from benchmarks.common import corpus

TREEBANKS = ("gum", "ud/en_ewt")  # fifteen genres of edited text and speech, and five of the web


def count_words(texts: Iterable[str]) -> int:
    return sum(len(text.split()) for text in texts)


def held_out(split: str, words: int, by_sentence: bool = False) -> list[str]:
    """Paragraphs or sentences of a split's raw text, with an equal share of each treebank.

    No model was trained or distilled on the `dev` and `test` splits.
    """
    generator, sample = random.Random(0), []
    for treebank in TREEBANKS:
        documents = list(arcspan.read(corpus(f"{treebank}/{split}.conllu.gz")))
        if by_sentence:
            texts = [sentence.text for each in documents for sentence in each.sentences]
        else:
            texts = [paragraph for each in documents for paragraph in each.text.split("\n\n")]
        sample += _take(_shuffled(texts, generator), words / len(TREEBANKS))
    generator.shuffle(sample)
    return sample


def raw_samples(sizes: list[int]) -> list[list[str]]:
    """Disjoint samples of about these many words, each with an equal share of every raw genre.

    There is far more of this text, but the models were distilled on most of it.
    """
    generator = random.Random(0)
    files = sorted(corpus("raw").glob("*.txt.gz"))
    if not files:
        raise SystemExit(f"{corpus('raw')} holds no *.txt.gz file.")
    samples: list[list[str]] = [[] for _ in sizes]
    for path in files:
        paragraphs = _shuffled(gzip.decompress(path.read_bytes()).decode().split("\n"), generator)
        for sample, size in zip(samples, sizes, strict=True):
            sample += _take(paragraphs, size / len(files))
    for sample in samples:
        generator.shuffle(sample)
    return samples


def _shuffled(texts: Iterable[str], generator: random.Random) -> list[str]:
    distinct = list(dict.fromkeys(filter(str.strip, texts)))
    generator.shuffle(distinct)
    return distinct


def _take(texts: list[str], words: float) -> list[str]:
    """Remove texts from the end of the list until they hold so many words."""
    taken = []
    while words > 0 and texts:
        taken.append(texts.pop())
        words -= len(taken[-1].split())
    return taken
