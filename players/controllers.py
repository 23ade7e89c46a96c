"""Controllers: rules that block a plant's events, as data, as b-threads, in words and in a file.

Each rule is one b-thread. It waits for the events that its facts remember, and blocks its own
events wherever all its conditions hold.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainValidator

from bp import Behaviour, Constant, Context, Event, Program, in_context, named, sync
from bpfiles.display import Displayable
from bpfiles.errors import InvalidValue, listed, quoted
from bpfiles.schema import Document, OneOrMore, Schema, Versioned
from players.conditions import is_number, rejoined
from players.plants.conditions import PlantCondition, parse_plant_condition, plant_condition_text
from players.plants.facts import Reading, Situation
from players.plants.patterns import (
    ANY,
    Pattern,
    any_matches,
    parse_pattern,
    parts_of,
    respelled,
    spelled,
    spellings_of,
)
from players.plants.words import clauses

__all__ = [
    "ANY",
    "BlockingRule",
    "Controller",
    "Pattern",
    "Reading",
    "controller_data",
    "controller_from",
    "is_controller_file",
    "is_number",
    "parse_pattern",
    "parse_plant_condition",
    "parts_of",
    "read_controller",
    "rule_sentence",
    "spelled",
]

MAX_RULES = 10_000
_MOST_NAMED_EVENTS = 2


class BlockingRule(NamedTuple):
    """A rule that blocks its events where all its conditions hold.

    If it names no event, it blocks every controllable one.

    >>> rule = BlockingRule((Pattern("start"),), (parse_plant_condition('buffer.at == "full"'),))
    >>> rule_sentence(rule), rule.size
    ('Block start while buffer is at full.', 2)
    """

    block: tuple[Pattern, ...] = ()
    when: tuple[PlantCondition, ...] = ()
    name: str = ""

    @property
    def size(self) -> int:
        """The events that it names, and the terms of its conditions."""
        return max(len(self.block) + sum(condition.size for condition in self.when), 1)

    @property
    def has_formula(self) -> bool:
        """Whether one of its conditions has one."""
        return any(condition.has_formula for condition in self.when)

    def readings(self) -> list[Reading]:
        """Return the facts that it names, each once."""
        return list(dict.fromkeys(fact for condition in self.when for fact in condition.facts()))

    def memories(self) -> list[Reading]:
        """Return what its b-thread must keep of past events, each once."""
        return list(dict.fromkeys(fact.memory for fact in self.readings() if fact.memory))


@dataclass(frozen=True)
class Controller(Displayable):
    """Rules that block some of a plant's events. Their order does not matter.

    >>> controller = Controller((BlockingRule(when=(parse_plant_condition("door.open"),)),))
    >>> controller.rule_names, controller_data(controller)["rules"]
    (['rule 1'], [{'when': ['door.open']}])
    """

    rules: tuple[BlockingRule, ...] = ()
    controllable: tuple[Pattern, ...] = ()
    """What a rule blocks if it names no event."""
    name: str = ""
    origins: tuple[str, ...] = field(default=(), compare=False, repr=False)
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
    def rule_origins(self) -> list[str]:
        """How a message names each rule."""
        if len(self.origins) == len(self.rules):
            return list(self.origins)
        return [f"{self.name or 'controller'}: {name}" for name in self.rule_names]

    def events_of(self, rule: BlockingRule) -> tuple[Pattern, ...]:
        """Return the events that one of its rules applies to."""
        return rule.block or self.controllable

    def spellings(self, events: Sequence[Event]) -> dict[str, str]:
        """Return how a plant with these events spells those that the rules spell otherwise."""
        patterns = list(self.controllable)
        for rule in self.rules:
            patterns += rule.block
            patterns += [one for memory in rule.memories() for one in memory.remembered]
        return spellings_of(patterns, events)

    def sentences(self, spellings: Mapping[str, str]) -> list[str]:
        """Return each rule in words, with its events as its plant spells them."""
        return [respelled(rule_sentence(rule, self.controllable), spellings) for rule in self.rules]

    def program(self) -> Program:
        """Return a b-thread for each rule, to be included in the plant's program."""
        program = Program()
        for rule, name in zip(self.rules, self.rule_names, strict=True):
            program.add(_enforce, _LiveRule(rule, self.events_of(rule)), name=name)
        return program


class _LiveRule(Constant):
    """One rule, with what its b-thread waits for and may block."""

    def __init__(self, rule: BlockingRule, events: tuple[Pattern, ...]) -> None:
        self.memories = tuple(rule.memories())
        remembered = [pattern for memory in self.memories for pattern in memory.remembered]
        self.watched = named(*[pattern.name for pattern in remembered])
        self.guarded = named(*[pattern.name for pattern in events])
        self._events = events
        self._conditions = tuple(condition.alternatives() for condition in rule.when)

    def forbids(self, kept: tuple[int, ...], event: Event, now: Context, after: Context) -> bool:
        if not any_matches(self._events, event):
            return False
        situation = Situation(now, after, dict(zip(self.memories, kept, strict=True)))
        for alternatives in self._conditions:
            if not any(condition.holds(situation, event) for condition in alternatives):
                return False
        return True

    def remember(self, kept: tuple[int, ...], event: Event) -> tuple[int, ...]:
        values = zip(self.memories, kept, strict=True)
        return tuple([memory.updated(value, event) for memory, value in values])


