"""The benchmark's comparisons with nltk.tgrep and spaCy, on the start of each treebank."""

import gzip
from importlib import import_module
from itertools import islice
from pathlib import Path

import pytest

import arcspan
from arcspan.formats import read_sentences

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # NLTK's use of pyparsing


@pytest.fixture
def peers(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("benchmarks.patterns.search")


@pytest.mark.parametrize("treebank", ["const/craft/train.trees.gz", "gum/dev.trees.gz"])
def test_the_nodes_are_those_of_nltk(peers, data, treebank, tmp_path):
    path = tmp_path / "start.trees.gz"
    with gzip.open(data / treebank) as lines:
        path.write_bytes(gzip.compress(b"".join(islice(lines, 30))))
    trees, total = peers.nltk_trees(path), 0
    for pattern in peers.TREGEX:
        expected = peers.nltk_nodes(peers.nltk_positions(pattern, trees), trees)
        assert peers.own_nodes(arcspan.search(pattern, path)) == expected, pattern
        total += len(expected)
    assert total > 500


def test_the_words_are_those_of_spacy(peers, data):
    sentences = list(islice(read_sentences(data / "ud/en_ewt/dev.conllu.gz"), 150))
    documents = peers.spacy_documents(sentences)
    for pattern in peers.SEMGREX:
        assert peers.own_words(pattern, sentences) == peers.spacy_words(pattern, documents) != []
