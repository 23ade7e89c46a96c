"""Players and controllers as Python source: b-threads for `bp` or for BPpy, or a plain module.

Jinja templates hold the fixed parts, and this module writes the expressions that fill them. Of the
templates' helper functions, a module gets only those that it calls. A user's text reaches the
source only as a string literal, or reduced to an identifier.
"""

from __future__ import annotations

import ast
import builtins
import dataclasses
import json
import keyword
import pprint
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import jinja2

from bpfiles.errors import InputError, unknown
from games.board.facts import FIXED_FACTS, WHOLE_BOARD_FACTS, Lacking, is_board_fact
from games.board.game import Game
from games.coded.spiel import spiel_name
from players.conditions import EQUALITIES, MOVE, Condition, Fact, sum_text, tuple_text
from players.controllers import BlockingRule, Controller, rule_sentence
from players.plant_facts import ANY, Pattern, PlantCondition, Reading
from players.player import Context, Player, Step, Term
from players.words import sentence

TARGETS = ("bp", "bppy", "python")
_LITERAL_WIDTH = 96
_CONDITION_WIDTH = 88
_LONGEST_NAME = 60


# What all exports share


def _templates() -> jinja2.Environment:
    """Return the templates, with the filters `literal` and `docstring`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("players"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(literal=_literal, docstring=_docstring)
    return environment


def _literal(value: object, indent: int = 4) -> str:
    if isinstance(value, str):
        return ascii(value)
    text = pprint.pformat(value, width=_LITERAL_WIDTH - indent, compact=True, sort_dicts=False)
    return text.encode("ascii", "backslashreplace").decode().replace("\n", "\n" + " " * indent)


def _docstring(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and not re.search(r'\\|""|"$', text)
    return f'"""{text}"""' if is_plain else ascii(text)


def _identifier(text: str, taken: set[str]) -> str:
    """Return a name like the text that is not among those taken, and take it."""
    stem = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:_LONGEST_NAME]
    stem = stem if stem[:1].isalpha() else f"rule_{stem}".rstrip("_")
    name, number = stem, 1
    while name in taken or keyword.iskeyword(name):
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def _condition_source(condition: Condition[Any], spell: Callable[[Any], str]) -> str:
    """Return an expression that is true where the condition holds. `spell` writes one fact."""

    def operand_source(operand: object) -> str:
        if not isinstance(operand, Condition):
            return spell(operand)
        source = _condition_source(operand, spell)
        is_bare_fact = operand.is_truth_test and operand.accepts(True)
        return f"bool({source})" if is_bare_fact else f"({source})"

    def summand_source(operand: object) -> str:
        source = operand_source(operand)
        return f"number({source}, 0)" if _may_be_no_number(operand) else source

    subject = condition.subject
    if subject is None:
        left = sum_text(condition.terms, summand_source) or "0"
    else:
        left = operand_source(subject)
    if condition.is_truth_test:
        return left if condition.accepts(True) else f"not {left}"
    if condition.comparison not in EQUALITIES and _may_be_no_number(subject):
        left = f"number({left})"
    return f"{left} {condition.comparison} {_constant_source(condition.value)}"


def _may_be_no_number(operand: object) -> bool:
    # A game's facts have one kind each, which `validate` holds against the condition.
    return isinstance(operand, Reading) and operand.kind == "value"


def _constant_source(value: object) -> str:
    if value is ANY:
        return "ANY"
    if isinstance(value, tuple):
        return tuple_text([_constant_source(item) for item in value])
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return json.dumps(value)
    return ascii(value)


class _Definitions:
    """The functions and constants in some source, of which a module takes those that it needs."""

    def __init__(self, source: str) -> None:
        self._lines = source.splitlines()
        self._nodes = {_defined_by(node): node for node in ast.parse(source).body}

    @property
    def names(self) -> set[str]:
        """All that is defined."""
        return set(self._nodes)

    def needed_by(self, module: str) -> str:
        """Return the source of what a module uses but lacks, and of what that uses in turn."""
        body = ast.parse(module).body
        present, needed = set(map(_defined_by, body)) | {"X", "O"}, set()
        pending = _names_in(body)
        while pending:
            name = pending.pop()
            if name in self._nodes and name not in present and name not in needed:
                needed.add(name)
                pending |= _names_in([self._nodes[name]])
        source, was_constant = "", False
        for name, node in self._nodes.items():
            if name in needed:
                source += "\n" if was_constant and name.isupper() else "\n\n\n"
                source += "\n".join(self._lines[node.lineno - 1 : node.end_lineno])
                was_constant = name.isupper()
        return source.lstrip()


def _defined_by(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


# Players

# The lower-case names that the templates define or import.
_RESERVED = {
    *("sync", "thread", "player", "instance", "board", "cells", "current_context", "pops"),
    *("after", "playable", "legal_moves", "result", "referee", "live_copy", "build", "always"),
    *("play_anything", "completed", "threads", "first", "listener", "event", "kind_and_cell"),
    *("choices", "namedtuple", "live_copies", "selectable", "own_moves", "opener_of", "facts"),
}
_RESERVED_WITH_FACTS = {"partial", "current_position", "is_pop", "move_copy", "own_cells"}
_ON_ENTITIES = {
    "X": 'board[{}].mark == "X"',
    "O": 'board[{}].mark == "O"',
    "empty": "board[{}].mark is None",
    "playable": "board[{}].playable",
}
_ON_MARKS = {
    "X": 'board.get({}) == "X"',
    "O": 'board.get({}) == "O"',
    "empty": "{} not in board",
    "playable": "playable(board, {})",
}


def export_player(player: Player, target: str) -> str:
    """Return the source of a module that plays exactly as the player does."""
    if target not in TARGETS:
        raise InputError(unknown("target", target, TARGETS))
    game = player.game
    if isinstance(game, Game):
        game = game.without_own_facts  # A module holds the values of the user's facts.
    elif target == "bppy":
        raise InputError(
            "a program for BPpy holds a board's rules; "
            f"export this player for {player.game} to python or bp instead"
        )
    environment = _templates()
    environment.globals.update(
        player=player, game=game, is_board=isinstance(game, Game), spiel=spiel_name(game)
    )
    definitions, reserved = _Definitions(""), _RESERVED
    if player.reads_a_board:
        facts = environment.get_template(
            "bp_board.jinja" if target == "bp" else "board_facts.jinja"
        )
        source = facts.render(
            lacking=_lacking_facts(player), preference=_preference(player), own=_own_tables(player)
        )
        definitions = _Definitions(source)
        reserved = _RESERVED | _RESERVED_WITH_FACTS | definitions.names
    taken = {*reserved, *dir(builtins)}
    contexts = [
        _context(player, index, target, reserved, taken) for index in range(len(player.contexts))
    ]
    render = partial(environment.get_template(f"{target}.py.jinja").render, contexts=contexts)
    module = render(facts="")
    return render(facts=definitions.needed_by(module)) if player.reads_a_board else module


def _context(
    player: Player, index: int, target: str, reserved: set[str], taken: set[str]
) -> dict[str, Any]:
    """Return what the templates need to know of one context."""
    is_board = isinstance(player.game, Game)
    original, local = player.contexts[index], set(reserved)
    slots = tuple(_identifier(slot, local) for slot in original.slots)
    context = dataclasses.replace(original, slots=slots)
    name = _identifier(original.name or f"context {index + 1}", taken)
    spellings = _ON_ENTITIES if target == "bp" else _ON_MARKS
    conditions = [spellings[kind].format(slots[slot]) for kind, slot in context.when]
    spell = partial(_fact_call, cell=slots[0]) if is_board else _fact_of_a_python_game
    conditions += [_condition_source(condition, spell) for condition in context.conditions]
    condition = " and ".join(conditions)
    if is_board and context.conditions and len(condition) > _CONDITION_WIDTH:
        condition = "(\n        " + "\n        and ".join(conditions) + "\n    )"
    parameters = (*slots, "is_pop") if _may_pop(player, context) else slots
    return {
        "name": name,
        "slots": ", ".join(slots),
        "unpacked": ", ".join(slots) if len(slots) > 1 else f"({slots[0]},)",
        "instances": list(context.all_instances(player.board)) if context.instances else [],
        "condition": condition,
        "parameters": ", ".join(parameters),
        "threads": [
            {
                "function": _identifier(player.thread_name(index, number), taken),
                "sentence": sentence(context, thread, None if context.instances else player.game),
                "repeat": thread.repeat or not is_board,
                "steps": [_arguments(player, step, context, target) for step in thread.steps],
            }
            for number, thread in enumerate(context.threads)
        ],
    }


def _may_pop(player: Player, context: Context) -> bool:
    """Return whether a context's one slot stands for a drop or a pop, as `is_pop` then tells."""
    return isinstance(player.game, Game) and player.game.pops and not context.instances


