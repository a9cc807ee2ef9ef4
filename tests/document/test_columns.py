"""One row in the table of columns is enough for a new column to reach every format."""

import shutil
import subprocess
import sys
from pathlib import Path

from formats.samples import conllu

import arcspan

ROW = '    ner: list[str | None] = field(metadata={"misc_key": "NER", "implied": "O"})\n'
LAST_ROW = '    misc: list[str | None] = field(metadata={"keepable": False})\n'
PROGRAM = """
import arcspan
from arcspan.parsing.request import KEEPABLE

def tags(document):
    return [word.ner for sentence in document.sentences for word in sentence.words]

(document,) = arcspan.read("a.conllu")
assert tags(document) == ["B-PER", "O", "O", None]
assert document.to_conllu() == open("a.conllu").read()
document.sentences[0].words[0].ner, document.sentences[0].words[1].ner = "O", "B-LOC"
for name in ("b.conllu", "b.jsonl", "b.parquet"):
    arcspan.write(document, name)
    assert tags(*arcspan.read(name)) == ["O", "B-LOC", "O", None], name
arcspan.write(document, "b.csv")
assert ",misc,ner,confidence," in open("b.csv").read()
assert document.to_pandas().ner[1] == "B-LOC"
assert "ner" in KEEPABLE
"""


def sample(*miscs):
    first, second, third = (f"{'_ ' * 7}{misc}" for misc in miscs)
    return conllu(f"1 Ada {first}\n2 Bath {second}\n3 . {third}\n\n1 Rain")


def test_a_column_that_is_stored_in_misc_takes_one_row(tmp_path):
    skipped = shutil.ignore_patterns("pretrained", "families", "__pycache__")
    package = shutil.copytree(Path(arcspan.__file__).parent, tmp_path / "arcspan", ignore=skipped)
    table = package / "document" / "columns.py"
    table.write_text(table.read_text("utf-8").replace(LAST_ROW, LAST_ROW + ROW), "utf-8")
    (tmp_path / "a.conllu").write_text(sample("NER=B-PER|A=1", "SpaceAfter=No", "NER=O"))
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)
    assert (tmp_path / "b.conllu").read_text() == sample("A=1", "SpaceAfter=No|NER=B-LOC", "NER=O")
