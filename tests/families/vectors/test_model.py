import itertools
import pickle

import msgspec
import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.stats import spearmanr

import arcspan
from arcspan import Vectors
from arcspan.families.transition.stored import StoredModel
from arcspan.store.embeddings import read_table
from arcspan.store.folder import VOCABULARY, WEIGHTS, ModelFolder
from arcspan.store.weights import Weights

WORDS = [f"w{n}" for n in range(60)]
VALUES = np.random.default_rng(0).normal(size=(60, 5)).astype(np.float32)


@pytest.fixture(scope="module")
def vectors():
    return Vectors(WORDS, VALUES)


@pytest.fixture(scope="module")
def judge():
    keyed = KeyedVectors(5)
    keyed.add_vectors(WORDS, VALUES)
    return keyed


def test_queries_equal_gensims(vectors, judge):
    for found, expected in [
        (vectors.neighbours("W3", 7), judge.most_similar("w3", topn=7)),
        (vectors.analogy("w1", "w2", "w3"), judge.most_similar(["w2", "w3"], ["w1"])),
    ]:
        assert found == [(word, pytest.approx(cosine, abs=1e-5)) for word, cosine in expected]
    assert vectors.similarity("w1", "w2") == pytest.approx(judge.similarity("w1", "w2"), abs=1e-6)


@pytest.mark.parametrize("format", ["word2vec", "binary", "glove"])
def test_a_file_of_vectors_is_loaded_whatever_its_name(tmp_path, format):
    Vectors(["a", "b"], [[1, 0], [0, 1]]).export(tmp_path / "v.w2v", format)
    assert arcspan.load(tmp_path / "v.w2v").words == ["a", "b"]


def test_look_up_prefers_the_word_as_written():
    original = Vectors(["us", "US", "it's", "zero"], [[1, 0], [0, 1], [1, 1], [0, 0]])
    vectors = pickle.loads(pickle.dumps(original))
    assert [vectors[word].tolist() for word in ("US", "Us", "It’s")] == [[0, 1], [1, 0], [1, 1]]
    assert vectors.neighbours("us") == [("it's", pytest.approx(0.5**0.5)), ("zero", 0)]
    assert "them" not in vectors
    with pytest.raises(arcspan.DataError, match="'zeros'; did you mean zero"):
        vectors["zeros"]


@pytest.mark.parametrize("line", ["{}\t{}\t{}", "{} {} {}", "{},{},{}", "{}\t{}\tN\t{}\t3.1"])
def test_spearman_equals_scipys(vectors, judge, tmp_path, line):
    random = np.random.default_rng(1)
    pairs = [(*random.choice(WORDS, 2, False), random.integers(5)) for _ in range(40)]
    rows = [("Word1", "Word2", "Score"), *pairs, *[("w1", "yak", 2)] * 10]
    (tmp_path / "pairs").write_text("# rated\n" + "\n".join(line.format(*row) for row in rows))
    expected = spearmanr([judge.similarity(a, b) for a, b, _ in pairs], [x[2] for x in pairs])
    report = arcspan.evaluate(vectors, tmp_path / "pairs")
    assert dict(report) == {"Spearman": pytest.approx(expected.statistic), "Coverage": 80}


def test_analogy_accuracy_equals_gensims(vectors, judge, tmp_path, monkeypatch):
    monkeypatch.setattr("arcspan.families.vectors.scoring._BLOCK", 16)
    random, lines = np.random.default_rng(2), []
    for section in ("capitals", "gram1-plural"):
        lines += [f": {section}", "w1 w2 w3 yak"]
        for _ in range(49):
            a, b, c = random.choice(WORDS, 3, False)
            answer = judge.most_similar([b, c], [a])[random.integers(2)][0]
            lines.append(f"{a.upper()} {b} {c} {answer}")
    (tmp_path / "questions").write_text("\n".join(lines))
    total, sections = judge.evaluate_word_analogies(tmp_path / "questions")
    semantic, syntactic = (pytest.approx(len(x["correct"]) / 0.49) for x in sections[:2])
    assert vectors.evaluate(tmp_path / "questions").flatten(by_label=True) == {
        "Accuracy": pytest.approx(100 * total),
        "SemanticAccuracy": semantic,
        "SyntacticAccuracy": syntactic,
        "Coverage": 98,
        "Accuracy/label/capitals": semantic,
        "Accuracy/label/gram1-plural": syntactic,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no word pairs"),
        ("Just some text, of a kind.\nMore of it.", "line 1: word vectors are scored on"),
        ("w1 w2 1\nw1 w3 nan", "line 2: expected two words and a rating"),
        (": s\nw1 w2 w3", "line 2: expected the four words"),
        ("w1 w2 1\nyak ox 2", "cover 1 of 2 pairs"),
        ("yak ox 2", "cover 0 of 1 pairs"),
        ("w1 w2 w3 yak", "cover none of the 1"),
    ],
)
def test_bad_test_sets_are_refused(vectors, tmp_path, content, message):
    (tmp_path / "bad").write_text(content)
    with pytest.raises(arcspan.DataError, match=message):
        vectors.evaluate(tmp_path / "bad")


