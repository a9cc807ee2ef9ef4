import conllu as judge
import pytest
from formats.samples import CONLLU, MRG, TREES, conllu, sentence_of, sentences_of

from arcspan import DataError, Document
from arcspan.formats.reading import read_string


def read(text, format="conllu"):
    return list(read_string(text, format, "sample"))


@pytest.mark.parametrize(
    "text",
    [
        "",
        CONLLU,
        conllu("0.1 a\n1 b\n1.1 c\n1.2 d\n2-3 ef _ _ _ Typo=Yes\n2 e\n2.1 x\n3 f\n3.1 g"),
        "#no space\n#\n# tabbed\tremark \n# text = a\tb\n" + conllu("1 a"),
        "# text = a\u2028b\x85c\n" + conllu("1 X").replace("X", "a\u2028b\x85c"),
        conllu("# constituency = (S  (NP-SBJ (-NONE- *)) (VB Go) )\n1 Go"),
        conllu("# constituency = (S (VB\n# constituency_confidence = high\n1 Go"),
        conllu("1 Go _ _ _ _ 7 _ _ Confidence=0.98765|TokenRange=5:7"),
        conllu("\n".join(f"{number} word" for number in range(1, 1200))),
    ],
    ids=range(9),
)
def test_round_trip(text, written):
    assert written(read(text), "conllu") == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 a _ _ _ _ _ _ _ _\n", "line 1: .*separated by tabs"),
        (conllu("1 a").replace("\n\n", "\t\n"), "line 1: .*found 11; the line ends in a tab"),
        (conllu("1 a\n2 b X").replace("X", ""), "line 2: the LEMMA column is empty"),
        (conllu("1 a _ _ _ _ -1"), "line 1: HEAD is '-1'"),
        (conllu("1 a _ _ _ _ ²"), "line 1: HEAD is '²'"),
        (conllu("# c\n1 a\n3 b"), "line 3: the ID is '3' where 2 is due"),
        (conllu("1 a\n1 b"), "line 2: .*blank line missing"),
        (conllu("1 a\n# c\n1 b"), "line 2: a comment stands among the words"),
        (conllu("1 a\n\n# c"), "line 3: these comments are followed by a blank line"),
        (conllu("1-3 ab\n1 a\n2 b"), "line 1: the range 1-3 runs past"),
        (conllu("1-2 ab\n1 a\n2-3 bc\n2 b\n3 c"), "line 3: the range 2-3 must stand"),
        (conllu("0.1 a"), "line 1: .*no words"),
    ],
)
def test_a_malformed_sentence_is_located(text, message):
    with pytest.raises(DataError, match=f"^sample, {message}"):
        read(text)


def test_each_newdoc_starts_a_document_whose_text_is_rebuilt():
    first, second = read(CONLLU + conllu("# newdoc\n1 好 _ _ _ _ _ _ _ SpaceAfter=No\n\n1 雨"))
    assert (first.id, first.text) == ("walk", "The café didn't open.\n\nOwls hunt (quietly)")
    assert (second.id, second.text) == (None, "好雨")


def test_offsets_go_on_tokens_and_count_from_the_start_of_the_whole(written):
    (document,) = read(CONLLU)
    document.start_char = 100
    text = written(document, "conllu", offsets=True)
    ranges = [(row["misc"] or {}).get("TokenRange") for row in judge.parse(text)[0]]
    assert ranges == ["100:103", "104:108", "109:115", None, None, "116:120", "120:121"]
    assert written(read(text), "conllu", offsets=True) == written(
        read(CONLLU), "conllu", offsets=True
    )


def test_confidences_are_written_on_request_and_read_back(written):
    sentence = sentence_of("(ROOT (NP (NN fog) (NN horn)))", "trees")
    sentence.confidences, sentence.brackets.confidences = [0.25, 1.0], [1.0, 0.5]
    document = Document.from_sentences([sentence])
    assert "onfidence" not in written(document, "conllu")
    again = sentence_of(written(document, "conllu", confidence=True), "conllu")
    assert [word.confidence for word in again.words] == [0.25, 1.0]
    assert [node.confidence for node in again.constituency.subtrees()] == [1.0, 0.5, None, None]


def test_trees_travel_in_a_comment(written):
    text = written(read(TREES, "trees"), "conllu")
    assert [each.metadata["constituency"] for each in judge.parse(text)] == TREES.splitlines()
    assert written(read(text), "trees") == TREES


def test_traces_and_wordless_trees_are_left_out(written, caplog):
    (sentence,) = judge.parse(written(read(MRG, "trees"), "conllu"))
    assert [row["form"] for row in sentence] == ["Café", "was", "served", "."]
    assert "Left out 1 sentence" in caplog.text


def test_a_changed_tree_replaces_its_comment_in_place(written):
    text = conllu("# constituency = (X (Y a))\n# constituency_confidence = 1\n# last\n1 a")
    (document,) = read(text)
    document.sentences[0].brackets.labels[0] = "Z"
    assert written(document, "conllu") == conllu("# constituency = (ROOT (Z (Y a)))\n# last\n1 a")
    document.sentences[0].brackets = None
    assert written(document, "conllu") == conllu("# last\n1 a")


def test_edited_values_cannot_break_the_rows(written):
    (document,) = read(CONLLU)
    sentence = document.sentences[0]
    sentence.columns.lemma[0] = "a\tb\nc"
    sentence.comments.append("note = one\rtwo")
    again = sentences_of(written(document, "conllu"), "conllu")[0]
    assert (again.words[0].lemma, again.comment("note")) == ("a b c", "one two")
