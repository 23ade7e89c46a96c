"""What calls and methods do with a set that `set_flow` has followed to them.

The user's own functions and records are followed into. Of all others, only those that are listed
here are known, and any other loses the set.
"""

from __future__ import annotations

import ast
import inspect
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator

from verification.checker.chance.building import File
from verification.checker.chance.built_values import classes_of, constructors_of, fields_of
from verification.checker.chance.order_uses import (
    IGNORING_ORDER,
    MAKING_TEXT,
    SET_ALGEBRA,
    SORTING,
    is_output,
    key_of,
)
from verification.checker.chance.order_watch import KEEPING_WHOLE
from verification.checker.chance.set_flow import Flow, Held, Use
from verification.checker.chance.set_paths import (
    KEY,
    MEMBER,
    RECORD,
    RESULT,
    VALUE,
    Path,
    indexed,
    looped,
    place,
    value_at,
)
from verification.checker.identity.libraries import words
from verification.checker.identity.sources import Function, name_of

_ONLY_LOOKING = words(
    "len bool isinstance issubclass type callable hasattr id hash vars asdict index count remove "
    "discard __contains__ __getitem__"
)
_ON_PROGRAMS = words(
    "entity bind effect query always sometimes always_possible leads_to start_in end_on environment"
)
_RETURNING_IT = words("copy deepcopy cast cache MappingProxyType nullcontext")
_SELECTING = SET_ALGEBRA | words(
    "list tuple set frozenset sorted reversed iter deque filter filterfalse takewhile dropwhile "
    "chain islice cycle sample choices nsmallest nlargest"
)
"""These give some members of what they are given."""
_PICKING = words("next min max choice heappop reduce")
_PAIRING = words("zip zip_longest product")
_GROUPING = words("combinations combinations_with_replacement permutations pairwise")
_MAKING_MAPPINGS = words("dict OrderedDict defaultdict ChainMap")
_MAKING_RECORDS = words("SimpleNamespace Namespace replace _replace")
_CALLING_THE_FIRST = words("map filter filterfalse takewhile dropwhile reduce")
_SET_OPERATORS = SET_ALGEBRA | words("or_ and_ sub xor")
_LOOKING_UP = words("get pop setdefault popleft __getitem__")
_GIVING_NOTHING = IGNORING_ORDER | words(
    "append appendleft add insert extend extendleft update remove discard clear index count "
    "reverse rotate move_to_end __contains__"
)
_METHODS = {name for kind in (list, set, deque, OrderedDict, Counter) for name in dir(kind)}


