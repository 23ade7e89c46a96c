"""A player's rules in words."""

from __future__ import annotations

from collections.abc import Iterable

from players.model import Context, Step, Term, Thread

_CONDITIONS = {
    "X": "X has {}",
    "O": "O has {}",
    "empty": "{} is empty",
    "playable": "{} is playable",
}
_EVENTS = {"X": "X plays {}", "O": "O plays {}", "pop_X": "X pops {}", "pop_O": "O pops {}"}
_JUST_PLAY = ((Term("O", 0),), (), ())
_ACTIONS = {"O": "play {}", "pop_O": "pop {}"}


def where_it_applies(context: Context) -> str:
    """Return a phrase such as `for a, b in (1, 2), (1, 5) and their images`."""
    if not context.instances:
        return f"for {context.slots[0]} in every legal move"
    instances = [", ".join(map(str, cells)) for cells in context.instances]
    listed = ", ".join(f"({cells})" if len(context.slots) > 1 else cells for cells in instances)
    images = f" and {'their' if len(instances) > 1 else 'its'} images" if context.symmetric else ""
    return f"for {', '.join(context.slots)} in {listed}{images}"


def sentence(context: Context, thread: Thread) -> str:
    """Return a sentence such as `When X has a and b, play c (priority 5).`"""
    if not context.instances and [step[:3] for step in thread.steps] == [_JUST_PLAY]:
        said = [condition.in_words() for condition in context.conditions]
        which = f"a move if {' and '.join(said)}" if said else "any move"
        return f"Play {which} (priority {thread.steps[0].priority})."
    clauses = [f"if {condition.in_words()}" for condition in context.conditions]
    if context.when:
        clauses.append("when " + _phrase(context, context.when, _CONDITIONS, "and"))
    for index, step in enumerate(thread.steps):
        if index and _only_waits(step) and step == thread.steps[index - 1]:
            clauses.append("and again")
            continue
        after_wait = index and _only_waits(thread.steps[index - 1])
        lead = "" if not index or (after_wait and not _only_waits(step)) else "then "
        clauses.append(lead + _step(context, step))
    if thread.repeat:
        clauses.append("then start again")
    text = ", ".join(clauses)
    return f"{text[0].upper()}{text[1:]}."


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
