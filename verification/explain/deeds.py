"""The deeds of a rule: what its conditions say that each of its moves does.

A deed follows from the conditions alone, so it is true in every position and in either seat. A
condition that amounts to no deed, such as an upper bound on a count, is left to the sentence.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from bpfiles.errors import listed
from games.board.facts import Lacking
from games.board.game import Game
from games.board.relations import BESIDE, MIRROR_IMAGE, ON_TOP, OPPOSITE
from players.conditions import MOVE, VERBS, Condition, Fact, literal
from players.conditions.condition import EQUALITIES, tightened
from players.conditions.formulas import Measure, are_all_after, untimed
from players.contexts import Context
from players.words import Quantity, Span, region_meeting, spans_of
from players.words.board import held_marks, in_letters, rows_or_columns
from players.words.spans import is_fixed

_OF_ANSWERS = {
    ON_TOP: "answer on top of X",
    BESIDE: "answer beside X",
    MIRROR_IMAGE: "mirror X's move",
    OPPOSITE: "answer opposite X",
}
# For each fact: the deed of a move for which it is not 0, and of one for which it is.
_OF_THE_SITE = {
    "pop": ("pop a disc", "drop a disc"),
    "X_under": ("play on top of X", "play on top of no X"),
    "O_under": ("play on top of O", "play on top of no O"),
    "odd_row": ("take an odd row", "take an even row"),
    "X_beside": ("play beside X", "play beside no X"),
    "O_beside": ("play beside O", "play beside no O"),
    "X_around": ("stay close to X", "keep away from X"),
    "O_around": ("stay close to O", "keep away from O"),
    "side_distance": ("keep off the side", "keep to the side"),
    "room_above": ("leave room above", "leave no room above"),
}
# How deeds begin, the most telling first. All others come last.
_ORDER = (
    "use ",
    "complete a",
    "pop",
    "block a line",
    "make a fork",
    "block a fork",
    "leave O",
    "threaten",
    "build",
    "spoil",
    "leave X",
    "complete no",
    "take",
    "play on top of X",
    "play on top of O",
)


def deeds_on_a_board(context: Context, game: Game) -> list[str]:
    """Return the deeds of a rule that lists no cells, the most telling first.

    >>> from players import load_player
    >>> player = load_player("classic-lines")
    >>> deeds_on_a_board(player.contexts[3], player.board)
    ['take a corner', 'stay close to X']
    """
    conditions, found = context.conditions, []
    if region := region_meeting(conditions, game):
        found.append(f"take {region}")
        conditions = tuple(condition for condition in conditions if not is_fixed(condition))
    spans, others = spans_of(conditions)
    own = [fact.name for c in others for fact in c.facts() if fact.name in game.own_fact_names]
    found += [f"use {name}" for name in own]
    only_drops = context.answers or any(fact.name == "pop" and s.is_zero for fact, s in spans)
    for fact, span in spans:
        if lacking := Lacking.named(fact.name):
            # The lines through a disc say little about what its pop will do.
            deed = _of_lines(lacking, fact, span, game) if only_drops or not game.pops else None
        elif fact.name.endswith(("_lines", "_threats")):
            deed = _of_the_board(fact, span, game)
        else:
            deed = _of_the_site(fact, span, game)
        if deed:
            found.append(deed)
    answer = [_OF_ANSWERS[context.answers]] if context.answers else []
    return [*answer, *sorted(dict.fromkeys(found), key=_rank)]


def _rank(deed: str) -> int:
    return next((n for n, start in enumerate(_ORDER) if deed.startswith(start)), len(_ORDER))


def _of_the_site(fact: Fact, span: Span, game: Game) -> str | None:
    if fact.name in ("row", "column"):
        is_inside, where = rows_or_columns(fact.name, span)
        return f"play {'in' if is_inside else 'outside'} {where}"
    if fact.name == "lines_through" and span.needs > 1:
        return f"play where {in_letters(span.needs)} or more lines meet"
    if fact.name == "room_above" and span.is_zero and game.stacks and not game.pops:
        return "fill a column"
    if fact.name not in _OF_THE_SITE or (fact.is_after and game.pops):
        return None
    some, none = _OF_THE_SITE[fact.name]
    if span.needs:
        return some
    return none if span.is_zero else None


def _of_lines(lacking: Lacking, fact: Fact, span: Span, game: Game) -> str | None:
    is_misere = game.scoring == "misere"
    if fact.is_after:
        if lacking.side == "X" or lacking.height:
            return None
        lacking = lacking._replace(marks=lacking.marks + 1)  # Count as before the move.
    side, marks, height = lacking
    if height:
        return _of_lines_above(lacking, span, game)
    if marks == 1 and span.is_zero:
        if side == "O":
            return "complete no line"
        return "take a cell that is safe for X" if is_misere else None
    if not span.needs or not marks:
        return None
    if marks == 1 and side == "O":
        return "complete a line"
    if marks == 1:
        return "take a cell that would lose for X" if is_misere else "block a line"
    if marks >= max(map(len, game.lines)):
        return "start a line"
    # Under gravity, the last cell of a line may be out of reach.
    if marks == 2 and not (is_misere or game.stacks):
        if span.needs > 1 and _lines_cross_only_once(game):
            return "make a fork" if side == "O" else "block a fork"
        if side == "O":
            return f"threaten {_lines(span)}"
    return f"{'build on' if side == 'O' else 'spoil'} {_lines(span)}{_holding(lacking, game)}"


def _of_lines_above(lacking: Lacking, span: Span, game: Game) -> str | None:
    below = "under" if lacking.height == 1 else "two cells under"
    if lacking.marks == 1 and game.scoring != "misere":
        if span.needs:
            return f"play {below} {lacking.side}'s threat"
        return f"play {below} no threat of {lacking.side}'s" if span.is_zero else None
    holding = _holding(lacking, game)
    return f"play {below} {_lines(span)}{holding}" if span.needs and holding else None


def _of_the_board(fact: Fact, span: Span, game: Game) -> str | None:
    if not fact.is_after:
        return None
    if fact.name == "O_lines" and game.scoring != "most-lines":
        if span.needs:
            return "complete a line"
        return "complete no line" if span.is_zero else None
    if fact.name == "X_lines" and span.is_zero:
        return "leave X no line"
    if game.scoring == "misere":
        return None
    if fact.name == "X_threats" and span.is_zero:
        return "leave X no threat"
    if fact.name == "O_threats" and span.needs:
        return f"leave O {in_letters(span.needs)} threats" if span.needs > 1 else "leave O a threat"
    return None


def _lines(span: Span) -> str:
    return f"{in_letters(span.needs)} lines" if span.needs > 1 else "a line"


def _holding(lacking: Lacking, game: Game) -> str:
    marks = held_marks(lacking, game)
    return f" with {marks}" if marks else ""


def _lines_cross_only_once(game: Game) -> bool:
    """Return whether two lines through a cell can never lack the same other cell."""
    pairs = combinations(game.line_masks, 2)
    return all((one & another).bit_count() < 2 for one, another in pairs)


def deeds_in_any_game(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield the move that a rule names, the values that it leaves behind, and what it changes.

    >>> from players import parse_condition
    >>> conditions = map(parse_condition, ["after(a ^ b) == 0", "a > 1", "after(c) == 0"])
    >>> list(deeds_in_any_game(list(conditions)))
    ['leave a ^ b and c at 0']
    """
    left: dict[str, list[str]] = {}
    others = []
    for condition in tightened(conditions):
        if condition.subject == MOVE and condition.comparison == "==":
            yield f"play {literal(condition.value)}"
        elif change := _change(condition):
            others.append(change)
        elif are_all_after(condition) and condition.sides:
            others.append(f"leave {untimed(condition)}")
        elif are_all_after(condition) and (symmetry := _symmetry(condition)):
            others.append(symmetry)
        elif are_all_after(condition):
            quantity = Quantity(tuple((weight, untimed(one)) for weight, one in condition.terms))
            left.setdefault(_how_left(condition), []).append(str(quantity))
    yield from (f"leave {listed(names)} {how}" for how, names in left.items())
    yield from others


