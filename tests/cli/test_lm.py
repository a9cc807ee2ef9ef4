import json
import math

import pytest
from formats.samples import FILES
from howto import run_page

import arcspan

TEXT = "the cat sat on the mat\n\nthe cat ran \x1b[2J\n"
QUICK = ["--set", "training.updates=3", "--set", "hidden=8"]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The folder in which the manual's commands ran, and what they printed."""
    folder = tmp_path_factory.mktemp("lm")
    for name in ("train", "dev", "test", "new"):
        (folder / f"{name}.txt").write_text(TEXT)

    def extra(given):
        return QUICK * (given[0] == "train" and given[1] != "ngram")

    return folder, run_page("families/lm.md", folder, extra)


@pytest.fixture
def counts(page):
    return str(page[0] / "counts")


def rows(result):
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_the_commands_of_the_page(page):
    folder, printed = page
    assert (folder / "gradients.png").read_bytes().startswith(b"\x89PNG")
    assert "Perplexity" in printed["arcspan evaluate counts.arpa.gz test.txt"]
    assert not any("\x1b" in out for out in printed.values())
    assert "\\x1b[2J\t" in printed['arcspan lm next lstm --prompt "the cat"']


@pytest.mark.parametrize("name", ["counts", "lstm"])
def test_lines_and_words_add_up_to_the_perplexity(command, page, name):
    model = str(page[0] / name)
    (report,) = rows(command("evaluate", model, str(page[0] / "test.txt"), "--json"))
    assert report["TokenCount"] == 13
    for options, count in ([], 3), (["--words"], 13):
        found = rows(command("lm", "score", model, "--json", "--carry", *options, stdin=TEXT))
        assert len(found) == count
        total = sum(row["log_probability"] for row in found)
        assert math.exp(-total / 13) == pytest.approx(report["Perplexity"])


def test_the_commands_give_what_python_gives(command, counts):
    model = arcspan.load(counts)
    found = rows(command("lm", "next", counts, "-p", "the", "-k", "0", "--json"))
    assert [tuple(row.values()) for row in found] == list(model.next("the").items())
    options = ["-p", "on", "-n", "9", "-k", "2", "--seed", "3", "--temperature", "2"]
    expected = model.generate("on", length=9, top_k=2, seed=3, temperature=2)
    assert command("lm", "generate", counts, *options).out == expected + "\n"


def test_typed_texts_come_before_files(command, counts):
    found = rows(command("lm", "score", counts, "-", "-t", "a", "-t", "a b", "--json", stdin="\n"))
    assert [row["tokens"] for row in found] == [2, 3, 1]


def test_gradients_of_several_models_share_a_plot(command, page, tmp_path):
    models = [str(page[0] / name) for name in ("lstm", "adapted")]
    found = rows(command("lm", "gradients", *models, "--distance", "4", "--json", "-o", "g.svg"))
    assert [row["distance"] for row in found] == [1, 2, 3, 4]
    assert list(found[0]) == ["distance", *(f"lstm ({model})" for model in models)]
    assert f"lstm ({models[1]})" in (tmp_path / "g.svg").read_text()


def test_a_network_s_embeddings_are_word_vectors(page):
    model, vectors = arcspan.load(page[0] / "lstm"), arcspan.Vectors.read(page[0] / "lstm")
    assert vectors.words == model.words[2:]
    row = model.network.softmax.embedding[model.words.index("cat")]
    assert vectors["cat"].tolist() == row.tolist()


def test_wrong_models_and_files_are_refused(command, page, counts, tmp_path):
    treebank = next(name for name in FILES if name.endswith(".conllu"))
    (tmp_path / "empty.txt").touch()
    (tmp_path / "latin.arpa").write_bytes(b"\\data\\\nngram 1=1\n\\1-grams:\n-1 caf\xe9\n")
    lstm, arpa = (str(page[0] / name) for name in ("lstm", "counts.arpa.gz"))
    for arguments, status, message in [
        (["lm", "gradients", counts], 2, "needs a recurrent-lm"),
        (["lm", "gradients", lstm, "-o", "a.doc"], 2, "must end in .png"),
        (["lm", "export", lstm, "-o", "a.arpa"], 2, "only an ngram"),
        (["lm", "generate", counts, "--temperature", "inf"], 2, "0 or more"),
        (["lm", "score", counts, "empty.txt", "-o", "empty.txt"], 2, "is an input"),
        (["lm", "score", arpa, "-t", "a", "-o", arpa], 2, "is an input"),
        (["lm", "export", counts, "-o", f"{counts}/vocabulary.txt"], 2, "is an input"),
        (["lm", "score", str(page[0] / "test.txt"), counts], 1, "MODEL comes before its data"),
        (["evaluate", str(page[0] / "test.txt"), counts], 1, "MODEL comes before its data"),
        (["train", "ngram", "--set", "smoothing=katz", "-o", "m"], 2, "choose from add-delta, "),
        (["lm", "next", "latin.arpa"], 1, "import it with"),
        (["vectors", "neighbours", lstm, "cat", "--table", "tags"], 2, "not a parser"),
        (["lm", "score", counts, treebank], 1, "is a treebank"),
        (["train", "ngram", "--train", arpa, "--set", "order=2", "-o", "m"], 2, "as it is"),
        (["train", "window-lm", "--train", arpa, "-o", "m"], 1, "is an ARPA model"),
    ]:
        result = command(*arguments)
        assert (result.status, result.out) == (status, ""), arguments
        assert message in result.err
