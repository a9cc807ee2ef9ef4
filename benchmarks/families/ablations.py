"""Chen and Manning's ablations: train variants of their recipe, and score them on dev.

Every variant takes the same updates, but `global` adds a stage of global training. A model that
FOLDER already holds is not trained again.
"""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import Any

import arcspan
from benchmarks.common import add_output_options, corpus, markdown, publish

RECIPE = Path(__file__).parents[2] / "recipes/transition/chen-manning.toml"
VECTORS = "vectors.bin"  # in FOLDER, from train_vectors.py
VARIANTS: dict[str, dict[str, Any]] = {
    "cube": {},
    "tanh": {"activation": "tanh"},
    "logistic": {"activation": "logistic"},
    "relu": {"activation": "relu"},
    "no-tags": {"tags": False},
    "no-labels": {"labels": False},
    "pretrained": {"vectors": VECTORS},
    "global": {"beam": 8},
}
BEAMS = {"cube": (1, 8), "global": (8,)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"for the models; it holds {VECTORS}")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--tokenizer", default="en-fast", help="no score depends on it")
    add_output_options(parser)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("arcspan").setLevel(logging.INFO)
    dev, result = corpus("ud/en_ewt/dev.conllu.gz"), {}
    for name in options.only:
        model, settings = options.folder / name, VARIANTS[name] | {"tokenizer": options.tokenizer}
        if "vectors" in settings:
            settings["vectors"] = options.folder / VECTORS
        if not model.exists():
            arcspan.train(output=model, config=RECIPE, settings=settings, resume=True)
        for beam in BEAMS.get(name, (1,)):
            nlp = arcspan.load(model, beam=beam)
            reports = {
                "gold tags": arcspan.evaluate(nlp, dev, gold_tags=True),
                "own tags": arcspan.evaluate(nlp, dev, gold_tokens=True),
            }
            result[name + f", beam {beam}" * (beam > 1)] = {
                f"{score}, {tags}": round(report[score], 2)
                for tags, report in reports.items()
                for score in ("UAS", "LAS")
            }
    rows = [[name, *(f"{x:.2f}" for x in scores.values())] for name, scores in result.items()]
    headings = ["Variant", *next(iter(result.values()))]
    publish(result, markdown([headings, *rows]), options.json, options.output)


if __name__ == "__main__":
    main()
