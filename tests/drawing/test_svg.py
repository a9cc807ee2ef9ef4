import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from browser import chromium, chromium_browser  # noqa: F401

import arcspan
from arcspan.document import Brackets, Columns, Document, Multiword, Sentence
from arcspan.drawing import constituency_svg, dependency_svg, sentence_svg
from arcspan.formats.reading import read_string

SVG = "{http://www.w3.org/2000/svg}"
ODD_WORDS = [
    *("a", "I", ",", "WWWWWWWWWWWW", "mmmmmmmm", "illicit", "naïve", "Щучьими", "ψωμί"),
    *(
        "中华人民共和国",
        "的",
        "대한민국에서는",
        "ｆｕｌｌ",
        "😀",
        "👨‍👩‍👧‍👦",
        "❤️❤️❤️",
        "🇧🇷",
        "שלום!",
        "المستشفيات",
    ),
    *("<script>", "\x00\x1b\uffff", "\u202eabc", "https://example.org/" + "path/" * 60),
]
ODD_LABELS = ["x", "det", "compound:prt", "obl:a_very_long_subtype_indeed", "主语", "WWWWWW", None]

# Returns what overlaps or sticks out. Lines are sampled every two pixels.
FIND_OVERLAPS = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
  const frame = svg.getBoundingClientRect(), faults = [];
  const boxes = [...svg.querySelectorAll("text")]
    .map(t => [t.textContent, t.getBoundingClientRect()]);
  boxes.forEach(([text, a], i) => {
    if (a.left < frame.left || a.right > frame.right
        || a.top < frame.top || a.bottom > frame.bottom)
      faults.push(`${text} sticks out`);
    for (const [other, b] of boxes.slice(i + 1))
      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        faults.push(`${text} overlaps ${other}`);
  });
  for (const path of svg.querySelectorAll("path")) {
    const shift = path.getScreenCTM();
    const numbers = path.getAttribute("d").match(/-?[\\d.]+/g).map(Number);
    for (let i = 2; i < numbers.length; i += 2) {
      const [x, y, u, v] = numbers.slice(i - 2, i + 2)
        .map((n, k) => n + (k % 2 ? shift.f : shift.e));
      const steps = Math.ceil(Math.hypot(u - x, v - y) / 2) || 1;
      for (const [text, b] of boxes) {
        if (b.right < Math.min(x, u) || b.left > Math.max(x, u)) continue;
        if (b.bottom < Math.min(y, v) || b.top > Math.max(y, v)) continue;
        for (let step = 0; step <= steps; step++) {
          const p = x + (u - x) * step / steps, q = y + (v - y) * step / steps;
          if (b.left < p && p < b.right && b.top < q && q < b.bottom) {
            faults.push(`a line runs through ${text}`);
            break;
          }
        }
      }
    }
  }
  return faults;
})"""


def sentence_of(forms, heads, relations=None, tags=None):
    columns = Columns.of(forms.split() if isinstance(forms, str) else forms)
    columns.head, columns.deprel = list(heads), list(relations or ["dep"] * len(heads))
    columns.upos = list(tags or columns.upos)
    return Sentence(columns)


def tree_of(text):
    return next(read_string(text, "trees", "test")).sentences[0].constituency


def groups(svg, attribute, mark=None):
    found = ElementTree.fromstring(svg).iterfind(f".//*[@data-{attribute}]")
    return [g for g in found if mark is None or g.get("data-mark") == mark]


def values(svg, attribute, mark=None):
    return [group.get(f"data-{attribute}") for group in groups(svg, attribute, mark)]


def texts(element):
    return [text.text for text in element.iter(f"{SVG}text")]


def random_sentence(chance, forms):
    """Any heads at all, so with crossing arcs, several roots, cycles and gaps."""
    size = len(forms)
    heads = chance.choices([None, *range(size + 1)], k=size)
    sentence = sentence_of(forms, heads, *(chance.choices(ODD_LABELS, k=size) for _ in "12"))
    sentence.confidences = [chance.random() for _ in forms]
    if size > 2:
        sentence.multiwords = [Multiword(1, 3, chance.choice(ODD_WORDS))]
    tree = sentence.brackets = Brackets([], [], [], chance.choices(ODD_LABELS, k=size))
    pending = [(0, size)]
    while pending:
        start, end = pending.pop()
        tree.labels.append(chance.choice(ODD_LABELS) or "")
        tree.starts.append(start)
        tree.ends.append(end)
        cuts = sorted({start, end, *chance.choices(range(start, end), k=3)})
        pending += [p for p in zip(cuts[-2::-1], cuts[:0:-1], strict=True) if chance.random() < 0.6]
    return sentence


def with_entities_and_graph(chance, sentence):
    columns, ids = sentence.columns, range(len(sentence) + 1)
    for index in range(len(sentence)):
        columns.ner[index] = chance.choice(["O", "I-x", f"B-{chance.choice(ODD_LABELS)}"])
        heads = chance.choices([columns.head[index], *ids], k=chance.randint(1, 2))
        columns.deps[index] = "|".join(f"{head}:{chance.choice(ODD_LABELS)}" for head in heads)
    return sentence


def test_nothing_overlaps_in_chromium(chromium):
    chance, pictures = random.Random(0), []
    for size in [1, 2, 3, 4, 5, 6, 8, 12, 20, 60]:
        for stock in (ODD_WORDS, ["a", ","], ["שלום!", "المستشفيات", "1"]):
            forms = chance.choices(stock, k=size)
            sentence, gold = random_sentence(chance, forms), random_sentence(chance, forms)
            width = 500 if size in (8, 20) else None
            for each in (sentence, gold) if size < 12 else ():
                each.columns.lemma = chance.choices(ODD_LABELS, k=size)
                each.columns.feats = chance.choices([None, "A=B", "A=C|Wide=WWWWWW"], k=size)
            pictures += [
                dependency_svg(sentence, gold=gold, highlight=[1], width=width),
                constituency_svg(sentence.constituency, gold=gold.constituency, width=width),
            ]
            if size in (1, 3, 8):
                sentence, gold = (with_entities_and_graph(chance, x) for x in (sentence, gold))
                pictures += [
                    dependency_svg(sentence, gold=gold, width=width),
                    dependency_svg(sentence, gold=sentence_of(forms, [None] * size), width=width),
                    dependency_svg(sentence, enhanced=True, width=width),
                ]
    chromium.set_content("".join(f"<div>{picture}</div>" for picture in pictures))
    assert chromium.locator("svg").count() == len(pictures)
    assert chromium.locator("script").count() == 0
    assert chromium.evaluate(FIND_OVERLAPS) == []
    chromium.set_content(pictures[-1].replace('font-size="15"', 'font-size="60"'))
    assert chromium.evaluate(FIND_OVERLAPS)


def test_each_arc_runs_from_its_head_to_its_dependent():
    heads = [3, 4, 0, 3, 1]
    svg = dependency_svg(sentence_of("one two three four five", heads, "abcde"))
    places = [float(group.find(f"{SVG}text").get("x")) for group in groups(svg, "word")]

    def nearest(x):
        return 1 + min(range(5), key=lambda word: abs(places[word] - float(x)))

    found = []
    for group in groups(svg, "arc"):
        line, arrow = (path.get("d")[1:].split()[0] for path in group.iter(f"{SVG}path"))
        found.append((nearest(line), nearest(arrow), *texts(group)))
    assert found == [(3, 1, "a"), (4, 2, "b"), (3, 3, "c"), (3, 4, "d"), (1, 5, "e")]


def test_a_band_lies_under_each_entity():
    sentence = sentence_of("Ann Lee left Rome", [3, 1, 0, 3])
    plain = dependency_svg(sentence)
    sentence.columns.ner = ["O"] * 4
    assert dependency_svg(sentence) == plain
    sentence.columns.ner = ["B-PER", "I-PER", "O", "B-<b>\x1b"]
    sentence.entity_confidences = {0: 0.9, 3: 0.4}
    svg = dependency_svg(sentence)
    places = [float(group.find(f"{SVG}text").get("x")) for group in groups(svg, "word")]
    found = []
    for group in groups(svg, "entity"):
        left, size = (float(group.find(f"{SVG}rect").get(name)) for name in ("x", "width"))
        found.append(([left < x < left + size for x in places], *texts(group)))
    assert found == [([True, True, False, False], "PER"), ([False, False, False, True], "<b>\\x1b")]
    assert values(svg, "entity", "low-confidence") == ["4-4"]
    assert svg.count("dasharray") == 1 and "confidence: 0.90" in svg

    gold = sentence_of("Ann Lee left Rome", [3, 1, 0, 3])
    assert "different" not in dependency_svg(sentence, gold=gold)
    gold.columns.ner = ["B-PER", "I-PER", "O", "B-LOC"]
    svg = dependency_svg(sentence, gold=gold, threshold=0)
    assert values(svg, "entity", "different") == ["4-4"]
    assert [texts(group) for group in groups(svg, "entity", "gold different")] == [["LOC"]]


def test_the_enhanced_graph_is_drawn_as_its_differences_from_the_tree():
    sentence = sentence_of(
        "owls that hunt at night", [0, 3, 1, 5, 3], ["root", "a", "acl", "b", "obl"]
    )
    plain = dependency_svg(sentence)
    with pytest.raises(arcspan.UsageError, match="enhanced=True"):
        sentence_svg(sentence, enhanced=True)
    sentence.columns.deps = ["0:root|3:a", "1:ref", "1:acl", "5:b|4.1:c", "3:obl:at"]
    assert dependency_svg(sentence) == plain
    svg = sentence_svg(sentence, enhanced=True)
    assert [
        (g.get("data-head"), g.get("data-arc"), *texts(g), g.get("data-mark"))
        for g in groups(svg, "arc")
    ] == [
        ("0", "1", "root", None),
        ("3", "2", "(a)", "basic-only"),
        ("1", "3", "acl", None),
        ("5", "4", "b", None),
        ("3", "5", "obl:at", "relabelled"),
        ("3", "1", "a", "enhanced"),
        ("1", "2", "ref", "enhanced"),
    ]


def test_text_stays_text_and_nothing_can_collide_in_a_page():
    forms = ["<script>", '"&amp;', "]]>", "a\x00\ud800\uffff"]
    sentence = sentence_of(forms, [0, 1, 1, 1], forms, forms)
    sentence.brackets = Brackets(["<b>"], [0], [4], forms)
    root = ElementTree.fromstring(sentence_svg(sentence).encode())
    assert set(texts(root)) == {*forms[:3], "a\\x00\\ud800\\uffff", "<b>"}
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags == {"svg", "g", "title", "text", "path", "rect"}
    assert not {"id", "class", "style"} & {name for e in root.iter() for name in e.attrib}


def test_right_to_left_sentences_start_on_the_right():
    for forms, leftward in (("שלום עולם !", True), ("say שלום now", False)):
        words = groups(dependency_svg(sentence_of(forms, [0, 1, 1])), "word")
        places = [float(group.find(f"{SVG}text").get("x")) for group in words]
        assert places == sorted(places, reverse=leftward)


def test_low_confidence_is_dashed_even_if_only_some_words_state_it():
    rows = [("a", 2, "Confidence=0.31"), ("b", 0, "_"), ("c", 2, "X=1|Confidence=0.95")]
    text = "".join(
        f"{n}\t{form}\tl\tX\t_\tF=G\t{head}\t{'dep' if head else 'root'}\t_\t{misc}\n"
        for n, (form, head, misc) in enumerate(rows, 1)
    )
    sentence = next(read_string(text, "conllu", "test")).sentences[0]
    svg = dependency_svg(sentence)
    assert values(svg, "arc", "low-confidence") == ["1"] and svg.count("dasharray") == 1
    tip = groups(svg, "word")[0].findtext(f"{SVG}title")
    assert tip == "a (1)\nlemma: l\nX\nF=G\ndep of b (2)\nconfidence: 0.31"
    assert "dasharray" not in dependency_svg(sentence, threshold=0)


def test_gold_arcs_that_differ_are_drawn_too():
    system = sentence_of("a b c d", [2, 0, 2, 3], ["det", "root", "obj", "nmod"], "WXYZ")
    gold = sentence_of("a b c d", [2, 0, 2, 2], ["det", "root", "iobj", "nmod"], "VXYZ")
    svg = dependency_svg(system, gold=gold)
    assert values(svg, "arc", "different") == values(svg, "arc", "gold different") == ["3", "4"]
    assert [texts(group) for group in groups(svg, "word", "different")] == [["a", "W", "V"]]
    assert dependency_svg(system, gold=system) == dependency_svg(system)
    svg = dependency_svg(system, gold=sentence_of("a b c d", [None] * 4, [None] * 4))
    assert values(svg, "arc", "not-compared") == values(svg, "word", "not-compared") == [*"1234"]
    assert ">det?<" in svg and "Not compared: UPOS, heads, relations (not in the gold)." in svg


def test_gold_with_other_words_gets_its_own_diagram():
    system = sentence_of("an e - mail came", [4, 4, 4, 5, 0])
    svg = dependency_svg(system, gold=sentence_of("an e-mail came", [2, 3, 0]))
    assert values(svg, "word", "different") == ["2", "3", "4"]
    assert values(svg, "word", "gold different") == ["2"]
    assert "5" not in values(svg, "arc", "different")


def test_phrases_are_compared_without_traces_and_function_tags():
    gold = tree_of("( (S (NP-SBJ (-NONE- *)) (VP (VB see) (NP (NN men)) (PP-LOC (IN in)))))")
    same = tree_of("(ROOT (S (VP (VB see) (NP (NN men)) (PP (IN in)))))")
    other = tree_of("(ROOT (S (VP (VB see) (NP (NP (NNS men)) (PP (IN in))))))")
    assert "data-mark" not in constituency_svg(same, gold=gold)
    svg = constituency_svg(other, gold=gold)
    assert [texts(g) for g in groups(svg, "span", "different")] == [["NP"], ["NNS", "men"]]
    assert values(svg, "span", "different") == ["2-3", "2-2"]
    assert [texts(g) for g in groups(svg, "span", "gold different")] == [["NN", "men"]]


def test_highlight_tells_equal_nodes_apart():
    tree = tree_of("(S (NP (N a)) (NP (N a)))")
    assert values(constituency_svg(tree, highlight=tree.children[1:]), "span", "highlight") == [
        "2-2"
    ]
    svg = dependency_svg(sentence_of("a a", [0, 1]), highlight=[2])
    assert values(svg, "word", "highlight") == ["2"]


def test_parts_of_trees_and_of_annotation_are_drawn():
    tree = tree_of("(S (NP (D the) (N cat)) (V sat))")
    assert texts(ElementTree.fromstring(tree.children[0]._repr_svg_())) == [
        "NP",
        "D",
        "the",
        "N",
        "cat",
    ]
    assert values(tree.children[1]._repr_svg_(), "word") == ["3"]
    assert not groups(sentence_svg(tree.sentence), "arc")
    assert values(sentence_svg(sentence_of("a b c d", [None, 1, 3, 9])), "arc") == ["2"]
    assert not texts(ElementTree.fromstring(sentence_svg(sentence_of([], []))))


def test_depth_is_no_limit():
    size = sys.getrecursionlimit() + 100
    sentence = sentence_of(["w"] * size, range(size))
    sentence.brackets = Brackets(["X"] * size, list(range(size)), [size] * size, ["T"] * size)
    assert len(groups(sentence_svg(sentence), "word")) == 2 * size


def test_documents_draw_their_first_sentences_in_a_notebook():
    document = Document.from_sentences(sentence_of("$a <b>", [0, 1]) for _ in range(25))
    page = ElementTree.fromstring(document._repr_html_())
    assert len(list(page.iter(f"{SVG}svg"))) == 20
    assert page.findtext("p") == "The first 20 of 25 sentences."
    assert arcspan.Document("raw", segmentation="none")._repr_html_() is None


def test_the_package_imports_nothing_heavy():
    code = "import sys, arcspan.drawing; assert not {'numpy', 'rich', 'regex'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_bare_outer_bracket_is_drawn_only_where_it_joins_trees():
    assert constituency_svg(tree_of("( (S (X a) (X b)) )")).count("<path") == 2
    assert constituency_svg(tree_of("( (S (X a)) (X b) )")).count("<path") == 3


def test_a_huge_word_is_not_repeated_in_tool_tips():
    assert len(dependency_svg(sentence_of(["w" * 10_000, "a", "b"], [0, 1, 1]))) < 10_000


@pytest.mark.parametrize("size", [15, 60, 200])
def test_wrapping_keeps_every_word_arc_and_phrase_within_the_width(size):
    chance = random.Random(size)
    forms = chance.choices(["a", "word", "considerably"], k=size)
    sentence, gold = random_sentence(chance, forms), random_sentence(chance, forms)
    sentence.multiwords = []

    def parts(svg):
        found = ElementTree.fromstring(svg).iterfind(".//*[@data-word]"), groups(svg, "arc")
        return sorted(str(g.attrib) for each in (*found, groups(svg, "span")) for g in each)

    flat = tree_of(f"(S {' '.join(f'(T {form})' for form in forms)})")
    for draw, shown, other in [
        (dependency_svg, sentence, gold),
        (constituency_svg, sentence.constituency, gold.constituency),
        (constituency_svg, flat, None),
    ]:
        whole, wrapped = draw(shown, gold=other), draw(shown, gold=other, width=600)
        widths = [int(ElementTree.fromstring(svg).get("width")) for svg in (wrapped, whole)]
        assert widths[0] <= 600 < widths[1] and parts(wrapped) == parts(whole)
    numbers = sorted(map(int, values(wrapped, "part")))
    assert numbers == list(range(2, 2 + wrapped.count(">Part ")))


def test_an_arc_from_another_line_names_its_head():
    sentence = sentence_of([f"word{n}" for n in range(1, 31)], [0, *[1] * 29])
    last = groups(dependency_svg(sentence, width=500), "arc")[-1]
    assert (last.get("data-head"), texts(last)) == ("1", ["dep of word1 (1)"])
    with pytest.raises(arcspan.UsageError, match="at least 400"):
        sentence_svg(sentence, width=100)
