"""`show --gold`, as an annotator reads it."""

import json
import re
from html import unescape
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import pytest
from browser import chromium, chromium_browser  # noqa: F401

import arcspan
from arcspan.formats import read_sentences

GOLD = """\
# constituency = (ROOT (S (NP (NNP Ann)) (VP (VBD left) (NP (NN town)))))
1 Ann Ann PROPN NNP Number=Sing 2 nsubj 2:nsubj NER=B-PER
2 left leave VERB VBD Mood=Ind|Tense=Past 0 root 0:root _
3 town town NOUN NN Number=Sing 2 obj 2:obj _

"""
PLAIN = "1 Go go VERB VB _ 0 root 0:root _\n\n"
RED, BLUE = "#c62814", "#0b5cad"


def write(name, text):
    lines = [x if x.startswith("#") else x.replace(" ", "\t") for x in text.splitlines()]
    Path(name).write_text("\n".join(lines) + "\n")


@pytest.fixture
def report(command):
    def run(system, gold, *options, to="html"):
        write("system.conllu", system)
        write("gold.conllu", gold)
        result = command("show", "system.conllu", "--gold", "gold.conllu", "--to", to, *options)
        assert (result.status, result.err) == (0, "")
        return result.out

    return run


def bold(page, colour):
    """The visible texts of the drawings in that colour."""
    return re.findall(f'fill="{colour}" font-weight="bold">([^<]*)', page)


def tables(page):
    found = re.findall(r"<caption>(.*?)</caption>(.*?)</table>", page, re.S)
    return {
        title: [
            [unescape(re.sub("<.*?>", "", x)) for x in re.findall("<td.*?>(.*?)</td>", row)]
            for row in body.splitlines()[2:]
        ]
        for title, body in found
    }


def scores(page):
    return dict(row for title, rows in tables(page).items() if ":" not in title for row in rows)


@pytest.mark.parametrize(
    ("old", "new", "layer", "red", "blue"),
    [
        ("NOUN", "ADV", "UPOS", ["ADV"], ["NOUN"]),
        ("VERB VBD", "VERB VBN", "XPOS", ["VBN"], ["VBD"]),
        ("leave", "<b>", "lemmas", ["&lt;b&gt;"], ["leave"]),
        ("leave", "_", "lemmas", ["(none)"], ["leave"]),
        ("Past", "Pres", "features", ["Tense=Pres"], ["Tense=Past"]),
        ("Mood=Ind|", "", "features", ["(none)"], ["Mood=Ind"]),
        ("2 obj 2:obj", "1 obj 1:obj", "heads", [], []),
        ("obj 2:obj", "obj:x 2:obj:x", "relations", ["obj:x"], ["obj"]),
        ("2:obj", "1:dep|2:obj", "enhanced arcs", ["1:dep"], ["(none)"]),
        ("B-PER", "B-ORG", "entities", ["ORG"], ["PER"]),
        ("(NP (NN town))", "(ADVP (NN town))", "phrases", ["ADVP"], ["NP"]),
        ("(NP (NN town))", "(NN town)", "phrases", [], ["NP"]),
        ("(NN town)", "(RB town)", "tags in trees", ["RB"], ["NN"]),
    ],
)
def test_each_kind_of_difference_is_shown_with_the_golds_value(report, old, new, layer, red, blue):
    for to in ("html", "svg"):
        page = report(GOLD.replace(old, new), GOLD, to=to)
        assert f"1 difference: {layer} 1." in page
        assert (bold(page, RED), bold(page, BLUE)) == (red, blue)
        assert "Not compared" not in page and 'mark="not-compared' not in page
        assert re.search('data-mark="(gold )?different', page) and "<b><" not in page
    ElementTree.fromstring(page)


def test_the_order_of_features_is_no_difference(report):
    assert "No differences." in report(
        GOLD.replace("Mood=Ind|Tense=Past", "Tense=Past|Mood=Ind"), GOLD
    )


def test_breaks_and_multiword_tokens_are_compared(report):
    def words(*forms):
        return "".join(f"{n} {x} _ X _ _ _ _ _ _\n" for n, x in enumerate(forms, 1)) + "\n"

    page = report(words("an", "e-mail") + words("came"), words("an", "e-", "mail", "came"))
    assert "2 differences: sentence breaks 1, word breaks 1." in page
    assert "Sentence break that the gold lacks" in page
    assert tables(page)["Word breaks: 1 difference"] == [["e- | mail", "e-mail", "1", "1"]]
    joined = "1-2 cannot" + " _" * 8 + "\n" + words("can", "not")
    page = report(joined + words("can", "not"), joined * 2)
    assert "1 difference: multiword tokens 1." in page and bold(page, BLUE) == ["cannot"]


def test_a_layer_that_one_side_lacks_is_named_and_not_drawn_as_right(report):
    bare = re.sub("#.*\n", "", GOLD).replace("NER=B-PER", "_")
    page = report(GOLD, bare)
    assert "since the gold has none: entities, phrases, tags in trees." in page
    assert "No differences in what was compared." in page and "F1" not in scores(page)
    assert ">NP?<" in page and ">PER?<" in page and ">NP<" not in page and ">nsubj<" in page
    assert "since the system has none: entities, phrases, tags in trees." in report(bare, GOLD)

    page = report(GOLD * 3, GOLD + bare + GOLD.replace("leave", "_").replace("2 obj", "_ _"))
    assert "Not compared in 1 sentence (2), since the gold has none: phrases, tags in" in page
    assert "the lemmas of 1 word." in page and ">obj?<" in page
    assert tables(page)["Entities: 1 difference"] == [["(none)", "PER", "1", "2"]]


