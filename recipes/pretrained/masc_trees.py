"""Rewrite the trees of `const/masc-full` in the conventions of `const/masc`, with EWT's tags.

    python recipes/pretrained/masc_trees.py -o masc-full.trees

The corpora are read from the folder that ARCSPAN_DATA names. The two parts of MASC were annotated
under different guidelines; each rule below undoes one difference. Trees that cannot be mended,
repeats, and sentences that also occur in dev or test data are left out, and counted on stderr.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path

from arcspan.document import ArcspanError, Sentence, normalise
from arcspan.document.normalise import base_label
from arcspan.document.tree import escape
from arcspan.formats import read_sentences
from arcspan.training.settings import locate

SOURCE = "const/masc-full/train.trees.gz"
HELD_OUT = [
    name.format(part)
    for name in ("const/masc/{}.trees.gz", "ud/en_ewt/{}.conllu.gz", "gum/{}.conllu.gz")
    for part in ("dev", "test")
]
HELD_OUT_WORDS = 8
MAX_WORDS = 100


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


PHRASES = _set(
    "ROOT S SBAR SBARQ SQ SINV FRAG NP NML NAC VP PP ADJP ADVP QP UCP PRN PRT INTJ LST CONJP RRC "
    "EDITED WHNP WHPP WHADJP WHADVP"
)
CLAUSES = _set("S SQ SBARQ SINV")
PUNCTUATION = _set(", : . `` '' -LRB- -RRB-")
TAGS = PUNCTUATION | _set(
    "$ ADD AFX CC CD DT EX FW GW HYPH IN JJ JJR JJS LS MD NFP NN NNP NNPS NNS PDT POS PRP PRP$ RB "
    "RBR RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB XX"
)
BRACKETS = {
    "(": ("-LRB-", "("),
    ")": ("-RRB-", ")"),
    "<bracket>": ("-LRB-", "["),
    "<$$bracket>": ("-RRB-", "]"),
}
SPELLINGS = {"$$": "/", "RSQUO": "\u2019", "LSQUO": "\u2018", "n?t": "n't"}
OTHER_TAGS = {"PRO$": "PRP$", "BES": "VBZ", "HVS": "VBZ", "'": "''"}
WORD_TAGS = {
    ("which", "WP"): "WDT",
    ("thanks", "NNS"): "NN",
    ("so", "CC"): "RB",
    ("due", "IN"): "JJ",
    ("plenty", "JJ"): "NN",
    **{(word, "FW"): "NN" for word in ("am", "pm", "a.m.", "p.m.")},
}
PAIR_TAGS = {
    ("at", "least"): ("IN", "JJS"),
    ("rather", "than"): ("RB", "IN"),
    ("such", "as"): ("JJ", "IN"),
    ("united", "states"): ("NNP", "NNPS"),
}
MARKUP = _set("| || \xa6 // _")
_NUMBER = re.compile(r"\d+([:/.,]\d+)*")
_LOST_CHARACTER = re.compile(r"\w\?|\?\w|\ufffd")


@dataclass(eq=False)
class Node:
    """A phrase, or a tag with its word."""

    label: str
    children: list[Node] = field(default_factory=list)
    word: str = ""

    def nodes(self) -> list[Node]:
        """This node and all below it, in preorder."""
        found, waiting = [], [self]
        while waiting:
            found.append(node := waiting.pop())
            waiting += reversed(node.children)
        return found

    def phrases(self) -> list[Node]:
        """Each phrase comes after those below it."""
        return [node for node in reversed(self.nodes()) if not node.word]

    def leaves(self) -> list[Node]:
        return [node for node in self.nodes() if node.word]

    def content(self) -> list[Node]:
        return [child for child in self.children if child.label not in PUNCTUATION]

    def shape(self) -> str:
        return " ".join(child.label for child in self.content())

    def text(self) -> str:
        words = (leaf.word for leaf in self.leaves() if leaf.label not in PUNCTUATION)
        return " ".join(words).lower()

    def unwrap(self, child: Node) -> None:
        index = self.children.index(child)
        self.children[index : index + 1] = child.children

    def spelled(self) -> str:
        parts: list[str] = []
        waiting: list[Node | None] = [self]
        while waiting:
            node = waiting.pop()
            if node is None:
                parts.append(")")
            elif node.word:
                parts.append(f" ({node.label} {escape(node.word)})")
            else:
                parts.append(f" ({node.label}")
                waiting += [None, *reversed(node.children)]
        return "".join(parts)[1:]


def as_nodes(sentence: Sentence) -> Node:
    """The tree without function tags, under ROOT. Traces and markup are still there."""
    tree = sentence.brackets
    assert tree is not None
    path: list[Node] = []
    for index, depth in tree.walk():
        if index < 0:
            node = Node(base_label(tree.tags[~index] or ""), word=sentence.columns.form[~index])
        else:
            node = Node(base_label(tree.labels[index]) if depth else "ROOT")
        if depth:
            path[depth - 1].children.append(node)
        path[depth:] = [node]
    return path[0]


# Words and tags


def restore_words(root: Node) -> None:
    for node in root.phrases():
        if node.label in TAGS and node.shape() == "-NONE-":  # a literal asterisk
            node.label, node.word, node.children = "NFP", node.children[0].word, []
    for leaf in root.leaves():
        if leaf.label == "CODE" and leaf.word in BRACKETS:
            leaf.label, leaf.word = BRACKETS[leaf.word]
        for written, meant in SPELLINGS.items():
            leaf.word = leaf.word.replace(written, meant)
        leaf.label = OTHER_TAGS.get(leaf.label, leaf.label)


def remove(root: Node, unwanted: Callable[[Node], bool]) -> None:
    """Take out these nodes, and the phrases that this empties."""
    for node in root.phrases():
        node.children = [c for c in node.children if (c.word or c.children) and not unwanted(c)]


def remove_references(root: Node) -> None:
    """A speaker's name before a line goes, as does a link; other REF phrases lose their node.

    The tweets have the word "url" in the place of some links.
    """
    for node in root.phrases():
        for child in [child for child in node.children if child.label == "REF"]:
            if _is_name_or_link(root, child):
                child.children.clear()
            node.unwrap(child)
    remove(root, lambda node: node.word == "url" and node.label == "ADD")
    leaves = root.leaves()
    loose = {leaf for leaf in leaves[:1] + leaves[-1:] if leaf.label == ","}
    loose |= {leaf for leaf in leaves[:1] if leaf.label in (":", ".")}
    remove(root, loose.__contains__)


def _is_name_or_link(root: Node, reference: Node) -> bool:
    own, leaves = reference.leaves(), root.leaves()
    last = [leaf for leaf in leaves if leaf.label not in PUNCTUATION][-1:]
    is_link = all(leaf.label == "ADD" for leaf in own)
    return bool(own) and (own[0] is leaves[0] or (is_link and own[-1:] == last))


def tag_quotes(root: Node) -> None:
    """Decide which quotation marks open and which close, in a sentence that may hold one alone."""
    leaves = root.leaves()
    is_open = {False: False, True: False}  # for double and for single marks
    for index, leaf in enumerate(leaves):
        if leaf.label not in ('"', "''"):
            continue
        single = leaf.word in ("'", "`", "\u2018", "\u2019")
        before, after = leaves[:index], leaves[index + 1 :]
        if leaf.word[0] in "`\u2018\u201c" or all(b.label in ("``", "-LRB-") for b in before):
            opens = True
        elif is_open[single] or all(a.label in PUNCTUATION | {'"'} for a in after):
            opens = False
        else:
            ends_speech = before[-1].word[-1] in ",.?!" and before[-1].label in (",", ".")
            introduced = len(before) > 1 and before[-2].label.startswith("VB")
            paired = sum(a.word == leaf.word for a in after) % 2
            opens = bool(paired or not ends_speech or (introduced and before[-1].word == ","))
        leaf.label, is_open[single] = "``" if opens else "''", opens
        leaf.word = {"``": '"', "''": '"', "`": "'"}.get(leaf.word, leaf.word)


def retag(root: Node) -> None:
    """Follow EWT where the tags differ."""
    for node in root.phrases():
        for leaf in node.children:
            word = leaf.word.lower()
            leaf.label = WORD_TAGS.get((word, leaf.label), leaf.label)
            if leaf.label == "NN" and _NUMBER.fullmatch(word):
                leaf.label = "CD"
            elif leaf.label == "RP" and node.label in ("ADVP", "ADJP"):
                leaf.label = "RB"
            elif leaf.label == "," and word and not word.strip("?!"):
                leaf.label = "."
    for first, second in pairwise(root.leaves()):
        if tags := PAIR_TAGS.get((first.word.lower(), second.word.lower())):
            first.label, second.label = tags


# Phrases


def flatten_complements(root: Node) -> None:
    """A complement is the sister of its head word. Traces tell a relative clause from one."""
    for node in root.phrases():
        content = node.content()
        if len(content) < 2 or content[0].label != node.label:
            continue
        head, after = content[:2]
        if node.label == "NP":
            is_clause = after.label == "S" or (after.label == "SBAR" and "WH" not in after.shape())
            is_noun = head.shape().endswith(("NN", "NNS")) and node.children[:2] == [head, after]
            if is_clause and is_noun:
                node.unwrap(head)
                if len(content) > 2:
                    end = node.children.index(after) + 1
                    node.children[:end] = [Node("NP", node.children[:end])]
        elif node.label in ("ADJP", "ADVP") and after.label in ("PP", "S", "SBAR", "NP"):
            compares = after.text().startswith(("than ", "as "))
            graded = head.text().startswith(("too ", "so ")) and after.label != "PP"
            is_degree = graded or head.text().endswith(" enough")
            if not (compares or is_degree) and head.content() and head.content()[-1].word:
                node.unwrap(head)


def split_partitives(root: Node) -> None:
    """(NP (QP one of) the boys) is (NP (NP one) (PP of (NP the boys)))."""
    split: set[Node] = set()
    for node in root.phrases():
        if node.label not in ("NP", "WHNP") or len(node.children) < 2:
            continue
        first, *rest = node.children
        if first in split and node.shape() in ("NP SBAR", "NP PP", "NP VP", "NP ADJP"):
            part, whole = first.children
            whole.children[1:] = [Node("NP", [*whole.children[1:], *rest])]
            node.children = [part, whole]
            split.add(node)
        elif first.label == "QP" and first.children[1:] and _is_of(first.children[-1]):
            *amount, of = first.children
            counted = rest[0] if len(rest) == 1 and not rest[0].word else Node("NP", rest)
            if counted.label == "NML":
                counted.label = "NP"
            elif counted.label not in ("NP", "WHNP", "SBAR", "S"):
                counted = Node("NP", rest)
            if node.label == "WHNP" and counted.shape() in ("WP", "WDT"):
                counted.label = "WHNP"
            link = "WHPP" if counted.label == "WHNP" else "PP"
            node.children = [Node("NP", amount), Node(link, [of, counted])]
            split.add(node)


def _is_of(node: Node) -> bool:
    return node.word.lower() in ("of", "o'")


def relabel(root: Node) -> None:
    """Small differences, each within one phrase."""
    for node in root.phrases():
        shape = node.shape()
        if node.label == "SINV" and shape == "ADJP SBAR":  # make sure that ...
            node.label = "S"
        elif node.label == "ADVP" and shape == "RB RB" and node.text() == "of course":
            of, course = node.content()
            node.label, of.label = "PP", "IN"
            course.label, course.children = "NP", [Node("NN", word=course.word)]
            course.word = ""
        elif node.label == "NP" and _is_date(node):
            day, comma, year, *time = node.children
            day.label = "NP"
            node.children = [day, comma, Node("NP", [year]), *([Node("NP", time)] if time else [])]
        elif node.label == "UCP" and "CC" not in shape and CLAUSES & {*shape.split()}:
            node.label = "S"
        for child in node.content():
            is_price = child.label == "QP" and child.shape() == "$ CD"
            if is_price or (child.label in ("QP", "RRC") and len(child.content()) == 1):
                node.unwrap(child)
            elif child.label == "CONJP" and child.text() in ("and then", "but then", "and thus"):
                child.children[-1] = Node("ADVP", child.children[-1:])
                node.unwrap(child)
            elif child.label == "LST" and not any(map(str.isalnum, child.text())):  # a bullet
                for leaf in child.leaves():
                    leaf.label = "NFP"
                node.unwrap(child)
        if node.label == "NP" and shape == "$ QP" and len(node.children) == 2:
            node.children[1].children.insert(0, node.children.pop(0))
    if root.shape() == "FRAG" and root.content()[0].shape() in ("NP", "INTJ", "VP", *CLAUSES):
        root.unwrap(root.content()[0])
    if root.shape() == "VP":
        root.children = [Node("S", root.children)]


def _is_date(node: Node) -> bool:
    """(NP (NML May 4) , 2001), perhaps with a time of day after it."""
    if len(node.children) < 3 or node.children[3:4] != node.content()[2:3]:
        return False
    day, comma, year = node.children[:3]
    is_day = day.label == "NML" and day.shape() in ("NNP CD", "NNP JJ", "NNP NN")
    return is_day and comma.word == "," and year.word.isdigit()


def open_parentheses(root: Node) -> None:
    """PRN is for clauses. Another phrase in brackets is adjoined to the noun phrase before it."""
    for node in root.phrases():
        for child in node.content():
            if child.label != "PRN" or child.shape() not in ("NP", "PP", "ADJP", "ADVP", "VP"):
                continue
            before = node.children[: node.children.index(child)]
            is_last = child is node.content()[-1]
            node.unwrap(child)
            while before and before[-1].label in PUNCTUATION:
                before.pop()
            if node.label == "NP" and is_last and before and before[-1].word:
                node.children[: len(before)] = [Node("NP", before)]


def merge_repeated_nodes(root: Node) -> None:
    for node in root.phrases():
        if len(node.children) == 1 and node.shape() == node.label != "NP":
            node.unwrap(node.children[0])


# Punctuation


def raise_punctuation(root: Node) -> None:
    """No phrase but the top one starts or ends with punctuation."""
    for node in root.phrases():
        children: list[Node] = []
        for child in node.children:
            content = child.content()
            if content:
                inner = child.children
                start, end = inner.index(content[0]), inner.index(content[-1]) + 1
                children += [*inner[:start], child, *inner[end:]]
                child.children = inner[start:end]
            else:
                children += child.children or [child]
        node.children = children
    if len(content := root.content()) == 1 and not content[0].word:
        root.unwrap(content[0])
        root.children = [Node(content[0].label, root.children)]


def pair_punctuation(root: Node) -> None:
    """A bracket or quotation mark joins its partner's phrase, if it stands at that one's edge."""
    leaves = root.leaves()
    parents = {child: node for node in root.phrases() for child in node.children}
    waiting: dict[str, list[int]] = {"``": [], "-LRB-": []}
    for end, closer in enumerate(leaves):
        if closer.label in waiting:
            waiting[closer.label].append(end)
        openers = waiting.get({"''": "``", "-RRB-": "-LRB-"}.get(closer.label, ""))
        if not openers:
            continue
        start = openers.pop()
        opener = leaves[start]
        left, right = parents[opener], parents[closer]
        if left is not right and left.leaves()[-1] is leaves[end - 1]:
            right.children.remove(closer)
            left.children.append(closer)
        elif left is not right and right.leaves()[0] is leaves[start + 1]:
            left.children.remove(opener)
            right.children.insert(0, opener)


def enclose_punctuation(root: Node) -> None:
    """PRN and LST hold their brackets, and EDITED the dash that breaks it off."""
    for node in root.phrases():
        for child in node.content():
            if child.label not in ("PRN", "LST", "EDITED"):
                continue
            index = node.children.index(child)
            before, after = node.children[:index], node.children[index + 1 :]
            left, right = _reach(reversed(before), "-LRB-"), _reach(after, "-RRB-")
            if child.label == "EDITED":
                left, right = 0, int(bool(after) and after[0].word in ("-", "--"))
            elif not right or (child.label == "PRN" and not left):
                continue
            child.children = [*before[index - left :], *child.children, *after[:right]]
            node.children = [*before[: index - left], child, *after[right:]]


def _reach(nodes: Iterable[Node], tag: str) -> int:
    """How many of the nodes it takes to reach this tag across punctuation; 0 if it is not there."""
    marks = [node.label for node in takewhile(lambda node: node.label in PUNCTUATION, nodes)]
    return marks.index(tag) + 1 if tag in marks else 0


def convert(sentence: Sentence) -> Node:
    root = as_nodes(sentence)
    restore_words(root)
    remove(root, lambda node: node.label == "CODE" and "curly>" not in node.word)
    flatten_complements(root)
    remove(root, lambda node: node.label == "-NONE-")
    remove_references(root)
    tag_quotes(root)
    raise_punctuation(root)
    split_partitives(root)
    relabel(root)
    open_parentheses(root)
    raise_punctuation(root)
    merge_repeated_nodes(root)
    enclose_punctuation(root)
    pair_punctuation(root)
    retag(root)
    return root


# Choosing the trees


def fault(root: Node) -> str | None:
    """Why a converted tree is of no use for training, if so."""
    leaves = root.leaves()
    if not any(character.isalpha() for leaf in leaves for character in leaf.word):
        return "no words"
    if len(leaves) > MAX_WORDS:
        return "too long"
    for_dash = any(a.word == "?" and b.word.islower() for a, b in pairwise(leaves))
    if for_dash or any(map(_is_damaged, leaves)):
        return "lost characters"
    if any(node.label not in (TAGS if node.word else PHRASES) for node in root.nodes()):
        return "formulas, code and stray labels"
    odd = sum(leaf.label in ("SYM", "NFP", "ADD", "FW", "XX", "GW", "CD", "LS") for leaf in leaves)
    if 2 * odd >= len(leaves) or any(leaf.word in MARKUP for leaf in leaves):
        return "tables and markup"
    top, *others = root.children
    if others or top.word:
        return "no single top phrase"
    if any(a.label == a.word == "." and b.label not in PUNCTUATION for a, b in pairwise(leaves)):
        return "several sentences"
    if top.label == "FRAG" and [child.label for child in top.children[:2]] == ["NP", ":"]:
        return "headers"
    return None


def _is_damaged(leaf: Node) -> bool:
    """The source has a question mark for many a character outside ASCII."""
    if "?" not in leaf.word or leaf.label == "ADD":
        return "\ufffd" in leaf.word
    return leaf.label != "." or bool(_LOST_CHARACTER.search(leaf.word))


def key(words: Iterable[str]) -> str:
    """The same for sentences that differ only in case, punctuation and where words are split."""
    return "".join(filter(str.isalnum, "".join(words).lower()))


def select(
    sentences: Iterable[Sentence], held_out: set[str], counts: Counter[str]
) -> Iterator[Node]:
    """The converted trees that are kept. `counts` gets the number for each outcome."""
    seen: set[tuple[str, ...]] = set()
    for root in map(convert, sentences):
        words = tuple(leaf.word for leaf in root.leaves())
        outcome = fault(root)
        if not outcome and key(words) in held_out:
            outcome = "in dev or test data"
        elif not outcome and words in seen:
            outcome = "repeats"
        counts[outcome or "kept"] += 1
        if not outcome:
            seen.add(words)
            yield root


def read(name: str) -> Iterable[Sentence]:
    return read_sentences(locate(f"$ARCSPAN_DATA/{name}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file of trees")
    output = parser.parse_args().output
    counts: Counter[str] = Counter()
    try:
        sentences = (normalise(sentence) for name in HELD_OUT for sentence in read(name))
        held_out = {key(s.columns.form) for s in sentences if len(s) >= HELD_OUT_WORDS}
        lines = [root.spelled() + "\n" for root in select(read(SOURCE), held_out, counts)]
        output.write_text("".join(lines), encoding="utf-8")
    except (ArcspanError, OSError) as error:
        sys.exit(f"error: {error}")
    for outcome, count in counts.most_common():
        print(f"{count:7,} {outcome}", file=sys.stderr)


if __name__ == "__main__":
    main()
