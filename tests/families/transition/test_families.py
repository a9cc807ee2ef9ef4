"""What the three transition-based families promise alike."""

import json
import random
import re
import subprocess
import sys

import pytest

import arcspan
from arcspan.cli import main
from arcspan.formats.validation import tree_faults
from arcspan.training.loop import Trainer

FAMILIES = ["chen-manning", "perceptron", "recursive-transition"]
each_family = pytest.mark.parametrize("family", FAMILIES)


def nonsense(count):
    rng, words = random.Random(1), ["the", "old", "cats", "with", "called", ".", "Ünknown", "7"]
    return [rng.choices(words, k=rng.randint(1, 25)) for _ in range(count)]


def columns(document):
    return [sentence.columns for sentence in document.sentences]


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code, *capsys.readouterr()


@each_family
@pytest.mark.parametrize("beam", [1, 4])
def test_the_language_is_learnt_with_its_crossing_arcs(model, files, family, beam):
    if family == "perceptron":  # in a wider beam than its own, it meets states that it never learnt
        beam = min(beam, 2)
    report = arcspan.evaluate(arcspan.load(model(family), beam=beam), files / "dev.conllu")
    assert [report[name] for name in ("UPOS", "XPOS", "Lemmas", "LAS")] == [100] * 4


@each_family
@pytest.mark.parametrize("beam", [1, 5])
def test_any_words_get_a_tree_whatever_their_batch(model, family, beam):
    nlp, sentences = arcspan.load(model(family), beam=beam), [*nonsense(60), ["the", "cat"] * 260]
    document = nlp(sentences)
    for sentence in document.sentences:
        assert not tree_faults(sentence, None)
        assert [w.head for w in sentence.words if w.deprel == "root"] == [0]
        assert sentence.pieced == (len(sentence) > 200)
    assert [columns(nlp([words]))[0] for words in sentences[-12:]] == columns(document)[-12:]
    assert nlp("").sentences == nlp(" \n").sentences == []


@each_family
def test_batches_in_several_threads_give_the_same_parses(model, family):
    one, two = (arcspan.load(model(family), beam=8, threads=count) for count in (1, 2))
    assert columns(one(nonsense(100))) == columns(two(nonsense(100)))


def test_parsing_imports_no_torch(model):
    script = "import sys, arcspan\nfor m in sys.argv[1:]: arcspan.load(m)('the cat called .')\n"
    script += "assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, *map(model, FAMILIES)], check=True)


@each_family
def test_an_interrupted_run_resumes_to_the_same_weights(
    model, train, tmp_path, monkeypatch, family
):
    expected, save = (model(family) / "weights.safetensors").read_bytes(), Trainer._save

    def stop(self, stage, optimiser, state):
        if stage.name == "training" and state.step == 13:
            save(self, stage, optimiser, state)
            raise KeyboardInterrupt
        if state.done >= 1:
            save(self, stage, optimiser, state)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("arcspan.training.loop.CHECKPOINT_SECONDS", -1)
        patched.setattr(Trainer, "_save", stop)
        train(family, output=tmp_path / "model")
    train(family, output=tmp_path / "model", resume=True)
    if family == "chen-manning":  # the shared model drew other numbers, for its own tokenizer
        expected = train(family).folder.read("weights.safetensors")
    assert (tmp_path / "model" / "weights.safetensors").read_bytes() == expected


def test_gold_tags_are_kept_and_steer_the_parser(model, files, tmp_path, capsys):
    folder, text = model("chen-manning"), (files / "dev.conllu").read_text()
    (tmp_path / "odd.conllu").write_text(
        re.sub(r"(?m)^(\d+)\t\S+", r"\1\tblah", text).replace("VBD", "new")
    )
    (tmp_path / "bare.conllu").write_text(text.replace("ADJ\tJJ", "_\t_"))
    scores = {}
    for option in ("--gold-tags", "--gold-tokens"):
        out = command(capsys, "evaluate", folder, tmp_path / "odd.conllu", option, "--json")[1]
        scores[option] = json.loads(out)
    assert scores["--gold-tags"]["XPOS"] == 100 > scores["--gold-tokens"]["XPOS"]
    assert scores["--gold-tags"]["LAS"] > scores["--gold-tokens"]["LAS"] + 20
    status, _, err = command(capsys, "evaluate", folder, tmp_path / "bare.conllu", "--gold-tags")
    assert status == 1
    assert "bare.conllu, line" in err


def test_the_trace_shows_every_step(model, tmp_path, capsys):
    arguments = "parse", "-m", model("perceptron"), "--trace", "--from", "tokens"
    arguments += "-t", "the cat called ."
    table = (
        "the cat called .\n"
        "Stack       Queue             Action\n"
        "            the cat called .  shift\n"
        "the         cat called .      shift\n"
        "the cat     called .          left-arc det: the ← cat\n"
        "cat         called .          shift\n"
        "cat called  .                 left-arc nsubj: cat ← called\n"
        "called      .                 shift\n"
        "called .                      right-arc punct: called → .\n"
        "called                        done: called is the root\n\n"
    )
    assert command(capsys, *arguments)[:2] == (0, table)
    assert command(capsys, *arguments, "-o", tmp_path / "out.conllu")[:2] == (0, table)
    assert next(arcspan.read(tmp_path / "out.conllu")).sentences[0].columns.head == [2, 3, 0, 3]
    out = command(capsys, *arguments[:-1], "\x1b[2J " + "cat " * 300)[1]
    assert "\x1b" not in out
    assert out.count("done:") == 2


@pytest.mark.parametrize("beam", [0, 257])
def test_an_impossible_beam_is_refused(model, capsys, beam):
    status, _, err = command(capsys, "parse", "-m", model("perceptron"), "--beam", beam, "-t", "a")
    assert status == 2
    assert "from 1 to 256" in err


def test_a_student_learns_words_from_its_teacher(model, train, tmp_path):
    (tmp_path / "raw.txt").write_text("the old yaks called this cat .\n\n" * 40)
    stage = {"epochs": 1, "min_updates": 20, "evaluations": 1}
    settings = {"tagger.distillation": stage, "distillation": stage | {"cache": str(tmp_path)}}
    teacher = model("perceptron")
    nlp = train("chen-manning", settings, teacher=teacher, unlabelled=tmp_path / "raw.txt")
    assert b'"yaks"' in nlp.folder.read("vocabulary.json")
    assert nlp("the old yaks called this cat .").sentences[0].columns.head == [3, 3, 4, 0, 6, 4, 4]


def test_heads_alone_are_enough_but_tags_alone_are_not(files, train, tmp_path):
    rows = [line.split("\t") for line in (files / "train.conllu").read_text().split("\n")]

    def without(*blanked):
        lines = ("\t".join("_" if i in blanked else x for i, x in enumerate(row)) for row in rows)
        (tmp_path / "part.conllu").write_text("\n".join(lines))
        return tmp_path / "part.conllu"

    (sentence,) = train("perceptron", train=without(2, 3, 4), dev=())("the cat called .").sentences
    assert sentence.columns.head == [2, 3, 0, 3]
    assert sentence.columns.upos == sentence.columns.lemma == [None] * 4
    with pytest.raises(arcspan.DataError, match="holds no dependency tree"):
        train("perceptron", train=without(6, 7))
    with pytest.raises(arcspan.DataError, match=r"part\.conllu: no sentence"):
        train("perceptron", dev=without(6, 7))
