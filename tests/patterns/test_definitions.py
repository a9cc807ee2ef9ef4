"""Random patterns on random trees, against a search that tries every node by the definitions."""

import random
import re
from dataclasses import dataclass, field
from functools import cache
from itertools import count, islice

import pytest
from formats.samples import sentences_of

import arcspan
from arcspan.document import Columns, Sentence
from arcspan.patterns import relations


@dataclass(eq=False)
class Node:
    label: str
    parent: "Node | None" = None
    children: list = field(default_factory=list)
    start: int = 0
    end: int = 0
    deprel: str = ""
    tree: list = field(default_factory=list)  # all the nodes of its sentence
    heads: list = field(default_factory=list)  # in a graph: pairs of a node or None, and a label

    def above(self):
        return [self.parent, *self.parent.above()] if self.parent else []

    def text(self):
        inside = " ".join(child.text() for child in self.children)
        return f"({self.label} {inside})" if inside else self.label


def phrase_tree(rng):
    nodes, words = [], count()

    def grow(parent, depth):
        nodes.append(node := Node(rng.choice("ABC"), parent, tree=nodes))
        if depth == 0:
            node.start = next(words)
            node.end = node.start + 1
        else:
            below = [0] if depth == 1 else rng.choices(range(1, depth), k=rng.randint(1, 3))
            node.children = [grow(node, each) for each in below]
            node.start, node.end = node.children[0].start, node.children[-1].end
        return node

    grow(None, rng.randint(1, 4))
    return nodes


def dependency_tree(rng):
    nodes = []
    for index in range(rng.randint(1, 8)):
        nodes.append(Node(rng.choice("ABC"), start=index, deprel=rng.choice("xy"), tree=nodes))
    order = rng.sample(nodes, len(nodes))
    for place, node in enumerate(order[1:], 1):
        node.parent = rng.choice(order[max(0, place - 3) : place])
    return nodes


def dependency_graph(rng):
    """Any arcs at all: several heads and roots, cycles, loops, parallel arcs and lone words."""
    nodes = dependency_tree(rng)
    for node in nodes:
        heads = rng.choices([None, *nodes], k=rng.choice([0, 1, 1, 1, 2, 3]))
        node.heads = list(dict.fromkeys((head, rng.choice(["x", "x:in", "y"])) for head in heads))
    return nodes


def labels(a, b):
    """Those of the arcs from a to b."""
    return [label for head, label in b.heads if head is a]


def last_labels(a, b, least=1, most=9, arcs=labels):
    """The label of the last arc of each walk from a to b."""
    found, reached = set(), [a]
    for distance in range(1, most + 1):
        if distance >= least:
            found |= {label for c in reached for label in arcs(c, b)}
        reached = [d for d in a.tree if any(arcs(c, d) for c in reached)]
    return found


def upward(a, b):
    return labels(b, a)


def share_a_head(a, b):
    return any(labels(c, a) and labels(c, b) for c in a.tree)


def sisters(a, b):
    return a is not b and a.parent is not None and a.parent is b.parent


def between(a, b):
    """The nodes from b's parent up to, and without, its ancestor a."""
    return b.above()[: b.above().index(a)]


def chained(a, b, test):
    return a in b.above() and all(map(test, between(a, b)))


def unary(a):
    return len(a.children) == 1


def hops(a, b):
    onward = (c for c in a.tree if c.start == a.end and c.label != "A")
    return a.end == b.start or any(hops(c, b) for c in onward)


def leaves(a):
    return [b for b in a.tree if a in b.above() and not b.children]


def with_inverses(pairs):
    table = {}
    for symbol, inverse, test in pairs:
        table[symbol] = test
        if inverse:
            table[inverse] = lambda a, b, test=test: test(b, a)
    return table


