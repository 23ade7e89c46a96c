"""OpenSpiel's games, in the form of a game in Python."""

from __future__ import annotations

import functools
import importlib
import itertools
import os
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bpfiles import Problem, unknown
from games.arena import Side, Value, other
from games.coded import MAX_STATES, CodedGame, coded_game

PREFIX = "openspiel:"
# A fact is a whole number, so a tensor's entry with a fraction is given in thousandths.
_THOUSANDTHS = 1000


class SpielState:
    """Two states are one if they print alike, and have the same mover, moves and returns."""

    __slots__ = ("_key", "inner", "opener")

    def __init__(self, inner: Any, opener: Side) -> None:
        self.inner = inner
        self.opener = opener
        self._key = opener, _key_of(inner)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SpielState) and self._key == other._key


def _key_of(state: Any) -> tuple[Any, ...]:
    return str(state), state.current_player(), *state.legal_actions(), *state.returns()


class SpielRules:
    """The opener is OpenSpiel's player 0. A move's name is its action's string."""

    def __init__(self, name: str, game: Any) -> None:
        self.name = name
        self.game = game

    def start(self, first: Side) -> SpielState:
        return SpielState(self.game.new_initial_state(), first)

    def turn(self, state: SpielState) -> Side:
        return other(state.opener) if state.inner.current_player() else state.opener

    def moves(self, state: SpielState) -> list[str]:
        return list(action_names(state.inner))

    def play(self, state: SpielState, move: str) -> SpielState:
        child = state.inner.child(action_names(state.inner)[move])
        return SpielState(child, state.opener)

    def winner(self, state: SpielState) -> Side | None:
        own, theirs = state.inner.returns()
        return None if own == theirs else state.opener if own > theirs else other(state.opener)

    def facts(self, state: SpielState) -> dict[str, Value]:
        is_over = state.inner.is_terminal()  # Not every game can be observed then.
        facts: dict[str, Value] = dict.fromkeys(self._entries, 0)
        if facts and not is_over:
            # Always as O sees it: planes can be relative to the observer, and swap with the turn.
            tensor = state.inner.observation_tensor(int(state.opener != "O"))
            facts = {name: _whole(tensor[place]) for name, place in self._entries.items()}
        return {**facts, "over": is_over}

    def draw(self, state: SpielState) -> str:
        return str(state.inner)

    @functools.cached_property
    def _entries(self) -> dict[str, int]:
        """Name the tensor's entries, but for those that depend on the order of earlier moves."""
        if not self.game.get_type().provides_observation_tensor:
            return {}
        views: dict[Any, array[float]] = {}
        varying: set[int] = set()
        pending = [self.game.new_initial_state()]
        while pending and len(views) < MAX_STATES:
            if not (state := pending.pop()).is_terminal():
                view = array("f", state.observation_tensor(0) + state.observation_tensor(1))
                if (first := views.setdefault(_key_of(state), view)) is view:
                    pending += map(state.child, state.legal_actions())
                elif first != view:
                    varying.update(
                        n % (len(view) // 2) for n, e in enumerate(view) if e != first[n]
                    )
        places = enumerate(itertools.product(*map(range, self.game.observation_tensor_shape())))
        return {"_".join(["tensor", *map(str, p)]): n for n, p in places if n not in varying}


def _whole(entry: float) -> int:
    return round(entry if entry == int(entry) else entry * _THOUSANDTHS)


def action_names(state: Any) -> dict[str, int]:
    """Map the name of each legal move in an OpenSpiel state to its action."""
    names: dict[str, int] = {}
    for action in state.legal_actions():
        name = state.action_to_string(action).strip()
        names[f"{name} #{action}".strip() if name in names or not name else name] = action
    return names


def spiel_name(game: object) -> str | None:
    """Return what `pyspiel.load_game` takes for an arena, or `None` if it is not OpenSpiel's."""
    if isinstance(game, CodedGame) and isinstance(game.code.rules, SpielRules):
        return game.name.removeprefix(PREFIX)
    return None


@functools.lru_cache(maxsize=8)
def spiel_game(text: str) -> CodedGame:
    """Return the arena for a name such as `hex(board_size=3)`, or refuse the game."""
    try:
        pyspiel: Any = importlib.import_module("pyspiel")
    except ImportError:
        raise Problem(f"{PREFIX}{text} needs OpenSpiel; run: pip install open-spiel") from None
    name, bracket, parameters = text.partition("(")
    name = name.strip().lower().replace("-", "_")
    if name not in pyspiel.registered_names():
        raise Problem(unknown("OpenSpiel game", name, pyspiel.registered_names()))
    text = (
        name
        + bracket
        + ",".join("=".join(map(str.strip, part.split("="))) for part in parameters.split(","))
    )
    try:
        with _quiet():
            game = pyspiel.load_game(text)
            str(game.new_initial_state())  # Some sizes load, and fail only here.
    except Exception as error:
        raise Problem(f"{PREFIX}{text}: {str(error).splitlines()[0]}") from None
    kind, kinds = game.get_type(), pyspiel.GameType
    obstacles = {
        "chance": kind.chance_mode != kinds.ChanceMode.DETERMINISTIC,
        "hidden information": kind.information == kinds.Information.IMPERFECT_INFORMATION,
        "simultaneous moves": kind.dynamics != kinds.Dynamics.SEQUENTIAL,
        f"a number of players other than two ({game.num_players()})": game.num_players() != 2,
    }
    if found := [obstacle for obstacle, applies in obstacles.items() if applies]:
        raise Problem(f"{PREFIX}{text} has {' and '.join(found)}, so bpevo cannot play it")
    return coded_game(SpielRules(PREFIX + text, game), PREFIX + text)


@contextmanager
def _quiet() -> Iterator[None]:
    """OpenSpiel prints each error from C++ as well as raising it."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
