import math

import pytest

import arcspan
from arcspan import Sentence
from arcspan.families.pipeline.confidence import rate_sentences

TEXT = "I saw the man with a telescope on the hill."


@pytest.mark.parametrize(
    ("arcs", "weights", "expected"),
    [([0.5, 0.4], [], 0.2), ([0.5, 0.4], [0.5, math.log(2)], 0.5), ([1, 1], [0.5, -3], 1)],
)
def test_the_log_odds_of_the_product_are_scaled_and_shifted(arcs, weights, expected):
    sentence = Sentence.from_words(["a", "b"])
    sentence.confidences = arcs
    rate_sentences([sentence], weights)
    assert sentence.confidence == expected


def test_alternatives_share_one_probability_and_a_kept_tree_is_certain(bundled):
    doc = bundled(TEXT)
    (sentence,) = bundled(TEXT, best=10).sentences
    each = [parse.confidence for parse in sentence.alternatives]
    assert 0 < each[0] == sentence.confidence == doc.sentences[0].confidence < 1
    assert sum(each) <= 1.0001
    assert bundled(doc, keep=["head", "deprel"]).sentences[0].confidence == 1


def test_a_file_states_it_only_when_asked_and_a_new_parse_replaces_it(bundled, saved):
    doc = bundled(TEXT)
    assert "confidence" not in doc.to_conllu()
    (read,) = arcspan.read(saved("a.conllu", doc.to_conllu(confidence=True)))
    assert read.sentences[0].confidence == doc.sentences[0].confidence
    assert read.to_conllu() == doc.to_conllu(confidence=True)
    other = arcspan.load("en-greedy")(read)
    assert other.sentences[0].confidence is None
    assert "confidence" not in other.to_conllu(confidence=True)


def test_it_is_calibrated_on_another_treebank(data):
    report = arcspan.evaluate("en-fast", data / "gum/dev.conllu.gz", gold_tokens=True)
    assert report["SentenceCalibrationError"] < 0.06
    assert report["SentenceAUROC"] > 0.88
