"""Score models on the English treebanks.

    python -m benchmarks.pretrained.accuracy en-fast en-accurate --split dev

Dependencies are parsed from raw text and scored by the official scorer, udtools. Constituents,
entities and confidences are scored on gold words. Choose models with `--split dev`; the test sets,
which alone include MCTB and the WSJ sample, are for reporting.
"""

from __future__ import annotations

import argparse
import gzip
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from udtools import udeval

import arcspan
from arcspan.document import Document, Sentence, normalise
from arcspan.formats import read_sentences
from arcspan.scoring import score_brackets, score_confidence
from arcspan.store.folder import ModelFolder
from benchmarks.common import add_output_options, corpus, markdown, model_name, positive, publish

UD_METRICS = (
    *("Words", "Sentences", "Tokens", "UPOS", "XPOS", "UFeats", "Lemmas"),
    *("UAS", "LAS", "EULAS", "ELAS"),
)
NEWER_LABELS = ("NML", "NX", "NAC")  # where the older and newer Penn guidelines differ
DEPENDENCY_SETS = {"EWT": "ud/en_ewt/{split}.conllu.gz", "GUM": "gum/{split}.conllu.gz"}
MCTB_GENRES = ("dialogue", "forum", "review")
CORPORA = ("EWT", "GUM", "MASC", "CRAFT", "WSJ", "MCTB", "UNER")

Scores = dict[str, float]
Record = dict[str, Any]


class TreeSet(NamedTuple):
    corpus: str
    file: str
    ignore_labels: tuple[str, ...] = ()


def tree_sets(split: str) -> dict[str, TreeSet]:
    sets = {
        "MASC": TreeSet("MASC", f"const/masc/{split}.trees.gz"),
        "GUM": TreeSet("GUM", f"gum/{split}.trees.gz"),
        "CRAFT": TreeSet("CRAFT", f"const/craft/{split}.trees.gz"),
    }
    if split == "test":
        sets["WSJ sample"] = TreeSet("WSJ", "const/ptb-sample/test.mrg.gz", NEWER_LABELS)
        for genre in MCTB_GENRES:
            file = f"const/mctb/test-{genre}.trees.gz"
            sets[f"MCTB {genre}"] = TreeSet("MCTB", file, NEWER_LABELS)
    return sets


def score_from_raw_text(nlp: arcspan.Parser, path: Path) -> Scores:
    parsed = nlp(Document.from_sentences(read_sentences(path)).text, enhanced=True)
    with tempfile.TemporaryDirectory() as folder:
        gold, system = Path(folder, "gold.conllu"), Path(folder, "system.conllu")
        gold.write_bytes(gzip.decompress(path.read_bytes()))
        arcspan.write([parsed], system)
        official = udeval.evaluate(*(udeval.load_conllu_file(str(x)) for x in (gold, system)))
    return {name: 100 * official[name].f1 for name in UD_METRICS}


def parse_gold_words(nlp: arcspan.Parser, path: Path) -> tuple[list[Sentence], list[Sentence]]:
    gold = list(filter(len, map(normalise, read_sentences(path))))
    return gold, nlp(Document.from_sentences(gold)).sentences


def confidence_scores(
    kind: str, gold: list[Sentence], found: list[Sentence], ignore_labels: tuple[str, ...] = ()
) -> Scores:
    report = score_confidence(gold, found, ignore_labels=ignore_labels)
    return {name.removeprefix(kind): report[name] for name in report if name.startswith(kind)}


