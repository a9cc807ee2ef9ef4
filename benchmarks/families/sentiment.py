"""Sentiment models on the SST: on its own trees, and from raw text that arcspan parses.

python -m benchmarks.families.sentiment MODEL [MODEL ...]
"""

from __future__ import annotations

import argparse
import re
import time

import numpy as np

import arcspan
from arcspan.families.composition.sentiment import score_sentiment
from arcspan.families.composition.sentiment_trees import BinaryTree, read_trees
from benchmarks.common import add_output_options, corpus, markdown, model_name, publish

COLUMNS = ("Accuracy", "BinaryAccuracy", "NodeAccuracy", "RawAccuracy", "RawBinaryAccuracy")
SPACING = [
    (r" (n't|'s|'re|'ve|'ll|'d|'m)\b", r"\1"),
    (r" ([.,;:!?)%']|$)", r"\1"),
    (r"([($`]) ", r"\1"),
    (r"``|''", '"'),
    (r"\\", ""),
]


def raw_text(words: list[str]) -> str:
    """The words as someone would have typed them."""
    text = " ".join(words)
    for pattern, replacement in SPACING:
        text = re.sub(pattern, replacement, text)
    return text


def measure(folder: str, part: str) -> dict[str, float]:
    model, path = arcspan.load(folder, threads=1), corpus(f"sst/{part}.trees.gz")
    trees = list(map(BinaryTree.of, read_trees(path, None)))
    texts = [raw_text(tree.words) for tree in trees]
    model(texts[0])  # loads the parser
    began = time.perf_counter()
    found = [np.array([each["probabilities"]]) for each in model.pipe(texts)]
    speed = sum(len(tree.words) for tree in trees) / (time.perf_counter() - began)
    raw = score_sentiment(zip((tree.labels[-1:] for tree in trees), found, strict=True))
    scores = dict(model.evaluate(path)) | {f"Raw{name}": raw[name] for name in COLUMNS[:2]}
    return scores | {"WordsPerSecond": speed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    add_output_options(parser)
    options = parser.parse_args()
    results = {model_name(model): measure(model, options.part) for model in options.models}
    rows = [
        [name, *(f"{scores[key]:.1f}" for key in COLUMNS), f"{scores['WordsPerSecond']:,.0f}"]
        for name, scores in results.items()
    ]
    table = markdown([["Model", *COLUMNS, "Words/s"], *rows])
    publish(results, table, options.json, options.output)


if __name__ == "__main__":
    main()
