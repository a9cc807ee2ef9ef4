"""`pieced`, the rank and the scores are fields in memory, and comments in files."""

import pytest
from formats.samples import conllu, sentence_of

import arcspan
from arcspan import Document
from arcspan.document import normalise
from arcspan.formats.validation import validate

ODD = """
    #rank=02
    # sent_id = a-rank2
    # score = mine
    # dependency_score =  -1.5e0
    #  pieced=yes
    # text = Go
    # score = -1.50
"""


def text_of(sentence):
    return Document.from_sentences([sentence]).to_conllu()


def test_they_come_back_in_their_place_and_spelling(tmp_path):
    text = conllu(ODD + "1 Go")
    sentence = sentence_of(text, "conllu")
    assert (sentence.rank, sentence.score, sentence.pieced) == (2, -1.5, True)
    assert (sentence.dependency_score, sentence.constituency_score) == (-1.5, None)
    assert sentence.comments == ["# sent_id = a-rank2", "# score = mine", "# text = Go"]
    assert text_of(sentence) == text
    arcspan.write(Document.from_sentences([sentence]), tmp_path / "a.jsonl")
    assert next(arcspan.read(tmp_path / "a.jsonl")).to_conllu() == text


@pytest.mark.parametrize(
    "comments",
    ["# rank = 1\n# score = 5", "# rank = first\n# dependency_score = 1", "# pieced = no"],
)
def test_a_users_own_stay_comments(comments):
    sentence = sentence_of(conllu(comments + "\n1 Go"), "conllu")
    assert (sentence.rank, sentence.score, sentence.pieced) == (None, None, False)
    assert sentence.comments == comments.split("\n")


def test_a_changed_field_changes_its_line_alone():
    sentence = sentence_of(conllu(ODD + "1 Go"), "conllu")
    sentence.dependency_score, sentence.constituency_score, sentence.pieced = -1, -0.5, False
    changed = ODD.replace(" -1.5e0", "-1.0000").replace("    #  pieced=yes\n", "")
    assert text_of(sentence) == conllu(changed + "# constituency_score = -0.5000\n1 Go")
    sentence.rank = None
    assert text_of(sentence) == conllu("\n".join([*sentence.comments, "1 Go"]))


def test_they_outlast_the_removal_of_traces():
    tree = "# constituency = (S (-NONE- *) (VB Go))\n1 *\n2 Go"
    sentence = normalise(sentence_of(conllu(ODD + tree), "conllu"))
    assert (len(sentence), sentence.rank, sentence.score, sentence.pieced) == (1, 2, -1.5, True)


def test_the_line_of_a_fault_counts_them(saved):
    (fault,) = validate(saved("a.conllu", conllu(ODD + "1 Go _ _ _ _ 1 dep")))
    assert fault.line == 8
