"""The bundled models keep their sizes, and the dev scores that their folders record."""

import pytest

import arcspan

MEGABYTES = {"en-fast": 18, "en-accurate": 40}


def test_size_and_card(bundled):
    assert bundled.folder.size <= MEGABYTES[bundled.folder.path.name] * 10**6
    for heading in ("Data", "Credits", "Licence", "Recipe", "Dev scores", "Known weaknesses"):
        assert f"\n## {heading}\n" in bundled.folder.card


@pytest.mark.parametrize(
    ("file", "name", "metrics"),
    [
        ("ud/en_ewt/dev.conllu.gz", "data/ewt-dev.conllu", ["Words", "Sentences", "Lemmas", "LAS"]),
        ("ner/uner/en_ewt/dev.iob2.gz", "data/ewt-dev.conllu", ["EntityF1"]),
        ("const/masc/dev.trees.gz", "masc/dev.trees.gz", ["F1"]),
    ],
)
def test_dev_scores_are_the_recorded_ones(bundled, data, file, name, metrics):
    report, recorded = arcspan.evaluate(bundled, data / file), bundled.folder.manifest.scores
    for metric in metrics:  # other processors round differently, which moves a few near-ties
        assert report[metric] == pytest.approx(recorded[name][metric], abs=0.3)
