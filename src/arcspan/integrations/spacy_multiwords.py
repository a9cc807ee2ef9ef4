"""Multiword tokens, such as Portuguese `do`: one token to spaCy, and several words to a model.

The model parses the words. The token then takes the annotation of the one nearest to the root, and
the lemmas and features of all, as `spacy convert --merge-subtokens` joins them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from spacy.morphology import Morphology
from spacy.tokens import Doc

from arcspan.document import Brackets, Columns, Sentence
from arcspan.document.columns import COLUMN_NAMES
from arcspan.document.entity_tags import entity_spans
from arcspan.integrations.spacy_columns import TokenSpan

Expansions = Mapping[tuple[int, str], list[str]]  # the words of a token, by its offset and form


def expansions_of(sentences: Iterable[Sentence]) -> Expansions:
    return {
        (sentence.offsets[token.start], token.form): sentence.columns.form[token.start : token.end]
        for sentence in sentences
        for token in sentence.multiwords
    }


def words_of(doc: Doc, span: TokenSpan, expansions: Expansions) -> list[list[str]]:
    """The words of each token of a sentence."""
    if not expansions:
        return [[form] for form in span.forms]
    tokens = zip(span.words, span.forms, strict=True)
    return [expansions.get((doc[index].idx, form), [form]) for index, form in tokens]


def _depth(heads: list[int | None], word: int) -> int:
    depth = 0
    while head := heads[word]:
        word, depth = head - 1, depth + 1
    return depth


def _merged_brackets(tree: Brackets, tokens: list[range], chosen: list[int]) -> Brackets:
    """A phrase that starts or ends inside a token is left out."""
    edges = {token.start: number for number, token in enumerate(tokens)}
    edges[tokens[-1].stop] = len(tokens)
    kept = [k for k, start in enumerate(tree.starts) if start in edges and tree.ends[k] in edges]
    return Brackets(
        [tree.labels[k] for k in kept],
        [edges[tree.starts[k]] for k in kept],
        [edges[tree.ends[k]] for k in kept],
        [tree.tags[word] for word in chosen],
    )


def _merged_features(feats: list[str | None]) -> str | None:
    if len(feats) == 1:
        return feats[0]
    values: dict[str, set[str]] = {}
    for each in filter(None, feats):
        for name, value in Morphology.feats_to_dict(each).items():
            values.setdefault(name, set()).update(value.split(","))
    return "|".join(f"{name}={','.join(sorted(values[name]))}" for name in sorted(values)) or None


def merged(sentence: Sentence, span: TokenSpan, words: list[list[str]]) -> Sentence:
    """The parse of `words`, with a row for each token."""
    if len(sentence) == len(words):
        return sentence
    given, owners = sentence.columns, [number for number, each in enumerate(words) for _ in each]
    tokens: list[range] = []
    for each in words:
        start = tokens[-1].stop if tokens else 0
        tokens.append(range(start, start + len(each)))
    chosen = [
        min(token, key=lambda word: _depth(given.head, word)) if len(token) > 1 else token.start
        for token in tokens
    ]
    columns = Columns(span.forms, *([getattr(given, x)[k] for k in chosen] for x in COLUMN_NAMES))
    columns.head = [head and owners[head - 1] + 1 for head in columns.head]
    columns.lemma = [" ".join(filter(None, given.lemma[x.start : x.stop])) or None for x in tokens]
    columns.feats = [_merged_features(given.feats[x.start : x.stop]) for x in tokens]
    columns.ner = [tag and "O" for tag in columns.ner]
    free = 0  # the first token after the last entity
    for start, end, name in entity_spans(given.ner):
        first = max(owners[start], free)
        free = owners[end - 1] + 1
        for token in range(first, free):
            columns.ner[token] = f"{'B' if token == first else 'I'}-{name}"
    tree = sentence.brackets and _merged_brackets(sentence.brackets, tokens, chosen)
    return Sentence(columns, brackets=tree)
