"""The small parts that parsers share, each against a plain way of doing the same."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcspan.families.pipeline import confidence
from arcspan.kernels.arrays import offsets_of, runs
from arcspan.parsing.lemmas.rules import LemmaRule
from arcspan.parsing.memo import Memo
from arcspan.parsing.tokenizer.model import windows
from arcspan.parsing.tokenizer.multiwords import Expansions
from arcspan.parsing.word_features import Featuriser

WORDS = st.text("abAB'ßé", min_size=1, max_size=7)


@given(st.lists(st.integers(1, 30), max_size=40), st.integers(1, 100), st.integers(1, 4))
def test_runs_cover_every_item_once_within_the_budget(sizes, budget, multiple):
    parts = [sizes[run] for run in runs(np.array(sizes, np.int64), budget, multiple)]
    assert [size for part in parts for size in part] == sizes
    assert all(sum(part) <= budget or len(part) == 1 for part in parts)
    assert all(len(part) % multiple == 0 or len(part) < multiple for part in parts[:-1])


@given(WORDS, WORDS)
def test_a_lemma_rule_gives_back_its_lemma(form, lemma):
    assert LemmaRule.between(form, lemma).apply(form) == lemma


@pytest.mark.parametrize(
    ("form", "lemma", "other", "expected"),
    [
        ("cities", "city", "Ponies", "pony"),
        ("gespielt", "spielen", "gemacht", "machen"),
        ("LONDON", "London", "paris", "Paris"),
        ("cities", "city", "Dogs", "dogs"),
    ],
)
def test_a_lemma_rule_carries_over(form, lemma, other, expected):
    assert LemmaRule.between(form, lemma).apply(other) == expected


def test_multiword_tokens_are_expanded_in_their_own_spelling():
    known = [("no", ["em", "o"]), ("dog's", ["dog", "'s"]), ("cat's", ["cat", "'s"])]
    expand = Expansions.count(known, {})
    assert [expand(token) for token in ("No", "NO", "McOwl’s", "plain")] == [
        ["Em", "o"],
        ["EM", "O"],
        ["McOwl", "’s"],
        ["plain"],
    ]


@given(st.lists(st.text(st.characters(exclude_characters="\n"), min_size=1), min_size=1))
def test_a_spelling_has_the_same_features_in_any_company(spellings):
    featuriser = Featuriser(["a"], buckets=1000)
    assert featuriser(spellings).tolist() == [featuriser([word])[0].tolist() for word in spellings]


@given(st.lists(st.integers(1, 99), min_size=1, max_size=5), st.integers(1, 40))
def test_windows_cover_each_paragraph_once(lengths, size):
    paragraph = np.repeat(np.arange(len(lengths)), lengths)
    breaks = np.isin(np.arange(sum(lengths)), offsets_of(lengths) - 1)
    starts, ends, wide_starts, wide_ends = windows(breaks, size)
    assert [*starts, sum(lengths)] == [0, *ends]
    assert (ends - starts).max() <= size
    assert (paragraph[wide_starts] == paragraph[wide_ends - 1]).all()


def test_calibration_finds_the_true_weights():
    random = np.random.default_rng(0)
    rows, weights = random.standard_normal((20000, 3)), np.array([0.5, -1.0, 0.0])
    right = random.random(len(rows)) < 1 / (1 + np.exp(-rows @ weights))
    np.testing.assert_allclose(confidence.fit(rows, right), weights, atol=0.06)


def test_a_clitic_alone_stays_whole_and_stacked_ones_come_apart():
    hosts = [("dogs", ["dog", "s"]), ("cats", ["cat", "s"]), ("I'd", ["I", "'d"])]
    expand = Expansions.count([*hosts, ("we've", ["we", "'ve"]), ("you've", ["you", "'ve"])], {})
    assert (expand("'s"), expand("I'd've")) == (["'s"], ["I", "'d", "'ve"])


def test_where_apostrophes_are_usual_a_token_without_one_needs_strong_evidence():
    marked = [(f"{stem}'s", [stem, "'s"]) for stem in ("dog", "cat", "it")] * 20
    bare = [("its", ["it", "s"])] * 5 + [("owls", ["owl", "s"])] + [("gonna", ["gon", "na"])] * 3
    expand = Expansions.count(marked + bare, {"its": 30})
    assert [expand(token) for token in ("its", "owls", "hens", "Gonna", "hen`s")] == [
        ["its"],
        ["owls"],
        ["hens"],
        ["Gon", "na"],
        ["hen", "`s"],
    ]
    assert [expand.is_certain(x) for x in ("Monday’s", "80's", "hens")] == [True, False, False]
    assert not Expansions.count(marked, {"go's": 20}).is_certain("hen's")
    assert Expansions.count(bare, {"its": 30})("hens") == ["hen", "s"]


def test_a_multiword_token_is_found_whatever_its_accents_are_made_of():
    expand = Expansions.count([("às", ["a", "as"]), ("dá-lo", ["dá", "lo"])], {})
    assert (expand("a\u0300s"), expand("da\u0301-lo")) == (["a", "as"], ["da\u0301", "lo"])


@given(st.lists(WORDS, max_size=40), st.lists(WORDS, max_size=20))
def test_the_vocabulary_is_searched_as_a_list_would_be(words, others):
    words, asked = [word.lower() for word in words], [word.lower() for word in words + others]
    words, asked = ([word.replace("''", "") for word in each] for each in (words, asked))
    expected = [4 + words.index(word) if word in words else 0 for word in asked]
    assert Featuriser(words, 3).rows(asked).tolist() == expected


def test_a_memo_computes_once_and_stays_bounded():
    computed = []
    memo = Memo(lambda word: computed.append(word) or word.upper())
    assert [memo[word] for word in ("a", "b", "a", "x" * 99)] == ["A", "B", "A", "X" * 99]
    assert (computed, list(memo)) == (["a", "b", "x" * 99], ["a", "b"])
    assert all(memo[f"w{number}"] == f"W{number}" for number in range(100_000))
    assert len(memo) < 40_000
