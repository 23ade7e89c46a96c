"""Each b-thread's own states, numbered, with a cache of the steps between them.

A step depends only on the b-thread's state, its input and what it reads from the context.
One that is not cached runs on a copy of the b-thread or, if it cannot be copied, on a replay.
Under watch it also runs on a second generator, the twin, and the two must agree.

A b-thread that works its bid out from the context has many states that differ only in that bid.
Its generator cannot tell them apart, so they share one cache.
"""

from __future__ import annotations

import math
from collections import OrderedDict
from functools import partial
from types import GeneratorType
from typing import Any, TypeAlias

from bp import Event, ProgramError
from bp.parts import call_with, holds_event
from bp.statements import Choose, Start, Sync
from bp.threads import source_name
from verification.checker.identity.fingerprint import (
    Aliases,
    Surroundings,
    fingerprint,
    visible_part,
)
from verification.checker.identity.kinds import is_flat_bid
from verification.checker.purity.monitor import Monitor
from verification.checker.purity.self_test import broken_assumption
from verification.checker.purity.workload import Remedy
from verification.checker.refusal import Refusal, Unrepeatable, differs_on_replay
from verification.checker.space.contexts import Memo, Recorder, Snapshot
from verification.checker.space.runner import CLOSE, Input, Runner, never_equal

_ENDED = object()
"""In the cache of steps, where `None` means that a step is not known."""

_SPENT_KEPT = 1000
_SPARES_KEPT, _STATES_WITH_SPARES = 3, 5000
_CHEAP_REPLAY = 4
_ALWAYS_RUN_TWICE, _THEN_ONE_IN = 300, 16
"""How many of a b-thread's steps run twice, where nothing hints that the two could differ."""
_ROUNDS_OF_CHOOSING = 200
"""A loop from `choose` to `choose` with an opaque value is taken to have no end after so many."""


class Local:
    """One state of one b-thread. Its `statement` is `None` before the b-thread has begun."""

    __slots__ = (
        "arrival",
        "depth",
        "ends_quietly",
        "identity",
        "ignores_event",
        "look",
        "number",
        "open_steps",
        "runners",
        "statement",
        "steps",
        "thread",
    )

    def __init__(self, thread: Start, number: int) -> None:
        self.thread = thread
        self.number = number
        self.look = number
        """For a state with an opaque value, a negative number shared by those that look alike."""
        self.statement: Any = None
        self.identity: Any = None
        self.arrival: tuple[Local, Input, Snapshot] | None = None
        """The step that first led here, by which the state can be replayed."""
        self.depth = 0
        """The steps that a replay takes."""
        self.ends_quietly = self.ignores_event = False
        self.open_steps = math.inf
        """How many more times a generator in this state will be needed, as far as is known."""
        self.runners: list[Runner] = []
        self.steps: dict[Any, Any] = {}
        """For each input, where it leads, or a `Memo` if that depends on the context.

        States that differ only in their bid may have the very same dictionary.
        """

    @property
    def is_opaque(self) -> bool:
        """Whether the state holds a value that the checker cannot see into."""
        return self.look < 0


Result: TypeAlias = Local | ProgramError | None
"""Where a step leads; `None` when the b-thread ends."""


