"""Small files that the tests of documents, formats, drawings and commands share."""

import io
import json
from functools import cache
from pathlib import Path

from arcspan.formats.reading import read_string

_LINES = (Path(__file__).parents[1] / "cases" / "formats.jsonl").read_text("utf-8").splitlines()
CASES = {case["id"]: case for case in map(json.loads, _LINES)}


def conllu(text):
    """CoNLL-U from rows that are written with spaces, and may stop before the tenth column."""
    lines = [line.strip() for line in text.strip().split("\n")]
    rows = (
        line if line[:1] in ("", "#") else "\t".join((line.split() + ["_"] * 10)[:10])
        for line in lines
    )
    return "\n".join(rows) + "\n\n"


@cache
def _validator(language):
    """Making one reads megabytes of tables."""
    from udtools import Validator

    report = io.StringIO()
    return Validator(lang=language, level=2, output=report), report


def validator_report(path, language):
    """Whether a file passes level 2 of the official validator, and all that it says."""
    validator, report = _validator(language)
    start = report.tell()
    return validator.validate_files([str(path)]).passed(), report.getvalue()[start:]


def validator_faults(text, folder):
    """What level 2 of the official validator says against CoNLL-U; "" if it passes."""
    path = folder / "validated.conllu"
    path.write_bytes(text.encode())
    passed, report = validator_report(path, "en")
    return "" if passed else report


def sentences_of(text, format):
    return [each for part in read_string(text, format, "sample") for each in part.sentences]


def sentence_of(text, format):
    (sentence,) = sentences_of(text, format)
    return sentence


CONLLU = conllu("""
    # newdoc id = walk
    # sent_id = s1
    # text = The café didn't open.
    1 The the DET DT Definite=Def|PronType=Art 2 det
    2 café café NOUN NN Number=Sing 5 nsubj
    3-4 didn't
    3 did do AUX VBD Tense=Past 5 aux
    4 n't not PART RB _ 5 advmod
    5 open open VERB VB _ 0 root _ SpaceAfter=No
    6 . . PUNCT . _ 5 punct

    # newpar
    # sent_id = s2
    # text = Owls hunt (quietly)
    1 Owls owl NOUN NNS _ 2 nsubj
    2 hunt hunt VERB VBP _ 0 root
    3 ( ( PUNCT -LRB- _ 4 punct _ SpaceAfter=No
    4 quietly quietly ADV RB _ 2 advmod _ SpaceAfter=No
    5 ) ) PUNCT -RRB- _ 4 punct
""")
TREES = (
    "(ROOT (S (NP (DT The) (NN café)) (VP (VBD did) (RB n't) (VP (VB open))) (. .)))\n"
    "(ROOT (S (NP (NNS Owls)) (VP (VBP hunt) (PRN (-LRB- -LRB-) (RB quietly) (-RRB- -RRB-)))))\n"
)
MRG = """*x* A notice *x*
( (S
    (NP-SBJ-1 (NN Café) )
    (VP (VBD was)
      (VP (VBN served)
        (NP (-NONE- *-1) )))
    (. .) ))
( (CODE <TURN>) )
"""
TEXT = "The café didn't open.\n\nOwls hunt (quietly)\n"
AWKWARD_SPACES = [
    "Owls hunt",
    "Owls hunt. ",
    " \n\tOwls  didn't\thunt.\r\n\r\n"
    "Mice\xa0hide\u2003\u2000 in\rholes.\x0c\x85\u2028So\u3000it is.\n\n",
    "The cafe\u0301 was inter-\n  rupted by a|b\\s and \ufffd.\n",
    "\n\n" + " " * 400 + "Owls hunt mice at night. " * 12 + "\n" * 400 + "The end." + "\n" * 400,
    "雨が降っています。" * 40,
]
RECORDS = '{"id": "a", "text": "The café shut.", "year": 2020}\n{"text": "Owls hunt."}\n'
FILES = {
    "a.conllu": CONLLU,
    "a.trees": TREES,
    "a.mrg": MRG,
    "a.txt": TEXT,
    "a.lines": "The café shut.\nOwls hunt.\n",
    "a.tokens": "The café shut .\nOwls hunt .\n",
    "a.jsonl": RECORDS,
}
