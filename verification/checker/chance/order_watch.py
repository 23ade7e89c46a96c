"""Seeing, instruction by instruction, whether a step looks at the order of a set or at a hash.

Only the running code shows which values are sets and what is in them. So the step is traced, and
each instruction's operands are read from its frame. Where it walks through a set whose order
varies, the source has to show that nothing comes of that.
"""

from __future__ import annotations

import ast
import dis
import functools
import gc
import heapq
import itertools
import operator
import sys
import types
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable
from types import CodeType, FrameType
from typing import Any, TypeVar

from bp import Event
from bp.values import PLAIN_TYPES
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
from verification.checker.chance.order_uses import OrderUses
from verification.checker.identity.libraries import OURS, Trust, module_of, trust_in
from verification.checker.identity.sets import has_fixed_hash, may_collide, varies_by_process
from verification.checker.identity.sources import Comprehension, Source, source_of

ORDER = "depends on the order of a set, which differs between processes; use sorted(...)"
TIE = "depends on the order of a set, as its members tie; sort them by a key that tells all apart"
HASH = "depends on a hash or an address, which differs between processes; sort or number by a name"

_SETS = (set, frozenset)
_BLIND: tuple[Any, ...] = (
    set,
    frozenset,
    len,
    bool,
    any,
    all,
    isinstance,
    type,
    print,
    getattr,
    setattr,
    hasattr,
)
_BLIND += (next, heapq.heappush, heapq.heappop, operator.contains)
_SHALLOW = (list, tuple, deque, iter, enumerate, zip, reversed, filter, itertools.chain, sum)
_MORE_SHALLOW = (itertools.product, itertools.combinations, itertools.permutations, Counter, dict)
"""These walk through their arguments, but not through what is inside those."""
_BLIND_IDS, _SHALLOW_IDS = frozenset(map(id, _BLIND)), frozenset(map(id, _SHALLOW + _MORE_SHALLOW))
_HARMLESS_IDS = _BLIND_IDS - {id(any), id(all)}
"""Those two stop early, so the members that they skip have to be tried."""
_WALKING_METHODS = {"extend", "extendleft", "update", "fromkeys", "__iadd__", "__init__"}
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
_KEEPING_WHOLE = OURS | {"bppy", "copy", "dataclasses", "logging", "typing", "_pytest"}
"""These packages store or copy a set that they are given, or sort it."""
_SET_OPERATORS = (operator.or_, operator.and_, set.union, frozenset.union, set.intersection)
_DEPTH = 4
_Result = TypeVar("_Result")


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
            sites = sites_in(code) if is_watched and code.co_name != "__hash__" else None
            self._tracers[id(code)] = code, self._tracer(sites) if sites else None
        if tracer := self._tracers[id(code)][1]:
            frame.f_trace = tracer
            frame.f_trace_lines, frame.f_trace_opcodes = False, True
        else:
            self._untraced.add(id(code))
        return tracer

    def _tracer(self, sites: dict[int, Site]) -> Callable[..., Any]:
        cut_short = self._cut_short

        def trace(frame: FrameType, event: str, value: Any) -> Any:
            if cut_short and frame in cut_short:
                self._try_the_rest(frame, cut_short.pop(frame))
            if frame.f_lasti in sites and event == "opcode" and self._in_step:
                self._look(frame, sites[frame.f_lasti])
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
            if (values[0] is any or values[0] is all) and self._set_behind(values[-1]):
                self._cut_short[frame] = values[-1]
            function, arguments, keywords = call_of(site, values)
            problem = self._problem_of_call(function, arguments, keywords)
            span = site.instruction.positions or dis.Positions()
            if (id(frame.f_code), span.end_lineno, span.end_col_offset) in self._rankings:
                # A generator cannot be read ahead, so all that it might give has to differ.
                members = (
                    arguments[0] if type(arguments[0]) is list else self._set_behind(*arguments)
                )
                problem = TIE if has_tie(sorted, members, keywords.get("key")) else problem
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
        if not (self._is_excused(frame, site, problem) or _makes_a_message(frame)):
            self._report(frame, problem)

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

    def _report(self, frame: FrameType, problem: str) -> None:
        while frame.f_back and trust_in(module_of(frame.f_code, frame.f_globals)) is not Trust.OWN:
            frame = frame.f_back
        line = f"{frame.f_code.co_filename}:{frame.f_lineno}"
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
            self._report(frame, ORDER)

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
        if function is sorted or function is min or function is max:
            is_set = len(arguments) == 1 and self._varies(arguments[0])
            return TIE if is_set and has_tie(function, arguments[0], keywords.get("key")) else None
        if (function is heapq.nsmallest or function is heapq.nlargest) and len(arguments) == 2:
            is_set = self._varies(arguments[1])
            return TIE if is_set and has_tie(sorted, arguments[1], keywords.get("key")) else None
        if getattr(function, "__name__", None) in ("_replace", "_asdict"):  # Of a named tuple.
            return None
        return ORDER if self._is_walked(function, given) else None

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
        if function is map and (id(given[0]) in _BLIND_IDS or given[0] is sorted):
            return any(map(self._varies, given))
        if id(function) in _SHALLOW_IDS:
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

    def _is_excused(self, frame: FrameType, site: Site, problem: str) -> bool:
        code, caller = frame.f_code, frame.f_back
        while caller and caller.f_code.co_name.startswith("<") and caller.f_back:
            caller = caller.f_back
        is_called_from_home = caller is not None and caller.f_code.co_filename == code.co_filename
        key = id(code), site.instruction.offset, is_called_from_home
        if key in self._excused:
            return True
        source = source_of(code.co_filename)
        node = _node_of(source, site.instruction) if source else None
        if source is None or node is None or problem == TIE:
            return False
        uses = OrderUses(source, lambda name: is_called_from_home)
        if uses.is_only_compared(node) if problem == HASH else uses.is_blind(node):
            self._excused.add(key)
        elif code.co_name != "<genexpr>" and (call := uses.ranking_of(node)):
            # That call is still to come, and is looked at for a tie.
            self._rankings.add((id(code), call.end_lineno, call.end_col_offset))
            self._excused.add(key)
        return key in self._excused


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
    return trust_in(module) is Trust.OWN or str(module).partition(".")[0] in _KEEPING_WHOLE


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
