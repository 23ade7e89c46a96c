"""A controller's b-threads in a closed loop. They may only wait, and block controllable events."""

from __future__ import annotations

import contextlib

from bp import Event, Program, ProgramError
from bp.lowlevel import Scene, Sync, recipe_of
from bpfiles import InputError, ask_to_go_on
from verification.checker.exploration import Exploration
from verification.checker.space import NO_EVENT, Step
from verification.plants.exploring import watched_controllable
from verification.plants.plant import Plant


class ControllerThreads:
    """Tells a controller's b-threads from the plant's in a closed loop, and watches their bids."""

    def __init__(self, seen: Exploration, controller: Program, name: str) -> None:
        self._seen, self._space, self._name = seen, seen.space, name
        own, whole = recipe_of(controller), seen.space.recipe
        threads = whole.threads[len(whole.threads) - len(own.threads) :]
        copies = [b.thread for b in whole.bindings[len(whole.bindings) - len(own.bindings) :]]
        self.names = [thread.name for thread in (*threads, *copies)]
        self.owners: dict[int, str] = {}
        """For each state of one of the controller's b-threads or live copies, its name."""
        by_name = {thread.name: thread for thread in threads}
        for local in seen.space.threads.locals[1:]:
            function, _, called = local.thread
            # A b-thread of the plant's may have a name like these, or take one that has come free.
            owners = [by_name[called]] if called in by_name else []
            owners += [thread for thread in copies if called.startswith(f"{thread.name}[")]
            for owner in owners:
                if owner.function is function:
                    self.owners.setdefault(local.number, owner.name)

    def require_only_blocking(self, plant: Plant, events: list[Event]) -> None:
        """Raise an `InputError` for the first thing that a controller may not do."""
        space = self._space
        for number in self.owners:
            bid = space.threads.locals[number].statement
            if type(bid) is Sync and bid.request:
                raise self._refusal(number, f"requests {bid.request[0]}")
            if bid is not None and type(bid) is not Sync:
                raise self._refusal(number, f"uses {type(bid).__name__.lower()}()")
        can_block = watched_controllable(space, plant.controllable)
        free = [e for e in dict.fromkeys([*events, *space.events]) if not can_block(e)]
        free_numbers = {n for n, event in enumerate(space.events) if not can_block(event)}
        asked: set[int] = set()
        for state in self._seen.states[: self._seen.expanded]:
            ask_to_go_on()
            context, requested = space.context(state), space.requested(state) & free_numbers
            for number in filter(self.owners.__contains__, state[1:]):
                # A block may depend on the context, so each state is asked about its own requests.
                wrong = [
                    space.events[n] for n in requested if space.surely_blocks(number, n, context)
                ]
                if number not in asked:
                    asked.add(number)
                    wrong += [event for event in free if space.blocks(number, event, context)]
                if wrong:
                    raise self._refusal(number, f"blocks {wrong[0]}, which is not controllable")

    def looking_past_failure(self, failed: list[tuple[int, Step, ProgramError]]) -> str | None:
        """Say which b-thread reads `after` at the first step that fails, since it did not block."""
        if not failed:
            return None
        space, (source, (number, _, _), _) = self._space, failed[0]
        if number == NO_EVENT:
            return None
        state, event = self._seen.states[source], space.events[number]
        looks = Scene(space.recipe, space.context(state)).looks_past_failure
        for own in filter(self.owners.__contains__, state[1:]):
            local = space.threads.locals[own]
            with contextlib.suppress(ProgramError):
                if space.threads.bid_holds(local, "block", event, looks):
                    return (
                        f"{self.owners[own]} reads what {event} would leave, where its effect or "
                        "a query fails. A real machine has no such failure to see, so that does "
                        "not block the event; test the present facts instead"
                    )
        return None

    def _refusal(self, number: int, deed: str) -> InputError:
        thread = self._space.threads.locals[number].thread.name
        return InputError(
            f"{self._name}: b-thread {thread} {deed}; a controller may only wait, and block "
            "controllable events"
        )
