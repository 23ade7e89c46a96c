"""Reading from the source that code walks through a set, and yet nothing depends on the order.

That is so in `any(f(x) for x in members)`, or where the loop only counts. What is not recognised
here is taken to depend on the order.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import TypeGuard

from verification.checker.identity.libraries import words
from verification.checker.identity.sources import CHANGING, Source, Variable, name_of, root_of

OUTPUT = words("print pprint debug info warning warn error exception critical log")
SET_ALGEBRA = words("union intersection difference symmetric_difference")
MAKING_TEXT = words("str repr format join")
MAKING_SEQUENCES = words("list tuple deque")
CONSTRUCTING = words("__new__ __init__ __post_init__")
SORTING = words("sorted min max")
IGNORING_ORDER = SET_ALGEBRA | words(
    "set frozenset len bool any all sum fsum prod mean median isinstance issubset issuperset "
    "isdisjoint difference_update intersection_update symmetric_difference_update "
    "choose named end_on EventSetList"
)
_KEEPING_MEMBERS = words(
    "list tuple deque iter reversed map filter chain from_iterable product permutations"
)
_MAKING_MAPPINGS = words("Counter fromkeys")
_ROLES = words("request wait_for waitFor block interrupt bthreads")
_ADDING = words("add entity bind query always sometimes always_possible end_on")
_COMMUTING = _ADDING | {"discard", "remove"}
_COMMUTATIVE = (ast.Add, ast.Sub, ast.Mult, ast.BitOr, ast.BitAnd, ast.BitXor)
_MAKING = (ast.List, ast.ListComp, ast.Tuple, ast.Dict, ast.DictComp, ast.BinOp, ast.Constant)


class OrderUses:
    """Judges one file.

    `is_private` says whether no other file uses one of its global names, and `acts_elsewhere`
    whether a call runs a function of another file that may change something.
    """

    def __init__(
        self,
        source: Source,
        is_private: Callable[[str], bool],
        acts_elsewhere: Callable[[ast.AST], bool] = lambda called: False,
    ) -> None:
        self._acts_elsewhere = acts_elsewhere
        self._source = source
        self._is_private = is_private
        self._assumed: set[object] = set()
        """The variables and functions that are being judged, so that a circle ends."""

    def is_blind(self, node: ast.AST) -> bool:
        """Return whether a node that walks through a set acts alike in every order."""
        match node:
            case ast.For():
                return _Loop(self, self._source, node).commutes()
            case ast.comprehension():
                return self.is_blind(self._source.parents[node])
            case ast.Set():
                return True
            case ast.SetComp():
                return self.is_quiet(node)
            case ast.ListComp() | ast.GeneratorExp() | ast.List() | ast.Tuple():
                return self.is_quiet(node) and self._is_unordered_use(node)
            case ast.DictComp(key=key, generators=[ast.comprehension(target=target)]):
                # Of two members that gave one key, the later would win.
                return _same(key, target) and self.is_quiet(node) and self._is_lookup(node)
            case ast.Starred():
                return self._is_unordered_use(node)
            case ast.AugAssign(target=ast.Name() as target):
                return self.is_bag(target)
            case ast.Call():
                return self._is_blind_call(node)
        return self.is_only_shown(node)

    def is_only_compared(self, node: ast.AST) -> bool:
        """Return whether an address or a hash only serves to tell things apart."""
        match parent := self._source.parents[node]:
            case ast.Compare(ops=[ast.In() | ast.NotIn()]) | ast.Set() | ast.SetComp():
                return True
            case ast.Compare(ops=[ast.Eq() | ast.NotEq()], left=left, comparators=[right]):
                return all(isinstance(side, ast.Call | ast.Name) for side in (left, right))
            case ast.Subscript(slice=key) | ast.DictComp(key=key):
                return key is node
            case ast.Call(func=ast.Attribute(attr="add" | "discard" | "remove" | "get")):
                return parent.args[:1] == [node]
            case ast.Assign(targets=[ast.Name() as target]):
                return self._all_loads(target, self.is_only_compared)
        return self.is_only_shown(node)

    def ranking_of(self, node: ast.AST) -> ast.Call | None:
        """Return the call of `sorted`, `min` or `max` for which a comprehension filters a set."""
        made = self._source.parents[node] if isinstance(node, ast.comprehension) else node
        match self._source.parents[made]:
            case (
                ast.Call(
                    func=ast.Name(id=name),
                    args=[
                        ast.ListComp(generators=[loop])
                        | ast.GeneratorExp(generators=[loop]) as kept
                    ],
                ) as call
            ) if name in SORTING and not self._source.functions[name]:
                is_filter = kept is made and _same(kept.elt, loop.target)
                return call if is_filter and self.is_quiet(call) else None
        return None

    def is_bag(self, name: ast.AST) -> bool:
        """Return whether a variable's members are only used in ways that ignore their order."""
        return self._is_no_alias(name) and self._all_loads(name, self._is_unordered_use)

    def is_table(self, name: ast.AST) -> bool:
        """Return whether a variable's mapping is only used in ways that ignore its order."""
        return self._is_no_alias(name) and self._all_loads(name, self._is_lookup)

    def _is_no_alias(self, name: ast.AST) -> bool:
        """Return whether a variable only gets new objects, so that no other name shows a change."""
        source = self._source
        bindings = source.bindings[source.variable(name)]
        plain = [node for node in bindings if not isinstance(source.parents[node], ast.AugAssign)]
        return all(_is_new(source.value_for(node)) for node in plain)

    def is_quiet(self, node: ast.AST) -> bool:
        """Return whether evaluating an expression changes nothing, as far as the file shows."""
        for part in ast.walk(node):
            if isinstance(part, ast.Yield | ast.YieldFrom | ast.NamedExpr):
                return False
            if isinstance(part, ast.Call) and self._may_change_something(part):
                return False
        return True

    def _may_change_something(self, call: ast.Call) -> bool:
        called = [call.func, *call.args[:1]] if name_of(call.func) == "map" else [call.func]
        names = list(map(name_of, called))
        functions = [function for name in names for function in self._source.functions[name]]
        for named in called:
            for kind in self._source.bindings[self._source.variable(named)]:
                parts = kind.body if isinstance(kind, ast.ClassDef) else []
                functions += [part for part in parts if _is_constructor(part)]
        if not CHANGING.isdisjoint(names) or any(map(self._acts_elsewhere, called)):
            return True
        return any(map(self.has_effects, functions))

    def has_effects(self, function: ast.FunctionDef) -> bool:
        """Return whether a function may change anything but the objects that it makes."""
        if function in self._assumed:
            return False
        self._assumed.add(function)
        try:
            return any(self._is_effect(node, function) for node in ast.walk(function))
        finally:
            self._assumed.remove(function)

    def _is_effect(self, node: ast.AST, function: ast.FunctionDef) -> bool:
        match node:
            case ast.Global() | ast.Nonlocal():
                return True
            case ast.Attribute(ctx=ctx) | ast.Subscript(ctx=ctx) if not isinstance(ctx, ast.Load):
                return not self._is_made_in(function, root_of(node))
            case ast.Call(func=called) if self._may_change_something(node):
                return not self._is_made_in(function, root_of(called))
        return False

    def _is_made_in(self, function: ast.FunctionDef, name: ast.AST) -> bool:
        if name_of(name) == "self" and _is_constructor(function):
            return True
        variable = self._source.variable(name)
        is_inside = function in (variable.scope, *self._source.ancestors(variable.scope))
        values = self._source.assigned(variable) if is_inside else []
        is_alias = any(isinstance(v, ast.Name | ast.Attribute | ast.Subscript) for v in values)
        return bool(values) and not is_alias

    def _is_blind_call(self, call: ast.Call) -> bool:
        name = name_of(call.func)
        if is_output(call):
            return True
        if self._source.functions[name] or not all(map(self.is_quiet, call.args)):
            return False
        if name in SORTING:
            return has_total_key(call)
        if name == "sum":  # With another start, it may join lists.
            return all(isinstance(start, ast.Constant) for start in call.args[1:])
        if name == "map" and len(call.args) > 2:  # It pairs the members by their places.
            return False
        if name in _KEEPING_MEMBERS:
            return self.is_quiet(call) and self._is_unordered_use(call)
        if name in _MAKING_MAPPINGS:
            return self._is_lookup(call)
        match call.func:
            case ast.Attribute(attr="extend", value=ast.Name() as receiver):
                return self.is_bag(receiver)
            case ast.Attribute(attr="update", value=receiver):
                return self.is_set(receiver)
        return name in IGNORING_ORDER or self.is_only_shown(call)

    def is_set(self, node: ast.AST) -> bool:
        """Return whether a variable or an attribute is only ever given a new set."""
        source = self._source
        if isinstance(node, ast.Attribute):
            stores = [n for n in source.nodes if isinstance(n, ast.Attribute)]
            found = [source.value_for(n) for n in stores if n.attr == node.attr and _is_stored(n)]
            values = [value for value in found if value is not None]
        else:
            values = source.assigned(source.variable(node))
        return bool(values) and all(map(makes_set, values))

    def _is_unordered_use(self, node: ast.AST) -> bool:
        """Return whether the order of the sequence that a node gives is ignored."""
        match parent := self._source.parents[node]:
            case ast.BinOp(op=ast.Add()):
                return self._is_unordered_use(parent)
            case ast.List() | ast.Tuple() | ast.Set() if isinstance(node, ast.Starred):
                return self.is_blind(parent)
            case ast.Attribute(attr="append" | "extend" | "count" | "remove" | "clear"):
                return True
            case ast.AugAssign(op=ast.Add(), target=ast.Name() as target):
                return self.is_bag(target)
            case ast.Assign(targets=[ast.Name(id=name)]) if self._is_sorted_next(parent, name):
                return True
        return self._is_common_use(node, self._is_unordered_use)

    def _is_lookup(self, node: ast.AST) -> bool:
        """Return whether the order of the mapping that a node gives is ignored."""
        match parent := self._source.parents[node]:
            case ast.Compare() | ast.Attribute(attr="get" | "setdefault" | "pop" | "update"):
                return True
            case ast.Subscript(value=mapping):
                return mapping is node
            case ast.Attribute(attr="keys" | "values" | "items"):
                return self._is_unordered_use(self._source.parents[parent])
            case ast.Call(func=ast.Name(id="dict")):
                return self._is_lookup(parent)
        return self._is_common_use(node, self._is_lookup)

    def _is_common_use(self, node: ast.AST, judge: Callable[[ast.AST], bool]) -> bool:
        """Judge a use that sequences and mappings share. `judge` follows the value elsewhere."""
        source = self._source
        match parent := source.parents[node]:
            case ast.Expr() | ast.UnaryOp(op=ast.Not()) | ast.If() | ast.While() | ast.Assert():
                return True
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[members]):
                return members is node
            case ast.IfExp(test=test) if test is node:
                return True
            case ast.BoolOp() | ast.IfExp():
                return judge(parent)
            case ast.For() | ast.comprehension():
                return parent.iter is not node or self.is_blind(parent)
            case ast.Starred():
                return self._is_unordered_use(parent)
            case ast.keyword(arg=role) if role in _ROLES:
                return True
            case ast.Dict(keys=keys, values=values) if node in values:
                key = keys[values.index(node)]
                return getattr(key, "value", getattr(key, "id", None)) in _ROLES
            case ast.Call():
                parameter = source.parameter_for(parent, node)
                if parameter and not isinstance(node, ast.Starred):
                    return self._all_loads(parameter, judge)
                if isinstance(node, ast.Starred) and name_of(parent.func) in _KEEPING_MEMBERS:
                    return False  # The order decides which member becomes which argument.
                return self._is_blind_call(parent)
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                if isinstance(target, ast.Attribute):
                    return self._all_attribute_loads(target.attr, judge)
                return isinstance(target, ast.Name) and self._all_loads(target, judge)
            case ast.Return():
                return self._all_results(source.scope_of(parent), judge)
        return self.is_only_shown(node)

    def is_only_shown(self, node: ast.AST) -> bool:
        """Return whether a value only goes into a message."""
        match parent := self._source.parents[node]:
            case ast.FormattedValue() | ast.JoinedStr() | ast.BinOp(op=ast.Add() | ast.Mod()):
                return self.is_only_shown(parent)
            case ast.Call(func=called) if name_of(called) in MAKING_TEXT:
                return self.is_only_shown(parent)
            case ast.Call():
                return is_output(parent) or self._is_raised(parent)
            case ast.Assert(msg=message):
                return message is node
        return False

    def _is_raised(self, node: ast.AST) -> bool:
        return isinstance(self._source.parents[node], ast.Raise)

    def _is_sorted_next(self, statement: ast.stmt, name: str) -> bool:
        block = getattr(self._source.parents[statement], "body", [])
        following = block[block.index(statement) + 1 :] if statement in block else []
        return bool(following) and ast.unparse(following[0]) == f"{name}.sort()"

    def _all_results(self, function: ast.AST, judge: Callable[[ast.AST], bool]) -> bool:
        def is_fine(load: ast.AST) -> bool:
            call = self._source.parents[load]
            return isinstance(call, ast.Call) and call.func is load and judge(call)

        if isinstance(self._source.parents.get(function), ast.ClassDef):
            return self._all_attribute_loads(getattr(function, "name", ""), is_fine)
        is_called = bool(self._source.loads[self._source.variable(function)])
        return is_called and self._all_loads(function, is_fine)

    def _all_attribute_loads(self, name: str, judge: Callable[[ast.AST], bool]) -> bool:
        """Judge each read of an attribute of this name, whatever its object."""
        uses = [n for n in self._source.nodes if isinstance(n, ast.Attribute) and n.attr == name]
        loads = [use for use in uses if not _is_stored(use)]
        if name in self._assumed or not loads or not self._is_private(name):
            return False
        self._assumed.add(name)
        try:
            return all(map(judge, loads))
        finally:
            self._assumed.remove(name)

    def _all_loads(self, name: ast.AST, judge: Callable[[ast.AST], bool]) -> bool:
        variable = self._source.variable(name)
        if variable in self._assumed:
            return True
        if not self._is_all_in_sight(variable):
            return False
        self._assumed.add(variable)
        try:
            return all(map(judge, self._source.loads[variable]))
        finally:
            self._assumed.remove(variable)

    def _is_all_in_sight(self, variable: Variable) -> bool:
        if variable.scope is self._source.tree:
            # In a notebook, a global that this cell never reads is meant for another.
            return self._is_private(variable.name) and bool(self._source.loads[variable])
        return not isinstance(variable.scope, ast.ClassDef)


