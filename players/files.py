"""Reading and writing a player file. It is data, so reading it runs nothing.

A schema checks the file's shape, its events and conditions are read in any of the ways that people
spell them, and `validate` holds the player against its game.
"""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, WrapValidator

from bpfiles.budget import collector_paused
from bpfiles.errors import InvalidValue, listed, quoted, unknown
from bpfiles.schema import Document, Flag, Number, OneOrMore, Schema, Versioned, Whole
from bpfiles.writing import Inline, to_yaml, write_file
from games.arena import Arena, TooLarge
from games.board.game import Game
from games.board.relations import RELATIONS
from games.catalogue import AbsentGame, GameField
from players.conditions import BadFormula, Condition, Fact, parse_condition, rejoined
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
from players.player import Player, Seat, TieField
from players.validation import validate, with_python_values

_TERM = re.compile(r"([\w\s-]+)\(([^()]*)\)")
_SLOT = re.compile(r"[^\W\d][\w -]*")
_LOG = logging.getLogger("bpevo")


# The file's shape


class _StepEntry(Schema):
    request: OneOrMore[str] = ()
    wait: OneOrMore[str] = ()
    block: OneOrMore[str] = ()
    priority: Number = 0


class _ThreadEntry(Schema):
    name: str | None = None
    repeat: Flag = False
    steps: Annotated[OneOrMore[_StepEntry], Field(min_length=1)]


_Instances = Annotated[OneOrMore[OneOrMore[Whole]], Field(min_length=1)]


