"""Texts that break other parsers, and others of the same kinds."""

import json
from pathlib import Path

import pytest
from parsing.checks import check_conllu, check_offsets, check_trees

_LINES = (Path(__file__).parents[1] / "cases" / "text.jsonl").read_text("utf-8").split("\n")
CASES = [json.loads(line) for line in _LINES if line]
SIMILAR = [
    (
        "(See www.example.net/a_(b), or example.org/x.)",
        1,
        ["www.example.net/a_(b)", "example.org/x"],
    ),
    ("Write to <j.o'hara+tea@mail.example.ie>, please.", 1, ["j.o'hara+tea@mail.example.ie"]),
    ("Attach notes.v2.pdf from example.com on your iPhone.", 1, ["notes.v2.pdf", "iPhone"]),
    ("Thanks @night_owl for the #bread tip :-)", 1, ["@night_owl", "#bread", ":-)"]),
    ("We won🇵🇹🇧🇷 and danced👍🏽 all night.", 1, ["won", "🇵🇹", "🇧🇷", "danced", "👍🏽"]),
    ("The shop was shut. “We can’t wait,” she said.", 2, ["“", "ca", "n’t", "”"]),
    ("The baker’s van won’t start.", 1, ["baker", "’s", "wo", "n’t"]),
    ("It costs 5\u2009kg of\u3000rice.", 1, ["5", "kg", "of", "rice"]),
    ("The old mill\r\nstood by the river\r\nfor years.", 1, ["mill", "stood"]),
    ("Shopping list\r\n \t\r\nbuy more flour", 2, ["list", "buy"]),
    (" \n\t\u00a0\n\n", 0, []),
    ("Mr. Rowan left the U.S. in May. He is back now.", 2, ["Mr.", "U.S."]),
    ("Sales rose 3.25% to £1,200,000.", 1, ["3.25", "%", "£", "1,200,000"]),
    ("The river—wide and slow—froze.", 1, ["river", "—", "wide", "slow", "froze"]),
    ("The 𝒳 cafe\u0301 had had had a sign.", 1, ["𝒳", "cafe\u0301"]),
    ("The rise is shown in Fig. 3. It was small (Fig. 4A).", 2, ["Fig.", "3"]),
    ("Watch youtu.be/a9Xc or ask example.ai today.", 1, ["youtu.be/a9Xc", "example.ai"]),
    ("Edit config.yaml in v2.3.1 at `http://a.org/b` first.", 1, ["config.yaml", "v2.3.1", "`"]),
    ("You'd've liked it, but we shouldn't've stayed.", 1, ["You", "'d", "'ve", "should", "n't"]),
    ("\ufeffThe com\xadmu\xadni\xadty met\u200b.", 1, ["\ufeffThe", "com\xadmu\xadni\xadty", "."]),
    ("Do you want option A or B? I like the first.", 2, ["B", "?"]),
    ("We met Prof. Rowan and Capt. Ash. They left.", 2, ["Prof.", "Capt.", "Ash"]),
    ("Press _ and then # now.", 1, ["_", "#"]),
    ("It rained.\x0cWe left.", 2, ["rained", "We"]),
]


@pytest.mark.parametrize(
    ("text", "count", "wanted"),
    [pytest.param(c["text"], c["sentences"], c["has_tokens"], id=c["id"]) for c in CASES] + SIMILAR,
)
def test_segmentation_offsets_and_trees(text, count, wanted, bundled, tmp_path):
    document = bundled(text)
    found = {unit.text for s in document.sentences for unit in (*s.tokens, *s.words)}
    assert set(wanted) <= found
    assert count in (None, len(document.sentences))
    check_offsets(text, document)
    check_trees(document)
    check_conllu(document, tmp_path)
