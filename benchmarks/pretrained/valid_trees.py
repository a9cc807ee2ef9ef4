"""Whether a model's analyses obey UD's rules, and whether its two trees agree.

    python -m benchmarks.pretrained.valid_trees en-fast en-greedy --text raw/onestopenglish.txt.gz

Errors are those of the official validator, udtools, at level 3; its warnings are not counted. An
argument is a subject (clausal ones too), object or oblique, and reaches from the first word of its
subtree to the last. Crossing arcs are counted on the gold words of EWT's dev set.
"""

from __future__ import annotations

import argparse
import gzip
import io
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Any

from udtools.incident import Error
from udtools.validator import Validator

import arcspan
from arcspan.document import Document, Sentence
from arcspan.formats import read_sentences
from arcspan.formats.conllu_writer import format_sentence
from arcspan.formats.options import WriteOptions
from benchmarks.common import add_output_options, corpus, markdown, model_name, positive, publish

ARGUMENTS = ("nsubj", "csubj", "obj", "iobj", "obl")


def paragraphs(path: Path, words: int, skip: int) -> list[str]:
    """Lines of about so many words in all, spread evenly over a file, from line `skip`."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        lines = [line.strip() for line in file if line.strip()]
    return lines[skip :: max(sum(len(line.split()) for line in lines) // words, 1)]


def validator_errors(
    sentences: Iterable[Sentence], language: str = "ud", lowest_level: int = 3
) -> Counter[str]:
    validator = Validator(lang=language, level=3, output=None)
    text = "".join(format_sentence(sentence, WriteOptions()) for sentence in sentences)
    state = validator.validate_file_handle(io.StringIO(text))
    errors = (x for x in state.error_tracker if isinstance(x, Error))
    return Counter(x.testid for x in errors if lowest_level <= x.level <= 3)


def argument_crosses(sentence: Sentence, punctuation: bool) -> bool:
    heads, tree = sentence.columns.head, sentence.brackets
    relations = [(name or "").partition(":")[0] for name in sentence.columns.deprel]
    below: dict[int, list[int]] = {x: [] for x, name in enumerate(relations) if name in ARGUMENTS}
    for word, relation in enumerate(relations):
        above = word if punctuation or relation != "punct" else -1
        while above >= 0:
            below.get(above, []).append(word)
            above = (heads[above] or 0) - 1
    return tree is not None and any(
        words[0] < start <= words[-1] < end - 1 or start < words[0] < end <= words[-1]
        for words in below.values()
        for start, end in zip(tree.starts, tree.ends, strict=True)
    )


def has_crossing_arcs(sentence: Sentence) -> bool:
    arcs = sorted(sorted((word.id, word.head or 0)) for word in sentence.words)
    return any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))


def on_text(nlp: Any, texts: list[str]) -> dict[str, Any]:
    documents = (Document(text, id=str(x), segmentation="none") for x, text in enumerate(texts))
    sentences = [sentence for document in nlp.pipe(documents) for sentence in document.sentences]
    errors, size = validator_errors(sentences), len(sentences)
    result = {
        "sentences": size,
        "errors_per_1000": round(1000 * errors.total() / size, 1),
        "by_kind": {kind: round(1000 * count / size, 1) for kind, count in errors.most_common()},
    }
    if sentences[0].brackets:
        for key, marks in (("argument_crosses", True), ("without_punctuation", False)):
            result[key] = round(100 * sum(argument_crosses(s, marks) for s in sentences) / size, 2)
    return result


def on_treebank(nlp: Any, gold: list[Sentence]) -> dict[str, int]:
    parsed = nlp([sentence.columns.form for sentence in gold]).sentences
    wanted, found = ([has_crossing_arcs(s) for s in side] for side in (gold, parsed))
    both = sum(a and b for a, b in zip(wanted, found, strict=True))
    return {"gold": sum(wanted), "parsed": sum(found), "both": both}


def tables(results: dict[str, Any]) -> str:
    rows = [["Model, text", "Sentences", "Errors per 1,000", "Argument crosses, %", "No marks, %"]]
    arcs = [["Sentences with crossing arcs, EWT dev", "Gold", "Parsed", "Both"]]
    kinds = [["Model, text, kind of error", "Per 1,000"]]
    keys = ("sentences", "errors_per_1000", "argument_crosses", "without_punctuation")
    for model, result in results.items():
        arcs.append([model, *map(str, result["crossing_arcs"].values())])
        for name, text in result["texts"].items():
            rows.append([f"{model}, {name}", *(str(text.get(key, "")) for key in keys)])
            kinds += [[f"{model}, {name}, {x}", str(y)] for x, y in text["by_kind"].items()]
    return "\n\n".join(markdown(table) for table in (rows, arcs, kinds) if table[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", metavar="MODEL", help="a name or a folder")
    parser.add_argument(
        "--text",
        nargs="+",
        default=["raw/onestopenglish.txt.gz"],
        metavar="FILE",
        help="one paragraph a line; a path, or a name below $ARCSPAN_DATA",
    )
    parser.add_argument("--words", type=positive, default=50_000, help="about so many of each text")
    parser.add_argument("--skip", type=int, default=0, help="lines to skip, for another sample")
    add_output_options(parser)
    arguments = parser.parse_args()
    paths = [Path(name) if Path(name).is_file() else corpus(name) for name in arguments.text]
    texts = {x.name.split(".")[0]: paragraphs(x, arguments.words, arguments.skip) for x in paths}
    gold = list(read_sentences(corpus("ud/en_ewt/dev.conllu.gz")))
    results = {}
    for model in arguments.models:
        nlp = arcspan.load(model)
        results[model_name(model)] = {
            "texts": {name: on_text(nlp, lines) for name, lines in texts.items()},
            "crossing_arcs": on_treebank(nlp, gold),
        }
    result = {"benchmark": "valid_trees", "models": results}
    publish(result, tables(results), arguments.json, arguments.output)


if __name__ == "__main__":
    main()