TREGEX = with_inverses([
    ("<", ">", lambda a, b: b.parent is a),
    ("<<", ">>", lambda a, b: a in b.above()),
    ("<,", ">,", lambda a, b: a.children[:1] == [b]),
    ("<-", ">`", lambda a, b: a.children[-1:] == [b]),
    ("<2", ">2", lambda a, b: a.children[1:2] == [b]),
    ("<-2", ">-2", lambda a, b: a.children[-2:-1] == [b]),
    ("<:", ">:", lambda a, b: a.children == [b]),
    ("<<,", ">>,", lambda a, b: a in b.above() and a.start == b.start),
    ("<<-", ">>-", lambda a, b: a in b.above() and a.end == b.end),
    ("<<:", ">>:", lambda a, b: len(a.children) == 1 and chained(a, b, unary)),
    ("<+(!A)", ">+(!A)", lambda a, b: chained(a, b, lambda c: c.label != "A")),
    (".", ",", lambda a, b: a.end == b.start),
    ("..", ",,", lambda a, b: a.end <= b.start),
    (".+(!A)", ",+(B|C)", hops),
    ("$", None, sisters),
    ("$+", "$,", lambda a, b: sisters(a, b) and a.end == b.start),
    ("$..", "$--", lambda a, b: sisters(a, b) and a.end <= b.start),
    ("<<<", None, lambda a, b: b in leaves(a)),
    ("<<<2", None, lambda a, b: leaves(a)[1:2] == [b]),
    ("<<<-1", None, lambda a, b: leaves(a)[-1:] == [b]),
    ("==", None, lambda a, b: a is b),
    ("<=", None, lambda a, b: a in (b, b.parent)),
    (":", None, lambda a, b: True),
])  # fmt: skip
SEMGREX = with_inverses([
    (">", "<", lambda a, b: b.parent is a),
    (">x", "</x|z/", lambda a, b: b.parent is a and b.deprel == "x"),
    (">>", "<<", lambda a, b: a in b.above()),
    (">>x", None, lambda a, b: a in b.above() and b.deprel == "x"),
    ("<<x", None, lambda a, b: b in a.above() and [a, *between(b, a)][-1].deprel == "x"),
    ("2,3>>", "2,3<<", lambda a, b: a in b.above()[1:3]),
    ("1,2>>y", None, lambda a, b: a in b.above()[:2] and b.deprel == "y"),
    ("<>x", None, lambda a, b: any(c.parent is d and c.deprel == "x" for c, d in [(a, b), (b, a)])),
    (">++", "<--", lambda a, b: b.parent is a and a.start < b.start),
    (">--x", "<++x", lambda a, b: b.parent is a and a.start > b.start and b.deprel == "x"),
    (".", "-", lambda a, b: a.start + 1 == b.start),
    ("..", "--", lambda a, b: a.start < b.start),
    ("$+", "$-", lambda a, b: sisters(a, b) and a.start + 1 == b.start),
    ("$++", "$--", lambda a, b: sisters(a, b) and a.start < b.start),
    ("==", None, lambda a, b: a is b),
])  # fmt: skip
GRAPH = with_inverses([
    (">", "<", labels),
    (">x", "<x", lambda a, b: "x" in labels(a, b)),
    (">x:in", "</.:.*/", lambda a, b: "x:in" in labels(a, b)),
    (">>", "<<", cache(last_labels)),
    (">>x", None, cache(lambda a, b: "x" in last_labels(a, b))),
    ("<<x", None, cache(lambda a, b: "x" in last_labels(a, b, arcs=upward))),
    ("2,3>>", "2,3<<", cache(lambda a, b: last_labels(a, b, 2, 3))),
    ("5,5>>", None, cache(lambda a, b: last_labels(a, b, 5, 5))),
    ("4,999999999>>", None, cache(lambda a, b: last_labels(a, b, 4, 13))),
    ("0,1>>", None, labels),
    ("1,2>>y", None, cache(lambda a, b: "y" in last_labels(a, b, 1, 2))),
    ("<>x", None, lambda a, b: "x" in labels(a, b) + labels(b, a)),
    (">++", "<--", lambda a, b: labels(a, b) and a.start < b.start),
    (">--x", "<++x", lambda a, b: "x" in labels(a, b) and a.start > b.start),
    ("$+", "$-", lambda a, b: share_a_head(a, b) and a.start + 1 == b.start),
    ("$++", "$--", lambda a, b: share_a_head(a, b) and a.start < b.start),
]) | {symbol: SEMGREX[symbol] for symbol in (".", "-", "..", "--", "==")}  # fmt: skip
each_table = pytest.mark.parametrize(
    "table", [TREGEX, SEMGREX, GRAPH], ids=["tregex", "semgrex", "enhanced"]
)


