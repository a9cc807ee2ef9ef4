import gzip
import os
from pathlib import Path

import pytest
from formats.samples import CONLLU, conllu, sentences_of

import arcspan
from arcspan.formats import read_sentences
from arcspan.formats.validation import validate

UNER = """\
# newdoc id = d
# sent_id = d-1
# text = Ann Lee's #1 fan: Bo!
1\tAnn\tB-PER\t-\t-
2\tLee\tI-PER\t-\t-
3\t's\tO\t-\t-
4\t#\tO\t-\t-
5\t1\tO\t-\t-
6\tfan\tO\t-\t-
7\t:\t_\t-\t-
8\tBo\tB-PER\t-\t-
9\t!\tO\t-\t-

"""
WORDS = [["#", "1", "Ann", "Lee", "Bo"], ["#go", "to", "Rome"]]
TAGS = [["O", "O", "B-PER", "I-PER", "B-PER"], ["O", "O", "B-LOC"]]


def laid_out(row, tags=TAGS):
    sentences = (enumerate(zip(*pair, strict=True)) for pair in zip(WORDS, tags, strict=True))
    return "\n".join(
        "".join(row.format(i=i, n=i + 1, w=word, t=tag) + "\n" for i, (word, tag) in each)
        for each in sentences
    )


def columns(text):
    sentences = sentences_of(text, "iob2")
    return [x.columns.form for x in sentences], [x.columns.ner for x in sentences]


def test_universal_ners_form_comes_back_with_its_spacing(tmp_path):
    (tmp_path / "a.iob2.gz").write_bytes(gzip.compress(UNER.encode()))
    (doc,) = arcspan.read(tmp_path / "a.iob2.gz")
    assert (doc.id, doc.text) == ("d", "Ann Lee's #1 fan: Bo!")
    assert [span.text for span in doc.entities] == ["Ann Lee", "Bo"]
    arcspan.write(doc, tmp_path / "b.iob2")
    assert (tmp_path / "b.iob2").read_text() == UNER
    assert not list(validate(tmp_path / "b.iob2"))


@pytest.mark.parametrize(
    "row",
    [
        "{w}\t{t}",
        "{w} {t}",
        "{w}    {t} ",
        "{w}\t\t{t}\t",
        "{w} NN {t}",
        "{w} NN I-NP {t}",
        "{t}\t{w}",
        "{n}\t{w}\t{t}",
        "{i} {w} {t}",
        "{n}\t{w}\tNN\t{t}",
        "{n}\t{w}\t{t}\tB-OTH",
    ],
)
@pytest.mark.parametrize("above", ["", "# a remark\n\n", "-DOCSTART- -X- O\n\n", "word\ttag\n"])
def test_layouts(row, above):
    assert columns(above + laid_out(row)) == (WORDS, TAGS)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("I-A I-A B-A I-B O", "B-A I-A B-A B-B O"),
        ("B-A E-A S-A S-A O", "B-A I-A B-A B-A O"),
        ("B-A M-A L-A U-a-b", "B-A I-A I-A B-a-b"),
        ("PERSON PERSON O CITY", "B-PERSON I-PERSON O B-CITY"),
        ("B I O", "B-ENTITY I-ENTITY O"),
    ],
)
def test_schemes_become_iob2(given, expected):
    assert columns("".join(f"w {tag}\n" for tag in given.split()))[1] == [expected.split()]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a O\nNew York B-LOC\nb O\n", 2, "separate the columns with tabs"),
        ("a O\nb\n", 2, "expected a word and its tag"),
        ("a\tO\n\tO\n", 2, "the word is empty"),
        ("a B-X\nb O\nc PER\n", 3, "'PER' is not an entity tag"),
        ("a O\nb B-\n", 2, "not an entity tag"),
        ("a O\nb B_PER\n", 2, "not an entity tag"),
        ("a O\nb B-X|B-Y\n", 2, "not an entity tag"),
        ("the DT\ndog NN\n", 1, "'DT' is not an entity tag"),
        ("1\ta\tO\n2\tb\tO\n1\tc\tO\n", 3, "is a blank line missing"),
        ("a\tO\n# sent_id = 2\nb\tO\n", 2, "a comment stands among the words"),
    ],
)
def test_faults_are_located(text, line, cause):
    with pytest.raises(arcspan.DataError, match=f"sample, line {line}: .*{cause}"):
        columns(text)


