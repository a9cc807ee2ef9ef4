"""The lexicon of a script without spaces, and its hints, against counting and search by hand."""

import random
from collections import Counter
from functools import cache

import numpy as np
import pytest

from arcspan.nn.subword_vectors import SubwordTable
from arcspan.parsing.plain import plain_word
from arcspan.parsing.tokenizer import hints
from arcspan.parsing.tokenizer.atoms import PARAGRAPH, Atoms
from arcspan.parsing.tokenizer.lexicon import STEPS, Lexicon, Matcher
from arcspan.parsing.tokenizer.symbols import Alphabet, symbol_of
from arcspan.training.tokenizer.lexicon import count_lexicon
from arcspan.training.tokenizer.tokens import END, GLUED, Token, Tokens

CHOOSE = random.Random(0)
WORDS = ["".join(CHOOSE.choices("山水大小天", k=CHOOSE.randint(1, 4))) for _ in range(40)]
FOLDS = [CHOOSE.choices(WORDS, k=40) for _ in range(3)]
COSTS = {word: CHOOSE.randint(8, 14) for word in [*"山水大小天", *WORDS[::2], "天地"]}
TEXT = "".join(CHOOSE.choices(WORDS, k=30))


def tokens_of(words):
    return Tokens.from_rows([*(Token(x, GLUED) for x in words[:-1]), Token(words[-1], END)])


@pytest.fixture(scope="module")
def counted():
    scores = -np.array([*COSTS.values(), 1], np.float32)
    vectors = np.random.default_rng(0).standard_normal((len(scores), 6), np.float32)
    subwords = SubwordTable([*COSTS, "▁owl"], scores, vectors)
    return count_lexicon(list(map(tokens_of, FOLDS)), {}, subwords)


def spelt(counted):
    symbols = ["?", *counted.symbols]
    return ["".join(symbols[id] for id in string) for string in counted.lexicon.strings()]


def hints_of(counted, texts):
    atoms = Atoms.of(texts, unspaced=True)
    symbols = Alphabet(counted.symbols, {})(atoms)
    return hints.LexiconHints(counted.lexicon)(symbols, atoms.gaps == PARAGRAPH)


def test_a_fold_gets_only_the_counts_of_the_others(counted):
    strings, lexicon, others = spelt(counted), counted.held_out[0], FOLDS[1:]
    words, texts = Counter(others[0] + others[1]), list(map("".join, others))
    assert lexicon.words.tolist() == [words[string] for string in strings]
    seen = [sum(x.startswith(y, at) for x in texts for at in range(len(x))) for y in strings[1:]]
    assert lexicon.seen[1:].tolist() == seen


def test_a_lexicon_is_stored_and_grows_as_if_counted_at_once(counted):
    first = count_lexicon([tokens_of(FOLDS[0])], {})
    stored = Lexicon.from_bytes(first.lexicon.to_bytes())
    grown = count_lexicon(list(map(tokens_of, FOLDS[1:])), {}, None, first.symbols, stored)
    found = dict(zip(spelt(grown), grown.lexicon.words.tolist(), strict=True))
    assert +Counter(found) == Counter(word for fold in FOLDS for word in fold)
    with pytest.raises(ValueError, match="shape"):
        Lexicon.from_bytes(stored._replace(children=stored.children + 1).to_bytes())


def test_every_entry_in_a_text_is_found(counted):
    entries = {string: entry for entry, string in enumerate(spelt(counted))}
    ids = Alphabet(counted.symbols, {})(Atoms.of([TEXT])).ids
    found = Matcher(counted.lexicon.children, counted.lexicon.lasts)(ids, np.ones(len(ids), bool))
    for (start, more), entry in np.ndenumerate(found):
        inside = start + more < len(TEXT)
        assert entry == inside * entries.get(TEXT[start : start + more + 1], 0)


def test_a_margin_compares_the_best_paths_with_and_without_a_cut(counted):
    @cache
    def best(text):
        return min(
            (c + best(text[len(x) :]) for x, c in COSTS.items() if text.startswith(x)), default=0
        )

    spans = [(at, x) for at in range(len(TEXT)) for x in COSTS if TEXT.startswith(x, at)]
    found = hints_of(counted, [TEXT])[:, hints._SUBWORD_MARGIN]
    for cut in range(1, len(TEXT)):
        across = [(at, x) for at, x in spans if at < cut < at + len(x)]
        uncut = [best(TEXT[:at]) + COSTS[x] + best(TEXT[at + len(x) :]) for at, x in across]
        margin = STEPS * (min(uncut, default=0) - best(TEXT[:cut]) - best(TEXT[cut:]))
        assert found[cut - 1] == bool(uncut) * (1 + np.clip((margin + 48) // 6, 0, 13))


def test_hints_ignore_other_texts_and_wrapped_lines(counted):
    alone = hints_of(counted, [TEXT])
    assert (hints_of(counted, ["山水", TEXT, "大"])[2:-1] == alone).all()
    assert (hints_of(counted, ["\n".join(TEXT)]) == alone).all()
    assert (hints_of(counted, [" ".join(TEXT)])[:, hints._ACROSS] == 0).all()


@pytest.mark.parametrize(
    "forms", [("國", "国"), ("ｶ", "カ"), ("！", "!"), ("１２", "3"), ("Ａ", "Owl")]
)
def test_variants_and_widths_are_one_symbol(forms):
    assert len({symbol_of(form, {"國": "国"}) for form in forms}) == 1


def test_a_long_vowel_mark_and_a_host_end_before_the_next_word():
    atoms = Atoms.of(["カー20とwww.example.orgを"], unspaced=True)
    assert list(map(atoms.form, range(6))) == ["カ", "ー", "20", "と", "www.example.org", "を"]


def test_a_wrapped_word_is_read_whole():
    assert [plain_word(x) for x in ("山\n水", "t\nex", "한 국")] == ["山水", "t ex", "한 국"]
