"""Treebanks that are published with `_` for their words, because the text has its own licence."""

from __future__ import annotations

from collections.abc import Sequence

from arcspan.document import DataError, Sentence

# A real text may draw a line with underscores, and then they have these tags.
_NON_WORD_TAGS = {None, "PUNCT", "SYM", "X"}


def _is_blank(sentence: Sentence) -> bool:
    return not any(form.strip("_") for form in sentence.columns.form)


def first_withheld(sentences: Sequence[Sentence]) -> Sentence | None:
    """The first sentence whose words were removed, in a file that lacks all or part of its text."""
    blank = list(filter(_is_blank, sentences))
    if len(blank) < len(sentences):
        blank = [x for x in blank if len(x) > 2 and set(x.columns.upos) - _NON_WORD_TAGS]
    return blank[0] if blank else None


def require_words(sentences: Sequence[Sentence], source: str) -> None:
    if (sentence := first_withheld(sentences)) is not None:
        raise DataError(
            "the words are all _, as in a treebank that is published without its text; "
            "its README says how to put the text back",
            source,
            sentence.line,
        )
