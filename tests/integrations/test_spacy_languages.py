"""The spaCy component in pipelines of other languages."""

import pickle
import shutil

import pytest
from model_packages import install  # noqa: F401

import arcspan

spacy = pytest.importorskip("spacy")
from arcspan.document import Brackets, Columns, Sentence  # noqa: E402
from arcspan.integrations.spacy_columns import TokenSpan  # noqa: E402
from arcspan.integrations.spacy_multiwords import merged  # noqa: E402

TEXT = "the old owls followed the baker ."
OWN_TOKENIZER = {"nlp": {"tokenizer": {"@tokenizers": "arcspan"}}}


def pipeline(language, config=None, **own):
    nlp = spacy.blank(language, config=config or {})
    nlp.add_pipe("arcspan", config={"threads": 1} | own)
    return nlp


def rows(doc):
    return [(token.text, token.lemma_, token.dep_, token.head.i) for token in doc]


@pytest.mark.parametrize("language", ["pt", "zh", "ja", "ko"])
def test_a_pipeline_takes_its_language_s_model_and_carries_it(install, tmp_path, caplog, language):
    package = install("arcspan-languages", {language: "pipeline"})
    nlp = pipeline(language, OWN_TOKENIZER if language in ("ja", "ko") else None)
    words = arcspan.load(language)(TEXT).sentences[0].words
    expected = [(x.text, x.lemma, x.deprel, x.head - 1) for x in words if x.head]
    found = rows(nlp(TEXT))
    assert [row for row in found if row[2] != "ROOT"] == expected
    assert rows(pickle.loads(pickle.dumps(nlp))(TEXT)) == found
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(package)
    assert rows(spacy.load(tmp_path / "saved")(TEXT)) == found
    assert not caplog.text


def test_english_stands_in_for_a_missing_model_and_says_so_once(install, caplog):
    assert pipeline("xx")("Dogs bark.")[0].dep_ == "nsubj" and not caplog.text
    nlp = pipeline("de")
    assert nlp("Dogs bark.")[0].dep_ == nlp("Dogs bark.")[0].dep_ == "nsubj"
    assert caplog.text.count("arcspan data fetch ud/de_gsd") == 1


def test_the_model_s_tokenizer_keeps_the_text():
    nlp = pipeline("ja", OWN_TOKENIZER, model="en-greedy")
    for text in ("", " \n", "  We didn't  stay.\n\nOwls\xa0hunt. ", "\ufeffcafe\u0301 \u200b 風。"):
        assert nlp(text).text == text
    doc = nlp(" We didn't stay.\n\nOwls hunt.")
    assert [[token.text for token in sentence] for sentence in doc.sents] == [
        [" ", "We", "didn't", "stay", ".", "\n\n"],
        ["Owls", "hunt", "."],
    ]
    with pytest.raises(arcspan.UsageError, match="needs its component"):
        spacy.blank("ja", config=OWN_TOKENIZER)("text")


def test_a_multiword_token_is_parsed_as_its_words():
    doc = pipeline("ja", OWN_TOKENIZER, model="en-fast")("We didn't see Mary's dog.")
    assert rows(doc) == [
        ("We", "we", "nsubj", 2),
        ("didn't", "do not", "aux", 2),
        ("see", "see", "ROOT", 2),
        ("Mary's", "Mary 's", "nmod:poss", 4),
        ("dog", "dog", "obj", 2),
        (".", ".", "punct", 2),
    ]
    assert [(entity.text, entity.label_) for entity in doc.ents] == [("Mary's", "PER")]
    assert doc[3:5]._.labels == ("NP",)


def test_a_token_takes_its_highest_word_and_belongs_to_one_entity():
    columns = Columns.of(["a", "b", "c", "d"])
    columns.head, columns.deprel = [2, 4, 0, 3], ["one", "two", "root", "four"]
    columns.ner = ["B-PER", "I-PER", "B-LOC", "I-LOC"]
    columns.feats = [None, "Case=Nom|Person=3", "Case=Acc,Dat|Gender=Fem", "Poss=Yes"]
    tree = Brackets(["ROOT", "X", "Y"], [0, 0, 3], [4, 2, 4], list("ABCD"))
    span = TokenSpan(0, 3, [0, 1, 2], ["a", "bc", "d"])
    found = merged(Sentence(columns, brackets=tree), span, [["a"], ["b", "c"], ["d"]])
    assert (found.columns.head, found.columns.deprel) == ([2, 0, 2], ["one", "root", "four"])
    assert found.columns.ner == ["B-PER", "I-PER", "B-LOC"]
    assert found.columns.feats == [None, "Case=Acc,Dat,Nom|Gender=Fem|Person=3", "Poss=Yes"]
    assert found.brackets == Brackets(["ROOT", "Y"], [0, 2], [3, 3], list("ACD"))
