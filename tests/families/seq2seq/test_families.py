"""`seq2seq` and `translation` as a user meets them."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sacrebleu
import toy
import toy_pairs
from howto import run_page
from hypothesis import given
from hypothesis import strategies as st

import arcspan
from arcspan.document import DataError, UsageError
from arcspan.families.seq2seq.pairs import BytePairs, read_pairs
from arcspan.families.seq2seq.translation import _piece_starts

WORDS = ["the", "old", "owls", "followed", "the", "baker", "."]
TREE = (
    "(ROOT (S (NP (DT the) (JJ old) (NNS owls)) "
    "(VP (VBD followed) (NP (DT the) (NN baker))) (. .)))"
)
BRIEF = {"training.updates": 1, "training.learning_rate": 1e-9}


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The folder in which the manual's commands have run, and what they printed."""
    folder = tmp_path_factory.mktemp("manual")
    for seed, (part, count) in enumerate({"train": 200, "dev": 10, "test": 20}.items()):
        trees = arcspan.read(toy.save(folder / f"{part}.conllu", count, seed))
        arcspan.write(trees, folder / f"{part}.trees")
        toy_pairs.save(folder / f"{part}.tsv", count, seed)
    (folder / "captions.txt").write_text("One old owl paints one baker.\n\nOne sailor\n")

    def small(arguments):
        settings = toy_pairs.SEQ2SEQ if "seq2seq" in arguments else toy_pairs.TRANSLATION
        sets = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        return sets if arguments[0] == "train" else []

    return folder, run_page("families/seq2seq.md", folder, small)


@pytest.fixture(scope="module")
def parser(manual):
    return arcspan.load(manual[0] / "my-parser")


@pytest.fixture(scope="module")
def translator(manual):
    return arcspan.load(manual[0] / "my-translator")


def test_the_best_trees_are_distinct_and_ranked(parser):
    (sentence,) = parser([WORDS], best=6).sentences
    trees = [str(other.constituency) for other in sentence.alternatives]
    assert trees[0] == TREE and len(set(trees)) == 6
    assert [word.xpos for word in sentence.words] == ["DT", "JJ", "NNS", "VBD", "DT", "NN", "."]


def test_any_words_get_a_tree_though_the_network_alone_would_fail(parser):
    odd = [["?"], ["zork"] * 30, WORDS * 40]
    sentences = parser(odd).sentences
    assert [[word.text for word in s.constituency.words] for s in sentences] == odd
    assert [sentence.pieced for sentence in sentences] == [False, False, True]
    assert parser.invalid_rate([WORDS, *odd[:2], WORDS]) == 50
    for wrong in (["the owl"], None, [None], [[1]], [[""]], parser([WORDS]).sentences):
        with pytest.raises(UsageError, match="lists of 1 to 100 words"):
            parser.invalid_rate(wrong)


def test_the_stack_strategy_learns_trees_from_a_teacher_alone(manual, tmp_path):
    (tmp_path / "more.txt").write_text("The quiet sailor visited the garden.\n")
    settings = toy_pairs.SEQ2SEQ | BRIEF | {"variant": "stack"}
    settings |= {k.replace("training", "distillation"): v for k, v in toy_pairs.SEQ2SEQ.items()}
    student = arcspan.train(
        "seq2seq",
        train=toy.save(tmp_path / "plain.conllu", 200, trees=False),
        teacher=manual[0] / "my-parser",
        unlabelled=tmp_path / "more.txt",
        output=tmp_path / "student",
        settings=settings | BRIEF,
    )
    assert arcspan.evaluate(student, manual[0] / "test.trees")["F1"] > 95


@pytest.mark.parametrize("family", ["seq2seq", "translation"])
def test_source_embeddings_start_from_vectors(family, manual, tmp_path):
    (tmp_path / "a.vec").write_text("owl 1 2 3 4\nbaker -1 -2 -3 -4\n")
    train = manual[0] / ("train.trees" if family == "seq2seq" else "train.tsv")
    settings = {"embedding": 4, "hidden": 4, "vectors": tmp_path / "a.vec"} | BRIEF
    model = arcspan.train(family, train=train, output=tmp_path / "model", settings=settings)
    if family == "seq2seq":
        network, (row,) = model._writer.network, model._writer.featuriser.rows(["owl"])
    else:
        network, ((row,),) = model._translator.network, model._translator.source.numbers(["owl"])
    start = network.source.weight[row].detach().numpy()
    np.testing.assert_allclose(start / start[0], [1, 2, 3, 4], rtol=1e-3)


