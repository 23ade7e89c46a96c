"""A player's rules in words, such as `Play a cell that completes a line of O's (priority 2).`

On a board, the conditions on each fact are first joined into a `Span` of the values that they
allow, and each span becomes a phrase. In any other game, a condition reads itself aloud.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from bpfiles.errors import listed
from games.arena import Arena
from games.board.facts import FIXED_FACTS, WHOLE_BOARD_FACTS, Lacking, is_board_fact
from games.board.game import Game, Move
from players.conditions import Condition, Fact
from players.player import Context, Step, Term, Thread, Tie

# The bounds of a board's facts, where they are not 0 and infinity.
_LEAST = {"row": 1, "column": 1}
_MOST = {"pop": 1, "odd_row": 1, "X_under": 1, "O_under": 1}
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NEIGHBOURS = {"beside": "has {} beside it in its row", "around": "touches {}"}
_HEIGHTS = ("", "under", "two below")
_CONDITIONS = {
    "X": "X has {}",
    "O": "O has {}",
    "empty": "{} is empty",
    "playable": "{} is playable",
}
_EVENTS = {"X": "X plays {}", "O": "O plays {}", "pop_X": "X pops {}", "pop_O": "O pops {}"}
_ACTIONS = {"O": "play {}", "pop_O": "pop {}"}
# What `least` and `most` of each fact prefer.
_PREFERENCES = {
    "pop": ("drops", "pops"),
    "row": ("the lowest row", "the highest row"),
    "odd_row": ("even rows", "odd rows"),
    "column": ("the leftmost column", "the rightmost column"),
    "side_distance": ("the cells nearest the side", "the cells farthest from the side"),
    "room_above": ("the cells with the least room above", "the cells with the most room above"),
    "lines_through": ("the cells on the fewest lines", "the cells on the most lines"),
}


# The values and the cells that conditions allow


class Span(NamedTuple):
    """The whole numbers from `low` to `high`, or all the others if it is `excluded`.

    >>> from players import parse_condition
    >>> spans, _ = spans_of([parse_condition("row > 1"), parse_condition("row <= 3")])
    >>> spans
    [(Fact(name='row', time='now'), Span(low=2, high=3, excluded=False))]
    """

    low: int
    high: float = math.inf
    excluded: bool = False

    @property
    def needs(self) -> int:
        """The least value that it allows."""
        return 0 if self.excluded else self.low

    @property
    def is_zero(self) -> bool:
        """Whether it allows nothing but 0."""
        return self == (0, 0, False)


def spans_of(conditions: Iterable[Condition]) -> tuple[list[tuple[Fact, Span]], list[Condition]]:
    """Return the span of each fact, and the rest: sums, a user's facts, and what never varies."""
    spans: list[tuple[Fact, Span]] = []
    rest = []
    for condition in conditions:
        span = _span(condition)
        if span is None:
            rest.append(condition)
            continue
        fact = condition.terms[0][1]
        for index, (known, earlier) in enumerate(spans):
            both = Span(max(span.low, earlier.low), min(span.high, earlier.high))
            if known == fact and not (span.excluded or earlier.excluded) and both.low <= both.high:
                spans[index] = (fact, both)
                break
        else:
            spans.append((fact, span))
    return spans, rest


def _span(condition: Condition) -> Span | None:
    if condition.subject is None or isinstance(condition.value, str):
        return None
    name, value = condition.subject.name, int(condition.value)
    if not is_board_fact(name):
        return None
    least, most = _LEAST.get(name, 0), _MOST.get(name, math.inf)
    if condition.comparison == "!=" and least < value < most:
        return Span(value, value, excluded=True)
    low, high = {
        "==": (value, value),
        "!=": (value + 1, most) if value <= least else (least, value - 1),
        "<=": (least, value),
        "<": (least, value - 1),
        ">=": (value, most),
        ">": (value + 1, most),
    }[condition.comparison]
    span = Span(max(low, least), min(high, most))
    return span if span.low <= span.high and span != Span(least, most) else None


