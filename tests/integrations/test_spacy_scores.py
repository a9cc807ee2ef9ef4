"""`nlp.evaluate`, on gold that is the model's own parse with known changes."""

import os
from functools import cache
from itertools import islice
from pathlib import Path

import pytest

import arcspan

spacy = pytest.importorskip("spacy")
from spacy.cli.evaluate import evaluate  # noqa: E402
from spacy.tokens import Doc, DocBin  # noqa: E402
from spacy.training import Example  # noqa: E402
from spacy.training.converters import conll_ner_to_docs, conllu_to_docs  # noqa: E402

TEXT = "The cold wind subsided. Mary Smith stayed in Paris."  # 11 words, 2 of them punctuation
LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL = range(2, 8)
DEPENDENCIES = {"dep_uas", "dep_las"}
SYNTAX = {"tag_acc", "pos_acc", "morph_acc", "lemma_acc", "sents_f", *DEPENDENCIES}
KEYS = {*SYNTAX, "ents_f"}


def pipeline(*before, **config):
    nlp = spacy.blank("en")
    for name in before:
        nlp.add_pipe(name)
    nlp.initialize(lambda: [example(nlp, conllu())] if before else [])
    nlp.add_pipe("arcspan", config={"threads": 1} | config)
    return nlp


@cache
def parse():
    return arcspan.load()(TEXT).to_conllu()


def conllu(blank=(), changes=None):
    """`blank` are columns, and `changes` are values by form and column."""
    lines = [line.split("\t") for line in parse().split("\n")]
    for row in (row for row in lines if len(row) == 10):
        for column in range(LEMMA, DEPREL + 1):
            row[column] = "_" if column in blank else row[column]
            row[column] = (changes or {}).get((row[1], column), row[column])
    return "\n".join(map("\t".join, lines))


def example(nlp, text, convert=conllu_to_docs):
    (gold,) = DocBin(docs=convert(text, no_print=True)).get_docs(nlp.vocab)
    return Example(nlp.make_doc(gold.text), gold)


def main_scores(scores):
    return {key: value for key, value in scores.items() if key in KEYS}


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def test_each_difference_counts_once(nlp, tmp_path):
    changes = {
        ("wind", XPOS): "VB",
        ("wind", UPOS): "VERB",
        ("cold", UPOS): "NOUN",
        ("cold", LEMMA): "hot",
        ("Paris", FEATS): "Number=Plur",
        ("The", HEAD): "2",
        ("Paris", DEPREL): "obl:tmod",
        (".", HEAD): "3",
    }
    gold = example(nlp, conllu(changes=changes))
    nlp.to_disk(tmp_path / "saved")
    DocBin(docs=[gold.reference]).to_disk(tmp_path / "gold.spacy")
    scores = evaluate(str(tmp_path / "saved"), tmp_path / "gold.spacy")
    expected = dict.fromkeys(("tag_acc", "lemma_acc", "morph_acc"), 10 / 11)
    expected |= {"pos_acc": 9 / 11, "dep_uas": 8 / 9, "dep_las": 7 / 9, "sents_f": 1}
    assert main_scores(scores) == pytest.approx(expected | {"ents_f": None})
    assert scores["dep_las_per_type"]["root"]["f"] == scores["token_acc"] == 1
    assert scores["morph_per_feat"]["Number"]["r"] < 1
    assert nlp.evaluate([gold], scorer_cfg={"ignore_labels": []})["dep_uas"] == pytest.approx(
        9 / 11
    )
    assert set(nlp.config["training"]["score_weights"]) <= set(nlp.evaluate([gold]))


@pytest.mark.parametrize(
    ("blank", "missing"),
    [
        ([LEMMA], {"lemma_acc"}),
        ([XPOS], {"tag_acc"}),
        ([UPOS], {"pos_acc"}),
        ([UPOS, XPOS], {"pos_acc", "tag_acc"}),
        ([FEATS], {"morph_acc"}),
        ([HEAD, DEPREL], {"sents_f", *DEPENDENCIES}),
    ],
)
def test_a_column_that_the_gold_lacks_has_no_score(nlp, blank, missing):
    scores = nlp.evaluate([example(nlp, conllu(blank))])
    assert main_scores(scores) == dict.fromkeys(KEYS, 1) | dict.fromkeys({"ents_f", *missing})


