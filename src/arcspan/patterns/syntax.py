"""The grammar that Tregex and Semgrex share: names, regular expressions and Boolean operators."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from arcspan.document import UsageError
from arcspan.drawing.cells import neutralise, width
from arcspan.patterns.conditions import Capture, Condition, Maybe, Name, Not, Value, all_of, any_of
from arcspan.patterns.java_regex import BadExpression, Expression, compile_java

MOST_NESTING = 50
MOST_UNROLLED = 50_000  # characters: the regex library writes out counted repeats as it compiles
_CONTEXT = 60  # characters shown on each side of a fault
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
ANYTHING = compile_java("(?s).*")


class PatternError(UsageError):
    """A pattern that cannot be read. Its message ends with the pattern and a caret."""

    def __init__(self, cause: str, pattern: str, position: int) -> None:
        super().__init__(cause, pattern, position)
        self.cause, self.pattern, self.position = cause, pattern, position

    def __str__(self) -> str:
        line, at = re.sub(r"\s", " ", self.pattern), self.position
        before = neutralise("…" * (at > _CONTEXT) + line[max(0, at - _CONTEXT) : at])
        after = neutralise(line[at : at + _CONTEXT] + "…" * (len(line) > at + _CONTEXT))
        return f"{self.cause}\n  {before}{after}\n  {' ' * width(before)}^"


class Grammar(ABC):
    """A recursive-descent parser for one pattern. `MOST_NESTING` bounds its recursion."""

    RELATION_START: str  # a regular expression
    UNSUPPORTED: tuple[tuple[str, str], ...]  # how each construct starts, and what it is called

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.names: list[str] = []
        self.relation_names: list[str] = []
        self.needs_tree = self.needs_entities = False
        self._variables: set[str] = set()
        self._depth = 0
        self._negated = False

    @abstractmethod
    def pattern(self) -> Condition: ...

    @abstractmethod
    def node(self) -> Condition:
        """A node without its relations, or anything in round brackets."""

    @abstractmethod
    def relation(self) -> Condition:
        """A relation's symbol and the node after it."""

    def read(self) -> Condition:
        condition = self.pattern()
        if self.peek("."):
            self.unexpected("a relation or the end of the pattern")
        return condition

    def peek(self, expression: str, *, adjacent: bool = False) -> re.Match[str] | None:
        """Match what comes next, skipping white space first unless `adjacent`."""
        start = self.position if adjacent else self.next_start()
        return re.compile(expression, re.DOTALL).match(self.text, start)

    def take(self, expression: str, *, adjacent: bool = False) -> re.Match[str] | None:
        if found := self.peek(expression, adjacent=adjacent):
            self.position = found.end()
        return found

    def next_start(self) -> int:
        start = self.position
        while self.text[start : start + 1].isspace():
            start += 1
        return start

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        raise PatternError(cause, self.text, self.next_start() if position is None else position)

    def refuse_unsupported(self) -> None:
        for start, name in self.UNSUPPORTED:
            if self.peek(start):
                self.fail(f"not supported: {name}")

    def unexpected(self, wanted: str) -> NoReturn:
        self.refuse_unsupported()
        found = self.peek(r"\w{1,20}|.")
        self.fail(
            f"expected {wanted}, " + (f"not {found[0]!r}" if found else "but the pattern ends")
        )

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MOST_NESTING:
            self.fail(f"the pattern is nested past the limit of {MOST_NESTING} levels")
        yield
        self._depth -= 1

    @contextmanager
    def brackets(self, opening: re.Match[str]) -> Iterator[None]:
        """Read what an opening bracket holds, and then the bracket that closes it."""
        with self.nested():
            yield
        closer = _CLOSERS[opening[0][0]]
        if not self.peek("."):
            self.fail(f"this {opening[0][0]} is not closed", opening.start())
        if not self.take(re.escape(closer)):
            self.unexpected(repr(closer))

    def regular_expression(self, flags: int = 0) -> Expression | None:
        if not self.peek("/"):
            return None
        found = self.take(r"/((?:\\.|[^/\\])*+)/")
        if found is None:
            self.fail("this regular expression has no closing /")
        text = found[1].replace(r"\Q\E", "")  # an empty quotation could hide a count
        counts = re.findall(r"\{([\d\s]*\d)", re.sub(r"\\[xpPN]\{", "", text))
        repeats = math.prod(int("".join(count.split()).lstrip("0")[:9] or 1) for count in counts)
        if repeats > 100 and repeats * len(found[1]) > MOST_UNROLLED:
            self.fail("the counted repeats of this regular expression are too large", found.start())
        if "#" in text and re.search(r"\(\?[\w-]*x", text):  # so could a comment
            self.fail("not supported: comments in a regular expression", found.start())
        try:
            return compile_java(found[1], flags)
        except BadExpression as error:
            self.fail(error.cause, found.start(1) + error.position)

    def variable_groups(self, test: Value, literal: bool) -> list[Capture]:
        """Each `#1%name` after a test. For a `literal` one, every group is the whole value."""
        captures = []
        while found := self.take(r"#\s*([0-9]{1,9})\s*%"):
            group = 0 if literal else int(found[1])
            for source, compiled in test.regexes:
                if compiled.groups < group:
                    cause = f"/{source}/ has no group {group}; #0 is all that it matches"
                    self.fail(cause, found.start())
            name = "%" + self.identifier()[0]
            captures.append(Capture(test, group, name, name in self._variables))
            self._variables.add(name)
        return captures

    def quoted(self) -> str | None:
        found = self.take(r'"((?:\\.|[^"\\])++)"')
        return re.sub(r'\\(["\\])', r"\1", found[1]) if found else None

    def identifier(self) -> re.Match[str]:
        return self.take(r"\w+(?:-\w+)*") or self.unexpected("a name")

    def name(self) -> list[Condition]:
        """The `=name` after a node, if it has one."""
        self.refuse_unsupported()
        if not self.take("=(?!=)"):
            return []
        return [self.given_name(relation=False)]

    def given_name(self, relation: bool) -> Name:
        """The name after the `=` of a node or a relation."""
        found = self.identifier()
        own, others = self.names, self.relation_names
        if relation:
            own, others = others, own
        if found[0] in others:
            self.fail(f"{found[0]} cannot name both a node and a relation", found.start())
        repeated = found[0] in own
        if not repeated:
            if self._negated:
                what = "a negated relation" if relation else "a node under a negated relation"
                self.fail(f"{what} cannot be named", found.start())
            own.append(found[0])
        return Name(found[0], repeated, label=relation)

    def known_name(self) -> str:
        found = self.identifier()
        if found[0] not in self.names:
            self.fail(f"no node before this one is named {found[0]}", found.start())
        return found[0]

    def node_with_relations(self) -> Condition:
        """A node with its relations."""
        node = self.node()
        return all_of(node, self._alternatives()) if self._relation_follows() else node

    def _relation_follows(self, after: str = "") -> bool:
        return bool(self.peek(rf"{after}[\s!?(\[]*+(?:{self.RELATION_START})"))

    def _alternatives(self) -> Condition:
        options = [self._conjunction()]
        while self._relation_follows(after=r"\|"):
            self.take(r"\|")
            options.append(self._conjunction())
        return any_of(*options)

    def _conjunction(self) -> Condition:
        members = [self._modified()]
        while self.take("&") or self._relation_follows():
            members.append(self._modified())
        return all_of(*members)

    def _modified(self) -> Condition:
        if self.take("!"):
            before, self._negated = self._negated, True
            with self.nested():
                inner = self._modified()
            self._negated = before
            return Not(inner)
        return Maybe(self._grouped()) if self.take(r"\?") else self._grouped()

    def _grouped(self) -> Condition:
        if opening := self.take(r"[(\[]"):
            with self.brackets(opening):
                return self._alternatives()
        self.refuse_unsupported()
        return self.relation()
