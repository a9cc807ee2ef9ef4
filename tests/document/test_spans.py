import pickle
import random

import pytest
from formats.samples import conllu, sentence_of

from arcspan.document import Columns, Document, Sentence
from arcspan.formats.reading import read_string

TEXT = conllu("""
    1 Rain _ NOUN _ _ 0 root

    1-2 Ann's
    1 Ann _ PROPN _ _ 4 nmod:poss 4:nmod:poss NER=B-PER
    2 's _ PART _ _ 1 case 1:case
    3 old _ ADJ _ _ 4 amod 4:amod
    4 dog _ NOUN _ _ 5 nsubj 5:nsubj|5.1:nsubj|7:nsubj:xsubj
    5 wants _ VERB _ _ 0 root 0:root
    5.1 wants _ VERB _ _ _ _ 5:conj
    6 to _ PART _ _ 7 mark 7:mark
    7 see _ VERB _ _ 5 xcomp 5:xcomp
    8 New _ ADJ _ _ 9 amod 9:amod NER=B-LOC
    9 York _ PROPN _ _ 7 obj 7:obj NER=I-LOC|SpaceAfter=No
    10 . _ PUNCT _ _ 5 punct
""")


@pytest.fixture
def doc():
    return next(read_string(TEXT, "conllu", "sample"))


def described(spans):
    return [(span.text, span.type, span.start_char, span.end_char) for span in spans]


def test_entities_and_chunks_index_the_documents_text(doc):
    assert described(doc.entities) == [("Ann", "PER", 5, 8), ("New York", "LOC", 32, 40)]
    assert [span.text for span in doc.noun_chunks] == ["Rain", "Ann's old dog", "New York"]
    assert [span.root.text for span in doc.noun_chunks] == ["Rain", "dog", "York"]
    assert [word.text for word in doc.entities[1].words] == ["New", "York"]
    assert len({*doc.entities, *doc.sentences[1].entities}) == 2
    assert doc.entities[0].confidence is None


def test_spans_pickle_with_their_document(doc):
    doc.sentences[1].entity_confidences = {7: 0.5}
    again, spans = pickle.loads(pickle.dumps((doc, doc.entities)))
    assert spans == again.entities != doc.entities
    assert [span.confidence for span in spans] == [None, 0.5]


@pytest.mark.parametrize(
    ("token", "words", "expected"),
    [
        ("Ann's", "Ann 's", ["Ann", "'s"]),
        ("del", "de el", ["de", "del"]),
        ("do", "de o", ["do", "o"]),
        ("au", "à le", ["au", "au"]),
        ("dámelo", "da me lo", ["dámelo", "me", "lo"]),
    ],
)
def test_every_span_over_a_multiword_token_is_a_slice_of_the_text(token, words, expected):
    forms = ["x", *words.split(), "y"]
    rows = [f"{id} {form}" for id, form in enumerate(forms, 1)]
    rows.insert(1, f"2-{len(forms) - 1} {token} _ _ _ _ _ _ _ SpaceAfter=No")
    (doc,) = read_string(conllu("\n".join(rows)), "conllu", "sample")
    (sentence,) = doc.sentences
    assert [word.phrase.text for word in sentence.words[1:-1]] == expected
    for end in range(len(forms) + 1):
        for span in (sentence.span(start, end) for start in range(end)):
            assert span.text == doc.text[span.start_char : span.end_char] != ""


def test_a_phrase_runs_over_the_words_that_cross_it():
    rows = "1 A _ _ _ _ 2 det\n2 man _ _ _ _ 3 nsubj\n3 came _ _ _ _ 0 root\n4 alone _ _ _ _ 2 acl"
    words = sentence_of(conllu(rows), "conllu").words
    assert [word.phrase.text for word in words] == ["A", *["A man came alone"] * 2, "alone"]


def test_enhanced_heads_are_words(doc):
    words = doc.sentences[1].words
    assert words[3].enhanced_heads == [(words[4], "nsubj"), (words[6], "nsubj:xsubj")]
    assert words[4].enhanced_heads == [(None, "root")] and words[9].enhanced_heads == []
    words[0].sentence.columns.deps[0] = "99:obj|x|2|²:obj"
    assert words[0].enhanced_heads == []


def test_a_sentence_without_annotation_or_document():
    sentence = Sentence(Columns.of(["Ann", "sang"]))
    sentence.columns.upos = ["PROPN", "VERB"]
    assert sentence.entities == sentence.noun_chunks == Document("raw").entities == []
    assert described([sentence.words[0].phrase]) == [("Ann", None, None, None)]


def test_chunks_never_overlap_whatever_the_heads():
    chance = random.Random(0)
    for length in [*range(1, 9)] * 40:
        columns = Columns.of(["w"] * length)
        columns.upos = ["NOUN"] * length
        columns.head = chance.choices(range(length + 2), k=length)
        columns.deprel = chance.choices(["nmod", "flat", "case", "det", "obj"], k=length)
        chunks = Sentence(columns).noun_chunks
        covered = [word.index for chunk in chunks for word in chunk.words]
        assert all(chunks) and covered == sorted(set(covered))


def test_a_very_deep_tree():
    count = 20_000
    columns = Columns.of(["w"] * count)
    columns.upos, columns.deprel = ["NOUN"] * count, ["nmod"] * count
    columns.head = [*range(2, count + 1), 0]
    sentence = Sentence(columns)
    assert list(map(len, [*sentence.noun_chunks, sentence.words[-1].phrase])) == [count] * 2