class Generator:
    """Makes a pattern's text together with a function that yields its ways to match a node."""

    def __init__(self, rng, table, variables=False):
        self.rng, self.table, self.names, self.size = rng, table, [], 0
        self.variables = variables

    def captures(self, tregex):
        expression = self.rng.choice(["(([AB]))", "(([A-C]))", "(([AC])|B)"])
        groups = self.rng.sample([(1, "x"), (2, "y"), (0, "y"), (2, "x")], self.rng.randint(1, 2))
        text = f"/{expression}/" + "".join(f"#{group}%{name}" for group, name in groups)

        def own(node, bound):
            if not (found := re.fullmatch(expression, node.label)):
                return []
            for group, name in groups:
                if bound.get(name) not in (None, found[group]):
                    return []
                bound = bound | {name: found[group]}
            return [bound]

        return text if tregex else f"{{word:{text}}}", own

    def node(self, depth, negated=False):
        rng, tregex = self.rng, self.table is TREGEX
        self.size += 1
        if self.variables and rng.random() < 0.7:
            text, own = self.captures(tregex)
        elif self.names and rng.random() < 0.4:
            name, by_label = rng.choice(self.names), tregex and rng.random() < 0.3
            text = f"~{name}" if by_label else f"={name}"

            def own(node, bound):
                other = bound.get(name)
                return (
                    [bound]
                    if other is node or (by_label and other and other.label == node.label)
                    else []
                )
        else:
            labels = rng.choice(["A", "AB", "BC", "ABC"])
            text = "|".join(labels) if tregex else f"{{word:/[{labels}]/}}"
            name = None if negated or rng.random() < 0.4 else f"n{len(self.names)}"
            if name:
                self.names.append(name)
                text += f"={name}"

            def own(node, bound):
                return [bound | ({name: node} if name else {})] if node.label in labels else []

        if depth == 0:
            return text, own
        rest, ways = self.relations(depth, negated)
        return f"({text} {rest})", lambda n, bound: [z for y in own(n, bound) for z in ways(n, y)]

    def relations(self, depth, negated):
        kind = self.rng.choice(["link"] * 5 + ["and", "and", "or", "!", "?"])
        if kind == "link":
            symbol = self.rng.choice(list(self.table))
            text, target = self.node(self.rng.randrange(depth), negated)
            related = self.table[symbol]
            return f"{symbol} {text}", lambda a, bound: [
                way for b in a.tree if related(a, b) for way in target(b, bound)
            ]
        text, one = self.relations(depth, negated or kind == "!")
        if kind == "!":
            return f"![{text}]", lambda node, bound: [] if one(node, bound) else [bound]
        if kind == "?":
            return f"?[{text}]", lambda node, bound: one(node, bound) or [bound]
        second, other = self.relations(max(1, depth - 1), negated)
        if kind == "or":
            return f"[{text} | {second}]", lambda n, bound: one(n, bound) + other(n, bound)
        return f"{text} {second}", lambda n, bound: [z for y in one(n, bound) for z in other(n, y)]


def key(node):
    """What names a node on either side: its first word, and its size in brackets."""
    if node is None:
        return None
    if isinstance(node, Node):
        return node.start, node.text().count("(")
    return (
        (node.span[0], str(node).count("(")) if isinstance(node, arcspan.Tree) else (node.index, 0)
    )


def check(text, ways, names, trees, source):
    enhanced = any(node.heads for tree in trees for node in tree)
    expected = {
        (str(number), key(node), *(key(way.get(name)) for name in names))
        for number, tree in enumerate(trees, 1)
        for node in tree
        for way in ways(node, {})
    }
    one, every = (
        [
            (match.sentence_id, key(match.node), *(key(match[name]) for name in names))
            for match in arcspan.search(text, source, every=every, enhanced=enhanced)
        ]
        for every in (False, True)
    )
    assert set(every) == expected and len(every) == len(expected), text
    assert set(one) <= expected, text
    assert sorted(row[:2] for row in one) == sorted({row[:2] for row in expected}), text
    return bool(expected)


def treebank(rng, table, folder):
    if table is TREGEX:
        trees = list(islice((t for _ in count() if len(t := phrase_tree(rng)) <= 14), 10))
        (path := folder / "a.trees").write_text("".join(tree[0].text() + "\n" for tree in trees))
        return trees, [path, sentences_of(path.read_text(), "trees")]
    make = dependency_graph if table is GRAPH else dependency_tree
    trees, sentences = [make(rng) for _ in range(20)], []
    for tree in trees:
        columns = Columns.of([node.label for node in tree])
        columns.head = [node.parent.start + 1 if node.parent else 0 for node in tree]
        columns.deprel = [node.deprel for node in tree]
        if table is GRAPH:  # the arc from an empty node is to be left out
            columns.deps = [
                "|".join([*(f"{h.start + 1 if h else 0}:{x}" for h, x in node.heads), "1.1:x"])
                for node in tree
            ]
        sentences.append(Sentence(columns))
    return trees, [sentences]