def _enforce(rule: _LiveRule) -> Behaviour:
    kept = (0,) * len(rule.memories)
    while True:
        event = yield sync(
            wait_for=rule.watched if kept else None,
            block=rule.guarded & in_context(partial(rule.forbids, kept)),
        )
        kept = rule.remember(kept, event)


def rule_sentence(rule: BlockingRule, controllable: Sequence[Pattern] = ()) -> str:
    """Return a sentence such as `Block start while Robot is at l2.`

    A rule that names no event is said to block the `controllable` ones, if they are few.
    """
    if rule.block:
        events = listed(map(Pattern.in_words, rule.block))
    elif 0 < len(controllable) <= _MOST_NAMED_EVENTS:
        events = listed(map(Pattern.in_words, controllable))
    else:
        events = "any controllable event"
    if not rule.when:
        return f"Always block {events}."
    times = {reading.is_after for reading in rule.readings()}
    if times == {True}:
        lead = "if afterwards"
    elif times == {False}:
        lead = "while"
    else:
        lead = "if"
    return f"Block {events} {lead} {listed(clauses(rule.when, says_when=len(times) > 1))}."


# The controller file


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise InvalidValue(f"expected text, not {quoted(value)}")
    return value


def _not_too_many(rules: Any) -> Any:
    if isinstance(rules, list) and len(rules) > MAX_RULES:
        raise InvalidValue(f"has more than the limit of {MAX_RULES:,} rules")
    return rules


_Event = Annotated[Any, PlainValidator(lambda value: parse_pattern(_text(value)))]
_Condition = Annotated[Any, PlainValidator(lambda value: parse_plant_condition(_text(value)))]
_Events = Annotated[OneOrMore[_Event], BeforeValidator(rejoined)]
_Conditions = Annotated[OneOrMore[_Condition], BeforeValidator(rejoined)]


class _RuleEntry(Schema):
    name: str = ""
    block: _Events = ()
    when: _Conditions = ()


class _ControllerFile(Versioned):
    LATEST = 2
    name: str = ""
    controllable: _Events = ()
    rules: Annotated[OneOrMore[_RuleEntry], BeforeValidator(_not_too_many)] = ()


def is_controller_file(document: Document) -> bool:
    """Return whether a document has a controller's keys, and so is no player."""
    keys = document.root.value if isinstance(document.root.value, dict) else {}
    return "contexts" not in keys and ("rules" in keys or "controllable" in keys)


def read_controller(path: Path | str) -> Controller:
    """Return the controller in a file, or raise an `InputError` with the line and the cause."""
    controller = controller_from(Document.read(Path(path)))
    return replace(controller, name=controller.name or Path(path).stem)


def controller_from(document: Document) -> Controller:
    """Return the controller in a parsed file."""
    with document.locating():
        if not is_controller_file(document):
            raise InvalidValue("this is no controller, since it has no `rules`")
    found = document.validate(_ControllerFile)
    controller = Controller(
        tuple(BlockingRule(rule.block, rule.when, rule.name) for rule in found.rules),
        found.controllable,
        found.name,
        tuple(document.origin_of("rules", index) for index in range(len(found.rules))),
    )
    names: set[str] = set()
    for index, (rule, name) in enumerate(zip(controller.rules, controller.rule_names, strict=True)):
        with document.locating("rules", index):
            if not rule.block and not found.controllable:
                raise InvalidValue("a rule without `block` needs the file's list of `controllable`")
            if rule.has_formula and found.format < 2 and "format" in found.model_fields_set:
                raise InvalidValue("a formula needs `format: 2`", "when")
            if name in names:
                raise InvalidValue(f"two rules are called {quoted(name)}", "name")
        names.add(name)
    return controller


def controller_data(controller: Controller) -> dict[str, Any]:
    """Return a controller file's content as plain data."""
    rules = [
        _non_empty(
            name=rule.name,
            block=_texts(rule.block),
            when=list(map(plant_condition_text, rule.when)),
        )
        for rule in controller.rules
    ]
    heading = _non_empty(name=controller.name, controllable=_texts(controller.controllable))
    # Only formulas need format 2, and an earlier bpevo can read every other controller.
    has_formula = any(rule.has_formula for rule in controller.rules)
    return {"format": 2 if has_formula else 1, **heading, "rules": rules}


def _texts(patterns: tuple[Pattern, ...]) -> tuple[str, ...]:
    return tuple(map(str, patterns))


def _non_empty(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
