import copy
import pickle

import pytest
from formats.samples import CONLLU, TREES, conllu, sentence_of

from arcspan import ArcspanError, DataError, Document, ModelError, UsageError
from arcspan.formats.reading import read_string


@pytest.fixture
def document():
    return next(read_string(CONLLU, "conllu", "sample"))


def texts(items):
    return [item.text for item in items]


def test_a_word_shows_its_columns_with_none_for_a_missing_value(document):
    word = document.sentences[0].words[1]
    assert (word.id, word.text, word.lemma, word.upos, word.xpos) == (
        2,
        "café",
        "café",
        "NOUN",
        "NN",
    )
    assert (word.feats, word.head, word.deprel) == ("Number=Sing", 5, "nsubj")
    assert (word.deps, word.misc, word.confidence) == (None, None, None)


def test_words_are_views_of_their_sentence(document):
    first, second = document.sentences
    first.words[0].lemma = "THE"
    assert first.words[0].lemma == "THE"
    assert len({first.words[0], first.words[0], second.words[0], first.tokens[0]}) == 3


def test_walking_the_dependency_tree(document):
    words = document.sentences[0].words
    assert (words[0].head_word, words[4].head_word) == (words[1], None)
    assert texts(words[4].dependents) == ["café", "did", "n't", "."]
    assert texts(words[1].subtree) == ["The", "café"]
    assert words[4].subtree == words


def test_a_long_chain_and_a_cycle_can_be_walked():
    rows = (f"{word} a _ _ _ _ {word - 1}" for word in range(1, 20_001))
    words = sentence_of(conllu("\n".join(rows)), "conllu").words
    assert words[0].subtree == words
    words[0].sentence.columns.head[0] = 20_000
    assert words[7].subtree == words


def test_tokens_and_words_index_the_text(document):
    sentence = document.sentences[0]
    assert texts(sentence.tokens) == ["The", "café", "didn't", "open", "."]
    assert texts(sentence.tokens[2].words) == ["did", "n't"]
    assert sentence.words[3].token == sentence.tokens[2]
    for each in document.sentences:
        for item in [*each.tokens, *each.words]:
            assert document.text[item.start_char : item.end_char] == item.text


def test_a_word_that_is_not_in_its_token_has_no_offsets():
    words = sentence_of(conllu("1 Moro\n2-3 no\n2 em\n3 o"), "conllu").words
    assert [(word.start_char, word.end_char) for word in words] == [(0, 4), (None, None), (6, 7)]


def test_a_sentence_reads_its_comments():
    rows = "1 Go _ _ _ _ _ _ _ SpaceAfter=No\n2 !"
    bare = sentence_of(conllu("# text_en = Leave!\n" + rows), "conllu")
    assert (bare.id, bare.text, bare.pieced, bare.constituency) == (None, "Go!", False, None)
    full = sentence_of(conllu("# sent_id=a=b\n# text = Go !\n# pieced = yes\n" + rows), "conllu")
    assert (full.id, full.text, full.pieced) == ("a=b", "Go !", True)


def test_documents_and_their_views_pickle(document):
    tree = sentence_of(TREES.splitlines()[0], "trees").constituency
    document.sentences[0].confidences = [0.5] * 6
    word = document.sentences[0].words[3]
    for clone in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        new_document, new_word, new_tree = clone((document, word, tree))
        assert (new_document, new_tree) == (document, tree)
        assert new_word == new_document.sentences[0].words[3]
        assert new_word.confidence == 0.5


def test_errors_keep_their_place_through_a_pickle():
    error = pickle.loads(pickle.dumps(DataError("bad row", "a.conllu", 4)))
    assert (str(error), error.source, error.line) == ("a.conllu, line 4: bad row", "a.conllu", 4)
    assert str(DataError("bad row")) == "bad row"
    assert all(issubclass(kind, ArcspanError) for kind in (DataError, ModelError, UsageError))


def test_the_repr_of_a_document_is_short():
    assert len(repr(Document("Rain. " * 10_000))) < 100
