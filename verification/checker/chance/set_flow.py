"""Following each set forwards through the code that built a program.

A set is followed from where it is made, through variables, attributes, containers and functions,
to every expression that may hold it. Each use of such an expression is one that is known to keep
the set whole, or one that walks through it, or else the set is *lost*, which is as bad. So a form
that is missing here costs a needless refusal, and never a wrong proof.

Calls of functions that are not the user's are in `set_calls`.
"""

from __future__ import annotations

import ast
import enum
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verification.checker.chance.building import Building, File, is_fixture
from verification.checker.chance.built_values import defaults_of, sources_of
from verification.checker.chance.set_paths import (
    FEW,
    KEY,
    LONGEST,
    MEMBER,
    RECORD,
    RESULT,
    VALUE,
    Path,
    blurred,
    indexed,
    looped,
    place,
    unplaced,
    value_at,
)
from verification.checker.identity.sources import Function, Source, Variable, name_of

_TESTING = (ast.Expr, ast.Compare, ast.If, ast.While, ast.Assert, ast.UnaryOp, ast.Raise)
_MOST_DEPTHS = 3
_PROPERTIES = ("property", "cached_property")
_OF_VARIABLES = ("locals", "globals")
_OF_ATTRIBUTES = ("getattr", "attrgetter", "__dict__", "vars", "asdict", "_asdict", "model_dump")
"""These read attributes by names in text, or give a mapping from those names."""


class Use(enum.Enum):
    """How the order of a set may show."""

    WALKED = enum.auto()
    """Its members are taken in turn. What becomes of them may still ignore their order."""
    SHOWN = enum.auto()
    """It is unpacked, or made into text or a sequence."""
    LOST = enum.auto()
    """It goes where it cannot be followed."""


class Held(NamedTuple):
    """An expression that may hold a set, where in its value, and the node that made the set."""

    file: File
    node: ast.AST
    path: Path
    origin: ast.AST | None
    """`None` for a view of a mapping, which has an order of its own until it is combined."""

    def at(self, node: ast.AST, path: Path) -> Held:
        """Return the same set, in another expression of the file."""
        return Held(self.file, node, path, self.origin)


