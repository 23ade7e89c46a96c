"""The audit's jobs, which drive the plain runtime: along a script, or at random.

A script says what a run has to do and to see. Jobs and answers travel between processes, so
events, bids and entities are compared by a spelling that is the same in each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from bp import Context, Event, Program, ProgramError, Trace
from bp.machine import Machine
from bp.program import recipe_of
from bp.statements import Choose, Sync
from bp.trace import Choice
from verification.checker.identity.kinds import EXACT, is_flat_bid, spell
from verification.checker.purity.calls import Calls
from verification.checker.refusal import Refusal
from verification.checker.violations import Inspections, Violation, failure, inspect_run

_EVENTS_SHOWN = 8


class View(NamedTuple):
    """A state as both a search and a run can spell it."""

    bids: dict[str, Sync | str]
    """A flat bid stands for itself, since an equal one asks for the same events."""
    context: tuple[str, ...]
    selectable: frozenset[str]


class Cue(NamedTuple):
    """One step of a script: its event, the choices that follow, and where that should lead."""

    event: str | None
    choices: tuple[tuple[str, int, str], ...]
    """Each has a b-thread, and the index and spelling of its option."""
    requester: tuple[str, int] | None = None
    """Tells apart events that are spelled alike: a b-thread, and an index into its request."""
    view: View | None = None


class Speller:
    """Spells bids and entities, each object once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Any]] = {}
        self._plain: dict[Any, str] = {}

    def __call__(self, value: Any) -> Any:
        if type(value) is Event and type(value.data) in EXACT:
            return self._plain.get(value) or self._plain.setdefault(value, spell(value))
        if id(value) not in self._known:
            self._known[id(value)] = (
                value,
                self._bid(value) if type(value) is Sync else spell(value),
            )
        return self._known[id(value)][1]

    def view(self, bids: Mapping[str, Sync], context: Context, events: Iterable[Event]) -> View:
        """Return a state's view."""
        spelled = dict(zip(bids, map(self, bids.values()), strict=True))
        return View(spelled, tuple(map(self, context)), frozenset(map(self, events)))

    def difference(
        self, expected: View, bids: dict[str, Sync], context: Context, events: Iterable[Event]
    ) -> str | None:
        """Return how a run's state differs from a view, if it does."""
        if bids != expected.bids:
            for name in sorted(bids.keys() | expected.bids.keys()):
                found, meant = bids.get(name), expected.bids.get(name)
                if found != meant and self._text(found) != self._text(meant):
                    return f"b-thread {name} makes another bid"
        if tuple(map(self, context)) != expected.context:
            return "the context is another"
        is_same = frozenset(map(self, events)) == expected.selectable
        return None if is_same else "other events can be selected"

    def _bid(self, bid: Sync) -> Sync | str:
        return bid if is_flat_bid(bid) else self._spelled_bid(bid)

    def _text(self, bid: Any) -> str | None:
        bid = self(bid) if type(bid) is Sync else bid
        return self._spelled_bid(bid) if type(bid) is Sync else bid

    def _spelled_bid(self, bid: Sync) -> str:
        # Of an event set, only the effect on what can be selected and who resumes is compared.
        roles = [sorted(map(self, role)) if type(role) is tuple else "set" for role in bid[:4]]
        return repr((roles, bid.priority, bool(bid.hot)))


def script_of(trace: Trace) -> list[Cue]:
    """Return the script that repeats a trace, and expects nothing on the way."""
    picked: dict[int, list[tuple[str, int, Any]]] = {}
    for choice in trace.choices:
        picked.setdefault(choice.step, []).append(choice[1:])
    events = [None, *map(spell, trace)]
    return [Cue(event, spelled_choices(picked.get(step, ()))) for step, event in enumerate(events)]


def spelled_choices(picked: Iterable[tuple[str, int, Any]]) -> tuple[tuple[str, int, str], ...]:
    """Return a step's choices as a `Cue` holds them."""
    return tuple([(thread, option, spell(value)) for thread, option, value in picked])


class Deviation(NamedTuple):
    """How a run left its script, and the decisions that lead there."""

    what: str
    decisions: list[int]
    kind: str | None = None
    """That of the violation, if it ran into one."""


class RandomRun(NamedTuple):
    """One run: what it decided, among how many options, and what it found."""

    decisions: list[int]
    widths: list[int]
    violation: Violation | None


class _Stop(Exception):
    """A run has left its script, or has reached its length."""


