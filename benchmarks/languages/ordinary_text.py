"""The faults that an average over a treebank hides: cut words, line layouts, and invalid trees.

    python -m benchmarks.languages.ordinary_text pt zh ko=models/ko --split dev [--show]

The text is the split's sentences, in paragraphs of up to four.

- Cut words: of the gold tokens that are one word of several letters and nothing else, those that a
  model cuts into several tokens or words, per 10,000.
- Layouts: sentence F1 on that text, typed in several ways. Lines are wrapped at 72 columns; in
  Chinese and Japanese between any two characters. Headings and lists are made of its sentences.
- Errors: those of the official validator, udtools, up to level 3, in the model's output and in the
  gold file. Its warnings are not counted.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

import arcspan
from arcspan.document import Sentence
from benchmarks.common import markdown, model_name, publish
from benchmarks.languages.layouts import (
    with_headings_and_lists,
    wrapped_anywhere,
    wrapped_at_spaces,
)
from benchmarks.languages.options import argument_parser, chosen_models
from benchmarks.languages.treebanks import (
    TREEBANKS,
    UNSPACED,
    paragraphs,
    sentence_gap,
    sentences_of,
)
from benchmarks.pretrained.ordinary_english import Blocks, Layout, layouts, sentence_f1
from benchmarks.pretrained.valid_trees import validator_errors

COMMONEST = 3  # kinds of error in the table; the JSON has all

Record = dict[str, Any]


def tokens(sentences: Iterable[Sentence]) -> Iterator[tuple[int, int, str, bool]]:
    """Each token's span in characters that are not white space, its form, and if it is one word."""
    end = 0
    for sentence in sentences:
        for first, after, form, _ in sentence.surface():
            start, end = end, end + len("".join(form.split()))
            yield start, end, form, after - first == 1


def cut_words(gold: list[Sentence], found: list[Sentence]) -> tuple[Counter[str], int]:
    """The words that are cut, and how many were checked."""
    cuts: set[int] = set()
    for start, end, _, one_word in tokens(found):
        cuts.update([end] if one_word else range(start + 1, end + 1))
    words = [
        (form, range(start + 1, end))
        for start, end, form, one_word in tokens(gold)
        if one_word and form.isalpha() and len(form) > 1
    ]
    return Counter(form for form, inside in words if not cuts.isdisjoint(inside)), len(words)


def layout_scores(
    nlp: arcspan.Parser, prose: Blocks, ways: dict[str, Layout], gap: str
) -> dict[str, float]:
    cases = {name: (layout, prose) for name, layout in ways.items()}
    cases["a sentence a line"] = "\n".join, [[sentence] for each in prose for sentence in each]
    for markers in (True, False):
        name = "headings and lists" if markers else "headings and unmarked lists"
        blocks = with_headings_and_lists(prose, markers)
        cases[f"{name}, no blank lines"] = ways["a paragraph a line"], blocks
        cases[f"{name}, wrapped, no blank lines"] = ways["wrapped, no blank lines"], blocks
    return {
        name: round(sentence_f1(nlp, layout, [blocks], gap), 2)
        for name, (layout, blocks) in cases.items()
    }


def measure(nlp: arcspan.Parser, code: str, treebank: str, split: str, show: bool) -> Record:
    gold, gap = list(sentences_of(treebank, split)), sentence_gap(code)
    prose = [[sentence.text for sentence in paragraph] for paragraph in paragraphs(gold)]
    ways = layouts(wrapped_anywhere if code in UNSPACED else wrapped_at_spaces)
    texts = [gap.join(paragraph) for paragraph in prose]
    parsed = nlp(ways["blank lines"](texts)).sentences
    (rewrapped,) = nlp.split([ways["wrapped"](texts)])
    cut_per_10000 = {}
    for name, found in (("blank lines", parsed), ("wrapped", rewrapped)):
        cut, checked = cut_words(gold, found)
        cut_per_10000[name] = round(10_000 * cut.total() / checked, 1)
        if show:
            print(f"{treebank}, {name}: {dict(cut.most_common())}", file=sys.stderr)
    return {
        "sentences": len(gold),
        "words_checked": checked,
        "cut_per_10000": cut_per_10000,
        "sentence_f1": layout_scores(nlp, prose, ways, gap),
        "errors": {
            name: dict(validator_errors(sentences, code, lowest_level=1).most_common())
            for name, sentences in (("model", parsed), ("gold", gold))
        },
    }


def column(record: Record) -> dict[str, str]:
    cut, errors = record["cut_per_10000"], record["errors"]
    return {
        "Sentences": f"{record['sentences']:,}",
        "Words cut, per 10,000": f"{cut['blank lines']:,.0f}",
        "Words cut, per 10,000, wrapped": f"{cut['wrapped']:,.0f}",
        **{f"Sentence F1, {name}": f"{f1:.1f}" for name, f1 in record["sentence_f1"].items()},
        "Validator errors": f"{sum(errors['model'].values()):,}",
        "Validator errors in the gold file": f"{sum(errors['gold'].values()):,}",
    }


def commonest(errors: dict[str, int]) -> str:
    kinds = Counter(errors).most_common(COMMONEST)
    return ", ".join(f"`{kind}` {count:,}" for kind, count in kinds) or "none"


def render(treebanks: dict[str, Record]) -> str:
    columns = list(map(column, treebanks.values()))
    rows = [["Measure", *(f"`{name}`" for name in treebanks)]]
    rows += [[name, *(each[name] for each in columns)] for name in columns[0]]
    kinds = [["Treebank", "The model's commonest errors", "The gold file's"]]
    kinds += [[f"`{name}`", *map(commonest, x["errors"].values())] for name, x in treebanks.items()]
    return f"{markdown(rows)}\n\n{markdown(kinds)}"


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--show", action="store_true", help="also list the cut words")
    options = parser.parse_args()
    treebanks = {}
    for code, model in chosen_models(options.languages).items():
        nlp = arcspan.load(model, threads=1)
        for treebank in TREEBANKS[code]:
            record = measure(nlp, code, treebank, options.split, options.show)
            treebanks[treebank] = {"model": model_name(model), **record}
    result = {
        "benchmark": "languages/ordinary_text",
        "split": options.split,
        "versions": {"arcspan": arcspan.__version__, "udtools": version("udtools")},
        "treebanks": treebanks,
    }
    publish(result, render(treebanks), options.json, options.output)


if __name__ == "__main__":
    main()
