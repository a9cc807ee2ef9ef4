"""CSV, TSV and JSON arrays as records, and tables of words."""

import csv
import io
import json

import pytest
from formats.samples import CONLLU, conllu
from hypothesis import given
from hypothesis import strategies as st

import arcspan
from arcspan import DataError
from arcspan.formats import encoding as decoding

ROWS = [["id", "text", "year"], ["a", 'Owls, "bats"; cats.\nAll hunt.', "2020"], ["b", "Café", ""]]
EXPECTED = [(id, text, {"year": year}) for id, text, year in ROWS[1:]]


def table(rows, delimiter=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, **options).writerows(rows)
    return file.getvalue()


def records(path, **options):
    return [(each.id, each.text, each.record) for each in arcspan.read(path, **options)]


SAVINGS = {
    "plain": lambda each: table(ROWS, each),
    "mark": lambda each: "\ufeff" + table(ROWS, each),
    "all quoted": lambda each: table(ROWS, each, quoting=csv.QUOTE_ALL),
    "capitals": lambda each: table([["ID", "Text ", "year"], *ROWS[1:]], each),
    "blank rows": lambda each: table([[], ROWS[0], ["", "", ""], ROWS[1], [], ROWS[2], []], each),
    "title": lambda each: table([["Reviews, 2020", "", ""], ["", "", ""], *ROWS], each),
    "title like the column": lambda each: table([["Text"], *ROWS], each),
    "sep line": lambda each: f"sep={each}\n" + table(ROWS, each),
    "empty columns": lambda each: table([["", *row, "", ""] for row in ROWS], each),
    "short row": lambda each: table([*ROWS[:2], ROWS[2][:2]], each),
    "joined": lambda each: table([*ROWS[:2], ROWS[0], ROWS[2]], each),
}


@pytest.mark.parametrize("way", SAVINGS)
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_a_table_as_spreadsheets_save_it(way, name, delimiter, saved):
    assert records(saved(name, SAVINGS[way](delimiter))) == EXPECTED


@given(st.lists(st.text('a ,;"\n', min_size=1).filter(str.strip)), st.sampled_from(",;\t"))
def test_any_cell_that_the_csv_module_writes_comes_back(saved, texts, delimiter):
    path = saved("a.csv", table([["n", "body"], *enumerate(texts)], delimiter))
    assert [text for _, text, _ in records(path, text_field="body")] == texts


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "a.csv",
            'text\nOwls, bats\n"Cats, too"\n"Go," I said',
            ["Owls, bats", "Cats, too", '"Go," I said'],
        ),
        ("a.tsv", 'n\ttext\n1\t"Go\n2\tnow"\n3\t"No," I said', ['"Go', 'now"', '"No," I said']),
        ("a.tsv", 'n\ttext\tyear\n1\t"Owls\tand\nbats"\t2020', ["Owls\tand\nbats"]),
        ("a.csv", 'n, text\n1, "Owls, bats"', ["Owls, bats"]),
        ("a.csv", 'text,"long\nname"\nOwls,1', ["Owls"]),
        ("a.csv", 'n;"long\nname";text;a;b\n1;2;Owls;;', ["Owls"]),
        ("a.csv", "\n\n", []),
        ("a.json", '["Owls", "Bats"]', ["Owls", "Bats"]),
        ("a.json", '{"text": "Owls"}\n{\n"Text": "Bats"}', ["Owls", "Bats"]),
    ],
)
def test_files_that_people_type(name, content, texts, saved):
    assert [text for _, text, _ in records(saved(name, content))] == texts


def test_a_long_cell_leaves_the_csv_modules_limit_alone(saved):
    limit, text = csv.field_size_limit(), "Owls hunt. " * 20_000
    parts = records(saved("a.csv", f"n,text\n1,{text}"))
    assert ("".join(text for _, text, _ in parts), csv.field_size_limit()) == (text, limit)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "n;body;kind\n1;Owls;text", "its fields are: 'n', 'body', 'kind'; --text-field"),
        ("a.csv", "Survey,2020\nn,text\n1,Owls", "if line 2 is the header, remove the rows above"),
        ("a.csv", "text,text\na,b", "several columns"),
        ("a.csv", "n,text\n1,Owls, bats", "line 2: the row has 3 cell"),
        ("a.csv", "n,text\n1,Owls\nhunt", "line 3: the row has 1 cell"),
        ("a.csv", 'n,text\n1,"Owls\n2,Bats', "line 2: a quoted cell"),
        ("a.tsv", CONLLU, "use --from conllu"),
        ("a.json", '[{"text": "a"},\n {"text": oops}]', "line 2: not valid JSON .* column 11"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', "line 2: not valid JSON"),
        ("a.json", '[{"text": "a"},', "not valid JSON"),
        ("a.json", "[\n[1]]", "line 2: expected an object"),
        ("a.json", '{"data": []}', "its fields are: 'data'"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(name, content, cause, saved):
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        records(saved(name, content))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("block", [5, 1 << 16])
def test_a_json_array_is_read_as_records(indent, block, saved, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    objects = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    assert records(saved("a.json", json.dumps(objects, indent=indent))) == EXPECTED


@pytest.mark.parametrize(("format", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_a_table_of_words_holds_no_formula(format, delimiter, saved, written):
    forms = ["=1+1", '"', "a,b", "@x", "-", "café"]
    text = conllu("# sent_id = +s\n" + "\n".join(f"{n} {x}" for n, x in enumerate(forms, 1)))
    content = written(arcspan.read(saved("a.conllu", text)), format)
    rows = list(csv.DictReader(io.StringIO(content), delimiter=delimiter))
    assert [row["text"] for row in rows] == ["'=1+1", '"', "a,b", "'@x", "'-", "café"]
    assert [rows[1][key] for key in ("sent_id", "id", "head", "start_char")] == [
        "'+s",
        "2",
        "",
        "5",
    ]
    with pytest.raises(DataError, match="is a table of words"):
        records(saved(f"words.{format}", content))
