"""Reading Tregex patterns (Levy and Andrew, 2006)."""

from __future__ import annotations

import re

from arcspan.patterns.conditions import (
    AllOf,
    BackReference,
    Condition,
    Link,
    Not,
    Root,
    Value,
    all_of,
    any_of,
)
from arcspan.patterns.java_regex import Expression, compile_java
from arcspan.patterns.syntax import ANYTHING, Grammar

_PLAIN = "< > << >> <<< <: >: <<: >>: <<, >>, <<- >>- . , .. ,, $ $+ $- $++ $-- == <= :".split()  # noqa: SIM905
_HEADS = ["<#", ">#", "<<#", ">>#"]
_SYNONYMS = {"$.": "$+", "$,": "$-", "$..": "$++", "$,,": "$--", "<<`": "<<-", ">>`": ">>-"}
_NUMBERED = {"<,": 1, ">,": 1, "<-": -1, ">-": -1, "<`": -1, ">`": -1}
_SYMBOL = "|".join(
    map(re.escape, sorted([*_PLAIN, *_HEADS, *_SYNONYMS, *_NUMBERED], key=len, reverse=True))
)
# A $ that no node follows belongs to the label, as in PRP$, and is not the sister relation.
_NO_NODE = r"\s*(?:[)\]|&;}?\[#]|==|\Z)|=\w|[\s!(]*[<>$]|\s[\s!(]*[.,:]"
_LABEL = rf"[^\s()/|@!#%&=?\[\]><~.,$:;{{}}]+(?:\$(?={_NO_NODE}))?"


class Tregex(Grammar):
    RELATION_START = r"[<>$.,:]|=="
    UNSUPPORTED = (
        (r"%", "TGrep2's % for sisters; write $"),
        (r"(?:<<?|>>?)'\s+[\w/(@!]", "TGrep2's ' for the last child; write <- or <<-"),
        (r'i@["/]', "TGrep2's i@; write /(?i)text/ to ignore case"),
        (r"@\s+\w+\s.*;", "macros"),
        (r"(?:<<|>>)\d", "a number after << or >>"),
        (r"\{", "a Semgrex node in a Tregex pattern"),
    )

    def pattern(self) -> Condition:
        self.needs_tree = True
        options = [self.node_with_relations()]
        while self.take(r"\|\|?"):
            options.append(self.node_with_relations())
        return any_of(*options)

    def node(self) -> Condition:
        if opening := self.take(r"\("):
            with self.brackets(opening):
                return self.pattern()
        return all_of(self._description(node=True), *self.name())

    def _description(self, *, node: bool) -> Condition:
        """Of a node, or else of the labels of a chain, which has no names and no variables."""
        self.refuse_unsupported()
        negated, category = bool(self.take("!")), bool(self.take("@"))
        test: Condition
        if node and (sign := self.take("~|=(?!=)")):
            test = BackReference(self.known_name(), sign[0] == "~", category)
        else:
            test = self._labels(category, node)
        return Not(test) if negated else test

    def _labels(self, category: bool, node: bool) -> Condition:
        """One label or regular expression, or several with `|` and no space between them."""
        strings, regexes = set(), []
        special: list[Condition] = []
        while True:
            if expression := self._node_expression() if node else self.regular_expression():
                regexes.append(expression)
            elif text := self.quoted():
                strings.add(text)
            elif found := self.take(_LABEL):
                if found[0] in ("__", "_ROOT_"):
                    special.append(AllOf() if found[0] == "__" else Root())
                else:
                    strings.add(found[0])
            elif self.peek("[.,:$#]"):
                self.unexpected("a node (punctuation is written like /^,$/)")
            else:
                self.unexpected("a node: a label, /regex/ or __")
            if not self.take(r"\|(?=[^\s|<>$.,:!?(\[=~@])" + r"|\|@" * category, adjacent=True):
                break
        if self.peek(r"\|@", adjacent=True):
            self.fail("an @ covers all the alternatives, and goes before the first")
        value = Value("label", frozenset(strings), tuple(regexes), category=category)
        test = any_of(*special, *[value] * bool(strings or regexes))
        if special:
            value = Value("label", regexes=(*regexes, ANYTHING), category=category)
        return all_of(test, *self.variable_groups(value, literal=not regexes)) if node else test

    def _node_expression(self) -> Expression | None:
        """Tregex takes two simple shapes of expression for plain strings, and so changes them."""
        if found := self.peek(r"/\^([$*+?|^()\[.])\$/"):
            if found[1] == ".":
                self.fail(
                    r"Tregex reads /^.$/ as a full stop; write /^\.$/ for that, "
                    "or /^(.)$/ for any one character"
                )
            self.position = found.end()
            return compile_java(f"^\\{found[1]}$")
        if found := self.take(r"/\^([-a-zA-Z]++(?:\|[-a-zA-Z]++){0,7})/"):  # each is a prefix
            return compile_java(f"^(?:{found[1]}).*")._replace(source=found[0][1:-1])
        return self.regular_expression()

    def relation(self) -> Condition:
        if self.take(r"<\.\.\."):
            return self._children()
        if found := self.take(r"[<>.,]\+"):
            if opening := self.take(r"[(\[]"):
                with self.brackets(opening):
                    via = self._description(node=False)
            elif self.peek("!?/"):
                via = self._description(node=False)
            else:
                self.unexpected(f"the chain's label in brackets, as in {found[0]}(VP)")
            return Link(found[0], self.node(), via=via)
        if found := self.take(r"(<<<|<|>)(-?[0-9]{1,9})"):
            if not int(found[2]):
                self.fail("children are counted from 1, or from -1 at the end", found.start(2))
            return Link(found[1], self.node(), (int(found[2]),))
        symbol = (self.take(_SYMBOL) or self.unexpected("a relation"))[0]
        if symbol in _NUMBERED:
            return Link(symbol[0], self.node(), (_NUMBERED[symbol],))
        return Link(_SYNONYMS.get(symbol, symbol), self.node())

    def _children(self) -> Condition:
        """`<... { A ; B }`: exactly these children."""
        with self.brackets(self.take(r"\{") or self.unexpected("'{'")):
            children = [self.node_with_relations()]
            while self.take(";"):
                children.append(self.node_with_relations())
        links = (Link("<", child, (number,)) for number, child in enumerate(children, 1))
        return all_of(*links, Not(Link("<", AllOf(), (len(children) + 1,))))
