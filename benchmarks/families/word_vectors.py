"""Score word vectors on the three test sets, or write WordNet's synonyms without the test pairs."""

from __future__ import annotations

import argparse
from pathlib import Path

import arcspan
from arcspan.families.vectors.word_lists import read_lexicon, read_test_set
from benchmarks.common import (
    add_output_options,
    corpus,
    markdown,
    model_name,
    publish,
    write_atomically,
)

TEST_SETS = {
    "WordSim-353": "lexical/wordsim353.tsv.gz",
    "SimLex-999": "lexical/simlex999.tsv.gz",
    "Analogies": "lexical/google-analogies.txt.gz",
}


def unordered(first: str, second: str) -> frozenset[str]:
    return frozenset((first.lower(), second.lower()))


def write_lexicon(options: argparse.Namespace) -> None:
    tested = {
        unordered(*item[start : start + 2])
        for name in TEST_SETS.values()
        for item in read_test_set(corpus(name)).words
        for start in range(0, len(item), 2)
    }
    pairs = list(read_lexicon(corpus("lexical/wordnet-synonyms.tsv.gz")))
    kept = [pair for pair in pairs if unordered(*pair) not in tested]
    write_atomically(options.file, "".join(f"{a}\t{b}\n" for a, b in kept).encode())
    print(f"Took {len(pairs) - len(kept):,} lines with a test pair out of {len(pairs):,}.")


def score(options: argparse.Namespace) -> None:
    results, rows = {}, [["Vectors", *TEST_SETS]]
    for model in options.models:
        vectors = arcspan.Vectors.read(model)
        reports = {name: dict(vectors.evaluate(corpus(path))) for name, path in TEST_SETS.items()}
        results[model_name(model)] = reports
        rows.append([model_name(model), *map(cell, reports.values())])
    publish(results, markdown(rows), options.json, options.output)


def cell(report: dict[str, float]) -> str:
    figure = f"{report['Spearman']:.3f}" if "Spearman" in report else f"{report['Accuracy']:.1f}"
    return f"{figure} ({report['Coverage']:.1f}%)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    lexicon = commands.add_parser("lexicon", help="write the lexicon")
    lexicon.add_argument("file", type=Path)
    lexicon.set_defaults(run=write_lexicon)
    scores = commands.add_parser("score", help="print scores, with their coverage in brackets")
    scores.add_argument("models", nargs="+", metavar="MODEL", help="a folder or a file of vectors")
    add_output_options(scores)
    scores.set_defaults(run=score)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
