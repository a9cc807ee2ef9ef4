import gzip
import unicodedata

import msgspec
import pytest
from formats.samples import conllu, sentences_of
from hypothesis import given
from hypothesis import strategies as st

from arcspan.parsing.lemmas.analyser import Analyser
from arcspan.parsing.lemmas.counting import count_stems
from arcspan.parsing.lemmas.inflections import Inflections
from arcspan.parsing.lemmas.rules import LemmaRule
from arcspan.parsing.lemmas.stems import STEMS, Stems

LOWER, KEEP = LemmaRule("lower"), LemmaRule("keep")
UNFIT = LemmaRule("lower", old_suffix="xyz")

TURKISH = [
    *(f"{x}{end} {x} NOUN" for x in ("masa", "araba", "oda", "kapı") for end in ("", "da", "dan")),
    *("okul okul NOUN", "okullarımızdan okul NOUN", "kitap kitap NOUN", "renk renk NOUN"),
    *("okulu okul NOUN", "okula okul NOUN", "masanda masa NOUN", "odanda oda NOUN"),
    *("dolabı dolap NOUN", "cevabı cevap NOUN", "rengi renk NOUN", "Irmak ırmak NOUN"),
    *("İstanbul İstanbul PROPN", "Ankara'da Ankara PROPN", "Bursa'ya Bursa PROPN"),
]
FIRST, SECOND = ["학교", "회사", "병원", "도시", "은행"], ["건물", "식당", "정문", "직원"]
KOREAN = [
    *(f"{x}에서 {x}+에서 ADV NNG+JKB" for x in FIRST + SECOND),
    *(f"{x}{y}에서 {x}+{y}+에서 ADV NNG+NNG+JKB" for x in FIRST[1:] for y in SECOND),
    *("갈 가+ㄹ VERB VV+ETM", "볼 보+ㄹ VERB VV+ETM", "즐기고 즐기+고 VERB VV+EC"),
    *("C++ C++ NOUN SL", "+ + SYM SW"),
]
ENGLISH = [
    *("sold sell VERB VBD", "baked bake VERB VBD", "walked walk VERB VBD"),
    *("talked talk VERB VBD", "close close VERB VB", "loose lose VERB VB Typo=Yes"),
    *("meeting meeting NOUN NN", "meet meet VERB VB", "Paris Paris PROPN NNP", "It it PRON PRP"),
    *["'s be AUX VBZ"] * 99,
    *["'s have AUX VBZ"] * 3,
    "'s do AUX VBZ",
]


def stems_of(rows, before=None):
    text = conllu("\n".join(f"{number} {row}" for number, row in enumerate(rows, 1)))
    stems = count_stems(sentences_of(text, "conllu"), before or Stems())
    return msgspec.json.decode(gzip.decompress(stems.files()[STEMS]), type=Stems)


def lemma(stems, word, rule=LOWER, inflections=None):
    form, upos, xpos = [*word.split(), None][:3]
    return Analyser(stems, inflections).lemma(form, rule, upos, xpos)


@pytest.mark.parametrize(
    ("word", "rule", "expected"),
    [
        ("okuldan NOUN", LOWER, "okul"),
        ("kitabı NOUN", LOWER, "kitap"),
        ("okullarınıza NOUN", UNFIT, "okul"),  # a new ending
        ("dolabında NOUN", UNFIT, "dolap"),  # after a listed form
        ("IŞIK NOUN", LOWER, "ışık"),
        ("İnsan NOUN", LOWER, "insan"),
        ("İstanbul'da PROPN", LOWER, "İstanbul"),
        ("izmir PROPN", LemmaRule("capitalise"), "İzmir"),
        ("İzmir'deki PROPN", KEEP, "İzmir"),
        ("TRT'nin PROPN", UNFIT._replace(case="keep"), "TRT"),
    ],
)
def test_turkish_lemmas_need_no_rule_of_the_network(word, rule, expected):
    assert lemma(stems_of(TURKISH), word, rule) == expected


