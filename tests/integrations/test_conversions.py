import re
import sys

import nltk
import pandas
import pytest
from howto import DOCS, run_page

import arcspan
from arcspan.formats.reading import read_string


def document_of(text, format):
    return next(read_string(text, format, "test"))


@pytest.mark.parametrize(
    "text",
    ["( (S (NP-SBJ (-NONE- *)) (VP (V go) (-LRB- -LRB-))))", "(S bare (NP (N a) b))", "(N a)"],
)
def test_to_nltk_agrees_with_nltks_reader(text):
    tree = document_of(text, "trees").sentences[0].constituency
    assert tree.to_nltk(escaped=True) == nltk.Tree.fromstring(text)
    assert tree.to_nltk().leaves() == [word.text for word in tree.words]


def test_to_pandas_has_a_typed_row_for_each_word():
    rows = ["# sent_id = s", "1-2\tno" + "\t_" * 8, "1\tem\tem\tADP\t_\t_\t0\troot\t_\t_"]
    document = document_of("\n".join([*rows, "2\to" + "\t_" * 8, ""]), "conllu")
    table = document.to_pandas()
    assert table[["sentence", "sent_id", "id", "text"]].values.tolist() == [
        [0, "s", 1, "em"],
        [0, "s", 2, "o"],
    ]
    assert table["head"].tolist() == [0, pandas.NA] and table["head"].dtype == "Int64"
    assert table.start_char.tolist() == [pandas.NA, 1] and table.confidence.isna().all()
    assert arcspan.Document("").to_pandas().dtypes.equals(table.dtypes)


def test_a_missing_library_is_named(monkeypatch):
    document = document_of("(N a)", "trees")
    tree = document.sentences[0].constituency
    for name, convert in (("nltk", tree.to_nltk), ("pandas", document.to_pandas)):
        monkeypatch.setitem(sys.modules, name, None)
        with pytest.raises(arcspan.ArcspanError, match=f"pip install {name}"):
            convert()


@pytest.mark.parametrize(
    "page", ["guide/drawing.md", "guide/integrations.md", "guide/switching.md"]
)
def test_the_manuals_python_runs(page, tmp_path, monkeypatch):
    """A block that opens with `# Before` is another library's; `x  # -> y` states a value."""
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)
    code = "".join(block for block in blocks if not block.startswith("# Before"))
    assert code
    exec(re.sub(r"^(\S.*?)  # -> (.*)", r"assert (\1) == \2", code, flags=re.M), {})


def test_the_commands_for_udpipes_users_run(tmp_path):
    (tmp_path / "story.txt").write_text("The cold wind subsided.")
    assert "LAS" in list(run_page("guide/switching.md", tmp_path).values())[-1]
