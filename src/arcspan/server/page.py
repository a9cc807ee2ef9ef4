"""`POST /draw`: the trees and matches that the web page shows. It is not part of the public API."""

from __future__ import annotations

from typing import Any

import msgspec

from arcspan.document import ArcspanError, Document, Sentence, Tree, UsageError
from arcspan.drawing import constituency_svg, dependency_svg
from arcspan.enhanced import enhance
from arcspan.formats.conllu_writer import write_conllu
from arcspan.formats.iob2_writer import write_iob2
from arcspan.formats.options import WriteOptions
from arcspan.patterns import Match, Pattern
from arcspan.patterns.pattern import search_within
from arcspan.patterns.reports import in_context, named_texts
from arcspan.server.batching import Job
from arcspan.server.parse import Models, choose_model, decode

MOST_CHARACTERS = 20_000
MOST_PATTERN_CHARACTERS = 500
MOST_DRAWN = 50  # sentences; those with a match come first
MOST_LISTED = 10  # matches in a sentence
SEARCH_SECONDS = 0.5
_SEARCHED = {"tregex": "constituency", "semgrex": "dependency"}


class DrawRequest(msgspec.Struct):
    text: str
    model: str = ""
    pattern: str = ""
    enhanced: bool = False


def draw(body: bytes, models: Models) -> Job:
    request = decode(body, DrawRequest)
    name, parser = choose_model(models, request.model)
    if len(request.text) > MOST_CHARACTERS:
        raise UsageError(
            f"this page takes up to {MOST_CHARACTERS:,} characters; "
            "for more, use the API or `arcspan parse`"
        )
    document = Document(request.text, segmentation="none")
    return Job(
        parser,
        len(request.text),
        lambda: [document],
        lambda parsed: [_page_data(next(parsed), name, request.pattern, request.enhanced)],
    )


def _search(document: Document, text: str, enhanced: bool) -> tuple[list[Match], str]:
    """The matches, and the language of the pattern."""
    if len(text) > MOST_PATTERN_CHARACTERS:
        raise UsageError(f"this page takes patterns of up to {MOST_PATTERN_CHARACTERS} characters")
    pattern = Pattern(text)
    return list(search_within(SEARCH_SECONDS, pattern, document, enhanced)), pattern.language


def _has_arcs(sentence: Sentence) -> bool:
    return any(head is not None for head in sentence.columns.head)


def _lacking(sentences: list[Sentence]) -> list[str]:
    """The layers that the model gave to none of these sentences."""
    trees = [each.brackets for each in sentences if each.brackets]
    given = {
        "dependencies": any(map(_has_arcs, sentences)),
        "constituents": bool(trees),
        "entities": any(any(each.columns.ner) for each in sentences),
        "confidences": any(each.confidences for each in sentences)
        or any(tree.confidences for tree in trees),
    }
    return [layer for layer, present in given.items() if sentences and not present]


def _page_data(document: Document, model: str, pattern: str, enhanced: bool) -> bytes:
    for sentence in document.sentences if enhanced else ():
        enhance(sentence)
    matches, language, fault = None, "", None
    if pattern.strip():
        try:
            matches, language = _search(document, pattern, enhanced)
        except ArcspanError as error:
            fault = str(error)
    found: dict[int, list[Match]] = {}
    for match in matches or []:
        found.setdefault(id(match.sentence), []).append(match)
    numbered = list(enumerate(document.sentences, 1))
    chosen = sorted(numbered, key=lambda pair: id(pair[1]) not in found)[:MOST_DRAWN]
    entities = len(document.entities)
    return msgspec.json.encode(
        {
            "model": model,
            "lacks": _lacking(document.sentences),
            "enhanced": enhanced,
            "total": len(numbered),
            "words": sum(map(len, document.sentences)),
            "entities": entities,
            "matches": None if matches is None else len(matches),
            "searched": _SEARCHED.get(language),
            "fault": fault,
            "conllu": "".join(write_conllu([document], WriteOptions())),
            "iob2": "".join(write_iob2([document], WriteOptions())) if entities else None,
            "sentences": [
                _sentence_data(n, each, found.get(id(each), []), enhanced)
                for n, each in sorted(chosen)
            ],
        }
    )


def _sentence_data(
    number: int, sentence: Sentence, matches: list[Match], enhanced: bool
) -> dict[str, Any]:
    nodes = [node for x in matches for node in (x.node, *x.named.values()) if node is not None]
    phrases = [node for node in nodes if isinstance(node, Tree)]
    words = {node.id for node in nodes if not isinstance(node, Tree)}
    tree = sentence.constituency
    if tree is not None:
        phrases += [node for node in tree.subtrees() if ~node.index + 1 in words]
    parsed = tree is None or _has_arcs(sentence)
    enhanced = enhanced and any(sentence.columns.deps)
    return {
        "number": number,
        "text": sentence.text,
        "confidence": sentence.confidence,
        "dependency": dependency_svg(sentence, highlight=words, enhanced=enhanced)
        if parsed
        else None,
        "constituency": tree and constituency_svg(tree, highlight=phrases),
        "matches": list(map(_place, matches)),
        "listed": [
            {
                "context": in_context(sentence, *match.span),
                "named": [(name, text) for name, text in named_texts(match).items() if text],
            }
            for match in matches[:MOST_LISTED]
        ],
    }


def _place(match: Match) -> dict[str, Any]:
    """What finds a match in the picture: its words' ids, and its label if it is a phrase."""
    node, (start, end) = match.node, match.span
    label = node.label if isinstance(node, Tree) and node.index >= 0 else None
    return {"first": start + 1, "last": end, "label": label}
