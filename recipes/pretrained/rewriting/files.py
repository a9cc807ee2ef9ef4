"""Parsed sentences to phrases and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from sys import intern

from arcspan.document import Columns, Sentence
from arcspan.document.entity_tags import OUTSIDE, entity_spans, iob2_tags
from arcspan.document.sentence import Multiword, space_follows
from arcspan.formats import read_sentences
from rewriting.phrases import Phrase, Word, text_of

LONGEST = 32  # words; a model errs more in longer sentences
CONFIDENT = 0.9
_GLUED = "SpaceAfter=No"


def read_phrases(paths: Iterable[Path]) -> Iterator[Phrase]:
    for path in paths:
        yield from (as_phrase(s) for s in read_sentences(path) if 2 <= len(s) <= LONGEST)


def as_phrase(sentence: Sentence) -> Phrase:
    """The words of one sentence. The first loses a capital that it owes to its place."""
    words: Phrase = []
    glued = False
    for token in sentence.tokens:
        for index, given in enumerate(token.words):
            values = given.text, given.lemma, given.upos, given.xpos, given.feats, given.deprel
            word = Word(*(intern(value or "_") for value in values), ner=given.ner or OUTSIDE)
            word.clitic, word.glued = index > 0, glued or index > 0
            disagree = word.xpos == "TO" and word.upos != "PART"
            word.sure = not disagree and (given.confidence is None or given.confidence >= CONFIDENT)
            words.append(word)
        glued = not space_follows(token.misc)
    for word, head in zip(words, sentence.columns.head, strict=True):
        word.head = words[head - 1] if head else None
    first = next((word for word in words if word.upos != "PUNCT"), words[0])
    if first.lemma.islower() and first.form.istitle() and not first.named:
        first.form = first.form.lower()
    return words


def as_sentence(phrase: Phrase, name: str) -> Sentence:
    """A paragraph of one sentence."""
    numbers = {word: number for number, word in enumerate(phrase, 1)}
    columns, multiwords = Columns.of([word.form for word in phrase]), []
    for column in ("lemma", "upos", "xpos", "feats"):
        setattr(columns, column, [getattr(word, column) for word in phrase])
    columns.head = [numbers[word.head] if word.head else 0 for word in phrase]
    columns.deprel = [word.deprel if word.head else "root" for word in phrase]
    columns.ner = [*iob2_tags(entity_spans([word.ner for word in phrase]), len(phrase))]
    starts = [index for index, word in enumerate(phrase) if not index or not word.clitic]
    for start, end in pairwise([*starts, len(phrase)]):
        misc = _GLUED if end < len(phrase) and phrase[end].glued else None
        if end - start > 1:
            multiwords.append(Multiword(start, end, "".join(columns.form[start:end]), misc))
        else:
            columns.misc[start] = misc
    comments = ["# newpar", f"# sent_id = {name}", f"# text = {text_of(phrase)}"]
    return Sentence(columns, comments, multiwords)
