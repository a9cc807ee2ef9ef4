"""Editing gives valid files or a refusal. The official validator and brute force are the judges."""

import copy
import itertools
import random

import numpy as np
import pytest
from formats.samples import conllu, sentence_of, validator_faults

import arcspan
from arcspan import DataError, Document, Sentence, Tree, UsageError
from arcspan.formats.validation import validate

TEXT = "Ann Lee didn't see the man in Leeds."


@pytest.fixture(scope="module")
def nlp():
    return arcspan.load(threads=1)


@pytest.fixture
def doc(nlp):
    return nlp(TEXT, enhanced=True)


def reread(doc, folder, name="out.conllu"):
    arcspan.write(doc, folder / name, confidence=True)
    assert not list(validate(folder / name))
    (found,) = arcspan.read(folder / name)
    return found


@pytest.mark.parametrize(
    ("name", "value", "held"),
    [
        ("feats", {"Mood": "Imp"}, "Mood=Imp"),
        ("feats", {"NumType": "Ord", "Number": "Sing", "Case": None}, "Number=Sing|NumType=Ord"),
        ("feats", {"Person": 3, "PronType": {"Rel", "Int"}}, "Person=3|PronType=Int,Rel"),
        ("feats", "Tense=Past|Mood=Ind", "Mood=Ind|Tense=Past"),
        ("feats", {}, None),
        ("feats", "_", None),
        ("lemma", "New\u00a0York City", "New\u00a0York City"),
        ("upos", "", None),
        ("misc", {"Gloss": "to see", "Checked": 1}, "Gloss=to see|Checked=1"),
        ("head", np.int64(1), 1),
        ("upos", np.str_("VERB"), "VERB"),
        ("deps", "1:obj|0:root", "0:root|1:obj"),
    ],
)
def test_a_value_is_spelt_as_conllu_has_it(name, value, held):
    word = Sentence.from_words(["Go", "see"]).words[1]
    setattr(word, name, value)
    assert getattr(word, name) == held
    assert type(getattr(word, name)) is type(held)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("feats", ["Mood=Imp"], "string or a dictionary"),
        ("feats", "Imp", "Name=Value"),
        ("feats", {"Mood": ""}, "Name=Value"),
        ("feats", {"Typo": True}, "text or numbers"),
        ("feats", {"Mood": "Imp|Case=Nom"}, "cannot hold"),
        ("feats", "Mood=Imp|Mood=Ind", "repeats"),
        ("lemma", "a\tb", "no tab"),
        ("lemma", "a\n", "no tab"),
        ("lemma", 3, "not int"),
        ("upos", "PROPER NOUN", "no white space"),
        ("xpos", {"NN"}, "not set"),
        ("ner", "B-PER|x=y", "like B-PER"),
        ("misc", "SpaceAfter=No", "a space follows 'Ann'"),
        ("deps", "99:obj", "another word's id"),
        ("deps", "1:obj", "another word's id"),
        ("deps", "obj", "another word's id"),
        ("head", "2", "not str"),
        ("head", True, "not bool"),
        ("head", -1, "has 10 words"),
        ("head", 11, "has 10 words"),
        ("head", 1, "its own head"),
        ("head", 2, "words 1, 2 would form a cycle"),
        ("head", Sentence.from_words(["Go"]).words[0], "another sentence"),
        ("deprel", "root", "give it the head 0"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(doc, name, value, cause):
    before = doc.to_conllu(confidence=True)
    with pytest.raises(UsageError, match=cause):
        setattr(doc.sentences[0].words[0], name, value)
    assert doc.to_conllu(confidence=True) == before


def test_one_feature_can_be_changed(doc):
    word = doc.sentences[0].words[0]
    word.feats = word.features | {"Abbr": "Yes"}
    assert word.feats == "Abbr=Yes|Number=Sing"
    with pytest.raises(TypeError):
        word.features["Number"] = "Plur"


def is_tree(heads):
    reached = {0}
    for _ in heads:
        reached |= {word for word, head in enumerate(heads, 1) if head in reached}
    return heads.count(0) == 1 and len(reached) == len(heads) + 1


def test_exactly_the_heads_that_make_a_tree_are_taken():
    trees = []
    for heads in map(list, itertools.product(range(5), repeat=4)):
        sentence = Sentence.from_words(list("abcd"))
        if is_tree(heads):
            sentence.set_arcs(heads)
            trees.append(sentence)
        else:
            with pytest.raises(UsageError, match="make no tree"):
                sentence.set_arcs(heads)
    assert len(trees) == 4**3  # Cayley's formula
    for tree, index, head in itertools.product(trees, range(4), range(5)):
        word, wanted = copy.deepcopy(tree).words[index], list(tree.columns.head)
        wanted[index] = head
        if head == 0 or is_tree(wanted):
            word.head = head
            assert word.head == head
            assert is_tree(word.sentence.columns.head)
        else:
            with pytest.raises(UsageError, match="cycle"):
                word.head = head


def test_a_new_root_takes_the_old_one_as_its_dependent():
    sentence = Sentence.from_words(["is", "cold"], head=[0, 1], deprel=["root", "xcomp"])
    old, new = sentence.words
    with pytest.raises(UsageError, match="make another word the root first"):
        old.deprel = "cop"
    new.head = 0
    assert [(x.head, x.deprel) for x in sentence.words] == [(2, "dep"), (0, "root")]
    old.head, old.deprel = new, "cop"
    assert (old.head, old.deprel) == (2, "cop")


def test_a_cycle_in_a_file_can_be_mended():
    rows = "1 a _ _ _ _ 2 dep\n2 b _ _ _ _ 1 dep\n3 c _ _ _ _ 9 dep"
    first, _, third = sentence_of(conllu(rows), "conllu").words
    third.head = first
    first.head = 0
    assert first.sentence.columns.head == [0, 1, 1]


@pytest.mark.parametrize("name", ["out.conllu", "out.jsonl", "out.parquet"])
def test_an_edited_arc_loses_its_confidence_in_every_file(doc, tmp_path, name):
    for each in doc, reread(doc, tmp_path, name):
        (sentence,) = each.sentences
        word, others = sentence.words[8], [x.confidence for x in sentence.words[:8]]
        word.head, word.deprel, word.lemma = word.head, word.deprel, "Leeds City"
        assert None not in (word.confidence, sentence.confidence)
        word.head = 1
        assert [x.confidence for x in sentence.words[:9]] == [*others, None]
        found = reread(each, tmp_path, name).sentences[0]
        assert sentence.confidence is found.confidence is found.words[8].confidence is None
        assert [x.confidence for x in found.words[:8]] == pytest.approx(others, abs=1e-3)
        assert "dependency_confidence" not in each.to_conllu()


def test_the_enhanced_graph_follows_an_arc(doc):
    word = doc.sentences[0].words[8]
    word.deprel = "nmod"
    word.deps = f"1:x|{word.head}:nmod:in"
    word.head = 2
    assert word.deps == "1:x|2:nmod:in"
    word.deprel = "obl"
    assert word.deps == "1:x|2:obl"


def test_the_enhanced_graph_stays_connected(nlp, tmp_path):
    doc = nlp("I saw the man who left.", enhanced=True)
    who = doc.sentences[0].words[4]
    assert who.deps == "4:ref"
    who.head = 0
    assert validator_faults(doc.to_conllu(), tmp_path) == ""


def test_misc_without_an_entity_tag_leaves_the_entity(doc, tmp_path):
    for each in doc, reread(doc, tmp_path):
        each.sentences[0].words[0].misc = {"Checked": "yes"}
        assert reread(each, tmp_path).entities[0].text == "Ann Lee"


def test_only_an_edited_entity_loses_its_confidence(doc, tmp_path):
    found = reread(doc, tmp_path)
    found.sentences[0].words[1].ner = "O"
    for each in found, reread(found, tmp_path):
        assert [(x.text, x.confidence is None) for x in each.entities] == [
            ("Ann", True),
            ("Leeds", False),
        ]


def test_a_tag_reaches_the_tree_and_misc_keeps_the_spacing(doc, tmp_path):
    found = reread(doc, tmp_path)
    word = found.sentences[0].words[8]
    word.xpos, word.misc = "NNPS", {"Checked": "yes"}
    assert word.misc == "Checked=yes|SpaceAfter=No"
    again = reread(found, tmp_path, "out.jsonl").sentences[0]
    assert "(NNPS Leeds)" in str(again.constituency) == again.comment("constituency")


def test_alternatives_get_a_new_tag_and_go_with_a_new_arc(nlp, tmp_path):
    doc = nlp(TEXT, best=3)
    (sentence,) = doc.sentences
    sentence.words[0].xpos = "XX"
    for parse in sentence, *sentence.alternatives:
        assert (parse.words[0].xpos, str(parse.constituency).count("(XX Ann)")) == ("XX", 1)
    heads = list(sentence.columns.head)
    sentence.alternatives[0].words[8].head = 1
    assert sentence.columns.head == heads
    sentence.words[8].head = 2
    assert [each.words[8].head for each in reread(doc, tmp_path).sentences] == [2]


def test_only_the_first_alternative_gets_new_deps_and_none_a_new_arc(nlp):
    doc = nlp(TEXT, best=3, enhanced=True)
    word = doc.sentences[0].words[0]
    word.lemma, word.deps = "Anne", "2:x"
    assert doc.to_conllu().count("\t2:x\t") == 1
    (sentence,) = nlp(TEXT, best=3).sentences
    first, heads = sentence.alternatives[0], list(sentence.columns.head)
    sentence.words[8].head = 1
    assert first.columns.head == heads


def test_the_traces_of_a_new_tree_do_not_become_words():
    sentence = Tree.fromstring("(S (NP (-NONE- *)) (VP (VB Go)))").sentence
    sentence.constituency = "(SQ (NP (-NONE- *)) (VP (VB Go)))"
    found = sentence_of(Document(sentence.text, [sentence]).to_conllu(), "conllu")
    assert (found.columns.form, str(found.constituency)) == (["Go"], "(ROOT (SQ (VP (VB Go))))")


def test_any_run_of_edits_leaves_a_valid_file(doc, tmp_path):
    rng, (sentence,) = random.Random(0), reread(doc, tmp_path).sentences
    values = {
        "head": range(11),
        "deprel": ["root", "obj", "obl:tmod"],
        "xpos": ["NN", "(", None],
        "ner": ["O", "B-ORG", "I-ORG"],
        "misc": [None, "A=b", "SpaceAfter=No"],
    }
    taken = 0
    for _ in range(300):
        name = rng.choice(list(values))
        try:
            setattr(rng.choice(sentence.words), name, rng.choice(values[name]))
        except UsageError:
            continue
        taken += 1
        found = reread(sentence, tmp_path, "edited.conllu").sentences[0]
        assert is_tree(found.columns.head)
        assert (found.columns.head, found.text) == (sentence.columns.head, TEXT)
    assert taken > 150


@pytest.mark.parametrize("name", ["out.conllu", "out.jsonl"])
def test_a_tree_can_be_set_and_removed(nlp, tmp_path, name):
    doc = reread(nlp("Go (now)."), tmp_path)
    (sentence,) = doc.sentences
    brackets = "(ROOT (S (VB Go) (-LRB- -LRB-) (ADVP-TMP (RB now)) (-RRB- -RRB-) (. .)))"
    for given in (
        Tree.fromstring(brackets),
        brackets,
        brackets.replace("(VB", "(NP (-NONE- *)) (VB"),
    ):
        sentence.constituency = given
        tree = reread(doc, tmp_path, name).sentences[0].constituency
        assert str(tree) == (brackets.replace("-TMP", "") if "*" in str(given) else brackets)
        assert tree.confidence is None
    with pytest.raises(UsageError, match="leaf 1 is 'Stay' but word 1 is 'Go'"):
        sentence.constituency = brackets.replace("Go", "Stay")
    sentence.constituency = None
    assert "constituency" not in reread(doc, tmp_path, name).to_conllu(confidence=True)


def test_a_tree_is_read_from_a_string():
    tree = Tree.fromstring("(S (NP (DT The) (NN wind))\n (VP (VBD fell)))")
    assert [x.head_word.text for x in (tree, *tree.children)] == ["fell", "wind", "fell"]
    assert (tree.words[1].xpos, tree.words[1].start_char) == ("NN", 4)
    assert Tree.fromstring(str(tree)) == tree
    for text, cause in [("", "0 trees"), ("(A a) (B b)", "2 trees"), ("(S (A a)", "lacks 1")]:
        with pytest.raises(DataError, match=cause):
            Tree.fromstring(text)


def test_a_sentence_is_built_from_words_and_parsed(nlp):
    words = ["Stop", "that", "!"]
    sentence = Sentence.from_words(
        iter(words), text="Stop\n that!", id=7, feats=[{"Mood": "Imp"}, None, "_"], head=[0, 1, 1]
    )
    assert Document(sentence.text, [sentence]).to_conllu() == (
        "# sent_id = 7\n# text = Stop that!\n"
        "1\tStop\t_\t_\t_\tMood=Imp\t0\troot\t_\t_\n"
        "2\tthat\t_\t_\t_\t_\t1\t_\t_\tSpaceAfter=No\n"
        "3\t!\t_\t_\t_\t_\t1\t_\t_\t_\n\n"
    )
    doc = nlp([Sentence.from_words(["Hi"]), sentence], keep="head")
    assert (doc.text, doc.sentences[1].words[1].deprel) == ("Hi Stop that!", "obj")
    assert (sentence.words[1].deprel, sentence.words[1].start_char) == (None, 5)
    assert nlp(sentence).sentences[0].id == "7"


@pytest.mark.parametrize(
    ("words", "given", "cause"),
    [
        ("Go on", {}, "list of strings"),
        ([], {}, "at least one"),
        (["Go", ""], {}, "needs text"),
        (["Go"], {"text": "Go on"}, "after the last word"),
        (["Go", "on"], {"text": "Go"}, "the text ends"),
        (["Go"], {"id": "s 1"}, "no white space"),
        (["Go"], {"pos": ["VERB"]}, "choose from lemma"),
        (["Go"], {"upos": "X"}, "list of values"),
        (["Go"], {"upos": ["X", "X"]}, "2 values for 1 words"),
        (["Go"], {"head": [0], "deprel": ["obj"]}, "head 0 and the relation"),
    ],
)
def test_a_sentence_that_cannot_be_built_is_refused(words, given, cause):
    with pytest.raises(UsageError, match=cause):
        Sentence.from_words(words, **given)


def test_a_frame_carries_the_id_and_the_fields(nlp):
    record = {"year": 2020, "tags": ["a", "b"], "text": "T", "record_text": None}
    frame = nlp(Document("Go on", id="a", record=record)).to_pandas()
    assert list(frame.columns[-4:]) == ["year", "tags", "record_record_text", "record_text"]
    assert frame[["doc_id", "text", "year", "tags", "record_record_text"]].values.tolist() == [
        ["a", word, 2020, ["a", "b"], "T"] for word in ("Go", "on")
    ]
    assert frame["year"].dtype == "int64"
    assert "year" in nlp(Document("", record=record)).to_pandas()
