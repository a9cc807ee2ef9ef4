"""Variants of the encoder-decoder at equal updates: parsers on CRAFT's dev set, and translation
on Multi30k's test set. A model that FOLDER already holds is not trained again.
"""

from __future__ import annotations

import argparse
import gzip
import logging
from pathlib import Path
from typing import Any

import arcspan
from arcspan.document import normalise
from arcspan.formats import read_sentences
from benchmarks.common import add_output_options, corpus, markdown, publish, write_atomically

RECIPES = Path(__file__).parents[2] / "recipes/seq2seq"
MAX_WORDS = 40
VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "seq2seq": {name: {"variant": name} for name in ("plain", "stack", "attention")},
    "translation": {
        "forwards": {"variant": "plain", "reverse": False},
        "plain": {"variant": "plain"},
        "attention": {},
    },
}


def pairs(part: str, folder: Path) -> Path:
    """Multi30k's English and French lines, joined by tabs."""
    files = (corpus(f"parallel/multi30k/{part}.{language}.gz") for language in ("en", "fr"))
    sides = (gzip.decompress(file.read_bytes()).splitlines() for file in files)
    path = folder / "multi30k" / f"{part}.tsv"
    write_atomically(path, b"".join(b"%s\t%s\n" % pair for pair in zip(*sides, strict=True)))
    return path


def parsing(model: Path, settings: dict[str, Any], beams: list[int]) -> dict[str, float]:
    if not model.exists():
        recipe = RECIPES / "seq2seq-variants.toml"
        arcspan.train(output=model, config=recipe, settings=settings, resume=True)
    dev, result = corpus("const/craft/dev.trees.gz"), {}
    words = [s.columns.form for s in map(normalise, read_sentences(dev)) if 0 < len(s) <= MAX_WORDS]
    for beam in beams:
        nlp = arcspan.load(model, beam=beam)
        result[f"F1, beam {beam}"] = arcspan.evaluate(nlp, dev, max_words=MAX_WORDS)["F1"]
        result[f"Invalid, beam {beam}"] = nlp.invalid_rate(words)
    return result


def translation(model: Path, settings: dict[str, Any], beams: list[int]) -> dict[str, float]:
    train, dev, test = (pairs(part, model.parent) for part in ("train", "dev", "test"))
    if not model.exists():
        recipe = RECIPES / "translation.toml"
        arcspan.train(
            output=model, config=recipe, train=train, dev=dev, settings=settings, resume=True
        )
    return {
        f"BLEU, beam {beam}": arcspan.evaluate(arcspan.load(model, beam=beam), test)["BLEU"]
        for beam in beams
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=VARIANTS)
    parser.add_argument("folder", type=Path, help="for the models")
    parser.add_argument("--only", nargs="+", metavar="VARIANT")
    parser.add_argument("--beams", nargs="+", type=int, default=[1], metavar="K")
    add_output_options(parser)
    options = parser.parse_args()
    variants = VARIANTS[options.family]
    if not set(options.only or ()) <= set(variants):
        parser.error(f"the variants are {', '.join(variants)}")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("arcspan").setLevel(logging.INFO)
    measure, result = parsing if options.family == "seq2seq" else translation, {}
    for name in options.only or variants:
        scores = measure(options.folder / f"{options.family}-{name}", variants[name], options.beams)
        result[name] = {key: round(value, 2) for key, value in scores.items()}
    rows = [[name, *(f"{x:.2f}" for x in scores.values())] for name, scores in result.items()]
    publish(result, markdown([["Variant", *scores], *rows]), options.json, options.output)


if __name__ == "__main__":
    main()