@pytest.mark.parametrize(
    ("given", "expected"),
    [("B-PER _ _", ["B-PER", None, None]), ("PER PER O", ["B-PER", "I-PER", "O"])],
)
def test_universal_ners_form_with_few_prefixed_tags(given, expected):
    rows = (f"{id}\tw\t{tag}\t-\t-\n" for id, tag in enumerate(given.split(), 1))
    assert columns("".join(rows))[1] == [expected]


def test_a_file_is_not_replaced_by_its_words_and_tags_alone(tmp_path):
    path, text = tmp_path / "a.iob2", laid_out("{w} NN I-NP {t}")
    path.write_text(text)
    with pytest.raises(arcspan.UsageError, match="is an input"):
        arcspan.write(arcspan.read(path), path)
    assert path.read_text() == text


def test_a_spreadsheets_quoting_is_undone():
    assert columns('""""\tO\n"1,000"\tO\n')[0] == [['"', "1,000"]]
    assert columns('"\tO\n"1,000"\tO\n')[0] == [['"', '"1,000"']]


def test_validate_goes_on_after_a_fault(tmp_path):
    (tmp_path / "a.iob2").write_text("a O\nb B-\n\n# text = d\nc O\n\ne O\nf\n")
    assert [fault.line for fault in validate(tmp_path / "a.iob2")] == [2, 4, 8]


def test_conll_2003_under_other_names(tmp_path):
    text = "-DOCSTART- -X- -X- O\n\n" + laid_out("{w} NN I-NP {t}")
    for name in ("a.conll", "a.txt", "a.tsv", "a.train"):
        for content in (text, laid_out("{w}\t{t}").replace("#", "x")):
            (tmp_path / name).write_text(content)
            assert [x.columns.ner for x in read_sentences(tmp_path / name)] == TAGS
            with pytest.raises(arcspan.DataError, match="--from iob2"):
                list(arcspan.read(tmp_path / name))
    (tmp_path / "a.iob2").write_text(f"{text}\n{text}")
    ids = [[x.id for x in doc.sentences] for doc in arcspan.read(tmp_path / "a.iob2")]
    assert ids == [["a-1", "a-2"], ["a-3", "a-4"]]


def test_spacing_survives_words_that_the_text_contracts(tmp_path):
    rows = "# text = Vim do Rio.\nVim O\nde O\no O\nRio B-LOC\n. O\n"
    assert sentences_of(rows, "iob2")[0].spell(2, 5) == "o Rio."
    rows = "1-2 do\n1 de\n2 o\n3 Rio _ _ _ _ _ _ _ NER=B-LOC|SpaceAfter=No\n4 ."
    (tmp_path / "a.conllu").write_text(conllu(rows))
    arcspan.write(arcspan.read(tmp_path / "a.conllu"), tmp_path / "a.iob2")
    assert next(arcspan.read(tmp_path / "a.iob2")).text == "de o Rio."


def test_writing_sentences_without_tags_warns(tmp_path, caplog):
    (tmp_path / "a.conllu").write_text(CONLLU)
    arcspan.write(arcspan.read(tmp_path / "a.conllu"), tmp_path / "a.iob2")
    assert "no entity tags" in caplog.text
    assert next(arcspan.read(tmp_path / "a.iob2")).text.startswith("The café didn't open.\n\n")


def test_universal_ner_has_its_published_counts():
    path = Path(os.environ.get("ARCSPAN_DATA", "missing"), "ner/uner/en_ewt/dev.iob2.gz")
    if not path.exists():
        pytest.skip("needs Universal NER in ARCSPAN_DATA")
    sentences = list(read_sentences(path))
    assert (len(sentences), sum(len(each.entities) for each in sentences)) == (2001, 966)
    assert all(each.text == each.spell(0, len(each)) for each in sentences)