def _fact_of_a_python_game(fact: Fact) -> str:
    return "facts.move" if fact == MOVE else f"facts.{fact.time}({fact.name!a})"


def _arguments(player: Player, step: Step, context: Context, target: str) -> str:
    """Return the arguments of one step's `sync`."""

    def spelled(term: Term) -> str:
        slot = context.slots[term.slot]
        if _may_pop(player, context):
            return f'drop_or_pop("{term.kind}", {slot}, is_pop)'
        return f'*pops("{term.kind[-1]}", {slot})' if "pop" in term.kind else f"{term.kind}({slot})"

    roles = {
        "request": step.request,
        "waitFor" if target == "bppy" else "wait_for": step.wait,
        "block": step.block,
    }
    parts = []
    for role, terms in roles.items():
        if not terms:
            continue
        events = ", ".join(map(spelled, terms))
        is_alone = target == "bp" and len(terms) == 1 and not events.startswith("*")
        parts.append(f"{role}={events}" if is_alone else f"{role}=[{events}]")
    if player.ties and step.request:
        kind, slot = step.request[0]
        move = context.slots[slot]
        if _may_pop(player, context):
            move += ", is_pop"
        elif "pop" in kind:
            move += ", True"
        parts.append(f"priority={step.priority!r} + tie_break({move})")
    elif step.priority:
        parts.append(f"priority={step.priority!r}")
    return ", ".join(parts)