class SetFlow(Flow):
    """Where the sets of a slice go, through calls too."""

    def asked_for(self, attribute: ast.Attribute, held: Held) -> None:
        name, path = attribute.attr, held.path
        parent = held.file.source.parents[attribute]
        call = parent if isinstance(parent, ast.Call) and parent.func is attribute else None
        if not path:
            if name in ("add", "update", "symmetric_difference_update"):
                gained = call.args if call else [attribute]
                self.added[held.origin] += [(held.file, part) for part in gained]
            elif name in ("pop", "__iter__", "__repr__", "__str__"):
                self.note(Use.WALKED, call or attribute, held)
        if name in SET_ALGEBRA and path == (RESULT,):  # As in `set.union`.
            self.reach(held.at(attribute, path))
        elif name in ("copy", "_replace") or name in SET_ALGEBRA:
            self.reach(held.at(attribute, (RESULT, *path)))
        elif not path or path[0] in (RECORD, RESULT) or name not in _METHODS:
            pass  # Attributes of the user's objects are followed by their names.
        elif name == "sort" and call:
            self._call_with_members(call, key_of(call), held)
        elif (results := _results_of_method(name, path, call)) is not None:
            for result in results:
                self.reach(held.at(attribute, (RESULT, *result)))
        elif name not in _GIVING_NOTHING:
            self.note(Use.LOST, attribute, held)

    def given_to(self, call: ast.Call, held: Held, position: int | str | None) -> None:
        name = name_of(call.func)
        is_own = self._enter(call.func, held, position) or self._fill_record(call, held, position)
        # A method of the user's may only share its name with one of a list's.
        if is_own and not (isinstance(call.func, ast.Attribute) and name in _METHODS):
            return
        if (
            is_output(call)
            or name in _ONLY_LOOKING | _ON_PROGRAMS
            or self._keep(call, held, position)
        ):
            return
        results = self._results_of_function(call, held, position)
        for result in results or ():
            self.reach(held.at(call, result))
        if results is not None or is_own:
            return
        if _keeps_whole(held.file, call.func):
            if name.endswith("Event"):
                self.store("data", held)
        elif name in MAKING_TEXT:
            self.note(Use.WALKED, call, held)
        else:
            self.note(Use.LOST if held.path else Use.WALKED, call, held)

    def _enter(self, called: ast.AST, held: Held, position: int | str | None) -> bool:
        """Follow an argument into the user's functions that a call may run, if there are any."""
        found = list(self._callees(held.file, called))
        for file, function in found:
            targets = [(file, function)]
            for decorator in getattr(function, "decorator_list", ()):
                targets += self.wrappers(file, decorator)
            for home, target in targets:
                for parameter, steps in _parameters(home, target, called, position):
                    self.bind(Held(home, parameter, (*steps, *held.path), held.origin))
        return bool(found)

    def _callees(self, file: File, called: ast.AST) -> Iterator[tuple[File, Function]]:
        if isinstance(called, ast.Lambda):
            yield file, called
        elif classes_of(self.building, file, called):
            yield from constructors_of(self.building, file, called)
        else:
            found = self.building.functions(file, called)
            yield from [(home, one) for home, one in found if isinstance(one, Function)]

    def _fill_record(self, call: ast.Call, held: Held, position: int | str | None) -> bool:
        """Follow an argument into a field, if the call makes a dataclass or another record."""
        fields, is_tuple = fields_of(self.building, held.file, call.func)
        if isinstance(position, int):
            names = fields[position : position + 1]
        elif position is None:
            names = fields
        else:
            names = [position] if fields or name_of(call.func) in _MAKING_RECORDS else []
        for name in names:
            self.store(name, held)
            is_placed = is_tuple and name in fields
            path = (place(fields.index(name)), *held.path) if is_placed else (RECORD,)
            self.reach(held.at(call, path))
        return bool(names)

    def _keep(self, call: ast.Call, held: Held, position: int | str | None) -> bool:
        """Follow an argument into the object that a call changes, if it is known to."""
        path, owner = held.path, getattr(call.func, "value", call.func)
        first = call.args[0] if call.args else None
        match name_of(call.func), position:
            case "add", _ if len(call.args) != 1 or call.keywords:
                pass  # It is a program's or a context's.
            case "append" | "appendleft" | "add" | "insert", _:
                self.put(held.at(owner, (MEMBER, *path)))
            case "heappush" | "insort", 1 if first:
                self.put(held.at(first, (MEMBER, *path)))
            case "heappush" | "heapify" | "insort" | "shuffle" | "getattr" | "setattr", 0:
                pass
            case "extend" | "extendleft", _:
                for inner in self.members(call, held):
                    self.put(held.at(owner, (MEMBER, *inner)))
            case "update", _:
                # It may be a set's or a mapping's.
                inners = [] if isinstance(position, str) else self.members(call, held)
                for kept in [(MEMBER, *inner) for inner in inners if path[0] != KEY]:
                    self.put(held.at(owner, kept))
                for kept in _in_mapping(path, position):
                    self.put(held.at(owner, kept))
            case "setdefault", 0:
                self.put(held.at(owner, (KEY, *path)))
            case "setdefault", _:
                self.put(held.at(owner, (value_at(first), *path)))
                self.reach(held.at(call, path))
            case "setattr" | "__setattr__", 2 if name := value_at(call.args[1]).which:
                self.store(name, held)
            case _:
                return False
        return True

    def _results_of_function(
        self, call: ast.Call, held: Held, position: int | str | None
    ) -> list[Path] | None:
        """Return where the set lies in a call's result, or `None` if the function is unknown."""
        name, path = name_of(call.func), held.path
        is_function = path[:1] == (RESULT,)
        match name, position:
            case "get" | "pop", 0:
                return []
            case ("get" | "pop" | "next", 1) | ("getattr", 2) | ("partial" | "replace", 0):
                return [path]
            case "field" | "Field" | "min" | "max", "default":
                return [path]
            case "field" | "Field", "default_factory" if is_function:
                return [path[1:]]
            case "defaultdict", 0 if is_function:
                return [(VALUE, *path[1:])]
            case "map", 0 if is_function:
                return [(MEMBER, *path[1:])]
            case "reduce", 0 if is_function:
                return [path[1:]]
            case "filter" | "filterfalse", 0:
                return []
            case "fromkeys", 1:
                return [(VALUE, *path)]
            case "reduce", 2:
                self._call_with(call, call.args[0], held)
                return [path]
            case "min" | "max", _ if len(call.args) > 1 and not is_function:
                self._call_with(call, key_of(call), held)
                return [path]
        if name in _RETURNING_IT:
            return [path]
        if name in _MAKING_MAPPINGS:
            if path in ((), (MEMBER,)) and not isinstance(position, str):
                self.note(Use.SHOWN if path else Use.WALKED, call, held)
            return _in_mapping(path, position)
        return None if is_function else self._results_of_loop(call, held, position)

    def _results_of_loop(
        self, call: ast.Call, held: Held, position: int | str | None
    ) -> list[Path] | None:
        """Do the same for a function that loops over its argument."""
        name = name_of(call.func)
        steps: Path
        if name in _SELECTING or name in ("map", "from_iterable"):
            steps = (MEMBER,)
        elif name in _PICKING or name in IGNORING_ORDER:
            steps = ()
        elif name in _PAIRING:
            is_repeated = any(keyword.arg == "repeat" for keyword in call.keywords)
            steps = (MEMBER, place(position if type(position) is int and not is_repeated else None))
        elif name in _GROUPING:
            steps = (MEMBER, MEMBER)
        elif name == "enumerate":
            steps = (MEMBER, place(1))
        elif name in ("Counter", "fromkeys"):
            steps = (KEY,)
        else:
            return None
        inners = self.members(call, held)
        function = call.args[0] if name in _CALLING_THE_FIRST else key_of(call)
        results = self._call_with_members(call, function, held)
        if name == "map":
            inners = results
        elif name == "from_iterable":
            inners = [p for inner in inners for p in self.members(call, held.at(held.node, inner))]
        elif name in IGNORING_ORDER - _SELECTING - {"sum"}:
            inners = []
        return [(*steps, *inner) for inner in inners]

    def _call_with_members(
        self, call: ast.Call, function: ast.AST | None, held: Held
    ) -> list[Path]:
        members = [held.at(held.node, inner) for inner in looped(held.path)]
        return [path for member in members for path in self._call_with(call, function, member)]

    def _call_with(self, call: ast.Call, function: ast.AST | None, held: Held) -> list[Path]:
        """Follow a value into a function that a call applies to it, and on to its results."""
        if function is None or isinstance(function, ast.Constant):
            return []
        name = name_of(function)
        if self._enter(function, held, None) or name in _ONLY_LOOKING | {"get", "print"}:
            return []
        match function:
            case ast.Call(func=getter, args=[key]) if name_of(getter) == "itemgetter":
                return indexed(held.path, key)
            case ast.Call(func=getter) if name_of(getter) == "attrgetter":
                return []
        if name in _SET_OPERATORS or name in _RETURNING_IT:
            return [held.path]
        if held.path or name not in IGNORING_ORDER | SORTING:
            self.note(Use.SHOWN, call, held)
        return []


