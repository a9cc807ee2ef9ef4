"""Between a tag for each word and the entities that the tags mark."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

OUTSIDE = "O"
_OPENING, _CLOSING = frozenset("BSU"), frozenset("ELSU")
_PREFIXES = _OPENING | _CLOSING | {"I"}

TypedSpan = tuple[int, int, str]  # the words `start:end`, counted from 0, and the entity's type


def split_tag(tag: str) -> tuple[str, str]:
    """The prefix and the type. A bare type, as in the IO scheme, has the prefix I."""
    prefix, _, name = tag.partition("-")
    return (prefix, name) if name and prefix in _PREFIXES else ("I", tag)


def entity_spans(tags: Sequence[str | None]) -> list[TypedSpan]:
    """Read tags in IOB2, IOB1, IO, BIOES or BILOU.

    As in the CoNLL shared tasks' scorer, an I tag that continues nothing opens an entity.
    """
    spans: list[TypedSpan] = []
    if not any(tags) or tags.count(OUTSIDE) == len(tags):  # as in most sentences
        return spans
    open_type = None
    for index, tag in enumerate(tags):
        if tag == OUTSIDE or not tag:
            open_type = None
            continue
        prefix, name = split_tag(tag)
        start = index if prefix in _OPENING or name != open_type else spans.pop()[0]
        spans.append((start, index + 1, name))
        open_type = None if prefix in _CLOSING else name
    return spans


def iob2_tags(spans: Iterable[TypedSpan], length: int) -> list[str]:
    """The tags of a sentence of `length` words. The spans must not overlap."""
    tags = [OUTSIDE] * length
    for start, end, name in spans:
        tags[start:end] = [f"B-{name}", *[f"I-{name}"] * (end - start - 1)]
    return tags
