"""Running a program's code, and watching what it calls and changes.

A step may be cached only if it is pure. One that is known not to be is refused. One about which
nothing is known leaves a doubt, and then only plain runs of every path can give a verdict.
"""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, TypeVar

from bp import Constant, Context
from bp.recipe import Recipe, origin_of
from bp.threads import source_name
from verification.checker.chance.built import built_by_chance, missing_assert
from verification.checker.chance.order_watch import OrderWatch
from verification.checker.identity.bytecode import names_in, stores_anything
from verification.checker.identity.kinds import LOGGING
from verification.checker.identity.libraries import (
    COPIES_EVENTS,
    DECIMAL_FLAGS,
    DRAWING_PACKAGES,
    IMPORTERS,
    SETTINGS,
    Native,
    Trust,
    effect_of,
    global_generators,
    module_of,
)
from verification.checker.identity.sets import varies_by_process
from verification.checker.purity.caches import Cache
from verification.checker.purity.calls import Calls, Handler, default_factories, hidden_calls
from verification.checker.purity.reach import ARGUMENT, Access, Reach
from verification.checker.purity.watch import Watch
from verification.checker.purity.workload import Workload
from verification.checker.refusal import Refusal, Unrepeatable, asks_outside, differs_on_replay

_Value = TypeVar("_Value")

_READ_CONTEXT = Context._source.__code__
_MAKE_RECORD = ("makeLogRecord", "Logger.makeRecord", "LogRecord.__init__")
_MAKE_MODEL = ("__init__", "model_validate")
_FILL_PROPERTY = functools.cached_property.__get__.__code__


