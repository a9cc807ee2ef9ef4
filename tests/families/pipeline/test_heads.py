"""Each head learns from the files that carry its annotation, and only those heads exist."""

import pytest
import toy
from formats.samples import conllu

import arcspan
from arcspan.formats import read_sentences

WORDS = [["the", "old", "owls", "painted", "the", "river", "."]]
TREE = (
    "(ROOT (S (NP (DT the) (JJ old) (NNS owls)) (VP (VBD painted) (NP (DT the) (NN river))) (. .)))"
)


@pytest.fixture
def train(tmp_path):
    def run(*files, **settings):
        return arcspan.train(train=files, output=tmp_path / "model", settings=toy.SMALL | settings)

    return run


@pytest.fixture
def trees(tmp_path):
    arcspan.write(arcspan.read(toy.save(tmp_path / "both.conllu", 100, 3)), tmp_path / "a.trees")
    return tmp_path / "a.trees"


def test_dependencies_alone(train, tmp_path):
    (sentence,) = train(toy.save(tmp_path / "a.conllu", 100, trees=False))(WORDS).sentences
    assert sentence.columns.head == [3, 3, 4, 0, 6, 4, 4]
    assert sentence.constituency is None


def test_trees_alone(train, trees):
    (sentence,) = train(trees)(WORDS).sentences
    assert str(sentence.constituency) == TREE
    assert {(word.head, word.upos, word.lemma) for word in sentence.words} == {(None, None, None)}


def test_one_file_of_each_kind_gives_both_trees(train, trees, tmp_path):
    (sentence,) = train(toy.save(tmp_path / "a.conllu", 100, trees=False), trees)(WORDS).sentences
    assert (sentence.columns.head, str(sentence.constituency)) == ([3, 3, 4, 0, 6, 4, 4], TREE)


@pytest.mark.slow
def test_parsing_follows_the_first_files_convention(train, tmp_path):
    other = tmp_path / "other.conllu"
    other.write_text(toy.treebank(200, 1).replace("\tobj\t", "\tdobj\t"))
    parser = train(toy.save(tmp_path / "a.conllu", 60), other, **{"training.min_updates": 400})
    (sentence,) = parser(WORDS).sentences
    assert sentence.words[5].deprel == "obj"


@pytest.mark.slow
def test_defaults_learn_one_sentence_and_its_tokens(tmp_path):
    path = tmp_path / "one.conllu"
    path.write_text(
        conllu("""
        1 Moro morar VERB _ _ 0 root
        2-3 no
        2 em em ADP _ _ 4 case
        3 o o DET _ _ 4 det
        4 Porto Porto PROPN _ _ 1 obl _ SpaceAfter=No
        5 . . PUNCT _ _ 1 punct
        """)
    )
    (found,) = arcspan.train(train=path, output=tmp_path / "model")("Moro no Porto.").sentences
    (gold,) = read_sentences(path)
    assert (found.columns, found.multiwords) == (gold.columns, gold.multiwords)
    assert [word.start_char for word in found.words] == [0, None, 6, 8, 13]


def test_chinese_words_and_sentences_are_learnt_without_spaces(data, tmp_path):
    settings = toy.SMALL | {"training.updates": 1}  # only the tokenizer is scored
    settings["tokenizer"] = {"training": {"epochs": 3, "batch_words": 1000, "evaluations": 1}}
    parser = arcspan.train(
        train=data / "ud/zh_gsd/train.conllu.gz", output=tmp_path / "model", settings=settings
    )
    report = arcspan.evaluate(parser, data / "ud/zh_gsd/dev.conllu.gz")
    assert report["Words"] > 80
    assert report["Sentences"] > 95
