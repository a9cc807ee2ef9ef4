"""Base noun phrases, from a tree in Universal Dependencies."""

from __future__ import annotations

from collections.abc import Sequence

_NOMINALS = frozenset({"NOUN", "PROPN", "PRON"})
_BEFORE = frozenset({"amod", "clf", "compound", "det", "nummod", "nmod"})
_AFTER = frozenset({"flat", "goeswith"})
_NOT_HEADS = frozenset({"amod", "case", "compound", "det", "fixed", "flat", "goeswith", "mark"})
# These depend on a noun, but they and all before them stay out of its chunk.
_BARRIERS = frozenset({"case", "cop", "aux", "nsubj", "csubj", "mark", "expl"})


def _left_edges(parents: Sequence[int | None]) -> list[int]:
    """The first word of each word's subtree. Each word is visited once, even in a cycle."""
    edges = [-1] * len(parents)
    for first in range(len(parents)):
        word: int | None = first
        while word is not None and edges[word] < 0:
            edges[word] = first
            word = parents[word]
    return edges


def chunk_bounds(
    heads: Sequence[int | None],
    deprels: Sequence[str | None],
    upos: Sequence[str | None],
    xpos: Sequence[str | None],
) -> list[tuple[int, int]]:
    """The words `start:end` of each chunk, in order. Heads count from 1, as in CoNLL-U.

    A chunk is a noun or a pronoun, its modifiers before it, and the rest of its name.
    """
    count = len(heads)
    parents = [head - 1 if head and 0 < head <= count else None for head in heads]
    relations = [(deprel or "").partition(":")[0] for deprel in deprels]
    edges, starts, ends = _left_edges(parents), list(range(count)), list(range(1, count + 1))
    has_preposition = [False] * count
    for word, (parent, relation) in enumerate(zip(parents, relations, strict=True)):
        if parent is None:
            continue
        if parent < word:
            if relation in _AFTER:
                ends[parent] = word + 1
        elif relation in _BARRIERS:
            starts[parent] = parent
            has_preposition[parent] |= relation == "case"
        elif relation in _BEFORE and not (relation == "nmod" and has_preposition[word]):
            starts[parent] = min(starts[parent], edges[word])
    chunks: list[tuple[int, int]] = []
    limit = count
    for word in reversed(range(count)):  # from the right, so that the outer of two comes first
        nominal = upos[word] in _NOMINALS and xpos[word] != "EX" and heads[word] is not None
        modifies = relations[word] in _NOT_HEADS or deprels[word] == "nmod:poss"
        if word < limit and nominal and not modifies:
            chunks.append((starts[word], min(ends[word], limit)))
            limit = starts[word]
    return chunks[::-1]