@each_table
def test_every_relation_has_the_pairs_of_its_definition(table, tmp_path):
    trees, sources = treebank(random.Random(3), table, tmp_path)
    node, some = ("__", "B") if table is TREGEX else ("{}", "{word:B}")
    for symbol, related in table.items():
        for target, labels in ((node, "ABC"), (some, "B")):

            def ways(a, _, related=related, labels=labels):
                return [{"b": b} for b in a.tree if related(a, b) and b.label in labels]

            for source in sources:
                assert check(f"{node} {symbol} {target}=b", ways, ["b"], trees, source), symbol
        if table is TREGEX:  # once more, as a test between two nodes that are already chosen
            check(f"__=a : (B=b : (=a {symbol} =b))", ways, ["b"], trees, sources[0])


@each_table
@pytest.mark.parametrize(("seed", "variables"), [(0, False), (1, False), (2, False), (3, True)])
def test_random_patterns(table, seed, variables, tmp_path):
    rng = random.Random(seed)
    trees, sources = treebank(rng, table, tmp_path)
    matched = 0
    for _ in range(70):
        generator = Generator(rng, table, variables)
        text, ways = generator.node(rng.choice([2, 3]))
        if generator.size <= 5:  # trying every way is exponential
            matched += check(text, ways, generator.names, trees, rng.choice(sources))
    assert matched > 10


@pytest.mark.parametrize("enhanced", [False, True])
def test_roots_and_named_relations(enhanced, tmp_path):
    graphs, [sentences] = treebank(random.Random(5), GRAPH, tmp_path)
    for node in () if enhanced else (node for graph in graphs for node in graph):
        node.heads = [(node.parent, node.deprel)]
    pairs = [(str(n), a, b) for n, graph in enumerate(graphs, 1) for a in graph for b in graph]

    def found(text, every=True):
        return {
            (m.sentence_id, m.node.index, m["b"].index, *m.relations.values())
            for m in arcspan.search(text, sentences, every=every, enhanced=enhanced)
        }

    roots = {(n, a.start, b.start) for n, a, b in pairs if labels(None, a)}
    assert found("{$} : {}=b") == roots
    for text, names in {
        ">=r {}=b": labels,
        "> ~r {}=b": labels,
        ">>~r {}=b": last_labels,
        ">x =r !{word:D}=b": lambda a, b: {"x"} & {*labels(a, b)},
        "<~r {} >~r {}=b": lambda a, b: {x for h, x in a.heads if h} & {*labels(a, b)},
        "</x.*/=r {}=b": lambda a, b: set(upward(a, b)) - {"y"},
        "<>=r {}=b": lambda a, b: labels(a, b) + upward(a, b),
        ">>=r {}=b": last_labels,
        "2,3<<=r {}=b": lambda a, b: last_labels(a, b, 2, 3, upward),
        "[>x=r {}=b | <y=r {}=b]": lambda a, b: {"x"} & {*labels(a, b)} | {"y"} & {*upward(a, b)},
        "== {}=b ?>=r =b": lambda a, b: (labels(a, b) or [None]) if a is b else [],
        "<=r {} >=r {}=b": lambda a, b: {x for h, x in a.heads if h} & {*labels(a, b)},
        ">=r ({}=b !>=r {})": lambda a, b: (
            {*labels(a, b)} - {x for c in a.tree for x in labels(b, c)}
        ),
    }.items():
        expected = {(n, a.start, b.start, label) for n, a, b in pairs for label in names(a, b)}
        one = found("{} " + text, every=False)
        assert found("{} " + text) == expected, text
        assert one <= expected and {row[:2] for row in one} == {row[:2] for row in expected}, text


def test_nodes_are_taken_a_few_at_a_time_when_their_pairs_are_many(monkeypatch, tmp_path):
    _, (path, _) = treebank(random.Random(3), TREGEX, tmp_path)
    pattern = arcspan.Pattern("__=a .. (__ > ~a)")
    expected = [(match.sentence_id, key(match.node)) for match in pattern.search(path)]
    monkeypatch.setattr(relations, "MOST_PAIRS", 20)
    assert [(match.sentence_id, key(match.node)) for match in pattern.search(path)] == expected
    monkeypatch.setattr(relations, "MOST_PAIRS", 2)
    with pytest.raises(arcspan.UsageError, match="too many ways"):
        pattern.count(path)
