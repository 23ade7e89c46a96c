"""Reading the events and conditions in a player file, in any of the ways that people spell them.

Reading a player file. It is data: reading it runs nothing.

Writing a player file.
"""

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
    Inline,
    Number,
    OneOrMore,
    Problem,
    Schema,
    Versioned,
    Whole,
    collector_paused,
    normal_name,
    quoted,
    to_yaml,
    unknown,
    write_file,
)
from games import AbsentGame, Arena, Game, GameField, TooLarge
from players.conditions import Condition, parse_condition
from players.plain_numbers import with_plain_numbers
from players.player import (
    CONDITION_KINDS,
    EVENT_KINDS,
    EVERY_MOVE,
    ROLES,
    Context,
    Player,
    Seat,
    Step,
    Term,
    Thread,
    TieField,
)
from players.validation import validate

_TERM = re.compile(r"([\w\s-]+)\(([^()]*)\)")


def read_conditions(texts: tuple[str, ...], game: Arena) -> Iterator[Condition]:
    """Read the `when` of a context over every move."""
    for index, text in enumerate(texts):
        try:
            yield _board_condition(text, game) if isinstance(game, Game) else parse_condition(text)
        except Problem as problem:
            raise Problem(str(problem), "when", index) from None


def _board_condition(text: str, game: Game) -> Condition:
    """Read a condition on a board's facts. Letter case is free, except in a user's own."""
    with contextlib.suppress(Problem):
        exact, own = parse_condition(text), game.own_fact_names
        if any(fact.name in own for _, fact in exact.terms):
            spelled = [
                (n, fact if fact.name in own else fact._replace(name=_fact_name(fact.name.lower())))
                for n, fact in exact.terms
            ]
            return exact._replace(terms=tuple(spelled))
    try:
        condition = parse_condition(text.lower())
    except Problem:
        example = "such as O_lines_lacking_1 >= 1"
        if (term := _TERM.fullmatch(text)) and _kind(term[1], CONDITION_KINDS):
            raise Problem(
                f"{quoted(text)} needs instances that list cells; "
                f"under `{EVERY_MOVE}`, a condition is on a fact, {example}"
            ) from None
        raise Problem(
            f"expected one condition {example}, after(O_threats) >= 2 or not odd_row, "
            f"not {quoted(text)}; a fact takes no slot, and several conditions go in a list"
        ) from None
    terms = [(n, fact._replace(name=_fact_name(fact.name))) for n, fact in condition.terms]
    return condition._replace(terms=tuple(terms))


def _fact_name(text: str) -> str:
    return text.capitalize() if text.startswith(("x_", "o_")) else text


def is_on_facts(text: str, game: Arena) -> bool:
    """Return whether a text is a condition on a board's facts, and not one on a slot."""
    try:
        terms = parse_condition(text.lower()).terms
    except Problem:
        return False
    return isinstance(game, Game) and any(game.kind_of_fact(_fact_name(f.name)) for _, f in terms)


def _kind(text: str, kinds: tuple[str, ...]) -> str | None:
    by_spelling = {kind.lower().replace("_", ""): kind for kind in kinds}
    return by_spelling.get(re.sub(r"[\s_-]", "", text.lower()))


def read_terms(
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
            raise Problem(f"{message}; several go in a list: [{example}, ...]", *location, index)
        kind, slot = _kind(match[1], kinds), match[2].strip()
        if kind is None:
            raise Problem(unknown(what, match[1].strip(), kinds), *location, index)
        if slot.lower() not in slots:
            raise Problem(unknown("slot", slot, slots), *location, index)
        terms.append(Term(kind, slots[slot.lower()]))
    return tuple(terms)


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


def write_player(player: Player, path: Path | str) -> None:
    """Save a player so that `read_player` gives an equal one back."""
    write_file(Path(path), to_yaml(player_data(player)))


def player_data(player: Player) -> dict[str, Any]:
    """Return a player file's content as plain data."""
    player = with_plain_numbers(player)
    return {
        # The oldest that can hold it, so that more releases can read it.
        "format": 1 if player.game.cells and not player.reads_a_board else 2,
        **_given(name=player.name, game=player.game.description(), first=player.first),
        **_given(ties=tuple(map(str, player.ties))),
        "contexts": [_context_data(context) for context in player.contexts],
    }


def _context_data(context: Context) -> dict[str, Any]:
    return _given(
        name=context.name,
        slots=context.slots,
        instances=context.instances or EVERY_MOVE,
        symmetric=context.symmetric,
        when=tuple(map(context.spell, context.when)) or list(map(str, context.conditions)),
        threads=[
            _given(
                name=thread.name,
                repeat=thread.repeat,
                steps=[_step(step, context) for step in thread.steps],
            )
            for thread in context.threads
        ],
    )


def _step(step: Step, context: Context) -> dict[str, Any]:
    roles = {role: tuple(map(context.spell, getattr(step, role))) for role in ROLES}
    data = _given(**roles, priority=step.priority)
    return Inline(data) if len(data) > 1 else data


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
