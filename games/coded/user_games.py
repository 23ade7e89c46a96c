"""The arena of a user's object, class or file, as that is now.

An earlier arena serves again only if it is asked again and nothing has changed. Players that were
loaded for one game in different calls then still have the same game.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Hashable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from bpfiles import InputError, LimitReached, load_python, users_error
from games.board.game import Game
from games.coded.contents import Holdings, once_in_this_call
from games.coded.game import CodedGame
from games.coded.position import CodedPosition

# An arena holds its object, and the object its class, so the id of either is safe as a key.
_arenas: weakref.WeakValueDictionary[Hashable, CodedGame] = weakref.WeakValueDictionary()
_modules: weakref.WeakKeyDictionary[CodedGame, ModuleType] = weakref.WeakKeyDictionary()


def users_game(source: Any) -> CodedGame | Game:
    """Return the arena of a user's object or class, or the present form of an earlier arena."""
    if isinstance(source, Game) and not source.own_facts:
        return source
    return once_in_this_call(source, partial(_load, source))


def game_in_file(reference: str) -> CodedGame | Game:
    """Return the game that `file.py` or `file.py:name` holds. By default the name is `game`."""
    end = reference.rindex(".") + len(".py")
    path = Path(reference[:end]).resolve()
    key = f"{path}:{reference}"  # Errors name the file as it was given.
    return once_in_this_call(key, partial(_run_file, reference, key))


def require_unchanged(position: Any) -> None:
    """Raise `InputError` if a game in Python is seen to have changed around a position."""
    if isinstance(position, CodedPosition) and not position.game.is_unchanged(near=position):
        problem = "now gives other answers than it did: it has changed, or it uses chance"
        raise InputError(f"{position.game} {problem}; load it and its player again")


def _load(source: Any) -> CodedGame | Game:
    if isinstance(source, Game):
        board: Game = source.own_facts.asked_again(source)
        return board
    if isinstance(source, CodedGame):
        if source.is_unchanged():
            return source
        if _arenas.get(id(source.code.rules)) is source:
            del _arenas[id(source.code.rules)]
        return users_game(source.code.rules)
    return _arena(id(source), _instance(source))


def _run_file(reference: str, key: str) -> CodedGame | Game:
    found, module = load_python(reference, "game")
    if isinstance(found, CodedGame | Game):
        return users_game(found)
    try:
        arena = _arena(key, _instance(found))
    except InputError as error:
        raise InputError(f"{reference}: {error}") from None
    # The classes of an earlier arena are found, by pickle and others, through their own module.
    sys.modules[module.__name__] = _modules.setdefault(arena, module)
    return arena


def _arena(key: Hashable, rules: Any) -> CodedGame:
    earlier = _arenas.get(key)
    if earlier and _are_alike(earlier.code.rules, rules) and earlier.is_unchanged():
        return earlier
    arena = _arenas[key] = CodedGame(rules)
    return arena


def _are_alike(rules: Any, others: Any) -> bool:
    return rules is others or Holdings(rules).values == Holdings(others).values


def _instance(source: Any) -> Any:
    try:
        return source() if isinstance(source, type) else source
    except (MemoryError, LimitReached):
        raise
    except Exception as error:
        raise users_error(error, source.__name__) from error
