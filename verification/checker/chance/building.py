"""Finding the code that went into a program while it was built: a backward slice of the source.

If that code loops over a set or draws without a seed, another process may build another program,
and `built` has the slice searched for both. The code has already run when the checker gets the
program, so it can only be read. Nothing here runs it.

The slice starts at the lines that made the program. A statement brings in those that bind or change
the variables that it reads, those that decide whether it runs, and the functions that it names.
"""

from __future__ import annotations

import ast
import inspect
import logging
import os
import sys
import traceback
import types
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from bp.locations import is_installed_file
from bp.recipe import Origin
from verification.checker.chance.order_uses import CONSTRUCTING, OUTPUT, is_output
from verification.checker.identity.bytecode import UNRESOLVED
from verification.checker.identity.libraries import OURS, is_installed
from verification.checker.identity.sources import (
    CHANGING,
    Source,
    Variable,
    first_line,
    name_of,
    parameter_of,
    parsed,
    root_of,
    source_of,
)

_ONLY_READING = ("run", "start", "replay")
"""The methods of a program that do not change it."""
_CALLING_LATER = ("add", "bind", "effect", "query", "always", "sometimes", "always_possible")
"""The methods of a program that take a function, which runs only in a step."""
_HANDING_ON = ("enumerate", "zip", "sorted", "reversed", "values", "items", "get", "setdefault")
"""The calls that give the very objects that a collection holds."""
_REPORTING = ("dump", "save", "write", "draw", "plot", "assert", "sleep", "exit")
"""How the names of libraries' functions begin that give no result and yet change no argument."""
_BIDDING = ("sync", "choose", "start", "choice")
"""What a b-thread yields, which tells it from any other generator."""


@dataclass(eq=False)
class File:
    """One of the user's files, and the module that it became."""

    path: str
    module: str
    source: Source
    running: dict[ast.AST, Mapping[str, Any]] = field(default_factory=dict)
    """The variables of each of its functions that is running now."""

    def value_of(self, node: ast.AST) -> Any:
        """Return what a dotted name stands for now, or `UNRESOLVED`.

        Globals and imports are known, and the variables of the functions that have called `check`.
        """
        if isinstance(node, ast.Attribute):
            owner = self.value_of(node.value)
            return inspect.getattr_static(owner, node.attr, UNRESOLVED)
        if not isinstance(node, ast.Name):
            return UNRESOLVED
        variable = self.source.variable(node)
        for binding in self.source.bindings[variable]:
            if isinstance(binding, ast.alias):
                module, name = self.imported(binding)
                found = sys.modules.get(module, UNRESOLVED)
                return inspect.getattr_static(found, name, UNRESOLVED) if name else found
        names = getattr(sys.modules.get(self.module), "__dict__", {})
        loaded_path = names.get("__file__") or self.path
        is_loaded = os.path.basename(loaded_path) == os.path.basename(self.path)
        if variable.scope is self.source.tree and is_loaded:
            return names.get(node.id, UNRESOLVED)
        return self.running.get(variable.scope, {}).get(node.id, UNRESOLVED)

    def imported(self, alias: ast.alias) -> tuple[str, str]:
        """Return the module that an import binds, and the name that it takes from it, if any."""
        statement = self.source.parents[alias]
        if not isinstance(statement, ast.ImportFrom):
            return alias.name if alias.asname else alias.name.partition(".")[0], ""
        package = getattr(sys.modules.get(self.module), "__package__", None) or ""
        parts = [package.rsplit(".", statement.level - 1)[0]] if statement.level else []
        return ".".join(filter(None, [*parts, statement.module])), alias.name


