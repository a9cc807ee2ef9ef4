import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from families.composition.toy_trees import SENTIMENT, sentiment_trees
from howto import DOCS, run_page

import arcspan
from arcspan import DataError, UsageError
from arcspan.cli import main
from arcspan.document import Columns, Sentence
from arcspan.document.sentence import Multiword
from arcspan.drawing.constituency import SENTIMENT_COLOURS
from arcspan.families.composition.sentiment import score_sentiment
from arcspan.families.composition.sentiment_trees import BinaryForest, BinaryTree, join_compounds
from arcspan.families.composition.train import build_lookup
from arcspan.families.composition.train_sentiment import Config
from arcspan.formats.reading import read_string
from arcspan.store.folder import ModelFolder


def trees(text):
    return [BinaryTree.of(x) for part in read_string(text, "trees", "") for x in part.sentences]


def train(folder, text=None, **settings):
    (folder / "train.trees").write_text(sentiment_trees() if text is None else text)
    files = {"train": folder / "train.trees", "output": folder / "model"}
    return arcspan.train("sentiment", **files, settings=SENTIMENT | settings)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("sentiment"))


@pytest.mark.parametrize("variant", ["plain", "tensor", "deep"])
def test_each_composition_learns_negation(tmp_path, variant):
    model = train(tmp_path, variant=variant)
    assert model.evaluate(tmp_path / "train.trees")["NodeAccuracy"] == 100


def test_raw_text_gets_the_treebanks_trees(model):
    found = model("The film is not dull. The plot is awful.")
    assert [x["text"] for x in found["sentences"]] == [
        "The film is not dull.",
        "The plot is awful.",
    ]
    assert (
        found["sentences"][1]["tree"] == "(0 (2 (2 The) (2 plot)) (0 (0 (2 is) (0 awful)) (2 .)))"
    )
    mean = np.mean([x["probabilities"] for x in found["sentences"]], axis=0)
    assert found["probabilities"] == pytest.approx(mean, abs=1e-4)


def test_words_are_split_as_in_the_treebank(model):
    text = "It isn’t a well-made (or up-to-date) comedy/drama - sadly."
    [document] = model.annotate([text])
    words = "It is n’t a well-made ( or up-to-date ) comedy/drama - sadly ."
    assert [x.text for x in document.sentences[0].words] == words.split()
    assert document.text == text


def test_annotating_keeps_the_text_its_tokens_and_their_offsets(model):
    text = "  A\xa0well-made\nfilm isn't  dull.\n\nThe plot is awful. "
    part = arcspan.Document(text, id="a", start_char=9, segmentation="none", record={"stars": 1})
    plain, raw, parsed = model.annotate([text, part, model.parser(text)])
    for document in (plain, raw, parsed):
        assert document.text == text
        for token in (token for x in document.sentences for token in x.tokens):
            assert text[token.start_char : token.end_char] == token.text
    tokens = [x.text for x in plain.sentences[0].tokens]
    assert tokens == ["A", "well-made", "film", "isn't", "dull", "."]
    assert (raw.id, raw.start_char, raw.record, part.sentences) == ("a", 9, {"stars": 1}, [])


def test_a_compound_takes_in_the_multiword_tokens_that_it_touches():
    joined = ["SpaceAfter=No"] * 2
    columns = Columns.of(["em", "o", "x", "-", "ray", "'s", "a"], [None] * 2 + joined + [None] * 3)
    given = Sentence(columns, multiwords=[Multiword(0, 2, "no"), Multiword(4, 6, "ray's")])
    assert arcspan.Document.from_sentences([given]).text == "no x-ray's a"
    found = join_compounds(given)
    assert found.columns.form == ["em", "o", "x-ray", "'s", "a"]
    assert [(x.text, x.start_char) for x in found.tokens] == [("no", 0), ("x-ray's", 3), ("a", 11)]


