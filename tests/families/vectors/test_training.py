import gzip
import itertools
import math
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from howto import run_page
from hypothesis import given
from hypothesis import strategies as st

import arcspan
from arcspan.families.vectors import glove, lsa, word2vec
from arcspan.families.vectors import training_text as reading
from arcspan.families.vectors.train import (
    TimeShare,
    VectorConfig,
    VectorOptimisation,
    report_epochs,
)
from arcspan.families.vectors.words import cut_runs
from arcspan.parsing.word_features import normalised

FAMILIES = ["word2vec", "glove", "lsa"]
ENDLESS = {"training": VectorOptimisation(epochs=10**6)}
UNLIMITED = SimpleNamespace(seconds_left=lambda: math.inf)


def read(*paths, **settings):
    """The corpus's words, with | where a context ends."""
    corpus, _ = reading.read_corpus(
        VectorConfig(train=list(map(str, paths)), min_count=1, **settings)
    )
    (block,) = corpus.blocks(10**7, np.random.default_rng(0))
    words = ([*corpus.words, "|"][row] for row in block)
    return " ".join(word for word, _ in itertools.groupby(words))


@pytest.mark.parametrize(
    "text",
    [
        "I don't think Mr. Smith's well-known dog cannot swim...",
        "“We’ve paid $1,000.50 (in the U.S.) since the 1990s,” she said.",
        "Write to me@example.org or see https://example.org/a?b=1.",
    ],
)
def test_words_are_cut_as_the_parser_cuts_them(text):
    parsed = [word.text for s in arcspan.load("en-greedy")(text).sentences for word in s.words]
    assert list(itertools.chain(*cut_runs(text.split(), False))) == normalised(parsed)


@given(st.text("an't.,-1 s<>@:)’…é我😀\u200d\u200b\u0301\xa0\x1c\x85\n\0`"))
def test_cutting_loses_no_character(text):
    runs = text.split()
    assert ["".join(words) for words in cut_runs(runs, False)] == normalised(runs)


def test_contexts_end_as_the_format_says(tmp_path):
    for name in ("a.txt", "a.lines", "a.tokens"):
        (tmp_path / name).write_text("A b.\r\nc\n \nd")
    (tmp_path / "a.trees").write_text("(S (NP (-NONE- *)) (VP (VB Go) (RB a.b)))")
    (tmp_path / "a.jsonl").write_text('{"text": "A b."}\n{"text": "c"}\n')
    assert read(tmp_path / "a.txt") == "a b . c | d |"
    assert read(tmp_path / "a.txt", lowercase=False, tokenised=True) == "A b. c | d |"
    assert read(tmp_path / "a.lines") == "a b . | c | d |"
    assert read(tmp_path / "a.tokens") == "a b. | c | d |"
    assert read(tmp_path / "a.trees", tmp_path / "a.jsonl") == "go a.b | a b . | c |"