class Building:
    """The slice: the code whose values may have gone into a program. Making one computes it.

    `origins` are the lines that were running when it was made. `functions` are the first lines of
    its b-threads and the like, which had not run yet, but can read what the building left.
    """

    def __init__(self, origins: Iterable[Origin], functions: Iterable[Origin]) -> None:
        self.evaluated: dict[ast.AST, File] = {}
        """The statements and expressions of the slice, each with its file."""
        self._exported: set[tuple[str, str]] = set()
        """The files' global names that another file uses."""
        self.calls: dict[ast.AST, list[tuple[File, ast.Call]]] = {}
        """For each function that has run, the calls of it."""
        self.files: dict[str, File | None] = {}
        """By path. A library's file, or one without source, is `None`."""
        self.unfinished = self._still_running()
        """The statements inside which the check runs. They have given no result yet."""
        self._done: set[object] = set()
        self._chains: dict[Variable, list[tuple[File, Variable]]] = {}
        self._asked_by_text: dict[object, None] = {}
        """The names that `getattr` is given. `None` stands for any."""
        self._written: dict[Variable, bool] = {}
        """For a parameter, whether its function may change the argument."""
        self._pending: list[tuple[File, ast.stmt]] = []
        functions = dict.fromkeys(functions)
        self._for_steps = {(origin.file, origin.line) for origin in functions}
        for origin in dict.fromkeys(origins):
            self._start_at(origin, has_run=True)
        for origin in functions:
            self._start_at(origin, has_run=False)
        while self._pending:
            self._include(*self._pending.pop())
            if not self._pending:
                self._include_methods_asked_for()

    def is_private(self, file: File, name: str) -> bool:
        """Return whether no other file uses one of a file's global names or attributes."""
        others = [other for other in self.files.values() if other and other is not file]
        nodes = (node for other in others for node in other.source.nodes)
        is_read = any(isinstance(node, ast.Attribute) and node.attr == name for node in nodes)
        return not is_read and (file.path, name) not in self._exported

    def definitions(self, file: File, node: ast.AST) -> Iterator[tuple[File, ast.AST]]:
        """Yield the nodes that bind a name or a module's attribute, in whichever file."""
        for home, variable in self.variables(file, node):
            yield from [(home, binding) for binding in home.source.bindings[variable]]

    def functions(self, file: File, called: ast.AST) -> Iterator[tuple[File, ast.AST]]:
        """Yield the functions and lambdas that a call may run."""
        for home, binding in self.definitions(file, called):
            if isinstance(binding, ast.ClassDef):
                yield from [(home, part) for part in binding.body if _is_implicit(part)]
            elif isinstance(binding, ast.FunctionDef):
                yield home, binding
            elif isinstance(value := home.source.value_for(binding), ast.Lambda):
                yield home, value
        is_of_module = inspect.ismodule(file.value_of(getattr(called, "value", called)))
        if isinstance(called, ast.Attribute) and not is_of_module:
            yield from self._methods(called.attr)

    def _methods(self, name: object) -> Iterator[tuple[File, ast.AST]]:
        """Yield the methods of this name in any class, or all methods if the name is `None`."""
        for home in filter(None, list(self.files.values())):
            for known in list(home.source.functions) if name is None else [str(name)]:
                for method in home.source.functions[known]:
                    if isinstance(home.source.parents[method], ast.ClassDef):
                        yield home, method

    def _include_methods_asked_for(self) -> None:
        """Take in the methods that `getattr` may give, of the classes in the slice."""
        for name in list(self._asked_by_text):
            for home, method in self._methods(name):
                if method in self.evaluated and method not in self.unfinished:
                    self._include_body(home, method)

    def _still_running(self) -> set[ast.AST]:
        found: set[ast.AST] = set()
        for frame, line in traceback.walk_stack(sys._getframe()):
            code = frame.f_code
            file = self._file(str(frame.f_globals.get("__name__")), code.co_filename)
            if file and (statement := file.source.statement_at(line)):
                found.update([statement, *file.source.ancestors(statement)])
                function = file.source.scope_of(statement)
                if getattr(function, "name", None) == code.co_name:
                    file.running.setdefault(function, frame.f_locals)
            if code.co_name == "<module>":  # Whoever imports a module hands nothing to it.
                break
        return found

    def _start_at(self, origin: Origin, has_run: bool) -> None:
        """Start the slice at a line that has run, or at the definition of a function that will."""
        file = self._file(origin.module, origin.file)
        statement = file.source.statement_at(origin.line) if file else None
        if file is None or statement is None:
            return
        source = file.source
        if has_run:
            self._pending.append((file, statement))
            # What the line assigns to may be changed further on, as a program is by `add`.
            finished = [] if statement in self.unfinished else _header(statement)
            for node in finished:
                for part in ast.walk(node):
                    if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                        for home, variable in self.variables(file, part):
                            self._include_variable(home, variable)
            if isinstance(statement, ast.FunctionDef):
                self._include_body(file, statement)
            # An early `return` decides what the function goes on to add.
            builder = source.function_of(statement)
            if isinstance(builder, ast.FunctionDef) and builder not in self.unfinished:
                returns = [node for node in ast.walk(builder) if isinstance(node, ast.Return)]
                self._pending += [(file, n) for n in returns if source.scope_of(n) is builder]
        elif isinstance(statement, ast.FunctionDef):
            self._pending.append((file, statement))
            # It may have been added to a program that another file made.
            for load in source.loads[source.variable(statement)]:
                is_added = name_of(getattr(source.parents[load], "func", load)) in ("add", "bind")
                if is_added and source.scope_of(load) is source.tree:
                    self._pending.append((file, source.statement_of(load)))

    def _file(self, module: str, path: str | None) -> File | None:
        if path is None:
            return None
        if path not in self.files:
            # A library may run one of its files under any name, as a pytest-xdist worker does.
            is_library = is_installed_file(path) or is_installed(module)
            is_library = is_library or module.partition(".")[0] == "gp"
            source = None if is_library else source_of(path)
            self.files[path] = File(path, module, source) if source else None
        return self.files[path]

    def _module(self, module: Any) -> File | None:
        if not isinstance(module, types.ModuleType):
            return None
        return self._file(module.__name__, vars(module).get("__file__"))

    def variables(self, file: File, node: ast.AST) -> Iterator[tuple[File, Variable]]:
        """Yield the variable that a node names, and those from which that was imported."""
        if isinstance(node, ast.Name):
            variable = file.source.variable(node)
            if variable not in self._chains:
                self._chains[variable] = list(self._with_imports(file, variable, set()))
            yield from self._chains[variable]
        elif isinstance(node, ast.Attribute) and (home := self._module(file.value_of(node.value))):
            self._exported.add((home.path, node.attr))
            yield from self._with_imports(home, Variable(home.source.tree, node.attr), set())

    def _with_imports(
        self, file: File, variable: Variable, seen: set[Variable]
    ) -> Iterator[tuple[File, Variable]]:
        if variable in seen:
            return
        seen.add(variable)
        yield file, variable
        bindings = file.source.bindings
        if variable.scope is file.source.tree:
            for cell in self._cells_since_binding(file, variable.name):
                if (
                    cell.source is not file.source
                    and cell.source.loads[Variable(cell.source.tree, variable.name)]
                ):
                    self._exported.add((file.path, variable.name))
                yield from self._with_imports(cell, Variable(cell.source.tree, variable.name), seen)
        for binding in bindings[variable] or bindings[Variable(file.source.tree, "*")]:
            if isinstance(binding, ast.alias):
                module, name = file.imported(binding)
                if name and (home := self._module(sys.modules.get(module))):
                    name = variable.name if name == "*" else name
                    self._exported.add((home.path, name))
                    yield from self._with_imports(home, Variable(home.source.tree, name), seen)

    def _cells_since_binding(self, file: File, name: str) -> list[File]:
        """In a notebook, return the last cell that has bound a global, and those after it."""
        found = []
        # IPython keeps the text of every cell that has run in `_ih`.
        texts = getattr(sys.modules.get(file.module), "__dict__", {}).get("_ih", ())
        for number, text in reversed(list(enumerate(texts))):
            if source := parsed(text):
                known = (f for f in self.files.values() if f and f.source is source)
                cell = next(known, None) or File(f"In[{number}]", file.module, source)
                found.append(self.files.setdefault(cell.path, cell) or cell)
                if source.bindings[Variable(source.tree, name)]:
                    return found
        return []

    def _is_new(self, *work: object) -> bool:
        """Return whether a piece of work is still to do, and mark it as done."""
        is_new = work not in self._done
        self._done.add(work)
        return is_new

    def _include(self, file: File, statement: ast.stmt) -> None:
        """Take in a statement, and those that decide whether it runs."""
        if not self._is_new(statement) or _is_skipped(file, statement):
            return
        self.evaluated[statement] = file
        for node in _header(statement):
            self._include_expression(file, node)
        related: list[ast.AST] = []
        if isinstance(statement, ast.FunctionDef):
            self._include_outer_reads(file, statement)
        elif isinstance(statement, ast.ClassDef):
            related += statement.body
        elif isinstance(statement, ast.For | ast.While):
            related += [n for n in ast.walk(statement) if isinstance(n, ast.Break | ast.Continue)]
        outer = next(filter(self._may_decide, file.source.ancestors(statement)))
        if not isinstance(outer, ast.FunctionDef):
            related.append(outer)
        self._pending += [(file, node) for node in related if isinstance(node, ast.stmt)]

    def _may_decide(self, outer: ast.AST) -> bool:
        """Return whether a node around a statement may have a say in what that builds."""
        if isinstance(outer, ast.While):  # One that still runs checks a program in each round.
            return outer not in self.unfinished
        return isinstance(outer, ast.stmt | ast.mod) and not isinstance(outer, ast.With)

    def _include_expression(self, file: File, node: ast.AST) -> None:
        """Take in an expression, with the variables that it reads and the functions it calls."""
        self.evaluated[node] = file
        parts = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Lambda):
            self._include_outer_reads(file, node)
            self._include_runs(file, node)
            parts = list(node.args.defaults)
        elif isinstance(node, ast.Call) and _is_ours(file, node):
            # The seed of a run or a search is no part of the program.
            parts = [part for part in parts if getattr(part, "arg", None) != "seed"]
        elif isinstance(getattr(node, "ctx", None), ast.Load):
            self._include_read(file, node)
            self._include_runs(file, node)
        elif isinstance(node, ast.Call) and name_of(node.func) == "getattr" and node.args[1:]:
            name = node.args[1].value if isinstance(node.args[1], ast.Constant) else None
            self._asked_by_text[name] = None
        for part in parts:
            self._include_expression(file, part)

    def _include_runs(self, file: File, node: ast.AST) -> None:
        """Take in the functions that a node stands for, as whoever gets one may call it."""
        parents = file.source.parents
        call = parents[parents[node]] if isinstance(parents[node], ast.keyword) else parents[node]
        if isinstance(call, ast.Call) and call.func is not node and _calls_later(file, call, node):
            return
        found = [(file, node)] if isinstance(node, ast.Lambda) else self.functions(file, node)
        for home, function in found:
            if isinstance(call, ast.Call) and call.func is node:
                self.calls.setdefault(function, []).append((file, call))
            elif (home.path, first_line(function)) in self._for_steps:
                continue  # It is kept for a step, where it is watched as it runs.
            if function not in self.unfinished:
                self._include_body(home, function)

    def _include_body(self, file: File, function: ast.AST) -> None:
        """Take in what a function returns, and what it does to its arguments."""
        if not self._is_new("run", function):
            return
        if isinstance(function, ast.Lambda):
            self._include_expression(file, function.body)
            return
        source = file.source
        if _is_b_thread(source, function):
            return  # Calling a b-thread's function runs none of it.
        for node in [node for node in ast.walk(function) if source.scope_of(node) is function]:
            if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom):
                self._pending.append((file, source.statement_of(node)))
            elif isinstance(node, ast.arg):
                self._include_variable(file, source.variable(node))

    def _include_outer_reads(self, file: File, function: ast.AST) -> None:
        """Take in what a function can read of the code around it, once it runs."""
        nodes = list(ast.walk(function))
        inside = set(nodes)
        for node in nodes:
            if isinstance(getattr(node, "ctx", None), ast.Load):
                for home, variable in self.variables(file, node):
                    if variable.scope not in inside:
                        self._include_variable(home, variable)

    def _include_read(self, file: File, node: ast.AST) -> None:
        """Take in the variable that a node reads, unless a loop around the node sets it."""
        loops = [outer for outer in file.source.ancestors(node) if isinstance(outer, ast.For)]
        counters = {name_of(part) for loop in loops for part in ast.walk(loop.target)}
        # Other loops may use the same name for something else.
        if not (isinstance(node, ast.Name) and node.id in counters):
            for home, variable in self.variables(file, node):
                self._include_variable(home, variable)

    def _include_variable(self, file: File, variable: Variable) -> None:
        """Take in the statements that bind a variable or change its object."""
        if not self._is_new("need", variable):
            return
        source = file.source
        bindings = [node for node in source.bindings[variable] if not isinstance(node, ast.arg)]
        if not bindings:  # pytest gives a parameter the result of the fixture of its name.
            for fixture in filter(is_fixture, source.functions[variable.name]):
                self._include_body(file, fixture)
        for node in (*bindings, *self._changing_loads(file, variable)):
            self._include_change(file, node, variable)

    def _include_change(self, file: File, node: ast.AST, variable: Variable) -> None:
        """Take in a change of a variable. If another function makes it, its calls count too."""
        self._pending.append((file, file.source.statement_of(node)))
        helper = file.source.function_of(node)
        is_elsewhere = helper is not variable.scope and helper not in self.unfinished
        if is_elsewhere and isinstance(helper, ast.FunctionDef) and self._is_new(helper, variable):
            for home, call in self.calls_of(file, helper):
                if _is_b_thread(home.source, home.source.function_of(call)):
                    continue
                if call.args or call.keywords:  # They may come from the caller's own callers.
                    self._include_change(home, call, variable)
                else:
                    self._pending.append((home, home.source.statement_of(call)))
            # A decorator may enter a function in a table, from which anyone can call it.
            for home, decorated in self._decorated_by(file, helper):
                self._pending.append((home, decorated))
                if (home.path, first_line(decorated)) not in self._for_steps:
                    self._include_body(home, decorated)

    def _decorated_by(
        self, file: File, function: ast.FunctionDef
    ) -> Iterator[tuple[File, ast.FunctionDef]]:
        """Yield the functions whose decorator is a function, or the one that made it."""
        around = [function, *file.source.ancestors(function)]
        for home in filter(None, list(self.files.values())):
            for decorated in [f for named in home.source.functions.values() for f in named]:
                names = [getattr(node, "func", node) for node in decorated.decorator_list]
                if any(f in around for name in names for _, f in self.functions(home, name)):
                    yield home, decorated

    def calls_of(self, file: File, function: ast.FunctionDef) -> Iterator[tuple[File, ast.Call]]:
        """Yield the calls that name a function, whether or not they are in the slice."""
        owner = file.source.parents[function]
        name = getattr(owner, "name", "") if function.name in CONSTRUCTING else function.name
        for home in filter(None, list(self.files.values())):
            for call in home.source.calls.get(name, ()):
                if (file, function) in self.functions(home, call.func):
                    yield home, call

    def _changing_loads(self, file: File, variable: Variable) -> Iterator[ast.Name]:
        """Yield the reads through which a variable's object may change, also by another name."""
        source, variables = file.source, [variable]
        for current in variables:  # It grows on the way.
            for load in source.loads[current]:
                if _is_b_thread(source, source.function_of(load)):
                    continue  # None of it has run yet.
                if self._changes(file, load, current):
                    yield load
                aliases = map(source.variable, self._aliases(file, load))
                variables += [alias for alias in aliases if alias not in variables]

    def _aliases(self, file: File, load: ast.Name) -> list[ast.Name]:
        """Return the names that a read gives to its object, to a part of it or to its holder."""
        for outer in file.source.ancestors(load):
            match outer:
                case (
                    ast.Assign(targets=[target])
                    | ast.AnnAssign(target=target)
                    | ast.For(target=target)
                ):
                    names = [node for node in ast.walk(target) if isinstance(node, ast.Name)]
                    return [name for name in names if isinstance(name.ctx, ast.Store)]
                case ast.Call(func=called) if name_of(called) in _HANDING_ON:
                    continue
                case ast.Call(func=called) if called is not load and self._is_class(file, called):
                    continue
                case ast.Attribute() | ast.Subscript() if root_of(outer) is load:
                    continue
                case ast.keyword() | ast.List() | ast.Dict() | ast.BoolOp():
                    continue
            break
        return []

    def _is_class(self, file: File, node: ast.AST) -> bool:
        return any(isinstance(found, ast.ClassDef) for _, found in self.definitions(file, node))

    def _changes(self, file: File, load: ast.Name, variable: Variable) -> bool:
        """Return whether the statement that reads a variable may change its object."""
        source = file.source
        if isinstance(file.value_of(load), logging.Logger):  # A program cannot read its log.
            return False
        if _writes_to(file, load):
            return True
        is_module = inspect.ismodule(file.value_of(load))
        for call in [outer for outer in source.ancestors(load) if isinstance(outer, ast.Call)]:
            given = [*call.args, *[keyword.value for keyword in call.keywords]]
            argument = next((part for part in (call.func, *given) if root_of(part) is load), None)
            # Neither a module's function nor its result is a part of the module.
            is_no_part = is_module and (argument is call.func or isinstance(argument, ast.Call))
            if argument is None or is_no_part:
                continue
            if self._is_written_by(file, call, argument):
                return True
            # A call whose result is thrown away is there for what it changes.
            if not isinstance(source.parents[call], ast.Expr):
                continue
            if call.func is load:  # As `put` is after `put = queue.append`.
                return any(isinstance(value, ast.Attribute) for value in source.assigned(variable))
            if argument is call.func:
                is_logging = (
                    name_of(call.func) in OUTPUT and not source.functions[name_of(call.func)]
                )
                return not (name_of(call.func) in _ONLY_READING or is_logging)
            is_own = not is_installed(
                str(getattr(file.value_of(call.func), "__module__", "builtins"))
            )
            is_helper = is_own or source.definition(call.func) is not None
            is_in_its_scope = source.scope_of(load) is variable.scope
            return _changes_in_a_library(file, call, argument) or (is_helper and is_in_its_scope)
        return False

    def _is_written_by(self, file: File, call: ast.Call, argument: ast.expr) -> bool:
        """Return whether the user's function may change an argument, or a method its object."""
        for home, function in self.functions(file, call.func):
            if not isinstance(function, ast.FunctionDef):
                continue
            parameters = [parameter_of(function, call.args, call.keywords, argument)]
            if argument is call.func and isinstance(argument, ast.Attribute):
                parameters = [*function.args.args[:1]]
            for variable in map(home.source.variable, filter(None, parameters)):
                if variable not in self._written:
                    self._written[variable] = False  # So that a circle of calls ends.
                    self._written[variable] = any(self._changing_loads(home, variable))
                if self._written[variable]:
                    return True
        return False


