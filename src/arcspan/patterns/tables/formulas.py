"""Arithmetic over named counts: + - * /, brackets and numbers."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from math import isfinite

from arcspan.document import UsageError
from arcspan.document.errors import excerpt

_TOKEN = re.compile(r"(?P<number>[0-9]{1,30}(?:\.[0-9]{1,30})?(?!\w))|(?P<name>\w+)|\S")
_RANKS = {"+": 1, "-": 1, "*": 2, "/": 2}
_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


class Formula:
    """A formula, held in postfix order. `names` are the counts that it uses."""

    def __init__(self, text: str) -> None:
        self.names: list[str] = []
        self._steps: list[str | float] = []
        waiting: list[str] = []
        operand_due = True
        for token in _TOKEN.finditer(text):
            sign = token[0]
            if operand_due and token.lastgroup:
                self._operand(sign, token.lastgroup == "name")
            elif operand_due and sign == "(":
                waiting.append(sign)
            elif not operand_due and (sign in _RANKS or (sign == ")" and "(" in waiting)):
                while waiting and _RANKS.get(waiting[-1], 0) >= _RANKS.get(sign, 1):
                    self._steps.append(waiting.pop())
                waiting = waiting[:-1] if sign == ")" else [*waiting, sign]
            else:
                wanted = "a name or a number" if operand_due else "one of + - * /"
                raise UsageError(f"the formula needs {wanted}, not {excerpt(sign)}")
            operand_due = not token.lastgroup and sign != ")"
        if operand_due or "(" in waiting:
            raise UsageError(f"the formula lacks {'its end' if operand_due else 'a )'}")
        self._steps += reversed(waiting)

    def _operand(self, text: str, is_name: bool) -> None:
        self.names += [text] * is_name
        self._steps.append(text if is_name else float(text) if "." in text else int(text))

    def value(self, known: Mapping[str, float | None]) -> float | None:
        """An `int` unless there is a division or a decimal; None after a division by zero."""
        stack: list[float] = []
        try:
            for step in self._steps:
                if isinstance(step, str) and step in _OPERATIONS:
                    stack[-2:] = [_OPERATIONS[step](*stack[-2:])]
                elif (operand := known[step] if isinstance(step, str) else step) is None:
                    return None
                else:
                    stack.append(operand)
            return stack[0] if isfinite(stack[0]) else None
        except ArithmeticError:
            return None
