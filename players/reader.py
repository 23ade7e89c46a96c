"""Reading a player file. It is data: reading it runs nothing."""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, WrapValidator

from bpfiles import (
    Document,
    Flag,
    Number,
    OneOrMore,
    Problem,
    Schema,
    Versioned,
    Whole,
    collector_paused,
    normal_name,
    quoted,
)
from games import AbsentGame, Arena, GameField, TooLarge
from players.model import EVERY_MOVE, ROLES, Context, Player, Step, Thread
from players.seats import Seat
from players.term_reader import is_on_facts, read_conditions, read_terms
from players.ties import TieField
from players.validation import validate

_SLOT = re.compile(r"[^\W\d][\w -]*")


class _Step(Schema):
    request: OneOrMore[str] = ()
    wait: OneOrMore[str] = ()
    block: OneOrMore[str] = ()
    priority: Number = 0


class _Thread(Schema):
    name: str | None = None
    repeat: Flag = False
    steps: Annotated[OneOrMore[_Step], Field(min_length=1)]


_Instances = Annotated[OneOrMore[OneOrMore[Whole]], Field(min_length=1)]


def _cells_or_every_move(value: Any, read_cells: Callable[[Any], Any]) -> Any:
    is_every_move = isinstance(value, str) and normal_name(value) == normal_name(EVERY_MOVE)
    if isinstance(value, str) and not is_every_move and value[:1].isalpha():
        raise Problem(f"expected a list of cells, or `{EVERY_MOVE}`, not {quoted(value)}")
    return () if is_every_move else read_cells(value)


class _Context(Schema):
    name: str | None = None
    slots: Annotated[OneOrMore[str], Field(min_length=1)]
    instances: Annotated[_Instances, WrapValidator(_cells_or_every_move)]
    symmetric: Flag = False
    when: OneOrMore[str] = ()
    threads: Annotated[OneOrMore[_Thread], Field(min_length=1)]


class _File(Versioned):
    LATEST: ClassVar[int] = 2
    name: str | None = None
    game: GameField
    first: Seat | None = None
    ties: OneOrMore[TieField] = ()
    contexts: OneOrMore[_Context]


def read_player(path: Path | str, game: Arena | None = None) -> Player:
    """Read a player file. `game` replaces the one that the file names."""
    with collector_paused():  # Looking for garbage would take a third of a long file's time.
        return player_from(Document.read(Path(path)), game)


def player_from(document: Document, game: Arena | None = None) -> Player:
    """Return the player in a parsed file."""
    file = document.validate(_File)
    if isinstance(file.game, AbsentGame):
        _compare_games(document, file.game, game)
    with document.locating():
        _check_format(file)
    contexts = []
    for index, context in enumerate(file.contexts):
        with document.locating("contexts", index):
            contexts.append(_context(context, game or file.game))
    with document.locating():
        made_for = game if isinstance(file.game, AbsentGame) else file.game
        player = Player(made_for, tuple(contexts), file.name or None, file.first, file.ties)
        return moved(player, game or file.game)


def _check_format(file: _File) -> None:
    if file.format > 1 or "format" not in file.model_fields_set:
        return
    if file.ties:
        raise Problem("`ties` needs `format: 2`", "ties")
    for index, context in enumerate(file.contexts):
        if not context.instances:
            message = f"`instances: {EVERY_MOVE}` needs `format: 2`"
            raise Problem(message, "contexts", index, "instances")


def moved(player: Player, game: Arena) -> Player:
    """Return the valid player for a game, with a notice if its cells now lie on another board."""
    found = validate(replace(player, game=game))
    if found.lists_cells and getattr(player.game, "layout", None) != found.game.layout:
        logging.getLogger("bpevo").warning(
            "%s lists cells of %s. On %s the same numbers are other cells.",
            player.name or "This player",
            player.game.name,
            game.name,
        )
    return found


def _compare_games(document: Document, stored: AbsentGame, given: Arena | None) -> None:
    if given is None:
        with document.locating("game"):
            raise Problem(stored.advice)
    with contextlib.suppress(TooLarge):
        if given.description() == stored.description():
            return
    notice = "%s: this player was made for another game, or another version of %s."
    if missing := [name for name in stored.facts if name not in given.own_fact_names]:
        notice = "%s: this player was made for %s, but with_facts has not added %s to this game."
        logging.getLogger("bpevo").warning(
            notice, document.root.place, quoted(stored.name), ", ".join(map(quoted, missing))
        )
        return
    if stored.facts:
        notice = "%s: this player was made for %s, but the board or the facts' values now differ."
    logging.getLogger("bpevo").warning(notice, document.root.place, quoted(stored.name))


def _context(entry: _Context, game: Arena) -> Context:
    slots: dict[str, int] = {}
    for index, slot in enumerate(entry.slots):
        if not _SLOT.fullmatch(slot):
            raise Problem(f"a slot's name is a word, not {quoted(slot)}", "slots", index)
        if slots.setdefault(slot.lower(), index) != index:
            raise Problem(f"the slot {quoted(slot)} is repeated", "slots", index)
    threads = []
    for number, thread in enumerate(entry.threads):
        steps = []
        for index, step in enumerate(thread.steps):
            roles: list[Any] = [
                read_terms(
                    getattr(step, role), "event", slots, "threads", number, "steps", index, role
                )
                for role in ROLES
            ]
            whole = step.priority == int(step.priority)
            steps.append(
                Step(*roles)._replace(priority=int(step.priority) if whole else step.priority)
            )
        threads.append(Thread(tuple(steps), thread.repeat, thread.name or None))
    for index, text in enumerate(entry.when if entry.instances else ()):
        if is_on_facts(text, game):
            raise Problem(
                f"the condition {quoted(text)} is on a fact, so it needs `instances: {EVERY_MOVE}`",
                "when",
                index,
            )
    when = read_terms(entry.when, "condition", slots, "when") if entry.instances else ()
    conditions = () if entry.instances else tuple(read_conditions(entry.when, game))
    name = entry.name or None
    return Context(
        entry.slots, entry.instances, tuple(threads), when, entry.symmetric, name, conditions
    )
