"""The n-gram model against dictionaries of tuples, and against KenLM."""

import math
import pickle
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

import arcspan
from arcspan.families.lm.smoothing import count_ngrams, discounts
from arcspan.families.lm.training_text import read_training_text
from arcspan.training.settings import FamilyConfig

SMOOTHINGS = ["kneser-ney", "kneser-ney-backoff", "backoff", "add-delta"]


def trained(train, output, **settings):
    return arcspan.train("ngram", train=train, output=output, settings=settings, overwrite=True)


class Textbook:
    """Chen and Goodman's recursions, written out."""

    def __init__(self, text, order, smoothing):
        self.order, self.smoothing = order, smoothing
        self.words = {*text.split(), "<unk>", "</s>"}
        counts = Counter()
        for line in text.splitlines():
            words = ("<s>", *line.split(), "</s>")
            for end in range(2, len(words) + 1):
                counts.update(words[start:end] for start in range(max(end - order, 0), end))
        if smoothing.startswith("kneser-ney"):
            before = Counter(gram[1:] for gram in counts if len(gram) > 1)
            counts = {gram: before[gram] or count for gram, count in counts.items()}
        self.after = defaultdict(dict)
        for gram, count in counts.items():
            self.after[gram[:-1]][gram[-1]] = count
        self.discounts = []
        for length in range(1, order + 1):
            n = Counter(count for gram, count in counts.items() if len(gram) == length)
            found = [0]
            if all(n[k] for k in (1, 2, 3, 4)):
                y = n[1] / (n[1] + 2 * n[2])
                found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            self.discounts.append(found if min(found) > 0 else [0.5, 1, 1.5])

    def next(self, prompt):
        words = ("<s>", *(word if word in self.words else "<unk>" for word in prompt.split()))
        return self.given(words[max(len(words) - self.order + 1, 0) :])

    def given(self, context):
        seen = self.after[context]
        total = sum(seen.values())
        if self.smoothing == "add-delta":
            return {
                w: (seen.get(w, 0) + 0.01) / (total + 0.01 * len(self.words)) for w in self.words
            }
        lower = (
            self.given(context[1:]) if context else dict.fromkeys(self.words, 1 / len(self.words))
        )
        amounts = self.discounts[len(context)]
        kept = {w: (count - amounts[min(count, 3) - 1]) / total for w, count in seen.items()}
        if context and self.smoothing != "kneser-ney" and len(seen) < len(self.words):
            lower = {w: p for w, p in lower.items() if w not in seen}
        weight = (1 - sum(kept.values())) / sum(lower.values())
        return {w: kept.get(w, 0) + weight * lower.get(w, 0) for w in self.words}


def check(model, book, lines):
    for line in lines:
        tokens = line.split()
        for place, (word, score) in enumerate(model.score_words(line)):
            prompt = " ".join(tokens[:place])
            found, expected = model.next(prompt), book.next(prompt)
            assert sum(found.values()) == pytest.approx(1, abs=1e-6)
            assert max(abs(found[w] / p - 1) for w, p in expected.items()) < 1e-5
            assert math.exp(score) == pytest.approx(found.get(word, found["<unk>"]))


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_probabilities_are_the_textbook_s(texts, tmp_path, smoothing, order):
    model = trained(texts / "train.txt", tmp_path / "m", order=order, smoothing=smoothing)
    train, test = ((texts / name).read_text() for name in ("train.txt", "test.txt"))
    check(model, Textbook(train, order, smoothing), train.split("\n")[:4] + test.split("\n")[:8])


def test_the_sample_text_is_large_enough_for_estimated_discounts(texts):
    data, _ = read_training_text(FamilyConfig(train=[str(texts / "train.txt")]), None, 1)
    orders = count_ngrams(data.train, len(data.words), 4, 1)
    assert all(discounts(grams.counts) is not None for grams in orders[1:])


@pytest.mark.parametrize("text", ["a", "a b\n\na b\n", "a a\na <unk> a\n<unk>\n\n"])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_a_tiny_text_gives_a_distribution(tmp_path, smoothing, text):
    (tmp_path / "a.txt").write_text(text)
    model = trained(tmp_path / "a.txt", tmp_path / "m", order=9, smoothing=smoothing)
    check(model, Textbook(text, 9, smoothing), ["a b a a", "", "c a"])


