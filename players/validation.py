"""The conditions that every player must meet, whether it was read, built or evolved."""

from __future__ import annotations

from bpfiles.errors import Problem, quoted
from games import Game
from players.model import CONDITION_KINDS, EVENT_KINDS, ROLES, Context, Player, Step, Term
from players.plain_numbers import with_plain_numbers

MAX_LIVE_STEPS = 100_000
MAX_PRIORITY = 10**15


def validate(player: Player) -> Player:
    """Return the player with Python's own numbers, or raise a `Problem` that says what is wrong."""
    player = with_plain_numbers(player)
    live_steps = 0
    for index, context in enumerate(player.contexts):
        try:
            _validate_context(context, player.game)
        except Problem as problem:
            raise Problem(str(problem), "contexts", index, *problem.location) from None
        steps = sum(len(thread.steps) for thread in context.threads)
        live_steps += len(context.all_instances(player.game)) * steps
        if live_steps > MAX_LIVE_STEPS:
            raise Problem(
                f"the live copies have more than the limit of {MAX_LIVE_STEPS:,} steps in all",
                "contexts",
                index,
            )
    return player


def _validate_context(context: Context, game: Game) -> None:
    for index, cells in enumerate(context.instances):
        if len(cells) != len(context.slots):
            raise Problem(
                f"the instance {quoted(list(cells))} needs one cell for each of the "
                f"{len(context.slots)} slots",
                "instances",
                index,
            )
        for cell in cells:
            if type(cell) is not int or not 1 <= cell <= len(game.cells):
                message = f"{game} has cells 1 to {len(game.cells)}, not {quoted(cell)}"
                raise Problem(message, "instances", index)
    for term in context.when:
        _validate_term(term, CONDITION_KINDS, context, "when")
    for number, thread in enumerate(context.threads):
        if not thread.steps:
            raise Problem("a thread needs at least one step", "threads", number)
        for index, step in enumerate(thread.steps):
            _validate_step(step, context, game, "threads", number, "steps", index)


def _validate_step(step: Step, context: Context, game: Game, *location: str | int) -> None:
    if not (step.request or step.wait or step.block):
        raise Problem("a step needs a request, a wait or a block", *location)
    if not isinstance(step.priority, int | float) or not abs(step.priority) <= MAX_PRIORITY:
        raise Problem("a priority lies between -1e15 and 1e15", *location, "priority")
    for role in ROLES:
        for index, term in enumerate(getattr(step, role)):
            _validate_term(term, EVENT_KINDS, context, *location, role, index)
            if role != "wait" and term.kind.endswith("X"):
                message = f"a player may {role} only its own moves, not {context.spell(term)}"
                raise Problem(message, *location, role, index)
            if term.kind.startswith("pop") and not game.pops:
                message = f"{game} has no pops, so {context.spell(term)} cannot happen"
                raise Problem(message, *location, role, index)


def _validate_term(
    term: Term, kinds: tuple[str, ...], context: Context, *location: str | int
) -> None:
    if term.kind not in kinds or term.slot not in range(len(context.slots)):
        raise Problem(f"{term} is not one of {', '.join(kinds)} on a slot", *location)