def test_gold_with_only_words_has_no_scores(nlp):
    golds = [Doc(nlp.vocab, words) for words in (["Hello"], ["Dogs", "can't", "fly"])]
    scores = nlp.evaluate([Example(nlp.make_doc(gold.text), gold) for gold in golds])
    assert main_scores(scores) == dict.fromkeys(KEYS)


def test_missing_arcs_do_not_change_the_score_of_the_rest(nlp):
    partial = conllu(changes={("cold", HEAD): "_", ("cold", DEPREL): "_"})
    wrong = conllu(changes={("cold", HEAD): "1"})
    scores = nlp.evaluate([example(nlp, x) for x in (conllu([HEAD, DEPREL]), partial, wrong)])
    assert scores["dep_uas"] == pytest.approx(16 / 17) and scores["sents_f"] == 1


def test_entities_are_scored(nlp):
    rows = "Mary B-PER\nSmith I-PER\nstayed O\nin O\nParis B-ORG\n. O\n"
    scores = main_scores(nlp.evaluate([example(nlp, rows, conll_ner_to_docs)]))
    assert scores == dict.fromkeys(KEYS) | {"ents_f": pytest.approx(0.5), "sents_f": 1}


@pytest.mark.parametrize(
    ("before", "config", "left_out"),
    [
        ([], {"model": "en-greedy"}, {"morph_acc", "ents_f"}),
        ([], {"entities": False, "overwrite": False}, {"ents_f"}),
        (["tagger", "sentencizer"], {"disable_tagger": True}, {"tag_acc", "sents_f"}),
        (["morphologizer"], {"overwrite": False}, {"pos_acc", "morph_acc"}),
        (["tagger"], {}, set()),
        ([], {"model": str(Path(__file__).parents[1] / "stored/0.1.0/models/pcfg")},
         KEYS - {"tag_acc", "sents_f"}),
    ],
)  # fmt: skip
def test_only_what_the_component_sets_is_scored(before, config, left_out):
    nlp = pipeline(*before, **config)
    scores = nlp.evaluate([example(nlp, conllu())], per_component=True)
    assert main_scores(scores["arcspan"]).keys() == KEYS - left_out


def test_features_of_an_earlier_component_outlast_a_model_without_any():
    nlp = pipeline(model="en-greedy")
    nlp.add_pipe("attribute_ruler", first=True).add([[{"ORTH": "wind"}]], {"MORPH": "Case=Nom"})
    assert str(nlp(TEXT)[2].morph) == "Case=Nom"


def test_the_model_s_tokenizer_is_scored():
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "arcspan"}}})
    nlp.add_pipe("arcspan", config={"threads": 1})
    assert nlp.evaluate([example(nlp, conllu())])["token_f"] == 1


def test_on_gold_words_the_scores_are_arcspan_s_own(nlp, tmp_path):
    source = Path(os.environ.get("ARCSPAN_DATA", ""), "ud/en_ewt/dev.conllu.gz")
    if not source.exists():
        pytest.skip("ARCSPAN_DATA does not name a folder with ud/en_ewt")
    text = "".join(doc.to_conllu() for doc in islice(arcspan.read(source), 8))
    (tmp_path / "gold.conllu").write_text(text, "utf-8")
    examples = []
    for gold in DocBin(docs=conllu_to_docs(text, no_print=True)).get_docs(nlp.vocab):
        words, starts = [x.text for x in gold], [bool(x.is_sent_start) for x in gold]
        examples.append(Example(Doc(nlp.vocab, words, sent_starts=starts), gold))
    scores = nlp.evaluate(examples, scorer_cfg={"ignore_labels": []})
    golds = list(arcspan.read(tmp_path / "gold.conllu"))
    gold, found = (
        [word for doc in docs for sentence in doc.sentences for word in sentence.words]
        for docs in (golds, arcspan.load().pipe(golds))
    )
    for key, name in {"pos_acc": "upos", "tag_acc": "xpos", "dep_uas": "head"}.items():
        right = sum(getattr(a, name) == getattr(b, name) for a, b in zip(gold, found, strict=True))
        assert scores[key] == pytest.approx(right / len(gold))
