"""A sentence in the terminal: its text, then each tree that it has.

A dependency tree is a table with a row for each word and its arcs in the left margin. A
constituency tree is an indented outline.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, groupby, zip_longest

from arcspan.document import Sentence, Tree
from arcspan.document.ranking import heading
from arcspan.drawing.cells import fit, neutralise, pad, width
from arcspan.drawing.graph import graph_changes

MOST_TRACKS = 20  # a track is one column of the margin, in which an arc runs vertically
WORD_CELLS = 30
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_STROKES = " │││─╯╮┤─╰╭├─┴┬┼"  # indexed by the sum of a cell's directions
DEEPEST_INDENT = 24
_LABEL_CELLS = 30

Branch = Tree | list[Tree]  # a phrase, or a run of words with their tags


def draw_sentence(
    sentence: Sentence, columns: int = 100, *, confidence: bool = False, enhanced: bool = False
) -> str:
    """Plain text, wrapped to `columns` cells where possible. The sentence's text is not wrapped.

    With `enhanced`, a column lists how the graph in DEPS differs from the tree.
    """
    words, tree = sentence.columns, sentence.constituency
    blocks = [[*heading(sentence), neutralise(sentence.text)]] if len(sentence) else []
    annotated = any(head is not None for head in words.head) or any(words.upos)
    if len(sentence) and (annotated or tree is None or sentence.entities):
        blocks.append(_dependency_table(sentence, columns, confidence, enhanced))
    if tree is not None:
        blocks.append(_constituency_outline(tree, columns, confidence))
    return "\n".join("\n".join(block) + "\n" for block in blocks)


def _dependency_table(
    sentence: Sentence, columns: int, confidence: bool, enhanced: bool
) -> list[str]:
    """The table's lines. Empty columns are left out, and features wrap to fit in `columns`."""
    words = sentence.columns
    numbers = sentence.confidences if confidence else None
    brackets, sides = _entity_brackets(sentence, confidence)
    arcs = _changed_arcs(sentence) if enhanced else []
    fields: dict[str, Sequence[str | None]] = {
        "word": words.form,
        "entity": brackets,
        "id": [str(number) for number in range(1, len(sentence) + 1)],
        "head": [None if head is None else str(head) for head in words.head],
        "relation": words.deprel,
        "conf.": [None if number is None else f"{number:.2f}" for number in numbers or []],
        "enhanced": [each[0] if each else "" for each in arcs],
        "lemma": words.lemma,
        "upos": words.upos,
        "xpos": words.xpos,
    }
    table = [[""] * (len(sentence) + 1)]
    sizes = {}
    for title, values in fields.items():
        if any(values):
            cells = [title, *(fit(value or "", WORD_CELLS) for value in values)]
            wrapped = chain.from_iterable(arcs) if title == "enhanced" else ()
            sizes[title] = max(map(width, chain(cells, wrapped))) + 2
            table.append([pad(cell, sizes[title]) for cell in cells])
    header, *rows = map("".join, zip(*table, strict=True))
    margin = _margin(words.head) or [("", "")] * len(rows)
    indent = len(margin[0][0])
    room = max(columns - indent - len(header), 20)
    lines = [" " * indent + header + "features" * any(words.feats)]
    for index, ((beside, below), row) in enumerate(zip(margin, rows, strict=True)):
        first, *others = _wrap_features(words.feats[index], room)
        lines.append(beside + row + first)
        for arc, other in zip_longest(arcs[index][1:] if arcs else (), others, fillvalue=""):
            more = {"entity": sides[index], "enhanced": arc}
            blank = "".join(pad(more.get(title, ""), size) for title, size in sizes.items())
            lines.append(below + blank + other)
    return [line.rstrip() for line in lines]


def _entity_brackets(sentence: Sentence, confidence: bool) -> tuple[list[str], list[str]]:
    """For each word, its part of a labelled bracket, and the part beside its wrapped lines."""
    brackets, sides = [""] * len(sentence), [""] * len(sentence)
    for entity in sentence.entities:
        label = fit(entity.type or "", WORD_CELLS - 7)
        if confidence and entity.confidence is not None:
            label += f" {entity.confidence:.2f}"
        last = entity.end - 1
        brackets[entity.start : last] = sides[entity.start : last] = "│" * (last - entity.start)
        brackets[last] = "╯"
        brackets[entity.start] = f"╮ {label}" if entity.start < last else f"] {label}"
    return brackets, sides


def _changed_arcs(sentence: Sentence) -> list[list[str]]:
    """For each word, its arc's new label, the arc if it is dropped (-), and added arcs (+)."""
    relabelled, dropped, added = graph_changes(sentence)
    words = sentence.columns
    arcs: list[list[str]] = [[] for _ in words.form]
    for index, label in relabelled.items():
        arcs[index].append(label)
    for index in dropped:
        arcs[index].append(f"-{words.head[index]}:{words.deprel[index] or '_'}")
    for index, head, label in added:
        arcs[index].append(f"+{0 if head is None else head + 1}:{label}")
    return [[fit(arc, WORD_CELLS) for arc in each] for each in arcs]