def test_a_folder_gives_its_text_files_in_any_encoding(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/b.TXT.gz").write_bytes(gzip.compress("thé vert".encode("cp1252")))
    (tmp_path / "a.txt").write_bytes("café".encode("utf-16"))
    for name in ("LICENSE-data.txt", "README.txt", "documents.tsv", ".hidden.txt"):
        (tmp_path / name).write_text("unwanted")
    assert read(tmp_path, encoding="cp1252") == "café | thé vert |"
    with pytest.raises(arcspan.DataError, match=r"b\.TXT\.gz, line 1.*--encoding"):
        read(tmp_path)


def test_no_word_or_blank_line_is_cut_between_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("arcspan.formats.encoding.BLOCK_BYTES", 5)
    monkeypatch.setattr(reading, "_BATCH_CHARACTERS", 12)
    monkeypatch.setattr(reading, "_CACHED_RUNS", 2)
    (tmp_path / "a.txt").write_text("Several words,\n\nisn't it?\n" * 7)
    assert read(tmp_path / "a.txt") == "several words , | is n't it ? " * 7 + "|"


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_finds_the_topics_and_repeats(family, train, topics):
    vectors = train(family)
    for topic in topics:
        for word in topic:
            assert {near for near, _ in vectors.neighbours(word, 3)} < set(topic)
    assert np.array_equal(train(family, minutes=100).values, vectors.values)
    assert not np.array_equal(train(family, seed=2**32 - 1).values, vectors.values)


@pytest.mark.parametrize(
    ("family", "settings"),
    [("word2vec", {"variant": "cbow", "threads": 2}), ("glove", {"threads": 2})],
)
def test_variants_find_the_topics(family, settings, train, topics, monkeypatch):
    monkeypatch.setattr(glove, "_SLICE", 50)
    assert train(family, settings).neighbours("cat", 1)[0][0] in topics[1]


def test_glove_adds_up_the_counts_of_all_blocks(text, monkeypatch):
    monkeypatch.setattr(glove, "_BLOCK_PAIRS", 600)
    monkeypatch.setattr(glove, "_SLICE", 50)
    config = glove.Config(train=[str(text)], window=1, sample=0)
    corpus, expected = glove.LEARNER.read(config)[0], {}
    for block in corpus.blocks(600, np.random.default_rng(1)):
        for a, b in itertools.pairwise(block.tolist()):
            if min(a, b) >= 0:
                key = max(a, b), min(a, b)
                expected[key] = expected.get(key, 0) + 1 + (a == b)
    entries = glove.count_pairs(
        corpus, config, TimeShare(config, UNLIMITED), np.random.default_rng(0)
    )
    assert sorted(entries.tolist()) == sorted((*key, count) for key, count in expected.items())


def test_glove_thins_words_as_gensim_does():
    from gensim.models import Word2Vec

    counts = {"the": 900_000, "of": 90_000, "cat": 9000, "yak": 9}
    model = Word2Vec(vector_size=1, sample=0.001)
    model.build_vocab_from_freq(counts)
    expected = [model.wv.get_vecattr(word, "sample_int") / 2**32 for word in counts]
    corpus = SimpleNamespace(counts=np.array(list(counts.values())))
    np.testing.assert_allclose(glove.keep_probabilities(corpus, 0.001), [*expected, 1], rtol=1e-6)


def test_glove_removes_what_frequency_predicts():
    random = np.random.default_rng(0)
    counts, values = random.integers(1, 999, 30), random.normal(size=(30, 4))
    slopes, _ = np.polyfit(np.log(counts), values, 1)
    expected = values - np.outer(np.log(counts) - np.log(counts).mean(), slopes)
    np.testing.assert_allclose(glove.without_frequency(values, counts), expected, atol=1e-6)
    assert np.array_equal(glove.without_frequency(values, np.full(30, 7)), values)


def test_lsa_is_the_svd_of_gensims_log_entropy_matrix(train, text):
    from gensim.matutils import corpus2dense
    from gensim.models import LogEntropyModel

    vectors = train("lsa", {"embedding": 30, "centre": False, "passage": 8})
    passages = []
    for paragraph in text.read_text().lower().replace(".", " .").split("\n\n")[:-1]:
        rows = [vectors.words.index(word) for word in paragraph.split()]
        passages += [[(row, x.count(row)) for row in set(x)] for x in (rows[:8], rows[8:])]
    matrix = corpus2dense(LogEntropyModel(passages, normalize=False)[passages], len(vectors))
    left, singular, _ = np.linalg.svd(matrix, full_matrices=False)
    assert vectors.values.shape == (26, 30)
    np.testing.assert_allclose(
        vectors.values @ vectors.values.T, left * singular @ left.T, atol=1e-3
    )


def test_gensim_still_trains_the_output_vectors_in_syn1neg():
    """The lexicon's steps change this undocumented array in place, so gensim must read it too."""
    from gensim.models import Word2Vec

    def trained(start):
        model = Word2Vec(vector_size=4, min_count=1, sample=0, workers=1)
        model.build_vocab_from_freq({"a": 5, "b": 5})
        assert model.syn1neg.shape == model.wv.vectors.shape
        model.syn1neg[:] = start
        model.train([["a", "b"]], total_words=2, epochs=1)
        assert (model.syn1neg != start).any()
        return model.wv.vectors

    assert not np.allclose(trained(0), trained(1))


def test_a_lexicon_draws_its_words_together(train, tmp_path):
    lexicon = tmp_path / "lexicon.tsv"
    lexicon.write_text("Cat\tcoffee\tn\nno such\tword\tn\nking paris unknown\n")
    without, joint = train("word2vec"), train("word2vec", {"lexicon": lexicon})
    for pair in (("cat", "coffee"), ("king", "paris")):
        assert joint.similarity(*pair) > without.similarity(*pair) + 0.3
    assert joint.similarity("dog", "horse") > joint.similarity("dog", "tea") + 0.3
    lexicon.write_text("yak\tox\ncat\tCat\n")
    with pytest.raises(arcspan.DataError, match="relates no two words"):
        train("word2vec", {"lexicon": lexicon})
    for family in ("glove", "lsa"):
        with pytest.raises(arcspan.UsageError, match=r"lexicon.*word2vec"):
            train(family, {"lexicon": lexicon})


@pytest.mark.parametrize(
    ("module", "settings"),
    [(word2vec, ENDLESS), (glove, ENDLESS), (lsa, {"iterations": 10**6})],
)
def test_training_stops_when_the_clock_runs_out(module, settings, text, caplog):
    caplog.set_level("INFO", "arcspan")
    config = module.Config(train=[str(text)], embedding=4, **settings)
    clock = itertools.count(100, -40)
    fit = SimpleNamespace(seconds_left=clock.__next__)
    assert module.train(config, module.LEARNER.read(config)[0], fit).files
    assert "of 1000000, which is what fitted" in caplog.text or "1 of the 1000000" in caplog.text


def test_dev_files_are_scored_and_text_among_them_loses_nothing(train, text, tmp_path, caplog):
    (tmp_path / "pairs.tsv").write_text("cat\tdog\t9\ncat\ttea\t1\ncat\tyak\t8\n")
    (scores,) = train("lsa", dev=[text, tmp_path / "pairs.tsv"]).folder.manifest.scores.values()
    assert scores == {"Spearman": 1, "Coverage": 66.6667}
    assert "paragraphs.txt cannot be scored" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (" \n", {}, "holds no words"),
        ("far too little", {}, "min_count=1"),
        ("a\n\nb\n\n" * 5, {}, "stand near each other"),
        ("a b " * 5, {"dev": "missing.tsv"}, "missing.tsv: no such file"),
    ],
)
def test_bad_data_is_refused(train, tmp_path, content, options, message):
    (tmp_path / "bad.txt").write_text(content)
    with pytest.raises(arcspan.DataError, match=message):
        train("glove", train=tmp_path / "bad.txt", **options)


