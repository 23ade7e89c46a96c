"""The audit of a proof on diagrams: runs of the closed loop on the real runtime.

The plant's program runs with the controller's own b-threads. In every state, the runtime and the
diagrams must agree on the events that can be selected, the rules that block the others, every fact,
and the goals that are met. Some runs are random. The others are aimed, so that each rule which
blocks anything is seen to.
"""

from __future__ import annotations

from collections.abc import Iterable
from random import Random

from bp import EventSet, Program, ProgramError, Run, Trace
from bp.program import recipe_of
from bpfiles.budget import LimitReached, ask_to_go_on
from bpfiles.errors import counted
from verification.checker.violations import Violation, failure
from verification.plants.symbolic.closed_loop import SymbolicLoop
from verification.plants.symbolic.system import SymbolicPath

_RANDOM_RUNS, _RANDOM_STEPS = 4, 100
_EVENTS_SHOWN = 6


class Disagreement(LimitReached):
    """The runtime does not do what the diagrams say, so they prove nothing."""

    def __init__(self, what: str, trace: Trace) -> None:
        where = f"after {', '.join(map(str, trace[-_EVENTS_SHOWN:]))}" if trace else "at the start"
        if len(trace) > _EVENTS_SHOWN:
            where += f", the last of {len(trace):,} events"
        super().__init__(f"no verdict: the runtime and the diagrams disagree on {what}, {where}")


class Audit:
    """Holds a `SymbolicLoop` against its program, whose last b-threads are the rules."""

    def __init__(self, loop: SymbolicLoop, program: Program) -> None:
        self._loop, self._plant, self._encoding = loop, loop.plant, loop.plant.encoding
        self._program, recipe = program, recipe_of(program)
        self._claims = recipe.possibilities
        threads = recipe.threads[len(recipe.threads) - len(loop.rules) :]
        self._rules = {thread.name: name for thread, name in zip(threads, loop.rules, strict=True)}
        """A rule's b-thread has another name if one of the plant's has the rule's."""
        self._facts = [(fact, self._plant.slot_of(fact)) for fact in self._plant.readings()]
        self._compared: set[tuple[int, ...]] = set()
        self._seen_to_block: set[str] = set()

    def run(self) -> str:
        """Return what the verdict then rests on, or raise `Disagreement`."""
        random = Random(0)
        paths = [self._random_path(random) for _ in range(_RANDOM_RUNS)]
        for path in paths:
            self._follow(path)
        # The long ways pass the ends of many short ones.
        for path in sorted(self._loop.aims, key=lambda path: -len(path.events)):
            if not self._seen_to_block.issuperset(self._blocking_in(path.states[-1])):
                self._follow(path)
                paths.append(path)
        extent = f"{counted(len(paths), 'run')} through {counted(len(self._compared), 'state')}"
        text = f"an audit of the closed loop on the plain runtime, in {extent}"
        if self._rules:
            blocking = counted(len(self._seen_to_block), "rule")
            text += f", where {blocking} of {len(self._rules):,} blocked an event"
        return text

    def confirmed(self, path: SymbolicPath) -> Violation:
        """Return the failure or the deadlock at the end of a path, as the runtime has it."""
        plant, is_stop = self._plant, len(path.states) > len(path.events)
        trace = plant.trace(path, "deadlock" if is_stop else "failed")
        self._follow(SymbolicPath(path.states, path.events[: len(path.states) - 1]))
        try:
            run = self._program.replay(trace, seed=0)
        except ProgramError as error:
            return failure(error, trace)
        with run:
            if not is_stop or run.trace.outcome != "deadlock":
                raise Disagreement("a failure", trace)
        lines = ["nothing can be selected, and the plant may not stop here"]
        for event in self._offered_in(path.states[-1])[:_EVENTS_SHOWN]:
            names = ", ".join(self._loop.blockers(path.states[-1], event))
            lines.append(f"  {plant.events[event]} is blocked by {names}")
        return Violation("deadlock", "\n".join(lines), None, trace)

    def _random_path(self, random: Random) -> SymbolicPath:
        """Return a walk through the diagrams, which prefers the events that it has taken least."""
        path = SymbolicPath([self._encoding.pick(self._plant.first, random)], [])
        for _ in range(_RANDOM_STEPS):
            state = path.states[-1]
            events = self._selectable_in(state)
            random.shuffle(events)
            for event in sorted(events, key=path.events.count):
                if targets := self._plant.relations[event].targets(state):
                    path.states.append(random.choice(targets))
                    path.events.append(event)
                    break
            else:
                break
        return path

    def _follow(self, path: SymbolicPath) -> None:
        trace = self._plant.trace(path)
        try:
            with Run(recipe_of(self._program), seed=0, choices=trace.choices) as run:
                for index, state in enumerate(path.states):
                    ask_to_go_on()
                    if index:
                        run.step(trace[index - 1])
                    if tuple(state) not in self._compared:
                        self._compare(run, state)
                        self._compared.add(tuple(state))
        except (ProgramError, ValueError) as error:  # The second is for an event that is blocked.
            cause = error.summary if isinstance(error, ProgramError) else error
            raise Disagreement(f"a step ({cause})", trace) from None

    def _compare(self, run: Run, state: list[int]) -> None:
        plant, context = self._plant, run.context
        for fact, found in self._facts:
            if found and fact.in_context(context) != found[1][state[found[0]]]:
                raise Disagreement(str(fact), run.trace)
        selectable = self._selectable_in(state)
        if differing := {plant.events[event] for event in selectable} ^ set(run.selectable()):
            raise Disagreement(f"whether {min(map(str, differing))} can be selected", run.trace)
        for event in self._offered_in(state):
            if event not in selectable:
                threads = run.why_not(plant.events[event]).blocked_by
                names = {self._rules.get(thread, thread) for thread in threads}
                if names != set(self._loop.blockers(state, event)):
                    raise Disagreement(f"the rules that block {plant.events[event]}", run.trace)
                self._seen_to_block |= names
        for claim, goal in zip(self._claims, plant.goals, strict=True):
            is_met = not isinstance(claim.test, EventSet) and bool(claim.test(context))
            if is_met != self._encoding.contains(goal.states, state):
                raise Disagreement(f"whether {goal.name!r} is met", run.trace)

    def _selectable_in(self, state: list[int]) -> list[int]:
        selectable = self._loop.selectable.items()
        return [event for event, states in selectable if self._encoding.contains(states, state)]

    def _offered_in(self, state: list[int]) -> list[int]:
        """Return the controllable events that the plant offers."""
        offered, contains = self._plant.offered, self._encoding.contains
        return [event for event in self._plant.decided if contains(offered[event], state)]

    def _blocking_in(self, state: list[int]) -> Iterable[str]:
        return (name for e in self._offered_in(state) for name in self._loop.blockers(state, e))
