"""Writing words with entity tags, in Universal NER's form."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator

from arcspan.document import Document, Sentence, normalise
from arcspan.document.comments import TREE_KEYS
from arcspan.document.entity_tags import OUTSIDE, entity_spans, iob2_tags
from arcspan.document.ranking import first_parses
from arcspan.document.sentence import comment_key, space_follows
from arcspan.formats.iob2_reader import UNKNOWN
from arcspan.formats.options import WriteOptions
from arcspan.formats.safe_text import one_field

logger = logging.getLogger("arcspan")


def write_iob2(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    written = tagged = False
    for document in documents:
        sentences = list(filter(len, map(normalise, first_parses(document.sentences))))
        written = written or bool(sentences)
        tagged = tagged or any(any(sentence.columns.ner) for sentence in sentences)
        yield "".join(map(_block, sentences))
    if written and not tagged:
        logger.warning("The sentences have no entity tags, so every word is written as O.")


def _block(sentence: Sentence) -> str:
    given = sentence.columns.ner
    tags = iob2_tags(entity_spans(given), len(given))
    if any(given):  # CoNLL-U gives no tags to a sentence whose words are all O
        tags = [UNKNOWN if old is None else new for old, new in zip(given, tags, strict=True)]
    rows = [
        f"{id}\t{one_field(form).strip() or '_'}\t{tag if tag == OUTSIDE else one_field(tag)}\t-\t-"
        for id, (form, tag) in enumerate(zip(sentence.columns.form, tags, strict=True), 1)
    ]
    return "\n".join([*_comments(sentence), *rows, "\n"])


def _comments(sentence: Sentence) -> list[str]:
    """Those that are not about trees. Only `# text` can hold the spacing, and it spells words."""
    lines = [x for x in sentence.comments if comment_key(x) not in TREE_KEYS]
    keys, forms, text = list(map(comment_key, lines)), sentence.columns.form, sentence.text
    if "".join(text.split()) != "".join("".join(forms).split()):
        text = _spelled_in_words(sentence)
    if "text" not in keys:
        lines += [f"# text = {text}"] * (text != " ".join(forms))
    elif text != sentence.text:
        lines[keys.index("text")] = f"# text = {text}"
    return [one_field(x if x.startswith("#") else f"# {x}") for x in lines]


def _spelled_in_words(sentence: Sentence) -> str:
    """The text with each contraction, such as "del", replaced by its words."""
    parts = []
    for start, end, form, misc in sentence.surface():
        words = sentence.columns.form[start:end]
        parts += [form if form == "".join(words) else " ".join(words), " " * space_follows(misc)]
    return "".join(parts[:-1])