def test_other_families_start_from_a_folder_or_its_export(train, tmp_path):
    from arcspan.training.embeddings import Pretrained

    vectors = train("lsa")
    vectors.export(tmp_path / "v.txt")
    expected = np.array([vectors["cat"], vectors["cat"], vectors["tea"]])
    expected -= expected.mean(axis=0)
    for source in ("model", "v.txt"):
        found = Pretrained.read(str(tmp_path / source), ["yak", "Cat", "cat", "tea"], 0, str)
        assert sorted(found.rows) == [1, 2, 3]
        values = found.values[np.argsort(found.rows)]
        np.testing.assert_allclose(values, expected / expected.std(), atol=1e-5)


def test_the_manual(tmp_path, text, quick, topics):
    (tmp_path / "corpus").mkdir()
    shutil.copy(text, tmp_path / "corpus")
    (tmp_path / "wordsim353.tsv").write_text("cat\tdog\t9\ncat\ttea\t1\n")
    (tmp_path / "analogies.txt").write_text(": family\nman king woman queen\n")
    (tmp_path / "synonyms.tsv").write_text("cat\tdog\n")

    def extra(arguments):
        settings = quick[arguments[1]] if arguments[0] == "train" else {}
        return [f"--set={key}={value}" for key, value in settings.items()]

    printed = run_page("families/vectors.md", tmp_path, extra)
    assert printed["arcspan vectors neighbours vectors coffee"].split()[1] in topics[2]
    assert (tmp_path / "tags.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("done", "said"), [(1, "1 epoch."), (2, "2 epochs.")])
def test_epochs_are_reported_in_the_right_number(done, said, caplog):
    with caplog.at_level("INFO", "arcspan"):
        report_epochs(done, done)
    assert caplog.messages == [f"Trained for {said}"]