def measure(nlp: arcspan.Parser, split: str, only: list[str]) -> Iterator[tuple[str, str, Scores]]:
    """Each result, with its table and its row."""
    for name, file in DEPENDENCY_SETS.items():
        if name in only:
            path = corpus(file.format(split=split))
            yield "dependencies", name, score_from_raw_text(nlp, path)
            parsed = parse_gold_words(nlp, path)
            if name == "EWT":
                yield "confidence", "EWT arcs", confidence_scores("Arc", *parsed)
            yield "confidence", f"{name} sentences", confidence_scores("Sentence", *parsed)
    (sample,) = nlp([["Yes"]]).sentences
    if sample.words[0].ner and "UNER" in only:
        gold, found = parse_gold_words(nlp, corpus(f"ner/uner/en_ewt/{split}.iob2.gz"))
        report = arcspan.score(*map(Document.from_sentences, (gold, found)))
        yield "entities", "UNER", {x: report[f"Entity{x}"] for x in ("Precision", "Recall", "F1")}
        yield "confidence", "UNER entities", confidence_scores("Entity", gold, found)
    if sample.constituency is None:
        return
    mctb_gold, mctb_found, mctb_scores = [], [], []
    for name, each in tree_sets(split).items():
        if each.corpus not in only:
            continue
        gold, found = parse_gold_words(nlp, corpus(each.file))
        f1 = score_brackets(gold, found, ignore_labels=each.ignore_labels)["F1"]
        yield "constituents", name, {"F1": f1}
        if each.corpus == "MASC":
            yield "confidence", "MASC phrases", confidence_scores("Phrase", gold, found)
        elif each.corpus == "MCTB":
            mctb_gold += gold
            mctb_found += found
            mctb_scores.append(f1)
    if mctb_scores:
        yield "constituents", "MCTB mean", {"F1": mean(mctb_scores)}
        pooled = confidence_scores("Phrase", mctb_gold, mctb_found, NEWER_LABELS)
        yield "confidence", "MCTB phrases", pooled


def score_model(model: str, options: argparse.Namespace) -> Record:
    nlp = arcspan.load(model, threads=options.threads)
    record: Record = {"megabytes": round(ModelFolder.open(model).size / 1e6, 2)}
    for table, row, scores in measure(nlp, options.split, options.only):
        rounded = {name: round(value, 4) for name, value in scores.items()}
        record.setdefault(table, {})[row] = rounded
        print(f"{model}: {table}: {row}: {rounded}", file=sys.stderr)
    return record


def render(result: Record) -> str:
    models, split = result["models"], result["split"]
    tables = []
    for key, title, digits in (
        ("dependencies", f"From raw text, {split}", 2),
        ("constituents", f"On gold words, {split}", 2),
        ("entities", f"Entities on gold words, {split}", 2),
        ("confidence", f"Confidence on gold words, {split}", 3),
    ):
        cells: dict[str, dict[str, str]] = {}
        for name, model in models.items():
            for row, scores in model.get(key, {}).items():
                for metric, value in scores.items():
                    cells.setdefault(f"{row} {metric}", {})[name] = f"{value:.{digits}f}"
        rows = [[row, *(found.get(name, "") for name in models)] for row, found in cells.items()]
        if rows:
            tables.append([[title, *models], *rows])
    sizes = [f"{model['megabytes']:.1f} MB" for model in models.values()]
    tables.append([["", *models], ["Size", *sizes]])
    return "\n\n".join(map(markdown, tables))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("models", nargs="*", default=["en-fast"], metavar="MODEL", help="names or folders")
    add("--split", choices=("dev", "test"), default="test", help="default: %(default)s")
    add("--only", nargs="+", choices=CORPORA, default=CORPORA, help="default: all corpora")
    add("--threads", type=positive, metavar="N", help="default: as arcspan.load")
    add_output_options(parser)
    options = parser.parse_args()
    if len(set(map(model_name, options.models))) < len(options.models):
        parser.error("results are filed by name, and two of the models have the same one")
    try:
        models = {model_name(model): score_model(model, options) for model in options.models}
    except arcspan.ArcspanError as error:
        raise SystemExit(f"Error: {error}") from None
    result = {
        "benchmark": "accuracy",
        "split": options.split,
        "versions": {"arcspan": arcspan.__version__, "udtools": version("udtools")},
        "models": models,
    }
    publish(result, render(result), options.json, options.output)


if __name__ == "__main__":
    main()