class _Loop:
    """A `for` statement, whose rounds may or may not be free to change places."""

    def __init__(self, uses: OrderUses, source: Source, loop: ast.For) -> None:
        self._uses, self._source, self._loop = uses, source, loop
        self._inside = [node for statement in loop.body for node in ast.walk(statement)]
        self._exits: set[str] = set()
        self._accumulates = False

    def commutes(self) -> bool:
        """Return whether the loop has the same outcome in every order of its rounds."""
        targets = [node for node in ast.walk(self._loop.target) if isinstance(node, ast.Name)]
        if any(map(self._outlives_its_round, targets)) or not self._all(self._loop.body):
            return False
        # A loop that is left early has made only some of its rounds.
        return not self._exits or (len(self._exits) == 1 and not self._accumulates)

    def _outlives_its_round(self, target: ast.Name) -> bool:
        def binds(node: ast.AST) -> bool:
            names = map(name_of, ast.walk(node.target)) if isinstance(node, ast.For) else ()
            return target.id in names

        source = self._source
        for load in source.loads[source.variable(target)]:
            around = list(source.ancestors(load))
            loop = next(filter(binds, around), None)
            if loop is None:
                return True
            between = around[: around.index(loop)]
            is_deferred = any(isinstance(node, ast.Lambda | ast.FunctionDef) for node in between)
            if is_deferred and source.scope_of(load) is not source.scope_of(target):
                return True
        return False

    def _all(self, block: Iterable[ast.stmt]) -> bool:
        return all(map(self._statement, block))

    def _statement(self, statement: ast.stmt) -> bool:
        is_quiet = self._uses.is_quiet
        match statement:
            case ast.Pass() | ast.Continue():
                return True
            case ast.Assert():
                self._accumulates = True
                return is_quiet(statement)
            case ast.Break() | ast.Raise() | ast.Return(value=ast.Constant() | None):
                self._exits.add(ast.dump(statement))
                return True
            case ast.If(test=first) | ast.For(iter=first):
                return is_quiet(first) and self._all([*statement.body, *statement.orelse])
            case ast.Assign(targets=[target], value=value):
                return is_quiet(value) and self._assignment(target, value)
            case ast.AugAssign(target=target, op=operator, value=value):
                self._accumulates = True
                is_commutative = isinstance(operator, _COMMUTATIVE) and is_quiet(value)
                return is_commutative and self._accumulation(target, operator, value)
            case ast.Expr(value=ast.Yield(value=ast.Call(func=ast.Name(id="start")) as call)):
                self._accumulates = True
                return is_quiet(call)
            case ast.Expr(value=ast.Call() as call):
                return self._call(call)
        return False

    def _assignment(self, target: ast.expr, value: ast.expr) -> bool:
        if isinstance(target, ast.Subscript):
            self._accumulates = True
            is_table = isinstance(target.value, ast.Name) and self._uses.is_table(target.value)
            return is_table and self._is_own_entry(target)
        if isinstance(target, ast.Tuple):
            return all(map(self._is_temporary, target.elts))
        if self._is_temporary(target):
            return True
        others = self._other_mentions(target)
        match value:
            case ast.Constant():
                # A flag that is set on the way out says only that the loop was left.
                block = getattr(self._source.parents[self._source.parents[target]], "body", [])
                is_leaving = bool(block) and isinstance(block[-1], ast.Break)
                is_plain = not any(isinstance(statement, ast.If) for statement in block)
                self._accumulates |= not (is_leaving and is_plain)
                return not others
            case ast.Call(func=ast.Name(id="min" | "max"), args=[_, _, *_], keywords=[]):
                self._accumulates = True
                return len(others) == 1 and others[0] in value.args
        return False

    def _accumulation(self, target: ast.expr, operator: ast.operator, value: ast.expr) -> bool:
        if isinstance(target, ast.Subscript) and self._is_own_entry(target):
            return True
        for other in self._other_mentions(target):
            statement = self._source.parents[other]
            if not (_is_stored(other) and type(getattr(statement, "op", None)) is type(operator)):
                return False
        if isinstance(operator, ast.Sub | ast.Mult | ast.BitAnd | ast.BitXor) or _is_number(value):
            return True
        # `+` also joins lists and text, and `|` mappings, and those keep an order.
        if not isinstance(target, ast.Name):
            return self._uses.is_set(target)
        values = self._source.assigned(self._source.variable(target))
        is_number = bool(values) and all(map(_is_number, values))
        return is_number or self._uses.is_set(target) or self._uses.is_bag(target)

    def _call(self, call: ast.Call) -> bool:
        uses, name = self._uses, name_of(call.func)
        if not all(map(uses.is_quiet, [*call.args, *call.keywords])):
            return False
        if is_output(call):
            return True
        if helper := self._source.definition(call.func):
            self._accumulates = True
            return uses.is_quiet(call) or all(map(self._only_adds, helper.body))
        if not isinstance(call.func, ast.Attribute) or self._source.functions[name]:
            return False
        self._accumulates = True
        receiver = call.func.value
        if not all(self._is_harmless(other, name) for other in self._other_mentions(receiver)):
            return False
        if name in ("append", "extend"):
            return isinstance(receiver, ast.Name) and uses.is_bag(receiver)
        if name == "update" and not call.keywords:
            return uses.is_set(receiver)
        if name == "update":  # Of the context, in which each round has an entity to itself.
            return bool(call.args) and _same(call.args[0], self._loop.target)
        if name == "effect":  # Effects on one event run in the order in which they were added.
            events = [*call.args[:1], *[k.value for k in call.keywords if k.arg == "events"]]
            parts = [node for expression in events for node in ast.walk(expression)]
            return any(_same(node, self._loop.target) for node in parts)
        return name in _COMMUTING

    def _only_adds(self, statement: ast.stmt) -> bool:
        """Return whether a helper's statement only adds a part to a program, or is a docstring."""
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method)) as call):
                is_adding = method in _ADDING and not self._source.functions[method]
                return is_adding and all(map(self._uses.is_quiet, [*call.args, *call.keywords]))
        return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)

    def _is_harmless(self, mention: ast.AST, method: str) -> bool:
        """Return whether this use of an object does not show what other rounds did to it."""
        match self._source.parents[mention]:
            case ast.Attribute(attr=other):
                removing = ("discard", "remove")
                is_alike = (other in removing) == (method in removing)
                return other == method or (is_alike and other in _COMMUTING | {"effect"})
            case ast.Subscript(slice=key) | ast.Compare(left=key, ops=[ast.In() | ast.NotIn()]):
                return _same(key, self._loop.target)
        return False

    def _is_own_entry(self, entry: ast.Subscript) -> bool:
        """Return whether each round uses only the entry whose key is its member."""
        mentions = [entry.value, *self._other_mentions(entry.value)]
        return all(self._is_harmless(mention, "") for mention in mentions)

    def _is_temporary(self, target: ast.AST) -> bool:
        """Return whether a variable is read only after this assignment, in the same round."""
        source = self._source
        assignment = source.statement_of(target)
        block = getattr(source.parents[assignment], "body", [])
        if not isinstance(target, ast.Name) or assignment not in block:
            return False
        later = {node for s in block[block.index(assignment) + 1 :] for node in ast.walk(s)}
        loads = source.loads[source.variable(target)]
        return bool(loads) and later.issuperset(loads)

    def _other_mentions(self, node: ast.AST) -> list[ast.AST]:
        return [other for other in self._inside if other is not node and _same(other, node)]


