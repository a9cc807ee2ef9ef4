"""Noun chunks from Universal Dependencies, whose labels spaCy's English chunker does not know."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from spacy.tokens import Doc, Span, Token

Chunk = tuple[int, int, int]  # start, end and label

_NOMINALS = frozenset({"NOUN", "PROPN", "PRON"})
_BEFORE = frozenset({"amod", "clf", "compound", "det", "nummod", "nmod"})
_AFTER = frozenset({"flat", "goeswith"})
_NOT_HEADS = frozenset({"amod", "case", "compound", "det", "fixed", "flat", "goeswith", "mark"})
_UNIVERSAL = _BEFORE | _NOT_HEADS | {
    *("ROOT", "root", "acl", "advcl", "advmod", "appos", "aux", "cc", "ccomp", "conj", "cop"),
    *("csubj", "dep", "discourse", "dislocated", "expl", "iobj", "list", "nsubj", "obj", "obl"),
    *("orphan", "parataxis", "punct", "reparandum", "vocative", "xcomp"),
}  # fmt: skip


def noun_chunks(
    tokens: Doc | Span, otherwise: Callable[[Doc | Span], Iterator[Chunk]] | None = None
) -> Iterator[Chunk]:
    """Base noun phrases: a noun or pronoun, its modifiers before it, and the rest of its name.

    `otherwise` chunks a document that has no parse, or one with other labels.
    """
    doc = tokens.doc
    labels = {doc.vocab.strings[key].partition(":")[0] for key in set(doc.to_array("DEP").tolist())}
    if otherwise and not (labels and labels <= _UNIVERSAL):
        yield from otherwise(tokens)
        return
    label = doc.vocab.strings.add("NP")
    chunks: list[Chunk] = []
    for token in reversed(list(tokens)):  # from the right, so that the outer of two comes first
        limit = chunks[-1][0] if chunks else len(doc)
        if token.i < limit and _heads_chunk(token):
            chunks.append((_start(token), min(_end(token), limit), label))
    yield from reversed(chunks)


def _relation(token: Token) -> str:
    return token.dep_.partition(":")[0]


def _heads_chunk(token: Token) -> bool:
    if token.pos_ not in _NOMINALS or token.tag_ == "EX":
        return False
    return _relation(token) not in _NOT_HEADS and token.dep_ != "nmod:poss"


def _start(head: Token) -> int:
    """A chunk's first token. Prepositions, copulas and subjects depend on a noun but stay out."""
    start = head.i
    for child in reversed(list(head.lefts)):
        if _relation(child) in _BEFORE and not _has_preposition(child):
            start = min(start, child.left_edge.i)
        elif _relation(child) in ("case", "cop", "aux", "nsubj", "csubj", "mark", "expl"):
            break
    while head.doc[start].is_space and start < head.i:
        start += 1
    return start


def _has_preposition(token: Token) -> bool:
    return _relation(token) == "nmod" and any(child.dep_ == "case" for child in token.lefts)


def _end(head: Token) -> int:
    return max((c.i for c in head.rights if _relation(c) in _AFTER), default=head.i) + 1
