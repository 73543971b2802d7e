"""Parses mathematical notation into SymPy's terms. SymPy's own parser would eval the text."""

import ast
import math
import operator
import re
from typing import Any

import sympy

MAX_DIGITS = 4000
TOKEN = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[^\W\d]\w*|\*\*|\S"
SPELLINGS = {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "π": "pi"}
CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "E": sympy.E, "I": sympy.I, "oo": sympy.oo}


def power(base: Any, exponent: Any) -> Any:
    if base.is_number and exponent.is_Rational:
        size = max((max(abs(part.p), part.q) for part in base.atoms(sympy.Rational)), default=1)
        if abs(exponent) * math.log10(size) > MAX_DIGITS:
            raise ValueError(f"a power would have more than {MAX_DIGITS} digits")
    return base**exponent


def factorial(value: Any) -> Any:
    if value.is_Integer and value > 1000:
        raise ValueError("factorial takes numbers up to 1000")
    return sympy.factorial(value)


FUNCTIONS = {
    **{
        name: getattr(sympy, name)
        for name in re.findall(
            r"\w+",
            "sqrt cbrt exp log ln sin cos tan cot sec csc asin acos atan atan2 sinh cosh tanh "
            "asinh acosh atanh floor ceiling sign gcd lcm binomial erf Abs Min Max",
        )
    },
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "ceil": sympy.ceiling,
    "log10": lambda value: sympy.log(value, 10),
    "log2": lambda value: sympy.log(value, 2),
    "factorial": factorial,
}
OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def parse(text: str, values: "dict[str, Any] | None" = None) -> Any:
    if grouped := re.search(r"\d,\d{3}\b", text):
        raise ValueError(
            f"{grouped[0]} is ambiguous: write no thousands separator, and a space between arguments"
        )
    # Numbers and names are quoted, so that Python neither rounds nor reserves any.
    source: list[str] = []
    previous = "("
    for token in (SPELLINGS.get(token, token) for token in re.findall(TOKEN, text)):
        is_word = token[-1].isalnum() or token[0].isalnum() or token.isidentifier()
        if not is_word and token not in ("+", "-", "*", "/", "%", "**", "(", ")", ","):
            raise ValueError(f"{token!r} has no meaning in an expression")
        if previous in FUNCTIONS and token != "(":
            raise ValueError(f"{previous} needs parentheses, as in {previous}(x)")
        if (
            token == "("
            and previous.isidentifier()
            and len(previous) > 1
            and previous not in {*FUNCTIONS, *CONSTANTS}
        ):
            raise ValueError(f"there is no function {previous}; there are {', '.join(FUNCTIONS)}")
        follows_value = previous not in FUNCTIONS and (previous == ")" or source[-1:] == [repr(previous)])
        if follows_value and (token == "(" or token.isidentifier()):
            source.append("*")
        elif follows_value and is_word:
            raise ValueError(f"an operator is missing between {previous} and {token}")
        source.append(repr(token) if is_word and token not in FUNCTIONS else token)
        previous = token
    try:
        return build(ast.parse(" ".join(source), mode="eval").body, {**CONSTANTS, **(values or {})})
    except SyntaxError:
        raise ValueError(f"{text!r:.80} lacks an operand or a parenthesis") from None


def build(node: ast.expr, values: dict[str, Any]) -> Any:
    if isinstance(node, ast.Constant) and isinstance(word := node.value, str):
        if word.isidentifier():
            return values[word] if word in values else sympy.Symbol(word)
        digits, _, exponent = word.lower().partition("e")
        return sympy.Rational(digits) * power(sympy.Integer(10), sympy.Integer(int(exponent or 0)))
    if isinstance(node, ast.BinOp):
        return OPERATORS[type(node.op)](build(node.left, values), build(node.right, values))
    if isinstance(node, ast.UnaryOp):
        return OPERATORS[type(node.op)](build(node.operand, values))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
        return FUNCTIONS[node.func.id](*(build(argument, values) for argument in node.args))
    raise ValueError("a comma or parenthesis is out of place; write decimals with a point")
