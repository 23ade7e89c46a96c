"""The audit's jobs, which drive the plain runtime: along a script, or at random.

A script says what a run has to do and to see. Jobs and answers travel between processes, so
events, bids and entities are compared by a spelling that is the same in each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import Any, NamedTuple

from bp import Event, Program, ProgramError, Trace
from bp.context import EntityId
from bp.statements import Sync
from verification.checker.audit.plain_run import PlainRun, Scripted
from verification.checker.identity.kinds import EXACT, is_flat_bid, spell
from verification.checker.properties.watching import RunWatch
from verification.checker.purity.calls import Calls
from verification.checker.refusal import Refusal
from verification.checker.violations import Inspections, Violation, failure, inspect_run

_EVENTS_SHOWN = 8


class View(NamedTuple):
    """What a step changes, as both a search and a run can spell it. `None` is for what is gone."""

    bids: dict[str, Sync | str | None]
    """A flat bid stands for itself, since an equal one asks for the same events."""
    entities: dict[EntityId, str | None]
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
        if known := self._known.get(id(value)):
            return known[1]
        spelled: Sync | str
        if type(value) is Event and type(value.data) in EXACT:
            spelled = self._plain.get(value) or self._plain.setdefault(value, spell(value))
        else:
            spelled = self._bid(value) if type(value) is Sync else spell(value)
        self._known[id(value)] = value, spelled  # The value is kept so that its id stays its own.
        return spelled

    def is_same_bid(self, found: Sync | None, meant: Sync | str | None) -> bool:
        """Return whether a run's bid is the one that a view has."""
        return found == meant or self._text(found) == self._text(meant)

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


class _DecidingRun:
    """A plain run, played to its end, with each selection and choice noted as a decision."""

    def __init__(
        self,
        program: Program,
        inspections: Inspections,
        choose: Callable[[str, tuple[Any, ...], Scripted | None], int],
    ) -> None:
        self.run = PlainRun(program, self._pick)
        self.decisions: list[int] = []
        self.widths: list[int] = []
        self.after_step: Callable[[PlainRun], object] = lambda run: None
        self._inspections = inspections
        self._choose = choose

    def play(
        self, select: Callable[[list[Event]], int | None], script: Sequence[Cue] = ()
    ) -> Violation | None:
        """Run for as long as `select` gives the index of an event, and judge the end."""
        with self.run as run:
            try:
                run.take(None, script[0].choices if script else ())
                self.after_step(run)
                while (index := select(options := run.selectable())) is not None:
                    choices = script[len(run.events) + 1].choices if script else ()
                    run.take(options[self._decided(index, len(options))], choices)
                    self.after_step(run)
                if options:
                    return None
                return inspect_run(run.machine, self._inspections, run.trace)
            except ProgramError as error:
                return failure(error, run.trace("failed"))

    def _pick(self, thread: str, options: tuple[Any, ...], scripted: Scripted | None) -> int:
        return self._decided(self._choose(thread, options, scripted), len(options))

    def _decided(self, index: int, width: int) -> int:
        self.decisions.append(index)
        self.widths.append(width)
        return index


def follow(
    program: Program, scripts: Sequence[Sequence[Cue]], inspections: Inspections
) -> Deviation | None:
    """Run each script, and return the first deviation."""
    speller = Speller()
    for script in scripts:
        if deviation := _ScriptedRun(program, script, inspections, speller).follow_script():
            return deviation
    return None


def shown_message(program: Program, script: Sequence[Cue], claimed: Violation) -> str | None:
    """Return the message of a violation of liveness, with its reasons, if a run shows it.

    The run follows the script. That its loop is closed is taken for granted.
    """
    scripted = _ScriptedRun(program, script, Inspections(), Speller())
    watch = RunWatch(scripted.deciding.run.machine, claimed)
    found: list[Violation | None] = []

    def note(run: PlainRun) -> None:
        watch.note(run.events[-1] if run.events else None)
        if len(run.events) + 1 == len(script):
            found.append(watch.violation(run.trace(claimed.trace.outcome)))

    scripted.deciding.after_step = note
    scripted.follow_script()
    return found[0].message if found and found[0] and not scripted.unscripted else None


