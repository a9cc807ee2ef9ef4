"""The id and the fields of the document that a sentence is in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from arcspan.document import Document
from arcspan.document.sentence import comment_key

_META = "meta::"


class Origin(NamedTuple):
    id: str | None
    record: Mapping[str, Any]


UNKNOWN = Origin(None, {})


def origin_of(document: Document, previous: Origin = UNKNOWN) -> Origin:
    """The document's id, and its record or else the `# meta::` comments of its first sentence.

    The later parts of a long document lack those comments, and take the `previous` part's fields.
    """
    if document.record or not document.sentences:
        return Origin(document.id, document.record)
    if document.part and document.id == previous.id:
        return previous
    fields = {
        key.removeprefix(_META): comment.partition("=")[2].strip()
        for comment in document.sentences[0].comments
        if (key := comment_key(comment)).startswith(_META)
    }
    return Origin(document.id, fields)
