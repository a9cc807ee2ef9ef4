"""Reading Semgrex patterns (Chambers and others, 2007)."""

from __future__ import annotations

import re
from dataclasses import replace

from arcspan.patterns.conditions import (
    ARC_END,
    AllOf,
    BackReference,
    Capture,
    Condition,
    Link,
    Name,
    Not,
    Root,
    Value,
    all_of,
    any_of,
)
from arcspan.patterns.java_regex import compile_java
from arcspan.patterns.syntax import ANYTHING, Grammar

ATTRIBUTES = {
    **dict.fromkeys(("word", "form", "text", "value"), "form"),
    **dict.fromkeys(("upos", "cpos"), "upos"),
    **dict.fromkeys(("xpos", "tag", "pos"), "xpos"),
    **dict.fromkeys(("feats", "morphofeatures"), "feats"),
    **dict.fromkeys(("idx", "id"), "id"),
    **{name: name for name in ("lemma", "deprel", "misc", "ner")},
}
# The universal tags that are not also Penn Treebank tags.
_UNIVERSAL = re.compile(r"AD[JPV]|AUX|[CS]CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|VERB|X")
_SYMBOL = r"[<>](?:\+\+|--)|<<|>>|<>|[<>]|==|\$\+\+?|\$--?|\.\.?|--?"


def is_semgrex(text: str) -> bool:
    return bool(re.match(r"(?:\(\?\w+:|[\s(\[!@])*+\{", text))