def is_fixture(function: ast.AST) -> bool:
    """Return whether pytest calls a function before a test."""
    decorators = getattr(function, "decorator_list", ())
    return any(name_of(getattr(node, "func", node)) == "fixture" for node in decorators)


def _is_ours(file: File, call: ast.Call) -> bool:
    return str(getattr(file.value_of(call.func), "__module__", "")).partition(".")[0] in OURS


def _calls_later(file: File, call: ast.Call, function: ast.AST) -> bool:
    """Return whether a call only keeps the function that it is given."""
    source = file.source
    if helper := source.definition(call.func):
        parameter = parameter_of(helper, call.args, call.keywords, function)
        loads = source.loads[source.variable(parameter)] if parameter else []
        called = [load for load in loads if getattr(source.parents[load], "func", None) is load]
        return not any(source.function_of(load) is helper for load in called)
    return name_of(call.func) in _CALLING_LATER or _is_ours(file, call)


def _changes_in_a_library(file: File, call: ast.Call, argument: ast.expr) -> bool:
    """Return whether a call that gives no result may change an argument, as `shuffle` does."""
    name = name_of(call.func)
    if name in OUTPUT:
        return not is_output(call) and argument not in call.args
    is_known = file.value_of(call.func) is not UNRESOLVED or name in ("shuffle", "setattr")
    is_first = call.args[:1] == [argument]
    return is_known and is_first and not _is_ours(file, call) and not name.startswith(_REPORTING)


