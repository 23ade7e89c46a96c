"""Repeating a saved trace on the plain runtime, and judging how it ends."""

from __future__ import annotations

import os
from collections import deque
from typing import Any

from bp import Event, Program, ProgramError, Trace
from bp.lowlevel import Choice, Choose, Machine, Sync, recipe_of
from bpfiles import InputError, quoted
from verification.checker.check import require_program
from verification.checker.endings import Inspections, failure, inspect_end
from verification.checker.results import Violation
from verification.traces.account import Offer, Replay, ReplayedStep
from verification.traces.files import SEEN_IN_A_RUN, SavedTrace, load_trace
from verification.traces.loops import comes_back
from verification.traces.values import DetailedEvent, details, event_spelling, is_rebuilt, spelling

_STOPS = ("ended", "finished", "deadlock")
_EVENTS_NAMED = 6


def replay_trace(
    program: Program,
    saved: SavedTrace | Trace | Violation | str | os.PathLike[str],
    *,
    priorities: bool = True,
) -> Replay:
    """Repeat a trace or a trace file. Raise an `InputError` where it does not fit the program.

    Pass `priorities=False` for a run under a strategy that selects outranked events.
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
    return _Replayer(program, saved, priorities).replay()


class _Replayer:
    def __init__(self, program: Program, saved: SavedTrace, priorities: bool) -> None:
        self._program, self._saved, self._priorities = program, saved, priorities
        self._recipe = recipe_of(program)
        self._machine = Machine(self._recipe, self._pick, ())
        self._steps: list[ReplayedStep] = []
        self._choices: list[Choice] = []
        self._hot: list[set[str]] = []
        self._waiting: list[Offer] = []
        self._scripted: dict[int, dict[str, deque[Choice]]] = {}
        for choice in saved.trace.choices:
            by_thread = self._scripted.setdefault(choice.step, {})
            by_thread.setdefault(choice.thread, deque()).append(choice)

    def replay(self) -> Replay:
        try:
            outcome, violation = self._play()
        except ProgramError as error:
            if (done := len(self._steps)) < len(self._saved.trace):
                raise self._misfit(done, f"the program fails here: {error.summary}") from error
            outcome, violation = "failed", failure(error, self._trace("failed"))
        finally:
            self._machine.shut_down(quietly=True)
        trace, recorded, note = self._trace(outcome), self._saved.violation, None
        if recorded and not violation:
            violation, note = self._judge_claim(recorded, trace)
        elif recorded and violation and recorded.kind != violation.kind:
            note = f"The trace was saved for another violation: {recorded.kind}."
        elif not violation and (saved := self._saved.trace.outcome) in _STOPS and saved != outcome:
            cause = f"the run's outcome was {saved!r}, and is now {outcome!r}"
            raise self._misfit(len(trace), cause)
        chosen: dict[int, list[Choice]] = {}
        for choice in self._choices:
            chosen.setdefault(choice.step, []).append(choice)
        steps = [s._replace(choices=tuple(chosen.get(n, ()))) for n, s in enumerate(self._steps, 1)]
        return Replay(trace, tuple(steps), tuple(self._waiting), violation, recorded, note)

    def _play(self) -> tuple[str, Violation | None]:
        machine, script = self._machine, self._saved.trace
        machine.begin()
        for index, wanted in enumerate(script):
            self._require_choices_made()
            self._hot.append({name for name, bid in self._bids().items() if bid.hot})
            self._steps.append(self._step(wanted, index in script.external))
            machine.fire(self._steps[-1].event)
        if script.outcome != "failed":
            self._require_choices_made()
        self._waiting = [] if machine.ended else self._offers()
        if any(not offer.blocked_by for offer in self._waiting):
            return script.outcome if script.outcome in ("limit", "stopped") else "running", None
        outcome = "ended" if machine.ended else "deadlock" if self._waiting else "finished"
        # A check may have been told to pass over deadlocks, so the recorded kind is sought first.
        kind = self._saved.violation.kind if self._saved.violation else "deadlock"
        first = Inspections(kind == "deadlock", kind in ("deadlock", "hot-termination"))
        if script.outcome == "failed":
            first = Inspections()
        for inspections in (first, Inspections(True, True)):
            if violation := inspect_end(
                self._bids(),
                machine.ended,
                inspections,
                self._trace,
                self._machine.blockers,
                self._close,
            ):
                return outcome, violation
        return outcome, None

    def _judge_claim(self, claim: Violation, trace: Trace) -> tuple[Violation | None, str | None]:
        """Judge a recorded violation that did not show as the run went."""
        repeated = Violation(claim.kind, claim.message, claim.source, trace, claim.cycle_start)
        goals = {"unreachable": self._recipe.goals, "no-return": self._recipe.possibilities}
        if claim.kind in goals and all(goal.name != claim.source for goal in goals[claim.kind]):
            return None, f"The program no longer makes the claim {quoted(claim.source)}."
        if claim.kind not in SEEN_IN_A_RUN or str(claim.source).startswith("property "):
            return repeated, "One run cannot show this violation, so it is taken from the file."
        if claim.cycle_start is not None:
            hot = self._hot[claim.cycle_start :]
            if all(hot) and (claim.source is None or set.intersection(*hot)):
                is_loop = comes_back(self._program, trace, claim.cycle_start)
                if is_loop is None:
                    return repeated, "That these steps form a loop is taken from the file."
                if is_loop:
                    return repeated, None
        return None, f"The recorded violation ({claim.kind}) no longer happens on this trace."

    def _step(self, wanted: Event, is_external: bool) -> ReplayedStep:
        number = len(self._steps) + 1
        if self._machine.ended:
            raise self._misfit(number, f"{wanted} cannot be selected: the program has ended")
        offers = self._offers()
        if is_external:
            event = self._posted(wanted)
            if blockers := self._machine.blockers(event):
                raise self._misfit(number, f"{event} is blocked by {', '.join(blockers)}")
            return ReplayedStep(event, (), True, tuple(offers))
        text = spelling(wanted)
        alike = [o for o in offers if o.event.name == wanted.name and spelling(o.event) == text]
        alike = [offer for offer in alike if offer.event == wanted] or alike
        # Details only decide between equal events, so a trace outlives a change in them.
        alike = [offer for offer in alike if details(offer.event) == details(wanted)] or alike
        if not alike:
            possible = [str(o.event) for o in offers if not (o.blocked_by or o.outranked)]
            named = ", ".join(possible[:_EVENTS_NAMED] + ["..."] * (len(possible) > _EVENTS_NAMED))
            raise self._misfit(number, f"nothing requests {wanted}; selectable: {named or 'none'}")
        fit = [o for o in alike if not (o.blocked_by or (o.outranked and self._priorities))]
        if not fit:
            raise self._misfit(number, str(alike[0]))
        if len(fit) > 1:
            cause = f"{len(fit)} events look like {wanted}; give their data fields that differ"
            raise self._misfit(number, cause)
        others = tuple(offer for offer in offers if offer is not fit[0])
        return ReplayedStep(fit[0].event, fit[0].requested_by, False, others)

    def _posted(self, wanted: Event) -> Event:
        if is_rebuilt(wanted) and type(wanted) is not DetailedEvent:
            return wanted
        for bid in self._bids().values():
            for role in bid[:4]:
                for event in role if isinstance(role, tuple) else role.keys:
                    if isinstance(event, Event) and event_spelling(event) == event_spelling(wanted):
                        return event
        cause = f"the posted event {wanted} holds an object, and no b-thread's bid lists it"
        raise self._misfit(len(self._steps) + 1, cause)

    def _offers(self) -> list[Offer]:
        best, selectable = self._machine.agenda.selectable()
        # Equal events can still differ, as 1 and True do.
        requests: dict[tuple[Event, str], dict[str, float]] = {}
        for name, bid in self._bids().items():
            for event in bid.request:
                requests.setdefault((event, event_spelling(event)), {})[name] = bid.priority
        return [
            Offer(
                event,
                tuple(threads),
                self._machine.blockers(event),
                bool(selectable) and max(threads.values()) < best,
            )
            for (event, _), threads in requests.items()
        ]

    def _pick(self, thread: str, statement: Choose) -> Any:
        step, options, script = len(self._steps), statement.options, self._saved.trace
        if scripted := self._scripted.get(step, {}).get(thread):
            choice = scripted.popleft()
            text = spelling(choice.value)
            # By value, so that a trace outlives a change in the order of the options.
            places = (n for n in (choice.option, *range(len(options))) if n < len(options))
            option = next((n for n in places if spelling(options[n]) == text), None)
            if option is None:
                raise self._misfit(step, f"{thread} has no option {quoted(choice.value)}")
        elif step == len(script) and script.outcome == "failed":
            # The failure cut the record short. Options take turns, so that a retry comes to an end.
            option = len(self._choices) % len(options)
        else:
            raise self._misfit(step, f"{thread} makes a choice that the trace does not have")
        self._choices.append(Choice(step, thread, option, options[option]))
        return options[option]

    def _require_choices_made(self) -> None:
        for thread, left in self._scripted.get(len(self._steps), {}).items():
            if left:
                cause = f"{thread} does not make the choice of {quoted(left[0].value)}"
                raise self._misfit(len(self._steps), cause)

    def _bids(self) -> dict[str, Sync]:
        return {name: thread.statement for name, thread in self._machine.threads.items()}

    def _close(self) -> ProgramError | None:
        self._machine.shut_down(quietly=False)  # An error here is the run's failure, as any other.
        return None

    def _trace(self, outcome: str) -> Trace:
        events = [step.event for step in self._steps]
        return Trace(events, self._choices, self._saved.trace.external, outcome)

    def _misfit(self, step: int, cause: str) -> InputError:
        place = f"step {step}" if step else "the start"
        return InputError(f"{self._saved.file}: {place} does not fit the program: {cause}")
