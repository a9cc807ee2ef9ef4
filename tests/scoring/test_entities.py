import random
from collections import Counter
from itertools import combinations, pairwise

import pytest

from arcspan.document import Columns, DataError, Document, Multiword, Sentence
from arcspan.scoring import Counts, score, score_confidence, score_entities

TAGS = ["O", "O", "B-PER", "I-PER", "I-PER", "B-LOC", "I-LOC"]


def tagged(forms, tags, **fields):
    columns = Columns.of(forms.split())
    columns.ner = [None if tag == "_" else tag for tag in tags.split()]
    return Sentence(columns, **fields)


def cut(chance, sequence, rate):
    cuts = [0, *(at for at in range(1, len(sequence)) if chance.random() < rate), len(sequence)]
    return [sequence[start:end] for start, end in pairwise(cuts)]


def random_analysis(chance, text):
    sentences = []
    for words in cut(chance, cut(chance, text, 0.8), 0.15):
        sentence = tagged(" ".join(words), " ".join(chance.choices(TAGS, k=len(words))))
        if len(words) > 1 and chance.random() < 0.5:
            sentence.multiwords = [Multiword(0, 2, "".join(words[:2]))]
        sentences.append(sentence)
    return sentences


def brute_force(sentences):
    """Test every range of words against the definition of an entity."""
    found, offset = set(), 0
    for sentence in sentences:
        forms, tags = sentence.columns.form, sentence.columns.ner
        for start, end in combinations(range(len(forms) + 1), 2):
            name = tags[start][2:]
            opens = tags[start][0] == "B" or start == 0 or tags[start - 1][2:] != name
            inside = all(tag == f"I-{name}" for tag in tags[start + 1 : end])
            if name and opens and inside and tags[end : end + 1] != [f"I-{name}"]:
                found.add((*(offset + len("".join(forms[:x])) for x in (start, end)), name))
        offset += len("".join(forms))
    return found


def test_equals_brute_force_on_unrelated_analyses():
    chance, right = random.Random(0), 0
    for _ in range(500):
        text = "".join(chance.choices("ab", k=chance.randint(1, 16)))
        gold, system = random_analysis(chance, text), random_analysis(chance, text)
        expected, found = brute_force(gold), brute_force(system)
        sides = expected, found, expected & found
        report = score_entities(gold, system)
        assert report.counts["EntityF1"] == Counts(*map(len, sides))
        by_type = [Counter(name for *_, name in side) for side in sides]
        table = {x: Counts(*(side[x] for side in by_type)) for x in by_type[0] + by_type[1]}
        assert report.by_label["EntityF1"] == table
        right += len(sides[2])
    assert right > 100


def test_tokens_that_their_words_do_not_spell():
    token = [Multiword(0, 2, "do")]
    gold = tagged("de o Porto nos", "O B-LOC I-LOC O", multiwords=token)
    both = [*token, Multiword(3, 5, "nos")]
    for tags, right in ("O B-LOC I-LOC O O", 1), ("B-LOC I-LOC I-LOC O O", 0):
        system = tagged("de o Porto em os", tags, multiwords=both)
        assert score_entities([gold], [system]).counts["EntityF1"] == Counts(1, 1, right)
    assert score_entities([tagged("de o Porto nos", "O B-LOC I-LOC O")], [gold])["EntityF1"] == 100


def document(*sentences):
    return Document.from_sentences(sentences)


def test_words_with_entities_are_scored_on_nothing_else():
    gold = document(tagged("Ann met Bo", "B-PER O B-PER"), tagged("Hi", "_"))
    parsed = tagged("Ann met Bo Hi", "B-PER O B-LOC B-LOC")
    parsed.columns.head = [2, 0, 2, 2]
    report = score(gold, document(parsed))
    rates = {"EntityF1": 40, "EntityPrecision": 100 / 3, "EntityRecall": 50}
    assert report == pytest.approx(rates)
    assert not any("head" in line for line in report.conditions)
    assert "System entity types that the gold never has: LOC." in report.conditions
    assert {"LAS", "EntityF1"} <= set(score(document(parsed), document(parsed)))


def test_a_system_that_finds_nothing_differs_from_one_without_entities():
    gold = document(tagged("Ann left", "B-PER O"))
    nothing, untagged = (document(tagged("Ann left", tags)) for tags in ("O O", "_ _"))
    assert score(gold, nothing)["EntityF1"] == 0
    with pytest.raises(DataError, match="system: there are no entities here"):
        score(gold, untagged)
    with pytest.raises(DataError, match="marks no entity"):
        score(nothing, nothing)
    with pytest.raises(DataError, match="the texts differ"):
        score(gold, document(tagged("Bo left", "B-PER O")))


def test_confidence():
    gold = [tagged("Ann met Bo Li", "B-PER O B-PER I-PER")]
    found = [tagged("Ann met Bo Li", "B-PER O B-PER O", entity_confidences={0: 0.9, 2: 0.3})]
    expected = {"EntityCalibrationError": 0.2, "EntityAUROC": 1}
    assert score_confidence(gold, found) == pytest.approx(expected)
    assert not score_confidence([tagged("Ann met Bo Li", "_ _ _ _")], found)
