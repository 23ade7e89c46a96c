"""A board's conditions in words.

The conditions on each fact are first joined into a `Span` of the values that they allow, and each
span becomes a phrase.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from bpfiles.errors import listed
from games.board.facts import FIXED_FACTS, WHOLE_BOARD_FACTS, Lacking, is_board_fact
from games.board.game import Game
from players.conditions import Condition, Fact
from players.conditions.condition import read_aloud, tightened
from players.words.spans import Span, is_fixed, region_meeting, spans_of

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NEIGHBOURS = {"beside": "has {} beside it in its row", "around": "touches {}"}
_HEIGHTS = ("", "under", "two below")


class Description(NamedTuple):
    """The moves that meet some conditions: `verb` `noun` that does all the `phrases`.

    The `provisos` and the `formulas` are whole clauses, which must hold too.
    """

    verb: str
    noun: str
    region: str | None
    """The part of the board that stands for all the conditions on where the cell lies."""
    phrases: list[str]
    provisos: list[str]
    formulas: list[str]


def describe(conditions: Sequence[Condition], game: Game) -> Description:
    """Say which moves meet the conditions on this board."""
    conditions, region = tightened(conditions), region_meeting(conditions, game)
    if region:
        conditions = [condition for condition in conditions if not is_fixed(condition)]
    spans, rest = spans_of([one for one in conditions if not one.reads_as_formula])
    kinds = {span.low for fact, span in spans if fact.name == "pop"}
    verb, noun = "play", "a cell"
    if len(kinds) == 1:
        verb, noun = ("pop", "a disc") if kinds == {1} else ("play", "an empty cell")
        spans = [(fact, span) for fact, span in spans if fact.name != "pop"]
    elif kinds or game.pops:
        verb = "play or pop"
    phrases, provisos = [], []
    for fact, span in spans:
        if fact.name in WHOLE_BOARD_FACTS and fact.time == "now":
            provisos.append(_of_the_board(fact, span, game))
        else:
            phrases.append(_of_the_move(fact, span, game, is_drop=verb == "play"))
    own = [c for c in rest if not all(is_board_fact(fact.name) for fact in c.facts())]
    phrases += [f"has {condition.as_comparison()}" for condition in own]
    # What followed a phrase with a clause of its own would seem to belong to that clause.
    phrases.sort(key=lambda phrase: " a cell " in phrase)
    provisos += [condition.in_words() for condition in rest if condition not in own]
    formulas = read_aloud([condition for condition in conditions if condition.reads_as_formula])
    return Description(verb, noun, region, phrases, provisos, formulas)


def joined(phrases: Sequence[str]) -> str:
    """List phrases, with a comma before the last wherever it could be misread without one."""
    if len(phrases) < 3 and not any(" a cell " in phrase for phrase in phrases[:-1]):
        return listed(phrases)
    return listed([", ".join(phrases[:-1]) + ",", phrases[-1]])


def _of_the_move(fact: Fact, span: Span, game: Game, is_drop: bool) -> str:
    name = fact.name
    later = "afterwards " if fact.time == "after" else ""
    if name in WHOLE_BOARD_FACTS:
        return _of_the_board(fact, span, game)
    if name in ("pop", *FIXED_FACTS):
        return _of_the_site(name, span, game)
    if lacking := Lacking.named(name):
        return later + _of_lines(lacking, span, game, is_drop and not later)
    side, _, where = name.partition("_")
    if where == "under":
        verb = "is not" if span.is_zero else "is"
        return f"{later}{verb} on top of an {side}"
    return later + _NEIGHBOURS[where].format(_counted(span, side, f"{side}'s"))


def _of_the_board(fact: Fact, span: Span, game: Game) -> str:
    if fact.name == "marks":
        marks = _counted(span, "mark", "marks")
        return f"the board holds {marks}" if fact.time == "now" else f"leaves {marks} on the board"
    side, _, kind = fact.name.partition("_")
    if kind == "lines":
        things = _counted(span, "complete line", "complete lines")
    elif game.scoring == "misere":
        things = _counted(span, "losing cell", "losing cells")
    else:
        things = _counted(span, "threat", "threats")
    return f"{side} has {things}" if fact.time == "now" else f"leaves {side} with {things}"


def _of_the_site(name: str, span: Span, game: Game) -> str:
    if name == "pop":
        return "is taken" if span.low else "is empty"
    if name == "odd_row":
        return f"is in an {'odd' if span.low else 'even'} row"
    if name == "lines_through":
        return f"lies on {_counted(span, 'line', 'lines')}"
    if name == "room_above":
        room = "no room" if span.is_zero else f"room for {_counted(span, 'disc', 'discs')}"
        return f"has {room} above it"
    if name == "side_distance":
        side = "the side" if game.stacks else "the border"
        if span.is_zero or span == Span(1):
            return f"is {'at' if span.is_zero else 'away from'} {side}"
        if span.excluded:
            return f"is not {_counted(span._replace(excluded=False), 'step', 'steps')} from {side}"
        return f"is {_counted(span, 'step', 'steps')} from {side}"
    is_inside, where = rows_or_columns(name, span)
    return f"is in {where}" if is_inside else f"is not in {where}"


def rows_or_columns(name: str, span: Span) -> tuple[bool, str]:
    """Return whether a span means inside or outside some rows or columns, and those in words."""
    origin, first = ("bottom", "bottom") if name == "row" else ("left", "leftmost")
    if span.high == math.inf:
        span = Span(1, span.low - 1, excluded=True)
    if span.low == span.high == 1:
        where = f"the {first} {name}"
    elif span.low == 1:
        where = f"the {first} {in_letters(span.high)} {name}s"
    elif span.low == span.high:
        where = f"{name} {span.low} from the {origin}"
    else:
        where = f"{name}s {span.low} to {span.high} from the {origin}"
    return not span.excluded, where


def _of_lines(fact: Lacking, span: Span, game: Game, is_empty: bool) -> str:
    """Say which open lines a cell lies on, or under.

    `is_empty` says that the cell, and so each above it, is among those that a line lacks.
    """
    side, held = fact.side, _held(fact, game)
    if fact.height:
        # Where there is no such cell the count is 0, so a span with 0 in it is said by denial.
        if not span.needs:
            span = span._replace(excluded=False) if span.excluded else Span(int(span.high) + 1)
            below = f"is not {_HEIGHTS[fact.height]}"
        else:
            below = f"is {_HEIGHTS[fact.height]}"
        if is_empty and fact.marks == 1:
            return f"{below} a cell that completes {_counted(span, 'line', 'lines')} of {side}'s"
        return f"{below} a cell on {_lines(fact, span, game)}"
    if not is_empty or not fact.marks or held == 0:
        return f"lies on {_lines(fact, span, game)}"
    if fact.marks == 1 and side == "O":
        return f"completes {_counted(span, 'line', 'lines')} of O's"
    if side == "X" and game.scoring != "misere":
        is_plain = fact.marks == 1 and span == Span(1)
        return "blocks a line of X's" if is_plain else f"blocks {_lines(fact, span, game)}"
    if side == "O" and held:
        return f"extends {_counted(span, 'open line', 'open lines')} to {_marks(held + 1, side)}"
    return f"lies on {_lines(fact, span, game)}"


def _lines(fact: Lacking, span: Span, game: Game) -> str:
    held = _held(fact, game)
    if not fact.marks:
        return f"{_counted(span, 'complete line', 'complete lines')} of {fact.side}'s"
    if held == 0:
        return _counted(span, "empty line", "empty lines")
    lines = _counted(span, "open line", "open lines")
    if held is None:
        return f"{lines} lacking {_marks(fact.marks, fact.side)}"
    return f"{lines} with {_marks(held, fact.side)}"


def _held(fact: Lacking, game: Game) -> int | None:
    """Return the marks that such a line holds, if all the game's lines are equally long."""
    lengths = set(map(len, game.lines))
    return min(lengths) - fact.marks if len(lengths) == 1 and min(lengths) >= fact.marks else None


def held_marks(fact: Lacking, game: Game) -> str | None:
    """Return the marks on such a line in words, if it has any and their number is known."""
    held = _held(fact, game)
    return _marks(held, fact.side) if held else None


def _marks(count: int, side: str) -> str:
    return f"one {side}" if count == 1 else f"{in_letters(count)} {side}'s"


def _counted(span: Span, one: str, many: str) -> str:
    if span.excluded:
        return f"any number of {many} but {in_letters(span.low)}"
    if span.is_zero:
        return f"no {one}"
    if span == Span(1):
        return f"{'an' if one[0] in 'aeiouOX' else 'a'} {one}"
    if span.high == math.inf:
        return f"at least {in_letters(span.low)} {many}"
    highest = f"{in_letters(span.high)} {one if span.high == 1 else many}"
    if span.low in (0, span.high):
        return f"{'exactly' if span.low else 'at most'} {highest}"
    return f"{in_letters(span.low)} {'or' if span.high == span.low + 1 else 'to'} {highest}"


def in_letters(count: float) -> str:
    """Return a number below ten as a word, and any other in digits."""
    return _NUMBERS[int(count)] if count < len(_NUMBERS) else str(count)
