"""A controller as data, and the b-threads that it stands for."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from bp import Behaviour, Constant, Context, Event, Program, in_context, named, sync
from bpfiles import Displayable
from players.controllers.clauses import Clause
from players.controllers.patterns import Pattern, any_matches
from players.controllers.readings import Reading, Situation


class BlockingRule(NamedTuple):
    """Block these events, or if none is named every controllable one, where all clauses hold."""

    block: tuple[Pattern, ...] = ()
    when: tuple[Clause, ...] = ()
    name: str = ""

    @property
    def size(self) -> int:
        """The events that it names, and the terms of its conditions."""
        return max(len(self.block) + sum(clause.size for clause in self.when), 1)

    def readings(self) -> list[Reading]:
        """Return the facts that it names, each once."""
        return list(dict.fromkeys(fact for clause in self.when for fact in clause.readings()))


@dataclass(frozen=True)
class Controller(Displayable):
    """Rules that block some of a plant's events. Their order does not matter."""

    rules: tuple[BlockingRule, ...] = ()
    controllable: tuple[Pattern, ...] = ()
    """What a rule blocks if it names no event."""
    name: str = ""
    places: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The file and line of each rule, if it was read."""

    @property
    def size(self) -> int:
        """The sizes of its rules."""
        return sum(rule.size for rule in self.rules)

    @property
    def rule_names(self) -> list[str]:
        """The name of each rule's b-thread."""
        return [rule.name or f"rule {number}" for number, rule in enumerate(self.rules, 1)]

    @property
    def rule_places(self) -> list[str]:
        """How a message names each rule."""
        if len(self.places) == len(self.rules):
            return list(self.places)
        return [f"{self.name or 'controller'}: {name}" for name in self.rule_names]

    def program(self) -> Program:
        """Return a b-thread for each rule, to be included in the plant's program."""
        program = Program()
        for rule, name in zip(self.rules, self.rule_names, strict=True):
            program.add(_enforce, _LiveRule(rule, rule.block or self.controllable), name=name)
        return program


class _LiveRule(Constant):
    """One rule, with what its b-thread waits for and may block."""

    def __init__(self, rule: BlockingRule, events: tuple[Pattern, ...]) -> None:
        self.memories = tuple(dict.fromkeys(filter(None, (r.memory for r in rule.readings()))))
        remembered = [p for memory in self.memories for side in memory.subject for p in side]
        self.watched = named(*[pattern.name for pattern in remembered])
        self.guarded = named(*[pattern.name for pattern in events])
        self._events = events
        self._conditions = tuple(clause.alternatives() for clause in rule.when)

    def forbids(self, kept: tuple[int, ...], event: Event, now: Context, after: Context) -> bool:
        if not any_matches(self._events, event):
            return False
        situation = Situation(event, now, after, dict(zip(self.memories, kept, strict=True)))
        for alternatives in self._conditions:
            if not any(clause.of(situation) for clause in alternatives):
                return False
        return True

    def remember(self, kept: tuple[int, ...], event: Event) -> tuple[int, ...]:
        return tuple(
            [m.updated(value, event) for m, value in zip(self.memories, kept, strict=True)]
        )


def _enforce(rule: _LiveRule) -> Behaviour:
    kept = (0,) * len(rule.memories)
    while True:
        event = yield sync(
            wait_for=rule.watched if kept else None,
            block=rule.guarded & in_context(partial(rule.forbids, kept)),
        )
        kept = rule.remember(kept, event)