def _cells_or_a_range(value: Any, read_cells: Callable[[Any], Any]) -> Any:
    """Return the instances that a context lists, or else `EVERY_MOVE` or one of `RELATIONS`."""
    if not (isinstance(value, str) and value[:1].isalpha()):
        return read_cells(value)
    for name in (EVERY_MOVE, *RELATIONS):
        if _letters(value) == _letters(name):
            return name
    raise InvalidValue(
        f"expected a list of cells, or `{EVERY_MOVE}`, not {quoted(value)}; "
        f"a rule that answers has {listed([f'`{name}`' for name in RELATIONS], 'or')}"
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


class _ContextEntry(Schema):
    name: str | None = None
    slots: Annotated[OneOrMore[str], Field(min_length=1)]
    instances: Annotated[_Instances, WrapValidator(_cells_or_a_range)]
    symmetric: Flag = False
    when: Annotated[OneOrMore[str], BeforeValidator(rejoined)] = ()
    threads: Annotated[OneOrMore[_ThreadEntry], Field(min_length=1)]


class _PlayerFile(Versioned):
    LATEST: ClassVar[int] = 3
    name: str | None = None
    game: GameField
    first: Seat | None = None
    ties: OneOrMore[TieField] = ()
    contexts: OneOrMore[_ContextEntry]


# Reading


def read_player(path: Path | str, game: Arena | None = None) -> Player:
    """Read a player file. `game` replaces the one that the file names."""
    with collector_paused():  # Looking for garbage would take a third of a long file's time.
        return player_from(Document.read(Path(path)), game)


def player_from(document: Document, game: Arena | None = None) -> Player:
    """Return the player in a parsed file."""
    file = document.validate(_PlayerFile)
    made_for: Arena = file.game
    if isinstance(made_for, AbsentGame):
        made_for = _stand_in(document, made_for, game)
    game = game or made_for
    contexts = []
    for index, context in enumerate(file.contexts):
        with document.locating("contexts", index):
            contexts.append(_context(context, game))
    with document.locating():
        if "format" in file.model_fields_set:
            _check_format(file, contexts)
        player = Player(made_for, tuple(contexts), file.name or None, file.first, file.ties)
        return moved(player, game)


def _check_format(file: _PlayerFile, contexts: list[Context]) -> None:
    if file.ties and file.format < 2:
        raise InvalidValue("`ties` needs `format: 2`", "ties")
    for index, context in enumerate(contexts):
        needed, feature, key = _format_of(context)
        if needed > file.format:
            raise InvalidValue(f"{feature} needs `format: {needed}`", "contexts", index, key)


def _format_of(context: Context) -> tuple[int, str, str]:
    """Return the oldest format that can hold a context, what needs it, and under which key."""
    if context.answers:
        return 3, f"`instances: {context.answers}`", "instances"
    if any(condition.has_formula for condition in context.conditions):
        return 3, "a formula", "when"
    if not context.instances:
        return 2, f"`instances: {EVERY_MOVE}`", "instances"
    return 1, "a list of cells", "instances"


def moved(player: Player, game: Arena) -> Player:
    """Return the valid player for a game, with a notice if its cells now lie on another board."""
    found = validate(replace(player, game=game))
    made_for = player.game
    if found.lists_cells and isinstance(made_for, Game) and made_for.layout != found.board.layout:
        _LOG.warning(
            "%s lists cells of %s. On %s the same numbers are other cells.",
            player.name or "This player",
            made_for.name,
            game.name,
        )
    return found


def _stand_in(document: Document, stored: AbsentGame, given: Arena | None) -> Arena:
    """Return the game given for one that a file only names, with a notice if it is another."""
    if given is None:
        with document.locating("game"):
            raise InvalidValue(stored.advice)
    if given.name != stored.name and not stored.facts:
        # The names differ, so the fingerprint, which takes a walk of the whole game, is not needed.
        _LOG.warning(
            "%s: this player was made for another game, %s, and here plays %s unchanged.",
            document.root.origin,
            quoted(stored.name),
            quoted(given.name),
        )
        return given
    with contextlib.suppress(TooLarge):
        if given.description() == stored.description():
            return given
    own_facts = given.own_fact_names if isinstance(given, Game) else ()
    missing = ", ".join(quoted(name) for name in stored.facts if name not in own_facts)
    if missing:
        made_for = f"{quoted(stored.name)}, but with_facts has not added {missing} to this game"
    elif stored.facts:
        made_for = f"{quoted(stored.name)}, but the board or the facts' values now differ"
    else:
        made_for = f"another game, or another version of {quoted(stored.name)}"
    _LOG.warning("%s: this player was made for %s.", document.root.origin, made_for)
    return given


def _context(entry: _ContextEntry, game: Arena) -> Context:
    slots: dict[str, int] = {}
    for index, slot in enumerate(entry.slots):
        if not _SLOT.fullmatch(slot):
            raise InvalidValue(f"a slot's name is a word, not {quoted(slot)}", "slots", index)
        if slots.setdefault(slot.lower(), index) != index:
            raise InvalidValue(f"the slot {quoted(slot)} is repeated", "slots", index)
    threads = tuple(_thread(thread, slots, number) for number, thread in enumerate(entry.threads))
    name = entry.name or None
    if isinstance(entry.instances, str):
        conditions = tuple(_read_conditions(entry.when, game))
        answers = None if entry.instances == EVERY_MOVE else entry.instances
        return Context(entry.slots, (), threads, (), entry.symmetric, name, conditions, answers)
    for index, text in enumerate(entry.when):
        if _is_on_facts(text, game):
            raise InvalidValue(
                f"the condition {quoted(text)} is on a fact, so it needs `instances: {EVERY_MOVE}`",
                "when",
                index,
            )
    when = _read_terms(entry.when, "condition", slots, "when")
    return Context(entry.slots, entry.instances, threads, when, entry.symmetric, name)


def _thread(entry: _ThreadEntry, slots: dict[str, int], number: int) -> Thread:
    steps = []
    for index, step in enumerate(entry.steps):
        location = ("threads", number, "steps", index)
        request, wait, block = (
            _read_terms(getattr(step, role), "event", slots, *location, role) for role in ROLES
        )
        is_whole = step.priority == int(step.priority)
        steps.append(Step(request, wait, block, int(step.priority) if is_whole else step.priority))
    return Thread(tuple(steps), entry.repeat, entry.name or None)


# Events and conditions, as people spell them


def _read_conditions(texts: tuple[str, ...], game: Arena) -> Iterator[Condition]:
    """Read the `when` of a context over every move."""
    for index, text in enumerate(texts):
        try:
            yield _board_condition(text, game) if isinstance(game, Game) else parse_condition(text)
        except InvalidValue as problem:
            raise InvalidValue(str(problem), "when", index) from None


def _board_condition(text: str, game: Game) -> Condition:
    """Read a condition on a board's facts. Letter case is free, except in a user's own."""
    with contextlib.suppress(InvalidValue):
        exact = parse_condition(text)
        if any(fact.name in game.own_fact_names for fact in exact.facts()):
            return _with_board_spelling(exact, game.own_fact_names)
    try:
        condition = parse_condition(text.lower())
    except InvalidValue as problem:
        example = "such as O_lines_lacking_1 >= 1"
        term = _TERM.fullmatch(text)
        if term and _kind(term[1], CONDITION_KINDS):
            raise InvalidValue(
                f"{quoted(text)} needs instances that list cells; "
                f"under `{EVERY_MOVE}`, a condition is on a fact, {example}"
            ) from None
        called = re.findall(r"(\w+)\s*\(", text.lower())
        calls_a_fact = any(name.lower() in called for name in game.fact_names)
        if isinstance(problem, BadFormula) and not calls_a_fact:
            raise
        raise InvalidValue(
            f"expected one condition {example}, after(O_threats) >= 2 or not odd_row, "
            f"not {quoted(text)}; a fact takes no slot"
        ) from None
    return _with_board_spelling(condition)


def _with_board_spelling(condition: Condition, kept: tuple[str, ...] = ()) -> Condition:
    """Return the condition with its facts, but for those `kept`, in a board's own letter case."""

    def respelled(fact: Fact) -> Fact:
        if fact.name in kept:
            return fact
        name = fact.name.lower()
        return Fact(name.capitalize() if name.startswith(("x_", "o_")) else name, fact.time)

    return condition.with_facts(respelled)


def _is_on_facts(text: str, game: Arena) -> bool:
    """Return whether a text is a condition on a board's facts, and not one on a slot."""
    if not isinstance(game, Game):
        return False
    try:
        condition = _with_board_spelling(parse_condition(text.lower()))
    except InvalidValue:
        return False
    return any(game.kind_of_fact(fact.name) for fact in condition.facts())


def _kind(text: str, kinds: tuple[str, ...]) -> str | None:
    by_spelling = {kind.lower().replace("_", ""): kind for kind in kinds}
    return by_spelling.get(re.sub(r"[\s_-]", "", text.lower()))


def _read_terms(
    texts: tuple[str, ...], what: str, slots: dict[str, int], *location: str | int
) -> tuple[Term, ...]:
    """Read events or conditions on slots, such as `X(a)`. `what` says which of the two."""
    kinds = EVENT_KINDS if what == "event" else CONDITION_KINDS
    terms = []
    for index, text in enumerate(texts):
        match = _TERM.fullmatch(text)
        if match is None:
            example = f"O({next(iter(slots))})"
            message = f"expected one {what} such as {example}, not {quoted(text)}"
            raise InvalidValue(
                f"{message}; several go in a list: [{example}, ...]", *location, index
            )
        kind, slot = _kind(match[1], kinds), match[2].strip()
        if kind is None:
            raise InvalidValue(unknown(what, match[1].strip(), kinds), *location, index)
        if slot.lower() not in slots:
            raise InvalidValue(unknown("slot", slot, slots), *location, index)
        terms.append(Term(kind, slots[slot.lower()]))
    return tuple(terms)


# Writing


def write_player(player: Player, path: Path | str) -> None:
    """Save a player so that `read_player` gives an equal one back."""
    write_file(Path(path), to_yaml(player_data(player)))


def player_data(player: Player) -> dict[str, Any]:
    """Return a player file's content as plain data."""
    player = with_python_values(player)
    oldest = 1 if isinstance(player.game, Game) and not player.ties else 2
    return {
        # The oldest that can hold it, so that more releases can read it.
        "format": max([oldest, *(_format_of(context)[0] for context in player.contexts)]),
        **_given(name=player.name, game=player.game.description(), first=player.first),
        **_given(ties=tuple(map(str, player.ties))),
        "contexts": [_context_data(context) for context in player.contexts],
    }


def _context_data(context: Context) -> dict[str, Any]:
    return _given(
        name=context.name,
        slots=context.slots,
        instances=context.instances or context.answers or EVERY_MOVE,
        symmetric=bool(context.symmetric),
        when=tuple(map(context.spell, context.when)) or list(map(str, context.conditions)),
        threads=[
            _given(
                name=thread.name,
                repeat=bool(thread.repeat),
                steps=[_step_data(step, context) for step in thread.steps],
            )
            for thread in context.threads
        ],
    )


def _step_data(step: Step, context: Context) -> dict[str, Any]:
    roles = {role: tuple(map(context.spell, getattr(step, role))) for role in ROLES}
    data = _given(**roles, priority=step.priority)
    return Inline(data) if len(data) > 1 else data


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