class Flow:
    """Where the sets of a slice go. A subclass says what calls and methods do with them."""

    def __init__(self, building: Building) -> None:
        self.building = building
        self.held: dict[ast.AST, set[Held]] = defaultdict(set)
        self.uses: list[tuple[Use, ast.AST, Held]] = []
        """How an order may show, the node that shows it, and the operand that holds the set."""
        self.added: dict[ast.AST | None, list[tuple[File, ast.AST]]] = defaultdict(list)
        """By a set's origin, the expressions for the members that it gains later."""
        self._pending: list[Held] = []
        self._changed: set[Held] = set()
        self._paths: dict[tuple[ast.AST, ast.AST | None], set[Path]] = defaultdict(set)
        self._sources = functools.cache(lambda file, node: list(sources_of(building, file, node)))
        self._readers: dict[Variable | str, list[tuple[File, ast.AST]]] = defaultdict(list)
        """The reads of each variable, and of each attribute's name."""
        self._reflections: list[tuple[File, ast.AST]] = []

    def follow(self, starts: list[Held]) -> None:
        """Follow some sets to the end."""
        for node, file in self.building.evaluated.items() if starts else ():
            if isinstance(getattr(node, "ctx", None), ast.Load):
                for _, variable in self.building.variables(file, node):
                    self._readers[variable].append((file, node))
                if isinstance(node, ast.Attribute):
                    self._readers[node.attr].append((file, node))
                if name_of(node) in _OF_VARIABLES + _OF_ATTRIBUTES:
                    self._reflections.append((file, node))
        for held in starts:
            self.reach(held)
        while self._pending:
            self._use(self._pending.pop())

    def given_to(self, call: ast.Call, held: Held, position: int | str | None) -> None:
        """Follow an argument. Its position is a number, a keyword, or unknown."""
        raise NotImplementedError

    def asked_for(self, attribute: ast.Attribute, held: Held) -> None:
        """Follow a value of which a method or another attribute is taken."""
        raise NotImplementedError

    def reach(self, held: Held) -> None:
        """Note that an expression may hold a set."""
        if len(self._paths[held.node, held.origin]) >= FEW:
            held = held.at(held.node, blurred(held.path))
        if held not in self.held[held.node] and self._can_follow(held):
            self.held[held.node].add(held)
            self._pending.append(held)

    def note(self, use: Use, node: ast.AST, held: Held) -> None:
        """Note that a node may show the order of the set that its operand holds."""
        self.uses.append((use, node, held))

    def members(self, walker: ast.AST, held: Held) -> list[Path]:
        """Note that a node loops over a value, and return where the set lies in each member."""
        if not held.path:
            self.note(Use.WALKED, walker, held)
        elif held.path[0] == RECORD:
            self.note(Use.LOST, walker, held)
        return looped(held.path)

    def bind(self, held: Held) -> None:
        """Follow a value into a target, a parameter or a definition, which is `held.node`."""
        source, path = held.file.source, held.path
        match target := held.node:
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                self._unpack(parts, held)
            case ast.Subscript(value=whole, slice=ast.Slice()):
                for inner in self.members(source.statement_of(target), held):
                    self.put(held.at(whole, (MEMBER, *inner)))
            case ast.Subscript(value=whole, slice=key):
                self.put(held.at(whole, (value_at(key), *path)))
            case ast.Attribute(attr=name):
                self.store(name, held)
            case _:
                variable = source.variable(target)
                for file, load in self._readers[variable]:
                    if file is not held.file or not _is_replaced(source, target, load):
                        self.reach(Held(file, load, path, held.origin))
                self._reflect(variable.name, held, _OF_VARIABLES)
                if isinstance(variable.scope, ast.ClassDef):
                    self.store(variable.name, held)
                    if any(name_of(base).endswith("Enum") for base in variable.scope.bases):
                        self.store("value", held)

    def store(self, name: str, held: Held) -> None:
        """Follow a value into an attribute, which is taken for that of any object."""
        for file, load in self._readers[name]:
            self.reach(Held(file, load, held.path, held.origin))
        self._reflect(name, held, _OF_ATTRIBUTES)

    def put(self, held: Held) -> None:
        """Follow a set that is put into an object: back to where that was made, and on again."""
        if held in self._changed or not self._can_follow(held):
            return
        self._changed.add(held)
        node, path = held.node, held.path
        match node:
            case ast.Subscript(value=whole, slice=key):
                self.put(held.at(whole, (value_at(key), *path)))
            case ast.Call(func=ast.Attribute(attr="get" | "setdefault", value=whole)):
                self.put(held.at(whole, (value_at(node.args[0] if node.args else None), *path)))
            case ast.Call(func=ast.Attribute(attr="values", value=whole)):
                self.put(held.at(whole, (VALUE, *path[1:])))
            case ast.List() | ast.ListComp() | ast.BinOp() | ast.Call(func=ast.Name(id="list")):
                self.reach(held.at(node, (MEMBER, *path[1:])))  # `row[0] = ...` set no key.
                rows = [node.elt] if isinstance(node, ast.ListComp) else getattr(node, "elts", [])
                for row in rows if len(path) > 1 else ():
                    self.put(held.at(row, path[1:]))
            case ast.Attribute(attr="__dict__") | ast.Call(func=ast.Name(id="vars" | "globals")):
                if path[0].which and isinstance(node, ast.Attribute):
                    self.store(path[0].which, held.at(node, path[1:]))
                else:
                    self.note(Use.LOST, node, held)
            case ast.Attribute(attr=name):
                self.store(name, held)
            case ast.Name():
                for file, binding in self.building.definitions(held.file, node):
                    self.bind(Held(file, binding, path, held.origin))
            case _:
                self.reach(held)
        for file, given, is_member in self._sources(held.file, node):
            if not isinstance(given, ast.expr):  # A definition or an import.
                continue
            self.put(Held(file, given, (MEMBER, *path) if is_member else path, held.origin))

    def _can_follow(self, held: Held) -> bool:
        """Lose a set that lies ever deeper in one expression, as it does in recursive data."""
        paths = self._paths[held.node, held.origin]
        depths = {len(path) for path in (*paths, held.path)}
        if len(held.path) > LONGEST or len(depths) > _MOST_DEPTHS or len(paths) > 2 * FEW:
            self.note(Use.LOST, held.node, held)
            return False
        paths.add(held.path)
        return True

    def _use(self, held: Held) -> None:
        node, path = held.node, held.path
        match parent := held.file.source.parents[node]:
            case ast.IfExp(test=test) if test is node:
                pass
            case ast.BoolOp() | ast.IfExp():
                self.reach(held.at(parent, path))
            case ast.BinOp() | ast.AugAssign():
                self._combine(parent, held)
            case ast.Assign(targets=targets):
                for target in targets:
                    self.bind(held.at(target, path))
            case ast.AnnAssign(target=target, value=value) if value is node:
                self.bind(held.at(target, path))
            case ast.AnnAssign(target=target):
                # A base such as pydantic's makes a set of whatever the field is given.
                has_base = getattr(held.file.source.parents[parent], "bases", None)
                if has_base and path == (RESULT,) and "str" in ast.unparse(node):
                    self.bind(held.at(target, ()))
            case ast.NamedExpr(target=target):
                self.bind(held.at(target, path))
                self.reach(held.at(parent, path))
            case ast.For() | ast.comprehension():
                for inner in self.members(parent, held) if parent.iter is node else ():
                    self.bind(held.at(parent.target, inner))
            case ast.Starred():
                self._spread(parent, held)
            case ast.Subscript():
                self._index(parent, held)
            case ast.Attribute():
                self.asked_for(parent, held)
            case ast.Call(func=called) if called is node:
                if path[:1] == (RESULT,):
                    self.reach(held.at(parent, path[1:]))
            case ast.Call(args=arguments):
                self.given_to(parent, held, _position(arguments, node))
            case ast.keyword():
                self._name(parent, held)
            case ast.FormattedValue():
                self.note(Use.WALKED, parent, held)
            case ast.Return() | ast.Lambda():
                self._give_back(held.file.source.function_of(node), held, path)
            case ast.Yield():
                self._give_back(held.file.source.function_of(node), held, (MEMBER, *path))
            case ast.YieldFrom():
                for inner in self.members(parent, held):
                    self._give_back(held.file.source.function_of(node), held, (MEMBER, *inner))
            case ast.arguments():
                for parameter, default in defaults_of(parent).items():
                    if default is node:
                        self.bind(held.at(parameter, path))
            case ast.ClassDef(bases=bases) if node in bases and path == (RESULT,):
                self._derive(parent, held)
            case _ if collected := _path_in_display(parent, node, path):
                self.reach(held.at(parent, collected))
            case _ if not isinstance(parent, _TESTING):
                self.note(Use.LOST, node, held)

    def _combine(self, operation: ast.BinOp | ast.AugAssign, held: Held) -> None:
        is_format = isinstance(operation.op, ast.Mod)
        if is_format or (isinstance(operation.op, ast.Add) and not held.path):
            self.note(Use.WALKED, operation, held)
            return
        is_of_a_view = held.origin is None and not held.path
        origin = operation if is_of_a_view else held.origin
        result = Held(held.file, operation, unplaced(held.path), origin)
        if isinstance(operation, ast.AugAssign):
            self.bind(result.at(operation.target, result.path))
        else:
            self.reach(result)

    def _spread(self, star: ast.Starred, held: Held) -> None:
        outer = held.file.source.parents[star]
        for inner in self.members(star, held):
            if isinstance(outer, ast.Call):
                is_first = outer.args[0] is star
                self.given_to(outer, held.at(star, inner), held.path[0].which if is_first else None)
            else:
                self.reach(held.at(outer, (MEMBER, *inner)))

    def _name(self, keyword: ast.keyword, held: Held) -> None:
        call, path = held.file.source.parents[keyword], held.path
        if not isinstance(call, ast.Call) or (path == (RECORD,) and not keyword.arg):
            self.note(Use.LOST, held.node, held)
        elif keyword.arg:
            self.given_to(call, held, keyword.arg)
        else:
            for inner in indexed(path, None):
                self.given_to(call, held.at(held.node, inner), path[0].which)

    def _index(self, item: ast.Subscript, held: Held) -> None:
        path = held.path
        if item.slice is held.node:
            if RESULT not in path:  # That is a type, as in `list[set]`.
                self.put(held.at(item.value, (KEY, *path)))  # A `defaultdict` keeps any key.
        elif path == (RECORD,):
            self.note(Use.LOST, item, held)
        elif not isinstance(item.ctx, ast.Load):
            pass
        elif isinstance(item.slice, ast.Slice) or path[:1] == (RESULT,):
            self.reach(held.at(item, unplaced(path)))
        else:
            for inner in indexed(path, item.slice):
                self.reach(held.at(item, inner))

    def _unpack(self, targets: list[ast.expr], held: Held) -> None:
        # `(only,) = members` fails unless there is one member, and then there is one order.
        takes_one = len(targets) == 1 and not isinstance(targets[0], ast.Starred)
        if held.path in ((), (RECORD,)) and not takes_one:
            self.note(Use.SHOWN, held.node, held)
        for inner in looped(held.path):
            has_star = any(isinstance(target, ast.Starred) for target in targets)
            for index, target in enumerate(targets):
                if isinstance(target, ast.Starred):
                    self.bind(held.at(target.value, (MEMBER, *inner)))
                elif has_star or held.path[0].which in (None, index):
                    self.bind(held.at(target, inner))

    def _give_back(self, function: ast.AST | None, held: Held, path: Path) -> None:
        """Follow a function's result to whatever names the function."""
        if isinstance(function, ast.Lambda):
            self.reach(held.at(function, (RESULT, *path)))
        elif not isinstance(function, ast.FunctionDef) or function.name.startswith("__"):
            self.note(Use.LOST, held.node, held)  # Python calls it where no name shows that.
        elif is_fixture(function):
            for node in held.file.source.nodes:
                if isinstance(node, ast.arg) and node.arg == function.name:
                    is_yielded = function in held.file.source.yields
                    self.bind(held.at(node, path[1:] if is_yielded else path))
        elif any(name_of(decorator) in _PROPERTIES for decorator in function.decorator_list):
            self.store(function.name, held.at(function, path))
        else:
            self.bind(held.at(function, (RESULT, *path)))
            for decorator in function.decorator_list:
                for file, wrapper in self.wrappers(held.file, decorator):
                    for parameter in wrapper.args.args[:1]:
                        self.bind(Held(file, parameter, (RESULT, *path), held.origin))

    def wrappers(self, file: File, decorator: ast.AST) -> Iterator[tuple[File, Function]]:
        """Yield a decorator of the user's, and the functions inside it."""
        for home, outer in self.building.functions(file, getattr(decorator, "func", decorator)):
            yield from [(home, inner) for inner in ast.walk(outer) if isinstance(inner, Function)]

    def _derive(self, kind: ast.ClassDef, held: Held) -> None:
        """Follow a subclass of `set`, to its name and to the `self` of its methods."""
        self.bind(held.at(kind, held.path))
        for method in kind.body:
            for first in method.args.args[:1] if isinstance(method, ast.FunctionDef) else ():
                self.bind(held.at(first, held.path if first.arg == "cls" else ()))

    def _reflect(self, name: str, held: Held, readers: Iterable[str]) -> None:
        """Follow a variable or an attribute to code that reads it by a name in text."""
        for file, node in self._reflections:
            reader, found = name_of(node), Held(file, node, held.path, held.origin)
            if reader not in readers:
                continue
            if reader in ("getattr", "attrgetter"):
                arguments = getattr(file.source.parents[node], "args", [])
                names = arguments[1:2] if reader == "getattr" else arguments
                if names and not any(self._may_spell(file, part, name) for part in names):
                    continue
            if reader == "attrgetter":
                self.note(Use.LOST, node, found)
            elif reader == "getattr":
                self.reach(found.at(node, (RESULT, *held.path)))
            elif reader == "__dict__":
                self.reach(found.at(node, (value_at(name), *held.path)))
            else:
                self.reach(found.at(node, (RESULT, value_at(name), *held.path)))

    def _may_spell(self, file: File, text: ast.AST, name: str) -> bool:
        """Return whether an expression may give the name of an attribute."""
        options: list[ast.AST] = []
        for _, given, is_member in self._sources(file, text):
            options += getattr(given, "elts", [text]) if is_member else [given]
        known = [value_at(option).which for option in options or [text]]
        return any(word is None or name in word.split(".") for word in known)


