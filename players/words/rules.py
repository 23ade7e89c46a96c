"""Whole rules in words, and the order in which a reader gets them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from bpfiles.errors import listed
from games.arena import Arena
from games.board.game import Game
from games.board.relations import BESIDE, MIRROR_IMAGE, ON_TOP, OPPOSITE
from players.conditions import Condition, Fact
from players.conditions.condition import read_aloud, tightened
from players.contexts import Context, Step, Term, Thread
from players.player import Tie
from players.words.board import describe, in_letters, joined
from players.words.spans import region_of

_CONDITIONS = {
    "X": "X has {}",
    "O": "O has {}",
    "empty": "{} is empty",
    "playable": "{} is playable",
}
_EVENTS = {"X": "X plays {}", "O": "O plays {}", "pop_X": "X pops {}", "pop_O": "O pops {}"}
_ACTIONS = {"O": "play {}", "pop_O": "pop {}"}
_ANSWERS = {
    ON_TOP: "on top of it",
    BESIDE: "beside it",
    MIRROR_IMAGE: "its mirror image",
    OPPOSITE: "opposite it",
}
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


# Listing rules for a reader


def strength(thread: Thread) -> float:
    """Return its highest priority. A block overrules every request, and a wait alone none."""
    priorities = [step.priority for step in thread.steps if step.request]
    blocks = any(step.block for step in thread.steps)
    return max(priorities, default=math.inf if blocks else -math.inf)


def strongest_first(rules: tuple[tuple[Context, Thread], ...]) -> list[int]:
    """Return the indices of a player's rules. Those of equal strength keep their order."""
    return sorted(range(len(rules)), key=lambda index: -strength(rules[index][1]))


def with_named_cells(context: Context, thread: Thread) -> tuple[Context, Thread]:
    """Return a rule that lists cells as a reader gets it, with the same meaning.

    It has only the slots that it uses, in the order in which its sentence mentions them. Its first
    instance is the sentence's example, so that one repeats no cell if it can be helped.
    """
    named = [
        *sorted(context.when, key=lambda term: list(_CONDITIONS).index(term.kind)),
        *(term for step in thread.steps for role in step.roles for term in role),
    ]
    used = list(dict.fromkeys(term.slot for term in named))

    def renumbered(terms: Iterable[Term]) -> tuple[Term, ...]:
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
        instances=tuple(sorted(instances, key=lambda cells: -len(set(cells)))),
        when=renumbered(named[: len(context.when)]),
        threads=(thread,),
    ), thread


# Whole rules in words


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
    """Return a rule in words. Without its game, cells go by the names of their slots.

    >>> from players import load_player
    >>> player = load_player("textbook")
    >>> sentence(*player.rules[3], player.game)
    'Play a corner: cell 1, 3, 7 or 9 (priority 20).'
    """
    if isinstance(game, Game):
        if context.answers:
            return _sentence(_answer(_ANSWERS[context.answers], context, thread.steps[-1], game))
        if context.instances:
            return _over_cells(*with_named_cells(context, thread), game)
        return _sentence(_over_a_board(context, thread, game))
    said = _of_any_game(tightened(context.conditions))
    if not context.instances and (thread.only_plays or thread.only_blocks):
        which = f"a move if {' and '.join(said)}" if said else "any move"
        return _sentence(_bid(thread.steps[0], f"play {which}"))
    return _sentence(*[f"if {clause}" for clause in said], *_clauses(context, thread))


def _of_any_game(conditions: Sequence[Condition]) -> list[str]:
    """Return a clause for each condition, or one for all if they ask the same of several facts."""
    facts = [one.subject for one in conditions if isinstance(one.subject, Fact)]
    values = {one.predicate() for one in conditions}
    are_plain = len(facts) == len(conditions) > 1 and len({fact.time for fact in facts}) == 1
    asks_a_value = all(one.comparison == "==" or one.is_truth_test for one in conditions)
    if not (are_plain and asks_a_value and len(values) == 1):
        return read_aloud(conditions)
    names, value = listed(fact.name for fact in facts), values.pop().removeprefix("is ")
    return [f"{names} are {value}{' after the move' if facts[0].is_after else ''}"]


def _sentence(*clauses: str) -> str:
    text = ", ".join(clauses)
    return f"{text[0].upper()}{text[1:]}."


