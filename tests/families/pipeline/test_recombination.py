"""Recombined sentences are trees whose every part the treebank shows."""

import numpy as np
import pytest

from arcspan.document import Columns, Sentence
from arcspan.document.entity_tags import entity_spans, iob2_tags
from arcspan.families.pipeline.training.data import gold_examples
from arcspan.families.pipeline.training.recombination import Recombination, Words
from arcspan.kernels.arrays import offsets_of
from arcspan.training.contract import Treebank

COUNT = 60


def random_sentence(random):
    """Any tree, crossing arcs too. A word's relation follows from its tag and its head's."""
    length = int(random.integers(1, 9))
    order, tags = random.permutation(length), random.choice(["NOUN", "VERB"], length).tolist()
    columns = Columns.of([f"w{random.integers(10**6)}" for _ in tags])
    columns.upos, columns.head, columns.deprel = tags, [0] * length, ["root"] * length
    for rank, word in enumerate(order[1:], 1):
        head = int(order[random.integers(rank)])
        columns.head[word], columns.deprel[word] = head + 1, f"{tags[word]}-{tags[head]}".lower()
    start = int(random.integers(length))
    columns.ner = list(iob2_tags([(start, min(start + 2, length), "PER")], length))
    return Sentence(columns, [])


@pytest.fixture(scope="module")
def examples():
    random = np.random.default_rng(0)
    return gold_examples(Treebank("random", [random_sentence(random) for _ in range(COUNT)]))


def recombined(examples, conventions, *swaps, sentences=None, seed=0):
    given = Words(np.arange(len(examples.heads)), examples.heads, examples.lengths)
    sentences = np.arange(COUNT) if sentences is None else sentences
    found = Recombination(examples, conventions, *swaps)(
        given, sentences, np.random.default_rng(seed)
    )
    cuts = offsets_of(found.lengths)[1:-1]
    return list(zip(np.split(found.rows, cuts), np.split(found.heads, cuts), strict=True))


def values(examples, name, rows):
    column = examples.columns[name]
    return [column.values[id] for id in column.ids[rows]]


@pytest.mark.parametrize("seed", range(5))
def test_every_result_is_a_tree_with_fitting_relations_and_whole_entities(examples, seed):
    found = recombined(examples, np.zeros(COUNT, int), 0.5, 1.0, seed=seed)
    assert sum(len(rows) != n for (rows, _), n in zip(found, examples.lengths, strict=True)) > 5
    for rows, heads in found:
        tags, relations, entities = (values(examples, x, rows) for x in ("upos", "deprel", "ner"))
        assert list(heads).count(0) == 1
        for word, head in enumerate(heads):
            assert relations[word] == (f"{tags[word]}-{tags[head - 1]}".lower() if head else None)
            for _ in heads:
                head = head and heads[head - 1]
            assert head == 0
        assert list(iob2_tags(entity_spans(entities), len(rows))) == entities


def test_parts_stay_within_their_convention_and_later_sentences_as_they_are(examples):
    conventions, offsets = np.arange(40) % 2, offsets_of(examples.lengths)
    found = recombined(examples, conventions, 0.9, 1.0)
    sources = [offsets.searchsorted(rows, "right") - 1 for rows, _ in found]
    assert any((each != index).any() for index, each in enumerate(sources))
    for index, each in enumerate(sources):
        assert (each == index).all() if index >= 40 else (conventions[each] == index % 2).all()


def test_joined_sentences_keep_their_shape(examples):
    found = recombined(examples, np.zeros(COUNT, int), 0.0, 1.0, sentences=np.full(COUNT, -1))
    assert np.concatenate([rows for rows, _ in found]).tolist() == list(range(len(examples.heads)))
