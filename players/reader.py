"""Reading a player file. It is data: reading it runs nothing."""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Callable, Iterator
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
    normal_name,
    one_of,
    quoted,
    unknown,
)
from games import AbsentGame, Arena, GameField, TooLarge
from players.conditions import Condition, parse_condition
from players.model import (
    CONDITION_KINDS,
    EVENT_KINDS,
    EVERY_MOVE,
    ROLES,
    Context,
    Player,
    Step,
    Term,
    Thread,
)
from players.ties import TieField
from players.validation import validate

Seat = Annotated[str, one_of("opener", "X", "O", "both")]

_TERM = re.compile(r"([\w\s-]+)\(([^()]*)\)")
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
    return player_from(Document.read(Path(path)), game)


def player_from(document: Document, game: Arena | None = None) -> Player:
    """Return the player in a parsed file."""
    file = document.validate(_File)
    if isinstance(file.game, AbsentGame):
        _compare_games(document, file.game, game)
    contexts = []
    for index, context in enumerate(file.contexts):
        with document.locating("contexts", index):
            contexts.append(_context(context))
    with document.locating():
        player = Player(file.game, tuple(contexts), file.name or None, file.first, file.ties)
        return moved(player, game or file.game)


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
    logging.getLogger("bpevo").warning(
        "%s: this player was made for another game, or another version of %s.",
        document.root.place,
        quoted(stored.name),
    )


def _conditions(texts: tuple[str, ...]) -> Iterator[Condition]:
    for index, text in enumerate(texts):
        try:
            yield parse_condition(text)
        except Problem as problem:
            raise Problem(str(problem), "when", index) from None


def _context(entry: _Context) -> Context:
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
                _terms(getattr(step, role), "event", slots, "threads", number, "steps", index, role)
                for role in ROLES
            ]
            whole = step.priority == int(step.priority)
            steps.append(
                Step(*roles)._replace(priority=int(step.priority) if whole else step.priority)
            )
        threads.append(Thread(tuple(steps), thread.repeat, thread.name or None))
    when = _terms(entry.when, "condition", slots, "when") if entry.instances else ()
    conditions = () if entry.instances else tuple(_conditions(entry.when))
    name = entry.name or None
    return Context(
        entry.slots, entry.instances, tuple(threads), when, entry.symmetric, name, conditions
    )


def _terms(
    texts: tuple[str, ...], what: str, slots: dict[str, int], *location: str | int
) -> tuple[Term, ...]:
    kinds = EVENT_KINDS if what == "event" else CONDITION_KINDS
    by_spelling = {kind.lower().replace("_", ""): kind for kind in kinds}
    terms = []
    for index, text in enumerate(texts):
        match = _TERM.fullmatch(text)
        if match is None:
            example = f"O({next(iter(slots))})"
            message = f"expected one {what} such as {example}, not {quoted(text)}"
            raise Problem(f"{message}; several go in a list: [{example}, ...]", *location, index)
        kind, slot = by_spelling.get(re.sub(r"[\s_-]", "", match[1].lower())), match[2].strip()
        if kind is None:
            raise Problem(unknown(what, match[1].strip(), kinds), *location, index)
        if slot.lower() not in slots:
            raise Problem(unknown("slot", slot, slots), *location, index)
        terms.append(Term(kind, slots[slot.lower()]))
    return tuple(terms)