def _results_of_method(name: str, path: Path, call: ast.Call | None) -> list[Path] | None:
    """Return where the set lies in what a container's method gives, or `None` if not known."""
    is_key, is_value = path[0] == KEY, path[0].kind == VALUE.kind
    if name in _LOOKING_UP:
        is_by_key = call is not None and call.args and name != "pop"
        return indexed(path, call.args[0] if call and is_by_key else None)
    if name == "keys":
        return [(MEMBER, *path[1:])] if is_key else []
    if name == "values":
        return [(MEMBER, *path[1:])] if is_value else []
    if name in ("items", "most_common", "popitem"):
        pair = (place(0 if is_key else 1), *path[1:])
        return [pair if name == "popitem" else (MEMBER, *pair)] if is_key or is_value else []
    return None


def _in_mapping(path: Path, position: int | str | None) -> list[Path]:
    """Return where the set lies in a mapping that is made from a keyword, a mapping or pairs."""
    if isinstance(position, str):
        return [(value_at(position), *path)]
    if position is None:
        return [(VALUE, *path), *_in_mapping(path, 0)]
    if not path or path[0].kind != MEMBER.kind:
        return [path] if path else []
    steps = {0: [KEY], 1: [VALUE]}.get(path[1].which, [KEY, VALUE]) if len(path) > 1 else []
    return [(step, *path[2:]) for step in steps]


def _parameters(
    file: File, function: Function, called: ast.AST, position: int | str | None
) -> list[tuple[ast.arg, Path]]:
    """Return the parameters that may get an argument, and where in them it then lies."""
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    is_method = isinstance(file.source.parents[function], ast.ClassDef)
    is_static = "staticmethod" in map(name_of, getattr(function, "decorator_list", ()))
    # In `Base.__init__(self, ...)`, the object is among the arguments.
    owner = getattr(called, "value", None)
    is_unbound = name_of(called).startswith("__") and isinstance(owner, ast.Name)
    if is_method and not is_static and not is_unbound:
        positional = positional[1:]
    named = [*positional, *signature.kwonlyargs]
    if isinstance(position, int):
        fitting = positional[position : position + 1]
    else:
        fitting = [parameter for parameter in named if position in (None, parameter.arg)]
    found: list[tuple[ast.arg, Path]] = [(parameter, ()) for parameter in fitting]
    if position is None or not fitting:
        if signature.vararg and not isinstance(position, str):
            found.append((signature.vararg, (MEMBER,)))
        if signature.kwarg and not isinstance(position, int):
            found.append((signature.kwarg, (value_at(position),)))
    return found


def _keeps_whole(file: File, called: ast.AST) -> bool:
    """Return whether a function belongs to a package that stores or sorts a set that it gets."""
    value = file.value_of(called)
    is_known = inspect.isfunction(value) or inspect.isclass(value)
    package = str(value.__module__).partition(".")[0] if is_known else ""
    # `astuple` gives the fields of a record back without their names.
    return package in KEEPING_WHOLE | {"gp"} and name_of(called) != "astuple"
