"""One row in the table of columns is enough for a new column to reach every format."""

import shutil
import subprocess
import sys
from pathlib import Path

from formats.samples import conllu

import arcspan

LAST_ROW = '    ner: list[str | None] = field(metadata={"misc_key": "NER", "implied": "O"})\n'
ROW = LAST_ROW.replace("ner:", "role:").replace("NER", "Role")
PROGRAM = """
import arcspan
from arcspan.parsing.request import KEEPABLE

def tags(document):
    return [word.role for sentence in document.sentences for word in sentence.words]

(document,) = arcspan.read("a.conllu")
assert tags(document) == ["Agent", "O", "O", None]
assert document.to_conllu() == open("a.conllu").read()
document.sentences[0].words[0].role, document.sentences[0].words[1].role = "O", "Place"
for name in ("b.conllu", "b.jsonl", "b.parquet"):
    arcspan.write(document, name)
    assert tags(*arcspan.read(name)) == ["O", "Place", "O", None], name
arcspan.write(document, "b.csv")
assert ",ner,role," in open("b.csv").read()
assert document.to_pandas().role[1] == "Place"
assert "role" in KEEPABLE
"""


def sample(*miscs):
    first, second, third = (f"{'_ ' * 7}{misc}" for misc in miscs)
    return conllu(f"1 Ada {first}\n2 Bath {second}\n3 . {third}\n\n1 Rain")


def test_a_column_that_is_stored_in_misc_takes_one_row(tmp_path):
    skipped = shutil.ignore_patterns("pretrained", "families", "__pycache__")
    package = shutil.copytree(Path(arcspan.__file__).parent, tmp_path / "arcspan", ignore=skipped)
    table = package / "document" / "columns.py"
    table.write_text(table.read_text("utf-8").replace(LAST_ROW, LAST_ROW + ROW), "utf-8")
    (tmp_path / "a.conllu").write_text(sample("Role=Agent|A=1", "SpaceAfter=No", "Role=O"))
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)
    written = (tmp_path / "b.conllu").read_text()
    assert written == sample("A=1", "SpaceAfter=No|Role=Place", "Role=O")