def _position(parts: list[ast.expr], node: ast.AST) -> int | None:
    """Return a node's place among arguments or in a tuple, unless a `*` before it hides that."""
    index = next(index for index, part in enumerate(parts) if part is node)
    return None if any(isinstance(part, ast.Starred) for part in parts[:index]) else index


def _path_in_display(display: ast.AST, node: ast.AST, path: Path) -> Path | None:
    """Return where a set lies in a display or a comprehension of which a node is a part."""
    match display:
        case ast.Tuple(elts=parts) if len(parts) <= FEW:
            return (place(_position(parts, node)), *path)
        case (
            ast.Tuple()
            | ast.List()
            | ast.Set()
            | ast.ListComp()
            | ast.SetComp()
            | ast.GeneratorExp()
        ):
            return (MEMBER, *path)
        case ast.DictComp(key=key):
            return (KEY if key is node else VALUE, *path)
        case ast.Dict(keys=keys, values=values):
            for name, value in zip(keys, values, strict=True):
                if value is node and name is None:  # It is spread with `**`.
                    return path
                if value is node:
                    return (value_at(name) if len(keys) <= FEW else VALUE, *path)
            return (KEY, *path)
    return None


def _is_replaced(source: Source, binding: ast.AST, load: ast.AST) -> bool:
    """Return whether every way from a binding to a read gives the variable another value."""
    variable = source.variable(binding)
    if source.scope_of(binding) is not variable.scope:
        return False
    around = list(source.ancestors(load))
    for other in source.bindings[variable]:
        statement = source.statement_of(other)
        is_later = statement.lineno > getattr(binding, "lineno", statement.lineno)
        if not is_later or source.scope_of(other) is not variable.scope:
            continue
        if isinstance(statement, ast.For) and any(node in statement.body for node in around):
            return True
        if isinstance(statement, ast.Assign):
            block = getattr(source.parents[statement], "body", [])
            following = block[block.index(statement) + 1 :] if statement in block else []
            if any(node in following for node in around):
                return True
    return False
