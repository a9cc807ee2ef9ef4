"""Each language's treebanks, and their sentences as paragraphs of running text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from arcspan.document import Sentence
from arcspan.formats import read_sentences
from benchmarks.common import corpus

TREEBANKS = {
    "pt": ("pt_bosque",),
    "zh": ("zh_gsdsimp", "zh_gsd"),
    "ja": ("ja_gsd",),
    "ko": ("ko_gsd",),
    "tr": ("tr_boun",),
    "sv": ("sv_talbanken",),
    "da": ("da_ddt",),
}
UNSPACED = ("zh", "ja")
PARAGRAPH_SENTENCES = 4
_END_MARK = re.compile(r"[.!?…。！？]\W*$")


def sentences_of(treebank: str, split: str) -> Iterator[Sentence]:
    return read_sentences(corpus(f"ud/{treebank}/{split}.conllu.gz"))


def sentence_gap(code: str) -> str:
    """What stands between two sentences of a paragraph."""
    return "" if code in UNSPACED else " "


def paragraphs(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    """Runs of a few sentences. One without an end mark, such as a headline, ends its paragraph.

    The treebanks' own marks are not used: most have none, and in `ja_gsd` each sentence has one.
    """
    paragraph = []
    for sentence in sentences:
        paragraph.append(sentence)
        if len(paragraph) == PARAGRAPH_SENTENCES or not _END_MARK.search(sentence.text):
            yield paragraph
            paragraph = []
    if paragraph:
        yield paragraph
