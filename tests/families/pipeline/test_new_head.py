"""The example of docs/development/adding-an-output.md: a head that the package does not know."""

import re

import pytest
import toy
from howto import DOCS

import arcspan
from arcspan.families.pipeline.heads import HEADS
from arcspan.store import folder

WORDS = [["the", "old", "baker", "painted", "the", "kettle", "."]]
ANIMATE = ["No", "No", "Yes", "No", "No", "No", "No"]
PEOPLE = ("baker", "sailor", "tailor")


@pytest.fixture
def example(monkeypatch):
    """The page's names, after its steps 2 and 3."""
    page, names = (DOCS / "development/adding-an-output.md").read_text("utf-8"), {}
    exec(re.search(r"^```python\n(.*?)^```", page, re.M | re.S)[1], names)
    monkeypatch.setitem(HEADS, "animacy", names["AnimacyHead"])
    monkeypatch.setattr(folder, "KNOWN_NEEDS", folder.KNOWN_NEEDS | {"animacy"})
    return names


def annotated(path, count, seed=0):
    rows = [line.split("\t") for line in toy.treebank(count, seed).split("\n")]
    for row in rows:
        if len(row) == 10:
            row[9] = "Animate=Yes" if row[2] in PEOPLE else "Animate=No"
    path.write_text("\n".join(map("\t".join, rows)), "utf-8")
    return path


def test_every_head_that_a_model_can_list_is_a_known_need():
    assert {name for name, head in HEADS.items() if head.optional} <= folder.KNOWN_NEEDS


def test_a_new_head_trains_saves_and_predicts(example, tmp_path, monkeypatch, caplog):
    train, dev = annotated(tmp_path / "a.conllu", 100), annotated(tmp_path / "dev.conllu", 30, 1)
    with caplog.at_level("INFO", "arcspan"):
        arcspan.train(train=train, dev=dev, output=tmp_path / "model", settings=toy.SMALL)
    assert "Animacy 100.00" in caplog.text

    nlp = arcspan.load(tmp_path / "model")
    manifest = nlp.folder.manifest
    assert manifest.labels["animacy"] == ["No", "Yes"] and "animacy" in manifest.needs
    assert len(manifest.network["calibration"]["animacy"]) == 2
    for sentence in nlp(WORDS).sentences + nlp(WORDS, best=2).sentences:
        assert example["animacy"](sentence) == ANIMATE
        assert sentence.columns.head == [3, 3, 4, 0, 6, 4, 4]
        assert all(float(misc.rpartition("AnimateP=")[2]) > 0.5 for misc in sentence.columns.misc)
    assert example["animacy"](nlp([WORDS[0] * 40]).sentences[0]) == ANIMATE * 40

    monkeypatch.undo()
    with pytest.raises(arcspan.ModelError, match=r"needs animacy.*upgrade arcspan"):
        arcspan.load(tmp_path / "model")


def test_adapting_adds_the_head_to_a_model_that_had_no_data_for_it(example, tmp_path):
    plain = toy.save(tmp_path / "a.conllu", 100, trees=False)
    first = arcspan.train(train=plain, output=tmp_path / "first", settings=toy.SMALL)
    assert list(first.folder.manifest.labels) == ["upos", "xpos", "feats", "lemma", "deprel"]
    assert not {"animacy", "phrases"} & set(first.folder.manifest.needs)

    settings = {"tokenizer": "en-fast", "training.learning_rate": 0.02, "training.epochs": 1}
    train = annotated(tmp_path / "b.conllu", 60)
    nlp = arcspan.train(
        init=tmp_path / "first", train=train, output=tmp_path / "m", settings=settings
    )
    assert example["animacy"](nlp(WORDS).sentences[0]) == ANIMATE
