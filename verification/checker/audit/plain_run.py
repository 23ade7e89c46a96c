"""A run on the plain runtime that is told each event and each choice.

The audit, the replay of a saved trace and the explorer all drive the runtime through it. They
differ only in how they recognise the event and the option that their script means.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from bp import Event, Program, Trace
from bp.machine import Machine
from bp.program import recipe_of
from bp.statements import Choose, Sync
from bp.trace import Choice

Scripted = tuple[str, int, Any]
"""A choice in a script: a b-thread, an option's index, and whatever else tells that option."""


class PlainRun:
    """The runtime's machine, with a record of its events and choices.

    `choose` returns the index of an option. It is given the b-thread, its options, and its next
    choice in the script of this step, if any is left.

    >>> from bp import choose, sync
    >>> def coin():
    ...     yield sync(request=Event((yield choose(["heads", "tails"]))))
    >>> program = Program()
    >>> _ = program.add(coin)
    >>> with PlainRun(program, lambda thread, options, scripted: scripted[1]) as run:
    ...     run.take(None, [("coin", 1, "tails")])
    ...     [event.name for event in run.selectable()]
    ['tails']
    """

    def __init__(
        self, program: Program, choose: Callable[[str, tuple[Any, ...], Scripted | None], int]
    ) -> None:
        self.machine = Machine(recipe_of(program), self._pick, ())
        self.events: list[Event] = []
        self.choices: list[Choice] = []
        self._choose = choose
        self._scripted: dict[str, deque[Scripted]] = {}

    def __enter__(self) -> PlainRun:
        return self

    def __exit__(self, *details: object) -> None:
        self.machine.shut_down(quietly=True)

    def take(self, event: Event | None, choices: Iterable[Scripted] = ()) -> None:
        """Begin the run, or fire an event. A step that fails raises `ProgramError`."""
        self._scripted = {}
        for choice in choices:
            self._scripted.setdefault(choice[0], deque()).append(choice)
        if event is None:
            self.machine.begin()
        else:
            self.events.append(event)
            self.machine.fire(event)

    def unmade_choice(self) -> Scripted | None:
        """Return a choice that the last step's script had, and that no b-thread made."""
        return next((left[0] for left in self._scripted.values() if left), None)

    def selectable(self) -> list[Event]:
        """Return the events that can be selected, as a run delivers them."""
        if self.machine.ended:
            return []
        priority, events = self.machine.agenda.selectable()
        return [self.machine.agenda.as_requested(event, priority) for event in events]

    def bids(self) -> dict[str, Sync]:
        """Return each b-thread's bid."""
        return {name: thread.statement for name, thread in self.machine.threads.items()}

    def trace(self, outcome: str) -> Trace:
        """Return the run so far."""
        return Trace(self.events, self.choices, outcome=outcome)

    def _pick(self, thread: str, statement: Choose) -> Any:
        left = self._scripted.get(thread) or self._scripted.get(self.machine.stable_name(thread))
        option = self._choose(thread, statement.options, left.popleft() if left else None)
        self.choices.append(Choice(len(self.events), thread, option, statement.options[option]))
        return statement.options[option]
