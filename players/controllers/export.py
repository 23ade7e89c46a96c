"""A controller as Python source: b-threads for `bp` or for BPpy, or a plain module."""

from __future__ import annotations

import ast
import builtins
import json
from functools import cache, partial
from typing import Any

from bpfiles import InputError, unknown
from players.conditions import sum_text
from players.controllers.clauses import Clause
from players.controllers.controller import BlockingRule, Controller
from players.controllers.facts import ANY, Pattern, Reading
from players.controllers.words import rule_sentence
from players.export import TARGETS, Definitions, identifier, templates

# The lower-case names that the module's template defines or imports.
_RESERVED = {
    *("fields", "is_dataclass", "isfinite", "nan", "namedtuple", "sync", "thread", "threads"),
    *("in_context", "named", "where", "program", "event", "now", "after", "forbids"),
}
_templates = cache(templates)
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
    environment = _templates()
    helpers = Definitions(environment.get_template("controller_facts.jinja").render(target=target))
    taken = {*_RESERVED, *helpers.names, *dir(builtins)}
    functions = [identifier(name, taken) for name in controller.rule_names]
    rules = []
    for rule, name, function, place in zip(
        controller.rules, controller.rule_names, functions, controller.rule_places, strict=True
    ):
        _require_expressible(rule, target, place)
        body = _Body(rule, set(taken), target).parts(rule.block or controller.controllable)
        sentence = rule_sentence(rule, controller.controllable)
        rules.append({"name": name, "function": function, "sentence": sentence} | body)
    template = environment.get_template("controller.py.jinja")
    render = partial(template.render, name=controller.name, target=target, rules=rules)
    needed = helpers.needed_by(render(helpers="", used=()))
    return render(helpers=needed, used=_names_in(render(helpers=needed, used=())))


def _names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def _require_expressible(rule: BlockingRule, target: str, place: str) -> None:
    for reading in rule.readings():
        if target == "bppy" and not reading.memory:
            raise InputError(
                f"{place}: reads {reading}, but BPpy has no context; "
                "export this controller to bp instead"
            )
        if target == "python" and reading.kind == "count":
            raise InputError(
                f"{place}: reads {reading}, but plain Python has no queries; "
                "export this controller to bp instead"
            )


class _Body:
    """The expressions in one rule's function."""

    def __init__(self, rule: BlockingRule, taken: set[str], target: str) -> None:
        self._rule, self._target = rule, target
        memories = dict.fromkeys(filter(None, (reading.memory for reading in rule.readings())))
        self._locals = {
            memory: [identifier(name, taken) for name in _LOCALS[memory.kind]]
            for memory in memories
        }

    def parts(self, guarded: tuple[Pattern, ...]) -> dict[str, Any]:
        readings = self._rule.readings()
        watched = [p.name for memory in self._locals for side in memory.subject for p in side]
        events = _events(guarded)
        return {
            "guarded": events,
            "guarded_operand": f"({events})" if len(_sets(guarded)) > 1 else events,
            "conditions": [self._condition(clause) for clause in self._rule.when],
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

    def _condition(self, clause: Clause) -> str:
        """On bp, effects can fail, so what holds without them is tested before `after` is read."""
        alternatives = clause.alternatives() if self._target == "bp" else (clause,)
        text = " or ".join(map(self._clause, alternatives))
        return f"({text})" if len(alternatives) > 1 else text

    def _clause(self, clause: Clause) -> str:
        subject, is_order = clause.subject, clause.comparison not in ("==", "!=")
        if subject is None:
            found = sum_text(clause.terms, self._summand, " * ") or "0"
        else:
            found = self._term(subject)
        if is_order and _may_be_no_number(subject):
            if isinstance(clause.value, bool):
                return f"(is_number({found}) and bool({found}) {clause.comparison} {clause.value})"
            found = f"number({found})"
        if not isinstance(clause.value, bool):
            return f"{found} {clause.comparison} {_literal(clause.value)}"
        if is_order or subject is None:
            return f"bool({found}) {clause.comparison} {clause.value}"
        return found if clause.accepts(True) else f"not {found}"

    def _summand(self, term: Reading | Clause) -> str:
        return f"number({self._term(term)}, 0)" if _may_be_no_number(term) else self._term(term)

    def _term(self, term: Reading | Clause) -> str:
        if isinstance(term, Clause):
            is_bare = isinstance(term.value, bool) and term.accepts(True)
            return f"{'bool' * is_bare}({self._clause(term)})"
        if memory := term.memory:
            return f"({self._updated(memory)})" if term.is_after else self._locals[memory][0]
        context, arguments = "after" if term.is_after else "now", list(map(_literal, term.subject))
        if term.kind == "has":
            return f"has(part({', '.join([context, *arguments[:-1]])}), {arguments[-1]})"
        function = {"value": "fact", "len": "length", "count": "count"}[term.kind]
        return f"{function}({', '.join([context, *arguments])})"


def _may_be_no_number(term: Reading | Clause | None) -> bool:
    return isinstance(term, Reading) and term.kind == "value"


def _events(patterns: tuple[Pattern, ...]) -> str:
    return " | ".join(_sets(patterns)) or "named()"


def _sets(patterns: tuple[Pattern, ...]) -> list[str]:
    names = dict.fromkeys(_literal(pattern.name) for pattern in patterns if pattern.data is ANY)
    shaped = [
        f"like({_literal(p.name)}, {_literal(p.data)})" for p in patterns if p.data is not ANY
    ]
    return [f"named({', '.join(names)})"] * bool(names) + shaped


def _literal(value: Any) -> str:
    if value is ANY:
        return "ANY"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    is_plain = isinstance(value, str) and value.isascii() and value.isprintable()
    return json.dumps(value) if is_plain else ascii(value)
