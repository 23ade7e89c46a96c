"""Whole rules in words, and the order in which a reader gets them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bpfiles.errors import listed
from games.arena import Arena
from games.board.facts import Lacking, is_board_fact
from games.board.game import Game
from games.board.relations import BESIDE, MIRROR_IMAGE, ON_TOP, OPPOSITE
from players.conditions.condition import read_aloud
from players.contexts import Context, Step, Term, Thread
from players.player import Tie
from players.words.board import describe, joined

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
    if context.answers:
        return f"for {context.slots[1]} {context.answers}"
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
    if context.answers:
        board = game if isinstance(game, Game) else None
        return _capitalised(_answer(_ANSWERS[context.answers], context, thread.steps[-1], board))
    if not context.instances:
        if isinstance(game, Game):
            return _capitalised(_over_a_board(context, thread, game))
        if game is None and _counts_lines(context):
            return _capitalised(_over_a_board(context, thread, None))
    if not context.instances and (thread.only_plays or thread.only_blocks):
        said = read_aloud(context.conditions)
        which = f"a move if {' and '.join(said)}" if said else "any move"
        return _capitalised(_bid(thread.steps[0], f"play {which}"))
    clauses = [f"if {clause}" for clause in read_aloud(context.conditions)]
    if context.when:
        clauses.append("when " + _phrase(context, context.when, _CONDITIONS, "and"))
    return _capitalised(", ".join([*clauses, *_steps(context, thread)]))


def _capitalised(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _counts_lines(context: Context) -> bool:
    names = [fact.name for condition in context.conditions for fact in condition.facts()]
    return any(map(Lacking.named, names)) and all(map(is_board_fact, names))


def _over_a_board(context: Context, thread: Thread, game: Game | None) -> str:
    verb, noun, region, phrases, provisos, formulas = describe(context.conditions, game)
    noun += region
    lead = f"if {joined(provisos)}, " if provisos else ""
    which = f" that {joined(phrases)}" if phrases else ""
    if formulas:
        which += f"{',' if phrases else ''} if {' and '.join(formulas)}"
    if thread.only_plays or thread.only_blocks:
        moves = noun + which if which else f"any {noun.partition(' ')[2]}"
        return lead + _bid(thread.steps[0], f"{verb} {moves}")
    actions = ", ".join(_steps(replace(context, slots=("it",)), thread))
    return f"{lead}while O can {verb} {noun}{which}: {actions.replace('play it', f'{verb} it')}"


def _answer(where: str, context: Context, bid: Step, game: Game | None) -> str:
    verb, _, region, phrases, provisos, formulas = describe(context.conditions, game)
    if verb == "pop":  # An answer is never a pop, so this rule never applies.
        phrases = ["is taken", *phrases]
    clauses = [*provisos, *formulas]
    if phrases:
        clauses.append(f"that cell{region} {joined(phrases)}")
    proviso = f" if {' and '.join(clauses)}" if clauses else ""
    return "wait for X's move, and " + _bid(bid, f"play {where}{proviso}")


def _bid(step: Step, deed: str) -> str:
    """Say that a step, which either requests or blocks, does so with a deed such as `play it`."""
    return f"never {deed}" if step.block else f"{deed} (priority {step.priority})"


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
