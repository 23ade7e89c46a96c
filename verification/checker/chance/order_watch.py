"""Seeing, instruction by instruction, whether a step looks at the order of a set or at a hash.

Only the running code shows which values are sets and what is in them. So the step is traced, and
each instruction's operands are read from its frame. Where it walks through a set whose order
varies, the source has to show that nothing comes of that. A call that would walk through the sets
which an iterator gives is judged once it is known that there is one.
"""

from __future__ import annotations

import ast
import dis
import functools
import gc
import heapq
import inspect
import itertools
import operator
import sys
import types
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeVar

from bp import Event
from bp.values import PLAIN_TYPES
from verification.checker.chance.iterables import SOME_SET, Spread, given_by, is_lazy, members_of
from verification.checker.chance.operands import (
    CALLING,
    CAN_READ_OPERANDS,
    FORMATTING,
    WALKING,
    Site,
    call_of,
    object_at,
    operand_addresses,
    sites_in,
)
from verification.checker.chance.order_uses import MAKING_SEQUENCES, MAKING_TEXT, OrderUses
from verification.checker.identity.libraries import OURS, Trust, module_of, trust_in
from verification.checker.identity.sets import has_fixed_hash, may_collide, varies_by_process
from verification.checker.identity.sources import Comprehension, Source, source_of

ORDER = "depends on the order of a set, which differs between processes; use sorted(...)"
TIE = "depends on the order of a set, as its members tie; sort them by a key that tells all apart"
SHOWN = "depends on the order of a set that it turns into a sequence or text; use sorted(...)"
HASH = "depends on a hash or an address, which differs between processes; sort or number by a name"

_SETS = (set, frozenset)
_BLIND = (
    *(set, frozenset, len, bool, any, all, isinstance, type, print, next, operator.contains),
    *(getattr, setattr, hasattr, heapq.heappush, heapq.heappop),
)
_SHALLOW = (
    *(list, tuple, deque, dict, Counter, iter, enumerate, zip, reversed, filter, sum),
    *(itertools.chain, itertools.cycle, itertools.islice, itertools.pairwise, itertools.product),
    *(itertools.combinations, itertools.permutations, itertools.zip_longest),
)
"""These walk through their arguments, but not through what is inside those."""

_BLIND_IDS, _SHALLOW_IDS = frozenset(map(id, _BLIND)), frozenset(map(id, _SHALLOW))
_HARMLESS_IDS = _BLIND_IDS - {id(any), id(all)}
"""Those two stop early, so the members that they skip have to be tried."""
_WALKING_METHODS = {"extend", "extendleft", "update", "fromkeys", "__iadd__", "__init__", "sort"}
_WALKING_SET_METHODS = ("pop", "__iter__", "__repr__", "__reduce__")
_NOT_WALKING_IDS = frozenset(
    id(method)
    for kind in (list, dict, deque, tuple, *_SETS)
    for name, method in vars(kind).items()
    if type(method) is types.MethodDescriptorType
    and name not in (_WALKING_SET_METHODS if kind in _SETS else _WALKING_METHODS)
) | {id(Event)}
"""Calls of these are common, and show no order. They could still be handed `id` or `hash`."""
_HASHING_IDS = frozenset({id(id), id(hash)})
KEEPING_WHOLE = OURS | {"bppy", "copy", "dataclasses", "logging", "typing", "_pytest"}
"""These packages store or copy a set that they are given, or sort it."""
_SET_OPERATORS = (operator.or_, operator.and_, set.union, frozenset.union, set.intersection)
_DEPTH = 4
_Result = TypeVar("_Result")


class _Place(NamedTuple):
    """An instruction that ran, with all that it takes to judge it when its frame is gone."""

    code: CodeType
    site: Site
    is_called_from_home: bool
    """Whether code of its own file called its function, so that the file shows the result's use."""

    line: str


class _Walk(NamedTuple):
    """A call that will walk through any set that an iterator gives it."""

    place: _Place
    problem: str
    is_deep: bool
    """Whether it also walks through the sets inside the iterator's members."""