@pytest.mark.parametrize(
    ("content", "format"),
    [("\n(3 (2 a) (3 good))\n", "trees"), ("# c\n1\ta" + "\t_" * 8 + "\n", "conllu")],
)
def test_a_treebank_is_not_taken_for_lines_of_text(model, tmp_path, content, format):
    def texts(format):
        return [x["text"] for x in model.predict_file(str(path), format, None, "text")]

    (path := tmp_path / "test.txt").write_text(content)
    with pytest.raises(DataError, match="is a treebank"):
        texts(None)
    assert texts("lines") == content.splitlines() and len(texts(format)) == 1
    with pytest.raises(UsageError, match="trees or conllu"):
        texts("parquet")


def test_a_treebanks_own_trees_are_kept_without_their_traces(model, tmp_path):
    (tmp_path / "in.trees").write_text("(S (NP (-NONE- *)) (X (A a) (B b)) (C c))\n(CODE <x>)\n")
    kept, empty = model.predict_file(str(tmp_path / "in.trees"), None, None, "text")
    assert re.sub(r"\d ", "", kept["sentences"][0]["tree"]) == "(((a) (b)) (c))"
    assert (kept["text"], empty["sentences"]) == ("a b c", [])


def test_empty_tiny_and_huge_texts(model):
    empty, one, huge = model.pipe([" ", "superb", "very dull and " * 1700])
    assert empty == {"sentiment": None, "probabilities": None, "sentences": []}
    assert one["sentences"][0]["tree"] == "(4 superb)"
    nodes = sum(x["tree"].count("(") + 1 for x in huge["sentences"])
    assert nodes == 2 * 5100


def test_trees_of_any_shape_are_binarised_and_may_lack_labels():
    [wide, lone] = trees("(ROOT (3 (_ a) (4 (1 b)) c (_ (0 d) (2 e))))\n(1 f)")
    assert wide.labels == [-1, 4, -1, 0, 2, -1, -1, -1, 3]
    assert lone == (["f"], [], [1])


def test_a_batch_holds_each_tree_as_it_was():
    given = trees("(0 (1 a) (2 (3 b) (4 c)))\n(1 d)\n(4 (3 (2 e) (1 f)) (0 g))")
    forest = BinaryForest(given)
    nodes = forest.nodes(np.array([2, 1, 0]))
    spelt = [f"({x} {forest.words[at]})" for x, at in zip(nodes.labels, nodes.words, strict=False)]
    for left, right in nodes.pairs:
        spelt.append(f"({nodes.labels[len(spelt)]} {spelt[left]} {spelt[right]})")
    assert trees(" ".join(spelt[root] for root in nodes.by_tree[[4, 5, 10]])) == given[::-1]


