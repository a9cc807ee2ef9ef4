"""The syntax tree of both pattern languages. Every part of a pattern is a condition on one node."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from arcspan.patterns.java_regex import Expression

ARC_END = "end"  # the symbol of the link from an arc to the word that it leads to


class Condition:
    """`binds` holds the names that it assigns to nodes, and `reads` those it refers back to."""

    @property
    def parts(self) -> tuple[Condition, ...]:
        return ()

    @cached_property
    def binds(self) -> frozenset[str]:
        return frozenset().union(*(part.binds for part in self.parts))

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset().union(*(part.reads for part in self.parts))


@dataclass(eq=False)
class Value(Condition):
    """The node's `attribute` is one of the `strings`, or matches one of the `regexes`.

    With `key`, the attribute is a list such as FEATS, and the value under that key is tested.
    """

    attribute: str
    strings: frozenset[str] = frozenset()
    regexes: tuple[Expression, ...] = ()
    whole: bool = False  # whether a regular expression must match all of the value
    category: bool = False  # whether function tags are ignored
    key: str | None = None


class Root(Condition):
    """The node is the top of its tree."""


@dataclass(eq=False)
class Name(Condition):
    """Names the node. If a `repeated` name is already bound, it must be bound to this node.

    With `label`, any node with the same label will do.
    """

    name: str
    repeated: bool
    label: bool = False

    def __post_init__(self) -> None:
        self.binds = frozenset({self.name})
        self.reads = self.binds if self.repeated else frozenset()


@dataclass(eq=False)
class Capture(Condition):
    """Gives the variable `name` the text of a group of `test`, which the node is known to meet.

    If a `repeated` variable already has a text, it must be this one. A variable's name starts
    with %, so that it is no node's.
    """

    test: Value
    group: int
    name: str
    repeated: bool

    def __post_init__(self) -> None:
        self.binds = frozenset({self.name})
        self.reads = self.binds if self.repeated else frozenset()


@dataclass(eq=False)
class BackReference(Condition):
    """The node is the named one or, with `label`, has its label."""

    name: str
    label: bool = False
    category: bool = False

    def __post_init__(self) -> None:
        self.reads = frozenset({self.name})


@dataclass(eq=False)
class Link(Condition):
    """Some node in the relation `symbol` to this one meets `target`.

    `numbers` are the i of `<i` or the limits of `x,y>>`. `via` is the C of `<+(C)`, or the test of
    a dependency's label. With `to_arc`, the target is the last arc on the way, and not its word.
    """

    symbol: str
    target: Condition
    numbers: tuple[int, ...] = ()
    via: Condition | None = None
    to_arc: bool = False

    @property
    def parts(self) -> tuple[Condition, ...]:
        return (self.target,)


@dataclass(eq=False)
class _Group(Condition):
    members: tuple[Condition, ...] = ()

    @property
    def parts(self) -> tuple[Condition, ...]:
        return self.members


class AllOf(_Group):
    """Every member holds; with no members, this is any node."""


class AnyOf(_Group):
    """Some member holds."""


@dataclass(eq=False)
class _Wrapper(Condition):
    inner: Condition

    @property
    def parts(self) -> tuple[Condition, ...]:
        return (self.inner,)


class Not(_Wrapper):
    """The inner condition has no match."""


class Maybe(_Wrapper):
    """Always holds, and binds the inner condition's names where that one matches."""


def all_of(*members: Condition) -> Condition:
    flat = [part for each in members for part in (each.parts if type(each) is AllOf else [each])]
    return flat[0] if len(flat) == 1 else AllOf(tuple(flat))


def any_of(*members: Condition) -> Condition:
    return members[0] if len(members) == 1 else AnyOf(members)
