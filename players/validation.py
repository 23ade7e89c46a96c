"""What every player must meet, whether it was read, built or evolved.

A fault raises an `InvalidValue` with the keys that lead to it, from which a file's reader finds
the line.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

from bp.values import plain, real_number
from bpfiles.errors import InvalidValue, counted, quoted, unknown
from games.arena import Arena
from games.board.game import Game
from games.board.relations import RELATIONS
from players.conditions import Calculation, Condition, Fact, Measure, Number, fault_in
from players.contexts import (
    CONDITION_KINDS,
    EVENT_KINDS,
    EVERY_MOVE,
    ROLES,
    Context,
    Step,
    Term,
    Thread,
)
from players.player import STEPS_IN_A_PRIORITY, Player, Tie, move_ranks, parse_tie

MAX_LIVE_STEPS = 100_000
MAX_PRIORITY = 10**15
_MAX_PRIORITY_WITH_TIES = 10**9


def validate(player: Player) -> Player:
    """Return the player with Python's own numbers, or raise an `InvalidValue`."""
    player = with_python_values(player)
    live_steps = 0
    for index, context in enumerate(player.contexts):
        try:
            _validate_context(context, player.game)
        except InvalidValue as problem:
            raise InvalidValue(str(problem), "contexts", index, *problem.location) from None
        steps = sum(len(thread.steps) for thread in context.threads)
        copies = len(context.all_instances(player.board)) if context.instances else 1
        live_steps += copies * steps
        if live_steps > MAX_LIVE_STEPS:
            raise InvalidValue(
                f"the live copies have more than the limit of {MAX_LIVE_STEPS:,} steps in all",
                "contexts",
                index,
            )
    if player.ties:
        _validate_ties(player)
    return player


def with_python_values(player: Player) -> Player:
    """Return the player with NumPy's numbers and arrays as Python's numbers and tuples."""
    return replace(player, contexts=_python_value(player.contexts), name=plain(player.name))


def _python_value(value: Any) -> Any:
    if type(value) in (int, str, bool):
        return value
    if type(value) is tuple:
        return tuple([_python_value(item) for item in value])
    if isinstance(value, Context):
        return Context(*[_python_value(getattr(value, field.name)) for field in fields(value)])
    if isinstance(value, Step):
        request, wait, block = _python_value(value.roles)
        number = real_number(value.priority)  # It may be a `Fraction`, or a truth value.
        priority = int(number) if isinstance(number, bool) else number
        return Step(request, wait, block, value.priority if priority is None else priority)
    if isinstance(value, (Thread, Term, Condition, Fact, Measure, Number, Calculation)):
        return type(value)(*map(_python_value, value))
    value = plain(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(_python_value, value))
    return value


def _validate_ties(player: Player) -> None:
    """A b-thread breaks ties by adding a fraction to the priority of its one request."""
    if not isinstance(player.game, Game):
        raise InvalidValue(f"only a board's facts break ties, and {player.game} has none", "ties")
    for index, tie in enumerate(player.ties):
        if not isinstance(tie, Tie) or parse_tie(tie) != tie:
            raise InvalidValue(f"expected a Tie, not {quoted(tie)}", "ties", index)
    if max(move_ranks(player.ties, player.game)) >= STEPS_IN_A_PRIORITY:
        raise InvalidValue(f"the order has more than {STEPS_IN_A_PRIORITY:,} ranks", "ties")
    for index, context in enumerate(player.contexts):
        for number, thread in enumerate(context.threads):
            for step_index, step in enumerate(thread.steps):
                location = ("contexts", index, "threads", number, "steps", step_index)
                if len(set(step.request)) > 1:
                    message = "with `ties`, a step requests one move; give each its own thread"
                    raise InvalidValue(message, *location, "request")
                if step.priority % 1 or abs(step.priority) > _MAX_PRIORITY_WITH_TIES:
                    message = "with `ties`, a priority is a whole number between -1e9 and 1e9"
                    raise InvalidValue(message, *location, "priority")


