"""How well the rules for enhanced dependencies do from gold trees.

    python -m benchmarks.pretrained.enhanced

The scores are those of the official scorer, udtools. Errors are those that the official validator
finds in the enhanced graphs at level 5. The baseline copies each basic arc into DEPS.
"""

from __future__ import annotations

import argparse
import io
from collections import Counter
from typing import Any

from udtools import udeval
from udtools.incident import Error, TestClass
from udtools.validator import Validator

from arcspan.document import Document, Sentence
from arcspan.enhanced import enhance
from arcspan.formats import read_sentences
from benchmarks.common import add_output_options, corpus, markdown, publish


def conllu(sentences: list[Sentence]) -> str:
    return Document.from_sentences(sentences).to_conllu()


def scores(gold: str, system: str) -> dict[str, float]:
    found = udeval.evaluate(*(udeval.load_conllu(io.StringIO(x), "-", {}) for x in (gold, system)))
    return {name: round(100 * found[name].f1, 2) for name in ("ELAS", "EULAS")}


def validator_errors(text: str) -> Counter[str]:
    state = Validator(lang="en", level=5, output=None).validate_file_handle(io.StringIO(text))
    errors = (each for each in state.error_tracker if isinstance(each, Error))
    return Counter(
        x.testid for x in errors if x.testclass == TestClass.ENHANCED or "deps" in x.testid
    )


def measure(part: str) -> dict[str, Any]:
    sentences = list(read_sentences(corpus(f"ud/en_ewt/{part}.conllu.gz")))
    gold = conllu(sentences)
    for sentence in sentences:
        sentence.columns.deps = [f"{word.head}:{word.deprel}" for word in sentence.words]
        sentence.empty_nodes = []
    baseline = scores(gold, conllu(sentences))
    for sentence in sentences:
        enhance(sentence)
    system = conllu(sentences)
    return {"rules": scores(gold, system), "baseline": baseline, "errors": validator_errors(system)}


def table(results: dict[str, Any]) -> str:
    rows = [["EWT, from gold trees", "ELAS", "EULAS", "Baseline ELAS", "Validator errors"]]
    for part, result in results.items():
        figures = *result["rules"].values(), result["baseline"]["ELAS"]
        rows.append([part, *(f"{x:.2f}" for x in figures), str(result["errors"].total())])
    return markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_output_options(parser)
    arguments = parser.parse_args()
    results = {part: measure(part) for part in ("dev", "test")}
    result = {"benchmark": "enhanced", "parts": results}
    publish(result, table(results), arguments.json, arguments.output)


if __name__ == "__main__":
    main()