def _writes_to(file: File, load: ast.Name) -> bool:
    """Return whether a read goes on to assign to a part of its object, or to call `pop` or so."""
    value = file.value_of(load)
    is_library = inspect.ismodule(value) and is_installed(value.__name__)
    for part in takewhile(lambda outer: root_of(outer) is load, file.source.ancestors(load)):
        if isinstance(getattr(part, "ctx", None), ast.Store | ast.Del):
            return True
        if isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute):
            is_of_module = is_library or inspect.ismodule(file.value_of(part.func.value))
            if part.func.attr == "seed" or (part.func.attr in CHANGING and not is_of_module):
                return True
    return False


def _header(statement: ast.stmt) -> list[ast.AST]:
    """Return the expressions that a statement evaluates, without the statements inside it."""
    if isinstance(statement, ast.FunctionDef):
        defaults = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
        return [*statement.decorator_list, *defaults]
    parts = ast.iter_child_nodes(statement)
    return [part for part in parts if isinstance(part, ast.expr | ast.withitem)]


def _is_skipped(file: File, statement: ast.stmt) -> bool:
    """Return whether a statement is only for a file that is run as a script, and this was not."""
    if file.module == "__main__":
        return False
    for outer in file.source.ancestors(statement):
        if isinstance(outer, ast.If) and ast.unparse(outer.test) == "__name__ == '__main__'":
            around = {statement, *file.source.ancestors(statement)}
            return around.isdisjoint(outer.orelse)
    return False


def _is_b_thread(source: Source, function: ast.AST | None) -> bool:
    return function is not None and any(map(_is_bid, source.yields.get(function, ())))


def _is_bid(node: ast.AST) -> bool:
    match node:
        case ast.Yield(value=ast.Dict()):
            return True
        case ast.Yield(value=ast.Call(func=called)):
            return name_of(called) in _BIDDING
    return False


def _is_implicit(statement: ast.stmt) -> bool:
    """Return whether a statement is a method that may run although only its class is named."""
    return isinstance(statement, ast.FunctionDef) and statement.name.endswith("__")
