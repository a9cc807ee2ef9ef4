"""How much given annotation improves the rest of a parse, and the oracle score of K parses.

    python -m benchmarks.parsing.pre_annotation en-fast en-accurate en-greedy

Input is the gold words of EWT dev, and of MASC dev for phrases.
"""

from __future__ import annotations

import argparse
import copy
import random
from collections.abc import Callable, Sequence

import arcspan
from arcspan.document import Document, Sentence, Word, normalise
from arcspan.formats import read_sentences
from arcspan.parsing.parser import Parser
from benchmarks.common import add_output_options, corpus, markdown, model_name, positive, publish

SHARES = (25, 50, 75)
COUNTS = (1, 5, 10)


def same_arc(gold: Word, found: Word) -> bool:
    """Whether the head and the relation agree. Subtypes are ignored, as in LAS."""
    relations = ((word.deprel or "").partition(":")[0] for word in (gold, found))
    return gold.head == found.head and len(set(relations)) == 1


def words(sentences: Sequence[Sentence]) -> list[Word]:
    return [word for sentence in sentences for word in sentence.words]


def with_kept_arcs(nlp: Parser, gold: list[Sentence], plain: Document, share: int) -> list[float]:
    """LAS of the words whose arcs are left blank, without and with the others' gold arcs."""
    given, generator = copy.deepcopy(gold), random.Random(share)
    blanks = [100 * generator.random() >= share for _ in words(given)]
    for word, blank in zip(words(given), blanks, strict=True):
        if blank:
            word.head = word.deprel = None
    scores = []
    for found in plain, nlp(Document.from_sentences(given), keep=("head", "deprel")):
        right = map(same_arc, words(gold), words(found.sentences))
        scores.append(100 * sum(map(min, right, blanks)) / sum(blanks))
    return scores


def oracle(
    nlp: Parser, gold: list[Sentence], metric: str, merit: Callable[[Sentence, Sentence], float]
) -> dict[str, list[float]]:
    """The score when each sentence takes the best of its first K alternatives."""
    expected, scores = Document.from_sentences(gold), {}
    found = [sentence.alternatives for sentence in nlp(expected, best=max(COUNTS)).sentences]
    merits = [[merit(one, x) for x in many] for one, many in zip(gold, found, strict=True)]
    for count in COUNTS:
        chosen = [x[own.index(max(own[:count]))] for x, own in zip(found, merits, strict=True)]
        report = arcspan.score(expected, Document.from_sentences(chosen))
        scores[f"Oracle {metric}, K = {count}"] = [report[metric]]
    return scores


def right_arcs(gold: Sentence, found: Sentence) -> float:
    return sum(map(same_arc, gold.words, found.words))


def bracket_score(*pair: Sentence) -> float:
    return arcspan.score(*(Document("", [sentence]) for sentence in pair)).get("F1", 0.0)


def measure(nlp: Parser, arcs: list[Sentence], trees: list[Sentence]) -> dict[str, list[float]]:
    gold = Document.from_sentences(arcs)
    plain, scores = nlp(gold), {}
    reports = [arcspan.score(gold, found) for found in (plain, nlp(gold, keep="upos"))]
    for metric in ("XPOS", "Lemmas", "LAS"):
        scores[f"{metric}, UPOS kept"] = [report[metric] for report in reports]
    for share in SHARES:
        scores[f"LAS of the rest, {share}% of arcs kept"] = with_kept_arcs(nlp, arcs, plain, share)
    scores |= oracle(nlp, arcs, "LAS", right_arcs)
    if plain.sentences[0].constituency:
        scores |= oracle(nlp, trees, "F1", bracket_score)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--every", type=positive, default=1, help="use every Nth sentence")
    add_output_options(parser)
    options = parser.parse_args()
    arcs, trees = (
        list(filter(len, map(normalise, read_sentences(corpus(name)))))[:: options.every]
        for name in ("ud/en_ewt/dev.conllu.gz", "const/masc/dev.trees.gz")
    )
    results = {model_name(x): measure(arcspan.load(x), arcs, trees) for x in options.models}
    rows = [
        [name, *(" → ".join(f"{x:.1f}" for x in own.get(name, ())) for own in results.values())]
        for name in max(results.values(), key=len)
    ]
    publish(results, markdown([["", *results], *rows]), options.json, options.output)


if __name__ == "__main__":
    main()
