"""Random input: readers fail only on purpose, and other libraries read what is written."""

import gzip
import io
import json
from contextlib import suppress
from unittest.mock import patch

import conllu
import nltk
import pytest
from formats.samples import FILES, sentence_of
from hypothesis import given, settings
from hypothesis import strategies as st
from udtools import udeval

import arcspan
from arcspan import ArcspanError, DataError, Document, Sentence
from arcspan.document import Columns
from arcspan.formats import INPUT_FORMATS, OUTPUT_FORMATS, limits
from arcspan.formats.encoding import split_lines
from arcspan.formats.long_documents import text_parts
from arcspan.formats.reading import read_string
from arcspan.formats.validation import validate

PIECES = [*'\t\n\r #_()[]{}"\\,:=|-.019\0\x85\u2028\ufeff', "\n\n", "1-2", "1.1", "-NONE-", "null"]
pieces = st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=2)
edits = st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 6), pieces), min_size=1, max_size=3)
characters = st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff")
forms = st.text(characters | st.sampled_from("()[]\\#_ \t\n\xa0"), min_size=1, max_size=5).filter(
    lambda form: form == " ".join(form.split()) or (form == form.strip() and len(form) == 3)
)
labels = st.sampled_from(["S", "NP", "PRP$", "-LRB-", ",", "a(b", "a\\"])
shapes = st.recursive(
    st.tuples(labels, st.just("word")),
    lambda nodes: st.tuples(labels, st.lists(nodes, min_size=1, max_size=3)),
    max_leaves=8,
)


def read_and_write(path, format, written):
    """Any error but an ArcspanError fails the test, and validate must know of each refusal."""
    faults = [str(fault) for fault in validate(path, format)]
    try:
        documents = list(arcspan.read(path, format))
    except DataError as error:
        assert str(error) in faults
        assert error.source == str(path)
        return
    for document in documents:
        assert isinstance(document, Document)
    for output in set(OUTPUT_FORMATS) - {"parquet"}:  # which holds what jsonl does, slowly
        with suppress(ArcspanError):
            written(documents, output, confidence=True, offsets=True)
    assert list(read_string(written(documents, "jsonl"), "jsonl", "saved")) == documents


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.mark.parametrize("format", INPUT_FORMATS)
@settings(max_examples=50)
@given(
    start=st.sampled_from(
        [b"", b"", b"", b"\xff\xfe", b"\xfe\xff", gzip.compress(b"", mtime=0)[:10]]
    ),
    content=st.binary() | st.lists(pieces, max_size=30).map(b"".join),
)
def test_any_bytes_give_documents_or_an_error(format, start, content, saved, written):
    read_and_write(saved("input", start + content), format, written)


@pytest.mark.parametrize("name", ["a.conllu", "a.trees", "a.mrg"])
@pytest.mark.parametrize("as_json", [False, True])
@settings(max_examples=80)
@given(edits=edits)
def test_a_damaged_file_gives_documents_or_an_error(name, as_json, edits, saved, written):
    format, text = "conllu" if name == "a.conllu" else "trees", FILES[name]
    if as_json:
        format, text = "jsonl", written(read_string(text, format, name), "jsonl")
    content = bytearray(text.encode())
    for position, length, piece in edits:
        position %= len(content)
        content[position : position + length] = piece
    read_and_write(saved("input", bytes(content)), format, written)


def as_nltk(shape):
    label, below = shape
    label = label.replace("(", "-LRB-")
    return nltk.Tree(label, [below] if isinstance(below, str) else list(map(as_nltk, below)))


@given(shape=shapes, data=st.data())
def test_any_words_give_output_that_other_libraries_read(shape, data, written):
    expected = nltk.Tree("ROOT", [as_nltk(shape)])
    count = len(expected.leaves())
    words = data.draw(st.lists(forms, min_size=count, max_size=count))
    sentence = Sentence(Columns.of(words))
    sentence.columns.head, sentence.columns.deprel = list(range(count)), ["dep"] * count
    sentence.brackets = sentence_of(expected.pformat(10**6), "trees").brackets
    document = Document.from_sentences([sentence])

    tree = nltk.Tree.fromstring(written(document, "trees"))
    assert [(node.label(), len(node)) for node in tree.subtrees()] == [
        (node.label(), len(node)) for node in expected.subtrees()
    ]
    assert len(tree.leaves()) == count

    text = written(document, "conllu", offsets=True)
    (rows,) = conllu.parse(text)
    assert [row["form"].split() for row in rows] == [word.split() for word in words]
    assert len(nltk.Tree.fromstring(rows.metadata["constituency"]).leaves()) == count
    assert len(udeval.load_conllu(io.StringIO(text), "output", {}).words) == count
    assert written(read_string(text, "conllu", "output"), "conllu") == text

    (loaded,) = json.loads(written(document, "jsonl"))["sentences"]
    assert [document.text[w["start_char"] : w["end_char"]] for w in loaded["words"]] == words


chunked = st.lists(st.text("ab.A \n。\u0301", max_size=12), max_size=12)


@given(chunks=chunked, longest=st.integers(1, 6))
def test_lines_do_not_depend_on_the_chunks(chunks, longest):
    lines = {}
    for number, piece in split_lines(chunks, longest):
        assert len(piece) <= longest
        lines[number] = lines.get(number, "") + piece
    assert list(lines.items()) == list(enumerate("".join(chunks).split("\n"), 1))


@given(chunks=chunked.filter(lambda chunks: "\u0301" * 9 not in "".join(chunks)))
def test_parts_depend_on_the_text_alone(chunks):
    with patch.object(limits, "PART_CHARACTERS", 12):
        parts = list(text_parts(chunks))
        assert parts == list(text_parts(["".join(chunks)]))
    assert "".join(part.text for part in parts) == "".join(chunks)
    assert all(len(part.text) <= 12 for part in parts)
