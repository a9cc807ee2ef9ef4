"""What each annotation gives a PCFG on CRAFT dev, and how good its K best trees are.

python -m benchmarks.families.grammars annotations
python -m benchmarks.families.grammars oracle models/cvg
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from arcspan.document import Brackets, Sentence
from arcspan.families.grammar.annotation import AnnotatedTrees, AnnotationSettings
from arcspan.families.grammar.grammar import Grammar
from arcspan.families.grammar.train_cvg import count_errors
from arcspan.parsing.long_sentences import MAX_WORDS
from arcspan.scoring.brackets import score_brackets
from arcspan.store.folder import ModelFolder
from benchmarks.common import add_output_options, markdown, publish
from benchmarks.families.constituency import sentences

# Each step undoes one more of the defaults.
STEPS: list[dict[str, Any]] = [
    {},
    {"coordination": False},
    {"verb_forms": False},
    {"split_count": 0},
    {"tag_parents": False},
    {"horizontal": 1},
    {"vertical": 1},
]
COUNTS = (1, 10, 50, 100, 200)


def f1(gold: list[Sentence], trees: Iterable[Brackets]) -> float:
    found = [replace(sentence, brackets=tree) for sentence, tree in zip(gold, trees, strict=True)]
    return round(score_brackets(gold, found)["F1"], 1)


def annotation_steps(gold: list[Sentence]) -> list[dict[str, Any]]:
    train, settings, rows = sentences("train", MAX_WORDS), AnnotationSettings(), []
    for step in STEPS:
        settings = changed(settings, **step)
        grammar = AnnotatedTrees(train, settings).grammar()
        forests = grammar.parse([sentence.columns.form for sentence in gold], 1)
        rows.append(
            {
                "Grammar": "".join(f"{key}={x}".lower() for key, x in step.items()) or "default",
                "Symbols": len(grammar.counts.categories),
                "Rules": len(grammar.counts.rules),
                "F1": f1(gold, (grammar.tree(forest, 0) for forest in forests)),
            }
        )
    return rows


def oracle(gold: list[Sentence], model: str) -> list[dict[str, Any]]:
    """Of each sentence's K best trees, the one with the fewest errors."""
    grammar = Grammar.load(ModelFolder.open(model).read)
    forests = grammar.parse([sentence.columns.form for sentence in gold], max(COUNTS))
    lists = [
        (forest, count_errors(forest, sentence.brackets, grammar.names.categories))
        for sentence, forest in zip(gold, forests, strict=True)
    ]
    return [
        {
            "K": count,
            "F1": f1(gold, (grammar.tree(x, wrong[:count].argmin()) for x, wrong in lists)),
        }
        for count in COUNTS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    add_output_options(commands.add_parser("annotations"))
    add_output_options(with_model := commands.add_parser("oracle"))
    with_model.add_argument("model", help="a pcfg or a cvg")
    options, gold = parser.parse_args(), sentences("dev", 40)
    rows = oracle(gold, options.model) if options.command == "oracle" else annotation_steps(gold)
    table = markdown([list(rows[0]), *(list(map(str, row.values())) for row in rows)])
    publish(rows, table, options.json, options.output)


if __name__ == "__main__":
    main()
