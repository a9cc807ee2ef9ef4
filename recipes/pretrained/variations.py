"""Rewrite parsed English into kinds of text that the treebanks have little of.

    python recipes/pretrained/variations.py train.conllu news.conllu -o out.conllu --words 60000

The input has entities, and is gold or a model's parses, of which words with Confidence below 0.9
go unused. The output has headlines, imperatives, short sentences with rare verbs, ditransitives,
openings without a comma, questions, chat and emoji. Its labels follow from the input's by
construction, in EWT's conventions. It has no brackets.
A sentence's id names its kind. Verbs come from lexical/ and raw/ in the data folder.
"""

from __future__ import annotations

import argparse
import gc
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from rewriting import chat, headlines, imperatives, objects, openings, questions, short
from rewriting.files import as_sentence, read_phrases
from rewriting.lexicon import read_lexicon
from rewriting.material import Material
from rewriting.phrases import Phrase, text_of

import arcspan

Rewrite = Callable[[Material, Random], Phrase | None]

# Each kind's percentage of the words. The verbless look-alikes keep a model from over-learning.
KINDS: dict[Rewrite, int] = {
    headlines.headline: 14,
    headlines.heading: 3,
    imperatives.imperative: 12,
    imperatives.noun_fragment: 2,
    short.short_sentence: 12,
    short.plural_fragment: 2,
    objects.ditransitive: 8,
    objects.dative_shift: 2,
    objects.object_and_other: 3,
    openings.vocative: 4,
    openings.fronted_time: 5,
    openings.comma_removed: 3,
    questions.question: 12,
    chat.chat: 13,
    chat.emoji: 5,
}
_PATIENCE = 1000  # failures in a row after which a kind has run out of material


def variations(material: Material, rewrite: Rewrite, words: int, rng: Random) -> Iterator[Phrase]:
    """Different sentences of one kind, until they have this many words or no more come."""
    seen: set[str] = set()
    failures = 0
    while words > 0 and failures < _PATIENCE:
        try:
            phrase = rewrite(material, rng)
        except IndexError:  # a draw from a list for which the input has nothing
            phrase = None
        failures += 1
        if phrase and (text := text_of(phrase).lower()) not in seen:
            seen.add(text)
            words, failures = words - len(phrase), 0
            yield phrase


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("inputs", nargs="+", type=Path, help="CoNLL-U files")
    parser.add_argument("-o", "--output", required=True, type=Path)
    parser.add_argument("--words", type=int, default=60_000, help="the most to write, roughly")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("ARCSPAN_DATA"), help="default: $ARCSPAN_DATA"
    )
    args = parser.parse_args()
    if args.data is None:
        parser.error("name the data folder with --data or ARCSPAN_DATA")
    for path in [*args.inputs, args.data / "lexical", args.data / "raw"]:
        if not path.exists():
            parser.error(f"{path} does not exist")
    gc.disable()  # millions of words stay alive to the end
    rng = Random(args.seed)
    material = Material(list(read_phrases(args.inputs)), read_lexicon(args.data), rng)
    sentences = []
    for rewrite, share in KINDS.items():
        kind = rewrite.__name__.replace("_", "-")
        phrases = list(variations(material, rewrite, args.words * share // 100, rng))
        sentences += [as_sentence(p, f"{kind}-{n}") for n, p in enumerate(phrases, 1)]
        print(f"{kind:<18}{len(phrases):>8,} sentences{sum(map(len, phrases)):>9,} words")
    rng.shuffle(sentences)
    arcspan.write(arcspan.Document.from_sentences(sentences), args.output)


if __name__ == "__main__":
    main()
