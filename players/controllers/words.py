"""A controller's rules as sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from players.conditions import WORDS, sum_text
from players.controllers.clauses import Clause
from players.controllers.controller import BlockingRule
from players.controllers.facts import Pattern, Reading, is_word, literal, path_text

_MOST_NAMED = 2
_STATES = ("at", "state", "status", "mode", "phase")
"""An attribute of one of these names goes without saying: `buffer is full`."""


def rule_sentence(rule: BlockingRule, controllable: Sequence[Pattern] = ()) -> str:
    """Return a sentence such as `Block start1 while buffer is full.`

    A rule that names no event is said to block the `controllable` ones, if they are few.
    """
    named = rule.block or (controllable if len(controllable) <= _MOST_NAMED else ())
    events = _joined(map(str, named), "and") or "any controllable event"
    if not rule.when:
        return f"Always block {events}."
    times = {reading.is_after for reading in rule.readings()}
    lead = "if afterwards" if times == {True} else "while" if times == {False} else "if"
    clauses = [_clause(clause, len(times) > 1, len(rule.when) == 1) for clause in rule.when]
    return f"Block {events} {lead} {_joined(clauses, 'and')}."


def _clause(clause: Clause, says_when: bool, is_alone: bool = False) -> str:
    subject, value = clause.subject, clause.value
    if isinstance(subject, Reading):
        return _comparison(subject, clause) + " afterwards" * (says_when and subject.is_after)
    if clause.comparison == ">=" and all(w == 1 and _is_truth(t) for w, t in clause.terms):
        parts = [_clause(_as_clause(term), says_when) for _, term in clause.terms]
        if value == 1:
            return f"either {_joined(parts, 'or')}" if is_alone else f"({_joined(parts, 'or')})"
        return f"at least {literal(value)} of these hold ({'; '.join(parts)})"
    total = sum_text([_summand(*term, says_when) for term in clause.terms], str, " times ")
    return f"{total} {WORDS[clause.comparison]} {literal(value)}"


def _is_truth(term: Reading | Clause) -> bool:
    return isinstance(term, Clause) or term.kind in ("since", "has")


def _as_clause(term: Reading | Clause) -> Clause:
    return term if isinstance(term, Clause) else Clause.on(term)


def _summand(weight: int, term: Reading | Clause, says_when: bool) -> tuple[int, str]:
    if isinstance(term, Clause) or _is_truth(term):
        return -1 if weight < 0 else 1, f"({abs(weight)} if {_clause(_as_clause(term), says_when)})"
    noun = _noun(term) + " afterwards" * (says_when and term.is_after)
    return weight, f"({noun})" if " " in noun else noun


def _comparison(reading: Reading, clause: Clause) -> str:
    if reading.kind == "since":
        first, second = (_joined(map(str, side), "or") for side in reading.subject)
        verb = "has happened" if clause.accepts(True) else "has not happened"
        if clause.accepts(True) != clause.accepts(False):
            return f"{first} {verb}" + f" since {second}" * bool(second)
    elif reading.kind == "has" and clause.accepts(True) != clause.accepts(False):
        verb = "holds" if clause.accepts(True) else "lacks"
        return f"{path_text(reading.subject[:-1])} {verb} {literal(reading.subject[-1])}"
    noun, value = _noun(reading), clause.value
    if isinstance(value, bool):
        return f"{noun} is {literal(clause.accepts(True))}"
    if reading.kind == "value" and reading.subject[1:] in [(word,) for word in _STATES]:
        id = reading.subject[0]
        if isinstance(value, str) and is_word(id):
            is_plain = value.isascii() and value.replace("_", "").isalnum()
            return f"{id} {WORDS[clause.comparison]} {value if is_plain else literal(value)}"
    return f"{noun} {WORDS[clause.comparison]} {literal(value)}"


def _noun(reading: Reading) -> str:
    if reading.kind in ("times", "surplus"):
        first, second = (_joined(map(str, side), "or") for side in reading.subject)
        link = "since" if reading.kind == "times" else "minus that of"
        return f"the number of {first}" + f" {link} {second}" * bool(second)
    if reading.kind == "count":
        return f"the number of entities in {literal(reading.subject[0])}"
    if reading.kind == "len":
        return f"the length of {path_text(reading.subject)}"
    return str(reading._replace(is_after=False))


def _joined(parts: Iterable[str], word: str) -> str:
    items = list(parts)
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)
