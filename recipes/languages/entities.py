"""Join Universal NER to the treebanks whose sentences it annotates.

    python recipes/languages/entities.py -o data

It reads `ARCSPAN_DATA`, and writes `TREEBANK-PART.conllu` for each part of each treebank.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from arcspan.document import Document, Sentence
from arcspan.document.entity_tags import entity_spans, iob2_tags
from arcspan.formats import read_sentences, write

# Each treebank's corpus of entities. The two Chinese treebanks differ only in script.
CORPORA = {
    "pt_bosque": "pt_bosque",
    "zh_gsdsimp": "zh_gsd",
    "zh_gsd": "zh_gsd",
    "da_ddt": "da_ddt",
}
TYPES = ("PER", "ORG", "LOC")


def joined(data: Path, treebank: str, part: str) -> Iterator[Sentence]:
    """The two corpora have the same words in the same order."""
    trees = read_sentences(data / f"ud/{treebank}/{part}.conllu.gz")
    tagged = read_sentences(data / f"ner/uner/{CORPORA[treebank]}/{part}.iob2.gz")
    for sentence, source in zip(trees, tagged, strict=True):
        if len(sentence) != len(source):
            raise SystemExit(f"{treebank}: {sentence.id} has other words than {source.id}")
        spans = [span for span in entity_spans(source.columns.ner) if span[2] in TYPES]
        sentence.columns.ner = list(iob2_tags(spans, len(sentence)))
        yield sentence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    output, data = parser.parse_args().output, Path(os.environ["ARCSPAN_DATA"])
    output.mkdir(parents=True, exist_ok=True)
    for treebank in CORPORA:
        for part in ("train", "dev"):
            document = Document.from_sentences(joined(data, treebank, part))
            write(document, output / f"{treebank}-{part}.conllu")


if __name__ == "__main__":
    main()
