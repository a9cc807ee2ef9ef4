"""The bundled models keep their sizes, and the dev scores that their folders record."""

import runpy
from pathlib import Path

import pytest

import arcspan
from arcspan.formats import read_sentences

ENTITY_DATA = Path(__file__).parents[2] / "recipes" / "pretrained" / "entity_data.py"
MEGABYTES = {"en-fast": 18, "en-accurate": 40}


def test_size_and_card(bundled):
    assert bundled.folder.size <= MEGABYTES[bundled.folder.path.name] * 10**6
    for heading in ("Data", "Credits", "Licence", "Recipe", "Dev scores", "Known weaknesses"):
        assert f"\n## {heading}\n" in bundled.folder.card


def check(model, file, name, metrics):
    report, recorded = arcspan.evaluate(model, file), model.folder.manifest.scores[name]
    for metric in metrics:  # other processors round differently, which moves a few near-ties
        assert report[metric] == pytest.approx(recorded[metric], abs=0.3)


def test_scores_on_ewt_dev_with_its_entities_are_the_recorded_ones(bundled, data, tmp_path):
    tagged = {each.id: each for each in read_sentences(data / "ner/uner/en_ewt/dev.iob2.gz")}
    join = runpy.run_path(str(ENTITY_DATA))["joined"]
    dev = arcspan.Document.from_sentences(
        join(read_sentences(data / "ud/en_ewt/dev.conllu.gz"), tagged)
    )
    assert len(dev.entities) == 966  # as published
    arcspan.write(dev, tmp_path / "dev.conllu")
    metrics = ["Words", "Sentences", "UPOS", "Lemmas", "LAS", "EntityF1"]
    check(bundled, tmp_path / "dev.conllu", "data/ewt-dev.conllu", metrics)


def test_the_score_on_masc_dev_is_the_recorded_one(bundled, data):
    check(bundled, data / "const/masc/dev.trees.gz", "masc/dev.trees.gz", ["F1"])
