"""The bundled en-greedy keeps its size and its recorded scores, and copes with awkward text."""

import json
from pathlib import Path

import pytest
from parsing.checks import check_conllu, check_offsets

import arcspan

_LINES = (Path(__file__).parents[1] / "cases" / "text.jsonl").read_text("utf-8").split("\n")


@pytest.fixture(scope="module")
def greedy():
    return arcspan.load("en-greedy", threads=1)


def test_size_and_card(greedy):
    assert greedy.folder.size <= 10**7
    for heading in ("Data", "Credits", "Licence", "Recipe", "Dev scores", "Known weaknesses"):
        assert f"\n## {heading}\n" in greedy.folder.card


def test_dev_scores_are_the_recorded_ones(greedy, data):
    report = arcspan.evaluate(greedy, data / "ud/en_ewt/dev.conllu.gz")
    recorded = greedy.folder.manifest.scores["en_ewt/dev.conllu.gz"]
    for metric in ("Words", "UPOS", "Lemmas", "LAS"):
        assert report[metric] == pytest.approx(recorded[metric], abs=0.3)


def test_awkward_texts_keep_their_offsets_and_get_trees(greedy, tmp_path):
    texts = [json.loads(line)["text"] for line in _LINES if line] + ["and so on " * 400]
    for text, document in zip(texts, greedy.pipe(texts), strict=True):
        check_offsets(text, document)
        check_conllu(document, tmp_path)
        assert all(word.upos and word.lemma for s in document.sentences for word in s.words)
