import unicodedata

import pytest
from formats.samples import CONLLU, TREES, conllu, sentence_of, sentences_of
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from arcspan import Sentence
from arcspan.document import Brackets, Columns
from arcspan.drawing import draw_sentence, neutralise

BOTH_TREES = """\
Owls hunt (quietly)

     word     id  head  relation  lemma    upos   xpos
 ╭─► Owls     1   2     nsubj     owl      NOUN   NNS
─┼─► hunt     2   0     root      hunt     VERB   VBP
 │╭► (        3   4     punct     (        PUNCT  -LRB-
 ╰┼► quietly  4   2     advmod    quietly  ADV    RB
  ╰► )        5   4     punct     )        PUNCT  -RRB-

ROOT
╰─ S
   ├─ NP  Owls/NNS
   ╰─ VP
      ├─ hunt/VBP
      ╰─ PRN  (/-LRB- quietly/RB )/-RRB-
"""


@pytest.fixture
def sentence():
    sentence = sentences_of(CONLLU, "conllu")[1]
    sentence.brackets = sentences_of(TREES, "trees")[1].brackets
    return sentence


def with_heads(heads):
    rows = (f"{id} w{id} _ _ _ _ {head} dep" for id, head in enumerate(heads, 1))
    return sentence_of(conllu("\n".join(rows)), "conllu")


def margins(heads):
    return [line.split("w")[0] for line in draw_sentence(with_heads(heads)).splitlines()[3:]]


def test_both_trees(sentence):
    assert draw_sentence(sentence) == BOTH_TREES


def test_confidences_are_drawn_on_request(sentence):
    sentence.confidences, sentence.brackets.confidences = [0.25] * 5, [0.75] * 5
    assert "0." not in draw_sentence(sentence)
    drawing = draw_sentence(sentence, confidence=True)
    assert (drawing.count("0.25"), drawing.count("0.75")) == (5, 5)


ENTITIES_AND_GRAPH = """\
Ann Mae Lee left Rome

     word  entity      id  head  relation  enhanced
 ╭┬► Ann   ╮ PER 0.50  1   4     nsubj     +2:x
 ││        │                               +3:y
 │├► Mae   │           2   1     flat
 │╰► Lee   ╯           3   1     flat      -1:flat
 │                                         +2:\\x1b
─┼─► left              4   0     root
 ╰─► Rome  ] LOC       5   4     obl       obl:from
"""


def test_entities_are_bracketed_and_the_graph_is_listed_on_request():
    rows = """
        1 Ann _ _ _ _ 4 nsubj 2:x|3:y|4:nsubj NER=B-PER
        2 Mae _ _ _ _ 1 flat 1:flat NER=I-PER
        3 Lee _ _ _ _ 1 flat 2:\x1b NER=I-PER
        4 left _ _ _ _ 0 root 0:root
        5 Rome _ _ _ _ 4 obl 4:obl:from NER=B-LOC
    """
    sentence = sentence_of(conllu(rows), "conllu")
    sentence.entity_confidences = {0: 0.5}
    assert draw_sentence(sentence, confidence=True, enhanced=True) == ENTITIES_AND_GRAPH
    assert not any(part in draw_sentence(sentence) for part in ("0.50", "enhanced"))
    sentence.columns.ner = ["O"] * 5
    assert "entity" not in draw_sentence(sentence)


def test_crossing_arcs():
    assert margins([3, 4, 0, 3]) == [
        " ╭─► ",
        " │╭► ",
        "─┼│► ",
        " ╰┴► ",
    ]


@pytest.mark.parametrize("heads", [[2, 1], [1], [0, 9], list(range(300))])
def test_heads_that_cannot_be_drawn_are_still_listed(heads):
    rows = draw_sentence(with_heads(heads)).splitlines()[3:]
    assert [int(row.split()[2]) for row in rows] == heads


def test_columns_line_up_under_wide_and_combining_characters():
    text = conllu(
        "1 雨傘 _ X _ _ 0 root\n2 cafe\u0301 _ X _ _ 1 dep\n3 " + "n" * 500 + " _ X _ _ 1 dep"
    )
    rows = draw_sentence(sentence_of(text, "conllu")).splitlines()[3:]
    assert len(rows) == 3
    assert len(set(map(cell_len, rows))) == 1
    assert cell_len(rows[0]) < 70


def test_features_and_phrases_wrap_without_loss():
    features = [f"Feature{number:02}=Value" for number in range(12)]
    sentence = sentence_of("(NP " + "(NN word) " * 60 + ")", "trees")
    sentence.words[0].upos, sentence.words[0].feats = "NOUN", "|".join(features)
    lines = draw_sentence(sentence, 60).splitlines()[1:]
    items = " ".join(lines).split()
    assert max(map(len, lines)) <= 60
    assert [item for item in items if "=" in item] == features
    assert items.count("word/NN") == 60


def test_a_very_deep_tree_is_not_indented_for_ever():
    lines = draw_sentence(sentence_of("(X " * 5000 + "(N a)" + ")" * 5000, "trees")).splitlines()
    assert lines[-1].split() == ["[4999]", "X", "a/N"]
    assert max(map(len, lines)) <= 100


def test_a_tree_without_words_or_phrases():
    assert draw_sentence(sentence_of("(ROOT)", "trees")) == "ROOT\n"
    assert draw_sentence(sentence_of("(NN fog)", "trees")) == "fog\n\nfog/NN\n"


def test_controls_are_spelt_out_and_markup_is_left_alone():
    assert neutralise("\x1b[31m\u202e[bold]é") == "\\x1b[31m\\u202e[bold]é"


@given(st.text(st.characters() | st.sampled_from("\x1b\x07\r\n\x9b\u202e\u2066\ud800"), min_size=1))
def test_user_text_stays_text_in_every_field(text):
    columns = Columns([text], [text], [text], [text], [text], [0], [text], [text], [text], [text])
    drawing = draw_sentence(Sentence(columns, brackets=Brackets([text], [0], [1], [text])))
    for character in set(drawing) - {"\n"}:
        assert unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp")
        assert unicodedata.bidirectional(character) not in (
            "RLO",
            "LRO",
            "RLE",
            "LRE",
            "RLI",
            "LRI",
        )
