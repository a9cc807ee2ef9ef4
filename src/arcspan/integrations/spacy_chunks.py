"""arcspan's noun chunks for a `Doc`, since spaCy's English chunker does not know UD's labels."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from arcspan.document.noun_chunks import chunk_bounds

Chunk = tuple[int, int, int]  # start, end and label

_CHUNKERS_FOR_OTHER_LABELS = ("en", "de")
_UNIVERSAL = frozenset({
    "ROOT", "root", "acl", "advcl", "advmod", "amod", "appos", "aux", "case", "cc", "ccomp", "clf",
    "compound", "conj", "cop", "csubj", "dep", "det", "discourse", "dislocated", "expl", "fixed",
    "flat", "goeswith", "iobj", "list", "mark", "nmod", "nsubj", "nummod", "obj", "obl", "orphan",
    "parataxis", "punct", "reparandum", "vocative", "xcomp",
})  # fmt: skip


def noun_chunks(
    tokens: Doc | Span, otherwise: Callable[[Doc | Span], Iterator[Chunk]] | None = None
) -> Iterator[Chunk]:
    """`otherwise` chunks a document that has no parse, or one with other labels."""
    doc = tokens.doc
    labels = {doc.vocab.strings[key].partition(":")[0] for key in set(doc.to_array("DEP").tolist())}
    if otherwise and not (labels and labels <= _UNIVERSAL):
        yield from otherwise(tokens)
        return
    label = doc.vocab.strings.add("NP")
    first, last = (tokens.start, tokens.end) if isinstance(tokens, Span) else (0, len(doc))
    heads = [0 if token.head.i == token.i else token.head.i + 1 for token in doc]
    columns = ([getattr(token, name) for token in doc] for name in ("dep_", "pos_", "tag_"))
    for start, end in chunk_bounds(heads, *columns):
        start = next((index for index in range(start, end) if not doc[index].is_space), start)
        if first <= start and end <= last:
            yield start, end, label


def add_chunker(vocab: Vocab) -> None:
    """The vocabulary gives the chunker to every Doc, also to one from a worker or from a file."""
    former = vocab.get_noun_chunks
    added = isinstance(former, partial) and former.func is noun_chunks
    if former is None or (vocab.lang in _CHUNKERS_FOR_OTHER_LABELS and not added):
        vocab.get_noun_chunks = partial(noun_chunks, otherwise=former)