@pytest.mark.parametrize("order", [1, 3, 5])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_kenlm_and_arcspan_read_the_arpa_file_alike(texts, tmp_path, smoothing, order):
    kenlm = pytest.importorskip("kenlm")
    model = trained(texts / "train.txt", tmp_path / "m", order=order, smoothing=smoothing)
    model.export(tmp_path / "m.arpa")
    judge = kenlm.Model(str(tmp_path / "m.arpa"))
    lines = (texts / "test.txt").read_text().splitlines()
    expected = pytest.approx([judge.score(line) * math.log(10) for line in lines], rel=1e-5)
    for each in model, trained(tmp_path / "m.arpa", tmp_path / "imported"):
        assert [x.log_probability for x in each.score_file(texts / "test.txt")] == expected


def test_an_imported_file_is_measured_in_ngrams(texts, tmp_path, caplog):
    trained(texts / "train.txt", tmp_path / "m", order=3).export(tmp_path / "m.arpa")
    lines = (tmp_path / "m.arpa").read_text().splitlines()
    count = sum(int(line.split("=")[1]) for line in lines if line.startswith("ngram "))
    with caplog.at_level("INFO", "arcspan"):
        trained(tmp_path / "m.arpa", tmp_path / "imported")
    assert f"m.arpa: {count - 1:,} n-grams" in caplog.text  # <s> shares the entry of </s>


def test_pieces_of_a_file_do_not_show_in_its_scores(texts, tmp_path, monkeypatch):
    model = pickle.loads(pickle.dumps(trained(texts / "train.txt", tmp_path / "m")))
    lines = (texts / "test.txt").read_text().splitlines()
    monkeypatch.setattr("arcspan.formats.encoding.BLOCK_BYTES", 7)
    for found, line in zip(model.score_file(texts / "test.txt"), lines, strict=True):
        assert found == pytest.approx(model.score(line))
    report = model.evaluate(texts / "test.txt")
    assert report["TokenCount"] == sum(len(line.split()) + 1 for line in lines)
    assert report["UnknownCount"] == sum(w not in model.words for w in " ".join(lines).split()) > 0
    assert report["Perplexity"] == pytest.approx(model.score("\n".join(lines) + "\n").perplexity)


def test_the_vocabulary_can_be_limited(tmp_path):
    (tmp_path / "a.txt").write_text("<s> c b a a </s>\nb a d\n")
    assert trained(tmp_path / "a.txt", tmp_path / "m").words == ["<unk>", "</s>", *"abcd"]
    assert trained(tmp_path / "a.txt", tmp_path / "m", min_count=2).words[2:] == ["a", "b"]
    assert trained(tmp_path / "a.txt", tmp_path / "m", words=1).words[2:] == ["a"]


def test_a_folder_gives_its_text_files(tmp_path):
    (tmp_path / "texts").mkdir()
    for name, text in {"a.txt": "a b", "b.txt": "c\n", "README.txt": "d\n"}.items():
        (tmp_path / "texts" / name).write_text(text)
    (tmp_path / "all.txt").write_text("a b\nc\n")
    models = [trained(tmp_path / name, tmp_path / "m") for name in ("texts", "all.txt")]
    assert models[0].next("b") == models[1].next("b")


def test_generating_draws_from_the_tempered_top_words(tmp_path):
    (tmp_path / "a.txt").write_text("a " * 8 + "b " * 4 + "c " * 2)
    model = trained(tmp_path / "a.txt", tmp_path / "m", order=1, smoothing="add-delta")
    counts = Counter(model.generate(length=3000, top_k=2, temperature=0.5).split())
    assert set(counts) == {"a", "b"}
    assert counts["a"] / 3000 == pytest.approx(8**2 / (8**2 + 4**2), abs=0.03)
    assert model.generate("c  z", length=2, temperature=0) == "c z a a"
    assert model.generate(seed=1) == model.generate(seed=1) != model.generate(seed=2)


def test_no_training_library_is_imported(texts, tmp_path):
    script = (
        "import arcspan, sys; arcspan.train('ngram', train=sys.argv[1], output=sys.argv[2])"
        ".generate(); assert not {'torch', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, texts / "train.txt", tmp_path / "m"], check=True)
