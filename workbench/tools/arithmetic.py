"""The calculator. It walks the expression's syntax tree, so nothing but arithmetic can happen."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from workbench.tools.arguments import UNREADABLE, expression_tree
from workbench.tools.base import ToolError

LONGEST, MOST_BITS = 500, 3_400
"""An expression's characters, and a number's bits: about 1,000 digits."""
FORM = "Write numbers with + - * / // % ** and brackets, as in 3 * (4 + 5)."
TOO_LARGE = "The result is too large."

_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "$": "", "\n": " "})


def _power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MOST_BITS:
        raise OverflowError
    return base**exponent


def _round(number: float, digits: int = 0) -> float:
    return round(number, max(digits, -MOST_BITS))


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "max": max,
    "min": min,
    "round": _round,
    "sqrt": math.sqrt,
}


def calculate(expression: str) -> str:
    """Work out an arithmetic expression, such as 3 * (4 + 5).

    >>> calculate("$1,200 ÷ 8 ="), calculate("0.1 + 0.2")
    ('150', '0.3')
    """
    if len(expression) > LONGEST:
        raise ToolError(f"The expression has {len(expression):,} characters, and the limit is {LONGEST}.")
    plain = expression.translate(_SIGNS).strip(" =")
    if not any(name in plain for name in _FUNCTIONS):  # there, a comma parts arguments
        plain = re.sub(r"(?<=\d),(?=\d{3}\b)", "", plain)
    try:
        value = _value(expression_tree(plain))
    except ZeroDivisionError:
        raise ToolError("Division by zero.") from None
    except OverflowError:
        raise ToolError(TOO_LARGE) from None
    except UNREADABLE:
        raise ToolError(f"Cannot work out {expression!r:.80}. {FORM}") from None
    return str(value) if isinstance(value, int) else f"{value + 0.0:.15g}"


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value):
            result: Any = value
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*map(_value, arguments))
        case _:
            raise SyntaxError
    if isinstance(result, bool) or not isinstance(result, int | float):
        raise TypeError
    if result.bit_length() > MOST_BITS if isinstance(result, int) else not math.isfinite(result):
        raise OverflowError
    return result