class _PlainRun:
    """The runtime's machine, with every selection and choice noted as a decision."""

    def __init__(
        self, program: Program, inspections: Inspections, choose: Callable[[str, Choose], int]
    ) -> None:
        self.machine = Machine(recipe_of(program), self._pick, ())
        self.decisions: list[int] = []
        self.widths: list[int] = []
        self.events: list[Event] = []
        self._inspections = inspections
        self._choose = choose
        self._choices: list[Choice] = []

    def play(self, select: Callable[[list[Event]], int | None]) -> Violation | None:
        """Run for as long as `select` gives the index of an event, and judge the end."""
        try:
            self.machine.begin()
            while True:
                options = self._options()
                index = select(options)
                if index is None:
                    break
                self.events.append(options[self._decided(index, len(options))])
                self.machine.fire(self.events[-1])
            if options:
                return None
            return inspect_run(self.machine, self._inspections, self._trace)
        except ProgramError as error:
            return failure(error, self._trace("failed"))
        finally:
            self.machine.shut_down(quietly=True)

    def bids(self) -> dict[str, Sync]:
        return {name: thread.statement for name, thread in self.machine.threads.items()}

    def _options(self) -> list[Event]:
        if self.machine.ended:
            return []
        priority, events = self.machine.agenda.selectable()
        requests = self.machine.agenda.requests_for(set(events))
        # Equal requests of one priority are delivered as one and the same event.
        return list(dict.fromkeys(one.event for one in requests if one.priority == priority))

    def _pick(self, thread: str, statement: Choose) -> Any:
        option = self._decided(self._choose(thread, statement), len(statement.options))
        self._choices.append(Choice(len(self.events), thread, option, statement.options[option]))
        return statement.options[option]

    def _decided(self, index: int, width: int) -> int:
        self.decisions.append(index)
        self.widths.append(width)
        return index

    def _trace(self, outcome: str) -> Trace:
        return Trace(self.events, self._choices, outcome=outcome)


def follow(
    program: Program, scripts: Sequence[Sequence[Cue]], inspections: Inspections
) -> Deviation | None:
    """Run each script, and return the first deviation."""
    speller = Speller()
    for script in scripts:
        if deviation := _ScriptedRun(program, script, inspections, speller).follow_script():
            return deviation
    return None


def decisions_of(program: Program, script: Sequence[Cue]) -> list[int]:
    """Return the decisions that follow a script as far as a run can."""
    scripted = _ScriptedRun(program, script, Inspections(), Speller())
    scripted.follow_script()
    return scripted.run.decisions


class _ScriptedRun:
    """A plain run that takes its events and choices from a script, and checks each state."""

    def __init__(
        self, program: Program, script: Sequence[Cue], inspections: Inspections, speller: Speller
    ) -> None:
        self.run = _PlainRun(program, inspections, self._choose)
        self._script = script
        self._choices = list(script[0].choices)
        self._spell = speller
        self._unscripted: _Stop | None = None

    def follow_script(self) -> Deviation | None:
        kind = None
        try:
            violation = self.run.play(self._select)
            if self._unscripted and not (violation and violation.error):
                raise self._unscripted
            if violation is None:
                return None
            kind, what = violation.kind, violation.message
        except _Stop as stop:
            what = str(stop)
        except SystemExit:
            what = "it calls sys.exit()"
        return Deviation(f"after {_shortened(self.run.events)}, {what}", self.run.decisions, kind)

    def _select(self, options: list[Event]) -> int | None:
        done, bids = len(self.run.events), self.run.bids()
        if expected := self._script[done].view:
            what = self._spell.difference(expected, bids, Context(self.run.machine.store), options)
            if what or self._choices:
                raise _Stop(what or "a choice is not made")
        if done + 1 == len(self._script):
            return None
        cue = self._script[done + 1]
        self._choices = list(cue.choices)
        alike = [index for index, event in enumerate(options) if self._spell(event) == cue.event]
        if not alike:
            raise _Stop(f"{cue.event} cannot be selected")
        if len(alike) > 1 and cue.requester:
            thread, position = cue.requester
            meant = bids[thread].request[position]
            return next((index for index in alike if options[index] == meant), alike[0])
        return alike[0]

    def _choose(self, thread: str, statement: Choose) -> int:
        for choice in self._choices:
            if choice[0] == thread:
                self._choices.remove(choice)
                alike = [
                    n for n, option in enumerate(statement.options) if spell(option) == choice[2]
                ]
                if alike:
                    return choice[1] if choice[1] in alike else alike[0]
                break
        stop = _Stop(f"b-thread {thread} has other options to choose from")
        if len(self.run.events) + 1 < len(self._script) or self._script[-1].view:
            raise stop
        # A step that fails lacks the choices of b-threads that the search had not yet resumed.
        self._unscripted = stop
        return 0


def _shortened(events: list[Event]) -> str:
    if not events:
        return "the start"
    if len(events) <= _EVENTS_SHOWN:
        return str(Trace(events))
    return f"{len(events) - _EVENTS_SHOWN} events and {Trace(events[-_EVENTS_SHOWN:])}"


def run_at_random(
    program: Program, beginning: Sequence[int], length: int, seed: int, inspections: Inspections
) -> RandomRun:
    """Take some given decisions, and then random ones, up to `length` in all."""
    random = Random(seed)

    def decide(width: int) -> int:
        done = len(run.decisions)
        if done >= length:
            raise _Stop
        return min(beginning[done], width - 1) if done < len(beginning) else random.randrange(width)

    def select(events: list[Event]) -> int | None:
        return decide(len(events)) if events else None

    run = _PlainRun(program, inspections, lambda _, statement: decide(len(statement.options)))
    try:
        # A run that asks the outside world could not be replayed.
        violation = Calls().run("", lambda: run.play(select))
    except (_Stop, Refusal):
        violation = None
    return RandomRun(run.decisions, run.widths, violation)
