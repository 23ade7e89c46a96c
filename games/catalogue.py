"""Loading a game from any of the ways to name one, and finding its solution and its referee.

This is the one module that knows all kinds of game: boards, games in Python and OpenSpiel's.

A user's code can change between two calls of bpevo, as in a notebook. So an earlier game serves
again only if it is asked again and nothing has changed, and players that were loaded for it in
different calls then still have the same game. One call may load a game many times, and asks once.
"""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from traceback import walk_stack
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeGuard, overload

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from bp import Program
from bp.locations import PACKAGES
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError, InvalidValue, quoted
from bpfiles.modules import is_python_reference, load_python, users_error
from bpfiles.reading import normal_key
from bpfiles.schema import Document
from games.arena import Arena, Referee, Side, State
from games.board.custom import custom_game
from games.board.game import Game
from games.board.grids import built_in_game
from games.board.own_facts import FactFunction, add_facts, asked_again
from games.board.referee import BoardReferee
from games.coded import spiel
from games.coded.game import CodedGame, CodedPosition
from games.coded.inspection import Holdings
from games.coded.referee import CodedReferee

if TYPE_CHECKING:
    from games.board.solution import BoardSolution
    from games.solution import Solution

_SUFFIXES = (".yaml", ".yml", ".json")

# A game holds its object, and the object its class, so the id of either is safe as a key.
_earlier: weakref.WeakValueDictionary[Hashable, CodedGame] = weakref.WeakValueDictionary()
_modules: weakref.WeakKeyDictionary[CodedGame, ModuleType] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class AbsentGame:
    """A game in Python, or a board with a user's `facts`, as a data file knows it.

    Any use of it asks for the game itself.
    """

    name: str
    fingerprint: str
    facts: tuple[str, ...] = ()

    @property
    def advice(self) -> str:
        """What to tell a user who has not supplied it."""
        if self.facts:
            return (
                f"{quoted(self.name)} has facts of your own, and files hold no code; give "
                f"bpevo.with_facts(board, {', '.join(self.facts)}) with --game FILE.py or game="
            )
        return (
            f"{quoted(self.name)} is a game in Python, and files hold no code; "
            "give it with --game FILE.py or game="
        )

    def description(self) -> dict[str, object]:
        """Return what the file held."""
        facts = {"facts": list(self.facts)} if self.facts else {}
        return {"name": self.name, "fingerprint": self.fingerprint, **facts}

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError(self.advice)

    def __str__(self) -> str:
        return self.name


def load_game(game: object, folder: Path | None = None) -> Arena:
    """Return the `Arena` for a name such as `mnk:columns=4,rows=3`, a game file or a mapping.

    It also takes a game in Python, as an object or as `file.py:name`, and `openspiel:NAME`.
    A game file is looked for in `folder` first. A game that was loaded earlier is returned as its
    code is now.
    """
    if isinstance(game, str | Path) and is_python_reference(str(game).strip()):
        return _from_python_file(str(game).strip())
    if isinstance(game, Game | CodedGame | AbsentGame | Path | str | Mapping):
        return _from_data(game, folder)
    if not any(hasattr(game, method) for method in ("start", "moves", "play")):
        raise InvalidValue(f"expected the name of a game, not {quoted(game)}")
    return _as_it_is_now(game)


def with_facts(board: object, /, *functions: FactFunction, **named: FactFunction) -> Game:
    """Return a board whose players may also use these facts, each `function(position, move)`.

    A fact has its function's name, or its keyword's. It is asked here about every legal move of
    O's, and gives a whole number, a truth, text, a row or a grid. The board has at most 200,000
    positions.

    >>> game = with_facts("tic-tac-toe", is_even=lambda position, move: move.cell % 2 == 0)
    >>> start = game.start("O")
    >>> start.fact("is_even", start.parse("O4"))
    True
    """
    game = load_game(board)
    if not isinstance(game, Game):
        raise InputError(f"{game} is no board; a game in Python gives its facts in facts(state)")
    made = add_facts(game, functions, named)
    _once_in_this_call(made, lambda: made)  # So this call need not ask it again.
    return made


