import gzip
import re
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import pytest
from howto import run_page

import arcspan
from arcspan.formats import read_sentences


def conllu(*sentences):
    """Each sentence is its words as `form/head`, and gets its first form as its id."""
    lines = []
    for sentence in sentences:
        lines.append(f"# sent_id = {sentence.partition('/')[0]}")
        for number, word in enumerate(sentence.split(), 1):
            form, head = word.split("/")
            relation = "root" if head == "0" else "dep"
            lines.append(f"{number}\t{form}\t_\tX\t_\t_\t{head}\t{relation}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def words(svg, mark=None):
    found = ElementTree.fromstring(svg).iterfind(".//*[@data-word]")
    return [g.findtext("{*}title").split()[0] for g in found if mark in (None, g.get("data-mark"))]


@pytest.fixture
def show(command):
    Path("five.conllu").write_text(conllu("a/0", "b/0", "<c>/0", "d/0", "e/0"))
    return lambda *arguments, **options: command("show", *arguments, **options)


@pytest.mark.parametrize(("mode", "last"), [("space", "barn"), ("sentence", "the")])
def test_line_breaks_are_read_as_asked(show, mode, last):
    options = "--line-breaks", mode, "--tree", "dependency", "-s", "1"
    assert words(show("-t", "We stayed in the\nold barn", *options)[1])[-1] == last


def test_the_enhanced_graph_is_the_files_own_or_made_by_rules(show):
    assert ">nsubj:xsubj<" in show("-t", "She tried to leave.", "--enhanced").out
    own = conllu("a/0 b/1").replace("dep\t_", "dep\t1:own")
    assert ">own<" in show("--enhanced", stdin=own).out
    assert "own" not in show(stdin=own).out
    assert "does not go with" in show("five.conllu", "--enhanced", "--tree", "constituency").err


def test_the_extension_chooses_the_format(show):
    for name in ("out.SVG", "out.html", "out.svg.gz"):
        assert show("five.conllu", "-o", name) == (0, "", "")
    svg, page = Path("out.SVG").read_text(), Path("out.html").read_text()
    assert words(svg) == ["a", "b", "<c>", "d", "e"]
    assert gzip.decompress(Path("out.svg.gz").read_bytes()).decode() == svg
    assert page.count("<svg") == 5 and "<c>" not in page and "&lt;c&gt;" in page
    assert show(stdin=Path("five.conllu").read_text()).out == svg


@pytest.mark.parametrize(
    ("options", "expected"),
    [("-s 2", "b"), ("-s 4- -s 1", "ade"), ("-s 1-2,5-9", "abe"), ("--id d -s 1", "ad")],
)
def test_sentences_are_selected(show, options, expected):
    assert words(show("five.conllu", *options.split()).out) == list(expected)


def test_raw_text_is_parsed_and_one_kind_of_tree_can_be_chosen(show):
    Path("two.tokens").write_text("Dogs bark .\n")
    assert words(show("-t", "Dogs bark.").out) == ["Dogs", "bark", "."] * 2
    arcs, phrases = (show("two.tokens", "--tree", k).out for k in ("dependency", "constituency"))
    assert ">nsubj<" in arcs and ">NP<" not in arcs
    assert ">NP<" in phrases and ">nsubj<" not in phrases


def test_a_records_text_may_be_in_any_field(show):
    Path("a.jsonl").write_text('{"body": "Hello"}')
    assert words(show("a.jsonl", "--text-field", "body", "--tree", "dependency").out) == ["Hello"]


@pytest.mark.parametrize("name", ["best.conllu", "best.jsonl"])
def test_each_alternative_is_drawn_and_the_first_is_compared(show, name):
    Path("gold.conllu").write_text(conllu("Dogs/2 bark/0", "Go/0 on/1"))
    arcspan.write(arcspan.load().pipe(arcspan.read("gold.conllu"), best=2), name)
    options = name, "--tree", "dependency"
    assert words(show(*options).out) == ["Dogs", "bark"] * 2 + ["Go", "on"] * 2
    assert words(show(*options, "--gold", "gold.conllu").out) == ["Dogs", "bark", "Go", "on"]


def test_gold_may_split_words_and_sentences_differently(show):
    Path("system.conllu").write_text(conllu("Hi/0", "an/2 e-mail/0", "came/0", "Go/0 on/1"))
    Path("gold.conllu").write_text(conllu("Hi/0", "an/3 e-/3 mail/4 came/0", "Go/2 on/0"))
    svg = show("system.conllu", "--gold", "gold.conllu").out
    assert words(svg, "different") == ["e-mail"]
    assert words(svg, "gold different") == ["e-", "mail"]
    svg = show("system.conllu", "--gold", "gold.conllu", "-s", "4").out
    assert words(svg) == ["Go", "on"] and svg.count('data-mark="gold different"') == 2


def test_marked_arcs_are_the_scorers_errors(show, data):
    gold = list(islice(read_sentences(data / "ud/en_ewt/dev.conllu.gz"), 150))
    document = arcspan.Document.from_sentences(gold)
    system = arcspan.load()(document.text)
    for word in (w for each in (document, system) for s in each.sentences for w in s.words):
        word.deprel = word.deprel.partition(":")[0]  # which the scorer ignores
    arcspan.write(document, "gold.conllu")
    arcspan.write(system, "system.conllu")
    svg = show("system.conllu", "--gold", "gold.conllu", "--tree", "dependency").out
    counts = arcspan.score(document, system).counts
    assert counts["Words"].f1 < 100 and counts["Sentences"].f1 < 100
    marks = re.findall(r'data-arc="\d+" data-head="\d+" data-mark="(gold )?different', svg)
    in_gold, in_system, right = counts["LAS"]
    assert (marks.count("gold "), marks.count("")) == (in_gold - right, in_system - right)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("five.conllu -o out.png", 2, "end its name with .svg or .html"),
        ("five.conllu -o five.conllu --to svg", 2, "is an input"),
        ("five.conllu -s 0", 2, "numbers from 1"),
        ("five.conllu -s 3-2", 2, "numbers from 1"),
        ("five.conllu -s 1,6 -o out.svg", 1, "there is no sentence 6: the last is 5"),
        ("five.conllu --id z", 1, "no sentence has the id z"),
        ("five.conllu --tree constituency", 1, "there is no constituency tree"),
        ("five.conllu --gold missing.conllu", 1, "missing.conllu"),
        ("five.conllu --gold other.conllu -o out.svg", 1, "line 4: the texts differ: 'b' here"),
        ("five.conllu --only-differences", 2, "needs --gold"),
        ("five.conllu --width 50", 2, "at least 400"),
        ("--gold -", 2, "cannot both be standard input"),
        ("", 1, "no sentences"),
    ],
)
def test_faults_get_one_message(show, arguments, status, message):
    Path("other.conllu").write_text(conllu("a/0", "z/0"))
    result = show(*arguments.split())
    assert (result.status, result.out) == (status, "") and message in result.err
    assert not Path("out.svg").exists()


def test_a_terminal_is_not_filled_with_svg(show):
    assert "-o trees.svg" in show("five.conllu", terminal=True).err


def test_the_manual_runs(tmp_path):
    (tmp_path / "gold.conllu").write_text(conllu("Dogs/2 bark/0", "Cats/2 purr/0", "Go/0"))
    run_page("guide/drawing.md", tmp_path)
    assert "Bold red" in (tmp_path / "errors.html").read_text()