# A board's facts


def _fact_call(fact: Fact, cell: str) -> str:
    """Return the expression for a fact, where `board` is the present one."""
    if not is_board_fact(fact.name):
        return f'own_fact("{fact.name}", board, {cell})'
    if fact.name in FIXED_FACTS:
        return f"{fact.name}({cell})"
    # Whether a move is a pop can be seen only before it is made.
    is_present = fact.time == "now" or fact.name == "pop"
    board = "board" if is_present else f"after_playing(board, {cell})"
    arguments = board if fact.name in WHOLE_BOARD_FACTS else f"{board}, {cell}"
    return f"{fact.name}({arguments})"


def _preference(player: Player) -> str:
    """Return the expressions that order tied moves, greatest first."""
    keys = []
    for tie in player.ties:
        if tie.fact == "pop" and not player.board.pops:
            continue
        key = "is_pop" if tie.fact == "pop" else f"{tie.fact}(cell)"
        keys.append(key if tie.most else f"-{key}")
    return ", ".join(keys)


def _lacking_facts(player: Player) -> list[Lacking]:
    """Return the facts about open lines that a player's conditions name."""
    return sorted(filter(None, map(Lacking.named, _named_facts(player))))


def _own_tables(player: Player) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Return the user's facts that a player names: each one's usual value, and where it differs."""
    named, board = _named_facts(player), player.board
    return {name: _table(board, name) for name in board.own_fact_names if name in named}


def _named_facts(player: Player) -> set[str]:
    conditions = [condition for context in player.contexts for condition in context.conditions]
    return {fact.name for condition in conditions for fact in condition.facts()}


def _table(game: Game, name: str) -> tuple[Any, dict[str, Any]]:
    assert game.own_facts
    boards: dict[str, dict[int, Any]] = {}
    for (position, move), value in game.own_facts.answers(name):
        marks = position.key().partition("@")[0]
        if boards.setdefault(marks, {}).setdefault(move.cell, value) != value:
            raise InputError(
                f"the fact {name} depends on the number of moves made, "
                "but an exported player sees only the marks"
            )
    usual = Counter(game.own_facts.columns[name]).most_common(1)[0][0]
    unusual = {
        marks: {cell: value for cell, value in values.items() if value != usual}
        for marks, values in boards.items()
    }
    return usual, {marks: values for marks, values in unusual.items() if values}


# Controllers

# The lower-case names that the module's template defines or imports.
_RESERVED_IN_A_CONTROLLER = {
    *("fields", "is_dataclass", "isfinite", "nan", "namedtuple", "sync", "thread", "threads"),
    *("in_context", "named", "where", "program", "event", "now", "after", "forbids"),
}
_controller_templates = cache(_templates)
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
    helpers = _Definitions(environment.get_template("controller_facts.jinja").render(target=target))
    taken = {*_RESERVED_IN_A_CONTROLLER, *helpers.names, *dir(builtins)}
    functions = [_identifier(name, taken) for name in controller.rule_names]
    rules = []
    for rule, name, function, origin in zip(
        controller.rules, controller.rule_names, functions, controller.rule_origins, strict=True
    ):
        _require_expressible(rule, target, origin)
        body = _RuleSource(rule, set(taken), target).parts(rule.block or controller.controllable)
        sentence = rule_sentence(rule, controller.controllable)
        rules.append({"name": name, "function": function, "sentence": sentence} | body)
    template = environment.get_template("controller.py.jinja")
    render = partial(template.render, name=controller.name, target=target, rules=rules)
    needed = helpers.needed_by(render(helpers="", used=()))
    # Only now is it known which imports the module uses.
    used = _names_in([ast.parse(render(helpers=needed, used=()))])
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
            memory: [_identifier(name, taken) for name in _LOCALS[memory.kind]]
            for memory in rule.memories()
        }

    def parts(self, guarded: tuple[Pattern, ...]) -> dict[str, Any]:
        readings = self._rule.readings()
        watched = [p.name for memory in self._locals for side in memory.subject for p in side]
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
        """On bp, effects can fail, so what holds without them is tested before `after` is read."""
        alternatives = condition.alternatives() if self._target == "bp" else (condition,)
        text = " or ".join(_condition_source(one, self._reading) for one in alternatives)
        return f"({text})" if len(alternatives) > 1 else text

    def _reading(self, reading: Reading) -> str:
        if memory := reading.memory:
            return f"({self._updated(memory)})" if reading.is_after else self._locals[memory][0]
        context = "after" if reading.is_after else "now"
        arguments = [_constant_source(part) for part in reading.subject]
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
        name = _constant_source(pattern.name)
        if pattern.data is ANY:
            names.append(name)
        else:
            sets.append(f"like({name}, {_constant_source(pattern.data)})")
    if names:
        sets.insert(0, f"named({', '.join(dict.fromkeys(names))})")
    return sets
