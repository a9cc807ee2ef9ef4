from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcspan.parsing.plain import plain_word
from arcspan.parsing.tokenizer.atoms import Atoms
from arcspan.parsing.word_features import Featuriser


def atoms_of(text):
    atoms = Atoms.of([text])
    return [atoms.form(place) for place in range(len(atoms.ids))]


@pytest.mark.parametrize(
    "whole",
    [
        "/var/log/pump-2.log",
        "/tmp",
        "~/.config/owl/",
        "../data/train.conllu.gz",
        "./run.sh",
        "$HOME/bin",
        "src/main.rs",
        "docs/images/",
        "/home/zoë/notes",
        "D:\\Photos\\2020\\a.JPG",
        "C:/Users/guest",
        "\\\\server\\share\\plans",
        "%APPDATA%\\owl",
        "/2024/report.pdf",
        "/tmp/*.log",
        "/api/v1/owls/{id}",
        "/var/log/pump(1).log",
        "Main.java",
        "main.c",
        "3fa85f64",
        "0x1F",
        "&amp;",
        "<input disabled>",
        "<td width=50%>",
        "<!-- an owl -->",
        "<p>",
        "</div>",
        "<br />",
        '<a href="x.html" title="An owl" hidden>',
        "km²",
    ],
)
@pytest.mark.parametrize("frame", ["See {}.", "({}), then", "“{}”", "in `{}` now"])
def test_a_path_or_a_tag_is_one_atom(whole, frame):
    assert whole in atoms_of(frame.format(whole))


@pytest.mark.parametrize(
    "text",
    ["and/or", "he/she/they", "12/03/2020", "$5/month", "km/h", "a.m./p.m.", "x <y and z> w"],
)
def test_other_slashes_and_angles_are_left_to_the_network(text):
    assert all(atom.isalnum() or len(atom) == 1 for atom in atoms_of(text))


@given(st.text("aéüñ.@/ -'5한が\n", max_size=20))
def test_decomposed_accents_give_the_same_atoms(text):
    decomposed = atoms_of(normalize("NFD", text))
    assert [normalize("NFC", atom) for atom in decomposed] == atoms_of(text)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("cafe\u0301", "café"),
        ("eﬃcient", "efficient"),
        ("n´t", "n't"),
        ("`ll", "'ll"),
        ("nʼt", "n't"),
        ("n‘t", "n't"),
        ("`x`", "`x`"),
        ("experi-\nment", "experiment"),
        ("experi- \r\n   ment", "experiment"),
        ("experi\xad\nment", "experiment"),
        ("well-known", "well-known"),
        ("`", "`"),
    ],
)
def test_a_word_is_read_as_its_plain_form(written, plain):
    assert plain_word(written) == plain
    featuriser = Featuriser([plain], buckets=10**6)
    assert featuriser(["a", written, "b"]).tolist() == featuriser(["a", plain, "b"]).tolist()


def test_an_emoji_or_a_tag_has_a_stand_in_unless_the_vocabulary_knows_it():
    featuriser = Featuriser([":)", "*", "🦉", "<unk>"], buckets=10)
    assert featuriser.rows(["😂", "👍🏽", "<b>", "🦉", "<unk>"]).tolist() == [11, 11, 12, 13, 14]
    assert featuriser(["</host>", "<host>"]).tolist() == featuriser(["*", "host"]).tolist()
