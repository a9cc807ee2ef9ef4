import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import arcspan

spacy = pytest.importorskip("spacy")
from spacy.tokens import Doc, DocBin  # noqa: E402

from arcspan.integrations.spacy import NonConstituentException  # noqa: E402
from arcspan.integrations.spacy_chunks import noun_chunks  # noqa: E402

TEXT = "The cold wind subsided. We didn't stay in the old house (sadly)."


def pipeline(*before, **config):
    nlp = spacy.blank("en")
    for name in before:
        nlp.add_pipe(name)
    nlp.add_pipe("arcspan", config={"threads": 1} | config)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def summary(doc):
    return (
        [(t.text, t.tag_, t.pos_, str(t.morph), t.lemma_, t.head.i, t.dep_) for t in doc],
        [sentence._.parse_string for sentence in doc.sents],
        [chunk.text for chunk in doc.noun_chunks],
    )


def test_the_doc_holds_the_librarys_parse(nlp):
    doc, expected = nlp(TEXT), arcspan.load()(TEXT).sentences
    for span, sentence in zip(doc.sents, expected, strict=True):
        assert f"(ROOT {span._.parse_string})" == str(sentence.constituency)
        for token, word in zip(span, sentence.words, strict=True):
            assert (token.tag_, token.pos_, token.lemma_) == (word.xpos, word.upos, word.lemma)
            assert str(token.morph) == (word.feats or "")
            assert token.head.i - span.start + 1 == (word.head or word.id)
            assert token.dep_ == (word.deprel if word.head else "ROOT")
    assert summary(doc)[2] == ["The cold wind", "We", "the old house"]


def test_extensions_behave_as_benepars(nlp):
    doc = nlp(TEXT)
    first, second = doc.sents
    assert first._.labels == ("S",) and first._.parent is None and second._.parent is None
    assert [(span.text, span._.labels) for span in first._.constituents] == [
        (first.text, ("S",)),
        ("The cold wind", ("NP",)),
        *((word, ()) for word in ("The", "cold", "wind")),
        ("subsided", ("VP",)),
        (".", ()),
    ]
    assert [span.text for span in first._.children] == ["The cold wind", "subsided", "."]
    assert doc[3]._.parse_string == "(VP (VBD subsided))" and not list(doc[3:4]._.children)
    assert (doc[1]._.labels, doc[1]._.parse_string, doc[1]._.parent) == ((), "(JJ cold)", doc[:3])
    assert "(-LRB- -LRB-)" in second._.parse_string
    assert nlp("Close the door")[:]._.labels == ("S", "VP")
    for span in (doc[1:3], doc[:], doc[2:2]):
        with pytest.raises(NonConstituentException):
            _ = span._.labels


@pytest.mark.parametrize(
    "text", ["", " ", "\n\n", "Hi", "\n  The  cold\twind\nsubsided.\n\n \nWe left \u00a0 \n"]
)
def test_white_space_tokens_stay_outside_the_trees(nlp, text):
    doc = nlp(text)
    assert doc.text == text and all((t.pos_ == "SPACE") == t.is_space for t in doc)
    assert not any(chunk[0].is_space for chunk in doc.noun_chunks)
    for sentence in doc.sents:
        assert [token.dep_ for token in sentence].count("ROOT") == 1
        spans = list(sentence._.constituents)
        assert spans[0] == sentence
        assert all(child._.parent == span for span in spans for child in span._.children)
    plain = nlp(" ".join(text.split()))
    assert "".join(summary(doc)[1]) == "".join(summary(plain)[1])


def test_given_tokens_and_boundaries_are_kept(nlp):
    words = ["New York", "is", "big", ".", "It", "is", "old", ".", "We", "left", "."]

    def starts(given):
        doc = nlp(Doc(nlp.vocab, words, sent_starts=[given.get(i) for i in range(len(words))]))
        assert [token.text for token in doc] == words
        return [sentence.start for sentence in doc.sents]

    assert starts({}) == [0, 4, 8]
    assert starts({2: True, 4: False}) == [0, 2, 8]
    assert starts(dict.fromkeys(range(1, 11), False)) == [0]
    assert len(list(pipeline("sentencizer")("A title\n\nIt rained.").sents)) == 1


