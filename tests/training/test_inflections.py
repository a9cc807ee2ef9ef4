import pytest
import toy
from formats.samples import conllu, sentences_of

import arcspan
from arcspan.parsing.lemmas.inflections import Inflections
from arcspan.parsing.lemmas.lexicon import Lexicon
from arcspan.parsing.lemmas.rules import LemmaRule
from arcspan.training.contract import Treebank
from arcspan.training.inflections import build_inflections
from arcspan.training.settings import LexiconSettings

TABLE = """flee VERB flee base
fled VERB flee VBD,VBN
saw VERB saw base
saw VERB see VBD
sold VERB sell VBD
data NOUN datum NNS
people NOUN person NNS
dying VERB dye VBG 2
dying VERB die VBG 0
sadder ADJ/ADV sad
"""
FIRST = ["data data NOUN NNS", "people people NOUN NNS", "fled flead VERB VBD"]
FIRST += ["baked bake VERB VBD", "moved move VERB VBD", "saved save VERB VBD"]


def bank(rows):
    text = conllu("\n".join(f"{number} {row}" for number, row in enumerate(rows, 1)))
    return Treebank("bank", list(sentences_of(text, "conllu")))


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "forms.tsv").write_text(TABLE.replace(" ", "\t"))
    (tmp_path / "raw.txt").write_text("We google it. " * 3)
    return LexiconSettings(
        inflections=[str(tmp_path / "forms.tsv")], text=[str(tmp_path / "raw.txt")]
    )


@pytest.mark.parametrize(
    ("form", "tags", "expected"),
    [
        ("saw", "VERB VBD", "see"),
        ("saw", "VERB VB", "saw"),
        ("saw", "NOUN NN", "saw"),
        ("Sold", "VERB VBN", "sell"),
        ("dying", "VERB VBG", "die"),
        ("sadder", "ADV RBR", "sad"),
        ("data", "NOUN NNS", "data"),  # the treebank's convention
        ("people", "NOUN NNS", "people"),  # that of the first treebank
        ("fled", "VERB VBD", "flee"),  # a mistake in the treebank
        ("googled", "VERB VBD", "google"),  # known from raw text
        ("outsold", "VERB VBD", "outsell"),
        ("zorked", "VERB VBD", "zork"),
    ],
)
def test_lemmas_come_from_the_treebank_the_lists_and_raw_text(settings, form, tags, expected):
    banks = [bank(FIRST), bank(["people person NOUN NNS"] * 3)]
    lexicon = Lexicon({}, build_inflections(settings, None, banks, Inflections()))
    assert lexicon.lemma(form, LemmaRule("lower", old_suffix="ed"), *tags.split()) == expected


def test_adapting_keeps_the_lexicon_and_follows_the_new_treebank(settings):
    before = build_inflections(settings, None, [bank(FIRST)], Inflections())
    own = bank(["saw saw VERB VBD", "fled flead VERB VBD"])  # a convention, and a mistake
    after = build_inflections(LexiconSettings(), None, [own], before)
    assert [after.listed(x, "VERB VBD") for x in ("saw", "sold", "fled")] == ["saw", "sell", "flee"]


def test_corrections_go_before_the_treebank(tmp_path):
    (tmp_path / "corrections.tsv").write_text("people\tNOUN\tperson\n")
    settings = LexiconSettings(corrections=[str(tmp_path / "corrections.tsv")])
    inflections = build_inflections(settings, None, [bank(FIRST)], Inflections())
    assert inflections.listed("people", "NOUN NNS") == "person"


def test_a_row_that_is_no_inflection_is_refused_with_its_line(settings, tmp_path):
    (tmp_path / "forms.tsv").write_text("sold\tVERB\tsell\nsold\tsell\tV;PST\n")
    with pytest.raises(arcspan.DataError, match=r"forms\.tsv, line 2"):
        build_inflections(settings, None, [bank(FIRST)], Inflections())


@pytest.mark.parametrize("family", ["pipeline", "perceptron"])
def test_a_trained_model_carries_its_lexicon(family, tmp_path):
    (tmp_path / "forms.tsv").write_text("chid\tVERB\tchide\n")
    small = toy.SMALL if family == "pipeline" else {"tokenizer": "en-fast", "training.updates": 2}
    arcspan.train(
        family,
        train=toy.save(tmp_path / "train.conllu", 100),
        output=tmp_path / "model",
        settings=small | {"lexicon.inflections": [str(tmp_path / "forms.tsv")]},
    )
    (tmp_path / "forms.tsv").unlink()
    text = conllu("1 the _ DET DT\n2 owl _ NOUN NN\n3 chid _ VERB VBD")
    document = arcspan.Document.from_sentences(sentences_of(text, "conllu"))
    parsed = arcspan.load(tmp_path / "model")(document, keep="upos,xpos")
    assert parsed.sentences[0].words[2].lemma == "chide"
