"""Score the models of the languages on their treebanks, beside the peers' published scores.

    python -m benchmarks.languages.accuracy pt zh ko=models/ko --split dev

The scores are those of `arcspan evaluate`, from raw text. Entities are Universal NER's, and are
also scored on gold words, as those of English are. Choose models with `--split dev`; the test sets
are for reporting.
"""

from __future__ import annotations

from typing import Any

import arcspan
from arcspan.parsing.evaluation import evaluate_sentences
from benchmarks.common import corpus, markdown, model_name, publish
from benchmarks.languages.options import argument_parser, chosen_models
from benchmarks.languages.treebanks import TREEBANKS, sentences_of
from recipes.languages.entities import CORPORA, joined

METRICS = ("Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")
ENTITY_METRICS = {"EntityF1": "Entities", "EntityF1OnGoldWords": "Entities, gold words"}
PEERS = {"Stanza": "1.5.1 on UD 2.12", "UDPipe 2": "on UD 2.17", "UDPipe 1": "on UD 2.5"}
PUBLISHED_DECIMALS = {"Stanza": 2, "UDPipe 2": 2, "UDPipe 1": 1}
# Test LAS from raw text, as each of the peers publishes it.
PUBLISHED = {
    "pt_bosque": (87.75, 89.84, 81.9),
    "zh_gsdsimp": (70.65, 69.52, 58.7),
    "zh_gsd": (69.98, 69.46, 57.8),
    "ja_gsd": (89.29, 87.28, 73.7),
    "ko_gsd": (82.48, 84.57, 61.5),
    "tr_boun": (65.17, 67.27, None),
    "sv_talbanken": (87.85, 90.52, 78.6),
    "da_ddt": (86.61, 86.60, 76.0),
}

Record = dict[str, Any]


def score_treebank(nlp: arcspan.Parser, treebank: str, split: str) -> dict[str, float]:
    entities = treebank in CORPORA and "ner" in nlp.folder.manifest.needs
    gold = list(joined(corpus(""), treebank, split) if entities else sentences_of(treebank, split))
    report = evaluate_sentences(nlp, gold, gold_tokens=False)
    scores = {name: report[name] for name in METRICS}
    if entities:
        scores["EntityF1"] = report["EntityF1"]
        scores["EntityF1OnGoldWords"] = evaluate_sentences(nlp, gold, gold_tokens=True)["EntityF1"]
    return {name: round(value, 4) for name, value in scores.items()}


def render(result: Record) -> str:
    rows = [["Treebank", "MB", *METRICS, *PEERS, *ENTITY_METRICS.values()]]
    for treebank, record in result["treebanks"].items():
        scores = {name: f"{value:.2f}" for name, value in record["scores"].items()}
        row = [f"`{treebank}`", f"{record['megabytes']:.2f}", *(scores[name] for name in METRICS)]
        for peer, las in record["published_las"].items():
            row.append("" if las is None else f"{las:.{PUBLISHED_DECIMALS[peer]}f}")
        rows.append(row + [scores.get(name, "") for name in ENTITY_METRICS])
    peers = ", ".join(map(" ".join, PEERS.items()))
    return (
        f"{markdown(rows)}\n\nF1 from raw text, on the {result['split']} sets. "
        f"The peers' columns are their published test LAS: {peers}."
    )


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    treebanks = {}
    for code, model in chosen_models(options.languages).items():
        nlp = arcspan.load(model, threads=1)
        for treebank in TREEBANKS[code]:
            treebanks[treebank] = {
                "model": model_name(model),
                "megabytes": round(nlp.folder.size / 1e6, 2),
                "scores": score_treebank(nlp, treebank, options.split),
                "published_las": dict(zip(PEERS, PUBLISHED[treebank], strict=True)),
            }
    result = {
        "benchmark": "languages/accuracy",
        "split": options.split,
        "versions": {"arcspan": arcspan.__version__},
        "treebanks": treebanks,
    }
    publish(result, render(result), options.json, options.output)


if __name__ == "__main__":
    main()