class OrderWatch:
    """Traces steps, from the moment at which a set or a hash can come into the program's hands."""

    def __init__(self, is_in_the_host: Callable[[], bool]) -> None:
        self._is_in_the_host = is_in_the_host
        """Tells code that serves a stream or a log, and so is no part of the program."""
        self.finding: str | None = None
        """The first line that depends on an order, with advice."""
        self.is_needed = False
        self._in_step = self._is_tracing = False
        self._previous: Any = None
        self._caller: FrameType | None = None
        self._cut_short: dict[FrameType, Any] = {}
        """For a frame that is calling `any` or `all`, the generator over a set that it gave."""
        self._tracers: dict[int, tuple[CodeType, Any]] = {}
        self._untraced: set[int] = set()
        self._leaves_sets_whole = functools.cache(leaves_sets_whole)
        self._rankings: set[tuple[int, int | None, int | None]] = set()
        """Where the calls of `sorted`, `min` and `max` end that get some members of a set."""
        self._excused: set[tuple[int, int, bool]] = set()
        self._feeding: dict[int, tuple[CodeType, dict[tuple[int, int, bool], _Walk]]] = {}
        """By its id, the code whose results an iterator hands to some calls, and those calls."""

    def run(self, step: Callable[..., _Result], *arguments: Any) -> _Result:
        """Return `step(*arguments)`, watched if that is or becomes needed."""
        self._previous, self._caller, self._in_step = sys.gettrace(), sys._getframe(), True
        if self.is_needed and not self.finding:
            self._trace()
        try:
            return step(*arguments)
        finally:
            self._caller, self._in_step = None, False
            self._cut_short.clear()
            if self._is_tracing:
                if sys.gettrace() != self._enter and not self.finding:
                    self.finding = "a step switched off the tracing that watches its sets"
                sys.settrace(self._previous)
                self._is_tracing = False

    def switch_on(self, frame: FrameType | None = None) -> None:
        """Watch from now on, also in `frame` and in the frames that called it."""
        if self.is_needed:
            return
        self.is_needed = True
        if not CAN_READ_OPERANDS:
            self.finding = (
                "it uses sets or hashes, and on this Python their order cannot be watched"
            )
        elif self._in_step:
            self._trace()
            while frame is not None and frame is not self._caller:
                frame.f_trace = self._enter(frame, "call", None)
                frame = frame.f_back

    def _trace(self) -> None:
        sys._getframe().f_trace_opcodes = True  # Python 3.12 reports none unless asked beforehand.
        sys.settrace(self._enter)
        self._is_tracing = True

    def _enter(self, frame: FrameType, event: str, value: Any) -> Any:
        code = frame.f_code
        if id(code) in self._untraced or self._is_in_the_host():
            return None
        if id(code) not in self._tracers:
            module = module_of(code, frame.f_globals)
            # Many algorithms of networkx start from whichever node a set gives first.
            is_watched = trust_in(module) is Trust.OWN or module.startswith("networkx.algorithms")
            is_watched &= not module.startswith("namedtuple_")
            sites = sites_in(code) if is_watched and code.co_name != "__hash__" else {}
            is_traced = sites or id(code) in self._feeding
            self._tracers[id(code)] = code, self._tracer(sites) if is_traced else None
        if tracer := self._tracers[id(code)][1]:
            frame.f_trace = tracer
            frame.f_trace_lines, frame.f_trace_opcodes = False, True
        else:
            self._untraced.add(id(code))
        return tracer

    def _tracer(self, sites: dict[int, Site]) -> Callable[..., Any]:
        cut_short, feeding = self._cut_short, self._feeding

        def trace(frame: FrameType, event: str, value: Any) -> Any:
            if cut_short and frame in cut_short:
                self._try_the_rest(frame, cut_short.pop(frame))
            if frame.f_lasti in sites and event == "opcode" and self._in_step:
                self._look(frame, sites[frame.f_lasti])
            elif feeding and event == "return" and id(frame.f_code) in feeding:
                self._look_at_result(frame.f_code, value)
            return trace

        return trace

    def _look(self, frame: FrameType, site: Site) -> None:
        if self._is_in_the_host():
            return
        addresses = operand_addresses(frame, site.instruction, site.slots)
        operation = site.instruction.opname
        if operation == "CALL" and self._is_harmless(addresses):  # As most calls are.
            return
        if operation in WALKING and not issubclass(type(object_at(addresses[0])), _SETS):
            return
        values = list(map(object_at, addresses))
        if operation in CALLING:
            problem = self._look_at_call(frame, site, values)
        elif operation in WALKING:
            problem = ORDER if self._varies(values[0]) else None
        elif operation in FORMATTING:
            problem = ORDER if self._holds_varying(values[:1]) else None
        elif isinstance(values[0], list | deque):  # `+=` extends it.
            problem = ORDER if self._varies(values[1]) else None
        else:
            is_formatting = isinstance(values[0], str)
            problem = ORDER if is_formatting and self._holds_varying(values[1:]) else None
        if not problem or self.finding:
            return
        place = _place_of(frame, site)
        if not (self._is_excused(place, problem) or _makes_a_message(frame)):
            self._report(place.line, problem)

    def _look_at_call(self, frame: FrameType, site: Site, values: list[Any]) -> str | None:
        """Return the problem of a call that is about to be made, and prepare for what it does."""
        if (values[0] is any or values[0] is all) and self._set_behind(values[-1]):
            self._cut_short[frame] = values[-1]
        function, arguments, keywords = call_of(site, values)
        span = site.instruction.positions or dis.Positions()
        if (id(frame.f_code), span.end_lineno, span.end_col_offset) in self._rankings:
            # A generator cannot be read ahead, so all that it might give has to differ.
            members = arguments[0] if type(arguments[0]) is list else self._set_behind(*arguments)
            if has_tie(sorted, members, keywords.get("key")):
                return TIE
        problem = self._problem_of_call(function, arguments, keywords)
        iterators = [argument for argument in arguments if is_lazy(argument)]
        if iterators and not problem:
            # What if they gave sets? And what if they gave tuples that hold sets?
            if_sets = self._problem_of_call(function, _as_if(arguments, SOME_SET), keywords)
            if if_sets in (ORDER, SHOWN):
                if_held = self._problem_of_call(function, _as_if(arguments, (SOME_SET,)), keywords)
                walk = _Walk(_place_of(frame, site), if_sets, is_deep=if_held is not None)
                for iterator in iterators:
                    self._hand_to(walk, given_by(iterator, walk.is_deep))
        return problem

    def _hand_to(self, walk: _Walk, members: Iterable[Any]) -> None:
        """Judge a call by what it will be given. Where that is code, watch for its results."""
        values = []
        for member in members:
            if type(member) is not CodeType:
                values.append(member)
                continue
            if id(member) not in self._feeding:
                self._feeding[id(member)] = member, {}
                self._untraced.discard(id(member))
                self._tracers.pop(id(member), None)
            self._feeding[id(member)][1][_key_of(walk.place)] = walk
        has_set = self._holds_varying(values) if walk.is_deep else any(map(self._varies, values))
        if has_set and not self._is_excused(walk.place, walk.problem):
            self._report(walk.place.line, walk.problem)

    def _look_at_result(self, code: CodeType, result: Any) -> None:
        """Judge the calls to which an iterator hands what some code has returned or yielded."""
        is_iterator = code.co_name == "__iter__" and not code.co_flags & inspect.CO_GENERATOR
        for walk in list(self._feeding[id(code)][1].values()):
            self._hand_to(walk, given_by(result, walk.is_deep) if is_iterator else [result])

    def _is_harmless(self, addresses: list[int]) -> bool:
        """Return whether a call cannot show an order. The first address is its function's."""
        if addresses[0] in _HARMLESS_IDS:
            return True
        if addresses[0] in _NOT_WALKING_IDS:
            return _HASHING_IDS.isdisjoint(addresses)
        function = object_at(addresses[0])
        if type(function) is not types.FunctionType:
            return False
        return self._leaves_sets_whole(str(function.__module__))

    def _report(self, line: str, problem: str) -> None:
        self.finding = self.finding or f"{line}: this line {problem}"

    def _set_behind(self, generator: Any) -> Collection[Any]:
        """Return the set of varying order that a generator expression walks through, if any."""
        if self.finding or type(generator) is not types.GeneratorType:
            return ()
        walked = generator.gi_frame.f_locals.get(".0") if generator.gi_frame else None
        parts: list[Any] = [walked, *gc.get_referents(walked)]
        return next((part for part in parts if self._varies(part)), ())

    def _try_the_rest(self, frame: FrameType, generator: Iterable[Any]) -> None:
        """Evaluate the members that `any` or `all` skipped, which another order puts first."""
        try:
            deque(generator, maxlen=0)
        except Exception:
            self._report(_line_of(frame), ORDER)

    def _problem_of_call(
        self, function: Any, arguments: list[Any], keywords: dict[str, Any]
    ) -> str | None:
        if isinstance(function, functools.partial):
            arguments, keywords = [*function.args, *arguments], function.keywords | keywords
            function = function.func
        if isinstance(function, types.MethodType):
            function = function.__func__
        if type(function) is types.FunctionType and leaves_sets_whole(function.__module__):
            return None
        if id(function) in _BLIND_IDS:
            return None
        if function is functools.reduce and arguments[0] in _SET_OPERATORS:
            return None
        # The keywords of `dict` are only stored.
        given = arguments if function is dict else [*arguments, *keywords.values()]
        if function is hash or getattr(function, "__name__", None) == "__hash__":
            hashed = arguments or [getattr(function, "__self__", None)]
            return None if has_fixed_hash(hashed[0]) else HASH
        if any(value is id or value is hash for value in (function, *given)):
            return HASH
        if self._shows_members(function, arguments, keywords.get("key")):
            return SHOWN
        if function is sorted or function is min or function is max:
            is_set = len(arguments) == 1 and self._varies(arguments[0])
            return TIE if is_set and has_tie(function, arguments[0], keywords.get("key")) else None
        if (function is heapq.nsmallest or function is heapq.nlargest) and len(arguments) == 2:
            is_set = self._varies(arguments[1])
            return TIE if is_set and has_tie(sorted, arguments[1], keywords.get("key")) else None
        if getattr(function, "__name__", None) in ("_replace", "_asdict"):  # Of a named tuple.
            return None
        return ORDER if self._is_walked(function, given) else None

    def _shows_members(self, function: Any, arguments: list[Any], key: Any) -> bool:
        """Return whether a call has each member of a collection walked through, and one varies.

        That is so in `sorted(map(list, sets))`, where no use of the result can undo it.
        """
        if function is map and len(arguments) == 2:
            key, members = arguments[0], members_of(arguments[1])
        elif function is dict and arguments and not isinstance(arguments[0], dict):
            key, members = tuple, members_of(arguments[0])
        elif key is None:
            return False
        else:
            # A bound `sort` has its list in itself, and `max` may get the members one by one.
            given = [getattr(function, "__self__", None), *arguments]
            members = [member for argument in given for member in members_of(argument)]
            if (function is min or function is max) and len(arguments) > 1:
                members = arguments
        if isinstance(key, types.FunctionType | types.MethodType):
            return False
        name = getattr(key, "__name__", None)
        if name in MAKING_SEQUENCES:
            return any(map(self._varies, members))
        return name in MAKING_TEXT and self._holds_varying(members)

    def _is_walked(self, function: Any, given: list[Any]) -> bool:
        """Return whether a call may walk through a set whose order varies."""
        owner = getattr(function, "__objclass__", None)
        if isinstance(function, types.BuiltinFunctionType | types.MethodWrapperType):
            receiver = function.__self__
            owner = receiver if isinstance(receiver, type) else type(receiver)
            given = given if isinstance(receiver, types.ModuleType) else [receiver, *given]
        if owner and issubclass(owner, _SETS):
            is_walking = function.__name__ in _WALKING_SET_METHODS
            return is_walking and self._varies(given[0])
        if owner and issubclass(owner, list | dict | deque | tuple):
            return function.__name__ in _WALKING_METHODS and any(map(self._varies, given[1:]))
        if function is map and given and _takes_sets_whole(given[0]):
            return any(map(self._varies, given))
        if id(function) in _SHALLOW_IDS or (owner is str and function.__name__ == "join"):
            return any(map(self._varies, given))
        if owner is object or not self._holds_varying(given):
            return False
        if isinstance(function, type) and issubclass(function, (BaseException, *_SETS)):
            return False
        maker = function if hasattr(function, "__name__") else type(function)
        if leaves_sets_whole(getattr(maker, "__module__", None) or "builtins"):
            # A class of the program's own may inherit a constructor that is written in C.
            is_collection = isinstance(function, type) and issubclass(function, list | deque)
            return is_collection and any(map(self._varies, given))
        return True

    def _varies(self, value: Any) -> bool:
        if not issubclass(type(value), _SETS):
            return False
        # Numbers that collide lie in the order in which they came, perhaps from another set.
        return varies_by_process(value) or (bool(self._excused) and may_collide(value))

    def _holds_varying(self, values: Iterable[Any]) -> bool:
        for _ in range(_DEPTH):
            values = [value for value in values if type(value) not in PLAIN_TYPES]
            if any(map(self._varies, values)):
                return True
            values = gc.get_referents(*filter(_shows_its_parts, values))
        return False

    def _is_excused(self, place: _Place, problem: str) -> bool:
        """Return whether the source shows that nothing comes of a problem."""
        code, site, is_called_from_home, _ = place
        key = _key_of(place)
        if key in self._excused and problem != SHOWN:
            return True
        source = source_of(code.co_filename)
        node = _node_of(source, site.instruction) if source else None
        if source is None or node is None or problem == TIE:
            return False
        uses = OrderUses(source, lambda name: is_called_from_home)
        if problem == SHOWN:
            return uses.is_only_shown(node)
        if uses.is_only_compared(node) if problem == HASH else uses.is_blind(node):
            self._excused.add(key)
        elif code.co_name != "<genexpr>" and (call := uses.ranking_of(node)):
            # That call is still to come, and is looked at for a tie.
            self._rankings.add((id(code), call.end_lineno, call.end_col_offset))
            self._excused.add(key)
        return key in self._excused