def _symmetry(condition: Condition[Any]) -> str | None:
    """Return the deed of a condition that asks whether a row or a grid is symmetric."""
    measure = condition.subject
    if not isinstance(measure, Measure) or not measure.is_truth:
        return None
    if condition.accepts(True) == condition.accepts(False):
        return None
    name, which = measure.fact.name, f" ({measure.argument})" if measure.argument else ""
    return f"leave {name} {'symmetric' if condition.accepts(True) else 'not symmetric'}{which}"


def _change(condition: Condition[Any]) -> str | None:
    """Return the deed of a condition that holds a value after the move against itself before."""
    terms = condition.terms
    if condition.sides:
        terms = (1, condition.sides[0]), (-1, condition.sides[1])
    if sorted(weight for weight, _ in terms) != [-1, 1]:
        return None
    by_weight = dict(terms)
    sign = 1 if are_all_after(by_weight[1]) else -1
    after, before = by_weight[sign], by_weight[-sign]
    if not are_all_after(after) or untimed(after) != before:
        return None
    name = Quantity(((1, before),))
    if condition.comparison in EQUALITIES and condition.value == 0:
        return f"leave {name} unchanged" if condition.comparison == "==" else f"change {name}"
    if condition.comparison == "==":
        rise = sign * condition.value
        return f"{'raise' if rise > 0 else 'lower'} {name} by {abs(rise)}"
    if condition.comparison == "!=" or condition.accepts(0):
        return None
    is_a_rise = (condition.comparison in (">", ">=")) == (sign == 1)
    return f"{'raise' if is_a_rise else 'lower'} {name}"


def _how_left(condition: Condition) -> str:
    if condition.is_truth_test:
        return literal(condition.accepts(True))
    words = {**VERBS, "==": "at", "!=": "other than"}[condition.comparison]
    return f"{words.removeprefix('is ')} {literal(condition.value)}"