@pytest.mark.parametrize(("name", "format"), [("v.txt", None), ("v.bin.gz", None), ("v", "glove")])
def test_gensim_and_arcspan_read_an_export_exactly(tmp_path, name, format):
    Vectors(["new york", "café", "1"], VALUES[:3]).export(tmp_path / name, format)
    keyed = KeyedVectors.load_word2vec_format(
        str(tmp_path / name), binary="bin" in name, no_header=format == "glove"
    )
    again = Vectors.read(tmp_path / name)
    assert keyed.index_to_key == again.words == ["new_york", "café", "1"]
    assert keyed.vectors.tolist() == again.values.tolist() == VALUES[:3].tolist()


@pytest.mark.parametrize(
    ("model", "table", "entry", "near"),
    [
        ("en-greedy", "words", "Monday", {"tuesday", "wednesday", "thursday", "friday"}),
        ("en-greedy", "tags", "VERB/VBZ", {"VERB/VBP", "VERB/VBD"}),
        ("en-greedy", "labels", "acl:relcl", {"acl", "advcl:relcl"}),
        ("en-fast", "tags", "NN", {"NNP", "NNS"}),
        ("en-fast", "labels", "nsubj", {"nsubj:pass", "nsubj:outer", "csubj", "expl"}),
        ("en-fast", "words", "1987", set()),
    ],
)
def test_a_parsers_tables_line_up_with_their_names(model, table, entry, near):
    found = [name for name, _ in Vectors.read(model, table).neighbours(entry, 2)]
    assert near & set(found) if near else any("0" in name for name in found)


def test_the_tables_of_the_other_transition_parsers():
    greedy = ModelFolder.open("en-greedy")
    stored = StoredModel.read(greedy)
    arcs = stored.inventory.arcs
    sizes = {"words": stored.vocabulary_size, "tags": len(stored.inventory.tags)}
    sizes["arcs"] = stored.inventory.actions
    numbered = {
        f"{name}.weight": np.arange(size, dtype="f4")[:, None] for name, size in sizes.items()
    }
    files = {VOCABULARY: greedy.read(VOCABULARY), WEIGHTS: Weights(numbered).to_bytes()}

    def folder(family):
        return ModelFolder.of(
            greedy.path, msgspec.structs.replace(greedy.manifest, family=family), files
        )

    words, values = read_table(folder("recursive-transition"), "words")
    assert (words[0], values[0, 0]) == (stored.featuriser.words[0], 1)
    labels, values = read_table(folder("recursive-transition"), "labels")
    actions = [1 + arcs.index((side, "obj", None)) for side in ("left", "right")]
    assert values[labels.index("obj"), 0] == np.mean(actions)
    for family, message in [("perceptron", "discrete features"), ("ngram", "these families")]:
        with pytest.raises(arcspan.UsageError, match=message):
            read_table(folder(family), "tags")
    with pytest.raises(arcspan.ModelError, match="damaged"):
        read_table(folder("glove"), "words")


def test_no_two_labels_of_a_plot_overlap():
    (axes,) = Vectors.read("en-greedy", "tags").plot(top_k=81, pca=True).axes
    boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == 81
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    ("word", "name", "warns"),
    [("猫", "a.png", True), ("猫", "a.svg", False), ("é", "a.png", False)],
)
@pytest.mark.filterwarnings("error")
def test_a_plot_says_once_if_its_font_lacks_a_character(tmp_path, caplog, word, name, warns):
    arcspan.Vectors([word, "cat", "dog"], np.eye(3)).plot(tmp_path / name)
    assert caplog.text.count("The font lacks") == warns
