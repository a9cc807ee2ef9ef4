"""Java's regular expressions, which Tregex and Semgrex use, in the syntax of the `regex` library.

What Java reads in another way than the library is rewritten or refused. The rest passes through.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import regex

# Version 1 has nested classes and intersections. -f keeps it from matching "ss" with "ß".
_PREFIX = "(?V1)(?-f)"
_POSIX = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": r"\x20-~",
    "Blank": r"\x20\t",
    "Space": r"\x20\t-\r",
    "Cntrl": r"\x00-\x1f\x7f",
}
_SPACES = {
    "h": r"\x20\t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": r"\n-\r\x85\u2028\u2029",
}
_ENDS = {r"\z": r"\Z", r"\Z": r"(?=\n?\Z)"}

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_HEX = "[0-9a-fA-F]"
_ESCAPE = re.compile(
    rf"\\(?:(?P<surrogates>u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})"
    rf"|(?P<hex>x\{{{_HEX}{{1,6}}\}}|x{_HEX}{{2}}|u{_HEX}{{4}}|U{_HEX}{{8}})"
    r"|0(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|c(?P<control>.)|k<(?P<group>\w+)>"
    r"|[pP](?:\{(?P<property>[^}]*)\}|\w)|N\{[^}]*\}|.|\Z)",
    re.DOTALL,
)
_OUTSIDE_REFUSED = {
    r"\{[\d\s<=+,]*[deis][\d\s<=+,deis]*[:}]": (
        r"fuzzy matching, as in {e<=1}; a brace is written \{"
    ),
    r"\\b\{g\}": r"\b{g}; \X matches a grapheme cluster",
    r"\\[1-9]\d\d": r"a back-reference of three digits; an octal number starts with \0",
    r"\(\?[\w-]*U": r"(?U); \w and (?i) know Unicode without it, and \p{Lu} is any capital",
    r"\(\?[\w-]*V": "(?V0) and (?V1); classes are read as in Java",
}
_INSIDE_REFUSED = {
    r"\[:\^?\w+:\]": r"POSIX's [:alpha:], which Java reads as a plain list; write \p{Alpha}",
    r"&&(?:&|\])": r"&& without a class on each side; an ampersand is written \&",
}


class Expression(NamedTuple):
    source: str  # as the user wrote it
    compiled: regex.Pattern[str]


class BadExpression(Exception):
    """`position` is in the expression as the user wrote it."""

    def __init__(self, cause: str, position: int) -> None:
        super().__init__(cause)
        self.cause, self.position = cause, position


def _literal(character: str) -> str:
    if character.isalnum():
        return character
    return f"\\U{ord(character):08x}"


class _Translation:
    def __init__(self, source: str) -> None:
        # The text without \Q and \E, and the place in the source of each of its characters.
        self.text, self._origins, end = "", [], 0
        for found in _QUOTED.finditer(source):
            if found[1] is not None:
                quoted = "".join(f"\\U{ord(character):08x}" for character in found[1])
                self.text += source[end : found.start()] + quoted
                self._origins += [*range(end, found.start()), *[found.start()] * len(quoted)]
                end = found.end()
        self.text += source[end:]
        self._origins += range(end, len(source) + 1)
        self._at = 0
        self._verbose = bool(re.search(r"\(\?[a-zA-Z]*x", self.text))
        self.output = [_PREFIX]
        self.places = [0] * len(_PREFIX)  # in the source, of each character of the output

    def _fail(self, cause: str, at: int) -> BadExpression:
        return BadExpression(cause, self._origins[at])

    def _refuse(self, table: dict[str, str]) -> None:
        for start, name in table.items():
            if re.compile(start).match(self.text, self._at):
                raise self._fail(f"not supported in a regular expression: {name}", self._at)

    def _take(self, expression: str) -> str:
        found = re.compile(expression, re.DOTALL).match(self.text, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""

    def _write(self, text: str, start: int) -> None:
        self.output.append(text)
        self.places += [self._origins[start]] * len(text)

    def run(self) -> None:
        while (start := self._at) < len(self.text):
            self._refuse(_OUTSIDE_REFUSED)
            if self.text[start] == "[":
                self._class()
            elif self.text[start] == "\\":
                escape = self._escape()
                self._write(_ENDS.get(escape, escape), start)
            else:
                self._write(self._take(r"\(\?#[^)]*\)|."), start)
        self.places.append(self._origins[-1])

    def _escape(self) -> str:
        """The next escape. One for a single character starts with \\U, and a class with [."""
        found = _ESCAPE.match(self.text, start := self._at)
        assert found is not None
        self._at, letter = found.end(), found[0][1:2]
        if members := _POSIX.get(found["property"]) or _SPACES.get(letter.lower()):
            return f"[{'^' * letter.isupper()}{members}]"
        if re.fullmatch("Is[LMNPSZC][a-z]?", found["property"] or ""):
            return found[0].replace("Is", "")
        if found["group"]:
            return f"(?P={found['group']})"
        if found["surrogates"]:
            code = ord(bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be"))
        elif found["hex"]:
            code = int(found["hex"].strip("xuU{}"), 16)
        elif found["octal"]:
            code = int(found["octal"], 8)
        elif found["control"]:
            code = ord(found["control"]) ^ 64
        elif letter == "e":
            code = 27
        else:
            return found[0]
        if code > 0x10FFFF:
            raise self._fail("bad regular expression: no character has this number", start)
        return f"\\U{code:08x}"

    def _member(self) -> str:
        """One character of a class, or an escape for several."""
        if self.text[self._at] == "\\":
            return self._escape()
        if self._verbose and self.text[self._at].isspace():
            cause = (
                r"not supported in a regular expression: a space in a class under (?x); write \x20"
            )
            raise self._fail(cause, self._at)
        return _literal(self._take("."))

    def _class(self) -> None:
        """Literal marks are escaped, since the library takes --, || and ~~ for operators."""
        opened: list[int] = []
        empty = False  # in Java, a ] that would close an empty class is a member
        while True:
            start = self._at
            if start == len(self.text):
                cause = r"bad regular expression: this [ is not closed; a bracket is written \["
                raise self._fail(cause, opened[-1])
            if opened:
                self._refuse(_INSIDE_REFUSED)
            if text := self._take(r"\[\^?"):
                opened.append(start)
            elif not empty and (text := self._take(r"\]")):
                opened.pop()
            elif text := self._take("&&"):
                if empty:
                    raise self._fail("bad regular expression: && needs a class before it", start)
            else:
                text = self._range()
            empty = text in ("[", "[^")
            self._write(text, start)
            if not opened:
                return

    def _range(self) -> str:
        several = r"\[|\\[dDsSwWpP]"
        first = self._member()
        if re.match(several, first) or not self._take(r"-(?=[^\[\]])"):
            return first
        last = self._member()
        return first + (_literal("-") if re.match(several, last) else "-") + last


def compile_java(source: str, flags: int = 0) -> Expression:
    translation = _Translation(source)
    translation.run()
    try:
        text = "".join(translation.output)
        return Expression(source, regex.compile(text, flags, cache_pattern=False))
    except regex.error as error:
        cause, place = getattr(error, "msg", error), getattr(error, "pos", None) or 0
        raise BadExpression(f"bad regular expression: {cause}", translation.places[place]) from None
    except (RecursionError, OverflowError, ValueError, KeyError):
        raise BadExpression("bad regular expression", 0) from None
