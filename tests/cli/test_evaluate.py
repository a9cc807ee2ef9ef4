import gzip
import json
import re

import pytest
from udtools import udeval

from arcspan.cli import main
from arcspan.store.finding import DEFAULT_MODEL

UD_METRICS = "Tokens Sentences Words UPOS XPOS UFeats AllTags Lemmas UAS LAS CLAS MLAS BLEX"
# No tokenizer would cut "The" in two, or end a sentence there.
ODDLY_CUT = """\
1\tTh\tthe\tDET\tDT\t_\t0\troot\t_\tSpaceAfter=No
2\te\te\tX\tGW\t_\t1\tdep\t_\t_

1\tcafé\tcafé\tNOUN\tNN\t_\t2\tnsubj\t_\t_
2\tclosed\tclose\tVERB\tVBD\t_\t0\troot\t_\tSpaceAfter=No
3\t.\t.\tPUNCT\t.\t_\t2\tpunct\t_\t_

"""
TREES = """\
( (CODE <TURN>))
( (S (NP-SBJ (DT The) (ODD (NN wind))) (VP (VBD died) (NP (-NONE- *))) (. .)))
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "odd.conllu").write_text(ODDLY_CUT, "utf-8")
    (tmp_path / "gold.trees").write_text(TREES)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
        output, errors = capsys.readouterr()
        assert stopped.value.code == status, errors
        return errors if status else output

    return run


@pytest.fixture
def evaluate(run):
    return lambda *arguments, **expected: run("evaluate", DEFAULT_MODEL, *arguments, **expected)


def raw_text(blocks):
    """The text of CoNLL-U sentences, taken from their comments rather than their words."""
    text = ""
    for block in blocks:
        text += "\n\n" * bool(text and re.search(r"^# new(par|doc)", block, re.M))
        text += re.search(r"^# text = (.*)", block, re.M)[1]
        text += " " * ("SpaceAfter=No" not in block.splitlines()[-1])
    return text.replace(" \n", "\n")


def test_equals_the_official_scorer_on_a_parse_of_raw_text(data, tmp_path, run, evaluate):
    treebank = gzip.decompress((data / "ud/en_ewt/dev.conllu.gz").read_bytes()).decode()
    blocks = treebank.split("\n\n")[400:900]
    (tmp_path / "gold.conllu").write_text("\n\n".join([*blocks, ""]), "utf-8")
    run("parse", "-m", DEFAULT_MODEL, "-t", raw_text(blocks), "-o", "system.conllu")
    official = udeval.evaluate(*map(udeval.load_conllu_file, ["gold.conllu", "system.conllu"]))
    expected = {name: 100 * official[name].f1 for name in UD_METRICS.split()}
    assert max(expected["Tokens"], expected["Words"], expected["Sentences"]) < 100
    scored = json.loads(run("score", "gold.conllu", "system.conllu", "--json"))
    assert scored == pytest.approx(expected)
    assert json.loads(evaluate("gold.conllu", "--json")) == pytest.approx(expected)


def test_the_model_gets_raw_text_by_default(evaluate):
    scores = json.loads(evaluate("odd.conllu", "--json"))
    assert (scores["Words"], scores["Sentences"]) == (pytest.approx(100 * 6 / 9), 0)
    assert "ArcCalibrationError" not in scores
    assert "Input: raw text" in evaluate("odd.conllu")


def test_gold_tokens_keep_the_segmentation_and_hide_the_answers(evaluate):
    scores = json.loads(evaluate("odd.conllu", "--gold-tokens", "--json"))
    assert (scores["Words"], scores["Sentences"]) == (100, 100)
    assert scores["LAS"] < 100
    assert 0 <= scores["ArcCalibrationError"] <= 1
    assert "Input: the gold sentences and words" in evaluate("odd.conllu", "--gold-tokens")


def test_trees_are_parsed_from_their_words_without_traces(evaluate):
    report = evaluate("gold.trees")
    assert "Input: the gold sentences and words" in report
    assert "1 gold sentences, 4 words; the system has the same" in report
    assert "LAS" not in report


def test_tables_and_ignored_labels(evaluate):
    scores = json.loads(evaluate("gold.trees", "--json", "--by-label", "--by-length"))
    assert scores["F1/label/ODD"] == 0
    assert scores["F1/length/1-10"] == scores["F1"]
    assert scores["Recall"] == 75
    assert json.loads(evaluate("gold.trees", "--json", "--ignore-labels", "ODD"))["Recall"] == 100


def test_max_words_leaves_out_longer_sentences_and_parses_gold_words(evaluate):
    report = evaluate("odd.conllu", "--max-words", "2", "--threads", "1")
    assert "Only sentences of at most 2 words" in report
    assert "1 gold sentences, 2 words; the system has the same" in report
    whole = evaluate("odd.conllu", "--gold-tokens", "--json")
    assert evaluate("odd.conllu", "--max-words", "3", "--json") == whole
    assert evaluate("gold.trees", "--max-words", "4", "--json") == evaluate("gold.trees", "--json")
    assert "no sentence has at most 3 words" in evaluate("gold.trees", "--max-words", "3", status=1)


def test_encoding(tmp_path, evaluate):
    (tmp_path / "old.conllu").write_text(ODDLY_CUT, "cp1252")
    assert "--encoding" in evaluate("old.conllu", status=1)
    assert evaluate("old.conllu", "--encoding", "cp1252") == evaluate("odd.conllu")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.conllu", None, "missing.conllu"),
        ("empty.conllu", "", "empty.conllu: the file holds no sentence"),
        ("plain.txt", "The wind died.", "plain.txt: holds raw text"),
        ("short.conllu", ODDLY_CUT + "1\tword\n", "short.conllu, line 8"),
    ],
)
def test_bad_gold_files_are_explained(tmp_path, evaluate, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content, "utf-8")
    assert message in evaluate(name, status=1)


def test_a_missing_model_is_named(run):
    assert "nowhere is not a model" in run("evaluate", "nowhere", "odd.conllu", status=1)
