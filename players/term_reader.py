"""Reading the events and conditions in a player file, in any of the ways that people spell them."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from bpfiles import Problem, quoted, unknown
from games import Arena, Game
from players.conditions import Condition, parse_condition
from players.model import CONDITION_KINDS, EVENT_KINDS, EVERY_MOVE, Term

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
