"""The commands of docs/guide/pre-annotation.md, on the page's own sample."""

import re

from howto import DOCS, run_page

from arcspan.formats import read_sentences

PAGE = (DOCS / "guide/pre-annotation.md").read_text("utf-8")
SAMPLE = re.search(r"^```conllu\n(.*?)^```", PAGE, re.M | re.S)[1]


def test_the_page_does_what_it_says(tmp_path):
    (tmp_path / "in.conllu").write_text(SAMPLE)
    run_page("guide/pre-annotation.md", tmp_path)
    (given,), (parsed,), (completed,), choices = (
        list(read_sentences(tmp_path / f"{name}.conllu"))
        for name in ("in", "parsed", "completed", "choices")
    )
    for found in parsed, completed, *choices:
        assert (found.columns.upos, found.columns.lemma) == (
            given.columns.upos,
            given.columns.lemma,
        )
        assert all(found.columns.deprel)
    word = completed.words[6]
    assert (word.head, word.deprel, word.confidence) == (2, "obl", 1)
    assert [each.rank for each in choices] == [1, 2, 3]
    assert len({tuple(each.columns.head) for each in choices}) == 3
    assert (tmp_path / "chosen.conllu").read_bytes() == (tmp_path / "parsed.conllu").read_bytes()


def test_a_cycle_gets_the_message_that_the_page_shows(command, tmp_path):
    rows = SAMPLE.replace("man\tNOUN\t_\t_\t_", "man\tNOUN\t_\t_\t7").replace("2\tobl", "4\tobl")
    (tmp_path / "cycle.conllu").write_text(rows)
    status, out, err = command("parse", "cycle.conllu", "--keep", "head,deprel")
    assert (status, out) == (1, "")
    assert re.search(r"cycle\.conllu, line .*", PAGE)[0] in err