def is_output(call: ast.Call) -> bool:
    """Return whether a call prints or logs, where the program cannot read it back."""
    files = [keyword.value for keyword in call.keywords if keyword.arg == "file"]
    is_to_a_stream = all(name_of(file) in ("stdout", "stderr") for file in files)
    return name_of(call.func) in OUTPUT and is_to_a_stream


def key_of(call: ast.Call) -> ast.expr | None:
    """Return the `key` of a call of `sorted`, `min` or `max`."""
    return next((keyword.value for keyword in call.keywords if keyword.arg == "key"), None)


def has_total_key(call: ast.Call) -> bool:
    """Return whether such a call has no key, or one that plainly tells all members apart."""
    match key := key_of(call):
        case ast.Lambda(args=ast.arguments(args=[member]), body=ast.Tuple(elts=parts)):
            return any(isinstance(part, ast.Name) and part.id == member.arg for part in parts)
    return key is None or name_of(key) in ("str", "repr")


def makes_set(node: ast.AST) -> bool:
    """Return whether a node is a set display or a call of `set` or `frozenset`."""
    is_call = isinstance(node, ast.Call) and name_of(node.func) in ("set", "frozenset")
    return is_call or isinstance(node, ast.Set | ast.SetComp)


def _is_constructor(node: ast.AST) -> TypeGuard[ast.FunctionDef]:
    return isinstance(node, ast.FunctionDef) and node.name in CONSTRUCTING


def _is_new(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Call):
        return name_of(value.func) not in ("get", "setdefault", "getattr", "next")
    return isinstance(value, _MAKING)


def _same(one: ast.AST, other: ast.AST) -> bool:
    return type(one) is type(other) and ast.unparse(one) == ast.unparse(other)


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)
