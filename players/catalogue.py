"""Finding any kind of player by its name, path or Python reference, and running it in a game."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from bp import Program, ProgramError
from bp.program import recipe_of
from bpfiles.errors import InputError, unknown
from bpfiles.modules import is_python_reference, load_python
from bpfiles.reading import first_comment, read_json
from bpfiles.schema import normal_name
from games.arena import Arena, Side
from games.board.game import Game
from games.catalogue import load_game, referee_of
from players.baselines import cps, michie, minimax, random_player, table_player
from players.coded import CodedPlayer, python_player
from players.files import moved, read_player
from players.outside import PREFIX, OutsidePlayer, outside_player
from players.player import Player, seats

AnyPlayer: TypeAlias = Player | CodedPlayer | OutsidePlayer
"""Each has a `name`, `game`, `first`, `size`, `basis`, `rules` and `ties`. The first two give
their b-threads as `program()`, and an outside one is asked through a `Connection`.
"""

TABLE_FILE = "table.json"
_CPS = re.compile(r"cps\s*:\s*depth\s*=\s*([1-9])", re.IGNORECASE)

_FILES = Path(__file__).parent / "files"
_FOR_ANY_GAME: dict[str, tuple[Callable[[Arena], AnyPlayer], str]] = {
    "random": (random_player, "All legal moves tie."),
    "michie": (michie, "Michie's rule of 1961: score each cell by the lines through it."),
    "minimax": (minimax, "All optimal moves tie."),
    "cps": (cps, "Connect Four by the Connection Potential Score; also cps:depth=4."),
}


def built_in_players() -> dict[str, str]:
    """Return each built-in player's name and description."""
    files = {path.stem: first_comment(path) for path in sorted(_FILES.glob("*.yaml"))}
    return {**{name: text for name, (_, text) in _FOR_ANY_GAME.items()}, **files}


def load_player(player: Any, game: Any = None) -> AnyPlayer:
    """Return the player for a built-in name, a file, a run folder, `file.py:name` or b-threads.

    `game` replaces the player's own. Players that have none default to tic-tac-toe.

    >>> load_player("classic").size, load_player("random", "connect-four").game.name
    (70, 'connect-four')
    """
    chosen = None if game is None else load_game(game)
    player = _named_by(player)
    if isinstance(player, Player):
        return moved(player, chosen or load_game(player.game))
    if isinstance(player, CodedPlayer | OutsidePlayer):
        if load_game(player.game) != player.game:
            raise InputError(
                f"{player.game} has changed since {player.name} was loaded; load the player again"
            )
        if chosen not in (None, player.game):
            raise InputError(f"{player.name} was made for {player.game}, not for {chosen}")
        return player
    fallback = chosen or load_game("tic-tac-toe")
    if not isinstance(player, str | Path):
        return python_player(player, fallback, getattr(player, "__name__", "player"))
    text = str(player)
    if isinstance(player, str) and text.startswith(PREFIX):
        return outside_player(text, fallback)
    if deeper := _CPS.fullmatch(text):
        return cps(fallback, int(deeper[1]))
    if is_python_reference(text):
        return _from_python_file(text, chosen)
    if isinstance(player, str) and not os.path.isfile(text):
        name = normal_name(text)
        if name in _FOR_ANY_GAME:
            return _FOR_ANY_GAME[name][0](fallback)
        if name in built_in_players():
            return read_player(_FILES / f"{name}.yaml", chosen)
        if not os.path.exists(text) and not Path(text).suffix and Path(text).name == text:
            raise InputError(unknown("player", text, built_in_players()))
    return read_any_player(Path(text), chosen)


def _named_by(subject: Any) -> Any:
    """Return the champion of a run, and any other kind of path as a `Path`."""
    if not isinstance(subject, os.PathLike):
        return subject
    champion = getattr(subject, "champion", None)
    return champion if isinstance(champion, AnyPlayer) else Path(subject)


def _from_python_file(reference: str, game: Arena | None) -> CodedPlayer:
    code, module = load_python(reference, "player")
    first = getattr(module, "FIRST", None)
    try:
        seats(first)
        game = game or load_game(getattr(module, "GAME", "tic-tac-toe"))
    except InputError as error:
        raise InputError(f"{module.__file__}: in GAME or FIRST: {error}") from None
    return dataclasses.replace(python_player(code, game, reference), first=first)


def read_any_player(path: Path, game: Arena | None = None) -> Player | CodedPlayer:
    """Read a player file or a table, or the one in a run's folder. This runs nothing."""
    if os.path.isdir(path):
        path /= TABLE_FILE if (path / TABLE_FILE).exists() else "champion.yaml"
    if path.suffix.lower() == ".json":
        data = read_json(path)
        if isinstance(data, dict) and data.get("kind") == "table":
            return table_player(data, path, game)
    loaded = read_player(path, game)
    return dataclasses.replace(loaded, name=loaded.name or path.stem)


def names_its_game(player: Any) -> bool:
    """Return whether a player comes with a game, rather than taking the one that it is given."""
    player = _named_by(player)
    if not isinstance(player, str | Path):
        return isinstance(player, AnyPlayer)
    text = str(player)
    if text.startswith(PREFIX) or _CPS.fullmatch(text):
        return False
    if is_python_reference(text):
        return hasattr(load_python(text, "player")[1], "GAME")
    return normal_name(text) not in _FOR_ANY_GAME or os.path.isfile(text)


def handwritten_for(game: Arena) -> list[str]:
    """Return the built-in, handwritten players that suit a game."""
    if not isinstance(game, Game):
        return ["random"]
    if game.without_own_facts == load_game("tic-tac-toe"):
        return ["classic-lines", "textbook-lines", "random"]
    if game.stacks and game.scoring == "first-line":
        return ["connect-four-lines", "random"]
    return ["random"]


def is_a_player(program: Program) -> bool:
    """Return whether a program starts as a tic-tac-toe player may: with no requests of its own."""
    try:
        with_rules(load_player(program)).start().close()
    except (InputError, ProgramError):
        return False
    return True


def with_rules(player: AnyPlayer, first: Side = "X") -> Program:
    """Return the player's b-threads with the game's rules, and an X that plays anything."""
    # The player goes first, so that its b-threads keep their names whatever the rules are called.
    program = Program()
    program.include(player.program())
    referee = referee_of(player.game)
    rules = referee.rules(first)
    try:
        program.include(rules)
    except ValueError as error:
        raise InputError(f"{player.name} clashes with the rules: {error}") from None
    # The rules' effect comes first, so that a player's own effects see the move on the board.
    effects = recipe_of(program).effects
    effects.insert(0, effects.pop())
    referee.add_free_player(program, "X")
    return program


def rule_names(player: AnyPlayer) -> list[str]:
    """Return the names of a player's b-threads, and then of those that have live copies."""
    recipe = recipe_of(player.program())
    return [thread.name for thread in (*recipe.threads, *(b.thread for b in recipe.bindings))]
