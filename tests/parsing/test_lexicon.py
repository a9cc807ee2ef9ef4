import pytest
from formats.samples import conllu, sentences_of

from arcspan.parsing.lemmas.lexicon import Lexicon, count_entries
from arcspan.parsing.lemmas.rules import LemmaRule

ROWS = [
    "sold sell VERB VBD",
    "baked bake VERB VBD",
    "moved move VERB VBD",
    "saved save VERB VBD",
    "close close VERB VB",
    "loose lose VERB VB Typo=Yes",
    "'s be AUX VBZ",
    "'s have AUX VBZ",
]


@pytest.mark.parametrize(
    ("form", "rule", "tags", "expected"),
    [
        ("Sold", LemmaRule("lower"), "VERB VBD", "sell"),
        ("Sold", LemmaRule("keep"), "VERB VBD", "Sell"),
        ("sold", LemmaRule("lower"), "ADJ JJ", "sold"),
        ("closed", LemmaRule("lower", old_suffix="ed"), "VERB VBD", "close"),
        ("jumped", LemmaRule("lower", old_suffix="ed"), "VERB VBD", "jump"),
        ("loose", LemmaRule("lower"), "VERB VB", "loose"),
        ("’s", LemmaRule.between("'s", "have"), "AUX VBZ", "have"),
        ("’s", LemmaRule.between("'s", "be"), "AUX VBZ", "be"),
    ],
)
def test_known_lemmas_overrule_the_network_where_they_are_sure(form, rule, tags, expected):
    text = conllu("\n".join(f"{number} {row}" for number, row in enumerate(ROWS, 1)))
    lexicon = Lexicon(count_entries(sentences_of(text, "conllu")))
    assert lexicon.lemma(form, rule, *tags.split()) == expected
