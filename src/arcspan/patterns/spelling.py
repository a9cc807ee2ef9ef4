"""Labels and words as Tregex has them once it has read a file of trees.

It turns -LRB- and -RRB- back into brackets in words but not in labels, so that a pattern finds
each bracket once. It also drops the old Penn Treebank's backslash before * and /.
"""

from __future__ import annotations

import re

import numpy as np

from arcspan.document.tree import ESCAPES, escape
from arcspan.patterns.nodes import Column
from arcspan.patterns.relations import Mask

_BRACKET = re.compile(r"[()\[\]{}]")
_BACKSLASH = re.compile(r"\\(?=[*/])")
_ROUND_NAME = re.compile(r"([-=])([LR])RB\1")
_ROUND = str.maketrans({bracket: ESCAPES[bracket] for bracket in "()"})


def _word(text: str) -> str:
    return _ROUND_NAME.sub(lambda found: "(" if found[2] == "L" else ")", text)


def as_in_tregex(labels: Column, leaves: Mask, escaped: bool) -> Column:
    """Unless `escaped`, other brackets answer to both spellings, since treebanks differ in them."""
    special = [
        index
        for index, value in enumerate(labels.values)
        if value
        and not value.isalnum()
        and ("RB" in value or "\\" in value or (not escaped and _BRACKET.search(value)))
    ]
    if not special:
        return labels
    values, aliases = list(labels.values), {}
    as_word = np.arange(len(values))
    for index in special:
        text = _BACKSLASH.sub("", values[index] or "")
        values[index], as_word[index] = text.translate(_ROUND), len(values)
        if not escaped and re.search(r"[\[\]{}]", text):
            aliases[index], aliases[len(values)] = escape(text), _word(escape(text))
        values.append(_word(text))
    return Column(values, np.where(leaves, as_word[labels.ids], labels.ids), aliases)
