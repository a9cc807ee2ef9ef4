"""The four variants of the recursive parser, on CRAFT's sentences of at most 15 words.

Each is trained from recipes/recursive/recursive-variants.toml, with the same updates, unless
FOLDER already holds it. The score is unlabelled F1 against gold trees that are binarised as in
training, without one-word and whole-sentence spans.
"""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import get_args

import arcspan
from arcspan.families.recursive.stored import Variant
from arcspan.families.recursive.train import binary_f1
from arcspan.formats import read_sentences
from arcspan.parsing.binary_trees import Binary, binarised
from arcspan.scoring.brackets import with_words
from benchmarks.common import add_output_options, corpus, markdown, publish

RECIPE = Path(__file__).parents[2] / "recipes/recursive/recursive-variants.toml"
LONGEST = 15
BEAMS = {"global": (1, 4, 16)}


def right_branching(words: int) -> Binary:
    pairs = [(words - 2 - step, words - 1 + step) for step in range(words - 1)]
    return Binary(pairs, [()] * (2 * words - 1), [None] * words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the models, as recursive-VARIANT")
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    add_output_options(parser)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("arcspan").setLevel(logging.INFO)
    every = with_words(read_sentences(corpus(f"const/craft/{options.part}.trees.gz")))
    sentences = [sentence for sentence in every if len(sentence) <= LONGEST]
    gold, words = binarised(sentences), [sentence.columns.form for sentence in sentences]
    scores = {"right-branching": binary_f1(gold, map(right_branching, map(len, words)))}
    for variant in get_args(Variant):
        model = options.folder / f"recursive-{variant}"
        if not model.exists():
            arcspan.train(output=model, config=RECIPE, settings={"variant": variant}, resume=True)
        network = arcspan.load(model).network
        for beam in BEAMS.get(variant, (1,)):
            found = (trees[0][1] for trees in network.parse(words, beam))
            scores[variant + f", beam {beam}" * (variant in BEAMS)] = binary_f1(gold, found)
    rows = [[name, f"{score:.2f}"] for name, score in scores.items()]
    table = markdown([[f"{len(gold):,} sentences", "Unlabelled F1"], *rows])
    publish({"sentences": len(gold), "UnlabelledF1": scores}, table, options.json, options.output)


if __name__ == "__main__":
    main()