def _place_of(frame: FrameType, site: Site) -> _Place:
    code, caller = frame.f_code, frame.f_back
    while caller and caller.f_code.co_name.startswith("<") and caller.f_back:
        caller = caller.f_back
    is_called_from_home = caller is not None and caller.f_code.co_filename == code.co_filename
    return _Place(code, site, is_called_from_home, _line_of(frame))


def _key_of(place: _Place) -> tuple[int, int, bool]:
    return id(place.code), place.site.instruction.offset, place.is_called_from_home


def _line_of(frame: FrameType) -> str:
    """Return the line of the program's own code that runs in a frame, or that has called it."""
    while frame.f_back and trust_in(module_of(frame.f_code, frame.f_globals)) is not Trust.OWN:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _as_if(arguments: list[Any], member: Any) -> list[Any]:
    """Return a call's arguments as they would be if each iterator among them gave some member."""
    found: list[Any] = []
    for argument in arguments:
        if type(argument) is Spread:
            found += [member] * 3  # With fewer, `max` and the like would try their key on it.
        else:
            found.append([member] if is_lazy(argument) else argument)
    return found


def _makes_a_message(frame: FrameType) -> bool:
    """Return whether a frame is a `__repr__` or `__str__` whose text is only printed or logged."""
    caller: FrameType | None = frame
    while caller and caller.f_code.co_name in ("__repr__", "__str__"):
        caller = caller.f_back
        while caller and caller.f_globals.get("__name__") in ("dataclasses", "reprlib"):
            caller = caller.f_back
    if caller is None or caller is frame:
        return False
    source, site = source_of(caller.f_code.co_filename), sites_in(caller.f_code).get(caller.f_lasti)
    node = _node_of(source, site.instruction) if source and site else None
    return bool(source and node and OrderUses(source, lambda name: False).is_only_shown(node))