class Threads:
    """The states of all b-threads. Number 0 is no state: it stands for having ended."""

    def __init__(self, monitor: Monitor) -> None:
        self.locals: list[Local] = [None]  # type: ignore[list-item]
        self.uncaptured: dict[str, None] = {}
        """The b-threads that have had a state without a fingerprint, which is never merged."""
        self.steps_replayed = 0
        self.context_reads = 0
        """Grows with each step that depends on the context, cached or not."""
        self.repeats_kept = 0
        """How many ways of choosing to list in one step even if they lead to the same state."""
        self.repeats_dropped = 0
        self.goes_on = False
        """Whether to try the other options of a `choose` after one of them has failed."""
        self.left_unfollowed: str | None = None
        """A b-thread whose choices went on so far after such a failure that some were left out."""
        self._monitor = monitor
        self._merges = broken_assumption() is None
        self._aliases = Aliases.ALL if monitor.is_on and monitor.asks_identity else Aliases.MUTABLE
        self._known: dict[Any, Local] = {}
        self._sort_keys: dict[str, tuple[str, str]] = {}
        self._looks: dict[Any, int] = {}
        self._steps_run: dict[str, int] = {}
        self._readers: set[str] = set()
        self._bids: dict[Sync, Sync] = {}
        self._futures: dict[Any, dict[Any, Any]] = {}
        """The shared `steps`, by the b-thread's name and its generator's fingerprint."""
        self._spares: OrderedDict[int, list[Runner]] = OrderedDict()
        """Generators that came to a known state and can save a copy, by the id of its `steps`."""
        self._spent: list[tuple[Runner, Snapshot]] = []

    def unstarted(self, thread: Start) -> Local:
        """Return the state of a b-thread that has not run yet."""
        recipe = (thread.function, thread.arguments)
        aliases = min(self._aliases, Aliases.COMPOUND)
        key = fingerprint(recipe, self._monitor.reach, (), aliases).key
        return self._local(thread, ("unstarted", key))

    def sort_key(self, name: str) -> tuple[str, str]:
        """Return the place of a b-thread, or of a `start_in`, in the order of names."""
        return self._sort_keys.get(name, (name, name))

    def step(self, local: Local, key: Any, given: Input, context: Snapshot) -> Result:
        """Return the b-thread's state at its next `yield`. `key` identifies `given` exactly."""
        if given is CLOSE:
            if local.ends_quietly:
                return None
        elif local.ignores_event:
            key = None
        found = known = local.steps.get(key)
        if type(known) is Memo:
            self.context_reads += 1
            found = known.get(context)
        if found is not None:
            return None if found is _ENDED else found
        recorder = Recorder(context)
        result = self._run(local, given, context, recorder)
        local.open_steps -= 1
        if recorder.questions:
            local.open_steps = math.inf
            self.context_reads += 1
        found = _ENDED if result is None else result
        if known is None:
            known = local.steps[key] = Memo(math.inf) if recorder.questions else found
        if type(known) is Memo and not known.put(context, recorder.questions, found):
            raise _unrepeatable(local)
        return result

    def bid_holds(self, local: Local, role: str, event: Event, holds: Any = holds_event) -> bool:
        """Return whether the event is in the `wait_for`, `block` or `interrupt` of a state."""
        events = getattr(local.statement, role)
        if type(events) is tuple:
            return event in events
        if not events.has_predicate:
            return event in events
        if role == "block" and not any(key in events.keys for key in (None, event.name, event)):
            return False
        source = source_name(local.thread.name)
        if role != "block":  # Whoever asks about a block knows what it has read, and counts it.
            self._monitor.workload.note(source, Remedy.STEP, ())
        return self._ask_predicate(local, role, event, source, holds)

    def opaque_loop(self, local: Local) -> str:
        """Return the reason to give for a loop through this opaque state."""
        local.runners = self._take_runners(local)
        runner = local.runners[-1]
        holding = _opaque_holding(runner.generator, runner.statement, self._monitor.reach)
        return (
            f"{source_name(local.thread.name)} loops while {holding}, which the checker cannot "
            "see into, so it cannot tell when a state comes again; keep that state in numbers, "
            "text, containers or objects of your own"
        )

    def close(self) -> None:
        """End every generator that is still held."""
        for runner, context in self._spent:
            runner.discard(context)
        for local in self.locals[1:]:
            if local.arrival is not None and not local.ends_quietly:
                for runner in local.runners:
                    runner.discard(local.arrival[2])

    def _discard_spent(self, source: str) -> None:
        def discard_all() -> None:
            while self._spent:
                runner, context = self._spent.pop()
                runner.discard(context)

        self._monitor.run(f"the clean-up of a b-thread, such as {source},", discard_all)

    def _ask_predicate(
        self, local: Local, role: str, event: Event, source: str, holds: Any
    ) -> bool:
        # A predicate may close over the b-thread's locals, so the generator must be in this state.
        runners = local.runners = self._take_runners(local)
        answers = set()
        for runner in runners:
            question = (holds, getattr(runner.statement, role), event, source)
            answers.add(self._monitor.run(source, partial(call_with, None, source, *question)))
        if len(answers) > 1 or self._identity(runners[0]) != local.identity:
            raise Refusal(f"{source} has an event predicate that does not always answer the same")
        return bool(answers.pop())

    def _run(self, local: Local, given: Input, context: Snapshot, recorder: Recorder) -> Result:
        """Take a step that is not cached, on the real generator and on any twin."""
        runners = self._copies(local) or self._take_runners(local)
        endings: list[Any] = []
        failure, source = None, source_name(local.thread.name)
        for runner in runners:
            try:
                # The first is watched on its own, since its twin could flip a shared flag back.
                if endings:
                    echo = Recorder(context)
                    runner.feed(given, echo)
                    # A cache that spares the twin a read would hide that read from other steps.
                    if echo.questions != recorder.questions:
                        raise _unrepeatable(local)
                else:
                    self._monitor.run(source, partial(runner.feed, given, recorder))
                endings.append(runner.statement and self._identity(runner))
            except ProgramError as error:
                failure = error
                # Under watch the stack is deeper, so it overflows at another line.
                overflowed = isinstance(error.__cause__, RecursionError)
                endings.append("overflow" if overflowed else error.location)
        if len(endings) > 1 and any(ending != endings[0] for ending in endings[1:]):
            raise _unrepeatable(local)
        self._monitor.workload.note(source, Remedy.STEP, recorder.questions)
        if recorder.questions:
            self._readers.add(local.thread.name)
        if failure is None and endings[0] is None:
            return None
        result: Local | ProgramError = failure or self._arrive(local, runners[-1], endings[0])
        if type(result) is Local and result.arrival is None:
            result.arrival, result.depth = (local, given, context.lasting()), local.depth + 1
            if result.is_opaque and _rounds_of_choosing(result) > _ROUNDS_OF_CHOOSING:
                raise Unrepeatable(self.opaque_loop(result))
        if type(result) is Local and not result.runners and result.open_steps > 0:
            # Held for the next step from there, so that a long path is never replayed.
            result.runners = runners
        elif type(result) is Local and result.ends_quietly:
            self._keep_spare(result, runners[-1])
        else:
            self._spent += [(runner, context.lasting()) for runner in runners]
            if len(self._spent) > _SPENT_KEPT:
                self._discard_spent(source)
        return result

    def _arrive(self, origin: Local, runner: Runner, identity: Any) -> Local:
        """Return the state in which a generator now waits, numbering it if it is new."""
        captured, state = identity
        if not captured:
            self.uncaptured[origin.thread.name] = None
        elif self._aliases:
            # Not in the identity: a twin is given its sibling's events, so its aliases differ.
            state = runner.state(self._aliases)
        local = self._local(origin.thread, state if captured else never_equal())
        if local.statement is None:
            bid, local.identity = runner.statement, identity
            is_flat = type(bid) is Sync and is_flat_bid(bid)
            local.statement = self._bids.setdefault(bid, bid) if is_flat else bid
            local.ends_quietly = runner.ends_quietly()
            local.ignores_event = type(bid) is Sync and runner.ignores_input()
            local.open_steps = _steps_from(local)
            if captured and type(bid) is Sync and origin.thread.name in self._readers:
                self._share_steps(local, runner)
            else:
                self._monitor.workload.own_states[source_name(origin.thread.name)] += 1
            if not captured and self._merges:
                visible, _ = visible_part((runner.generator, bid), self._monitor.reach)
                look = (origin.thread.name, visible)
                local.look = self._looks.setdefault(look, -1 - len(self._looks))
        return local

    def _share_steps(self, local: Local, runner: Runner) -> None:
        """Give a new state the steps of any other whose generator is in the same state."""
        name, own = local.thread.name, local.steps
        if not self._aliases and (future := runner.future()) is not None:
            local.steps = self._futures.setdefault((name, future), own)
        if local.steps is own:
            self._monitor.workload.own_states[source_name(name)] += 1
        else:
            local.open_steps = math.inf  # Another state may take some of them.

    def _keep_spare(self, local: Local, runner: Runner) -> None:
        """Keep a generator that is not the first in its state, if steps from there are to come."""
        if local.open_steps > 1:
            spares = self._spares.setdefault(id(local.steps), [])
            if len(spares) < _SPARES_KEPT:
                spares.append(runner)
            if len(self._spares) > _STATES_WITH_SPARES:
                self._spares.popitem(last=False)

    def _local(self, thread: Start, state: Any) -> Local:
        key = (thread.name, thread.stable_name, state)
        if (local := self._known.get(key)) is None:
            local = self._known[key] = Local(thread, len(self.locals))
            self.locals.append(local)
            self._sort_keys[thread.name] = thread.sort_key
        return local

    def _copies(self, local: Local) -> list[Runner]:
        """Return copies of the generator that is held in this state, if it can be copied.

        The last step from a state takes the generator itself, so that only the frontier holds any.
        """
        monitor, reach, name = self._monitor, self._monitor.reach, local.thread.name
        if local.depth < _CHEAP_REPLAY or not local.runners or reach.has_remembered:
            return []
        if self._aliases:  # A copy of a value is equal to it, but `is` would notice.
            return []
        count = self._steps_run[name] = self._steps_run.get(name, 0) + 1
        varies = reach.traits.makes_addresses and reach.traits.may_see_a_set
        is_due = count <= _ALWAYS_RUN_TWICE or not count % _THEN_ONE_IN
        has_twin = monitor.is_on and (is_due or varies or monitor.doubts or reach.caches)
        wanted = 2 if has_twin else 1
        is_last = local.open_steps == 1 and name not in self._readers
        if is_last:
            wanted -= len(local.runners)
        copies, spares = [], self._spares.get(id(local.steps))
        for _ in range(wanted):
            if (copy := spares.pop() if spares else local.runners[-1].copy()) is None:
                return []
            copies.append(copy)
        if is_last:
            self._spares.pop(id(local.steps), None)
            copies, local.runners = copies + local.runners, []
        return copies

    def _take_runners(self, local: Local) -> list[Runner]:
        """Return generators that wait in this state: two under watch, to compare their steps."""
        reach = self._monitor.reach
        runners, local.runners = local.runners, []
        if runners and reach.has_remembered:
            # Any other generator, the twin too, may have cleared this one's entries from a cache.
            kept = runners[-1:] if self._identity(runners[-1]) == local.identity else []
            assert local.arrival is not None
            self._spent += [(runner, local.arrival[2]) for runner in runners if runner not in kept]
            runners = kept
        if runners:
            return runners
        history, root = [], local
        while root.arrival is not None:
            root, given, context = root.arrival
            history.append((given, context))
        self.steps_replayed += len(history)
        has_twin = self._monitor.is_on and not reach.has_remembered
        runners = [Runner(root.thread, reach) for _ in range(2 if has_twin else 1)]
        for runner in runners:
            for given, context in reversed(history):
                try:
                    runner.feed(given, context)
                except ProgramError:
                    raise _unrepeatable(local) from None
                if runner.statement is None:
                    raise _unrepeatable(local)
        if history and self._identity(runners[-1]) != local.identity:
            raise _unrepeatable(local)
        return runners

    def _identity(self, runner: Runner) -> tuple[bool, Any]:
        self._monitor.examine_caches()
        state = runner.state() if self._merges else None
        return (False, runner.outline()) if state is None else (True, state)


