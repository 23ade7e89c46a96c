"""OpenSpiel's games, in the form of a game in Python.

OpenSpiel does not show a state's insides, so states that print alike are merged. Before a proof
rests on that, `SpielGame` compares how they go on wherever two lines of play meet.
"""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from bpfiles.budget import activity, ask_to_go_on, note_progress
from bpfiles.errors import InputError, InvalidValue, unknown
from games.arena import Arena, Side, State, Value, other
from games.coded.answers import NamedMove, StateRecord
from games.coded.game import MAX_STATES, CodedGame, CodedPosition

PREFIX = "openspiel:"
# A fact is a whole number, so a tensor's entry with a fraction is given in thousandths.
_THOUSANDTHS = 1000


class SpielState:
    """An OpenSpiel state and the side that opened. Two are equal if their `state_key` is.

    One that `stands_alone` is equal only to those with the same history.
    """

    __slots__ = ("_identity", "inner", "key", "opener")

    def __init__(self, inner: Any, opener: Side, stands_alone: bool = False) -> None:
        self.inner = inner
        self.opener = opener
        self.key = state_key(inner)
        self._identity = opener, self.key, tuple(inner.history()) if stands_alone else None

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SpielState) and self._identity == other._identity


def state_key(state: Any) -> tuple[object, ...]:
    """Return what an OpenSpiel state shows of itself: its text, mover, legal moves and returns."""
    return str(state), state.current_player(), *state.legal_actions(), *state.returns()


class SpielRules:
    """An OpenSpiel game with the methods of a game in Python. A move is its action's string."""

    def __init__(self, name: str, game: Any) -> None:
        self.name = name
        self.game = game
        self.opening_player: int = game.new_initial_state().current_player()
        """It is 0 in most games, and 1 in chess."""

    def start(self, first: Side) -> SpielState:
        return SpielState(self.game.new_initial_state(), first)

    def turn(self, state: SpielState) -> Side:
        return self._side(state.inner.current_player(), state)

    def moves(self, state: SpielState) -> list[str]:
        return list(action_names(state.inner))

    def play(self, state: SpielState, move: str) -> SpielState:
        child = state.inner.child(action_names(state.inner)[move])
        return SpielState(child, state.opener)

    def winner(self, state: SpielState) -> Side | None:
        returns = state.inner.returns()
        if returns[0] == returns[1]:
            return None
        return self._side(returns.index(max(returns)), state)

    def facts(self, state: SpielState) -> dict[str, Value]:
        is_over = state.inner.is_terminal()  # Not every game can be observed then.
        if not self._parts:
            return {"over": is_over}
        if is_over:
            tensor = [0] * self.game.observation_tensor_size()
        else:
            # Always as O sees it: planes can be relative to the observer, and swap with the turn.
            seen = state.inner.observation_tensor(0 if self._side(0, state) == "O" else 1)
            tensor = list(map(_whole, seen))
        facts = {name: _taken(tensor, indexes) for name, indexes in self._parts.items()}
        return {**facts, "over": is_over}

    def draw(self, state: SpielState) -> str:
        return str(state.inner)

    def _side(self, player: int, state: SpielState) -> Side:
        return state.opener if player == self.opening_player else other(state.opener)

    @functools.cached_property
    def _parts(self) -> dict[str, Any]:
        """Name the tensor's entries and planes, each with its index or nested list of them.

        A part is left out if any of it depends on the order of earlier moves.
        """
        if not self.game.get_type().provides_observation_tensor:
            return {}
        with activity(f"Finding the facts of {self.name}"):
            varying = self._varying_entries()
        shape = self.game.observation_tensor_shape()
        indexes = np.arange(self.game.observation_tensor_size()).reshape(shape)
        points = [*np.ndindex(*shape), *np.ndindex(*shape[:-2])]
        return {
            "_".join(["tensor", *map(str, point)]): indexes[point].tolist()
            for point in points
            if varying.isdisjoint(indexes[point].flat)
        }

    def _varying_entries(self) -> set[int]:
        met: dict[Any, Any] = {}
        varying: set[int] = set()
        pending = [self.game.new_initial_state()]
        while pending and len(met) < MAX_STATES:
            ask_to_go_on()
            note_progress(len(met), "states")
            state = pending.pop()
            if state.is_terminal():
                continue
            first = met.setdefault(state_key(state), state)
            if first is state:
                pending += map(state.child, state.legal_actions())
                continue
            for player in (0, 1):
                view, earlier = state.observation_tensor(player), first.observation_tensor(player)
                if view != earlier:
                    varying.update(n for n, entry in enumerate(view) if entry != earlier[n])
        return varying