def _node_of(source: Source, instruction: dis.Instruction) -> ast.AST | None:
    """Return the loop, call or display that an instruction belongs to."""
    span = instruction.positions or dis.Positions()
    nodes = source.nodes_at((span.lineno, span.end_lineno, span.col_offset, span.end_col_offset))
    if instruction.opname in CALLING:
        # A call of a method that is spread over lines is placed at the method's name.
        end = span.end_lineno, span.end_col_offset
        calls = [node for node in source.nodes if isinstance(node, ast.Call)]
        return next((call for call in calls if (call.end_lineno, call.end_col_offset) == end), None)
    if not nodes:
        return None
    node, parent = nodes[-1], source.parents[nodes[-1]]
    if instruction.opname == "GET_ITER":
        # Python places it at the whole loop, or in later versions at what the loop walks through.
        may_be_a_set = isinstance(node, ast.SetComp) or not isinstance(node, Comprehension)
        return parent if getattr(parent, "iter", None) is node and may_be_a_set else node
    is_unpacking = instruction.opname.startswith("UNPACK")
    return None if is_unpacking else node


def leaves_sets_whole(module: object) -> bool:
    """Return whether a module's code is watched in its turn, or known to ignore the order."""
    return trust_in(module) is Trust.OWN or str(module).partition(".")[0] in KEEPING_WHOLE


def _takes_sets_whole(function: Any) -> bool:
    if type(function) is types.FunctionType:
        return leaves_sets_whole(function.__module__)
    return id(function) in _BLIND_IDS or function is sorted


def _shows_its_parts(value: Any) -> bool:
    kind = type(value)
    is_view = kind.__name__ in ("dict_values", "dict_items", "FrozenMap")
    is_record = hasattr(kind, "__dataclass_fields__")
    return is_view or is_record or issubclass(kind, list | tuple | dict | deque)


def has_tie(function: Any, members: Any, key: Any) -> bool:
    """Return whether the result of `sorted`, `min` or `max` is left to the members' order."""
    try:
        ranks = sorted(map(key, members) if key else members)
        if function is min:
            return not all(ranks[0] < other for other in ranks[1:])
        if function is max:
            return not all(other < ranks[-1] for other in ranks[:-1])
        return not all(lower < higher for lower, higher in itertools.pairwise(ranks))
    except Exception:  # The call itself is about to fail, or does so in some orders.
        return True
