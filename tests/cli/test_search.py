import csv
import io
from pathlib import Path

import pytest
from formats.samples import CONLLU, TREES, conllu


def rows(table):
    return list(csv.DictReader(io.StringIO(table), delimiter="\t"))


def test_matches_are_marked_in_their_sentences(command):
    assert command("search", "{} <advmod {}=verb", "a.conllu") == (
        0,
        "s1: The café did[[n't]] open.\tverb=open\ns2: Owls hunt ([[quietly]])\tverb=hunt\n",
        "",
    )
    assert command("search", "@NP !< DT|NNS", "a.trees", "a.mrg").out == (
        "a.mrg:1: [[Café]] was served *-1 .\na.mrg:1: Café was served [[*-1]] .\n"
    )


CONTROL = conllu("""
    1 Ann Ann PROPN _ _ 2 nsubj _ NER=B-PER
    2 tried try VERB _ _ 0 root
    3 to to PART _ _ 4 mark
    4 leave leave VERB _ VerbForm=Inf 2 xcomp
""")


def test_entities_and_the_enhanced_graph_reach_the_reports(command):
    def search(*options):
        return command("search", "{} >/nsubj.*/=how {ner:PER}=who", *options, stdin=CONTROL).out

    assert search() == "1: Ann [[tried]] to leave\twho=Ann\thow=nsubj\n"
    assert search("--enhanced", "-c") == "2\n"
    table = rows(search("--enhanced", "--to", "tsv"))
    assert [(row["match"], row["how"]) for row in table] == [
        ("tried", "nsubj"),
        ("leave", "nsubj:xsubj"),
    ]
    assert "2:nsubj|4:nsubj:xsubj" in search("--enhanced", "--to", "conllu")
    assert "Ann\tB-PER" in search("--to", "iob2")
    assert "is Tregex" in command("search", "NP", "--enhanced", "a.trees").err
    assert "no word has an entity tag" in command("search", "{ner:PER}", "a.conllu").err


def test_a_terminal_gets_colour_but_no_control_from_the_text(command, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = command("search", "NN", stdin="(NP (DT \x1b[2J) (NN cat))", terminal=True).out
    assert "\\x1b[2J \x1b[1;31mcat\x1b[0m" in out


def test_count_is_a_bare_number_of_nodes(command):
    assert command("search", "--count", "VP << __=x", "a.trees", "a.mrg") == (0, "5\n", "")
    assert command("search", "-c", "NP < __=x", "--every", "a.trees").out == "3\n"
    assert command("search", "-c", "__", "--limit", "4", stdin=TREES).out == "4\n"
    assert command("search", "-c", "ZZ", "a.trees") == (0, "0\n", "")
    assert command("search", "-c", "{$}", stdin=CONLLU).out == "2\n"


def test_raw_text_is_parsed_on_the_way(command):
    text = "The café didn't open.\n\nThey went home.\n"
    Path("a.txt").write_text(text, "utf-8")
    assert command("search", "NP=subject $ VP=match", "a.txt", "-o", "out.tsv") == (0, "", "")
    found = rows(Path("out.tsv").read_text("utf-8"))
    assert [(row["file"], row["sent_id"], row["subject"]) for row in found] == [
        ("a.txt", "a-1", "The café"),
        ("a.txt", "a-2", "They"),
    ]
    assert all(text[int(row["start_char"]) : int(row["end_char"])] == row["match"] for row in found)
    assert command("search", "-c", "{$}", "a.tokens", "a.jsonl").out == "4\n"


def test_texts_from_the_command_line_and_from_any_field_of_a_record(command):
    assert command("search", "{$}", "-t", "Owls hunt.").out == "1: Owls [[hunt]].\n"
    Path("b.jsonl").write_text('{"id": "r", "body": "Mice hide."}\n')
    out = command("search", "{$}", "-t", "Owls hunt.", "b.jsonl", "--text-field", "body").out
    assert out == "text1-1: Owls [[hunt]].\nr-1: Mice [[hide]].\n"


def test_annotated_input_is_parsed_only_when_asked(command):
    status, out, err = command("search", "NP", "a.conllu")
    assert (status, out) == (1, "")
    assert "a.conllu: no sentence has a constituency tree" in err and "--parse" in err
    assert "[[The café]]" in command("search", "NP", "a.conllu", "--parse").out
    assert "en-greedy was not used" in command("search", "{}", "a.conllu", "-m", "en-greedy").err
    assert "not used" not in command("search", "{}", "-t", "Fog.", "-m", "en-greedy").err


def test_the_table_holds_no_formula(command):
    words = ["=SUM", "+1", "-2", "@a", '"=3"', '"', "＝4", "<script>"]
    Path("=a.trees").write_text("".join(f"(X (Y {word}))\n" for word in words), "utf-8")
    found = rows(command("search", "X < Y=y", "=a.trees", "--to", "tsv").out)
    expected = ["'=SUM", "'+1", "'-2", "'@a", '"=3"', '"', "'＝4", "<script>"]
    for column in ("match", "y", "sentence"):
        assert [row[column] for row in found] == expected
    assert found[0]["file"] == "'=a.trees"


def test_matches_as_trees_and_sentences(command):
    assert command("search", "NP", "a.trees", "--to", "trees").out == (
        "(NP (DT The) (NN café))\n(NP (NNS Owls))\n"
    )
    out = command("search", "{word:/[()]/}", "a.conllu", "--to", "conllu").out
    assert out == CONLLU[CONLLU.index("# newpar") :]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["NP < < NN", "a.trees"], 2, "\n  NP < < NN\n       ^\n"),
        (["NP", "missing.trees"], 1, "missing.trees: no such file"),
        (["NP", "a.trees", "-o", "a.trees"], 2, "is an input"),
        (["NP", "a.trees", "--to", "pdf"], 2, "unknown output format"),
        (["NP", "a.trees", "--to", "tsv", "-c"], 2, "--count"),
        (["NP", "a.txt", "--from", "trees"], 1, "a.txt, line 1"),
    ],
)
def test_mistakes_get_one_message(command, arguments, status, message):
    result = command("search", *arguments)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