class Semgrex(Grammar):
    RELATION_START = r"[<>$.-]|==|\d"
    UNSUPPORTED = (
        (r"@", "alignments between two graphs (@)"),
        (r"::", "the operations after :: (uniq, sort)"),
        (r"\{\s*#\s*\}", "the empty node {#}"),
        (r"\(\?(?!i:)\w+:", "modifiers other than (?i: )"),
        (r"\$(?![+-])", "a bare $ for sisters; write [$++ {} | $-- {}]"),
        (r"[<>][+-](?![+-])|[.;]\*|;", "spaCy's operators; Semgrex has . .. - -- >++ >-- <++ <--"),
    )
    _flags = 0

    def pattern(self) -> Condition:
        parts = [self.node_with_relations()]
        while self.take(":(?!:)"):
            parts.append(Link(":", self.node_with_relations()))
        return all_of(*parts)

    def node(self) -> Condition:
        self.refuse_unsupported()
        if opening := self.take(r"\((?:\?i:)?"):
            before = self._flags
            self._flags |= re.IGNORECASE if opening[0] != "(" else 0
            with self.brackets(opening):
                inner = self.node_with_relations()
            self._flags = before
            return inner
        if self.take("=(?!=)"):
            return BackReference(self.known_name())
        negated = self.take("!")
        if opening := self.take(r"\["):
            with self.brackets(opening):
                options = [self.node()]
                while self.take(r"\|"):
                    options.append(self.node())
            test = any_of(*options)
            if negated and test.binds:
                self.fail("a node among negated alternatives cannot be named", negated.start())
        else:
            test = self._attributes()
        names = self.name()
        match negated and test, names:
            case AllOf(members=()), [Name(name=name, repeated=True)]:  # !{}=a is any other word
                return Not(BackReference(name))
        return all_of(Not(test) if negated else test, *names)

    def _attributes(self, inside: str | None = None) -> Condition:
        """The tests between braces: of a word's attributes, or of the keys `inside` one."""
        opening = self.take(r"\{") or self.unexpected("a node, such as {} or {lemma:be}")
        tests: list[Condition] = []
        with self.brackets(opening):
            while self.peek("[^}]"):
                if inside is None and self.take(r"\$"):
                    self.needs_tree = True
                    tests.append(Root())
                else:
                    tests.append(self._attribute(inside))
                if not self.take(";"):
                    break
        return all_of(*tests)

    def _attribute(self, inside: str | None) -> Condition:
        if inside and self.peek("/"):
            self.fail("not supported: a regular expression for a feature's name")
        name = self.take(r"\w+(?:\[\w+\])?") or self.unexpected("an attribute, such as lemma")
        if inside is None and name[0].lower() not in ATTRIBUTES:
            self.fail(
                f"not supported: the attribute {name[0]}; there are word, lemma, upos, "
                "xpos (tag, pos), feats, deprel, misc, ner and idx",
                name.start(),
            )
        attribute, key = (inside, name[0]) if inside else (ATTRIBUTES[name[0].lower()], None)
        self.needs_entities |= attribute == "ner"
        sign = (self.take("[!?]?:") or self.unexpected("':' and a value"))[0]
        present = Value(attribute, regexes=(ANYTHING,), key=key)
        test: Condition
        if not inside and attribute in ("feats", "misc") and self.peek(r"\{"):
            test = self._attributes(attribute)
        elif self.take(r"__(?!\w)"):
            test = all_of(present, *self.variable_groups(present, literal=True))
        else:
            literal = not self.peek("/")
            value = self._value(
                attribute, r"(?:(?!#\d+%|,\s*[A-Za-z]+[!?]?:)[^\s;{}|])+"
            ) or self.unexpected("a value")
            value = replace(value, key=key)
            captures = self.variable_groups(value, literal)
            test = all_of(value, *captures)
            if name[0] == "pos" and _names_universal(value):
                test = any_of(test, _tried_on("upos", value, captures))
            elif attribute == "ner" and any("-" in text for text in _spellings(value)):
                test = any_of(test, _tried_on("ner_tag", value, captures))
        self._refuse_alternatives()
        if self.peek(","):
            self.fail("attributes are separated by ';'")
        return {":": test, "!:": Not(test), "?:": any_of(test, Not(present))}[sign]

    def _refuse_alternatives(self) -> None:
        if self.peek(r"\|"):
            self.fail("alternative values are written as a regular expression: /one|other/")

    def _value(self, attribute: str, bare: str) -> Value | None:
        flags = 0 if attribute in ("deprel", "label") else self._flags
        if expression := self.regular_expression(flags):
            return Value(attribute, regexes=(expression,), whole=True)
        text = self.quoted() or ((found := self.take(bare)) and found[0])
        if text and flags:
            return Value(attribute, regexes=(compile_java(re.escape(text), flags),), whole=True)
        return Value(attribute, frozenset({text})) if text else None

    def relation(self) -> Condition:
        limits = self.take(r"([0-9]{1,9})\s*,\s*([0-9]{1,9})")
        symbol = (self.take(_SYMBOL) or self.unexpected("a relation"))[0]
        numbers = tuple(map(int, limits.groups())) if limits else ()
        if limits and (symbol not in ("<<", ">>") or numbers[0] > numbers[1]):
            self.fail("distances go before << or >>, the smaller first: 1,2>>", limits.start())
        self.needs_tree |= symbol[0] in "<>$"
        via = None
        if symbol[0] in "<>" and not self.take("%"):
            via = self._value("label", r"\w+(?::\w+)*")
            self._refuse_alternatives()
        names = [self._relation_name(symbol)] if self.peek("~") else []
        # After a space, a node's name refers back to that node.
        apart = self.peek(r"=\s*(\w+(?:-\w+)*)\s*(?:[{(\[]|![{\[])")
        if self.peek("=", adjacent=True) or (apart and apart[1] not in self.names):
            names.append(self._relation_name(symbol))
        if not names:
            return Link(symbol, self.node(), numbers, via)
        return Link(symbol, all_of(*names, Link(ARC_END, self.node())), numbers, via, to_arc=True)

    def _relation_name(self, symbol: str) -> Name:
        """`~name`, or `=name` as older versions of Semgrex write it."""
        if symbol[0] not in "<>":
            self.fail("only a relation with < or > has a label to name")
        self.take("[~=]")
        return self.given_name(relation=True)


def _tried_on(attribute: str, value: Value, captures: list[Capture]) -> Condition:
    value = replace(value, attribute=attribute)
    return all_of(value, *(replace(capture, test=value) for capture in captures))


def _spellings(value: Value) -> list[str]:
    return [*value.strings, *(expression.source for expression in value.regexes)]


def _names_universal(value: Value) -> bool:
    """Whether a value spells out a universal tag, as `NOUN` and `/NOUN|PROPN/` do."""
    words = re.findall(r"\w+", " ".join(_spellings(value)))
    return any(map(_UNIVERSAL.fullmatch, words))
