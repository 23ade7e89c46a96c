"""Why a condition cannot be used: its form, its limits, and the kinds of a game's facts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bpfiles.errors import listed, quoted, unknown
from games.arena import Arena, Grid, Row
from games.board.game import Game
from games.coded.fact_values import KIND_NAMES
from players.conditions.condition import COMPARISONS, EQUALITIES, Condition
from players.conditions.formulas import (
    OPERATORS,
    SUMMARIES,
    SYMMETRIES,
    Calculation,
    Measure,
    Number,
)
from players.conditions.operands import MOVE, Fact, Operand

# No operator raises to a power, so these limits also bound every value in a formula.
MOST_CHARACTERS = 1000
_DEEPEST = 50
_LARGEST_CONSTANT = 10**15


def fault_in(condition: Condition[Any], game: Arena) -> str | None:
    """Return why a game cannot answer a condition, if it cannot."""
    if problem := fault_in_form(condition):
        return problem
    kinds: set[type] = set()
    for part, _ in _parts(condition):
        if isinstance(part, Number | Calculation):
            kinds.add(int)
            continue
        fact = part.fact if isinstance(part, Measure) else part
        if not isinstance(fact, Fact):
            return f"{condition}: a player's condition adds up only a game's facts"
        if problem := _fault_in_fact(fact, game):
            return problem
        kind = _kind(fact, game)
        if problem := _fault_in_use(part, fact, kind):
            return f"{condition}: {problem}"
        if kind is str and condition.has_formula:
            return f'{condition}: {fact} is text, which can only be compared as in {fact} == "a"'
        kinds.add(str if kind is str else int)
    is_on_text = isinstance(condition.value, str)
    if kinds != {str if is_on_text else int} or condition.comparison not in COMPARISONS:
        return f"{condition.as_comparison()} compares text with a number"
    if is_on_text and (condition.subject is None or condition.comparison not in EQUALITIES):
        return f"{condition}: text can only be compared by == and !="
    return None


def fault_in_form(condition: Condition[Any], most_characters: int = MOST_CHARACTERS) -> str | None:
    """Return why a formula is none, or is over a limit, whatever its facts are."""
    if not condition.has_formula:
        return None
    for part, depth in _parts(condition):
        if depth > _DEEPEST:
            return f"a formula is nested at most {_DEEPEST} deep"
        if problem := _fault_in_part(part):
            return problem
    if not any(True for _ in condition.facts()):
        return "a condition needs a fact"
    if len(str(condition)) > most_characters:  # It could be written, but not read again.
        return f"with its spaces and brackets, it has over {most_characters:,} characters"
    return None


def _parts(condition: Condition[Any]) -> Iterator[tuple[Operand, int]]:
    """Yield each operand with its depth, from left to right, and each before its own operands."""
    pending = [(operand, 0) for _, operand in reversed(condition.terms)]
    while pending:
        part, depth = pending.pop()
        yield part, depth
        if isinstance(part, Calculation):
            pending += [(operand, depth + 1) for operand in reversed(part.operands)]
        elif isinstance(part, Condition):
            pending += [(operand, depth + 1) for _, operand in reversed(part.terms)]


def _fault_in_part(part: object) -> str | None:
    match part:
        case Number(value) | Measure("count", _, value):
            return _fault_in_constants(value)
        case Measure("entry", _, tuple(indexes)) if len(indexes) in (1, 2):
            return _fault_in_constants(*indexes)
        case Measure("symmetric", _, str(name)):
            return None if name in SYMMETRIES else unknown("symmetry", name, SYMMETRIES)
        case Measure(function, _, None) if function in (*SUMMARIES, "symmetric"):
            return None
        case Calculation(name, tuple(operands)) if name in OPERATORS:
            if len(operands) == (1 if name == "abs" else 2):
                return None
        case _ if hasattr(part, "facts") and not isinstance(part, Measure | Calculation):
            return None
    return f"{quoted(part)} is no formula"


def _fault_in_constants(*values: object) -> str | None:
    if all(type(value) is int and abs(value) <= _LARGEST_CONSTANT for value in values):
        return None
    return "a constant in a formula is a whole number between -1e15 and 1e15"


def _kind(fact: Fact, game: Arena) -> type | None:
    # A board's moves go by their cells, so only other games have the fact `move`.
    if fact == MOVE and not isinstance(game, Game):
        return str
    return game.kind_of_fact(fact.name)


def _fault_in_fact(fact: Fact, game: Arena) -> str | None:
    is_board = isinstance(game, Game)
    if fact.name == MOVE.name and not is_board and _kind(fact, game) is None:
        return f"{fact}: `move` is the same before and after the move, so it takes no time"
    if _kind(fact, game) is None or (fact != MOVE and fact.time not in ("now", "after")):
        names = game.fact_names if is_board else (*game.fact_names, MOVE.name)
        return unknown("fact", fact.name, dict.fromkeys(names))
    if isinstance(game, Game) and fact.is_after and fact.name in game.own_fact_names:
        return f"{fact}: a fact of your own is about the move already, so write {fact.name}"
    return None


def _fault_in_use(part: Operand, fact: Fact, kind: Any) -> str | None:
    """Return why a fact of this kind cannot stand by itself, or in a measure."""
    now = fact.timed(False) if fact.is_after else fact
    what = f"{now} is {KIND_NAMES[kind]}"
    first = Measure("entry", now, (0, 0) if kind is Grid else (0,))
    if not isinstance(part, Measure):
        if kind in (Row, Grid):
            return f"{what}; take a number from it, such as sum({now}) or {first}"
    elif kind not in (Row, Grid):
        return f"{what}, but {part} needs a row or a grid"
    elif part.function == "entry" and len(part.argument) != len(first.argument):
        return f"{what}, so an entry is written as {first}"
    elif part.function == "symmetric" and kind is Row and part.argument is not None:
        return f"{what}, which has one symmetry: write symmetric({now})"
    elif part.function == "symmetric" and kind is Grid and part.argument is None:
        names = listed([f'"{name}"' for name in SYMMETRIES], "or")
        return f'{what}, so name one of its symmetries, {names}: symmetric({now}, "half turn")'
    return None