def test_earlier_annotation_is_replaced_unless_it_is_to_be_kept(nlp):
    def annotated(nlp):
        columns = {"heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "dobj"], "tags": list("ABC")}
        return nlp(Doc(nlp.vocab, ["Dogs", "chase", "cats"], **columns))

    assert [(t.tag_, t.dep_) for t in annotated(nlp)][2] == ("NNS", "obj")
    assert [(t.tag_, t.dep_) for t in annotated(pipeline(disable_tagger=True))][2] == ("C", "obj")
    kept = annotated(pipeline(overwrite=False))
    assert (kept[2].tag_, kept[2].dep_, kept[2].lemma_) == ("C", "dobj", "cat")
    assert summary(kept)[2] == ["Dogs", "cats"] and "(NP (C cats))" in kept[:]._.parse_string


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("He/P/3/nsubj is/X/3/cop a/X/3/det vet/N/3/ROOT", ["He", "a vet"]),
        ("in/X/3/case Jo/N/3/nmod:poss 's/X/1/case car/N/3/ROOT", ["Jo 's car"]),
        ("Ann/N/0/ROOT Lee/N/0/flat and/X/3/cc me/P/0/conj", ["Ann Lee", "me"]),
        ("tea/N/1/compound cups/N/1/ROOT of/X/3/case clay/N/1/nmod", ["tea cups", "clay"]),
    ],
)
def test_noun_chunks_leave_out_function_words(nlp, words, expected):
    forms, kinds, heads, deps = zip(*(word.split("/") for word in words.split()), strict=True)
    pos = [{"P": "PRON", "N": "NOUN", "X": "X"}[kind] for kind in kinds]
    doc = Doc(nlp.vocab, list(forms), pos=pos, heads=list(map(int, heads)), deps=list(deps))
    assert [doc[start:end].text for start, end, _ in noun_chunks(doc)] == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_batches_and_processes_give_the_same(nlp):
    texts = [TEXT, "", "Cats purr.", " ", "She lives in a small town."]
    expected = [summary(nlp(text)) for text in texts]
    assert list(map(summary, nlp.pipe(texts))) == expected
    assert list(map(summary, nlp.pipe(texts, n_process=2, batch_size=2))) == expected


def test_documents_can_be_saved_joined_cut_and_merged(nlp):
    doc = nlp(TEXT)
    expected = summary(doc)
    saved = DocBin(docs=[doc], store_user_data=True).to_bytes()
    assert summary(next(DocBin().from_bytes(saved).get_docs(nlp.vocab))) == expected
    assert summary(Doc(nlp.vocab).from_bytes(doc.to_bytes())) == expected
    assert summary(pickle.loads(pickle.dumps(doc))) == expected
    assert summary(Doc.from_docs([doc, doc]))[1] == expected[1] * 2
    assert summary(list(doc.sents)[1].as_doc(copy_user_data=True))[1] == expected[1][1:]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:3])
    assert summary(doc)[1] == [
        "(S (NP (NN The_cold_wind)) (VP (VBD subsided)) (. .))",
        expected[1][1],
    ]


def test_a_saved_pipeline_carries_its_model(nlp, tmp_path):
    shutil.copytree(Path(arcspan.__file__).parent / "pretrained/en-fast", tmp_path / "mine")
    pipeline(model=str(tmp_path / "mine")).to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "mine")
    loaded = spacy.load(tmp_path / "saved")
    loaded.to_disk(tmp_path / "saved")
    assert summary(pickle.loads(pickle.dumps(loaded))(TEXT)) == summary(nlp(TEXT))


def test_faults_are_explained():
    with pytest.raises(arcspan.ModelError, match="bundled models are"):
        pipeline(model="en-fats")
    doc = pipeline(model="en-greedy")("Dogs bark.")
    assert doc[0].dep_ == "nsubj"
    with pytest.raises(arcspan.ArcspanError, match="no constituency tree"):
        _ = doc[:]._.parse_string


def test_spacy_finds_the_factory_without_loading_a_parser():
    code = (
        "import sys; sys.modules['torch'] = None; import spacy; nlp = spacy.blank('en'); "
        "assert nlp.has_factory('arcspan') and 'arcspan.parsing' not in sys.modules; "
        "assert not spacy.tokens.Span.has_extension('labels')"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(("mode", "count"), [("space", 1), ("sentence", 2)])
def test_line_breaks_are_read_as_configured(mode, count):
    assert len(list(pipeline(line_breaks=mode)("We stayed in the\nold barn.").sents)) == count


def test_labels_hold_what_a_doc_gets(nlp):
    doc = nlp("Mary Smith didn't stay in Paris.")
    used = {label for token in doc for label in (token.tag_, token.dep_, token.ent_type_) if label}
    assert {"ROOT", "PER"} <= used <= set(nlp.pipe_labels["arcspan"])
    greedy = pipeline(model="en-greedy").get_pipe("arcspan").labels
    assert {"NN", "nsubj", "ROOT"} <= set(greedy) and "PER" not in greedy


def test_a_sourced_component_brings_its_noun_chunks(nlp):
    other = spacy.blank("en")
    other.add_pipe("arcspan", source=nlp)
    other.initialize()
    assert summary(other(TEXT)) == summary(nlp(TEXT))
