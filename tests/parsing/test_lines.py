"""Single line breaks, in each of the three modes."""

import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from parsing.checks import check_offsets

import arcspan
from arcspan.parsing.tokenizer.atoms import Atoms
from arcspan.parsing.tokenizer.lines import LINE_HINTS, layout_features
from arcspan.parsing.tokenizer.model import tokenizer_needs

PROSE = [
    "The ferry to Holm leaves from the north quay, where Captain Irwin has kept a boat since May.",
    "In winter it sails only twice a week, and the Harbour Office posts the times on Friday.",
    "Visitors from London or Paris who miss it can stay at the Anchor, which has six rooms.",
]
NOTE = [
    "Packing for the island",
    "Bring these things with you:",
    "- a warm coat",
    "- boots that keep the water out",
    "- Cash for the ferry",
    "Getting there",
    PROSE[0],
]
TEXTS = st.lists(st.text("ab. \n", max_size=60), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def nlp():
    return arcspan.load(threads=1)


def sentences(nlp, text, **options):
    document = nlp(text, **options)
    check_offsets(text, document)
    return [sentence.text for sentence in document.sentences]


@pytest.mark.parametrize("width", [30, 45, 60, 72, 80, 100])
@pytest.mark.parametrize("end", ["\n", "\r\n", " \n"])
def test_wrapped_prose_keeps_its_sentences(nlp, width, end):
    assert sentences(nlp, end.join(textwrap.wrap(" ".join(PROSE), width))) == PROSE


@pytest.mark.parametrize("width", [60, 1000])
def test_headings_and_items_end_with_their_lines(nlp, width):
    assert sentences(nlp, "\n".join(textwrap.fill(line, width) for line in NOTE)) == NOTE


@pytest.mark.parametrize("before", [" ".join(PROSE), "https://example.org/" + "ferry/" * 20])
def test_a_long_line_does_not_break_the_wrapped_prose_after_it(nlp, before):
    assert sentences(nlp, f"{before}\n\n{textwrap.fill(' '.join(PROSE), 62)}")[-3:] == PROSE


def test_quoted_mail_keeps_its_sentences(nlp):
    quoted = textwrap.indent(textwrap.fill(" ".join(PROSE), 62), "> ")
    assert [sentence.replace("> ", "") for sentence in sentences(nlp, quoted)] == PROSE


@pytest.mark.parametrize(
    "lines", [["rope", "nails", "paint", "glue"], ["| Boat | Seats |", "|---|---|", "| Tern | 9 |"]]
)
def test_bare_items_and_table_rows_end_with_their_lines(nlp, lines):
    assert sentences(nlp, "\n".join(lines)) == lines


def test_a_known_layout_can_be_stated(nlp):
    text = "\n".join(NOTE)
    spaced = sentences(nlp, text.replace("\n", " "))
    assert sentences(nlp, text, line_breaks="space") == spaced != NOTE
    text = "It rained. We stayed in the\nold barn"
    assert sentences(nlp, text, line_breaks="sentence") == [
        "It rained.",
        "We stayed in the",
        "old barn",
    ]
    with pytest.raises(arcspan.UsageError, match="auto, space, sentence"):
        nlp(text, line_breaks="paragraph")


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("The com-\nmittee agreed.", ["the", "committee", "agree", "."]),
        ("The com\xad\r\n  mittee agreed.", ["the", "committee", "agree", "."]),
        ("Some-\nthing broke.", ["something", "break", "."]),
        ("The govern-\nment's plan", ["the", "government", "'s", "plan"]),
        ("a well-\nknown song", ["a", "well", "-", "know", "song"]),
    ],
)
def test_a_word_that_is_hyphenated_at_a_lines_end_is_one_word(nlp, text, lemmas):
    document = nlp(text)
    check_offsets(text, document)
    for parsed in (document, nlp(document)):
        assert [word.lemma for word in parsed.sentences[0].words] == lemmas


@given(TEXTS)
def test_the_layout_of_a_text_does_not_depend_on_its_company(texts):
    texts = [f"a\nb {text}" for text in texts]
    together = layout_features(Atoms.of(texts))[1].tolist()
    assert together == [x for text in texts for x in layout_features(Atoms.of([text]))[1].tolist()]
    assert all(
        0 <= x < len(own) for row in together for x, own in zip(row, LINE_HINTS, strict=True)
    )


@pytest.mark.parametrize(
    "later",
    [
        {},
        {"words": LINE_HINTS[0]},
        {"known": "ferry quay"},
        {"units": ["km"]},
        {"contractions": ["gonna"]},
        {"elides": False},
    ],
)
def test_a_tokenizer_that_the_first_release_would_misread_says_so(later):
    stored = Path(__file__).parents[1] / "stored/0.1.0/models/pipeline/tokenizer.json"
    files = {"tokenizer.json": json.dumps(json.loads(stored.read_bytes()) | later).encode()}
    assert tokenizer_needs(files) == (["line-breaks"] if later else [])
