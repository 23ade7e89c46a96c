"""A controller as the source of a module."""

from __future__ import annotations

import ast
import builtins
from functools import cache, partial
from typing import Any

from bpfiles.errors import InputError, unknown
from players.controllers import BlockingRule, Controller, rule_sentence
from players.export.source import (
    TARGETS,
    Snippets,
    condition_source,
    constant_source,
    identifier,
    names_in,
    templates,
)
from players.plants.conditions import PlantCondition
from players.plants.facts import Reading
from players.plants.patterns import ANY, Pattern

# The lower-case names that the module's template defines or imports.
_RESERVED_IN_A_CONTROLLER = {
    *("fields", "is_dataclass", "isfinite", "nan", "namedtuple", "sync", "thread", "threads"),
    *("in_context", "named", "where", "program", "event", "now", "after", "forbids"),
}
_controller_templates = cache(templates)
# For each kind of memory, the local that holds it, and those for its two sets of events.
_LOCALS = {
    "since": ("has_happened", "setting", "clearing"),
    "times": ("times", "counted", "resetting"),
    "surplus": ("surplus", "raising", "lowering"),
}


def export_controller(controller: Controller, target: str) -> str:
    """Return the source of a module that blocks exactly what the controller does."""
    if target not in TARGETS:
        raise InputError(unknown("target", target, TARGETS))
    environment = _controller_templates()
    helpers = Snippets(environment.get_template("controller_facts.jinja").render(target=target))
    taken = {*_RESERVED_IN_A_CONTROLLER, *helpers.names, *dir(builtins)}
    functions = [identifier(name, taken) for name in controller.rule_names]
    rules = []
    for rule, name, function, origin in zip(
        controller.rules, controller.rule_names, functions, controller.rule_origins, strict=True
    ):
        _require_expressible(rule, target, origin)
        body = _RuleSource(rule, set(taken), target).parts(controller.events_of(rule))
        sentence = rule_sentence(rule, controller.controllable)
        rules.append({"name": name, "function": function, "sentence": sentence} | body)
    template = environment.get_template("controller.py.jinja")
    render = partial(template.render, name=controller.name, target=target, rules=rules)
    needed = helpers.needed_by(render(helpers="", used=()))
    # Only now is it known which imports the module uses.
    used = names_in([ast.parse(render(helpers=needed, used=()))])
    return render(helpers=needed, used=used)


def _require_expressible(rule: BlockingRule, target: str, origin: str) -> None:
    for reading in rule.readings():
        if target == "bppy" and not reading.memory:
            raise InputError(
                f"{origin}: reads {reading}, but BPpy has no context; "
                "export this controller to bp instead"
            )
        if target == "python" and reading.kind == "count":
            raise InputError(
                f"{origin}: reads {reading}, but plain Python has no queries; "
                "export this controller to bp instead"
            )


class _RuleSource:
    """The expressions in one rule's function."""

    def __init__(self, rule: BlockingRule, taken: set[str], target: str) -> None:
        self._rule, self._target = rule, target
        self._locals = {
            memory: [identifier(name, taken) for name in _LOCALS[memory.kind]]
            for memory in rule.memories()
        }

    def parts(self, guarded: tuple[Pattern, ...]) -> dict[str, Any]:
        readings = self._rule.readings()
        watched = [pattern.name for memory in self._locals for pattern in memory.remembered]
        events = _events(guarded)
        return {
            "guarded": events,
            "guarded_operand": f"({events})" if len(_sets(guarded)) > 1 else events,
            "conditions": [self._condition(condition) for condition in self._rule.when],
            "reads_context": any(not reading.memory for reading in readings),
            "needs_effects": any(reading.needs_effects for reading in readings),
            "reads_event": any(reading.is_after for reading in readings),
            "watched": _events(tuple(map(Pattern, watched))),
            "memories": [
                {
                    "name": names[0],
                    "kind": memory.kind,
                    "sides": list(zip(names[1:], map(_events, memory.subject), strict=True)),
                    "updated": self._updated(memory),
                }
                for memory, names in self._locals.items()
            ],
        }

    def _updated(self, memory: Reading) -> str:
        name, first, second = self._locals[memory]
        if memory.kind == "since":
            return f"event in {first} or ({name} and event not in {second})"
        if memory.kind == "times":
            return f"{name} + 1 if event in {first} else 0 if event in {second} else {name}"
        return f"{name} + (event in {first}) - (event in {second})"

    def _condition(self, condition: PlantCondition) -> str:
        """Return a condition's source."""
        # On bp, effects can fail, so what holds without them is tested before `after` is read.
        alternatives = condition.alternatives() if self._target == "bp" else (condition,)
        text = " or ".join(condition_source(one, self._reading) for one in alternatives)
        return f"({text})" if len(alternatives) > 1 else text

    def _reading(self, reading: Reading) -> str:
        if memory := reading.memory:
            return f"({self._updated(memory)})" if reading.is_after else self._locals[memory][0]
        context = "after" if reading.is_after else "now"
        arguments = [constant_source(part) for part in reading.subject]
        if reading.kind == "has":
            return f"has(part({', '.join([context, *arguments[:-1]])}), {arguments[-1]})"
        function = {"value": "fact", "len": "length", "count": "count"}[reading.kind]
        return f"{function}({', '.join([context, *arguments])})"


def _events(patterns: tuple[Pattern, ...]) -> str:
    return " | ".join(_sets(patterns)) or "named()"


def _sets(patterns: tuple[Pattern, ...]) -> list[str]:
    """Return the source of event sets: one for all bare names, and one for each other pattern."""
    names, sets = [], []
    for pattern in patterns:
        name = constant_source(pattern.name)
        if pattern.data is ANY:
            names.append(name)
        else:
            sets.append(f"like({name}, {constant_source(pattern.data)})")
    if names:
        sets.insert(0, f"named({', '.join(dict.fromkeys(names))})")
    return sets