def rules(game: object, first: Side = "X") -> Program:
    """Return a new program with a game's rules and no players."""
    return referee_of(load_game(game)).rules(first)


def referee_of(game: Arena) -> Referee:
    """Return a loaded game's rules as b-threads."""
    if isinstance(game, Game):
        return BoardReferee(game)
    return CodedReferee(_coded(game))


@overload
def solve(game: Game) -> BoardSolution: ...
@overload
def solve(game: object) -> Solution: ...
def solve(game: object) -> Solution:
    """Return every position of a game with its value, or raise `InputError` if it is too large."""
    return solution_of(load_game(game))


@overload
def solution_of(game: Game) -> BoardSolution: ...
@overload
def solution_of(game: Arena) -> Solution: ...
def solution_of(game: Arena) -> Solution:
    """Like `solve`, for a game that is loaded. It does not ask whether the game has changed."""
    # These load Numba, which is slow.
    from games.board.solution import solve_board
    from games.coded.solution import solve_coded

    if isinstance(game, Game):
        return solve_board(game)
    return solve_coded(_coded(game), "X")


def is_plain_board(game: Arena) -> TypeGuard[Game]:
    """Return whether a game is a board without facts of the user's own."""
    return isinstance(game, Game) and not game.own_facts


def needs_code(game: Arena) -> bool:
    """Return whether a file holds only a game's fingerprint, so that the user has to supply it."""
    if isinstance(game, Game):
        return game.own_facts is not None
    return _coded(game).reference is None


def require_present(game: Arena) -> None:
    """Raise `InputError` for a game that a file only names, and the user has not supplied."""
    if isinstance(game, AbsentGame):
        raise InputError(game.advice)


def require_unchanged(position: State) -> None:
    """Raise `InputError` if a game in Python is seen to have changed around a position."""
    if isinstance(position, CodedPosition) and not position.game.is_unchanged(near=position):
        problem = "now gives other answers than it did: it has changed, or it uses chance"
        raise InputError(f"{position.game} {problem}; load it and its player again")


def _coded(game: Arena) -> CodedGame:
    """Return a game that is no board."""
    require_present(game)
    assert isinstance(game, CodedGame)
    return game


def _from_data(game: object, folder: Path | None) -> Arena:
    """Return the game that data stands for. No data can make this run a user's code."""
    if isinstance(game, Game | CodedGame):
        return _as_it_is_now(game)
    if isinstance(game, AbsentGame):
        return game
    if isinstance(game, Path):
        return _from_board_file(str(game).strip(), folder)
    if isinstance(game, Mapping):
        return _from_mapping(game)
    if not isinstance(game, str):
        raise InvalidValue(f"expected the name of a game, not {quoted(game)}")
    text = game.strip()
    if is_python_reference(text):
        raise InvalidValue(
            "a data file runs no code, so give a game in Python with --game or game="
        )
    if text.lower().startswith(spiel.PREFIX):
        return spiel.spiel_game(text[len(spiel.PREFIX) :].strip())
    if text.lower().endswith(_SUFFIXES):
        return _from_board_file(text, folder)
    return _from_name(game)


def _from_board_file(file: str, folder: Path | None) -> Game:
    beside = Path(folder or ".", file)
    return custom_game(Document.read(beside if os.path.exists(beside) else Path(file)))


def _from_mapping(game: Mapping[str, object]) -> Arena:
    if "fingerprint" in game:
        facts = game.get("facts")
        names = tuple(map(str, facts)) if isinstance(facts, list | tuple) else ()
        return AbsentGame(str(game.get("name") or "unnamed"), str(game["fingerprint"]), names)
    if "lines" in game or "cells" in game:
        try:
            return custom_game(Document.of(game, "the game"))
        except InputError as error:
            raise InvalidValue(str(error).removeprefix("the game: ")) from None
    sizes = {normal_key(str(key)): value for key, value in game.items()}
    name = sizes.pop("name", None)
    if not isinstance(name, str):
        raise InvalidValue("a game needs a name, as in {name: mnk, columns: 4, rows: 3}")
    return built_in_game(name, sizes)