def _steps_from(local: Local) -> float:
    """Return how many different steps can need a new state's generator."""
    bid = local.statement
    if type(bid) is not Sync:
        return len(bid.options) if type(bid) is Choose else 1
    if not local.ends_quietly:
        return math.inf
    for role in bid[1:4]:
        if not isinstance(role, tuple) and role.has_predicate:
            return math.inf
    if local.ignores_event:
        return 1
    return len({*bid.request, *bid.wait_for}) if type(bid.wait_for) is tuple else math.inf


def _opaque_holding(root: Any, bid: Any, around: Surroundings) -> str:
    """Return words that name an opaque value in a generator, and its variable or else its line."""
    generator, line = root, 0
    while isinstance(generator, GeneratorType) and (frame := generator.gi_frame):
        for name, value in frame.f_locals.items():
            if opaque := visible_part(value, around)[1]:
                return f"its variable {name} holds {opaque[0]}"
        if visible_part(generator, around)[1] or not line:
            line = frame.f_lineno
        generator = generator.gi_yieldfrom
    return f"at line {line} it holds {visible_part((root, bid), around)[1][0]}"


def _rounds_of_choosing(local: Local) -> int:
    """Return how many states on the way here look like this one, with no `sync` since."""
    rounds, earlier = 0, local
    while earlier.arrival and not is_waiting(earlier):
        earlier = earlier.arrival[0]
        if earlier.look == local.look:
            rounds += 1
    return rounds


def is_waiting(local: Local) -> bool:
    """Whether the state is at a `sync`, rather than in the middle of a step."""
    return type(local.statement) is Sync


def _unrepeatable(local: Local) -> Refusal:
    return differs_on_replay(source_name(local.thread.name))
