"""What a hundred corrected sentences gain, when they are picked by confidence and at random.

    python -m benchmarks.training.picking [--seeds N]

The model has not seen the pool, whose gold annotation stands in for the annotator. The score is LAS
on the dev file's gold words.
"""

from __future__ import annotations

import argparse
import random
import tempfile
from itertools import accumulate
from pathlib import Path
from statistics import mean

import arcspan
from arcspan import Sentence
from arcspan.formats import read_sentences
from benchmarks.common import corpus, markdown, positive

CASES = {  # a model, with its pool and its dev file
    "da": ("ud/sv_talbanken/train.conllu.gz", "ud/sv_talbanken/dev.conllu.gz"),
    "en-fast": ("gum/train-nc.conllu.gz", "gum/dev.conllu.gz"),
}
SETTINGS = {"default": {}, "strong": {"epochs": 30, "learning_rate": 0.001}}
PICKED, LONGEST = 100, 40

Pair = tuple[Sentence, Sentence]  # the gold, and the parse


def las(parser: arcspan.Parser, dev: Path) -> float:
    return arcspan.evaluate(parser, dev, gold_tokens=True)["LAS"]


def adapted_las(model: str, picked: list[Pair], dev: Path, seed: int, settings: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        path, output = Path(name) / "corrected.conllu", Path(name) / "adapted"
        arcspan.write((gold for gold, _ in picked), path)
        config = {"seed": seed, "tokenizer": model, "training": SETTINGS[settings]}
        return las(arcspan.train(init=model, train=path, config=config, output=output), dev)


def words(picked: list[Pair]) -> int:
    return sum(len(gold) for gold, _ in picked)


def wrong_arcs(picked: list[Pair]) -> int:
    return sum(
        (wanted.head, wanted.deprel) != (found.head, found.deprel)
        for gold, parse in picked
        for wanted, found in zip(gold.words, parse.words, strict=True)
    )


def ways(pool: list[Pair], seed: int) -> dict[str, list[Pair]]:
    doubtful = sorted(pool, key=lambda pair: pair[1].confidence)[:PICKED]
    shuffled, budget = random.Random(seed).sample(pool, len(pool)), words(doubtful)
    count = sum(total <= budget for total in accumulate(len(gold) for gold, _ in shuffled))
    return {
        "100 at random": shuffled[:PICKED],
        "100 of lowest confidence": doubtful,
        "As many words at random": shuffled[:count],
    }


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--seeds", type=positive, default=3)
    seeds = range(options.parse_args().seeds)
    for model, files in CASES.items():
        nlp, (train, dev) = arcspan.load(model), map(corpus, files)
        gold = [each for each in read_sentences(train) if len(each) <= LONGEST]
        pool = list(zip(gold, nlp(gold).sentences, strict=True))
        picks = [ways(pool, seed) for seed in seeds]
        rows = [[model, "Words", "Wrong arcs", *(f"LAS, {name}" for name in SETTINGS)]]
        rows.append(["None", "", "", *[f"{las(nlp, dev):.1f}"] * len(SETTINGS)])
        for way in picks[0]:
            runs = [each[way] for each in picks]
            rows.append([way, *(f"{mean(map(count, runs)):,.0f}" for count in (words, wrong_arcs))])
            for name in SETTINGS:
                score = mean(adapted_las(model, runs[seed], dev, seed, name) for seed in seeds)
                rows[-1].append(f"{score:.1f}")
        print(markdown(rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