def _from_name(text: str) -> Game:
    name, _, rest = text.partition(":")
    sizes = {}
    for part in filter(str.strip, rest.split(",")):
        key, equals, value = part.partition("=")
        if not equals or normal_key(key) in sizes:
            raise InvalidValue(
                f"give each size once, as in mnk:columns=4,rows=3; not {quoted(part)}"
            )
        sizes[normal_key(key)] = value
    return built_in_game(name, sizes)


def _from_python_file(reference: str) -> Arena:
    """Return the game that `file.py` or `file.py:name` holds. By default the name is `game`."""
    end = reference.rindex(".") + len(".py")
    path = Path(reference[:end]).resolve()
    key = f"{path}:{reference}"  # Errors name the file as it was given.
    return _once_in_this_call(key, partial(_run_file, reference, key))


def _run_file(reference: str, key: str) -> Arena:
    found, module = load_python(reference, "game")
    if isinstance(found, CodedGame | Game):
        return _as_it_is_now(found)
    try:
        game = _earlier_or_new(key, _instance(found))
    except InputError as error:
        raise InputError(f"{reference}: {error}") from None
    # The classes of an earlier game are found, by pickle and others, through their own module.
    sys.modules[module.__name__] = _modules.setdefault(game, module)
    return game


def _as_it_is_now(source: object) -> Arena:
    """Return the game of a user's object or class, or the present form of an earlier game."""
    if isinstance(source, Game) and not source.own_facts:
        return source
    return _once_in_this_call(source, partial(_ask, source))


def _ask(source: object) -> Arena:
    if isinstance(source, Game):
        return asked_again(source)
    if not isinstance(source, CodedGame):
        return _earlier_or_new(id(source), _instance(source))
    if source.is_unchanged():
        return source
    if _earlier.get(id(source.code.rules)) is source:
        del _earlier[id(source.code.rules)]
    return _as_it_is_now(source.code.rules)


def _earlier_or_new(key: Hashable, code: object) -> CodedGame:
    earlier = _earlier.get(key)
    if earlier and _are_alike(earlier.code.rules, code) and earlier.is_unchanged():
        return earlier
    game = _earlier[key] = CodedGame(code)
    return game


def _are_alike(code: object, another: object) -> bool:
    return code is another or Holdings(code).values == Holdings(another).values


def _instance(source: object) -> object:
    if not isinstance(source, type):
        return source
    try:
        return source()
    except (MemoryError, LimitReached):
        raise
    except Exception as error:
        raise users_error(error, source.__name__) from error


def _once_in_this_call(source: object, load: Callable[[], Arena]) -> Arena:
    """Return `load()`, or what it gave earlier in this call for the same path or object."""
    loaded = _loaded_in_this_call()
    key: Hashable = source if isinstance(source, str) else id(source)
    if key not in loaded:
        game = load()
        # Each entry holds its source, so that no other object can get that id.
        loaded[key], loaded[id(game)] = (source, game), (game, game)
    return loaded[key][1]


def _loaded_in_this_call() -> dict[Hashable, tuple[object, Arena]]:
    """Return a dictionary that lives among the variables of bpevo's outermost frame.

    So it ends with the call, is the thread's own, and no public function has to set it up.
    """
    ours = [
        frame
        for frame, _ in walk_stack(sys._getframe(1))
        if str(frame.f_globals.get("__name__")).partition(".")[0] in PACKAGES
        and frame.f_code.co_name != "<module>"
    ]
    notes: dict[Hashable, tuple[object, Arena]] = ours[-1].f_locals.setdefault("<loaded games>", {})
    return notes


def _read_field(value: object, info: ValidationInfo) -> Arena:
    try:
        return _from_data(value, (info.context or {}).get("folder"))
    except InputError as error:
        raise InvalidValue(str(error)) from None


def _write_field(game: Arena) -> Any:
    return game.description()


GameField = Annotated[Arena, PlainValidator(_read_field), PlainSerializer(_write_field)]
"""A game in a data file, as the type of a pydantic field."""
