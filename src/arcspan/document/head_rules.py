"""Which child heads a phrase, by the rules of Collins (1999) as Tregex applies them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from arcspan.document.tree import Brackets

# A category ends at the first separator, unless the label starts with one, as -LRB- does.
_CATEGORY = re.compile(r"([-=|#^~_\[])(?:[^-=|#^~_\[]+\1?)?[^-=|#^~_\[]*|[^-=|#^~_\[]*")

# Each category is looked for in turn, from the side last named; those joined by | at once.
# A phrase that has none of them is headed by its outermost child on the side last named.
_NOUN_PHRASE = "right NN|NNP|NNPS|NNS|NX|POS|JJR left NP right $|ADJP|PRN CD JJ|JJS|RB|QP"
_TABLE = {
    "ADJP": "left NNS QP NN $ ADVP JJ VBN VBG ADJP JJR NP JJS DT FW RBR RBS SBAR RB",
    "ADVP": "right RB RBR RBS FW ADVP TO CD JJR JJ IN NP JJS NN",
    "CONJP": "right CC RB IN",
    "FRAG": "right",
    "LST": "right LS :",
    "NAC": "left NN NNS NNP NNPS NP NAC EX $ CD QP PRP VBG JJ JJS JJR ADJP FW",
    "NML": _NOUN_PHRASE,  # newer than Collins's table; Tregex stops with an error at it
    "NP": _NOUN_PHRASE,
    "PP": "right IN TO VBG VBN RP FW",
    "PRT": "right RP",
    "QP": "left $ IN NNS NN JJ RB DT CD NCD QP JJR JJS",
    "RRC": "right VP NP ADVP ADJP PP",
    "S": "left TO IN VP S SBAR ADJP UCP NP",
    "SBAR": "left WHNP WHPP WHADVP WHADJP IN DT S SQ SINV SBAR FRAG",
    "SBARQ": "left SQ S SINV SBARQ FRAG",
    "SINV": "left VBZ VBD VBP VB MD VP S SINV ADJP NP",
    "SQ": "left VBZ VBD VBP VB MD VP SQ",
    "UCP": "right",
    "VP": "left TO VBD VBN MD VBZ VB VBG VBP AUX AUXG VP ADJP NN NNS NP",
    "WHADJP": "left CC WRB JJ ADJP",
    "WHADVP": "right CC WRB",
    "WHNP": "left WDT WP WP$ WHADJP WHPP WHNP",
    "WHPP": "right IN TO FW",
    "X": "right",
    "XS": "right IN",
}

# A head that was found by its category and follows a conjunction gives way to the child before
# the conjunction, unless that is a tag for punctuation.
CONJUNCTIONS = frozenset({"CC", "CONJP"})
PUNCTUATION = frozenset({"''", "``", "-LRB-", "-RRB-", "(", ")", ".", ":", ","})


class Preference(NamedTuple):
    """The child of the lowest `rank` wins. Of several, `side` 1 takes the first and -1 the last."""

    rank: int
    side: int


class HeadRule(NamedTuple):
    listed: Mapping[str, Preference]  # by the child's category
    other: Preference


def _read_rule(text: str) -> HeadRule:
    listed: dict[str, Preference] = {}
    side, steps = 1, text.split()
    for rank, step in enumerate(steps):
        if step in ("left", "right"):
            side = 1 if step == "left" else -1
        else:
            listed |= dict.fromkeys(step.split("|"), Preference(rank, side))
    return HeadRule(listed, Preference(len(steps), side))


RULES = {category: _read_rule(text) for category, text in _TABLE.items()}
# Collins's rule for INTJ, NX and PRN. It also serves for the categories that Tregex stops at.
FIRST_CHILD = _read_rule("left")


def basic_category(label: str) -> str:
    """What Tregex's @ sees: NP in NP-SBJ-1, NP=2 and NP^S, and ADVP in ADVP|PRT."""
    found = _CATEGORY.match(label)
    assert found is not None
    return found[0]


def phrase_category(label: str) -> str:
    """The key in `RULES`. A node that binarising adds, such as @NP, has the rule of its phrase."""
    return basic_category(label).removeprefix("@")


def _head_child(brackets: Brackets, phrase: int, children: Sequence[int]) -> int:
    rule = RULES.get(phrase_category(brackets.labels[phrase]), FIRST_CHILD)
    labels = [(brackets.tags[~x] or "") if x < 0 else brackets.labels[x] for x in children]
    categories = list(map(basic_category, labels))
    preferences = [rule.listed.get(category, rule.other) for category in categories]
    head = min(range(len(labels)), key=lambda i: (preferences[i].rank, preferences[i].side * i))
    coordinated = (
        head >= 2
        and categories[head] in rule.listed
        and categories[head - 1] in CONJUNCTIONS
        and not (children[head - 2] < 0 and labels[head - 2] in PUNCTUATION)
    )
    return children[head - 2 if coordinated else head]


def head_word_index(brackets: Brackets, node: int) -> int | None:
    """The word, counted from 0, that heads a node of `Brackets.walk`; None if it has no words."""
    if node < 0:
        return ~node
    children: dict[int, list[int]] = defaultdict(list)
    above: list[int] = []
    for below, depth in brackets.walk(node):
        if depth:
            children[above[depth - 1]].append(below)
        above[depth:] = [below]
    while node in children:
        node = _head_child(brackets, node, children[node])
    return ~node if node < 0 else None