class Monitor(Calls):
    """Watches a program's steps. With `is_on` false it only runs them, for code that is ours."""

    def __init__(self, recipe: Recipe, is_on: bool) -> None:
        super().__init__()
        self.is_on = is_on
        self.reach = Reach()
        self.runs = 0
        self.workload = Workload()
        self.doubts: dict[str, None] = {}
        """What was done that may not be pure."""
        self.library_changes: list[tuple[str, str]] = []
        """Who changed which setting or private state of a library."""
        self._watch = Watch(self.reach)
        self._modules: int | None = None
        """How many modules were loaded when the last run ended."""
        self._suspicion: Refusal | None = None
        self._filling: list[Cache | str] = []
        """The caches, and by name the cached properties, whose functions are running."""
        self._constant_depth = 0
        """How many methods of a `Constant` are running. What they do is taken on trust."""
        self.runs_bppy = False
        self._orders = OrderWatch(self.is_in_the_host)
        self._missing_assert: str | None = None
        for source, root in _roots(recipe):
            self.reach.add(source, ARGUMENT, root, Access.PROGRAM)
        self.asks_identity = self.reach.traits.asks_identity
        self._origins = list(recipe.origins)
        for cache in self.reach.caches:
            if cache.wrapper.cache_info().currsize:  # What it holds was worked out unwatched.
                self._origins += origin_of(cache.wrapper)

    def run(self, source: str, action: Callable[[], _Value]) -> _Value:
        if not self.is_on:
            return action()
        self.raise_suspicion()
        self.runs += 1
        if self._modules not in (None, len(sys.modules)):
            # The checker has loaded a library since the last run. Numba adds warning filters.
            self._watch.changes(source)
        self._filling, self._constant_depth = [], 0
        if not self._orders.is_needed and self.reach.traits.may_have_a_set:
            self._orders.switch_on()
        try:
            return super().run(source, action)
        finally:
            self._modules = len(sys.modules)
            self._note_changes()
            self.examine_caches()

    def hooked(self, action: Callable[[], _Value]) -> _Value:
        result: _Value = self._orders.run(super().hooked, action)
        return result

    def raise_suspicion(self) -> None:
        """Refuse code that could ask the outside world unseen. A call that is seen goes first."""
        if self._suspicion:
            raise self._suspicion
        if self.runs_bppy and self.reach.traits.may_ask_which_event:
            raise Unrepeatable(
                "the program may use `is` or `id` on a BEvent or on what it holds; compare with =="
            )

    def left_to_chance(self) -> str | None:
        """Return the line at which the program may act otherwise in another process, if any."""
        if not self.is_on:
            return None
        found = self._missing_assert or self._orders.finding
        return found or built_by_chance(self._origins, self.reach.traits.functions)

    def require_no_chance(self) -> None:
        """Raise `Unrepeatable` if what was seen so far is only a sample of what can happen."""
        if finding := self.left_to_chance():
            raise Unrepeatable(finding)

    def require_no_doubts(self) -> None:
        """Raise `Refusal` unless every step so far is known to be pure."""
        self.raise_suspicion()
        self.require_no_chance()
        if doubts := [*self.reach.files, *self.all_doubts()]:
            raise Refusal(doubts[0])

    def examine_caches(self) -> None:
        """Bring up to date what the program's caches hold of its b-threads' objects."""
        for cache in self.reach.caches:
            cache.examine(self.source, self.reach)
            if cache.doubt:
                self.doubt(cache.doubt)

    def doubt(self, deed: str) -> None:
        """Note that the code which ran last did something that may not be pure."""
        self.doubts[f"{self.source} {deed}"] = None

    def accept_set_up(self) -> None:
        """Accept the settings that were made once so far, since every run begins by making them."""
        labels = [label for _, label in self.library_changes]
        self.library_changes = [c for c in self.library_changes if labels.count(c[1]) > 1]

    def all_doubts(self) -> list[str]:
        """Return every reason why the cached steps may not be the program's."""
        if not self.is_on:
            return []
        traits = self.reach.traits
        changes = [f"{source} changes {label}" for source, label in self.library_changes]
        found = [*changes, *self.doubts, *self.reach.unseen]
        if (traits.asks_identity and not self.asks_identity) or traits.sees_merged_order:
            found.append("code that was loaded during the search tells equal values apart")
        if traits.sees_lifetimes:
            found.append("the program has weak references")
        if traits.reads_frames:
            found.append("the program looks into a frame or a traceback")
        return list(dict.fromkeys(found)) if found else []

    def first_call(self, frame: FrameType, trust: Trust) -> Handler | None:
        handler = self._handler_for(frame, trust)
        module = module_of(frame.f_code, frame.f_globals)
        if self.reach.is_own(module):
            self._missing_assert = self._missing_assert or missing_assert(frame.f_code)
        # Nobody looks into a `Constant`, so any of them may hold a set.
        may_have_a_set = self.reach.traits.may_have_a_set or (
            trust is Trust.OWN
            and (names_in(frame.f_code).makes_set or handler == self._enter_constant)
        )
        if may_have_a_set or module.startswith("networkx.algorithms"):
            self._orders.switch_on(frame)
        return handler

    def _handler_for(self, frame: FrameType, trust: Trust) -> Handler | None:
        code, module = frame.f_code, module_of(frame.f_code, frame.f_globals)
        self.runs_bppy |= module == COPIES_EVENTS
        if not self.reach.is_own(module):
            self._watch_settings(module.partition(".")[0], may_draw=trust is Trust.OWN)
        if trust >= Trust.KNOWN and self._may_change_a_setting(frame, module):
            self.reach.add_code(self.source, code, frame.f_globals)
        if module == "logging" and code.co_qualname in _MAKE_RECORD:
            raise asks_outside(self.source, "makes a log record, which holds the time")
        if trust is Trust.SEALED:
            return self._import if module in IMPORTERS else self._call_sealed
        if trust is Trust.KNOWN:
            if module == "pydantic.main" and code.co_name.startswith(_MAKE_MODEL):
                return self._make_model
            if code is _FILL_PROPERTY:
                return self._fill_property
            return self._read_context if code is _READ_CONTEXT else None
        self._look_for_hidden_calls(frame, trust)
        if code.co_argcount and isinstance(frame.f_locals.get(code.co_varnames[0]), Constant):
            return self._enter_constant
        return self._follow(frame)

    def native_call(self, function: Any, effect: Native, trust: Trust) -> None:
        if function.__module__ in SETTINGS and trust is not Trust.KNOWN:
            self._watch_settings(function.__module__)
        if effect is Native.UNKNOWN and trust is not Trust.KNOWN and not self._constant_depth:
            self.doubt(f"calls {function.__qualname__}(), of which the checker knows nothing")
        elif function.__name__ == "__import__":
            self.doubt("calls __import__()")

    def returned_set(self, members: set[Any], to: Trust | None) -> None:
        self.reach.traits.has_seen_set |= to is Trust.OWN and varies_by_process(members)
        if to is Trust.OWN:
            self._orders.switch_on(sys._getframe())

    def _may_change_a_setting(self, frame: FrameType, module: str) -> bool:
        """Whether the program itself calls a trusted library's function that stores something."""
        code = frame.f_code
        is_function = code.co_qualname.isidentifier() and module not in IMPORTERS
        is_theirs = self._trust[id(code)] is not None
        return is_function and is_theirs and self._is_for_program(frame) and stores_anything(code)

    def _is_for_program(self, frame: FrameType) -> bool:
        return frame.f_back is not None and self._trust.get(id(frame.f_back.f_code)) is Trust.OWN

    def _follow(self, frame: FrameType) -> Handler | None:
        """Watch what code can name. Inside a `Constant`, that waits for a call from outside."""
        if self._constant_depth:
            return self._follow_later
        self.reach.add_code(self.source, frame.f_code, frame.f_globals)
        caches = [cache for cache in self.reach.caches if cache.code is frame.f_code]
        return functools.partial(self._enter_cached, caches[0]) if caches else None

    def _follow_later(self, frame: FrameType) -> None:
        if not self._constant_depth:
            handler = self._handlers[id(frame.f_code)] = self._follow(frame)
            if handler:
                handler(frame)

    def _enter_constant(self, frame: FrameType) -> None:
        def leave(_: Any) -> None:
            self._constant_depth -= 1

        self._constant_depth += 1
        self.on_return(frame, leave)

    def _enter_cached(self, cache: Cache | str, frame: FrameType) -> None:
        self._filling.append(cache)
        self.on_return(frame, lambda _: self._filling.pop())

    def _read_context(self, frame: FrameType) -> None:
        for cache in self._filling:
            if isinstance(cache, str):
                cause = f", as the cached property {cache} spares it a read of the context"
                raise differs_on_replay(self.source, cause)
            cache.reads_context = True

    def _fill_property(self, frame: FrameType) -> None:
        holder, name = frame.f_locals["instance"], frame.f_locals["self"].attrname
        if id(holder) in self.reach.objects:
            self._enter_cached(name, frame)
            self.on_return(frame, lambda _: self._watch.accept_memo(self.source, holder, name))

    def _make_model(self, frame: FrameType) -> None:
        variables = frame.f_locals
        model = variables.get("cls") or type(variables["self"])
        for factory in default_factories(model, variables.get("data", ())):
            if effect_of(factory) is Native.OUTSIDE:
                raise asks_outside(self.source, f"can call {factory.__qualname__}()")
            self.reach.add(self.source, f"a default of {model.__name__}", factory, Access.PERHAPS)

    def _call_sealed(self, frame: FrameType) -> None:
        self.seal(frame)
        access = Access.PERHAPS if self._is_for_program(frame) else Access.LIBRARY
        self.on_return(frame, functools.partial(self._watch_result, access))

    def _import(self, frame: FrameType) -> None:
        # What a module does to the libraries as it loads is no deed of the program's.
        self._note_changes()
        self._call_sealed(frame)
        self.on_return(frame, lambda _: self._watch.changes(self.source))

    def _watch_result(self, access: Access, result: Any) -> None:
        """Watch a module or a logger that was found by its name."""
        if isinstance(result, (types.ModuleType, *LOGGING)):
            self.reach.add(self.source, type(result).__name__, result, access)

    def _watch_settings(self, package: str, may_draw: bool = False) -> None:
        settings = [SETTINGS[package]] if package in SETTINGS else []
        if "decimal" in package and "flags" in self.reach.attributes:
            settings.append(DECIMAL_FLAGS)
        for setting in settings:
            self.reach.add(self.source, setting.label, setting, Access.LIBRARY)
        for generator in global_generators() if may_draw or package in DRAWING_PACKAGES else ():
            self.reach.add(self.source, "a global generator", generator, Access.PERHAPS)

    def _look_for_hidden_calls(self, frame: FrameType, trust: Trust) -> None:
        for deed, effect in hidden_calls(frame.f_code, frame.f_globals, trust):
            if effect is Native.OUTSIDE:
                self._suspicion = asks_outside(self.source, deed)
            elif not self._constant_depth:
                self.doubt(deed)

    def _note_changes(self) -> None:
        for label in self._watch.changes(self.source):
            if self.library_changes.count((self.source, label)) < 2:
                self.library_changes.append((self.source, label))


def _roots(recipe: Recipe) -> Iterator[tuple[str, Any]]:
    for thread in (*recipe.threads, *(binding.thread for binding in recipe.bindings)):
        yield source_name(thread.name), (thread.function, thread.arguments)
    for effect in recipe.effects:
        yield effect.name, (effect.function, effect.events)
    for query in recipe.queries.values():
        yield f"query {query.name!r}", query.predicate
    for claim in (*recipe.invariants, *recipe.questions()):
        yield f"property {claim.name!r}", claim.test
    yield "the context", (*recipe.entities.values(), *recipe.first_choices)
    yield "end_on", recipe.endings