def decisions_of(program: Program, script: Sequence[Cue]) -> list[int]:
    """Return the decisions that follow a script as far as a run can."""
    scripted = _ScriptedRun(program, script, Inspections(), Speller())
    scripted.follow_script()
    return scripted.deciding.decisions


class _ScriptedRun:
    """A plain run that takes its events and choices from a script, and checks each state."""

    def __init__(
        self, program: Program, script: Sequence[Cue], inspections: Inspections, speller: Speller
    ) -> None:
        self.deciding = _DecidingRun(program, inspections, self._choose)
        self._run = self.deciding.run
        self._script = script
        self._spell = speller
        self.unscripted: _Stop | None = None
        # What the views so far add up to, and the run's own bids that were last held against it.
        self._bids: dict[str, Sync | str | None] = {}
        self._entities: dict[EntityId, str] = {}
        self._compared: dict[str, Sync] = {}

    def follow_script(self) -> Deviation | None:
        kind = None
        try:
            violation = self.deciding.play(self._select, self._script)
            if self.unscripted and not (violation and violation.error):
                raise self.unscripted
            if violation is None:
                return None
            kind, what = violation.kind, violation.message
        except _Stop as stop:
            what = str(stop)
        except SystemExit:
            what = "it calls sys.exit()"
        where = _shortened(self._run.events)
        return Deviation(f"after {where}, {what}", self.deciding.decisions, kind)

    def _select(self, options: list[Event]) -> int | None:
        done, spelled = len(self._run.events), list(map(self._spell, options))
        if view := self._script[done].view:
            self._compare_bids(view)
            self._compare_context(view)
            if view.selectable != set(spelled):
                raise _Stop("other events can be selected")
            if self._run.unmade_choice():
                raise _Stop("a choice is not made")
        if done + 1 == len(self._script):
            return None
        cue = self._script[done + 1]
        if cue.event not in spelled:
            raise _Stop(f"{cue.event} cannot be selected")
        if cue.requester:
            thread, position = cue.requester
            meant = self._run.bids()[thread].request[position]
            for index, event in enumerate(options):
                if spelled[index] == cue.event and event == meant:
                    return index
        return spelled.index(cue.event)

    def _compare_bids(self, view: View) -> None:
        bids, compared = self._run.bids(), self._compared
        self._bids.update(view.bids)
        changed = [name for name, bid in bids.items() if bid is not compared.get(name)]
        for name in sorted({*changed, *view.bids, *compared.keys() - bids.keys()}):
            if not self._spell.is_same_bid(bids.get(name), self._bids.get(name)):
                raise _Stop(f"b-thread {name} makes another bid")
        self._compared = bids

    def _compare_context(self, view: View) -> None:
        store = self._run.machine.store
        for id, entity in view.entities.items():
            if entity is None:
                del self._entities[id]
            else:
                self._entities[id] = entity
        if {id: self._spell(store.read(id)) for id in store.ids()} != self._entities:
            raise _Stop("the context is another")

    def _choose(self, thread: str, options: tuple[Any, ...], scripted: Scripted | None) -> int:
        if scripted:
            _, index, spelled = scripted
            for at in (index, *range(len(options))):
                if at < len(options) and spell(options[at]) == spelled:
                    return at
        stop = _Stop(f"b-thread {thread} has other options to choose from")
        if len(self._run.events) + 1 < len(self._script) or self._script[-1].view:
            raise stop
        # A step that fails lacks the choices of b-threads that the search had not yet resumed.
        self.unscripted = stop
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
        done = len(deciding.decisions)
        if done >= length:
            raise _Stop
        return min(beginning[done], width - 1) if done < len(beginning) else random.randrange(width)

    def select(events: list[Event]) -> int | None:
        return decide(len(events)) if events else None

    deciding = _DecidingRun(program, inspections, lambda _, options, __: decide(len(options)))
    try:
        # A run that asks the outside world could not be replayed.
        violation = Calls().run("", lambda: deciding.play(select))
    except (_Stop, Refusal):
        violation = None
    return RandomRun(deciding.decisions, deciding.widths, violation)