class SpielGame(CodedGame):
    """The arena of an OpenSpiel game. Its code is fixed, but its states may hide a part."""

    _refusal: str | None = None
    """Why it cannot be solved, once two states have been seen to differ in what they hide."""

    def record_of(
        self, state: SpielState, arrival: tuple[StateRecord, NamedMove] | None
    ) -> StateRecord:
        """Return a state's record: one of its own, if it is seen to differ from its like."""
        record = super().record_of(state, arrival)
        if record.state is state or self._is_being_walked:  # Then `examine` compares them.
            return record
        if _go_on_alike(record.state.inner, state.inner):
            return record
        self._refusal = self._hides_state(record.state.inner, state.inner)
        return super().record_of(SpielState(state.inner, state.opener, stands_alone=True), arrival)

    def examine(self, first: Side, positions: Sequence[CodedPosition]) -> None:
        """Raise `InputError` if two states that share a position are seen to go on differently."""
        if self._refusal:
            raise InputError(self._refusal)
        if any(self._orders.values()):  # The other opener's states are the same ones.
            return
        start = self.start(first)
        pending: list[tuple[CodedPosition, Any]] = [(start, start.state.inner)]
        # A game may end at a number of moves, so a position is walked once for each that it has.
        walked = {(start.number, 0)}
        while pending:
            ask_to_go_on()
            for position, state in self._successors(*pending.pop()):
                key = position.number, state.move_number()
                if key not in walked:
                    walked.add(key)
                    pending.append((position, state))
                else:
                    self._play_out(position, state)

    def is_unchanged(self, near: CodedPosition | None = None) -> bool:
        return True

    def _play_out(self, position: CodedPosition, state: Any) -> None:
        """Compare all the successors of a merged state, and then one line of play to its end."""
        following = self._successors(position, state)
        choice = position.number + sum(state.history())  # Any that differs from line to line.
        while following:
            position, state = following[choice % len(following)]
            moves = position.record.moves
            following = [self._after(position, state, moves[choice % len(moves)])] if moves else []

    def _successors(self, position: CodedPosition, state: Any) -> list[tuple[CodedPosition, Any]]:
        return [self._after(position, state, move) for move in position.record.moves]

    def _after(
        self, position: CodedPosition, state: Any, move: NamedMove
    ) -> tuple[CodedPosition, Any]:
        after, child = position.after(move), state.child(state.legal_actions()[move.number])
        if state_key(child) != after.state.key:
            raise InputError(self._hides_state(position.state.inner, state))
        return after, child

    def _hides_state(self, state: Any, another: Any) -> str:
        return (
            f"{self} leaves a part of its state out of its text, so bpevo can play it but prove "
            f"nothing: the actions {state.history()} and {another.history()} lead to states that "
            "print alike, but go on differently"
        )

    def __reduce__(self) -> tuple[Callable[..., CodedGame], tuple[object]]:
        return spiel_game, (self.name.removeprefix(PREFIX),)


def _go_on_alike(state: Any, another: Any) -> bool:
    """Compare all the successors of two states that print alike, and then one line to its end."""
    choice = sum(another.history())
    actions = state.legal_actions()
    while actions:
        ask_to_go_on()
        pairs = [(state.child(action), another.child(action)) for action in actions]
        if any(state_key(one) != state_key(two) for one, two in pairs):
            return False
        state, another = pairs[choice % len(pairs)]
        legal = state.legal_actions()
        actions = [legal[choice % len(legal)]] if legal else []
    return True


def _taken(tensor: list[int], indexes: Any) -> Any:
    """Return the entry at an index, or the row or grid at a nested list of them."""
    if isinstance(indexes, int):
        return tensor[indexes]
    if isinstance(indexes[0], int):
        return tuple([tensor[index] for index in indexes])
    return tuple([_taken(tensor, row) for row in indexes])


def _whole(entry: float) -> int:
    """Return a tensor's entry as it is if it is whole, and else in thousandths."""
    return round(entry if entry == int(entry) else entry * _THOUSANDTHS)


def action_names(state: Any) -> dict[str, int]:
    """Map the name of each legal move in an OpenSpiel state to its action."""
    names: dict[str, int] = {}
    for action in state.legal_actions():
        name = state.action_to_string(action).strip()
        if not name or name in names:
            name = f"{name} #{action}".strip()
        names[name] = action
    return names


def shown_by(position: State) -> tuple[object, ...]:
    """Return the `state_key` of a position of an OpenSpiel game."""
    assert isinstance(position, CodedPosition)
    state: SpielState = position.state
    return state.key


def spiel_name(game: Arena) -> str | None:
    """Return what `pyspiel.load_game` takes for an arena, or `None` if it is not OpenSpiel's."""
    if isinstance(game, SpielGame):
        return game.name.removeprefix(PREFIX)
    return None


@functools.lru_cache(maxsize=8)
def spiel_game(text: str) -> SpielGame:
    """Return the arena for a name such as `hex(board_size=3)`, or refuse the game."""
    try:
        pyspiel: Any = importlib.import_module("pyspiel")
    except ImportError:
        raise InvalidValue(f"{PREFIX}{text} needs OpenSpiel; run: pip install open-spiel") from None
    name, bracket, parameters = text.partition("(")
    name = name.strip().lower().replace("-", "_")
    if name not in pyspiel.registered_names():
        raise InvalidValue(unknown("OpenSpiel game", name, pyspiel.registered_names()))
    settings = ["=".join(map(str.strip, part.split("="))) for part in parameters.split(",")]
    text = name + bracket + ",".join(settings)
    try:
        with _quiet():
            game = pyspiel.load_game(text)
            str(game.new_initial_state())  # Some sizes load, and fail only here.
    except Exception as error:
        raise InvalidValue(f"{PREFIX}{text}: {str(error).splitlines()[0]}") from None
    kind, kinds = game.get_type(), pyspiel.GameType
    obstacles = {
        "chance": kind.chance_mode != kinds.ChanceMode.DETERMINISTIC,
        "hidden information": kind.information == kinds.Information.IMPERFECT_INFORMATION,
        "simultaneous moves": kind.dynamics != kinds.Dynamics.SEQUENTIAL,
        f"a number of players other than two ({game.num_players()})": game.num_players() != 2,
    }
    if found := [obstacle for obstacle, applies in obstacles.items() if applies]:
        raise InvalidValue(f"{PREFIX}{text} has {' and '.join(found)}, so bpevo cannot play it")
    return SpielGame(SpielRules(PREFIX + text, game), PREFIX + text)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence standard error, to which OpenSpiel's C++ prints each error that it also raises."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