def _validate_context(context: Context, game: Arena) -> None:
    if context.instances and not isinstance(game, Game):
        message = f"this lists cells, but {game} has none; it needs `instances: {EVERY_MOVE}`"
        raise InvalidValue(message, "instances")
    if context.instances and context.conditions:
        raise InvalidValue(f"conditions on facts need `instances: {EVERY_MOVE}`", "when")
    if context.answers is not None:
        _validate_answers(context, game)
    elif not context.instances and (len(context.slots) != 1 or context.symmetric or context.when):
        raise InvalidValue("a context over every move has one slot, and is not symmetric", "slots")
    for index, condition in enumerate(context.conditions):
        if problem := fault_in(condition, game):
            raise InvalidValue(problem, "when", index)
    if isinstance(game, Game):
        _validate_instances(context, game)
    for term in context.when:
        _validate_term(term, CONDITION_KINDS, context, "when")
    for number, thread in enumerate(context.threads):
        if not thread.steps:
            raise InvalidValue("a thread needs at least one step", "threads", number)
        for index, step in enumerate(thread.steps):
            _validate_step(step, context, game, "threads", number, "steps", index)


def _validate_answers(context: Context, game: Arena) -> None:
    if context.answers not in RELATIONS:
        raise InvalidValue(unknown("answer", str(context.answers), RELATIONS), "instances")
    if not isinstance(game, Game):
        message = f"only a board's cells answer X's move, and {game} has none"
        raise InvalidValue(f"{message}; it needs `instances: {EVERY_MOVE}`", "instances")
    if len(context.slots) != 2 or context.instances or context.symmetric or context.when:
        message = "a context that answers has two slots, such as [last, cell], and is not symmetric"
        raise InvalidValue(message, "slots")
    last, cell = context.slots
    for number, thread in enumerate(context.threads):
        if not thread.only_answers:
            raise InvalidValue(
                f"a thread that answers has two steps: `wait: [X({last})]`, "
                f"and then `request: [O({cell})]` or `block: [O({cell})]`",
                "threads",
                number,
                "steps",
            )


def _validate_instances(context: Context, game: Game) -> None:
    for index, cells in enumerate(context.instances):
        if len(cells) != len(context.slots):
            raise InvalidValue(
                f"the instance {quoted(list(cells))} needs one cell for each slot, "
                f"and the context has {counted(len(context.slots), 'slot')}",
                "instances",
                index,
            )
        for cell in cells:
            if type(cell) is not int or not 1 <= cell <= len(game.cells):
                message = f"{game} has cells 1 to {len(game.cells)}, not {quoted(cell)}"
                raise InvalidValue(message, "instances", index)


def _validate_step(step: Step, context: Context, game: Arena, *location: str | int) -> None:
    if not (step.request or step.wait or step.block):
        raise InvalidValue("a step needs a request, a wait or a block", *location)
    if type(step.priority) not in (int, float) or not abs(step.priority) <= MAX_PRIORITY:
        raise InvalidValue("a priority lies between -1e15 and 1e15", *location, "priority")
    for role in ROLES:
        for index, term in enumerate(getattr(step, role)):
            _validate_term(term, EVENT_KINDS, context, *location, role, index)
            if role != "wait" and term.kind.endswith("X"):
                message = f"a player may {role} only its own moves, not {context.spell(term)}"
                raise InvalidValue(message, *location, role, index)
            if not term.kind.startswith("pop"):
                continue
            if isinstance(game, Game) and not context.instances:
                message = f"over every move, write {term.kind[-1]}(...) and the condition `pop`"
                raise InvalidValue(message, *location, role, index)
            if not (isinstance(game, Game) and game.pops):
                message = f"{game} has no pops, so {context.spell(term)} cannot happen"
                raise InvalidValue(message, *location, role, index)


def _validate_term(
    term: Term, kinds: tuple[str, ...], context: Context, *location: str | int
) -> None:
    if not isinstance(term, Term):
        raise InvalidValue(f"expected a Term, not {quoted(term)}", *location)
    if term.kind not in kinds or term.slot not in range(len(context.slots)):
        raise InvalidValue(f"{term} is not one of {', '.join(kinds)} on a slot", *location)
