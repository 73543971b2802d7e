"""Finds the parameters and the docstring of anything callable."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .bindings import DEFS, last_name
from .definitions import Bound, Class, Function, Instance, Partial
from .native import Native
from .scope import Scope
from .values import Live, Property, Value

MAX_DOC = 2000
MAX_EXPRESSION = 120

POSITIONAL, EITHER, VARIADIC, KEYWORD, KEYWORDS = range(5)

RECORD_MARKS = frozenset(
    {
        "dataclass",
        "define",
        "frozen",
        "mutable",
        "s",
        "attrs",
        "NamedTuple",
        "Struct",
        "BaseModel",
        "TypedDict",
    }
)
BY_KEYWORD_ONLY = frozenset({"BaseModel", "TypedDict"})


class Parameter(NamedTuple):
    name: str
    kind: int
    annotation: ast.expr | None = None
    default: ast.expr | None = None
    # Where the annotation's names are looked up.
    scope: Scope | None = None


@dataclass(frozen=True)
class Call:
    """How something is called. It has several forms if overloaded, and none if that is unknown."""

    forms: list[list[Parameter]] = field(default_factory=list)
    returns: ast.expr | None = None
    doc: str = ""
    is_async: bool = False
    is_class: bool = False

    @property
    def text(self) -> str:
        if not self.forms:
            return "(...)"
        form = max(self.forms, key=len)
        parts = []
        for i, parameter in enumerate(form):
            if parameter.kind == KEYWORD and (i == 0 or form[i - 1].kind < VARIADIC):
                parts.append("*")
            part = {VARIADIC: "*", KEYWORDS: "**"}.get(parameter.kind, "") + parameter.name
            if parameter.annotation:
                part += ": " + show(parameter.annotation)
            if parameter.default:
                part += (" = " if parameter.annotation else "=") + show(parameter.default)
            parts.append(part)
            if parameter.kind == POSITIONAL and (i + 1 == len(form) or form[i + 1].kind != POSITIONAL):
                parts.append("/")
        return f"({', '.join(parts)})" + (f" -> {show(self.returns)}" if self.returns else "")

    def without_first(self, count: int = 1) -> Call:
        forms = [[p for i, p in enumerate(form) if i >= count or p.kind > EITHER] for form in self.forms]
        return replace(self, forms=forms)


def show(node: ast.expr) -> str:
    try:
        text = node.id if isinstance(node, ast.Name) else ast.unparse(node)
    except (RecursionError, ValueError):
        return "..."
    return text if len(text) <= MAX_EXPRESSION else text[:MAX_EXPRESSION] + "..."


def describe(value: Value) -> Call:
    try:
        call = _describe(value)
    except RecursionError:
        return Call()
    doc = inspect.cleandoc(call.doc[: 2 * MAX_DOC]).strip()
    return replace(call, doc=doc if len(doc) <= MAX_DOC else doc[:MAX_DOC].rsplit(None, 1)[0] + " ...")


def _describe(value: Value | None) -> Call:
    if isinstance(value, Function):
        return _function(value)
    if isinstance(value, Bound):
        return _function(value.function).without_first()
    if isinstance(value, Class):
        return _class(value)
    if isinstance(value, Instance):
        return _describe(value.attr("__call__"))
    if isinstance(value, Property):
        return _describe(value.getter)
    if isinstance(value, Partial):
        return _partial(value)
    if isinstance(value, Native):
        return replace(_from_doc(value.doc), is_class=value.is_class)
    if isinstance(value, Live):
        call = Call()
        with contextlib.suppress(TypeError, ValueError):
            call = _from_doc(f"f{inspect.signature(vars(value)['obj'])}")
        return replace(call, doc=inspect.getdoc(value.obj) or "", is_class=isinstance(value.obj, type))
    return Call()


def _function(function: Function) -> Call:
    node, module = function.node, function.scope.module
    if isinstance(node, ast.Lambda):
        return Call([_parameters(node.args, function.scope)])
    forms = [_parameters(twin.args, function.scope) for twin in function.overloads or [node]]
    returns = node.returns
    if function.scope is module.scope and not returns and not any(p.annotation for p in forms[0]):
        declared = module.stub.find(node.name)
        if isinstance(declared, Function) and not declared.overloads:
            stub = _function(declared)
            typed = {p.name: p for p in stub.forms[0]}
            forms = [[typed.get(p.name, p)._replace(kind=p.kind, default=p.default) for p in forms[0]]]
            returns = stub.returns
    doc = ast.get_docstring(node, clean=False) or _compiled_doc(function, node.name)
    return Call(forms, returns, doc, isinstance(node, ast.AsyncFunctionDef))


def _compiled_doc(value: Function | Class, name: str) -> str:
    """Stubs seldom have docstrings, but the extension that they describe may."""
    binary = value.home and value.home.binary
    at_top = value.home and value.home.stub.find(name) is value
    return _from_doc(binary.listed[name].doc).doc if binary and at_top and name in binary.listed else ""


def _parameters(args: ast.arguments, scope: Scope | None) -> list[Parameter]:
    ordered = [(arg, POSITIONAL) for arg in args.posonlyargs] + [(arg, EITHER) for arg in args.args]
    defaults: list[ast.expr | None] = [*[None] * (len(ordered) - len(args.defaults)), *args.defaults]
    found = [(arg, kind, default) for (arg, kind), default in zip(ordered, defaults)]
    found += [(args.vararg, VARIADIC, None)] if args.vararg else []
    found += [(arg, KEYWORD, default) for arg, default in zip(args.kwonlyargs, args.kw_defaults)]
    found += [(args.kwarg, KEYWORDS, None)] if args.kwarg else []
    return [
        # Before Python 3.8, a stub marked a positional-only parameter with two underscores.
        Parameter(a.arg, POSITIONAL if kind == EITHER and a.arg[:2] == "__" else kind, a.annotation, d, scope)
        for a, kind, d in found
    ]


def _from_doc(doc: str) -> Call:
    """Reads the signature that heads the docstring of a compiled function."""
    head = re.match(r"[\w.]+\((?:\$\w+(?:, /)?(?:, )?)?(.*)\)(?: *->.*)?\s*(?:--\s+|(?<=\n)|$)", doc)
    if head:
        with contextlib.suppress(SyntaxError, ValueError, MemoryError):
            node = ast.parse(f"def f({head[1]}): pass").body[0]
            if isinstance(node, DEFS):
                return Call([_parameters(node.args, None)], doc=doc[head.end() :])
    return Call(doc=doc)


def _partial(partial: Partial) -> Call:
    call = _describe(partial.target).without_first(partial.skipped)
    forms = []
    for form in call.forms:
        fixed = next((i for i, p in enumerate(form) if p.name in partial.keywords), len(form))
        rest = [
            p._replace(kind=max(p.kind, KEYWORD), default=partial.keywords.get(p.name, p.default))
            for p in form[fixed:]
            if p.kind != VARIADIC
        ]
        forms.append(form[:fixed] + rest)
    return replace(call, forms=forms, is_class=False)


def _class(cls: Class) -> Call:
    call = _constructor(cls)
    doc = ast.get_docstring(cls.node, clean=False) or _compiled_doc(cls, cls.node.name) or call.doc
    return Call(call.forms, doc=doc, is_class=True)


def _constructor(cls: Class) -> Call:
    marks = record_marks(cls)
    for owner in cls.lineage:
        if not isinstance(owner, Class):
            if getattr(getattr(owner, "obj", None), "__name__", "") in (
                "object",
                "ABC",
                "Generic",
                "Protocol",
            ):
                continue
            return Call()
        for name in ("__init__", "__new__"):
            if owner.scope.find(name):
                return _describe(owner.scope.find(name)).without_first()
        if marks and record_marks(owner) and (found := fields(cls)):
            return Call([sorted(found, key=lambda p: p.kind)])
    return Call() if marks or cls.node.keywords or cls.node.decorator_list or cls.scope.stub else Call([[]])


def record_marks(cls: Class) -> set[str]:
    """The decorators and bases that make a class's annotations its constructor's parameters."""
    owners = (owner.node for owner in cls.lineage if isinstance(owner, Class))
    return {last_name(n) for node in owners for n in node.decorator_list + node.bases} & RECORD_MARKS


def fields(cls: Class) -> list[Parameter]:
    found: dict[str, Parameter] = {}
    by_keyword = not BY_KEYWORD_ONLY.isdisjoint(record_marks(cls))
    for owner in reversed(cls.lineage):
        if not isinstance(owner, Class) or not record_marks(owner):
            continue
        settings = [k for d in owner.node.decorator_list for k in getattr(d, "keywords", ())]
        options = _options(settings + owner.node.keywords)
        kind = KEYWORD if by_keyword or options.get("kw_only") == "True" else EITHER
        for step in owner.node.body:
            if not (isinstance(step, ast.AnnAssign) and isinstance(step.target, ast.Name)):
                continue
            name, wrapper = step.target.id, last_name(step.annotation)
            if wrapper == "KW_ONLY":
                kind = KEYWORD
            elif wrapper != "ClassVar" and not name.startswith("_"):
                optional = wrapper == "NotRequired" or (
                    options.get("total") == "False" and wrapper != "Required"
                )
                default = ast.Constant(...) if optional else _field_default(step.value)
                if _options(getattr(step.value, "keywords", ())).get("init") != "False":
                    found[name] = Parameter(name, kind, step.annotation, default, owner.outer)
    return list(found.values())


def _options(keywords: list[ast.keyword] | tuple[()]) -> dict[str | None, str]:
    return {keyword.arg: show(keyword.value) for keyword in keywords}


def _field_default(node: ast.expr | None) -> ast.expr | None:
    if not (isinstance(node, ast.Call) and last_name(node).lower() in ("field", "ib", "attrib")):
        return node
    for keyword in node.keywords:
        if keyword.arg in ("default", "default_factory", "factory"):
            return keyword.value if keyword.arg == "default" else ast.Constant(...)
    return next((arg for arg in node.args if show(arg) != "..."), None)
