"""The script that rewrites parsed sentences for training, on hand-made input."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import arcspan
from arcspan.cli import main

SCRIPT = Path(__file__).parents[2] / "recipes" / "pretrained" / "variations.py"
PAST = "Mood=Ind|Number=Sing|Person=3|Tense=Past|VerbForm=Fin"
PARSES = f"""\
1 The the DET DT Definite=Def|PronType=Art 2 det _ NER=O
2 mayor mayor NOUN NN Number=Sing 3 nsubj _ NER=O
3 visited visit VERB VBD {PAST} 0 root _ NER=O
4 New New PROPN NNP Number=Sing 5 compound _ NER=B-LOC
5 Quay Quay PROPN NNP Number=Sing 3 obj _ NER=I-LOC|SpaceAfter=No
6 . . PUNCT . _ 3 punct _ NER=O

1 He he PRON PRP Case=Nom|Gender=Masc|Number=Sing|Person=3|PronType=Prs 3 nsubj _ NER=O
2 is be AUX VBZ {PAST.replace("Past", "Pres")} 3 cop _ NER=O
3 late late ADJ JJ Degree=Pos 0 root _ NER=O|SpaceAfter=No
4 . . PUNCT . _ 3 punct _ NER=O

1 Nobody nobody PRON NN Number=Sing 2 nsubj _ Confidence=0.3
2 visited visit VERB VBD {PAST} 0 root _ Confidence=0.99
3 Doubtville Doubtville PROPN NNP Number=Sing 2 obj _ Confidence=0.99

""".replace(" ", "\t")
DATA = {
    "lexical/agid/inflections.tsv.gz": "visits\tVERB\tvisit\tVBZ\t0\n",
    "lexical/wordnet-synonyms.tsv.gz": "visit\tsee\tv\n",
    "raw/text.txt.gz": "Nothing happens.\n",
}


def run(folder, name):
    command = [SCRIPT, folder / "in.conllu", "-o", folder / name, "--data", folder]
    subprocess.run([sys.executable, *command, "--words", "2000"], check=True)
    return folder / name


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variations")
    for name, text in DATA.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()))
    (folder / "in.conllu").write_text(PARSES)
    return run(folder, "out.conllu")


def words_of(output, text):
    sentences = [s for document in arcspan.read(output) for s in document.sentences]
    return next(s.words for s in sentences if s.text.lower() == text)


def test_the_output_is_valid_and_repeatable(output):
    with pytest.raises(SystemExit) as stopped:
        main(["validate", str(output)])
    assert stopped.value.code == 0
    assert run(output.parent, "again.conllu").read_bytes() == output.read_bytes()


def test_a_headline_keeps_lemmas_and_entities(output):
    words = words_of(output, "mayor visits new quay")
    assert [(w.lemma, w.xpos, w.deprel, w.ner) for w in words] == [
        ("mayor", "NN", "nsubj", "O"),
        ("visit", "VBZ", "root", "O"),
        ("New", "NNP", "compound", "B-LOC"),
        ("Quay", "NNP", "obj", "I-LOC"),
    ]


def test_a_question_has_do_support(output):
    words = words_of(output, "what did the mayor visit?")
    assert [w.deprel for w in words] == ["obj", "aux", "det", "nsubj", "root", "punct"]
    assert [w.xpos for w in words] == ["WP", "VBD", "DT", "NN", "VB", "."]


def test_chat_splits_a_contraction_without_its_apostrophe(output):
    words = words_of(output, "hes late")
    assert [(w.text, w.lemma) for w in words] == [("he", "he"), ("s", "be"), ("late", "late")]


def test_a_doubtful_parse_goes_unused(output):
    assert "doubtville" not in output.read_text("utf-8").lower()