@lru_cache(maxsize=16)
def regions_of(game: Game) -> dict[str, frozenset[int]]:
    """Return the cells of each named part. Only a rectangle with a middle has any."""
    rows = game.layout
    width = len(rows[0])
    if width < 3 or any(len(row) != width or 0 in row for row in rows):
        return {}
    middle = slice((width - 1) // 2, width // 2 + 1)
    if game.stacks:
        inner = "the middle column" if width % 2 else "a middle column"
        return {
            inner: frozenset(cell for row in rows for cell in row[middle]),
            "an outer column": frozenset(row[end] for row in rows for end in (0, -1)),
        }
    if len(rows) < 3:
        return {}
    central_rows = rows[(len(rows) - 1) // 2 : len(rows) // 2 + 1]
    centre = frozenset(cell for row in central_rows for cell in row[middle])
    corners = frozenset(rows[down][across] for down in (0, -1) for across in (0, -1))
    border = frozenset((*rows[0], *rows[-1], *(row[end] for row in rows for end in (0, -1))))
    return {
        "the centre" if len(centre) == 1 else "a central cell": centre,
        "a corner": corners,
        "an edge": border - corners,
    }


def region_meeting(conditions: Iterable[Condition], game: Game) -> str | None:
    """Return the name of just those cells which meet the conditions that never change."""
    fixed = [c for c in conditions if all(fact.name in FIXED_FACTS for fact in c.facts())]
    start = game.start("O")
    cells = {cell for cell in game.cells if all(c.holds(start, Move("O", cell)) for c in fixed)}
    return next((name for name, part in regions_of(game).items() if part == cells), None)


# A board's conditions in words


class _Description(NamedTuple):
    """The moves that meet some conditions: `verb` `noun` `which`, if all `provisos` hold."""

    verb: str
    noun: str
    which: str
    provisos: list[str]


def _describe(conditions: Sequence[Condition], game: Game | None) -> _Description:
    """Say which moves meet the conditions. With the game, it is said more plainly."""
    spans, rest = spans_of(conditions)
    kinds = {span.low for fact, span in spans if fact.name == "pop"}
    verb, noun = "play", "a cell"
    if len(kinds) == 1:
        verb, noun = ("pop", "a disc") if kinds == {1} else ("play", "an empty cell")
        spans = [(fact, span) for fact, span in spans if fact.name != "pop"]
    elif kinds or (game and game.pops):
        verb = "play or pop"
    region = region_meeting(conditions, game) if game else None
    if game and region:
        noun += f" (in {region})" if game.stacks else f" ({region})"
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
    which = f" that {_joined(phrases)}" if phrases else ""
    return _Description(verb, noun, which, provisos + [c.in_words() for c in rest if c not in own])


def _joined(phrases: Sequence[str]) -> str:
    """List phrases, with a comma before the last wherever it could be misread without one."""
    if len(phrases) < 3 and not any(" a cell " in phrase for phrase in phrases[:-1]):
        return listed(phrases)
    return listed([", ".join(phrases[:-1]) + ",", phrases[-1]])


def _of_the_move(fact: Fact, span: Span, game: Game | None, is_drop: bool) -> str:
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


def _of_the_board(fact: Fact, span: Span, game: Game | None) -> str:
    if fact.name == "marks":
        marks = _counted(span, "mark", "marks")
        return f"the board holds {marks}" if fact.time == "now" else f"leaves {marks} on the board"
    side, _, kind = fact.name.partition("_")
    if kind == "lines":
        things = _counted(span, "complete line", "complete lines")
    elif game and game.scoring == "misere":
        things = _counted(span, "losing cell", "losing cells")
    else:
        things = _counted(span, "threat", "threats")
    return f"{side} has {things}" if fact.time == "now" else f"leaves {side} with {things}"


def _of_the_site(name: str, span: Span, game: Game | None) -> str:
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
        side = "the border" if game and not game.stacks else "the side"
        if span.is_zero or span == Span(1):
            return f"is {'at' if span.is_zero else 'away from'} {side}"
        if span.excluded:
            return f"is not {_counted(span._replace(excluded=False), 'step', 'steps')} from {side}"
        return f"is {_counted(span, 'step', 'steps')} from {side}"
    return _of_the_order(name, span)


def _of_the_order(name: str, span: Span) -> str:
    """Say which rows, or which columns, a span holds."""
    origin, first = ("bottom", "bottom") if name == "row" else ("left", "leftmost")
    if span.high == math.inf:
        span = Span(1, span.low - 1, excluded=True)
    if span.low == span.high == 1:
        where = f"the {first} {name}"
    elif span.low == 1:
        where = f"the {first} {_number(span.high)} {name}s"
    elif span.low == span.high:
        where = f"{name} {span.low} from the {origin}"
    else:
        where = f"{name}s {span.low} to {span.high} from the {origin}"
    return f"is not in {where}" if span.excluded else f"is in {where}"


def _of_lines(fact: Lacking, span: Span, game: Game | None, is_empty: bool) -> str:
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
    if side == "X" and not (game and game.scoring == "misere"):
        is_plain = fact.marks == 1 and span == Span(1)
        return "blocks a line of X's" if is_plain else f"blocks {_lines(fact, span, game)}"
    if side == "O" and held:
        return f"extends {_counted(span, 'open line', 'open lines')} to {_marks(held + 1, side)}"
    return f"lies on {_lines(fact, span, game)}"


def _lines(fact: Lacking, span: Span, game: Game | None) -> str:
    held = _held(fact, game)
    if not fact.marks:
        return f"{_counted(span, 'complete line', 'complete lines')} of {fact.side}'s"
    if held == 0:
        return _counted(span, "empty line", "empty lines")
    lines = _counted(span, "open line", "open lines")
    if held is None:
        return f"{lines} lacking {_marks(fact.marks, fact.side)}"
    return f"{lines} with {_marks(held, fact.side)}"


def _held(fact: Lacking, game: Game | None) -> int | None:
    """Return the marks that such a line holds, if all the game's lines are equally long."""
    lengths = set(map(len, game.lines)) if game else set()
    return min(lengths) - fact.marks if len(lengths) == 1 and min(lengths) >= fact.marks else None


def _marks(count: int, side: str) -> str:
    return f"one {side}" if count == 1 else f"{_number(count)} {side}'s"


def _counted(span: Span, one: str, many: str) -> str:
    if span.excluded:
        return f"any number of {many} but {_number(span.low)}"
    if span.is_zero:
        return f"no {one}"
    if span == Span(1):
        return f"{'an' if one[0] in 'aeiouOX' else 'a'} {one}"
    if span.high == math.inf:
        return f"at least {_number(span.low)} {many}"
    highest = f"{_number(span.high)} {one if span.high == 1 else many}"
    if span.low in (0, span.high):
        return f"{'exactly' if span.low else 'at most'} {highest}"
    return f"{_number(span.low)} {'or' if span.high == span.low + 1 else 'to'} {highest}"


def _number(count: float) -> str:
    return _NUMBERS[int(count)] if count < len(_NUMBERS) else str(count)


# Listing rules for a reader


def strength(thread: Thread) -> float:
    """Return its highest priority. A block overrules every request, and a wait alone none."""
    priorities = [step.priority for step in thread.steps if step.request]
    blocks = any(step.block for step in thread.steps)
    return max(priorities, default=math.inf if blocks else -math.inf)


def strongest_first(rules: tuple[tuple[Context, Thread], ...]) -> list[int]:
    """Return the indices of a player's rules. Those of equal strength keep their order."""
    return sorted(range(len(rules)), key=lambda index: -strength(rules[index][1]))


def without_unused_slots(context: Context, thread: Thread) -> tuple[Context, Thread]:
    """Return the same rule, over only the slots that its conditions and steps name."""
    named = [
        *context.when,
        *(term for step in thread.steps for role in step.roles for term in role),
    ]
    used = sorted({term.slot for term in named})

    def renumbered(terms: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(Term(kind, used.index(slot)) for kind, slot in terms)

    steps = [
        Step(renumbered(s.request), renumbered(s.wait), renumbered(s.block), s.priority)
        for s in thread.steps
    ]
    thread = thread._replace(steps=tuple(steps))
    instances = dict.fromkeys(tuple(cells[slot] for slot in used) for cells in context.instances)
    return replace(
        context,
        slots=tuple(context.slots[slot] for slot in used),
        instances=tuple(instances),
        when=renumbered(context.when),
        threads=(thread,),
    ), thread


# Whole rules in words


def where_it_applies(context: Context) -> str:
    """Return a phrase such as `for a, b in (1, 2), (1, 5) and their images`."""
    if not context.instances:
        return f"for {context.slots[0]} in every legal move"
    instances = [", ".join(map(str, cells)) for cells in context.instances]
    shown = ", ".join(f"({cells})" if len(context.slots) > 1 else cells for cells in instances)
    phrase = f"for {', '.join(context.slots)} in {shown}"
    if not context.symmetric:
        return phrase
    return f"{phrase} and their images" if len(instances) > 1 else f"{phrase} and its images"


def ties_sentence(ties: Sequence[Tie]) -> str | None:
    """Return how a player breaks ties, or `None` if it leaves them open."""
    if not ties:
        return None
    order = []
    for tie in ties:
        least, most = _PREFERENCES[tie.fact]
        order.append(most if tie.most else least)
    return f"Among moves of equal priority, prefer {', then '.join(order)}."


def sentence(context: Context, thread: Thread, game: Arena | None = None) -> str:
    """Return a sentence such as `When X has a and b, play c (priority 5).`

    Without the game, a rule that counts open lines is taken to be for a board with no pops.

    >>> from players import move_rule, parse_condition
    >>> rule = move_rule([parse_condition("O_lines_lacking_1 >= 1")], priority=2)
    >>> sentence(rule, rule.threads[0])
    "Play a cell that completes a line of O's (priority 2)."
    """
    if not context.instances:
        if isinstance(game, Game):
            return _capitalised(_over_a_board(context, thread, game))
        if game is None and _counts_lines(context):
            return _capitalised(_over_a_board(context, thread, None))
    if not context.instances and thread.only_plays:
        said = [condition.in_words() for condition in context.conditions]
        which = f"a move if {' and '.join(said)}" if said else "any move"
        return f"Play {which} (priority {thread.steps[0].priority})."
    clauses = [f"if {condition.in_words()}" for condition in context.conditions]
    if context.when:
        clauses.append("when " + _phrase(context, context.when, _CONDITIONS, "and"))
    return _capitalised(", ".join([*clauses, *_steps(context, thread)]))


def _capitalised(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _counts_lines(context: Context) -> bool:
    names = [fact.name for condition in context.conditions for fact in condition.facts()]
    return any(map(Lacking.named, names)) and all(map(is_board_fact, names))


def _over_a_board(context: Context, thread: Thread, game: Game | None) -> str:
    verb, noun, which, provisos = _describe(context.conditions, game)
    lead = f"if {_joined(provisos)}, " if provisos else ""
    moves = noun + which if which else f"any {noun.partition(' ')[2]}"
    if thread.only_plays:
        return f"{lead}{verb} {moves} (priority {thread.steps[0].priority})"
    if thread.only_blocks:
        return f"{lead}do not {verb} {moves}"
    actions = ", ".join(_steps(replace(context, slots=("it",)), thread))
    return f"{lead}while O can {verb} {noun}{which}: {actions.replace('play it', f'{verb} it')}"


def _steps(context: Context, thread: Thread) -> list[str]:
    clauses = []
    previous: Step | None = None
    for step in thread.steps:
        if _only_waits(step) and step == previous:
            clauses.append("and again")
        elif previous is None or (_only_waits(previous) and not _only_waits(step)):
            clauses.append(_step(context, step))
        else:
            clauses.append(f"then {_step(context, step)}")
        previous = step
    if thread.repeat:
        clauses.append("then start again")
    return clauses


def _only_waits(step: Step) -> bool:
    return not step.request and not step.block


def _step(context: Context, step: Step) -> str:
    waits = _phrase(context, step.wait, _EVENTS, "or")
    if _only_waits(step):
        return f"after {waits}"
    parts = []
    if step.request:
        parts.append(f"{_phrase(context, step.request, _ACTIONS, 'or')} (priority {step.priority})")
    if step.block:
        parts.append(f"do not {_phrase(context, step.block, _ACTIONS, 'or')}")
    return " and ".join(parts) + (f" until {waits}" if waits else "")


def _phrase(context: Context, terms: Iterable[Term], patterns: dict[str, str], joint: str) -> str:
    slots: dict[str, list[str]] = {}
    for term in terms:
        slots.setdefault(term.kind, []).append(context.slots[term.slot])
    phrases = []
    for kind, names in slots.items():
        phrase = patterns[kind].format(listed(names, joint))
        phrases.append(phrase.replace(" is ", " are ") if len(names) > 1 else phrase)
    return f" {joint} ".join(phrases)
