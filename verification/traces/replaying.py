"""Repeating a saved trace on the plain runtime, and judging how it ends.

Events and options are matched by their saved form, so a trace outlives changes to its program.
What no single run can show is left to `judging`.
"""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from bp import Event, EventSet, Program, ProgramError, Trace
from bp.parts import holds_event, is_true
from bp.program import recipe_of
from bp.trace import Choice, choices_by_step
from bpfiles.budget import Budget
from bpfiles.errors import InputError, quoted
from verification.checker.audit.plain_run import PlainRun, Scripted
from verification.checker.check import DEFAULT_MAX_STATES, require_program
from verification.checker.properties.watching import RunWatch
from verification.checker.violations import (
    Inspections,
    Violation,
    choice_line,
    failure,
    inspect_run,
    outcome_of_stop,
)
from verification.traces.files import (
    DetailedEvent,
    SavedTrace,
    detailed_form,
    details,
    is_rebuilt,
    load_trace,
    saved_form,
)
from verification.traces.judging import judge_again

_STOPS = ("ended", "finished", "deadlock")
_EVENTS_NAMED = 6


class EventOffer(NamedTuple):
    """A requested event, and who stood for and against it."""

    event: Event
    requested_by: tuple[str, ...]
    blocked_by: tuple[str, ...]
    outranked: bool

    def to_json(self) -> dict[str, Any]:
        """Return the offer as plain data."""
        return {**self._asdict(), "event": str(self.event)}

    def __str__(self) -> str:
        fate = "outranked" if self.outranked else "also possible"
        if self.blocked_by:
            fate = f"blocked by {', '.join(self.blocked_by)}"
        return f"{self.event}, requested by {', '.join(self.requested_by)}: {fate}"


class ReplayedStep(NamedTuple):
    """A selected event, the `others` that were requested then, and the choices that followed."""

    event: Event
    requested_by: tuple[str, ...]
    external: bool
    others: tuple[EventOffer, ...]
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Replay:
    """A trace, repeated. `violation` is what it ends in now, and `recorded` what it once did."""

    trace: Trace
    """With the program's own events and options, so that `Program.replay` takes it."""
    steps: tuple[ReplayedStep, ...]
    waiting: tuple[EventOffer, ...]
    """What is requested after the last step."""
    violation: Violation | None = None
    recorded: Violation | None = None
    note: str | None = None

    def to_json(self) -> dict[str, Any]:
        """Return the replay as plain data."""
        steps = [
            {
                **step._asdict(),
                "event": str(step.event),
                "others": [offer.to_json() for offer in step.others],
                "choices": list(map(_choice_json, step.choices)),
            }
            for step in self.steps
        ]
        return {
            "outcome": self.trace.outcome,
            "choices": [_choice_json(choice) for choice in self.trace.choices if not choice.step],
            "steps": steps,
            "waiting": [offer.to_json() for offer in self.waiting],
            "violation": self.violation and self.violation.to_json(),
            "recorded": self.recorded and self.recorded.kind,
            "note": self.note,
        }

    def __str__(self) -> str:
        lines = [choice_line(choice) for choice in self.trace.choices if not choice.step]
        for index, step in enumerate(self.steps):
            if self.violation and index == self.violation.cycle_start:
                lines.append("then, for ever:")
            origin = f"requested by {', '.join(step.requested_by)}"
            lines.append(f"{index + 1:>3}. {step.event}, {'posted' if step.external else origin}")
            lines += [f"       {offer}" for offer in step.others]
            lines += map(choice_line, step.choices)
        lines.append(f"outcome: {self.trace.outcome}")
        if self.violation:
            lines.append(f"{self.violation.kind}: {self.violation.message}")
        return "\n".join([*lines, self.note] if self.note else lines)


def _choice_json(choice: Choice) -> dict[str, Any]:
    return {"thread": choice.thread, "option": choice.option, "value": choice.value_text}


def replay_trace(
    program: Program,
    saved: SavedTrace | Trace | Violation | str | os.PathLike[str],
    *,
    priorities: bool = True,
    max_states: int | None = DEFAULT_MAX_STATES,
    max_seconds: float | None = None,
    max_memory: float | None = None,
) -> Replay:
    """Repeat a trace or a trace file. Raise an `InputError` where it does not fit the program.

    Pass `priorities=False` for a run under a strategy that selects outranked events. A violation
    that no single run shows, such as a lost goal, is judged again by a search. If that is refused,
    or any work meets a limit, `LimitReached` is raised.
    """
    require_program(program, "replay_trace")
    if isinstance(saved, Violation):
        saved = SavedTrace(saved.trace, saved)
    elif isinstance(saved, Trace):
        saved = SavedTrace(saved)
    elif isinstance(saved, str | os.PathLike):
        saved = load_trace(saved)
    elif not isinstance(saved, SavedTrace):
        raise TypeError(f"expected a bp.Trace, a Violation or a file, not {type(saved).__name__}")
    with Budget(max_states, max_seconds, max_memory) as budget:
        return _Replayer(program, saved, priorities, budget).replay()


