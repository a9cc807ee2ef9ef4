"""The parser's interface and promises, with the bundled models."""

import itertools
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parsing.checks import check_conllu, check_offsets, check_trees, written

import arcspan
from arcspan.parsing.long_sentences import MAX_WORDS

TEXTS = [
    "The cold wind subsided. We didn't stay.",
    "",
    "When the ferry finally left, the gulls that had circled the harbour all morning followed it.",
    "great food\n\nwill come again!!",
    "She bought apples, pears and a loaf of bread at the market on Saturday. It rained.",
]
_FRAGMENTS = [*" \n\t.,'’\"()[]\\_#|=-:@", "\n\n", "\u200d", "\u0301", "\x85", "👩", "🇵", "語", "ก"]
_FRAGMENTS += ["can't", "The", "dog's", "İ", "ß", "http://a.b/", "a@b.org", "12", ":)", "-LRB-"]
UNICODE = st.text(st.characters(codec="utf-8"), max_size=40)
AWKWARD = st.lists(st.sampled_from(_FRAGMENTS), max_size=25).map("".join)


@settings(max_examples=150)
@given(UNICODE | AWKWARD)
def test_any_string_gets_exact_offsets_and_readable_trees(bundled, tmp_path, text):
    document = bundled(text)
    check_offsets(text, document)
    check_trees(document)
    check_conllu(document, tmp_path)


def test_half_a_surrogate_pair_is_parsed_like_any_character(bundled):
    check_offsets("a \ud83d b", bundled("a \ud83d b"))


def test_the_example_is_parsed_right(bundled):
    first, second = bundled(TEXTS[0]).sentences
    assert str(first.constituency) == (
        "(ROOT (S (NP (DT The) (JJ cold) (NN wind)) (VP (VBD subsided)) (. .)))"
    )
    assert [(word.lemma, word.upos, word.head, word.deprel) for word in second.words] == [
        ("we", "PRON", 4, "nsubj"),
        ("do", "AUX", 4, "aux"),
        ("not", "PART", 4, "advmod"),
        ("stay", "VERB", 0, "root"),
        (".", "PUNCT", 4, "punct"),
    ]


def test_results_do_not_depend_on_batch_thread_or_pickling(bundled, tmp_path):
    def text(documents):
        return written(documents, tmp_path, confidence=True)

    alone = text(map(bundled, TEXTS))
    assert text(bundled.pipe(TEXTS)) == alone
    assert text(list(bundled.pipe(TEXTS[::-1] * 3))[:-6:-1]) == alone
    assert text(arcspan.load(bundled.folder.path, threads=3).pipe(TEXTS)) == alone
    assert text(pickle.loads(pickle.dumps(bundled)).pipe(TEXTS)) == alone
    with ThreadPoolExecutor(4) as pool:
        assert text(pool.map(bundled, TEXTS * 4)) == text(bundled.pipe(TEXTS * 4))


def test_other_batches_change_no_parse_of_real_sentences(bundled, data):
    documents = itertools.islice(arcspan.read(data / "ud/en_ewt/dev.conllu.gz"), 25)
    sentences = [s.columns.form for document in documents for s in document.sentences][:300]
    assert len(sentences) == 300
    for together, words in zip(bundled(sentences).sentences, sentences, strict=True):
        (alone,) = bundled([words]).sentences
        assert (alone.columns, str(alone.constituency)) == (
            together.columns,
            str(together.constituency),
        )


@pytest.mark.parametrize("length", [MAX_WORDS, MAX_WORDS + 1, 3 * MAX_WORDS + 7])
def test_a_long_sentence_is_joined_from_pieces(bundled, length):
    words = ["birds", "sang", "unseasonably", "there", ","] * length
    document = bundled([["Yes"], words[:length], ["No"]])
    assert [sentence.pieced for sentence in document.sentences] == [
        False,
        length > MAX_WORDS,
        False,
    ]
    assert document.sentences[1].columns.form == words[:length]
    check_trees(document)


def test_pipe_is_lazy():
    documents = arcspan.load().pipe(f"Number {number}." for number in itertools.count())
    assert [next(documents).text, next(documents).text] == ["Number 0.", "Number 1."]


def test_a_document_that_is_passed_stays_as_it_was():
    nlp = arcspan.load()
    document = nlp("Owls hunt.")
    document.sentences[0].words[0].upos = "WRONG"
    assert nlp(document).sentences[0].words[0].upos != "WRONG"
    assert document.sentences[0].words[0].upos == "WRONG"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["a list", "of strings"], "pipe"),
        (b"bytes", "cannot parse bytes"),
        (None, "cannot parse NoneType"),
        ([["a", 1]], "not a list of strings"),
        ([[]], "no words"),
        ([["a", " "]], "blank"),
    ],
)
def test_other_inputs_are_refused(given, message):
    with pytest.raises(arcspan.ArcspanError, match=message):
        arcspan.load()(given)


def test_parsing_imports_no_training_library():
    program = (
        "import sys, arcspan\n"
        "for name in 'en-fast', 'en-accurate': arcspan.load(name)('It works.')\n"
        "print(sorted({'torch', 'transformers', 'onnx'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