def _wrap_features(features: str | None, room: int) -> list[str]:
    lines = [""]
    for feature in (features or "").split("|"):
        feature = fit(feature, room)
        if lines[-1] and width(lines[-1]) + width(feature) >= room:
            lines.append("")
        lines[-1] += " " * bool(lines[-1]) + feature
    return lines


def _tracks(heads: Sequence[int | None]) -> list[tuple[int, int, list[int]]] | None:
    """`(track, head, dependents)` for each word that has dependents. Words count from 0.

    All arcs of one head share a track, outside the tracks of its descendants. None if the heads
    have a cycle or need too many tracks.
    """
    below: dict[int, list[int]] = {}
    for word, head in enumerate(heads):
        below.setdefault((head or 0) - 1, []).append(word)
    order = list(below.get(-1, []))
    for word in order:
        order += below.get(word, [])
    if len(order) < len(heads):
        return None
    taken = [0] * len(heads)
    tracks = []
    for head in reversed(order):
        if dependents := below.get(head):
            top, end = min(head, dependents[0]), max(head, dependents[-1]) + 1
            track = max(taken[top:end])
            if track == MOST_TRACKS:
                return None
            taken[top:end] = [track + 1] * (end - top)
            tracks.append((track, head, dependents))
    return tracks


def _margin(heads: Sequence[int | None]) -> list[tuple[str, str]] | None:
    """For each word, the margin of its row, and the margin of the row's wrapped lines."""
    tracks = _tracks(heads)
    if tracks is None or all(head is None for head in heads):
        return None
    count = max((track + 1 for track, _, _ in tracks), default=0)
    grid = [[0] * (count + 1) for _ in heads]  # track 0 is next to the words
    reach = [count + 1 if head == 0 else 0 for head in heads]
    for track, head, dependents in tracks:
        for row in range(min(head, dependents[0]), max(head, dependents[-1])):
            grid[row][track] |= _DOWN
            grid[row + 1][track] |= _UP
        for row in (head, *dependents):
            grid[row][track] |= _RIGHT
            reach[row] = max(reach[row], track)
    margin = []
    for cells, length, parent in zip(grid, reach, heads, strict=True):
        for track in range(length):
            if cells[track] != _UP | _DOWN:  # at a crossing, the vertical line stays unbroken
                cells[track] |= _LEFT | _RIGHT
        beside = "".join(_STROKES[cell] for cell in reversed(cells))
        tip = "► " if parent is not None else "─ " if cells[0] & _RIGHT else "  "
        under = "".join("│" if cell & _DOWN else " " for cell in reversed(cells))
        margin.append((beside + tip, under + "  "))
    return margin


def _constituency_outline(tree: Tree, columns: int, confidence: bool = False) -> list[str]:
    """The outline's lines. Past `DEEPEST_INDENT` levels, a number gives the depth instead."""
    lines: list[str] = []
    top: Branch = tree if tree.children or not tree.words else [tree]
    pending: list[tuple[Branch, int, str, str]] = [(top, 0, "", "")]
    while pending:
        branch, depth, lead, under = pending.pop()
        if isinstance(branch, list):
            lines += _wrap_words(branch, lead, under, columns)
            continue
        label = fit(branch.label, _LABEL_CELLS) or "()"
        if confidence and branch.confidence is not None:
            label += f" {branch.confidence:.2f}"
        branches = _branches(branch)
        if len(branches) == 1 and isinstance(words := branches[0], list):
            lines += _wrap_words(
                words, f"{lead}{label}  ", under + " " * (width(label) + 2), columns
            )
            continue
        lines.append(lead + label)
        for position, child in enumerate(reversed(branches)):
            if depth >= DEEPEST_INDENT:
                pending.append((child, depth + 1, f"{under}[{depth + 1}] ", under))
            else:
                joint, bar = ("├─ ", "│  ") if position else ("╰─ ", "   ")
                pending.append((child, depth + 1, under + joint, under + bar))
    return lines


def _branches(phrase: Tree) -> list[Branch]:
    branches: list[Branch] = []
    for words, group in groupby(phrase.children, lambda node: not node.children):
        nodes = list(group)
        branches += [nodes] if words else nodes
    return branches


def _wrap_words(nodes: list[Tree], lead: str, under: str, columns: int) -> list[str]:
    room = max(columns - width(lead), 30)
    lines = [""]
    for node in nodes:
        tag = f"/{fit(node.label, 15)}" if node.label else ""
        item = fit(node.words[0].text, min(room - width(tag), 60)) + tag
        if lines[-1] and width(lines[-1]) + width(item) >= room:
            lines.append("")
        lines[-1] += " " * bool(lines[-1]) + item
    return [lead + lines[0], *(under + line for line in lines[1:])]
