"""A player's rules in words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from games import Game, Lacking, is_board_fact
from players.board_wording import describe, joined
from players.model import Context, Step, Term, Thread
from players.ties import Tie

_CONDITIONS = {
    "X": "X has {}",
    "O": "O has {}",
    "empty": "{} is empty",
    "playable": "{} is playable",
}
_EVENTS = {"X": "X plays {}", "O": "O plays {}", "pop_X": "X pops {}", "pop_O": "O pops {}"}
_JUST_BLOCK = ((), (), (Term("O", 0),))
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


def where_it_applies(context: Context) -> str:
    """Return a phrase such as `for a, b in (1, 2), (1, 5) and their images`."""
    if not context.instances:
        return f"for {context.slots[0]} in every legal move"
    instances = [", ".join(map(str, cells)) for cells in context.instances]
    listed = ", ".join(f"({cells})" if len(context.slots) > 1 else cells for cells in instances)
    images = f" and {'their' if len(instances) > 1 else 'its'} images" if context.symmetric else ""
    return f"for {', '.join(context.slots)} in {listed}{images}"


def ties_sentence(ties: Sequence[Tie]) -> str | None:
    """Return how a player breaks ties, or `None` if it leaves them open."""
    order = ", then ".join(_PREFERENCES[tie.fact][tie.most] for tie in ties)
    return f"Among moves of equal priority, prefer {order}." if ties else None


def sentence(context: Context, thread: Thread, game: Any = None) -> str:
    """Return a sentence such as `When X has a and b, play c (priority 5).`

    Without the game, a rule that counts open lines is taken to be for a board with no pops.
    """
    if not context.instances and (game.cells if game else _counts_lines(context)):
        return _capitalised(_over_a_board(context, thread, game))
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
    names = [fact.name for condition in context.conditions for _, fact in condition.terms]
    return any(map(Lacking.named, names)) and all(map(is_board_fact, names))


def _over_a_board(context: Context, thread: Thread, game: Game | None) -> str:
    verb, noun, which, provisos = describe(context.conditions, game)
    lead = f"if {joined(provisos)}, " if provisos else ""
    moves = noun + which if which else f"any {noun.partition(' ')[2]}"
    if thread.only_plays:
        return f"{lead}{verb} {moves} (priority {thread.steps[0].priority})"
    if [step[:3] for step in thread.steps] == [_JUST_BLOCK]:
        return f"{lead}do not {verb} {moves}"
    actions = ", ".join(_steps(replace(context, slots=("it",)), thread))
    return f"{lead}while O can {verb} {noun}{which}: {actions.replace('play it', f'{verb} it')}"


def _steps(context: Context, thread: Thread) -> list[str]:
    clauses = []
    for index, step in enumerate(thread.steps):
        if index and _only_waits(step) and step == thread.steps[index - 1]:
            clauses.append("and again")
            continue
        after_wait = index and _only_waits(thread.steps[index - 1])
        lead = "" if not index or (after_wait and not _only_waits(step)) else "then "
        clauses.append(lead + _step(context, step))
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
    phrases = [patterns[kind].format(_listed(names, joint)) for kind, names in slots.items()]
    agreeing = [
        phrase.replace(" is ", " are ") if len(names) > 1 else phrase
        for phrase, names in zip(phrases, slots.values(), strict=True)
    ]
    return f" {joint} ".join(agreeing)


def _listed(names: list[str], joint: str) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {joint} {names[-1]}"
