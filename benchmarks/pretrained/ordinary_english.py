"""The faults that an average over a treebank hides: cut words, wrong lemmas, and line layouts.

    python -m benchmarks.pretrained.ordinary_english en-fast en-accurate en-greedy [--show]

- Cut words: tokens of letters alone, in news, that a model cuts in two although they are not one
  of the few fused forms of English.
- Lemmas: of the inflected nouns and verbs in that news that AGID lists, those whose lemma it rules
  out, per 10,000. A form that EWT keeps as its own lemma ("data", "species") may stay.
- Layouts: sentence F1 on the documents of GUM dev with headings or lists, typed in several ways.
- Cases: the examples in tests/cases/english.jsonl.
"""

from __future__ import annotations

import argparse
import gzip
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import arcspan
from arcspan.formats import read_sentences
from benchmarks.common import add_output_options, corpus, markdown, model_name, publish

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from pretrained.english import CASES, ENCODER_KINDS, faults

NEWS_WORDS = 70_000
COLUMNS = 72  # of wrapped text
FUSED = {"cannot", "gonna", "gotta", "wanna", "outta", "dunno", "dont", "didnt", "doesnt", "thats"}
INFLECTED = {"NNS", "VBD", "VBG", "VBN", "VBZ"}
BLOCK = r'(?:^|\| )(?:head|(item)(?: n:::"(\d+)")?) '
Blocks = list[list[str]]  # a document's paragraphs, headings and items, each as its sentences
Layout = Callable[[Sequence[str]], str]  # from the texts of the blocks to that of the document


def news() -> list[str]:
    """Paragraphs of Wikinews, which the tokenizer and the lexicon did not learn from."""
    with gzip.open(corpus("raw/wikinews.txt.gz"), "rt", encoding="utf-8") as file:
        paragraphs = [line.strip() for line in file if line.strip()]
    words = accumulate(len(paragraph.split()) for paragraph in paragraphs)
    return [text for text, total in zip(paragraphs, words, strict=True) if total <= NEWS_WORDS]


def agid() -> tuple[dict[tuple[str, str], set[str]], set[tuple[str, str]]]:
    """The lemmas that each form can have as a noun or a verb, and the forms that are inflected."""
    lemmas, inflected = defaultdict(set), set()
    with gzip.open(corpus("lexical/agid/inflections.tsv.gz"), "rt", encoding="utf-8") as file:
        for form, upos, lemma, tags, _ in (line.split("\t") for line in file):
            lemmas[form.lower(), upos].add(lemma.lower())
            if tags != "base":
                inflected.add((form.lower(), upos))
    for sentence in read_sentences(corpus("ud/en_ewt/train.conllu.gz")):
        for word in sentence.words:
            if word.upos == "NOUN" and word.lemma == word.text:
                lemmas[word.text.lower(), word.upos].add(word.lemma.lower())
    return lemmas, inflected


def word_faults(nlp: arcspan.Parser) -> tuple[Counter[str], Counter[str], int]:
    """The cut words, the lemmas that are ruled out, and how many lemmas were checked."""
    (lemmas, inflected), cut, wrong, checked = agid(), Counter[str](), Counter[str](), 0
    for sentence in (s for document in nlp.pipe(news()) for s in document.sentences):
        for token in sentence.multiwords:
            if token.form.isalpha() and token.form.lower() not in FUSED:
                cut[token.form] += 1
        for word in sentence.words:
            key = word.text.lower(), word.upos
            if key in inflected and word.xpos in INFLECTED:
                checked += 1
                if word.lemma.lower() not in lemmas[key]:
                    wrong[f"{word.text}>{word.lemma}"] += 1
    return cut, wrong, checked


def structured_documents(markers: bool) -> Iterator[Blocks]:
    """The written documents of GUM dev: those in which a heading or a list item is marked.

    GUM's text lacks the bullets and numbers of its lists; `markers` puts them back.
    """
    documents: list[Blocks] = []
    marked = set()
    for sentence in read_sentences(corpus("gum/dev.conllu.gz")):
        if sentence.starts("newdoc"):
            documents.append([])
        if sentence.starts("newpar") or not documents[-1]:
            documents[-1].append([])
        block = re.search(BLOCK, sentence.comment("newpar_block") or "")
        marker = f"{block[2]}. " if block and block[2] else "- " if block and block[1] else ""
        documents[-1][-1].append(marker * markers + sentence.text)
        if block:
            marked.add(len(documents) - 1)
    return (documents[index] for index in sorted(marked))


def wrapped(text: str) -> str:
    return textwrap.fill(text, COLUMNS, break_long_words=False)


def layouts(wrap: Callable[[str], str]) -> dict[str, Layout]:
    return {
        "blank lines": "\n\n".join,
        "a paragraph a line": "\n".join,
        "wrapped": lambda paragraphs: "\n\n".join(map(wrap, paragraphs)),
        "wrapped, no blank lines": lambda paragraphs: "\n".join(map(wrap, paragraphs)),
    }


def _spans(sentences: Sequence[str]) -> set[tuple[int, int]]:
    """In characters that are not white space, so that all layouts compare."""
    ends = list(accumulate(len("".join(sentence.split())) for sentence in sentences))
    return set(zip([0, *ends], ends, strict=False))


def sentence_f1(
    nlp: arcspan.Parser, layout: Layout, documents: Iterable[Blocks], gap: str = " "
) -> float:
    """`gap` stands between the sentences of a block."""
    right = total = 0
    for blocks in documents:
        gold = _spans([sentence for block in blocks for sentence in block])
        (sentences,) = nlp.split([layout([gap.join(block) for block in blocks])])
        found = _spans([sentence.text for sentence in sentences])
        right, total = right + len(gold & found), total + len(gold) + len(found)
    return 200 * right / total


def measure(model: str, show: bool) -> dict[str, float]:
    nlp = arcspan.load(model)
    cut, wrong, checked = word_faults(nlp)
    failed = {case["id"]: found for case in CASES if (found := faults(nlp, case))}
    passed: dict[str, list[bool]] = {"cases": [], "cases of syntax": []}
    for case in CASES:
        kind = "cases of syntax" if case["kind"] in ENCODER_KINDS else "cases"
        passed[kind].append(case["id"] not in failed)
    if show:
        print(model, cut, wrong, failed, sep="\n", file=sys.stderr)
    return {
        "cut words": cut.total(),
        "lemmas ruled out, per 10,000": 10_000 * wrong.total() / checked,
        **{
            f"sentence F1, {name}{', list markers' * markers}": sentence_f1(
                nlp, layout, structured_documents(markers)
            )
            for markers in (False, True)
            for name, layout in layouts(wrapped).items()
        },
        **{f"{kind}, of {len(right)}": sum(right) for kind, right in passed.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("models", nargs="+")
    parser.add_argument("--show", action="store_true", help="also list the faults")
    add_output_options(parser)
    options = parser.parse_args()
    results = {model_name(model): measure(model, options.show) for model in options.models}
    rows = [
        [name, *(f"{round(result[name], 1):g}" for result in results.values())]
        for name in next(iter(results.values()))
    ]
    publish(results, markdown([["Measure", *results], *rows]), options.json, options.output)


if __name__ == "__main__":
    main()
