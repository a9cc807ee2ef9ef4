"""The entity head learns any types, decodes valid tags, and lasts through adapting."""

import math
from itertools import pairwise

import numpy as np
import pytest
import toy

import arcspan
from arcspan.families.pipeline.heads.entities import EntityTags, _list_entities
from arcspan.formats import read_sentences

WORDS = ["the", "old", "baker", "painted", "the", "kettle", "."]
TAGS = ["O", "B-TRADE", "I-TRADE", "O", "O", "B-TOOL", "O"]
TYPES = dict.fromkeys(["baker", "sailor", "tailor"], "TRADE") | {
    "kettle": "TOOL",
    "lantern": "TOOL",
}


def tagged(path, count, seed=0):
    """An iob2 file in which a trade or a tool is an entity, with its adjectives."""
    lines = []
    for sentence in read_sentences(toy.save(path.with_suffix(".conllu"), count, seed)):
        before = None
        for word in sentence.words:
            noun = sentence.words[word.head - 1] if word.upos == "ADJ" else word
            name = TYPES.get(noun.lemma)
            lines.append(f"{word.text} {('I-' if before else 'B-') + name if name else 'O'}")
            before = name
        lines.append("")
    path.write_text("\n".join(lines), "utf-8")
    return path


@pytest.fixture(scope="module")
def nlp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("entities")
    train = [toy.save(folder / "trees.conllu", 60, 2), tagged(folder / "a.iob2", 100)]
    dev = tagged(folder / "dev.iob2", 130, 1)
    return arcspan.train(train=train, dev=dev, output=folder / "model", settings=toy.SMALL)


def test_entities_are_learnt_beside_trees_from_a_file_of_their_own(nlp):
    (sentence,) = nlp([WORDS]).sentences
    assert sentence.columns.ner == TAGS and sentence.columns.head == [3, 3, 4, 0, 6, 4, 4]
    assert [each.text for each in sentence.entities] == ["old baker", "kettle"]
    assert all(0.5 < each.confidence <= 1 for each in sentence.entities)
    manifest = nlp.folder.manifest
    assert "ner" in manifest.needs and len(manifest.network["calibration"]["ner"]) == 4
    assert next(iter(manifest.scores.values()))["EntityF1"] > 95


def test_tags_are_valid_in_any_order_of_words_and_in_pieces(nlp):
    random = np.random.default_rng(0)
    words = [random.choice([*WORDS, "small", "x"], size).tolist() for size in (1, 2, 9, 30, 450)]
    together = nlp(words).sentences
    for own, sentence in zip(words, together, strict=True):
        tags = sentence.columns.ner
        assert all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *tags]))
        starts = [index for index, tag in enumerate(tags) if tag[0] == "B"]
        assert list(sentence.entity_confidences or ()) == starts
        (alone,) = nlp([own]).sentences
        assert (alone.columns.ner, alone.entity_confidences) == (tags, sentence.entity_confidences)


def test_an_entitys_probability_is_that_of_its_tags_and_of_its_end():
    table = np.array([[0.1, 0.8, 0.1], [0.3, 0.1, 0.6], [0.7, 0.1, 0.2], [0.1, 0.9, 0]], np.float32)
    found = EntityTags(np.array([1, 2, 0, 1]), table, np.ones(4, np.float32))  # O, B, I
    places, rows = np.empty((4, 2), np.int64), np.empty((4, 4))
    count = _list_entities(found, (np.array([-1, -1, 1]), 0), np.array([0, 3, 4]), places, rows)
    assert places[:count].tolist() == [[0, 0], [1, 0]]
    probabilities = [1 / (1 + math.exp(-odds)) for odds in rows[:count, 0]]
    assert probabilities == pytest.approx([0.8 * 0.6 * (1 - 0.2), 0.9])


def test_adapting_on_text_without_entities_keeps_the_head(nlp, tmp_path):
    (tmp_path / "a.trees").write_text("(ROOT (S (NP (DT the) (NNS owls)) (VP (VBD painted))))\n")
    settings = {"training.min_updates": 3, "training.epochs": 1}
    data = {"train": tmp_path / "a.trees", "output": tmp_path / "adapted"}
    adapted = arcspan.train(init=nlp.folder.path, **data, settings=settings)
    assert adapted([WORDS]).sentences[0].columns.ner == TAGS


def test_adapting_to_entity_tags_leaves_the_tokenizer_alone(nlp, tmp_path):
    (tmp_path / "a.iob2").write_text("# text = the baker's\n1\tthe\tO\n2\tbaker's\tB-TRADE\n")
    settings = {"training.min_updates": 1, "training.epochs": 1}
    data = {"train": tmp_path / "a.iob2", "output": tmp_path / "adapted"}
    adapted = arcspan.train(init=nlp.folder.path, **data, settings=settings)
    name = "tokenizer.safetensors"
    assert adapted.folder.read(name) == nlp.folder.read(name)


def test_dev_entities_need_entities_to_learn_from(tmp_path):
    data = {"train": toy.save(tmp_path / "a.conllu", 5), "dev": tagged(tmp_path / "b.iob2", 9)}
    with pytest.raises(arcspan.DataError, match="dev data needs a kind of annotation"):
        arcspan.train(**data, output=tmp_path / "model", settings=toy.SMALL)


def test_words_without_spacing_do_not_train_a_tokenizer(tmp_path):
    settings = {key: value for key, value in toy.SMALL.items() if key != "tokenizer"}
    data = {"train": tagged(tmp_path / "a.iob2", 60), "dev": tagged(tmp_path / "b.iob2", 9, 1)}
    alone = arcspan.train(**data, output=tmp_path / "model", settings=settings)
    (sentence,) = alone("the old baker painted the kettle.").sentences
    assert (sentence.columns.form, sentence.columns.ner) == (WORDS, TAGS)
    assert sentence.words[0].head is None
