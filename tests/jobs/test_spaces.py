"""`--spaces`: valid CoNLL-U from which the exact text comes back."""

import io
import json
import re
from pathlib import Path

import pytest
from formats.samples import AWKWARD_SPACES, CONLLU, validator_faults
from jobs.conftest import load_once

import arcspan


def written(documents, **options):
    arcspan.write(documents, out := io.StringIO(), **options)
    return out.getvalue()


@pytest.mark.parametrize("text", AWKWARD_SPACES, ids=range(len(AWKWARD_SPACES)))
def test_the_text_comes_back_whatever_the_parts(parse, command, text, tmp_path):
    Path("in.jsonl").write_text(json.dumps({"text": text}))
    result = parse("in.jsonl --spaces").out
    assert command("convert", "--to", "text", stdin=result).out == text
    nlp = load_once("en-fast")
    assert written(nlp.pipe(arcspan.read("in.jsonl")), spaces=True) == result
    parse("in.jsonl -o saved.jsonl")
    assert command("convert", "saved.jsonl", "--spaces").out == result
    whole = written(nlp(text, best=2), spaces=True)
    assert command("convert", "--to", "text", stdin=whole).out == text
    assert re.findall(r"Spaces[AB]\w+=[^|\n]*", written(nlp(text), spaces=True)) == re.findall(
        r"Spaces[AB]\w+=[^|\n]*", result
    )
    two = written([nlp(text), nlp(text)], spaces=True)
    assert validator_faults(result, tmp_path) == validator_faults(two, tmp_path) == ""


def test_conllu_keeps_the_spaces_that_it_has(parse, command):
    assert command("convert", "a.conllu", "--spaces").out == CONLLU
    sparse = CONLLU.replace("det\t_\t_", "det\t_\tSpacesAfter=\\u00A0")
    text = command("convert", "--to", "text", stdin=sparse).out
    assert text == "The\xa0café didn't open.\n\nOwls hunt (quietly)\n"
    assert "Spaces" not in parse("a.txt").out
    with pytest.raises(arcspan.UsageError, match="needs documents"):
        written(next(arcspan.read("a.conllu")).sentences, spaces=True)
