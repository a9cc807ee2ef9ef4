import random

from arcspan.parsing.tokenizer.atoms import Atoms
from arcspan.parsing.tokenizer.unspaced import DictionaryHints, HintFeaturiser, unspaced_words
from arcspan.parsing.word_features import Featuriser


def test_the_hints_are_the_longest_matches():
    choose = random.Random(0)
    words = {"".join(choose.choices("山水大小", k=choose.randint(2, 4))) for _ in range(30)}
    text = "".join(choose.choices("山水大小", k=200))
    spans = [(i, j) for i in range(200) for j in range(i, 201) if text[i:j] in words]

    def longest(fits):
        return "abcdef"[max((j - i for i, j in spans if fits(i, j)), default=0)]

    atoms = DictionaryHints(words)(Atoms.of([text]))
    for cut, id in enumerate(atoms.ids[:-1], 1):
        ends = longest(lambda i, j, cut=cut: j == cut)
        starts = longest(lambda i, j, cut=cut: i == cut)
        across = longest(lambda i, j, cut=cut: i < cut < j)
        assert atoms.spellings[id].split("\x1f") == [
            text[cut - 1],
            f"+ {text[cut - 1 : cut + 1]}",
            f"< {ends}{across}",
            f"> {starts}{across}",
            f"= {ends}{starts}",
        ]


def test_no_word_runs_across_a_space_or_into_another_text():
    atoms = DictionaryHints(["山水"])(Atoms.of(["大山 水大山", "水 ok"]))
    hints = [hint for spelling in atoms.spellings for hint in spelling.split("\x1f")[2:]]
    assert hints and all(hint.endswith("aa") for hint in hints)


def test_text_with_spaces_is_spelt_as_it_is_without_hints():
    assert unspaced_words(["word", "한국어", "山", "山水", "。。", "ไทย"]) == ["山水", "ไทย"]
    atoms = DictionaryHints(["山水"])(Atoms.of(["A word, 山水."]))
    hinted = HintFeaturiser(["word", "+ 山水"], 99)(atoms.spellings)
    plain = Featuriser(["word", "+ 山水"], 99)(["A ", "word", ", ", "山"])
    assert (hinted[:3] == plain[:3]).all()
    assert 101 in hinted[3] and 101 not in plain[3]


def test_a_syllabic_word_shares_its_first_and_last_characters_but_is_not_repeated():
    first, second, third = Featuriser([], 10**6)(["山水", "山大", "大水"])[:, 1:-1]
    assert (first != second).tolist() == [False, False, True, False, False, False]
    assert (first != third).tolist() == [True, False, False, False, False, False]
