"""A player file as Python source: a module for `bp`, or a program for BPpy.

A user's text reaches the source only as a string literal, or reduced to an identifier.
"""

from __future__ import annotations

import builtins
import dataclasses
import keyword
import pprint
import re
from typing import Any

import jinja2

from bpfiles import InputError, unknown
from games import describe_game
from players.model import Context, Player, Step, Term
from players.wording import sentence

TARGETS = ("bp", "bppy")
# The lower-case names that the templates define or import.
_RESERVED = {
    *("sync", "thread", "player", "instance", "board", "cells", "current_context", "pops"),
    *("after", "playable", "legal_moves", "result", "referee", "live_copy", "build", "always"),
    *("play_anything", "completed", "threads", "first", "listener"),
}
_CONDITIONS = {
    "bp": {
        "X": 'board[{}].mark == "X"',
        "O": 'board[{}].mark == "O"',
        "empty": "board[{}].mark is None",
        "playable": "board[{}].playable",
    },
    "bppy": {
        "X": 'board.get({}) == "X"',
        "O": 'board.get({}) == "O"',
        "empty": "{} not in board",
        "playable": "playable(board, {})",
    },
}


def export(player: Player, target: str) -> str:
    """Return the source of a module that plays exactly as the player does."""
    if target not in TARGETS:
        raise InputError(unknown("target", target, TARGETS))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("players"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["literal"] = _literal
    taken = {*_RESERVED, *dir(builtins)}
    contexts = [_context(player, index, target, taken) for index in range(len(player.contexts))]
    template = environment.get_template(f"{target}.py.jinja")
    return template.render(
        player=player, game=player.game, spelled=describe_game(player.game), contexts=contexts
    )


def _literal(value: object, indent: int = 4) -> str:
    if isinstance(value, str):
        return ascii(value)
    text = pprint.pformat(value, width=96 - indent, compact=True, sort_dicts=False)
    return text.encode("ascii", "backslashreplace").decode().replace("\n", "\n" + " " * indent)


def _identifier(text: str, taken: set[str]) -> str:
    stem = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:60]
    stem = stem if stem[:1].isalpha() else f"rule_{stem}".rstrip("_")
    name, number = stem, 1
    while name in taken or keyword.iskeyword(name):
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def _context(player: Player, index: int, target: str, taken: set[str]) -> dict[str, Any]:
    original, local = player.contexts[index], set(_RESERVED)
    slots = tuple(_identifier(slot, local) for slot in original.slots)
    context = dataclasses.replace(original, slots=slots)
    name = _identifier(original.name or f"context {index + 1}", taken)
    return {
        "name": name,
        "slots": ", ".join(slots),
        "unpacked": ", ".join(slots) if len(slots) > 1 else f"({slots[0]},)",
        "instances": list(context.all_instances(player.game)),
        "condition": " and ".join(
            _CONDITIONS[target][kind].format(slots[slot]) for kind, slot in context.when
        ),
        "threads": [
            {
                "function": _identifier(player.thread_name(index, number), taken),
                "sentence": sentence(context, thread),
                "repeat": thread.repeat,
                "steps": [_arguments(step, context, target) for step in thread.steps],
            }
            for number, thread in enumerate(context.threads)
        ],
    }


def _arguments(step: Step, context: Context, target: str) -> str:
    def spelled(term: Term) -> str:
        slot = context.slots[term.slot]
        return f'*pops("{term.kind[-1]}", {slot})' if "pop" in term.kind else f"{term.kind}({slot})"

    roles = {
        "request": step.request,
        "wait_for" if target == "bp" else "waitFor": step.wait,
        "block": step.block,
    }
    parts = []
    for role, terms in roles.items():
        events = ", ".join(map(spelled, terms))
        alone = target == "bp" and len(terms) == 1 and not events.startswith("*")
        parts += [f"{role}={events}" if alone else f"{role}=[{events}]"] if terms else []
    return ", ".join([*parts, f"priority={step.priority!r}"] if step.priority else parts)