@pytest.mark.parametrize(
    ("word", "rule", "expected"),
    [
        ("공원에서 ADV NNG+JKB", LOWER, "공원+에서"),
        ("즐길 VERB VV+ETM", LOWER, "즐기+ㄹ"),
        (unicodedata.normalize("NFD", "즐길 VERB VV+ETM"), LOWER, "즐기+ㄹ"),
        ("회사건물 NOUN NNG+NNG", LOWER, "회사+건물"),  # a known compound
        ("학교식당에서 ADV NNG+NNG+JKB", LOWER, "학교+식당+에서"),  # a new one
        ("KBS에서 ADV SL+JKB", KEEP, "KBS+에서"),
        ("C++ NOUN SL", KEEP, "C++"),
        ("1+1 NUM SN", LOWER, "1+1"),
        ("+ PUNCT SW", LOWER, "+"),
    ],
)
def test_korean_lemmas_join_morphemes(word, rule, expected):
    assert lemma(stems_of(KOREAN), word, rule) == expected


@pytest.mark.parametrize(
    ("word", "rule", "expected"),
    [
        ("Sold VERB VBD", LOWER, "sell"),
        ("SOLD VERB VBD", KEEP, "SELL"),
        ("closed VERB VBD", LemmaRule("lower", old_suffix="ed"), "close"),
        ("jumped VERB VBD", LemmaRule("lower", old_suffix="ed"), "jump"),
        ("meeting VERB VBG", LemmaRule("lower", old_suffix="ing"), "meet"),
        ("gespielt VERB VBD", LemmaRule.between("gemacht", "machen"), "spielen"),
        ("loose VERB VB", LOWER, "loose"),
        ("IRIS NOUN NN", LOWER, "iris"),
        ("Paris PROPN NNP", LOWER, "Paris"),
        ("’s AUX VBZ", LOWER, "be"),
        ("’s AUX VBZ", LemmaRule.between("'s", "have"), "have"),
        ("’s AUX VBZ", LemmaRule.between("'s", "do"), "be"),  # once in a hundred is a slip
    ],
)
def test_the_lexicon_and_the_network_correct_each_other(word, rule, expected):
    assert lemma(stems_of(ENGLISH), word, rule) == expected


def test_inflection_lists_go_before_the_endings():
    lists = Inflections.of({"slew": {"VERB": "slay"}, "embed": {}}, {})
    found = [lemma(stems_of(ENGLISH), f"{x} VERB VBD", LOWER, lists) for x in ("slew", "embed")]
    assert found == ["slay", "embed"]


@pytest.mark.parametrize("rows", [TURKISH, KOREAN, ENGLISH])
def test_adapting_keeps_what_the_new_data_lacks(rows):
    before = stems_of(rows)
    assert count_stems([], before) == before
    form, _, *tags = rows[1].split()
    after = stems_of([" ".join([form, "new", *tags])], before)
    assert after.spelling == before.spelling
    assert lemma(after, " ".join([form, *tags])) == "new"


WORDS = st.text("ab+'ıiéя가갈ㄹ", min_size=1, max_size=4)


@given(st.dictionaries(WORDS, WORDS, min_size=1, max_size=8), WORDS)
def test_listed_forms_get_their_lemmas_and_any_other_gets_one(lemmas, other):
    analyser = Analyser(stems_of([f"{form} {x} X" for form, x in lemmas.items()]))
    assert {form: analyser.lemma(form, LOWER, "X", None) for form in lemmas} == lemmas
    assert analyser.lemma(other, LOWER, "X", None) and analyser.lemma(other, KEEP, None, None)


@pytest.mark.parametrize("rows", [TURKISH, KOREAN, ["word _ X"]])
def test_a_very_long_word_is_its_own_lemma(rows):
    assert lemma(stems_of(rows), "가a" * 100_000 + " NOUN") == "가a" * 100_000


@pytest.mark.parametrize(
    "rule", [LemmaRule("lower", old_suffix="s"), KEEP._replace(old_suffix="s")]
)
def test_a_lemma_does_not_end_with_a_space(rule):
    analyser = Analyser(stems_of(["cats cat NOUN", "dogs dog NOUN"]))
    assert analyser.lemma("vitamin s", rule, "NOUN", None) == "vitamin"
