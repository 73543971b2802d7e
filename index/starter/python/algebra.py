"""Calculates exactly, and manipulates expressions."""

from collections.abc import Sequence
from typing import Any

import sympy
from formulas import parse


def written(result: Any) -> dict[str, Any]:
    if result.has(sympy.zoo, sympy.nan):
        raise ValueError("the result is undefined, as when dividing by zero")
    return {"text": str(result)}


def variable_of(expression: Any, name: str) -> Any:
    if name:
        return sympy.Symbol(name)
    if len(expression.free_symbols) > 1:
        raise ValueError(f"set variable to one of {', '.join(sorted(map(str, expression.free_symbols)))}")
    return next(iter(expression.free_symbols), sympy.Symbol("x"))


def evaluate(
    text: str, variables: "dict[str, float | str] | None" = None, digits: int = 15
) -> dict[str, Any]:
    result = parse(text, {name: parse(str(value)) for name, value in (variables or {}).items()})
    if result.free_symbols:
        raise ValueError(f"give {', '.join(sorted(map(str, result.free_symbols)))} a value in variables")
    decimal = result if result.is_Integer else result.evalf(digits)
    return {**written(result), "value": sympy.sstr(decimal, full_prec=False, min=-digits, max=digits + 1)}


def solve(text: str, unknowns: Sequence[str] = ()) -> dict[str, Any]:
    equations = []
    for equation in filter(str.strip, text.replace("\n", ";").replace("==", "=").split(";")):
        left, equals, right = equation.partition("=")
        equations.append(parse(left) - parse(right if equals else "0"))
    symbols = [sympy.Symbol(name) for name in unknowns] or sorted(
        sympy.Tuple(*equations).free_symbols, key=str
    )
    if all(equation.expand() == 0 for equation in equations):
        raise ValueError("the equations hold for every value")
    found = sympy.solve(equations, symbols, dict=True)
    # solve silently passes over the roots that have no closed form.
    if (
        len(equations) == len(symbols) == 1
        and equations[0].free_symbols == {symbols[0]}
        and (polynomial := equations[0].as_poly(*symbols))
    ):
        distinct = polynomial.sqf_part()
        if len(found) < distinct.degree():
            found = [{symbols[0]: root} for root in distinct.nroots()]
    return {"data": [{str(name): str(value) for name, value in solution.items()} for solution in found]}


def simplify(text: str, expand: bool = False) -> dict[str, Any]:
    return written((sympy.expand if expand else sympy.simplify)(parse(text)))


def factor(text: str) -> dict[str, Any]:
    expression = parse(text)
    if not expression.is_Integer or abs(expression) < 2:
        return written(sympy.factor(expression))
    primes = sorted(sympy.factorint(expression).items())
    return {"text": "*".join(f"{prime}**{count}" if count > 1 else str(prime) for prime, count in primes)}


def differentiate(text: str, variable: str = "", order: int = 1) -> dict[str, Any]:
    expression = parse(text)
    # Over the complex numbers, abs(x) has no derivative.
    symbol = variable_of(expression, variable)
    real = sympy.Symbol(symbol.name, real=True)
    return written(expression.subs(symbol, real).diff(real, order))


def integrate(text: str, variable: str = "", bounds: "Sequence[float | str]" = ()) -> dict[str, Any]:
    expression = parse(text)
    result = sympy.integrate(
        expression, (variable_of(expression, variable), *(parse(str(end)) for end in bounds))
    )
    if result.has(sympy.Integral):
        raise ValueError("no closed form was found for the integral")
    return written(result)