class _Replayer:
    """One plain run that follows a saved trace."""

    def __init__(
        self, program: Program, saved: SavedTrace, priorities: bool, budget: Budget
    ) -> None:
        self._budget = budget
        self._program, self._saved, self._priorities = program, saved, priorities
        self._recipe = recipe_of(program)
        self._run = PlainRun(program, self._choose)
        self._machine = self._run.machine
        self._steps: list[ReplayedStep] = []
        self._waiting: list[EventOffer] = []
        self._watched: Violation | None = None
        """The recorded violation of liveness, if this run shows it, given that any loop closes."""

    def replay(self) -> Replay:
        try:
            with self._run:
                outcome, violation = self._play()
        except ProgramError as error:
            if (done := len(self._steps)) < len(self._saved.trace):
                raise self._misfit(done, f"the program fails here: {error.summary}") from error
            outcome, violation = "failed", failure(error, self._trace("failed"))
        trace, recorded, note = self._trace(outcome), self._saved.violation, None
        if recorded:
            violation, note = self._compare(recorded, violation, trace)
        elif not violation and (saved := self._saved.trace.outcome) in _STOPS and saved != outcome:
            cause = f"the run's outcome was {saved!r}, and is now {outcome!r}"
            raise self._misfit(len(trace), cause)
        chosen = choices_by_step(self._run.choices)
        steps = [s._replace(choices=tuple(chosen[n])) for n, s in enumerate(self._steps, 1)]
        return Replay(trace, tuple(steps), tuple(self._waiting), violation, recorded, note)

    def _play(self) -> tuple[str, Violation | None]:
        machine, script = self._machine, self._saved.trace
        chosen, recorded = choices_by_step(script.choices), self._saved.violation
        watch = RunWatch(machine, recorded) if recorded else None
        for index, event in enumerate([None, *script]):
            if event is not None:
                self._require_choices_made()
                self._steps.append(self._step(event, index - 1 in script.external))
                event = self._steps[-1].event
            self._run.take(event, [choice[1:] for choice in chosen[index]])
            if watch:
                watch.note(event)
        if script.outcome != "failed":
            self._require_choices_made()
        self._ask_failed_goal()
        self._waiting = [] if machine.ended else self._offers()
        can_go_on = any(not offer.blocked_by for offer in self._waiting)
        if not can_go_on:
            outcome = outcome_of_stop(machine.ended, bool(self._waiting))
        else:
            outcome = script.outcome if script.outcome in ("limit", "stopped") else "running"
        if watch:
            self._watched = watch.violation(self._trace(outcome))
        if can_go_on:
            return outcome, None
        # A check may have been told to pass over some kinds, so the recorded one is sought first.
        kind = self._saved.violation.kind if self._saved.violation else None
        first = Inspections(
            deadlocks=kind == "deadlock", liveness=kind == "hot-termination", hangs=kind == "hang"
        )
        # A program that is fed from outside is meant to wait.
        is_fed = bool(script.external) or script.outcome == "stopped"
        every = Inspections(deadlocks=True, liveness=True, hangs=not is_fed)
        rounds = [first, every] if kind or script.outcome == "failed" else [every]
        for inspections in rounds:
            if violation := inspect_run(machine, inspections, self._trace):
                if violation.error:  # One in the clean-up is the run's failure, as any other.
                    raise violation.error
                return outcome, violation
        return outcome, None

    def _ask_failed_goal(self) -> None:
        """If the trace was saved for an error in a goal, ask that goal, which a run never does."""
        source = self._saved.violation.source if self._saved.violation else None
        for goal in self._recipe.questions():
            if source != f"property {goal.name!r}":
                continue
            if not isinstance(goal.test, EventSet):
                is_true(self._machine.store, source, goal.test)
            elif self._steps:
                holds_event(goal.test, self._steps[-1].event, source)

    def _compare(
        self, recorded: Violation, found: Violation | None, trace: Trace
    ) -> tuple[Violation | None, str | None]:
        """Return what the trace ends in now, and a note if that is not what it was saved for."""
        if found and found.kind == recorded.kind:
            return found, None
        recipe, claim = self._recipe, None
        claims = {
            "unreachable": [goal.name for goal in recipe.goals],
            "no-return": [goal.name for goal in recipe.possibilities],
            "leads-to": [response.name for response in recipe.leads_to],
        }
        note = f"The recorded violation ({recorded.kind}) no longer happens on this trace."
        if recorded.kind in claims and recorded.source not in claims[recorded.kind]:
            note = f"The program no longer makes the claim {quoted(recorded.source)}."
        elif recorded.kind in ("unreachable", "no-return"):
            claim = dataclasses.replace(recorded, trace=trace)
        elif recorded.kind == "hang":
            if trace.outcome == "finished" and len(self._machine.threads) > 1:
                claim = dataclasses.replace(recorded, trace=trace)
        elif self._watched and self._watched.cycle_start is None:
            return self._watched, None
        else:
            claim = self._watched
        may_stand = trace.outcome != "failed"
        if claim and may_stand and (standing := judge_again(self._program, claim, self._budget)):
            return standing, None
        if found:
            note = f"The trace was saved for another violation: {recorded.kind}."
        return found, note

    def _step(self, wanted: Event, is_external: bool) -> ReplayedStep:
        """Return the step by the program's own event for a saved one, or raise the misfit."""
        number = len(self._steps) + 1
        if self._machine.ended:
            raise self._misfit(number, f"{wanted} cannot be selected: the program has ended")
        offers = self._offers()
        if is_external:
            event = self._posted(wanted)
            if blockers := self._machine.blockers(event):
                raise self._misfit(number, f"{event} is blocked by {', '.join(blockers)}")
            return ReplayedStep(event, (), True, tuple(offers))
        text = saved_form(wanted)
        alike = [o for o in offers if o.event.name == wanted.name and saved_form(o.event) == text]
        alike = [offer for offer in alike if offer.event == wanted] or alike
        # Details only decide between equal events, so a trace outlives a change in them.
        alike = [offer for offer in alike if details(offer.event) == details(wanted)] or alike
        if not alike and self._is_requested(wanted):  # An equal one is delivered in its place.
            alike = [offer for offer in offers if offer.event == wanted]
        if not alike:
            possible = [str(o.event) for o in offers if not (o.blocked_by or o.outranked)]
            named = ", ".join(possible[:_EVENTS_NAMED])
            if len(possible) > _EVENTS_NAMED:
                named += ", ..."
            raise self._misfit(number, f"nothing requests {wanted}; selectable: {named or 'none'}")
        fit = [o for o in alike if not (o.blocked_by or (o.outranked and self._priorities))]
        if not fit:
            raise self._misfit(number, str(alike[0]))
        if len(fit) > 1:
            cause = f"{len(fit)} events look like {wanted}; give their data fields that differ"
            raise self._misfit(number, cause)
        others = tuple(offer for offer in offers if offer is not fit[0])
        return ReplayedStep(fit[0].event, fit[0].requested_by, False, others)

    def _is_requested(self, wanted: Event) -> bool:
        requests = [event for bid in self._run.bids().values() for event in bid.request]
        return saved_form(wanted) in map(saved_form, requests)

    def _posted(self, wanted: Event) -> Event:
        if is_rebuilt(wanted) and type(wanted) is not DetailedEvent:
            return wanted
        for bid in self._run.bids().values():
            for role in bid[:4]:
                for event in role if isinstance(role, tuple) else role.keys:
                    if isinstance(event, Event) and detailed_form(event) == detailed_form(wanted):
                        return event
        cause = f"the posted event {wanted} holds an object, and no b-thread's bid lists it"
        raise self._misfit(len(self._steps) + 1, cause)

    def _offers(self) -> list[EventOffer]:
        best, selectable = self._machine.agenda.selectable()
        # Equal events can still differ, as 1 and True do, and one stands for those of a priority.
        requests: dict[tuple[Event, str], dict[str, float]] = {}
        for name, bid in self._run.bids().items():
            for own in bid.request:
                event = self._machine.agenda.as_requested(own, bid.priority)
                requests.setdefault((event, detailed_form(event)), {})[name] = bid.priority
        return [
            EventOffer(
                event,
                tuple(threads),
                self._machine.blockers(event),
                bool(selectable) and max(threads.values()) < best,
            )
            for (event, _), threads in requests.items()
        ]

    def _choose(self, thread: str, options: tuple[Any, ...], scripted: Scripted | None) -> int:
        step, script = len(self._steps), self._saved.trace
        if scripted:
            _, index, value = scripted
            text = saved_form(value)
            # By value, so that a trace outlives a change in the order of the options.
            for option in (index, *range(len(options))):
                if option < len(options) and saved_form(options[option]) == text:
                    return option
            raise self._misfit(step, f"{thread} has no option {quoted(value)}")
        if step == len(script) and script.outcome == "failed":
            # The failure cut the record short. Options take turns, so that a retry comes to an end.
            return len(self._run.choices) % len(options)
        raise self._misfit(step, f"{thread} makes a choice that the trace does not have")

    def _require_choices_made(self) -> None:
        if unmade := self._run.unmade_choice():
            thread, _, value = unmade
            cause = f"{thread} does not make the choice of {quoted(value)}"
            raise self._misfit(len(self._steps), cause)

    def _trace(self, outcome: str) -> Trace:
        return Trace(self._run.events, self._run.choices, self._saved.trace.external, outcome)

    def _misfit(self, step: int, cause: str) -> InputError:
        where = f"step {step}" if step else "the start"
        return InputError(f"{self._saved.file}: {where} does not fit the program: {cause}")