def _over_cells(context: Context, thread: Thread, game: Game) -> str:
    """Say what a rule does on the cells of its first instance, and then which others it has."""
    instances = context.all_instances(game)
    if not context.when and (thread.only_plays or thread.only_blocks):
        cells = sorted(cell for (cell,) in instances)
        which = f"cell {listed(map(str, cells), 'or')}"
        if region := region_of(cells, game):
            which = f"{'in ' if game.stacks else ''}{region}: {which}"
        again = ["then start again"] if thread.repeat else []
        return _sentence(_bid(thread.steps[0], f"play {which}"), *again)
    example, *others = context.instances
    said = _sentence(*_clauses(replace(context, slots=tuple(map(str, example))), thread))
    likewise = []
    if others:
        likewise.append(f"with {listed(map(_tuple, others), 'or')} in place of {_tuple(example)}")
    if len(instances) > len(context.instances):
        likewise.append("turned or mirrored" if len(game.symmetries) > 2 else "mirrored")
    return f"{said} Likewise {', and '.join(likewise)}." if likewise else said


def _tuple(cells: Sequence[int]) -> str:
    return str(cells[0]) if len(cells) == 1 else f"({', '.join(map(str, cells))})"


def _over_a_board(context: Context, thread: Thread, game: Game) -> str:
    verb, noun, region, phrases, provisos, formulas = describe(context.conditions, game)
    lead = f"if {joined(provisos)}, " if provisos else ""
    which = f" that {joined(phrases)}" if phrases else ""
    if region and noun == "a cell" and not game.stacks:
        noun = region
        if region == "the centre" and phrases:
            which = f" if it {joined(phrases)}"
    elif region:
        which = f" that {joined([_lies_in(region, game), *phrases])}"
    if formulas:
        which += f"{',' if which else ''} if {' and '.join(formulas)}"
    if thread.only_plays or thread.only_blocks:
        moves = noun + which if which or region else f"any {noun.partition(' ')[2]}"
        return lead + _bid(thread.steps[0], f"{verb} {moves}")
    actions = ", ".join(_clauses(replace(context, slots=("it",)), thread))
    return f"{lead}while O can {verb} {noun}{which}: {actions.replace('play it', f'{verb} it')}"


def _lies_in(region: str, game: Game) -> str:
    return f"is in {region}" if game.stacks else f"is {region}"


def _answer(where: str, context: Context, bid: Step, game: Game) -> str:
    verb, _, region, phrases, provisos, formulas = describe(context.conditions, game)
    if region:
        phrases = [_lies_in(region, game), *phrases]
    if verb == "pop":  # An answer is never a pop, so this rule never applies.
        phrases = ["is taken", *phrases]
    clauses = [*provisos, *formulas]
    if phrases:
        clauses.append(f"that cell {joined(phrases)}")
    proviso = f" if {' and '.join(clauses)}" if clauses else ""
    return "wait for X's move, and " + _bid(bid, f"play {where}{proviso}")


def _bid(step: Step, deed: str) -> str:
    """Say that a step, which either requests or blocks, does so with a deed such as `play it`."""
    return f"never {deed}" if step.block else f"{deed} (priority {step.priority})"


def _clauses(context: Context, thread: Thread) -> list[str]:
    """Say which cells a rule tests, and then its steps. Equal waits in a row are said once."""
    clauses = [f"when {_phrase(context, context.when, _CONDITIONS, 'and')}"] if context.when else []
    previous: Step | None = None
    for step, equal in groupby(thread.steps):
        times = len(list(equal))
        said = [_step(context, step)] * times
        if _only_waits(step) and times > 1:
            waits = _phrase(context, step.wait, _EVENTS, "or")
            said = [f"after {in_letters(times)} moves in which {waits}"]
        for clause in said:
            follows_at_once = previous is None or (_only_waits(previous) and not _only_waits(step))
            clauses.append(clause if follows_at_once else f"then {clause}")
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
    """Return a phrase such as `X has cells 1 and 3, and cell 2 is empty`."""
    slots: dict[str, list[str]] = {}
    for term in terms:
        names = slots.setdefault(term.kind, [])
        if context.slots[term.slot] not in names:
            names.append(context.slots[term.slot])
    phrases = []
    for kind, names in slots.items():
        is_plural = len(names) > 1 and joint == "and"
        cells = listed(names, joint)
        if context.instances:
            cells = f"cells {cells}" if is_plural else f"cell {cells}"
        phrase = patterns[kind].format(cells)
        phrases.append(phrase.replace(" is ", " are ") if is_plural else phrase)
    if len(phrases) > 1 and joint == "and":  # `X has cell 1 and cell 2 is ...` would mislead.
        return f"{', '.join(phrases[:-1])}, and {phrases[-1]}"
    return listed(phrases, joint)