def test_predict_gives_a_line_for_each_line(manual):
    (printed,) = (out for line, out in manual[1].items() if "captions.txt" in line)
    first, blank, _ = map(json.loads, printed.splitlines())
    assert first["translation"] == "Un hibou âgé peint un boulanger."
    assert -3 < first["log_probability"] < 0
    assert blank == {"text": "", "translation": "", "log_probability": 0.0}


def test_bleu_is_sacrebleus_on_the_references_as_written(translator, tmp_path):
    sources, targets = zip(*toy_pairs.pairs(12, 5), strict=True)
    references = [target.lower().replace("marin", "marin,") for target in targets]
    (path := tmp_path / "test.tsv").write_text(
        "\n".join(map("\t".join, zip(sources, references, strict=True))), "utf-8"
    )
    found = [x["translation"] for x in translator.pipe(sources)]
    bleu = arcspan.evaluate(translator, path)["BLEU"]
    (tmp_path / "references").write_text("\n".join(references), "utf-8")
    judge = [sys.executable, "-m", "sacrebleu", tmp_path / "references", "-b", "-w", "6"]
    printed = subprocess.check_output(judge, input="\n".join(found).encode())
    assert bleu == pytest.approx(float(printed), abs=1e-6)
    assert 30 < bleu < sacrebleu.corpus_bleu(found, [references], lowercase=True).score


def test_a_long_text_is_translated_in_pieces(translator):
    source, target = "One old owl paints one baker.", "Un hibou âgé peint un boulanger."
    assert translator(" ".join([source] * 800))["translation"] == " ".join([target] * 800)
    assert isinstance(translator("猫\ud800 🙂")["translation"], str)


@pytest.mark.parametrize(
    ("forms", "start"),
    [
        (" a| a| a| a| a|.| a|,| a| a| a| a", 6),
        (" a| a| a| a| a|,| a| a| a| a| a| a", 6),
        (" a| a| a| a| a| 3|.|5|0| a| a| a", 5),
        (" a| a| a| a| a| a| o|w|l| a| a| a", 6),
        ("猫|猫|猫|猫|猫|。|猫|猫|猫|猫|猫|猫", 6),
        ("a|a|a|a|a|a|a|a|a|a|a|a", 8),
    ],
)
def test_a_cut_spares_sentences_and_words(forms, start):
    assert _piece_starts(forms.split("|"), 8) == [0, start]


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        ("translation", "length_penalty", 500),
        ("translation", "min_count", 10**30),
        ("seq2seq", "buckets", 10**12),
    ],
)
def test_a_setting_that_would_overflow_is_refused(family, key, value, tmp_path):
    with pytest.raises(UsageError, match=key):
        arcspan.train(family, train="unread", output=tmp_path / "a", settings={key: value})


def test_a_pickle_keeps_the_beam(manual):
    model = pickle.loads(pickle.dumps(arcspan.load(manual[0] / "my-translator", beam=7)))
    assert "beam of 7" in model.evaluate(manual[0] / "dev.tsv").conditions[0]


SUBWORDS = BytePairs.learn((target for _, target in toy_pairs.pairs(50)), 300, 2)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters=" \t"), min_size=1)))
def test_subwords_restore_any_text(words):
    (numbers,) = SUBWORDS.numbers([" ".join(words)])
    assert SUBWORDS.text(numbers.tolist())[1:] == " ".join(words)


def test_a_long_text_has_the_subwords_of_its_parts():
    part, unspaced = "Un hibou âgé peint.", "âgé" * 9000
    short, long, whole = SUBWORDS.numbers([part, f"{part} " * 2000, unspaced])
    assert long.tolist() == short.tolist() * 2000
    assert SUBWORDS.text(whole.tolist())[1:] == unspaced


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\n\nno tab\n", "line 3: .* 0 tabs; `paste`"),
        ("a\tb\tc\n", "line 1: .* 2 tabs"),
        ("\n", "holds no line"),
    ],
)
def test_a_bad_file_of_pairs_is_refused(text, message, tmp_path):
    (tmp_path / "a.tsv").write_text(text)
    with pytest.raises(DataError, match=message):
        read_pairs(tmp_path / "a.tsv", None)