def test_features_that_follow_from_the_tree_are_no_layer(report):
    system = re.sub("Number=Sing", "_", GOLD).replace("Mood=Ind|Tense=Past", "ExtPos=ADP|Typo=Yes")
    page = report(system, GOLD)
    assert "since the system has none: features." in page and "0 differences" in page
    assert "features 3." in report(system.replace("|Typo", "|Tense=Pres|Typo"), GOLD)


def test_the_summary_covers_what_is_not_drawn(report):
    system, gold = PLAIN + GOLD.replace("NOUN", "ADV") * 2, PLAIN + GOLD * 2
    whole = report(system, gold)
    assert tables(whole)["UPOS: 2 differences"] == [["NOUN", "ADV", "2", "2, 3"]]
    for options, drawn in [
        ("--only-differences", ["2", "3"]),
        ("--only-differences -s 1-2", ["2"]),
        ("--only-differences -s 1", []),
    ]:
        page = report(system, gold, *options.split())
        assert re.findall(r'<section id="s(\d)', page) == drawn and tables(page) == tables(whole)
        assert f"whole input, though the page draws only {len(drawn)} sentence" in page
        assert set(re.findall(r'href="#s(\d)', page)) == set(drawn)
    assert "Summary" not in report(system, gold, "--no-summary", to="svg")
    assert "the gold's last 2 sentences" in report(PLAIN, gold)


def test_without_a_summary_reading_stops_at_the_last_chosen_sentence(report):
    system, gold = GOLD * 2 + PLAIN, GOLD + GOLD.replace("NER=B-PER", "_")
    page = report(system, gold, "-s", "2", "--no-summary")
    assert re.findall(r'<section id="s(\d)', page) == ["2"] and "1 difference: entities 1." in page
    page = report(system, gold, "-s", "1", "--no-summary", "--only-differences", to="svg")
    assert "No differences" in page and "Summary" not in page


def test_rules_make_the_graph_that_is_compared(report):
    system = re.sub(r"\d:\w+", "_", GOLD)
    assert "since the system has none: enhanced arcs." in report(system, GOLD)
    assert scores(report(system, GOLD, "--enhanced"))["ELAS"] == "100.00"


def test_a_model_does_not_get_the_golds_entities(report):
    assert "since the system has none: features, enhanced arcs, entities" in report(
        GOLD, GOLD, "-m", "en-greedy"
    )


def test_files_that_cannot_be_scored_are_still_compared(command):
    write("gold.conllu", PLAIN)
    Path("system.trees").write_text("(S (NN Go))")
    page = command("show", "system.trees", "--gold", "gold.conllu", "--to", "html").out
    assert "There are none: " in page and bold(page, BLUE) == ["VB"]


@pytest.mark.parametrize(
    ("corpus", "name"),
    [
        ("ud/en_ewt/dev.conllu.gz", "gold.conllu"),
        ("const/masc/dev.trees.gz", "gold.trees"),
        ("ner/uner/en_ewt/dev.iob2.gz", "gold.iob2"),
    ],
)
def test_the_scores_are_those_of_evaluate(command, data, corpus, name):
    arcspan.write(arcspan.Document.from_sentences(islice(read_sentences(data / corpus), 80)), name)
    page = command("show", name, "-m", "en-fast", "--gold", name, "-s", "1", "--to", "html").out
    expected = json.loads(command("evaluate", "en-fast", name, "--gold-tokens", "--json").out)
    found = scores(page)
    assert len(found) >= 3 and found == {key: f"{expected[key]:.2f}" for key in found}
    if "UAS" in found:
        size = sum(map(len, read_sentences(name)))
        for layer, key in {"UPOS": "UPOS", "XPOS": "XPOS", "Heads": "UAS"}.items():
            assert f"{layer}: {round(size * (1 - expected[key] / 100))} differences" in tables(page)


def test_the_page_fits_a_screen_and_paper_and_its_switch_needs_no_script(report, chromium):
    def long(tag):
        rows = (f"{n} word{n} _ {tag} _ _ {n - 1} dep _ _\n" for n in range(1, 61))
        tree = "".join(f"(X (T word{n}) " for n in range(1, 61)) + ")" * 60
        return f"# constituency = {tree}\n" + "".join(rows).replace("0 dep", "0 root", 1) + "\n"

    page = report(PLAIN + long("NOUN"), PLAIN + long("VERB"))
    assert "<script" not in page
    chromium.set_content(page)
    misfits = """() => [...document.querySelectorAll("html, section div")]
        .filter(x => x.scrollWidth > x.clientWidth).length + [...document.querySelectorAll("svg")]
        .filter(x => x.getBoundingClientRect().width < x.width.baseVal.value).length"""
    for media, width in ("print", 979), ("screen", 1024):  # Letter on its side, within margins
        chromium.emulate_media(media=media)
        chromium.set_viewport_size({"width": width, "height": 700})
        assert chromium.evaluate(misfits) == 0
    chromium.get_by_label("Only sentences that differ").check()
    assert [chromium.locator(id).is_visible() for id in ("#s1", "#s2")] == [False, True]