def test_the_scores_by_hand():
    sure, torn = np.eye(5), [0.4, 0, 0, 0.3, 0.3]
    report = score_sentiment(
        [([2, -1, 4], np.array([sure[2], sure[0], torn])), ([2], sure[[2]]), ([0], sure[[3]])]
    )
    expected = {"Accuracy": 100 / 3, "BinaryAccuracy": 50, "NodeAccuracy": 50, "SentenceCount": 3}
    assert dict(report) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(2 a)\n(S (NN b) (NN c))\n", "line 2: 'S' is not a sentiment"),
        ("(5 (1 a) (2 b))\n", "line 1: '5' is not a sentiment"),
        ("(_ (_ a) (_ b))\n", "line 1: there is no sentiment"),
        ("(2 (2 a) (2 b))\n(3)\n", "line 2: the tree has no words"),
        ("", "holds no tree"),
    ],
)
def test_other_trees_are_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        train(tmp_path, text)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parser": "en-greedy"}, "gives constituency trees"),
        ({"encoder": "en-fast"}, "--set vectors=.*en-fast"),
        ({"variant": "tensor", "hidden": 500}, "at most 128"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        train(tmp_path, **settings)


def test_the_bundled_table_gives_unseen_words_a_meaning():
    lookup = build_lookup(Config(embedding=128), ["Film"])
    found = lookup(["wonderful", "marvelous", "tractor", "wonderful-ish", "FILM", "a\\/b", "a/b"])
    unit = found.fixed / np.linalg.norm(found.fixed, axis=1, keepdims=True)
    assert min(unit[0] @ unit[1], unit[0] @ unit[3]) > unit[0] @ unit[2] + 0.2
    assert found.rows.tolist() == [0, 0, 0, 0, 1, 0, 0] and (unit[5] == unit[6]).all()


def test_a_model_needs_neither_its_vectors_nor_its_parser_once_trained(tmp_path):
    (tmp_path / "my.vec").write_text("superb 1 0 0\nSplendid 1 0 0\nawful 0 1 0\ndull 0 1 1\n")
    shutil.copytree(ModelFolder.open("en-fast").path, tmp_path / "parser")
    settings = {"vectors": tmp_path / "my.vec", "parser": tmp_path / "parser"}
    train(tmp_path, **settings, **{"training.updates": 1})
    shutil.rmtree(tmp_path / "parser")
    (tmp_path / "my.vec").unlink()
    model = arcspan.load(tmp_path / "model")
    superb, splendid, unknown = model.lookup(["superb", "splendid", "zzz"]).fixed
    assert superb.any() and (superb == splendid).all() and not unknown.any()
    assert model("A good film.")["sentences"][0]["tree"].count("(") == 7


def test_a_copied_parser_of_a_later_arcspan_asks_for_an_upgrade(tmp_path):
    shutil.copytree(ModelFolder.open("en-fast").path, tmp_path / "parser")
    folder = train(tmp_path, parser=tmp_path / "parser", **{"training.updates": 1}).folder
    assert folder.manifest.needs == ModelFolder.open("en-fast").manifest.needs
    files = {name: folder.read(name) for name in folder.manifest.checksums}
    later = json.loads(files["parser.model.json"]) | {"needs": ["telepathy"]}
    files["parser.model.json"] = json.dumps(later).encode()
    for name, content in ModelFolder.of(folder.path, folder.manifest, files).content({}).items():
        (folder.path / name).write_bytes(content)
    with pytest.raises(arcspan.ModelError, match=r"needs telepathy.*upgrade arcspan"):
        arcspan.load(folder.path)


def colours(path):
    """The label and the ground of each node."""
    groups = ElementTree.parse(path).iterfind(".//*[@data-span]")
    return [(g.findtext("{*}text"), g.find("{*}rect").get("fill")) for g in groups]


def test_show_colours_a_file_and_a_models_labels(model, tmp_path):
    wrong = "(4 (2 is) (1 awful))"
    (tmp_path / "wrong.trees").write_text(wrong)
    with_model = ["-m", str(model.folder.path)]
    for arguments, labels in (
        ([str(tmp_path / "wrong.trees")], "421"),
        ([str(tmp_path / "wrong.trees"), *with_model], "020"),
        (["-t", "The film is awful.", *with_model], "022200202"),
    ):
        with pytest.raises(SystemExit, match="0"):
            main(["show", *arguments, "-o", str(tmp_path / "out.svg")])
        assert colours(tmp_path / "out.svg") == [(x, SENTIMENT_COLOURS[int(x)]) for x in labels]
        assert (tmp_path / "out.svg").read_text().count("0 very negative") == 1


def test_the_manual_runs(tmp_path, monkeypatch):
    for name in ("train", "dev", "test"):
        (tmp_path / f"{name}.trees").write_text(sentiment_trees())
    (tmp_path / "reviews.jsonl").write_text('{"text": "The film is good.", "sentiment": "?"}\n')
    tiny = [part for key, value in SENTIMENT.items() for part in ("--set", f"{key}={value}")]
    run_page("families/sentiment.md", tmp_path, lambda arguments: tiny * (arguments[0] == "train"))
    record = json.loads((tmp_path / "labelled.jsonl").read_text())
    assert (record["sentiment"], record["predicted_sentiment"]) == ("?", 3)
    monkeypatch.chdir(tmp_path)
    exec(
        re.search(
            r"```python\n(.*?)```", (DOCS / "families/sentiment.md").read_text("utf-8"), re.S
        )[1]
    )
