import pytest
from formats.samples import CONLLU, FILES, RECORDS, conllu, validator_report

import arcspan
from arcspan.formats.validation import validate


def assert_faults(path, expected):
    faults = list(validate(path))
    assert [(fault.source, fault.line) for fault in faults] == [
        (str(path), line) for line, _ in expected
    ]
    for fault, (_, cause) in zip(faults, expected, strict=True):
        assert cause in fault.cause


@pytest.mark.parametrize("name", FILES)
def test_a_sound_file_has_no_faults(name, saved):
    assert list(validate(saved(name, FILES[name]))) == []


def test_every_fault_of_conllu_is_reported_in_order(saved):
    text = conllu("""
        # sent_id = a
        # text = One two free
        1 One _ _ _ _ 0 root
        1.1 gap
        2-3 twothree
        2 two _ _ _ _ 0 obj
        3 three _ _ _ _ 9 dep

        1 a _ _ _ _ x
        2 b _ _ _ _ y

        # sent_id = a
        # constituency = (S (X a) (X c))
        1 a _ _ _ Plur 2 root
        2 b _ _ _ _ 1 dep 1.1:dep

        # constituency = (S (X a)
        1 a _ _ _ _ 1 dep
    """)
    expected = [
        (2, "goes on 'free' where the tokens go on 'three' (sent_id a)"),
        (6, "2 roots: words 1, 2"),
        (6, "head 0 but the relation 'obj'"),
        (7, "head 9, but there are 3 words"),
        (9, "HEAD is 'x'"),
        (10, "HEAD is 'y'"),
        (12, "starts on line 1 has the same id"),
        (13, "leaf 2 is 'c' but word 2 is 'b'"),
        (14, "FEATS is 'Plur'"),
        (14, "no root: the heads of words 1, 2 form a cycle"),
        (14, "the relation root but head 2"),
        (15, "DEPS holds '1.1:dep'"),
        (17, "lacks 1 closing bracket"),
        (18, "its own head"),
    ]
    assert_faults(saved("a.conllu", text), expected)


def test_it_goes_on_after_a_bad_tree(saved):
    text = "(A (B c))\n(A (B c)\n(A (B c)))\n(A (B) (C d))\nstray\n(A (B c))\n(A"
    expected = [(2, "lacks"), (3, "too many"), (4, "missing"), (5, "outside"), (7, "lacks")]
    assert_faults(saved("a.trees", text), expected)


def test_it_goes_on_after_a_bad_record_and_looks_into_saved_documents(saved, written):
    document = written(arcspan.read(saved("a.conllu", CONLLU)), "jsonl")
    text = "{\n" + RECORDS + "{}\n" + document.replace('"head":0', '"head":1', 1)
    expected = [(1, "not valid JSON"), (4, 'no "text"'), (5, "cycle"), (5, "relation root")]
    assert_faults(saved("a.jsonl", text), expected)


def test_a_wrong_encoding_is_a_fault(saved):
    assert_faults(saved("a.txt", b"Rain.\ncaf\xe9."), [(2, "--encoding")])


def test_a_long_cycle_gets_a_short_message(saved):
    rows = (f"{word} a _ _ _ _ {word % 5000 + 1} dep" for word in range(1, 5001))
    assert_faults(
        saved("a.conllu", conllu("\n".join(rows))), [(1, "10 and 4990 more form a cycle")]
    )


SOUND = """
    # sent_id = a
    # text = Owls don't, cats.
    1 Owls owl NOUN _ Number=Plur 2 nsubj 2:nsubj
    2-3 don't _ _ _ _ _ _ _ SpaceAfter=No
    2 do do AUX _ _ 0 root 0:root
    3 n't not PART _ _ 2 advmod 2:advmod
    4 , , PUNCT _ _ 5 punct 5.1:punct
    5 cats cat NOUN _ _ 2 conj 5.1:nsubj SpaceAfter=No
    5.1 do do AUX _ Mood=Ind _ _ 2:conj
    6 . . PUNCT _ _ 2 punct 2:punct
"""
# A change to that sentence; the official validator's name for the fault; our line and cause.
CHANGES = [
    ("5.1", "5.2", "misplaced-empty-node", 9, "5.2 where 5.1 is due"),
    ("Ind _ _", "Ind 2 _", "empty-node-nonempty-field", 9, "5.1 has a HEAD"),
    ("Ind _ _", "Ind _ conj", "empty-node-nonempty-field", 9, "5.1 has a DEPREL"),
    ("don't _ _", "don't _ AUX", "mwt-nonempty-field", 4, "2-3 has a UPOS"),
    ("Number=Plur", "Number=Plur|Number=Sing", "repeated-feature", 3, "feature 'Number'"),
    ("Mood=Ind", "Mood=Ind,Ind", "repeated-feature-value", 9, "value 'Ind' of 'Mood'"),
    ("Mood=Ind", "Mood", "invalid-feature", 9, "FEATS is 'Mood'"),
    ("2:nsubj", "1:dep|2:nsubj", "deps-self-loop", 3, "to itself"),
    ("2:conj", "2:conj|5.1:dep", "deps-self-loop", 9, "to itself"),
    ("2:conj", "7:conj", "unknown-ehead", 9, "not a node"),
    ("2:nsubj", "2:nsubj|2:nsubj", "repeated-deps", 3, "repeats '2:nsubj'"),
    ("2:conj", "5:conj", "unconnected-egraph", 7, "no path leads from the root to node 4"),
    ("nsubj SpaceAfter=No", "nsubj", "missing-spaceafter", 8, "'cats' lacks SpaceAfter=No"),
    ("_ SpaceAfter=No", "_", "missing-spaceafter", 4, "lacks SpaceAfter=No"),
    ("2:nsubj", "2:nsubj SpaceAfter=No", "text-form-mismatch", 3, "a space follows it"),
    ("2:nsubj", "2:nsubj SpaceAfter=no", "spaceafter-value", 3, "is not SpaceAfter=No"),
    ("2:conj", "2:conj SpaceAfter=No", "spaceafter-empty-node", 9, "5.1 is not a token"),
    ("2:advmod", "2:advmod SpaceAfter=No", "spaceafter-mwt-node", 6, "3 is not a token"),
    ("= a", "= a\n# sent_id = b", "multiple-sent-id", 2, "second sent_id"),
    ("cats.", "cats.\n# text = Owls don't, cats.", "multiple-text", 3, "second text"),
]


def official_report(path):
    return validator_report(path, "ud")[1]


def test_a_sentence_with_every_kind_of_row_is_sound(saved):
    path = saved("a.conllu", conllu(SOUND))
    assert (official_report(path), list(validate(path))) == ("", [])


@pytest.mark.parametrize(("old", "new", "official", "line", "cause"), CHANGES)
def test_it_finds_what_the_official_validator_finds(old, new, official, line, cause, saved):
    path = saved("a.conllu", conllu(SOUND.replace(old, new)))
    assert f" {official}]" in official_report(path)
    assert_faults(path, [(line, cause)])


def test_white_space_in_a_tag_is_a_fault(saved):
    path = saved("a.conllu", conllu(SOUND).replace("PART", "PART "))
    assert "whitespace]" in official_report(path)
    assert_faults(path, [(6, "UPOS is 'PART ', with white space")])
