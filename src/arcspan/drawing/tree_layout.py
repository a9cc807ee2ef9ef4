"""Where the nodes of a phrase tree go, and how a tree that is too wide is cut into parts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate

from arcspan.document import Tree

LABEL_ROW, GAP = 19, 12
LEAST_DROP, MOST_DROP, SLOPE = 22, 90, 0.13  # the height of the branches between two rows
_LEAST_PART = 0.3  # of the width: a narrower phrase does not get a part to itself


@dataclass(slots=True, eq=False)
class Box:
    """The space that a subtree takes. `left` is relative to its parent until the layout ends.

    A box with a `part` stands in for that one, which is drawn apart. A `continued` box holds the
    later children of its node. `span` is the range of the words below.
    """

    tree: Tree
    span: tuple[int, int]
    children: list[Box] = field(default_factory=list)
    part: Box | None = None
    continued: bool = False
    own_width: float = 0
    depth: int = 0
    width: float = 0
    left: float = 0
    centre: float = 0
    top: float = 0

    @property
    def x(self) -> float:
        return self.left + self.centre


Measure = Callable[[Box], float]  # the width of what a box itself shows


def lay_out_parts(tree: Tree, measure: Measure, width: float) -> list[list[Box]]:
    """The boxes of each part in preorder. A part follows the one that refers to it."""
    boxes: list[Box] = []
    above: list[Box] = []
    for node, depth in tree.walk():
        boxes.append(Box(node, node.span))
        above[depth:] = boxes[-1:]
        if depth:
            above[depth - 1].children.append(boxes[-1])
    for box in reversed(boxes):
        _arrange(box, measure)
        while box.width > width and _cut(box, measure, width):
            _arrange(box, measure)
    parts, pending = [], boxes[:1]
    while pending:
        parts.append(_placed(pending.pop()))
        pending += [box.part for box in reversed(parts[-1]) if box.part]
    return parts


def _arrange(box: Box, measure: Measure) -> Box:
    """Put the children side by side, under the box's own label."""
    box.own_width, edge = measure(box), 0.0
    for child in box.children:
        child.left, edge = edge, edge + child.width + GAP
    middle = sum(child.x for child in box.children) / max(len(box.children), 1)
    box.centre = max(middle, box.own_width / 2)
    for child in box.children:
        child.left += box.centre - middle
    box.width = max(edge - GAP + box.centre - middle, box.centre + box.own_width / 2)
    return box


def _cut(box: Box, measure: Measure, width: float) -> bool:
    """Move the widest phrase below a box, or else its last children, to a part of their own."""

    def stand_in(part: Box) -> Box:
        return _arrange(Box(part.tree, part.span, part=part, continued=part.continued), measure)

    children = box.children
    widest = max((x for x in children if x.children), key=lambda x: x.width, default=None)
    if widest and widest.width > max(width * _LEAST_PART, stand_in(widest).width):
        children[children.index(widest)] = stand_in(widest)
        return True
    if len(children) < 3:
        return False
    edges = accumulate(child.width + GAP for child in reversed(children[1:]))
    moved = children[-max(sum(edge - GAP <= width for edge in edges), 2) :]
    rest = Box(box.tree, (moved[0].span[0], moved[-1].span[1]), moved, continued=True)
    children[-len(moved) :] = [stand_in(_arrange(rest, measure))]
    return True


def _placed(root: Box) -> list[Box]:
    """The boxes of one part in preorder, with `left` and `top` measured in its figure."""
    root.left, boxes, pending = 0, [], [root]
    while pending:
        boxes.append(box := pending.pop())
        for child in reversed(box.children):
            child.left, child.depth = child.left + box.left, box.depth + 1
            pending.append(child)
    _set_tops(boxes)
    return boxes


def _set_tops(boxes: list[Box]) -> None:
    """Leave more space under a row with wide branches, so that they stay apart."""
    drops: list[float] = [LEAST_DROP] * (max(box.depth for box in boxes) + 1)
    for box in boxes:
        if box.children:
            reach = max(box.x - box.children[0].x, box.children[-1].x - box.x)
            drops[box.depth] = max(drops[box.depth], min(round(reach * SLOPE), MOST_DROP))
    tops = list(accumulate((LABEL_ROW + drop for drop in drops), initial=0))
    for box in boxes:
        box.top = tops[box.depth]
