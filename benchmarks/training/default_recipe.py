"""What each part of the default recipe gains on small treebanks, in dev LAS from raw text.

    python -m benchmarks.training.default_recipe [ud/sv_talbanken ...] [--words N] [--only ...]

The words are spread evenly over a treebank's train part. Training is given no dev data.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from typing import Any

import arcspan
from benchmarks.common import add_output_options, corpus, markdown, positive, publish

TREEBANKS = ["ud/sv_talbanken", "ud/ko_gsd"]
RELATED = {"ud/sv_talbanken": "ud/da_ddt", "ud/da_ddt": "ud/sv_talbanken"}
SHORT = {"training.updates": 800, "recurrent.layers": 2}
NO_SWAPS = {"recurrent.word_swaps": 0, "recurrent.subtree_swaps": 0}
VARIANTS: dict[str, dict[str, Any]] = {
    "plain": SHORT | NO_SWAPS | {"training.learning_rate": 8e-3},
    "recombined": SHORT,
    "subwords": SHORT | {"recurrent.subwords": "FacebookAI/xlm-roberta-base"},
    "related": SHORT,  # with as many words of a related language
    "default": {},
}
MIXED = {"training.mixed_precision": True, "tokenizer.training.mixed_precision": True}


def sample(treebank: str, words: int) -> dict[str, Any]:
    train = corpus(f"{treebank}/train.conllu.gz")
    total = sum(len(each) for document in arcspan.read(train) for each in document.sentences)
    return {"path": str(train), "share": min(words / total, 1)}


def dev_score(treebank: str, words: int, variant: str) -> float | None:
    config, settings = {"train": [sample(treebank, words)]}, VARIANTS[variant]
    if variant == "related":
        if treebank not in RELATED:
            return None
        config["train"].append(sample(RELATED[treebank], words))
    with tempfile.TemporaryDirectory() as folder:
        nlp = arcspan.train(config=config, settings=MIXED | settings, output=Path(folder) / "model")
        return round(arcspan.evaluate(nlp, corpus(f"{treebank}/dev.conllu.gz"))["LAS"], 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebanks", nargs="*", default=TREEBANKS)
    parser.add_argument("--words", type=positive, default=20_000)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    add_output_options(parser)
    options = parser.parse_args()
    result = {
        name: {each: dev_score(each, options.words, name) for each in options.treebanks}
        for name in options.only
    }
    rows = [
        [name, *(f"{x:.2f}" if x else "" for x in row.values())] for name, row in result.items()
    ]
    publish(
        result, markdown([["Variant", *options.treebanks], *rows]), options.json, options.output
    )


if __name__ == "__main__":
    main()
