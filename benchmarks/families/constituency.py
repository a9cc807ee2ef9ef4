"""Constituency parsers of any family on CRAFT: labelled F1, and words a second on one thread.

python -m benchmarks.families.constituency models/pcfg models/cvg

Each model parses the gold words of the sentences of at most 40 words once, after a warm-up. The
results already in the output file stay and are shown too, so models can be run one at a time.
"""

from __future__ import annotations

import argparse
import json
import time
from typing import Any

import arcspan
from arcspan.document import Document, Sentence, normalise
from arcspan.formats import read_sentences
from arcspan.parsing.parser import blank
from benchmarks.common import (
    add_output_options,
    corpus,
    machine,
    markdown,
    model_name,
    positive,
    publish,
)

WARM_UP = 20  # sentences
COLUMNS = {
    "family": ("Family", ""),
    "F1": ("F1", ".1f"),
    "TaggingAccuracy": ("Tags", ".1f"),
    "words_per_second": ("Words/s", ",.0f"),
}


def sentences(part: str, max_words: int) -> list[Sentence]:
    trees = map(normalise, read_sentences(corpus(f"const/craft/{part}.trees.gz")))
    return [sentence for sentence in trees if 0 < len(sentence) <= max_words]


def measure(model: str, gold: list[Sentence]) -> dict[str, Any]:
    parser = arcspan.load(model, threads=1)
    words = Document.from_sentences(map(blank, gold))
    parser([sentence.columns.form for sentence in gold[:WARM_UP]])
    began = time.perf_counter()
    found = parser(words)
    seconds = time.perf_counter() - began
    report = arcspan.score(Document.from_sentences(gold), found)
    return {
        "family": parser.folder.manifest.family,
        **{key: round(report[key], 2) for key in ("F1", "UnlabelledF1", "TaggingAccuracy")},
        "words_per_second": round(sum(map(len, gold)) / seconds),
        "machine": machine(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--max-words", type=positive, default=40)
    add_output_options(parser)
    options = parser.parse_args()
    gold = sentences(options.part, options.max_words)
    data = {"part": options.part, "max_words": options.max_words, "sentences": len(gold)}
    models = {}
    if options.output and options.output.exists():
        earlier = json.loads(options.output.read_text())
        if earlier.get("data") != data:
            parser.error(f"{options.output} holds results on other data")
        models = earlier["models"]
    models |= {model_name(model): measure(model, gold) for model in options.models}
    rows = [["Model", *(heading for heading, _ in COLUMNS.values())]]
    for name, result in models.items():
        rows.append([name, *(format(result[key], spec) for key, (_, spec) in COLUMNS.items())])
    publish({"data": data, "models": models}, markdown(rows), options.json, options.output)


if __name__ == "__main__":
    main()
