"""Reading and writing a controller's file."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator

from bpfiles import Document, OneOrMore, Problem, Schema, Versioned, quoted
from players.controllers.clauses import Clause, parse_clause
from players.controllers.model import BlockingRule, Controller
from players.controllers.patterns import Pattern, parse_pattern

MAX_RULES = 10_000
_QUOTED = re.compile("|".join(rf"{mark}(?:\\.|[^{mark}\\])*{mark}" for mark in "\"'"))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise Problem(f"expected text, not {quoted(value)}")
    return value


def _rejoined(items: Any) -> Any:
    """Undo YAML's split of `[take(0, 1)]` at the comma."""
    if not isinstance(items, list):
        return items
    joined: list[Any] = []
    is_open = False
    for item in items:
        if is_open:
            # A piece between two commas has lost any quotes, so 1 could have been "1".
            if not isinstance(item, str) or not re.search(r"[()]|^_$", item):
                raise Problem(
                    f"{quoted(joined[-1])} is cut off at a comma; in a list in brackets, put the "
                    "whole item in quotes"
                )
            joined[-1] += f", {item}"
        else:
            joined.append(item)
        bare = _QUOTED.sub("", joined[-1]) if isinstance(joined[-1], str) else ""
        is_open = bare.count("(") > bare.count(")")
    return joined


def _not_too_many(rules: Any) -> Any:
    if isinstance(rules, list) and len(rules) > MAX_RULES:
        raise Problem(f"has more than the limit of {MAX_RULES:,} rules")
    return rules


_Event = Annotated[Any, PlainValidator(lambda value: parse_pattern(_text(value)))]
_Clause = Annotated[Any, PlainValidator(lambda value: parse_clause(_text(value)))]
_Events = Annotated[OneOrMore[_Event], BeforeValidator(_rejoined)]
_Clauses = Annotated[OneOrMore[_Clause], BeforeValidator(_rejoined)]


class _RuleEntry(Schema):
    name: str = ""
    block: _Events = ()
    when: _Clauses = ()


class _File(Versioned):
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
            raise Problem("this is no controller, since it has no `rules`")
    found = document.validate(_File)
    controller = Controller(
        tuple(BlockingRule(rule.block, rule.when, rule.name) for rule in found.rules),
        found.controllable,
        found.name,
        tuple(document.place_of("rules", index) for index in range(len(found.rules))),
    )
    names: set[str] = set()
    for index, (rule, name) in enumerate(zip(controller.rules, controller.rule_names, strict=True)):
        with document.locating("rules", index):
            if not rule.block and not found.controllable:
                raise Problem("a rule without `block` needs the file's list of `controllable`")
            if name in names:
                raise Problem(f"two rules are called {quoted(name)}", "name")
        names.add(name)
    return controller


def controller_data(controller: Controller) -> dict[str, Any]:
    """Return a controller file's content as plain data."""
    rules = [
        _non_empty(name=rule.name, block=_texts(rule.block), when=_clause_texts(rule.when))
        for rule in controller.rules
    ]
    heading = _non_empty(name=controller.name, controllable=_texts(controller.controllable))
    return {"format": _File.LATEST, **heading, "rules": rules}


def _texts(patterns: tuple[Pattern, ...]) -> tuple[str, ...]:
    return tuple(map(str, patterns))


def _clause_texts(clauses: tuple[Clause, ...]) -> list[str]:
    return list(map(str, clauses))


def _non_empty(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
