"""Players that are Python b-threads, and the guard that keeps a user's to its own moves.

A player that restricted X would prove itself right by cheating. So each of a user's b-threads runs
inside another that vets its bids, and each effect is held to leave the game's entities alone.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bp import Behaviour, Constant, Context, Entity, Event, Program, ProgramError
from bp.locations import paused_at
from bp.parts import Binding
from bp.program import recipe_of
from bp.statements import Choose, Start, Sync
from bp.threads import bad_yield, instantiate, source_name
from bpfiles.errors import InputError
from bpfiles.modules import users_error
from games.arena import RESULTS, Arena
from games.catalogue import referee_of


@dataclass(frozen=True)
class CodedPlayer:
    """A player whose b-threads `build` returns, to be run beside the rules of `game`.

    >>> from bp import sync
    >>> from games import O, load_game
    >>> def centre():
    ...     yield sync(request=O(5))
    >>> python_player(centre, load_game("tic-tac-toe"), "centre").name
    'centre'
    """

    name: str
    game: Arena
    build: Callable[[], Program] = field(repr=False)
    first: str | None = None
    size: int | None = None
    built_in: bool = field(default=False, repr=False)
    """Whether the code is ours, which spares the checker its audit."""

    basis = "exhaustive"
    reads_a_board = False
    rules = ties = ()

    def program(self) -> Program:
        """Return a new program of the player's own b-threads."""
        return self.build()

    def without(self, rule: int) -> CodedPlayer:
        """Return the player with one b-thread taken out."""
        return replace(self, build=partial(_program_without, self.build, rule))


def _program_without(build: Callable[[], Program], rule: int) -> Program:
    program = build()
    recipe = recipe_of(program)
    if rule < len(recipe.threads):
        del recipe.threads[rule]
    else:
        del recipe.bindings[rule - len(recipe.threads)]
    return program


def python_player(code: Any, game: Arena, name: str) -> CodedPlayer:
    """Make a player from a b-thread, a list of them, a `Program`, or a function that returns one.

    A function that has a parameter is given the game.
    """
    if callable(code) and not inspect.isgeneratorfunction(code):
        try:
            code = code(*_game_argument(code, game))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            file = code.__code__.co_filename if inspect.isfunction(code) else name
            raise users_error(error, file) from error
    program = code
    if not isinstance(code, Program):
        program = Program()
        for function in code if isinstance(code, list | tuple) else [code]:
            if not callable(function):
                raise InputError(
                    f"{name}: a player is a b-thread function, a list of them or a Program, "
                    f"not {type(function).__name__}"
                )
            program.add(function, *_game_argument(function, game), name=_name_of(function))
    if recipe_of(program).endings is not None:
        raise InputError(f"{name}: only the rules may end the game, so a player has no end_on")
    return CodedPlayer(name, game, partial(_guarded_program, program, game))


def _name_of(function: Any) -> str | None:
    return getattr(function, "__name__", None)


def _game_argument(function: Callable[..., Any], game: Arena) -> tuple[Arena, ...]:
    parameters = list(inspect.signature(function).parameters.values())
    return (game,) if parameters and parameters[0].default is inspect.Parameter.empty else ()


class _Guard(Constant):
    """Refuses every bid and effect by which a player could restrict X or alter the game."""

    def __init__(self, game: Arena) -> None:
        self.referee = referee_of(game)
        self.kinds = self.referee.entity_kinds
        self.others = (*self.referee.events("X"), *RESULTS)

    def complaint(self, statement: Any) -> str | None:
        if type(statement) is Choose:
            return "uses choose(); a player requests all its options instead, and they tie"
        for event in statement.request:
            if not (self.referee.is_move(event) and event.name.endswith("O")):
                return f"requests {event}, but a player may request only its own moves"
        for event in self.others:
            if event in statement.block:
                return f"blocks {event}, but a player may block only its own moves"
        return None


def _guarded_program(program: Program, game: Arena) -> Program:
    guard, guarded = _Guard(game), Program()
    guarded.include(program)
    recipe = recipe_of(guarded)
    recipe.threads = [_guarded(thread, guard) for thread in recipe.threads]
    recipe.bindings = [
        Binding(query, thread._replace(function=_guarded_copy, arguments=(thread, guard)))
        for query, thread in recipe.bindings
    ]
    recipe.effects = [
        effect._replace(function=partial(_guarded_effect, effect.function, guard))
        for effect in recipe.effects
    ]
    for entity in recipe.entities.values():
        if entity.kind in guard.kinds:
            raise InputError(f"a player may not add {entity}: that kind is the game's")
    return guarded


def _guarded(thread: Start, guard: _Guard) -> Start:
    return thread._replace(function=_under_guard, arguments=(thread, guard))


def _guarded_copy(entity: Entity, thread: Start, guard: _Guard) -> Behaviour:
    return _under_guard(thread._replace(arguments=(entity, *thread.arguments)), guard)


def _under_guard(thread: Start, guard: _Guard) -> Behaviour:
    generator = instantiate(thread)
    try:
        # The event goes straight through: kept in a local, it would make every state distinct.
        bid = [next(generator)]
        while True:
            bid.append(generator.send((yield _vetted(bid.pop(), thread.name, generator, guard))))
    except StopIteration:
        return
    finally:
        generator.close()


def _vetted(statement: Any, name: str, generator: Behaviour, guard: _Guard) -> Any:
    if type(statement) is Start:
        return _guarded(statement, guard)
    if type(statement) not in (Sync, Choose):
        raise bad_yield(name, generator, statement)
    if complaint := guard.complaint(statement):
        raise ProgramError(source_name(name), complaint, paused_at(generator))
    return statement


def _guarded_effect(
    effect: Callable[..., object], guard: _Guard, context: Context, event: Event
) -> object:
    before = [entity for entity in context if entity.kind in guard.kinds]
    result = effect(context, event)
    if before != [entity for entity in context if entity.kind in guard.kinds]:
        raise ValueError("a player's effect may not change the board, its cells or its lines")
    return result
